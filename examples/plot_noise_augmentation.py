"""
Training on noisy copies
========================

A model that has heard only clean speech fails in noise. :class:`~skspeech.Augmented` trains it on
noisy copies too. Here the copies have white and speech-shaped noise, and the test has other noises.
"""

# %%
# The Free Spoken Digit Dataset if it is at hand, and synthesised digits otherwise.

import os
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skspeech import AddNoise, Augmented, MFCCTransformer, TimePooling
from skspeech.datasets import load_fsdd, make_spoken_digits
from skspeech.model_selection import cross_noise_validate
from skspeech.plotting import SNRCurveDisplay

folder = Path(os.environ.get("SKSPEECH_DATA", "."), "fsdd")
if folder.exists():
    digits, source = load_fsdd(folder), "FSDD"
else:
    digits, source = make_spoken_digits(600, n_speakers=8, snr=40), "Synthesised digits"
X, y = digits.data[:600], digits.target[:600]

# %%
# Each copy draws one noise and one signal-to-noise ratio.

plain = make_pipeline(MFCCTransformer(), TimePooling(), StandardScaler(), SVC(C=10))
noise = AddNoise(["white", "speech_shaped"], snr=[0, 5, 10, 20])
models = {
    "clean speech only": plain,
    "with two noisy copies": Augmented(plain, noise, n_copies=2, random_state=0),
}

# %%
# Both are given clean speech, and tested on other speakers in pink noise and in babble.

results = cross_noise_validate(
    models, X, y, train_noises=["clean"], noises=["pink", "babble"], snrs=[0, 5, 10, 20, 30]
)
display = SNRCurveDisplay.from_cv_results(results)
display.ax_.set_title(f"{source}: unheard speakers in unheard noises")
plt.show()
