"""What an evaluation is to predict, what it holds out, and how it scores."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.metrics import check_scoring
from sklearn.model_selection import check_cv
from sklearn.utils import Tags, check_array

from .._core.containers import per_utterance
from .._core.labels import check_labels, encode_classes, target_kind
from .._core.params import check_integer
from .._core.sequences import Sequences
from .._core.transcripts import transcript_texts
from .._core.types import Array, Utterances
from .._core.validation import check_audio
from ..metrics import wer_scorer

Fold = tuple[Array, Array]

_MOST_FOLDS, _USUAL_FOLDS = 10, 5
_MOST_LEFT_OUT = 100
# Speakers' scores are not independent, as each also trains the others' models. Near chance that
# about doubles the variance, and triples it if each speaker has one target. These factors on the
# standard error are checked by benchmarks/false_alarms.py.
_WIDENING, _WIDENING_FOR_TRAITS = 1.5, 1.75


def check_task(
    name: str, candidates: Any, X: Utterances, y: Any, groups: Any, scoring: Any
) -> Sequences:
    """Return X as audio, having checked all that can be before any of it is read."""
    if not isinstance(candidates, Mapping) or not candidates:
        raise ValueError(f"{name} must be a dict with one or more by name; got {candidates!r}.")
    if isinstance(scoring, list | tuple | set | dict):
        raise ValueError(f"scoring must be one name or callable; got {scoring!r}.")
    audio = check_audio(X)
    if y is None or len(y) != len(audio):
        found = "is None" if y is None else f"has {len(y)}"
        raise ValueError(f"X has {len(audio)} utterances, but y {found}.")
    per_utterance("groups", groups, len(audio))
    return audio


def folds_of(cv: Any, audio: Sequences, y: Any, groups: Any, stratify: bool) -> list[Fold]:
    """The indices to train and to test on, for anything that scikit-learn takes as ``cv``."""
    indices = np.arange(len(audio))
    splits = check_cv(cv, y, classifier=stratify).split(audio, y, groups)
    if not (folds := [(indices[train], indices[test]) for train, test in splits]):
        raise ValueError("cv gives no split. A generator of splits can be used only once.")
    return folds


class Task:
    """``kind`` is "classifier", "regressor" or "recogniser", and ``units`` numbers the speakers."""

    def __init__(self, audio: Sequences, y: Any, groups: Any, estimator: Any, scoring: Any) -> None:
        self.estimator, self.scoring = estimator, scoring
        self.kind, self.y = _read_targets(y, audio, estimator)
        self.is_classes = self.kind == "classifier"
        self.classes = np.unique(self.y) if self.is_classes else np.empty(0)
        self.notes: list[str] = []
        self._read_units(audio, audio.speakers if groups is None else groups)
        # As with a diagnosis or an age, or where each recording is its own unit.
        self._has_one_target = (
            len(set(zip(self.y, self.units, strict=True))) == self.units.max() + 1
        )
        is_trait = self._has_one_target and self.unit != "recordings"
        self.widening = _WIDENING_FOR_TRAITS if is_trait else _WIDENING
        defaults = {"classifier": "accuracy", "regressor": "r2", "recogniser": "word_accuracy"}
        name = scoring or defaults[self.kind]
        self.score_name = name if isinstance(name, str) else "score"
        self._scorer = _SCORERS.get(self.score_name) or check_scoring(scoring=name)

    def folds(self, cv: Any, X: Any, among: Array) -> list[Fold]:
        """Folds of X, which holds these utterances."""
        y, units = self.y[among], self.units[among]
        if cv is not None and not np.isscalar(cv):
            return folds_of(cv, X, y, units, self.is_classes)
        units = np.unique(units if np.ptp(units) else among, return_inverse=True)[1]
        sizes = np.bincount(units)
        ranks = np.bincount(units, np.unique(y, return_inverse=True)[1]) / sizes
        if cv is None and self._has_one_target:
            # Leaving out one speaker alone would tilt the rest against that speaker's target.
            cv = int(np.clip(len(sizes) // max(len(self.classes), 2), 2, _USUAL_FOLDS))
        elif cv is None:
            is_cheap = len(sizes) <= _MOST_FOLDS and self.kind != "recogniser"
            cv = len(sizes) if is_cheap else _USUAL_FOLDS
        n_folds = min(check_integer("cv", cv, at_least=2), len(sizes))
        # Dealt in the order of their mean target, so that each fold gets its share of each class.
        order = np.lexsort([np.random.default_rng(0).random(len(sizes)), ranks])
        fold_of = (np.argsort(order) % n_folds)[units]
        return [(np.where(fold_of != k)[0], np.where(fold_of == k)[0]) for k in range(n_folds)]

    def responses(self, model: Any, features: Any) -> dict[str, Array]:
        """A model's predictions, and whatever else a scorer may ask it for."""
        responses = {"predict": np.asarray(model.predict(features))}
        if self.is_classes and self.scoring is not None:
            if hasattr(model, "decision_function") and len(model.classes_) == len(self.classes):
                responses["decision_function"] = model.decision_function(features)
            if hasattr(model, "predict_proba"):
                to_all_classes = model.classes_[:, None] == self.classes
                responses["predict_proba"] = model.predict_proba(features) @ to_all_classes
        return responses

    def score(self, responses: dict[str, Array], tested: Array) -> tuple[float, Array]:
        """The score of the responses to these utterances, and that without each unit in turn."""
        replay, y = _Replay(self, responses), self.y[tested]
        blocks = np.unique(self.units[tested], return_inverse=True)[1] % _MOST_LEFT_OUT
        subsets = (np.flatnonzero(blocks != block) for block in range(-1, blocks.max() + 1))
        score, *left_out = (float(self._scorer(replay, kept, y[kept])) for kept in subsets)
        return score, np.array(left_out)

    def _read_units(self, audio: Sequences, groups: Any) -> None:
        are_speakers = audio.speakers is None or list(groups) == list(audio.speakers)
        self.unit = "speakers" if are_speakers else "groups"
        if groups is None or len(set(groups)) == 1:
            cause = "The speakers are unknown" if groups is None else "There is only one speaker"
            self.notes.append(f"{cause}, so the scores may not hold for new voices.")
            groups = np.arange(len(audio)) if audio.ids is None else audio.ids
            self.unit = "recordings"
        self.units = np.unique(np.asarray(groups).astype(str), return_inverse=True)[1].ravel()
        if not self.is_classes:
            return
        spread = Counter(label for label, _ in set(zip(self.y.tolist(), self.units, strict=True)))
        lonely = sorted(label for label, count in spread.items() if count == 1)
        if len(spread) - len(lonely) < 2:
            raise ValueError(
                f"The class {lonely[0]!r} occurs in only one of the {self.unit}, so it cannot be "
                "learned from some and tested on others. To tell speakers apart, give their "
                "sessions as groups. To predict numbers, give them as floats."
            )
        if lonely:
            self.notes.append(
                f"{len(lonely)} class(es), such as {lonely[0]!r}, occur in only one of the "
                f"{self.unit}, so no candidate can get them right."
            )


