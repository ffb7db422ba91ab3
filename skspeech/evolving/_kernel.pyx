"""The rule layer of an EFuNN: activating, creating, adapting and merging nodes."""

import numpy as np

from .._core.cpu import instruction_set
from ._fuzzy import per_span

cimport cython
from cython cimport floating
from libc.math cimport fabs
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memcpy, memset

cdef extern from "rule_layer.h" nogil:
    int SKS_NODE_BLOCK
    void sks_locate(int isa, const double *values, const double *low, const double *scale,
                    ptrdiff_t n, int n_terms, int *terms, float *places)
    void sks_argmax(int isa, const float *values, int n, int *found)
    void sks_overlap(int isa, const float *weights, const ptrdiff_t *row_starts,
                     const float *degrees, const float *scale,
                     ptrdiff_t n_nodes, float *out)
    void sks_tally(int isa, const float *apart, const float *counts, const int *groups, int n,
                   int group, float nearest, float sharpness, float *sums)
    uint64_t sks_flush_denormals()
    void sks_restore_denormals(uint64_t mode)

cdef double NEVER = 1e300
# The float32 rounding of an activation.
cdef double SLACK = 1e-6
# In a full net, a new node would remove about this share of its neighbour's error.
cdef double RELIEF = 0.1
# Such a node is safe from merging until merges cost this many times what its place did.
cdef double GRACE = 2.0

# Columns of the table of node statistics, as in _nodes.STATISTICS.
cdef enum:
    COUNT, RADIUS, BIRTH, STRAIN, PROTECTION, MERGE_COST, N_STATISTICS


