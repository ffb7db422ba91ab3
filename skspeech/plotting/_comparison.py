"""The result of ``compare_features``."""

from typing import Any, Self

import numpy as np

from ..model_selection import Comparison
from ._figures import COLORS, LITERAL, Axes, Display, add_legend

_LEVEL, _BEHIND = {"color": COLORS[0], "marker": "o"}, {"color": "0.45", "marker": "x"}


class ComparisonDisplay(Display):
    """Each candidate's score, its difference from the best, and its speed.

    The bars are 95% intervals. Judge by the middle panel: the scores' own intervals overlap
    wherever the speakers differ, even if one candidate wins on every speaker.

    Parameters
    ----------
    comparison : Comparison
        From :func:`~skspeech.model_selection.compare_features`.

    Attributes
    ----------
    figure_, axes_ : matplotlib objects
        What was drawn; ``axes_`` has shape (3,).

    Examples
    --------
    >>> from skspeech import MFCCTransformer, PitchTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.model_selection import compare_features
    >>> from skspeech.plotting import ComparisonDisplay
    >>> X, y = make_spoken_digits(60, n_classes=5, return_X_y=True)
    >>> result = compare_features({"F0": PitchTransformer(), "MFCC": MFCCTransformer()}, X, y)
    >>> display = ComparisonDisplay.from_cv_results(result)
    >>> [label.get_text() for label in display.axes_[0].get_yticklabels()]
    ['MFCC', 'F0']
    """

    comparison: Comparison

    @classmethod
    def from_cv_results(cls, results: Comparison, **options: Any) -> Self:
        """Draw a comparison.

        Parameters
        ----------
        results : Comparison
            From :func:`~skspeech.model_selection.compare_features`.
        """
        return cls(results).plot(**options)

    def plot(self, ax: Axes = None) -> Self:
        """Draw the three panels."""
        if not isinstance(result := self.comparison, Comparison):
            raise TypeError(f"Expected what compare_features returns; got {type(result).__name__}.")
        table, level, scale = result.table, result.level, 100 if result._is_share else 1
        names, marks = table.pop("name"), {}
        self.axes_ = self._panels(ax, (1, 3), (10, 1.3 + 0.36 * len(names)))[0]
        scores, gaps, speeds = self.axes_
        for row, (name, *values, _, speed) in enumerate(zip(names, *table.values(), strict=True)):
            style, label = (_LEVEL, "level with the best") if name in level else (_BEHIND, "behind")
            spans = scale * np.reshape(values, (2, 3))
            for panel, (middle, low, high) in zip((scores, gaps), spans, strict=True):
                panel.plot([low, high], [row, row], color=style["color"])
                panel.plot(middle, row, **style)
            [marks[label]] = speeds.plot(speed, row, linestyle="", **style)
        gaps.axvline(0, color="black", linewidth=0.8, zorder=1)
        scores.set_xlabel(result._heading, **LITERAL)
        gaps.set_xlabel("Against the best" + ", points" * result._is_share)
        speeds.set(xlabel="Times real time", xscale="log")
        decades = np.log10(np.nan_to_num(table["speed"], nan=1))
        speeds.set_xlim(10 ** np.floor(decades.min() - 0.1), 10 ** np.ceil(decades.max() + 0.1))
        for panel in self.axes_:
            panel.set(ylim=(len(names) - 0.5, -0.5), yticks=range(len(names)), yticklabels=[])
            panel.grid(alpha=0.3)
        scores.set_yticklabels(list(map(str, names)), **LITERAL)
        scores.set_title(f"On {result.n_units} held-out {result.unit}", fontsize="medium")
        above = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 2, "frameon": False}
        add_legend(gaps, marks, borderaxespad=0, **above).set_in_layout(False)
        return self
