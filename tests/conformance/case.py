"""One estimator under test, with data that suits it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.base import clone

from skspeech import Sequences

from .data import make_corpus

METHODS = ("transform", "predict", "predict_proba", "decision_function", "predict_frame_proba")


@dataclass
class Case:
    """A small, seeded estimator.

    ``takes`` is "audio", "frames" or "scores". ``y`` is None, "labels", "transcripts",
    "frame_labels", "values" or "frames". ``label`` tells apart two cases of one class.
    """

    estimator: object
    takes: str
    y: str | None = None
    label: str = ""

    @property
    def name(self):
        return "-".join(filter(None, [type(self.estimator).__name__, self.y, self.label]))

    @cached_property
    def data(self):
        return make_corpus(self.takes, self.y)

    @cached_property
    def fitted(self):
        return self.fresh().fit(*self.data)

    def fresh(self):
        return clone(self.estimator)


def outputs(estimator, X, methods=METHODS):
    """What each method gives, as one array per utterance."""
    results = {}
    for method in methods:
        if hasattr(estimator, method):
            results[method] = [np.asarray(item) for item in getattr(estimator, method)(X)]
            assert len(results[method]) == len(X), method
    assert results
    return results


def assert_same(first, second):
    """Outputs agree, beyond float32 rounding."""
    assert first.keys() == second.keys()
    for method in first:
        for one, other in zip(first[method], second[method], strict=True):
            if one.dtype.kind == "f":
                tolerance = 1e-4 * max(np.abs(other).max(), 1e-6)
                np.testing.assert_allclose(one, other, rtol=1e-4, atol=tolerance, err_msg=method)
            else:
                np.testing.assert_array_equal(one, other, err_msg=method)


def replaced(X, index, item):
    """X with one utterance replaced."""
    items = list(X)
    items[index] = item
    return Sequences(items, X.rate, ids=X.ids, speakers=X.speakers)
