"""Each part of the TDNN's distortion, by what it lets the network do."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.base import clone

from skspeech import MFCCTransformer, TDNNClassifier
from skspeech._engine.distortion import Distortion
from skspeech.networks import _time_delay
from tests.engine.gradients import make_runs

SMALL = TDNNClassifier((16, 16), max_iter=25, learning_rate_init=0.01, random_state=0)


def distorted(frames, feature_share):
    layer, runs = Distortion(1, 0, (0, 0)), make_runs([len(frames)] * 400, frames.shape[1])
    layer.mixing = feature_share
    runs.values[:] = np.tile(frames, (400, 1))
    result = layer.forward(runs, np.random.default_rng(0))
    return np.split(result.values[:, 0], result.starts[1:])


def test_utterances_are_cropped_stretched_and_masked():
    runs = distorted(np.arange(1, 201)[:, None], feature_share=0)
    firsts, lasts = np.array([run[run > 0][[0, -1]] for run in runs]).T
    assert np.median(firsts) == pytest.approx(7, abs=2)
    assert np.median(lasts) == pytest.approx(194, abs=2)
    tempo = np.log(list(map(len, runs)) / (lasts - firsts + 1))
    np.testing.assert_allclose(np.percentile(tempo, [10, 90]), [-0.12, 0.12], atol=0.025)
    assert np.mean([np.mean(run == 0) for run in runs]) == pytest.approx(0.07, abs=0.01)


def test_features_are_offset_and_mixed():
    runs = distorted(np.tile([[1] * 50, [-1] * 50], (20, 1)), feature_share=1)
    highs, lows = np.array([(run[run != 0].max(), run[run != 0].min()) for run in runs]).T
    assert 0.45 < np.std((highs + lows) / 2) < 0.65
    assert np.std((highs - lows) / 2) > 0.02


def test_bands_are_offset_but_not_mixed():
    runs = make_runs([20] * 400, 50)
    before = runs.values.copy()
    after = Distortion(mixing=1, bands=True).forward(runs, np.random.default_rng(0))
    change = (after.values - before).reshape(400, 20, 50)
    assert change.std(axis=1).max() < 1e-5
    assert change.std() == pytest.approx(0.55, rel=0.1)


def test_distortion_carries_words_over_to_another_microphone(digits):
    X, y = digits
    rng, scale = np.random.default_rng(0), np.vstack(list(X)).std(axis=0)
    other = [frames + 1.2 * scale * rng.standard_normal(len(scale)) for frames in X]
    plain, default = (clone(SMALL).set_params(distortion=d, max_iter=60).fit(X, y) for d in (0, 1))
    assert default.feature_distortion_ == 1
    assert 1 - default.score(other, y) < 0.6 * (1 - plain.score(other, y))


@pytest.mark.parametrize(("n_steps", "strength"), [(2, 0), (3, 0.3), (9, 0.6)])
def test_masking_grows_with_the_length_of_training(words, n_steps, strength, monkeypatch):
    seen, forward = set(), Distortion.forward

    def spy(layer, runs, rng):
        seen.add(layer.spectrum)
        return forward(layer, runs, rng)

    monkeypatch.setattr(Distortion, "forward", spy)
    monkeypatch.setattr(_time_delay, "_STEPS_FOR_MASKING", (2, 4))
    TDNNClassifier((4,), n_blocks=1, batch_size=99, max_iter=n_steps).fit(*words)
    assert seen == {strength}


@pytest.mark.parametrize("change", [[0.4], [1, -0.6]], ids=["level", "tilt"])
def test_a_steady_difference_can_be_the_class(fsdd, change):
    y, train = np.random.default_rng(0).permutation(300) % 2, fsdd.takes < 3
    audio = [
        np.convolve(samples / np.abs(samples).max(), change if changed else [1])
        for samples, changed in zip(fsdd.data, y, strict=True)
    ]
    X = MFCCTransformer().fit_transform(fsdd.data.with_items(audio))
    plain, default = (
        clone(SMALL).set_params(distortion=d, max_iter=60).fit(X[train], y[train]) for d in (0, 1)
    )
    assert default.score(X[~train], y[~train]) > plain.score(X[~train], y[~train]) - 0.04 > 0.7


@given(
    st.lists(st.integers(1, 30), min_size=1, max_size=4),
    st.floats(0, 2),
    st.floats(0, 9),
    st.integers(0, 3),
)
def test_distortion_keeps_each_run_to_its_own_frames(lengths, strength, shift, margin):
    runs = make_runs([length + 2 * margin for length in lengths], 3)
    runs.values[:] = np.arange(len(lengths)).repeat(runs.lengths)[:, None]
    layer = Distortion(strength, shift, (margin, margin))
    result, masked = layer._in_time(runs, np.random.default_rng(0))
    layer._shift_features(result, np.random.default_rng(0))
    np.testing.assert_array_equal(
        result.values[:, 0], np.arange(len(lengths)).repeat(result.lengths)
    )
    assert result.lengths.min() > 2 * margin
    assert set(masked) <= set(range(len(result.values)))
    assert layer.forward(runs, None) is runs


def test_frequency_shift_teaches_patterns_at_unseen_frequencies():
    def glides(centre):
        tracks = centre + np.outer([1, -1] * 20, np.linspace(-1.5, 1.5, 12))
        return np.exp(-0.5 * (np.arange(16) - tracks[:, :, None]) ** 2) - 0.5

    y = [0, 1] * 20
    X = glides(8) + np.random.default_rng(0).normal(0, 0.3, (40, 12, 16))
    plain, shifted = (
        clone(SMALL).set_params(distortion=0, frequency_shift=shift, max_iter=60).fit(X, y)
        for shift in (0, 4)
    )
    tests = np.concatenate([glides(centre)[:2] for centre in (5, 6, 10, 11)])
    assert shifted.score(tests, y[:8]) > 0.8 > plain.score(tests, y[:8])
