"""A plan as the expression's graph, with a frame around each group that is fused into one task."""

from collections.abc import Iterator
from itertools import accumulate
from typing import Any

import numpy as np

from .._explain import PlannedTask
from .._text import bytes_text, counted
from .layers import Node, arrange
from .markup import Markup, card, colour_of, picture, shape_text, table, tag, with_swatch

_MOST_TASKS = 24
_LETTER, _GAP, _ROW, _BOX = 6.9, 20, 32, 24
_PADDING, _TITLE, _BETWEEN, _TRACK = 12, 32, 12, 8


def plan_view(tasks: list[PlannedTask], facts: list[dict[str, Any]]) -> str:
    heading = [counted(len(tasks), "task"), f"{bytes_text(sum(t.bytes for t in tasks))} moved"]
    if len(tasks) > _MOST_TASKS:
        heading.append(f"the first {_MOST_TASKS} are shown")
    shown = tasks[:_MOST_TASKS]
    groups = [_Group(i + 1, task, facts[i]) for i, task in enumerate(shown)]
    kernels = [
        tag("details", tag("summary", f"OpenCL kernel of task {number}"), tag("pre", task.source))
        for number, task in enumerate(shown, 1)
        if task.source
    ]
    return card("Plan", heading, _graph(groups), _costs(shown), tag("div", *kernels))


def _nodes_of(facts: dict[str, Any]) -> list[Node]:
    """One for each step. A scalar is written in the box of the operation that takes it."""
    slots, scalars, accesses = facts["slots"]

    def read(slot: int) -> Node:
        origin = accesses[slot][1]
        return Node(f"task {origin}" if origin else "array", origin=origin, is_memory=True)

    if not facts["steps"]:
        work = Node(facts["kind"], inputs=[read(0)])
        return [*work.inputs, work, Node("store", inputs=[work], is_memory=True)]
    nodes: list[Node] = []
    values: list[Node | str] = []
    for (name, dtype, arguments), slot in zip(facts["steps"], slots, strict=True):
        if name == "scalar":
            values.append(_number_text(np.frombuffer(scalars[slot], dtype, 1).item()))
            continue
        shown = [values[i] for i in arguments if name != "uniform"]  # Not a generator's state.
        node = read(slot) if name == "load" else _operation(name, shown)
        tables = {"gather": 1, "search": 1, "product": 2, "sparse": 3}.get(name, 0)
        operands = [read(slot + each) for each in range(tables)]
        node.inputs += operands
        node.detail = str(dtype)
        if name == "cast":
            node.label = f"to {dtype}"
        nodes += [*operands, node]
        values.append(node)
    return nodes


def _operation(name: str, operands: list[Node | str]) -> Node:
    inputs = [each for each in operands if isinstance(each, Node)]
    is_memory = name in ("store", "scatter")
    if len(inputs) < len(operands):
        name += f"({', '.join('·' if isinstance(each, Node) else each for each in operands)})"
    return Node(name, inputs=inputs, is_memory=is_memory)


def _number_text(value: complex) -> str:
    return str(value) if isinstance(value, int) else f"{value:.6g}"


def _box_width(node: Node) -> float:
    return _LETTER * len(node.label) + 14 if node.label else 0.0


