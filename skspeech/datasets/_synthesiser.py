"""A source-filter speech synthesiser: pulses and breath through moving formants, plus hiss."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy import fft
from scipy.signal import lfilter

from .._core.spans import Span
from .._core.types import Array, Floats
from ._phones import PHONES, VELAR_BURST, VOWELS, Hiss, Phone

SILENCE = "SIL"

_BLOCK = 0.005  # seconds for which the vocal tract stands still
_RING = 0.025  # seconds after which a formant has died away
_BLOCKS_AT_ONCE = 1000
_RAMP = 0.006  # seconds in which a source reaches a new level
_BURST_DECAY = 0.008
_ASPIRATION = 0.16
_BANDWIDTHS = np.array([80.0, 100.0, 150.0, 250.0])
_FOURTH_FORMANT = 3500.0
_NEUTRAL_FORMANTS = np.array([500.0, 1500.0, 2500.0, 3500.0])


@dataclass(frozen=True)
class Voice:
    """What stays the same in all of one speaker's utterances."""

    pitch: float
    formant_scale: float
    slowness: float
    brightness: float
    breathiness: float
    level: float
    accent: dict[str, Array]

    @classmethod
    def draw(cls, rng: np.random.Generator, smallness: float) -> "Voice":
        """A voice between a large man's (``smallness`` 0) and a small woman's (1)."""
        return cls(
            pitch=95 * 2.3**smallness * rng.lognormal(0, 0.08),
            formant_scale=0.94 + 0.26 * smallness,
            slowness=rng.lognormal(0, 0.12),
            brightness=rng.uniform(250, 800),
            breathiness=rng.uniform(0.02, 0.12),
            level=0.04 * rng.lognormal(0, 0.4),
            accent={name: rng.lognormal(0, 0.05, 3) for name in PHONES},
        )


@dataclass
class Speech:
    """A waveform, with the times in seconds of its phones and words (pauses have no word)."""

    samples: Floats
    phones: list[Span]
    words: list[Span]
    bursts: list[float]


@dataclass
class _Score:
    """An utterance's course, in samples: what sounds when, and where the formants head."""

    end: int = 0
    sources: list[tuple[int, float, float]] = field(default_factory=list)  # length, voice, breath
    targets: list[tuple[float, ...]] = field(default_factory=list)  # time, F1, F2, F3, damping
    hisses: list[tuple[int, int, Hiss, bool]] = field(default_factory=list)  # start, length, burst

    def hold(self, length: int, voicing: float = 0.0, breath: float = 0.0) -> None:
        self.sources.append((length, voicing, breath))
        self.end += length


def synthesise(
    words: Sequence[tuple[str, Sequence[str]]],
    voice: Voice,
    rate: int,
    snr: float | None,
    rng: np.random.Generator,
) -> Speech:
    """Speak (word, phones) pairs, with a pause before, after and sometimes between them."""
    score = _Score()
    phone_spans, word_spans = [], []

    def pause() -> None:
        start = score.end
        score.hold(round(rng.uniform(0.06, 0.16) * rate))
        phone_spans.append(Span(SILENCE, start / rate, score.end / rate))

    slowness = voice.slowness * rng.lognormal(0, 0.1)
    for position, (word, names) in enumerate(words):
        if position == 0 or rng.random() < 0.3:
            pause()
        word_start = score.end
        for index, name in enumerate(names):
            start = score.end
            _articulate(score, names, index, voice, slowness, rate, rng)
            phone_spans.append(Span(name, start / rate, score.end / rate))
        word_spans.append(Span(word, word_start / rate, score.end / rate))
    pause()

    samples = _voiced_sound(score, voice, rate, rng)
    for start, length, hiss, is_burst in score.hisses:
        samples[start : start + length] += _hiss(hiss, length, is_burst, rate, rng)
    if snr is not None:
        spoken = sum(span.end - span.start for span in word_spans) * rate
        speech_rms = np.sqrt(np.sum(samples**2) / spoken)
        samples += speech_rms * 10 ** (-snr / 20) * _background(len(samples), rate, rng)
    samples *= min(voice.level * rng.lognormal(0, 0.25), 0.99 / np.abs(samples).max())
    bursts = [start / rate for start, _, _, is_burst in score.hisses if is_burst]
    return Speech(samples.astype(np.float32), phone_spans, word_spans, bursts)


