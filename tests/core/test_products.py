"""Products of factors that are rounded to 16 bits, against NumPy's in float64."""

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_allclose, assert_array_equal

from skspeech._core import cpu, products

SHAPES = [(1, 1, 1), (9, 33, 31), (130, 257, 515), (40, 600, 17)]


def fast_sets():
    return [isa for isa in range(len(cpu.available_instruction_sets())) if products.is_faster(isa)]


def multiply(isa, a, b, *, packed):
    out = np.full((len(a) + 1, b.shape[1]), np.nan, np.float32)
    products.multiply(isa, a, products.pack(isa, b) if packed else b, out[:-1])
    assert np.isnan(out[-1]).all()
    return out[:-1]


def in_bfloat16(x):
    return ((x.view(np.uint32) + 0x8000) & 0xFFFF0000).view(np.float32).astype(float)


def assert_nearly_the_product(found, a, b, tolerance=7e-5):
    """Each error is small beside its own row and column, however large the others are."""
    a, b = a.astype(float), b.astype(float)
    sizes = np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=0))
    assert (np.abs(found - a @ b) <= tolerance * sizes).all()


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("orders", ["CC", "CF", "FC"])
def test_products_in_every_layout(shape, orders):
    rng = np.random.default_rng(0)
    a = np.asarray(rng.standard_normal(shape[:2], dtype=np.float32), order=orders[0])
    b = np.asarray(rng.standard_normal(shape[1:], dtype=np.float32), order=orders[1])
    for isa in fast_sets():
        exact, found = (multiply(isa, a, b, packed=packed) for packed in (True, False))
        assert_nearly_the_product(exact, a, b)
        if not np.array_equal(found, exact):
            assert cpu.INSTRUCTION_SETS[isa] == "avx512"
            assert_allclose(found, in_bfloat16(a) @ in_bfloat16(b), atol=2e-4)


def test_no_sum_overflows_and_no_line_affects_another():
    lines = np.random.default_rng(0).standard_normal((7, 700), dtype=np.float32)
    lines[0], lines[1], lines[2], lines[3, 5] = 1, -1, 0, 1e6
    lines[4:6] *= [[1e-12], [1e12]]
    for isa in fast_sets():
        found = multiply(isa, lines, lines.T, packed=True)
        assert_nearly_the_product(found, lines, lines.T, 5e-4)  # the worst that rounding can do
        assert_array_equal(multiply(isa, lines[6:], lines.T, packed=True), found[6:])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_training_can_see_that_it_has_diverged(bad):
    a, b = np.ones((2, 3, 3), np.float32)
    a[0, 1] = b[0, 2] = bad
    for isa in fast_sets():
        found = np.isfinite(multiply(isa, a, b, packed=False))
        assert_array_equal(found, np.outer([0, 1, 1], [1, 1, 0]))


def test_rows_may_overlap_as_the_windows_of_a_convolution():
    rng = np.random.default_rng(0)
    windows = sliding_window_view(rng.standard_normal(4000, dtype=np.float32), 300)[::20]
    filters = rng.standard_normal((300, 20), dtype=np.float32)
    for isa in fast_sets():
        assert_nearly_the_product(multiply(isa, windows, filters, packed=True), windows, filters)


def test_factors_that_would_be_misread_are_refused():
    square = np.ones((4, 4), np.float32)
    for isa in fast_sets():
        for a, b in [(square[::2, ::2], square[:2]), (square[:, :0], square[:0])]:
            with pytest.raises(ValueError, match="must have values, and be contiguous"):
                multiply(isa, a, b, packed=False)
        with pytest.raises(ValueError, match="do not agree"):
            multiply(isa, square, square[:3], packed=False)
