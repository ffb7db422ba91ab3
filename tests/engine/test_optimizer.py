import numpy as np
import pytest

from skspeech._engine.layers import Dense
from skspeech._engine.optimizer import AdamW, schedule

from .gradients import make_network


def test_adamw_follows_its_equations(instruction_set):
    network, rng = make_network([Dense(37)], 3), np.random.default_rng(0)
    parameters = network.parameters
    expected = [each.value.astype(float) for each in parameters.values()]
    optimizer = AdamW(network, weight_decay=0.3)
    means, squares = ([0 * each for each in expected] for _ in range(2))
    for step in range(1, 6):
        gradients = np.zeros_like(optimizer.weights)
        for (name, parameter), value, mean, square in zip(
            parameters.items(), expected, means, squares, strict=True
        ):
            gradient = rng.standard_normal(parameter.shape)
            gradients[optimizer.places[name]] = gradient.ravel()
            mean += 0.1 * (gradient - mean)
            square += 0.01 * (gradient**2 - square)
            value *= 1 - 0.1 * 0.3 * (parameter.kind == "coef")
            value -= 0.1 * mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.99**step)) + 1e-8)
        optimizer.step(gradients, 0.1)
    for parameter, value in zip(parameters.values(), expected, strict=True):
        np.testing.assert_allclose(parameter.value, value, atol=1e-5)


def test_schedule_rises_to_one_and_falls_to_zero():
    assert [schedule(each) for each in (0, 0.025, 0.05, 0.525, 1)] == pytest.approx(
        [0, 0.5, 1, 0.5, 0]
    )
