"""Synthesised sounds that are not speech, and the effects that vary all the training audio."""

import numpy as np
import soxr
from scipy import fft, signal

RATE = 16000


def log_uniform(rng, low, high):
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def count(seconds):
    return max(16, int(seconds * RATE))


def unit(samples):
    """Scaled to an rms of 1."""
    return (samples / (np.sqrt(np.mean(np.square(samples))) + 1e-12)).astype(np.float32)


def wander(rng, length, per_second):
    """A random line with unit spread, which turns so many times a second."""
    knots = rng.standard_normal(2 + int(length / RATE * per_second))
    return np.interp(np.linspace(0, len(knots) - 1, length), np.arange(len(knots)), knots)


def filtered(samples, gains_db):
    """Through a filter with these gains, at even steps up to half the sample rate."""
    size = fft.next_fast_len(len(samples) + 256, real=True)
    spectrum = fft.rfft(samples.astype(np.float32), size)
    places = np.linspace(0, len(gains_db) - 1, len(spectrum))
    spectrum *= np.interp(places, np.arange(len(gains_db)), 10 ** (gains_db / 20))
    return fft.irfft(spectrum, size)[: len(samples)]


def colour(rng, ripple, tilt):
    """Random gains in dB: bumps of about ``ripple``, and a slope of ``tilt`` an octave."""
    octaves = np.log2(np.linspace(0, RATE / 2, 257) + 60)
    knots = ripple * rng.standard_normal(rng.integers(3, 14))
    return np.interp(octaves, np.linspace(6, 13, len(knots)), knots) + tilt * (octaves - 9)


def resonances(rng, n_peaks):
    frequencies = np.linspace(0, RATE / 2, 257)
    peaks = [(log_uniform(rng, 150, 6500), log_uniform(rng, 30, 900)) for _ in range(n_peaks)]
    return 10 * np.log10(sum(1 / (1 + ((frequencies - at) / width) ** 2) for at, width in peaks))


def at_speed(samples, speed):
    return soxr.resample(samples, RATE * speed, RATE, quality="LQ")


def at_tempo(samples, tempo):
    """Faster or slower at the same pitch: overlapping pieces, each shifted to fit the last."""
    half, reach = RATE // 50, RATE // 160
    padded, window = (
        np.pad(samples, (reach, 4 * half + 2 * reach)),
        signal.get_window("hann", 2 * half),
    )
    n_pieces = max(1, int(len(samples) / tempo / half))
    result, start = np.zeros((n_pieces + 1) * half, np.float32), reach
    for index in range(n_pieces):
        result[index * half :][: 2 * half] += window * padded[start : start + 2 * half]
        first = min(int((index + 1) * half * tempo), len(samples))
        choices = padded[first : first + half + 2 * reach]
        start = first + np.correlate(choices, padded[start + half : start + 2 * half]).argmax()
    return result


def reverberated(rng, samples, rooms):
    """In a recorded room, or a synthesised one with a reverberation time of up to 1.5 s."""
    if rng.random() < 0.5:
        response = rooms[rng.integers(len(rooms))]
    else:
        decay = np.linspace(0, -6.9, count(log_uniform(rng, 0.15, 1.5)))
        response = rng.standard_normal(len(decay)) * np.exp(decay)
        response[0] = np.linalg.norm(response) * log_uniform(rng, 0.3, 4)
    response = (response / np.linalg.norm(response)).astype(np.float32)
    return signal.fftconvolve(samples, response)[: len(samples)]


def whispered(rng, samples):
    """Noise under the spectral envelope of the speech, with little below 500 Hz."""
    options = {"nperseg": 384, "noverlap": 192, "nfft": 512}
    power = np.abs(signal.stft(samples, **options)[2]) ** 2
    lags = fft.irfft(power, axis=0)
    lags *= np.exp(-((np.minimum(np.arange(512), 512 - np.arange(512)) / 32) ** 2))[:, None]
    envelope = np.sqrt(np.abs(fft.rfft(lags, axis=0)))
    envelope *= np.minimum(1, np.arange(257) / rng.uniform(10, 30))[:, None] ** 2
    noise = signal.stft(rng.standard_normal(len(samples), np.float32), **options)[2]
    return signal.istft(envelope * noise, **options)[1][: len(samples)].astype(np.float32)


