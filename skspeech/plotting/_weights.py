"""What a network's first layer looks for."""

from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from .._core.params import check_integer
from .._core.types import Array
from ..preprocessing import FrameStacker, TimePooling
from ._figures import Axes, Colormap, Display, add_colorbar, label_edges, wrapped_shape
from ._models import channel_frequencies, find_step
from ._signals import check_image, mark_frequencies, show_matrix


class WeightsDisplay(Display):
    """Each unit's weights as an image over time and frequency.

    Each image has its own scale, with zero at the middle of the colours and its largest 1% of
    weights at their ends.

    Parameters
    ----------
    weights : ndarray of shape (n_units, n_frames, n_features)
        The weights, earliest frame first.
    frequencies : ndarray of shape (n_features,), optional
        Each feature's frequency in Hz, rising.

    Attributes
    ----------
    figure_, axes_, colorbar_ : matplotlib objects
        What was drawn; ``axes_`` has the grid's shape.
    images_ : list
        An image for each unit shown.

    Examples
    --------
    >>> from sklearn.decomposition import PCA
    >>> from sklearn.pipeline import make_pipeline
    >>> from skspeech import FilterbankTransformer, TimePooling
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.plotting import WeightsDisplay
    >>> model = make_pipeline(FilterbankTransformer(), TimePooling(8), PCA(4))
    >>> WeightsDisplay.from_estimator(model.fit(make_spoken_digits(20).data)).weights.shape
    (4, 8, 23)
    """

    weights: Array
    _: KW_ONLY
    frequencies: Any = None

    @classmethod
    def from_estimator(
        cls, estimator: Any, *, n_frames: int | None = None, frequencies: Any = None, **options: Any
    ) -> Self:
        """Draw a fitted network's first layer, or a projection's ``components_``.

        Parameters
        ----------
        estimator : estimator
            One with ``coefs_`` or ``components_``, or a Pipeline, search or recogniser that
            holds one. In a Pipeline it is the first such step, the nearest to the audio.
        n_frames : int, optional
            How many frames lie end to end in a row of its input. By default, what a
            ``TimePooling`` or ``FrameStacker`` before it made, or else 1.
        frequencies : ndarray of shape (n_features,), optional
            In Hz; by default those of the Pipeline's front end.
        """
        wanted = "a network with coefs_ or a projection with components_"
        before, step = find_step(estimator, ["coefs_", "components_"], wanted, first=True)
        weights = (
            np.moveaxis(step.coefs_[0], -1, 0) if hasattr(step, "coefs_") else step.components_
        )
        if weights.ndim == 4:  # filters over time and a few neighbouring bands
            weights, before = weights[..., 0], []
        if hasattr(step, "components_") and hasattr(step, "var_"):
            # Like a network's, on standardised input: or the weakest channels would dominate.
            weights = weights * np.sqrt(step.var_)
        width = weights.shape[-1]
        n_frames = _frames_per_row(before, width) if n_frames is None else n_frames
        if width % check_integer("n_frames", n_frames, at_least=1):
            raise ValueError(f"n_frames must divide the input's {width} features; got {n_frames}.")
        weights = weights.reshape(len(weights), -1, width // n_frames)
        if frequencies is None:
            frequencies = channel_frequencies(before, weights.shape[2])
        return cls(weights, frequencies=frequencies).plot(**options)

    def plot(self, ax: Axes = None, *, max_units: int = 16, cmap: Colormap = "RdBu_r") -> Self:
        """Draw the weights.

        Parameters
        ----------
        ax : matplotlib Axes or array of them, optional
            One subplot to divide, or one for each cell of a grid of up to 8 columns; by
            default a new figure.
        max_units : int, default=16
            Of more units than this, those with the longest weight vectors are shown.
        cmap : str or Colormap, default="RdBu_r"
            Diverging colours.
        """
        weights = [check_image("Each unit's weights", unit) for unit in self.weights]
        strongest = np.argsort([-np.linalg.norm(unit) for unit in weights], kind="stable")
        units = np.sort(strongest[: check_integer("max_units", max_units, at_least=1)])
        shape = wrapped_shape(len(units), 8)
        axes = self.axes_ = self._panels(ax, shape, (1.15 * shape[1] + 1.7, 1.9 * shape[0] + 0.5))
        self.images_ = []
        for unit, panel in zip(units, axes.flat, strict=False):
            scaled = weights[unit] / (_typical_peak(weights[unit]) or 1)
            image = show_matrix(panel, scaled, -0.5, len(scaled) - 0.5, vmin=-1, vmax=1, cmap=cmap)
            self.images_.append(image)
            ylabel = mark_frequencies(panel, self.frequencies, scaled.shape[1])
            panel.locator_params(axis="x", integer=True, nbins=3, min_n_ticks=1)
            panel.set_title(f"Unit {unit}", fontsize="medium")
        label_edges(axes, len(units), "Frame", ylabel)
        self.colorbar_ = add_colorbar(image, axes, "Relative weight")
        return self


def _typical_peak(weights: Array) -> float:
    magnitudes = np.abs(weights[weights != 0])
    return float(np.percentile(magnitudes, 99, method="higher")) if magnitudes.size else 0.0


def _frames_per_row(steps: list[Any], width: int) -> int:
    for step in reversed(steps):
        if isinstance(step, TimePooling) and width % step.n_segments_ == 0:
            return int(step.n_segments_)
        if isinstance(step, FrameStacker) and width % step.n_features_in_ == 0:
            return int(width // step.n_features_in_)
    return 1
