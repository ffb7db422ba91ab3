"""Mixtures, tying and feature transforms against independent calculations."""

import numpy as np
import pytest
from scipy.special import logsumexp
from scipy.stats import multivariate_normal
from sklearn.mixture import GaussianMixture

from skspeech import Sequences
from skspeech._alignment.mixtures import fit_mixtures
from skspeech._alignment.projection import discriminant_projection
from skspeech._alignment.speaker_transforms import (
    TransformEstimator,
    apply_transform,
    identity_transform,
)
from skspeech._alignment.tying import Tying, grow_tying
from skspeech._core.validation import Rows
from skspeech._search.phones import PHONE


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-6, 0), (10, 1e4)])
def test_mixtures_match_scipy_and_fit_as_well_as_scikit_learn(scale, offset):
    rng = np.random.default_rng(0)
    plain = rng.normal(0, 2, (4, 3))[rng.integers(4, size=2000)] + rng.normal(size=(2000, 3))
    values = (scale * plain + offset).astype(np.float32)
    mixtures = fit_mixtures(values, np.zeros(2000, int), 2, 4, n_iter=20)
    found = mixtures.log_likelihoods(values)
    parts = zip(mixtures.weights[0], mixtures.means[0], mixtures.variances[0], strict=True)
    terms = [np.log(w) + multivariate_normal(m, np.diag(v)).logpdf(values) for w, m, v in parts]
    np.testing.assert_allclose(found[:, 0], logsumexp(terms, axis=0), atol=1e-3)
    peer = GaussianMixture(4, covariance_type="diag", random_state=0).fit(plain).score(plain)
    assert found[:, 0].mean() + 3 * np.log(scale) > peer - 0.05
    assert np.isfinite(found[:, 1]).all()


def test_a_tree_finds_the_context_that_matters_and_serves_unseen_ones():
    rng = np.random.default_rng(0)
    # Units 2 and 3 sound alike, as do 4 and 5. Unit 6 takes after its left neighbour, never 5.
    sound = np.array([0, 0, -5, -5.2, 5, 5.2, 0])
    phones = np.zeros(4000, PHONE)
    phones["unit"], phones["right"] = rng.integers(2, 7, 4000), rng.integers(2, 7, 4000)
    phones["left"] = rng.integers(2, 5, 4000)
    means = np.where(phones["unit"] == 6, sound[phones["left"]] / 2, sound[phones["unit"]])
    values = (means + rng.normal(size=4000)).astype(np.float32)[:, None]
    states, sizes = np.zeros(4000, int), np.ones(7, int)
    tying = grow_tying(sizes, phones, states, np.arange(4000), values, max_tied=50, min_frames=20)
    assert tying.n_tied == 8
    probe = np.zeros(4, PHONE)
    probe["unit"], probe["left"] = 6, [2, 3, 4, 5]
    tied = Tying.checked(sizes, tying.tree, tying.questions, 7)(probe, states[:4])
    assert tied[0] == tied[1] != tied[2] == tied[3]

    looping = tying.tree.copy()
    looping[6, 2] = 6
    with pytest.raises(ValueError, match="damaged"):
        Tying.checked(sizes, looping, tying.questions, 7)


def test_a_speaker_transform_undoes_a_known_distortion():
    rng = np.random.default_rng(0)
    codes = rng.integers(12, size=20000)
    clean = (rng.normal(0, 3, (12, 4))[codes] + rng.normal(size=(20000, 4))).astype(np.float32)
    heard = (clean @ (np.eye(4) + 0.2 * rng.normal(size=(4, 4))) + 1).astype(np.float32)
    estimator = TransformEstimator(fit_mixtures(clean, codes, 12, 1), np.ones(12))
    start, first = identity_transform(4), np.zeros_like(codes)
    restored = apply_transform(estimator.estimate(heard, codes, first, start), heard)
    assert np.abs(restored - clean).mean() < 0.05 < 1 < np.abs(heard - clean).mean()
    without_data = estimator.estimate(heard[:0], codes[:0], first[:0], start)
    np.testing.assert_allclose(without_data, start, atol=1e-4)


def test_the_projection_finds_classes_under_correlated_noise():
    rng = np.random.default_rng(0)
    codes = np.repeat(rng.integers(2, size=400), 10)
    noise = 10 * rng.normal(size=4000)
    values = np.column_stack([noise + codes, noise + 0.2 * rng.normal(size=4000)])
    rows = Rows.from_frames(Sequences(np.split(values, 4)))
    projected = discriminant_projection(rows, codes, 2).of_rows(rows)[:, 0]
    assert abs(np.corrcoef(projected, codes)[0, 1]) > 0.9
