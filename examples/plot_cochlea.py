"""
Lyon's cochlea beside a mel filterbank
======================================

The cochlea sharpens the formants, which are the bright bands that tell vowels apart. Its gain
controls stress onsets and keep weak sounds in view. With frames 1 ms apart, it also shows each
pulse of the voice.
"""

# %%
# One spoken "seven": a recording if ``$SKSPEECH_DATA`` holds FSDD, else a synthesised one.
import os
from pathlib import Path

import matplotlib.pyplot as plt

from skspeech import CochlearTransformer, FilterbankTransformer
from skspeech.datasets import load_fsdd, make_spoken_digits
from skspeech.plotting import CochleagramDisplay

folder = Path(os.environ.get("SKSPEECH_DATA", "."), "fsdd")
real = folder.is_dir()
digits = load_fsdd(folder, subset="test") if real else make_spoken_digits(20, snr=30)
seven = digits.data[digits.target == "seven"][:1]

# %%
# All front ends put their frames at the same times, so the pictures line up.
front_ends = {
    "Mel filterbank": FilterbankTransformer(n_bands=40),
    "Cochlea": CochlearTransformer(),
    "Cochlea without gain control": CochlearTransformer(agc=False),
    "Cochlea at a 1 ms hop": CochlearTransformer(frame_shift=0.001),
}
figure, axes = plt.subplots(2, 2, figsize=(10, 6), sharex=True, layout="constrained")
for ax, (name, front_end) in zip(axes.flat, front_ends.items(), strict=True):
    CochleagramDisplay.from_estimator(front_end, seven, name=name, ax=ax)
figure.suptitle(f'"seven" ({"FSDD" if real else "synthesised"})')
plt.show()
