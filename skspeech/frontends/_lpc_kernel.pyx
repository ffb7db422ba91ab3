"""Recursions of linear prediction, one frame per row."""

from libc.math cimport log

# Below this share of the frame's energy, the prediction error is rounding noise.
cdef double LEAST_ERROR = 1e-13


def levinson(
    const double[:, ::1] autocorrelations,
    double[:, ::1] filters,  # OUT
    double[::1] errors,  # OUT
):
    """Solve for ``A(z) = 1 + a1 / z + ...`` and its error energy. Lag 0 must be positive.

    Where rounding would make the filter unstable, its order stops growing.
    """
    cdef Py_ssize_t n_frames = filters.shape[0], size = filters.shape[1], frame, m, i
    if not (
        (autocorrelations.shape[0], autocorrelations.shape[1]) == (n_frames, size)
        and errors.shape[0] == n_frames
    ):
        raise ValueError("The arrays of the recursion do not fit together.")
    cdef const double *r
    cdef double *a
    cdef double error, residue, reflection, low, high
    with nogil:
        for frame in range(n_frames):
            r, a = &autocorrelations[frame, 0], &filters[frame, 0]
            a[0], error = 1, r[0]
            for m in range(1, size):
                a[m] = 0
            for m in range(1, size):
                residue = 0
                for i in range(m):
                    residue += a[i] * r[m - i]
                reflection = -residue / error
                if not error * (1 - reflection * reflection) > LEAST_ERROR * r[0]:
                    break
                error *= 1 - reflection * reflection
                for i in range(m // 2 + 1):
                    low, high = a[i], a[m - i]
                    a[i], a[m - i] = low + reflection * high, high + reflection * low
            errors[frame] = error


def all_pole_cepstra(
    const double[:, ::1] filters,
    const double[::1] errors,
    double[:, ::1] cepstra,  # OUT
):
    """The inverse Fourier transform of ``log(error / |A|**2)``."""
    cdef Py_ssize_t order = filters.shape[1] - 1, frame, n, k
    if not filters.shape[0] == errors.shape[0] == cepstra.shape[0]:
        raise ValueError("The arrays of the recursion do not fit together.")
    cdef double total
    with nogil:
        for frame in range(cepstra.shape[0]):
            cepstra[frame, 0] = log(errors[frame])
            for n in range(1, cepstra.shape[1]):
                total = n * filters[frame, n] if n <= order else 0
                for k in range(max(1, n - order), n):
                    total += k * cepstra[frame, k] * filters[frame, n - k]
                cepstra[frame, n] = -total / n


def mvdr_coefficients(
    const double[:, ::1] filters,
    double[:, ::1] coefficients,  # OUT
):
    """Musicus's ``m``: the MVDR spectrum is ``error / (m[0] + 2 * sum(m[k] * cos(k * w)))``."""
    cdef Py_ssize_t size = filters.shape[1], frame, k, i
    if (coefficients.shape[0], coefficients.shape[1]) != (filters.shape[0], size):
        raise ValueError("The arrays of the recursion do not fit together.")
    cdef double total
    with nogil:
        for frame in range(filters.shape[0]):
            for k in range(size):
                total = 0
                for i in range(size - k):
                    total += (size - k - 2 * i) * filters[frame, i] * filters[frame, i + k]
                coefficients[frame, k] = total
