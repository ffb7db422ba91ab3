"""Fitting on augmented copies."""

from collections.abc import Callable, Iterable, Mapping, Sized
from copy import deepcopy
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np
from sklearn import get_config
from sklearn.base import MetaEstimatorMixin, clone
from sklearn.pipeline import Pipeline
from sklearn.utils import Tags, check_random_state, get_tags
from sklearn.utils.metadata_routing import MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from .._core.base import Estimator, stores_parameters
from .._core.containers import take
from .._core.docstrings import AS_FOR_FIT, AUDIO, FITTED, NAMES_IN, NAMES_OUT, documented
from .._core.params import check_flag, check_integer, draw_seed
from .._core.sequences import Sequences
from .._core.types import Array, Seed, Utterances
from .._core.validation import as_sequences, check_audio
from ._base import Perturbation
from ._folds import split_by_source
from ._speed import SpeedPerturbation

_MAX_COPIES = 1000
_ROUTED = (
    "fit",
    "score",
    "transform",
    "decision_function",
    "predict",
    "predict_proba",
    "predict_log_proba",
)


_PASSED_ON = """X : utterances
    What the estimator takes.
y : array-like of length n_utterances, optional
    The right labels or transcripts.
**params : dict
    Passed on."""


def _delegate(name: str, result: str) -> Any:
    """The wrapped estimator's method of this name, where it has one."""

    def method(self: "Augmented", X: Utterances, **params: Any) -> Any:
        check_is_fitted(self)
        return getattr(self.estimator_, name)(X, **self._route(name, params))

    method.__name__, method.__qualname__ = name, f"Augmented.{name}"
    method.__doc__ = f"Call ``{name}`` of the fitted estimator on X as it is."
    documented(_PASSED_ON, returns=f"array or Sequences\n    {result}")(method)
    return available_if(_estimator_has(name))(method)


def _estimator_has(name: str) -> Callable[[Any], bool]:
    return lambda self: hasattr(getattr(self, "estimator_", self.estimator), name)


