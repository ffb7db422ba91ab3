"""Base classes that fit sequences into scikit-learn's transformer contract."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from copy import copy
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property, wraps
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from .docstrings import AS_FOR_FIT, NAMES_IN, NAMES_OUT, ROWS, documented
from .migrations import FORMAT, migrate
from .params import check_fitted_array
from .sequences import Sequences, row_labels_of
from .types import Array, Utterances
from .validation import Rows, check_rows, holds_utterances

Kind = TypeVar("Kind", bound=type)

# In float32, a feature with a large offset, such as a time, would become a constant.
TABLE_DTYPES: Any = [np.float64, np.float32]

_NEW_ROWS = """ndarray of shape (n_samples, n_features_out), or Sequences
    A table for a table; ``Sequences`` of (n_frames, n_features_out) for frames."""


class Estimator(BaseEstimator):
    """The base of every estimator. It records the format it is saved in, and opens older ones.

    An object that is built from the fitted attributes, such as a network or a search graph, is
    a ``cached_property``. It is checked once, when first used, and is never saved or copied.

    Parameters take effect at ``fit``. Until the next one, ``set_params`` changes a fitted
    estimator's behaviour only through its ``_run_time_parameters``. So an estimator that reads
    any other after ``fit`` calls ``_record_parameters`` there, and reads it from ``_as_fitted()``.
    """

    _run_time_parameters: ClassVar[tuple[str, ...]] = ("n_jobs", "verbose", "device")

    def _parameters(self) -> dict[str, Any]:
        # Not by get_params, which takes as long as analysing several seconds of audio.
        return {name: value for name, value in vars(self).items() if name == name.strip("_")}

    def _record_parameters(self) -> None:
        self._fitted_params = self._parameters()
        for name in self._run_time_parameters:
            self._fitted_params.pop(name, None)

    def _as_fitted(self) -> Self:
        """A shallow copy with the parameters that it had at ``fit``."""
        if not hasattr(self, "_fitted_params"):
            check_is_fitted(self)
        fitted = object.__new__(type(self))
        fitted.__dict__ = vars(self) | getattr(self, "_fitted_params", {})
        return fitted

    def _fitted_array(self, name: str, *form: Any, indexes: int | None = None) -> Array:
        """The attribute of this name, if it has the shape and dtype. See ``check_fitted_array``."""
        return check_fitted_array(name, getattr(self, name), *form, indexes=indexes)

    def _input_names(self: Any, input_features: Iterable[str] | None = None) -> Array:
        """For ``get_feature_names_out``: the names given, those seen, or x0, x1, ..."""
        check_is_fitted(self, "n_features_in_")
        seen = getattr(self, "feature_names_in_", None)
        names = None if input_features is None else np.asarray(input_features, dtype=object)
        # A ColumnTransformer gives the name of the one column that holds the utterances.
        if names is None or (seen is None and len(names) == 1 < self.n_features_in_):
            numbered = [f"x{index}" for index in range(self.n_features_in_)]
            return np.asarray(numbered if seen is None else seen, dtype=object)
        if seen is not None and not np.array_equal(names, seen):
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(names) != self.n_features_in_:
            raise ValueError(
                "input_features should have length equal to number of features "
                f"({self.n_features_in_}), got {len(names)}"
            )
        return names

    def __getstate__(self) -> dict[str, Any]:
        state = {
            name: value
            for name, value in super().__getstate__().items()
            if not isinstance(getattr(type(self), name, None), cached_property)
        }
        if fitted := state.get("_fitted_params"):  # joblib would write an array twice
            state["_fitted_params"] = {k: v for k, v in fitted.items() if v is not state.get(k)}
        return {**state, "_skspeech_format": FORMAT}

    def __setstate__(self, state: dict[str, Any]) -> None:
        state = dict(state)
        migrate(type(self), state, state.pop("_skspeech_format", 1))
        for name, parameter in inspect.signature(type(self)).parameters.items():
            if name not in state and parameter.default is not parameter.empty:
                state[name] = parameter.default
        super().__setstate__(state)
        if (saved := state.get("_fitted_params")) is not None:
            self._record_parameters()
            self._fitted_params |= {k: saved[k] for k in saved.keys() & self._fitted_params}


@dataclass_transform(eq_default=False)
def stores_parameters(cls: Kind) -> Kind:
    """Write the ``__init__`` that stores the parameters which an estimator lists as fields.

    It also takes, by keyword, those that a base shares, unless it or a nearer base fixes one as a
    plain attribute. Its docstring is completed by ``documented``.

    The class does not stay a dataclass: its subclasses would inherit every field, and Dask would
    take two fitted estimators with equal parameters for the same.
    """
    owners = {name: base for base in cls.__mro__[::-1] for name in vars(base)}
    for name, base in owners.items():
        if name in vars(base).get("_shared_parameters", ()) and name not in cls.__annotations__:
            cls.__annotations__[name] = base.__annotations__[name]
            setattr(cls, name, field(default=getattr(base, name), kw_only=True))
    made: Any = dataclass(repr=False, eq=False, match_args=False)(cls)
    for name in {each.name for each in fields(made)} & vars(cls).keys():
        delattr(cls, name)
    del made.__dataclass_fields__, made.__dataclass_params__
    return documented()(made)


@dataclass_transform(eq_default=False, kw_only_default=True)
def shares_parameters(cls: Kind) -> Kind:
    """Hand the public fields of this base class to its subclasses' ``stores_parameters``."""
    names = [name for name in cls.__annotations__ if name == name.strip("_")]
    cls._shared_parameters = names  # type: ignore[attr-defined]
    return cls


