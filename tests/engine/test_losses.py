import numpy as np
import pytest
from scipy import special

from skspeech._engine.losses import (
    CLASS_LOSSES,
    BinaryCrossEntropy,
    CrossEntropy,
    FigureOfMerit,
    SquaredError,
    log_softmax,
)

from .gradients import assert_loss_gradient, make_batch, make_runs

LABELS = np.array([0, 3, 1, 1, 2])


@pytest.mark.parametrize("loss", [*(each() for each in CLASS_LOSSES.values()), CrossEntropy(0.2)])
def test_class_loss_gradients(loss):
    outputs = make_runs([5], 4)
    outputs.values[:] *= 3
    assert_loss_gradient(loss, outputs, make_batch(None, LABELS))


def test_binary_cross_entropy_gradient():
    targets = np.float32(make_runs([5], 4, seed=1).values > 0)
    assert_loss_gradient(BinaryCrossEntropy(), make_runs([5], 4), make_batch(None, targets))


def test_squared_error_gradient():
    targets = make_runs([5], 4, seed=1).values
    assert_loss_gradient(SquaredError(), make_runs([5], 4), make_batch(None, targets))


@pytest.mark.parametrize("width", [4, 32, 77])
@pytest.mark.parametrize("spread", [1, 1000])
def test_softmax_and_cross_entropy_match_scipy(width, spread, instruction_set):
    outputs, batch = make_runs([5], width), make_batch(None, LABELS)
    outputs.values[:] *= spread
    expected = special.log_softmax(outputs.values.astype(float), axis=1)
    np.testing.assert_allclose(log_softmax(outputs.values), expected, rtol=1e-6, atol=1e-6)
    targets = 0.9 * np.eye(width)[LABELS] + 0.1 / width
    loss, gradient = CrossEntropy(0.1)(outputs, batch)
    assert loss == pytest.approx(-batch.weights @ (targets * expected).sum(axis=1), rel=1e-5)
    error = np.exp(expected) - targets
    np.testing.assert_allclose(gradient, batch.weights[:, None] * error, atol=1e-6)


def test_figure_of_merit_is_one_half_for_equal_outputs():
    outputs, batch = make_runs([5], 4), make_batch(None, LABELS)
    outputs.values[:] = outputs.values[:, :1]
    assert FigureOfMerit()(outputs, batch)[0] == pytest.approx(0.5 * batch.weights.sum())
