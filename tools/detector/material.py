"""The detector's training audio: speech, other sounds and backgrounds, mixed afresh each time.

Only training speakers, the sound clips for tuning and the first halves of the noises are read.
"""

import csv
from dataclasses import dataclass

import numpy as np
import synthesis as fx
from scipy import ndimage
from synthesis import RATE, log_uniform

from skspeech.datasets import make_spoken_digits, make_syllables
from skspeech.frontends._detector import FRAME_RATE
from skspeech.io import read_audio

HOP = RATE // FRAME_RATE
EMODB_SPEAKERS = ("03", "08", "09", "10", "13")
STEADY_CLASSES = ("rain", "sea_waves", "helicopter", "fire_crackling", "chainsaw")


@dataclass
class Source:
    """A waveform whose sound has an rms of 1, and the frames that hold that sound."""

    samples: np.ndarray
    sounding: np.ndarray

    def cut(self, start, stop):
        return Source(self.samples[start * HOP : stop * HOP], self.sounding[start:stop])


def read_recordings(data):
    """Lists of waveforms, by corpus."""

    def read(paths):
        return [read_audio(path, sample_rate=RATE)[0] for path in sorted(paths)]

    with (data / "persian/train.tsv").open(encoding="utf-8") as file:
        by_speaker = {}
        for row in csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE):
            by_speaker.setdefault(row["client_id"], []).append(data / "persian/clips" / row["path"])
    an4 = (data / "an4/etc/an4_train.fileids").read_text().split()
    sounds = sorted(data.glob("sounds/*/1-*.ogg"))
    voices = {"n_speakers": 40, "sample_rate": RATE, "snr": None, "random_state": 12345}
    return {
        "an4": read(data / "an4/wav" / f"{name}.flac" for name in an4),
        "librispeech": read(sorted(data.glob("librispeech/train/*/*/*.opus"))[::5]),
        "persian": read(path for paths in by_speaker.values() for path in paths[:40]),
        "emodb": read(
            path for name in EMODB_SPEAKERS for path in data.glob(f"emodb/{name}/*.flac")
        ),
        "synthesised": [
            *make_spoken_digits(120, n_words=(1, 3), **voices).data,
            *make_syllables(120, **voices).data,
        ],
        "noises": [each[: len(each) // 2] for each in read(data.glob("noise/*.flac"))],
        "steady": read(path for path in sounds if path.parent.name in STEADY_CLASSES),
        "events": read(path for path in sounds if path.parent.name not in STEADY_CLASSES),
        "rooms": [each[np.abs(each).argmax() :] for each in read(data.glob("rooms/*.flac"))],
    }


def levels(samples):
    """Each frame's level in dB, with rumble taken down."""
    tilted = np.diff(samples, prepend=samples[0]) + 0.15 * (samples - samples.mean())
    return 10 * np.log10(frame_powers(tilted) + 1e-12)


def frame_powers(samples):
    frames = samples[: len(samples) // HOP * HOP].reshape(-1, HOP)
    return np.einsum("tn,tn->t", frames, frames)


def speech_frames(samples):
    """Where a recording of speech rises above its floor, less clicks and breaths."""
    level = levels(samples)
    peak = ndimage.median_filter(level, 5).max()
    floor = np.quantile(level[level > peak - 90], 0.05)
    runs, _ = ndimage.label(level > np.clip(floor + 9, peak - 38, peak - 15))
    strong = ndimage.binary_opening(level > max(peak - 22, min(floor + 14, peak - 10)), np.ones(3))
    weak = np.isin(runs, runs[ndimage.binary_dilation(strong, np.ones(13))]) & (runs > 0)
    return ndimage.binary_closing(np.pad(weak, 9), np.ones(9))[9:-9]


def as_source(samples, sounding):
    frames = samples[: len(sounding) * HOP].reshape(-1, HOP)
    scale = np.sqrt(np.mean(frames[sounding] ** 2)) + 1e-12
    return Source((frames.ravel() / scale).astype(np.float32), sounding)


def pick(rng, items):
    return items[rng.integers(len(items))]


def stretch(rng, samples, length):
    """A random stretch, mirrored where the recording is too short."""
    if len(samples) < length:
        samples = np.pad(samples, (0, length - len(samples)), "reflect")
    start = rng.integers(len(samples) - length + 1)
    return samples[start : start + length]


class Mixer:
    """Banks of varied sources, from which each example is mixed."""

    def __init__(self, recordings, size, rng):
        self.recordings, self.rng = recordings, rng
        self.speech = self._bank(self._speech, size)
        self.words = self._bank(self._word_with_echo, size // 2)
        self.events = self._bank(self._event, size)
        self.plain = [fx.unit(self._plain_background()) for _ in range(size // 5)]
        self.lively = [fx.unit(self._lively_background()) for _ in range(size // 3)]

    def example(self, n_frames):
        """A waveform of up to ``n_frames``, which frames hold speech and any sound, and which
        of them count: a sound that the noise buries is neither there nor absent.
        """
        rng = self.rng
        kind = rng.choice(["sentence", "word", "event", "background"], p=[0.2, 0.3, 0.32, 0.18])
        samples, truth = np.zeros(n_frames * HOP, np.float32), np.zeros((n_frames, 2), bool)
        start, stop, counts = 0, n_frames, np.ones(n_frames, bool)
        if kind != "background":
            source = pick(rng, self.events if kind == "event" else self.speech)
            if kind == "word" and rng.random() < 0.3:
                source = pick(rng, self.words)
            elif kind == "word" or (kind == "event" and rng.random() < 0.1):
                source = self._word(source)
            start, stop = self._add(source, samples, truth, 1.0, is_speech=kind != "event")
        if kind in ("sentence", "word") and rng.random() < 0.2:
            gain = log_uniform(rng, 0.05, 0.7 if kind == "sentence" else 0.3)
            self._add(pick(rng, self.events), samples, truth, gain, is_speech=False)
        # What is too brief or too faint to tell is taken for speech, by these proportions.
        is_trimmed = rng.random() < {"word": 0.5, "sentence": 0.3}.get(kind, 0.15)
        if kind == "background" or rng.random() < 0.7:
            snr = rng.uniform(15, 60)
            if rng.random() < 0.5:
                lowest = {"word": -1 if is_trimmed else 3, "event": 4}.get(kind, -1)
                snr = rng.uniform(lowest, 30 if kind == "event" else 18)
            lively = 0.6 if kind != "background" else 0 if is_trimmed else 0.85
            noise = self._noise(len(samples), lively) * np.float32(10 ** (-snr / 20))
            if kind != "background" and snr > 20 and rng.random() < 0.4:
                noise[start * HOP : stop * HOP] = 0
            counts = ~truth[:, 1] | (frame_powers(samples) > frame_powers(noise) / 10)
            samples += noise
        self._damage(samples)
        if not is_trimmed:
            start, stop = 0, n_frames
        elif kind == "background":
            stop = rng.integers(12, 50)
        return samples[start * HOP : stop * HOP], truth[start:stop], counts[start:stop]

    def _bank(self, make, size):
        made = (make() for _ in range(size))
        return [as_source(samples, sounding) for samples, sounding in made if sounding.any()]

    def _speech(self):
        rng = self.rng
        corpora = ["an4", "librispeech", "persian", "emodb", "synthesised"]
        samples = pick(rng, self.recordings[rng.choice(corpora, p=[0.31, 0.2, 0.23, 0.17, 0.09])])
        samples = stretch(rng, samples, min(len(samples), 5 * RATE))
        # Faster speech has a child's pitch and formants.
        speed = rng.uniform(1.15, 1.5) if rng.random() < 0.2 else rng.uniform(0.8, 1.15)
        samples = fx.at_speed(samples, speed)
        if rng.random() < 0.2:
            # Or else only other sounds would bear the marks of this effect.
            samples = fx.at_tempo(samples, log_uniform(rng, 0.6, 1.4))
        sounding = speech_frames(samples)
        if rng.random() < 0.06:
            samples = fx.whispered(rng, samples)
        return self._placed(samples), sounding

    def _word_with_echo(self):
        """Or else only barks and knocks would ring on in the room."""
        word = self._word(pick(self.rng, self.speech))
        samples = np.pad(word.samples, (0, 20 * HOP))
        samples = fx.reverberated(self.rng, samples, self.recordings["rooms"])
        return samples, np.pad(word.sounding, (0, 20))

    def _event(self):
        rng = self.rng
        kind = rng.choice(["events", "steady", "cries", "made"], p=[0.42, 0.08, 0.05, 0.45])
        if kind == "made":
            makers = [fx.melody, fx.melody, fx.tone, fx.knocks, fx.calls, fx.coughs, fx.engine]
            samples = pick(rng, makers)(rng)
        elif kind == "cries":
            # Speech far above any child's pitch and formants is a rich source of animal voices.
            samples = fx.at_speed(pick(rng, self.recordings["emodb"]), rng.uniform(2.4, 3.2))
            samples = fx.at_tempo(samples, rng.uniform(0.2, 0.5))
        else:
            samples = self._varied(pick(rng, self.recordings[kind]))
            if kind == "steady":
                samples = stretch(rng, samples, fx.count(log_uniform(rng, 0.5, 3)))
                samples = samples * fx.envelope(rng)(len(samples))
        samples = np.pad(samples, (0, -len(samples) % HOP)).astype(np.float32)
        level = levels(samples)
        floor = np.quantile(level, 0.1)
        lowest = max(level.max() - 35, floor + 10 if floor < level.max() - 18 else -np.inf)
        return self._placed(samples), level > lowest

    def _varied(self, samples):
        """There are few recorded sounds, so each must stand for many of its kind."""
        rng = self.rng
        samples = fx.at_speed(samples, log_uniform(rng, 0.55, 1.5))
        if rng.random() < 0.5:
            samples = fx.at_tempo(samples, log_uniform(rng, 0.5, 2))[: 6 * RATE]
        if rng.random() < 0.5:
            samples = fx.filtered(samples, fx.resonances(rng, rng.integers(2, 5)) * rng.random())
        if rng.random() < 0.3:
            samples = samples * np.exp(0.5 * fx.wander(rng, len(samples), 8))
        return samples[::-1] if rng.random() < 0.15 else samples

    def _plain_background(self):
        """Synthesised noise, or the pauses of a recording of speech."""
        rng, length = self.rng, 5 * RATE
        if rng.random() < 0.7:
            return fx.steady_noise(rng, length)
        samples = pick(rng, self.recordings[pick(rng, ["an4", "persian", "librispeech"])])
        is_pause = ~ndimage.binary_dilation(speech_frames(samples), np.ones(13))
        pauses = samples[: len(is_pause) * HOP].reshape(-1, HOP)[is_pause].ravel()
        return stretch(rng, pauses, length) if pauses.any() else fx.steady_noise(rng, length)

    def _lively_background(self):
        """A recorded place or a synthesised crowd, at times with a distant talker."""
        rng, length = self.rng, 5 * RATE
        kind = rng.choice(["noises", "steady", "crowd"], p=[0.47, 0.28, 0.25])
        if kind == "crowd":
            samples = self._talkers(rng.integers(8, 30), length)
            samples = samples + fx.steady_noise(rng, length) * rng.uniform(0, 0.6)
        else:
            speed = log_uniform(rng, 0.7, 1.4) ** rng.random()
            samples = stretch(rng, fx.at_speed(pick(rng, self.recordings[kind]), speed), length)
            samples = fx.unit(samples[:: pick(rng, [1, 1, -1])])
        if kind == "noises" and rng.random() < 0.5:
            samples = samples + self._talkers(rng.integers(1, 5), length) * rng.uniform(0.2, 0.6)
        if rng.random() < 0.4:
            distant = np.resize(np.pad(pick(rng, self.events).samples, (0, RATE)), length)
            samples = samples + distant * rng.uniform(0.2, 0.9)
        swell = np.exp(rng.uniform(0, 0.3) * fx.wander(rng, length, log_uniform(rng, 0.5, 6)))
        return self._placed(swell * samples)

    def _talkers(self, count, length):
        rng = self.rng
        voices = (np.resize(pick(rng, self.speech).samples, length) for _ in range(count))
        crowd = sum(np.roll(each, rng.integers(length)) * rng.uniform(0.4, 1) for each in voices)
        return fx.unit(fx.reverberated(rng, crowd, self.recordings["rooms"]))

    def _placed(self, samples):
        """As another microphone in another room would have recorded it."""
        rng = self.rng
        if rng.random() < 0.3:
            samples = fx.reverberated(rng, samples, self.recordings["rooms"])
        if rng.random() < 0.6:
            samples = fx.filtered(samples, fx.colour(rng, rng.uniform(0, 5), rng.normal(0, 2)))
        return samples

    def _word(self, source):
        """From 0.12 to 0.8 s round a peak, cut where the level is lowest."""
        rng, level = self.rng, levels(source.samples)
        loud = source.sounding & (level >= level[source.sounding].max() - 10)
        peak, reach = pick(rng, np.flatnonzero(loud)), pick(rng, [5, 8, 12, 20])
        before, after = np.arange(peak - reach, peak - 2), np.arange(peak + 3, peak + reach + 1)
        start, stop = (side[level.take(side, mode="clip").argmin()] for side in (before, after))
        word = source.cut(max(start, 0), stop + 1)
        if rng.random() < 0.3:
            fade = np.sin(np.linspace(0, np.pi, len(word.samples), dtype=np.float32)).clip(0)
            word.samples = word.samples * fade
        return word

    def _add(self, source, samples, truth, gain, *, is_speech):
        """Add it at a random place, and return the frames that it spans."""
        spare = len(truth) - len(source.sounding)
        shift = self.rng.integers(abs(spare) + 1)
        if spare < 0:
            anchor = pick(self.rng, np.flatnonzero(source.sounding))
            shift = np.clip(shift, anchor - len(truth) + 10, anchor - 10).clip(0, -spare)
            source, shift = source.cut(shift, shift + len(truth)), 0
        stop = shift + len(source.sounding)
        samples[shift * HOP : stop * HOP] += np.float32(gain) * source.samples
        truth[shift:stop] |= source.sounding[:, None] & [is_speech, True]
        return shift, stop

    def _noise(self, length, lively_share):
        rng = self.rng
        banks = (self.lively if rng.random() < lively_share else self.plain for _ in range(2))
        noise, other = (stretch(rng, pick(rng, bank), length) for bank in banks)
        chance, join = rng.random(), rng.integers(length)
        if chance < 0.15:
            return np.r_[noise[:join], other[join:] * np.float32(log_uniform(rng, 0.3, 3))]
        return noise + other * np.float32(rng.random()) if chance < 0.3 else noise

    def _damage(self, samples):
        """Clip, quantise coarsely or lose a packet, in place."""
        rng, peak = self.rng, np.abs(samples).max() + 1e-9
        if rng.random() < 0.1:
            limit = peak * log_uniform(rng, 0.02, 0.5)
            np.clip(samples, -limit, limit, out=samples)
        elif rng.random() < 0.08:
            step = peak / log_uniform(rng, 5, 100)
            samples[:] = np.round(samples / step) * step
        if rng.random() < 0.08:
            start = max(0, np.abs(samples).argmax() + rng.integers(-1200, 800))
            samples[start : start + rng.integers(80, 640)] = 0
