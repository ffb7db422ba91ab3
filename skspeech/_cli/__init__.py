"""The ``skspeech`` command. Each subcommand is a module with ``add_parser`` and ``run``."""

import argparse
import sys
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
        (command := module.add_parser(commands)).set_defaults(run=module.run)
        add = command.add_argument
        add("-j", "--jobs", metavar="N", type=int, default=-1, help="cores to use (default: all)")
        add("-q", "--quiet", action="store_true", help="report only results and problems")
    options = parser.parse_args(arguments)
    running = {"n_jobs": options.jobs, "verbose": int(sys.stderr.isatty() and not options.quiet)}
    with warnings.catch_warnings():
        warnings.showwarning = lambda message, *_, **__: tell(f"Warning: {message}")
        try:
            return options.run(options, running)
        except (ImportError, OSError, ValueError) as error:
            tell(f"skspeech {options.command}: {error}")
            return STOPPED
        except KeyboardInterrupt:
            return INTERRUPTED