@cython.final
cdef class RuleLayer:
    """A working copy of the nodes, with room to grow. The caller has checked every array.

    A node whose degrees for an input are all zero does not know that input, which is then left
    out of its distances. `importance` weighs the inputs, and must be all ones for learning.
    """

    cdef int isa
    cdef Py_ssize_t n_nodes, n_inputs, n_terms, n_outputs, stride
    cdef const Py_ssize_t[::1] columns
    cdef const double[::1] low, terms_per_unit, output_scale
    cdef const float[::1] importance
    cdef int[::1] terms
    cdef double[::1] inputs
    cdef float[:, ::1] weights
    cdef int64_t[::1] codes
    cdef double[:, ::1] values, statistics, links
    cdef Py_ssize_t[::1] n_known
    cdef float[::1] per_known, places, example, degrees, activation, overlap
    cdef ptrdiff_t[::1] row_starts
    cdef double memory, max_radius, widest_radius, price
    cdef Py_ssize_t partner
    cdef public Py_ssize_t previous
    cdef public double previous_activation

    def __init__(self, nodes, settings, Py_ssize_t capacity, importance=None):
        degrees, values, statistics = nodes.degrees, nodes.values, nodes.statistics
        columns, output_scale = nodes.varying, per_span(nodes.value_ranges)
        importance = np.ones(len(columns)) if importance is None else importance[columns]
        self.isa = instruction_set()
        self.memory, self.max_radius = settings.memory, settings.max_radius
        self.n_nodes, _, self.n_terms = degrees.shape
        self.columns, self.low = columns, nodes.ranges[columns, 0]
        self.terms_per_unit = per_span(nodes.ranges)[columns] * (self.n_terms - 1)
        self.importance = importance.astype(np.float32)
        self.output_scale = output_scale / max(np.count_nonzero(output_scale), 1)
        self.n_inputs = len(columns)
        self.n_outputs = values.shape[1]
        self.previous = -1
        cdef Py_ssize_t width = self.n_inputs * self.n_terms
        # The odd cache line keeps a node's weights from all falling into a few cache sets.
        self.stride = (capacity + SKS_NODE_BLOCK - 1) // SKS_NODE_BLOCK * SKS_NODE_BLOCK + 16
        block = np.zeros(width * self.stride + 16, np.float32)
        aligned = block[-block.ctypes.data % 64 // 4 :][: width * self.stride]
        self.weights = aligned.reshape(width, self.stride)
        self.n_known = np.zeros(capacity, np.intp)
        self.per_known, self.activation, self.overlap = np.zeros((3, self.stride), np.float32)
        self._load(degrees, importance)
        self.codes = _grown(nodes.codes, capacity)
        self.values = _grown(values, capacity)
        self.statistics = _grown(statistics, capacity)
        self.links = np.zeros((0, 0))
        if self.memory > 0:
            self.links = np.pad(nodes.links, (0, capacity - len(nodes.links)))
        self.example, self.degrees, self.places = np.zeros((3, width + 1), np.float32)
        self.inputs, self.terms = np.zeros(self.n_inputs), np.zeros(self.n_inputs, np.intc)
        self.widest_radius = statistics[:, RADIUS].max(initial=self.max_radius)
        self.row_starts = np.zeros(width + 1, np.intp)

    cdef void _load(self, const float[:, :, :] degrees, const double[:] importance) noexcept:
        cdef Py_ssize_t node, i, term
        cdef double known
        cdef float degree, total
        for node in range(self.n_nodes):
            known = 0
            for i in range(self.n_inputs):
                total = 0
                for term in range(self.n_terms):
                    degree = degrees[node, self.columns[i], term]
                    self.weights[i * self.n_terms + term, node] = degree * self.importance[i]
                    total += degree
                self.n_known[node] += total > 0
                known += importance[i] * (total > 0)
            self.per_known[node] = <float>(1 / max(known, SLACK))

    def export(self):
        """The fields of ``Nodes`` that the layer changes."""
        n = self.n_nodes
        degrees = np.asarray(self.weights)[:, :n].T.reshape(n, self.n_inputs, self.n_terms)
        fields = dict(degrees=degrees, codes=self.codes[:n], values=self.values[:n],
                      statistics=self.statistics[:n], links=self.links[:n, :n])
        return {name: np.array(table, order="C") for name, table in fields.items()}

    def activate(self, const floating[:, ::1] rows):
        """Each row's activations, without memory."""
        cdef float[:, ::1] out = np.empty((rows.shape[0], self.n_nodes), np.float32)
        cdef Py_ssize_t row
        with nogil:
            for row in range(rows.shape[0]):
                self._activate(&rows[row, 0], True)
                memcpy(&out[row, 0], &self.activation[0], self.n_nodes * sizeof(float))
        return np.asarray(out)

    def learn(self, const floating[:, ::1] rows, const unsigned char[::1] starts,
              const int64_t[::1] codes, const double[:, ::1] values, double clock, settings):
        """Learn from each row once. The net is full when it reaches its capacity."""
        cdef Py_ssize_t row, node
        cdef const double *target = NULL
        cdef double activation, radius = settings.radius, learning_rate = settings.learning_rate
        cdef double error_threshold = settings.error_threshold
        cdef uint64_t mode
        self.widest_radius = max(self.widest_radius, radius)
        with nogil:
            mode = sks_flush_denormals()
            for row in range(rows.shape[0]):
                if self.n_outputs:
                    target = &values[row, 0]
                self._activate(&rows[row, 0], starts[row])
                node = self._most_active_in_reach()
                if (node < 0 or self.codes[node] != codes[row]
                        or self._output_distance(node, target) > error_threshold):
                    node = self._find_place(codes[row], target)
                if self.statistics[node, COUNT] == 0:
                    self._create(node, codes[row], target, clock + row, radius)
                    activation = 1
                else:
                    self._adapt(node, target, learning_rate)
                    activation = self.activation[node]
                if self.memory > 0 and self.previous >= 0:
                    self.links[self.previous, node] += self.previous_activation * activation
                self.previous, self.previous_activation = node, activation
            sks_restore_denormals(mode)

    def update_merge_costs(self, Py_ssize_t first, Py_ssize_t stop):
        """Do ahead, for these nodes, what the first merger would do for all in one long call."""
        cdef Py_ssize_t node
        with nogil:
            for node in range(first, stop):
                self._find_partner(node)

    def merge(self, Py_ssize_t n_merges):
        """Merge the cheapest pairs. A node that is gone keeps its place, with a count of 0."""
        cdef Py_ssize_t node
        with nogil:
            for _ in range(n_merges):
                node = self._cheapest_pair(NEVER)
                if node >= 0:
                    self._merge(node, self.partner)

    def distances(self, const Py_ssize_t[:] chosen):
        """Each chosen node's distance to every node."""
        cdef float[:, ::1] out = np.empty((chosen.shape[0], self.n_nodes), np.float32)
        cdef Py_ssize_t row, other
        with nogil:
            for row in range(chosen.shape[0]):
                self._compare(chosen[row])
                for other in range(self.n_nodes):
                    out[row, other] = <float>(1 - self._likeness(chosen[row], other))
        return np.asarray(out)

    cdef void _fuzzify(self, const floating *row) noexcept nogil:
        """Write the row's degrees in full to ``example``, and in short for ``sks_overlap``."""
        cdef Py_ssize_t i, term, n_terms = self.n_terms, stride = self.stride
        cdef float *places = &self.places[0]
        cdef float *example = &self.example[0]
        cdef float *degrees = &self.degrees[0]
        cdef ptrdiff_t *row_starts = &self.row_starts[0]
        cdef int *terms = &self.terms[0]
        cdef const float *importance = &self.importance[0]
        cdef float lower, upper
        cdef double *inputs = &self.inputs[0]
        cdef const Py_ssize_t *columns = &self.columns[0]
        for i in range(self.n_inputs):
            inputs[i] = row[columns[i]]
        sks_locate(self.isa, inputs, &self.low[0], &self.terms_per_unit[0], self.n_inputs,
                   <int>n_terms, terms, places)
        memset(example, 0, self.example.shape[0] * sizeof(float))
        for i in range(self.n_inputs):
            term = i * n_terms + terms[i]
            lower, upper = importance[i] * (1 - places[i]), importance[i] * places[i]
            row_starts[2 * i], row_starts[2 * i + 1] = term * stride, (term + 1) * stride
            degrees[2 * i] = example[term] = lower
            degrees[2 * i + 1] = example[term + 1] = upper
        row_starts[2 * self.n_inputs] = -1

    cdef void _activate(self, const floating *row, bint starts_utterance) noexcept nogil:
        cdef Py_ssize_t node
        cdef double total = 0
        if self.n_inputs == 0:
            self.activation[:] = 1
        else:
            self._fuzzify(row)
            sks_overlap(self.isa, &self.weights[0, 0], &self.row_starts[0], &self.degrees[0],
                        &self.per_known[0], self.n_nodes, &self.activation[0])
        if starts_utterance:
            self.previous = -1
        if self.memory > 0 and self.previous >= 0:
            for node in range(self.n_nodes):
                total += self.links[self.previous, node]
            total = self.memory / total if total > 0 else 0
            for node in range(self.n_nodes):
                self.activation[node] = <float>min(
                    1.0, self.activation[node] + total * self.links[self.previous, node])

    cdef Py_ssize_t _most_active_in_reach(self) noexcept nogil:
        if self.n_nodes == 0:
            return -1
        cdef int node, best
        sks_argmax(self.isa, &self.activation[0], <int>self.n_nodes, &best)
        if self._accepts(best):
            return best
        if self.activation[best] + self.widest_radius < 1 - SLACK:
            return -1
        best = -1
        for node in range(<int>self.n_nodes):
            if self._accepts(node) and (best < 0 or self.activation[node] > self.activation[best]):
                best = node
        return best

    cdef inline bint _accepts(self, Py_ssize_t node) noexcept nogil:
        return self.activation[node] + self.statistics[node, RADIUS] >= 1 - SLACK

    cdef inline double _output_distance(self, Py_ssize_t node, const double *target) noexcept nogil:
        cdef Py_ssize_t output
        cdef double total = 0
        for output in range(self.n_outputs):
            total += fabs(self.values[node, output] - target[output]) * self.output_scale[output]
        return total

    cdef inline double _squared_gap(self, Py_ssize_t node, double activation,
                                    const double *target) noexcept nogil:
        cdef double error = self._output_distance(node, target)
        return (1 - activation) * (1 - activation) + error * error

    cdef Py_ssize_t _find_place(self, int64_t code, const double *target) noexcept nogil:
        """An empty place for an example that no node accepts; in a full net, perhaps a node.

        Merging costs more as counts grow, so one example soon cannot pay for a place, and the
        net would stop evolving. The errors of such examples therefore add up at the node that
        takes them, until together they can.
        """
        cdef Py_ssize_t node, nearest = -1, freed
        cdef double gap, least = NEVER, offer = NEVER, count, cost
        if self.n_nodes < self.codes.shape[0]:
            self.n_nodes += 1
            return self.n_nodes - 1
        for node in range(self.n_nodes):
            if self.codes[node] == code:
                gap = self._squared_gap(node, self.activation[node], target)
                if gap < least:
                    nearest, least = node, gap
        if nearest >= 0:
            count = self.statistics[nearest, COUNT]
            least *= count / (count + 1)
            self.statistics[nearest, STRAIN] += least
            offer = max(least, RELIEF * self.statistics[nearest, STRAIN])
        node = self._cheapest_pair(offer)
        if node < 0 and nearest < 0:  # only stale costs can hide the pair that must exist
            self.statistics[:, MERGE_COST] = 0
            self.price = 0
            node = self._cheapest_pair(NEVER)
        if node < 0:
            return max(nearest, 0)
        cost = self.statistics[node, MERGE_COST]
        if nearest >= 0:
            self.statistics[nearest, STRAIN] = 0
        freed = self._merge(node, self.partner)
        self.statistics[freed, PROTECTION] = GRACE * cost if cost >= least else 0
        return freed

    cdef void _create(self, Py_ssize_t node, int64_t code, const double *target, double clock,
                      double radius) noexcept nogil:
        cdef Py_ssize_t i
        for i in range(self.weights.shape[0]):
            self.weights[i, node] = self.example[i]
        for i in range(self.n_outputs):
            self.values[node, i] = target[i]
        self._set_known(node, self.n_inputs)
        self.codes[node] = code
        self.statistics[node, COUNT] = 1
        self.statistics[node, RADIUS] = radius
        self.statistics[node, BIRTH] = clock
        self.statistics[node, MERGE_COST] = self.price = 0

    cdef void _adapt(self, Py_ssize_t node, const double *target, double least_rate) noexcept nogil:
        cdef Py_ssize_t i, term, stride = self.stride
        cdef float *weight = &self.weights[0, node] if self.n_inputs else NULL
        cdef const float *example = &self.example[0]
        self.statistics[node, COUNT] += 1
        cdef double rate = max(1 / self.statistics[node, COUNT], least_rate)
        cdef float step = <float>rate
        if self.n_known[node] < self.n_inputs:
            for i in range(self.n_inputs):
                if not self._knows(node, i):
                    for term in range(i * self.n_terms, (i + 1) * self.n_terms):
                        weight[term * stride] = example[term]
            self._set_known(node, self.n_inputs)
        for term in range(self.weights.shape[0]):
            weight[term * stride] += step * (example[term] - weight[term * stride])
        for i in range(self.n_outputs):
            self.values[node, i] += rate * (target[i] - self.values[node, i])
        self._widen(node, self.statistics[node, RADIUS] + rate * (1 - self.activation[node]))

    cdef inline void _widen(self, Py_ssize_t node, double radius) noexcept nogil:
        radius = min(radius, self.max_radius)
        self.statistics[node, RADIUS] = max(self.statistics[node, RADIUS], radius)

    cdef Py_ssize_t _cheapest_pair(self, double offer) noexcept nogil:
        """A node that merges with ``partner`` for less than ``offer``, or -1.

        Costs grow with the counts, so a stored cost is a lower bound, and only the least needs
        to be brought up to date. ``price`` is a lower bound of them all.
        """
        cdef Py_ssize_t node, cheapest, fresh = -1
        while self.price < offer:
            cheapest = 0
            for node in range(1, self.n_nodes):
                if self.statistics[node, MERGE_COST] < self.statistics[cheapest, MERGE_COST]:
                    cheapest = node
            self.price = self.statistics[cheapest, MERGE_COST]
            if not self.price < offer:
                break
            if cheapest == fresh:
                return cheapest
            self._find_partner(cheapest)
            self.price = min(self.price, self.statistics[cheapest, MERGE_COST])
            fresh = cheapest
        return -1

    cdef void _find_partner(self, Py_ssize_t node) noexcept nogil:
        """Find the node of the same class whose merger adds least to the squared error."""
        cdef Py_ssize_t other
        cdef double cost, least = NEVER, count = self.statistics[node, COUNT], other_count
        cdef const double *target = &self.values[node, 0] if self.n_outputs else NULL
        self._compare(node)
        for other in range(self.n_nodes):
            other_count = self.statistics[other, COUNT]
            if other != node and self.codes[other] == self.codes[node] and other_count * count > 0:
                cost = self._squared_gap(other, self._likeness(node, other), target)
                cost = max(cost * count * other_count / (count + other_count),
                           self.statistics[node, PROTECTION], self.statistics[other, PROTECTION])
                if cost < least:
                    self.partner, least = other, cost
        self.statistics[node, MERGE_COST] = least

    cdef void _compare(self, Py_ssize_t node) noexcept nogil:
        """Fill ``overlap`` for ``_likeness``."""
        cdef Py_ssize_t term, n_degrees = 0
        for term in range(self.weights.shape[0]):
            self.row_starts[n_degrees] = term * self.stride
            self.degrees[n_degrees] = self.weights[term, node]
            n_degrees += self.weights[term, node] > 0
        self.row_starts[n_degrees] = -1
        if self.n_inputs:
            sks_overlap(self.isa, &self.weights[0, 0], &self.row_starts[0], &self.degrees[0],
                        &self.per_known[0], self.n_nodes, &self.overlap[0])

    cdef inline double _likeness(self, Py_ssize_t node, Py_ssize_t other) noexcept nogil:
        """One minus their distance, over the inputs that both know."""
        cdef Py_ssize_t i, shared = 0
        if self.n_known[node] == self.n_inputs:
            return self.overlap[other]
        for i in range(self.n_inputs):
            shared += self._knows(node, i) and self._knows(other, i)
        return <double>self.overlap[other] * self.n_known[other] / max(shared, 1)

    cdef Py_ssize_t _merge(self, Py_ssize_t one, Py_ssize_t other) noexcept nogil:
        """Merge a pair just found into the earlier place, and return the later, now empty."""
        cdef Py_ssize_t i, term, n_known = 0, kept = min(one, other), gone = max(one, other)
        cdef double *ours = &self.statistics[kept, 0]
        cdef double *theirs = &self.statistics[gone, 0]
        cdef double share = theirs[COUNT] / (ours[COUNT] + theirs[COUNT])
        cdef double distance = 1 - self._likeness(one, other)
        cdef float step
        for i in range(self.n_inputs):
            step = 0 if not self._knows(gone, i) else <float>share if self._knows(kept, i) else 1
            for term in range(i * self.n_terms, (i + 1) * self.n_terms):
                self.weights[term, kept] += step * (
                    self.weights[term, gone] - self.weights[term, kept])
            n_known += self._knows(kept, i)
        self._set_known(kept, n_known)
        for i in range(self.n_outputs):
            self.values[kept, i] += share * (self.values[gone, i] - self.values[kept, i])
        self._widen(kept, max(ours[RADIUS] + share * distance,
                              theirs[RADIUS] + (1 - share) * distance))
        ours[COUNT] += theirs[COUNT]
        ours[STRAIN] += theirs[STRAIN]
        ours[BIRTH] = min(ours[BIRTH], theirs[BIRTH])
        ours[PROTECTION] = ours[MERGE_COST] = self.price = 0
        for i in range(N_STATISTICS):
            theirs[i] = 0
        theirs[MERGE_COST] = NEVER
        if self.memory > 0:
            for i in range(self.n_nodes):
                self.links[kept, i] += self.links[gone, i]
                self.links[gone, i] = 0
            for i in range(self.n_nodes):
                self.links[i, kept] += self.links[i, gone]
                self.links[i, gone] = 0
        if self.previous == gone:
            self.previous = kept
        return gone

    cdef inline bint _knows(self, Py_ssize_t node, Py_ssize_t i) noexcept nogil:
        cdef Py_ssize_t term
        for term in range(i * self.n_terms, (i + 1) * self.n_terms):
            if self.weights[term, node] > 0:
                return True
        return False

    cdef inline void _set_known(self, Py_ssize_t node, Py_ssize_t n_known) noexcept nogil:
        self.n_known[node] = n_known
        self.per_known[node] = <float>(1.0 / max(n_known, 1))


def tally(const float[:, ::1] apart, const int64_t[:] chosen_groups, groups, counts,
          const float[:] nearest, const double[:] sharpnesses):
    """For each sharpness and row, the sum of all votes, and of those for the row's own group."""
    cdef int isa = instruction_set()
    cdef Py_ssize_t row, each, n = apart.shape[1]
    cdef float[:, :, ::1] sums = np.zeros((sharpnesses.shape[0], apart.shape[0], 2), np.float32)
    cdef const int[::1] all_groups = _grown(groups.astype(np.intc), n + SKS_NODE_BLOCK)
    cdef const float[::1] all_counts = _grown(counts.astype(np.float32), n + SKS_NODE_BLOCK)
    cdef float[::1] padded = np.zeros(n + SKS_NODE_BLOCK, np.float32)
    with nogil:
        for row in range(apart.shape[0]):
            memcpy(&padded[0], &apart[row, 0], n * sizeof(float))
            for each in range(sharpnesses.shape[0]):
                sks_tally(isa, &padded[0], &all_counts[0], &all_groups[0], <int>n,
                          <int>chosen_groups[row], nearest[row], <float>sharpnesses[each],
                          &sums[each, row, 0])
    return np.moveaxis(sums, 2, 0)


def nearest_in_group(const float[:, ::1] apart, const int64_t[:] chosen_groups,
                     const int64_t[::1] groups, float above, float at_most):
    """Each row's least distance to a node of its own group, within these bounds."""
    cdef float[::1] nearest = np.empty(apart.shape[0], np.float32)
    cdef Py_ssize_t row, node
    cdef float least
    with nogil:
        for row in range(apart.shape[0]):
            least = at_most
            for node in range(apart.shape[1]):
                if least > apart[row, node] > above and groups[node] == chosen_groups[row]:
                    least = apart[row, node]
            nearest[row] = least
    return np.asarray(nearest)


def _grown(table, length):
    grown = np.zeros((length, *table.shape[1:]), table.dtype)
    grown[: len(table)] = table
    return grown
