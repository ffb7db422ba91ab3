"""The choice of the language model's weight and the word penalty."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial

import numpy as np

from .._core.parallel import parallel_map
from .._core.transcripts import fold
from .._core.types import Array
from ..metrics._word_errors import count_errors
from ._acoustics import Scores
from ._word_search import Settings, WordSearch

_WEIGHT_STEP = 1.3
_MAX_STEPS = 7


def kept_scores(scores: Scores) -> list[Array]:
    """An utterance's scores, to search many times. Half precision halves their memory."""
    return [block.astype(np.float16) for block in scores()]


def word_errors(
    search: WordSearch,
    scores: list[list[Array]],
    transcripts: Sequence[Sequence[str]],
    n_jobs: int | None,
    verbose: int,
    settings: Settings,
) -> int:
    found = parallel_map(
        partial(search.words, settings.narrowed()),
        [partial(list, blocks) for blocks in scores],
        n_jobs=n_jobs,
        verbose=verbose,
        description=f"Trying weight {settings.lm_weight}, penalty {settings.word_penalty}",
    )
    return sum(
        count_errors([*map(fold, said)], [*map(fold, words)])
        for said, words in zip(transcripts, found, strict=True)
    )


def tune_settings(
    errors_with: Callable[[Settings], int], start: Settings, *, weight: bool, penalty: bool
) -> Settings:
    """Walk downhill on a grid from ``start``, in the weight and the penalty as asked.

    Error counts are noisy, so a step away from the start has to earn its place.
    """

    def settings(point: tuple[int, int]) -> Settings:
        lm_weight = start.lm_weight * _WEIGHT_STEP ** point[0]
        word_penalty = start.word_penalty + point[1] * max(lm_weight, 1)
        return replace(start, lm_weight=round(lm_weight, 2), word_penalty=round(word_penalty, 2))

    errors = cache(lambda point: errors_with(settings(point)))
    noise = 0.3 * np.sqrt(errors((0, 0)) + 1)
    moves = [(1, 0), (-1, 0)] * weight + [(0, 1), (0, -1)] * penalty
    best = (0, 0)
    while True:
        # Few errors make plateaus, which a second step crosses.
        near = [best] + [(best[0] + n * a, best[1] + n * b) for n in (1, 2) for a, b in moves]
        near = near[: 1 + len(moves) * (1 + (errors((0, 0)) < 200))]
        allowed = [point for point in near if max(map(abs, point)) <= _MAX_STEPS]
        chosen = min(allowed, key=lambda point: errors(point) + noise * np.abs(point).sum())
        if chosen == best:
            return settings(best)
        best = chosen
