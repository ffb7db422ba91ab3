import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline

from skspeech import FrameMapper, TDNNClassifier
from skspeech.networks._mapper import warp
from tests.conformance.data import make_corpus

QUICK = {"context": 1, "max_iter": 20, "learning_rate_init": 0.02, "random_state": 0}


def test_a_linear_mapper_finds_the_map(words):
    X, rng = words[0], np.random.default_rng(0)
    matrix = rng.normal(size=(6, 2))
    y = [100 * frames @ matrix + 7 for frames in X]
    mapper = (
        FrameMapper((), weight_decay=0, **QUICK)
        .set_params(max_iter=80)
        .fit(X, y, X_val=X[:2], y_val=y[:2])
    )
    np.testing.assert_allclose(mapper.transform(X)[0], y[0], atol=1)
    assert mapper.score(X, y) > 0.9999
    assert mapper.validation_loss_curve_[-1] < 1e-4


@given(st.integers(1, 40), st.integers(1, 40))
def test_warping_is_monotonic_for_any_lengths(n_source, n_target):
    rng = np.random.default_rng(0)
    path = warp(rng.normal(size=(n_source, 2)), rng.normal(size=(n_target, 2)))
    assert len(path) == n_source
    assert path[0] == 0 and (np.diff(path) >= 0).all()
    assert path[-1] == n_target - 1 or n_source == 1


def test_warping_undoes_a_known_warp():
    target, known = np.random.default_rng(0).normal(size=(6, 3)), [0, 0, 1, 3, 3, 3, 4, 5]
    np.testing.assert_array_equal(warp(target[known], target), known)


def test_a_frozen_mapper_normalises_a_speaker_for_a_frozen_recogniser(words):
    reference, y = words
    recogniser = TDNNClassifier((16,), distortion=0, max_iter=20, random_state=0).fit(reference, y)
    other = [np.roll(frames, 2, axis=1) for frames in make_corpus("frames", "labels", seed=1)[0]]
    mapper = FrameMapper((16,), time_warp=True, **QUICK).fit(other[:12], reference[:12])
    model = make_pipeline(FrozenEstimator(mapper), FrozenEstimator(recogniser)).fit(other, y)
    assert recogniser.score(other[12:], y[12:]) < 0.5
    assert model.score(other[12:], y[12:]) == 1


def test_bad_targets_are_explained(words):
    X, labels = words
    with pytest.raises(ValueError, match=r"utt-00.*time_warp=True"):
        FrameMapper().fit(X, [frames[1:] for frames in X])
    with pytest.raises(ValueError, match="different orders"):
        FrameMapper(time_warp=True).fit(X, X[::-1])
    with pytest.raises(ValueError, match="FrozenEstimator"):
        FrameMapper().fit(X, labels)
    with pytest.raises(ValueError, match="y has 2 features, but must have 6"):
        FrameMapper(time_warp=True).fit(X, [frames[:, :2] for frames in X])
    with pytest.raises(ValueError, match="shorter pairs"):
        FrameMapper(time_warp=True).fit(*[[np.zeros((6000, 1))]] * 2)
