"""Kaldi's data directories."""

import re
from collections.abc import Collection
from os.path import isfile  # Path.is_file raises on an overlong name
from pathlib import Path

from .._core.audio import AudioSegment, file_duration, one_line
from .._core.text import line_error
from .._core.types import FilePath, Seed
from ._bunch import Corpus, Utterance, corpus_parameters, load_corpus
from ._files import MAX_OVERSHOOT, check_folder, read_table

_ARCHIVE_OFFSET = re.compile(r":[0-9]+$")
_CHANNELS = {"A": 0, "B": 1}


@corpus_parameters
def load_kaldi(
    folder: FilePath,
    *,
    audio_root: FilePath | None = None,
    load_content: bool = False,
    sample_rate: int | None = None,
    shuffle: bool = True,
    random_state: Seed = 0,
    return_X_y: bool = False,
) -> Corpus:
    """Load a Kaldi data directory.

    Reads ``wav.scp`` and, where they are there, ``text``, ``utt2spk`` and ``segments``.
    ``wav.scp`` must name files: a command in it is an error, and is never run. A fifth column
    in ``segments`` is the channel, counted from 0.

    Parameters
    ----------
    folder : str or path-like
        The directory, such as ``data/train``.
    audio_root : str or path-like, optional
        Where relative paths in ``wav.scp`` start. By default, the first of these that holds
        the audio: ``folder``, its parent, its grandparent (a recipe's folder) and the
        current directory.

    Returns
    -------
    Bunch
        ``data`` (Sequences of audio) and arrays of shape (n_utterances,): ``target``
        (transcripts; None without ``text``), ``speakers`` (None without ``utt2spk``), ``ids`` and
        ``filenames`` (paths; with ``segments``, :class:`~skspeech.io.AudioSegment`).

    Examples
    --------
    >>> import numpy as np, pathlib, soundfile
    >>> from skspeech.datasets import load_kaldi
    >>> soundfile.write("call.wav", np.zeros(16000), 8000)
    >>> _ = pathlib.Path("wav.scp").write_text("call call.wav")
    >>> _ = pathlib.Path("segments").write_text("turn1 call 0.5 1.5")
    >>> _ = pathlib.Path("text").write_text("turn1 hello there")
    >>> calls = load_kaldi(".")
    >>> print(calls.ids, calls.target, calls.data.lengths)
    ['turn1'] ['hello there'] [8000]
    """
    root = check_folder(folder)
    if not (root / "wav.scp").is_file():
        raise FileNotFoundError(f"{root} has no wav.scp. Pass a data directory, as data/train.")
    recordings = _read_recordings(root / "wav.scp", audio_root)
    has_segments = (root / "segments").exists()
    audio = _read_segments(root / "segments", recordings) if has_segments else recordings
    listing = "segments" if has_segments else "wav.scp"
    texts = _read_column(root / "text", audio, listing, one_word=False)
    speakers = _read_column(root / "utt2spk", audio, listing, one_word=True)
    utterances = [Utterance(key, audio[key], texts.get(key), speakers.get(key)) for key in audio]
    return load_corpus(utterances, load_content, sample_rate, shuffle, random_state, return_X_y)


def _read_recordings(path: Path, audio_root: FilePath | None) -> dict[str, Path]:
    table = read_table(path)
    for number, entry in table.values():
        if entry.endswith("|") or entry.startswith("|") or _ARCHIVE_OFFSET.search(entry):
            raise line_error(
                path,
                number,
                f"{entry[:200]!r} is a shell command or a place in an archive. Commands in data "
                "files are never run. Save the audio as files and list their paths instead.",
            )
        if not entry:
            raise line_error(path, number, "expected an id and a path, separated by a space.")
    if audio_root is None:
        roots = [*path.parent.resolve().joinpath(path.name).parents[:3], Path.cwd()]
    else:
        roots = [check_folder(audio_root)]
    # One root serves all lines, so that a missing file is never replaced by a namesake.
    relative = next((entry for _, entry in table.values() if not Path(entry).is_absolute()), "")
    root = next((root for root in roots if isfile(root / relative)), roots[0])  # noqa: PTH113
    for number, entry in table.values():
        if not isfile(root / entry):  # noqa: PTH113
            remedy = "Correct the path, or set audio_root to where relative paths start."
            raise line_error(
                path, number, f"there is no audio file {one_line(root / entry)}. {remedy}"
            )
    return {key: root / entry for key, (_, entry) in table.items()}


def _read_segments(path: Path, recordings: dict[str, Path]) -> dict[str, AudioSegment]:
    segments = {}
    latest: dict[str, tuple[float, int]] = {}
    for key, (number, entry) in read_table(path).items():
        try:
            recording, start, end, *rest = entry.split()
            channel = int(_CHANNELS.get(name, name)) if (name := " ".join(rest)) else None
            stop = None if float(end) == -1 else float(end)
            segments[key] = AudioSegment(str(recordings[recording]), float(start), stop, channel)
        except KeyError:
            problem = f"wav.scp has no recording {recording[:200]!r}."
            raise line_error(path, number, problem) from None
        except ValueError:
            expected = "expected an id, a recording, a start and a later end (or -1) in seconds"
            problem = f"{expected}, as 'turn1 call 0.5 1.5'; got {f'{key} {entry}'[:200]!r}."
            raise line_error(path, number, problem) from None
        latest[recording] = max(latest.get(recording, (0, 0)), (stop or float(start), number))
    for recording, (time, number) in latest.items():
        duration = file_duration(recordings[recording], at_least=time - MAX_OVERSHOOT)
        if time > duration + MAX_OVERSHOOT:
            problem = (
                f"the segment reaches {time:g} s, but {recordings[recording]} lasts {duration:g} "
                "s. Check that the times are in seconds, and that the file is whole."
            )
            raise line_error(path, number, problem)
    return segments


def _read_column(path: Path, ids: Collection[str], listing: str, one_word: bool) -> dict[str, str]:
    """Read an optional file that has a line for each utterance."""
    if not path.exists():
        return {}
    table = read_table(path)
    for key, (number, entry) in table.items():
        if key not in ids:
            raise line_error(path, number, f"{listing} has no utterance {key[:200]!r}.")
        if one_word and len(entry.split()) != 1:
            raise line_error(path, number, "expected an id and a speaker, with no further spaces.")
    if missing := [key for key in ids if key not in table]:
        raise ValueError(
            f"{path} lacks {len(missing)} of the utterances in {listing}, such as {missing[0]!r}. "
            f"Add their lines, or drop them from {listing}."
        )
    return {key: " ".join(entry.split()) for key, (_, entry) in table.items()}
