"""
Isolated words, and adapting to the speaker
===========================================

:class:`~skspeech.HybridHMMClassifier` models each word as a row of states. With
``adaptation="fmllr"`` it also learns a linear map of each new speaker's features, from its own
first guesses and with no labels.
"""

# %%
# The Free Spoken Digit Dataset if it is at hand, and synthesised digits otherwise.

import os
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.metrics import ConfusionMatrixDisplay
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from skspeech import Deltas, FrameGMMClassifier, HybridHMMClassifier, MFCCTransformer
from skspeech.datasets import load_fsdd, make_spoken_digits

folder = Path(os.environ.get("SKSPEECH_DATA", "."), "fsdd")
if folder.exists():
    digits, source = load_fsdd(folder), "FSDD"
else:
    digits, source = make_spoken_digits(300, snr=(5, 30)), "Synthesised digits"
X, y = digits.data[:600], digits.target[:600]

# %%
# Gaussian mixtures keep this example quick; the default acoustic model is a network. Every
# prediction is for a speaker whom that model has not heard.

figure, axes = plt.subplots(1, 2, figsize=(10, 5), layout="constrained")
for ax, adaptation in zip(axes, [None, "fmllr"], strict=True):
    classifier = HybridHMMClassifier(FrameGMMClassifier(2), adaptation=adaptation, random_state=0)
    model = make_pipeline(MFCCTransformer(), Deltas(), classifier)
    found = cross_val_predict(model, X, y, groups=X.speakers, cv=GroupKFold(2))
    ConfusionMatrixDisplay.from_predictions(
        y, found, ax=ax, colorbar=False, cmap="Blues", xticks_rotation=45
    )
    ax.set_title(f"adaptation={adaptation!r}: {(found == y).mean():.1%} right")
figure.suptitle(f"{source}: new speakers")
plt.show()
