"""The choice of the language model's weight and the word penalty."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np

from ._word_search import Settings

_WEIGHT_STEP = 1.3
_MAX_STEPS = 7


def tune_settings(
    count_errors: Callable[[Settings], int], start: Settings, *, weight: bool, penalty: bool
) -> Settings:
    """Walk downhill on a grid from ``start``, in the weight and the penalty as asked.

    Error counts are noisy, so a step away from the start has to earn its place.
    """

    def settings(point: tuple[int, int]) -> Settings:
        lm_weight = start.lm_weight * _WEIGHT_STEP ** point[0]
        word_penalty = start.word_penalty + point[1] * max(lm_weight, 1)
        return replace(start, lm_weight=round(lm_weight, 2), word_penalty=round(word_penalty, 2))

    errors = cache(lambda point: count_errors(settings(point)))
    noise = 0.3 * np.sqrt(errors((0, 0)) + 1)
    moves = [(1, 0), (-1, 0)] * weight + [(0, 1), (0, -1)] * penalty
    best = (0, 0)
    while True:
        # A cheap search also looks two steps ahead, which crosses plateaus.
        near = [best] + [(best[0] + n * a, best[1] + n * b) for n in (1, 2) for a, b in moves]
        near = near[: 1 + len(moves) * (1 + (errors((0, 0)) < 200))]
        allowed = [point for point in near if max(map(abs, point)) <= _MAX_STEPS]
        chosen = min(allowed, key=lambda point: errors(point) + noise * np.abs(point).sum())
        if chosen == best:
            return settings(best)
        best = chosen
