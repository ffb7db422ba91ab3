"""First labels for recordings that are too long for an even segmentation.

After minutes, an even segmentation is seconds away from the truth, and Viterbi training never
recovers. Baum-Welch training weighs every path, so it does, if the model is too small to learn
the wrong ones by heart: a mean for each phone and one covariance, on very coarse frames.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise, product

import numpy as np

from .._core.types import Array, Floats
from .._search.phones import SILENCE
from .chain import occupancy
from .mixtures import moments

# The constants were chosen on LibriSpeech's development speakers, three minutes to a file.
_WINDOW_SECONDS, _MOST_SECONDS = 32, 300
_LONGEST_FRAME_SECONDS = 0.04  # on longer ones, a slow reader's text may never be found
_N_FEATURES = 16
# Neighbouring frames are not independent, and sharper scores lock on to a wrong path.
_ACOUSTIC_SCALE = 0.5
_LOWEST_SCORE = -12.0
# The likelihood of silence during sound, which lets it take untranscribed speech, and vice versa.
_MISMATCH = 0.02
_LEAP, _PAUSES = 1e-9, 0.2  # the probabilities of going anywhere, and of a pause after a word
# How far the text may drift from an even pace: this many states times the root of their number.
_DRIFT = 3.0
_LEAST_REACH = 300
_PRIOR_FRAMES = 5
_TRIAL_PASSES, _LAST_PASSES = 7, 5
# Guesses at the speech before and after the text; negative for text before and after the speech.
# They are in steps of a share of the recording, up to some seconds.
_MARGINS = sorted(product((0, 1, -1, 2, 3), (0, 1, -1, 2)), key=lambda pair: np.abs(pair).sum())
_MARGIN_SHARE, _MARGIN_SECONDS = 0.08, 15
# In log evidence a frame. Runs that have not found the text differ by less than this.
_CLEAR_LEAD = 0.2


@dataclass(frozen=True)
class _Window:
    """Some ``rows`` of a recording's coarse frames, and the chain of its whole transcript."""

    recording: int
    rows: range
    n_rows: int
    is_speech: Array
    chain: Array
    go_on: float  # the share of frames of speech at which a state ends

    def occupancy(self, likelihoods: Floats, lead: float, trail: float) -> tuple[Floats, float]:
        """The posteriors and evidence, if the text leaves these shares of the recording free."""
        size, covered = len(self.chain), 1 - lead - trail
        edges = np.array([self.rows.start, self.rows.stop]) / self.n_rows
        expected = size * np.clip((edges - lead) / covered, 0, 1)
        drift = 1 + _DRIFT * np.sqrt(expected * (size - expected) / size)
        reach = np.maximum(3 * drift, _LEAST_REACH)
        near = np.arange(
            max(0, int(expected[0] - reach[0])), min(size, int(expected[1] + reach[1]))
        )
        first, last = 1 / (1 + ((near - expected[:, None]) / drift[:, None]) ** 2).astype("f4")
        classes = self.chain[near]
        leaves = np.where(classes == SILENCE, 0.7, min(0.9, self.go_on / covered))
        passes = np.append(classes[1:] == SILENCE, False) * (1 - _PAUSES)
        moves = np.array([1 - leaves, leaves * (1 - passes), leaves * passes], dtype=np.float32)
        return occupancy(likelihoods, classes, moves, first, last, _LEAP)


def seed_classes(
    values: Sequence[Floats],
    speech: Sequence[Array],
    chains: Sequence[Array],
    n_classes: int,
    rate: float,
) -> list[Array]:
    """A class for the frames of a few minutes, the nearest to the recordings' ends; else -1.

    ``speech`` masks each recording's frames. Its chain lists the classes that are said, with
    ``SILENCE`` around each word.
    """
    pace = sum(map(np.count_nonzero, speech)) / sum(map(np.count_nonzero, chains))
    step = max(1, int(min(_LONGEST_FRAME_SECONDS * rate, 0.75 * pace)))
    firsts = [_coarse_frames(mask, step) for mask in speech]
    windows = _choose_windows(speech, firsts, chains, rate / step)
    frames = [firsts[each.recording][each.rows.start : each.rows.stop] for each in windows]
    coarse = [
        values[each.recording].take(at[:, None] + np.arange(step), axis=0, mode="clip").mean(axis=1)
        for each, at in zip(windows, frames, strict=True)
    ]
    training = _Training(windows, np.concatenate(coarse)[:, :_N_FEATURES], n_classes, rate / step)
    best = np.split(training.best_start().argmax(axis=1), training.offsets[1:-1])

    labels = [np.full(len(mask), -1) for mask in speech]
    for window, at, classes in zip(windows, frames, best, strict=True):
        lengths = np.diff(at, append=at[-1] + 1)
        labels[window.recording][at[0] : at[-1] + 1] = np.repeat(classes, lengths)
    return labels


