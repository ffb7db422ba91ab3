"""
Vowels as fuzzy rules
=====================

:class:`~skspeech.EFuNN` learns vowels in one pass from their first two formants, which are
resonances of the mouth. Its decision regions are drawn beside those of three scikit-learn
classifiers, and its nodes read as rules.
"""

# %%
# The vowels are Peterson and Barney's if ``$SKSPEECH_DATA`` has them. Otherwise they are
# synthesised: typical formants, scaled for each speaker's vocal tract.

import csv
import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeClassifier

from skspeech import EFuNN, FormantTransformer
from skspeech.datasets import make_syllables

path = Path(os.environ.get("SKSPEECH_DATA", "."), "vowels", "peterson_barney.csv")
if path.exists():
    rows = list(csv.DictReader(path.read_text("utf-8").splitlines()))
    X = np.array([[row["f1"], row["f2"]] for row in rows], dtype=float)
    y, speakers = (np.array([row[column] for row in rows]) for column in ("vowel", "speaker"))
else:
    typical = {
        "i": (310, 2600),
        "E": (600, 2100),
        "A": (830, 1200),
        "O": (600, 900),
        "u": (350, 950),
    }
    rng = np.random.RandomState(0)
    speakers, y = np.repeat(np.arange(76), 10), np.tile(list(typical), 152)
    spread = np.exp(0.12 * rng.randn(76)[speakers, None] + 0.08 * rng.randn(760, 2))
    X = np.array([typical[vowel] for vowel in y]) * spread
test = np.isin(speakers, np.unique(speakers)[::3])

# Each vowel is named by the word in which it was said.
symbols = ["i", "I", "E", "{", "V", "A", "O", "U", "u", "3'"]
words = ["heed", "hid", "head", "had", "hud", "hod", "hawed", "hood", "who'd", "heard"]
y = np.array([words[symbols.index(vowel)] for vowel in y])

# %%
# EFuNN and the tree take the formants in hertz; the others need them scaled.

net = EFuNN(max_nodes=60)
models = {
    "EFuNN, 60 nodes (circles)": net,
    "5 nearest neighbours": make_pipeline(StandardScaler(), KNeighborsClassifier()),
    "Decision tree": DecisionTreeClassifier(min_samples_leaf=10, random_state=0),
    "MLP": make_pipeline(
        StandardScaler(), MLPClassifier(learning_rate_init=0.01, max_iter=500, random_state=0)
    ),
}
f1, f2 = np.meshgrid(*np.linspace(X.min(axis=0), X.max(axis=0), 200).T)
vowels, codes = np.unique(y, return_inverse=True)
colours = {"cmap": "tab10", "vmin": -0.5, "vmax": 9.5}
plate = {"facecolor": "white", "alpha": 0.7, "linewidth": 0, "pad": 1}

figure, axes = plt.subplots(2, 2, figsize=(9, 7.5), sharex=True, sharey=True, layout="constrained")
for ax, (name, model) in zip(axes.flat, models.items(), strict=True):
    model.fit(X[~test], y[~test])
    regions = np.searchsorted(vowels, model.predict(np.column_stack([f1.ravel(), f2.ravel()])))
    ax.pcolormesh(f2, f1, regions.reshape(f1.shape), alpha=0.25, rasterized=True, **colours)
    ax.scatter(X[test, 1], X[test, 0], c=codes[test], s=6, **colours)
    for vowel in vowels:
        centre = np.median(X[y == vowel], axis=0)[::-1]
        ax.text(*centre, vowel, ha="center", va="center", size=9, zorder=3, bbox=plate)
    ax.set_title(f"{name}: {model.score(X[test], y[test]):.0%} on new speakers", size=10)
axes[0, 0].scatter(*net.node_centers_.T[::-1], s=10 + 3 * net.node_counts_, fc="none", ec="0.3")
# Phoneticians draw front vowels on the left and close vowels at the top.
axes[0, 0].set(xlim=(f2.max(), f2.min()), ylim=(f1.max(), f1.min()))
figure.supxlabel("Second formant (Hz)")
figure.supylabel("First formant (Hz)")
plt.show()

# %%
# How much each formant weighs, and the rules that stand for the most examples:

print(net.export_text(["F1", "F2"], max_rules=6))

# %%
# :class:`~skspeech.FormantTransformer` measures formants in recordings, so the same net can name
# the vowels of these synthesised syllables.

for vowel in ("AE", "AA"):
    audio = make_syllables(6, vowels=[vowel]).data
    tracks = FormantTransformer(n_formants=2).fit_transform(audio)
    voiced = [each[is_on > 0.9] for each, is_on in zip(tracks, tracks.activity, strict=True)]
    print(vowel, net.predict([np.median(each, axis=0) for each in voiced]))
