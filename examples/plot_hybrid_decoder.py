"""
From transcripts to a recogniser
================================

:class:`~skspeech.HybridHMMDecoder` needs only recordings, their words and a lexicon. Here it
learns connected speech, recognises a new speaker, and finds when each word and phone is said.
"""

# %%
# Part of CMU's AN4 corpus if it is at hand, and synthesised digit strings otherwise. To be quick,
# we train on only ten minutes. The whole corpus gives far fewer errors.

import os
from pathlib import Path

import matplotlib.pyplot as plt
from sklearn.pipeline import make_pipeline

from skspeech import CMVN, FilterbankTransformer, HybridHMMDecoder
from skspeech.datasets import load_sphinx, make_spoken_digits
from skspeech.metrics import word_error_report
from skspeech.plotting import AlignmentDisplay, SpottingDisplay
from skspeech.recognition import decode

folder = Path(os.environ.get("SKSPEECH_DATA", "."), "an4")
if folder.exists():
    corpus, source = load_sphinx(folder, "train"), "AN4"
else:
    corpus, source = make_spoken_digits(200, n_speakers=10, n_words=(2, 4)), "Synthesised digits"
X, y = corpus.data[:250], corpus.target[:250]
new = X.speakers <= sorted(X.speakers)[len(X) // 10]

# %%
# Training finds where each sound of the transcripts lies, and teaches a network to tell them apart.

decoder = HybridHMMDecoder(lexicon=corpus.lexicon, random_state=0)
asr = make_pipeline(FilterbankTransformer(n_bands=40), CMVN(), decoder).fit(X[~new], y[~new])
print(word_error_report(y[new], asr.predict(X[new])))

# %%
# ``decode`` adds times and confidences.

chosen = [next(index for index in new.nonzero()[0] if 3 <= len(y[index].split()) <= 4)]
for word in decode(asr, X[chosen])[0].words:
    print(f"{word.start:5.2f} to {word.end:4.2f} s  {word.label:10} {word.confidence:.2f}")

# %%
# Given the transcript, the same model aligns its words and phones.

display = AlignmentDisplay.from_estimator(asr, X[chosen], y[chosen[0]])
display.figure_.suptitle(f"{source}: forced alignment of a new speaker")

# %%
# It can also listen for a few keywords alone. Each step of the curve is a lower threshold on their
# confidence, which misses fewer keywords or raises more false alarms.

keywords = ["one", "two", "five", "six", "seven", "eight"]
display = SpottingDisplay.from_estimator(asr, X[new], y[new], keywords)
display.ax_.set_title(f"{source}: spotting six digits")
plt.show()
