"""
Bottleneck features
===================

:class:`~skspeech.BottleneckMLP` learns to classify frames through one narrow layer, and then
hands that layer on as features. The classic chain is one Pipeline: 15 frames of 13 MFCCs, a
bottleneck of 42 units, 9 frames of that side by side, and linear discriminants back to 42.
"""

# %%
# The digits are real if ``$SKSPEECH_DATA`` has the Free Spoken Digit Dataset, and otherwise
# synthesised.

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

from skspeech import BottleneckMLP, FrameGMMClassifier, FrameStacker, FrameWise, MFCCTransformer
from skspeech.datasets import load_fsdd, make_spoken_digits

folder = Path(os.environ.get("SKSPEECH_DATA", "."), "fsdd")
digits = load_fsdd(folder, subset="test") if folder.exists() else make_spoken_digits(300)
X, X_test, y, y_test = train_test_split(
    digits.data, digits.target, stratify=digits.target, random_state=0
)

# %%
# Every step gets the same y, one word for each utterance. The network and the discriminants both
# cut a word into five ordered parts, which gives them 50 classes of frames.

features = {
    "MFCC": make_pipeline(MFCCTransformer()),
    "Bottleneck": make_pipeline(
        MFCCTransformer(),
        BottleneckMLP(42, hidden_layer_sizes=(256, 256), context=15, max_iter=8, random_state=0),
        FrameStacker(9),
        FrameWise(LinearDiscriminantAnalysis(n_components=42)),
    ),
}

# %%
# The same Gaussian back end judges both. In the plot each point is a frame from the middle of a
# test word, on the two directions in which these frames vary most.

figure, axes = plt.subplots(1, 2, figsize=(9, 4), layout="constrained")
shown = {"one": "o", "five": "s", "nine": "^"}
for ax, (name, chain) in zip(axes, features.items(), strict=True):
    back_end = FrameGMMClassifier().fit(chain.fit_transform(X, y), y)
    frames = chain.transform(X_test)
    middles = [
        np.vstack([each[len(each) // 3 : -len(each) // 3] for each in frames[y_test == word]])
        for word in shown
    ]
    view = PCA(2).fit(np.vstack(middles))
    for (word, marker), points in zip(shown.items(), middles, strict=True):
        ax.scatter(*view.transform(points).T, marker=marker, s=14, alpha=0.7, label=word)
    ax.set_title(f"{name}: {back_end.score(frames, y_test):.0%} of all test words right")
    ax.set(xlabel="Principal component 1", ylabel="Principal component 2")
axes[0].legend()
plt.show()
