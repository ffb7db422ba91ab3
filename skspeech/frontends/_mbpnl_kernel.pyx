"""Tunes and runs the non-linear cochlea (mbpnl.h)."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.mem cimport PyMem_Free
from libc.stdint cimport int64_t, uint64_t

from ._kernel cimport allocate, sks_flush_denormals, sks_restore_denormals, slice_length

cdef extern from * nogil:
    """
    #define KERNEL "mbpnl.h"
    #include "each_isa.h"
    #define ear_prepare(isa, ...) CALL_ISA(isa, ear_prepare, (__VA_ARGS__))
    #define ear_run(isa, ...) CALL_ISA(isa, ear_run, (__VA_ARGS__))
    #define search_memory(isa, ...) CALL_ISA(isa, search_memory, (__VA_ARGS__))
    #define tune(isa, ...) CALL_ISA(isa, tune, (__VA_ARGS__))
    """
    enum:
        N_COEFFICIENTS
        TAP_HAIR_CELLS

    ctypedef struct Pool:
        const float *window
        int length, hop, n_columns
        int64_t n_samples, n_frames
        float *frames

    ctypedef struct Ear:
        const double *coefficients
        int n_channels, tap
        double scale, ear_gain, ear_pole, ear_state
        float exponent, window_floor, window_height
        float hair_poles[2]
        Pool pool

    ctypedef struct Search:
        const float *pressure
        int64_t n_samples, n_settling
        float lowest, highest, target
        int n_steps

    void middle_ear(Ear *ear, const float *samples, int64_t count, float *pressure)
    size_t ear_prepare(int isa, Ear *ear, char *memory)
    void ear_run(int isa, Ear *ear, const float *x, const float *gains, int64_t begin, int64_t end)
    size_t search_memory(int isa, const Search *search)
    int tune(int isa, const Ear *ear, const Search *search, char *memory, int first, float *gains)


cdef int set_up(Ear *ear, object model, double scale, Py_ssize_t n_channels) except -1:
    cdef const double[:, ::1] coefficients = model.coefficients
    if (coefficients.shape[0], coefficients.shape[1]) != (N_COEFFICIENTS, n_channels):
        raise ValueError("The cochlea's arrays do not fit together.")
    ear.coefficients, ear.n_channels = &coefficients[0, 0], n_channels
    ear.scale, ear.exponent, ear.ear_state = scale, model.exponent, 0
    ear.ear_gain, ear.ear_pole = model.middle_ear
    ear.hair_poles[0], ear.hair_poles[1] = model.hair_poles
    ear.window_floor, ear.window_height = model.window_floor, model.window_height
    return 0


def tune_gains(
    int isa,
    model,
    const float[::1] background,
    double scale,
    int64_t n_settling,
    float lowest,
    float highest,
    int n_steps,
    float target,
    float[::1] gains,  # OUT
):
    """Find the gains in dB at which the background's mean height in the window is ``target``."""
    if not 0 <= n_settling < background.shape[0]:
        raise ValueError("The background is shorter than its settling time.")
    cdef Ear ear
    set_up(&ear, model, scale, gains.shape[0])
    cdef Search search
    search.n_samples, search.n_settling = background.shape[0], n_settling
    search.lowest, search.highest, search.target = lowest, highest, target
    search.n_steps = n_steps

    cdef int channel = 0
    cdef int64_t stop
    cdef uint64_t mode
    cdef size_t pressure_bytes = sizeof(float) * search.n_samples
    cdef char *memory = allocate(pressure_bytes + search_memory(isa, &search), False)
    search.pressure = <float *>memory
    try:
        while channel < ear.n_channels:
            stop = min(ear.n_channels, channel + slice_length(search.n_samples) // 64)
            with nogil:
                mode = sks_flush_denormals()
                if channel == 0:
                    middle_ear(&ear, &background[0], search.n_samples, <float *>memory)
                while channel < stop:
                    channel = tune(isa, &ear, &search, memory + pressure_bytes, channel, &gains[0])
                sks_restore_denormals(mode)
            PyErr_CheckSignals()
    finally:
        PyMem_Free(memory)


def run_ear(
    int isa,
    model,
    const float[::1] samples,
    double scale,
    const float[:, ::1] gains,  # a row for every gain_hop samples; the last holds to the end
    int64_t gain_hop,
    int tap,
    int hop,
    const float[::1] window,
    float[:, ::1] frames,  # OUT
):
    """Fill ``frames`` with each channel's mean at ``tap``; 0 is its height in the window."""
    if not (
        frames.shape[1] == gains.shape[1]
        and min(gains.shape[0], gain_hop) > 0
        and 0 < hop <= window.shape[0]
        and 0 <= tap <= TAP_HAIR_CELLS
    ):
        raise ValueError("The cochlea's arrays do not fit together.")
    cdef Ear ear
    set_up(&ear, model, scale, gains.shape[1])
    ear.tap = tap
    ear.pool.window, ear.pool.length, ear.pool.hop = &window[0], window.shape[0], hop
    ear.pool.n_samples, ear.pool.n_frames = samples.shape[0], frames.shape[0]
    ear.pool.frames, ear.pool.n_columns = &frames[0, 0], frames.shape[1]

    cdef int64_t n_samples = samples.shape[0], begin = 0, end, stop, row, last = gains.shape[0] - 1
    cdef int64_t step = slice_length(ear.n_channels * (8 + window.shape[0] // hop))
    cdef uint64_t mode
    cdef char *memory = allocate(ear_prepare(isa, &ear, NULL), True)
    try:
        while begin < n_samples:
            stop = min(begin + step, n_samples)
            with nogil:
                mode = sks_flush_denormals()
                if begin == 0:
                    ear_prepare(isa, &ear, memory)
                while begin < stop:
                    row = min(begin // gain_hop, last)
                    end = stop if row == last else min(stop, (row + 1) * gain_hop)
                    ear_run(isa, &ear, &samples[0], &gains[row, 0], begin, end)
                    begin = end
                sks_restore_denormals(mode)
            PyErr_CheckSignals()
    finally:
        PyMem_Free(memory)