def _articulate(
    score: _Score,
    names: Sequence[str],
    index: int,
    voice: Voice,
    slowness: float,
    rate: int,
    rng: np.random.Generator,
) -> None:
    """Add the phone ``names[index]`` of a word to the score."""
    phone = PHONES[names[index]]
    vowel = np.array(_nearest_vowel(names, index).formants)
    scale = voice.formant_scale * voice.accent[names[index]] * rng.lognormal(0, 0.04, 3)
    first = scale * (phone.formants + phone.pull * (vowel - phone.formants) * (0.3, 1, 1))
    last = first if phone.glide is None else scale * phone.glide
    length = round(phone.duration * slowness * rng.lognormal(0, 0.15) * rate)
    loudness = rng.lognormal(0, 0.25)
    start = score.end

    if hiss := phone.hiss:
        center = 1.1 * first[1] if hiss is VELAR_BURST else hiss.center * scale[2]
        hiss = Hiss(center, hiss.width, hiss.level * loudness)
    voicing = phone.voicing * loudness
    score.hold(length, voicing, voicing * voice.breathiness)
    if phone.release and hiss:
        score.targets.append((start, *first, 6.0))
        score.targets.append((score.end - _BLOCK * rate, *first, 6.0))
        score.targets.append((score.end, *first, 1.5))
        release = round(phone.release * rng.lognormal(0, 0.2) * rate)
        score.hisses.append((score.end, round(4 * _BURST_DECAY * rate), hiss, True))
        opens = index + 1 < len(names) and names[index + 1] in VOWELS
        score.hold(release if opens else release // 2, 0.0, _ASPIRATION * loudness)
        return
    if hiss:
        score.hisses.append((start, length, hiss, False))
    edge = 0.3 if names[index] in VOWELS else 0.15
    score.targets.append((start + edge * length, *first, phone.damping))
    score.targets.append((score.end - edge * length, *last, phone.damping))


def _nearest_vowel(names: Sequence[str], index: int) -> Phone:
    vowels = (place for place, name in enumerate(names) if name in VOWELS)
    return VOWELS[names[min(vowels, key=lambda place: abs(place - index - 0.1))]]


def _voiced_sound(score: _Score, voice: Voice, rate: int, rng: np.random.Generator) -> Array:
    """Glottal pulses and breath through the vocal tract; a vowel has an rms of about 1."""
    lengths, voicing, breath = np.array(score.sources).T
    ends = np.cumsum(lengths)
    corners = np.column_stack([ends - lengths + np.minimum(_RAMP * rate, lengths / 2), ends])
    block = round(_BLOCK * rate)
    clock = np.arange(-(-score.end // block) * block)
    voicing, breath = (
        np.interp(clock, corners.ravel(), np.repeat(levels, 2)) for levels in (voicing, breath)
    )
    glottis = _pulses(len(clock), voice.pitch, rate, rng) * voicing
    pole = np.exp(-2 * np.pi * voice.brightness / rate)
    source = lfilter([np.sqrt(1 - pole**2)], [1, -pole], glottis)
    source += breath * rng.standard_normal(len(clock))

    times, *tracks = np.array(score.targets).T
    centers = clock[::block] + block / 2
    *formants, damping = (np.interp(centers, times, track) for track in tracks)
    formants.append(np.maximum(_FOURTH_FORMANT * voice.formant_scale, 1.2 * formants[2]))
    bandwidths = _BANDWIDTHS[:, None] * damping ** np.array([0.2, 1, 1, 1])[:, None]
    blocks = source.astype(np.float32).reshape(-1, block)
    return _vocal_tract(blocks, np.array(formants), bandwidths, voice, rate)[: score.end]


def _pulses(length: int, pitch: float, rate: int, rng: np.random.Generator) -> Array:
    """A pulse train of unit power whose pitch wanders and falls."""
    knots = 2 + round(4 * length / rate)
    contour = pitch * rng.lognormal(0, 0.06, knots) * np.linspace(1.1, 0.9, knots)
    step = np.interp(np.arange(length), np.linspace(0, length, knots), contour) / rate
    phase = np.cumsum(step)
    at = np.flatnonzero(np.diff(np.floor(phase)))
    # Sharing a pulse between two samples keeps the period from jumping by a whole sample.
    early = (phase[at + 1] % 1) / step[at + 1]
    height = rng.lognormal(0, 0.05, len(at)) / np.sqrt(step[at])
    pulses = -np.sqrt(step)
    pulses[at] += height * early
    pulses[at + 1] += height * (1 - early)
    return pulses


def _vocal_tract(
    blocks: Floats, formants: Array, bandwidths: Array, voice: Voice, rate: int
) -> Array:
    """Let each block of the source ring in the formants of its moment, and add the results."""
    n_blocks, block = blocks.shape
    span = 1 + round(_RING / _BLOCK)
    size = fft.next_fast_len(span * block, real=True)
    frequencies = fft.rfftfreq(size, 1 / rate).astype(np.float32)
    # Dividing by a smooth neutral tract stands in for the formants above the fourth.
    neutral = _NEUTRAL_FORMANTS[:, None] * voice.formant_scale
    correction = _poles(frequencies, neutral, np.full((4, 1), 900.0))
    weights = 1 / (1 + (frequencies / voice.brightness) ** 2)
    sound = np.zeros((n_blocks + span, block))
    for first in range(0, n_blocks, _BLOCKS_AT_ONCE):
        part = slice(first, first + _BLOCKS_AT_ONCE)
        response = correction / _poles(frequencies, formants[:, part], bandwidths[:, part])
        power = (response.real**2 + response.imag**2) @ (weights / weights.sum())
        ringing = fft.irfft(fft.rfft(blocks[part], size) * response / np.sqrt(power)[:, None], size)
        for lag in range(span):
            sound[first + lag :][: len(ringing)] += ringing[:, lag * block : (lag + 1) * block]
    return sound.ravel()


def _poles(frequencies: Array, centers: Array, bandwidths: Array) -> Array:
    """The denominator of resonators in cascade, of shape (n_blocks, n_frequencies)."""
    inverse = (1 / centers**2).astype(np.float32)[..., None]
    terms = np.empty((*centers.shape, len(frequencies)), dtype=np.complex64)
    terms.real = 1 - frequencies**2 * inverse
    terms.imag = frequencies * (bandwidths.astype(np.float32)[..., None] * inverse)
    return terms.prod(axis=0)


def _hiss(hiss: Hiss, length: int, is_burst: bool, rate: int, rng: np.random.Generator) -> Array:
    size = fft.next_fast_len(length, real=True)
    frequencies = fft.rfftfreq(size, 1 / rate)
    band = frequencies * hiss.width
    shape = band / np.hypot(hiss.center**2 - frequencies**2, band)
    # Scaled by the whole band's power, so a low sample rate loses what lies above its reach.
    shape *= hiss.level * np.sqrt(rate / (np.pi * hiss.width))
    noise = fft.irfft(fft.rfft(rng.standard_normal(size)) * shape, size)[:length]
    seconds = np.arange(length) / rate
    if is_burst:
        return 2 * noise * np.exp(-seconds / _BURST_DECAY)
    return noise * np.minimum(1, np.minimum(seconds, seconds[::-1]) / (2 * _RAMP))


def _background(length: int, rate: int, rng: np.random.Generator) -> Array:
    """Noise of unit power, anywhere from a rumble to nearly white."""
    pole = np.exp(-2 * np.pi * 200 * 20 ** rng.random() / rate)
    return lfilter([np.sqrt(1 - pole**2)], [1, -pole], rng.standard_normal(length))
