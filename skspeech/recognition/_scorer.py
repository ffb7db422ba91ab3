"""What every acoustic model's scorer does: frames in, rows of scores out."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self, TypeVar

import numpy as np
from scipy.special import logit

from .._alignment.mixtures import FRAMES_PER_BLOCK
from .._alignment.pauses import MARGIN, mark_speech
from .._core.activity import SPEECH, widened
from .._core.parallel import parallel_map
from .._core.sequences import Sequences
from .._core.types import Array, Floats

Result = TypeVar("Result")

# Where speech is less likely than _DOUBTED, silence may take any sound: it scores no further
# behind the best state than _SLACK plus the log odds of speech, for each frame. So words that fit
# well still win, unless the detector is all but certain. These were chosen with networks and with
# Gaussians, on development speakers of AN4 and of Arabic commands among noises and animals.
_DOUBTED, _SLACK = 0.75, 3.0
# The probability of speech that a pause stands for; and how exact the detector is, in seconds.
_IN_PAUSE, _PRECISION = 0.01, 0.03


@dataclass(frozen=True)
class Scores:
    """An utterance's scores, in blocks of (n_rows, n_columns) that can be read again."""

    blocks: Iterable[Floats]
    starts: Array  # the first frame of each row, and then the number of frames
    speech: Array  # a mask of the frames of speech
    has_sound: bool  # or else only silence may take any row

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    @property
    def edges(self) -> Array:
        """Like ``starts``, but for the sounds that the rows stand for."""
        return self.starts

    def with_whole_pauses(self) -> Self:
        """With a row for each frame of a pause, since it takes rows to pass over words."""
        return self

    def spell(self, start: int, end: int) -> tuple[str, int, float]:
        """The unknown word in these rows, the row after its last, and how sure its letters are."""
        return "<unk>", end, 1.0


class Scorer(ABC):
    """Each row counts as ``subsampling`` frames, so that weights mean the same at any rate."""

    speech_threshold: float
    subsampling: int
    n_jobs: int | None
    verbose: int

    @abstractmethod
    def score(self, marked: Sequences) -> list[Scores]:
        """The scores of one utterance, or of a few that fit in a block together."""

    @abstractmethod
    def filler(self, block: Floats, unheard: Array | None = None) -> Floats:
        """Each row's score as any sound at all, by a model without some ``unheard`` columns."""

    def map(
        self,
        function: Callable[..., Result],
        frames: Sequences,
        *arguments: Sequence[Any],
        description: str = "Decoding",
    ) -> list[Result]:
        """Call ``function`` with each utterance's ``Scores`` and its entries of ``arguments``."""
        marked = mark_speech(frames, self.speech_threshold)
        parts = list(_batches(frames.lengths))
        batches = parallel_map(
            lambda batch, *entries: list(map(function, self.score(batch), *entries)),
            [marked[part] for part in parts],
            *([each[part] for part in parts] for each in arguments),
            n_jobs=self.n_jobs,
            verbose=self.verbose,
            description=description,
        )
        return [result for batch in batches for result in batch]


def slack_of_silence(activity: Array, rate: float) -> Array:
    """There is no bound in speech, nor in the pauses beside it, which the model knows better."""
    likely = widened(activity, _PRECISION * rate)
    is_free = (likely >= _DOUBTED) | (likely == 0) & widened(activity >= SPEECH, MARGIN * rate)
    return np.where(is_free, np.inf, _SLACK + logit(np.where(likely > 0, likely, _IN_PAUSE)))


def _batches(lengths: Array) -> Iterator[slice]:
    """Runs of utterances that fit in a block; a longer one is alone."""
    start = total = 0
    for index, length in enumerate(lengths):
        if total and total + length > FRAMES_PER_BLOCK:
            yield slice(start, index)
            start, total = index, 0
        total += length
    yield slice(start, len(lengths))
