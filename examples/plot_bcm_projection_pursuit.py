"""
Finding clusters with BCM neurons
=================================

PCA keeps the directions of greatest variance. :class:`~skspeech.BCMProjectionPursuit` keeps those
in which the data falls into clusters, and :class:`~skspeech.BCMClassifier` asks the same of the
hidden layer of a classifier.
"""

# %%
# Three synthetic clusters lie in a plane, hidden among ten stronger directions of noise.
# Neither method sees the labels.

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import ortho_group
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from skspeech import BCMClassifier, BCMProjectionPursuit, CochlearTransformer, TimePooling
from skspeech.datasets import cut_tokens, load_librispeech, make_syllables
from skspeech.io import read_ctm
from skspeech.plotting import WeightsDisplay

rng = np.random.RandomState(0)
cluster = rng.randint(3, size=900)
plane = np.array([[0, 0], [2, 0], [1, 1.7]])[cluster] + 0.3 * rng.randn(900, 2)
X = np.hstack([plane, 5 * rng.randn(900, 10)]) @ ortho_group.rvs(12, random_state=rng)

figure, axes = plt.subplots(1, 2, figsize=(8, 3.8), layout="constrained")
for ax, model in zip(axes, (PCA(2), BCMProjectionPursuit(2, random_state=0)), strict=True):
    projected = model.fit_transform(X)
    for index, marker in enumerate("os^"):
        ax.scatter(*projected[cluster == index].T, s=10, marker=marker, label=f"cluster {index}")
    ax.set(title=type(model).__name__, xlabel="First component", ylabel="Second component")
axes[0].legend()

# %%
# Intrator and Tajchman's input: 56 ms of cochleagram from the burst of p, t or k, at a hop of
# 2 ms. The stops are real if ``$SKSPEECH_DATA`` has LibriSpeech with phone times, and
# otherwise synthesised.

folder = Path(os.environ.get("SKSPEECH_DATA", "."), "librispeech")
if (folder / "phones.ctm.gz").exists():
    audio, phones = load_librispeech(folder, "train").data[:400], read_ctm(folder / "phones.ctm.gz")
else:
    speech = make_syllables(360)
    audio, phones = speech.data, speech.phones
cochlea = CochlearTransformer(frame_shift=0.002, compression="power").fit(audio[:1])
stops = cut_tokens(
    audio,
    phones,
    ["P", "T", "K"],
    followed_by=["AA", "AO", "ER", "IY"],
    anchor="burst",
    window=(0, 0.056),
    front_end=cochlea,
)

# %%
# Each token becomes one row of 2,408 values. The weights of the eight unsupervised units fold
# back into images over time and frequency.

units = BCMProjectionPursuit(8, fallback=None, random_state=0)
pursuit = make_pipeline(TimePooling(None), units).fit(stops.data)
WeightsDisplay.from_estimator(pursuit, frequencies=cochlea.center_frequencies_)

# %%
# With labels, the BCM risk becomes a penalty on the hidden layer.

unseen = np.isin(stops.speakers, np.unique(stops.speakers)[::3])
for penalty in (0, 0.05):
    hybrid = make_pipeline(TimePooling(None), BCMClassifier(penalty=penalty, random_state=0))
    hybrid.fit(stops.data[~unseen], stops.target[~unseen])
    accuracy = hybrid.score(stops.data[unseen], stops.target[unseen])
    print(f"penalty {penalty}: {accuracy:.1%} on unseen speakers")
plt.show()
