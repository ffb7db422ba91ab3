"""What decoding and alignment give for one utterance."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Any

import numpy as np
from scipy.special import expit, logit

from .._core.sequences import Sequences
from .._core.spans import Span

# Many right words are below 0.5, so a doubt needs a run with these log odds times seconds. At half
# of it, over 5% of learners' and LibriSpeech's right sentences had one.
_UNLIKELY = -1.25
_MARK_SECONDS = 0.05
_MOST_QUOTED = 12


@dataclass(frozen=True)
class Hypothesis:
    """The words recognised in one utterance. Scores are natural logarithms.

    Attributes
    ----------
    words : list of Span
        Each word, its start and end in seconds, and its confidence from 0 to 1.
    score : float
        What the search maximises: ``acoustic_score + lm_weight * lm_score``, less
        ``word_penalty`` for each word.
    acoustic_score : float
        The scaled likelihood, with the HMM's transitions, pauses and pronunciations.
    lm_score : float
        The language model's log probability of the sentence, its end included.
    word_acoustic_scores, word_lm_scores : list of float
        Each word's part of those two.
    complete : bool
        False if no path reached the end of a word at the last frame, as when a recording is
        cut off or the beam is too narrow. The words are then those of the best unfinished path.
    alternatives : list of Hypothesis
        With ``n_best`` above 1, the next best word sequences, best first.
    id : object
        The utterance's id, if X has ids.
    duration : float or None
        Its length in seconds.

    Examples
    --------
    >>> from skspeech.io import Span
    >>> from skspeech.recognition import Hypothesis
    >>> Hypothesis([Span("go", 0.2, 0.5, 0.98), Span("left", 0.5, 0.9, 0.71)]).text
    'go left'
    """

    words: list[Span]
    score: float = 0.0
    acoustic_score: float = 0.0
    lm_score: float = 0.0
    word_acoustic_scores: list[float] = field(default_factory=list, repr=False)
    word_lm_scores: list[float] = field(default_factory=list, repr=False)
    complete: bool = True
    alternatives: list["Hypothesis"] = field(default_factory=list, repr=False)
    id: Any = None
    duration: float | None = None

    @property
    def text(self) -> str:
        """The words, joined by spaces."""
        return " ".join(word.label for word in self.words)


@dataclass(frozen=True)
class Alignment:
    """When each word, phone and state of a transcript occurs, in seconds.

    Attributes
    ----------
    words : list of Span
        The words of the transcript that were spoken. Pauses lie between them. A confidence
        below 0.5 says that a word or phone sounds more like a wrong one than like a right one.
    phones : list of Span
        Phones, or whole words where there is no lexicon. They cover the utterance: a pause
        is ``"<sil>"``; untranscribed speech, or a word without a pronunciation, ``"<unk>"``.
    states : list of Span
        Their states, named as in ``"AH_0"``.
    score : float
        The log scaled likelihood of the path.
    error : str or None
        Why the utterance could not be aligned. The lists are then empty.
    id : object
        The utterance's id, if X has ids.
    duration : float or None
        Its length in seconds.
    untranscribed : list of Span
        Speech for which the transcript has no words, labelled ``"<unk>"``.
    unspoken : list of Span
        The words of the transcript that were not found. Each has no length, and lies where it
        would have been said.

    Examples
    --------
    >>> from skspeech import FrameGMMClassifier, HybridHMMDecoder, MFCCTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> digits = make_spoken_digits(30, n_classes=2)
    >>> frames = MFCCTransformer().fit_transform(digits.data)
    >>> decoder = HybridHMMDecoder(FrameGMMClassifier(), lexicon=digits.lexicon)
    >>> alignment = decoder.fit(frames, digits.target).align(frames, digits.target)[0]
    >>> [word.label for word in alignment.words] == digits.target[0].split()
    True
    """

    words: list[Span]
    phones: list[Span]
    states: list[Span] = field(repr=False)
    score: float
    error: str | None = None
    id: Any = None
    duration: float | None = None
    untranscribed: list[Span] = field(default_factory=list)
    unspoken: list[Span] = field(default_factory=list)

    @property
    def confidence(self) -> float:
        """From 0 to 1, for all the words together. Below 0.5 the transcript is probably wrong."""
        if not self.words:
            return float(self.error is None)
        durations = [word.duration + 1e-9 for word in self.words]
        return float(expit(np.average([*map(_log_odds, self.words)], weights=durations)))

    @property
    def doubts(self) -> list[Span]:
        """The places to check by ear, in order, each labelled with what is wrong there."""
        if self.error is not None:
            return [Span(self.error, 0.0, self.duration or 0.0)]
        found = [span._replace(label="speech without text") for span in self.untranscribed]
        for time, run in groupby(self.unspoken, lambda word: word.start):
            # Such words have no length, so the doubt is shown on the sound that follows.
            found.append(Span(f"not spoken: {_quoted(list(run))}", time, time + _MARK_SECONDS))
        is_wrong = self.confidence < 0.5
        for _, run in groupby(self.words, lambda word: is_wrong or _log_odds(word) < 0):
            words = list(run)
            if is_wrong or sum(_log_odds(word) * word.duration for word in words) < _UNLIKELY:
                found.append(Span(f"poor match: {_quoted(words)}", words[0].start, words[-1].end))
        merged: list[Span] = []
        for span in sorted(found, key=lambda span: span.start):
            if merged and span.start < (last := merged[-1]).end:
                label = f"{last.label}; {span.label}"
                span = Span(label, last.start, max(merged.pop().end, span.end))
            merged.append(span)
        return merged


def _log_odds(word: Span) -> float:
    sure = 1.0 if word.confidence is None else word.confidence
    return float(logit(min(max(sure, 1e-4), 1 - 1e-4)))


def _quoted(words: list[Span]) -> str:
    labels = [word.label for word in words]
    if len(labels) > _MOST_QUOTED:
        return f"{' '.join(labels[:5])} ... {' '.join(labels[-5:])} ({len(labels)} words)"
    return " ".join(labels)


def name_results(results: Iterable[Any], frames: Sequences) -> list[Any]:
    """Give each hypothesis or alignment the id and the duration of its utterance."""
    ids = [None] * len(frames) if frames.ids is None else frames.ids.tolist()
    assert frames.durations is not None
    return [
        _cut_to(replace(result, id=name), duration)
        for result, name, duration in zip(results, ids, frames.durations.tolist(), strict=True)
    ]


def _cut_to(result: Any, duration: float) -> Any:
    """The last frame ends up to half a frame before or after the audio does."""
    phones = getattr(result, "phones", None)
    last = min(duration, phones[-1].end) if phones else duration
    tiers = {
        name: [*spans[:-1], spans[-1]._replace(end=max(spans[-1].start, duration))]
        for name in ("words", "phones", "states", "untranscribed")
        if (spans := getattr(result, name, None)) and spans[-1].end >= last
    }
    return replace(result, duration=duration, **tiers)