def periodic(rng, pitch, partials):
    """Harmonics with these amplitudes along a pitch contour in Hz."""
    partials = partials[: max(1, int(RATE / 2 / pitch.max()))]
    spectrum = np.r_[0, partials * np.exp(2j * np.pi * rng.random(len(partials)))]
    cycle = fft.irfft(spectrum, 4096)
    return unit(cycle[(np.cumsum(pitch * 4096 / RATE)).astype(int) % 4096])


def timbre(rng):
    if rng.random() < 0.2:
        return np.ones(1)
    number = np.arange(1, rng.choice([3, 4, 6, 9, 20, 60]))
    partials = number ** -rng.uniform(0, 2) * np.exp(rng.normal(0, rng.random() ** 2, len(number)))
    return partials * (number % 2 if rng.random() < 0.2 else 1)


def envelope(rng):
    """A function from a length to the course of a note's amplitude."""
    attack, release = log_uniform(rng, 1e-4, 0.08), log_uniform(rng, 1e-4, 0.15)
    decay, shape = rng.choice([0, log_uniform(rng, 1, 20)]), rng.random()

    def course(length):
        time = np.arange(length) / RATE
        if shape < 0.3:
            return np.hanning(length) ** (0.3 + 3 * shape)
        return np.minimum(1, np.minimum(time / attack, time[::-1] / release)) / np.exp(decay * time)

    return course


def melody(rng):
    """Notes or chords of one instrument, with or without rests and vibrato."""
    partials, course, beat = timbre(rng), envelope(rng), log_uniform(rng, 0.08, 0.7)
    tonic, vibrato = log_uniform(rng, 130, 700), rng.choice([0, 0, rng.uniform(0, 0.02)])
    rest, voices = rng.choice([0, rng.uniform(0, 0.3)]), rng.choice([1, 1, 1, 2, 3])
    notes = []
    while sum(map(len, notes)) < 3 * RATE:
        length = count(beat * rng.choice([0.5, 1, 1, 1, 2]))
        sway = 1 + vibrato * np.sin(2 * np.pi * 5.5 * np.arange(length) / RATE)
        pitches = tonic * 2 ** (rng.integers(-9, 13, voices) / 12)
        notes += [course(length) * sum(periodic(rng, each * sway, partials) for each in pitches)]
        notes += [np.zeros(int(rest * RATE))]
    return np.concatenate(notes)


def tone(rng):
    """A steady or pulsed tone, a pair as in dialling, a sweep or a siren."""
    length, kind = count(log_uniform(rng, 0.08, 3)), rng.integers(6)
    pitch, time = np.full(length, log_uniform(rng, 90, 7000)), np.arange(length) / RATE
    if kind == 0:
        pitch = np.geomspace(pitch[0], log_uniform(rng, 90, 7500), length)
    elif kind == 1:
        pitch = max(pitch[0] * 0.7, 400) * (1 + 0.3 * np.sin(time * log_uniform(rng, 2, 40)))
    sound = periodic(rng, pitch, timbre(rng) if kind else np.ones(1))
    if kind == 2:
        sound += np.sin(2 * np.pi * log_uniform(rng, 300, 2000) * time)
    elif kind == 3:
        sound *= np.maximum(0, np.sin(time * log_uniform(rng, 6, 60))) ** rng.uniform(0.01, 2)
    return sound * envelope(rng)(length)


def knocks(rng):
    """Clicks, steps or bursts of noise, alone or repeated."""
    length, gap = count(log_uniform(rng, 0.002, 0.6)), log_uniform(rng, 0.03, 1)
    course = np.exp(-np.linspace(0, 6, length)) if rng.random() < 0.6 else envelope(rng)(length)
    parts = []
    for _ in range(rng.choice([1, 1, 2, 4, 8])):
        parts += [rng.standard_normal(length) * course * rng.uniform(0.3, 1)]
        parts += [np.zeros(count(gap * rng.uniform(0.6, 1.4)))]
    gains = resonances(rng, rng.integers(1, 4)) * rng.uniform(0, 1.5)
    return filtered(np.concatenate(parts)[: 3 * RATE], gains)


