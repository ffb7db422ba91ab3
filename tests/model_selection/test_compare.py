"""compare_features, against scikit-learn's own loops and textbook tests."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    cross_val_predict,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from skspeech import CMVN, FrameUnion, MFCCTransformer, PitchTransformer, Sequences, TimePooling
from skspeech.datasets import load_fsdd, make_spoken_digits
from skspeech.frontends import _analysis
from skspeech.metrics import word_error_rate
from skspeech.model_selection import _comparison, _probe, compare_features
from skspeech.plotting import ComparisonDisplay

X, y = make_spoken_digits(72, n_classes=4, snr=0, return_X_y=True)
PAIR = {"mfcc": MFCCTransformer(), "pitch": PitchTransformer()}


def columns(first, last):
    return FunctionTransformer(lambda X: X.to_array()[:, first:last])


def simulated(n_speakers, signal=1.0, seed=0):
    """Two classes, and "waveforms" whose first and second four samples tell them equally well."""
    rng, speakers = np.random.default_rng(seed), np.repeat(np.arange(n_speakers), 12)
    labels = np.arange(len(speakers)) % 2
    voices = rng.normal(size=(n_speakers, 2, 8))[speakers, labels]
    values = signal * labels[:, None] + voices + rng.normal(size=voices.shape)
    return Sequences(values, 8000, speakers=speakers), labels


HALVES = {"a": columns(0, 4), "b": columns(4, 8)}


def test_real_digits(corpus):
    digits = load_fsdd(corpus("fsdd"), "test")
    result = compare_features(PAIR, digits.data, digits.target)
    assert result.scores["mfcc"] > 0.7 and result.level == ["mfcc"]
    assert "Use mfcc" in str(result) and "6 held-out speakers" in str(result)


def test_scores_are_those_of_a_plain_loop_and_the_test_is_a_widened_paired_t():
    learner = make_pipeline(TimePooling(), StandardScaler(), SVC())
    result = compare_features(PAIR, X, y, estimator=learner, n_jobs=2)
    by_speaker = {}
    for name, front_end in PAIR.items():
        folds = {"groups": X.speakers, "cv": LeaveOneGroupOut()}
        expected = cross_val_predict(make_pipeline(front_end, learner), X, y, **folds)
        assert_array_equal(result.predictions[name], expected)
        assert result.scores[name] == accuracy_score(y, expected)
        by_speaker[name] = pd.Series(expected == y).groupby(X.speakers).mean()
    paired, gap = stats.ttest_rel(*by_speaker.values()), result.difference("mfcc", "pitch")
    assert gap.p_value == pytest.approx(2 * stats.t.sf(abs(paired.statistic) / 1.5, 5))
    assert gap.high - gap.low == pytest.approx(1.5 * np.ptp(paired.confidence_interval()))
    assert result.difference("pitch", "mfcc").high == -gap.low
    assert pd.DataFrame(pickle.loads(pickle.dumps(result)).table).shape == (2, 9)


def test_more_candidates_need_a_wider_gap():
    result = compare_features({**HALVES, "c": columns(2, 6)}, *simulated(8))
    alone = replace(
        result, scores={name: score for name, score in result.scores.items() if name != "c"}
    )
    few, many = (each.difference("a", "b") for each in (alone, result))
    assert f"a gap of up to {100 * max(few.high, -few.low):.1f} points" in alone.verdict
    assert few.p_value < many.p_value < 3 * few.p_value
    assert (many.high - many.mean) / (few.high - few.mean) == pytest.approx(4.165 / 3.344, 1e-3)
    assert _comparison._p_value(_comparison._critical(3, 7), 3, 7) == pytest.approx(0.05)


def test_equal_candidates_are_level_and_a_better_one_is_found():
    def winners(candidates, signal):
        runs = (compare_features(candidates, *simulated(6, signal, seed)) for seed in range(10))
        return sum(len(result.level) == 1 for result in runs)

    assert winners(HALVES, 0.5) <= 1
    nothing = FunctionTransformer(lambda X: np.zeros((len(X), 1)))
    assert winners({"a": columns(0, 8), "nothing": nothing}, 2) >= 9


@pytest.mark.parametrize("n_columns", [5, 70])
@pytest.mark.parametrize("n_classes", [0, 2, 3])
def test_the_default_learner_is_scikit_learns(n_columns, n_classes):
    rng = np.random.default_rng(0)
    targets = rng.integers(n_classes, size=40) if n_classes else rng.normal(5, size=40)
    table = rng.normal(size=(40, n_columns)) * rng.lognormal(size=n_columns) + targets[:, None]
    table[:, 0] = 0.1
    folds = list(KFold(3).split(table))
    model, setting = _probe.fit_probe(table, [n_columns], targets, folds, bool(n_classes))
    stock = make_pipeline(*_probe.steps_of_probe(setting, 0, 40, bool(n_classes)))
    method, new = "predict_proba" if n_classes else "predict", rng.normal(size=table.shape)
    expected = getattr(stock.fit(table, targets), method)(new)
    assert_allclose(getattr(model, method)(new), expected, atol=0.01 if not n_classes else 1e-6)


def test_front_ends_run_once_and_what_learns_never_hears_a_test_speaker(monkeypatch):
    class Spy(TransformerMixin, BaseEstimator):
        def fit(self, X, y):
            self.speakers_ = set(X.speakers)
            heard.append(len(self.speakers_))
            return self

        def transform(self, X):
            return X

    heard, widths, extract = [], [], _analysis._extract
    monkeypatch.setattr(_analysis, "_extract", lambda *a: widths.append(len(a[0])) or extract(*a))
    monkeypatch.setattr("skspeech.model_selection._candidate.Candidate.seconds_for", lambda *_: 1)
    spied = make_pipeline(MFCCTransformer(), CMVN(per="speaker"), Spy())
    candidates = {**PAIR, "union": FrameUnion([("a", spied), ("b", PitchTransformer())])}
    result = compare_features(candidates, Sequences(list(X), X.rate), y, groups=X.speakers, cv=3)
    assert widths == [2] * len(X) and heard == [4, 4, 4]
    assert not hasattr(PAIR["mfcc"], "sample_rate_")
    assert result.estimators["mfcc"].fit(X, y).score(X, y) > 0.9


def test_numbers_and_other_scores():
    audio, labels = simulated(8, signal=2)
    numbers = audio.to_array()[:, :4].sum(axis=1)
    result = compare_features(HALVES, audio, numbers)
    assert result.scores["a"] > 0.99 and result.level == ["a"] and "R²" in str(result)
    assert result.scores["b"] == r2_score(numbers, result.predictions["b"])
    assert compare_features(HALVES, audio, labels, estimator=Ridge()).scoring == "r2"

    result = compare_features(
        HALVES, *simulated(8), estimator=LogisticRegression(), scoring="roc_auc"
    )
    audio, labels = simulated(8)
    options = {"groups": audio.speakers, "cv": LeaveOneGroupOut(), "method": "decision_function"}
    expected = cross_val_predict(LogisticRegression(), audio.to_array()[:, :4], labels, **options)
    assert result.scores["a"] == pytest.approx(roc_auc_score(labels, expected))
    assert compare_features(HALVES, audio, labels, scoring="neg_log_loss").scores["a"] < 0


def test_a_target_that_belongs_to_the_speaker_is_in_every_fold():
    audio, _ = simulated(6, signal=0)
    nothing = {"nothing": FunctionTransformer(lambda X: np.zeros((len(X), 1)))}
    result = compare_features(nothing, audio, audio.speakers % 2, scoring="roc_auc")
    assert result.widening > 1.5
    assert result.scores["nothing"] == 0.5  # it would be 0 if each speaker were a fold


def test_transcripts():
    strings = make_spoken_digits(40, n_classes=3, n_speakers=2, n_words=(3, 4))
    result = compare_features({"mfcc": MFCCTransformer()}, strings.data, strings.target)
    errors = word_error_rate(strings.target, result.predictions["mfcc"])
    assert result.scores["mfcc"] == 1 - errors and errors < 0.5
    assert "too few to tell" in result.verdict


def test_a_search_for_tables_gets_pooled_frames_and_whole_speakers():
    search = GridSearchCV(make_pipeline(StandardScaler(), SVC()), {"svc__C": [9]}, cv=GroupKFold(2))
    assert compare_features(PAIR, X, y, estimator=search, cv=2).best == "mfcc"


@pytest.mark.filterwarnings("ignore:The groups parameter")
def test_what_flatters_the_scores_is_said():
    audio, labels = simulated(6)
    unknown = compare_features(HALVES, Sequences(list(audio), 8000), labels)
    assert "speakers are unknown" in str(unknown) and unknown.n_units == len(labels)
    leaky = compare_features(HALVES, audio, labels, cv=KFold(2, shuffle=True, random_state=0))
    assert "the same speakers" in str(leaky)
    assert "such as 7" in str(compare_features(HALVES, audio, np.r_[7, labels[1:]]))
    few = compare_features({"a": columns(0, 8), "b": columns(0, 1)}, *simulated(5, signal=3))
    assert few.level == ["a", "b"] and "5 speakers there are too few" in few.verdict


def test_one_bar_and_a_picture(capsys):
    result = compare_features(PAIR, X, y, cv=2)
    assert capsys.readouterr().err.count("\n") == 1
    scores, gaps, speeds = ComparisonDisplay.from_cv_results(result).axes_
    gap = result.difference("pitch", "mfcc")
    assert_allclose(scores.lines[0].get_xdata(), np.multiply(100, result.interval("mfcc")))
    assert_allclose(gaps.lines[2].get_xdata(), [100 * gap.low, 100 * gap.high])
    assert speeds.lines[1].get_xdata() == result.speeds["pitch"] > 1


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"front_ends": [MFCCTransformer()]}, "must be a dict"),
        ({"front_ends": {"all": make_pipeline(MFCCTransformer(), SVC())}}, "'all' must be a tr"),
        ({"front_ends": {"class": MFCCTransformer}}, "such as MFCCTransformer"),
        ({"front_ends": {"bad": FunctionTransformer(lambda X: [[np.nan]] * 72)}}, "(?s)NaN.*'bad'"),
        (
            {"front_ends": {"few": FunctionTransformer(lambda X: [[1.0]] * 7)}},
            "(?s)7 for 72.*'few'",
        ),
        ({"y": X.speakers}, "give their sessions as groups"),
        ({"y": ["one"] * 72}, "only one class"),
        ({"groups": [1, 2]}, "groups must hold"),
        ({"cv": 1}, "cv must be"),
        ({"scoring": "luck"}, "scoring"),
    ],
)
def test_bad_input_is_named(changes, message):
    with pytest.raises(ValueError, match=message):
        compare_features(**{"front_ends": PAIR, "X": X, "y": y, **changes})
