"""Products of factors that are rounded to integers, against NumPy's in float64."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.lib.stride_tricks import sliding_window_view
from numpy.testing import assert_array_equal

from skspeech._core import cpu, products

SHAPES = [(1, 1, 1), (3, 2, 50), (9, 33, 31), (130, 257, 515), (40, 603, 17)]
ONES = np.ones((4, 4), np.float32)


@pytest.fixture(params=["avx2", "avx512"])
def isa(request):
    return needing(request.param)


def needing(name):
    available = cpu.available_instruction_sets()
    if name not in available or not products.is_faster(available.index(name)):
        pytest.skip(f"This processor has no fast integer products in {name}.")
    return available.index(name)


def multiply(isa, a, b, bits=16, *, packed=False):
    out = np.full((len(a) + 1, b.shape[1]), np.nan, np.float32)
    products.multiply(isa, a, products.pack(isa, b) if packed else b, out[:-1], bits)
    assert np.isnan(out[-1]).all()
    return out[:-1]


def assert_nearly_the_product(found, a, b, tolerance=7e-5):
    """Each error is small beside its own row and column, however large the others are."""
    a, b = a.astype(float), b.astype(float)
    sizes = np.outer(np.linalg.norm(a, axis=1), np.linalg.norm(b, axis=0))
    assert (np.abs(found - a @ b) <= tolerance * sizes).all()


def test_the_portable_set_leaves_products_to_blas():
    assert not products.is_faster(cpu.INSTRUCTION_SETS.index("portable"))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("orders", ["CC", "CF", "FC"])
def test_products_in_every_layout(isa, shape, orders):
    rng = np.random.default_rng(0)
    a = np.asarray(rng.standard_normal(shape[:2], dtype=np.float32), order=orders[0])
    b = np.asarray(rng.standard_normal(shape[1:], dtype=np.float32), order=orders[1])
    assert_nearly_the_product(multiply(isa, a, b), a, b)
    assert_array_equal(multiply(isa, a, b, packed=True), multiply(isa, a, b))
    assert_nearly_the_product(multiply(isa, a, b, 8), a, b, 7e-3)


def test_8_bits_hold_whole_numbers_to_127_exactly():
    isa = needing("avx512")
    lines = np.random.default_rng(0).integers(-127, 128, (40, 300)).astype(np.float32)
    lines[:, 0], lines[:, -1] = 127, -127  # the peak of each stretch
    nudged = lines + 0.4 * (np.abs(lines) < 127).astype(np.float32)
    assert_array_equal(multiply(isa, nudged, nudged.T, 8), lines @ lines.T)


@pytest.mark.parametrize(("bits", "worst_rounding"), [(16, 5e-4), (8, 7e-3)])
def test_no_sum_overflows_and_no_line_affects_another(isa, bits, worst_rounding):
    lines = np.random.default_rng(0).standard_normal((7, 700), dtype=np.float32)
    lines[0], lines[1], lines[2], lines[3, 5] = 1, -1, 0, 1e6
    lines[4:6] *= [[1e-12], [1e12]]
    found = multiply(isa, lines, lines.T, bits)
    assert_nearly_the_product(found, lines, lines.T, worst_rounding)
    assert_array_equal(multiply(isa, lines[6:], lines.T, bits), found[6:])


@pytest.mark.parametrize("bits", [16, 8])
def test_values_too_small_to_square_count_as_zero(isa, bits):
    for tiny in (1e-25, 1e-42):
        assert not multiply(isa, tiny * ONES, ONES, bits).any()
    assert np.float32(1e-38) / np.float32(100) > 0  # the caller's denormals are back


@pytest.mark.parametrize("bits", [16, 8])
@pytest.mark.parametrize("bad", [np.nan, -np.nan, np.inf, 1e30])
def test_training_can_see_that_it_has_diverged(isa, bits, bad):
    a, b = np.ones((2, 3, 3), np.float32)
    a[0, 1] = b[0, 2] = bad
    assert_array_equal(np.isfinite(multiply(isa, a, b, bits)), np.outer([0, 1, 1], [1, 1, 0]))


def test_rows_may_overlap_and_threads_may_share_a_packed_factor(isa):
    rng = np.random.default_rng(0)
    windows = sliding_window_view(rng.standard_normal(40_000, dtype=np.float32), 300)[::20]
    filters = rng.standard_normal((300, 100), dtype=np.float32)
    packed, found = products.pack(isa, filters), np.empty((4, len(windows), 100), np.float32)
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda out: products.multiply(isa, windows, packed, out), found))
    assert_nearly_the_product(found, windows, filters)


def test_factors_that_would_be_misread_are_refused(isa):
    for a, b in [(ONES[::2, ::2], ONES[:2]), (ONES[:, :0], ONES[:0])]:
        with pytest.raises(ValueError, match="must have values, and be contiguous"):
            multiply(isa, a, b)
    with pytest.raises(ValueError, match="do not agree"):
        multiply(isa, ONES, ONES[:3])