class _Training:
    """Baum-Welch training on the windows' frames, which lie end to end in ``values``."""

    def __init__(self, windows: list[_Window], values: Floats, n_classes: int, rate: float) -> None:
        self.windows, self.n_classes, self.rate = windows, n_classes, rate
        self.offsets = np.cumsum([0, *(len(each.rows) for each in windows)])
        self.is_speech = np.concatenate([each.is_speech for each in windows])
        centre, spread = moments(values[self.is_speech])
        self.values = (values - centre) / spread
        speech = self.values[self.is_speech].astype(float)
        self.scatter = speech.T @ speech + _PRIOR_FRAMES * np.eye(values.shape[1])

    def best_start(self) -> Floats:
        """The posteriors from the guess at the margins that explains the frames best."""
        flat = np.zeros((len(self.values), self.n_classes), dtype=np.float32)
        are_whole = all(len(each.rows) == each.n_rows for each in self.windows)
        best = flat, _MARGINS[0]
        evidences: list[float] = []
        for margins in _MARGINS[:1] if are_whole else _MARGINS:
            posteriors, evidence = self._expect(flat, margins)
            for _ in range(_TRIAL_PASSES - 1):
                posteriors, evidence = self._expect(self._scores(posteriors), margins)
            if evidence > max(evidences, default=-np.inf):
                best = posteriors, margins
            evidences.append(evidence)
            if np.ptp(evidences) > _CLEAR_LEAD:
                break
        posteriors, margins = best
        for _ in range(_LAST_PASSES):
            posteriors, _ = self._expect(self._scores(posteriors), margins)
        return posteriors

    def _expect(self, scores: Floats, margins: tuple[int, int]) -> tuple[Floats, float]:
        """The posteriors, and the log evidence for each frame."""
        top = scores[:, SILENCE + 1 :].max(axis=1)
        likelihoods = np.exp(np.clip(scores - top[:, None], _LOWEST_SCORE, 0))
        likelihoods[:, SILENCE] = np.where(self.is_speech, _MISMATCH, 1)
        likelihoods[~self.is_speech, SILENCE + 1 :] = _MISMATCH
        posteriors, total = np.empty_like(scores), top[self.is_speech].sum(dtype=float)
        for window, (start, stop) in zip(self.windows, pairwise(self.offsets), strict=True):
            share = min(_MARGIN_SHARE, _MARGIN_SECONDS * self.rate / window.n_rows)
            lead, trail = np.multiply(margins, share * (len(window.rows) < window.n_rows))
            posteriors[start:stop], evidence = window.occupancy(
                likelihoods[start:stop], lead, trail
            )
            total += evidence
        return posteriors, total / len(scores)

    def _scores(self, posteriors: Floats) -> Floats:
        """Scaled log likelihoods under the Gaussians that these posteriors give."""
        weights = posteriors * self.is_speech[:, None]
        counts = weights.sum(axis=0)[:, None]
        means = weights.T @ self.values / (counts + _PRIOR_FRAMES)
        covariance = (self.scatter - means.T @ (counts * means)) / counts.sum()
        whiten = np.linalg.cholesky(np.linalg.inv(covariance)).astype(np.float32)
        white, means = self.values @ whiten, means @ whiten
        squares = (white**2).sum(axis=1)[:, None] - 2 * white @ means.T + (means**2).sum(axis=1)
        return _ACOUSTIC_SCALE * (np.log(whiten.diagonal()).sum() - squares / 2)


def _coarse_frames(speech: Array, step: int) -> Array:
    """The first frame of each coarse one. A pause of any length gets one."""
    sounds = speech[::step]
    return step * np.flatnonzero(sounds | np.append(True, sounds[:-1]))


def _choose_windows(
    speech: Sequence[Array], firsts: Sequence[Array], chains: Sequence[Array], rate: float
) -> list[_Window]:
    """Those whose text is best known: whole utterances, then the ends of long recordings."""
    windows = []
    for index, (mask, at, chain) in enumerate(zip(speech, firsts, chains, strict=True)):
        is_speech = mask[at]
        go_on = max(1, int(np.count_nonzero(chain))) / max(1, int(is_speech.sum()))
        n_windows = max(1, round(len(at) / rate / _WINDOW_SECONDS))
        for start, stop in pairwise(np.linspace(0, len(at), n_windows + 1).astype(int).tolist()):
            part = is_speech[start:stop]
            windows.append(_Window(index, range(start, stop), len(at), part, chain, go_on))
    windows.sort(key=lambda each: sorted([each.rows.start, each.n_rows - each.rows.stop]))
    before = np.cumsum([0, *(len(each.rows) for each in windows)])
    return windows[: np.searchsorted(before, _MOST_SECONDS * rate)]
