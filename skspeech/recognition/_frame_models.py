"""One way to train and run any classifier on frames."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.ndimage import uniform_filter1d
from sklearn.base import clone
from sklearn.utils import get_tags

from .._core.activity import DEFAULT_FRAME_RATE
from .._core.base import Estimator
from .._core.params import draw_seed
from .._core.sequences import Sequences
from .._core.types import Array, Floats

# Trees and neighbours give probabilities of exactly 0, which would forbid a state outright.
_LEAST_PROBABILITY = 1e-6


def takes_frames(estimator: Any) -> bool:
    """Whether it is a classifier of utterances' frames, rather than of a table's rows."""
    return hasattr(estimator, "predict_frame_log_proba")


def is_deep(estimator: Any) -> bool:
    """Whether it learns from sequences, so that it needs neither realigning nor a wide beam."""
    return getattr(estimator, "_is_deep", False)


def is_generative(estimator: Any) -> bool:
    """Whether it models each class's frames by itself, as Gaussians do."""
    return getattr(estimator, "_is_generative", False)


def set_pause_classes(estimator: Any, classes: tuple[int, ...]) -> None:
    """Say which classes are silence, to a classifier that makes use of that."""
    if hasattr(estimator, "_set_pause_classes"):
        estimator._set_pause_classes(classes)


def typical_lm_weight(estimator: Any, frame_rate: float | None) -> float:
    """The language model's weight before tuning."""
    weight = 13.0 if is_generative(estimator) else 9.0
    return weight * (frame_rate or DEFAULT_FRAME_RATE) / DEFAULT_FRAME_RATE


def check_frame_model(name: str, estimator: Any) -> None:
    if isinstance(estimator, type) or not (
        hasattr(estimator, "fit")
        and (takes_frames(estimator) or hasattr(estimator, "predict_proba"))
    ):
        raise ValueError(
            f"{name} must be a frame classifier, such as FrameMLPClassifier(), or a scikit-learn "
            f"classifier with predict_proba; got {estimator!r}."
        )
    if takes_frames(estimator):
        return
    for part in (estimator, *getattr(estimator, "get_params", dict)().values()):
        if isinstance(part, Estimator) and get_tags(part).input_tags.three_d_array:
            if takes_frames(part):
                continue
            raise ValueError(
                f"{name} would be given single frames, but {type(part).__name__} takes whole "
                "utterances. Use a frame classifier, such as FrameTDNNClassifier(), and put frame "
                "steps before the recogniser, in the outer Pipeline."
            )


def fit_frame_model(estimator: Any, frames: Sequences, labels: Sequence[Array]) -> Any:
    if takes_frames(estimator):
        return estimator.fit(frames, list(labels))
    return estimator.fit(np.concatenate(list(frames)), np.concatenate(labels))


def continued(estimator: Any, new_share: float = 1.0) -> Any:
    """The estimator to fit next: this one with a warm start, or else a fresh clone.

    A forest's warm start adds trees, and so is not used. The time-delay network is costly, so
    it goes through only the end of its schedule again, for as long as the
    ``new_share`` of its data calls for.
    """
    if not (takes_frames(estimator) and "warm_start" in estimator.get_params()):
        return clone(estimator)
    if hasattr(estimator, "_shorten_schedule") and not estimator.warm_start:
        estimator._shorten_schedule(new_share)
    return estimator.set_params(warm_start=True)


def context_frames(estimator: Any) -> tuple[int, int] | None:
    """The frames before and after that one output depends on; None if it does not say."""
    return getattr(estimator, "context_frames_", None) if takes_frames(estimator) else (0, 0)


def subsampling_of(estimator: Any) -> int:
    return getattr(estimator, "subsampling_", 1)


def frame_log_proba(estimator: Any, frames: Sequences, step: int = 1) -> list[Floats]:
    """Each utterance's log posteriors, with a row for every ``step`` frames."""
    if len(frames) == 0:
        return []
    if step > 1 and step == subsampling_of(estimator):
        return list(estimator.predict_subsampled_log_proba(frames))
    if step > 1:
        filtered = (uniform_filter1d(each, step, 0) for each in frame_log_proba(estimator, frames))
        return [
            each.take(range(step // 2, len(each) + step // 2, step), 0, mode="clip")
            for each in filtered
        ]
    if takes_frames(estimator):
        return list(estimator.predict_frame_log_proba(frames))
    log_proba = table_log_proba(estimator, np.concatenate(list(frames)))
    return np.split(log_proba, np.cumsum(frames.lengths)[:-1])


def table_log_proba(estimator: Any, table: Array) -> Floats:
    return np.log(np.maximum(estimator.predict_proba(table), _LEAST_PROBABILITY), dtype=np.float32)


def seed_unseeded(estimator: Any, random_state: np.random.RandomState) -> Any:
    """Give a seed to each part of the estimator that has none."""
    params = estimator.get_params()
    names = [name for name in sorted(params) if name.split("__")[-1] == "random_state"]
    seeds = {name: draw_seed(random_state) for name in names if params[name] is None}
    return estimator.set_params(**seeds)