def calls(rng):
    """Barks, cries and crows: rough, high voices through a tract that stays still."""
    base, seconds = log_uniform(rng, 430, 1200), log_uniform(rng, 0.1, 1.6)
    roughness, parts = log_uniform(rng, 0.002, 0.08), []
    while sum(map(len, parts)) < 2 * RATE:
        length = count(seconds * rng.uniform(0.7, 1.3))
        arch = rng.uniform(0, 0.35) * (np.hanning(length) ** 0.5 - 0.7)
        drift = 0.05 * wander(rng, length, 6) + roughness * wander(rng, length, 300)
        voice = periodic(rng, base * np.exp(arch + drift), np.arange(1, 12) ** -rng.uniform(0, 1))
        voice += rng.standard_normal(length) * roughness * 8
        parts += [voice * envelope(rng)(length) * np.exp(0.25 * wander(rng, length, 10))]
        parts += [np.zeros(count(rng.uniform(0.05, 0.6)))]
    return filtered(np.concatenate(parts), resonances(rng, rng.integers(1, 4)))


def birdsong(rng):
    """Chirps, whistles and trills: nearly pure tones that glide quickly."""
    base, seconds = log_uniform(rng, 1200, 6500), log_uniform(rng, 0.02, 0.4)
    gap, glide, parts = log_uniform(rng, 0.02, 0.5), rng.normal(0, 0.25), []
    warble, rate = rng.choice([0, rng.uniform(0, 0.15)]), log_uniform(rng, 60, 600)
    partials = timbre(rng)[:3]
    while sum(map(len, parts)) < 2.5 * RATE:
        length = count(seconds * rng.uniform(0.6, 1.6))
        course = glide * np.linspace(-1, 1, length) + 0.08 * wander(rng, length, 20)
        course += warble * np.sin(rate * np.arange(length) / RATE)
        pitch = np.minimum(base * np.exp(course), 0.49 * RATE)
        parts += [periodic(rng, pitch, partials) * np.hanning(length) * rng.uniform(0.4, 1)]
        parts += [np.zeros(count(gap * rng.uniform(0.5, 1.5)))]
    return np.concatenate(parts)


def coughs(rng):
    """Coughs and sneezes: a sudden rush of air that dies away, with a little rough voice in it."""
    length = count(rng.uniform(0.25, 0.8))
    pitch = log_uniform(rng, 200, 550) * np.exp(
        np.linspace(0, -rng.uniform(0, 0.5), length) + 0.06 * wander(rng, length, 200)
    )
    voiced = np.exp(-(((np.linspace(0, 1, length) - rng.uniform(0.1, 0.6)) / 0.15) ** 2))
    rush = rng.standard_normal(length) + periodic(rng, pitch, 1 / np.arange(1, 12)) * voiced * 2
    course = np.minimum(1, np.arange(length) / 200) * np.exp(-np.linspace(0, 4, length))
    return filtered(rush * course, resonances(rng, 4))


def engine(rng):
    """A motor that is revved: a rough buzz whose pitch drifts, through a body that stays still."""
    length = count(rng.uniform(1.5, 4))
    drift = rng.uniform(0.05, 0.4) * wander(rng, length, 1.5) + 0.01 * wander(rng, length, 100)
    partials = np.exp(rng.normal(0, 0.7, 60)) * np.arange(1, 61) ** -rng.uniform(0, 0.8)
    buzz = periodic(rng, log_uniform(rng, 50, 230) * np.exp(drift), partials)
    buzz = (buzz + rng.standard_normal(length) * rng.uniform(0.1, 1)) * np.exp(2 * drift)
    return filtered(buzz, resonances(rng, 3) * rng.random())


def steady_noise(rng, length):
    """Coloured noise, at times with a mains hum, a motor or a slow swell."""
    noise = rng.standard_normal(length)
    if rng.random() < 0.85:
        noise = filtered(noise, colour(rng, rng.uniform(0, 8), rng.uniform(-9, 3)))
    noise = unit(noise)
    if rng.random() < 0.25:
        pitch = rng.choice([50, 60, 100, 120, log_uniform(rng, 20, 250)])
        contour = pitch * np.exp(rng.choice([0, 0.05]) * wander(rng, length, 1))
        noise += periodic(rng, contour, timbre(rng)) * log_uniform(rng, 0.1, 5)
    if rng.random() < 0.3:
        noise *= np.exp(rng.uniform(0, 0.5) * wander(rng, length, log_uniform(rng, 0.5, 4)))
    return noise
