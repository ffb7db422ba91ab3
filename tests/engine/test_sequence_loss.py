from itertools import product

import numpy as np
import pytest
from scipy.special import log_softmax, logsumexp

from skspeech._engine.arrays import Runs
from skspeech._engine.losses import CrossEntropy
from skspeech._engine.sequence_loss import (
    LabelBigram,
    LatticeFreeMMI,
    SequenceBatch,
)

from .gradients import assert_loss_gradient, make_batch, make_runs

LABELS, LENGTHS = np.array([0, 0, 1, 1, 1, 2, 0, 0, 2, 2, 1]), np.array([6, 5])


def dense(arcs):
    matrix = np.zeros((len(arcs.starts) - 1,) * 2)
    matrix[arcs.rows, arcs.columns] = arcs.values
    return matrix


def transitions(bigram):
    return dense(bigram.leaving) + bigram.leak * bigram.prior


def labelled(lengths, repeats, n_states):
    """Outputs, and a batch in which each run has one weight."""
    outputs, rng = make_runs(lengths, n_states), np.random.default_rng(1)
    weights = np.repeat(rng.uniform(0.5, 1.5, len(lengths)), np.multiply(lengths, repeats))
    labels = rng.integers(n_states, size=len(weights))
    batch = SequenceBatch(outputs, labels, weights.astype(np.float32), np.arange(len(labels)))
    return outputs.with_values(3 * outputs.values), batch


def test_cross_entropy_scores_every_frame_of_an_output():
    outputs = make_runs([3, 2], 4)
    batch = make_batch(outputs, np.random.default_rng(0).integers(4, size=15))
    log_proba = log_softmax(outputs.values, axis=1).repeat(3, axis=0)
    expected = -batch.weights @ log_proba[np.arange(15), batch.targets]
    assert CrossEntropy()(outputs, batch)[0] == pytest.approx(expected, rel=1e-5)
    assert_loss_gradient(CrossEntropy(), outputs, batch)


def test_the_bigram_counts_moves_within_utterances():
    bigram = LabelBigram.from_labels(LABELS, LENGTHS, 4)
    counts = np.array([[3, 1, 1, 0], [0, 4, 1, 0], [0, 1, 3, 0], [0, 0, 0, 1]])
    np.testing.assert_allclose(transitions(bigram), counts / counts.sum(1)[:, None], atol=2e-4)
    np.testing.assert_allclose(transitions(bigram).sum(axis=1), 1, rtol=1e-6)
    np.testing.assert_array_equal(dense(bigram.entering), dense(bigram.leaving).T)


@pytest.mark.parametrize(("repeats", "tolerance"), [(1, 0), (2, 1), (3, 2)])
@pytest.mark.usefixtures("instruction_set")
def test_mmi_matches_a_sum_over_every_path(repeats, tolerance):
    bigram = LabelBigram.from_labels(LABELS, LENGTHS, 3)
    outputs, batch = labelled([2, 1, 6 // repeats, 1, 2, 2, 1, 1, 2, 1], repeats, 3)
    scores = 0.4 * (log_softmax(outputs.values, axis=1) - 0.8 * np.log(bigram.prior))
    expected = 0
    for start, length in zip(outputs.starts * repeats, outputs.lengths * repeats, strict=True):
        paths = np.array(list(product(range(3), repeat=length)))
        totals = scores[(start + np.arange(length)) // repeats, paths].sum(axis=1)
        totals += np.log(bigram.prior[paths[:, 0]])
        totals += np.log(transitions(bigram)[paths[:, :-1], paths[:, 1:]]).sum(axis=1)
        labels = batch.targets[start : start + length]
        near = [labels[max(t - tolerance, 0) : t + tolerance + 1] for t in range(length)]
        right = np.all([np.isin(paths[:, t], near[t]) for t in range(length)], axis=0)
        expected += batch.weights[start] * (logsumexp(totals) - logsumexp(totals[right]))
    loss = LatticeFreeMMI(bigram, tolerance)
    loss.scale, loss.cross_entropy = 0.4, 0
    assert loss(outputs, batch)[0] == pytest.approx(expected, rel=1e-4)


@pytest.mark.usefixtures("instruction_set")
def test_mmi_gradient_matches_finite_differences():
    loss = LatticeFreeMMI(LabelBigram.from_labels(LABELS, LENGTHS, 4), 1)
    assert_loss_gradient(loss, *labelled([5, 1, 3, 1, 1, 2, 1, 1, 4], 3, 4))


def test_mmi_survives_a_long_run_of_confident_mistakes():
    outputs, batch = labelled([3000], 3, 4)
    loss = LatticeFreeMMI(LabelBigram.from_labels(LABELS, LENGTHS, 4), 2)
    value, gradient = loss(Runs(100 * outputs.values, outputs.lengths), batch)
    assert 0 < value < np.inf
    np.testing.assert_allclose(gradient.sum(axis=1), 0, atol=1e-3)
