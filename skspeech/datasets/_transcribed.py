"""A folder of recordings, each with its transcript beside it."""

import os
import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import numpy as np

from .._core.audio import AudioSegment, channel_energies, is_audio_name
from .._core.spelling import compose
from .._core.types import FilePath, Seed
from ._bunch import Corpus, Utterance, corpus_parameters, load_corpus
from ._files import (
    MAX_OVERSHOOT,
    SHORTEST,
    Recording,
    audio_by_stem,
    check_folder,
    report_skipped,
    scan_recordings,
    speaker_finder,
    walk,
)
from ._sidecars import TRANSCRIPT_SUFFIXES, Stretch, read_transcript

_ABOUT_THE_CORPUS = re.compile(r"read ?_?me|licen[cs]e|copying|credits|notes", re.IGNORECASE)
# A speaker has a channel if the others hold under this share of its energy, which is 6 dB less.
_CROSSTALK = 0.25


@corpus_parameters
def load_transcribed_folder(
    folder: FilePath,
    *,
    speaker_pattern: str | None = None,
    tiers: str | Iterable[str] | None = None,
    encoding: str | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    load_content: bool = False,
    sample_rate: int | None = None,
    shuffle: bool = True,
    random_state: Seed = 0,
    return_X_y: bool = False,
) -> Corpus:
    """Load recordings that each have a transcript of the same name beside them.

    A ``.lab`` or ``.txt`` file holds what is said in the whole recording. In a ``.TextGrid``, or
    a ``.txt`` file of Audacity's labels, each interval that has text is an utterance. A speaker
    who has a tier and a channel is read from that channel. Every recording is decoded to check
    it. A file that cannot be used is left out, with a warning, and listed in ``skipped``.

    Parameters
    ----------
    folder : str or path-like
        Holds ``SPEAKER/take.wav`` and ``SPEAKER/take.txt``, at any depth, with audio in any
        format that :func:`~skspeech.io.read_audio` reads.
    speaker_pattern : str, optional
        A regular expression whose one group finds the speaker in a file's path below ``folder``:
        ``"(.+?)_"`` for ``ann_01.wav``. By default the speaker is the name of a TextGrid's
        tier, unless that is a word such as "text" or "words"; or else the first folder in
        which the recordings' paths differ.
    tiers : str or list of str, optional
        The TextGrid tiers to read. By default each tier is a speaker, except those that annotate
        another, as "phones" does. A file in which that is unclear is left out, with a list of
        its tiers. A tier called "words" is cut into utterances at pauses of a second.
    encoding : str, optional
        Such as ``"cp1251"``, for transcripts that are not in UTF-8, UTF-16 or Latin-1.

    Returns
    -------
    Bunch
        data : Sequences
            The audio of each utterance.
        target : ndarray of shape (n_utterances,)
            The text as typed, on one line.
        speakers : ndarray of shape (n_utterances,) or None
            None if nothing tells them apart.
        ids, recordings : ndarray of shape (n_utterances,)
            Each utterance's unique name, and its recording's path below ``folder``.
        starts, ends : ndarray of shape (n_utterances,)
            Where the utterance lies in its recording, in seconds.
        recording_durations, sample_rates : ndarray of shape (n_utterances,)
            The whole recording's length in seconds, and its own rate in Hz.
        filenames : ndarray of shape (n_utterances,)
            The full path, or an :class:`~skspeech.io.AudioSegment`.
        skipped : dict of str to str
            The path below ``folder`` of each file that is left out, and the reason.

    Examples
    --------
    >>> import numpy as np, pathlib, soundfile
    >>> from skspeech.datasets import load_transcribed_folder
    >>> pathlib.Path("stories/ann").mkdir(parents=True)
    >>> soundfile.write("stories/ann/fox.wav", np.zeros(32000), 16000)
    >>> _ = pathlib.Path("stories/ann/fox.txt").write_text("Once, there was a fox.")
    >>> stories = load_transcribed_folder("stories")
    >>> print(stories.target, stories.speakers, stories.recordings, stories.ends)
    ['Once, there was a fox.'] ['ann'] ['ann/fox.wav'] [2.]
    """
    root = check_folder(folder)
    skipped: dict[str, str] = {}
    pairs = _pair_files(root, skipped)
    utterances = read_pairs(root, pairs, skipped, speaker_pattern, tiers, encoding, n_jobs, verbose)
    report_skipped(skipped, len(utterances), root)
    skipped = dict(sorted(skipped.items()))
    return load_corpus(
        utterances, load_content, sample_rate, shuffle, random_state, return_X_y, skipped=skipped
    )


