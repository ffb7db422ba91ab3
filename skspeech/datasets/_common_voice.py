"""Mozilla Common Voice's layout."""

import csv
import re
from collections.abc import Iterable, Iterator
from itertools import compress
from pathlib import Path, PureWindowsPath
from typing import TypeAlias

from .._core.audio import is_audio_name, one_line
from .._core.params import check_flag
from .._core.spelling import compose
from .._core.text import line_error, read_lines
from .._core.types import FilePath, Seed
from ._bunch import Corpus, Utterance, corpus_parameters, load_corpus
from ._files import audio_by_stem, check_folder, report_skipped, scan_recordings, walk

_Row: TypeAlias = tuple[int, dict[str, str]]

_SEPARATORS = "\t,;"
# One with both a tab and a line end in it would be rows joined by two stray quotes.
_QUOTED_CELL = re.compile(r'(?<![^\t\n])("(?:[^"\t]|"")*+"|"(?:[^"\n]|"")*+")(?![^\t\n])')
_SURPLUS = "cells beyond the header"
_DETAILS = (
    *("up_votes", "down_votes", "age", "gender", "accent", "accents", "variant", "locale"),
    *("votes", "prompt"),
)
# Spontaneous speech has one table, other names for two columns, and a column for the subset.
_SPONTANEOUS_TABLE = "ss-corpus-"
_SPONTANEOUS_COLUMNS = {"audio_file": "path", "transcription": "sentence"}


@corpus_parameters
def load_common_voice(
    folder: FilePath,
    subset: str = "train",
    *,
    verify: bool = True,
    encoding: str | None = None,
    n_jobs: int | None = None,
    verbose: int = 0,
    load_content: bool = False,
    sample_rate: int | None = None,
    shuffle: bool = True,
    random_state: Seed = 0,
    return_X_y: bool = False,
) -> Corpus:
    """Load one language of Mozilla Common Voice, or any corpus in its layout, from a folder.

    A table with the columns ``path``, ``sentence`` and ``client_id`` lists the files in
    ``clips``. Spontaneous speech, with ``audios`` and ``ss-corpus-xx.tsv``, is read too. A row
    whose clip is missing or unreadable, or that has no sentence, is left out, with a warning,
    and listed in ``skipped``. Many releases mix rates, and need ``sample_rate``.

    Parameters
    ----------
    folder : str or path-like
        Holds ``clips`` and tables such as ``train.tsv``.
    subset : str, default="train"
        The table's name, such as "dev", "test" or "validated". For spontaneous speech, a value
        of the column ``split``, or "all".
    verify : bool, default=True
        Whether to decode each clip once, to find those that are damaged. It takes about
        three seconds for each hour of speech.
    encoding : str, optional
        Such as ``"cp1251"``, for a table that is not in UTF-8, UTF-16 or Latin-1.

    Returns
    -------
    Bunch
        ``data`` (Sequences of audio) and arrays of shape (n_utterances,): ``target`` (the
        sentences as typed), ``speakers``, ``ids`` and ``filenames``; and, as text, whichever of
        ``up_votes``, ``down_votes``, ``age``, ``gender``, ``accents``, ``variant``, ``locale``,
        ``votes`` and ``prompt`` the table has. ``skipped`` is a dict of each clip that is left
        out, and the reason.

    Examples
    --------
    >>> import numpy as np, pathlib, soundfile
    >>> from skspeech.datasets import load_common_voice
    >>> pathlib.Path("cy/clips").mkdir(parents=True)
    >>> soundfile.write("cy/clips/1.mp3", np.zeros(32000), 32000)
    >>> table = "client_id\\tpath\\tsentence\\nann\\t1.mp3\\tBore da!"
    >>> _ = pathlib.Path("cy/train.tsv").write_text(table)
    >>> welsh = load_common_voice("cy")
    >>> print(welsh.target, welsh.speakers)
    ['Bore da!'] ['ann']
    """
    root = check_folder(folder)
    table, rows = _read_subset(root, str(subset), encoding)
    files = walk(root / "clips" if (root / "clips").is_dir() else root)
    clips = {compose(stem.name): path for stem, path in audio_by_stem(files).items()}
    utterances: dict[str, Utterance] = {}
    names, skipped = {}, {}
    for number, row in rows:
        name, place = row["path"], f"{table.name}, line {number}"
        file = PureWindowsPath(compose(name))  # it takes either slash
        key = file.stem if is_audio_name(Path(file.name)) else file.name
        if row[_SURPLUS]:
            skipped[place] = "The row has more cells than the header."
        elif not name:
            skipped[place] = "The row names no clip."
        elif key in utterances:
            skipped[place] = f"{one_line(name)} is listed already."
        elif key not in clips:
            skipped[name] = f"There is no such clip ({place})."
        elif not (text := " ".join(row["sentence"].split())):
            skipped[name] = f"It has no sentence ({place})."
        else:
            speaker = (row["client_id"] or key) if "client_id" in row else None
            details = {column: row[column] for column in _DETAILS if column in row}
            utterances[key], names[key] = Utterance(key, clips[key], text, speaker, details), name
    if check_flag("verify", verify):
        scans = scan_recordings([each.audio for each in utterances.values()], n_jobs, verbose)
        for key, scan in zip(list(utterances), scans, strict=True):
            if isinstance(scan, str):
                skipped[names[key]] = scan
                del utterances[key]
    report_skipped(skipped, len(utterances), root)
    found = utterances.values()
    return load_corpus(
        found, load_content, sample_rate, shuffle, random_state, return_X_y, skipped=skipped
    )


