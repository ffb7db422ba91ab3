"""Corpora whose labels are in the names of their files and folders."""

import re
from collections.abc import Iterable
from pathlib import Path

from .._core.audio import is_audio_name
from .._core.params import check_choice
from .._core.spelling import compose
from .._core.types import FilePath, Seed
from ._bunch import DIGITS, Corpus, Utterance, corpus_parameters, load_corpus
from ._files import audio_by_stem, check_folder, speaker_finder, walk, warn_left_out

_FSDD_NAME = re.compile(r"([0-9])_(.+)_([0-9]+)")
_FSDD_TEST_TAKES = 5


@corpus_parameters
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
    for stem, path in audio_by_stem(root.glob("[!.]*")).items():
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


@corpus_parameters
def load_audio_folder(
    folder: FilePath,
    *,
    categories: Iterable[str] | None = None,
    speaker_pattern: str | None = None,
    load_content: bool = True,
    sample_rate: int | None = None,
    shuffle: bool = True,
    random_state: Seed = 0,
    return_X_y: bool = False,
) -> Corpus:
    """Load recordings from a folder that has a subfolder for each class.

    A class's recordings may lie at any depth in its subfolder. Hidden files and files
    without an audio suffix are passed over. Files that differ only in their suffix count as one
    recording, since a copy would leak across folds; WAV, then FLAC, is preferred.

    Parameters
    ----------
    folder : str or path-like
        Holds ``CLASS/*.wav``, or audio in any other format that
        :func:`~skspeech.io.read_audio` reads.
    categories : list of str, optional
        The subfolders to load. By default, all that hold audio.
    speaker_pattern : str, optional
        A regular expression whose one group finds the speaker in a file's path below its
        class's subfolder: ``"(.+?)_"`` for ``yes/ann_01.wav``, ``"(.+?)/"`` for ``yes/ann/01.wav``.

    Returns
    -------
    Bunch
        ``data`` (Sequences of audio) and arrays of shape (n_utterances,): ``target`` (the
        subfolders' names), ``speakers`` (None without ``speaker_pattern``), ``ids`` (paths below
        ``folder``) and ``filenames``.

    Examples
    --------
    >>> import numpy as np, os, soundfile
    >>> from skspeech.datasets import load_audio_folder
    >>> for word in ("no", "yes"):
    ...     os.makedirs(f"words/{word}")
    ...     soundfile.write(f"words/{word}/ann_01.wav", np.zeros(8000), 16000)
    >>> words = load_audio_folder("words", speaker_pattern="(.+?)_", shuffle=False)
    >>> print(words.target, words.speakers)
    ['no' 'yes'] ['ann' 'ann']
    """
    root = check_folder(folder)
    find_speaker = speaker_finder(speaker_pattern)
    files = set(filter(is_audio_name, walk(root)))
    recordings = set(audio_by_stem(sorted(files)).values())
    warn_left_out(files - recordings, "each has a namesake in another format, which is loaded")
    classes = _files_by_class(root, sorted(recordings))
    loose = classes.pop("", {})
    if loose and not classes:
        raise ValueError(
            f"The audio lies directly in {root}. Move it into a subfolder for each class."
        )
    warn_left_out(loose.values(), "they are in no class's subfolder")
    if not classes:
        raise ValueError(f"There is no audio below {root}. Expected files like CLASS/take.wav.")
    if categories is not None:
        names = [categories] if isinstance(categories, str) else list(categories)
        wanted = [compose(str(name)) for name in names]
        if not wanted or not set(wanted) <= set(classes):
            raise ValueError(f"categories must be among {list(classes)[:50]}; got {names!r}.")
        classes = {label: classes[label] for label in wanted}
    utterances = [
        Utterance(f"{label}/{name}", path, label, find_speaker(name, path))
        for label, members in classes.items()
        for name, path in members.items()
    ]
    return load_corpus(utterances, load_content, sample_rate, shuffle, random_state, return_X_y)


def _files_by_class(root: Path, files: Iterable[Path]) -> dict[str, dict[str, Path]]:
    """Each subfolder's audio by its path inside it; what is in no subfolder is under ""."""
    classes: dict[str, dict[str, Path]] = {}
    for path in files:
        # macOS stores "é" as two characters, which would not equal the "é" that users type.
        label, _, name = compose(path.relative_to(root).as_posix()).partition("/")
        classes.setdefault(label if name else "", {})[name or label] = path
    return classes
