"""Log posteriors as features."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from .._core.base import RowTransformerMixin, input_feature_names
from .._core.types import Array
from .._core.validation import Rows

# Further down, log posteriors are large and mean little, and would swamp the next step.
_FLOOR = -20.0


class TandemMixin(RowTransformerMixin):
    """Makes a frame classifier a Pipeline step whose output is its floored log posteriors."""

    def _transform_rows(self: Any, rows: Rows) -> Array:
        return np.maximum(self._row_log_proba(rows), _FLOOR)

    def get_feature_names_out(self: Any, input_features: Iterable[str] | None = None) -> Array:
        """Name the columns of ``transform``, which are the classes' log posteriors.

        Parameters
        ----------
        input_features : array-like of str, optional
            The input's names, which are only checked.

        Returns
        -------
        ndarray of shape (n_classes,)
            ``log_p_`` and each label.
        """
        input_feature_names(self, input_features)
        return np.array([f"log_p_{label}" for label in self.classes_], dtype=object)
