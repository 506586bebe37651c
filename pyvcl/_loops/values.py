"""What the translator knows of a value: its type, and the C that stands for it.

A scalar's type is its class, such as `float` or `np.int8`. A tuple is a tuple of values.
"""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core

Value: TypeAlias = Any
Type: TypeAlias = Any
# A number if it is known now, and otherwise C.
Length: TypeAlias = int | str

PYTHON_TYPES = (bool, int, float, complex)
DTYPES: dict[type, np.dtype[Any]] = {each.type: each for each in _core.DTYPES}
DTYPES |= {each: np.dtype(each) for each in PYTHON_TYPES}
KINDS = {each: dtype.kind for each, dtype in DTYPES.items()}
C_TYPES = {each: "boolean" if x.kind == "b" else x.name for each, x in DTYPES.items()}

MOST_AXES = 6  # VCL_LOOP_MOST_AXES
WHOLE, WRITABLE = 1, 2  # An array's flags.


class Unsupported(Exception):
    """Its message finishes the sentence "the loop stays in Python, because it ..."."""

    def __init__(self, message: str, line: int = 0) -> None:
        super().__init__(message)
        self.line = line


class Unreached(Exception):
    """No path reaches this place, as far as the types are known yet."""


class ArrayType(NamedTuple):
    element: type
    lengths: tuple[int | None, ...]


class TupleType(NamedTuple):
    length: int


class Known:
    """An object that stays the same while the loop runs, and is its own type: a constant, or else
    the input with that number."""

    def __init__(self, constant: object = None, number: int | None = None) -> None:
        self.constant, self.number = constant, number


class Scalar(NamedTuple):
    type: type
    code: str
    constant: Any = None
    # It comes from NumPy's arithmetic, and has yet to be tested for a fault to warn of.
    is_doubtful: bool = False
    # In a block of iterations: 0 if it stays the same, and 1 if it grows evenly.
    slope: int | None = None
    is_counter: bool = False  # Of the outermost loop.


class Mixed(NamedTuple):
    """One of several values, by the number of its type."""

    tag: str
    options: list[tuple[int, Value]]


class Tensor:
    """An array expression, whose elements are computed where they are used."""

    def __init__(
        self,
        element: type,
        shape: Sequence[Length],
        at: Callable[[Sequence[str]], Scalar],
        views: Sequence["View"] = (),
    ) -> None:
        self.element, self.shape, self.at = element, list(shape), at
        self.views = list(views)  # Those whose memory order NumPy's result would follow.


class View(Tensor):
    """An array in memory. `roots` are the inputs, or the frames whose temporaries, it may view."""

    def __init__(
        self,
        element: type,
        shape: Sequence[Length],
        strides: Sequence[Length],
        data: str,
        block: str,
        flags: str,
        roots: set[Any],
    ) -> None:
        super().__init__(element, shape, self._load, [self])
        self.strides, self.data, self.block, self.flags = list(strides), data, block, flags
        self.roots = roots
        self.input: Any = None  # If it is that input, or a view taken straight from it.
        self.is_input = False
        self.is_new = False  # No variable has it yet.

    def place(self, indices: Sequence[Length]) -> str:
        terms = [f"{i} * {stride}" for i, stride in zip(indices, self.strides, strict=True)]
        return f"{self.data}[{' + '.join(terms) or 0}]"

    def _load(self, indices: Sequence[str]) -> Scalar:
        code = self.place(indices)
        return Scalar(self.element, f"({code} != 0)" if self.element is np.bool_ else code)

    def part(self, shape: Sequence[Length], strides: Sequence[Length], data: str) -> "View":
        flags = f"({self.flags} & {WRITABLE})"
        view = View(self.element, shape, strides, data, self.block, flags, self.roots)
        view.input, view.is_new = self.input, True
        return view


class Range(NamedTuple):
    start: Scalar
    step: Scalar
    count: str  # type: ignore[assignment]


class Zipped(NamedTuple):
    parts: list[Value]


class Slice(NamedTuple):
    start: Value
    stop: Value
    step: Value


class Listed(NamedTuple):
    """A list display, which can only be made into an array."""

    items: list[Value]


NONE, ELLIPSIS = Known(None), Known(...)


def literal(number: Any) -> Scalar:
    """No text of the user's reaches the C: a number is written anew."""
    kind = type(number)
    if kind is complex:
        code = f"((complex128){{{literal(number.real).code}, {literal(number.imag).code}}})"
    elif kind is float:
        code = f"({number.hex().replace('inf', '__builtin_inf()').replace('nan', '(double)NAN')})"
        if abs(number) > 1e38:  # A compiler that worked out an overflow would leave no flag of it.
            code = f"({code} * one)"
    elif -(2**63) <= number < 2**63:
        code = f"({int(number)}L)" if number > -(2**63) else "((long)(1UL << 63))"
    else:
        raise Unsupported("has an integer of more than 64 bits")
    return Scalar(kind, code, number, slope=0)


def integer(code: Length, slope: int | None = None) -> Scalar:
    return literal(code) if isinstance(code, int) else Scalar(int, code, slope=slope)


def name_of(value: Value) -> str:
    if isinstance(value, Scalar):
        return value.type.__name__
    return "array" if isinstance(value, Tensor) else type(value).__name__.lower()
