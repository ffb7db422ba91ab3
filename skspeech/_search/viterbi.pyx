"""Viterbi beam search by token passing. A token is a graph node with a language-model state."""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

cimport cython

from .backoff cimport Automaton, Memo, Step, look_ahead
from .trace cimport Record, Trace, append, join, reserve, resized, sweep

cdef enum:
    BINS = 256
    TOKENS_PER_SLICE = 2000000
    RECORDS_PER_SWEEP = 16384

# Node and Arc have the layout of NODE and ARC in graph.py.
cdef struct Node:
    int tied_state, first_arc, end_arc, low, high, label
    short level, loops
    float final

cdef struct Arc:
    int target, tied_state
    float weight

cdef struct Token:
    int node, state
    float score  # relative to Search.offset, with the look-ahead
    float ahead  # the look-ahead
    float backoff  # back-off weights taken early for the word under way
    int record
    int entered  # it has just come from another node

RECORD = np.dtype(
    [("score", "f8"), ("node", "i4"), ("frame", "i4"), ("previous", "i4"), ("loser", "i4"),
     ("history", "u4"), ("extra_cost", "f4")]
)


@cython.final
cdef class Search:
    """The search of one utterance: ``advance`` through its scores, then ``finish``."""

    cdef object owners
    cdef const Node *nodes
    cdef const Arc *arcs
    cdef const float *log_self_loops
    cdef const float *log_exits
    cdef const float *end_weights
    cdef Automaton model
    cdef Trace trace
    cdef int n_tied_states, n_levels, max_active, frame, sweep_at
    cdef float beam, lattice_beam, lm_weight, word_penalty

    # Tokens of the last frame, and those being made, which `slots` finds by node and state.
    cdef Token *old
    cdef Token *new
    cdef int *slots
    cdef int *waiting  # new tokens on null nodes
    cdef int *moved
    cdef int n_old, n_new, n_waiting, capacity, allocated
    cdef unsigned int slot_mask

    cdef const float *scores  # of this frame; NULL after the last
    cdef double offset
    cdef float floor, new_floor, new_best, new_beam

    def __cinit__(self, graph, const float[::1] log_self_loops, const float[::1] log_exits,
                  automaton, *, float beam, int max_active, float lattice_beam, float lm_weight,
                  float word_penalty):
        cdef const unsigned char[::1] nodes = graph.nodes.view(np.uint8)
        cdef const unsigned char[::1] arcs = graph.arcs.view(np.uint8)
        if min(log_self_loops.shape[0], log_exits.shape[0]) < max(graph.n_tied_states, 1):
            raise ValueError(f"The graph needs transitions for {graph.n_tied_states} states.")
        if graph.n_leaves and automaton is None:
            raise ValueError("A graph with words needs an automaton.")
        self.owners = (graph, log_self_loops, log_exits, automaton)
        self.nodes, self.arcs = <const Node *>&nodes[0], <const Arc *>&arcs[0]
        self.log_self_loops, self.log_exits = &log_self_loops[0], &log_exits[0]
        self.n_tied_states, self.n_levels = graph.n_tied_states, graph.n_levels
        self.beam, self.max_active, self.lattice_beam = beam, max_active, lattice_beam
        self.new_beam = beam
        self.lm_weight, self.word_penalty = lm_weight, word_penalty
        if automaton is not None:
            self.read_automaton(automaton, graph.n_leaves)
        self.sweep_at = RECORDS_PER_SWEEP
        append(&self.trace, Record(0, 0, 0, 0, 0, 0, INFINITY))
        self.make_room(1)
        self.new[0] = Token(0, 0 if automaton is None else automaton.start, 0, 0, 0, 0, 1)
        self.n_new = 1

    def __dealloc__(self):
        free(self.old)
        free(self.new)
        free(self.slots)
        free(self.waiting)
        free(self.moved)
        free(self.model.memos)
        free(self.trace.records)

    cdef read_automaton(self, automaton, int n_leaves):
        cdef unsigned int n_memos = 1024
        while n_memos < 8u * min(n_leaves, 8192):
            n_memos *= 2
        self.model = Automaton(
            integers(automaton.offsets), integers(automaton.leaves), integers(automaton.targets),
            integers(automaton.backoff_states), floats(automaton.weights),
            floats(automaton.backoff_weights), floats(automaton.block_best),
            <Memo *>resized(NULL, n_memos, sizeof(Memo)), n_memos - 1,
        )
        memset(self.model.memos, 0xFF, n_memos * sizeof(Memo))
        self.end_weights = floats(automaton.end_weights)

    def advance(self, const float[:, ::1] scores):
        """Take in the next frames' log scores, of shape (n_frames, n_tied_states)."""
        cdef Py_ssize_t row = 0, work
        if scores.shape[1] < max(self.n_tied_states, 1):
            raise ValueError(f"The graph needs {self.n_tied_states} scores; got {scores.shape[1]}.")
        while row < scores.shape[0]:
            with nogil:
                work = 0
                while row < scores.shape[0] and work < TOKENS_PER_SLICE:
                    self.step(&scores[row, 0])
                    self.frame += 1
                    work += self.n_new + 1
                    row += 1
            PyErr_CheckSignals()

    def finish(self):
        """Return the records, the best path's last record and score, and each end's score.

        With no path to a final node there are no ends, and the best unfinished path is given.
        """
        cdef Token token, best = Token(0, 0, -INFINITY, 0, 0, 0, 0)
        cdef int index
        self.step(NULL)
        ends = {}
        for index in range(self.n_old + self.n_new):
            token = self.old[index] if index < self.n_old else self.new[index - self.n_old]
            token.score += self.nodes[token.node].final - token.ahead
            if self.end_weights != NULL:
                token.score += self.lm_weight * self.end_weights[token.state]
            if token.score > -INFINITY:
                best.record = self.joined(&best, token.score, token.record)
                best.score = max(best.score, token.score)
                ends[token.node] = max(token.score + self.offset, ends.get(token.node, -INFINITY))
        if not ends:
            for index in range(self.n_old):
                best.record = self.joined(&best, self.old[index].score, self.old[index].record)
                best.score = max(best.score, self.old[index].score)
        self.old[0], self.n_old, self.n_new = best, 1, 0
        self.collect()
        records = np.empty(self.trace.size, RECORD)
        cdef unsigned char[::1] raw = records.view(np.uint8)
        memcpy(&raw[0], self.trace.records, raw.shape[0])
        return records, self.old[0].record, best.score + self.offset, ends

    cdef int step(self, const float *scores) except -1 nogil:
        cdef int index, level
        self.prune(scores == NULL)
        if self.trace.size > self.sweep_at:
            self.collect()
        self.make_room(2 * self.n_old)
        self.scores, self.n_waiting = scores, 0
        self.new_best = self.new_floor = -INFINITY
        self.mark_and_loop()
        for index in range(self.n_old):
            self.move_on(&self.old[index])
        for level in range(self.n_levels):
            for index in range(self.n_waiting):
                if self.nodes[self.new[self.waiting[index]].node].level == level:
                    reserve(&self.trace, 1)
                    self.mark(&self.new[self.waiting[index]])
                    self.move_on(&self.new[self.waiting[index]])
        if scores != NULL:
            for index in range(self.n_waiting):
                self.new[self.waiting[index]].score = -INFINITY
        return 0

    cdef void prune(self, bint at_end) noexcept nogil:
        """Make the new tokens within the limits the old ones, scored from the best."""
        cdef float best = self.new_best, width = self.new_beam
        cdef int index, kept = 0
        if best == -INFINITY:
            best = 0
        if self.n_new - self.n_waiting > self.max_active and not at_end:
            width = self.width_for_max_active(best)
        self.floor = -INFINITY if at_end else -width
        # A beam that max_active has narrowed reopens slowly, or the tokens would come in floods.
        self.new_beam = min(self.beam, <float>1.05 * width + 1)
        self.offset += best
        for index in range(self.n_new):
            self.old[kept] = self.new[index]
            self.old[kept].score = self.new[index].score - best
            kept += self.new[index].score - best > self.floor
        self.n_old, self.n_new = kept, 0

    cdef float width_for_max_active(self, float best) noexcept nogil:
        cdef int counts[BINS + 1]
        cdef int index, total = 0
        cdef float width = 1e-3
        for index in range(self.n_new):
            if self.new[index].score > -INFINITY:
                width = max(width, best - self.new[index].score)
        width = min(width, self.new_beam, <float>1e30)
        memset(counts, 0, sizeof(counts))
        for index in range(self.n_new):
            if 0 <= best - self.new[index].score <= width:
                counts[<int>((best - self.new[index].score) / width * <int>BINS)] += 1
        for index in range(BINS + 1):
            total += counts[index]
            if total > self.max_active:
                return width * max(index, 1) / <int>BINS
        return self.new_beam

    cdef inline void mark(self, Token *token) noexcept nogil:
        """Record that a token has entered a marked node. The trace has room."""
        cdef int label = self.nodes[token.node].label
        if label < 0:
            return
        cdef Record *record = &self.trace.records[self.trace.size]
        cdef unsigned int history = self.trace.records[token.record].history
        record.history = (history ^ (history >> 13)) * 2654435761u + label if label else history
        record.score = self.offset + token.score - token.ahead - token.backoff
        record.node, record.frame = token.node, self.frame
        record.previous, record.loser = token.record, 0
        # Whether it has just entered is unpredictable, so this is arithmetic and not a branch.
        token.record += token.entered * (self.trace.size - token.record)
        self.trace.size += token.entered

    cdef int mark_and_loop(self) except -1 nogil:
        """Take the self-loops. They come first, so none meets a rival, and they set the floor."""
        cdef Token *token
        cdef Token *made
        cdef const Node *node
        cdef float score, best = -INFINITY
        cdef int index, n_new = 0
        reserve(&self.trace, self.n_old)
        for index in range(self.n_old):
            token = &self.old[index]
            node = &self.nodes[token.node]
            self.mark(token)
            if node.loops and self.scores != NULL:
                score = token.score + self.log_self_loops[node.tied_state]
                score += self.scores[node.tied_state]
                if score > best - self.new_beam:
                    best = max(best, score)
                    self.find(token.node, token.state)[0] = n_new
                    made = &self.new[n_new]
                    made.node, made.state, made.score = token.node, token.state, score
                    made.ahead, made.backoff = token.ahead, token.backoff
                    made.record, made.entered = token.record, 0
                    n_new += 1
        self.n_new, self.new_best, self.new_floor = n_new, best, best - self.new_beam
        return 0

    cdef inline int move_on(self, const Token *token) except -1 nogil:
        """Pass a token along its arcs. Growing may move it, so it is read first."""
        cdef const Node *node = &self.nodes[token.node]
        cdef const Node *target
        cdef const Arc *arc
        cdef const Step *step
        cdef Token *made
        cdef int *slot
        cdef int index, state, record, old_state = token.state, old_record = token.record
        cdef float score, ahead, backoff, floor
        cdef float old_ahead = token.ahead, old_backoff = token.backoff
        cdef float leaving = token.score + (self.log_exits[node.tied_state] if node.loops else 0)
        if self.n_new + node.end_arc - node.first_arc >= self.capacity:
            self.make_room(self.n_new + node.end_arc - node.first_arc)
        for index in range(node.first_arc, node.end_arc):
            arc = &self.arcs[index]
            score, floor = leaving + self.lm_weight * arc.weight, self.floor
            if arc.tied_state >= 0:
                if self.scores == NULL:
                    continue
                score, floor = score + self.scores[arc.tied_state], self.new_floor
                if not score > floor:
                    continue
            state, record, ahead, backoff = old_state, old_record, old_ahead, old_backoff
            target = &self.nodes[arc.target]
            if target.high and (target.high != node.high or target.low != node.low):
                step = look_ahead(&self.model, state, target.low, target.high)
                state, ahead = step.state, self.lm_weight * step.bound
                score += self.lm_weight * step.weight + ahead - old_ahead
                backoff += self.lm_weight * step.weight
                if target.high < 0:
                    score, backoff = score - self.word_penalty, 0
            if not score > floor:
                continue
            if arc.tied_state >= 0 and score > self.new_best:
                self.new_best, self.new_floor = score, score - self.new_beam

            slot = self.find(arc.target, state)
            if slot[0] < 0:
                slot[0] = self.waiting[self.n_waiting] = self.n_new
                self.n_waiting += arc.tied_state < 0
                made = &self.new[self.n_new]
                made.node, made.state, made.ahead = arc.target, state, ahead
                self.n_new += 1
            else:
                made = &self.new[slot[0]]
                if self.lattice_beam > 0:
                    record = made.record = self.joined(made, score, record)
                if score <= made.score:
                    continue
            made.score, made.backoff, made.record, made.entered = score, backoff, record, 1
        return 0

    cdef inline int *find(self, int node, int state) noexcept nogil:
        cdef unsigned int place = (node + <unsigned int>state * 2654435761u) & self.slot_mask
        cdef const Token *held
        while self.slots[place] >= 0:
            held = &self.new[self.slots[place]]
            if held.node == node and held.state == state:
                break
            place = (place + 97) & self.slot_mask
        return &self.slots[place]

    cdef int joined(self, const Token *held, float score, int record) except -1 nogil:
        """The better one's record, which keeps the other if that is close."""
        cdef float margin = held.score - score
        cdef int winner = held.record
        if margin < 0:
            winner, record, margin = record, winner, -margin
        return join(&self.trace, winner, record, margin) if margin < self.lattice_beam else winner

    cdef int make_room(self, int n_tokens) except -1 nogil:
        """Index the new tokens in slots for over ``n_tokens``, and no more than those need."""
        cdef int index, capacity = 64
        while capacity <= n_tokens:
            capacity *= 2
        if capacity > self.allocated:
            self.slots = <int *>resized(self.slots, 4 * capacity, sizeof(int))
            self.old = <Token *>resized(self.old, capacity, sizeof(Token))
            self.new = <Token *>resized(self.new, capacity, sizeof(Token))
            self.waiting = <int *>resized(self.waiting, capacity, sizeof(int))
            self.allocated = capacity
        self.capacity, self.slot_mask = capacity, 4 * capacity - 1
        memset(self.slots, 0xFF, 4 * capacity * sizeof(int))
        for index in range(self.n_new):
            self.find(self.new[index].node, self.new[index].state)[0] = index
        return 0

    cdef int collect(self) except -1 nogil:
        """Free the records that no token leads back to."""
        cdef int index
        self.moved = <int *>resized(self.moved, self.trace.size, sizeof(int))
        for index in range(self.trace.size):
            self.trace.records[index].extra_cost = INFINITY
        for index in range(self.n_old):
            self.trace.records[self.old[index].record].extra_cost = 0
        sweep(&self.trace, self.lattice_beam, self.moved)
        for index in range(self.n_old):
            self.old[index].record = self.moved[self.old[index].record]
        self.sweep_at = 2 * self.trace.size + RECORDS_PER_SWEEP
        return 0


cdef const int *integers(const int[::1] array) except NULL:
    return &array[0]


cdef const float *floats(const float[::1] array) except NULL:
    return &array[0]
