"""What every subcommand tells the terminal."""

import sys

ALL_WELL, SOME_FAILED, STOPPED, INTERRUPTED = 0, 1, 2, 130


def tell(message: str) -> None:
    """Names and words come from files, so control characters must not reach the terminal."""
    shown = (each if each.isprintable() or each == "\n" else ascii(each)[1:-1] for each in message)
    print("".join(shown), file=sys.stderr)
