"""One utterance in several noises."""

from collections.abc import Mapping
from typing import Any, Self

from .._core.params import draw_seed
from .._core.sequences import Sequences
from .._core.types import Seed, Utterances
from ..model_selection._cross_noise import Noises, _make_noise, _named
from ._cochleagram import CochleagramDisplay
from ._figures import LITERAL, Axes, Colormap, Display, add_colorbar, label_edges
from ._models import one_waveform, run_front_end, steps_of
from ._signals import check_image, color_scale, draw_frames, spectrogram


class NoiseComparisonDisplay(Display):
    """One utterance in several noises (rows), as each of several front ends sees it (columns).

    A column shares one colour scale, so a front end that withstands noise has rows that
    look alike.

    Parameters
    ----------
    panels : dict of dict of CochleagramDisplay
        The frames, by the front end's name and then by the noise's.

    Attributes
    ----------
    figure_, axes_ : matplotlib objects
        What was drawn; ``axes_`` has shape (n_noises, n_front_ends).
    colorbars_ : list of matplotlib Colorbar
        The scale of each column, below it.

    Examples
    --------
    >>> from skspeech import CochlearTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.plotting import NoiseComparisonDisplay
    >>> audio = make_spoken_digits(1).data
    >>> display = NoiseComparisonDisplay.from_estimator(
    ...     CochlearTransformer(), audio, noises=["white", "pink"], snr=5)
    >>> [ax.get_title() for ax in display.axes_[0]]
    ['Mel spectrogram', 'CochlearTransformer']
    """

    panels: Mapping[str, Mapping[str, CochleagramDisplay]]

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        *,
        noises: Noises = ("clean", "white", "pink", "speech_shaped", "babble"),
        snr: float = 10,
        lead_in: float = 0.3,
        lead_out: float = 0.1,
        speech: Utterances = None,
        sample_rate: float | None = None,
        random_state: Seed = 0,
        **options: Any,
    ) -> Self:
        """Add each noise to an utterance, and draw its spectrogram beside front ends' output.

        Parameters
        ----------
        estimator : transformer or dict of transformers
            A front end, or several by name. They need not be fitted.
        noises : list or dict, default=("clean", "white", "pink", "speech_shaped", "babble")
            As for :func:`~skspeech.model_selection.cross_noise_validate`: names or recordings.
        snr : float, default=10
            The signal-to-noise ratio in dB.
        lead_in, lead_out : float, default=0.3 and 0.1
            Seconds of noise alone before and after the speech.
        speech : Sequences or paths, optional
            Utterances from which to make babble and speech-shaped noise; by default ``X``.
        random_state : int, RandomState instance or None, default=0
            Seeds the noise.
        """
        if not isinstance(estimator, Mapping):
            estimator = {type(steps_of(estimator)[0]).__name__: estimator}
        audio = one_waveform(X, sample_rate, next(iter(estimator.values()), None))
        speech, seed = audio if speech is None else speech, draw_seed(random_state)
        settings = {"lead_in": lead_in, "lead_out": lead_out, "sample_rate": audio.rate}
        mixers = {
            name: _make_noise(settings | {"random_state": seed}, noise, speech, snr, (0, 1))
            for name, noise in _named("noises", noises).items()
        }
        noisy = Sequences([mixer.transform(audio)[0] for mixer in mixers.values()], audio.rate)
        views = {"Mel spectrogram": spectrogram(noisy)}
        views |= {name: run_front_end(front_end, noisy) for name, front_end in estimator.items()}
        panels = {
            name: {
                noise: CochleagramDisplay(each, frame_rate=frames.rate, frequencies=frequencies)
                for noise, each in zip(mixers, frames, strict=True)
            }
            for name, (frames, frequencies) in views.items()
        }
        return cls(panels).plot(**options)

    def plot(self, ax: Axes = None, *, cmap: Colormap = "magma") -> Self:
        """Draw the grid."""
        noises = list(next(iter(self.panels.values())))
        shape = len(noises), len(self.panels)
        axes = self.axes_ = self._panels(ax, shape, (3.4 * shape[1] + 1, 1.35 * shape[0] + 1.3))
        self.colorbars_ = []
        for column, (name, by_noise) in zip(axes.T, self.panels.items(), strict=True):
            images = [check_image("frames", by_noise[noise].frames) for noise in noises]
            norm = color_scale(images, None)
            for panel, noise, image in zip(column, noises, images, strict=True):
                rate, frequencies = by_noise[noise].frame_rate, by_noise[noise].frequencies
                drawn = draw_frames(panel, image, rate, frequencies, norm=norm, cmap=cmap)
            label_edges(column[:, None], len(noises), "Time (s)", panel.get_ylabel())
            column[0].set_title(name, **LITERAL)
            self.colorbars_.append(add_colorbar(drawn, column, "Response", below=True))
        for panel, noise in zip(axes[:, -1], noises, strict=True):
            beside = {"transform": panel.transAxes, "rotation": -90, "va": "center"}
            panel.text(1.02, 0.5, noise, **beside, **LITERAL)
        return self
