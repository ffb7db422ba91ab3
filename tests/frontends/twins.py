"""Plain NumPy versions of what the kernels compute, in double precision."""

import numpy as np
from scipy.signal import butter, lfilter


def assert_close(ours, theirs, tolerance=1e-3):
    """Agreement to a share of the reference's peak."""
    assert ours.shape == theirs.shape
    assert np.abs(ours - theirs).max() <= tolerance * np.abs(theirs).max()


def frame_starts(n_samples, hop, length):
    return np.arange((n_samples + hop // 2) // hop) * hop + hop // 2 - length // 2


def windowed_frames(samples, hop, window, preemphasis):
    """Kaldi's frames, on the 16-bit scale."""
    margin = len(window) + hop
    padded = 32768 * np.pad(samples.astype(float), margin, mode="symmetric")
    starts = margin + frame_starts(len(samples), hop, len(window))
    frames = padded[starts[:, None] + np.arange(len(window))]
    frames -= frames.mean(axis=1, keepdims=True)
    return (frames - preemphasis * np.column_stack([frames[:, 0], frames[:, :-1]])) * window


def centered_means(channels, hop, length):
    """Hann-weighted means of (n_samples, n_channels), over the part of each window that exists."""
    window = np.sin(np.pi * (np.arange(length) + 0.5) / length) ** 2
    frames = []
    for start in frame_starts(len(channels), hop, length):
        times = np.arange(max(start, 0), min(start + length, len(channels)))
        frames.append(np.average(channels[times], axis=0, weights=window[times - start]))
    return np.array(frames)


def lyon_channels(samples, sections, controls, agc, differ):
    """Lyon's model at the audio rate, low channel first."""
    taps = []
    for section in sections:
        samples = lfilter(section[:3], [1, *section[3:]], samples)
        taps.append(np.maximum(samples, 0))
    taps = np.column_stack(taps)
    for step, target in controls if agc else ():
        damping = np.zeros(len(sections))
        for row in taps:
            row *= 1 - damping
            around = np.concatenate([damping[:1], damping, damping[-1:]])
            spread = (around[:-2] + damping + around[2:]) / 3
            damping = np.minimum(0.9, row * step / target + (1 - step) * spread)
    channels = np.maximum(taps[:, 1:-1] - taps[:, 2:], 0) if differ else taps[:, 2:]
    return channels[:, ::-1]


def mbpnl_window(samples, rate, center, gain, exponent, dynamic_range, cutoff):
    """One channel of the efferent model at the audio rate; an rms of 1 is 0 dB SPL."""

    def band_pass(signal, width, order):
        pole = np.exp(2 * np.pi * (-width + 1j * center) / rate)

        def run(x):
            for _ in range(order):
                x = lfilter([1], [1, -pole], x)
            return x.real

        impulse = run(np.eye(1, rate // 2)[0])
        return run(signal) / abs(
            impulse @ np.exp(-2j * np.pi * center / rate * np.arange(rate // 2))
        )

    def power_law(u, power):
        knee = np.sqrt(2) * 10 ** (70 / 20)
        return np.where(np.abs(u) <= knee, u, np.sign(u) * knee * (np.abs(u) / knee) ** power)

    if cutoff:
        samples = lfilter(*butter(1, cutoff, "highpass", fs=rate), samples)
    erb = 24.7 * (1 + 0.00437 * center)
    tip = 10 ** (gain / 20) * band_pass(samples, erb, 3)
    tail = power_law(np.sqrt(2) * lfilter(*butter(2, center, fs=rate), samples), 1 / exponent)
    hair = np.maximum(band_pass(power_law(tip + tail, exponent), 2 * erb, 1), 0)
    for hertz in (600, 3000):
        pole = np.exp(-2 * np.pi * hertz / rate)
        hair = lfilter([1 - pole], [1, -pole], hair)
    low, high = 10 ** (np.array(dynamic_range) / 20)
    return np.clip(hair, low, high) / low
