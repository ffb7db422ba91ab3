"""The detector's training audio: speech, other sounds and backgrounds, mixed afresh each time."""

from dataclasses import dataclass

import numpy as np
import synthesis as fx
from recordings import HOP, levels
from scipy import ndimage
from synthesis import RATE, log_uniform

# How often each corpus is drawn. Voices and microphones count for more than hours.
CORPORA = {
    "an4": 0.17,
    "librispeech": 0.12,
    "persian": 0.14,
    "emodb": 0.08,
    "learners": 0.22,
    "commands": 0.12,
    "wake_words": 0.1,
    "synthesised": 0.05,
}


@dataclass
class Source:
    """A waveform whose sound has an rms of 1, and the frames that hold that sound."""

    samples: np.ndarray
    sounding: np.ndarray

    def cut(self, start, stop):
        return Source(self.samples[start * HOP : stop * HOP], self.sounding[start:stop])


def powers(samples, tilt=0.9):
    """Each frame's power. The tilt takes rumble down, so that a fricative counts."""
    tilted = samples[1:] - np.float32(tilt) * samples[:-1]
    frames = np.append(tilted, np.float32(0)).reshape(-1, HOP)
    return np.einsum("tn,tn->t", frames, frames)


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
        kinds = {"sentence": 0.13, "word": 0.24, "turns": 0.24, "event": 0.24, "background": 0.15}
        kind = rng.choice(list(kinds), p=list(kinds.values()))
        samples, truth = np.zeros(n_frames * HOP, np.float32), np.zeros((n_frames, 2), bool)
        start, stop, counts = 0, n_frames, np.ones(n_frames, bool)
        if kind == "turns":
            self._take_turns(samples, truth)
        elif kind != "background":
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
        is_trimmed = rng.random() < {"word": 0.4, "sentence": 0.3, "turns": 0}.get(kind, 0.15)
        if kind == "background" or rng.random() < 0.7:
            snr = rng.uniform(15, 60)
            if rng.random() < 0.5:
                lowest = {"word": 0, "turns": 5, "event": 4}.get(kind, -2)
                snr = rng.uniform(lowest, 30 if kind == "event" else 18)
            lively = 0.6 if kind != "background" else 0 if is_trimmed else 0.85
            noise = self._noise(len(samples), lively) * np.float32(10 ** (-snr / 20))
            if kind != "background" and snr > 20 and rng.random() < 0.4:
                noise[start * HOP : stop * HOP] = 0
            audible = [powers(samples, tilt) > powers(noise, tilt) / 10 for tilt in (0, 0.9)]
            counts = ~truth[:, 1] | audible[0] | audible[1]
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

    def _take_turns(self, samples, truth):
        """Speech and other sounds one after another. The faintest has a gain of about 1."""
        rng, start = self.rng, self.rng.integers(12)
        is_loud = rng.random() < 0.75
        while start < len(truth) - 8:
            # A sound may follow a sound, or else any change would pass for speech.
            is_speech = rng.random() < (0.4 if is_loud else 0.6)
            source = pick(rng, self.speech if is_speech else self.events)
            if rng.random() < 0.7 or len(truth) < 100:
                source = self._word(source)
            else:
                first = max(0, np.flatnonzero(source.sounding)[-1] - rng.integers(20, 70))
                source = source.cut(first, first + rng.integers(30, 90))
            decibels = is_loud * (rng.uniform(0, 38) if is_speech else rng.uniform(-12, 20))
            source = source.cut(0, len(truth) - start)
            stop = start + len(source.sounding)
            part = samples[start * HOP : stop * HOP], truth[start:stop]
            self._add(source, *part, 10 ** (decibels / 20), is_speech=is_speech)
            start, is_loud = stop + int(30 * rng.random() ** 2), not is_loud

    def _speech(self):
        rng = self.rng
        corpus = rng.choice(list(CORPORA), p=list(CORPORA.values()))
        samples, sounding = pick(rng, self.recordings[corpus])
        first = rng.integers(max(1, len(sounding) - 200))
        samples, sounding = samples[first * HOP :][: 200 * HOP], sounding[first:][:200]
        # Faster speech has a child's pitch and formants.
        is_faster = rng.random() < 0.2 and corpus != "learners"
        speed = rng.uniform(1.15, 1.5) if is_faster else rng.uniform(0.78, 1.2)
        samples = fx.at_speed(samples, speed)
        if rng.random() < 0.2:
            # Or else only other sounds would bear the marks of this effect.
            samples = fx.at_tempo(samples, log_uniform(rng, 0.6, 1.4))
        n_frames = len(samples) // HOP
        sounding = sounding[((np.arange(n_frames) + 0.5) * len(sounding) / n_frames).astype(int)]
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
        kind = rng.choice(["events", "steady", "cries", "made"], p=[0.4, 0.06, 0.03, 0.51])
        if kind == "made":
            makers = 3 * [fx.melody] + 2 * [fx.tone]
            makers += [fx.knocks, fx.calls, fx.birdsong, fx.coughs, fx.engine]
            samples = pick(rng, makers)(rng)
        elif kind == "cries":
            # Speech far above any child's pitch and formants is a rich source of animal voices.
            samples = fx.at_speed(pick(rng, self.recordings["emodb"])[0], rng.uniform(2.7, 3.5))
            samples = fx.at_tempo(samples, rng.uniform(0.2, 0.5))
        else:
            samples = self._varied(pick(rng, self.recordings[kind]))
            if kind == "steady":
                samples = stretch(rng, samples, fx.count(log_uniform(rng, 0.5, 3)))
                samples = samples * fx.envelope(rng)(len(samples))
        samples = np.pad(samples, (0, -len(samples) % HOP)).astype(np.float32)
        level = levels(samples).max(axis=1)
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
        corpus = pick(rng, ["an4", "persian", "librispeech", "learners", "wake_words"])
        samples, sounding = pick(rng, self.recordings[corpus])
        is_pause = ~ndimage.binary_dilation(sounding, np.ones(13))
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
        rng, level = self.rng, 10 * np.log10(powers(source.samples) + 1e-12)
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
        if rng.random() < 0.12:
            start = max(0, np.abs(samples).argmax() + rng.integers(-2400, 1600))
            samples[start : start + rng.integers(160, 1600)] = 0
