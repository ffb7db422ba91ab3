"""Corrective training (Franzini, Lee and Waibel, 1990)."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from .._core.sequences import Sequences
from .._core.transcripts import fold
from .._core.types import Array
from ._acoustics import Acoustics
from ._word_search import Settings, WordSearch


def correct(
    acoustics: Acoustics,
    search: WordSearch,
    settings: Settings,
    frames: Sequences,
    transcripts: Sequence[Sequence[str]],
    labels: Sequence[Array],
) -> Acoustics:
    """Train the network gently on the utterances that it gets wrong.

    The softmax lowers the state that won wherever it raises the right one.
    """
    # The language model knows these sentences, and would hide the acoustic mistakes.
    settings = replace(settings, lm_weight=settings.lm_weight / 2)
    wrong = []
    for index, words in enumerate(acoustics.map(partial(search.words, settings), frames)):
        said = [*map(fold, transcripts[index])]
        if said != [*map(fold, words)] and search.vocabulary.issuperset(said):
            wrong.append(index)
    if not wrong:
        return acoustics
    targets = [labels[index] for index in wrong]
    network = acoustics.estimator.adapt(frames[wrong], targets, method="all")
    return replace(acoustics, estimator=network)