def read_pairs(
    root: Path,
    pairs: dict[str, Path],
    skipped: dict[str, str],
    speaker_pattern: str | None,
    tiers: str | Iterable[str] | None,
    encoding: str | None,
    n_jobs: int | None,
    verbose: int,
) -> list[Utterance]:
    """The utterances of these recordings and their transcripts. Others are added to ``skipped``."""
    find_speaker = speaker_finder(speaker_pattern)
    wanted = None if tiers is None else [tiers] if isinstance(tiers, str) else list(tiers)
    texts = {}
    for name, path in pairs.items():
        try:
            texts[name] = read_transcript(root / path, wanted, encoding)
        except (OSError, ValueError) as error:
            skipped[name] = str(error)
    scans = scan_recordings([root / name for name in texts], n_jobs, verbose)
    folder_speakers = _speakers_by_folder(pairs)
    utterances = []
    for name, scan in zip(texts, scans, strict=True):
        if isinstance(scan, str):
            skipped[name] = scan
            continue
        named = find_speaker(compose(name), root / name)
        for utterance in _utterances(root, name, texts[name], scan, skipped):
            utterance.speaker = named or utterance.speaker or folder_speakers[name]
            utterances.append(utterance)
    if any(utterance.speaker for utterance in utterances):
        for utterance in utterances:  # those who are unknown must not pass for one person
            utterance.speaker = utterance.speaker or utterance.details["recordings"]
    return utterances


def _pair_files(root: Path, skipped: dict[str, str]) -> dict[str, Path]:
    """Each recording's transcript, both by their paths below the root."""
    files = [path.relative_to(root) for path in walk(root)]
    transcripts = sorted(
        (path for path in files if path.suffix.lower() in TRANSCRIPT_SUFFIXES),
        key=lambda path: -TRANSCRIPT_SUFFIXES.index(path.suffix.lower()),
    )
    exact = {path.with_suffix(""): path for path in transcripts}
    recordings = audio_by_stem(files)
    # A transcript with a recording of exactly its name belongs to no other.
    loose = {_loosely(stem): path for stem, path in exact.items() if stem not in recordings}
    pairs = {}
    for path in filter(is_audio_name, files):
        stem = path.with_suffix("")
        if recordings[stem] != path:
            skipped[path.as_posix()] = f"{recordings[stem].name} is loaded in its place."
        elif found := exact.get(stem) or loose.get(_loosely(stem)) or loose.get(_loosely(path)):
            pairs[path.as_posix()] = found
        else:
            skipped[path.as_posix()] = "It has no .lab, .txt or .TextGrid file of the same name."
    used = set(pairs.values())
    for path in loose.values():
        if path not in used and not _ABOUT_THE_CORPUS.match(path.name):
            skipped[path.as_posix()] = "It has no audio file of the same name."
    return pairs


def _loosely(path: Path) -> str:
    return compose(path.as_posix()).lower().strip()


def _speakers_by_folder(names: Collection[str]) -> dict[str, str | None]:
    """The first folder in which the paths differ; if they are all in one, that folder."""
    folders = {name: compose(name).split("/")[:-1] for name in names}
    depth = len(os.path.commonprefix(list(folders.values())))  # noqa: RUF071 (of lists)
    return {name: parts[: depth + 1][-1] if parts else None for name, parts in folders.items()}


def _channels(path: Path, stretches: list[Stretch]) -> dict[str | None, int]:
    """Each speaker's own channel: the one that is clearly loudest while only that one speaks."""
    speakers = list(dict.fromkeys(each.speaker or each.tier for each in stretches))
    times = np.unique([(each.start, each.end or 0) for each in stretches])
    if len(speakers) < 2 or (energies := channel_energies(path, times)) is None:
        return {}
    speaks = np.zeros((len(speakers), len(times) - 1), bool)
    for each in stretches:
        first, last = np.searchsorted(times, [each.start, each.end or 0])
        speaks[speakers.index(each.speaker or each.tier), first:last] = True
    alone, channels = speaks & (speaks.sum(axis=0) == 1), {}
    for speaker, own in zip(speakers, alone @ energies, strict=True):
        if np.sort(own)[-2] < _CROSSTALK * own.max():
            channels[speaker] = int(np.argmax(own))
    # Those who never speak alone have the channels that are left, in order, unless they are dead.
    unheard = np.flatnonzero(~alone.any(axis=1))
    left = sorted(set(range(energies.shape[1])) - set(channels.values()))
    if len(speakers) - len(channels) == len(unheard) == len(left):
        for index, channel, own in zip(unheard, left, speaks[unheard] @ energies, strict=True):
            if own[channel] > _CROSSTALK**2 * own.max():
                channels[speakers[index]] = channel
    return channels if len(set(channels.values())) > 1 else {}


def _utterances(
    root: Path, name: str, stretches: list[Stretch], recording: Recording, skipped: dict[str, str]
) -> Iterator[Utterance]:
    duration = recording.duration
    said = sorted((each for each in stretches if each.text), key=lambda each: each.start)
    latest = max(stretch.end or 0 for stretch in said)
    if latest > duration + MAX_OVERSHOOT:
        skipped[name] = f"Its transcript reaches {latest:g} s, but it lasts only {duration:g} s."
        return
    channels = _channels(root / name, stretches)
    for number, (text, start, stop, speaker, tier) in enumerate(said, start=1):
        end = duration if stop is None else min(stop, duration)
        if end - start < SHORTEST:
            skipped[f"{name}[{start}:{stop}]"] = "The interval is too short to hold speech."
            continue
        details = {
            "recordings": name,
            "starts": start,
            "ends": end,
            "recording_durations": duration,
            "sample_rates": recording.sample_rate,
        }
        if stop is None:
            yield Utterance(name, root / name, text, speaker, details)
        else:
            audio = AudioSegment(str(root / name), start, end, channels.get(speaker or tier))
            yield Utterance(f"{name}#{number:05}", audio, text, speaker, details)
