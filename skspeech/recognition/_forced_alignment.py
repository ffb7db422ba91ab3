"""From transcripts to the times of their words, phones and states."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import groupby, pairwise
from typing import Any

import numpy as np
from scipy.special import expit

from .._alignment.aligner import StatePath, Stretch
from .._alignment.cutting import Piece, take_pieces
from .._alignment.gaps import FAR_REACHING, USUAL, GapAligner, GapCosts, JudgedPath
from .._alignment.pauses import mark_speech, speech_mask
from .._alignment.units import SPECIAL_UNITS, Transcripts
from .._core.normalization import SpokenWord
from .._core.sequences import Sequences
from .._core.spans import Span
from .._core.types import Array
from .._search.phones import GARBAGE, SILENCE
from ._acoustic_model import AcousticModel
from ._confidence import ConfidenceModel
from ._results import Alignment
from ._scorer import Scores

# A gap with less speech than this is a noise, or the frames that passing over words takes.
_SHORTEST_SPEECH_SECONDS = 0.2
# A search that is lost has passed over more words than these, and leaves more sound than this.
_WORDS_IN_REACH, _SHORTEST_LOST_SECONDS = 16, 0.5
_MOST_FORCED_SECONDS = 60  # about the longest search that is exact
# Chosen on AN4 and learners' English with faulty transcripts. Where the text is right, few paths
# will do. The first far search finds its way back into it, the second the exact place, and the last
# search forces words in.
_QUICK, _RETRIES = USUAL._replace(max_active=300), (FAR_REACHING, FAR_REACHING, None)


def align_with_gaps(
    model: AcousticModel,
    confidence: ConfidenceModel,
    frames: Sequences,
    spoken: Sequence[Sequence[SpokenWord]],
) -> list[Alignment]:
    """Align what matches and list what does not, with confidences and the words as typed."""
    assert frames.rate is not None
    transcripts = [[each.word for each in words] for words in spoken]
    sound = model.mark_sound(frames, transcripts)
    speech = mark_speech(frames, model.scorer.speech_threshold, transcripts)
    paths, results = _search_with_retries(model, sound, transcripts, frames.rate), []
    confidence = confidence.among(
        [_totals(path, *path.word_visits()[1:]) for path in paths if path]
    )
    for index, path in enumerate(paths):
        words = transcripts[index]
        if path is None or (words and path.phones["word"].max() < 0):
            results.append(_failure(len(frames[index]), model.least_frames(words)))
            continue
        path, untranscribed = _find_untranscribed(path, speech_mask(speech, index), frames.rate)
        found = _in_seconds(path, words, model.units.names, frames.rate, confidence)
        said, unspoken = _as_typed(path, found.words, spoken[index])
        results.append(replace(found, words=said, untranscribed=untranscribed, unspoken=unspoken))
    return results


def _search_with_retries(
    model: AcousticModel, marked: Sequences, transcripts: Transcripts, rate: float
) -> list[JudgedPath | None]:
    """A search with gaps, and further ones wherever both words and sound are left over."""

    def search(costs: GapCosts | None, *task: Any) -> list[JudgedPath | None]:
        return model.scorer.map(partial(_search, model, rate, costs), *task, description="Aligning")

    paths = search(_QUICK, marked, transcripts)
    for costs in _RETRIES:
        gaps = [
            (index, *gap)
            for index, path in enumerate(paths)
            if path is not None
            for gap in _worth_retrying(model, rate, path, transcripts[index], costs is None)
        ]
        if not gaps:
            continue
        pieces = [Piece(i, part, slice(gap.words.start, gap.words.stop)) for i, gap, part in gaps]
        found = search(costs, *take_pieces(marked, transcripts, pieces))
        for index, group in groupby(zip(gaps, found, strict=True), lambda pair: pair[0][0]):
            if path := paths[index]:
                paths[index] = path.spliced((gap[1], new) for gap, new in group if new)
    return paths


def _worth_retrying(
    model: AcousticModel, rate: float, path: StatePath, words: Sequence[str], by_force: bool
) -> Iterator[tuple[Stretch, slice]]:
    """Stretches and their frames.

    Many missed words may lie beyond the beam's reach. Words about as long as the sound left
    over may only sound strange to the model, and a single word may be swallowed: those are
    forced in, and their confidence tells the rest.
    """
    if not (is_gap := path.in_gap()).any():
        return
    times, found = path.edges(), set(path.word_visits()[0].tolist())
    # A search that is lost matches longer runs of words by chance.
    for gap in path.around_gaps(len(words), 3 if by_force else _WORDS_IN_REACH):
        if not (missed := [words[index] for index in gap.words if index not in found]):
            continue
        sound = (path.lengths[gap.visits] @ is_gap[gap.visits]) / rate
        text = model.usual_frames(missed) / rate
        if by_force:
            is_alike = sound <= 2 * text and (text <= 2 * sound or len(missed) == 1)
            is_worth = (is_alike or not found) and sound <= _MOST_FORCED_SECONDS
        else:
            is_worth = len(missed) > _WORDS_IN_REACH and sound > _SHORTEST_LOST_SECONDS
        if is_worth:
            yield gap, slice(times[gap.visits.start], times[gap.visits.stop])


def _search(
    model: AcousticModel, rate: float, costs: GapCosts | None, scores: Scores, words: Sequence[str]
) -> JudgedPath | None:
    """With gaps at these costs, or by force."""
    scores = scores.with_whole_pauses()
    aligner, graph = GapAligner(model.topology, rate, costs or USUAL), model.units.graph(words)
    path = aligner.align(graph, lambda: scores.blocks, scores.n_rows, force=costs is None)
    if path is None:
        return None
    step = model.subsampled().scorer.subsampling
    judged = aligner.judge(path, lambda: scores.blocks, model.scorer.filler, step)
    edges = scores.edges[path.edges()]
    # A sound that the model did not hear has lost its frames to its neighbours, and gets one back.
    least = np.append(0, np.cumsum((path.states == 0) & (path.phones["word"] >= 0)))
    edges = np.maximum.accumulate(edges - least).clip(max=edges[-1] - least[-1]) + least
    return replace(judged, lengths=np.diff(edges), sizes=model.sizes(path))


def _totals(path: JudgedPath, firsts: Array, ends: Array) -> Array:
    """The deficit and the size of some runs of visits."""
    totals = np.pad(np.cumsum([path.deficits, path.sizes], axis=1), [(0, 0), (1, 0)])
    return totals[:, ends] - totals[:, firsts]


def _confidences(
    confidence: ConfidenceModel, path: JudgedPath, firsts: Array, ends: Array
) -> list[float | None]:
    """For runs of visits. A pause or a gap has none, and a word without phones an even chance."""
    odds, phones = confidence.log_odds(*_totals(path, firsts, ends)), path.phones[firsts]
    values = expit(odds * (phones["unit"] > GARBAGE)).round(4).tolist()
    return [None if word < 0 else each for word, each in zip(phones["word"], values, strict=True)]


def _failure(n_frames: int, needed: int) -> Alignment:
    error = "not found: the recording does not seem to hold this transcript"
    if n_frames < needed:
        error = f"too short: it has {n_frames} frames, and its transcript needs {needed}"
    return Alignment([], [], [], -np.inf, error)


def _find_untranscribed(
    path: JudgedPath, speech: Array, rate: float
) -> tuple[JudgedPath, list[Span]]:
    """The gaps that hold speech, and the path with silence in place of the others."""
    is_gap = path.in_gap()
    if not is_gap.any():
        return path, []
    times, phones, spans = path.edges(), path.phones.copy(), []
    visits, words_before = np.flatnonzero(is_gap), np.cumsum(phones["word"] >= 0)
    for group in np.split(visits, np.flatnonzero(np.diff(words_before[visits])) + 1):
        start, stop = times[group[0]], times[group[-1] + 1]
        heard = start + np.flatnonzero(speech[start:stop])
        if len(heard) >= _SHORTEST_SPEECH_SECONDS * rate:
            spans.append(
                Span(SPECIAL_UNITS[GARBAGE], int(heard[0]) / rate, int(heard[-1] + 1) / rate)
            )
        else:
            phones["unit"][group] = SILENCE
    return replace(path, phones=phones), spans


def _as_typed(
    path: JudgedPath, spans: Sequence[Span], spoken: Sequence[SpokenWord]
) -> tuple[list[Span], list[Span]]:
    """The tokens that were said and those that were not. One of several words, "21", is one."""
    span_of = dict(zip(path.word_visits()[0].tolist(), spans, strict=True))
    said, unspoken, time = [], [], 0.0
    tokens = groupby(range(len(spoken)), lambda i: (spoken[i].position, spoken[i].typed))
    for (_, typed), group in tokens:
        members = list(group)
        if parts := [span_of[index] for index in members if index in span_of]:
            time, worst = parts[-1].end, min(part.confidence or 0.0 for part in parts)
            worst = worst if len(parts) == len(members) else 0.0
            said.append(Span(typed, parts[0].start, time, worst))
        else:
            unspoken.append(Span(typed, time, time))
    return said, unspoken


def _in_seconds(
    path: JudgedPath,
    words: Sequence[str],
    units: Sequence[str],
    rate: float,
    confidence: ConfidenceModel,
) -> Alignment:
    times = (path.edges() / rate).tolist()
    unit = path.phones["unit"]
    names = [units[each] for each in unit]
    states = [
        Span(f"{name}_{state}", *when)
        for name, state, when in zip(names, path.states, pairwise(times), strict=True)
    ]
    new_phone = (np.diff(path.phones["word"], prepend=-2) != 0) | (np.diff(unit, prepend=-1) != 0)
    new_phone |= (path.states == 0) & (unit > GARBAGE)

    def spans(labels: Iterable[str], firsts: Array, ends: Array) -> list[Span]:
        rows = zip(labels, firsts, ends, _confidences(confidence, path, firsts, ends), strict=True)
        return [Span(label, times[first], times[end], sure) for label, first, end, sure in rows]

    firsts, (indices, *visits) = np.flatnonzero(new_phone), path.word_visits()
    phones = spans((names[each] for each in firsts), firsts, np.append(firsts[1:], len(names)))
    # A pause that only parts two words may have given all its frames to them.
    phones, states = ([each for each in tier if each.duration] for tier in (phones, states))
    return Alignment(spans((words[each] for each in indices), *visits), phones, states, path.score)
