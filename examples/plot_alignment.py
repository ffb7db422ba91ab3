"""
Aligning a long recording with a faulty transcript
==================================================

One recording and its text are enough to find when each word is said, with no dictionary and no
trained model. Here a sentence is missing from the text, and the aligner says where.
"""

# %%
# Four minutes of LibriSpeech if it is at hand, and synthesised digit strings otherwise.

import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from skspeech import Sequences
from skspeech.datasets import load_librispeech, make_spoken_digits
from skspeech.io import phone_table
from skspeech.plotting import AlignmentDisplay
from skspeech.recognition import align, make_aligner

folder = Path(os.environ.get("SKSPEECH_DATA", "."), "librispeech")
if folder.exists():
    corpus, source = load_librispeech(folder, "dev", shuffle=False), "LibriSpeech"
    chosen = np.flatnonzero(corpus.speakers == np.unique(corpus.speakers)[1])[:16]
    sentences, texts = corpus.data[chosen], list(corpus.target[chosen])
else:
    corpus, source = make_spoken_digits(40, n_speakers=1, n_words=(4, 6)), "Synthesised digits"
    sentences, texts = corpus.data, list(corpus.target)
recording = Sequences([np.concatenate(list(sentences))], sentences.rate)
transcript = " ".join(texts[:8] + texts[9:]).lower()

# %%
# This is the model that ``skspeech align`` trains. Letters stand in for phones.

aligner = make_aligner(sample_rate=recording.rate, per="utterance").fit(recording, [transcript])
(alignment,) = align(aligner, recording, [transcript])
for doubt in alignment.doubts:
    print(f"{doubt.start:6.1f} to {doubt.end:5.1f} s  {doubt.label}")

# %%
# The words take up again after the gap. With so little speech and no dictionary, that does not
# succeed for every speaker and sentence.

gap = max(alignment.untranscribed, key=lambda span: span.duration)
tiers = {"words": alignment.words, "letters": alignment.phones, "doubts": alignment.doubts}
display = AlignmentDisplay.from_spans(recording, tiers, start=gap.end - 0.4, end=gap.end + 1.8)
display.figure_.suptitle(f"{source}: the end of a sentence that the transcript lacks")

# %%
# The phone table has a row for each letter, from which durations follow.

table = phone_table([alignment])
vowels = [letter for letter in "aeiou" if letter in table["phone"]]
milliseconds = 1000 * (table["end"] - table["start"])
_, ax = plt.subplots(layout="constrained")
ax.boxplot([milliseconds[table["phone"] == vowel] for vowel in vowels], showfliers=False)
ax.set(xticklabels=vowels, xlabel="Letter", ylabel="Duration (ms)", title=source)
plt.show()
