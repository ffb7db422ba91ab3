"""Keywords in running speech."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._alignment.units import Transcripts
from .._core.spans import Span
from .._core.spelling import fold
from ..language._automaton import NO_STATE, Automaton
from ..language._trie import MARKS, UNKNOWN

# The log probabilities of a unit of the filler, and of starting a keyword.
_FILLER_WEIGHT, _KEYWORD_WEIGHT = -3.0, 0.0


@dataclass(frozen=True)
class KeywordModel:
    """A language model of any run of the keywords and of ``<unk>``, which is any one unit."""

    keywords: Transcripts

    @property
    def vocabulary_(self) -> list[str]:
        return [*MARKS, *dict.fromkeys(fold(word) for words in self.keywords for word in words)]

    def automaton(self) -> Automaton:
        """A state for each beginning of a keyword. A whole keyword backs off to the start."""
        ids = {word: index for index, word in enumerate(self.vocabulary_)}
        whole = {tuple(ids[fold(word)] for word in words) for words in self.keywords}
        beginnings = {each[:length] for each in whole for length in range(len(each) + 1)}
        state_of = {each: state for state, each in enumerate(sorted(beginnings))}
        arcs = [(state_of[each[:-1]], each[-1], state) for each, state in state_of.items() if each]
        sources, words, targets = np.array(
            sorted([(0, UNKNOWN, 0), *arcs]), dtype=np.int32
        ).T.copy()
        is_whole = np.array([each in whole for each in state_of])
        weights = np.where(words == UNKNOWN, _FILLER_WEIGHT, _KEYWORD_WEIGHT * (sources == 0))
        return Automaton(
            arc_offsets=np.searchsorted(sources, np.arange(len(state_of) + 1)).astype(np.int32),
            backoff_state=np.where(is_whole, 0, NO_STATE).astype(np.int32),
            backoff_weight=np.zeros(len(state_of), dtype=np.float32),
            final_log_prob=np.where([True, *is_whole[1:]], 0, -np.inf).astype(np.float32),
            arc_word=words,
            arc_log_prob=weights.astype(np.float32),
            arc_next=targets,
            start=0,
        )


def find_keywords(
    words: Sequence[Span], keywords: Transcripts, labels: Sequence[str]
) -> list[Span]:
    """Each place where the words hold a keyword, under its label."""
    keys, hits = [fold(word.label) for word in words], []
    starting: dict[str, list[tuple[list[str], str]]] = {}
    for keyword, label in zip(keywords, labels, strict=True):
        starting.setdefault(fold(keyword[0]), []).append(([*map(fold, keyword)], label))
    for start, key in enumerate(keys):
        for wanted, label in starting.get(key, ()):
            if keys[start : start + len(wanted)] == wanted:
                own = words[start : start + len(wanted)]
                confidence = np.average(
                    [w.confidence or 0 for w in own], weights=[w.duration for w in own]
                )
                hits.append(Span(label, own[0].start, own[-1].end, float(confidence)))
    return hits