@stores_parameters
class Augmented(MetaEstimatorMixin, Estimator):
    """Fit an estimator on the training utterances and on changed copies of them.

    Only ``fit`` makes copies, so test data is never touched, in cross-validation too. A copy
    keeps its source's id and speaker, and so stays on its side of the estimator's own
    validation split, or of its ``cv``. The copies that :class:`SpeedPerturbation`,
    :class:`AddNoise` and :class:`AddReverb` make take no memory: each is computed when the
    front end reads it.

    Parameters
    ----------
    estimator : estimator
        A classifier or recogniser that takes audio: usually a Pipeline with a front end.
    augmenter : transformer or list of transformers, optional
        Each makes one copy of every utterance; a Pipeline of them applies several changes to
        one copy. By default, ``SpeedPerturbation`` by 0.9 and by 1.1. Frame labels in ``y``
        need augmenters that keep the length.
    n_copies : int, default=1
        How many copies each augmenter makes, with a new seed each time.
    keep_original : bool, default=True
        Whether to train on the utterances themselves too.
    random_state : int, RandomState or None, default=None
        Seeds the augmenters whose own ``random_state`` is None.

    Attributes
    ----------
    estimator_ : estimator
        The fitted clone of ``estimator``.
    classes_ : ndarray of shape (n_classes,)
        Its classes, if it has any.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.svm import SVC
    >>> from skspeech import AddNoise, Augmented, MFCCTransformer, TimePooling
    >>> from skspeech.datasets import make_spoken_digits
    >>> X, y = make_spoken_digits(100, n_classes=3, return_X_y=True)
    >>> pipe = make_pipeline(MFCCTransformer(), TimePooling(), SVC())
    >>> model = Augmented(pipe, AddNoise("pink", snr=(0, 10)), random_state=0).fit(X[:70], y[:70])
    >>> model.estimator_[-1].shape_fit_[0], len(model.predict(X[70:]))
    (140, 30)
    """

    _passes_on_samples = True

    estimator: Any
    augmenter: Any = None
    _: KW_ONLY
    n_copies: int = 1
    keep_original: bool = True
    random_state: Seed = None

    @documented(returns=FITTED)
    def fit(self, X: Utterances, y: Any = None, **fit_params: Any) -> Self:
        """Make the copies and fit a clone of the estimator.

        Parameters
        ----------
        X : audio
            ``Sequences``, file paths or waveforms; or frames, for augmenters of frames.
        y : array-like of length n_utterances, optional
            Labels or transcripts, which each copy shares with its source.
        **fit_params : dict
            Passed to the estimator. Those with an entry per utterance, such as ``sample_weight``
            and ``groups``, are repeated like ``y``; ``X_val`` and ``y_val`` are not.
        """
        augmenters = self._seeded_augmenters()
        original = _identified(X, [self.estimator, *augmenters])
        params = {"y": y, **self._route("fit", fit_params)}
        per_utterance = _per_utterance(params, len(original))
        versions = [original] if check_flag("keep_original", self.keep_original) else []
        n_versions = len(versions) + len(augmenters)
        if not n_versions:
            raise ValueError("There is nothing to fit on: no copy is made and keep_original=False.")

        estimator = clone(self.estimator)
        groups = [name for name in per_utterance if name.split("__")[-1] == "groups"]
        if split_by_source(
            estimator, original, y, params[groups[0]] if groups else None, n_versions
        ):
            # The folds are settled, so nothing is left that would accept the groups.
            params = {name: value for name, value in params.items() if name not in groups}
        versions += [_copy(augmenter, original, y) for augmenter in augmenters]
        source = np.tile(np.arange(len(original)), n_versions)
        params |= {name: take(params[name], source) for name in per_utterance if name in params}
        estimator.fit(_join(versions), params.pop("y"), **params)
        self.estimator_ = estimator
        return self

    predict = _delegate("predict", "A label or transcript for each utterance.")
    predict_proba = _delegate("predict_proba", "Of shape (n_utterances, n_classes).")
    predict_log_proba = _delegate("predict_log_proba", "Of shape (n_utterances, n_classes).")
    predict_frame_proba = _delegate("predict_frame_proba", "Each frame's posteriors.")
    predict_frame_log_proba = _delegate("predict_frame_log_proba", "Their natural logs.")
    decision_function = _delegate("decision_function", "The scores of each utterance.")
    transform = _delegate("transform", "The transformed utterances.")

    @available_if(_estimator_has("transform"))
    @documented(AUDIO, AS_FOR_FIT, returns="array or Sequences\n    The transformed utterances.")
    def fit_transform(self, X: Utterances, y: Any = None, **fit_params: Any) -> Any:
        """Fit on X and its copies, then transform X alone."""
        return self.fit(X, y, **fit_params).transform(X)

    @available_if(_estimator_has("score"))
    @documented(_PASSED_ON, returns="float\n    The estimator's score.")
    def score(self, X: Utterances, y: Any = None, **params: Any) -> float:
        """Call ``score`` of the fitted estimator on X as it is."""
        check_is_fitted(self)
        return float(self.estimator_.score(X, y, **self._route("score", params)))

    @available_if(_estimator_has("get_feature_names_out"))
    @documented(NAMES_IN, returns=NAMES_OUT)
    def get_feature_names_out(self, input_features: Iterable[str] | None = None) -> Array:
        """Name the output as the fitted estimator does."""
        check_is_fitted(self)
        return self.estimator_.get_feature_names_out(input_features)

    @available_if(_estimator_has("set_output"))
    def set_output(self, *, transform: str | None = None) -> Self:
        """Choose the container of the estimator's output: "default", "pandas" or "polars"."""
        for estimator in (self.estimator, getattr(self, "estimator_", self.estimator)):
            estimator.set_output(transform=transform)
        return self

    def get_metadata_routing(self) -> MetadataRouter:
        """Say that each method hands its metadata to the estimator's method of the same name."""
        mapping = MethodMapping().add(caller="fit_transform", callee="fit")
        for method in _ROUTED:
            mapping.add(caller=method, callee=method)
        router = MetadataRouter(owner=type(self).__name__)
        return router.add(estimator=self.estimator, method_mapping=mapping)

    @property
    def classes_(self) -> Array:
        """The fitted estimator's classes."""
        return self.estimator_.classes_

    def __sklearn_tags__(self) -> Tags:
        tags = deepcopy(get_tags(self.estimator))
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        tags.requires_fit = True
        return tags

    def _route(self, method: str, params: dict[str, Any]) -> dict[str, Any]:
        """The parameters under the names by which the estimator takes them."""
        if method not in _ROUTED or not get_config()["enable_metadata_routing"]:
            return params
        return dict(process_routing(self, method, **params).estimator[method])

    def _seeded_augmenters(self) -> list[Any]:
        given = self.augmenter
        if given is None:
            given = [SpeedPerturbation(0.9), SpeedPerturbation(1.1)]
        n_copies = check_integer("n_copies", self.n_copies, at_least=0, at_most=_MAX_COPIES)
        rng = check_random_state(self.random_state)
        augmenters = []
        for each in given if isinstance(given, list | tuple) else [given]:
            if not hasattr(each, "fit_transform"):
                raise ValueError(
                    "augmenter must be a transformer such as AddNoise(), or a list of them; "
                    f"got {each!r}."
                )
            streams = {
                name: rng if seed is None else check_random_state(seed)
                for name, seed in _params_named(clone(each), "random_state").items()
            }
            for _ in range(n_copies):
                seeds = {name: draw_seed(stream) for name, stream in streams.items()}
                augmenters.append(clone(each).set_params(**seeds))
        return augmenters


