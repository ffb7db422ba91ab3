"""Runs the sound detector (detector.h), and finds digital silence."""

from cpython.mem cimport PyMem_Free
from libc.math cimport expf, isnan
from libc.stdint cimport int64_t
from libc.stdlib cimport abs

from ._kernel cimport allocate

cdef extern from * nogil:
    """
    #define KERNEL "detector.h"
    #include "each_isa.h"
    #define describe(isa, ...) CALL_ISA(isa, describe, (__VA_ARGS__))
    #define detect(isa, ...) CALL_ISA(isa, detect, (__VA_ARGS__))
    """
    enum: WIDTH, N_INPUTS, N_TAPS, N_OUTPUTS, REACH

    ctypedef struct Arena:
        char *memory
        size_t used

    ctypedef struct Network:
        int n_layers
        const int *taps
        const float *entry
        const float *layers
        const float *readout

    size_t detector_memory(int n_frames)
    void describe(
        int isa, Arena *arena, const float *bands, int n_frames, float *inputs, float *heard
    )
    void detect(
        int isa, const Network *network, char *memory, const float *bands, int n_frames,
        float *logits,
    )

# Keeps the kernel's indices within an int.
cdef int MAX_FRAMES = 1 << 20


def network_inputs(
    int isa,
    const float[:, ::1] bands,
    float[:, ::1] inputs,  # OUT
    float[::1] heard,  # OUT
):
    """What the network sees of each frame, and whether it is heard at all; for training."""
    cdef int n_frames = min(bands.shape[0], MAX_FRAMES)
    if not (
        bands.shape[0] == inputs.shape[0] == heard.shape[0] == n_frames > 0
        and (bands.shape[1], inputs.shape[1]) == (WIDTH, N_INPUTS)
    ):
        raise ValueError("The arrays of the detector do not fit together.")
    cdef Arena arena = Arena(allocate(detector_memory(n_frames), False), 0)
    describe(isa, &arena, &bands[0, 0], n_frames, &inputs[0, 0], &heard[0])
    PyMem_Free(arena.memory)


cdef class Weights:
    """The network's arrays, checked once."""

    cdef Network network
    cdef tuple arrays

    def __init__(
        self,
        const int[:, ::1] taps,
        const float[:, ::1] entry,
        const float[:, :, ::1] layers,
        const float[:, ::1] readout,
    ):
        if not (
            taps.shape[0] == layers.shape[0] > 0
            and (taps.shape[1], entry.shape[0], entry.shape[1]) == (N_TAPS, N_INPUTS + 1, WIDTH)
            and (layers.shape[1], layers.shape[2]) == (N_TAPS * WIDTH + 1, WIDTH)
            and (readout.shape[0], readout.shape[1]) == (N_OUTPUTS, WIDTH + 1)
            and all([abs(<int>tap) <= REACH for row in taps for tap in row])
        ):
            raise ValueError("The weights of the detector do not fit together.")
        self.arrays = taps, entry, layers, readout
        self.network = Network(
            taps.shape[0], &taps[0, 0], &entry[0, 0], &layers[0, 0, 0], &readout[0, 0]
        )


def network_logits(
    int isa,
    Weights weights not None,
    const float[:, ::1] bands,
    float[:, ::1] logits,  # OUT
):
    """The log odds of speech and of any foreground sound in each frame; NaN in digital silence."""
    cdef int n_frames = min(bands.shape[0], MAX_FRAMES)
    if not (
        bands.shape[0] == logits.shape[0] == n_frames > 0
        and (bands.shape[1], logits.shape[1]) == (WIDTH, N_OUTPUTS)
    ):
        raise ValueError("The arrays of the detector do not fit together.")
    cdef char *memory = allocate(detector_memory(n_frames), True)
    with nogil:
        detect(isa, &weights.network, memory, &bands[0, 0], n_frames, &logits[0, 0])
    PyMem_Free(memory)


def activity_from_logits(
    const float[:, ::1] logits,
    double step,
    float least,
    float faint,
    float[::1] activity,  # OUT
):
    """Fill in the activity of frames that are ``step`` times as far apart as the logits'.

    It is the probability of speech, kept ``least`` from 0 and 1; but 0 where that is below
    ``faint`` and no other sound is likely.
    """
    cdef Py_ssize_t last = logits.shape[0] - 1, frame, before, after
    cdef double position
    cdef float share, speech, sound
    if last < 0 or logits.shape[1] != N_OUTPUTS or not step > 0:
        raise ValueError("There must be two logits for each frame, and a positive step.")
    with nogil:
        for frame in range(activity.shape[0]):
            position = min(max((frame + 0.5) * step - 0.5, 0.0), <double>last)
            before = <Py_ssize_t>position
            after, share = min(before + 1, last), position - before
            if isnan(logits[before, 0]):
                before = after
            elif isnan(logits[after, 0]):
                after = before
            speech = logits[before, 0] + share * (logits[after, 0] - logits[before, 0])
            sound = logits[before, 1] + share * (logits[after, 1] - logits[before, 1])
            speech = 1 / (1 + expf(-speech))
            if speech >= faint or sound > 0:
                activity[frame] = min(max(speech, least), 1 - least)
            else:
                activity[frame] = 0


def constant_runs(const float[::1] samples, int64_t shortest):
    """The start and stop of each run of at least ``shortest`` equal samples."""
    cdef int64_t n_samples = samples.shape[0], probe = 0, start, stop
    cdef int64_t stride = max(1, shortest // 2)
    runs = []
    # Any such run holds two neighbouring probes.
    while probe + stride < n_samples:
        start, stop = probe, probe + 1
        if samples[probe] == samples[probe + stride]:
            while start > 0 and samples[start - 1] == samples[probe]:
                start -= 1
            while stop < n_samples and samples[stop] == samples[probe]:
                stop += 1
            if stop - start >= shortest:
                runs.append((start, stop))
        probe = max(probe + stride, stop)
    return runs
