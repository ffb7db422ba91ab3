"""Finite differences, the oracle for every layer and loss."""

import numpy as np

from skspeech._engine.arrays import Runs
from skspeech._engine.batches import Batch
from skspeech._engine.network import Network
from skspeech._engine.scaling import Scaling


def make_runs(lengths, width, seed=0, stride=1):
    values = np.random.default_rng(seed).standard_normal((sum(lengths), width), dtype=np.float32)
    return Runs(values, np.array(lengths, dtype=np.int64), 1, stride)


def make_network(layers, width, scaling=None):
    scaling = scaling or Scaling(np.zeros(width, np.float32), np.ones(width, np.float32))
    named = {f"layer{index}": layer for index, layer in enumerate(layers)}
    network, rng = Network(named, scaling), np.random.default_rng(1)
    network.initialise(rng)
    for parameter in network.parameters.values():
        parameter.value += 0.1 * rng.standard_normal(parameter.shape)
        parameter.gradient = np.zeros_like(parameter.value)
    return network


def make_batch(inputs, targets):
    weights = np.linspace(0.5, 1.5, len(targets), dtype=np.float32)
    return Batch(inputs, targets, weights, np.arange(len(targets)))


def assert_gradient(function, array, gradient, step=2e-3):
    """Compare with central differences of ``function()`` in every entry of ``array``."""
    expected = np.zeros(array.shape)
    for index in np.ndindex(array.shape):
        original = array[index]
        array[index] = original + step
        above = function()
        array[index] = original - step
        expected[index] = (above - function()) / (2 * step)
        array[index] = original
    assert np.abs(expected).max() > 1e-3
    np.testing.assert_allclose(gradient, expected, atol=0.01 * np.abs(expected).max())


def assert_layer_gradients(layers, runs):
    network = make_network(layers, runs.values.shape[1])

    def forward():
        return network.forward(runs, np.random.default_rng(2)).values

    probe = np.random.default_rng(3).standard_normal(forward().shape)

    def objective():
        return (forward() * probe).sum() + network.penalty

    input_gradient = network.backward(probe.astype(np.float32), True).copy()
    assert_gradient(objective, runs.values, input_gradient)
    for parameter in network.parameters.values():
        assert_gradient(objective, parameter.value, parameter.gradient)


def assert_loss_gradient(loss, outputs, batch):
    gradient = loss(outputs, batch)[1].copy()
    assert_gradient(lambda: loss(outputs, batch)[0], outputs.values, gradient, step=1e-2)
    return gradient
