"""``skspeech align``."""

import argparse
import warnings
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.pipeline import Pipeline

from .._core.spans import Span
from ..datasets import load_transcribed_folder
from ..datasets._bunch import load_corpus
from ..datasets._transcribed import read_pairs
from ..io import doubt_table, phone_table, write_csv, write_subtitles, write_textgrids
from ..recognition import Alignment, PretrainedDecoder, align, save_aligner, train_aligner
from .terminal import ALL_WELL, SOME_FAILED, printable, tell

_HIGHEST_RATE = 16000
_FORMATS = ("textgrid", "srt", "vtt")
# Among many files a few right ones fall below 0.5, and those are only doubts.
_SURELY_WRONG = 0.25


def add_parser(commands: Any) -> argparse.ArgumentParser:
    command = commands.add_parser(
        "align",
        help="find when each word and phone of some recordings is said",
        usage="%(prog)s [options] FOLDER OUTPUT\n       %(prog)s [options] AUDIO TEXT [OUTPUT]",
        description="Align the recordings in FOLDER, each with a .txt, .lab or .TextGrid file of "
        "the same name, or one AUDIO file with such a TEXT file. OUTPUT is a new or empty folder. "
        "It gets a TextGrid for each recording, phones.csv with a row for each phone, and "
        "doubtful.csv with the places to check. For one recording it may be a .TextGrid, .srt or "
        ".vtt file, and without it the words' times are printed. English needs --language en; any "
        "other language needs a few minutes of speech to learn from, or --model.",
        epilog="No file is ever replaced. The exit status is 0 if every recording was aligned, 1 "
        "if some were left out or do not match their transcripts, and 2 if it had to stop.",
    )
    add = command.add_argument
    add("source", metavar="FOLDER or AUDIO", type=Path, help="the recordings")
    add("paths", metavar="[TEXT] OUTPUT", type=Path, nargs="+", help="the transcript and results")
    add("--language", metavar="CODE", help="such as de, to spell out numbers; en has an aligner")
    add("--lexicon", metavar="FILE", help="a pronouncing dictionary (default: English, or letters)")
    add("--keep-stress", action="store_true", help="keep the digits of ARPAbet's vowels, as in AH0")
    add("--model", help="a file from --save-model, or a CTC checkpoint to start from")
    add("--adapter", metavar="CODE", help="the language of an MMS checkpoint, such as fra")
    add("--save-model", metavar="FILE", type=Path, help="keep the aligner for --model")
    add("--format", choices=_FORMATS, type=str.lower, help="srt or vtt adds subtitles to OUTPUT")
    add("--speaker-pattern", metavar="REGEX", help="finds the speaker in a path, as in '(.+?)_'")
    add("--tier", action="append", metavar="NAME", help="a TextGrid tier to read; may be repeated")
    add("--encoding", metavar="NAME", help="of the transcripts, such as cp1251 (default: detected)")
    return command


def run(options: argparse.Namespace, running: dict[str, Any]) -> int:
    progress = (lambda _: None) if options.quiet else tell
    source, text, output, is_one_file = _check_paths(options)
    progress(f"Reading {source}")
    corpus, model = _read(source, text, options, running), options.model
    if options.adapter:
        model = PretrainedDecoder(model, language=options.language, adapter=options.adapter)
        model.set_params(**running)
    n_recordings, minutes = len(set(corpus.recordings)), np.sum(corpus.ends - corpus.starts) / 60
    progress(f"Preparing an aligner for {n_recordings} recording(s), {minutes:.1f} minutes")
    aligner = train_aligner(
        corpus.data,
        corpus.target,
        language=options.language,
        model=model,
        lexicon=options.lexicon,
        keep_stress=options.keep_stress,
        # A few narrow-band recordings should not cost all the others their high frequencies.
        sample_rate=min(_HIGHEST_RATE, int(np.quantile(corpus.sample_rates, 0.1, method="lower"))),
        **running,
    )
    decoder = aligner[-1] if isinstance(aligner, Pipeline) else None
    if decoder is None and (options.save_model or options.lexicon):
        tell("With so little speech the checkpoint aligns alone: by letters, and nothing is saved.")
    progress("Aligning")
    alignments = align(aligner, corpus.data, corpus.target)
    doubts = doubt_table(alignments, corpus)

    if output is None or is_one_file:
        _write_one(output, alignments, corpus)
        for problem, start in zip(doubts["problem"], doubts["start"], strict=True):
            progress(f"Check at {start:.2f} s: {problem}")
    else:
        write_textgrids(output, alignments, corpus)
        write_csv(output / "phones.csv", phone_table(alignments, corpus))
        write_csv(output / "doubtful.csv", doubts)
        if options.format in ("srt", "vtt"):
            for name, words in _words(alignments, corpus).items():
                write_subtitles((output / name).with_suffix(f".{options.format}"), words)
        if decoder and not decoder.uses_letters_ and (guesses := decoder.guessed_words_):
            write_csv(output / "guessed.csv", {"word": guesses.keys(), "phones": guesses.values()})
            progress(f"The lexicon lacks {len(guesses)} word(s); see {output / 'guessed.csv'}")
        progress(f"Wrote {n_recordings} TextGrid(s) and phones.csv to {output}")
        if n_doubtful := len(set(doubts["recording"])):
            progress(f"{n_doubtful} file(s) have places to check; see {output / 'doubtful.csv'}")
    if options.save_model and decoder:
        save_aligner(aligner, options.save_model)
    failures = {name: f"left out. {reason}" for name, reason in corpus.skipped.items()}
    least = 0.5 if np.median([each.confidence for each in alignments]) < 0.5 else _SURELY_WRONG
    failures |= {each.id: problem for each in alignments if (problem := _failure(each, least))}
    for name, problem in failures.items():
        tell(f"{name}: {problem}")
    return SOME_FAILED if failures else ALL_WELL


