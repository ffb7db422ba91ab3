"""Runs the short-time analysis (spectrum.h) over a block of frames."""

from cpython.mem cimport PyMem_Free
from libc.stdint cimport int64_t, uint64_t

from ._kernel cimport allocate, sks_flush_denormals, sks_restore_denormals

cdef extern from * nogil:
    """
    #define KERNEL "spectrum.h"
    #include "each_isa.h"
    #define analysis_memory(isa, ...) CALL_ISA(isa, analysis_memory, (__VA_ARGS__))
    #define analyse(isa, ...) CALL_ISA(isa, analyse, (__VA_ARGS__))
    """
    ctypedef struct Analysis:
        const float *samples
        int64_t n_samples
        int hop, length, n_fft, n_bands
        float preemphasis
        const float *window
        const float *twiddles
        const int *reversed
        const int *spans
        const float *weights

    size_t analysis_memory(int isa, const Analysis *plan)
    void analyse(
        int isa, const Analysis *plan, char *memory, int64_t first, int64_t n_frames,
        float *bands, float *energies,
    )


def band_energies(
    int isa,
    const float[::1] samples,
    int64_t first_frame,
    int hop,
    const float[::1] window,
    float preemphasis,
    const float[::1] twiddles,
    const int[::1] reversed_bits,
    const int[:, ::1] spans,
    const float[::1] weights,
    float[:, ::1] bands,  # OUT
    float[::1] energies,  # OUT
):
    """Fill one row of ``bands`` and one of ``energies`` per frame, from ``first_frame`` on."""
    cdef Analysis plan
    plan.samples, plan.n_samples = &samples[0], samples.shape[0]
    plan.hop, plan.preemphasis = hop, preemphasis
    plan.window, plan.length = &window[0], window.shape[0]
    plan.twiddles, plan.reversed = &twiddles[0], &reversed_bits[0]
    plan.n_fft = 2 * reversed_bits.shape[0]
    plan.spans, plan.weights, plan.n_bands = &spans[0, 0], &weights[0], spans.shape[0]
    if not (
        plan.n_samples > 0
        and twiddles.shape[0] == 2 * plan.n_fft >= 2 * max(32, plan.length)
        and (bands.shape[0], bands.shape[1]) == (energies.shape[0], plan.n_bands)
    ):
        raise ValueError("The arrays of the analysis do not fit together.")

    cdef uint64_t mode
    cdef char *memory = allocate(analysis_memory(isa, &plan), False)
    with nogil:
        mode = sks_flush_denormals()
        analyse(isa, &plan, memory, first_frame, bands.shape[0], &bands[0, 0], &energies[0])
        sks_restore_denormals(mode)
    PyMem_Free(memory)
