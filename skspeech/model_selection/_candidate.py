"""One candidate of a comparison: its features, its run in a fold, and its speed."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from functools import reduce
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import check_array, get_tags

from .._core.containers import take
from .._core.sequences import Sequences
from .._core.types import Array
from .._core.validation import as_sequences, holds_utterances
from ..frontends._base import FrontEnd, front_ends_of
from ..preprocessing import CMVN, Cepstra, Deltas, FrameStacker, FrameUnion, FrameWise
from ..recognition import FrameGMMClassifier, HybridHMMDecoder
from ._probe import fit_probe, poolings, steps_of_probe
from ._task import Fold, Task

_INNER_FOLDS = 3
_MIXTURE_WIDTH = 13


class Run(NamedTuple):
    """One fold: the candidate's fitted steps, those of an unfitted learner, and the answers."""

    fitted: list[Any]
    learner: list[Any]
    responses: dict[str, Array]
    setting: Any = None


class _Pooled(NamedTuple):
    """The default learner's input: the poolings side by side, and where each ends."""

    table: Array
    ends: list[int]
    frame_width: int


class Candidate:
    """Its ``fixed`` leading steps learn nothing and run once. Each fold fits the ``learned``."""

    def __init__(self, name: Any, transformer: Any, task: Task) -> None:
        steps = _steps(transformer)
        if not steps or not all(hasattr(s, "transform") and not isinstance(s, type) for s in steps):
            raise ValueError(
                f"The candidate {name!r} must be a transformer such as MFCCTransformer(), or a "
                "Pipeline of them. Pass a learner as estimator, and wrap a function in "
                "FunctionTransformer."
            )
        self.name, self.task, self.steps = name, task, clone(steps)
        n_fixed = [*map(_learns, steps), True].index(True)
        self.fixed, self.learned = self.steps[:n_fixed], self.steps[n_fixed:]
        self.is_probed = task.estimator is None and task.kind != "recogniser"
        self.features: Any = None

    def prepared(self, audio: Sequences) -> "Candidate":
        """A copy with the features that all folds share."""
        with self._named():
            features: Any = audio
            for step in self.fixed:
                features = step.fit(features).transform(features)
            if len(features) != len(audio):
                raise ValueError(
                    f"The features number {len(features)} for {len(audio)} utterances."
                )
            if self.is_probed and not self.learned:
                features = _pool(features)[0]
            elif holds_utterances(features):
                features = as_sequences(features)
        prepared = copy(self)
        prepared.features = features
        return prepared

    def run(self, fold: Fold) -> Run:
        task, features, (train, test) = self.task, self.features, fold
        y, fitted = task.y[train], clone(self.learned)
        with self._named():
            if isinstance(features, _Pooled):
                known, new = (features._replace(table=features.table[rows]) for rows in fold)
            else:
                known, new = take(features, train), take(features, test)
                for step in fitted:
                    known, new = make_pipeline(step).fit_transform(known, y), step.transform(new)
                if self.is_probed:
                    known, new = _pool(known, new)
            if self.is_probed:
                inner = task.folds(_INNER_FOLDS, None, train)
                model, setting = fit_probe(known.table, known.ends, y, inner, task.is_classes)
                learner = steps_of_probe(setting, known.frame_width, len(task.y), task.is_classes)
                return Run(fitted, learner, task.responses(model, new.table), setting)
            learner = self._learner(_frame_width(known))
            model = make_pipeline(*clone(learner))
            if _is_search(model[-1]):  # it should keep speakers apart too
                model[-1].cv = task.folds(model[-1].cv or _INNER_FOLDS, known, train)
            return Run(fitted, learner, task.responses(model.fit(known, y), new))

    def seconds_for(self, sample: Sequences, run: Run) -> float:
        """The CPU time of the features, with the memory off."""
        steps = [*self.fixed, *run.fitted]
        for front_end in (each for step in steps for each in front_ends_of(step)):
            front_end.set_params(memory=None, n_jobs=None, verbose=0)
        times: list[float] = []
        while len(times) < 3 and sum(times) < 0.1:
            start = time.process_time()
            reduce(lambda data, step: step.transform(data), steps, sample)
            times.append(time.process_time() - start)
        return max(min(times), 1e-4)

    def _learner(self, frame_width: int) -> list[Any]:
        """The steps of the user's learner, or of the default recogniser."""
        if (estimator := self.task.estimator) is None:
            # Diagonal mixtures would be unfair to bands that are not decorrelated.
            axes = FrameWise(PCA(min(frame_width, _MIXTURE_WIDTH), random_state=0))
            decoder = HybridHMMDecoder(FrameGMMClassifier(), lexicon="letters", random_state=0)
            return [CMVN(), axes, Deltas(), decoder]
        first = _steps(estimator)[0]
        first = _steps(first.estimator)[0] if _is_search(first) else first
        takes_any = get_tags(first).input_tags.three_d_array or type(first) is FunctionTransformer
        pooling = [make_union(*poolings(frame_width))] if frame_width and not takes_any else []
        return [*pooling, *_steps(estimator)]

    @contextmanager
    def _named(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            error.add_note(f"This happened with the candidate {self.name!r}.")
            raise


def _steps(estimator: Any) -> list[Any]:
    if type(estimator) is Pipeline:
        return [each for _, step in estimator.steps for each in _steps(step)]
    return [] if estimator in (None, "passthrough", "drop") else [estimator]


def _learns(step: Any) -> bool:
    if isinstance(step, FrameUnion):
        return any(_learns(each) for _, part in step.transformer_list for each in _steps(part))
    is_fixed = isinstance(step, FrontEnd | Cepstra | Deltas | FrameStacker)
    return not is_fixed and get_tags(step).requires_fit


def _is_search(estimator: Any) -> bool:
    return all(hasattr(estimator, name) for name in ("estimator", "cv", "refit"))


def _frame_width(features: Any) -> int:
    """The number of features in a frame, or 0 for a table."""
    return as_sequences(features)[0].shape[-1] if holds_utterances(features) else 0


def _pool(first: Any, *others: Any) -> list[_Pooled]:
    width = _frame_width(first)
    steps = [each.fit(first) for each in poolings(width)] if width else [FunctionTransformer()]
    pooled = []
    for features in (first, *others):
        parts = [check_array(step.transform(features), dtype=np.float64) for step in steps]
        ends = np.cumsum([part.shape[1] for part in parts]).tolist()
        pooled.append(_Pooled(np.hstack(parts), ends, width))
    return pooled
