"""Recursions of linear prediction, one frame per row."""

from libc.math cimport cos, log, pi, sin

# Below this share of the frame's energy, the prediction error is rounding noise.
cdef double LEAST_ERROR = 1e-13
# A search for poles ends when its squared steps sum to less than this; the next would be far less.
cdef double LEAST_STEP = 1e-7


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


cdef bint refine(const double *a, double complex *z, Py_ssize_t order) noexcept nogil:
    """Move ``z`` towards the roots by Durand and Kerner's iteration; say whether it arrived."""
    cdef double complex value, slope, step
    cdef double moved
    cdef Py_ssize_t i, j, _
    for _ in range(100):
        moved = 0
        for i in range(order):
            value = slope = 1
            for j in range(order):
                value = value * z[i] + a[j + 1]
                if j != i:
                    slope = slope * (z[i] - z[j])
            step = value * slope.conjugate() * (1 / (slope.real**2 + slope.imag**2))
            z[i] = z[i] - step
            moved += step.real**2 + step.imag**2
        if moved < LEAST_STEP:
            return True
    return False


def find_poles(
    const double[:, ::1] filters,
    double complex[:, ::1] poles,  # OUT
):
    """The roots of each filter. The search starts from the last frame's, and afresh if it fails."""
    cdef Py_ssize_t order = poles.shape[1], frame, i
    cdef double angle
    if (filters.shape[0], filters.shape[1]) != (poles.shape[0], order + 1):
        raise ValueError("The arrays of the recursion do not fit together.")
    with nogil:
        for frame in range(poles.shape[0]):
            # Both starts are askew, since a conjugate pair could never become two real roots.
            for i in range(order if frame else 0):
                poles[frame, i] = poles[frame - 1, i] + 0.01j
            if not (frame and refine(&filters[frame, 0], &poles[frame, 0], order)):
                for i in range(order):
                    angle = 2 * pi * (i + 0.4) / order
                    poles[frame, i] = cos(angle) + 1j * sin(angle)
                refine(&filters[frame, 0], &poles[frame, 0], order)
