"""Axes, colours and text for every display. Matplotlib is imported only when one draws."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from typing import Any, TypeAlias, dataclass_transform

import numpy as np

from .._core.base import stores_parameters
from .._core.docstrings import documented
from .._core.types import Array

# Matplotlib's Axes or an array of them, and its Colormap or the name of one.
Axes: TypeAlias = Any
Colormap: TypeAlias = Any

MAX_PANELS = 256

# Properties for any text that comes from users, where "$" must not start a formula.
LITERAL: dict[str, Any] = {"parse_math": False, "usetex": False}

# Okabe and Ito's palette, which colour-blind readers can tell apart, without its faint yellow.
COLORS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
DASHES = ("-", "--", "-.", ":")
# Below this power, the usual ticks of a colour bar run into each other at its top.
_CROWDING_GAMMA = 0.7
_MARKERS = "os^Dv<>PX*"


ENTRIES = """X : path, AudioSegment, ndarray of shape (n_samples,) or Sequences
    One utterance.
rate : float, optional
    The sample rate or frame rate of a bare array, in Hz.
sample_rate : int, optional
    The rate of a bare array, in Hz.
**options
    Passed to :meth:`plot`.
ax : matplotlib Axes, optional
    Where to draw; by default in a new figure. A display of several panels divides this subplot,
    or takes an array with one for each.
name : str, optional
    A title.
cmap : str or Colormap, default={default}
    The colours.
gamma : float, optional
    Colours follow the values to this power; 1 is linear. By default it is lowered as
    far as weak channels need. The colour bar always shows the true values."""


@dataclass_transform(eq_default=False)
class Display:
    """A display lists its data as fields. Its ``plot`` and ``from_`` methods get the ``ENTRIES``.

    Parameters
    ----------
    frame_rate : float
        Frames per second.
    frequencies : ndarray of shape (n_features,), optional
        Each input's frequency in Hz. Without them, each is drawn as a standard score.
    """

    def __init_subclass__(cls) -> None:
        stores_parameters(cls)
        for name, method in vars(cls).items():
            if name == "plot":
                documented(ENTRIES, returns="self\n    The display.")(method)
            elif name.startswith("from_"):
                drawn = f"{cls.__name__}\n    The display, drawn."
                documented(ENTRIES, returns=drawn)(method.__func__)

    @property
    def figure_(self) -> Any:
        """The figure that holds the drawing."""
        return (self.axes_.flat[0] if hasattr(self, "axes_") else self.ax_).figure

    def _one_axes(
        self, ax: Axes, size: tuple[float, float], title: str | None = None, **options: Any
    ) -> Axes:
        """Set ``ax_``: the one given, or the only axes of a new figure of this size in inches."""
        if ax is None:
            ax = pyplot().figure(figsize=size, layout="constrained").add_subplot(**options)
        self.ax_ = _check_axes(ax)
        if title is not None:
            ax.set_title(title, **LITERAL)
        return ax

    def _panels(
        self, ax: Axes, shape: tuple[int, int], size: tuple[float, float], heights: Any = None
    ) -> Array:
        """A 2-D array of axes: those given, in the place of the one given, or in a new figure."""
        if (count := shape[0] * shape[1]) > MAX_PANELS:
            raise ValueError(f"This takes {count:,} panels; at most {MAX_PANELS} fit. Show fewer.")
        if ax is None:
            figure = pyplot().figure(figsize=size, layout="constrained")
            return figure.subplots(*shape, squeeze=False, height_ratios=heights)
        given = np.asarray(ax, dtype=object)
        if given.size == count:
            return given.reshape(shape)
        if given.ndim or (place := _check_axes(ax).get_subplotspec()) is None:
            raise ValueError(f"ax must be one subplot, or {count} axes; got {given.size} axes.")
        ax.set_axis_off()
        return place.subgridspec(*shape, height_ratios=heights).subplots(squeeze=False)

    def _time_panels(self, ax: Axes, heights: Sequence[float]) -> Array:
        """Set ``axes_``: of these heights in inches, one above another, on one time axis."""
        self.axes_ = self._panels(ax, (len(heights), 1), (8, sum(heights) + 0.7), heights)[:, 0]
        for upper in self.axes_[:-1]:
            upper.sharex(self.axes_[-1])
            upper.tick_params(labelbottom=False)
        self.axes_[-1].set_xlabel("Time (s)")
        return self.axes_


def pyplot() -> Any:
    try:
        import matplotlib.pyplot
    except ImportError as error:
        raise ImportError("Displays need matplotlib: pip install matplotlib") from error
    return matplotlib.pyplot


def _check_axes(ax: Axes) -> Axes:
    if not isinstance(ax, pyplot().Axes):
        raise TypeError(f"ax must be one matplotlib Axes; got {type(ax).__name__}.")
    return ax


def wrapped_shape(count: int, most_columns: int) -> tuple[int, int]:
    """The rows and columns of the fullest grid that holds ``count`` panels."""
    rows = -(-count // most_columns)
    return rows, -(-count // rows)


def label_edges(axes: Array, count: int, xlabel: str, ylabel: str) -> None:
    """Label a grid's first ``count`` panels at its left and bottom edges; hide the others."""
    columns = axes.shape[1]
    for index, ax in enumerate(axes.flat):
        at_left, at_bottom = index % columns == 0, index + columns >= count
        ax.set_visible(index < count)
        ax.set(xlabel=xlabel if at_bottom else "", ylabel=ylabel if at_left else "")
        ax.tick_params(labelleft=at_left, labelbottom=at_bottom)


def add_colorbar(
    image: Any, ax: Axes, label: str, *, stacked: bool = False, below: bool = False
) -> Any:
    """A bar by one axes or a grid. A ``stacked`` panel keeps its width, to stay aligned."""
    if stacked:
        colorbar = ax.figure.colorbar(image, cax=ax.inset_axes((1.015, 0.04, 0.018, 0.92)))
    elif below:
        colorbar = image.figure.colorbar(image, ax=ax, location="bottom", pad=0.02, aspect=25)
    else:
        colorbar = image.figure.colorbar(image, ax=ax, pad=0.02, fraction=0.05)
    colorbar.set_label(label, **LITERAL)
    if getattr(image.norm, "gamma", 1) < _CROWDING_GAMMA:
        colorbar.ax.locator_params(nbins=4)
    colorbar.formatter.set_powerlimits((-2, 4))
    colorbar.ax.yaxis.set_offset_position("left")
    return colorbar


def add_legend(ax: Axes, lines: Mapping[Any, Any], **options: Any) -> Any:
    # Set afterwards, since matplotlib may drop a label that starts with an underscore.
    legend = ax.legend(list(lines.values()), ["label"] * len(lines), **options)
    for text, label in zip(legend.get_texts(), lines, strict=True):
        text.set(text=str(label), **LITERAL)
    return legend


def line_styles() -> Iterator[dict[str, Any]]:
    """A colour and a marker for each line, so that they differ in print too."""
    return ({"color": c, "marker": marker} for c, marker in zip(cycle(COLORS), cycle(_MARKERS)))
