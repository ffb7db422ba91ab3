"""What alignments show about pronunciations and pauses."""

from collections.abc import Sequence

import numpy as np

from .._alignment.aligner import StatePath
from .._core.transcripts import fold
from .._core.types import Array
from ..language import Lexicon

# Training data with no pauses, or with nothing else, says little about other speech.
_PAUSE_RANGE = (0.1, 0.5)


def count_pronunciations(
    lexicon: Lexicon | None, transcripts: Sequence[Sequence[str]], paths: Sequence[StatePath]
) -> dict[str, list[int]]:
    """For each word with several pronunciations, how often each was used."""
    counts: dict[str, list[int]] = {}
    for words, path in zip(transcripts, paths, strict=True):
        for word, variant in zip(words, path.phones["variant"][_word_starts(path)], strict=True):
            if lexicon is not None and (n_ways := len(lexicon.get(word, ()))) > 1:
                seen = counts.setdefault(fold(word), [])
                seen += [0] * (n_ways - len(seen))
                seen[variant] += 1
    return counts


def pause_probability(paths: Sequence[StatePath]) -> float:
    """The share of the boundaries between words that have a pause."""
    pauses = np.concatenate([path.phones["word"][_word_starts(path)[1:] - 1] < 0 for path in paths])
    return float(np.clip((pauses.sum() + 1) / (len(pauses) + 2), *_PAUSE_RANGE))


def _word_starts(path: StatePath) -> Array:
    words, starts = np.unique(path.phones["word"], return_index=True)
    return starts[words >= 0]
