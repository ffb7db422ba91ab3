"""
Inside the two models of the ear
================================

The pictures that the models' authors drew, made with ours: filter shapes, tuning that broadens
with level, compression, two-tone suppression, and speech in five noises before and after the
efferent loop closes.
"""

# %%
# Filter shapes
# -------------
# Lyon's cascade gives filters with a gentle low side and a steep high side. In the efferent
# model, a channel is sharp and sensitive for weak tones, and broad for loud ones.
import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from skspeech import AddNoise, CochlearTransformer, EfferentTransformer, Sequences
from skspeech.datasets import load_fsdd, make_spoken_digits
from skspeech.plotting import (
    CochleagramDisplay,
    FrequencyResponseDisplay,
    GainDisplay,
    InputOutputDisplay,
    NoiseComparisonDisplay,
)

RATE = 16000
lyon = CochlearTransformer(differ=False, sample_rate=RATE)
# A healthy ear in quiet, with calibrated input: an rms of 1.0 is 120 dB SPL.
ear = EfferentTransformer(closed_loop=False, calibration="full_scale", level=120, sample_rate=RATE)

figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
FrequencyResponseDisplay.from_estimator(lyon, ax=left, name="Lyon's cascade, a dozen channels")
FrequencyResponseDisplay.from_estimator(
    ear, centers=[2000], levels=[20, 60, 80, 100], ax=right, name="Efferent model at 2 kHz"
)

# %%
# Compression
# -----------
# Lyon's gain controls hold the output of any loud tone near their targets. The efferent model
# compresses only tones near a channel's centre frequency, as the basilar membrane does.
figure, (left, right) = plt.subplots(1, 2, figsize=(11, 4), layout="constrained")
InputOutputDisplay.from_estimator(lyon, center=2000, ax=left, name="Lyon's cochlea at 2 kHz")
InputOutputDisplay.from_estimator(ear, center=2000, ax=right, name="Efferent model at 2 kHz")

# %%
# Two-tone suppression
# --------------------
# A weak probe at a channel's centre frequency is played with a second tone. As that tone grows
# louder, it drives the compressor that both share, and the response to the probe falls.
times = np.arange(RATE // 5) / RATE


def tone(hertz, level):
    return np.sqrt(2) * 10 ** ((level - 120) / 20) * np.sin(2 * np.pi * hertz * times)


channel = np.abs(ear.fit([times]).center_frequencies_ - 2000).argmin()
probe = round(ear.center_frequencies_[channel], -1)
levels = np.arange(20, 101, 5)
figure, ax = plt.subplots(figsize=(6.5, 4), layout="constrained")
for suppressor, style in {700: "-", 1500: "--", 2600: "-."}.items():
    sounds = [tone(probe, 30) + tone(suppressor, level) for level in levels]
    motions = ear.stage_outputs(sounds, "basilar_membrane")["basilar_membrane"]
    settled = np.array([motion[RATE // 10 :, channel] for motion in motions])
    at_probe = np.abs(settled @ np.exp(2j * np.pi * probe * times[RATE // 10 :]))
    ax.plot(levels, 20 * np.log10(at_probe / at_probe[0]), style, label=f"{suppressor} Hz")
ax.set(xlabel="Level of the second tone (dB SPL)", ylabel="Change in the probe's response (dB)")
ax.set_title(f"A probe of {probe:.0f} Hz at 30 dB SPL")
ax.legend(title="Second tone")

# %%
# Lyon's stages on a word
# -----------------------
# The word is "seven": a recording if ``$SKSPEECH_DATA`` holds FSDD, else a synthesised one. The
# gain drops wherever the sound is strong and recovers slowly, which stresses onsets.
folder = Path(os.environ.get("SKSPEECH_DATA", "."), "fsdd")
digits = load_fsdd(folder, subset="test") if folder.is_dir() else make_spoken_digits(60, snr=None)
seven = digits.data[digits.target == "seven"][:1]

cochlea = CochlearTransformer(frame_shift=0.002).fit(seven)
labels = {"rectifiers": "Response", "gain": "dB", "channels": "Response"}
figure, axes = plt.subplots(1, 3, figsize=(12, 3.2), layout="constrained")
for ax, (stage, frames) in zip(
    axes, cochlea.stage_outputs(seven, labels, averaged=True).items(), strict=True
):
    display = CochleagramDisplay(
        frames[0], frame_rate=frames.rate, frequencies=cochlea.center_frequencies_
    )
    display.plot(ax, name=stage, colorbar=labels[stage])

# %%
# Speech in five noises
# ---------------------
# With the loop open, white noise shows at the top and speech-shaped noise at the bottom. With it
# closed, the steady noises sink to about the same faint level. Babble is not steady, so more of
# it gets through.
harmonics = np.arange(1, 9)[:, None]
hum = np.sin(2 * np.pi * 100 * harmonics * np.arange(16000) / 8000 + harmonics**2).sum(axis=0)
noises = {name: name for name in ("white", "pink", "speech_shaped", "babble")}
noises["hum"] = Sequences([0.01 * hum], 8000)
front_ends = {
    "Open loop": EfferentTransformer(output="spectrum", closed_loop=False),
    "Closed loop": EfferentTransformer(output="spectrum"),
}
NoiseComparisonDisplay.from_estimator(front_ends, seven, noises=noises, snr=5, speech=digits.data)

# %%
# These are the gains behind that. Each curve is roughly its noise's spectrum, upside down.
recordings = {"clean": seven} | {
    name: AddNoise(noise, snr=5, lead_in=0.3, random_state=0).fit(digits.data).transform(seven)
    for name, noise in noises.items()
}
GainDisplay.from_estimator(EfferentTransformer(), recordings, name="Gains at 5 dB SNR")

# %%
# The gain over time
# ------------------
# A hum starts, and later a hiss takes over. The gain falls in the channels that each fills, and
# recovers when it ends. The words are too short to move it.
words = np.concatenate([np.pad(seven[0] / seven[0].std(), (0, 8000))[:8000]] * 8)
hiss = np.diff(np.random.default_rng(0).normal(size=24001))
background = np.concatenate([hiss[:8000] / 1000, hum / 4, hiss / 4, hiss[8000:] / 1000])
scene = Sequences([0.05 * (words + background)], 8000)
ear = EfferentTransformer().fit(scene)
gain = ear.stage_outputs(scene, "gain", averaged=True)["gain"]
figure, (top, bottom) = plt.subplots(2, 1, figsize=(8, 5), sharex=True, layout="constrained")
display = CochleagramDisplay(gain[0], frame_rate=gain.rate, frequencies=ear.center_frequencies_)
display.plot(top, name="Gain", colorbar="dB")
CochleagramDisplay.from_estimator(ear, scene, ax=bottom, name="What gets through")
plt.show()
