"""``skspeech align``."""

import argparse
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from ..datasets import load_transcribed_folder
from ..io import doubt_table, phone_table, write_csv, write_textgrids
from ..language import Lexicon
from ..recognition import Alignment, make_aligner
from .terminal import ALL_WELL, SOME_FAILED, tell

_HIGHEST_RATE = 16000
_ENOUGH_SECONDS = 120
# Among many files a few right ones fall below 0.5, and those are only doubts.
_SURELY_WRONG = 0.25


def add_parser(commands: Any) -> argparse.ArgumentParser:
    command = commands.add_parser(
        "align",
        help="find when each word and phone of a folder's recordings is said",
        description="Train on the recordings in FOLDER and align them. Each needs a .txt, .lab or "
        ".TextGrid file of the same name. OUTPUT gets a TextGrid for each recording, phones.csv "
        "with a row for each phone, and doubtful.csv with the places to check.",
        epilog="The exit status is 0 if every recording was aligned, 1 if some were left out or "
        "do not match their transcripts, and 2 if the command had to stop.",
    )
    add = command.add_argument
    add("folder", metavar="FOLDER", type=Path, help="the recordings and their transcripts")
    add("output", metavar="OUTPUT", type=Path, help="a new or empty folder outside FOLDER")
    add("--lexicon", metavar="FILE", help="a pronouncing dictionary (default: letters as phones)")
    add("--language", metavar="CODE", help="such as en or de, to spell out numbers")
    add("-j", "--jobs", metavar="N", type=int, default=-1, help="cores to use (default: all)")
    add("--speaker-pattern", metavar="REGEX", help="finds the speaker in a path, as in '(.+?)_'")
    add("--tier", action="append", metavar="NAME", help="a TextGrid tier to read; may be repeated")
    add("--encoding", metavar="NAME", help="of the transcripts, such as cp1251 (default: detected)")
    add("-q", "--quiet", action="store_true", help="report only problems")
    return command


def run(options: argparse.Namespace) -> int:
    progress = (lambda _: None) if options.quiet else tell
    folder, output = options.folder, options.output
    _check_output(folder, output)
    lexicon = "letters" if options.lexicon in (None, "letters") else Lexicon(Path(options.lexicon))
    running = {"n_jobs": options.jobs, "verbose": int(sys.stderr.isatty() and not options.quiet)}

    progress(f"Reading {folder}")
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*`skipped` lists")  # they are listed at the end
        corpus = load_transcribed_folder(
            folder,
            speaker_pattern=options.speaker_pattern,
            tiers=options.tier,
            encoding=options.encoding,
            shuffle=False,
            **running,
        )
    output.mkdir(parents=True, exist_ok=True)
    seconds = np.sum(corpus.ends - corpus.starts)
    if seconds < _ENOUGH_SECONDS:
        tell(f"Warning: {seconds:.0f} s of audio is little to learn from, so times will be rough.")
    aligner = make_aligner(
        lexicon=lexicon,
        language=options.language,
        # A few narrow-band recordings should not cost all the others their high frequencies.
        sample_rate=min(_HIGHEST_RATE, int(np.quantile(corpus.sample_rates, 0.1, method="lower"))),
        **running,
    )
    n_recordings = len(set(corpus.recordings))
    progress(f"Training on {n_recordings} recording(s), {seconds / 60:.1f} minutes")
    frames, decoder = aligner[:-1].fit_transform(corpus.data), aligner[-1]
    decoder.fit(frames, corpus.target)
    progress("Aligning")
    alignments = decoder.align(frames, corpus.target)

    write_textgrids(output, alignments, corpus)
    write_csv(output / "phones.csv", phone_table(alignments, corpus))
    write_csv(output / "doubtful.csv", doubts := doubt_table(alignments, corpus))
    if lexicon != "letters" and (guesses := decoder.guessed_words_):
        write_csv(output / "guessed.csv", {"word": guesses.keys(), "phones": guesses.values()})
        progress(f"The lexicon lacks {len(guesses)} word(s); see {output / 'guessed.csv'}")
    progress(f"Wrote {n_recordings} TextGrid(s) and phones.csv to {output}")
    failures = {name: f"left out. {reason}" for name, reason in corpus.skipped.items()}
    least = 0.5 if np.median([each.confidence for each in alignments]) < 0.5 else _SURELY_WRONG
    failures |= {each.id: problem for each in alignments if (problem := _failure(each, least))}
    for name, problem in failures.items():
        tell(f"{name}: {problem}")
    if least > _SURELY_WRONG and seconds < _ENOUGH_SECONDS:
        tell("With so little speech even a right transcript may not be confirmed. Add recordings.")
    if n_doubtful := len(set(doubts["recording"])):
        progress(f"{n_doubtful} file(s) have places to check; see {output / 'doubtful.csv'}")
    return SOME_FAILED if failures else ALL_WELL


def _check_output(folder: Path, output: Path) -> None:
    """Nothing is ever replaced: neither the input nor TextGrids that someone has corrected."""
    if output.resolve().is_relative_to(folder.resolve()):
        raise ValueError(f"OUTPUT must lie outside {folder}, or it would be read as transcripts.")
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise ValueError(f"{output} is already there. Name a new or empty folder.")


def _failure(alignment: Alignment, least_confidence: float) -> str | None:
    """Why an utterance's times are of no use, if that is so."""
    if len(alignment.unspoken) > len(alignment.words) or alignment.confidence < least_confidence:
        return alignment.error or "most of its transcript does not seem to be said."
    return None
