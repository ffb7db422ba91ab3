"""
Which front end?
================

The same classifier is cross-validated behind each front end, on speakers that it has not heard,
in quiet and in noise. The right panel shows what each costs. This is a small sample: the
benchmarks have the full table, with emotions and speakers too.
"""

# %%
# The digits are recordings if ``$SKSPEECH_DATA`` holds FSDD, and are synthesised otherwise.
# Whisper takes part, and is downloaded, if the extra ``pretrained`` is installed.
import os
import time
from importlib.util import find_spec
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from scipy.stats import binomtest
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import LeaveOneGroupOut
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import skspeech
from skspeech import AddNoise, TimePooling
from skspeech.datasets import load_fsdd, make_spoken_digits

folder = Path(os.environ.get("SKSPEECH_DATA", "."), "fsdd")
digits = load_fsdd(folder, subset="test") if folder.is_dir() else make_spoken_digits(300)
X, y = digits.data, digits.target
noisy = AddNoise("speech_shaped", snr=5, random_state=0).fit_transform(X)

front_ends = {
    "MFCC": skspeech.MFCCTransformer(),
    "Filterbank": skspeech.FilterbankTransformer(),
    "PLP": skspeech.PLPTransformer(),
    "LPCC": skspeech.LPCCTransformer(),
    "MVDR": skspeech.MVDRTransformer(),
    "Lyon's cochlea": skspeech.CochlearTransformer(compression="power"),
    "Efferent model": skspeech.EfferentTransformer(),
    "Pitch": skspeech.PitchTransformer(),
}
if find_spec("transformers"):
    front_ends["whisper-tiny"] = skspeech.PretrainedTransformer("openai/whisper-tiny")

# %%
# A front end learns nothing from the data, so each runs once, outside the folds. Spectra are
# averaged over four parts of the word. Whisper's frames know their context, so one mean is enough.
correct, speeds = {}, {}
for name, front_end in front_ends.items():
    features = make_pipeline(front_end, TimePooling(1 if name == "whisper-tiny" else 4))
    in_quiet = features.fit_transform(X)
    start = time.process_time()
    in_noise = features.transform(noisy)
    speeds[name] = X.lengths.sum() / X.rate / (time.process_time() - start)

    correct[name] = np.zeros((2, len(y)), bool)
    for train, test in LeaveOneGroupOut().split(X, groups=X.speakers):
        classifier = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))
        classifier.fit(in_quiet[train], y[train])
        for row, table in zip(correct[name], (in_quiet, in_noise), strict=True):
            row[test] = classifier.predict(table[test]) == y[test]

# %%
# The bars are 95% intervals. Where they overlap widely, this sample cannot tell the front ends
# apart. Pitch says little about an English word; it is for tones, emotions and speakers.
figure, (left, right) = plt.subplots(
    1, 2, figsize=(9, 4.5), sharey=True, width_ratios=[2, 1], layout="constrained"
)
places = np.arange(len(front_ends))
for row, (label, marker) in enumerate({"in quiet": "o", "in noise at 5 dB": "s"}.items()):
    tests = [binomtest(int(each[row].sum()), len(y)) for each in correct.values()]
    accuracy = np.array([test.statistic for test in tests])
    errors = np.abs(np.transpose([test.proportion_ci() for test in tests]) - accuracy)
    left.errorbar(accuracy, places - 0.15 + 0.3 * row, xerr=errors, fmt=marker, label=label)
left.set(xlabel="Accuracy on unseen speakers", xlim=(0, 1), yticks=places, yticklabels=front_ends)
left.invert_yaxis()
figure.legend(loc="outside lower center", ncols=2)
right.plot(speeds.values(), places, "kD")
right.set(xlabel="Seconds of audio per CPU second", xscale="log")
for ax in (left, right):
    ax.grid(alpha=0.3)
figure.suptitle(f"Spoken digits ({'FSDD' if folder.is_dir() else 'synthesised'})")
plt.show()