def _read_targets(y: Any, audio: Sequences, estimator: Any) -> tuple[str, Array]:
    if estimator is None:
        is_words = target_kind(y, audio) != "labels"
        is_numbers = not is_words and np.asarray(y).dtype.kind == "f" and len(np.unique(y)) > 2
    else:
        is_numbers = is_regressor(estimator)
        is_words = not is_numbers and not is_classifier(estimator)
    if is_words:
        return "recogniser", np.array(transcript_texts(y, "y"), object)
    if is_numbers:
        return "regressor", check_array(y, ensure_2d=False, input_name="y").reshape(len(audio))
    encode_classes(labels := check_labels(y, len(audio)))
    return "classifier", labels


_SCORERS: dict[str, Callable[..., Any]] = {
    "accuracy": lambda model, X, y: np.mean(model.predict(X) == y),  # without a hundred checks
    "word_accuracy": lambda model, X, y: 1 + wer_scorer(model, X, y),
}


class _Replay(BaseEstimator):
    """Answers for indices with the held-out responses, so that any scorer can judge any subset."""

    def __init__(self, task: Task, responses: dict[str, Array]) -> None:
        self.task, self.responses, self.classes_ = task, responses, task.classes
        for method, values in responses.items():
            setattr(self, method, lambda indices, values=values: values[indices])
            getattr(self, method).__name__ = method  # scorers go by it

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.estimator_type = self.task.kind
        return tags
