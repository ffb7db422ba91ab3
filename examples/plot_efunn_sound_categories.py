"""
The emergence of sound categories
=================================

The experiment of Taylor, Kasabov and Kilgour (2000). :class:`~skspeech.EFuNNClusterer` hears
each frame once, without labels, and grows rule nodes for the sounds in them. A word is then a
path through the nodes, and can be recognised from it.
"""

# %%
# The digits are real if ``$SKSPEECH_DATA`` has the Free Spoken Digit Dataset, and otherwise
# synthesised.

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from skspeech import Deltas, EFuNNClusterer, MFCCTransformer, TDNNClassifier
from skspeech.datasets import load_fsdd, make_spoken_digits
from skspeech.plotting import RuleActivationDisplay, TrajectoryDisplay

folder = Path(os.environ.get("SKSPEECH_DATA", "."), "fsdd")
digits = load_fsdd(folder, subset="test") if folder.exists() else make_spoken_digits(300)
X, X_test, y, y_test = train_test_split(
    digits.data, digits.target, stratify=digits.target, random_state=0
)

# %%
# The paper's settings: frames of 23.2 ms that overlap by half, 39 features, a sensitivity of
# 0.85 and a target of 100 nodes. Its next step, word recognition, is one more stage.

recogniser = make_pipeline(
    MFCCTransformer(frame_length=0.0232, frame_shift=0.0116),
    Deltas(),
    EFuNNClusterer(100, sensitivity=0.85),
    TDNNClassifier(max_iter=40, random_state=0),
).fit(X, y)
features, listener, nodes = recogniser[:2], recogniser[:3], recogniser[2]
print(f"{nodes.n_nodes_} nodes from {nodes.n_samples_seen_} frames")
print(f"{recogniser.score(X_test, y_test):.0%} of new words recognised from their activations")

# %%
# One word as a waveform, as features, and as the activations of the nodes with their winners.

zero = X_test[np.flatnonzero(y_test == "zero")[:1]]
RuleActivationDisplay.from_estimator(listener, zero)
print("Winners:", *listener.predict(zero)[0])

# %%
# Two utterances of each of two words by one speaker, in the paper's three dimensions: the first
# and seventh cepstra and the log energy. Repeats of a word run close together.

speaker = X.speakers == X.speakers[0]
chosen = np.concatenate([np.flatnonzero(speaker & (y == word))[:2] for word in ("two", "nine")])
TrajectoryDisplay.from_estimator(features, X[chosen], y[chosen], features=(1, 7, 0))
plt.show()
