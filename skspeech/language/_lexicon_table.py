"""Lexicons saved from a spreadsheet."""

import csv
import re
from itertools import dropwhile, takewhile
from reprlib import repr as short_repr
from typing import TypeAlias

from .._core.text import line_error
from .._core.types import FilePath
from ._phones import LONGEST_PHONE, is_annotation

_Line: TypeAlias = tuple[int, str]

_WORD_COLUMN = re.compile(r"words?|spelling|orthography", re.IGNORECASE)
_PHONE_COLUMN = re.compile(r"phone(me)?s|pron(unciations?)?|transcription", re.IGNORECASE)
_SEPARATORS = "\t,;"
_PHRASE_AND_TAB = re.compile(r"\S++( ++[^\W\d][^\s#]*+)++ *\t\s*+(?![#;]|//)")
_MAX_HEADER_LINES = 5
_SAMPLE_LINES = 100


def untabulate(path: FilePath, lines: list[_Line]) -> list[_Line]:
    """Rewrite the rows of a table as a word and its phones. Other lines stay as they are."""
    for index, line in enumerate(lines[:_MAX_HEADER_LINES]):
        for separator in _SEPARATORS:
            header = _cells(path, line, separator)
            word, phones = (_column(header, name) for name in (_WORD_COLUMN, _PHONE_COLUMN))
            if word is not None and phones is not None:
                stop = None if phones == len(header) - 1 else phones + 1
                return _rewrite(path, lines[index + 1 :], separator, word, slice(phones, stop))
    lines = [(number, line.lstrip()) for number, line in lines]
    sample = [line for _, line in lines[:_SAMPLE_LINES]]
    for separator in _SEPARATORS:
        word_last = re.compile(rf"[^\s{separator}]+( [^\s{separator}]+)+{separator}\w{{4,}}$")
        if 2 * sum(bool(word_last.match(line)) for line in sample) > len(sample):
            problem = "the phones seem to come first. Add a header that names 'phones' and 'word'."
            raise line_error(path, lines[0][0], problem)
        # CMUdict has a few words with a comma; a table has one after every word or phrase.
        gap = r" *\t\s*" if separator == "\t" else separator
        after_word = re.compile(
            rf"[^\s{separator}]+( *{separator}|( [^\s\d#;{separator}]+)+{gap}(?!//)[^\s#;])"
        )
        if 2 * sum(bool(after_word.match(line)) for line in sample) > len(sample):
            return _rewrite(path, lines, separator, 0, slice(1, None))
    for number, text in lines:
        if "\t" in text and (phrase := _PHRASE_AND_TAB.match(text)):
            problem = (
                f"{phrase[0].strip()[:80]!r} may be one headword, or a word and its first phones. "
                "Join a headword's words with '_', or put a tab after the word on every line."
            )
            raise line_error(path, number, problem)
    return lines


def _rewrite(
    path: FilePath, lines: list[_Line], separator: str, word: int, phones: slice
) -> list[_Line]:
    rewritten = []
    for number, line in lines:
        cells = _cells(path, (number, line), separator)
        if sum(map(bool, cells)) <= 1 or word >= len(cells):
            line = " ".join(cells).strip()
            if line.endswith('"') and line.count('"') == 1:
                problem = "a quoted cell has a line break. Give each pronunciation a row."
                raise line_error(path, number, problem)
        elif cells[word]:
            _check_one_pronunciation(path, number, cells[phones])
            # A phrase is one entry, but a line with only a comment in its other cells is no row.
            joint = " " if all(cell[:1] in "#" for cell in cells[phones]) else "_"
            line = " ".join([joint.join(cells[word].split()), *cells[phones]])
        else:
            raise line_error(path, number, "the row has no word.")
        if line:
            rewritten.append((number, line))
    return rewritten


def _check_one_pronunciation(path: FilePath, number: int, cells: list[str]) -> None:
    """Refuse a further column, such as a variant or a count, which would pass for phones."""
    if len(cells) < 2:
        return
    filled = takewhile(lambda cell: not cell.startswith("#"), filter(None, cells))
    cells = list(
        dropwhile(lambda cell: cell == "1" or all(map(is_annotation, cell.split())), filled)
    )
    no_phone = [
        cell for cell in cells if " " in cell or len(cell) > LONGEST_PHONE or cell.isdigit()
    ]
    if len(no_phone) > 1 and any(" " in cell for cell in no_phone):
        raise line_error(
            path,
            number,
            f"the columns {short_repr(cells)} cannot all be one pronunciation. Give each "
            "pronunciation a row, and name the columns in a header with 'word' and 'phones'.",
        )


def _cells(path: FilePath, line: _Line, separator: str) -> list[str]:
    number, text = line
    # A lone quotation mark is a word of CMUdict and a stress mark of X-SAMPA.
    if text.count('"') < 2 or not (f'"{separator}' in text or text.endswith('"')):
        return [cell.strip() for cell in text.split(separator)]
    try:
        cells = next(csv.reader([text], delimiter=separator, skipinitialspace=True))
    except csv.Error as error:
        raise line_error(path, number, f"{error}.") from None
    return [cell.strip() for cell in cells]


def _column(header: list[str], name: re.Pattern[str]) -> int | None:
    return next((index for index, cell in enumerate(header) if name.fullmatch(cell)), None)
