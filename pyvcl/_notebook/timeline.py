"""A profile as a timeline with a lane for each device, above its totals by kind and by line."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from .._profile import Task, Totals, summary_of
from .._text import bytes_text, counted
from .markup import Markup, card, colour_of, picture, table, tag, with_swatch

_LEFT, _WIDTH, _RIGHT = 76, 600, 34
_LANE, _BAR, _AXIS = 30, 22, 22
_NARROWEST = 1.5


@dataclass
class _Bar:
    """A task, or a run of alike tasks that are too brief to tell apart."""

    left: float
    right: float
    tasks: list[Task]


def profile_view(tasks: list[Task], by_line: Totals, seconds: float) -> str:
    lines = [table(by_line.by_line(), numbers=range(2, 5))] if by_line.rows else []
    if not tasks:
        return card(
            "Profile", ["No task ran. Work runs when its result is read or computed."], *lines
        )
    headings, *rows, totals = summary_of(tasks)
    kinds = dict.fromkeys(row[0] for row in rows)
    colours = {kind: colour_of(number) for number, kind in enumerate(kinds)}
    start = min(task.start for task in tasks)
    span = max(max(task.start + task.seconds for task in tasks) - start, 1e-9)
    facts = [counted(len(tasks), "task"), f"{_time_text(span)} from first to last"]
    facts.append(by_line.overview(seconds))
    if any(task.compiled for task in tasks):
        facts.append("the gaps include compiling")
    body = [(with_swatch(colours[kind], kind), *rest) for kind, *rest in rows]
    summary = table([headings, *body, [tag("b", cell) for cell in totals]], numbers=range(3, 8))
    return card("Profile", facts, _timeline(tasks, start, span, colours), summary, *lines)


def _timeline(tasks: list[Task], start: float, span: float, colours: dict[str, str]) -> Markup:
    devices = sorted({task.device for task in tasks})
    height = _LANE * len(devices)
    parts = list(_axis(span, height))
    for lane, device in enumerate(devices):
        middle = _LANE * (lane + 0.5)
        place = {"y": middle - _BAR / 2, "height": _BAR}
        parts.append(tag("text", device, x=0, y=middle))
        parts.append(tag("rect", x=_LEFT, width=_WIDTH, fill="#8882", **place))
        for bar in _bars([task for task in tasks if task.device == device], start, span):
            title, colour = tag("title", _describe(bar.tasks)), colours[bar.tasks[0].kind]
            width = max(bar.right - bar.left - 0.5, _NARROWEST)
            parts.append(tag("rect", title, x=bar.left, width=width, fill=colour, **place))
    return picture("The tasks on each device", _LEFT + _WIDTH + _RIGHT, height + _AXIS, parts)


def _bars(tasks: list[Task], start: float, span: float) -> list[_Bar]:
    """However many tasks there are, each kind has at most a bar for every pixel or so."""
    bars: list[_Bar] = []
    latest: dict[str, _Bar] = {}
    for task in sorted(tasks, key=lambda task: task.start):
        left = _LEFT + _WIDTH * (task.start - start) / span
        right = left + _WIDTH * task.seconds / span
        bar = latest.get(task.kind)
        if bar and right < bar.left + 2 * _NARROWEST:
            bar.right = max(bar.right, right)
            bar.tasks.append(task)
        else:
            latest[task.kind] = _Bar(left, right, [task])
            bars.append(latest[task.kind])
    return bars


def _describe(tasks: list[Task]) -> str:
    workers = ", ".join(sorted({task.worker for task in tasks}))
    name = tasks[0].kind if len(tasks) == 1 else counted(len(tasks), f"{tasks[0].kind} task")
    seconds, size = sum(task.seconds for task in tasks), sum(task.bytes for task in tasks)
    compiled = ", compiled" if any(task.compiled for task in tasks) else ""
    return f"{name} ({workers}): {_time_text(seconds)}, {bytes_text(size)}{compiled}"


def _axis(span: float, height: float) -> Iterator[Markup]:
    decade = 10 ** math.floor(math.log10(span / 6))
    step = next(size * decade for size in (1, 2, 5, 10) if span / (size * decade) <= 7)
    for tick in range(int(span / step) + 1):
        x = _LEFT + _WIDTH * tick * step / span
        yield tag("line", x1=x, x2=x, y1=0, y2=height + 3, stroke="#8886")
        label = _time_text(tick * step) if tick else "0"
        yield tag("text", label, x=x, y=height + 13, text_anchor="middle", class_="faint")


def _time_text(seconds: float) -> str:
    if seconds >= 0.9995:
        return f"{seconds:.4g} s"
    return f"{seconds * 1e3:.3g} ms" if seconds >= 0.9995e-3 else f"{seconds * 1e6:.3g} µs"
