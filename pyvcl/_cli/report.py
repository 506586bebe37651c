"""What the subcommands share: their result, their progress bar, and the types of their options."""

import argparse
import math
import shutil
import sys
from collections.abc import Callable
from typing import Any, NamedTuple, Self

from .. import _core


class Report(NamedTuple):
    """`facts` is for --json and `text` for people. With an `error`, the command has failed."""

    facts: dict[str, Any]
    text: str
    error: str | None = None


class ProgressBar:
    """Draws on standard error: in place on a terminal, and elsewhere as a line for each step."""

    _WIDTH = 24

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        if sys.stderr.isatty():
            print("\r\033[K", end="", file=sys.stderr, flush=True)

    def show(self, done: int, steps: int, text: str) -> None:
        filled = self._WIDTH * done // steps
        line = f"[{'#' * filled:-<{self._WIDTH}}] {100 * done // steps:3}% {text}"
        if sys.stderr.isatty():
            room = shutil.get_terminal_size().columns - 1
            print(f"\r\033[K{line[:room]}", end="", file=sys.stderr, flush=True)
        else:
            print(line, file=sys.stderr, flush=True)


def number(kind: Callable[[str], float], low: float, high: float = math.inf) -> Any:
    """The type of an option that takes a finite number in a range."""

    def parse(text: str) -> float:
        if not (low <= (value := kind(text)) <= high and value < math.inf):
            bounds = f"at least {low}" if high == math.inf else f"from {low} to {high}"
            raise argparse.ArgumentTypeError(f"must be {bounds}, not {text}")
        return value

    parse.__name__ = kind.__name__  # argparse names it when the text is no number at all.
    return parse


def device_name(name: str) -> str:
    """A name that can never be right is wrong usage. An absent device is a failure, later."""
    try:
        _core.resolve_device(name)
    except ValueError as error:
        raise argparse.ArgumentTypeError(str(error)) from None
    except _core.DeviceError:
        pass
    return name
