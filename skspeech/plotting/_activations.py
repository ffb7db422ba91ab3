"""A model's units over the course of one utterance."""

from collections.abc import Sequence
from dataclasses import KW_ONLY
from typing import Any, Self

import numpy as np

from .._core.types import Array
from ._figures import COLORS, LITERAL, Axes, Colormap, Display, add_colorbar
from ._models import channel_frequencies, find_step, one_utterance, one_waveform, run_steps
from ._signals import check_image, color_scale, draw_frames, draw_input, draw_waveform

_MAX_NAMED_CLASSES = 40
_MAX_WINNER_RINGS = 400


class LayerActivationDisplay(Display):
    """A network's input, hidden layers and frame posteriors, bottom to top on one time axis.

    Parameters
    ----------
    frames : ndarray of shape (n_frames, n_features)
        The input.
    activations : list of ndarray of shape (n_frames, n_units)
        Each hidden layer's output.
    posteriors : ndarray of shape (n_frames, n_classes), optional
        The probability of each class in each frame.
    classes : ndarray of shape (n_classes,), optional
        Their names.

    Attributes
    ----------
    figure_, axes_, images_ : matplotlib objects
        What was drawn; ``axes_`` and ``images_`` run from top to bottom.

    Examples
    --------
    >>> from sklearn.pipeline import make_pipeline
    >>> from skspeech import FrameMLPClassifier, MFCCTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.plotting import LayerActivationDisplay
    >>> X, y = make_spoken_digits(12, n_classes=3, return_X_y=True)
    >>> network = FrameMLPClassifier(hidden_layer_sizes=(16,), random_state=0)
    >>> model = make_pipeline(MFCCTransformer(), network).fit(X, y)
    >>> display = LayerActivationDisplay.from_estimator(model, X[[0]])
    >>> [ax.get_ylabel() for ax in display.axes_]
    ['Class', 'Layer 1 unit', 'Feature']
    """

    frames: Array
    activations: Sequence[Array]
    _: KW_ONLY
    frame_rate: float
    frequencies: Any = None
    posteriors: Array | None = None
    classes: Any = None

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, rate: float | None = None, **options: Any
    ) -> Self:
        """Draw a fitted network's response to an utterance.

        Parameters
        ----------
        estimator : estimator
            A network with ``layer_activations``, or a Pipeline or search that holds one.
        X : path, ndarray or Sequences
            One utterance, as ``estimator`` takes it: audio or frames.
        """
        before, network = find_step(estimator, ["layer_activations"], "one of skspeech's networks")
        frames = run_steps(before, one_utterance(X, rate))
        has_posteriors = hasattr(network, "predict_frame_proba")
        return cls(
            frames[0],
            [layer[0] for layer in network.layer_activations(frames)],
            frame_rate=frames.rate,
            frequencies=channel_frequencies(before, frames[0].shape[1]),
            posteriors=network.predict_frame_proba(frames)[0] if has_posteriors else None,
            classes=getattr(network, "classes_", None),
        ).plot(**options)

    def plot(self, ax: Axes = None, *, cmap: Colormap = "magma") -> Self:
        """Draw the layers."""
        layers = [check_image("Each of activations", layer) for layer in self.activations]
        heights = [1.3] * len(layers) + [1.6]
        if self.posteriors is not None:
            count = np.shape(self.posteriors)[-1]
            heights.insert(0, max(1.0, 0.17 * count) if count <= _MAX_NAMED_CLASSES else 2.5)
        axes = self._time_panels(ax, heights)
        images = [draw_input(axes[-1], self.frames, self.frame_rate, self.frequencies, cmap)]
        for number, layer in enumerate(layers, 1):
            panel, norm = axes[-1 - number], color_scale([layer], None)
            images.append(draw_frames(panel, layer, self.frame_rate, norm=norm, cmap=cmap))
            panel.set_ylabel(f"Layer {number} unit")
            add_colorbar(images[-1], panel, "Activation", stacked=True)
        if self.posteriors is not None:
            images.append(self._draw_posteriors(axes[0], cmap))
        self.images_ = images[::-1]
        return self

    def _draw_posteriors(self, ax: Axes, cmap: Colormap) -> Any:
        posteriors = check_image("posteriors", self.posteriors)
        image = draw_frames(ax, posteriors, self.frame_rate, vmin=0, vmax=1, cmap=cmap)
        ax.set_ylabel("Class")
        if self.classes is not None and len(self.classes) <= _MAX_NAMED_CLASSES:
            names = [str(name) for name in self.classes]
            ax.set_yticks(range(posteriors.shape[1]), names, fontsize="small", **LITERAL)
        add_colorbar(image, ax, "Probability", stacked=True)
        return image


