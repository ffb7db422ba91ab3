"""A recogniser set up for aligning the corpus that it is trained on."""

from typing import Any

from sklearn.pipeline import Pipeline, make_pipeline

from ..frontends import MFCCTransformer
from ..preprocessing import CMVN, Deltas
from ._decoder import HybridHMMDecoder
from ._gmm import FrameGMMClassifier


def make_aligner(
    *,
    lexicon: Any = "letters",
    language: str | None = None,
    sample_rate: int | None = 16000,
    per: str = "speaker",
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Pipeline:
    """Make the Pipeline that ``skspeech align`` trains: quick to fit, and exact about times.

    It has a shorter window and narrower deltas than a recogniser, since those blur boundaries,
    and Gaussian mixtures in place of a network.

    Parameters
    ----------
    lexicon : Lexicon, dict, path or "letters", default="letters"
        Pronunciations. By default each letter stands for a phone.
    language : str, optional
        A code such as ``"de"``, with which numbers are spelled out.
    sample_rate : int or None, default=16000
        The rate in Hz that all audio is brought to. Use 8000 for telephone speech.
    per : {"speaker", "utterance"}, default="speaker"
        What features are normalised over. Recordings without speakers are taken one at a time.
    n_jobs : int, optional
        Threads over recordings.
    verbose : int, default=0
        Whether to show progress bars.

    Returns
    -------
    Pipeline
        Unfitted, from audio to a :class:`HybridHMMDecoder`. Fit it, then pass it to :func:`align`.

    Examples
    --------
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.recognition import align, make_aligner
    >>> X, y = make_spoken_digits(20, n_classes=2, n_words=3, return_X_y=True)
    >>> aligner = make_aligner(sample_rate=8000).fit(X, y)
    >>> [word.label for word in align(aligner, X, y)[0].words] == y[0].split()
    True
    """
    running: dict[str, Any] = {"n_jobs": n_jobs, "verbose": verbose}
    return make_pipeline(
        MFCCTransformer(sample_rate=sample_rate, frame_length=0.02, **running),
        CMVN(per=per),
        Deltas(window=1),
        HybridHMMDecoder(
            FrameGMMClassifier(),
            lexicon=lexicon,
            language=language,
            n_realignments=0,
            validation_fraction=0,
            **running,
        ),
    )
