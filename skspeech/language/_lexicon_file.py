"""The lines of a pronunciation dictionary."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import chain
from typing import TypeAlias

from .._core.text import line_error, read_lines
from .._core.types import FilePath
from ._lexicon_table import untabulate
from ._phones import LONGEST_PHONE, PROBABILITY, Entry, is_annotation, is_arpabet

_Row: TypeAlias = tuple[int, tuple[str, ...]]

_COMMENT = re.compile(r"\s*(;;|##|//\s|[#;%](\s|$))")
_PUNCTUATED = re.compile(r"\S[,;] ")
_INLINE_COMMENT = re.compile(r"\s(#|;+\s|//\s|\((?=[^()]*\w{4})[^()]*\)\s*$)")
_BRACKETED = re.compile(r"(^| )\(\w")
# The Montreal Forced Aligner gives a pronunciation's probability and three figures for pauses.
_MOST_NUMBERS = 4
_SAMPA_SIGN = re.compile(r"[@{}\\`&?]|^[2-9]")

_HTK_ESCAPE = re.compile(r"((?:\\[0-3][0-7]{2})+)|\\(.)")
_HTK_QUOTED = re.compile(r"""(["'])((?:\\.|(?!\1)[^\\])+)\1(?=\s)""")
# CMUdict and Kaldi have words such as "QUOTE and 'n', so quotes alone prove nothing.
_HTK_SIGN = re.compile(r"""\S*\\(["']|[0-3][0-7]{2})|"[^"]+"\s|'[^\s"]*"\S*'\s|\S+\s+\[\S*\]\s""")


def read_entries(path: FilePath, encoding: str | None) -> list[Entry]:
    """The word and phones of each line."""
    lines = read_lines(path, keep_indent=True, encoding=encoding)
    table = untabulate(path, [each for each in lines if not _COMMENT.match(each[1])])
    is_htk = any(_HTK_SIGN.match(line) for _, line in table)
    rows = [(number, _htk_fields(line) if is_htk else _fields(line)) for number, line in table]
    entries = []
    for number, (word, *phones) in _without_numbers(path, _without_prose(path, rows)):
        if phones and not phones[0][0].isalpha():
            phones = _unwrapped(" ".join(phones)).split()
        if not phones:
            problem = "has no phones after it. Give them with spaces between."
            raise line_error(path, number, f"the word {word[:80]!r} {problem}")
        if "(" in (text := " ".join(phones)) and _BRACKETED.search(text):
            problem = "hold brackets. Put '#' before a note, and give each pronunciation a line."
            raise line_error(path, number, f"the phones of {word[:80]!r} {problem}")
        if _PUNCTUATED.search(text):
            problem = "are punctuated. Give each pronunciation a line, with spaces between phones."
            raise line_error(path, number, f"the phones of {word[:80]!r} {problem}")
        entries.append((word, tuple(phones)))
    return entries


def _fields(line: str) -> tuple[str, ...]:
    if comment := _INLINE_COMMENT.search(line):
        line = line[: comment.start()]
    return tuple(line.split())


def _htk_fields(line: str) -> tuple[str, ...]:
    """HTK may quote a word, escape a character, or give its bytes in octal."""

    def unescape(match: re.Match[str]) -> str:
        if match[2]:
            return match[2]
        data = bytes(int(code, 8) for code in match[1].split("\\")[1:])
        return data.decode(errors="ignore") or data.decode("latin-1")

    word, *phones = _fields(line)
    if quoted := _HTK_QUOTED.match(line):
        word, phones = quoted[2], list(_fields("word" + line[quoted.end() :])[1:])
    return "_".join(_HTK_ESCAPE.sub(unescape, word).split()) or "_", *phones


def _unwrapped(phones: str) -> str:
    """Spaced phones without the slashes, brackets or quotes around them all."""
    inner = phones[1:-1]
    is_wrapped = phones[0] + phones[-1] in ("//", "[]", '""') and phones[-1] not in inner
    return inner if is_wrapped and (" " in inner or len(inner) <= 2) else phones


def _without_numbers(path: FilePath, rows: list[_Row]) -> Iterator[_Row]:
    """Drop the probabilities and HTK's output symbol, which stand between word and phones.

    A probability of 1 is often written without a point, and "1" is also a phone of X-SAMPA.
    """
    counts = [_count_numbers(fields) for _, fields in rows]
    if not any(counts):
        yield from rows
        return
    phones = {p for (_, fields), n in zip(rows, counts, strict=True) for p in fields[1 + n :]}
    may_be_phone = "1" in phones or any(map(_SAMPA_SIGN.search, phones))
    n_weighted = sum(
        any(map(_is_number, fields[1 : 1 + n])) for (_, fields), n in zip(rows, counts, strict=True)
    )
    has_decimals = any(PROBABILITY.fullmatch(field) for _, fields in rows for field in fields[1:3])
    for (number, fields), count in zip(rows, counts, strict=True):
        if may_be_phone and "1" in fields[1 : 1 + count]:
            first = fields.index("1", 1)
            if count >= _MOST_NUMBERS:
                count = _MOST_NUMBERS
            elif n_weighted == len(rows):
                count = first if first == 1 or not _is_number(fields[first - 1]) else first - 1
            elif first == 1 and has_decimals:
                problem = "1 may be a probability or a phone. Give every line a probability."
                raise line_error(path, number, problem)
            else:
                count = first - 1
        yield number, (fields[0], *fields[1 + count :])


def _count_numbers(fields: tuple[str, ...]) -> int:
    count = 0
    for field in fields[1:]:
        if field[0].isalpha() or not (
            is_annotation(field) or field == "1" or (count and field == "0")
        ):
            break
        count += 1
    return count


def _is_number(field: str) -> bool:
    return field[0] != "["


def _without_prose(path: FilePath, rows: list[_Row]) -> list[_Row]:
    """Drop comments such as ``#note``. Nothing marks a title, so a likely one is an error."""
    uses = Counter(chain.from_iterable(fields[1:] for _, fields in rows))
    phones_are_short = 2 * sum(n for p, n in uses.items() if len(p) <= LONGEST_PHONE) > uses.total()
    has_known_phones = is_arpabet(phone for phone in uses if len(phone) <= LONGEST_PHONE)

    def is_prose(fields: tuple[str, ...]) -> bool:
        word, *rest = fields
        long = [
            field
            for field in rest
            if len(field) > LONGEST_PHONE
            and uses[field] == 1
            and field.strip(".,:()").isalpha()
            and field.lower() not in word.lower()
            and (len(rest) > 1 or not field.lower().startswith(word.lower()))
        ]
        # Not so a filler with a phone of its own, such as "<cough> noise" or "COUGH NOISE".
        return (
            phones_are_short
            and (
                word[0] == "#"
                or word[0].isupper()
                or (has_known_phones and len(rest) > 1 and word[0].islower())
            )
            and (len(long) > 1 or not all(map(str.isupper, long)))
        )

    rows = [
        (number, fields)
        for number, fields in rows
        if not (fields[0][0] == "#" and (len(fields) == 1 or is_prose(fields)))
    ]
    if len(rows) > 1 and is_prose(rows[0][1]):
        problem = (
            f"{' '.join(rows[0][1])[:80]!r} may be a title or an entry. Put '#' and a space before "
            "a title or a note; move an entry further down."
        )
        raise line_error(path, rows[0][0], problem)
    return rows
