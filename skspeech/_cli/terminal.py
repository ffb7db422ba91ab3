"""What every subcommand tells the terminal."""

import sys

ALL_WELL, SOME_FAILED, STOPPED, INTERRUPTED = 0, 1, 2, 130


def printable(text: str) -> str:
    """Names and words come from files, so control characters must not reach the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr)
