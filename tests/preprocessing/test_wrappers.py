import numpy as np
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, KBinsDiscretizer, StandardScaler

from skspeech import CMVN, Deltas, FrameUnion, FrameWise, TimePooling
from tests.conformance.data import make_corpus

X, LABELS = make_corpus("frames", "labels")
TABLE = np.vstack(list(X)).astype(np.float64)


def test_framewise_equals_the_transformer_on_stacked_frames():
    result = FrameWise(PCA(3)).fit_transform(X)
    np.testing.assert_allclose(np.vstack(list(result)), PCA(3).fit_transform(TABLE), atol=1e-5)


def test_frame_labels_stand():
    labels = make_corpus("frames", "frame_labels")[1]
    expected = LinearDiscriminantAnalysis().fit_transform(TABLE, np.concatenate(labels))
    result = FrameWise(LinearDiscriminantAnalysis()).fit_transform(X, labels)
    np.testing.assert_allclose(np.vstack(list(result)), expected, atol=1e-4)


def test_labels_become_states_also_for_a_nested_learner():
    inner = make_pipeline(StandardScaler(), LinearDiscriminantAnalysis())
    assert len(FrameWise(inner, n_states=4).fit(X, LABELS).estimator_.classes_) == 3 * 4
    with pytest.raises(ValueError, match="requires y"):
        FrameWise(inner).fit(X)


def test_frozen_and_unsupervised_transformers_ignore_y():
    frozen = FrozenEstimator(LinearDiscriminantAnalysis().fit(TABLE, np.arange(len(TABLE)) % 3))
    assert FrameWise(frozen).fit_transform(X)[0].shape[1] == 2
    assert FrameWise(PCA(2)).fit_transform(X, np.linspace(0, 1, len(X)))[0].shape[1] == 2


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_sparse_output_becomes_frames():
    one_hot = FrameWise(KBinsDiscretizer(2, strategy="uniform")).fit_transform(X)
    np.testing.assert_array_equal(one_hot[0].sum(axis=1), TABLE.shape[1])


def test_union_joins_features_and_reaches_nested_parameters():
    union = FrameUnion([("norm", CMVN()), ("slope", Deltas()), ("spare", CMVN())])
    changed = clone(union).set_params(slope__order=1, norm="passthrough", spare="drop")
    expected = np.hstack([X[2], Deltas(1).fit_transform(X)[2]])
    np.testing.assert_array_equal(changed.fit_transform(X)[2], expected)
    assert changed.get_feature_names_out()[[0, -1]].tolist() == ["norm__x0", "slope__delta_x5"]
    assert union.get_params()["slope__order"] == 2


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (TimePooling(), "FeatureUnion"),
        (FunctionTransformer(lambda X: X.with_items(X, 50)), "frame_shift"),
        (FunctionTransformer(lambda X: X.with_items(item[1:] for item in X)), "utt-00"),
    ],
)
def test_union_refuses_frames_that_do_not_line_up(other, message):
    with pytest.raises(ValueError, match=message):
        FrameUnion([("one", CMVN()), ("other", other)]).fit_transform(X)


@pytest.mark.parametrize(
    "pairs", [[], [CMVN()], [("a", CMVN()), ("a", CMVN())], [("a__b", CMVN())]]
)
def test_union_refuses_a_bad_list(pairs):
    with pytest.raises(ValueError, match="transformer_list"):
        FrameUnion(pairs).fit(X)


def test_union_takes_a_frozen_transformer():
    frozen = FrozenEstimator(FrameWise(PCA(2)).fit(X[:3]))
    joined = FrameUnion([("frozen", frozen), ("raw", "passthrough")]).fit_transform(X)
    np.testing.assert_array_equal(joined[5][:, :2], frozen.transform(X)[5])


def test_feature_union_does_not_join_along_time():
    # Newer versions of scikit-learn refuse the shape before Sequences can give its advice.
    with pytest.raises((TypeError, ValueError), match=r"FrameUnion|expected 2 dimensions"):
        make_union(CMVN(), CMVN()).fit_transform(X[[0, 0]])
