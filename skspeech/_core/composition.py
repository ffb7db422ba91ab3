"""Parameters of a meta-estimator that holds a list of (name, estimator) pairs."""

from typing import Any, ClassVar, Self

from sklearn.pipeline import FeatureUnion

from .base import Estimator


class NamedEstimators(Estimator):
    """Lets ``name`` and ``name__parameter`` reach into the list, as in a Pipeline."""

    _list_parameter: ClassVar[str]

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Get the parameters by name; if ``deep``, also each named estimator and its own."""
        params: dict[str, Any] = super().get_params(deep=deep)
        if deep and self._holds_pairs():
            for name, estimator in getattr(self, self._list_parameter):
                params[name] = estimator
                if hasattr(estimator, "get_params"):
                    nested = estimator.get_params(deep=True)
                    params.update({f"{name}__{key}": value for key, value in nested.items()})
        return params

    def set_params(self, **params: Any) -> Self:
        """Set parameters; an estimator's name replaces that estimator."""
        if self._list_parameter in params:
            setattr(self, self._list_parameter, params.pop(self._list_parameter))
        pairs = getattr(self, self._list_parameter)
        if self._holds_pairs() and any(name in params for name, _ in pairs):
            replaced = [(name, params.pop(name, estimator)) for name, estimator in pairs]
            setattr(self, self._list_parameter, replaced)
        super().set_params(**params)
        return self

    def _sk_visual_block_(self) -> Any:
        """Draw the estimators side by side in a notebook, as a ``FeatureUnion`` draws its own."""
        return FeatureUnion(getattr(self, self._list_parameter))._sk_visual_block_()

    def _named_estimators(self) -> list[tuple[str, Any]]:
        """The checked pairs, less those set to "drop"."""
        pairs = getattr(self, self._list_parameter)
        if not self._holds_pairs():
            raise ValueError(
                f"{self._list_parameter} must be a list of (name, estimator) pairs; got {pairs!r}."
            )
        names = [name for name, _ in pairs] + list(self.get_params(deep=False))
        if len(set(names)) < len(names) or any("__" in name for name in names):
            raise ValueError(
                f"The names in {self._list_parameter} must differ from each other and from the "
                f"parameters, and hold no '__'; got {names[: len(pairs)]}."
            )
        kept = [(name, estimator) for name, estimator in pairs if estimator != "drop"]
        if not kept:
            raise ValueError(f"{self._list_parameter} must hold at least one estimator.")
        return kept

    def _holds_pairs(self) -> bool:
        pairs = getattr(self, self._list_parameter)
        return isinstance(pairs, list | tuple) and all(
            isinstance(pair, list | tuple) and len(pair) == 2 and isinstance(pair[0], str)
            for pair in pairs
        )
