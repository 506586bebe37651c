"""The ufuncs that run natively, and the part of `__array_ufunc__` that C leaves to Python:
keywords, methods and foreign ufuncs."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._core import Array, Function, Unsupported, plain
from .._functions import floats
from .._functions.common import (
    DTYPES,
    PYTHON_SCALARS,
    DTypeLike,
    Operand,
    cast,
    held_dtype,
    mask_of,
    select,
    store,
)
from .._functions.groups import fold_at, fold_segments
from .._functions.products import matmul, matvec, vecdot, vecmat
from .._functions.statistics import running
from .fallback import fall_back
from .registry import exports, publish


def _radians(x: Array) -> Any:
    return x * (x.dtype.type(np.pi) / 180)


def _degrees(x: Array) -> Any:
    return x * (180 / x.dtype.type(np.pi))


def _heaviside(x: Array, at_zero: Array) -> Array:
    return _core.ordered_as_ufunc(select(x == 0, at_zero, select(x != x, x, x > 0)), x, at_zero)


def _divmod(a: Array, b: Array) -> tuple[Array, Array]:
    return _ROWS[np.floor_divide](a, b), _ROWS[np.remainder](a, b)


_ROWS: dict[Any, _core.Elementwise] = {
    ufunc: row
    for row in _core.elementwise.values()
    if isinstance(ufunc := getattr(np, row.numpy_name), np.ufunc)
}
# By NumPy's ufunc: what computes it from operands that have the dtypes of its loop.
_ELEMENTWISE: dict[Any, Callable[..., Any]] = {
    **_ROWS,
    np.fabs: _ROWS[np.absolute],
    np.radians: _radians,
    np.deg2rad: _radians,
    np.degrees: _degrees,
    np.rad2deg: _degrees,
    np.float_power: _ROWS[np.power],
    np.heaviside: _heaviside,
    np.divmod: _divmod,
    **floats.UFUNCS,
}
_OTHER_NAMES: dict[Any, list[str]] = {np.remainder: ["mod"], np.divide: ["true_divide"]}
_OTHER_NAMES[np.invert] = ["bitwise_not"]

# NumPy has these from 2.2 on.
_VECTOR_PRODUCTS = {getattr(np, f.__name__, None): f for f in (matvec, vecmat)}

_DIVISIONS = (np.floor_divide, np.remainder, np.fmod)
_FLOAT32_MAX = float(np.finfo(np.float32).max)
_REALS = frozenset(dtype for dtype in DTYPES if dtype.kind == "f")
_OUR_TYPES = frozenset({Array, type(None), *PYTHON_SCALARS})

_REDUCTIONS: dict[Any, Any] = {
    np.add: "sum",
    np.multiply: "prod",
    np.minimum: "min",
    np.maximum: "max",
    np.logical_and: "all",
    np.logical_or: "any",
}


def array_ufunc(ufunc: np.ufunc, method: str, /, *inputs: Any, **kwargs: Any) -> Any:
    """The arguments are as NumPy gives them: outputs as the tuple `out`, options by keyword."""
    # float_power is the one that does not keep a real dtype.
    function = None if ufunc is np.float_power else _ELEMENTWISE.get(ufunc)
    if function is not None and method == "__call__" and _are_alike(inputs):
        if not kwargs:
            return function(*inputs)
        if len(kwargs) == 2 and _is_masked_write(kwargs):
            (out,) = kwargs["out"]
            result = function(*_faultless_outside(ufunc, kwargs["where"], [*inputs]))
            if result.dtype is out.dtype and result.shape == out.shape:
                return select(kwargs["where"], result, out, out=out)
    everything = (*inputs, *kwargs.get("out", ()), kwargs.get("where"))
    if not _OUR_TYPES.issuperset(map(type, everything)):
        result = _ask_others(everything, ufunc, method, inputs, kwargs)
        if result is not NotImplemented:
            return result
    native = _METHODS.get(method)
    if native is not None and (result := native(ufunc, *inputs, **kwargs)) is not NotImplemented:
        return result
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    if method == "__call__" and "where" in kwargs:
        # NumPy warns unless it sees this, and drops it before it comes to us.
        kwargs.setdefault("out", (None,) * ufunc.nout)
    return fall_back(name, getattr(ufunc, method), inputs, kwargs)


def _are_alike(inputs: tuple[Any, ...]) -> bool:
    """Whether all are Arrays of one real dtype, so that there is no promotion to work out."""
    first, last = inputs[0], inputs[-1]
    return (
        type(first) is type(last) is Array and first.dtype is last.dtype and first.dtype in _REALS
    )


def _is_masked_write(kwargs: dict[str, Any]) -> bool:
    mask, outs = kwargs.get("where"), kwargs.get("out", ())
    if len(outs) != 1 or type(mask) is not Array or type(outs[0]) is not Array:
        return False
    return mask.dtype.kind == "b" and not outs[0]._is_scalar


def _faultless_outside(ufunc: np.ufunc, mask: Array, operands: list[Any]) -> list[Any]:
    """Every element is computed, so those that the mask leaves out get operands that cannot give
    a floating-point warning."""
    dtype = next(x.dtype for x in operands if type(x) is Array)
    if dtype.kind not in "fc" and ufunc not in _DIVISIONS:
        return operands
    # Any real power of 1 is 1, and a constant exponent can be quicker.
    count = 1 if ufunc is np.power and dtype.kind == "f" else len(operands)
    arrays = (x if type(x) is Array else _core.asarray(x, dtype) for x in operands[:count])
    return [*(select(mask, x, ufunc is not np.arctanh) for x in arrays), *operands[count:]]


def _may_wrap_ours(value: Any) -> bool:
    """Whether `value` belongs to a library, such as xarray, that has its own `__array_ufunc__`."""
    hook = getattr(type(value), "__array_ufunc__", None)
    return hook is not None and not isinstance(value, Array | np.ndarray)


def _ask_others(
    everything: tuple[Any, ...], ufunc: np.ufunc, method: str, inputs: Any, kwargs: dict[str, Any]
) -> Any:
    """NumPy would ask the operands that follow ours, and give up if they too declined. But a type
    that does not know our arrays may still know NumPy's, so they are asked here."""
    follows = False
    for value in everything:
        follows = follows or type(value) is Array
        if follows and _may_wrap_ours(value):
            result = value.__array_ufunc__(ufunc, method, *inputs, **kwargs)
            if result is not NotImplemented:
                return result
    return NotImplemented


