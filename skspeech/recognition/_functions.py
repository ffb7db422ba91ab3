"""Reaching a recogniser inside a Pipeline, a search or ``Augmented``."""

import copy
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from .._core.docstrings import documented
from .._core.spans import Span
from .._core.types import Utterances
from ._decoding import DecoderMixin
from ._results import Alignment, Hypothesis

_MODEL = """model : estimator
    A fitted decoder, alone or at the end of a Pipeline, a parameter search or ``Augmented``.
X : utterances
    What ``model`` takes, of any length."""


@documented(_MODEL, like=DecoderMixin.decode)
def decode(model: Any, X: Utterances, *, n_best: int = 1) -> list[Hypothesis]:
    """Recognise words, with their times, scores and confidences.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skspeech import FrameGMMClassifier, HybridHMMDecoder, MFCCTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.recognition import decode
    >>> X, y = make_spoken_digits(30, n_classes=2, return_X_y=True)
    >>> asr = make_pipeline(MFCCTransformer(), HybridHMMDecoder(FrameGMMClassifier())).fit(X, y)
    >>> word = decode(asr, X[:1])[0].words[0]
    >>> word.label == y[0], 0 < word.start < word.end
    (True, True)
    """
    recogniser, X = reach(model, X, "decode")
    return recogniser.decode(X, n_best=n_best)


@documented(_MODEL, like=DecoderMixin.align)
def align(model: Any, X: Utterances, y: Any) -> list[Alignment]:
    """Find when each word, phone and state of the transcripts is spoken.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skspeech import FrameGMMClassifier, HybridHMMDecoder, MFCCTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.recognition import align
    >>> digits = make_spoken_digits(30, n_classes=2)
    >>> decoder = HybridHMMDecoder(FrameGMMClassifier(), lexicon=digits.lexicon)
    >>> asr = make_pipeline(MFCCTransformer(), decoder).fit(digits.data, digits.target)
    >>> one = digits.data[digits.target == "one"][:1]
    >>> [phone.label for phone in align(asr, one, ["one"])[0].phones if phone.label != "<sil>"]
    ['W', 'AH', 'N']
    """
    recogniser, X = reach(model, X, "align")
    return recogniser.align(X, y)


@documented(_MODEL, like=DecoderMixin.spot)
def spot(
    model: Any, X: Utterances, keywords: Any, *, min_confidence: float = 0.5
) -> list[list[Span]]:
    """Find keywords in running speech, whatever else is said.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skspeech import FrameGMMClassifier, HybridHMMDecoder, MFCCTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.recognition import spot
    >>> X, y = make_spoken_digits(40, n_classes=3, n_words=3, return_X_y=True)
    >>> asr = make_pipeline(MFCCTransformer(), HybridHMMDecoder(FrameGMMClassifier())).fit(X, y)
    >>> [len(hits) for hits in spot(asr, X[:4], ["two"])] == [text.count("two") for text in y[:4]]
    True
    """
    recogniser, X = reach(model, X, "spot")
    return recogniser.spot(X, keywords, min_confidence=min_confidence)


def adapt(model: Any, X: Utterances, y: Any = None, *, method: Any = None) -> Any:
    """Return a copy of a model whose recogniser is adapted to one speaker.

    Parameters
    ----------
    model : estimator
        A fitted decoder or ``HybridHMMClassifier``, alone or at the end of a Pipeline, a
        parameter search or ``Augmented``. It is unchanged.
    X : utterances
        The speaker's utterances, as ``model`` takes them.
    y : array-like of shape (n_utterances,), optional
        What they say. By default, what the model recognises in them.
    method : {"fmllr", "input", "output", "all"} or a list of them, optional
        See :meth:`HybridHMMDecoder.adapt`.

    Returns
    -------
    estimator
        A model of the same kind, which shares the other steps with ``model``.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skspeech import FrameGMMClassifier, HybridHMMDecoder, MFCCTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.recognition import adapt
    >>> X, y = make_spoken_digits(48, n_classes=2, return_X_y=True)
    >>> new = X.speakers == X.speakers[0]
    >>> decoder = HybridHMMDecoder(FrameGMMClassifier(), adaptation="fmllr")
    >>> asr = make_pipeline(MFCCTransformer(), decoder)
    >>> adapt(asr.fit(X[~new], y[~new]), X[new], y[new]).score(X[new], y[new])
    1.0
    """
    if hasattr(model, "adapt") and not isinstance(model, FrozenEstimator):
        return model.adapt(X, y, method=method)
    inner, X = _step_in(model, X, "adapt")
    adapted = adapt(inner, X, y, method=method)
    if isinstance(model, FrozenEstimator):
        return FrozenEstimator(adapted)
    result = copy.copy(model)
    if isinstance(model, Pipeline):
        result.steps = [*model.steps[:-1], (model.steps[-1][0], adapted)]
    else:
        setattr(result, _wrapped_name(model, "adapt"), adapted)
    return result


def reach(model: Any, X: Utterances, method: str) -> tuple[Any, Utterances]:
    """The recogniser in a model that has this method, and X as it takes it."""
    while not hasattr(model, method) or isinstance(model, FrozenEstimator):
        model, X = _step_in(model, X, method)
    return model, X


def _step_in(model: Any, X: Utterances, method: str) -> tuple[Any, Utterances]:
    """The estimator inside a wrapper, and X as that takes it."""
    if isinstance(model, FrozenEstimator):
        return model.estimator, X
    if not isinstance(model, Pipeline):
        return getattr(model, _wrapped_name(model, method)), X
    for _, step in model.steps[:-1]:
        if step is not None and not isinstance(step, str):
            X = step.transform(X)
    return model.steps[-1][1], X


def _wrapped_name(model: Any, method: str) -> str:
    if hasattr(model, "fit"):
        check_is_fitted(model)
    for name in ("best_estimator_", "estimator_"):
        if hasattr(model, name) and not getattr(model, "_is_recogniser", False):
            return name
    raise TypeError(
        f"{method} needs a HybridHMMDecoder or another recogniser that has it, alone or at the "
        f"end of a Pipeline, a refitted search or Augmented; found {type(model).__name__}."
    )
