import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

from skspeech._core import products
from skspeech._engine.blocks import Convolution, Dilated, ResidualBlock
from skspeech._engine.layers import Dense, Dropout, Scale
from skspeech._engine.recurrent import CELLS, Recurrent
from skspeech._engine.time_layers import Pooling, TimeDelay, Trim, Windows
from skspeech.networks._frame_rnn import PosteriorFeedback
from skspeech.networks.classic._gamma import GammaMemory
from skspeech.projection._classifier import BCMRisk

from .gradients import assert_layer_gradients, make_network, make_runs

TWINS = {
    "identity": lambda x: x,
    "relu": lambda x: np.maximum(x, 0),
    "tanh": np.tanh,
    "logistic": expit,
}


def recurrent(cell, feedback):
    output = Dense(3)
    state = PosteriorFeedback(4, CELLS[cell], output) if feedback else Recurrent(4, CELLS[cell])
    return [Dense(4 * state.cell.n_gates), state, Trim(1, 2), output]


STACKS = {
    **{cell: lambda cell=cell: recurrent(cell, False) for cell in CELLS},
    **{f"{cell} with feedback": lambda cell=cell: recurrent(cell, True) for cell in CELLS},
    "gamma": lambda: [Windows(5), GammaMemory(3, 5)],
    **{name: lambda name=name: [Dense(4, name)] for name in TWINS},
    "scale": lambda: [Scale()],
    "dropout": lambda: [Dense(4, "tanh"), Dropout(0.3), Dense(2)],
    "penalty": lambda: [Dense(4, "tanh"), BCMRisk(500, 2), Dense(2)],
    "time delay": lambda: [TimeDelay(4, "tanh", 2), TimeDelay(2, "tanh", 3, 2)],
    **{f"pool {kind}": lambda kind=kind: [Pooling(kind)] for kind in Pooling.KINDS},
}


@pytest.mark.parametrize("name", STACKS)
def test_gradients(name, instruction_set):
    assert_layer_gradients(STACKS[name](), make_runs([6, 9, 7], 3))


def dilated_layers():
    first = Convolution(2, 4, (3, 3), (1, 2), "tanh")
    second = Convolution(5, 2, (3, 3), (1, 1), "tanh")
    return [first, Dilated(second, 3), Dilated(ResidualBlock(3), 3)]


@pytest.mark.parametrize("stride", [1, 3])
def test_gradients_of_dilated_layers(stride, monkeypatch):
    monkeypatch.setattr(products, "is_faster", lambda isa: False)
    assert_layer_gradients(dilated_layers(), make_runs([2, 11], 4, stride=stride))


@given(st.lists(st.integers(1, 20), min_size=1, max_size=4))
def test_a_stride_only_leaves_outputs_out(lengths):
    network, runs = make_network(dilated_layers(), 4), make_runs(lengths, 4)
    whole = np.split(network.forward(runs, None).values.copy(), runs.starts[1:])
    thinned = network.forward(runs._replace(stride=3), None).values
    np.testing.assert_allclose(thinned, np.vstack([run[::3] for run in whole]), atol=1e-4)


def test_gradients_where_windows_tile_the_input():
    assert_layer_gradients([TimeDelay(4, "tanh", 3)], make_runs([3, 3], 2))


def test_gradients_with_a_stride():
    layers = [TimeDelay(4, "tanh", 2), TimeDelay(2, "tanh", 3, 3)]
    assert_layer_gradients(layers, make_runs([8, 14], 3, stride=3))


@pytest.mark.parametrize("activation", TWINS)
def test_activations_match_numpy_over_the_whole_range(activation, instruction_set):
    network = make_network([Dense(71, activation)], 5)
    runs = make_runs([40], 5)
    runs.values[:] *= np.logspace(-2, 3, 40, dtype=np.float32)[:, None]
    coef, intercept = (each.value for each in network.parameters.values())
    expected = TWINS[activation](runs.values @ coef + intercept)
    np.testing.assert_allclose(network.forward(runs, None).values, expected, rtol=2e-6, atol=5e-7)


@given(
    st.lists(st.integers(0, 9), min_size=1, max_size=4),
    st.integers(1, 4),
    st.integers(1, 3),
    st.integers(1, 3),
    st.integers(1, 40),
)
def test_time_delay_is_a_convolution_within_each_run(extras, taps, dilation, stride, width):
    reach = (taps - 1) * dilation
    runs = make_runs([reach + 1 + extra for extra in extras], width, stride=stride)
    network = make_network([TimeDelay(3, "identity", taps, dilation)], width)
    coef, intercept = (each.value for each in network.parameters.values())
    expected = [
        np.einsum("ki,kij->j", run[t : t + reach + 1 : dilation], coef) + intercept
        for run in np.split(runs.values, runs.starts[1:])
        for t in range(0, len(run) - reach, stride)
    ]
    np.testing.assert_allclose(network.forward(runs, None).values, expected, atol=1e-4)


@given(st.lists(st.integers(1, 20), min_size=1, max_size=4), st.integers(1, 40))
def test_pooling_matches_numpy(lengths, width):
    runs = make_runs(lengths, width)
    expected = [[*run.mean(0), *run.max(0)] for run in np.split(runs.values, runs.starts[1:])]
    pooled = make_network([Pooling("mean_max")], width).forward(runs, None)
    np.testing.assert_allclose(pooled.values, expected, atol=1e-6)


def test_dropout_is_unbiased_and_independent(instruction_set):
    runs = make_runs([400], 256)
    runs.values[:] = 1
    layer, rng = Dropout(0.25), np.random.default_rng(0)
    first, second = (layer.forward(runs, rng).values.copy() for _ in range(2))
    assert (first == 0).mean() == pytest.approx(0.25, abs=0.005)
    assert first.mean() == pytest.approx(1, abs=0.01)
    for other in (second, np.roll(first, 1, axis=0), np.roll(first, 1, axis=1)):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.015
    assert layer.forward(runs, None) is runs


@given(st.lists(st.integers(1, 9), min_size=1, max_size=4), st.integers(1, 20))
def test_gated_units_follow_their_equations_in_each_run(lengths, width):
    runs = make_runs(lengths, 3 * width)
    network = make_network([Recurrent(width, CELLS["gru"])], 3 * width)
    expected = []
    for run in np.split(runs.values, runs.starts[1:]):
        state = np.zeros(width)
        for drive in run.reshape(-1, 3, width):
            echo = (state @ network["layer0"].coef.value).reshape(3, width)
            reset, update = expit(drive[:2] + echo[:2])
            state = update * state + (1 - update) * np.tanh(drive[2] + reset * echo[2])
            expected.append(state)
    np.testing.assert_allclose(network.forward(runs, None).values, expected, atol=1e-5)


@pytest.mark.parametrize("logit", [-30, -0.2, 0.3, 30])
def test_gamma_memory_equals_the_recursive_filter(logit):
    memory, runs = GammaMemory(4, 12), make_runs([12], 2)
    network = make_network([Windows(12), memory], 2)
    memory.logit.value[:] = logit
    taps = np.tile(runs.values[0], (4, 1))
    for frame in runs.values:
        taps = np.vstack([frame, (1 - memory.rate) * taps[1:] + memory.rate * taps[:-1]])
    output = network.forward(runs, None).values.reshape(4, 2)
    np.testing.assert_allclose(output, taps[::-1], atol=1e-5)
    if logit == 30:
        np.testing.assert_allclose(output, runs.values[-4:], atol=1e-5)
