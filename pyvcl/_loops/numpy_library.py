"""The functions of NumPy's that a compiled loop can call, and the methods of values."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import arrays, folds, scalars
from .library import FUNCTIONS, METHODS, attribute, convert, make_range, models, need_scalar
from .values import (
    DTYPES,
    KINDS,
    NONE,
    PYTHON_TYPES,
    Known,
    Length,
    Listed,
    Scalar,
    Tensor,
    Unsupported,
    Value,
    View,
    literal,
    name_of,
)
from .writer import Writer


def _tensor(w: Writer, x: Value) -> Tensor:
    x = arrays.as_operand(w, x)
    if not isinstance(x, Tensor):
        raise Unsupported("passes a number where an array is needed")
    return x


def _element(dtype: Any, otherwise: type) -> type:
    if dtype is None or dtype is NONE:
        return otherwise
    dtype = dtype.constant if isinstance(dtype, Known) else dtype
    found = [
        each.type
        for each in DTYPES.values()
        if isinstance(dtype, type | np.dtype) and each == dtype
    ]
    if not found or np.dtype(dtype).type is not found[0]:
        raise Unsupported("names a dtype that is not covered")
    return found[0]  # type: ignore[no-any-return]


def shape_of(w: Writer, given: Value) -> list[Length]:
    lengths = [w.fixed(scalars.index(w, x)) for x in (given if type(given) is tuple else [given])]
    for each in lengths:
        w.stop_if(f"{each.code} < 0", "has a negative length")
    return [x.code if x.constant is None or x.constant < 0 else x.constant for x in lengths]


@models(np.full)
def _full(w: Writer, shape: Value, fill_value: Value, dtype: Any = None) -> Tensor:
    element = _element(dtype, DTYPES[need_scalar(fill_value, "biufc").type].type)
    value = w.held(scalars.cast(w, fill_value, element, wraps=False))
    return Tensor(element, shape_of(w, shape), lambda _: value)


def _filled(number: float, w: Writer, shape: Value, dtype: Any = None) -> Tensor:
    return _full(w, shape, literal(number), dtype)


def _filled_like(number: float, w: Writer, a: Value, dtype: Any = None) -> Tensor:
    shape = attribute(w, a, "shape")
    result = _full(w, shape, literal(number), DTYPES[_element(dtype, a.element)])
    result.views = a.views
    return result


@models(np.array, np.copy)
def _array(w: Writer, x: Value, dtype: Any = None) -> Tensor:
    given = _tensor(w, x)
    element = _element(dtype, given.element)
    if not isinstance(x, Tensor) and KINDS[element] in "iu" and element is not given.element:
        raise Unsupported("converts a list to integers")
    return arrays.cast(w, given, element)


@models("astype")
def _astype(w: Writer, x: Value, dtype: Any) -> Tensor:
    return _array(w, _array_itself(x), dtype)


@models("copy")
def _copy(w: Writer, x: Value) -> Tensor:
    copy = _array(w, _array_itself(x))
    return Tensor(copy.element, copy.shape, copy.at)


def _array_itself(x: Value) -> Tensor:
    if not isinstance(x, Tensor):
        raise Unsupported(f"calls a method of a {name_of(x)}")
    return x


@models("conjugate")
def _conjugate(w: Writer, x: Value) -> Value:
    if isinstance(x, Tensor) and KINDS[x.element] == "c":
        return arrays.apply(w, np.conjugate, x)
    return scalars.apply(w, np.conjugate, [need_scalar(x, "c")])._replace(type=x.type)


@models("conj")
def _conj(w: Writer, x: Value) -> Value:
    if getattr(x, "type", None) is complex:
        raise Unsupported("calls conj on one of Python's numbers")
    return _conjugate(w, x)


@models("item")
def _item(w: Writer, x: Value) -> Value:
    if need_scalar(x, "biufc").type in PYTHON_TYPES:
        raise Unsupported("calls item on one of Python's numbers")
    return convert(type(x.type(0).item()), w, x)


@models(np.arange)
def _arange(w: Writer, *given: Value) -> Tensor:
    if not all(getattr(x, "type", None) in (int, np.int64) for x in given):
        raise Unsupported("calls arange with what are not integers")
    start, step, count = make_range(w, *given)
    return Tensor(
        np.int64, [count], lambda i: Scalar(np.int64, f"({start.code} + {i[0]} * {step.code})")
    )


@models(np.flip)
def _flip(w: Writer, x: Value) -> View:
    if not isinstance(x, View) or len(x.shape) != 1:
        raise Unsupported("flips what is not a vector")
    arrays.note_use(x)
    last = f"(&{x.place([f'({x.shape[0]} ? {x.shape[0]} - 1 : 0)'])})"
    return x.part(x.shape, [f"(-{x.strides[0]})"], last)


def _axes(axis: Value, ndim: int, may_be_several: bool) -> list[int]:
    if axis is NONE:
        return [*range(ndim)]
    given: Any = axis if type(axis) is tuple and may_be_several else [axis]
    numbers: list[Any] = [getattr(each, "constant", None) for each in given]
    axes = {each % ndim for each in numbers if type(each) is int and -ndim <= each < ndim}
    if not axes or len(axes) < len(numbers):
        raise Unsupported("reduces along an axis that is not a constant, or is out of range")
    return sorted(axes)


def _fold(name: str, is_method: bool, w: Writer, a: Value, axis: Value = NONE) -> Value:
    x = _tensor(w, _array_itself(a) if is_method else a)
    return folds.fold(w, name, x, _axes(axis, len(x.shape), not name.startswith("arg")))


@models(np.count_nonzero)
def _count_nonzero(w: Writer, a: Value) -> Value:
    total = _fold("sum", False, w, arrays.cast(w, _tensor(w, a), np.bool_))
    return total._replace(type=type(np.count_nonzero([0])))  # It depends on NumPy's version.


@models(np.dot, np.matmul, "dot")
def _dot(w: Writer, a: Value, b: Value) -> Value:
    return folds.product(w, a, b)


@models(np.outer)
def _outer(w: Writer, a: Value, b: Value, /) -> Value:
    return outer(np.multiply, w, a, b)


def outer(ufunc: np.ufunc, w: Writer, a: Value, b: Value, /) -> Value:
    x, y = (arrays.in_memory(w, _tensor(w, each)) for each in (a, b))
    if len(x.shape) != 1 or len(y.shape) != 1:
        raise Unsupported("takes the outer product of what are not vectors")
    return arrays.apply(w, ufunc, x.part([*x.shape, 1], [*x.strides, 0], x.data), y)


@models(np.cross)
def _cross(w: Writer, a: Value, b: Value) -> Value:
    x, y = (arrays.in_memory(w, _tensor(w, each)) for each in (a, b))
    if len(x.shape) != 1 or len(y.shape) != 1 or np.bool_ in (x.element, y.element):
        raise Unsupported("takes the cross product of what are not vectors")
    w.stop_if(f"{x.shape[0]} != 3 || {y.shape[0]} != 3", "crosses vectors that have not 3 elements")

    def term(i: int, j: int) -> Scalar:
        return scalars.apply(w, np.multiply, [x.at([str(i)]), y.at([str(j)])])

    pairs = (1, 2), (2, 0), (0, 1)
    return _tensor(
        w, Listed([scalars.apply(w, np.subtract, [term(i, j), term(j, i)]) for i, j in pairs])
    )


@models(np.linalg.norm)
def _norm(w: Writer, x: Value, *, axis: Value = NONE) -> Value:
    x = arrays.in_memory(w, _tensor(w, x))
    if KINDS[x.element] != "f" or type(axis) is tuple:
        raise Unsupported("takes the norm of what are not real vectors")
    return arrays.apply(w, np.sqrt, _fold("sum", False, w, arrays.apply(w, np.square, x), axis))


@models(np.where)
def _where(w: Writer, condition: Value, x: Value, y: Value) -> Tensor:
    operands = [_tensor(w, condition), arrays.as_operand(w, x), arrays.as_operand(w, y)]
    element = np.result_type(*(arrays.type_of(each)(0) for each in operands[1:])).type
    operands[1:] = [
        scalars.cast(w, v, element) if isinstance(v, Scalar) else v for v in operands[1:]
    ]

    def choose(test: Scalar, *choices: Scalar) -> Scalar:
        a, b = (w.held(scalars.cast(w, each, element)).code for each in choices)
        return Scalar(element, f"({scalars.truth(w, test)} ? {a} : {b})")

    return arrays.mapped(w, element, choose, *operands)


@models(np.clip)
def _clip(w: Writer, a: Value, low: Value, high: Value, /) -> Value:
    a, low, high = operands = [arrays.as_operand(w, x) for x in (a, low, high)]
    kinds = [arrays.type_of(x) for x in operands]
    element = np.result_type(DTYPES[kinds[0]], *(kind(0) for kind in kinds[1:])).type
    if KINDS[element] not in "iuf":
        raise Unsupported("clips what are not real numbers")

    def clip(*given: Scalar) -> Value:
        x, *bounds = (w.held(scalars.cast(w, each, element)) for each in given)
        for ufunc, bound in zip((np.maximum, np.minimum), bounds, strict=True):
            if KINDS[element] == "f":  # Which of two zeros it gives depends on NumPy's path.
                signs = f"!__builtin_signbit({x.code}) != !__builtin_signbit({bound.code})"
                w.stop_if(f"{x.code} == {bound.code} && {signs}", "clips a zero by another")
            x = w.fixed(scalars.apply(w, ufunc, [x, bound]))
        return x

    if all(isinstance(x, Scalar) for x in operands):
        return clip(*operands)
    return arrays.mapped(w, element, clip, *operands)


FUNCTIONS[np.real] = lambda w, x: attribute(w, x, "real")
FUNCTIONS[np.imag] = lambda w, x: attribute(w, x, "imag")
for _name in folds.NAMES:
    FUNCTIONS[getattr(np, _name)] = partial(_fold, _name, False)
    METHODS[_name] = partial(_fold, _name, True)
for _name, _number in (("zeros", 0.0), ("empty", 0.0), ("ones", 1.0)):
    FUNCTIONS[getattr(np, _name)] = partial(_filled, _number)
    FUNCTIONS[getattr(np, f"{_name}_like")] = partial(_filled_like, _number)


def is_elementwise(callee: Any) -> bool:
    is_numpys = type(callee) is np.ufunc and callee is getattr(np, callee.__name__, None)
    return is_numpys and callee.nout == 1 and not callee.signature


def model_of(callee: Any) -> Callable[..., Value] | None:
    if is_elementwise(callee):
        return partial(_call_ufunc, callee)
    return next((model for each, model in FUNCTIONS.items() if each is callee), None)


def is_ufunc_model(model: object) -> bool:
    return isinstance(model, partial) and model.func is _call_ufunc


def _call_ufunc(ufunc: np.ufunc, w: Writer, *operands: Value) -> Value:
    if len(operands) != ufunc.nin:
        raise Unsupported(f"gives {ufunc.__name__} an output")
    return arrays.apply(w, ufunc, *operands)
