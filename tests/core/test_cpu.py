"""The choice of instruction set, against NumPy's reading of the processor."""

import sys

from skspeech._core.cpu import available_instruction_sets

try:
    from numpy._core._multiarray_umath import __cpu_features__ as has
except ImportError:  # before NumPy 2
    from numpy.core._multiarray_umath import __cpu_features__ as has


def test_the_instruction_sets_are_those_that_numpy_finds():
    expected = ("portable",)
    if has.get("AVX2") and has.get("FMA3"):
        expected += ("avx2",)
        if all(has[f"AVX512{part}"] for part in ("F", "DQ", "BW", "VL")):
            expected += ("avx512",)
    found = available_instruction_sets()
    # MSVC builds no other set, and macOS saves AVX-512's registers only once they are used.
    assert found == (expected if sys.platform == "linux" else expected[: len(found)])
