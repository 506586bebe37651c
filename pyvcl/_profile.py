"""`profile`: a record of the tasks that ran, and of what kept accelerated code from the engine."""

import os
import time
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

from . import _core
from ._accelerate import lines
from ._text import format_table

# The worker under which the front end logs a barrier.
BARRIER = "python"
_MOST_LINES = 20


class Task(NamedTuple):
    """One kernel, product, transfer or call handed to NumPy. `device` is an id."""

    kind: str
    device: str
    worker: str
    seconds: float
    bytes: int
    compiled: bool
    start: float
    source: str


class Barrier(NamedTuple):
    """Code that pyvcl does not model: its own time, and the bytes that had to be finished first."""

    cause: str
    seconds: float
    bytes: int
    source: str


class Totals:
    """The sums for each kind of work on each line, which stay small however long a program runs."""

    def __init__(self, tasks: Iterable[Task] = (), barriers: Iterable[Barrier] = ()) -> None:
        self.rows: dict[tuple[str, str, str, str], list[float]] = {}
        entries: list[Task | Barrier] = [*tasks, *barriers]
        for each in entries:
            self.add(each)

    def add(self, entry: Task | Barrier) -> None:
        what = entry[:3] if isinstance(entry, Task) else (entry.cause, "host", BARRIER)
        row = self.rows.setdefault((entry.source, *what), [0, 0.0, 0])
        row[:] = row[0] + 1, row[1] + entry.seconds, row[2] + entry.bytes

    def seconds_inside(self) -> float:
        return sum(row[1] for key, row in self.rows.items() if key[3] not in ("numpy", BARRIER))

    def by_line(self) -> list[tuple[str, ...]]:
        """Headings, and the most costly rows first."""
        ranked = sorted(self.rows.items(), key=lambda item: (-item[1][1], -item[1][2]))
        rows: list[Any] = [(_short(key[0]), _describe(*key[1:]), *sums) for key, sums in ranked]
        if len(rows) > _MOST_LINES + 1:
            rest = rows[_MOST_LINES:]
            sums = [sum(row[column] for row in rest) for column in (2, 3, 4)]
            rows[_MOST_LINES:] = [("", f"{len(rest)} more", *sums)]
        return [
            ("line", "what", "count", "ms", "MB"),
            *((a, b, str(n), f"{t * 1e3:.3f}", f"{size / 1e6:.2f}") for a, b, n, t, size in rows),
        ]

    def overview(self, seconds: float) -> str:
        inside = self.seconds_inside()
        outside = max(seconds - inside, 0)
        return f"{inside * 1e3:.3f} ms in pyvcl's tasks, {outside * 1e3:.3f} ms outside"

    def report(self, seconds: float) -> str:
        table = format_table(self.by_line(), text_columns=2) if self.rows else ""
        return f"{self.overview(seconds)}\n{table}".rstrip()


def _short(source: str) -> str:
    return source.removeprefix(os.path.join(os.getcwd(), ""))


def _describe(kind: str, device: str, worker: str) -> str:
    if worker == BARRIER:
        return f"barrier: {kind}"
    if worker == "numpy":
        return f"left to NumPy: {kind}"
    return f"transfer to {device}" if kind == "transfer" else f"{kind} on {device} ({worker})"


class Recorder:
    """Context manager that passes to `_add` what this thread or task runs inside it."""

    def __init__(self) -> None:
        self._seconds = 0.0
        self._start: float | None = None

    def _add(self, entry: Task | Barrier) -> None:
        raise NotImplementedError

    @property
    def _elapsed(self) -> float:
        return self._seconds + (0 if self._start is None else time.perf_counter() - self._start)

    def __enter__(self) -> Self:
        current = _core.settings.get(None)
        outer = None if current is None else current.log

        def log(kind: str, device: str, worker: str, *numbers: Any) -> None:
            seconds, size, compiled, start, *line = numbers
            source = str(lines.find(line[0] if line else 0))
            if worker == BARRIER:
                self._add(Barrier(kind, seconds, size, source))
            else:
                self._add(Task(kind, device, worker, seconds, size, compiled, start, source))
            if outer is not None:
                outer(kind, device, worker, *numbers)

        self._token = _core.settings.set(_core.Settings(log=log))
        self._start = time.perf_counter()
        return self

    def __exit__(self, *exception: object) -> None:
        self._seconds, self._start = self._elapsed, None
        _core.settings.reset(self._token)


class profile(Recorder):
    """Context manager that collects in `.tasks` and `.barriers` what this thread or task runs.

    Work on pyvcl's own arrays runs when its result is needed, so read or `compute` the results
    before leaving.
    """

    def __init__(self) -> None:
        super().__init__()
        self.tasks: list[Task] = []
        self.barriers: list[Barrier] = []

    def _add(self, entry: Task | Barrier) -> None:
        if isinstance(entry, Task):
            self.tasks.append(entry)
        else:
            self.barriers.append(entry)

    @property
    def outside(self) -> float:
        """The seconds spent in Python, in NumPy and in other libraries."""
        return max(self._elapsed - Totals(self.tasks).seconds_inside(), 0)

    def __repr__(self) -> str:
        summary = format_table(summary_of(self.tasks), text_columns=3)
        return f"{summary}\n\n{Totals(self.tasks, self.barriers).report(self._elapsed)}"

    def _repr_html_(self) -> str:
        from ._notebook.timeline import profile_view

        return profile_view(self.tasks, Totals(self.tasks, self.barriers), self._elapsed)


def summary_of(tasks: list[Task]) -> list[tuple[str, ...]]:
    """Headings, a row for each kind of task on each worker with the slowest first, and totals."""
    groups: dict[tuple[str, ...], list[Task]] = {}
    for task in tasks:
        groups.setdefault(task[:3], []).append(task)
    slowest = sorted(groups.items(), key=lambda item: -sum(task.seconds for task in item[1]))
    return [
        ("kind", "device", "worker", "tasks", "compiled", "ms", "MB", "GB/s"),
        *((*key, *_totals(group)) for key, group in slowest),
        ("total", "", "", *_totals(tasks)),
    ]


def _totals(tasks: list[Task]) -> tuple[str, str, str, str, str]:
    seconds = sum(task.seconds for task in tasks)
    size = sum(task.bytes for task in tasks)
    compiled = sum(task.compiled for task in tasks)
    rate = f"{size / seconds / 1e9:.1f}" if seconds else "-"
    return str(len(tasks)), str(compiled), f"{seconds * 1e3:.3f}", f"{size / 1e6:.2f}", rate
