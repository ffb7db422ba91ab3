"""
Decoding a CTC network's scores
===============================

:class:`~skspeech.PretrainedDecoder` usually runs a pretrained network on audio. It also takes the
scores of your own network. These are made up: the network is unsure of one vowel, and spells a
name that the language model has never seen.
"""

import matplotlib.pyplot as plt
import numpy as np
from scipy.special import softmax

from skspeech import NGramLanguageModel, PretrainedDecoder

tokens = ["<pad>", "|", *"acefhilmostx"]
spoken = "felix|the|cot|sat"
logits = np.random.default_rng(0).normal(size=(4 * len(spoken) + 16, len(tokens)))
logits[:, 0] += 10
logits[8 + 4 * np.arange(len(spoken)), [*map(tokens.index, spoken)]] += 22
logits[8 + 4 * spoken.index("o"), tokens.index("a")] += 20

# %%
# The language model mends the vowel, and the open vocabulary keeps the name.

bigram = NGramLanguageModel(2).fit(["the cat sat", "the cat came home", "see the cat"])
figure, axes = plt.subplots(2, 1, figsize=(9, 6), sharex=True, layout="constrained")
for ax, name, model in zip(axes, ["No language model", "A bigram"], [None, bigram], strict=True):
    [heard] = PretrainedDecoder(language_model=model, tokens=tokens).decode([logits])
    extent = (0, heard.duration, len(tokens) - 0.5, -0.5)
    ax.imshow(softmax(logits, axis=1).T, aspect="auto", cmap="Greys", extent=extent)
    for word in heard.words:
        ax.axvspan(word.start + 0.005, word.end - 0.005, alpha=0.15)
    ax.set(yticks=range(len(tokens)), yticklabels=["blank", "space", *tokens[2:]])
    ax.set_title(f'{name}: "{heard.text}"')
axes[-1].set_xlabel("Seconds")
plt.show()