class RuleActivationDisplay(Display):
    """An EFuNN's rule activations and winners, over the waveform and features that cause them.

    Parameters
    ----------
    frames : ndarray of shape (n_frames, n_features)
        The input.
    activations : ndarray of shape (n_frames, n_nodes)
        Each rule node's activation. The highest in a frame wins.
    waveform : ndarray of shape (n_samples,), optional
        The audio.
    sample_rate : int, optional
        Its rate in Hz.

    Attributes
    ----------
    figure_, axes_ : matplotlib objects
        What was drawn; ``axes_`` are the activations', the waveform's (if any) and the features'.
    image_, winners_ : matplotlib objects
        The activations' image, and the line whose markers are the winners.

    Examples
    --------
    >>> import numpy as np
    >>> from skspeech.plotting import RuleActivationDisplay
    >>> frames = np.array([[0.0, 1.0], [0.9, 0.2]])
    >>> activations = np.array([[0.9, 0.3, 0.1], [0.2, 0.5, 0.8]])
    >>> RuleActivationDisplay(frames, activations, frame_rate=100).plot().winners_.get_ydata()
    array([0, 2])
    """

    frames: Array
    activations: Array
    _: KW_ONLY
    frame_rate: float
    frequencies: Any = None
    waveform: Array | None = None
    sample_rate: float | None = None

    @classmethod
    def from_estimator(
        cls, estimator: Any, X: Any, *, rate: float | None = None, **options: Any
    ) -> Self:
        """Draw a fitted EFuNN's response to an utterance.

        Parameters
        ----------
        estimator : estimator
            An EFuNN of any kind, or a Pipeline or search that holds one.
        X : path, ndarray or Sequences
            One utterance, as ``estimator`` takes it. If it is audio, its waveform is drawn too.
        """
        before, network = find_step(estimator, ["n_nodes_"], "an EFuNN")
        is_audio = bool(before) and hasattr(before[0], "sample_rate_")
        utterance = one_waveform(X, rate, estimator) if is_audio else one_utterance(X, rate)
        frames = run_steps(before, utterance)
        return cls(
            frames[0],
            network.transform(frames)[0],
            frame_rate=frames.rate,
            frequencies=channel_frequencies(before, frames[0].shape[1]),
            waveform=utterance[0] if is_audio else None,
            sample_rate=utterance.rate if is_audio else None,
        ).plot(**options)

    def plot(self, ax: Axes = None, *, cmap: Colormap = "Greys") -> Self:
        """Draw the activations, the waveform and the features.

        Parameters
        ----------
        cmap : str or Colormap, default="Greys"
            The activations' colours.
        """
        activations = check_image("activations", self.activations)
        axes = self._time_panels(ax, [3, 1.7] if self.waveform is None else [3, 1, 1.7])
        self.image_ = draw_frames(axes[0], activations, self.frame_rate, cmap=cmap)
        (self.winners_,) = axes[0].plot(
            (np.arange(len(activations)) + 0.5) / self.frame_rate,
            activations.argmax(axis=1),
            "o" if len(activations) <= _MAX_WINNER_RINGS else ".",
            markersize=4,
            markerfacecolor="white",
            color=COLORS[1],
        )
        axes[0].set_ylabel("Rule node (winners ringed)")
        add_colorbar(self.image_, axes[0], "Activation", stacked=True)
        if self.waveform is not None:
            draw_waveform(axes[1], self.waveform, self.sample_rate)
        draw_input(axes[-1], self.frames, self.frame_rate, self.frequencies, "magma")
        return self
