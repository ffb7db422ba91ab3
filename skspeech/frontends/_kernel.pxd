# What the front ends' kernels share.

from cpython.mem cimport PyMem_Calloc, PyMem_Malloc
from libc.stdint cimport int64_t, uint64_t

cdef extern from "simd.h" nogil:
    uint64_t sks_flush_denormals()
    void sks_restore_denormals(uint64_t mode)


cdef inline char *allocate(size_t size, bint zeroed) except NULL:
    cdef char *memory = <char *>(PyMem_Calloc(size, 1) if zeroed else PyMem_Malloc(size))
    if memory == NULL:
        raise MemoryError()
    return memory


cdef inline int64_t slice_length(int64_t work_per_item) noexcept nogil:
    """How many items to process between checks for Ctrl-C: a fraction of a second's worth."""
    return 1024 * (1 + (1 << 17) // work_per_item)


cdef inline double mean_square(const float *samples, int64_t count) noexcept nogil:
    cdef double sums[8]
    cdef int64_t i
    cdef int k
    for k in range(8):
        sums[k] = 0
    for i in range(count // 8):
        for k in range(8):
            sums[k] += <double>samples[8 * i + k] * samples[8 * i + k]
    for i in range(count - count % 8, count):
        sums[0] += <double>samples[i] * samples[i]
    for k in range(1, 8):
        sums[0] += sums[k]
    return sums[0] / count