def _call(
    ufunc: np.ufunc,
    /,
    *inputs: Operand,
    out: tuple[Any, ...] = (None,),
    where: Operand = True,
    dtype: Any = None,
    casting: Any = "same_kind",
    subok: bool = True,
    **others: Any,
) -> Any:
    if ufunc is np.vecdot and dtype is None and where is True and casting == "same_kind":
        if others.keys() - {"axis"}:
            raise Unsupported
        return vecdot(inputs[0], inputs[1], out[0], **others)
    is_plain = out[0] is None and dtype is None and where is True and casting == "same_kind"
    if is_plain and not others and ufunc in _VECTOR_PRODUCTS:
        return _VECTOR_PRODUCTS[ufunc](*inputs)
    function, target = _ELEMENTWISE.get(ufunc), out[0]
    if function is None or others or casting not in ("safe", "same_kind", "unsafe"):
        return NotImplemented
    if len(out) > 1 or not (where is True if target is None else _core.is_output(target)):
        raise Unsupported
    if target is not None and not target.flags.writeable:
        raise Unsupported
    operands = [x if type(x) in (int, float, complex) else plain(x) for x in inputs]
    given = [x.dtype if type(x) is Array else type(x) for x in operands]
    options: dict[str, Any] = {"casting": casting}
    if dtype is not None:
        options["signature"] = (None,) * len(inputs) + (held_dtype(dtype),) * ufunc.nout
    outputs = (None,) * ufunc.nout if target is None else (target.dtype,)
    loop = ufunc.resolve_dtypes((*given, *outputs), **options)
    # NumPy skips masked elements, where a negative power of an integer would raise here.
    if not DTYPES.issuperset(loop) or (ufunc is np.power and loop[0].kind == "i"):
        raise Unsupported
    is_alone = Array not in map(type, operands)
    converted = [_converted(x, to, is_alone) for x, to in zip(operands, loop, strict=False)]
    if where is not True:
        # NumPy casts the elements that are left out too, and its output both ways, with warnings.
        pairs = zip(given, loop, strict=False)
        if not np.can_cast(loop[-1], target.dtype, "same_kind") or not all(
            type(own) is type or np.can_cast(own, to) for own, to in pairs
        ):
            raise Unsupported
        converted = _faultless_outside(ufunc, mask_of(where), converted)
    result = function(*converted)
    if target is None:
        if ufunc.nout > 1:
            return tuple(_core.ordered_as_ufunc(part, *operands) for part in result)
        return _core.ordered_as_ufunc(result, *operands)
    if where is not True:
        if target.dtype.kind == "c" != result.dtype.kind:  # NumPy casts it both ways, and warns.
            raise Unsupported
        result = select(mask_of(where), cast(result, target.dtype), target)
    if result.shape != target.shape:
        result = _core.broadcast_to(result, target.shape)
    return store(result, target, "unsafe")


