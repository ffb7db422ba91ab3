"""Keywords in running speech."""

from collections.abc import Sequence

import numpy as np

from .._alignment.units import Transcripts
from .._core.spans import Span
from .._core.spelling import fold
from ..language import NGramLanguageModel
from ._decoding_graph import Unknown

# Natural logarithms, chosen on development speakers. The filler is any one unit, so that it can
# follow any speech.
FILLER = Unknown(-3.5)
# The least factor on a keyword's probability, and the least that this probability becomes.
_LEAST_BOOST, _LEAST_WEIGHT = 2.0, -5.0


def keyword_boosts(model: NGramLanguageModel, words: Sequence[str]) -> dict[str, float]:
    """The factor on each word that brings it to light."""
    ids = model.word_ids(words)
    boosts = np.exp(np.maximum(_LEAST_WEIGHT - model.log_probs_[1 + ids], _LEAST_BOOST))
    return {model.vocabulary_[i]: float(each) for i, each in zip(ids, boosts, strict=True)}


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
