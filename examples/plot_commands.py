"""
Commands, and everything else
=============================

A :class:`~skspeech.Grammar` holds a decoder to its commands, and a filler model lets it say that
an utterance was none of them. Here six digits are the commands, and the other four stand for
speech that must be ignored.
"""

# %%
# The Free Spoken Digit Dataset if it is at hand, and synthesised digits otherwise.

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.pipeline import make_pipeline

from skspeech import Deltas, Grammar, HybridHMMDecoder, MFCCTransformer
from skspeech.datasets import load_fsdd, make_spoken_digits

names = np.array(["zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine"])
folder = Path(os.environ.get("SKSPEECH_DATA", "."), "fsdd")
if folder.exists():
    fsdd = load_fsdd(folder)
    X, y, source = fsdd.data[fsdd.takes < 10], fsdd.target[fsdd.takes < 10], "FSDD"
else:
    (X, y), source = make_spoken_digits(600, return_X_y=True), "Synthesised digits"
is_command, new = np.isin(y, names[:6]), X.speakers == max(X.speakers)

# %%
# The decoder hears only commands in training, and none from the new speaker.

decoder = HybridHMMDecoder(language_model=Grammar(names[:6]), random_state=0)
model = make_pipeline(MFCCTransformer(), Deltas(), decoder)
model.fit(X[is_command & ~new], y[is_command & ~new])

# %%
# ``rejection`` trades commands that are heard against other words that get through.

settings, right, accepted = np.linspace(0, 0.95, 20), [], []
for rejection in settings:
    heard = model.set_params(hybridhmmdecoder__rejection=rejection).predict(X[new])
    right.append(100 * np.mean((heard == y[new])[is_command[new]]))
    accepted.append(100 * np.mean(heard[~is_command[new]] != ""))

_, ax = plt.subplots(figsize=(6, 3.6), layout="constrained")
ax.plot(settings, right, label="commands right")
ax.plot(settings, accepted, "--", label="other words accepted")
ax.set(xlabel="rejection", ylabel="Percent", title=f"{source}: a new speaker")
ax.legend()
plt.show()
