"""Tables as CSV files that a spreadsheet opens safely."""

import csv
from collections.abc import Iterable, Mapping
from io import StringIO
from typing import Any

import numpy as np

from .._core.text import check_output_path, write_text
from .._core.types import FilePath

_FORMULA_SIGNS = ("=", "+", "-", "@")


def write_csv(path: FilePath, table: Mapping[str, Iterable[Any]]) -> None:
    """Write a table as a CSV file whose text stays text in a spreadsheet.

    The file is UTF-8 with a byte-order mark, which Excel needs for any script but English.
    Text that a spreadsheet would run as a formula, such as ``=A1`` or ``-ing``, gets an
    apostrophe in front. A sign that stands alone, as SAMPA's ``@`` does, is left as it is.

    Parameters
    ----------
    path : str or path-like
        The file to write.
    table : dict of str to array-like
        Columns of one length, by name, as :func:`phone_table` gives them.

    Examples
    --------
    >>> from pathlib import Path
    >>> from skspeech.io import write_csv
    >>> write_csv("words.csv", {"word": ["go", "-ing"], "start": [0.25, 0.5]})
    >>> print(Path("words.csv").read_text("utf-8-sig"), end="")
    "word","start"
    "go",0.25
    "'-ing",0.5
    """
    check_output_path("write_csv", path)
    rows = [list(table), *zip(*(table[name] for name in table), strict=True)]
    text = StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n")
    writer.writerows(map(_cell, row) for row in rows)
    # A file's name may hold bytes that are not text.
    write_text(path, ["\ufeff", text.getvalue().encode(errors="backslashreplace").decode()])


def _cell(value: Any) -> Any:
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or isinstance(value, int | float):
        return value
    bare = str(value).strip()
    return f"'{value}" if len(bare) > 1 and bare.startswith(_FORMULA_SIGNS) else str(value)
