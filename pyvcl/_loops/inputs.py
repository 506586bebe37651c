"""The objects that a loop reads and does not rebind: how each is found, and what it must be."""

import inspect
import types
import weakref
from typing import Any

import numpy as np

from .. import _core
from .values import (
    C_TYPES,
    DTYPES,
    MOST_AXES,
    NONE,
    Known,
    Range,
    Scalar,
    Unsupported,
    Value,
    View,
    integer,
)

LOCAL, GLOBAL, ITEMS, ATTRIBUTE, ITEM = range(5)  # vclpy_step
SCALAR, ARRAY, RANGE, TUPLE, SAME, INSTANCE, INPUT, GROWN, PCG64, TWISTER = range(10)  # vclpy_form

# An axis this short is taken to keep its length, as a vector in space does.
_SHORT_AXIS = 4
_LONGEST_TUPLE = 16
_ORDINARY: list[Any] = [each.__getattribute__ for each in (object, types.ModuleType, type, tuple)]
_ORDINARY += [types.SimpleNamespace.__getattribute__, types.MethodType.__getattribute__]
_STORED = ("member_descriptor", "_tuplegetter", "function", "staticmethod", "Accelerated")


class Input:
    def __init__(self, number: int, step: int, parent: int, key: object, offset: int) -> None:
        self.number, self.step, self.parent, self.key, self.offset = (
            number,
            step,
            parent,
            key,
            offset,
        )
        self.form, self.length, self.is_dense, self.is_written = SAME, 0, False, False
        self.expected: object = None
        self.shape: tuple[int, ...] = ()
        # The axes that the loop's counter indexes, where it is used; None where it does not.
        self.axes: set[int | None] = set()

    def row(self, is_independent: bool) -> tuple[object, ...]:
        axis = next(iter(self.axes)) if is_independent and self.is_written else -1
        found = self.step, self.parent, self.key, self.form, self.expected, self.offset
        return *found, self.length, self.shape, self.is_dense, self.is_written, axis


