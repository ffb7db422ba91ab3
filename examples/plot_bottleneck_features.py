"""
Bottleneck features
===================

:class:`~skspeech.BottleneckMLP` learns to classify frames through one narrow layer, and then
hands that layer on as features. Here the layer has 42 units, of which we keep 20 principal
components and their deltas.
"""

# %%
# The digits are real if ``$SKSPEECH_DATA`` has the Free Spoken Digit Dataset, and otherwise
# synthesised. Two speakers are kept for the test.

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline

from skspeech import BottleneckMLP, Deltas, FrameGMMClassifier, FrameWise, MFCCTransformer
from skspeech.datasets import load_fsdd, make_spoken_digits

folder = Path(os.environ.get("SKSPEECH_DATA", "."), "fsdd")
digits = load_fsdd(folder) if folder.exists() else make_spoken_digits(300)
unseen = np.isin(digits.speakers, np.unique(digits.speakers)[[1, 4]])
known, new = np.flatnonzero(~unseen)[:1000], np.flatnonzero(unseen)[:200]
train, test = known[: -len(known) // 5], known[-len(known) // 5 :]
X, y = digits.data, digits.target

# %%
# Every step gets the same y, one word for each utterance. The network cuts each word into five
# parts in a row, which gives it 50 classes of frames to learn.

features = {
    "MFCCs and deltas": make_pipeline(MFCCTransformer(), Deltas()),
    "Bottleneck": make_pipeline(
        MFCCTransformer(),
        BottleneckMLP(42, hidden_layer_sizes=(256, 256), context=9, max_iter=8, random_state=0),
        FrameWise(PCA(20)),
        Deltas(1),
    ),
}

# %%
# The same Gaussian classifier judges both. In the plot each point is a frame from the middle of a
# test word, on the two directions in which these frames vary most. With only four voices to learn
# from, the network's features may serve new voices worse than MFCCs do. The benchmarks train on
# many more.

figure, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
shown = {"one": "o", "five": "s", "nine": "^"}
for ax, (name, chain) in zip(axes, features.items(), strict=True):
    back_end = FrameGMMClassifier().fit(chain.fit_transform(X[train], y[train]), y[train])
    frames, y_test = chain.transform(X[test]), y[test]
    middles = [
        np.vstack([each[len(each) // 3 : -len(each) // 3] for each in frames[y_test == word]])
        for word in shown
    ]
    view = PCA(2).fit(np.vstack(middles))
    for (word, marker), points in zip(shown.items(), middles, strict=True):
        ax.scatter(*view.transform(points).T, marker=marker, s=14, alpha=0.7, label=word)
    scores = back_end.score(frames, y_test), back_end.score(chain.transform(X[new]), y[new])
    ax.set_title(f"{name}\n{scores[0]:.0%} right for known voices, {scores[1]:.0%} for new ones")
    ax.set(xlabel="Principal component 1", ylabel="Principal component 2")
axes[0].legend()
plt.show()