def _identified(X: Utterances, estimators: list[Any]) -> Sequences:
    """X with ids, which tie copies to their source, and with a rate if an estimator states it."""
    original = as_sequences(X)
    rate = original.rate
    if rate is None and np.ndim(original[0]) == 1:
        rates = {r for each in estimators for r in _params_named(each, "sample_rate").values()}
        rates.discard(None)
        rate = rates.pop() if len(rates) == 1 else None
    ids = np.arange(len(original)) if original.ids is None else original.ids
    return Sequences(original, rate, ids=ids)


def _params_named(estimator: Any, name: str) -> dict[str, Any]:
    params = estimator.get_params()
    return {key: value for key, value in params.items() if key.split("__")[-1] == name}


def _copy(augmenter: Any, original: Sequences, y: Any) -> Sequences:
    steps = [step for _, step in augmenter.steps] if type(augmenter) is Pipeline else [augmenter]
    if all(isinstance(step, Perturbation) for step in steps):
        if np.ndim(original[0]) == 2 and 1 not in original[0].shape:
            raise ValueError(
                f"{type(steps[0]).__name__} changes mono waveforms, but {original._name(0)} has "
                f"shape {original[0].shape}. Wrap the whole Pipeline in Augmented, its front end "
                "included."
            )
        changed = check_audio(original)
        for step in steps:
            changed = step.fit(changed)._transform_lazily(changed)
        return original.with_items(changed._items, original.rate or changed.rate)
    changed = as_sequences(augmenter.fit_transform(original, y))
    if len(changed) != len(original):
        raise ValueError(
            f"An augmenter must return one utterance for each, but {augmenter!r} gave "
            f"{len(changed)} for {len(original)}."
        )
    if original.rate is not None and changed.rate not in (None, original.rate):
        # Resampled by the augmenter: with its rate beside it, it is brought back when it is read.
        return original.with_items((each, changed.rate) for each in check_audio(changed))
    return original.with_items(
        changed, changed.rate, activity=changed.activity, bands=original.bands
    )


def _join(versions: list[Sequences]) -> Sequences:
    # By halves: one by one would take time in the square of n_copies.
    half = len(versions) // 2
    return _join(versions[:half]) + _join(versions[half:]) if half else versions[0]


def _per_utterance(params: dict[str, Any], count: int) -> list[str]:
    """The names of the parameters that hold one entry for each training utterance."""
    names = []
    for name, value in params.items():
        short = name.split("__")[-1]
        if (
            not isinstance(value, Sized)
            or isinstance(value, str | Mapping)
            or short.endswith("_val")
        ):
            continue
        if len(value) == count:
            names.append(name)
        elif short in ("y", "sample_weight", "groups"):
            raise ValueError(f"X has {count} utterances, but {name} has {len(value)}.")
    return names
