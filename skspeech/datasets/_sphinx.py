"""SphinxTrain's layout."""

import re
from collections import defaultdict, deque
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from .._core.text import line_error, read_lines
from .._core.types import FilePath, Seed
from ._bunch import Corpus, Utterance, corpus_parameters, load_corpus
from ._files import audio_by_stem, check_folder, index_lines, walk

_SILENCES = frozenset({"<s>", "</s>", "<sil>"})
_SUFFIXES = {"lexicon": (".dic", ".dict"), "language_model": (".lm", ".lm.gz", ".arpa", ".ug.lm")}
_PRONUNCIATION_NUMBER = re.compile(r"(?<=.)\([0-9]+\)$")


@corpus_parameters
def load_sphinx(
    folder: FilePath,
    subset: str = "train",
    *,
    load_content: bool = True,
    sample_rate: int | None = None,
    shuffle: bool = True,
    random_state: Seed = 0,
    return_X_y: bool = False,
) -> Corpus:
    """Load a corpus in CMU SphinxTrain's layout, such as AN4.

    ``etc/NAME_SUBSET.fileids`` lists recordings below ``wav/``, and
    ``etc/NAME_SUBSET.transcription`` has lines like ``<s> GO </s> (id)``. Sentence marks, the
    words of ``etc/NAME.filler`` and pronunciation numbers are left out of the transcripts. A
    recording's folder names its speaker. The two files must list the same recordings.

    Parameters
    ----------
    folder : str or path-like
        Holds ``etc`` and ``wav``.
    subset : str, default="train"
        Usually "train" or "test".

    Returns
    -------
    Bunch
        ``data`` (Sequences of audio); arrays of shape (n_utterances,): ``target``
        (transcripts), ``speakers`` (None unless every recording is in a subfolder), ``ids`` and
        ``filenames``; and the paths ``lexicon`` and ``language_model``, each None if absent.

    Examples
    --------
    >>> import numpy as np, os, pathlib, soundfile
    >>> from skspeech.datasets import load_sphinx
    >>> os.makedirs("toy/wav/ann"); os.makedirs("toy/etc")
    >>> soundfile.write("toy/wav/ann/a1.wav", np.zeros(16000), 16000)
    >>> _ = pathlib.Path("toy/etc/toy_train.fileids").write_text("ann/a1")
    >>> _ = pathlib.Path("toy/etc/toy_train.transcription").write_text("<s> GO ON </s> (a1)")
    >>> train = load_sphinx("toy", "train")
    >>> print(train.target, train.speakers, train.ids)
    ['GO ON'] ['ann'] ['a1']
    """
    root = check_folder(folder)
    listing = _find_listing(root, subset)
    name = listing.name.removesuffix(f"_{subset}.fileids")
    rows = _utterances(root, listing, _fillers(listing.with_name(f"{name}.filler")))
    files = {key: _first_file(listing.parent, name, ends) for key, ends in _SUFFIXES.items()}
    return load_corpus(rows, load_content, sample_rate, shuffle, random_state, return_X_y, **files)


def _find_listing(root: Path, subset: str) -> Path:
    listings = sorted(root.glob("etc/[!.]*.fileids"))
    found = [path for path in listings if path.name.endswith(f"_{subset}.fileids")]
    if len(found) != 1:
        raise ValueError(
            f"Expected one etc/NAME_{subset}.fileids in {root}, but the lists there are "
            f"{[path.name for path in listings]}. Check the folder and the subset."
        )
    return found[0]


def _first_file(folder: Path, name: str, suffixes: tuple[str, ...]) -> str | None:
    paths = (folder / (name + suffix) for suffix in suffixes)
    return next((str(path) for path in paths if path.is_file()), None)


def _fillers(path: Path) -> frozenset[str]:
    return _SILENCES | {line.split()[0] for _, line in (read_lines(path) if path.is_file() else ())}


def _utterances(root: Path, listing: Path, fillers: frozenset[str]) -> Iterator[Utterance]:
    lines = ((number, line.replace("\\", "/"), None) for number, line in read_lines(listing))
    numbers = {PurePosixPath(key): row[0] for key, row in index_lines(listing, lines).items()}
    audio = audio_by_stem(walk(check_folder(root / "wav")))
    for file, number in numbers.items():
        if root / "wav" / file not in audio:
            problem = f"there is no audio file {root / 'wav' / file}.wav (or .flac, .sph, ...)."
            raise line_error(listing, number, f"{problem} Restore it or drop the line.")
    transcripts = _transcripts(listing.with_suffix(".transcription"), list(numbers), fillers)
    names_are_unique = len({file.name for file in numbers}) == len(numbers)
    has_speakers = all(file.parent.name for file in numbers)
    for file, transcript in zip(numbers, transcripts, strict=True):
        key = file.name if names_are_unique else str(file)
        speaker = file.parent.name if has_speakers else None
        yield Utterance(key, audio[root / "wav" / file], transcript, speaker)


def _transcripts(path: Path, files: list[PurePosixPath], fillers: frozenset[str]) -> list[str]:
    """The words of each file. Lines that share a name are taken in the order of the files."""
    unused: dict[str, deque[tuple[int, str]]] = defaultdict(deque)
    for number, line in read_lines(path):
        text, bracket, key = line.rpartition("(")
        if not (bracket and key.endswith(")")):
            raise line_error(path, number, "expected WORDS (id), with the id in brackets last.")
        words = (_PRONUNCIATION_NUMBER.sub("", word) for word in text.split())
        kept = (word for word in words if word not in fillers and word.lower() not in _SILENCES)
        unused[key[:-1].strip().replace("\\", "/")].append((number, " ".join(kept)))
    transcripts = []
    for file in files:
        keys = ("/".join(file.parts[first:]) for first in range(len(file.parts)))
        if (lines := next(filter(None, map(unused.get, keys)), None)) is None:
            raise ValueError(f"{path} has no line that ends in ({file.name}), for {file}. Add one.")
        transcripts.append(lines.popleft()[1])
    for key, lines in unused.items():
        if lines:
            raise line_error(
                path,
                lines[0][0],
                f"there are more lines for ({key[:80]}) than recordings in {path.stem}.fileids. "
                "List the recording there, or drop this line.",
            )
    return transcripts
