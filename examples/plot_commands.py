"""
Commands, and everything else
=============================

A :class:`~skspeech.Grammar` holds a decoder to its commands, and the decoder may reject an
utterance as none of them. Here six digits are the commands, and "eight" and "nine" stand for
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
is_command, is_other = np.isin(y, names[:6]), np.isin(y, names[8:])
new = X.speakers == max(X.speakers)

# %%
# One decoder hears only commands in training. The other also hears "six" and "seven", with empty
# transcripts. Neither hears the new speaker, nor the two words that it must ignore.

trainings = {"Trained on commands": is_command, "And on other words": ~is_other}
transcripts = np.where(is_command, y, "")
models = {}
for name, chosen in trainings.items():
    decoder = HybridHMMDecoder(language_model=Grammar(names[:6]), random_state=0)
    model = make_pipeline(MFCCTransformer(), Deltas(), decoder)
    models[name] = model.fit(X[chosen & ~new], transcripts[chosen & ~new])

# %%
# ``rejection`` trades commands that are heard against other words that get through. It is the
# least probability that a command must have, and 0.5 by default. Near misses are the hard case:
# in FSDD this speaker's "eight" fits "three" about as well as his commands fit themselves.

settings = np.linspace(0, 0.95, 20)
figure, axes = plt.subplots(1, 2, figsize=(9, 3.6), sharey=True, layout="constrained")
for ax, (name, model) in zip(axes, models.items(), strict=True):
    frames, decoder = model[:-1].transform(X[new]), model[-1]
    heard = np.array([decoder.set_params(rejection=each).predict(frames) for each in settings])
    right, accepted = (heard == y[new])[:, is_command[new]], (heard != "")[:, is_other[new]]
    ax.plot(settings, 100 * right.mean(axis=1), label="commands right")
    ax.plot(settings, 100 * accepted.mean(axis=1), "--", label="other words accepted")
    ax.set(xlabel="rejection", title=name)
axes[0].set(ylabel="Percent", ylim=(0, 102))
axes[0].legend()
figure.suptitle(f"{source}: a new speaker")
plt.show()
