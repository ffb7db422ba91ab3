"""The same speech from other voices, microphones, rooms and surroundings."""

import numpy as np
import soxr
from scipy import signal
from speech import RATE

from skspeech import AddReverb
from skspeech.io import read_audio


class Conditions:
    """Draws them at random. Half the rooms, noises and sounds are left for tests."""

    def __init__(self, data, seed=0):
        def read(*patterns):
            paths = sorted(path for each in patterns for path in data.glob(each))
            return [read_audio(path, sample_rate=RATE)[0] for path in paths]

        self.rng = np.random.default_rng(seed)
        steady = read("noise/*.flac", "household/*.opus")
        self.noises = [each[: len(each) // 2] for each in steady] * 4 + read("sounds/*/1-*.ogg")
        self.rooms = [
            AddReverb(responses, drr=(-5, 0, 5, 10, 15), sample_rate=RATE, random_state=seed)
            for responses in (None, read("rooms/*.flac")[::2])
        ]
        for room in self.rooms:
            room.fit([np.ones(RATE)])

    def __call__(self, samples, speed=1.0, harshness=1.0):
        """Played at this speed, with each kind of harm more or less often."""
        rng = self.rng
        if speed != 1:
            samples = soxr.resample(samples, RATE * speed, RATE, "LQ")
        if rng.random() < 0.25 * harshness:
            samples = self.rooms[rng.integers(2)].transform([samples])[0]
        elif rng.random() < 0.3:
            samples = self._quieter_pauses(samples)
        if rng.random() < 0.35 * harshness:
            samples = samples + self._noise(len(samples), np.std(samples), rng.uniform(3, 30))
        if rng.random() < 0.15 * harshness:
            narrow = soxr.resample(samples, RATE, 8000)
            if rng.random() < 0.5:
                band = signal.butter(3, (300, 3400), "bandpass", fs=8000, output="sos")
                narrow = signal.sosfilt(band, narrow).astype(np.float32)
            samples = soxr.resample(narrow, 8000, RATE)
        elif rng.random() < 0.5:
            samples = signal.lfilter([1, *rng.uniform(-0.45, 0.45, 2)], 1, samples)
        return samples.astype(np.float32)

    def _noise(self, length, level, snr):
        if self.rng.random() < 0.3:
            white = self.rng.standard_normal(length)
            noise = signal.lfilter([1], [1, -self.rng.uniform(0, 0.99)], white)
        else:
            clip = self.noises[self.rng.integers(len(self.noises))]
            noise = np.resize(np.roll(clip, self.rng.integers(len(clip))), length)
        return (noise * level / (np.std(noise) + 1e-9) / 10 ** (snr / 20)).astype(np.float32)

    def _quieter_pauses(self, samples):
        """As in a sound booth, or behind a noise gate."""
        window = signal.windows.hann(RATE // 50)
        power = signal.oaconvolve(samples**2, window / window.sum(), "same").clip(1e-12)
        floor, least = np.quantile(power[::80], 0.1), 10 ** -self.rng.uniform(0.3, 1.3)
        return samples * np.maximum(power / (power + 2 * floor) * 1.5 - 0.5, least).astype("f4")
