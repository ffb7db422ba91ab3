"""The checks. Each takes a ``Case``."""

import copy
import io
import pickle
from concurrent.futures import ThreadPoolExecutor

import joblib
import numpy as np
import pandas as pd
import pytest
import sklearn
import skops.io
import soundfile
from sklearn.base import clone, is_classifier
from sklearn.compose import ColumnTransformer
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVC
from sklearn.utils import estimator_checks
from sklearn.utils.validation import check_is_fitted

import skspeech
from skspeech import MFCCTransformer, Sequences, TimePooling

from .case import METHODS, assert_same, outputs, replaced
from .damage import damage, fitted_arrays
from .data import make_corpus

CHECKS = []


def check(function):
    CHECKS.append(function)
    return function


@check
def constructor_only_stores(case):
    for name in (
        "check_estimator_repr",
        "check_no_attributes_set_in_init",
        "check_get_params_invariance",
        "check_mixin_order",
        "check_valid_tag_types",
    ):
        getattr(estimator_checks, name)(case.name, case.fresh())


@check
def fit_leaves_parameters_and_input_untouched(case):
    X, y = case.data
    writable = [np.array(item) for item in X]
    estimator = case.fresh()
    before = joblib.hash((estimator.get_params(), y))
    assert estimator.fit(X.with_items(writable), y) is estimator
    outputs(estimator, X.with_items(writable))
    assert joblib.hash((estimator.get_params(), y)) == before
    assert_same({"X": writable}, {"X": list(X)})
    learned = vars(estimator).keys() - vars(case.fresh()).keys()
    assert learned
    assert all(name.endswith("_") or name.startswith("_") for name in learned)


@check
def unfitted_is_an_error(case):
    estimator = clone(case.fitted)
    if type(estimator).__name__ == "PretrainedDecoder":
        assert_same(outputs(estimator, case.data[0]), outputs(case.fitted, case.data[0]))
        return
    with pytest.raises(NotFittedError):
        check_is_fitted(estimator)
    for method in METHODS:
        if hasattr(estimator, method):
            with pytest.raises(NotFittedError):
                getattr(estimator, method)(case.data[0])


@check
def refit_forgets_the_first_fit(case):
    X, y = case.data
    estimator = case.fresh().fit(*make_corpus(case.takes, case.y, seed=1)).fit(X, y)
    assert_same(outputs(estimator, X), outputs(case.fitted, X))


# What the manual says that a fitted estimator follows at once.
SEARCH = {"lm_weight", "word_penalty", "rejection", "boost", "beam", "max_active", "prior_weight"}
RUN_TIME = {
    "AddNoise": {"snr"},
    "EFuNN": {"output", "metric", "sharpness"},
    "EFuNNRegressor": {"output", "metric", "sharpness"},
    "OnDisk": {"folder"},
    "CombinedDecoder": {"n_best"},
    "HybridHMMClassifier": {"adaptation"},
    "HybridHMMDecoder": {"language_model", "guess_pronunciations", "adaptation", *SEARCH},
    "PretrainedDecoder": {"language_model", "open_vocabulary", "memory", *SEARCH},
}


@check
def set_params_waits_for_the_next_fit(case):
    kind = type(case.estimator).__name__
    X, y = case.data
    free = {"n_jobs", "verbose", "device", *RUN_TIME.get(kind, ())}
    free |= {"memory"} if case.takes == "audio" else set()
    estimator = copy.deepcopy(case.fitted)
    params = estimator.get_params()
    spoilt = {
        name: "spoilt"
        for name, value in params.items()
        if name.split("__")[0] not in free
        and not name.endswith(("steps", "estimators", "decoders", "transformer_list"))
        and not hasattr(value, "get_params")
    }
    estimator.set_params(**spoilt)
    assert spoilt.items() <= estimator.get_params().items()
    for each in (estimator, pickle.loads(pickle.dumps(estimator))):
        assert_same(outputs(each, X), outputs(case.fitted, X))
        if hasattr(each, "transform"):
            assert list(each.get_feature_names_out()) == list(case.fitted.get_feature_names_out())
    if _scores(case):
        assert estimator.score(X, y) == case.fitted.score(X, y)
    if spoilt:
        with pytest.raises((ValueError, TypeError, OSError)):
            estimator.fit(X, y)


@check
def use_changes_no_state(case):
    X, y = case.data
    estimator = case.fresh().fit(X, y)
    before = joblib.hash(estimator)
    first = outputs(estimator, X)
    assert joblib.hash(estimator) == before
    with ThreadPoolExecutor(3) as threads:
        for again in threads.map(lambda _: outputs(estimator, X), range(3)):
            assert_same(again, first)


