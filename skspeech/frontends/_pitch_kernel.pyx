"""Candidate periods of each frame, and the best path through them."""

import numpy as np

from libc.math cimport fabs, log2, sqrt
from libc.stdint cimport int64_t

cdef enum:
    LANES = 16


cdef inline float dot(const float *first, const float *second, Py_ssize_t n) noexcept nogil:
    """For n a multiple of LANES. Separate sums let the compiler use vectors."""
    cdef float sums[LANES]
    cdef Py_ssize_t block, lane
    cdef float total = 0
    for lane in range(LANES):
        sums[lane] = 0
    for block in range(n // LANES):
        for lane in range(LANES):
            sums[lane] += first[block * LANES + lane] * second[block * LANES + lane]
    for lane in range(LANES // 4):
        total += (sums[lane] + sums[lane + 4]) + (sums[lane + 8] + sums[lane + 12])
    return total


def find_candidates(
    const float[::1] signal,
    const int64_t[::1] centers,
    Py_ssize_t window,
    Py_ssize_t shortest,
    Py_ssize_t longest,
    double octave_cost,
    float[:, ::1] periods,  # OUT
    float[:, ::1] correlations,  # OUT
    float[::1] levels,  # OUT
):
    """Write each frame's best peaks of the normalised cross-correlation, and its rms.

    For each lag, two windows that lie so far apart are placed evenly about the frame's centre.
    A place without a peak is left as it was, which must be a period of 1 and a correlation of -1.
    """
    cdef Py_ssize_t n_frames = centers.shape[0], n_kept = periods.shape[1]
    cdef Py_ssize_t reach = (window + longest) // 2 + 2
    if not (
        0 < window and window % LANES == 0 and 1 < shortest <= longest and n_frames > 0
        and periods.shape[0] == correlations.shape[0] == levels.shape[0] == n_frames
        and correlations.shape[1] == n_kept > 0
        and reach <= np.min(centers) and np.max(centers) + reach <= signal.shape[0]
    ):
        raise ValueError("The pitch tracker's arrays do not fit together.")
    cdef double[::1] energy = np.zeros(2 * reach + 1), by_lag = np.zeros(longest + 2)
    cdef double[::1] merits = np.zeros(n_kept)
    cdef const float *span
    cdef Py_ssize_t frame, i, lag, early, late, worst
    cdef double power, before, here, after, offset, height, merit
    with nogil:
        for frame in range(n_frames):
            span = &signal[centers[frame] - reach]
            for i in range(2 * reach):
                energy[i + 1] = energy[i] + <double>span[i] * span[i]
            early = reach - window // 2
            levels[frame] = <float>sqrt((energy[early + window] - energy[early]) / window)
            for lag in range(shortest - 1, longest + 2):
                early = reach - (window + lag) // 2
                late = early + lag
                power = (energy[early + window] - energy[early]) * (energy[late + window] - energy[late])
                by_lag[lag] = dot(span + early, span + late, window) / sqrt(power + 1e-24)

            for i in range(n_kept):
                merits[i] = -1e9
            for lag in range(shortest, longest + 1):
                before, here, after = by_lag[lag - 1], by_lag[lag], by_lag[lag + 1]
                if not (here > 0 and here > before and here >= after):
                    continue
                offset = 0.5 * (after - before) / (2 * here - before - after)
                height = min(1.0, here + 0.25 * (after - before) * offset)
                merit = height - octave_cost * log2(lag + offset)
                worst = 0
                for i in range(1, n_kept):
                    if merits[i] < merits[worst]:
                        worst = i
                if merit > merits[worst]:
                    merits[worst] = merit
                    periods[frame, worst] = <float>(lag + offset)
                    correlations[frame, worst] = <float>height


def best_path(
    const float[:, ::1] octaves,
    const float[:, ::1] merits,
    const float[::1] unvoiced_merits,
    double jump_cost,
    double switch_cost,
):
    """Each frame's candidate on the path of greatest merit; ``n_candidates`` means unvoiced."""
    cdef Py_ssize_t n_frames = merits.shape[0], unvoiced = merits.shape[1]
    if not (
        octaves.shape[0] == unvoiced_merits.shape[0] == n_frames > 0
        and octaves.shape[1] == unvoiced < 255
    ):
        raise ValueError("The pitch tracker's arrays do not fit together.")
    cdef unsigned char[:, ::1] came_from = np.empty((n_frames, unvoiced + 1), np.uint8)
    cdef double[:, ::1] totals = np.zeros((2, unvoiced + 1))
    cdef unsigned char[::1] path = np.empty(n_frames, np.uint8)
    cdef double *old
    cdef double *new
    cdef double best, total
    cdef Py_ssize_t frame, state, source, chosen
    with nogil:
        for frame in range(n_frames):
            old, new = &totals[frame % 2, 0], &totals[1 - frame % 2, 0]
            for state in range(unvoiced + 1):
                best, chosen = old[unvoiced] - switch_cost * (state < unvoiced), unvoiced
                if frame == 0:
                    best = 0
                for source in range(unvoiced if frame else 0):
                    if state == unvoiced:
                        total = old[source] - switch_cost
                    else:
                        total = old[source] - jump_cost * fabs(
                            octaves[frame, state] - octaves[frame - 1, source])
                    if total > best:
                        best, chosen = total, source
                came_from[frame, state] = <unsigned char>chosen
                new[state] = best + (
                    merits[frame, state] if state < unvoiced else unvoiced_merits[frame])
        chosen = unvoiced
        for state in range(unvoiced):
            if totals[n_frames % 2, state] > totals[n_frames % 2, chosen]:
                chosen = state
        for frame in range(n_frames - 1, -1, -1):
            path[frame] = <unsigned char>chosen
            chosen = came_from[frame, chosen]
    return np.asarray(path)
