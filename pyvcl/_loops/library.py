"""The functions of Python and NumPy that a compiled loop can call, and the methods of values."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import arrays, folds, scalars
from .values import (
    C_TYPES,
    DTYPES,
    KINDS,
    NONE,
    PYTHON_TYPES,
    Known,
    Length,
    Listed,
    Range,
    Scalar,
    Tensor,
    Unsupported,
    Value,
    View,
    Zipped,
    integer,
    literal,
    name_of,
)
from .writer import Writer

# Each takes the writer, and then the values of its arguments. A class is passed as itself.
FUNCTIONS: dict[Any, Callable[..., Value]] = {}
METHODS: dict[str, Callable[..., Value]] = {}
_SPECIAL = "inf", "-inf", "nan"


def _models(*callees: Any) -> Callable[[Any], Any]:
    def register(function: Any) -> Any:
        for each in callees:
            (METHODS if isinstance(each, str) else FUNCTIONS)[each] = function
        return function

    return register


def _scalar(x: Value, kinds: str = "biuf") -> Scalar:
    if not isinstance(x, Scalar) or KINDS[x.type] not in kinds:
        raise Unsupported(f"passes a {name_of(x)} where a number of another kind is needed")
    return x


def _tensor(w: Writer, x: Value) -> Tensor:
    x = arrays.as_operand(w, x)
    if not isinstance(x, Tensor):
        raise Unsupported("passes a number where an array is needed")
    return x


def _vector(x: Value) -> Tensor:
    if not isinstance(x, Tensor) or len(x.shape) != 1:
        raise Unsupported(f"passes a {name_of(x)} where a vector is needed")
    return x


def items_in(x: Value) -> tuple[Value, ...]:
    if type(x) is not tuple:
        raise Unsupported(f"uses a {name_of(x)} where a tuple is needed")
    return x


def operate(w: Writer, function: Callable[..., Any], *operands: Value) -> Value:
    if function is operator.matmul:
        return folds.product(w, *operands)
    if all(isinstance(x, Scalar) for x in operands):
        return scalars.operate(w, function, *operands)
    if not any(isinstance(x, Tensor) for x in operands):
        raise Unsupported(f"computes with a {name_of(operands[0])} and a {name_of(operands[-1])}")
    if function is operator.pow and KINDS[arrays.type_of(operands[0])] == "b":
        raise Unsupported("raises booleans to a power")
    if function is operator.pow and isinstance(operands[0], Tensor) and _is_a_half(operands[1]):
        is_whole = KINDS[operands[0].element] in "iu"
        base = arrays.cast(w, operands[0], np.float64) if is_whole else operands[0]
        return arrays.apply(w, np.sqrt, base)
    return arrays.apply(w, scalars.OPERATORS[function], *operands)


def _is_a_half(x: Value) -> bool:
    return isinstance(x, Scalar) and x.type is float and x.constant == 0.5


def truth(w: Writer, x: Value) -> str:
    if x is NONE or type(x) is tuple:
        return str(int(x is not NONE and len(x) > 0))
    return scalars.truth(w, _scalar(x, "biufc"))


# Python's


@_models(range)
def _range(w: Writer, *given: Value) -> Range:
    if not 0 < len(given) < 4:
        raise Unsupported("calls range wrongly")
    bounds = [w.fixed(scalars.index(w, x)) for x in given]
    start, stop, step = [*[literal(0)] * (len(given) == 1), *bounds, literal(1)][:3]
    w.stop_if(f"{step.code} == 0", "has a step of zero")
    count = w.let("long", f"count_range({start.code}, {stop.code}, {step.code})")
    w.stop_if(f"{count} < 0", "has a huge range")
    return Range(start, step, count)


@_models(zip)
def _zip(w: Writer, first: Value, *others: Value, strict: Value = NONE) -> Zipped:
    if strict is not NONE:
        lengths = [x.count if isinstance(x, Range) else _len(w, x).code for x in (first, *others)]
        uneven = " || ".join(f"{each} != {lengths[0]}" for each in lengths)
        w.stop_if(f"{truth(w, strict)} && ({uneven})", "zips sequences of different lengths")
    return Zipped([first, *others])


@_models(enumerate)
def _enumerate(w: Writer, iterable: Value, start: Value = None) -> Zipped:
    return Zipped([_range(w, start or literal(0), literal(2**62)), iterable])


@_models(reversed)
def _reversed(w: Writer, x: Value) -> Range:
    if not isinstance(x, Range) or x.step.constant is None:
        raise Unsupported("reverses what is not a range with a constant step")
    last = w.let("long", f"{x.start.code} + ({x.count} - 1) * {x.step.code}")
    return Range(integer(last), literal(-x.step.constant), x.count)


@_models(len)
def _len(w: Writer, x: Value) -> Scalar:
    if type(x) is tuple:
        return literal(len(w.held(x)))
    return attribute(w, x, "shape")[0]  # type: ignore[no-any-return]


def _extreme(beats: Any, w: Writer, *given: Value) -> Value:
    """It is one of its arguments, whatever their types."""
    if len(given) == 1 and isinstance(given[0], Tensor):
        return folds.first_extreme(w, scalars.OPERATORS[beats], _vector(given[0]))
    given = items_in(given[0]) if len(given) == 1 else given
    if not given:
        raise Unsupported("takes the min or max of nothing")

    def better(best: Scalar, other: Scalar) -> Value:
        best, other = w.held(_scalar(best)), w.held(_scalar(other))
        test = scalars.operate(w, beats, other, best).code
        if best.type is other.type:
            return w.fixed(Scalar(best.type, f"({test} ? {other.code} : {best.code})"))
        return w.choose([(test, lambda: other), ("", lambda: best)])

    best = given[0] if len(given) > 1 else _scalar(given[0])
    for other in given[1:]:
        best = w.dispatch(better, best, other)
    return best


@_models(sum)
def _sum(w: Writer, x: Value, /) -> Scalar:
    return folds.running_total(w, _vector(x))


def _convert(to: type, w: Writer, x: Value, imaginary: Value = None) -> Value:
    if to is float and imaginary is None and isinstance(x, Known) and x.constant in _SPECIAL:
        return literal(float(x.constant))
    if to is complex and imaginary is not None:
        real, imaginary = (_convert(float, w, each) for each in (x, imaginary))
        return Scalar(complex, f"((complex128){{{real.code}, {imaginary.code}}})")
    if imaginary is not None:
        raise Unsupported(f"passes {to.__name__} two arguments")
    x = w.settled(_scalar(x, "biufc"))
    return w.settled(scalars.cast(w, x, to, wraps=to not in PYTHON_TYPES))._replace(constant=None)


def _rounded(function: str, w: Writer, x: Value) -> Value:
    if KINDS[_scalar(x).type] != "f":
        if x.type is np.bool_:
            raise Unsupported("rounds one of NumPy's booleans")
        whole = w.fixed(_convert(int, w, x))
        if x.type not in PYTHON_TYPES:  # NumPy's may go by way of a float.
            w.stop_if(f"is_beyond_double({whole.code})", "has huge integers")
        return whole
    return _convert(int, w, Scalar(float, f"__builtin_{function}({_convert(float, w, x).code})"))


def _real_function(name: str, arity: int, w: Writer, *given: Value) -> Scalar:
    if len(given) != arity:
        raise Unsupported(f"passes math.{name} {len(given)} arguments")
    operands = ", ".join(w.fixed(_convert(float, w, _scalar(x))).code for x in given)
    if name.startswith("is"):
        return Scalar(bool, f"(__builtin_{name}({operands}) != 0)")
    result = Scalar(float, f"__builtin_{name}({operands})")
    return result if name in ("fabs", "copysign") else scalars.finite(w, result)


@_models(math.log)
def _log(w: Writer, *given: Value) -> Value:
    if len(given) != 2:
        return _real_function("log", 1, w, *given)
    return operate(w, operator.truediv, *(_real_function("log", 1, w, x) for x in given))


@_models(math.trunc)
def _trunc(w: Writer, x: Value, /) -> Value:
    if _scalar(x).type not in (int, float, np.float64):  # The others may refuse it.
        raise Unsupported(f"truncates a {name_of(x)}")
    return _convert(int, w, x)


@_models(math.gcd)
def _gcd(w: Writer, a: Value, b: Value, /) -> Scalar:
    code = f"find_common_divisor({scalars.index(w, a).code}, {scalars.index(w, b).code})"
    return scalars.index(w, Scalar(np.uint64, code))


@_models(math.isqrt)
def _isqrt(w: Writer, x: Value, /) -> Scalar:
    code = w.fixed(scalars.index(w, x)).code
    w.stop_if(f"(uint64){code} >> 52", "takes the root of a negative or huge integer")
    return _convert(int, w, Scalar(float, f"__builtin_sqrt({code})"))  # type: ignore[no-any-return]


@_models(divmod)
def _divmod(w: Writer, a: Value, b: Value) -> Value:
    a, b = w.held(_scalar(a)), w.held(_scalar(b))
    return operate(w, operator.floordiv, a, b), operate(w, operator.mod, a, b)


FUNCTIONS |= {each: partial(_convert, each) for each in DTYPES}
FUNCTIONS |= {min: partial(_extreme, operator.lt), max: partial(_extreme, operator.gt)}
FUNCTIONS |= {abs: lambda w, x: operate(w, operator.abs, x), round: partial(_rounded, "rint")}
FUNCTIONS[pow] = lambda w, x, y: operate(w, operator.pow, x, y)
FUNCTIONS |= {math.floor: partial(_rounded, "floor"), math.ceil: partial(_rounded, "ceil")}
for _name in """sqrt cbrt exp exp2 expm1 log2 log10 log1p sin cos tan asin acos atan sinh cosh
    tanh asinh acosh atanh erf erfc fabs isnan isinf isfinite""".split():
    FUNCTIONS[getattr(math, _name)] = partial(_real_function, _name, 1)
for _name in "atan2 pow hypot fmod copysign".split():
    FUNCTIONS[getattr(math, _name)] = partial(_real_function, _name, 2)
FUNCTIONS[math.radians] = lambda w, x: operate(
    w, operator.mul, _convert(float, w, x), literal(math.pi / 180)
)
FUNCTIONS[math.degrees] = lambda w, x: operate(
    w, operator.mul, _convert(float, w, x), literal(180 / math.pi)
)


# NumPy's


def attribute(w: Writer, x: Value, name: str) -> Value:
    if isinstance(x, Scalar) and name in ("real", "imag"):
        kind, x = type(x.type(0).real), w.held(x)
        zero = f"(({C_TYPES[kind]})0)"
        parts = (f"{x.code}.x", f"{x.code}.y") if KINDS[x.type] == "c" else (x.code, zero)
        return w.fixed(Scalar(kind, parts[name == "imag"]))
    if isinstance(x, Tensor) and name in ("real", "imag") and KINDS[x.element] == "c":
        return arrays.component(w, x, name)
    if not isinstance(x, Tensor) or name not in ("shape", "ndim", "size", "dtype", "T"):
        raise Unsupported(f"uses the attribute {name} of a {name_of(x)}")
    if name == "T":
        arrays.note_use(x)
        if isinstance(x, View):
            return x.part(x.shape[::-1], x.strides[::-1], x.data)
        views = [each.part(each.shape[::-1], each.strides[::-1], "0") for each in x.views]
        views = [*views, View(x.element, [2, 2], [1, 2], "0", "0", "0", set())] * (len(x.shape) > 1)
        return Tensor(x.element, x.shape[::-1], lambda indices: x.at(indices[::-1]), views)
    if not isinstance(x, View):
        arrays.computed(w, x)  # For its errors and warnings.
    if name == "shape":
        return tuple(integer(each, slope=0) for each in x.shape)
    if name == "size":
        return integer(f"({' * '.join(map(str, x.shape))})", slope=0)
    return literal(len(x.shape)) if name == "ndim" else Known(DTYPES[x.element])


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


def _shape(w: Writer, given: Value) -> list[Length]:
    lengths = [w.fixed(scalars.index(w, x)) for x in (given if type(given) is tuple else [given])]
    for each in lengths:
        w.stop_if(f"{each.code} < 0", "has a negative length")
    return [x.code if x.constant is None or x.constant < 0 else x.constant for x in lengths]


@_models(np.full)
def _full(w: Writer, shape: Value, fill_value: Value, dtype: Any = None) -> Tensor:
    element = _element(dtype, DTYPES[_scalar(fill_value, "biufc").type].type)
    value = w.held(scalars.cast(w, fill_value, element, wraps=False))
    return Tensor(element, _shape(w, shape), lambda _: value)


def _filled(number: float, w: Writer, shape: Value, dtype: Any = None) -> Tensor:
    return _full(w, shape, literal(number), dtype)


def _filled_like(number: float, w: Writer, a: Value, dtype: Any = None) -> Tensor:
    shape = attribute(w, a, "shape")
    result = _full(w, shape, literal(number), DTYPES[_element(dtype, a.element)])
    result.views = a.views
    return result


@_models(np.array, np.copy)
def _array(w: Writer, x: Value, dtype: Any = None) -> Tensor:
    given = _tensor(w, x)
    element = _element(dtype, given.element)
    if not isinstance(x, Tensor) and KINDS[element] in "iu" and element is not given.element:
        raise Unsupported("converts a list to integers")
    return arrays.cast(w, given, element)


@_models("astype")
def _astype(w: Writer, x: Value, dtype: Any) -> Tensor:
    return _array(w, _array_itself(x), dtype)


@_models("copy")
def _copy(w: Writer, x: Value) -> Tensor:
    copy = _array(w, _array_itself(x))
    return Tensor(copy.element, copy.shape, copy.at)


def _array_itself(x: Value) -> Tensor:
    if not isinstance(x, Tensor):
        raise Unsupported(f"calls a method of a {name_of(x)}")
    return x


@_models("conjugate")
def _conjugate(w: Writer, x: Value) -> Value:
    if isinstance(x, Tensor) and KINDS[x.element] == "c":
        return arrays.apply(w, np.conjugate, x)
    return scalars.apply(w, np.conjugate, [_scalar(x, "c")])._replace(type=x.type)


@_models("conj")
def _conj(w: Writer, x: Value) -> Value:
    if getattr(x, "type", None) is complex:
        raise Unsupported("calls conj on one of Python's numbers")
    return _conjugate(w, x)


@_models("item")
def _item(w: Writer, x: Value) -> Value:
    if _scalar(x, "biufc").type in PYTHON_TYPES:
        raise Unsupported("calls item on one of Python's numbers")
    return _convert(type(x.type(0).item()), w, x)


@_models(np.arange)
def _arange(w: Writer, *given: Value) -> Tensor:
    if not all(getattr(x, "type", None) in (int, np.int64) for x in given):
        raise Unsupported("calls arange with what are not integers")
    start, step, count = _range(w, *given)
    return Tensor(
        np.int64, [count], lambda i: Scalar(np.int64, f"({start.code} + {i[0]} * {step.code})")
    )


@_models(np.flip)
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


@_models(np.count_nonzero)
def _count_nonzero(w: Writer, a: Value) -> Value:
    total = _fold("sum", False, w, arrays.cast(w, _tensor(w, a), np.bool_))
    return total._replace(type=type(np.count_nonzero([0])))  # It depends on NumPy's version.


@_models(np.dot, np.matmul, "dot")
def _dot(w: Writer, a: Value, b: Value) -> Value:
    return folds.product(w, a, b)


@_models(np.outer)
def _outer(w: Writer, a: Value, b: Value, /) -> Value:
    return outer(np.multiply, w, a, b)


def outer(ufunc: np.ufunc, w: Writer, a: Value, b: Value, /) -> Value:
    x, y = (arrays.in_memory(w, _tensor(w, each)) for each in (a, b))
    if len(x.shape) != 1 or len(y.shape) != 1:
        raise Unsupported("takes the outer product of what are not vectors")
    return arrays.apply(w, ufunc, x.part([*x.shape, 1], [*x.strides, 0], x.data), y)


@_models(np.cross)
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


@_models(np.linalg.norm)
def _norm(w: Writer, x: Value, *, axis: Value = NONE) -> Value:
    x = arrays.in_memory(w, _tensor(w, x))
    if KINDS[x.element] != "f" or type(axis) is tuple:
        raise Unsupported("takes the norm of what are not real vectors")
    return arrays.apply(w, np.sqrt, _fold("sum", False, w, arrays.apply(w, np.square, x), axis))


@_models(np.where)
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


@_models(np.clip)
def _clip(w: Writer, a: Value, low: Value, high: Value, /) -> Value:
    a, low, high = operands = [arrays.as_operand(w, x) for x in (a, low, high)]
    kinds = [arrays.type_of(x) for x in operands]
    element = np.result_type(DTYPES[kinds[0]], *(kind(0) for kind in kinds[1:])).type
    if KINDS[element] not in "iuf":
        raise Unsupported("clips what are not real numbers")

    def clip(*given: Scalar) -> Scalar:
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
