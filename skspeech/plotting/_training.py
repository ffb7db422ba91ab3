"""How a network's loss fell."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from .._core.params import check_choice
from ._figures import Axes, Display, add_legend, line_styles
from ._models import find_step


class TrainingCurveDisplay(Display):
    """Training and validation loss in each epoch, for one network or several.

    Parameters
    ----------
    curves : dict of list of float
        Each network's training losses, by name.
    validation_curves : dict of list of float, optional
        The validation losses of those that have them.

    Attributes
    ----------
    figure_, ax_ : matplotlib objects
        What was drawn.
    lines_ : dict
        The lines, by their names in the legend.

    Examples
    --------
    >>> from skspeech.plotting import TrainingCurveDisplay
    >>> display = TrainingCurveDisplay({"TDNN": [2.1, 0.9, 0.4]}, {"TDNN": [1.8, 1.0, 0.7]}).plot()
    >>> list(display.lines_)
    ['TDNN, training', 'TDNN, validation']
    """

    curves: Mapping[str, Sequence[float]]
    validation_curves: Mapping[str, Sequence[float]] | None = None

    @classmethod
    def from_estimator(cls, estimator: Any, **options: Any) -> Self:
        """Draw fitted networks' ``loss_curve_`` and ``validation_loss_curve_``.

        Parameters
        ----------
        estimator : estimator or dict of estimators
            A network, or a Pipeline, search or recogniser that holds one; or several by name.
        """
        curves, validation_curves = {}, {}
        named = estimator.items() if isinstance(estimator, Mapping) else [(None, estimator)]
        for name, model in named:
            _, network = find_step(model, ["loss_curve_"], "a network with a loss_curve_")
            name = type(network).__name__ if name is None else name
            curves[name] = list(network.loss_curve_)
            validation_curves[name] = list(getattr(network, "validation_loss_curve_", ()))
        return cls(curves, validation_curves).plot(**options)

    def plot(self, ax: Axes = None, *, yscale: str = "linear") -> Self:
        """Draw the curves: training solid, validation dashed.

        Parameters
        ----------
        yscale : {"linear", "log"}, default="linear"
            The scale of the loss.
        """
        yscale = check_choice("yscale", yscale, ("linear", "log"))
        ax = self._one_axes(ax, (6, 4))
        self.lines_ = {}
        for name, style in zip(self.curves, line_styles(), strict=False):
            validation = (self.validation_curves or {}).get(name, ())
            kinds = ("training", self.curves[name], "-"), ("validation", validation, "--")
            for kind, losses, dashes in kinds:
                if count := len(losses):
                    marks = {"markevery": -(-count // 15), "markersize": 4}
                    (line,) = ax.plot(np.arange(count) + 1, losses, ls=dashes, **marks, **style)
                    self.lines_[f"{name}, {kind}"] = line
        ax.set(xlabel="Epoch", ylabel="Loss", yscale=yscale)
        ax.locator_params(axis="x", integer=True)
        ax.grid(alpha=0.3)
        add_legend(ax, self.lines_)
        return self
