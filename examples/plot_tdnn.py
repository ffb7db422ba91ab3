"""
Time-delay networks, and a vote over their losses
=================================================

:class:`~skspeech.TDNNClassifier` recognises a whole utterance of any length. Here three of them
learn with three different losses, and scikit-learn's soft vote arbitrates between them, as
Hampshire and Waibel did between squared error and the classification figure of merit (CFM).
"""

# %%
# The digits are real if ``$SKSPEECH_DATA`` has the Free Spoken Digit Dataset, and otherwise
# synthesised. Two speakers are kept for the test.

import os
from pathlib import Path

import numpy as np
from sklearn.ensemble import VotingClassifier
from sklearn.pipeline import make_pipeline

from skspeech import FilterbankTransformer, TDNNClassifier
from skspeech.datasets import load_fsdd, make_spoken_digits
from skspeech.plotting import LayerActivationDisplay, TrainingCurveDisplay, WeightsDisplay

folder = Path(os.environ.get("SKSPEECH_DATA", "."), "fsdd")
digits = load_fsdd(folder, subset="test") if folder.exists() else make_spoken_digits(300)
unseen = np.isin(digits.speakers, np.unique(digits.speakers)[[1, 4]])
X, y = digits.data[~unseen], digits.target[~unseen]
X_test, y_test = digits.data[unseen], digits.target[unseen]

# %%
# The networks take the filterbank as it is. They are smaller than the default, to be quick.

nets = [
    (loss, TDNNClassifier((48, 48, 48), loss=loss, random_state=0))
    for loss in ("cross_entropy", "squared_error", "cfm")
]
front_end, vote = FilterbankTransformer(), VotingClassifier(nets, voting="soft")
model = make_pipeline(front_end, vote).fit(X, y)

frames = front_end.transform(X_test)
for loss, net in vote.named_estimators_.items():
    print(f"{loss:>13}: {np.mean(vote.classes_[net.predict(frames)] == y_test):.0%}")
print(f"{'vote':>13}: {model.score(X_test, y_test):.0%}")

# %%
# The losses have different scales, so only their shapes can be compared.

TrainingCurveDisplay.from_estimator(dict(vote.named_estimators_))

# %%
# Each first-layer unit is a small filter over time and frequency, applied at every moment.

single = make_pipeline(front_end, vote.named_estimators_["cross_entropy"])
WeightsDisplay.from_estimator(single, max_units=12)

# %%
# One word, and the activity of the three layers. The output layer reads only the mean and the
# maximum of each row of the last, which is why the word's position does not matter.

LayerActivationDisplay.from_estimator(single, X_test[np.flatnonzero(y_test == "seven")[:1]])
