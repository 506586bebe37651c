"""The functions of Python's that a compiled loop can call, and the attributes of values."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import numpy as np

from . import arrays, folds, scalars
from .values import (
    C_TYPES,
    DTYPES,
    KINDS,
    NONE,
    PYTHON_TYPES,
    Known,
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

Model = TypeVar("Model", bound=Callable[..., Value])

# Each takes the writer, and then the values of its arguments. A class is passed as itself.
FUNCTIONS: dict[Any, Callable[..., Value]] = {}
METHODS: dict[str, Callable[..., Value]] = {}
_SPECIAL = "inf", "-inf", "nan"


def models(*callees: Any) -> Callable[[Model], Model]:
    def register(function: Model) -> Model:
        for each in callees:
            (METHODS if isinstance(each, str) else FUNCTIONS)[each] = function
        return function

    return register


def need_scalar(x: Value, kinds: str = "biuf") -> Scalar:
    if not isinstance(x, Scalar) or KINDS[x.type] not in kinds:
        raise Unsupported(f"passes a {name_of(x)} where a number of another kind is needed")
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
        return str(int(x is not NONE and x != ()))
    return scalars.truth(w, need_scalar(x, "biufc"))


# Python's


@models(range)
def make_range(w: Writer, *given: Value) -> Range:
    if not 0 < len(given) < 4:
        raise Unsupported("calls range wrongly")
    bounds = [w.fixed(scalars.index(w, x)) for x in given]
    start, stop, step = [*[literal(0)] * (len(given) == 1), *bounds, literal(1)][:3]
    w.stop_if(f"{step.code} == 0", "has a step of zero")
    count = w.let("long", f"count_range({start.code}, {stop.code}, {step.code})")
    w.stop_if(f"{count} < 0", "has a huge range")
    return Range(start, step, count)


@models(zip)
def _zip(w: Writer, first: Value, *others: Value, strict: Value = NONE) -> Zipped:
    if strict is not NONE:
        lengths = [x.count if isinstance(x, Range) else _len(w, x).code for x in (first, *others)]
        uneven = " || ".join(f"{each} != {lengths[0]}" for each in lengths)
        w.stop_if(f"{truth(w, strict)} && ({uneven})", "zips sequences of different lengths")
    return Zipped([first, *others])


@models(enumerate)
def _enumerate(w: Writer, iterable: Value, start: Value = None) -> Zipped:
    counts = make_range(w, start or literal(0), literal(2**62))
    w.stop_if(f"{counts.start.code} > {2**61}", "counts from a huge number")
    return Zipped([counts, iterable])


@models(reversed)
def _reversed(w: Writer, x: Value) -> Range:
    if not isinstance(x, Range) or x.step.constant is None:
        raise Unsupported("reverses what is not a range with a constant step")
    last = w.let("long", f"{x.start.code} + ({x.count} - 1) * {x.step.code}")
    return Range(integer(last), literal(-x.step.constant), x.count)


@models(len)
def _len(w: Writer, x: Value) -> Scalar:
    if type(x) is tuple:
        w.held(x)  # For its errors and warnings.
        return literal(len(items_in(x)))
    return attribute(w, x, "shape")[0]  # type: ignore[no-any-return]


def _extreme(beats: Any, w: Writer, *given: Value) -> Value:
    """It is one of its arguments, whatever their types."""
    if len(given) == 1 and isinstance(given[0], Tensor):
        return folds.first_extreme(w, scalars.OPERATORS[beats], _vector(given[0]))
    given = items_in(given[0]) if len(given) == 1 else given
    if not given:
        raise Unsupported("takes the min or max of nothing")

    def better(best: Scalar, other: Scalar) -> Value:
        best, other = w.held(need_scalar(best)), w.held(need_scalar(other))
        test = scalars.operate(w, beats, other, best).code
        if best.type is other.type:
            return w.fixed(Scalar(best.type, f"({test} ? {other.code} : {best.code})"))
        return w.choose([(test, lambda: other), ("", lambda: best)])

    best = given[0] if len(given) > 1 else need_scalar(given[0])
    for other in given[1:]:
        best = w.dispatch(better, best, other)
    return best


@models(sum)
def _sum(w: Writer, x: Value, /) -> Scalar:
    return folds.running_total(w, _vector(x))


def convert(to: type, w: Writer, x: Value, imaginary: Value = None) -> Value:
    if to is float and imaginary is None and isinstance(x, Known) and x.constant in _SPECIAL:
        return literal(float(x.constant))
    if to is complex and imaginary is not None:
        real, imaginary = (convert(float, w, each) for each in (x, imaginary))
        return Scalar(complex, f"((complex128){{{real.code}, {imaginary.code}}})")
    if imaginary is not None:
        raise Unsupported(f"passes {to.__name__} two arguments")
    x = w.settled(need_scalar(x, "biufc"))
    return w.settled(scalars.cast(w, x, to, wraps=to not in PYTHON_TYPES))._replace(constant=None)


def _rounded(function: str, w: Writer, x: Value) -> Value:
    if KINDS[need_scalar(x).type] != "f":
        if x.type is np.bool_:
            raise Unsupported("rounds one of NumPy's booleans")
        whole = w.fixed(convert(int, w, x))
        if x.type not in PYTHON_TYPES:  # NumPy's may go by way of a float.
            w.stop_if(f"is_beyond_double({whole.code})", "has huge integers")
        return whole
    return convert(int, w, Scalar(float, f"__builtin_{function}({convert(float, w, x).code})"))


def _real_function(name: str, arity: int, w: Writer, *given: Value) -> Scalar:
    if len(given) != arity:
        raise Unsupported(f"passes math.{name} {len(given)} arguments")
    operands = ", ".join(w.fixed(convert(float, w, need_scalar(x))).code for x in given)
    if name.startswith("is"):
        return Scalar(bool, f"(__builtin_{name}({operands}) != 0)")
    result = Scalar(float, f"__builtin_{name}({operands})")
    return result if name in ("fabs", "copysign") else scalars.finite(w, result)


@models(math.log)
def _log(w: Writer, *given: Value) -> Value:
    if len(given) != 2:
        return _real_function("log", 1, w, *given)
    return operate(w, operator.truediv, *(_real_function("log", 1, w, x) for x in given))


@models(math.trunc)
def _trunc(w: Writer, x: Value, /) -> Value:
    if need_scalar(x).type not in (int, float, np.float64):  # The others may refuse it.
        raise Unsupported(f"truncates a {name_of(x)}")
    return convert(int, w, x)


@models(math.gcd)
def _gcd(w: Writer, a: Value, b: Value, /) -> Scalar:
    code = f"find_common_divisor({scalars.index(w, a).code}, {scalars.index(w, b).code})"
    return scalars.index(w, Scalar(np.uint64, code))


@models(math.isqrt)
def _isqrt(w: Writer, x: Value, /) -> Scalar:
    code = w.fixed(scalars.index(w, x)).code
    w.stop_if(f"(uint64){code} >> 52", "takes the root of a negative or huge integer")
    return convert(int, w, Scalar(float, f"__builtin_sqrt({code})"))  # type: ignore[no-any-return]


@models(divmod)
def _divmod(w: Writer, a: Value, b: Value) -> Value:
    a, b = w.held(need_scalar(a)), w.held(need_scalar(b))
    return operate(w, operator.floordiv, a, b), operate(w, operator.mod, a, b)


FUNCTIONS |= {each: partial(convert, each) for each in DTYPES}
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
    w, operator.mul, convert(float, w, x), literal(math.pi / 180)
)
FUNCTIONS[math.degrees] = lambda w, x: operate(
    w, operator.mul, convert(float, w, x), literal(180 / math.pi)
)


# Attributes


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
