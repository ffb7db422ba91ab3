from collections import Counter

import numpy as np
import pytest
import soundfile
from sklearn.base import BaseEstimator, TransformerMixin, clone
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skspeech import MFCCTransformer, Sequences, TimePooling
from skspeech.datasets import make_spoken_digits
from skspeech.frontends import _analysis
from skspeech.metrics import wer_scorer
from skspeech.model_selection import cross_noise_validate

RATE = 8000
X, y = make_spoken_digits(48, n_classes=4, n_speakers=4, sample_rate=RATE, return_X_y=True)
PIPE = make_pipeline(MFCCTransformer(), TimePooling(), StandardScaler(), SVC())
SMALL = {"noises": ["white", "babble"], "snrs": [-5, 20]}
calls = Counter()


class Counted(TransformerMixin, BaseEstimator):
    def fit(self, X, y=None):
        return self

    def transform(self, X):
        calls["transform"] += 1
        return X


class Listener(BaseEstimator):
    """Scores by the pitch of the noise before the speech, in training and in testing."""

    def fit(self, X, y):
        self.pitch_, self.speakers_ = pitch(X), set(X.speakers)
        return self

    def score(self, X, y):
        assert not self.speakers_ & set(X.speakers)
        return 10_000 * self.pitch_ + pitch(X)


def pitch(audio):
    return np.abs(np.fft.rfft([item[:800] for item in audio])).sum(axis=0).argmax() * 10


def hum(*frequencies):
    return np.sin(2 * np.pi * np.outer(frequencies, np.arange(RATE) / RATE)).ravel() / 2


def test_training_and_testing_hear_different_halves_and_speakers(tmp_path):
    soundfile.write(tmp_path / "fan.wav", hum(100, 200), RATE)
    noises = [tmp_path / "fan.wav", hum(300, 400)]
    result = cross_noise_validate(Listener(), X, y, noises=noises, snrs=[5], lead_in=0.1)
    assert result.test_noises == result.train_noises == ["fan", "noises[1]"]
    assert result.scores[..., 0].tolist() == [[100_0200, 100_0400], [300_0200, 300_0400]]
    assert (result.matched_mean, result.mismatched_mean) == (200_0300, 200_0300)
    assert result.mismatched_std == 99_9900


def test_each_test_ratio_is_applied():
    def level(estimator, X, y):
        return 20 * np.log10(np.median([item[800:].std() for item in X]))

    result = cross_noise_validate(
        Listener(), X, y, noises="pink", snrs=[20, 30], lead_in=0.1, noise_level=-60, scoring=level
    )
    np.testing.assert_allclose(result.scores, [[[-40, -30]]], atol=0.1)
    assert np.isnan(result.mismatched_mean)


def test_clean_equals_plain_cross_validation():
    split = {"cv": GroupKFold(2), "groups": X.speakers, "scoring": wer_scorer}
    noises = {"train_noises": ["clean"], "noises": ["clean", "white"], "snrs": [-10]}
    result = cross_noise_validate(PIPE, X, y, **noises, **split)
    assert result.split_scores[:, 0, 0, 0].tolist() == cross_val_score(PIPE, X, y, **split).tolist()
    assert result.matched.tolist() == [[True, False]]
    assert result.mismatched_mean < result.matched_mean - 0.2


def test_a_front_end_runs_once_on_each_version_and_changes_no_score(monkeypatch):
    pipes = {"svm": clone(PIPE), "ridge": make_pipeline("passthrough", PIPE[:2], RidgeClassifier())}
    extracted, extract = [], _analysis._extract
    monkeypatch.setattr(_analysis, "_extract", lambda *a: extracted.append(a[0]) or extract(*a))
    shared = cross_noise_validate(pipes, X, y, **SMALL)
    assert sum(map(len, extracted)) == 2 * 36 + 4 * 12
    for name, pipe in pipes.items():
        alone = cross_noise_validate(make_pipeline(Counted(), pipe), X, y, n_jobs=2, **SMALL)
        np.testing.assert_array_equal(shared[name].scores, alone.scores)
        assert len(np.unique(alone.scores)) > 2
    assert not hasattr(pipes["svm"][0], "sample_rate_")


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"noises": ["white", "missing.wav"]}, "missing.wav"),
        ({"noises": ["white", "white"]}, "own name"),
        ({"snrs": []}, "snrs"),
        ({"snrs": [np.nan], "train_snrs": [5]}, "snr"),
        ({"scoring": ["accuracy"]}, "one name"),
        ({"cv": []}, "no split"),
        ({"y": y[:-1]}, "47"),
        ({"X": Sequences(list(X))}, "sample rate"),
    ],
)
def test_bad_input_is_refused_before_training(params, message):
    calls.clear()
    with pytest.raises(ValueError, match=message):
        cross_noise_validate(make_pipeline(Counted(), PIPE), **{"X": X, "y": y, **params})
    assert not calls


def test_even_two_groups_stay_whole():
    groups = np.isin(X.speakers, np.unique(X.speakers)[:2])
    options = {"noises": "white", "snrs": 5, "lead_in": 0.1, "scoring": lambda _, X, y: len(X)}
    assert cross_noise_validate(Listener(), X, y, groups=groups, **options).scores == 24
    with pytest.raises(ValueError, match="2 groups"):
        cross_noise_validate(Listener(), X, y, groups=np.zeros(48), **options)


def test_a_noise_matches_itself_under_any_name():
    fan = (hum(100, 200), RATE)
    options = {"snrs": 5, "lead_in": 0.1, "train_noises": [fan, "speech-shaped", "clean"]}
    result = cross_noise_validate(Listener(), X, y, noises=fan, **options)
    assert result.matched.ravel().tolist() == [True, False, False]
    result = cross_noise_validate(Listener(), X, y, noises=np.array(["speech_shaped"]), **options)
    assert result.matched.ravel().tolist() == [False, True, False]
