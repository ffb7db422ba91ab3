"""The loop and its steps, against plain arithmetic."""

import tracemalloc

import numpy as np
import pytest

from skspeech import Sequences
from skspeech._core.validation import Rows
from skspeech._engine.arrays import replicate
from skspeech._engine.batches import Examples
from skspeech._engine.layers import Dense, Dropout
from skspeech._engine.losses import CrossEntropy, Loss
from skspeech._engine.optimizer import AdamW
from skspeech._engine.steps import Stepper
from skspeech._engine.time_layers import TimeDelay
from skspeech._engine.training import Settings, Training, train

from .gradients import make_network, make_runs


class Slope(Loss):
    """A loss whose gradient is the same for every output."""

    def __init__(self, slope):
        self.slope = slope

    def __call__(self, outputs, batch):
        return 0.0, np.full_like(outputs.values, self.slope)


class Recording(AdamW):
    def step(self, gradient, rate, gain, apply):
        self.seen = gain * gradient


def make_training(dropout=0.0, loss=None, **settings):
    rng = np.random.default_rng(0)
    rows = Rows.from_frames(Sequences([rng.normal(size=(n, 3)) for n in (9, 30, 4, 17, 40)]))
    examples = Examples(rows, rng.integers(4, size=100), run_length=8)
    network = make_network([TimeDelay(6, "tanh", 3), Dropout(dropout), Dense(4)], 3)
    defaults = {"n_epochs": 4, "batch_size": 40, "learning_rate": 0.01}
    return Training(network, loss or CrossEntropy(), examples, Settings(**defaults | settings), rng)


def first_gradient(**settings):
    training = make_training(**settings)
    optimizer = Recording(training.network, 0)
    loss, _ = Stepper(training, optimizer).step(np.arange(13), 0.01)
    return loss, optimizer.seen


def test_the_rate_rises_and_then_falls_to_zero(monkeypatch):
    """Under a constant gradient, each of Adam's steps is as long as the rate."""
    training, path, step = make_training(loss=Slope(1), n_epochs=20, batch_size=20), [], AdamW.step
    bias = training.network["layer2"].intercept
    path.append(bias.value[0])
    monkeypatch.setattr(AdamW, "step", lambda *args: (step(*args), path.append(bias.value[0])))
    train(training._replace(examples=Examples(training.examples.rows)))
    expected = np.interp(np.arange(100) + 0.5, [0, 5, 100], [0, 0.01, 0])
    np.testing.assert_allclose(-np.diff(path), expected, atol=1e-6)


def test_decay_shrinks_weights_and_spares_biases_and_frozen_layers():
    training = make_training(loss=Slope(0), n_epochs=20, batch_size=20, weight_decay=2)
    training.network["layer0"].freeze()
    before = training.network.weights()
    train(training)
    # 100 steps at half the peak rate on average.
    factors = {"layer2.coef": np.exp(-100 * 0.005 * 2)}
    for name, value in training.network.weights().items():
        np.testing.assert_allclose(value, factors.get(name, 1) * before[name], rtol=0.01)


@pytest.mark.parametrize("n_shards", [2, 5, 20])
def test_shards_of_unequal_size_add_up_to_the_whole_batch(n_shards):
    (loss, gradient), whole = first_gradient(n_shards=n_shards, n_jobs=2), first_gradient()
    assert loss == pytest.approx(whole[0])
    np.testing.assert_allclose(gradient, whole[1], atol=1e-6)


def test_clipping_keeps_the_direction_and_limits_the_norm():
    free, clipped = first_gradient()[1], first_gradient(max_gradient_norm=0.01, n_shards=2)[1]
    np.testing.assert_allclose(clipped, 0.01 * free / np.linalg.norm(free), atol=1e-7)
    np.testing.assert_array_equal(first_gradient(max_gradient_norm=100)[1], free)


def test_the_number_of_threads_changes_no_bit():
    alone, shared = (make_training(0.3, n_shards=4, n_jobs=n_jobs) for n_jobs in (1, 3))
    assert train(alone) == train(shared)
    np.testing.assert_equal(alone.network.weights(), shared.network.weights())


def test_a_replica_shares_the_weights_and_no_scratch():
    network = make_network([Dense(4), Dense(2)], 3)
    twin, output = replicate(network), network.forward(make_runs([5], 3), None).values
    kept = output.copy()
    twin.forward(make_runs([5], 3, seed=1), None)
    np.testing.assert_array_equal(output, kept)
    assert twin["layer0"].coef.value is network["layer0"].coef.value


def test_utterances_on_disk_are_never_copied(tmp_path):
    corpus = np.lib.format.open_memmap(tmp_path / "x.npy", "w+", np.float32, (50, 400, 500))
    examples = Examples(Rows.from_frames(Sequences(list(corpus))), np.zeros(20_000, int))
    training = make_training(n_epochs=1, batch_size=500)
    tracemalloc.start()
    train(training._replace(network=make_network([Dense(2)], 500), examples=examples))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < corpus.nbytes / 10
