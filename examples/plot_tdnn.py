"""
Classifying words with a time-delay network
===========================================

:class:`~skspeech.TDNNClassifier` gives one label to an utterance of any length. Here it learns
spoken digits, and we look at how it trains and at what it has learned.
"""

# %%
# The digits are real if ``$SKSPEECH_DATA`` has the Free Spoken Digit Dataset, and otherwise
# synthesised. Two speakers are kept for the test.

# sphinx_gallery_thumbnail_number = 3
import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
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
# The network takes the filterbank as it is. This one has three plain layers, which are easier to
# look into than the default's residual blocks.

net = TDNNClassifier((48, 48, 48), random_state=0)
model = make_pipeline(FilterbankTransformer(), net).fit(X, y)
print(f"{model.score(X_test, y_test):.0%} of the unseen speakers' words are right")
TrainingCurveDisplay.from_estimator(model)

# %%
# Each first-layer unit is a small filter over time and frequency, applied at every moment.

WeightsDisplay.from_estimator(model, max_units=12)

# %%
# One word, and the activity of the three layers. The output layer reads only the mean and the
# maximum of each row of the last, which is why the word's position does not matter.

LayerActivationDisplay.from_estimator(model, X_test[np.flatnonzero(y_test == "seven")[:1]])
plt.show()