def _converted(x: Any, dtype: Any, is_alone: bool) -> Any:
    if type(x) is Array:
        return cast(x, dtype)
    # Left weak beside an array, an integer beyond the dtype's range still compares correctly.
    if type(x) is int and dtype.kind in "iu" and not is_alone:
        return x
    if (type(x) is complex and dtype.kind != "c") or (type(x) is float and dtype.kind in "iu"):
        raise Unsupported
    if dtype.char in "fF" and _FLOAT32_MAX < abs(x) < np.inf:  # The warning is for the caller.
        raise Unsupported
    return _core.asarray(x, dtype)[()]


def _reduce(
    ufunc: np.ufunc, array: Operand, /, *, axis: Any = 0, dtype: Any = None, **options: Any
) -> Any:
    name = _REDUCTIONS.get(ufunc)
    if name is None:
        raise Unsupported
    if dtype is not None:
        options["dtype"] = dtype
    if "out" in options:
        (options["out"],) = options["out"]
    return getattr(_core, name)(array, axis, **options)


def _accumulate(
    ufunc: np.ufunc, array: Operand, /, *, axis: Any = 0, dtype: Any = None, out: Any = (None,)
) -> Any:
    name, x = _REDUCTIONS.get(ufunc), plain(array)
    if name is None or x.ndim == 0 or type(axis) is not int:
        raise Unsupported
    if name in ("any", "all"):
        if dtype is not None:
            raise Unsupported
        return running("max" if name == "any" else "min", x, axis, np.bool_, out[0])
    return running(name, x, axis, dtype, out[0])


def _outer(ufunc: np.ufunc, a: Operand, b: Operand, /, **options: Any) -> Any:
    if ufunc not in _ELEMENTWISE:
        raise Unsupported
    x, y = plain(a), plain(b)
    return _call(ufunc, x.reshape(x.shape + (1,) * y.ndim), y, **options)


_METHODS: dict[str, Callable[..., Any]] = {
    "__call__": Function(_call),
    "reduce": Function(_reduce),
    "accumulate": Function(_accumulate),
    "outer": Function(_outer),
    "at": Function(fold_at),
    "reduceat": Function(fold_segments),
}


def _call_in_full(ufunc: np.ufunc, /, *args: Any, **kwargs: Any) -> Any:
    """One of our own ufuncs, with any of the arguments that NumPy's takes."""
    inputs, outputs = args[: ufunc.nin], args[ufunc.nin :]
    is_malformed = len(inputs) < ufunc.nin or (outputs and "out" in kwargs)
    if is_malformed or any(map(_may_wrap_ours, (*args, *kwargs.values()))):
        return ufunc(*args, **kwargs)
    out = kwargs.pop("out", outputs)
    if out is ...:
        return fall_back(ufunc.__name__, ufunc, inputs, kwargs | {"out": out}, 0)
    outputs = out if type(out) is tuple else (out,)
    if any(output is not None for output in outputs):
        kwargs["out"] = outputs + (None,) * (ufunc.nout - len(outputs))
    return array_ufunc(ufunc, "__call__", *inputs, **kwargs)


# Only their signatures are used.


def _unary(
    x: Operand, /, out: Any = None, *, where: Operand = True, dtype: DTypeLike = None, **kwargs: Any
) -> None: ...


def _binary(
    x1: Operand,
    x2: Operand,
    /,
    out: Any = None,
    *,
    where: Operand = True,
    dtype: DTypeLike = None,
    **kwargs: Any,
) -> None: ...


def _export(ufunc: np.ufunc) -> None:
    in_full, row = partial(_call_in_full, ufunc), _ROWS.get(ufunc)
    function: Any = Function(row or in_full, in_full)
    function.__wrapped__ = _unary if ufunc.nin == 1 else _binary
    function.__doc__ = f"numpy.{ufunc.__name__}, element by element."
    standard_name = [row.__name__] if row else []
    publish(function, *standard_name, ufunc.__name__, *_OTHER_NAMES.get(ufunc, ()))


for _ufunc in _ELEMENTWISE:
    _export(_ufunc)
exports("matmul", otherwise=partial(_call_in_full, np.matmul))(matmul)
exports("vecdot", otherwise=partial(_call_in_full, np.vecdot))(vecdot)
exports("matvec")(matvec)
exports("vecmat")(vecmat)
