"""The rate rule, and running a function over waveforms that may still be on disk."""

from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from .audio import check_sample_rate, warn_if_upsampled
from .items import Deferred, Item, load_audio
from .parallel import parallel_map
from .sequences import Sequences
from .types import Floats
from .validation import check_samples

Result = TypeVar("Result")


class UtteranceError(ValueError):
    """Raised by per-utterance code, which does not know the utterance's name.

    The message continues a sentence that begins with that name: "has only 3 samples. ...".
    """


def resolve_sample_rate(audio: Sequences, sample_rate: float | None) -> int:
    """The rate that an estimator works at: its ``sample_rate`` parameter, else the audio's."""
    if sample_rate is not None:
        return check_sample_rate("sample_rate", sample_rate)
    _require_known_rate(audio)
    if audio.rate is None:
        rates = audio._item_rates
        other = next(index for index, rate in enumerate(rates) if rate != rates[0])
        raise ValueError(
            f"The audio has mixed sample rates: {audio._name(0)} is at {rates[0]} Hz and "
            f"{audio._name(other)} at {rates[other]} Hz. Pass sample_rate="
            f"{min(filter(None, rates))} to resample all of it."
        )
    return check_sample_rate("The sample rate of X", audio.rate)


def map_waveforms(
    function: Callable[[Floats], Result],
    audio: Sequences,
    rate: int,
    *,
    bare_rate: float | None,
    needs_whole_band: bool = True,
    **running: Any,
) -> list[Result]:
    """Apply ``function`` to each waveform at ``rate``. Files are read inside the workers.

    ``bare_rate`` is the rate of arrays that carry none: the estimator's ``sample_rate``.
    ``running`` is for ``parallel_map``.
    """
    apply = partial(apply_to_waveform, function, rate_of_arrays(audio, rate, bare_rate), rate)
    done = parallel_map(apply, audio._items, map(audio._name, range(len(audio))), **running)
    if needs_whole_band:
        warn_if_upsampled(min(source_rate for _, source_rate in done), rate)
    return [result for result, _ in done]


def defer_waveforms(
    function: Callable[[Floats], Floats], audio: Sequences, rate: int, *, bare_rate: float | None
) -> Sequences:
    """As ``map_waveforms``, but each new waveform is computed whenever it is read, and not kept."""
    apply = partial(apply_to_waveform, function, rate_of_arrays(audio, rate, bare_rate), rate)
    calls = (partial(_waveform, apply, item, audio._name(i)) for i, item in enumerate(audio._items))
    return audio.with_items([Deferred(call, rate) for call in calls], rate)


def _waveform(apply: Callable[..., tuple[Floats, int]], item: Item, name: str) -> Floats:
    return apply(item, name)[0]


def rate_of_arrays(audio: Sequences, rate: int, bare_rate: float | None) -> int:
    """The rate of those items that carry none."""
    if bare_rate is None:
        _require_known_rate(audio)
    return check_sample_rate("The sample rate of X", audio._rate or bare_rate or rate)


def _require_known_rate(audio: Sequences) -> None:
    if audio._rate is not None:
        return
    for index, item in enumerate(audio._items):
        if isinstance(item, np.ndarray):
            raise ValueError(
                f"The sample rate of {audio._name(index)} is unknown, as it is a bare array. Set "
                "the estimator's sample_rate, or pass Sequences(arrays, rate) or file paths."
            )


def apply_to_waveform(
    function: Callable[[Floats], Result], array_rate: int, rate: int, item: Item, name: str
) -> tuple[Result, int]:
    """The result for one named item, and that item's own rate."""
    samples, source_rate = load_audio(item, rate, array_rate)
    if not isinstance(item, np.ndarray | tuple):
        check_samples(samples, name)
    try:
        return function(samples), source_rate
    except UtteranceError as error:
        raise ValueError(f"The {name} {error}") from None