def tagged(**values: Any) -> Callable[[Kind], Kind]:
    """Set these of scikit-learn's tags for a class, each in the group that has it."""

    def decorate(cls: Any) -> Any:
        def __sklearn_tags__(self: Any) -> Tags:
            tags = super(cls, self).__sklearn_tags__()
            groups = [tags, *filter(is_dataclass, (getattr(tags, f.name) for f in fields(tags)))]
            for name, value in values.items():
                setattr(next(each for each in groups if hasattr(each, name)), name, copy(value))
            return tags

        cls.__sklearn_tags__ = __sklearn_tags__
        return cls

    return decorate


@tagged(two_d_array=False, string=True)
class TextEstimator(Estimator):
    """An estimator of words or sentences, whose ``score`` takes no weights."""

    # With metadata routing on, Pipeline.score always offers sample_weight, even as None.
    __metadata_request__score: ClassVar[dict[str, Any]] = {"sample_weight": None}


@tagged(two_d_array=False, three_d_array=True)
class SequenceInputMixin:
    """Tags an estimator that takes utterances and no table."""


def _naming_frames(method: Callable[..., Any]) -> Callable[..., Any]:
    """Make the frames that ``method`` returns carry the names of their columns.

    A table's columns are named after them, and a Pipeline wants those names to agree with the
    ones that it gets by calling each step's ``get_feature_names_out``.
    """

    @wraps(method)
    def named(self: Any, X: Utterances, *args: Any, **kwargs: Any) -> Any:
        result = method(self, X, *args, **kwargs)
        if isinstance(result, Sequences):
            given = X._feature_names if isinstance(X, Sequences) else None
            result._feature_names = None
            # Not every step has names, and those of a user's step may not fit its output.
            with suppress(AttributeError, ValueError):
                names = self.get_feature_names_out(given).tolist()
                result._feature_names = names if (len(names),) == result[0].shape[1:] else None
        return result

    return named


