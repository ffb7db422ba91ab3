"""The front end of ``PretrainedDecoder``."""

from dataclasses import replace
from typing import Any, Self

from .._core.parallel import count_workers
from .._core.sequences import Sequences
from ._encoder import MODEL_RATE, Encoder
from ._pretrained import PretrainedTransformer


class CTCFrontEnd(PretrainedTransformer):
    """A CTC checkpoint's score for each of its ``tokens_``, 50 times a second."""

    tokens_: list[str]
    _needs_whole_band = False

    def __init__(self, model: Any, adapter: str | None = None, **parameters: Any) -> None:
        super().__init__(model, **parameters)
        self.adapter = adapter

    def _fit(self, audio: Sequences) -> Self:
        # A lone recording has all the threads to itself.
        self._window_jobs = count_workers(self.n_jobs) if len(audio) == 1 else 1
        return super()._fit(audio)

    def _remembered_rate(self, audio: Sequences) -> int:
        return MODEL_RATE

    def _design(self, rate: int) -> Encoder:
        encoder = super()._design(rate)
        checkpoint = replace(encoder.checkpoint, has_head=True, adapter=self.adapter)
        return replace(encoder, checkpoint=checkpoint, layers=(), n_jobs=self._window_jobs)

    def _describe(self, rate: int) -> dict[str, Any]:
        return {"tokens_": self._design(rate).checkpoint.tokens}

    def _feature_names(self) -> list[str]:
        return self.tokens_