@check
def pickle_holds_public_names_only(case):
    X = case.data[0]
    expected = outputs(case.fitted, X)

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            if module.startswith("skspeech"):
                assert module == "skspeech" and name in skspeech.__all__, f"{module}.{name}"
            return super().find_class(module, name)

    assert_same(outputs(Unpickler(io.BytesIO(pickle.dumps(case.fitted))).load(), X), expected)


@check
def read_only_model_and_input(case):
    X = case.data[0]
    joblib.dump((case.fitted, X), "saved.joblib")
    assert_same(outputs(*joblib.load("saved.joblib", mmap_mode="r")), outputs(case.fitted, X))


@check
def survives_skops(case):
    X = case.data[0]
    saved = skops.io.dumps(case.fitted)
    public = [f"skspeech.{name}" for name in skspeech.__all__]
    assert_same(outputs(skops.io.loads(saved, trusted=public), X), outputs(case.fitted, X))


@check
def damaged_arrays_are_refused_or_unused(case):
    X = case.data[0][:2]
    expected = outputs(case.fitted, X)
    model = copy.deepcopy(case.fitted)
    for holder, key in list(fitted_arrays(model)):
        sound = holder[key]
        for damaged, must_notice in damage(sound):
            holder[key] = damaged
            try:
                result = outputs(copy.deepcopy(model), X)
            except ValueError:
                continue
            if must_notice:
                assert_same(result, expected)
        holder[key] = sound


@check
def every_container_gives_the_same(case):
    X, y = case.data
    estimator = case.fresh()
    rates = [name for name in estimator.get_params() if name.endswith("sample_rate")]
    estimator.set_params(**dict.fromkeys(rates, X.rate))
    bare = Sequences(list(X), X.rate)
    expected = outputs(clone(estimator).fit(bare, y), bare)
    assert_same(outputs(estimator.fit(list(X), y), list(X)), expected)

    series = pd.Series(list(X), index=range(len(X), 0, -1))
    strided = [np.repeat(item.astype(np.float64), 2, axis=0)[::2] for item in X]
    for container in (tuple(X), series, series.to_numpy(), series.to_frame(), strided):
        assert_same(outputs(estimator, container), expected)

    equal = [item[: X.lengths.min()] for item in X]
    assert_same(outputs(estimator, np.array(equal)), outputs(estimator, equal))

    if case.takes == "audio":
        paths = [f"{name}.wav" for name in X.ids]
        for path, samples in zip(paths, X, strict=True):
            soundfile.write(path, samples, X.rate, subtype="FLOAT")
        for container in (paths, np.array(paths), pd.Series(paths), pd.DataFrame({"a": paths})):
            assert_same(outputs(estimator, container), expected)
        assert_same(outputs(case.fresh().fit(paths, y), paths), expected)


@check
def batch_order_and_n_jobs_do_not_matter(case):
    X = case.data[0]
    expected = outputs(case.fitted, X)
    for chosen in ([5], [7, 2, 20], list(range(len(X)))[::-1]):
        part = {method: [rows[i] for i in chosen] for method, rows in expected.items()}
        assert_same(outputs(case.fitted, X[chosen]), part)
    if "n_jobs" in case.estimator.get_params():
        assert_same(outputs(case.fresh().set_params(n_jobs=2).fit(*case.data), X), expected)


@check
def output_is_finite_and_keeps_ids_and_speakers(case):
    X, y = case.data
    for method in ("transform", "predict_frame_proba"):
        if not hasattr(case.fitted, method):
            continue
        result = getattr(case.fitted, method)(X)
        assert all(np.isfinite(item).all() for item in result)
        if isinstance(result, Sequences):
            assert result.rate is not None
            np.testing.assert_array_equal(result.ids, X.ids)
            np.testing.assert_array_equal(result.speakers, X.speakers)
    if hasattr(case.fitted, "transform"):
        result = case.fitted.transform(X)
        assert_same({"X": list(case.fresh().fit_transform(X, y))}, {"X": list(result)})
        if hasattr(case.fitted, "get_feature_names_out"):
            names = case.fitted.get_feature_names_out()
            is_audio = isinstance(result, Sequences) and result[0].ndim == 1
            assert len(set(names)) == len(names) == (1 if is_audio else result[0].shape[-1])


@check
def bad_utterances_are_named(case):
    X, y = case.data
    bad_items = [X[3][:0], X[3][:, 0] if case.takes != "audio" else np.zeros((800, 2))]
    for value in (np.nan, np.inf):
        bad_items.append(np.array(X[3]))
        bad_items[-1][5] = value
    if case.takes != "audio":
        bad_items.append(X[3][:, :-1])
    for item in bad_items:
        bad = replaced(X, 3, item)
        with pytest.raises(ValueError, match="utt-03"):
            outputs(case.fresh().fit(bad, y), bad)
        with pytest.raises(ValueError, match="utt-03"):
            outputs(case.fitted, bad)


