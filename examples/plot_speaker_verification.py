"""
Enrolling and verifying speakers
================================

A network that has learned to tell some speakers apart also describes voices that it has never
heard. Its ``transform`` gives each recording an *embedding*. A new speaker is enrolled by the mean
of a few embeddings, and a claim to be that speaker is scored by the cosine to it.
"""

# %%
# The voices are real if ``$SKSPEECH_DATA`` holds the Arabic commands, and synthesised otherwise.
import os
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from sklearn.metrics import DetCurveDisplay
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import normalize

from skspeech import FilterbankTransformer, TDNNClassifier
from skspeech.datasets import load_audio_folder, make_spoken_digits
from skspeech.metrics import equal_error_rate

folder = Path(os.environ.get("SKSPEECH_DATA", "."), "commands")
if folder.is_dir():
    known, new = (
        load_audio_folder(folder / name, speaker_pattern="(.+?)_", load_content=False).data[:count]
        for name, count in (("train", 540), ("dev", 240))
    )
else:
    voices = make_spoken_digits(720, n_speakers=24).data
    is_new = np.isin(voices.speakers, np.unique(voices.speakers)[::4])
    known, new = voices[~is_new], voices[is_new]

# %%
# The speakers are the classes.
network = TDNNClassifier((64, 64, 64), max_iter=20, random_state=0)
model = make_pipeline(FilterbankTransformer(n_bands=40), network)
model.fit(known, known.speakers)

# %%
# Five recordings enrol each new speaker, and every other recording claims to be each of them.
# All embeddings share a large part, which centring removes. Whether that helps depends on how like
# the new recordings the centre is, so try it on your own data.
embeddings, names = model.transform(new), np.unique(new.speakers)
enrolment = [np.flatnonzero(new.speakers == name)[:5] for name in names]
trials = np.delete(np.arange(len(new)), enrolment)
is_true = (new.speakers[trials, None] == names).ravel()

centres = {
    "As they are": 0,
    "Centred on the training": model.transform(known).mean(axis=0),
    "Centred on the enrolment": embeddings[np.ravel(enrolment)].mean(axis=0),
}

_, ax = plt.subplots(figsize=(5, 4.5), layout="constrained")
for name, centre in centres.items():
    directions = normalize(embeddings - centre)
    prints = normalize([directions[rows].mean(axis=0) for rows in enrolment])
    cosines = (directions[trials] @ prints.T).ravel()
    label = f"{name}: EER {equal_error_rate(is_true, cosines):.1%}"
    DetCurveDisplay.from_predictions(is_true, cosines, name=label, ax=ax)
    print(label)
ax.set(xlabel="Impostors accepted", ylabel="True claims rejected")
ax.legend(loc="upper right")
plt.show()
