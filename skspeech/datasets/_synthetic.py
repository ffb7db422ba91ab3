"""Synthesised corpora."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from .._core.params import check_choice, check_integer, check_number, draw_seed
from .._core.types import Seed
from ._bunch import DIGITS, Corpus, Utterance, as_bunch, corpus_parameters
from ._phones import DIGIT_PRONUNCIATIONS, STOPS, VOWELS
from ._synthesiser import Speech, Voice, synthesise

MAX_WORDS = 10_000


@corpus_parameters
def make_spoken_digits(
    n_samples: int = 200,
    *,
    n_speakers: int = 6,
    n_classes: int = 10,
    n_words: int | tuple[int, int] = 1,
    sample_rate: int = 8000,
    snr: float | tuple[float, float] | None = (10, 30),
    random_state: Seed = 0,
    return_X_y: bool = False,
) -> Corpus:
    """Synthesise spoken English digits, alone or in connected strings.

    A formant synthesiser speaks them. Speakers differ in vocal tract length, pitch, accent,
    tempo and level, and no two utterances are alike. It serves examples and tests; accuracy
    on it says little about real speech.

    Parameters
    ----------
    n_samples : int, default=200
        The number of utterances. Digits and speakers are balanced.
    n_speakers : int, default=6
        The number of voices.
    n_classes : int, default=10
        The number of different digits, counted from "zero".
    n_words : int or (int, int), default=1
        Digits in an utterance, or the least and the most; at most 10,000.
    sample_rate : int, default=8000
        In Hz, from 8,000 to 48,000.
    snr : float, (float, float) or None, default=(10, 30)
        The ratio of speech to background noise in dB, or a range to draw it from for each
        utterance. With None there is no noise, and pauses are digital silence.
    random_state : int, RandomState instance or None, default=0
        Seeds the voices, the utterances and their order. Another seed gives other speakers.

    Returns
    -------
    Bunch
        ``data`` (Sequences of waveforms); arrays of shape (n_samples,): ``target`` (such as
        "seven" or "four one nine"), ``speakers``, ``ids``, and ``words`` and ``phones``, each
        utterance's list of :class:`~skspeech.io.Span` with exact times; and ``lexicon``, a dict
        from each word to its phones, such as "T UW". Pauses are the phone "SIL" and have no word.

    Examples
    --------
    >>> from skspeech.datasets import make_spoken_digits
    >>> digits = make_spoken_digits(20, n_speakers=4)
    >>> digits.data
    Sequences(20 waveforms, 8000 Hz, 4 speakers)
    >>> digits.lexicon["seven"]
    'S EH V AH N'
    >>> strings = make_spoken_digits(5, n_words=(2, 4))
    >>> " ".join(word.label for word in strings.words[0]) == strings.target[0]
    True
    """
    vocabulary = DIGITS[: check_integer("n_classes", n_classes, at_least=1, at_most=len(DIGITS))]
    lexicon = {word: DIGIT_PRONUNCIATIONS[word] for word in vocabulary}
    lengths = _check_range("n_words", n_words, check_integer, 1, MAX_WORDS)
    spoken = _speak(lexicon, lengths, n_samples, n_speakers, sample_rate, snr, random_state)
    utterances = [utterance for utterance, _ in spoken]
    return as_bunch(utterances, sample_rate, return_X_y, lexicon=lexicon)


@corpus_parameters
def make_syllables(
    n_samples: int = 240,
    *,
    stops: Iterable[str] = ("P", "T", "K"),
    vowels: Iterable[str] = ("AA", "AO", "ER", "IY"),
    n_speakers: int = 6,
    sample_rate: int = 16_000,
    snr: float | tuple[float, float] | None = (15, 35),
    random_state: Seed = 0,
    return_X_y: bool = False,
) -> Corpus:
    """Synthesise syllables of a stop and a vowel, labelled by the stop.

    As in real speech, a stop's burst and formant transitions depend on the vowel after it.
    The voices are those of :func:`make_spoken_digits`.

    Parameters
    ----------
    n_samples : int, default=240
        The number of syllables. Stops, vowels and speakers are balanced.
    stops : list of str, default=("P", "T", "K")
        Any of P, T, K, B, D and G.
    vowels : list of str, default=("AA", "AO", "ER", "IY")
        Any of the ARPAbet's AA, AE, AH, AO, AY, EH, ER, EY, IH, IY, OW, UH and UW.
    n_speakers : int, default=6
        The number of voices.
    sample_rate, snr, random_state, return_X_y
        As for :func:`make_spoken_digits`.

    Returns
    -------
    Bunch
        ``data`` (Sequences of waveforms) and arrays of shape (n_samples,): ``target`` (the
        stops), ``vowels``, ``speakers``, ``ids``, ``bursts`` (when the stop is released, in
        seconds) and ``phones`` (lists of :class:`~skspeech.io.Span`: "SIL", the stop from its
        closure to the onset of voicing, the vowel, "SIL").

    Examples
    --------
    >>> from skspeech.datasets import make_syllables
    >>> syllables = make_syllables(12, stops=["B", "D", "G"], vowels=["IY"])
    >>> sorted(set(syllables.target.tolist()))
    ['B', 'D', 'G']
    >>> syllables.phones[0][2].label
    'IY'
    """
    stops, vowels = _check_phones("stops", stops, STOPS), _check_phones("vowels", vowels, VOWELS)
    lexicon = {stop + vowel: f"{stop} {vowel}" for vowel in vowels for stop in stops}
    spoken = _speak(lexicon, (1, 1), n_samples, n_speakers, sample_rate, snr, random_state)
    utterances = []
    for utterance, speech in spoken:
        utterance.target, vowel = lexicon[speech.words[0].label].split()
        utterance.details = {"vowels": vowel, "bursts": speech.bursts[0], "phones": speech.phones}
        utterances.append(utterance)
    return as_bunch(utterances, sample_rate, return_X_y)


def _check_phones(name: str, phones: Any, known: Collection[str]) -> list[str]:
    if isinstance(phones, str) or not isinstance(phones, Iterable):
        phones = [phones]
    checked = [check_choice(f"Each of {name}", str(phone).upper(), known) for phone in phones]
    if not checked:
        raise ValueError(f"{name} is empty. Give some of {', '.join(known)}.")
    return checked


def _speak(
    lexicon: dict[str, str],
    n_words: Sequence[int],
    n_samples: int,
    n_speakers: int,
    sample_rate: int,
    snr: float | tuple[float, float] | None,
    random_state: Seed,
) -> Iterator[tuple[Utterance, Speech]]:
    n_samples = check_integer("n_samples", n_samples, at_least=1)
    n_speakers = min(n_samples, check_integer("n_speakers", n_speakers, at_least=1))
    rate = check_integer("sample_rate (Hz)", sample_rate, at_least=8000, at_most=48_000)
    snrs = None if snr is None else _check_range("snr (dB)", snr, check_number, -100, 200)
    rng = np.random.default_rng(draw_seed(random_state))
    # One voice from each stratum, so that even two or three speakers differ.
    sizes = (rng.permutation(n_speakers) + rng.random(n_speakers)) / n_speakers
    voices = [Voice.draw(rng, size) for size in sizes]
    # The tag keeps other seeds' voices apart when two corpora are joined.
    names = [f"speaker{n}-{int(voice.pitch % 1 * 2**24):06x}" for n, voice in enumerate(voices)]
    entries = [(word, phones.split()) for word, phones in lexicon.items()]
    cycle = np.lcm(len(entries), n_speakers)
    for index in rng.permutation(n_samples):
        # Shifting the speakers after each cycle pairs every word with every speaker in turn.
        speaker = (index + index // cycle) % n_speakers
        more = rng.integers(len(entries), size=rng.integers(n_words[0], n_words[1] + 1) - 1)
        words = [entries[choice] for choice in (index % len(entries), *more)]
        level = None if snrs is None else rng.uniform(*snrs)
        speech = synthesise(words, voices[speaker], rate, level, rng)
        name, text = names[speaker], " ".join(word for word, _ in words)
        details = {"words": speech.words, "phones": speech.phones}
        yield Utterance(f"{name}-{index:04d}", speech.samples, text, name, details), speech


def _check_range(
    name: str, value: Any, check: Callable[..., Any], lowest: int, highest: int
) -> tuple[Any, Any]:
    value = value.tolist() if isinstance(value, np.ndarray) else value
    is_pair = isinstance(value, tuple | list) and len(value) == 2
    low, high = value if is_pair else (value, value)
    low = check(name, low, at_least=lowest, at_most=highest)
    return low, check(f"The upper end of {name}", high, at_least=low, at_most=highest)
