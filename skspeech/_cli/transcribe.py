"""``skspeech transcribe``."""

import argparse
import os
from collections import Counter
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm

from .._core.audio.sources import is_audio_name
from .._core.parallel import parallel_map
from .._core.sequences import Sequences
from .._core.text import read_lines, write_text
from ..datasets._files import walk
from ..io import read_jsgf, write_subtitles
from ..language import Grammar
from ..recognition import PretrainedDecoder
from ..recognition._language_models import is_jsgf
from .terminal import ALL_WELL, SOME_FAILED, printable, tell

_FORMATS = ("txt", "srt", "vtt")


def add_parser(commands: Any) -> argparse.ArgumentParser:
    command = commands.add_parser(
        "transcribe",
        help="write down what recordings say, with a pretrained model",
        description="Print what each recording says, or write it as text or subtitles. This needs "
        "the extra skspeech[pretrained], and downloads the model on first use.",
        epilog="No file is ever replaced. The exit status is 0 if every recording was "
        "transcribed, 1 if some could not be read, and 2 if the command had to stop.",
    )
    add, language = command.add_argument, command.add_mutually_exclusive_group().add_argument
    add("files", metavar="FILE", type=Path, nargs="+", help="audio or video, or a folder of audio")
    add("-o", "--output", type=Path, help="a folder; for one FILE also a .txt, .srt or .vtt file")
    add("--format", choices=_FORMATS, help="write such files to OUTPUT (default: this folder)")
    add(
        "--model", default=PretrainedDecoder().model, help="a CTC checkpoint (default: %(default)s)"
    )
    add("--adapter", metavar="CODE", help="the language of an MMS checkpoint, such as fra")
    language("--grammar", metavar="FILE", type=Path, help="JSGF, or a phrase on each line")
    language("--language-model", metavar="FILE", type=Path, help="an n-gram model in ARPA format")
    add("--language", metavar="CODE", help="such as en or de, to spell out a grammar's numbers")
    add("--device", default="cpu", help="where the network runs, such as cuda (default: cpu)")
    return command


def run(options: argparse.Namespace, running: dict[str, Any]) -> int:
    files = list(dict.fromkeys(each for path in options.files for each in _recordings(path)))
    if options.language and not options.grammar:
        raise ValueError("--language is for a grammar's numbers. --model chooses the language.")
    targets = _targets(files, options.output, options.format)
    decoder = PretrainedDecoder(
        options.model,
        options.language_model or _grammar(options.grammar, options.language),
        adapter=options.adapter,
        device=options.device,
        **running if len(files) == 1 else {"verbose": running["verbose"]},
    )
    # A fault of the model stops the command, and is not blamed on each file.
    decoder.predict(Sequences([np.zeros(1600)], 16000))
    transcribe = partial(_transcribe, decoder, len(files) > 1)
    results = parallel_map(transcribe, files, targets, description="Files", **running)
    return ALL_WELL if all(results) else SOME_FAILED


def _recordings(path: Path) -> list[Path]:
    if not path.exists():
        raise FileNotFoundError(f"There is no file {path}.")
    if not (found := list(filter(is_audio_name, walk(path))) if path.is_dir() else [path]):
        raise ValueError(f"The folder {path} holds no audio files.")
    return found


def _targets(files: list[Path], output: Path | None, kind: str | None) -> list[Any]:
    """Where each file's words go. Subfolders are kept, so that equal names stay apart."""
    if output in (None, Path("-")) and kind is None:
        return [None] * len(files)
    if (
        output is not None
        and (named := output.suffix[1:].lower()).isalpha()
        and not output.is_dir()
    ):
        if len(files) > 1 or named not in _FORMATS or kind not in (None, named):
            raise ValueError(
                f"{output} must be a folder, or for one recording a file of its format."
            )
        targets = [output]
    else:
        paths = [Path(os.path.abspath(file)) for file in files]  # noqa: PTH100 (links stay)
        root, suffix = os.path.commonpath([path.parent for path in paths]), f".{kind or 'txt'}"
        targets = [Path(output or "", path.relative_to(root)).with_suffix(suffix) for path in paths]
    for target, count in Counter(targets).items():
        if count > 1 or target.exists():
            problem = "would be written for two recordings" if count > 1 else "is already there"
            raise ValueError(f"{target} {problem}. Rename it, or choose another --output.")
    return targets


def _grammar(path: Path | None, language: str | None) -> Grammar | None:
    if path is None:
        return None
    lines = [line for _, line in read_lines(path)]
    if is_jsgf(path) or any(each.startswith("#JSGF") for each in lines):
        return read_jsgf(path, language=language)
    return Grammar(lines, language=language)


def _transcribe(
    decoder: PretrainedDecoder, is_named: bool, file: Path, target: Path | None
) -> bool:
    """Each result is given at once, so that an interruption loses none."""
    try:
        [heard] = decoder.decode([file])
    except (OSError, ValueError) as error:
        tell(f"{file}: {error}")
        return False
    if target is None:
        name = printable(str(file)).replace("\n", "\\n")
        tqdm.write(f"{name}\t" * is_named + printable(heard.text) + "\n", end="")
        return True
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.suffix.lower() == ".txt":
        write_text(target, [heard.text, "\n"])
    else:
        write_subtitles(target, heard)
    return True
