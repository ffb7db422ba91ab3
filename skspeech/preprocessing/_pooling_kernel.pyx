"""Cuts an utterance into segments, and averages the frames in each."""

from cpython.mem cimport PyMem_Free
from libc.math cimport sqrt

from ..frontends._kernel cimport allocate


def edges_of_equal_change(
    const float[:, ::1] frames,
    const float[::1] slope_taps,
    double[::1] edges,  # OUT
):
    """Times in frames, from 0 to the end, between which the features move equally far.

    ``slope_taps[k]`` weighs the difference between the frames ``k + 1`` ahead and behind.
    """
    cdef Py_ssize_t n_frames = frames.shape[0], width = frames.shape[1], last = edges.shape[0] - 1
    if n_frames < 1 or width < 1 or last < 1:
        raise ValueError("There must be a frame and a segment.")
    cdef double *speeds = <double *>allocate(sizeof(double) * (n_frames + width), False)
    cdef float *slopes = <float *>(speeds + n_frames)
    cdef const float *ahead
    cdef const float *behind
    cdef Py_ssize_t t, k, column, edge = 1
    cdef double total = 0, covered = 0, squares, least, speed
    cdef float tap
    with nogil:
        for t in range(n_frames):
            for column in range(width):
                slopes[column] = 0
            for k in range(slope_taps.shape[0]):
                ahead = &frames[min(t + k + 1, n_frames - 1), 0]
                behind, tap = &frames[max(t - k - 1, 0), 0], slope_taps[k]
                for column in range(width):
                    slopes[column] += tap * (ahead[column] - behind[column])
            squares = 0
            for column in range(width):
                squares += <double>slopes[column] * slopes[column]
            speeds[t] = sqrt(squares)
            total += speeds[t]
        # Time must keep moving where the features stand still.
        least = 1e-3 * total / n_frames if total > 0 else 1
        total += least * n_frames
        for t in range(n_frames):
            speed = speeds[t] + least
            while edge < last and (covered + speed >= edge * total / last or t == n_frames - 1):
                edges[edge] = t + (edge * total / last - covered) / speed
                edge += 1
            covered += speed
        edges[0], edges[last] = 0, n_frames
    PyMem_Free(speeds)


def segment_means(
    const float[:, ::1] frames,
    const double[::1] edges,
    float[:, :] means,  # OUT
):
    """The mean between each pair of edges. A frame that an edge cuts is shared by both sides."""
    cdef Py_ssize_t width = frames.shape[1], segment, t, column
    if (means.shape[0], means.shape[1]) != (edges.shape[0] - 1, width) or width < 1:
        raise ValueError("There must be a mean for each segment and feature.")
    cdef double *sums = <double *>allocate(sizeof(double) * width, False)
    cdef double start, stop, share
    with nogil:
        for segment in range(means.shape[0]):
            start, stop = max(edges[segment], 0.0), edges[segment + 1]
            for column in range(width):
                sums[column] = 0
            t = <Py_ssize_t>start
            while t < stop and t < frames.shape[0]:
                share = (min(t + 1.0, stop) - max(<double>t, start)) / (stop - start)
                for column in range(width):
                    sums[column] += share * frames[t, column]
                t += 1
            for column in range(width):
                means[segment, column] = sums[column]
    PyMem_Free(sums)
