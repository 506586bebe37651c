"""The part of `__array_ufunc__` that C leaves to Python: keywords, methods and foreign ufuncs."""

from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core
from ._common import DTYPES, PYTHON_SCALARS, Operand, as_scalar, cast, select, store
from ._core import Array, Elementwise, operand
from ._fallback import fall_back
from ._products import vecdot
from ._statistics import running


def _radians(x: Array) -> Any:
    return x * (x.dtype.type(np.pi) / 180)


def _degrees(x: Array) -> Any:
    return x * (180 / x.dtype.type(np.pi))


# By NumPy's ufunc: what computes it from operands that have the dtypes of its loop.
_ELEMENTWISE: dict[Any, Callable[..., Array]] = {
    ufunc: function
    for function in _core.elementwise.values()
    if isinstance(ufunc := getattr(np, function.numpy_name), np.ufunc)
}
_ELEMENTWISE |= {
    np.fabs: _core.elementwise["abs"],
    np.radians: _radians,
    np.deg2rad: _radians,
    np.degrees: _degrees,
    np.rad2deg: _degrees,
    np.float_power: _core.elementwise["pow"],
    np.heaviside: lambda x, at_zero: select(x == 0, at_zero, select(x != x, x, x > 0)),
}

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


def array_ufunc(ufunc: np.ufunc, method: str, *inputs: Any, **kwargs: Any) -> Any:
    # float_power is the one that does not keep a real dtype.
    function = None if ufunc is np.float_power else _ELEMENTWISE.get(ufunc)
    if function is not None and method == "__call__" and _are_alike(inputs):
        if not kwargs:
            return function(*inputs)
        if len(kwargs) == 2 and _is_masked_write(kwargs):
            (out,) = kwargs["out"]
            result = function(*inputs)
            if result.dtype is out.dtype and result.shape == out.shape:
                return select(kwargs["where"], result, out, out=out)
    everything = (*inputs, *kwargs.get("out", ()), kwargs.get("where"))
    is_plain = _OUR_TYPES.issuperset(map(type, everything))
    if not is_plain and any(map(_overrides_ufuncs, everything)):
        return NotImplemented
    native = _METHODS.get(method)
    if native is not None and (is_plain or all(map(_can_hold, everything))):
        result = native(ufunc, *inputs, **kwargs)
        if result is not NotImplemented:
            return result
    name = ufunc.__name__ if method == "__call__" else f"{ufunc.__name__}.{method}"
    return fall_back(name, getattr(ufunc, method), inputs, kwargs, written=int(method == "at"))


def _are_alike(inputs: tuple[Any, ...]) -> bool:
    """Whether all are Arrays of one real dtype, so that there is no promotion to work out."""
    first, last = inputs[0], inputs[-1]
    return (
        type(first) is type(last) is Array and first.dtype is last.dtype and first.dtype in _REALS
    )


def _is_masked_write(kwargs: dict[str, Any]) -> bool:
    mask, out = kwargs.get("where"), kwargs.get("out", (None,))[0]
    return type(mask) is type(out) is Array and mask.dtype.kind == "b" and not out._is_scalar


def call_with_options(function: Elementwise, *operands: Operand, **kwargs: Any) -> Any:
    """One of our elementwise functions, called with keywords such as `where`."""
    ufunc = getattr(np, function.numpy_name)
    if not isinstance(ufunc, np.ufunc):
        raise TypeError(f"{function.__name__}() got unexpected keywords {sorted(kwargs)}")
    out = kwargs.pop("out", None)
    if out is not None:
        kwargs["out"] = out if type(out) is tuple else (out,)
    return array_ufunc(ufunc, "__call__", *operands, **kwargs)


def _overrides_ufuncs(value: Any) -> bool:
    """Whether `value` belongs to a library, such as xarray, that wraps arrays like ours."""
    kind, default = type(value), np.ndarray.__array_ufunc__
    return kind not in _OUR_TYPES and getattr(kind, "__array_ufunc__", default) is not default


