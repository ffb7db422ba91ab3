"""Measures of a waveform's level."""

from ._kernel cimport variance


def chunk_powers(
    const float[:, ::1] chunks,
    double[:, ::1] powers,  # OUT
):
    """Each chunk's variance in row 0, and the mean square of its first difference in row 1."""
    if (powers.shape[0], powers.shape[1]) != (2, chunks.shape[0]):
        raise ValueError("There must be two powers for each chunk.")
    cdef Py_ssize_t size = chunks.shape[1], chunk, i
    cdef const float *x
    cdef double steps, step
    with nogil:
        for chunk in range(chunks.shape[0]):
            x, steps = &chunks[chunk, 0], 0
            for i in range(1, size):
                step = <double>x[i] - x[i - 1]
                steps += step * step
            powers[0, chunk], powers[1, chunk] = variance(x, size), steps / size


def self_weighted_median(const double[::1] powers):
    """``sum(m**2) / sum(m)`` for the running median ``m`` of five powers, or of all if fewer.

    Where that is zero, as for a click in silence, the largest power.
    """
    cdef Py_ssize_t width = min(5, powers.shape[0]), start, i, j
    cdef double ordered[5]
    cdef double total = 0, squares = 0, largest = 0
    for start in range(powers.shape[0] - width + 1 if width else 0):
        for i in range(width):
            j = i
            while j > 0 and ordered[j - 1] > powers[start + i]:
                ordered[j] = ordered[j - 1]
                j -= 1
            ordered[j] = powers[start + i]
        total += ordered[width // 2]
        squares += ordered[width // 2] * ordered[width // 2]
        largest = max(largest, ordered[width - 1])
    return squares / total if total > 0 else largest
