import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.base import BaseEstimator, is_classifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from skspeech import AddNoise, Augmented, MFCCTransformer, Sequences, SpeedPerturbation, TimePooling
from skspeech._core.holdout import hold_out
from skspeech.datasets import load_fsdd, make_spoken_digits

WAVES = [np.sin(np.arange(990) / (index + 1)) / 2 for index in range(4)]
X = Sequences(WAVES, 8000, speakers=list("aabb"))
WORDS = [["a"], ["b", "c"], [], ["d"]]


class Spy(BaseEstimator):
    def __init__(self, sample_rate=None):
        self.sample_rate = sample_rate

    def fit(self, X, y, **params):
        self.X_, self.y_, self.params_ = X, y, params
        return self

    def predict(self, X):
        return X


def seen(*args, **params):
    return Augmented(Spy(), *args, **params).fit(X, WORDS).estimator_.X_


def test_copies_keep_their_targets_ids_and_speakers():
    model = Augmented(Spy()).fit(X, pd.Series(WORDS, [9, 8, 7, 6]), sample_weight=[1, 2, 3, 4], a=1)
    spy = model.estimator_
    assert spy.X_.lengths.tolist() == [990] * 4 + [1100] * 4 + [900] * 4
    assert list(spy.y_) == WORDS * 3
    assert spy.X_.speakers.tolist() == list("aabb") * 3
    assert spy.params_ == {"sample_weight": [1, 2, 3, 4] * 3, "a": 1}
    held_out = hold_out(spy.X_, 0.25, 0).reshape(3, 4)
    assert held_out.sum() == 3 and (held_out == held_out[0]).all()
    assert model.predict(X) is X


@pytest.mark.parametrize("seeds", [(0, None), (None, 0)])
def test_each_copy_has_new_noise_and_either_seed_fixes_it(seeds):
    augmenter = make_pipeline(SpeedPerturbation(1), AddNoise(random_state=seeds[0]))
    params = {"n_copies": 3, "keep_original": False, "random_state": seeds[1]}
    first = seen(augmenter, **params).to_array()
    assert len(np.unique(first, axis=0)) == len(first) == 12
    np.testing.assert_array_equal(seen(augmenter, **params).to_array(), first)


def test_the_rate_comes_from_the_estimator_or_the_augmenter(tmp_path):
    paths = [tmp_path / "narrow.wav", tmp_path / "wide.wav"]
    for path, rate in zip(paths, (8000, 16000), strict=True):
        soundfile.write(path, WAVES[0], rate)
    for audio in (WAVES[:2], paths):
        for model in (Augmented(Spy(8000)), Augmented(Spy(), AddNoise(sample_rate=8000))):
            assert model.fit(audio, ["a", "b"]).estimator_.X_.rate == 8000


def test_augmenter_of_frames():
    frames = [np.ones((3, 2)), np.ones((5, 2))]
    double = FunctionTransformer(lambda X: [2 * item for item in X])
    spy = Augmented(Spy(), double).fit(frames, [0, 1]).estimator_
    assert [item.mean() for item in spy.X_] == [1, 1, 2, 2]


@pytest.mark.parametrize("cv", [3, GroupKFold(3)])
def test_an_inner_search_never_tests_on_a_copy_of_its_training_data(cv):
    audio = make_spoken_digits(60).data
    labels = np.arange(60) % 2  # nothing to learn, except by heart
    search = GridSearchCV(
        make_pipeline(MFCCTransformer(), TimePooling(), KNeighborsClassifier(1)), {}, cv=cv
    )
    groups = {} if cv == 3 else {"groups": audio.speakers}
    model = Augmented(search, AddNoise(snr=60), n_copies=2).fit(audio, labels, **groups)
    assert model.estimator_.best_score_ < 0.75
    assert search.cv is cv


def test_offers_what_the_estimator_offers():
    model = Augmented(make_pipeline(MFCCTransformer(), TimePooling(), SVC()))
    assert is_classifier(model) and not is_classifier(Augmented(Spy()))
    assert hasattr(model, "decision_function") and not hasattr(model, "predict_proba")
    assert not hasattr(model, "classes_")
    assert model.fit(X, [0, 1, 0, 1]).classes_.tolist() == [0, 1]
    assert len(Augmented(MFCCTransformer()).fit_transform(X)) == len(X)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"augmenter": "noise"}, "augmenter must be"),
        ({"augmenter": FunctionTransformer(lambda X: X[:1])}, "gave 1 for 4"),
        ({"n_copies": -1}, "n_copies"),
        ({"n_copies": 0, "keep_original": False}, "nothing to fit"),
    ],
)
def test_bad_parameters(params, message):
    with pytest.raises(ValueError, match=message):
        seen(**params)


def test_noisy_copies_help_on_real_speech_in_noise(corpus):
    digits = load_fsdd(corpus("fsdd"))
    train, test = np.isin(digits.takes, [5, 6, 7]), digits.takes == 8
    noisy = AddNoise(snr=5, random_state=1).fit_transform(digits.data[test])
    pipe = make_pipeline(MFCCTransformer(), TimePooling(), StandardScaler(), SVC())
    plain, augmented = (
        model.fit(digits.data[train], digits.target[train]).score(noisy, digits.target[test])
        for model in (pipe, Augmented(pipe, AddNoise(snr=(0, 10)), random_state=0))
    )
    assert augmented > plain + 0.15
