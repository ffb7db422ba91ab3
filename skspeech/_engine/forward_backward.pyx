"""Sums over the paths through a bigram of states, for sequence training.

Row k of ``scores`` holds the log emissions of ``repeats`` frames, and runs lie end to end. Both
functions return each run's log likelihood, and add to ``out`` its derivative in the scores, which
is the states' occupancy, times the run's weight.
"""

import numpy as np

from libc.math cimport exp, log
from libc.stddef cimport ptrdiff_t
from libc.stdint cimport int32_t, int64_t, uint64_t

cdef extern from "forward_backward.h" nogil:
    ctypedef struct fb_sparse:
        const int32_t* starts
        const int32_t* rows
        const int32_t* columns
        const float* values

    ctypedef struct fb_graph:
        fb_sparse leaving, entering
        const float* prior
        float leak
        ptrdiff_t n_states, repeats

    int FB_LANES
    uint64_t sks_flush_denormals()
    void sks_restore_denormals(uint64_t)
    void fb_all_paths(
        int, const float*, const int64_t*, const float*, ptrdiff_t, ptrdiff_t, fb_graph, float*,
        float*, double*
    )


cdef fb_sparse _sparse(arcs):
    cdef const int32_t[::1] starts = arcs.starts, rows = arcs.rows, columns = arcs.columns
    cdef const float[::1] values = arcs.values
    return fb_sparse(&starts[0], &rows[0], &columns[0], &values[0])


cdef fb_graph _graph(bigram, ptrdiff_t repeats):
    cdef const float[::1] prior = bigram.prior
    cdef fb_graph graph
    graph.leaving, graph.entering = _sparse(bigram.leaving), _sparse(bigram.entering)
    graph.prior, graph.n_states = &prior[0], prior.shape[0]
    graph.leak, graph.repeats = bigram.leak, repeats
    return graph


def all_paths(
    int isa,
    bigram,
    const float[:, ::1] scores,
    const int64_t[::1] lengths,
    ptrdiff_t repeats,
    const float[::1] weights,
    float[:, ::1] out,
    buffer,
):
    """Sum over every path. ``buffer(rows, columns)`` gives the memory to work in."""
    cdef fb_graph graph = _graph(bigram, repeats)
    cdef ptrdiff_t first = 0, row = 0, n_runs
    cdef ptrdiff_t n_rows = np.max(lengths)
    cdef float[:, ::1] scratch = buffer(n_rows * (repeats + 1) + 3, (graph.n_states + 1) * FB_LANES)
    cdef double[::1] log_likelihoods = np.zeros(lengths.shape[0])
    cdef ptrdiff_t i, longest, total
    cdef uint64_t mode
    with nogil:
        mode = sks_flush_denormals()
        while first < lengths.shape[0]:
            n_runs, longest, total = min(FB_LANES, lengths.shape[0] - first), 0, 0
            for i in range(first, first + n_runs):
                longest, total = max(longest, lengths[i]), total + lengths[i]
            fb_all_paths(
                isa, &scores[row, 0], &lengths[first], &weights[first], n_runs, longest, graph,
                &scratch[0, 0], &out[row, 0], &log_likelihoods[first],
            )
            first, row = first + n_runs, row + total
        sks_restore_denormals(mode)
    return np.asarray(log_likelihoods)


def allowed_paths(
    bigram,
    const float[:, ::1] scores,
    const int64_t[::1] lengths,
    ptrdiff_t repeats,
    const float[::1] weights,
    float[:, ::1] out,
    const int64_t[:, ::1] allowed,
):
    """Sum over the paths whose state at each frame is in that row of ``allowed``; -1 is none."""
    cdef fb_graph graph = _graph(bigram, repeats)
    cdef ptrdiff_t width = allowed.shape[1], first = 0, stop, run, t, i, j
    cdef double[:, ::1] alpha = np.zeros((allowed.shape[0], width))
    cdef double[:, ::1] beta = np.zeros((allowed.shape[0], width))
    # Each allowed state's emission, over the frame's total of alpha.
    cdef double[:, ::1] emitted = np.zeros((allowed.shape[0], width))
    cdef double[::1] log_likelihoods = np.zeros(lengths.shape[0])
    cdef double top, total
    with nogil:
        for run in range(lengths.shape[0]):
            stop = first + lengths[run] * repeats
            for t in range(first, stop):
                top, total = -1e300, 0
                for j in range(width):
                    if allowed[t, j] >= 0:
                        top = max(top, scores[t // repeats, allowed[t, j]])
                for j in range(width):
                    if allowed[t, j] < 0:
                        continue
                    if t == first:
                        alpha[t, j] = graph.prior[allowed[t, j]]
                    else:
                        for i in range(width):
                            alpha[t, j] += alpha[t - 1, i] * _chance(
                                &graph, allowed[t - 1, i], allowed[t, j]
                            )
                    emitted[t, j] = exp(scores[t // repeats, allowed[t, j]] - top)
                    alpha[t, j] *= emitted[t, j]
                    total += alpha[t, j]
                log_likelihoods[run] += top + log(total)
                for j in range(width):
                    alpha[t, j] /= total
                    emitted[t, j] /= total
            for t in range(stop - 1, first - 1, -1):
                for i in range(width):
                    if allowed[t, i] < 0:
                        continue
                    if t == stop - 1:
                        beta[t, i] = 1
                    else:
                        for j in range(width):
                            beta[t, i] += emitted[t + 1, j] * beta[t + 1, j] * _chance(
                                &graph, allowed[t, i], allowed[t + 1, j]
                            )
                    out[t // repeats, allowed[t, i]] += weights[run] * alpha[t, i] * beta[t, i]
            first = stop
    return np.asarray(log_likelihoods)


cdef inline double _chance(const fb_graph* graph, int64_t state, int64_t to) noexcept nogil:
    if state < 0 or to < 0:
        return 0
    cdef double leaked = graph.leak * graph.prior[to]
    cdef int32_t arc
    for arc in range(graph.leaving.starts[state], graph.leaving.starts[state + 1]):
        if graph.leaving.columns[arc] == to:
            return graph.leaving.values[arc] + leaked
    return leaked
