"""A loop's items: a range, an ndarray, or a tuple of such that are zipped together."""

import ast
import sys
from collections.abc import Iterator
from typing import Any

import numpy as np

_RANGE_ITERATOR, _SEQUENCE_ITERATOR = type(iter(range(0))), type(iter(np.empty(0)))


def _count_references(sources: tuple[Any, ...]) -> int:
    return max(sys.getrefcount(each) for each in sources if type(each) is not int)


def _is_shared(sources: tuple[Any, ...]) -> bool:
    """The iterators are replaced, so nothing else may hold them."""
    private = [iter(range(0))]
    return bool(sources) and _count_references(sources) > _count_references(tuple(private))


def _left_in(iterator: Any) -> tuple[Any, int]:
    kind = type(iterator)
    if kind not in (_RANGE_ITERATOR, _SEQUENCE_ITERATOR, enumerate, zip):
        return None, 0
    _, sources, *state = iterator.__reduce__()
    if kind in (enumerate, zip) and _is_shared(sources):
        return None, 0
    if kind is enumerate:
        items, length = _left_in(sources[0])
        return (range(sources[1], sources[1] + length), items), length
    if kind is zip:
        parts = [_left_in(each) for each in sources]
        lengths = {length for _, length in parts}
        will_raise = bool(state) and len(lengths) > 1  # It is strict.
        return None if will_raise else tuple(items for items, _ in parts), min(lengths, default=0)
    if type(sources[0]) not in (range, np.ndarray):
        return None, 0
    rest = sources[0][state[0] if state else None :]
    return rest, len(rest)


def items_of(statement: ast.stmt, iterator: Any) -> tuple[Any, int]:
    """Those that are left, and their number; None if they are of another kind."""
    # From Python 3.14, the count of references does not show that a variable holds the iterator.
    if not isinstance(getattr(statement, "iter", None), ast.Call):
        return None, 0
    items, length = _left_in(iterator)
    return (items, length) if _is_whole(items) else (None, 0)


def _is_whole(items: Any) -> bool:
    if type(items) is tuple:
        return bool(items) and all(map(_is_whole, items))
    return type(items) in (range, np.ndarray)


def iterate_from(items: Any, position: int) -> Iterator[Any]:
    if type(items) is tuple:
        return zip(*(iterate_from(each, position) for each in items), strict=False)
    return iter(items[position:])  # type: ignore[no-any-return]
