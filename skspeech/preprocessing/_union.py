"""Several transformers' frames, side by side."""

from collections.abc import Iterable, Iterator
from typing import Any, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import check_is_fitted

from .._core.base import SequenceTransformer, stores_parameters
from .._core.composition import NamedEstimators
from .._core.docstrings import FITTED, NAMES_IN, NAMES_OUT, documented
from .._core.sequences import Sequences
from .._core.types import Array, Utterances
from .._core.validation import check_audio
from ..frontends._base import analysed, front_ends_of
from ._context import FrameStacker

_X = """X : audio or frames
    Utterances, as the transformers take them."""
_Y = """y : array-like of shape (n_utterances,), optional
    Passed to each transformer."""
_JOINED = """Sequences
    Utterances of shape (n_frames, the sum of the transformers' widths)."""


@stores_parameters
class FrameUnion(SequenceTransformer, NamedEstimators):
    """Join the features of several transformers, frame by frame.

    It is to frames what ``FeatureUnion`` is to tables. All front ends share one framing rule,
    so any with the same ``frame_shift`` can be joined. Each file is decoded once for all.

    Parameters
    ----------
    transformer_list : list of (str, transformer) pairs
        Front ends, frame steps or Pipelines of them; each is cloned and gets the same input.
        "passthrough" keeps input frames and "drop" leaves an entry out. A parameter is reached
        as ``name__parameter``.

    Attributes
    ----------
    named_transformers_ : dict
        The fitted clones by name.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech import CMVN, FrameUnion
    >>> union = FrameUnion([("raw", "passthrough"), ("normalised", CMVN())])
    >>> union.fit_transform([np.array([[10.0], [20.0]])])[0]
    array([[10., -1.],
           [20.,  1.]], dtype=float32)
    """

    _list_parameter = "transformer_list"
    _passes_on_samples = True

    transformer_list: list[tuple[str, Any]]

    @documented(_X, _Y, returns=FITTED)
    def fit(self, X: Utterances, y: Any = None) -> Self:
        """Fit each transformer."""
        self.named_transformers_ = {name: each.fit(X, y) for name, each in self._clones()}
        return self

    @documented(_X, _Y, returns=_JOINED)
    def fit_transform(self, X: Utterances, y: Any = None) -> Sequences:
        """Fit each transformer and join their output."""
        clones = dict(self._clones())
        joined = _join({name: _fit_transform(clones[name], x, y) for name, x in _inputs(clones, X)})
        self.named_transformers_ = clones
        return joined

    @documented(_X, returns=_JOINED)
    def transform(self, X: Utterances) -> Sequences:
        """Join the transformers' output."""
        check_is_fitted(self)
        fitted = self.named_transformers_
        return _join({name: fitted[name].transform(x) for name, x in _inputs(fitted, X)})

    @documented(NAMES_IN, returns=NAMES_OUT)
    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> Array:
        """Name the output as ``name__feature``."""
        check_is_fitted(self)
        names = [
            f"{name}__{feature}"
            for name, each in self.named_transformers_.items()
            for feature in each.get_feature_names_out(input_features)
        ]
        return np.array(names, dtype=object)

    def _clones(self) -> Iterator[tuple[str, Any]]:
        for name, transformer in self._named_estimators():
            yield name, FrameStacker(1) if transformer == "passthrough" else clone(transformer)


def _inputs(transformers: dict[str, Any], X: Utterances) -> list[tuple[str, Utterances]]:
    """X for each transformer; for those that begin with a front end, with its frames ready."""
    hearers = {name: each for name, each in transformers.items() if any(front_ends_of(each))}
    audio = analysed(check_audio(X), hearers.values()) if len(hearers) > 1 else X
    return [(name, audio if name in hearers else X) for name in transformers]


def _fit_transform(transformer: Any, X: Utterances, y: Any) -> Any:
    if hasattr(transformer, "fit_transform"):  # a FrozenEstimator has none
        return transformer.fit_transform(X, y)
    return transformer.fit(X, y).transform(X)


def _join(outputs: dict[str, Any]) -> Sequences:
    first_name, first = next(iter(outputs.items()))
    for name, frames in outputs.items():
        if not isinstance(frames, Sequences) or frames[0].ndim != 2:
            raise ValueError(
                f"Transformer {name!r} does not give frames. To join tables use FeatureUnion."
            )
        if frames.rate != first.rate:
            raise ValueError(
                f"{first_name!r} gives {first.rate} frames a second and {name!r} {frames.rate}. "
                "Give them the same frame_shift and sample_rate."
            )
        for index in np.flatnonzero(frames.lengths != first.lengths):
            raise ValueError(
                f"For {first._name(index)}, {first_name!r} gives {len(first[index])} frames and "
                f"{name!r} {len(frames[index])}. Give them the same framing."
            )
    known = (frames.activity for frames in outputs.values() if frames.activity is not None)
    return first.with_items(
        (np.hstack(parts) for parts in zip(*outputs.values(), strict=True)),
        activity=next(known, None),
        bands=first.bands and len(outputs) == 1,
    )
