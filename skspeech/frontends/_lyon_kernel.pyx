"""Runs Lyon's cochlea (lyon.h) over one waveform."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free
from libc.math cimport sqrt
from libc.stdint cimport int64_t, uint64_t

from ._kernel cimport (
    allocate, sks_flush_denormals, sks_restore_denormals, slice_length, variance
)

cdef extern from * nogil:
    """
    #define KERNEL "lyon.h"
    #include "each_isa.h"
    #define cochlea_prepare(isa, ...) CALL_ISA(isa, cochlea_prepare, (__VA_ARGS__))
    #define cochlea_run(isa, ...) CALL_ISA(isa, cochlea_run, (__VA_ARGS__))
    """
    ctypedef struct Pool:
        const float *window
        int length, hop, n_columns
        int64_t n_samples, n_frames
        float *frames

    ctypedef struct Cochlea:
        const double *sections
        const double *controls
        int n_stages, agc, differ, tap, causal
        float smoothing
        double gain
        Pool pool

    size_t cochlea_prepare(int isa, Cochlea *model, char *memory)
    void cochlea_run(int isa, Cochlea *model, const float *samples, int64_t begin, int64_t end)


def cochleagram(
    int isa,
    const float[::1] samples,
    const double[:, ::1] sections,
    const double[:, ::1] controls,
    bint agc,
    bint differ,
    int tap,
    double level,
    int hop,
    const float[::1] window,
    float causal_step,
    float[:, ::1] frames,  # OUT
):
    """Fill ``frames``. ``level=0`` leaves the rms alone; ``causal_step=0`` pools by window."""
    if not (
        sections.shape[0] == frames.shape[1] + 2
        and (sections.shape[1], controls.shape[0], controls.shape[1]) == (5, 4, 2)
        and 0 < hop <= window.shape[0]
    ):
        raise ValueError("The cochlea's arrays do not fit together.")

    cdef Cochlea model
    model.sections, model.n_stages = &sections[0, 0], sections.shape[0]
    model.controls, model.agc, model.differ = &controls[0, 0], agc, differ
    model.tap = tap
    model.causal, model.smoothing, model.gain = causal_step > 0, causal_step, 1
    model.pool.window, model.pool.length, model.pool.hop = &window[0], window.shape[0], hop
    model.pool.n_samples, model.pool.n_frames = samples.shape[0], frames.shape[0]
    model.pool.frames, model.pool.n_columns = &frames[0, 0], frames.shape[1]

    cdef int64_t n_samples = samples.shape[0], begin = 0, end
    cdef int64_t step = slice_length(model.n_stages * (8 + window.shape[0] // hop))
    cdef uint64_t mode
    cdef double power
    cdef char *memory = allocate(cochlea_prepare(isa, &model, NULL), True)
    try:
        while begin < n_samples:
            end = min(begin + step, n_samples)
            with nogil:
                mode = sks_flush_denormals()
                if begin == 0:
                    cochlea_prepare(isa, &model, memory)
                    power = variance(&samples[0], n_samples) if level > 0 else 0
                    if power > 0:
                        model.gain = level / sqrt(power)
                cochlea_run(isa, &model, &samples[0], begin, end)
                sks_restore_denormals(mode)
            PyErr_CheckSignals()
            begin = end
    finally:
        PyMem_Free(memory)
