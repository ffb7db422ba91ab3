"""
The efferent model in five noises
=================================

Feedback sets each channel's gain so that the background lies at the bottom of a window. Noises
that differ widely in a spectrogram then look alike, and a recogniser trained in one of them
works in the others.
"""

# %%
# Digits: recordings if ``$SKSPEECH_DATA`` holds FSDD, else synthesised ones.
import os
from pathlib import Path

import matplotlib.pyplot as plt

from skspeech import AddNoise, EfferentTransformer
from skspeech.datasets import load_fsdd, make_spoken_digits
from skspeech.plotting import NoiseComparisonDisplay

folder = Path(os.environ.get("SKSPEECH_DATA", "."), "fsdd")
digits = load_fsdd(folder, subset="test") if folder.is_dir() else make_spoken_digits(60, snr=None)
seven = digits.data[digits.target == "seven"][:1]

# %%
# One "seven" in each noise. With the loop open, white noise shows at the top, speech-shaped
# noise at the bottom, and the clean "s" is lost. Closed, steady noises leave one even, faint
# texture. Babble is not steady, so more of it gets through.
front_ends = {
    "Open loop": EfferentTransformer(output="spectrum", closed_loop=False),
    "Closed loop": EfferentTransformer(output="spectrum"),
}
NoiseComparisonDisplay.from_estimator(front_ends, seven, snr=5, speech=digits.data)

# %%
# The gains behind that: each curve is roughly its noise's spectrum, upside down.
ear = EfferentTransformer().fit(seven)
figure, ax = plt.subplots(figsize=(7, 4), layout="constrained")
ax.semilogx(ear.center_frequencies_, ear.tuned_gains(seven)[0], color="black", label="clean")
styles = {"white": "-", "pink": "--", "speech_shaped": "-.", "babble": ":"}
for noise, style in styles.items():
    mixer = AddNoise(noise, snr=5, lead_in=0.3, random_state=0).fit(digits.data)
    gains = ear.tuned_gains(mixer.transform(seven))[0]
    ax.semilogx(ear.center_frequencies_, gains, linestyle=style, label=noise)
ticks = [125, 250, 500, 1000, 2000]
ax.set(xlabel="Centre frequency (Hz)", ylabel="Tuned gain (dB)", xticks=ticks, xticklabels=ticks)
ax.minorticks_off()
figure.legend(title="Noise at 5 dB SNR", loc="outside right upper")
plt.show()