class SequenceTransformer(SequenceInputMixin, TransformerMixin, Estimator):
    """A step that returns ``Sequences``, which pandas output must leave alone."""

    def __init_subclass__(cls, **kwargs: Any) -> None:
        # scikit-learn's opt-out is not inherited, so repeat it for each subclass.
        super().__init_subclass__(auto_wrap_output_keys=None, **kwargs)
        for name in vars(cls).keys() & {"transform", "fit_transform"}:
            setattr(cls, name, _naming_frames(vars(cls)[name]))

    def set_output(self, *, transform: str | None = None) -> Self:
        """Do nothing, so that ``Pipeline.set_output`` works: the output is always ``Sequences``."""
        return self


class _UtteranceTable(TransformerMixin):
    """scikit-learn wraps the ``transform`` defined here for pandas output."""

    def transform(self, X: Utterances) -> Any:
        return self._summarise(X)


class UtteranceTransformerMixin(_UtteranceTable):
    """For a step that gives one row for each utterance: ``_summarise`` returns that array."""

    def transform(self, X: Utterances) -> Any:
        table = super().transform(X)
        # scikit-learn finds no index on Sequences, and pandas joins tables by their index.
        if hasattr(table, "iloc") and (row_labels := row_labels_of(X)) is not None:
            table.index = row_labels
        return table


class _TableTransformer(TransformerMixin):
    """scikit-learn wraps the ``transform`` defined here for pandas output."""

    def transform(self, X: Utterances) -> Any:
        return self._transform_rows(self._check_rows(X, reset=False))

    def _check_rows(self, X: Utterances, *, reset: bool) -> Rows:
        return check_rows(self, X, reset=reset)

    def _transform_rows(self, rows: Rows) -> Array:
        """One new row for each row."""
        raise NotImplementedError


class _SequenceBypass:
    """Not a ``TransformerMixin``, so scikit-learn does not wrap these methods."""

    @_naming_frames
    @documented(ROWS, returns=_NEW_ROWS)
    def transform(self: Any, X: Utterances) -> Array | Sequences:
        """Transform each row or frame."""
        if not holds_utterances(X):
            return _TableTransformer.transform(self, X)
        rows: Rows = self._check_rows(X, reset=False)
        return rows.like_input(self._transform_rows(rows))

    @documented(ROWS, AS_FOR_FIT, returns=_NEW_ROWS)
    def fit_transform(self: Any, X: Utterances, y: Any = None, **fit_params: Any) -> Any:
        """Fit, then transform each row or frame."""
        return self.fit(X, y, **fit_params).transform(X)


@tagged(preserves_dtype=["float32"])
class RowTransformerMixin(_SequenceBypass, _TableTransformer):
    """For a transformer of tables or frames: pandas output applies to tables only.

    A subclass defines ``_transform_rows`` and ``get_feature_names_out``, but not ``transform``.
    """


class NumberedOutputMixin:
    """For a step whose ``_n_features_out`` features have no names of their own."""

    @documented(NAMES_IN, returns=NAMES_OUT)
    def get_feature_names_out(self: Any, input_features: Iterable[str] | None = None) -> Array:
        """Name the columns of ``transform`` by the class's name in lower case, with a number."""
        self._input_names(input_features)
        prefix = type(self).__name__.lower()
        return np.array([f"{prefix}{index}" for index in range(self._n_features_out)], dtype=object)


class RowLearner(NumberedOutputMixin, RowTransformerMixin, Estimator):
    """Learns numbered features from frames, or from a table in the table's own precision.

    Attributes
    ----------
    n_features_in_ : int
        The number of features.
    feature_names_in_ : ndarray of shape (n_features,)
        Their names, if X had them.
    """

    def _check_rows(self, X: Utterances, *, reset: bool) -> Rows:
        dtype = np.float32 if holds_utterances(X) else TABLE_DTYPES
        return check_rows(self, X, reset=reset, dtype=dtype)


@contextmanager
def unchanged_on_error(estimator: Any) -> Iterator[None]:
    """Undo a ``fit`` that fails or is interrupted, so that old and new state never mix."""
    before = dict(vars(estimator))
    try:
        yield
    except BaseException:
        vars(estimator).clear()
        vars(estimator).update(before)
        raise