@check
def empty_input_and_wrong_targets_are_refused(case):
    X, y = case.data
    with pytest.raises(ValueError, match=r"empty|0 sample|Expected 2D"):
        case.fresh().fit([], None if y is None else y[:0])
    with pytest.raises(ValueError, match="empty"):
        outputs(case.fitted, X[:0])
    if y is not None:
        with pytest.raises(ValueError, match=str(len(X) - 1)):
            case.fresh().fit(X, y[:-1])


@check
def pandas_output_leaves_sequences_alone(case):
    X, y = case.data
    expected = outputs(case.fitted, X)
    gives_table = "transform" in expected and isinstance(case.fitted.transform(X), np.ndarray)
    pipeline = make_pipeline(case.fresh())
    if "transform" in expected:
        pipeline.set_output(transform="pandas")
    with sklearn.config_context(transform_output="pandas"):
        pipeline.fit(X, y)
        if gives_table:
            assert isinstance(pipeline.transform(X), pd.DataFrame)
            assert_same({"X": pipeline.transform(X).to_numpy()}, {"X": expected["transform"]})
        else:
            assert_same(outputs(pipeline[0], X), expected)


@check
def pandas_output_keeps_the_index(case):
    if not hasattr(case.fitted, "transform"):
        return
    X, y = case.data
    table = pd.DataFrame({"speech": list(X), "row": range(len(X))}, np.arange(len(X))[::-1])
    steps = _as_far_as_a_table(case)
    columns = ColumnTransformer([("sound", steps, "speech"), ("other", "passthrough", ["row"])])
    columns.set_output(transform="pandas")
    for result in (columns.fit_transform(table, y), columns.transform(table)):
        assert result.index.equals(table.index)
        assert list(result.columns) == list(columns.get_feature_names_out())
        plain = copy.deepcopy(columns["sound"]).set_output(transform="default").transform(list(X))
        assert_same({"X": result.to_numpy()}, {"X": np.c_[plain, table["row"]]})


@check
def pandas_columns_are_the_pipelines_names(case):
    if not hasattr(case.fitted, "transform"):
        return
    pipeline = Pipeline([*_as_far_as_a_table(case).steps, ("scale", StandardScaler())])
    names = list(clone(pipeline).fit(*case.data).get_feature_names_out())
    assert list(pipeline.set_output(transform="pandas").fit_transform(*case.data)) == names
    assert list(pipeline.transform(case.data[0])) == list(pipeline.get_feature_names_out()) == names


def _as_far_as_a_table(case):
    """A Pipeline that starts with the transformer, and needs no rate from its input."""
    X = case.data[0]
    steps, result = [case.fresh()], case.fitted.transform(X[:2])
    if isinstance(result, Sequences):
        steps += [MFCCTransformer()] * (result[0].ndim == 1) + [TimePooling(2)]
    pipeline = make_pipeline(*steps)
    rates = [name for name in pipeline.get_params() if name.endswith("sample_rate")]
    return pipeline.set_params(**dict.fromkeys(rates, X.rate))


@check
def scores_with_metadata_routing_on(case):
    if hasattr(case.fitted, "score"):
        with sklearn.config_context(enable_metadata_routing=True):
            routed = make_pipeline(case.fitted).score(*case.data)
        assert routed == case.fitted.score(*case.data)


@check
def learns_inside_a_grid_search(case):
    X, y = case.data
    steps = [case.fresh()]
    if not _scores(case):
        X, y = make_corpus(case.takes, case.y or "labels")
        result = case.fitted.transform(X)
        if isinstance(result, Sequences):
            steps += [FunctionTransformer(_summarise)]
        steps += [StandardScaler(), SVC(C=10)]
        if case.y not in (None, "labels"):
            assert len(make_pipeline(*steps[:-1]).fit_transform(X, y)) == len(X)
            return
    search = GridSearchCV(make_pipeline(*steps), {}, cv=GroupKFold(2), error_score="raise")
    assert search.fit(X, y, groups=X.speakers).best_score_ > 0.6
    if case.y == "transcripts":
        assert not is_classifier(case.estimator)


def _scores(case):
    return case.y is not None and hasattr(case.estimator, "score")


def _summarise(X):
    rows = []
    for item in X:
        if item.ndim == 1:
            bands = np.array_split(np.abs(np.fft.rfft(item, 4096)) ** 2, 8)
            rows.append(np.log([band.sum() for band in bands]))
        else:
            middle = item[len(item) // 3 : -len(item) // 3]
            rows.append(np.concatenate([middle.mean(axis=0), middle.std(axis=0)]))
    return np.array(rows)
