"""Which vector instructions the kernels may use."""

import os

cdef extern from "simd.h":
    int sks_best_instruction_set()

INSTRUCTION_SETS = ("portable", "avx2", "avx512")
cdef int BEST = sks_best_instruction_set()  # slow to ask in a virtual machine


def available_instruction_sets():
    """Names of the instruction sets that this processor runs, slowest first."""
    return INSTRUCTION_SETS[: BEST + 1]


def instruction_set():
    """The ``isa`` argument of a kernel: the best set, unless ``$SKSPEECH_ISA`` names another."""
    name = os.environ.get("SKSPEECH_ISA")
    if not name:
        return BEST
    if name not in available_instruction_sets():
        raise ValueError(
            f"SKSPEECH_ISA={name!r} is not available on this processor. "
            f"Unset it, or use one of {available_instruction_sets()}."
        )
    return INSTRUCTION_SETS.index(name)