class Inputs:
    def __init__(self) -> None:
        self.all: list[Input] = []
        self.objects: list[Any] = []  # Only while translating.
        self.declarations: list[str] = []
        self.words = 0
        self.generator: object = None  # The one that the loop draws from.
        self._values: dict[tuple[int, int, object], Value] = {}

    def object_of(self, known: Known) -> Any:
        return known.constant if known.number is None else self.objects[known.number]

    def add(self, step: int, parent: Known | int | None, key: object, given: Any) -> Value:
        number = parent.number if isinstance(parent, Known) else parent
        place = step, -1 if number is None else number, key
        if place not in self._values:
            _check(given, key)
            self.all.append(Input(len(self.all), *place, self.words))
            self.objects.append(given)
            self._values[place] = self._describe(self.all[-1], given)
        return self._values[place]

    def attribute(self, owner: Known, name: str) -> Value:
        """Only one that is stored, so that fetching it runs no code."""
        given = self.object_of(owner)
        stored = inspect.getattr_static(type(given), name, None)
        is_plain = not hasattr(type(stored), "__get__") or type(stored).__name__ in _STORED
        is_ours = type(given) in (types.FunctionType, types.CellType)
        is_ordinary = is_ours or (type(given).__getattribute__ in _ORDINARY and is_plain)
        if owner.number is None or not is_ordinary:
            raise Unsupported(f"uses the attribute {name}, which is computed")
        try:
            return self.add(ATTRIBUTE, owner, name, object.__getattribute__(given, name))
        except (AttributeError, ValueError):
            raise Unsupported(f"uses the attribute {name}, which is not stored") from None

    def contents(self, x: Value) -> Value:
        """A short list, or a named tuple, as a tuple. Anything else stays as it is."""
        given: Any = self.object_of(x) if isinstance(x, Known) else None
        kind = type(given)
        is_plain = kind is list or (isinstance(given, tuple) and _acts_as_tuple(kind))
        if not is_plain or len(given) > _LONGEST_TUPLE:
            return x
        own = self.all[x.number]
        if own.form == GROWN:
            raise Unsupported(f"both reads and appends to {own.key}")
        own.form, own.length = TUPLE, len(given)
        return tuple(self.add(ITEM, x, i, item) for i, item in enumerate(given))

    def grown(self, x: Value) -> int:
        """The number of a list that the loop appends to."""
        if not isinstance(x, Known) or x.number is None or type(self.objects[x.number]) is not list:
            raise Unsupported("appends to what is not a list")
        own = self.all[x.number]
        if own.form == TUPLE:
            raise Unsupported(f"both reads and appends to {own.key}")
        own.form = GROWN
        return x.number

    def _word(self, c_type: str, count: int = 1) -> str:
        name = f"in{self.words}"
        self.declarations.append(
            f"{c_type} const {name} = *({c_type} *)&run->inputs[{self.words}];"
        )
        self.words += count
        return name

    def _describe(self, own: Input, given: Any) -> Value:
        kind = type(given)
        if kind in DTYPES:
            own.form, own.expected = SCALAR, kind
            return Scalar(kind, self._word(C_TYPES[kind], 2), slope=0)
        if kind is np.ndarray:
            return self._describe_array(own, given)
        if kind is range:
            own.form = RANGE
            start, _, step, count = (self._word("long") for _ in range(4))
            return Range(integer(start, 0), integer(step, 0), count)
        if isinstance(given, tuple) and _acts_as_tuple(kind):
            own.form, own.expected, own.length = TUPLE, weakref.ref(kind), len(given)
            if kind is tuple:
                return tuple(self.add(ITEM, own.number, i, x) for i, x in enumerate(given))
        elif isinstance(given, type | types.ModuleType):
            own.expected = weakref.ref(given)
        elif given is None or _is_lasting(given):
            own.expected = given
        else:
            own.form, own.expected = INSTANCE, weakref.ref(kind)
        is_named = isinstance(given, str | np.dtype) or (kind is type and given in DTYPES)
        return NONE if given is None else Known(given if is_named else ..., own.number)

    def _describe_array(self, own: Input, given: Any) -> View:
        own.form, own.expected, own.length = ARRAY, given.dtype, given.ndim
        own.shape = tuple(n if n <= _SHORT_AXIS else -1 for n in given.shape)
        inner = max((axis for axis, n in enumerate(given.shape) if n != 1), default=0)
        own.is_dense = given.strides[inner] == given.itemsize
        element = given.dtype.type
        block, data = self._word("vcl_block *"), self._word(f"{C_TYPES[element]} *")
        flags, *axes = (self._word("long") for _ in range(1 + 2 * given.ndim))
        shape = [name if n < 0 else n for n, name in zip(own.shape, axes, strict=False)]
        strides = [
            1 if own.is_dense and i == inner else x for i, x in enumerate(axes[given.ndim :])
        ]
        view = View(element, shape, strides, data, block, flags, {own})
        view.input, view.is_input = own, True
        return view


def _acts_as_tuple(kind: type) -> bool:
    names = "__getitem__", "__iter__", "__len__", "__contains__"
    return all(getattr(kind, name) is getattr(tuple, name) for name in names)


def _is_lasting(given: object) -> bool:
    """It refers to nothing of the program's, so it can be kept."""
    if type(given) is types.BuiltinFunctionType:
        return isinstance(given.__self__, types.ModuleType)
    return type(given) in (str, np.ufunc, types.CodeType, type(np.sum)) or isinstance(
        given, np.dtype
    )


def _check(given: Any, key: object) -> None:
    kind = type(given)
    if kind is np.ndarray:
        is_plain = any(given.dtype is each for each in _core.DTYPES) and given.flags.aligned
        if not is_plain or any(stride % given.itemsize for stride in given.strides):
            raise Unsupported(f"uses {key}, an array of {given.dtype} that is not covered")
        if not 0 < given.ndim <= MOST_AXES:
            raise Unsupported(f"uses {key}, an array of {given.ndim} dimensions")
    elif kind is int and not -(2**63) <= given < 2**63:
        raise Unsupported(f"uses {key}, an integer of more than 64 bits")
    elif kind is range and max(map(abs, (given.start, given.stop, given.step))) >= 2**62:
        raise Unsupported("has a huge range")
    elif kind is tuple and len(given) > _LONGEST_TUPLE:
        raise Unsupported(f"uses {key}, a long tuple")
