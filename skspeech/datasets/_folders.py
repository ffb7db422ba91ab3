"""Corpora whose labels are in the names of their files and folders."""

import re

from .._core.params import check_choice
from .._core.types import FilePath, Seed
from ._bunch import DIGITS, Corpus, Utterance, load_corpus
from ._docs import shared_parameters
from ._files import audio_by_stem, check_folder, walk

_FSDD_NAME = re.compile(r"([0-9])_(.+)_([0-9]+)")
_FSDD_TEST_TAKES = 5


@shared_parameters
def load_fsdd(
    folder: FilePath,
    subset: str = "all",
    *,
    load_content: bool = True,
    sample_rate: int | None = None,
    shuffle: bool = True,
    random_state: Seed = 0,
    return_X_y: bool = False,
) -> Corpus:
    """Load the Free Spoken Digit Dataset from a folder.

    3,000 tightly trimmed digits by six men, at 8 kHz. By Zohar Jackson and contributors,
    under CC BY-SA 4.0.

    Parameters
    ----------
    folder : str or path-like
        Holds files named ``DIGIT_SPEAKER_TAKE.wav``, or a ``recordings`` folder that does.
    subset : {"all", "train", "test"}, default="all"
        The official test set is takes 0 to 4 of every speaker.
    {loading}

    Returns
    -------
    Bunch
        ``data`` (Sequences of waveforms) and arrays of shape (n_utterances,): ``target``
        (words, "zero" to "nine"), ``speakers``, ``ids``, ``takes`` and ``filenames``.

    Examples
    --------
    >>> import numpy as np, os, soundfile
    >>> from skspeech.datasets import load_fsdd
    >>> os.mkdir("recordings")
    >>> soundfile.write("recordings/7_theo_12.wav", np.zeros(4000), 8000)
    >>> digits = load_fsdd(".")
    >>> print(digits.target, digits.speakers, digits.takes)
    ['seven'] ['theo'] [12]
    """
    subset = check_choice("subset", subset, ("all", "train", "test"))
    root = check_folder(folder)
    if (root / "recordings").is_dir():
        root /= "recordings"
    utterances = []
    for stem, path in audio_by_stem(path for path in walk(root) if path.parent == root).items():
        if (name := _FSDD_NAME.fullmatch(stem.name)) is None:
            raise ValueError(
                f"{path} is not named DIGIT_SPEAKER_TAKE, as in 7_theo_12.wav. Rename or move it."
            )
        digit, speaker, take = int(name[1]), name[2], int(name[3])
        if subset in ("all", "test" if take < _FSDD_TEST_TAKES else "train"):
            utterances.append(Utterance(stem.name, path, DIGITS[digit], speaker, {"takes": take}))
    if not utterances:
        raise ValueError(
            f"{root} holds no recordings named like 7_theo_12.wav for subset={subset!r}. Check "
            "the folder, or download the corpus with fetch_fsdd."
        )
    return load_corpus(utterances, load_content, sample_rate, shuffle, random_state, return_X_y)
