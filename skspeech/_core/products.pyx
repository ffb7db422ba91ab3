"""Matrix products at a precision that is enough for networks, where that is faster."""

import numpy as np

cdef extern from * nogil:
    """
    #define KERNEL "products.h"
    #include "each_isa.h"
    #define product(isa, ...) CALL_ISA(isa, product, (__VA_ARGS__))
    """
    ctypedef struct Factor:
        const float *values
        Py_ssize_t lines, depth, line_step, depth_step

    int ROWS, COLUMNS, DEPTH
    bint gains_by_rounding(int isa)
    void product(int isa, Factor a, Factor b, float *out, char *scratch, char *kept, int bits)

GAINS = [gains_by_rounding(isa) for isa in range(3)]


def is_faster(int isa):
    """Whether this processor can run these products, and gains by them."""
    return GAINS[isa]


cdef Factor rows_of(const float[:, :] x) except *:
    if x.shape[0] * x.shape[1] == 0 or (x.strides[1] != 4 and x.strides[0] != 4 and x.shape[0] > 1):
        raise ValueError("A factor must have values, and be contiguous along one axis.")
    return Factor(&x[0, 0], x.shape[0], x.shape[1], x.strides[0] // 4, x.strides[1] // 4)


cdef room(Py_ssize_t lines, Py_ssize_t depth):
    """Bytes for packed lines and their scales, with enough over to pad and align them."""
    return np.empty((lines + 48) * (2 * depth + 8 * (depth // DEPTH + 2)), np.int8)


def pack(int isa, b):
    """``b`` rounded to 16 bits, for a factor that is used again and again."""
    cdef char[::1] kept = room(b.shape[1], b.shape[0])
    product(isa, Factor(NULL, 0, 0, 0, 0), rows_of(b.T), NULL, NULL, &kept[0], 16)
    return kept.base


def multiply(int isa, const float[:, :] a, b, float[:, ::1] out, int bits=16):
    """Write ``a @ b``. ``b`` may come from ``pack``. 8 bits need AVX-512, or else 16 are used."""
    cdef bint packed = b.ndim == 1
    cdef Factor left = rows_of(a)
    cdef Factor right = Factor(NULL, out.shape[1], left.depth, 0, 0) if packed else rows_of(b.T)
    if (left.lines, right.lines, left.depth) != (out.shape[0], out.shape[1], right.depth):
        raise ValueError("The shapes of the factors and of their product do not agree.")
    cdef char[::1] scratch = room(ROWS + COLUMNS, DEPTH), kept = b if packed else None
    cdef char *panels = &kept[0] if packed else NULL
    with nogil:
        product(isa, left, right, &out[0, 0], &scratch[0], panels, 16 if packed else bits)
