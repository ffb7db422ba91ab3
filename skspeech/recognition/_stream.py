"""Recognising live audio, one stretch of speech at a time."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_classifier

from .._core.activity import ANY_SOUND, SPEECH, stretches
from .._core.audio import check_sample_rate
from .._core.params import check_flag, check_number
from .._core.sequences import Sequences
from .._core.spans import Span
from .._core.types import Floats
from .._core.validation import check_audio
from ..frontends._detector import FRAME_RATE, LOOK_AHEAD, LOOK_BACK, design_detector
from ._functions import decode
from ._results import Hypothesis

# All of these count the detector's frames of 20 ms.
# How often the audio is examined. It is a matter of the audio alone, so chunks leave no trace.
_STEP_IN_SPEECH, _STEP_IN_PAUSE = 2, 10
# The pause that is kept on each side of a stretch. A classifier may have no model of pauses.
_DECODER_MARGIN, _CLASSIFIER_MARGIN = 10, 2
# What a pause leaves in memory: enough for the detector, and for the next stretch's beginning.
_HISTORY = LOOK_BACK + LOOK_AHEAD + 1
# In frames. A grammar rejects half a command, so that is kept this long for its other half.
_LONGEST_HESITATION = 100


class Stream:
    """Recognise audio as it arrives.

    The stream waits for each stretch of speech to end, and gives that stretch to the model.
    Results do not depend on how the audio is cut into chunks, and memory does not grow with the
    stream's length. Use one stream for each source of audio; streams in different threads may
    share a model.

    Parameters
    ----------
    model : estimator
        A fitted Pipeline from a front end to a decoder or a classifier, alone or inside a
        parameter search or ``Augmented``.
    sample_rate : int
        The rate of the chunks in Hz. It need not be the model's.
    min_pause : float, default=0.35
        Seconds without speech that end a stretch, and so the wait for a result. Raise it if
        speakers hesitate within a command.
    max_duration : float, default=15.0
        Speech that goes on for so many seconds is cut where it is weakest. From 1 to 600.
    other_sounds : bool, default=False
        Whether foreground sounds that are not speech, such as barks, go to the model too.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.pipeline import make_pipeline
    >>> from skspeech import FrameGMMClassifier, HybridHMMDecoder, MFCCTransformer
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.recognition import Stream
    >>> X, y = make_spoken_digits(30, n_classes=2, return_X_y=True)
    >>> asr = make_pipeline(MFCCTransformer(), HybridHMMDecoder(FrameGMMClassifier())).fit(X, y)
    >>> stream = Stream(asr, sample_rate=8000)
    >>> stream.accept(np.zeros(3 * 8000))
    []
    >>> [heard] = stream.accept(X[0]) + stream.flush()
    >>> heard.text == y[0], int(heard.words[0].start)
    (True, 3)
    """

    def __init__(
        self,
        model: Any,
        sample_rate: float,
        *,
        min_pause: float = 0.35,
        max_duration: float = 15.0,
        other_sounds: bool = False,
    ) -> None:
        self.model = model
        self.sample_rate = check_sample_rate("sample_rate", sample_rate)
        pause = check_number("min_pause (seconds)", min_pause, at_least=0.1, at_most=60)
        longest = check_number("max_duration (seconds)", max_duration, at_least=1, at_most=600)
        self._min_pause, self._max_duration = round(pause * FRAME_RATE), int(longest * FRAME_RATE)
        self._threshold = ANY_SOUND if check_flag("other_sounds", other_sounds) else SPEECH
        self._classifies = hasattr(model, "fit") and is_classifier(model)
        self._margin = _CLASSIFIER_MARGIN if self._classifies else _DECODER_MARGIN
        self._detector = design_detector(self.sample_rate)
        self._hop = self._detector.framer.hop

        # Frames count from the first that is still held, and ``_n_dropped`` came before it.
        self._n_dropped = 0
        self._samples = np.zeros(0, np.float32)
        self._activity = np.zeros(0, np.float32)  # of the frames examined so far
        self._n_given = 0  # the frames that no new stretch may reach back into
        self._rejected: tuple[int, int] | None = None  # what may be a command's first part
        self._step = _STEP_IN_PAUSE
        self._finished: list[Hypothesis] = []
        # An unsuitable model fails here, and the first command does not wait for the search graph.
        self._recognise(np.sin(np.arange(self.sample_rate // 2, dtype=np.float32)), 0)

    def accept(self, samples: ArrayLike) -> list[Hypothesis]:
        """Take the next chunk of audio.

        Parameters
        ----------
        samples : array-like of shape (n_samples,) or (n_samples, 1)
            Any number of samples: floats with full scale 1.0, or int16, int32 or uint8.

        Returns
        -------
        list of Hypothesis
            One for each stretch that has ended and holds words. Times, ``duration`` included,
            count from the start of the stream. A classifier gives one word: the class as a
            string, with its probability as the confidence if it has ``predict_proba``.
        """
        self._samples = np.concatenate([self._samples, _check_chunk(samples)])
        while (len(self._activity) + self._step) * self._hop <= len(self._samples):
            self._examine(self._step)
            self._give_out(is_last=False)
        if self._samples.base is not None:
            self._samples = self._samples.copy()  # a view would keep a long chunk alive
        return self._take_finished()

    def partial(self) -> Hypothesis:
        """Recognise the stretch that has not ended yet. Later results are not affected.

        Returns
        -------
        Hypothesis
            The words so far, which may still change; none during a pause.
        """
        if not (waiting := self._stretches()):
            return Hypothesis([])
        start, stop = waiting[0]
        return self._recognise_frames(max(self._n_given, start - self._margin), stop)

    def flush(self) -> list[Hypothesis]:
        """End the current stretch without waiting for a pause, as at the end of the audio.

        The stream can go on afterwards, and its times continue.

        Returns
        -------
        list of Hypothesis
            As for ``accept``.
        """
        if n_waiting := len(self._samples) // self._hop - len(self._activity):
            self._examine(n_waiting)
        self._give_out(is_last=True)
        self._n_given, self._rejected = len(self._activity), None
        return self._take_finished()

    def _examine(self, n_frames: int) -> None:
        """Find the activity of new frames, and revise that of those which now have a future."""
        stop = len(self._activity) + n_frames
        settled = max(0, len(self._activity) - LOOK_AHEAD - 1)
        first = max(0, settled - LOOK_BACK)
        recent = self._detector(self._samples[first * self._hop : stop * self._hop], self._hop)
        self._activity = np.concatenate([self._activity[:settled], recent[settled - first :]])

    def _stretches(self) -> list[tuple[int, int]]:
        """The first frame and the end of each stretch that has not been given out."""
        activity = self._activity[self._n_given :]
        runs = stretches(activity, self._threshold, self._min_pause)
        return [(self._n_given + start, self._n_given + stop) for start, stop in runs]

    def _give_out(self, *, is_last: bool) -> None:
        """Recognise the stretches that have ended, and forget what is no longer needed."""
        now = len(self._activity)
        while waiting := self._stretches():
            start, stop = waiting[0]
            own = self._activity[start:stop]
            last = start + np.flatnonzero(own >= self._threshold)[-1]
            if stop - start >= self._max_duration:
                half = self._max_duration // 2
                stop = limit = start + half + int(own[half : 2 * half].argmin())
            elif is_last or now - last > self._min_pause:
                limit = None
            else:
                break
            self._finish(start, stop, limit)
        self._step = _STEP_IN_SPEECH if waiting else _STEP_IN_PAUSE
        needed = waiting[0][0] if waiting else now
        if self._rejected and needed - self._rejected[1] > _LONGEST_HESITATION:
            self._rejected = None
        n_old = max(0, (self._rejected[0] if self._rejected else needed) - _HISTORY)
        self._samples, self._activity = self._samples[n_old * self._hop :], self._activity[n_old:]
        self._n_dropped, self._n_given = self._n_dropped + n_old, max(0, self._n_given - n_old)
        self._rejected = self._rejected and (self._rejected[0] - n_old, self._rejected[1] - n_old)

    def _finish(self, start: int, stop: int, limit: int | None) -> None:
        """Recognise a stretch: first together with any that gave no words just before it."""
        starts = [max(self._n_given, start - self._margin)]
        if self._rejected and stop - self._rejected[0] < self._max_duration:
            starts.insert(0, self._rejected[0])
        self._n_given, self._rejected = stop, (starts[0], stop)
        for first in starts:
            if (heard := self._recognise_frames(first, stop, limit)).words:
                self._finished.append(heard)
                self._rejected = None
                break

    def _recognise_frames(self, start: int, stop: int, limit: int | None = None) -> Hypothesis:
        """Recognise these frames and a margin after them, which ends at ``limit`` if given."""
        stop = min(len(self._activity) if limit is None else limit, stop + self._margin)
        offset = (self._n_dropped + start) * self._hop / self.sample_rate
        return self._recognise(self._samples[start * self._hop : stop * self._hop], offset)

    def _recognise(self, samples: Floats, offset: float) -> Hypothesis:
        audio = Sequences([samples], self.sample_rate, speakers=["stream"])
        duration = len(samples) / self.sample_rate
        if not self._classifies:
            heard = decode(self.model, audio)[0]
        elif hasattr(self.model, "predict_proba"):
            probabilities = self.model.predict_proba(audio)[0]
            label = self.model.classes_[probabilities.argmax()]
            heard = Hypothesis([Span(str(label), 0, duration, float(probabilities.max()))])
        else:
            heard = Hypothesis([Span(str(self.model.predict(audio)[0]), 0, duration)])
        words = [w._replace(start=w.start + offset, end=w.end + offset) for w in heard.words]
        return replace(heard, words=words, duration=offset + duration)

    def _take_finished(self) -> list[Hypothesis]:
        finished, self._finished = self._finished, []
        return finished


def _check_chunk(samples: ArrayLike) -> Floats:
    chunk = np.asarray(samples)
    # NumPy takes any raw buffer for 8-bit samples, but its bytes do not say what they hold.
    is_raw = chunk.itemsize == 1 and not hasattr(samples, "dtype")
    if is_raw or isinstance(samples, bytes | str):
        raise TypeError(
            f"A chunk must be an array of samples; got {type(samples).__name__}. For raw 16-bit "
            "audio, pass np.frombuffer(data, np.int16)."
        )
    if chunk.size == 0:
        return np.zeros(0, np.float32)
    return check_audio([chunk])[0]
