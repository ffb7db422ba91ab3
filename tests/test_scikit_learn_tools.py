"""Stock model selection and meta-estimators work on recordings of any length."""

import numpy as np
import pandas as pd
import pytest
import soundfile
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.experimental import enable_halving_search_cv  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    HalvingGridSearchCV,
    LeaveOneGroupOut,
    cross_val_predict,
    cross_val_score,
    learning_curve,
    permutation_test_score,
    train_test_split,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from skspeech import CMVN, FilterbankTransformer, MFCCTransformer, TimePooling
from tests.conformance.data import make_corpus

AUDIO, y = make_corpus("audio", "labels")
FRONT_ENDS = {
    "mfcctransformer": [MFCCTransformer(sample_rate=8000), FilterbankTransformer(sample_rate=8000)]
}


def recogniser(**options):
    steps = MFCCTransformer(sample_rate=8000), TimePooling(), StandardScaler(), LogisticRegression()
    return make_pipeline(*steps, **options)


@pytest.fixture(scope="module")
def paths(tmp_path_factory):
    folder = tmp_path_factory.mktemp("audio")
    for name, samples in zip(AUDIO.ids, AUDIO, strict=True):
        soundfile.write(folder / f"{name}.wav", samples, AUDIO.rate)
    return [str(folder / f"{name}.wav") for name in AUDIO.ids]


@pytest.fixture(params=["sequences", "arrays", "paths"])
def X(request, paths):
    return {"sequences": AUDIO, "arrays": list(AUDIO), "paths": paths}[request.param]


def test_cross_validation(X):
    options = {"groups": AUDIO.speakers, "cv": LeaveOneGroupOut()}
    assert cross_val_score(recogniser(), X, y, **options).tolist() == [1, 1, 1, 1]
    np.testing.assert_array_equal(cross_val_predict(recogniser(), X, y, **options), y)


@pytest.mark.parametrize("search", [GridSearchCV, HalvingGridSearchCV])
def test_search_over_front_ends(search, X):
    fitted = search(recogniser(), FRONT_ENDS, cv=2, error_score="raise").fit(X, y)
    assert fitted.score(X, y) == 1


def test_search_in_other_processes():
    assert GridSearchCV(recogniser(), FRONT_ENDS, cv=2, n_jobs=2).fit(AUDIO, y).best_score_ == 1


def test_curves_and_permutations(X):
    assert learning_curve(recogniser(), X, y, cv=2, train_sizes=[6, 12])[2].min() > 0.8
    score, chance, _ = permutation_test_score(recogniser(), X, y, cv=2, n_permutations=3)
    assert score > chance.max()


def test_split_keeps_speakers_with_their_utterances():
    _, test, _, speakers = train_test_split(AUDIO, AUDIO.speakers, random_state=0)
    assert test.speakers.tolist() == speakers.tolist()
    assert test.rate == AUDIO.rate


@pytest.mark.parametrize(
    "meta_estimator",
    [
        VotingClassifier([("a", recogniser()), ("b", recogniser())], voting="soft"),
        StackingClassifier([("a", recogniser()), ("b", recogniser())], cv=2),
        CalibratedClassifierCV(recogniser(), cv=2),
        OneVsRestClassifier(recogniser()),
    ],
    ids=lambda each: type(each).__name__,
)
def test_meta_estimators(meta_estimator, X):
    assert meta_estimator.fit(X, y).score(X, y) == 1


def test_pipeline_memory_is_reused(tmp_path):
    recogniser(memory=str(tmp_path)).fit(AUDIO, y)
    cached = set(tmp_path.rglob("output.pkl"))
    assert recogniser(memory=str(tmp_path)).fit(AUDIO[:], y).score(AUDIO, y) == 1
    assert set(tmp_path.rglob("output.pkl")) == cached != set()


@pytest.mark.parametrize("column", ["path", ["path"]])
def test_data_frame_of_paths(column, paths):
    table = pd.DataFrame({"path": paths, "speaker": AUDIO.speakers}, index=range(23, -1, -1))
    speech = make_pipeline(MFCCTransformer(), CMVN(), TimePooling())
    columns = ColumnTransformer(
        [("speech", speech, column), ("who", OneHotEncoder(sparse_output=False), ["speaker"])]
    )
    features = columns.set_output(transform="pandas").fit_transform(table)
    assert features.shape == (24, 8 * 13 + 4)
    assert features.index.equals(table.index)
    np.testing.assert_array_equal(features.iloc[:, :-4], speech.fit_transform(paths))


def test_frames_into_a_table_estimator_give_advice():
    with pytest.raises(TypeError, match="TimePooling"):
        make_pipeline(MFCCTransformer(), SVC()).fit(AUDIO, y)
