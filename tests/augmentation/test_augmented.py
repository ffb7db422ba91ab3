import tracemalloc

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn import config_context
from sklearn.base import BaseEstimator, is_classifier
from sklearn.calibration import CalibratedClassifierCV
from sklearn.ensemble import VotingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import RidgeClassifier
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC

from skspeech import (
    AddNoise,
    AddReverb,
    Augmented,
    MFCCTransformer,
    Sequences,
    SpeedPerturbation,
    TimePooling,
)
from skspeech._core.holdout import hold_out
from skspeech.datasets import load_fsdd, make_spoken_digits

WAVES = [np.sin(np.arange(990) / (index + 1)) / 2 for index in range(4)]
X = Sequences(WAVES, 8000, speakers=list("aabb"))
WORDS = [["a"], ["b", "c"], [], ["d"]]
POOLED = MFCCTransformer(), TimePooling()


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


def test_copies_take_no_memory_and_are_what_the_augmenters_give():
    audio = Sequences(
        [0.1 * np.random.default_rng(seed).normal(size=80_000) for seed in (0, 1)], 8000
    )
    chain = make_pipeline(SpeedPerturbation(0.9), AddReverb(), AddNoise(sample_rate=4000))
    seen(chain)  # whatever is imported late
    tracemalloc.start()
    copies = Augmented(Spy(), chain, n_copies=20, keep_original=False, random_state=0)
    lazy = copies.fit(audio, [0, 1]).estimator_.X_
    held = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert held < 0.1 * 40 * audio[0].nbytes
    copies.set_params(augmenter=make_pipeline(chain, FunctionTransformer()), n_copies=1)
    with pytest.warns(UserWarning, match="upsampled"):
        np.testing.assert_array_equal(copies.fit(audio, [0, 1]).estimator_.X_[1], lazy[1])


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


@pytest.mark.parametrize(
    "wrap",
    [
        lambda search: make_pipeline(make_pipeline(search)),
        lambda search: VotingClassifier([("search", search)]),
    ],
)
def test_a_nested_search_keeps_copies_with_their_source(wrap):
    folds = []

    def record(estimator, table, y):
        folds.append(estimator.kneighbors(table)[0].min())  # 0 for a copy of a training row
        return 0

    search = GridSearchCV(KNeighborsClassifier(1), {}, cv=2, scoring=record)
    Augmented(make_pipeline(*POOLED, wrap(search)), FunctionTransformer()).fit(X, [0, 1, 0, 1])
    assert len(folds) == 2 and min(folds) > 1


@pytest.mark.parametrize("routing", [False, True])
def test_groups_reach_a_search_in_a_pipeline(routing):
    search = GridSearchCV(KNeighborsClassifier(1), {}, cv=GroupKFold(2))
    groups = {"groups" if routing else "gridsearchcv__groups": X.speakers}
    with config_context(enable_metadata_routing=routing):
        model = Augmented(make_pipeline(*POOLED, search)).fit(X, [0, 1, 0, 1], **groups)
    tested = sorted(test.tolist() for _, test in model.estimator_[-1].cv)
    assert tested == [[0, 1, 4, 5, 8, 9], [2, 3, 6, 7, 10, 11]]


def test_folds_within_folds_are_refused_unless_frozen():
    search = GridSearchCV(make_pipeline(*POOLED, RidgeClassifier()), {}, cv=2)
    with pytest.raises(ValueError, match=r"CalibratedClassifierCV\(Augmented"):
        Augmented(CalibratedClassifierCV(search)).fit(X, [0, 1, 0, 1])
    frozen = FrozenEstimator(search.fit(X, [0, 1, 0, 1]))
    Augmented(frozen).fit(X, [0, 1, 0, 1])
    assert frozen.cv == 2


def test_parameters_per_utterance_are_repeated_but_validation_data_is_not():
    params = {"speakers": list("abcd"), "X_val": X, "y_val": WORDS, "name": "four"}
    spy = Augmented(Spy()).fit(X, WORDS, **params).estimator_
    assert spy.params_ == params | {"speakers": list("abcd") * 3}


def test_metadata_is_routed_through():
    with config_context(enable_metadata_routing=True):
        ridge = RidgeClassifier().set_fit_request(sample_weight="trust")
        model = make_pipeline(Augmented(make_pipeline(*POOLED, ridge)))
        assert model.fit(X, [0, 1, 0, 1], trust=[1, 0, 1, 0]).predict(X).tolist() == [0] * 4
        assert model.score(X, [0, 1, 0, 1]) == 0.5
        scaler = StandardScaler().set_fit_request(sample_weight=True)
        features = make_pipeline(Augmented(make_pipeline(*POOLED, scaler)), "passthrough")
        features.fit(X, sample_weight=[1, 2, 3, 4])
        assert features[0].estimator_[-1].n_samples_seen_ == 30


def test_pandas_output():
    pipe = make_pipeline(Augmented(make_pipeline(MFCCTransformer(), TimePooling())))
    table = pipe.set_output(transform="pandas").fit_transform(X)
    assert isinstance(table, pd.DataFrame) and table.shape == (4, 8 * 13)
    assert pipe.get_feature_names_out()[0] == "mfcc0_mean0"


def test_noises_as_sequences_can_be_searched():
    model = Augmented(make_pipeline(*POOLED, RidgeClassifier()), AddNoise())
    search = GridSearchCV(model, {"augmenter__noise": [X[:1], X[1:2]]}, cv=2).fit(X, [0, 1, 0, 1])
    assert [len(each) for each in search.cv_results_["param_augmenter__noise"]] == [1, 1]


def test_frames_need_the_front_end_inside():
    with pytest.raises(ValueError, match="front end included"):
        make_pipeline(MFCCTransformer(), Augmented(Spy())).fit(X, WORDS)


def test_offers_what_the_estimator_offers():
    model = Augmented(make_pipeline(MFCCTransformer(), TimePooling(), SVC()))
    assert is_classifier(model) and not is_classifier(Augmented(Spy()))
    assert hasattr(model, "decision_function") and not hasattr(model, "predict_proba")
    assert not hasattr(model, "classes_")
    assert model.fit(X, [0, 1, 0, 1]).classes_.tolist() == [0, 1]
    np.testing.assert_array_equal(model.decision_function(X), model.estimator_.decision_function(X))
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


@pytest.mark.parametrize(
    "noises",
    [
        [(WAVES[0], 8000), (WAVES[1], 16000)],
        [(WAVES[0], 8000), "pink"],
        np.array(["white", "pink"]),
        pd.Series(WAVES[:2], index=[7, 8]),
    ],
)
def test_several_noises_in_any_container(noises):
    assert AddNoise(noises).fit(X).n_noises_ == 2
