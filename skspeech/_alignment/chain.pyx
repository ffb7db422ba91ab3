"""Forward-backward on a chain of states. A path stays, steps on, passes over one, or leaps."""

import numpy as np

from libc.math cimport log


def occupancy(const float[:, ::1] likelihoods, const int[::1] classes, const float[:, ::1] moves,
              const float[::1] first, const float[::1] last, float leap):
    """Each class's posterior at each frame, shaped as ``likelihoods``, and the log evidence.

    State ``i`` is scored by column ``classes[i]``, and moves on by ``k`` states with probability
    ``moves[k, i]``, or to any one state with probability ``leap``, which also stops underflow.
    ``first`` and ``last`` weigh the states before the first frame and at the last.
    """
    cdef Py_ssize_t n_frames = likelihoods.shape[0], n = classes.shape[0], t, i
    if not (moves.shape[0] == 3 and 0 < n == moves.shape[1] == first.shape[0] == last.shape[0]
            and 0 <= np.min(classes) <= np.max(classes) < likelihoods.shape[1]):
        raise ValueError("The chain's arrays do not fit together.")
    result = np.zeros((n_frames, likelihoods.shape[1]), np.float32)
    cdef float[:, ::1] posteriors = result
    # Two empty states on each side spare the loops a test.
    cdef float[:, ::1] forward = np.zeros((n_frames + 1, n + 2), np.float32)
    cdef float[:, ::1] into = np.pad(moves, [(0, 0), (2, 0)])
    cdef float[::1] backward = np.array(last), ahead = np.zeros(n + 2, np.float32)
    cdef const float *row
    cdef float *old
    cdef float *new
    cdef float scale
    cdef double evidence = 0
    forward[0, 2:] = first
    with nogil:
        for t in range(n_frames):
            row, old, new = &likelihoods[t, 0], &forward[t, 0], &forward[t + 1, 2]
            scale = 1 / total(old + 2, n)
            evidence -= log(scale) if t else 0
            for i in range(n):
                new[i] = leap + scale * (
                    old[i + 2] * into[0, i + 2] + old[i + 1] * into[1, i + 1] + old[i] * into[2, i]
                )
            for i in range(n):
                new[i] *= row[classes[i]]
        for t in range(n_frames - 1, -1, -1):
            row, new = &likelihoods[t, 0], &forward[t + 1, 2]
            for i in range(n):
                posteriors[t, classes[i]] += new[i] * backward[i]
                ahead[i] = backward[i] * row[classes[i]]
            scale = 1 / total(&ahead[0], n)
            for i in range(n):
                backward[i] = leap + scale * (
                    ahead[i] * moves[0, i] + ahead[i + 1] * moves[1, i] + ahead[i + 2] * moves[2, i]
                )
    evidence += log(np.dot(forward[n_frames, 2:], last) / np.sum(last))
    return result / result.sum(axis=1, keepdims=True), evidence


cdef inline float total(const float *values, Py_ssize_t n) noexcept nogil:
    """A sum in eight lanes, which the compiler can vectorise."""
    cdef float lanes[8]
    cdef float rest = 0
    cdef Py_ssize_t block, i
    for i in range(8):
        lanes[i] = 0
    for block in range(n // 8):
        for i in range(8):
            lanes[i] += values[8 * block + i]
    for i in range(n - n % 8, n):
        rest += values[i]
    for i in range(8):
        rest += lanes[i]
    return rest
