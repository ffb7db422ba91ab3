"""Viterbi beam search by token passing. A token is a graph node with a language-model state."""

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY
from libc.stdlib cimport free
from libc.string cimport memset

cimport cython

from .backoff cimport Automaton, Memo, Step, look_ahead, memo_for
from .graph cimport Arc, Node, address
from .trace cimport Record, Trace, close_trace, collect, exported, join, open_trace, reserve, resized

cdef extern from "simd.h" nogil:
    void prefetch "SKS_PREFETCH"(const void *address)

cdef enum:
    BATCH = 512
    BINS = 256
    TOKENS_PER_SLICE = 2000000
    RECORDS_PER_SWEEP = 16384

cdef struct Token:
    int node, state
    float score  # relative to Search.offset, with the look-ahead
    float ahead  # the look-ahead
    float backoff  # back-off weights taken early for the word under way
    int record
    int entered  # it has just come from another node

cdef struct Move:  # a token on its way along an arc
    Token token
    int source
    bint takes_frame, narrows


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
    cdef int n_levels, max_active, frame, sweep_at
    cdef float beam, lattice_beam, lm_weight, word_penalty

    # Tokens of the last frame, and those being made, which `slots` finds by node and state.
    cdef Token *old
    cdef Token *new
    cdef int *slots
    cdef int *waiting  # new tokens on null nodes
    cdef int n_old, n_new, n_waiting, capacity, allocated
    cdef unsigned int slot_mask

    # A large graph and its language model outgrow the processor's cache, so tokens move in
    # batches, and what they will read is fetched for all of them at once.
    cdef Move moves[BATCH]
    cdef int n_moves

    cdef const float *scores  # of this frame; NULL after the last
    cdef double offset
    cdef float floor, new_floor, new_best, new_beam

    def __cinit__(self, graph, const float[::1] log_self_loops, const float[::1] log_exits,
                  automaton, *, float beam, int max_active, float lattice_beam, float lm_weight,
                  float word_penalty):
        self.owners = (graph, log_self_loops, log_exits, automaton)
        self.nodes, self.arcs = <const Node *>address(graph.nodes), <const Arc *>address(graph.arcs)
        self.log_self_loops, self.log_exits = &log_self_loops[0], &log_exits[0]
        self.n_levels = graph.n_levels
        self.beam, self.max_active, self.lattice_beam = beam, max_active, lattice_beam
        self.new_beam = beam
        self.lm_weight, self.word_penalty = lm_weight, word_penalty
        if automaton is not None:
            self.read_automaton(automaton, graph.n_leaves)
        self.sweep_at = RECORDS_PER_SWEEP
        open_trace(&self.trace)
        self.make_room(1)
        self.new[0] = Token(0, 0 if automaton is None else automaton.start, 0, 0, 0, 0, 1)
        self.n_new = 1

    def __dealloc__(self):
        free(self.old)
        free(self.new)
        free(self.slots)
        free(self.waiting)
        free(self.model.memos)
        close_trace(&self.trace)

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
        collect(&self.trace, &best.record, 1, 1, self.lattice_beam)
        return exported(&self.trace), best.record, best.score + self.offset, ends

    cdef int step(self, const float *scores) except -1 nogil:
        cdef int index, level
        self.prune(scores == NULL)
        if self.trace.size > self.sweep_at:
            collect(&self.trace, &self.old[0].record, self.n_old, sizeof(Token) // sizeof(int),
                    self.lattice_beam)
            self.sweep_at = 2 * self.trace.size + RECORDS_PER_SWEEP
        self.make_room(2 * self.n_old)
        self.scores, self.n_waiting = scores, 0
        self.new_best = self.new_floor = -INFINITY
        self.mark_and_loop()
        for index in range(self.n_old):
            self.move_on(self.old[index])
        self.arrive()
        for level in range(self.n_levels):
            for index in range(self.n_waiting):
                if self.nodes[self.new[self.waiting[index]].node].level == level:
                    reserve(&self.trace, 1)
                    self.mark(&self.new[self.waiting[index]])
                    self.move_on(self.new[self.waiting[index]])
            self.arrive()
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
            prefetch(&self.arcs[node.first_arc])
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

    cdef inline int move_on(self, Token token) except -1 nogil:
        """Send a token along those of its arcs that may keep it within the beam."""
        cdef const Node *node = &self.nodes[token.node]
        cdef const Arc *arc
        cdef Move *move
        cdef int index
        cdef float score, floor
        cdef float leaving = token.score + (self.log_exits[node.tied_state] if node.loops else 0)
        for index in range(node.first_arc, node.end_arc):
            arc, move = &self.arcs[index], &self.moves[self.n_moves]
            score, floor = leaving + self.lm_weight * arc.weight, -INFINITY
            if arc.tied_state >= 0:
                if self.scores == NULL:
                    continue
                score, floor = score + self.scores[arc.tied_state], self.new_floor
            move.token, move.source, move.takes_frame = token, token.node, arc.tied_state >= 0
            move.token.node, move.token.score = arc.target, score
            self.n_moves += score > floor
            prefetch(&self.nodes[arc.target])
            if self.n_moves == BATCH:
                self.arrive()
        return 0

    cdef int arrive(self) except -1 nogil:
        """Score the moving tokens by the language model, and keep the best at each place."""
        cdef const Node *source
        cdef const Node *target
        cdef const Step *step
        cdef Move *move
        cdef Token *token
        cdef Token *made
        cdef int *slot
        cdef int index, state
        cdef float ahead
        if self.n_new + self.n_moves >= self.capacity:
            self.make_room(self.n_new + self.n_moves)
        for index in range(self.n_moves):
            move = &self.moves[index]
            source, target = &self.nodes[move.source], &self.nodes[move.token.node]
            move.narrows = (target.high != 0) & (
                (target.high != source.high) | (target.low != source.low)
            )
            if self.model.memos != NULL:
                prefetch(memo_for(&self.model, move.token.state, target.low, target.high))
                state = self.model.backoff_states[move.token.state]
                prefetch(memo_for(&self.model, state, target.low, target.high))
        for index in range(self.n_moves):
            move = &self.moves[index]
            token, target = &move.token, &self.nodes[move.token.node]
            if move.takes_frame and not token.score > self.new_floor:
                continue
            if move.narrows:
                step = look_ahead(&self.model, token.state, target.low, target.high)
                ahead = self.lm_weight * step.bound
                token.score += self.lm_weight * step.weight + ahead - token.ahead
                token.state, token.ahead = step.state, ahead
                token.backoff += self.lm_weight * step.weight
                if target.high < 0:
                    token.score, token.backoff = token.score - self.word_penalty, 0
            if not token.score > (self.new_floor if move.takes_frame else self.floor):
                continue
            if move.takes_frame and token.score > self.new_best:
                self.new_best, self.new_floor = token.score, token.score - self.new_beam

            slot = self.find(token.node, token.state)
            if slot[0] < 0:
                slot[0] = self.waiting[self.n_waiting] = self.n_new
                self.n_waiting += not move.takes_frame
                made = &self.new[self.n_new]
                made.node, made.state, made.ahead = token.node, token.state, token.ahead
                self.n_new += 1
                prefetch(&self.arcs[target.first_arc])
            else:
                made = &self.new[slot[0]]
                if self.lattice_beam > 0:
                    token.record = made.record = self.joined(made, token.score, token.record)
                if token.score <= made.score:
                    continue
            made.score, made.backoff = token.score, token.backoff
            made.record, made.entered = token.record, 1
        self.n_moves = 0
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


cdef const int *integers(const int[::1] array) except NULL:
    return &array[0]


cdef const float *floats(const float[::1] array) except NULL:
    return &array[0]
