"""Numbers for the lines of rewritten code, by which the core says where work came from."""

import sys
from typing import NamedTuple


class Line(NamedTuple):
    filename: str
    number: int
    module: str

    def __str__(self) -> str:
        return f"{self.filename}:{self.number}"


_NUMBERS: dict[Line, int] = {}
_LINES: list[Line | None] = [None]


def number_of(line: Line) -> int:
    if line not in _NUMBERS:
        _LINES.append(line)
        _NUMBERS[line] = _LINES.index(line, len(_NUMBERS))  # Another thread may have added one too.
    return _NUMBERS[line]


def find(number: int) -> Line:
    """The line with that number; for 0, the user's line that is running now."""
    if line := _LINES[number]:
        return line
    frame = sys._getframe(1)
    while frame.f_back is not None and _is_library(frame.f_globals.get("__name__")):
        frame = frame.f_back
    return Line(frame.f_code.co_filename, frame.f_lineno, frame.f_globals.get("__name__", ""))


def _is_library(module: object) -> bool:
    return isinstance(module, str) and module.partition(".")[0] in ("pyvcl", "numpy")
