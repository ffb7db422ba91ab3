"""The text of an ARPA file, as arrays."""

import re
from array import array
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np

from .._core.text import line_error, read_blocks
from .._core.types import Array, FilePath
from ._arpa_scan import Scanner
from ._trie import LN_10, MARKS, MAX_ORDER

_Line: TypeAlias = tuple[int, str]

_COUNT = re.compile(r"ngram\s*([0-9]{1,9})\s*=\s*([0-9]{1,18})", re.IGNORECASE)
_HEADING = re.compile(r"\\([0-9]{1,9})-grams\s*:?", re.IGNORECASE)
_IRSTLM = re.compile(r"[iq]ARPA( [0-9 ]+)?$")
# Other tools split at ASCII white space only, so their words may hold a no-break space.
_FIELD = re.compile(r"[^ \t]+")
_LOG10_OF_MISSING_MARKS = (-100.0, -99.0, 0.0)
_RUN = 4096
_LARGEST_LOG10 = 999
# Some tools round a probability of 1 to slightly more.
_LARGEST_LOG10_PROBABILITY = 1e-3


class Section(NamedTuple):
    """The n-grams of one order, in the file's sequence, with natural logs."""

    words: Array
    log_probs: Array
    backoffs: Array
    line_numbers: Array


class _Lines:
    """The lines that are not blank: one at a time with their numbers, or scanned in runs."""

    def __init__(self, path: FilePath, encoding: str | None) -> None:
        self._blocks = read_blocks(path, encoding)
        self._block, self._position, self._number = b"", 0, 1
        self.last_number = 1

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> _Line:
        while self._has_more():
            start, self._position = self._position, self._block.index(b"\n", self._position) + 1
            self._number += 1
            if line := self._block[start : self._position].strip():
                self.last_number = self._number - 1
                return self.last_number, line.decode()
        raise StopIteration

    def scan(self, scanner: Scanner, order: int) -> Section | None:
        """The next lines that the scanner can read, in log10."""
        if not self._has_more():
            return None
        words, log_probs, backoffs = np.empty((_RUN, order), np.int32), *np.empty((2, _RUN))
        n, self._position = scanner.scan(self._block, self._position, words, log_probs, backoffs)
        if n == 0:
            return None
        self._number += n
        self.last_number = self._number - 1
        numbers = np.arange(self._number - n, self._number, dtype=np.int64)
        return Section(words[:n], log_probs[:n], backoffs[:n], numbers)

    def _has_more(self) -> bool:
        if self._position == len(self._block):
            self._number, text = next(self._blocks, (self._number, ""))
            self._block, self._position = text.encode(), 0
        return bool(self._block)


def read_sections(path: FilePath, encoding: str | None) -> tuple[list[str], list[Section]]:
    """The vocabulary, and a section for each order up to the highest that has n-grams."""
    lines = _Lines(path, encoding)
    counts, (number, line) = _read_header(path, lines)
    ids: dict[str, int] = {}
    sections, scanner = [], None
    for order, count in enumerate(counts, start=1):
        heading = _HEADING.fullmatch(line)
        if heading and int(heading[1]) == order:
            find = ids.__getitem__ if order > 1 else lambda word: ids.setdefault(word, len(ids))
            section, (number, line) = _read_section(path, lines, order, find, scanner)
        elif count:
            raise line_error(path, number, f"expected \\{order}-grams: but found {line[:80]!r}.")
        else:
            section = _to_section(path, order, *_empty_columns())
        if len(section.words) != count:
            raise line_error(
                path,
                number,
                f"{len(section.words)} {order}-grams end here, but the header says {count}. "
                "If the file was edited on purpose, correct the header.",
            )
        if order == 1:
            vocabulary, section = _put_marks_first(ids, section)
            scanner = Scanner([word.encode() for word in ids], list(ids.values()))
        sections.append(section)
    if line.lower() != "\\end\\":
        raise line_error(path, number, f"expected \\end\\ but found {line[:80]!r}.")
    while not len(sections[-1].words):
        sections.pop()
    return vocabulary, sections


