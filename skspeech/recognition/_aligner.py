"""Recognisers set up for alignment: trained on a corpus, or started from a trained model."""

import warnings
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline, make_pipeline

from .._alignment.cutting import Piece, sample_of, take_pieces
from .._alignment.units import Transcripts, Units
from .._alignment.vocabulary import Vocabulary, is_letters, words_of
from .._core.activity import SPEECH, true_runs
from .._core.docstrings import documented
from .._core.numerals import numerals_of
from .._core.sequences import Sequences
from .._core.transcripts import check_count, transcript_texts
from .._core.types import Array, Utterances
from .._core.validation import check_audio
from ..frontends import MFCCTransformer
from ..language import Lexicon
from ..preprocessing import CMVN, Deltas
from ._aligner_file import load_aligner
from ._decoder import HybridHMMDecoder
from ._functions import align
from ._gmm import FrameGMMClassifier
from ._pretrained import PretrainedDecoder
from ._results import Alignment

# Seconds of speech, chosen on EmoDB. With less than the first, a new aligner's times are rough.
# Given first labels, it beats a checkpoint's own times from the second. The last bounds the work.
_ROUGH_SECONDS, _SHARPENING_SECONDS, _GUIDED_SECONDS = 120, 15, 600
_PHRASE_WORDS = 15


def train_aligner(
    X: Utterances,
    y: Any,
    *,
    language: str | None = None,
    model: Any = None,
    lexicon: Any = None,
    keep_stress: bool = False,
    sample_rate: int | None = 16000,
    n_jobs: int | None = None,
    verbose: int = 0,
) -> Any:
    """Make the best aligner for these recordings, however few, as ``skspeech align`` does.

    For English it adapts the built-in aligner. For another language it trains one from nothing,
    which takes a few minutes of speech, unless ``model`` gives it a start.

    Parameters
    ----------
    X : audio
        ``Sequences`` or file paths.
    y : array-like of shape (n_utterances,)
        Transcripts, as typed.
    language : str, optional
        A code such as "en" or "de", with which numbers are spelled out.
    model : path, str or PretrainedDecoder, optional
        A file from :func:`save_aligner`, which is used as it is. Or a CTC checkpoint, whose
        times are the first labels of a new aligner, or with under 15 s of speech the result.
    lexicon : Lexicon, dict, path or "letters", optional
        Pronunciations, which replace a trained aligner's own for their words. If they have phones
        that it lacks, it only gives the first labels. A new aligner uses letters by default.
    keep_stress : bool, default=False
        Whether ARPAbet vowels keep their stress digits, as in ``AH0``.
    sample_rate, n_jobs, verbose
        As for :func:`make_aligner`. A trained aligner keeps its own sample rate.

    Returns
    -------
    Pipeline or PretrainedDecoder
        Fitted. Pass it to :func:`align`.

    Examples
    --------
    >>> from skspeech.datasets import make_spoken_digits
    >>> from skspeech.recognition import align, train_aligner
    >>> X, y = make_spoken_digits(1, n_classes=1, return_X_y=True)
    >>> [found] = align(train_aligner(X, y, language="en"), X, y)
    >>> found.words[0].label, found.phones[1].label
    ('zero', 'Z')
    """
    running: dict[str, Any] = {"n_jobs": n_jobs, "verbose": verbose}
    audio, texts = check_audio(X), np.array(transcript_texts(y, "y"), dtype=object)
    check_count("y", len(texts), len(audio))
    if not (lexicon is None or is_letters(lexicon)):
        lexicon = Lexicon(lexicon, keep_stress=keep_stress)
    if model is None and language is not None and numerals_of(language).language == "en":
        model = "en"
    guide = model
    is_named = isinstance(model, str | Path)
    if is_named and (model == "en" or Path(model).suffix == ".npz" or Path(model).is_file()):
        guide = load_aligner(model, keep_stress=keep_stress)
        guide[0].set_params(**running)
        guide[-1].set_params(language=language or guide[-1].language, **running)
        guide[-1]._record_parameters()
        if _take_words(guide[-1], texts, lexicon):
            return _adapted(guide, audio, texts) if model == "en" else guide
    elif is_named:
        guide = PretrainedDecoder(model, language=language, **running)

    aligner = make_aligner(
        lexicon=lexicon or "letters", language=language, sample_rate=sample_rate, **running
    )
    frames = aligner[:-1].fit_transform(audio)
    seconds = sum(np.count_nonzero(each >= SPEECH) for each in frames.activity) / frames.rate
    if isinstance(guide, PretrainedDecoder) and seconds < _SHARPENING_SECONDS:
        return guide
    if seconds < (_ROUGH_SECONDS if guide is None else _SHARPENING_SECONDS):
        warnings.warn(
            f"{seconds:.0f} s of speech is little to learn from: times will be rough, and a right "
            "transcript may be doubted. Add recordings, or use a trained aligner or checkpoint.",
            stacklevel=2,
        )
    if guide is not None:
        # Each word as an utterance pins the flat start, and phrases teach how words run together.
        sample, found = _first_pass(guide, audio, frames, texts)
        parts = [_trusted(frames[sample], found, size) for size in (1, _PHRASE_WORDS)]
        rest = np.delete(np.arange(len(frames)), sample)
        if len(parts[0][0]):
            frames = parts[0][0] + parts[1][0] + frames[rest]
            texts = np.append([" ".join(words) for _, said in parts for words in said], texts[rest])
    # A model of its sentences would give them away with the aligner.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".* could not be aligned")  # as align will say
        aligner[-1].set_params(language_model="uniform").fit(frames, texts)
    return aligner


