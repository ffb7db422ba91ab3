"""LibriSpeech's layout."""

from .._core.text import line_error
from .._core.types import FilePath, Seed
from ._bunch import Corpus, Utterance, corpus_parameters, load_corpus
from ._files import audio_by_stem, check_folder, read_table, walk, warn_left_out


@corpus_parameters
def load_librispeech(
    folder: FilePath,
    subset: str | None = None,
    *,
    load_content: bool = False,
    sample_rate: int | None = None,
    shuffle: bool = True,
    random_state: Seed = 0,
    return_X_y: bool = False,
) -> Corpus:
    """Load LibriSpeech, or any corpus in its layout, from a folder.

    Each ``*.trans.txt`` has lines of an id and its words, beside audio files named by those ids.

    Parameters
    ----------
    folder : str or path-like
        The corpus, or any part of it.
    subset : str, optional
        A folder in it, such as "dev-clean". By default everything below ``folder`` is loaded.

    Returns
    -------
    Bunch
        ``data`` (Sequences of audio) and arrays of shape (n_utterances,): ``target``
        (transcripts, in the corpus's letter case), ``speakers``, ``ids`` and ``filenames``.

    Examples
    --------
    >>> import numpy as np, pathlib, soundfile
    >>> from skspeech.datasets import load_librispeech
    >>> chapter = pathlib.Path("LibriSpeech/dev-clean/84/121")
    >>> chapter.mkdir(parents=True)
    >>> soundfile.write(chapter / "84-121-0000.flac", np.zeros(16000), 16000)
    >>> _ = (chapter / "84-121.trans.txt").write_text("84-121-0000 GOOD MORNING")
    >>> dev = load_librispeech("LibriSpeech", "dev-clean")
    >>> print(dev.target, dev.speakers)
    ['GOOD MORNING'] ['84']
    """
    root = check_folder(folder)
    if subset is not None:
        subsets = sorted(path.name for path in root.iterdir() if path.is_dir())
        if not (root / str(subset)).is_dir():
            raise ValueError(f"{root} has no subset {subset!r}. Its folders are {subsets[:20]}.")
        root /= str(subset)
    files = list(walk(root))
    audio = audio_by_stem(files)
    utterances: dict[str, Utterance] = {}
    for path in files:
        if not path.name.lower().endswith(".trans.txt"):
            continue
        for key, (number, words) in read_table(path).items():
            if (recording := audio.get(path.parent / key)) is None:
                problem = f"no audio file beside it is named {key!r}. Restore it or drop the line."
                raise line_error(path, number, problem)
            if key in utterances:
                problem = f"{key!r} is also in {utterances[key].audio.parent}. Load one subset."
                raise line_error(path, number, problem)
            utterances[key] = Utterance(key, recording, " ".join(words.split()), key.split("-")[0])
    if not utterances:
        raise ValueError(f"There is no *.trans.txt file below {root}. Check the folder.")
    rows = utterances.values()
    unlisted = set(audio.values()) - {row.audio for row in rows}
    warn_left_out(unlisted, "no *.trans.txt beside them has their lines")
    return load_corpus(rows, load_content, sample_rate, shuffle, random_state, return_X_y)