def _read_subset(root: Path, subset: str, encoding: str | None) -> tuple[Path, Iterable[_Row]]:
    tables = sorted(path for path in root.iterdir() if path.suffix.lower() in (".tsv", ".csv"))
    for path in reversed(tables):
        if subset.lower() in (path.stem.lower(), path.name.lower()):
            return path, _read_rows(path, encoding)
    if len(whole := [path for path in tables if path.name.startswith(_SPONTANEOUS_TABLE)]) == 1:
        rows = list(_read_rows(whole[0], encoding))
        splits = [_plain(row.get("split", "")) or "all" for _, row in rows]
        if (wanted := subset.lower()) not in (known := sorted({"all", *splits})):
            raise ValueError(f"subset must be one of {known} for {whole[0]}; got {subset!r}.")
        return whole[0], compress(rows, (wanted in ("all", split) for split in splits))
    raise FileNotFoundError(
        f"{root} has no {subset}.tsv; its tables are {[path.name for path in tables[:20]]}. Pass "
        "the folder of one language, which holds clips or audios."
    )


def _read_rows(path: Path, encoding: str | None) -> Iterator[_Row]:
    """The number and the cells, by column, of each row below the header that is not empty."""
    lines = read_lines(path, keep_indent=True, encoding=encoding)
    header, separator, columns = _find_header(path, lines)
    numbered = list(lines)
    is_quoted = separator != "\t" or _is_quoted([header, *(line for _, line in numbered)])
    reader = csv.reader(
        (f"{line}\n" for _, line in numbered),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        strict=True,
    )
    first = 0
    try:
        for cells in reader:
            number, first = numbered[first][0], reader.line_num
            cells = [cell.strip() for cell in cells]
            if any(cells):
                row = dict(zip(columns, cells + [""] * len(columns), strict=False))
                yield number, row | {_SURPLUS: "".join(cells[len(columns) :])}
    except csv.Error as error:
        raise line_error(path, numbered[first][0], f"a quoted cell is damaged ({error}).") from None


def _find_header(path: Path, lines: Iterator[tuple[int, str]]) -> tuple[str, str, list[str]]:
    """The header's line, separator and columns. Lines above it are a title."""
    for _, line in lines:
        for separator in _SEPARATORS:
            columns = list(map(_plain, line.split(separator)))
            if _SPONTANEOUS_COLUMNS.keys() <= set(columns):
                columns = [_SPONTANEOUS_COLUMNS.get(column, column) for column in columns]
            if {"path", "sentence"} <= set(columns):
                return line, separator, columns
    raise ValueError(f"{path} has no header line with the columns 'path' and 'sentence'.")


def _plain(name: str) -> str:
    return "_".join(re.findall(r"\w+", name.lower()))


def _is_quoted(lines: list[str]) -> bool:
    """Whether a spreadsheet saved the table. In Common Voice's own, quotes are part of the text."""
    pieces = _QUOTED_CELL.split("\n".join(lines))
    cells, rest = pieces[1::2], "".join(pieces[::2])
    has_cause = any(re.search(r'["\t\n]', cell[1:-1]) for cell in cells)
    return '"' not in rest and ('"' in lines[0] or has_cause)
