"""The CTC acoustic model: a network's scores for tokens and a blank."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby, pairwise
from typing import Self

import numpy as np

from .._alignment.aligner import Aligner, StatePath
from .._alignment.pauses import speech_mask
from .._core.activity import SPEECH
from .._core.sequences import Sequences
from .._core.types import Array, Floats
from .._search.expansion import StateGraph
from .._search.graph import repeat_with_rank
from .._search.lexical_tree import Leaves
from .._search.phones import GARBAGE, SILENCE, PhoneGraph, Pronunciation, transcript_graph
from .._search.tokens import (
    ANY_FIRST,
    ANY_NEXT,
    BLANK,
    N_SPECIAL,
    SEPARATOR,
    token_tree,
    with_blanks,
)
from ._acoustic_model import AcousticModel, SearchSettings
from ._scorer import Scorer, Scores, slack_of_silence
from ._tokens import TokenUnits

# The values here were chosen on training speakers of AN4, learners' English and wake words.
# Neighbouring frames are one row if both give the same token this log probability.
_SURE = np.log(0.999)
_LOWEST = -80.0  # its exp is still a normal float32
# Most right words are the best path itself, but deficits are compared by their ratios.
_LEAST_DEFICIT = 0.4
# The cost of parting or joining words where the network does not, and of passing over a comma.
_WRONG_SPACE, _PUNCTUATION = 9.0, 0.1
# A token is a spike inside its sound, which reaches up to so many seconds before and after it.
# Where two sounds meet, the first has this share of the time between their spikes.
_BEFORE, _AFTER, _SHARE = 0.12, 0.16, 0.35
_FRAMES_PER_LETTER, _PAUSE_SECONDS, _PARTING_SECONDS = 3, 0.15, 0.4


class TokenTopology:
    """Each unit reads its own column, and transitions are free."""

    n_silent, n_nonspeech, self_loops, min_frames = SILENCE + 1, GARBAGE + 1, None, 1

    def expand(self, phones: PhoneGraph, *, for_alignment: bool) -> StateGraph:
        return with_blanks(phones, for_alignment=for_alignment)

    def columns(self, phones: Array, states: Array) -> Array:
        return np.where(states, BLANK, phones["unit"])

    def least_frames(self, way: Pronunciation) -> int:
        return len(way) + sum(first == second for first, second in pairwise(way))


@dataclass(frozen=True)
class TokenScores(Scores):
    """One block, and each row's best token."""

    best: Array
    units: TokenUnits
    rate: float

    @cached_property
    def edges(self) -> Array:
        """Tokens take their share of the blanks beside them."""
        starts, spikes = self.starts, np.flatnonzero(self.units.spells[self.best])
        n_earlier = np.searchsorted(spikes, np.arange(len(starts)))
        last = np.append(-len(starts) - starts[-1], starts[spikes + 1])[n_earlier]
        following = np.append(starts[spikes], 2 * starts[-1] + len(starts))[n_earlier]
        meeting = last + _SHARE * (following - last)
        low = np.minimum(last + _AFTER * self.rate, meeting)
        high = np.maximum(following - _BEFORE * self.rate, meeting)
        edges = np.rint(starts.clip(low, high).clip(0, starts[-1])).astype(int)
        edges[[0, -1]] = starts[[0, -1]]
        return edges

    def with_whole_pauses(self) -> Self:
        lengths = np.diff(self.starts)
        counts = np.where(lengths >= _PAUSE_SECONDS * self.rate, lengths, 1)
        rows, nth = repeat_with_rank(counts)
        block = np.divide(next(iter(self.blocks)), counts[:, None], dtype=np.float32)[rows]
        starts = np.append(self.starts[rows] + nth, self.starts[-1])
        return replace(self, blocks=[block], starts=starts, best=self.best[rows])

    def spell(self, start: int, end: int) -> tuple[str, int, float]:
        """A token is as sure as its best row, and a word as its least sure token."""
        rows, tokens = next(iter(self.blocks)), self.best[start:end].tolist()
        text, last, least, stop = "", start, 0.0, start
        for token, run in groupby(tokens):
            first, stop = stop, stop + len(list(run))
            if self.units.spells[token]:
                text, last = text + self.units.texts[token], stop
                least = min(least, max(rows[first:stop, N_SPECIAL + token].tolist()))
        return text.replace(" ", ""), last, math.exp(least)