def _check_paths(options: argparse.Namespace) -> tuple[Path, Path | None, Path | None, bool]:
    """The recordings, the text, the output and whether that is a file.

    Nothing is ever replaced: neither the input nor TextGrids that someone has corrected.
    """
    source, rest = options.source, list(options.paths)
    if not source.exists():
        raise FileNotFoundError(f"{source} does not exist. Check the path.")
    text = rest.pop(0) if not source.is_dir() else None
    if len(rest) > 1 or not (text.is_file() if text else rest):
        problem = f"There is no file {text}. " * bool(text and not text.is_file())
        raise ValueError(f"{problem}Give FOLDER OUTPUT, or AUDIO TEXT [OUTPUT].")
    output = rest[0] if rest else None
    kind = output.suffix[1:].lower() if output else None
    if (is_file := kind in _FORMATS) and (text is None or options.format not in (None, kind)):
        raise ValueError(f"{output} can take only one recording, as {kind}. Name a folder.")
    if output is None and options.format:
        raise ValueError("--format needs an OUTPUT to write to.")
    if output and output.resolve().is_relative_to(source.resolve()):
        raise ValueError(f"OUTPUT must lie outside {source}, or it would be read as transcripts.")
    if output and output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise ValueError(f"{output} is already there. Name a new file, or a new or empty folder.")
    if options.save_model and options.save_model.exists():
        raise ValueError(f"{options.save_model} is already there. Give --save-model a new name.")
    if options.adapter and not options.model:
        raise ValueError("--adapter needs an MMS checkpoint as --model.")
    for path in filter(None, (output, options.save_model)):
        path.parent.mkdir(parents=True, exist_ok=True)
    return source, text, output, is_file


def _read(source: Path, text: Path | None, options: argparse.Namespace, running: Any) -> Any:
    how = {"speaker_pattern": options.speaker_pattern, "tiers": options.tier, **running}
    how["encoding"] = options.encoding
    if text is None:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*`skipped` lists")  # they are listed at the end
            return load_transcribed_folder(source, shuffle=False, **how)
    skipped: dict[str, str] = {}
    if not (found := read_pairs(source.parent, {source.name: text.absolute()}, skipped, **how)):
        raise ValueError(f"{source}: {' '.join(skipped.values())}")
    return load_corpus(found, False, None, False, None, False, skipped=skipped)


def _write_one(output: Path | None, alignments: Sequence[Alignment], corpus: Any) -> None:
    [words] = _words(alignments, corpus).values()
    if output is None:
        for word in words:
            print(f"{word.start:.2f}\t{word.end:.2f}\t{printable(word.label)}")
    elif output.suffix.lower() == ".textgrid":
        named = {**corpus, "recordings": [output.name] * len(alignments)}
        write_textgrids(output.parent, alignments, named)
    else:
        write_subtitles(output, words)


def _words(alignments: Sequence[Alignment], corpus: Any) -> dict[str, list[Span]]:
    """Each recording's words, on its own time axis."""
    words: dict[str, list[Span]] = defaultdict(list)
    for name, at, found in zip(corpus.recordings, corpus.starts, alignments, strict=True):
        words[name] += [Span(each.label, at + each.start, at + each.end) for each in found.words]
    return words


def _failure(alignment: Alignment, least_confidence: float) -> str | None:
    """Why an utterance's times are of no use, if that is so."""
    if len(alignment.unspoken) > len(alignment.words) or alignment.confidence < least_confidence:
        return alignment.error or "most of its transcript does not seem to be said."
    return None
