"""``skspeech compare``."""

import argparse
import csv
import io
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from .._core.sequences import Sequences
from .._core.spelling import compose
from .._core.text import read_text
from ..datasets import load_transcribed_folder
from ..datasets._files import audio_by_stem, check_folder, scan_recordings, walk
from ..datasets._sidecars import TRANSCRIPT_SUFFIXES
from ..frontends import (
    CochlearTransformer,
    EfferentTransformer,
    FilterbankTransformer,
    MFCCTransformer,
    PitchTransformer,
    PLPTransformer,
    PretrainedTransformer,
)
from ..language import normalize_text
from ..model_selection import compare_features
from ..plotting import ComparisonDisplay
from ..plotting._figures import pyplot
from ..preprocessing import FrameUnion, FrameWise
from .terminal import ALL_WELL, SOME_FAILED, printable, tell

_SPEECH_RATE = 16000


def add_parser(commands: Any) -> argparse.ArgumentParser:
    command = commands.add_parser(
        "compare",
        help="find which features suit a folder's recordings",
        description="Cross-validate front ends on the recordings in FOLDER, and say which to use. "
        "By default they predict the transcripts, if most recordings have one beside them, or "
        "else the subfolders' names. They are tested on new voices if the speakers are known: "
        "from CLASS/SPEAKER/take.wav, from a column 'speaker', or from --speaker. A pattern is a "
        "regular expression whose one group is sought in the path below FOLDER, or below the "
        "subfolder if that is the class.",
        epilog="The exit status is 0 if every recording was used, 1 if some were left out, and 2 "
        "if the command had to stop.",
    )
    add = command.add_argument
    add("folder", metavar="FOLDER", type=Path, help="the recordings, at any depth")
    add("--table", metavar="CSV", type=Path, help="a row for each recording, with a column 'path'")
    add("--target", help="what to predict: a column, or else a pattern such as '(.+?)_'")
    add("--speaker", "--speaker-pattern", help="who speaks: a column, or else a pattern")
    add("--numbers", action="store_true", help="the target is a quantity, not a class")
    add("--pretrained", action="append", default=[], metavar="MODEL", help="also try this encoder")
    add("--memory", metavar="FOLDER", help="keep the features here for the next run")
    add("--figure", metavar="FILE", type=Path, help="draw the result, as PNG, SVG or PDF")
    return command


def run(options: argparse.Namespace, running: dict[str, Any]) -> int:
    if options.figure:
        pyplot()  # its lack should show before the work
    X, y, rates, skipped = read_corpus(options, running)
    if not options.quiet:
        tell(f"{len(y)} recordings\nTargets: {_listed(y)}\nSpeakers: {_listed(X.speakers)}")
    # A few narrow-band recordings should not cost all the others their high frequencies.
    front_ends = candidates(int(np.quantile(rates, 0.1, method="lower")), options.memory)
    rate = front_ends["MFCC"].sample_rate
    for model in options.pretrained:
        front_ends[model] = PretrainedTransformer(model, sample_rate=rate, memory=options.memory)
    result = compare_features(front_ends, X, y, **running)
    code = " ".join(repr(front_ends[result.best]).split())
    print(printable(f"{result}\n\n{result.best} is {code}"))
    if X.speakers is None:
        tell("If several recordings share a voice, say who speaks with --speaker.")
    for name, problem in skipped.items():
        tell(f"{name}: left out. {problem}")
    if options.figure:
        ComparisonDisplay.from_cv_results(result).figure_.savefig(options.figure, dpi=150)
    return SOME_FAILED if skipped else ALL_WELL


def candidates(audio_rate: int, memory: str | None = None) -> dict[str, Any]:
    """The front ends that are worth a try on any task."""
    shared: dict[str, Any] = {"sample_rate": min(audio_rate, _SPEECH_RATE), "memory": memory}
    bands = FilterbankTransformer(**shared)
    with_pitch = FrameUnion([("bands", bands), ("pitch", PitchTransformer(**shared))])
    found = {
        "MFCC": MFCCTransformer(**shared),
        "PLP": PLPTransformer(**shared),
        "Filterbank": bands,
        "Filterbank + pitch": make_pipeline(with_pitch, FrameWise(StandardScaler())),
        "Cochlea": CochlearTransformer(compression="power", **shared),
        "Efferent": EfferentTransformer(output="spectrum", **shared),
    }
    if audio_rate > _SPEECH_RATE:
        whole = FilterbankTransformer(n_bands=40, sample_rate=audio_rate, memory=memory)
        found[f"Filterbank at {audio_rate / 1000:g} kHz"] = whole
    return found


