"""Run a Python program, unedited, with its NumPy code accelerated."""

import atexit
import os
import sys
from typing import TYPE_CHECKING

from .._profile import Barrier, Recorder, Task, Totals

if TYPE_CHECKING:
    import argparse

_USAGE = "pyvcl run [--package NAME] [--report] (SCRIPT | -m MODULE) [ARGS ...]"


def _parser() -> "argparse.ArgumentParser":
    import argparse  # It and its first parser take several milliseconds.

    parser = argparse.ArgumentParser("pyvcl run", _USAGE, __doc__, allow_abbrev=False)
    parser.add_argument(
        "--package",
        action="append",
        default=[],
        metavar="NAME",
        help="accelerate this installed package too; may be repeated",
    )
    parser.add_argument(
        "--report", action="store_true", help="at the end, say where the time went, by line"
    )
    parser.add_argument("-m", dest="module", metavar="MODULE", help="run a module, as python -m")
    parser.add_argument("script", nargs="?", metavar="SCRIPT", help="a file, folder or zip file")
    return parser


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """Our own words, up to the script or module, and the program's, which argparse must not see."""
    place = 0
    while place < len(words) and words[place].startswith("-") and words[place] != "-":
        word = words[place]
        place += 2 if word in ("--package", "-m", "--") else 1
        if word == "--" or word.startswith("-m"):
            return words[:place], words[place:]
    return words[: place + 1], words[place + 1 :]


class _Report(Recorder):
    def __init__(self) -> None:
        super().__init__()
        self._totals, self._process = Totals(), os.getpid()

    def _add(self, entry: Task | Barrier) -> None:
        self._totals.add(entry)

    def show(self) -> None:
        if os.getpid() == self._process:
            print(f"pyvcl: {self._totals.report(self._elapsed)}", file=sys.stderr)


def run_program(words: list[str]) -> None:
    from .._accelerate import entries, program

    if words and not words[0].startswith("-"):
        program.run(words[0], words[1:], is_module=False, packages=frozenset())
        return
    ours, arguments = _split(words)
    parser = _parser()
    options = parser.parse_args(ours)
    if options.module is None and options.script is None:
        parser.error("name a script, or a module with -m")
    try:
        packages = entries.package_names(options.package)
    except ValueError as error:
        parser.error(str(error))
    if options.report:
        atexit.register(_Report().__enter__().show)
    target = options.script if options.module is None else options.module
    program.run(target, arguments, is_module=options.module is not None, packages=packages)