class _Group:
    """One task's frame. Coordinates are from its top left corner."""

    def __init__(self, number: int, task: PlannedTask, facts: dict[str, Any]) -> None:
        self.number, self.colour = number, colour_of(number - 1)
        self.caption = f"{task.kind} over {shape_text(task.shape)}, on {task.device}"
        self.columns = arrange(_nodes_of(facts))
        self.nodes = [node for column in self.columns for node in column]
        self.widths = [max(map(_box_width, column)) for column in self.columns]
        self.lefts = list(accumulate((width + _GAP for width in self.widths), initial=_PADDING))
        caption_width = 2 * _PADDING + _LETTER * (len(self.caption) + 9)
        self.width = max(self.lefts[-1] - _GAP + _PADDING, caption_width)
        self.height = max(map(self.middle, self.nodes)) + _BOX / 2 + _PADDING

    def middle(self, node: Node) -> float:
        return _TITLE + _BOX / 2 + _ROW * node.row

    def draw(self, width: float) -> Iterator[Markup]:
        size = {"width": width, "height": self.height}
        yield tag("rect", rx=8, fill=self.colour, fill_opacity=0.09, stroke=self.colour, **size)
        name = tag("tspan", f"Task {self.number}", font_weight="bold")
        yield tag("text", name, tag("tspan", self.caption, dx=8), x=_PADDING, y=_TITLE / 2)
        edges = "".join(path for node in self.nodes for path in self._edges_into(node))
        yield tag("path", d=edges, fill="none", stroke="currentColor", stroke_opacity=0.5)
        yield from (self._box(node) for node in self.nodes if node.label)

    def _edges_into(self, node: Node) -> Iterator[str]:
        x, y = self.lefts[node.column], self.middle(node)
        for source in node.inputs:
            start, bend = self.middle(source), x - _GAP / 2
            yield f"M{x - _GAP:.1f} {start:.1f}C{bend:.1f} {start:.1f} {bend:.1f} {y:.1f} "
            yield f"{x:.1f} {y:.1f}"
        if not node.label:
            yield f"h{self.widths[node.column]:.1f}"

    def _box(self, node: Node) -> Markup:
        """Memory is round and hollow, in the colour of the task that fills it."""
        x, y, width = self.lefts[node.column], self.middle(node), self.widths[node.column]
        if not node.is_memory:
            look = {"rx": 4, "fill": self.colour, "fill_opacity": 0.3}
        else:
            filler = self.number if node.inputs or node.label.startswith("store") else node.origin
            look = {"rx": _BOX / 2, "fill": "#8881", "stroke_width": 1.5}
            look["stroke"] = colour_of(filler - 1) if filler else "#888"
        box = tag("rect", x=x, y=y - _BOX / 2, width=width, height=_BOX, **look)
        label = tag("text", node.label, x=x + width / 2, y=y, text_anchor="middle")
        return tag("g", tag("title", node.detail or node.label), box, label)


def _graph(groups: list[_Group]) -> Markup:
    """The frames, one below another. Results travel down a track of their own on the left."""
    tops = list(accumulate((group.height + _BETWEEN for group in groups), initial=1.0))
    origins = sorted({node.origin for group in groups for node in group.nodes} - {0})
    left, width = 1 + _TRACK * (len(origins) + bool(origins)), max(each.width for each in groups)
    parts = []
    for group, top in zip(groups, tops, strict=False):
        parts.append(tag("g", *group.draw(width), transform=f"translate({left} {top:.1f})"))
        for node in filter(lambda node: node.origin, group.nodes):
            start = tops[node.origin] - _BETWEEN - _PADDING
            track, end = 1 + _TRACK * origins.index(node.origin), top + group.middle(node)
            path = (
                f"M{left} {start:.1f}H{track + 6}q-6 0-6 6V{end - 6:.1f}q0 6 6 6H{left + _PADDING}"
            )
            colour = colour_of(node.origin - 1)
            parts.append(tag("path", d=path, fill="none", stroke=colour, stroke_width=1.5))
    label = "The operations, in the groups that run as one pass"
    return picture(label, left + width + 1, tops[-1] - _BETWEEN + 1, parts)


def _costs(tasks: list[PlannedTask]) -> Markup:
    """Predicted milliseconds, with the chosen device's in bold."""
    devices = list(tasks[0].costs)
    rows: list[list[str]] = [["task", "worker", *(f"{each} ms" for each in devices), "why there"]]
    for number, task in enumerate(tasks, 1):
        row: list[str] = [with_swatch(colour_of(number - 1), number), task.worker]
        for device, cost in task.costs.items():
            text = f"{1e3 * (cost.run + cost.transfer):.3f}" if cost.worker else "-"
            hint = f"transfers {1e3 * cost.transfer:.3f} ms; {1e3 * cost.compile:.0f} ms to compile"
            row.append(tag("b" if device == task.device else "span", text, title=hint))
        rows.append([*row, task.reason])
    return table(rows, numbers=range(2, 2 + len(devices)))
