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


cdef inline double variance(const float *samples, int64_t count) noexcept nogil:
    """Exactly 0 for a constant. Four sums at once hide the latency of addition."""
    cdef double sums[4]
    cdef double squares[4]
    cdef double first = samples[0], offset
    cdef int64_t i
    cdef int k
    for k in range(4):
        sums[k] = squares[k] = 0
    for i in range(count // 4):
        for k in range(4):
            offset = samples[4 * i + k] - first
            sums[k] += offset
            squares[k] += offset * offset
    for i in range(count - count % 4, count):
        offset = samples[i] - first
        sums[0] += offset
        squares[0] += offset * offset
    offset = (sums[0] + sums[1] + sums[2] + sums[3]) / count
    return max(0.0, (squares[0] + squares[1] + squares[2] + squares[3]) / count - offset * offset)
