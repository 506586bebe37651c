"""An array as tables of its corners, tinted by value. Only those corners leave the device."""

from collections.abc import Callable
from typing import Any

import numpy as np

from .._array.display import edges_of
from .._core import Array
from .._functions.common import NumpyArray
from .._text import bytes_text
from .markup import Markup, card, colour_of, faint, grid, shape_text, tag

_EDGE = 4
_ACROSS, _DOWN = "\N{MIDLINE HORIZONTAL ELLIPSIS}", "\N{VERTICAL ELLIPSIS}"


def array_view(x: Array) -> str:
    facts = [str(x.dtype), shape_text(x.shape), bytes_text(x.nbytes), f"device {x._device_id}"]
    if x.ndim <= 2:
        return card("Array", facts, _matrix(x))
    first, last = (0,) * (x.ndim - 2), tuple(length - 1 for length in x.shape[:-2])
    parts = []
    for index in dict.fromkeys([first, last]):
        parts += [tag("div", faint(f"[{', '.join(map(str, index))}, :, :]")), _matrix(x[index])]
    return card("Array", facts, *parts)


def _positions(length: int) -> list[int | None]:
    """Those of the elements that `edges_of` keeps. None stands for all that lie between."""
    if length <= 2 * _EDGE + 1:
        return list(range(length))
    return [*range(_EDGE), None, *range(length - _EDGE, length)]


def _matrix(x: Array) -> Markup:
    values = np.atleast_2d(edges_of(x, [_EDGE] * x.ndim))
    rows, columns = _positions(x.shape[0] if x.ndim == 2 else 1), _positions(x.shape[-1])
    cell = _cell_maker(
        values[np.ix_(*([at is not None for at in axis] for axis in (rows, columns)))]
    )
    headings = [tag("th", _ACROSS if column is None else column) for column in columns]
    lines = [
        [
            tag("th", "" if column is None else _DOWN)
            if row is None
            else (tag("th", _ACROSS) if column is None else cell(value))
            for column, value in zip(columns, line, strict=True)
        ]
        for row, line in zip(rows, values, strict=True)
    ]
    if x.ndim == 2:
        headings.insert(0, tag("th"))
        for row, line in zip(rows, lines, strict=True):
            line.insert(0, tag("th", _DOWN if row is None else row))
    return grid(headings, lines)


def _cell_maker(shown: NumpyArray) -> Callable[[Any], Markup]:
    """The tint grows with the magnitude, in one colour for each sign."""
    with np.errstate(all="ignore"):
        magnitudes = abs(shown.astype("complex128"))
    largest = magnitudes[np.isfinite(magnitudes)].max(initial=0)
    digits = min(np.get_printoptions()["precision"], 3 if shown.dtype.kind == "c" else 5)

    def cell(value: Any) -> Markup:
        number = value.item()
        text = f"{number:.{digits}g}" if isinstance(number, float | complex) else number
        with np.errstate(all="ignore"):
            strength = np.abs(np.complex128(number)) / largest
        colour = colour_of(1 if not isinstance(number, complex) and number < 0 else 0)
        tint = f"background: {colour}{round(strength * 90):02x}" if strength <= 1 else None
        return tag("td", text, title=value, style=tint)

    return cell
