"""
Which front end?
================

:func:`~skspeech.model_selection.compare_features` cross-validates feature extractors on speakers
that the learner has not heard, and says which differences are more than chance.
"""

# %%
# The digits are recordings if ``$SKSPEECH_DATA`` holds FSDD, and are synthesised otherwise.
# Whisper takes part, and is downloaded, if the extra ``pretrained`` is installed.
import os
from importlib.util import find_spec
from pathlib import Path

import matplotlib.pyplot as plt

import skspeech
from skspeech.datasets import load_fsdd, make_spoken_digits
from skspeech.model_selection import compare_features
from skspeech.plotting import ComparisonDisplay

folder = Path(os.environ.get("SKSPEECH_DATA", "."), "fsdd")
digits = load_fsdd(folder, subset="test") if folder.is_dir() else make_spoken_digits(300, snr=0)
front_ends = {
    "MFCC": skspeech.MFCCTransformer(),
    "Filterbank": skspeech.FilterbankTransformer(),
    "PLP": skspeech.PLPTransformer(),
    "Efferent model": skspeech.EfferentTransformer(),
    "Pitch": skspeech.PitchTransformer(),
}
if find_spec("transformers"):
    front_ends["whisper-tiny"] = skspeech.PretrainedTransformer("openai/whisper-tiny")

# %%
# The corpus knows its speakers, so each is held out in turn. Six are the fewest that allow a
# verdict, and only a large gap shows with so few. Pitch says little about an English word.
result = compare_features(front_ends, digits.data, digits.target, verbose=0)
print(result)
ComparisonDisplay.from_cv_results(result)
plt.show()

# %%
# Each candidate comes back with its learner, ready to be fitted on all the data.
model = result.estimators["MFCC"].fit(digits.data, digits.target)
print(model.predict(digits.data[:5]), digits.target[:5])
