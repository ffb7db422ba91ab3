"""The one check of y: one label per sample, or one array of labels per utterance."""

from typing import Any, Literal

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import check_array, column_or_1d
from sklearn.utils.multiclass import check_classification_targets, is_multilabel

from .normalization import normalize_text
from .params import is_missing
from .sequences import Sequences
from .spelling import fold
from .types import Array

TargetKind = Literal["labels", "frame_labels", "transcripts"]

# So few different phrases are always classes; and names of classes average no more words than this.
_FEW_PHRASES, _WORDS_IN_A_NAME = 5, 3


def target_kind(y: Any, frames: Sequences, *, has_lexicon: bool = False) -> TargetKind:
    """What y holds for these utterances. With a lexicon, any string is a transcript."""
    entries = _entries(y, len(frames))
    if all(np.ndim(entry) == 0 for entry in entries):
        is_text = all(isinstance(entry, str) for entry in entries)
        return "transcripts" if is_text and (has_lexicon or _is_running_text(entries)) else "labels"
    is_text = all(isinstance(each, str) for entry in entries for each in np.ravel(entry)[:1])
    # Frame labels of slightly wrong lengths must not pass for words, which last several frames.
    few = 2 * sum(map(np.size, entries)) <= frames.lengths.sum()
    return "transcripts" if is_text and few else "frame_labels"


def check_labels(y: Any, n_samples: int) -> Array:
    """Return one class label per sample."""
    require_y(y)
    if isinstance(y, list | tuple) or getattr(y, "dtype", None) == np.dtype(object):
        lengths = {np.size(entry) for entry in y}
        if len(lengths) > 1:
            raise ValueError(
                "y must hold one label per sample, but it holds lists. For word lists use "
                "HybridHMMDecoder; for frame labels, a frame classifier such as "
                "FrameMLPClassifier; for several labels each, MultiLabelBinarizer."
            )
        for index, entry in enumerate(y):
            if is_missing(entry):  # among strings, NaN would become the class "nan"
                raise ValueError(
                    f"y[{index}] is {entry}, but y may hold no NaN or None. Give that sample a "
                    "label, or leave it out."
                )
    if n_samples == 1 and (label := np.asarray(y)).shape == (1,) and label.dtype.kind in "biuU":
        return label  # scikit-learn's checks would cost more than learning from it
    labels = column_or_1d(y, warn=True)
    _require_count(len(labels), n_samples)
    labels = check_array(labels, ensure_2d=False, dtype=None, input_name="y")
    _refuse_sentences(labels)
    check_classification_targets(labels)
    return labels


def label_matrix(y: Any, n_samples: int) -> Array | None:
    """Return y as floats if it is a matrix of 0 and 1 with a column for each of several labels."""
    if isinstance(y, list | tuple) and len({np.size(entry) for entry in y}) > 1:
        return None
    if not is_multilabel(y):
        return None
    matrix = check_array(y.toarray() if issparse(y) else y, dtype=np.float32, input_name="y")
    _require_count(len(matrix), n_samples)
    if not np.isin(matrix, (0, 1)).all():
        raise ValueError("A multilabel y must hold only 0 and 1, as MultiLabelBinarizer gives.")
    return matrix


def check_frame_labels(y: Any, frames: Sequences) -> Array:
    """Return the labels of all frames, end to end."""
    arrays = [np.asarray(entry) for entry in _entries(y, len(frames))]
    for index, (labels, length) in enumerate(zip(arrays, frames.lengths, strict=True)):
        if labels.shape != (length,):
            raise ValueError(
                f"The labels of {frames._name(index)} have shape {labels.shape}, but it has "
                f"{length} frames. Give one label for each frame, or one for each utterance."
            )
    labels = np.concatenate(arrays)
    return check_labels(labels, len(labels))


def encode_classes(labels: Array) -> tuple[Array, Array]:
    """Return the sorted classes, and each label's index among them."""
    classes = np.unique(labels)
    if len(classes) < 2:
        raise ValueError(
            f"y holds only one class, {classes.tolist()[0]!r}; a classifier needs at least two. "
            "If the data is sorted by class, shuffle or stratify the split."
        )
    return classes, classes.searchsorted(labels)  # a third of the memory of unique's inverse


def _entries(y: Any, n_utterances: int) -> list[Any]:
    require_y(y)
    if getattr(y, "shape", ())[1:] == (1,):
        y = column_or_1d(y)
    entries = list(y.to_numpy() if hasattr(y, "to_numpy") else y)
    _require_count(len(entries), n_utterances)
    return entries


def require_y(y: Any, owner: str = "This estimator", advice: str = "") -> None:
    if y is None:
        raise ValueError(f"{owner} requires y to be passed, but the target y is None.{advice}")


def _require_count(n_targets: int, n_samples: int) -> None:
    if n_targets != n_samples:
        raise ValueError(
            f"Found inconsistent numbers of samples: X has {n_samples} and y has {n_targets}."
        )


def _phrases(labels: list[Any]) -> set[str]:
    return {label for label in set(labels) if len(str(label).split()) > 1}


def _are_sentences(labels: list[Any]) -> bool:
    # Phrases such as "lights on" recur, as classes do; sentences do not.
    return len(_phrases(labels)) > max(len(labels) / 2, _FEW_PHRASES)


def _is_running_text(labels: list[str]) -> bool:
    """Whether these strings seldom recur, are long, or join a few words in many ways.

    Each is a property of the whole, so that one odd label changes nothing and folds agree.
    """
    if not _phrases(labels):
        return False
    # Capitals and punctuation must not make a few words look like many.
    plain = {each: tuple(map(fold, normalize_text(each).split())) for each in set(labels)}
    words = {word for text in plain.values() for word in text}
    return (
        _are_sentences(labels)
        or sum(len(label.split()) for label in labels) > _WORDS_IN_A_NAME * len(labels)
        or len({plain[each] for each in _phrases(labels)}) > max(len(words), _FEW_PHRASES)
    )


def _refuse_sentences(labels: Array) -> None:
    if isinstance(labels[0], str) and _are_sentences(labels.tolist()):
        raise ValueError(
            f"y holds sentences, such as {min(_phrases(labels.tolist()))!r}, and each would "
            "become a class. To recognise word sequences use HybridHMMDecoder."
        )
