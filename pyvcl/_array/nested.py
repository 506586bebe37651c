"""Evaluates the arrays that a value holds, for those who are handed values of any kind."""

from collections.abc import Iterator

from .. import _core
from .._core import Array

_WORTH_A_LOOK = (Array, tuple, list, dict)


def _arrays_in(value: object) -> Iterator[Array]:
    waiting, seen = [value], set()
    while waiting:
        item = waiting.pop()
        if type(item) is Array:
            yield item
        elif isinstance(item, tuple | list | dict) and id(item) not in seen:
            seen.add(id(item))
            members = item.values() if isinstance(item, dict) else item
            # A long list of plain values is not worth a look at each.
            if any(issubclass(kind, _WORTH_A_LOOK) for kind in set(map(type, members))):
                waiting += members


def compute_within(value: object) -> None:
    """Looks inside tuples, lists and dicts, unless the process has no array to be found."""
    if _core.counters()["nodes"] and (arrays := list(_arrays_in(value))):
        _core.compute(*arrays)
