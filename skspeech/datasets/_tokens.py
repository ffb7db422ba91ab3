"""Cutting tokens out of labelled speech."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy.signal import butter, sosfilt
from sklearn.base import clone

from .._core.parallel import parallel_map
from .._core.params import check_choice, check_range
from .._core.sequences import Sequences
from .._core.spans import Span, check_spans
from .._core.types import Floats, Utterances
from .._core.validation import check_audio
from ._bunch import Corpus, Utterance, as_bunch, corpus_parameters

MAX_WINDOW = 60.0

Labels = str | Iterable[str] | None

_ANCHORS = {"start": 0.0, "center": 0.5, "end": 1.0, "burst": None}
_BURST_CUTOFF = 1500.0
_BEFORE_BURST, _AFTER_BURST = 0.010, 0.004
# Relative to the stop's strongest moment. Without it, a click in a silent closure would win.
_BURST_FLOOR = 1e-3


class _Token(NamedTuple):
    span: Span
    preceding: str
    following: str


@corpus_parameters
def cut_tokens(
    X: Utterances,
    spans: Mapping[Any, Iterable[Span]] | Iterable[Iterable[Span]],
    labels: Labels = None,
    *,
    preceded_by: Labels = None,
    followed_by: Labels = None,
    anchor: str = "start",
    window: tuple[float, float] | None = None,
    front_end: Any = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    return_X_y: bool = False,
) -> Corpus:
    """Cut phones or words out of labelled speech, chosen by label and context.

    Parameters
    ----------
    X : Sequences or paths
        Audio or frames with a known rate. A file without tokens is not read.
    spans : dict or list of lists of Span
        A list for each utterance, as in a corpus's ``phones``; or lists by utterance id, as
        :func:`~skspeech.io.read_ctm` gives. Utterances that the dict lacks are passed over.
    labels : str or list of str, optional
        The labels to cut, spelled exactly as in ``spans``. By default, all.
    preceded_by, followed_by : str or list of str, optional
        Keep only tokens whose neighbouring span has one of these labels. The neighbour
        beyond an utterance's edge is "".
    anchor : {"start", "center", "end", "burst"}, default="start"
        The moment of a span from which ``window`` is measured. "burst" is a stop's release:
        the steepest rise of the energy above 1.5 kHz inside the span. It needs audio.
    window : (float, float), optional
        A token's first and last moment in seconds from the anchor, within ±60, so that all
        have one length. Past an utterance's edge, audio is padded with zeros and frames by
        repetition. By default a token runs from the anchor to the end of its span.
    front_end : transformer, optional
        Cut frames from what a clone of this makes of each whole utterance. Unlike a front
        end after the cutting, it has then adapted to the speech before the token.

    Returns
    -------
    Bunch
        ``data`` (Sequences of tokens, in the order of ``X`` and of time) and arrays of shape
        (n_tokens,): ``target`` (their labels), ``preceding`` and ``following`` (their
        neighbours' labels), ``times`` (the anchors, in seconds), and the ``speakers`` and ``ids``
        of their utterances.

    Examples
    --------
    >>> from skspeech import FilterbankTransformer
    >>> from skspeech.datasets import cut_tokens, make_syllables
    >>> speech = make_syllables(24)
    >>> stops = cut_tokens(speech.data, speech.phones, ["P", "T", "K"], followed_by="AA",
    ...                    anchor="burst", window=(0, 0.056),
    ...                    front_end=FilterbankTransformer(frame_shift=0.002))
    >>> stops.data.to_array().shape
    (6, 28, 23)
    """
    is_frames = isinstance(X, Sequences) and any(
        isinstance(item, np.ndarray) and item.ndim == 2 for item in X._items
    )
    source = X if is_frames else check_audio(X, any_scale=True)
    anchor = check_choice("anchor", anchor, _ANCHORS)
    if window is not None:
        window = check_range("window (s)", window, 1e-6, at_least=-MAX_WINDOW, at_most=MAX_WINDOW)
    elif anchor == "end":
        raise ValueError("anchor='end' needs a window, such as window=(-0.075, 0.075).")
    if is_frames and (anchor == "burst" or front_end is not None):
        raise ValueError(
            "X holds frames, but anchor='burst' and front_end need audio. Pass the audio as X, "
            "and the transformer that made the frames as front_end."
        )
    chosen = _choose(_spans_per_utterance(source, spans), labels, preceded_by, followed_by)
    if source.ids is None:
        source = Sequences(source, ids=range(len(source)))
    source = source[list(chosen)]
    if source.rate is None:
        raise ValueError(
            "The rate of X is unknown or mixed, so times cannot be found in it. Pass "
            "Sequences(X, rate)."
        )
    source = Sequences(source, source.rate)
    fitted = None if front_end is None else clone(front_end).fit(source)
    cut = partial(_cut_utterance, anchor, window, fitted)
    utterances = [source[[index]] for index in range(len(source))]
    pieces = parallel_map(
        cut, utterances, chosen.values(), n_jobs=n_jobs, verbose=verbose, description="cut_tokens"
    )
    return as_bunch([row for rows, _ in pieces for row in rows], pieces[0][1], return_X_y)


def locate_burst(samples: Floats, rate: float, span: Span) -> float:
    """The time in seconds of the steepest rise of high-frequency energy inside a span."""
    before, after = round(_BEFORE_BURST * rate), round(_AFTER_BURST * rate)
    first = round(span.start * rate)
    count = max(1, min(round(span.end * rate), len(samples)) - first)
    # The filter runs in for one more window, as its own start would look like a burst.
    stretch = _take(samples, first - 2 * before, 2 * before + count + after)
    high_pass = butter(2, min(_BURST_CUTOFF, rate / 4), "highpass", fs=rate, output="sos")
    energy = np.cumsum(sosfilt(high_pass, stretch) ** 2)
    now = np.arange(count) + 2 * before - 1
    earlier = (energy[now] - energy[now - before]) / before
    later = (energy[now + after] - energy[now]) / after
    floor = _BURST_FLOOR * later.max() + np.finfo(np.float32).tiny
    return (first + int(np.argmax((later + floor) / (earlier + floor)))) / rate


def _spans_per_utterance(source: Sequences, spans: Any) -> Iterator[list[Span]]:
    if isinstance(spans, Mapping):
        ids = [] if source.ids is None else source.ids.tolist()
        if not any(key in spans for key in ids):
            raise ValueError(
                f"No id of X (such as {ids[:2]}) is a key of spans (such as {list(spans)[:2]}). "
                "Pass Sequences(X, ids=...) with the same names, or a list of spans per utterance."
            )
        spans = [spans.get(key, ()) for key in ids]
    elif isinstance(spans, str) or not isinstance(spans, Iterable):
        raise TypeError(f"spans must hold lists of Span; got {spans!r}. read_ctm reads a file.")
    elif len(spans := list(spans)) != len(source):
        raise ValueError(f"X has {len(source)} utterances, but spans has {len(spans)} lists.")
    for index, each in enumerate(spans):
        if hasattr(each, "words"):
            raise TypeError(
                f"spans holds {type(each).__name__} results. Choose what to cut from them: "
                "[result.words for result in results], or an alignment's phones."
            )
        yield check_spans(each, f"The entry of spans for {source._name(index)}")


def _choose(
    spans: Iterable[list[Span]], labels: Labels, preceded_by: Labels, followed_by: Labels
) -> dict[int, list[_Token]]:
    """The tokens of each utterance that has any, by its index."""
    wanted = [
        None if each is None else {each} if isinstance(each, str) else set(each)
        for each in (preceded_by, labels, followed_by)
    ]
    chosen: dict[int, list[_Token]] = {}
    present: set[str] = set()
    for index, each in enumerate(spans):
        names = ["", *(span.label for span in each), ""]
        present.update(names[1:-1])
        for place, span in enumerate(each):
            trio = names[place : place + 3]
            if all(keep is None or name in keep for name, keep in zip(trio, wanted, strict=True)):
                chosen.setdefault(index, []).append(_Token(span, trio[0], trio[2]))
    known = f"The spans' labels are {sorted(map(str, present))[:70]}."
    if not chosen:
        raise ValueError(f"No span matches labels, preceded_by and followed_by. {known}")
    found = {token.span.label for tokens in chosen.values() for token in tokens}
    if missing := sorted(map(str, (wanted[1] or found) - found)):
        warnings.warn(f"There is no token of {missing}. {known}", stacklevel=3)
    return chosen


def _cut_utterance(
    anchor: str, window: Any, front_end: Any, utterance: Any, tokens: list[_Token]
) -> tuple[list[Utterance], float]:
    utterance = utterance.with_items(utterance)  # a file is read once
    cut_from = utterance if front_end is None else front_end.transform(utterance)
    if not isinstance(cut_from, Sequences) or cut_from.rate is None:
        raise TypeError(f"front_end must give frames, as MFCCTransformer does; got {front_end!r}.")
    rate, duration = cut_from.rate, len(utterance[0]) / utterance.rate
    speaker = None if utterance.speakers is None else utterance.speakers[0]
    rows = []
    for span, preceding, following in tokens:
        if span.start > duration or span.end > duration + 1:
            raise ValueError(
                f"{span.label!r} at {span.start:g} to {span.end:g} s lies outside "
                f"{utterance._name(0)}, which lasts {duration:g} s. Check that the spans are in "
                "seconds and belong to it."
            )
        if (share := _ANCHORS[anchor]) is None:
            time = locate_burst(utterance[0], utterance.rate, span)
        else:
            time = span.start + share * span.duration
        if window is None:
            first = round(time * rate)
            length = min(round(span.end * rate), len(cut_from[0])) - first
        else:
            first, length = round((time + window[0]) * rate), round((window[1] - window[0]) * rate)
        details = {"preceding": preceding, "following": following, "times": time}
        token = _take(cut_from[0], first, max(1, length))
        rows.append(Utterance(utterance.ids[0], token, span.label, speaker, details))
    return rows, rate


def _take(array: Floats, first: int, length: int) -> Floats:
    """A copy of a stretch that may reach past the edges."""
    positions = np.arange(first, first + length)
    stretch = array.take(positions, axis=0, mode="clip")
    if array.ndim == 1:
        stretch[(positions < 0) | (positions >= len(array))] = 0
    return stretch
