"""Lays out a graph without cycles in columns, so that every edge runs to the right."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from statistics import fmean


@dataclass(eq=False)
class Node:
    """A box. Without a label, a place where an edge crosses a column."""

    label: str = ""
    detail: str = ""
    inputs: list["Node"] = field(default_factory=list)
    origin: int = 0  # The number of the task whose result it reads, if any.
    is_memory: bool = False
    column: int = 0
    row: float = 0


def arrange(nodes: Sequence[Node]) -> list[list[Node]]:
    """Gives a place to nodes that come after their inputs, and returns the columns. Afterwards
    every edge joins neighbouring columns, and rows in a column are at least 1 apart."""
    _choose_columns(nodes)
    columns: list[list[Node]] = [[] for _ in range(max(node.column for node in nodes) + 1)]
    for node in nodes:
        columns[node.column].append(node)
    _split_long_edges(nodes, columns)
    for column in columns:
        _spread(column, {node: float(row) for row, node in enumerate(column)})
    for _ in range(2):
        for number in reversed(range(len(columns) - 1)):
            wishes = {
                node: _middle([each for each in columns[number + 1] if node in each.inputs], node)
                for node in columns[number]
            }
            _spread(columns[number], wishes)
        for column in columns[1:]:
            _spread(column, {node: _middle(node.inputs, node) for node in column})
    top = min(node.row for column in columns for node in column)
    for column in columns:
        for node in column:
            node.row -= top
    return columns


def _choose_columns(nodes: Sequence[Node]) -> None:
    """As far right as possible, which keeps edges short; but other tasks' results enter at the
    left."""
    for node in nodes:
        node.column = max((each.column + 1 for each in node.inputs), default=0)
    latest: dict[Node, int] = {}
    for node in reversed(nodes):
        node.column = 0 if node.origin else latest.get(node, node.column)
        for each in node.inputs:
            latest[each] = min(latest.get(each, node.column), node.column - 1)


def _split_long_edges(nodes: Sequence[Node], columns: list[list[Node]]) -> None:
    """Edges from one node share their crossings."""
    crossings: dict[tuple[Node, int], Node] = {}
    for node in nodes:
        for position, source in enumerate(node.inputs):
            previous = source
            for column in range(source.column + 1, node.column):
                if (source, column) not in crossings:
                    crossings[source, column] = Node(inputs=[previous], column=column)
                    columns[column].append(crossings[source, column])
                previous = crossings[source, column]
            node.inputs[position] = previous


def _middle(neighbours: list[Node], node: Node) -> float:
    return fmean(each.row for each in neighbours) if neighbours else node.row


def _spread(column: list[Node], wishes: dict[Node, float]) -> None:
    """Puts each node as near to the row that it wishes for as its neighbours allow."""
    column.sort(key=wishes.__getitem__)
    row = -float("inf")
    for node in column:
        row = node.row = max(wishes[node], row + 1)
    drift = fmean(node.row - wishes[node] for node in column)
    for node in column:
        node.row -= drift