@dataclass(frozen=True)
class TokenScorer(Scorer):
    """Log probabilities from a network's outputs. A run of frames that are sure is one row."""

    units: TokenUnits
    n_jobs: int | None = None
    verbose: int = 0
    speech_threshold: float = SPEECH
    subsampling: int = 1

    def score(self, marked: Sequences) -> list[Scores]:
        assert marked.rate is not None
        frames, offsets = self._log_probabilities(marked), np.append(0, marked.lengths.cumsum())
        best = frames.argmax(axis=1)
        is_sure = frames[np.arange(len(frames)), best] > _SURE
        is_new = np.append(True, ~(is_sure[1:] & is_sure[:-1] & (best[1:] == best[:-1])))
        is_new[offsets[:-1]] = True
        starts = np.append(np.flatnonzero(is_new), len(frames))
        best, bounds = best[is_new], np.searchsorted(starts, offsets).tolist()
        rows = self._with_special_columns(np.add.reduceat(frames, starts[:-1]), best)
        # Without separators, only a pause parts the words that are spelled.
        rows[np.diff(starts) >= _PARTING_SECONDS * marked.rate, GARBAGE] -= 1
        return [
            TokenScores(
                [rows[first:end]],
                starts[first : end + 1] - starts[first],
                speech_mask(marked, index),
                bool(self.units.spells[best[first:end]].any()),
                best[first:end],
                self.units,
                marked.rate,
            )
            for index, (first, end) in enumerate(pairwise(bounds))
        ]

    def filler(self, block: Floats, unheard: Array | None = None) -> Floats:
        """The best token, since the network can spell a word that it has never heard."""
        best = block[:, N_SPECIAL:].max(axis=1)
        return best + np.float32(_LEAST_DEFICIT) * (best > block[:, SILENCE])

    def _log_probabilities(self, marked: Sequences) -> Floats:
        """From logits, log probabilities or probabilities. The blank takes what is no speech."""
        values, blank = np.concatenate([*map(_as_logits, marked)]), self.units.blank
        np.maximum(values, -1e9, out=values)
        values[(values == values[:, :1]).all(axis=1), blank] = 1e9  # padding
        if marked.activity is not None:
            slack = np.concatenate(
                [slack_of_silence(each, marked.rate or 1) for each in marked.activity]
            )
            values[:, blank] = np.maximum(values[:, blank], values.max(axis=1) - slack)
        values -= values.max(axis=1, keepdims=True)
        np.maximum(values, _LOWEST, out=values)
        values -= np.log(np.exp(values).sum(axis=1, keepdims=True))
        return values

    def _with_special_columns(self, tokens: Floats, best: Array) -> Floats:
        def best_of(columns: Array) -> Floats:
            return tokens[:, columns].max(axis=1, initial=-1e9)

        units, rows = self.units, np.empty((len(tokens), N_SPECIAL + tokens.shape[1]), np.float32)
        blank = np.maximum(best_of(units.marks), best_of(units.punctuation) - _PUNCTUATION)
        separator, following = best_of(units.separators), best_of(units.nexts)
        before = np.append(units.blank, best[:-1])
        repeat = np.where(units.spells[before], tokens[np.arange(len(tokens)), before], blank)
        rows[:, SILENCE] = np.maximum(blank, separator)
        rows[:, BLANK] = np.maximum(blank, separator - _WRONG_SPACE)
        rows[:, SEPARATOR] = np.maximum(separator, blank - _WRONG_SPACE)
        rows[:, GARBAGE] = np.maximum(rows[:, BLANK], repeat)
        rows[:, ANY_FIRST] = np.maximum(best_of(units.firsts), following - _WRONG_SPACE)
        rows[:, ANY_NEXT] = np.maximum(following, rows[:, ANY_FIRST] - _WRONG_SPACE)
        for first, other in units.variants:
            tokens[:, first] = np.maximum(tokens[:, first], tokens[:, other])
        rows[:, N_SPECIAL:] = tokens
        return rows


@dataclass(frozen=True)
class CTCModel(AcousticModel):
    units: TokenUnits

    def usual_settings(self, n_words: int, *, is_closed: bool) -> SearchSettings:
        # A grammar's best sentence may begin far behind one that leads nowhere.
        beam, max_active = (100.0, 500) if is_closed else (10.0, 100)
        return SearchSettings(0.9, 0.0, beam, max_active, least_scale=1.0)

    def word_tree(
        self, leaves: Leaves, pause_weight: float, positions: Array | None, spelling_weight: float
    ) -> PhoneGraph:
        has_separator = self.units.has_separator
        return token_tree(leaves, has_separator=has_separator, spelling_weight=spelling_weight)

    def unknown_ways(self) -> list[Pronunciation]:
        return [(ANY_FIRST,)]

    def best_score(self, columns: Array, rows: Floats) -> float:
        word = transcript_graph([[[tuple(columns[columns != BLANK])]]], in_context=False)
        path = Aligner.of(self.topology, word).align(lambda used: [rows[:, used]], len(rows), None)
        return -np.inf if path is None else path.score

    def size(self, text: str, n_frames: int) -> int:
        """Blanks fit any word, so frames would let a wrong word hide in a slow one."""
        return len(text)

    def sizes(self, path: StatePath) -> Array:
        return np.char.str_len(self.units.names)[path.phones["unit"]] * (path.states == 0)

    def usual_frames(self, words: Sequence[str]) -> float:
        return _FRAMES_PER_LETTER * sum(map(len, words))


def _as_logits(values: Floats) -> Floats:
    """Rows of probabilities sum to 1, or to 0 where they are padding."""
    if values.min() >= 0 and np.isin(values.sum(axis=1).round(1), (0, 1)).all():
        return np.log(np.maximum(values, np.finfo(values.dtype).tiny))
    return values
