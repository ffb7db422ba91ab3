"""Keywords in running speech."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from .._alignment.units import Transcripts
from .._core.spans import Span
from .._core.spelling import fold
from ..language import NGramLanguageModel
from ..language._automaton import Automaton
from ..language._trie import ROOT, UNKNOWN

# Natural logarithms, chosen on development speakers: the probability of each unit of the filler;
# the least factor on a keyword's probability; and the least that this probability becomes.
_FILLER_WEIGHT, _LEAST_BOOST, _LEAST_WEIGHT = -3.5, 2.0, -5.0


@dataclass(frozen=True)
class WithFiller:
    """An n-gram model in which ``<unk>`` is any one unit, so that it can follow any speech.

    Its other words matter too: they keep "to day" and "momentary" from passing for keywords.
    """

    ngrams: NGramLanguageModel

    @property
    def vocabulary_(self) -> list[str]:
        return self.ngrams.vocabulary_

    def automaton(self) -> Automaton:
        automaton = self.ngrams.automaton()
        is_filler = automaton.arc_word == UNKNOWN
        return automaton._replace(
            arc_log_prob=np.where(is_filler, np.float32(_FILLER_WEIGHT), automaton.arc_log_prob),
            arc_next=np.where(is_filler, np.int32(ROOT), automaton.arc_next),
        )

    def boosts(self, words: Sequence[str]) -> dict[str, float]:
        """The log factor on each word that brings it to light, by the key of its entry."""
        ids = self.ngrams.word_ids(words)
        boosts = np.maximum(_LEAST_WEIGHT - self.ngrams._trie().log_probs[1 + ids], _LEAST_BOOST)
        return {fold(self.vocabulary_[i]): float(each) for i, each in zip(ids, boosts, strict=True)}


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
