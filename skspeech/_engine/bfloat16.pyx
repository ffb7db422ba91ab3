"""Matrix products at the precision that training needs, where that is faster."""

from libc.stddef cimport ptrdiff_t
from libc.stdlib cimport free, malloc

cdef extern from "bfloat16.h" nogil:
    ctypedef struct bf_factor:
        const float* values
        ptrdiff_t line_step, depth_step

    int SKS_AVX512, BF_SCRATCH_BYTES
    int bf_is_faster()
    void bf_multiply(bf_factor, bf_factor, float*, ptrdiff_t, ptrdiff_t, ptrdiff_t, void*)


def is_faster(int isa):
    """Whether this processor can run ``multiply``, and gains by it."""
    return isa == SKS_AVX512 and bf_is_faster() != 0


def multiply(const float[:, :] a, const float[:, :] b, float[:, ::1] out):
    """Write ``a @ b``, with both rounded to bfloat16. Each is contiguous along one axis."""
    cdef ptrdiff_t size = sizeof(float)
    cdef bf_factor left = bf_factor(&a[0, 0], a.strides[0] // size, a.strides[1] // size)
    cdef bf_factor right = bf_factor(&b[0, 0], b.strides[1] // size, b.strides[0] // size)
    cdef void* scratch = malloc(BF_SCRATCH_BYTES)
    if scratch == NULL:
        raise MemoryError
    with nogil:
        bf_multiply(left, right, &out[0, 0], a.shape[0], b.shape[1], a.shape[1], scratch)
    free(scratch)
