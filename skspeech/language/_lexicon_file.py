"""The lines of a pronunciation dictionary."""

import re
from collections import Counter
from itertools import chain, dropwhile, takewhile
from typing import TypeAlias

from .._core.text import line_error, read_lines
from .._core.types import FilePath
from ._lexicon_table import untabulate
from ._phones import LONGEST_PHONE, PROBABILITY, Entry, is_annotation

_Row: TypeAlias = tuple[int, tuple[str, ...]]

_COMMENT = re.compile(r"\s*(;;|##|//\s|[#;%](\s|$))")
_PUNCTUATED = re.compile(r"\S[,;] ")
_MAX_HEADER_LINES = 5


def read_entries(path: FilePath) -> list[Entry]:
    """The word and phones of each line."""
    lines = [each for each in read_lines(path, keep_indent=True) if not _COMMENT.match(each[1])]
    rows = [(number, _fields(line)) for number, line in untabulate(path, lines)]
    rows = _without_prose(rows)
    # Kaldi writes a probability of 1 without a point, and "1" is also a phone of X-SAMPA.
    has_probabilities = all(
        len(fields) > 1 and (fields[1] == "1" or PROBABILITY.fullmatch(fields[1]))
        for _, fields in rows
    )
    entries = []
    for number, (word, *phones) in rows:
        if has_probabilities or (phones and not phones[0][0].isalpha()):
            phones = list(dropwhile(is_annotation, phones[has_probabilities:]))
        if not phones:
            raise line_error(path, number, f"the word {word[:80]!r} has no phones after it.")
        if _PUNCTUATED.search(" ".join(phones)):
            problem = f"the phones of {word[:80]!r} are punctuated. Give each pronunciation a line."
            raise line_error(path, number, problem)
        entries.append((word, tuple(phones)))
    return entries


def _fields(line: str) -> tuple[str, ...]:
    fields = line.split()
    if "#" in line:
        fields[1:] = takewhile(lambda field: not field.startswith("#"), fields[1:])
    return tuple(fields)


def _without_prose(rows: list[_Row]) -> list[_Row]:
    """Drop a title, a header and comments such as ``#note``: their words are no phones."""
    uses = Counter(chain.from_iterable(fields[1:] for _, fields in rows))
    phones_are_short = 2 * sum(n for p, n in uses.items() if len(p) <= LONGEST_PHONE) > uses.total()

    def is_prose(fields: tuple[str, ...]) -> bool:
        word = fields[0].lower()
        if word[0] in "<[{+!" or (len(fields) == 2 and fields[1].lower().startswith(word)):
            return False  # a filler with a phone of its own, such as "<noise> NOISE"
        return phones_are_short and any(
            len(field) > LONGEST_PHONE and uses[field] == 1 and field.strip(".,:()").isalpha()
            for field in fields[1:]
        )

    head = rows[: min(_MAX_HEADER_LINES, len(rows) - 1)]
    n_head = len(list(takewhile(lambda row: is_prose(row[1]), head)))
    return [
        (number, fields)
        for number, fields in rows[n_head:]
        if not (fields[0][0] == "#" and (len(fields) == 1 or is_prose(fields)))
    ]