def _can_hold(value: Any) -> bool:
    kind = type(value)
    if kind in _OUR_TYPES:
        return True
    if kind is list or kind is tuple:
        return all(map(_can_hold, value))
    return (kind is np.ndarray or isinstance(value, np.generic)) and value.dtype in DTYPES


def _call(
    ufunc: np.ufunc,
    *inputs: Operand,
    out: tuple[Any, ...] = (None,),
    where: Operand = True,
    dtype: Any = None,
    casting: Any = "same_kind",
    subok: bool = True,
    **others: Any,
) -> Any:
    if ufunc is np.vecdot and dtype is None and others.keys() <= {"axis"}:
        return vecdot(inputs[0], inputs[1], out[0], **others)
    if ufunc is np.divmod and not others and where is True and dtype is None and out == (None,):
        return _call(np.floor_divide, *inputs), _call(np.remainder, *inputs)
    function = _ELEMENTWISE.get(ufunc)
    if function is None or others or any(x is None for x in inputs):
        return NotImplemented
    target = out[0]
    operands = [x if type(x) in (int, float, complex) else operand(x) for x in inputs]
    given = [x.dtype if type(x) is Array else type(x) for x in operands]
    options: dict[str, Any] = {"casting": casting}
    if dtype is not None:
        options["signature"] = (None,) * ufunc.nin + (np.dtype(dtype),)
    loop = ufunc.resolve_dtypes((*given, None if target is None else target.dtype), **options)
    # NumPy skips masked elements, where a negative power of an integer would raise here.
    if not DTYPES.issuperset(loop) or (ufunc is np.power and loop[0].kind == "i"):
        return NotImplemented
    result = function(*[_converted(x, to) for x, to in zip(operands, loop, strict=False)])
    if where is not True:
        mask = operand(where)
        if mask.dtype.kind != "b":
            raise TypeError(f"`where` must be boolean, not {mask.dtype}")
        kept = False if target is None else target
        result = select(mask, result if target is None else cast(result, target.dtype), kept)
    if target is None:
        return as_scalar(result)
    if result.shape != target.shape:
        result = _core.broadcast_to(result, target.shape)
    return store(result, target, "unsafe")


def _converted(x: Any, dtype: Any) -> Any:
    if type(x) is Array:
        return cast(x, dtype)
    # Left weak, an integer beyond the dtype's range still compares correctly.
    return x if type(x) is int and dtype.kind in "iu" else _core.asarray(x, dtype)


def _reduce(
    ufunc: np.ufunc, array: Operand, axis: Any = 0, dtype: Any = None, **options: Any
) -> Any:
    name = _REDUCTIONS.get(ufunc)
    if name is None or (dtype is not None and np.dtype(dtype) not in DTYPES):
        return NotImplemented
    if name in ("sum", "prod"):
        options["dtype"] = dtype
    elif dtype is not None or (name in ("any", "all") and "initial" in options):
        return NotImplemented
    if "out" in options:
        (options["out"],) = options["out"]
    x = operand(array)
    return _core.reduce(name, x, None if x.ndim == 0 and axis in (0, -1) else axis, **options)


def _accumulate(
    ufunc: np.ufunc, array: Operand, axis: Any = 0, dtype: Any = None, out: Any = (None,)
) -> Any:
    name, x = _REDUCTIONS.get(ufunc), operand(array)
    if name is None or x.ndim == 0 or type(axis) is not int:
        return NotImplemented
    if dtype is not None and np.dtype(dtype) not in DTYPES:
        return NotImplemented
    if name in ("any", "all"):
        return running("max" if name == "any" else "min", cast(x, np.bool_), axis, dtype, out[0])
    return running(name, x, axis, dtype, out[0])


def _outer(ufunc: np.ufunc, a: Operand, b: Operand, **options: Any) -> Any:
    if ufunc not in _ELEMENTWISE:
        return NotImplemented
    x, y = operand(a), operand(b)
    return ufunc(x.reshape(x.shape + (1,) * y.ndim), y, **options)


_METHODS: dict[str, Callable[..., Any]] = {
    "__call__": _call,
    "reduce": _reduce,
    "accumulate": _accumulate,
    "outer": _outer,
}
