"""Exact Viterbi search of a small graph, with a score for every node and no tokens.

An exact search keeps nearly all nodes alive, so arrays are many times faster than tokens. Each
frame leaves a row of back-pointers, which become records only for the paths that last.
"""

import numpy as np

from cpython.exc cimport PyErr_CheckSignals
from libc.math cimport INFINITY, NAN
from libc.stdlib cimport free

cimport cython

from .graph cimport Arc, Node, address
from .trace cimport Record, Trace, append, close_trace, collect, exported, open_trace, resized

cdef extern from "trellis.h" nogil:
    enum: STAYED "SKS_STAYED"  # the back-pointer of a self-loop
    void sks_stay_or_step(int isa, const double *scores, const double *stay, const double *step,
                          int n_nodes, double *entering, unsigned short *sources)
    void sks_emit(int isa, const double *entering, const float *frame, const int *columns,
                  int n_nodes, double *scores)

MAX_NODES = STAYED

cdef struct Link:
    int source, target
    double weight  # of an arc, with that of leaving its source


@cython.final
cdef class Trellis:
    """The search of one utterance, as ``Search``. It holds at most ``max_cells`` back-pointers."""

    cdef object graph
    cdef const Node *nodes
    cdef Trace trace
    cdef int isa, n_nodes

    # For each node: its score, its next score before the frame's own, and the weights of its
    # self-loop and of its arc from the node before. Most nodes have no other way in.
    cdef double[::1] scores, entering, stay, step
    cdef int[::1] columns
    cdef Link *links  # the other arcs: first those into null nodes, in the order to take them
    cdef int n_links, n_null_links

    cdef unsigned short *sources  # of shape (n_rows, n_nodes)
    cdef int n_rows, max_rows, first_frame
    cdef int[::1] records  # where each node's path stood before the first row
    cdef int[::1] latest  # each node's last record since then

    def __cinit__(self, graph, const float[::1] log_self_loops, const float[::1] log_exits, *,
                  float lm_weight, int isa, int max_cells=1 << 23):
        cdef const Node *node
        cdef int index
        self.graph, self.isa = graph, isa
        self.nodes, self.n_nodes = <const Node *>address(graph.nodes), len(graph.nodes)
        self.max_rows = max(max_cells // self.n_nodes, 1)
        self.scores, self.entering, self.stay, self.step = np.full((4, self.n_nodes), -np.inf)
        self.columns, self.records, self.latest = np.zeros((3, self.n_nodes), np.intc)
        for index in range(self.n_nodes):
            node = &self.nodes[index]
            self.columns[index] = max(node.tied_state, 0)
            if node.loops:
                self.stay[index] = log_self_loops[node.tied_state]
        self.read_arcs(graph, log_exits, lm_weight)
        open_trace(&self.trace)
        self.scores[0] = 0
        if self.nodes[0].label >= 0:
            self.records[0] = append(&self.trace, Record(NAN, 0, 0, 0, 0, 0, 0))

    def __dealloc__(self):
        free(self.links)
        free(self.sources)
        close_trace(&self.trace)

    cdef read_arcs(self, graph, const float[::1] log_exits, float lm_weight):
        cdef const Arc *arcs = <const Arc *>address(graph.arcs)
        cdef const Node *node
        cdef int level, source, index, n_arcs = len(graph.arcs)
        cdef Link link
        self.links = <Link *>resized(NULL, n_arcs, sizeof(Link))
        for index in range(n_arcs):
            self.n_links += arcs[index].tied_state < 0
        for level in range(-1, graph.n_levels):  # -1 stands for the nodes that take frames
            for source in range(self.n_nodes):
                node = &self.nodes[source]
                if level != (node.level if node.tied_state < 0 else -1):
                    continue
                for index in range(node.first_arc, node.end_arc):
                    link = Link(source, arcs[index].target, lm_weight * arcs[index].weight)
                    link.weight += log_exits[node.tied_state] if node.loops else 0
                    if arcs[index].tied_state < 0:
                        self.links[self.n_null_links] = link
                        self.n_null_links += 1
                    elif level < 0 and link.target == source + 1:
                        self.step[link.target] = max(self.step[link.target], link.weight)
                    else:
                        self.links[self.n_links] = link
                        self.n_links += 1

    def advance(self, const float[:, ::1] scores):
        """Take in the next frames' log scores, of shape (n_frames, n_tied_states)."""
        cdef Py_ssize_t row, done = 0, n_rows
        while done < scores.shape[0]:
            with nogil:
                n_rows = self.make_room(scores.shape[0] - done)
                for row in range(done, done + n_rows):
                    self.take_arcs()
                    sks_emit(self.isa, &self.entering[0], &scores[row, 0], &self.columns[0],
                             self.n_nodes, &self.scores[0])
            done += n_rows
            PyErr_CheckSignals()

    def finish(self):
        """Return the records, the best path's last record and score, and each end's score."""
        self.make_room(1)
        self.take_arcs()
        scores = np.asarray(self.scores)
        totals = scores + self.graph.nodes["final"]
        reached = np.flatnonzero(totals > -np.inf)
        ends = dict(zip(reached.tolist(), totals[reached].tolist()))
        if not ends:
            totals = np.where(self.graph.nodes["tied_state"] < 0, -np.inf, scores)
        cdef int last = 0, best = totals.argmax()
        if totals[best] > -np.inf:
            # The last row holds no frame, so only null nodes have a part in it.
            last = self.trace_back(best, self.n_rows - 1 - self.takes_frame(best))
        collect(&self.trace, &last, 1, 1, 0)
        return exported(&self.trace), last, float(totals[best]), ends

    cdef void take_arcs(self) noexcept nogil:
        cdef unsigned short *sources = self.sources + <size_t>self.n_rows * self.n_nodes
        cdef double *scores = &self.scores[0]
        cdef double *entering = &self.entering[0]
        sks_stay_or_step(self.isa, scores, &self.stay[0], &self.step[0], self.n_nodes, entering,
                         sources)
        relax(self.links, self.links + self.n_null_links, scores, scores, sources)
        relax(self.links + self.n_null_links, self.links + self.n_links, scores, entering, sources)
        self.n_rows += 1

    cdef inline int takes_frame(self, int node) noexcept nogil:
        return self.nodes[node].tied_state >= 0

    cdef Py_ssize_t make_room(self, Py_ssize_t n_wanted) except -1 nogil:
        """Room for up to so many rows. If there is none, all live paths become records."""
        cdef int node
        if self.n_rows == self.max_rows:
            for node in range(self.n_nodes):  # `entering` is free between frames
                self.entering[node] = (
                    self.trace_back(node, self.n_rows - 1) if self.scores[node] > -INFINITY else 0
                )
            for node in range(self.n_nodes):
                self.records[node], self.latest[node] = <int>self.entering[node], 0
            collect(&self.trace, &self.records[0], self.n_nodes, 1, 0)
            self.first_frame, self.n_rows = self.first_frame + self.n_rows, 0
        n_wanted = min(n_wanted, self.max_rows - self.n_rows)
        self.sources = <unsigned short *>resized(
            self.sources, (self.n_rows + n_wanted) * self.n_nodes, sizeof(short)
        )
        return n_wanted

    cdef int trace_back(self, int node, int row) except -1 nogil:
        """Record the path that is at this node in this row, as far back as it is new."""
        cdef Record *records
        cdef int frame, source, index, first = self.trace.size, known = 0
        while row >= 0:
            source = self.sources[<size_t>row * self.n_nodes + node]
            if source == STAYED:
                row -= 1
                continue
            frame = self.first_frame + row + self.takes_frame(node)
            if self.latest[node] and self.trace.records[self.latest[node]].frame == frame:
                known = self.latest[node]
                break
            if self.nodes[node].label >= 0:
                append(&self.trace, Record(NAN, node, frame, 0, 0, 0, 0))
            row, node = row - self.takes_frame(source), source
        known = known or self.records[node]
        records = self.trace.records + first
        cdef int n_new = self.trace.size - first
        for index in range(n_new // 2):
            records[index], records[n_new - 1 - index] = records[n_new - 1 - index], records[index]
        for index in range(n_new):
            records[index].previous = known
            known = self.latest[records[index].node] = first + index
        return known


cdef inline void relax(const Link *link, const Link *end, const double *scores, double *best,
                       unsigned short *sources) noexcept nogil:
    cdef double score, held
    cdef int target
    while link < end:
        target = link.target
        score, held = scores[link.source] + link.weight, best[target]
        best[target] = max(held, score)
        # Which is better is unpredictable, so this is arithmetic and not a branch.
        sources[target] += (score > held) * (link.source - sources[target])
        link += 1