def _read_header(path: FilePath, lines: Iterator[_Line]) -> tuple[list[int], _Line]:
    for number, line in lines:
        if _IRSTLM.match(line):
            raise line_error(
                path,
                number,
                f"this is IRSTLM's {line[:5]} format, whose numbers are not those of an ARPA "
                "file. Convert it with: compile-lm --text=yes IN OUT",
            )
        if line.lower() == "\\data\\":
            break
    else:
        raise ValueError(f"{path} has no \\data\\ line, so it is not an ARPA language model.")
    counts: list[int] = []
    for number, line in lines:
        if line[0] == "#":
            continue
        if line[0] == "\\" and counts and counts[0]:
            return counts, (number, line)
        order = len(counts) + 1
        if not (match := _COUNT.fullmatch(line)) or int(match[1]) != order:
            raise line_error(path, number, f"expected 'ngram {order}=COUNT', not {line[:80]!r}.")
        if order > MAX_ORDER:
            raise line_error(path, number, f"orders above {MAX_ORDER} are not supported.")
        counts.append(int(match[2]))
        if not counts[0]:
            raise line_error(path, number, "the model has no words.")
    raise _truncated(path, number)


def _read_section(
    path: FilePath, lines: _Lines, order: int, find: Callable[[str], int], scanner: Scanner | None
) -> tuple[Section, _Line]:
    """Read up to the next heading, and return that too."""
    columns = words, log_probs, backoffs, numbers = _empty_columns()
    while True:
        # The scanner takes runs of ordinary lines. What it leaves, errors included, comes here.
        while scanner and (run := lines.scan(scanner, order)):
            for column, values in zip(columns, run, strict=True):
                column.frombytes(values.tobytes())
        number, line = next(lines, (lines.last_number, ""))
        if not line:
            raise _truncated(path, number)
        if line[0] == "\\":
            return _to_section(path, order, *columns), (number, line)
        if line[0] == "#":
            continue
        fields = _FIELD.findall(line)
        try:
            backoffs.append(float(fields.pop()) if len(fields) == order + 2 else 0.0)
            log_probs.append(float(fields.pop(0)))
            if len(fields) != order:
                raise ValueError
            words.extend(map(find, fields))
        except ValueError:
            raise line_error(
                path,
                number,
                f"expected a log10 probability such as -1.5, {order} word(s) and perhaps a "
                f"back-off weight, but found {line[:80]!r}.",
            ) from None
        except KeyError as error:
            word = error.args[0][:80]
            raise line_error(path, number, f"{word!r} is not among the 1-grams.") from None
        numbers.append(number)


def _empty_columns() -> tuple[Any, ...]:
    return array("i"), array("d"), array("d"), array("q")


def _to_section(path: FilePath, order: int, *columns: Any) -> Section:
    words, log_probs, backoffs, numbers = map(np.asarray, columns)
    for name, values, limit in (
        ("probability", log_probs, _LARGEST_LOG10_PROBABILITY),
        ("back-off weight", backoffs, _LARGEST_LOG10),
    ):
        if not (values <= limit).all():
            row = np.argmin(values <= limit)
            raise line_error(path, numbers[row], f"{values[row]:g} is not the log10 of a {name}.")
    logs = (
        (LN_10 * values.clip(min=-_LARGEST_LOG10)).astype(np.float32)
        for values in (log_probs.clip(max=0), backoffs)
    )
    return Section(words.reshape(-1, order), next(logs), next(logs), numbers)


def _put_marks_first(ids: dict[str, int], unigrams: Section) -> tuple[list[str], Section]:
    """Renumber ``ids`` in place, and supply the marks that the file lacks."""
    spellings = [mark if mark in ids or mark.upper() not in ids else mark.upper() for mark in MARKS]
    absent = [index for index, mark in enumerate(spellings) if mark not in ids]
    in_file = list(ids)
    vocabulary = [*MARKS, *(word for word in in_file if word not in spellings)]
    ids.update((word, index) for index, word in enumerate(vocabulary))
    ids.update((mark, index) for index, mark in enumerate(spellings))
    renumbered = np.array([ids[word] for word in in_file], dtype=np.int32)
    return vocabulary, Section(
        np.append(renumbered[unigrams.words], absent).astype(np.int32)[:, None],
        np.append(unigrams.log_probs, LN_10 * np.array(_LOG10_OF_MISSING_MARKS)[absent]),
        np.append(unigrams.backoffs, np.zeros(len(absent))),
        np.append(unigrams.line_numbers, np.zeros(len(absent), dtype=np.int64)),
    )


def _truncated(path: FilePath, number: int) -> ValueError:
    return line_error(path, number, "the file ends here, before \\end\\. It is truncated.")
