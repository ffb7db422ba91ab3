"""The results of ``cross_noise_validate``."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from .._core.params import check_choice
from .._core.types import Array
from ._figures import LITERAL, Axes, Colormap, Display, add_colorbar, add_legend, line_styles

_CONDITIONS = {"mismatched": "mismatched noise", "matched": "matched noise", "all": "all noises"}


class CrossNoiseDisplay(Display):
    """The score for each pair of a training noise and a test noise. Matched pairs are framed.

    Parameters
    ----------
    scores : ndarray of shape (n_train_noises, n_test_noises)
        The scores.
    train_noises, test_noises : list of str
        The names of the rows and columns.

    Attributes
    ----------
    figure_, ax_, image_, colorbar_ : matplotlib objects
        What was drawn; ``colorbar_`` may be None.
    texts_ : ndarray of shape (n_train_noises, n_test_noises)
        The numbers in the cells.

    Examples
    --------
    >>> from skspeech.plotting import CrossNoiseDisplay
    >>> names = ["white", "babble"]
    >>> display = CrossNoiseDisplay([[0.98, 0.71], [0.85, 0.93]], names, names).plot()
    >>> display.texts_[0, 1].get_text()
    '0.71'
    """

    scores: Any
    train_noises: Sequence[str]
    test_noises: Sequence[str]

    @classmethod
    def from_cv_results(cls, results: Any, *, snr: float | None = None, **options: Any) -> Self:
        """Draw one estimator's results.

        Parameters
        ----------
        results : Bunch
            From :func:`~skspeech.model_selection.cross_noise_validate`.
        snr : float, optional
            The test ratio to show, in dB; by default the mean over all.
        """
        if not _is_result(results):
            raise TypeError(
                "results must be what cross_noise_validate gives for one estimator. Of several, "
                "pass results[name]."
            )
        snrs, scores = results["snrs"].tolist(), results["scores"]
        if snr is not None:
            scores = scores[..., [snrs.index(check_choice("snr", snr, snrs))]]
        names = results["train_noises"], results["test_noises"]
        return cls(scores.mean(axis=-1), *names).plot(**options)

    def plot(
        self,
        ax: Axes = None,
        *,
        name: str | None = None,
        score_name: str = "Accuracy",
        values_format: str = ".2f",
        vmin: float | None = None,
        vmax: float | None = None,
        cmap: Colormap = "viridis",
        colorbar: bool = True,
    ) -> Self:
        """Draw the matrix.

        Parameters
        ----------
        score_name : str, default="Accuracy"
            What the scores are, for the colour bar.
        values_format : str, default=".2f"
            The format of the numbers, such as ".1%".
        vmin, vmax : float, optional
            The ends of the colour scale. Set them to compare several matrices.
        colorbar : bool, default=True
            Add a colour bar.
        """
        scores = np.asarray(self.scores, dtype=float)
        shape = len(self.train_noises), len(self.test_noises)
        if scores.shape != shape:
            raise ValueError(f"scores has shape {scores.shape}, but the names make {shape}.")
        ax = self._one_axes(ax, (0.65 * shape[1] + 2.8, 0.55 * shape[0] + 1.5), name)
        from matplotlib.patches import Rectangle

        image = self.image_ = ax.imshow(scores, vmin=vmin, vmax=vmax, cmap=cmap, aspect="auto")
        self.texts_ = np.empty(shape, dtype=object)
        for (row, column), score in np.ndenumerate(scores):
            is_dark = np.isfinite(score) and np.dot(image.to_rgba(score), [0.3, 0.6, 0.1, 0]) < 0.5
            color, text = "white" if is_dark else "black", format(score, values_format)
            self.texts_[row, column] = ax.text(
                column, row, text, ha="center", va="center", color=color, **LITERAL
            )
            if self.train_noises[row] == self.test_noises[column]:
                corner = column - 0.44, row - 0.44
                ax.add_patch(Rectangle(corner, 0.88, 0.88, fill=False, edgecolor=color))
        slanted = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"}
        ax.set_xticks(range(shape[1]), self.test_noises, **slanted, **LITERAL)
        ax.set_yticks(range(shape[0]), self.train_noises, **LITERAL)
        ax.set(xlabel="Test noise", ylabel="Training noise")
        self.colorbar_ = add_colorbar(image, ax, score_name) if colorbar else None
        return self


class SNRCurveDisplay(Display):
    """Score against signal-to-noise ratio: the mean over noises, in a band of one deviation.

    Parameters
    ----------
    curves : dict of (snrs, scores)
        By name: the ratios in dB, of shape (n_snrs,), and the scores, of shape
        (n_conditions, n_snrs) or (n_snrs,).

    Attributes
    ----------
    figure_, ax_ : matplotlib objects
        What was drawn.
    lines_ : dict
        The lines, by name.

    Examples
    --------
    >>> from skspeech.plotting import SNRCurveDisplay
    >>> curves = {"MFCC": ([0, 10], [[0.5, 0.9], [0.7, 0.8]])}
    >>> SNRCurveDisplay(curves).plot().lines_["MFCC"].get_ydata()
    array([0.6 , 0.85])
    """

    curves: Mapping[Any, tuple[Any, Any]]

    @classmethod
    def from_cv_results(cls, results: Any, *, condition: str | None = None, **options: Any) -> Self:
        """Draw a curve for each estimator.

        Parameters
        ----------
        results : Bunch or dict of Bunch
            From :func:`~skspeech.model_selection.cross_noise_validate`.
        condition : {"mismatched", "matched", "all"}, optional
            Which pairs of training and test noise to average. By default the mismatched
            ones, or the matched ones if there are no others. The legend says which.
        """
        named = {None: results} if _is_result(results) else results
        if not (isinstance(named, Mapping) and named and all(map(_is_result, named.values()))):
            raise TypeError("results must be what cross_noise_validate gives, or a dict of such.")
        if condition is None:
            only_matched = any(result["matched"].all() for result in named.values())
            condition = "matched" if only_matched else "mismatched"
        wording = _CONDITIONS[check_choice("condition", condition, _CONDITIONS)]
        curves = {}
        for name, result in named.items():
            chosen = (result["matched"] == (condition == "matched")) | (condition == "all")
            if not chosen.any():
                raise ValueError(f"The results have no {wording}. Use condition='all'.")
            label = wording if name is None else f"{name}, {wording}"
            curves[label] = result["snrs"], result["scores"][chosen]
        return cls(curves).plot(**options)

    def plot(self, ax: Axes = None, *, score_name: str = "Accuracy", spread: bool = True) -> Self:
        """Draw the curves. An infinite ratio is drawn at the right as "clean".

        Parameters
        ----------
        score_name : str, default="Accuracy"
            What the scores are, for the vertical axis.
        spread : bool, default=True
            Shade one standard deviation over the noises, as far as the scores reach.
        """
        ticks = np.unique(np.concatenate([snrs for snrs, _ in self.curves.values()]))
        places = _places(ticks)
        ax = self._one_axes(ax, (6, 4))
        self.lines_ = {}
        for name, style in zip(self.curves, line_styles(), strict=False):
            snrs, scores = self.curves[name][0], np.atleast_2d(self.curves[name][1])
            if scores.shape[1:] != np.shape(snrs):
                raise ValueError(f"{name!r} has {len(snrs)} ratios, but {scores.shape} scores.")
            x, scores = places[np.searchsorted(ticks, np.sort(snrs))], scores[:, np.argsort(snrs)]
            (self.lines_[name],) = ax.plot(x, scores.mean(axis=0), **style)
            if spread and len(scores) > 1:
                band = scores.mean(axis=0) + np.outer([-1, 1], scores.std(axis=0))
                band = band.clip(scores.min(axis=0), scores.max(axis=0))
                ax.fill_between(x, *band, color=style["color"], alpha=0.15, linewidth=0)
        ax.set_xticks(places, [f"{snr:g}" if np.isfinite(snr) else "clean" for snr in ticks])
        ax.set_xlabel("Signal-to-noise ratio (dB)")
        ax.set_ylabel(score_name, **LITERAL)
        ax.grid(alpha=0.3)
        add_legend(ax, self.lines_)
        return self


def _is_result(results: Any) -> bool:
    return isinstance(results, Mapping) and {"scores", "snrs", "matched"} <= set(results)


def _places(snrs: Array) -> Array:
    """Where rising ratios go on the axis: infinity one step beyond the others."""
    finite = snrs[np.isfinite(snrs)]
    step = np.diff(finite).max(initial=5)
    return np.where(np.isfinite(snrs), snrs, (finite[-1] if len(finite) else 0) + step)
