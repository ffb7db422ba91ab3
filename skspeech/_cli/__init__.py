"""The ``skspeech`` command. Each subcommand is a module with ``add_parser`` and ``run``."""

import argparse
import warnings
from collections.abc import Sequence

from .._version import __version__
from . import align, compare, transcribe
from .terminal import INTERRUPTED, STOPPED, tell


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command with these arguments, or the program's own, and return its exit status."""
    parser = argparse.ArgumentParser(prog="skspeech")
    parser.add_argument("--version", action="version", version=__version__)
    commands = parser.add_subparsers(required=True, dest="command", metavar="COMMAND")
    for module in (compare, transcribe, align):
        module.add_parser(commands).set_defaults(run=module.run)
    options = parser.parse_args(arguments)
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
        try:
            return options.run(options)
        except (ImportError, OSError, ValueError) as error:
            tell(f"skspeech {options.command}: {error}")
            return STOPPED
        except KeyboardInterrupt:
            return INTERRUPTED
