import numpy as np
import pytest
from scipy.signal import correlate
from scipy.special import expit

from skspeech._core import products
from skspeech._engine import blocks
from skspeech._engine.blocks import Convolution, LayerNorm, ResidualBlock, along_frequency

from .gradients import assert_layer_gradients, make_network, make_runs


@pytest.fixture
def exact_products(monkeypatch):
    """Finite differences cannot see through rounded factors."""
    monkeypatch.setattr(products, "is_faster", lambda isa: False)


@pytest.fixture
def small_tiles(monkeypatch):
    monkeypatch.setattr(blocks, "_PATCH_VALUES", 1)
    monkeypatch.setattr(blocks, "_LEAST_PATCHES", 4)


def normalised(x):
    return (x - x.mean(axis=1, keepdims=True)) / np.sqrt(x.var(axis=1, keepdims=True) + 1e-5)


def each_run(runs):
    return np.split(runs.values.astype(np.float64), runs.starts[1:])


LAYERS = {
    "dense on each band": (lambda: Convolution(3, 2, (1, 1), (1, 1)), 4),
    "subsampling": (lambda: Convolution(3, 1, (5, 1), (3, 1)), 4),
    "time and frequency": (lambda: Convolution(2, 5, (3, 3), (1, 2), "tanh"), 10),
    "wider than the input": (lambda: Convolution(2, 2, (5, 5), (3, 2)), 2),
    "norm": (LayerNorm, 37),
    "block": (lambda: ResidualBlock(7, 0.3), 5),
}


@pytest.mark.parametrize("name", LAYERS)
@pytest.mark.usefixtures("exact_products", "small_tiles")
def test_gradients_match_finite_differences(name):
    make, width = LAYERS[name]
    assert_layer_gradients([make()], make_runs([11, 1, 4], width))


@pytest.mark.usefixtures("instruction_set")
def test_a_wide_encoder_has_the_slopes_of_its_float32_outputs():
    """Wide enough for the vector loops, and trained in integers where the processor gains by it."""
    layers = [*along_frequency(9, 4, 70, 5, 3).values(), LayerNorm()]
    layers += [ResidualBlock(), ResidualBlock(), LayerNorm()]
    network, runs = make_network(layers, 9), make_runs([70, 2, 31], 9)
    rng = np.random.default_rng(0)
    probe = rng.standard_normal(network.forward(runs, rng).values.shape, dtype=np.float32)
    network.backward(probe.copy(), False)
    for name, parameter in network.parameters.items():
        size = np.linalg.norm(parameter.gradient)
        start, step, sums = parameter.value, 0.003 * parameter.gradient / size, []
        for parameter.value in (start + step, start - step, start):
            sums.append(np.sum(network.forward(runs, None).values * probe, dtype=np.float64))
        assert (sums[0] - sums[1]) / 0.006 == pytest.approx(size, rel=0.03), name


@pytest.mark.usefixtures("instruction_set", "small_tiles")
def test_convolution_matches_scipy():
    layer, runs = Convolution(4, 7, (5, 3), (3, 2)), make_runs([10, 1, 6], 14)
    found = make_network([layer], 14).forward(runs, None)
    assert found.lengths.tolist() == [4, 1, 2]
    for x, result in zip(each_run(runs), each_run(found), strict=True):
        padded = np.pad(x.reshape(-1, 7, 2), [(1, 3), (0, 0), (0, 0)], "edge")
        padded = np.pad(padded, [(0, 0), (1, 1), (0, 0)])
        filters = np.moveaxis(layer.coef.value, 3, 0)
        expected = np.dstack([correlate(padded, each, "valid")[::3, ::2] for each in filters])
        expected += layer.intercept.value
        np.testing.assert_allclose(result, expected.reshape(len(result), -1), atol=1e-5)


@pytest.mark.usefixtures("instruction_set")
def test_block_matches_plain_numpy():
    block, runs = ResidualBlock(5, dropout=0.5), make_runs([20, 1, 3], 45)
    found = make_network([block], 45).forward(runs, None)
    for x, result in zip(each_run(runs), each_run(found), strict=True):
        padded = np.pad(x, [(2, 2), (0, 0)])
        filtered = sum(
            tap * padded[k : k + len(x)] for k, tap in enumerate(block.depthwise_coef.value)
        )
        z = normalised(filtered + block.depthwise_intercept.value) @ block.expand_coef.value
        z += block.expand_intercept.value
        expected = x + z * expit(z) @ block.project_coef.value + block.project_intercept.value
        np.testing.assert_allclose(result, expected, atol=1e-4)


def test_dropout_silences_a_column_throughout_a_run():
    runs = make_runs([9, 9], 200)
    found = make_network([ResidualBlock(3, 0.3)], 200).forward(runs, np.random.default_rng(0))
    silent = (found.values == runs.values).reshape(2, 9, 200)
    assert np.array_equal(silent.all(axis=1), silent.any(axis=1))
    assert silent.mean() == pytest.approx(0.3, abs=0.07)
    assert not np.array_equal(*silent)