def _take_words(decoder: Any, texts: Array, lexicon: Any) -> bool:
    """Give a decoder the user's pronunciations and guess the rest, unless it lacks their phones."""
    known = decoder.lexicon_
    if is_letters(lexicon) or known is None:
        return lexicon is None or decoder.uses_letters_
    if lexicon is not None:
        given = lexicon.subset(word for word in lexicon if word[0] not in "<[{!")  # not noises
        known = known.subset(word for word in known if word not in given).with_words(given)
        if not set(known.phones) <= set(decoder.units_):
            return False
    vocabulary = Vocabulary(Units(decoder.units_, known), decoder.uses_letters_, True)
    spoken = vocabulary.spoken_words(texts, len(texts), decoder.language)
    vocabulary = vocabulary.knowing(chain(*words_of(spoken)), roughly=True)
    decoder._keep_language(replace(decoder._language, vocabulary=vocabulary))
    return True


def _adapted(aligner: Pipeline, audio: Sequences, texts: Array) -> Pipeline:
    frames, decoder = aligner[:-1].transform(audio), aligner[-1]
    sample, found = _first_pass(decoder, frames, frames, texts)
    pieces, said = _trusted(frames[sample], found, _PHRASE_WORDS)
    if not said:
        return aligner
    return make_pipeline(*aligner[:-1], decoder.adapt(pieces, said, method="all"))


def _first_pass(
    aligner: Any, X: Sequences, frames: Sequences, texts: Array
) -> tuple[list[int], list[Alignment]]:
    """A sample of the utterances, aligned. What goes wrong here is told by the final pass."""
    sample = sample_of(frames, np.arange(len(frames)), _GUIDED_SECONDS)
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return sample, align(aligner, X[sample], texts[sample])


def _trusted(
    frames: Sequences, alignments: list[Alignment], n_words: int
) -> tuple[Sequences, Transcripts]:
    """Pieces of about so many words, cut half-way between them, that leave out all doubts."""
    pieces = []
    for index, found in enumerate(alignments):
        starts, ends = (np.array([word[side] for word in found.words]) for side in (1, 2))
        is_sure = np.ones(len(starts), dtype=bool)
        for doubt in found.doubts:
            is_sure &= (ends < doubt.start) | (starts > doubt.end)
        middles = (ends[:-1] + starts[1:]) / 2 * frames.rate
        cuts = [0, *middles.round().astype(int).tolist(), len(frames[index])]
        for start, stop in true_runs(is_sure):
            edges = np.linspace(start, stop, 2 + (stop - start - 1) // n_words).round().astype(int)
            parts = [(a, b) for a, b in pairwise(edges) if cuts[a] < cuts[b]]
            pieces += [Piece(index, slice(cuts[a], cuts[b]), slice(a, b)) for a, b in parts]
    return take_pieces(frames, [[word.label for word in each.words] for each in alignments], pieces)


@documented()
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
    front_end = MFCCTransformer(sample_rate=sample_rate, frame_length=0.02, **running)
    decoder = HybridHMMDecoder(FrameGMMClassifier(), lexicon=lexicon, language=language, **running)
    decoder.set_params(n_realignments=0, validation_fraction=0)
    return make_pipeline(front_end, CMVN(per=per), Deltas(window=1), decoder)
