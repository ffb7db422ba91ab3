"""One pass over the audio for any number of front ends, which skips what is already known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from .._core.items import Deferred, Item, read_only
from .._core.parallel import parallel_map
from .._core.sequences import Sequences
from .._core.types import Floats
from .._core.validation import check_samples
from .._core.waveforms import apply_to_waveform
from . import _memory
from ._detector import design_detector
from ._memory import Analysis

# From a waveform to its frames.
Extractor = Callable[[Floats], Floats]


@dataclass(frozen=True)
class Plan:
    """A fitted front end's work.

    The extractor's columns divide evenly among the ``shelves`` of the memory, if there is one.
    The front end's own are those of the ``wanted`` shelves.
    """

    extractor: Extractor
    hop: int
    shelves: Sequence[str] = ()
    wanted: Sequence[int] = ()

    def recall(self, key: str, rate: int) -> Analysis | None:
        found = [_memory.load(self.shelves[index], key, rate) for index in self.wanted]
        return _joined(found) if found and all(found) else None

    def keep(self, key: str, analysis: Analysis) -> Analysis:
        """Save the extractor's output, and return the front end's."""
        if not self.shelves:
            return analysis
        width = analysis.frames.shape[1] // len(self.shelves)
        parts = []
        for index, shelf in enumerate(self.shelves):
            parts.append(analysis._replace(frames=analysis.frames[:, index * width :][:, :width]))
            _memory.save(shelf, key, parts[-1])
        return _joined([parts[index] for index in self.wanted])


def _joined(parts: list[Any]) -> Analysis:
    if len(parts) == 1 and parts[0].frames.flags.c_contiguous:
        return parts[0]
    return parts[0]._replace(frames=read_only(np.hstack([part.frames for part in parts])))


def analyse(
    plans: Sequence[Plan], audio: Sequences, rate: int, array_rate: int, **running: Any
) -> list[Sequence[Analysis]]:
    """For each plan, the analysis of each utterance. ``running`` is for ``parallel_map``."""
    order = np.arange(len(audio))
    if any(plan.shelves for plan in plans):
        # A search's workers start together. In one order, each would compute every utterance.
        np.random.default_rng().shuffle(order)
    items, names = [audio._items[i] for i in order.tolist()], map(audio._name, order.tolist())
    done = parallel_map(partial(_analyse_one, plans, rate, array_rate), items, names, **running)
    return list(zip(*(done[place] for place in np.argsort(order).tolist()), strict=True))


def _analyse_one(
    plans: Sequence[Plan], rate: int, array_rate: int, item: Item, name: str
) -> list[Any]:
    key = ""
    if any(plan.shelves for plan in plans):
        if isinstance(item, Deferred):
            item = item.compute(), item.rate
            check_samples(item[0], name)
        key = _memory.key_of((item, array_rate) if isinstance(item, np.ndarray) else item)
    found = [plan.recall(key, rate) for plan in plans]
    if missing := [index for index, each in enumerate(found) if each is None]:
        if key:
            _memory.let_settle(item)
        extract = partial(_extract, [plans[index] for index in missing], rate)
        outputs, source_rate = apply_to_waveform(extract, array_rate, rate, item, name)
        for index, output in zip(missing, outputs, strict=True):
            found[index] = plans[index].keep(key, Analysis(*output, rate, source_rate))
    return found


def _extract(plans: list[Plan], rate: int, samples: Floats) -> list[tuple[Floats, Floats, int]]:
    """Each plan's frames, their activity, and the number of samples."""
    activities = design_detector(rate).on_grids(samples, [plan.hop for plan in plans])
    outputs = []
    for plan in plans:
        frames = np.ascontiguousarray(plan.extractor(samples), np.float32)
        activity = activities[plan.hop]
        if len(frames) > len(activity):
            activity = np.pad(activity, (0, len(frames) - len(activity)), "edge")
        outputs.append((read_only(frames), read_only(activity[: len(frames)]), len(samples)))
    return outputs
