"""Embeddings, several labels and numbers from the time-delay network."""

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from scipy.special import log_softmax
from sklearn.base import clone
from sklearn.metrics import r2_score
from sklearn.model_selection import cross_val_score

from skspeech import MFCCTransformer, MultiStateTDNNClassifier, TDNNClassifier
from skspeech.networks import TDNNRegressor
from tests.conformance.data import WORDS, make_corpus

SMALL = {
    "hidden_layer_sizes": (16, 16),
    "n_blocks": 1,
    "learning_rate_init": 0.02,
    "random_state": 0,
}


def several_words(seed):
    X, transcripts = make_corpus("frames", "transcripts", seed)
    return X, np.array([[word in each for word in WORDS] for each in transcripts], dtype=int)


def test_the_embedding_is_what_the_output_layer_reads(words):
    X, y = words
    net = TDNNClassifier(max_iter=2, random_state=0)
    embeddings, last = net.fit_transform(X, y), net.layer_activations(X)[-1]
    np.testing.assert_allclose(embeddings, [[*a.mean(0), *a.max(0)] for a in last], atol=1e-4)
    scores = embeddings @ net.weights_["output.coef"] + net.weights_["output.intercept"]
    np.testing.assert_allclose(log_softmax(scores, axis=1), net.predict_log_proba(X), atol=1e-5)


@pytest.mark.parametrize("container", [np.asarray, np.ndarray.tolist, pd.DataFrame, csr_array])
def test_several_labels_at_once(container):
    (X, y), (other, truth) = several_words(0), several_words(1)
    net = TDNNClassifier(max_iter=40, **SMALL).fit(X, container(y), X_val=other, y_val=truth)
    assert net.multilabel_ and net.score(other, truth) > 0.9
    proba = net.predict_proba(other)
    loss = -np.log(np.where(truth, proba, 1 - proba)).mean()
    assert loss == pytest.approx(net.validation_loss_curve_[-1], rel=1e-3)


def test_several_labels_in_scikit_learns_tools():
    net = TDNNClassifier(max_iter=40, early_stopping=True, **SMALL)
    assert cross_val_score(net, *several_words(0), cv=2, scoring="average_precision").min() > 0.9


def test_bad_matrices_of_labels_are_explained():
    X, y = several_words(0)
    with pytest.raises(ValueError, match="only 0 and 1"):
        TDNNClassifier().fit(X, 2 * y - 1)
    with pytest.raises(ValueError, match="no class_weight"):
        TDNNClassifier(class_weight="balanced").fit(X, y)
    with pytest.raises(ValueError, match="3 columns"):
        TDNNClassifier().fit(X, y, X_val=X, y_val=y[:, :2])
    with pytest.raises(ValueError, match="MultiLabelBinarizer"):
        TDNNClassifier().fit(X, [np.flatnonzero(row).tolist() for row in y])
    with pytest.raises(ValueError, match="1d array"):
        MultiStateTDNNClassifier().fit(X, y)


def test_the_noise_and_the_level_of_real_speech_by_an_unseen_speaker(fsdd):
    rng = np.random.default_rng(0)
    y = rng.uniform([0, -30], [25, 0], (len(fsdd.data), 2))
    audio = [
        (samples / samples.std() + rng.normal(0, 10 ** (-snr / 20), len(samples))) * 10 ** (dB / 20)
        for samples, (snr, dB) in zip(fsdd.data, y, strict=True)
    ]
    X, unseen = (
        MFCCTransformer().fit_transform(fsdd.data.with_items(audio)),
        fsdd.speakers == "theo",
    )
    estimates = TDNNRegressor(max_iter=30, **SMALL).fit(X[~unseen], y[~unseen]).predict(X[unseen])
    assert (r2_score(y[unseen], estimates, multioutput="raw_values") > [0.7, 0.9]).all()


def test_the_units_of_the_target_do_not_matter():
    X, y = make_corpus("frames", "values")
    net = TDNNRegressor(max_iter=5, **SMALL)
    shifted = clone(net).fit(X, 1e9 + 0.25 * y).predict(X)
    np.testing.assert_allclose(4 * (shifted - 1e9), net.fit(X, y).predict(X), atol=0.01)
    assert net.fit(X, y[:, None]).predict(X).shape == (len(X), 1)
