"""`profile`: a record of the tasks that ran."""

from typing import Any, NamedTuple, Self

from . import _core
from ._text import format_table


class Task(NamedTuple):
    """One kernel, product, transfer or call handed to NumPy. `device` is an id."""

    kind: str
    device: str
    worker: str
    seconds: float
    bytes: int
    compiled: bool
    start: float


class profile:
    """Context manager that collects in `.tasks` what this thread or task runs inside it.

    Work runs when its result is needed, so read or `compute` the results before leaving.
    """

    def __init__(self) -> None:
        self.tasks: list[Task] = []

    def __enter__(self) -> Self:
        current = _core.settings.get(None)
        tasks, outer = self.tasks, None if current is None else current.log

        def log(*fields: Any) -> None:
            tasks.append(Task(*fields))
            if outer is not None:
                outer(*fields)

        self._token = _core.settings.set(_core.Settings(log=log))
        return self

    def __exit__(self, *exception: object) -> None:
        _core.settings.reset(self._token)

    def __repr__(self) -> str:
        return format_table(summary_of(self.tasks), text_columns=3)

    def _repr_html_(self) -> str:
        from ._html.timeline import profile_view

        return profile_view(self.tasks)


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