def read_corpus(options: argparse.Namespace, running: dict[str, Any]) -> tuple[Any, Any, Any, Any]:
    """X, y, each recording's sample rate, and why any file is left out."""
    root = check_folder(options.folder)
    files = list(walk(root))
    audio = audio_by_stem(files)
    texts = {path.with_suffix("") for path in files if path.suffix.lower() in TRANSCRIPT_SUFFIXES}
    if not (options.table or options.target) and 2 * len(texts & audio.keys()) > len(audio):
        corpus = load_transcribed_folder(root, speaker_pattern=options.speaker, **running)
        words = [normalize_text(text) for text in corpus.target]
        return corpus.data, words, corpus.sample_rates, corpus.skipped
    rows = _read_table(root, options) if options.table else _read_names(root, audio, options)
    skipped = {path: "It has no target or no speaker." for path in rows if "" in rows[path]}
    paths = sorted(rows.keys() - skipped.keys())
    scans = dict(zip(paths, scan_recordings(paths, **running), strict=True))
    skipped |= {path: scan for path, scan in scans.items() if isinstance(scan, str)}
    rates = {path: scan.sample_rate for path, scan in scans.items() if not isinstance(scan, str)}
    if not rates:
        first = "".join(f" {path}: {why}" for path, why in list(skipped.items())[:1])
        raise ValueError(
            f"No recording in {root} can be used.{first} Put each class in a subfolder, or give "
            "--target or --table."
        )
    y, speakers = zip(*(rows[path] for path in rates), strict=True)
    for values in (set(y), set(speakers) - {None}):
        for value in values:
            if (plain := value.lower().rstrip(".")) != value and plain in values:
                tell(f"Warning: {value!r} and {plain!r} count as two. Is one of them mistyped?")
    X = Sequences(rates.keys(), speakers=None if None in speakers else speakers)
    return X, np.array(y, float if options.numbers else str), list(rates.values()), skipped


def _read_names(
    root: Path, audio: dict[Path, Path], options: argparse.Namespace
) -> dict[Path, Any]:
    """Each file's target and speaker: "" if it lacks one, and None if no speaker is sought."""
    names = {path: compose(path.relative_to(root).as_posix()) for path in audio.values()}
    is_nested = not options.target and all(name.count("/") != 1 for name in names.values())
    speaker = options.speaker or ("(.+?)/" if is_nested else None)
    return {
        path: (
            _search(options.target or "(.+?)/", name),
            speaker and _search(speaker, name if options.target else name.partition("/")[2]),
        )
        for path, name in names.items()
    }


def _search(pattern: str, name: str) -> str:
    with suppress(re.error):
        if re.compile(pattern).groups == 1:
            return (found[1] or "") if (found := re.search(pattern, name)) else ""
    raise ValueError(
        "Without --table, --target and --speaker must be regular expressions with one group, such "
        f"as '(.+?)_'; got {pattern!r}."
    )


def _read_table(root: Path, options: argparse.Namespace) -> dict[Path, Any]:
    text = read_text(options.table).lstrip("\n") or "\n"
    try:
        delimiter = max(",;\t", key=text.partition("\n")[0].count)
        table = csv.reader(
            io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True
        )
        header, *rows = ([cell.strip() for cell in row] for row in table)
    except csv.Error as error:
        raise ValueError(f"{options.table} is no CSV table: {error}.") from None
    columns = [compose(name).lower() for name in header]
    speaker = options.speaker or ("speaker" if "speaker" in columns else None)
    wanted = [compose(name).lower() for name in ("path", options.target, speaker) if name]
    if not options.target or not set(wanted) <= set(columns):
        raise ValueError(
            f"{options.table} must have a column 'path', and those that --target and --speaker "
            f"name. It has {header}."
        )
    found = {}
    for row in filter(any, rows):
        name, *cells = (dict(zip(columns, row, strict=False)).get(each, "") for each in wanted)
        if (path := root / name.replace("\\", "/")) in found:
            raise ValueError(f"{options.table} has two rows for {name!r}. Keep one.")
        found[path] = [*map(compose, cells), None][:2]
    return found


def _listed(values: Any) -> str:
    distinct = np.unique([] if values is None else values)
    shown = ", ".join(repr(str(each)[:24]) for each in distinct[:4])
    return f"{len(distinct)}, such as {shown}" if shown else "unknown"
