"""What the front end knows of Python's and NumPy's callables. Any other is foreign.

A model's `uses` has a letter for each argument, a method's `self` first and the last for the rest:

    k  the callable only keeps it      r  it reads all that is inside
    i  it takes out the items          w  it may also write the arrays there
    o  unless it is False, the call may overwrite the others, and is foreign

Such a call needs no barrier, unless an argument turns out to hold an object of another kind.
Models of the action "numpy" also say whether, and how, the engine can do the work:

    native          NumPy's function, given Arrays, finds ours; or `substitute` is ours
    sizing          how large the work is; see vclpy_sizing
    only_on_device  on the host, NumPy's is as quick
    searches        the same for a whole ndarray of booleans, which we would have to check first
    warns           NumPy's floating-point warnings are those of the operations that ours is made of
    writes_all      it overwrites every element of its output
    takes_memmap    its result is an ndarray, and not another memmap
    gives_view      says, given the arguments, whether NumPy's result is a view of a new array
"""

import builtins
import cmath
import collections
import inspect
import io
import itertools
import math
import operator
import os
import sys
import time
import types
import warnings
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

from .. import _core, explain
from .._core import Array, Model
from .._functions import creation, joining, partitions, products, signals
from .._numpy import dispatch
from . import ownership, special

MODELS: dict[object, Model] = {}

_SCALAR_TYPES = {np.dtype(code).type for code in np.typecodes["All"]} - {np.object_, np.void}
INERT_TYPES: set[type] = {bool, int, float, complex, str, bytes, range, *_SCALAR_TYPES}
INERT_TYPES |= {type(None), type(...), type(NotImplemented), type(np.empty(0).flags)}

_MAPPINGS: list[dict[Any, Any]] = [{}, collections.OrderedDict()]
_SAMPLES: list[Any] = [[], (), set(), frozenset(), collections.deque(), *_MAPPINGS]
_SAMPLES += [view() for kind in _MAPPINGS for view in (kind.keys, kind.values, kind.items)]
CONTAINER_TYPES: set[type] = {kind for each in _SAMPLES for kind in (type(each), type(iter(each)))}
CONTAINER_TYPES |= {type(iter(each)) for each in (range(0), range(2**64), "", "é", b"")}
CONTAINER_TYPES |= {type(reversed([])), type(reversed({}))}
CONTAINER_TYPES |= {itertools.product, itertools.combinations, itertools.repeat}

# Iterators that draw from others, or from a sequence such as an array.
ADAPTOR_TYPES: set[type] = {zip, enumerate, reversed, type(iter(np.empty(0)))}


def _add(model: Model, owner: object, names: str) -> None:
    MODELS.update((getattr(owner, name), model) for name in names.split() if hasattr(owner, name))


def _public(owner: object) -> str:
    return " ".join(name for name, x in vars(owner).items() if name[0] != "_" and callable(x))


def _add_python() -> None:
    reads, keeps, iterates = Model("call", "r"), Model("call", "k"), Model("iterates", "i")
    _add(reads, builtins, "all any ascii bin bool chr complex divmod float format hex int max min")
    _add(reads, builtins, "oct ord pow range repr round slice sorted str")
    _add(keeps, builtins, "id super")
    _add(iterates, builtins, "enumerate iter list tuple zip")
    _add(iterates, itertools, "combinations product")
    _add(Model("call", "ik"), builtins, "next reversed")
    _add(Model("type"), builtins, "callable isinstance type")
    _add(Model("getattr"), builtins, "getattr hasattr")
    _add(Model("len", "i"), builtins, "len")
    for name in ("abs", "print", "setattr", "sum"):
        _add(Model(name), builtins, name)
    for stem in "add and floordiv lshift matmul mod mul or pow rshift sub truediv xor".split():
        _add(Model("operator", "r"), operator, f"__{stem}__ __i{stem}__")
    owner: object
    for owner in (math, cmath, str, int, float, complex):
        _add(reads, owner, _public(owner))
    _add(keeps, types, "SimpleNamespace")
    _add(Model("writes", "kr"), io.TextIOWrapper, "flush write")
    _add(Model("clock"), time, "monotonic perf_counter process_time time")
    _add(Model("clock"), time, "monotonic_ns perf_counter_ns process_time_ns time_ns")

    for owner in (list, collections.deque):
        adds = "call" if owner is list else "enqueues"
        _add(keeps, owner, "clear copy popleft reverse")
        _add(Model(adds, "k"), owner, "append appendleft")
        _add(Model(adds, "ki"), owner, "extend")
        _add(Model("call", "krk"), owner, "insert pop")
        _add(reads, owner, "count index remove sort")
    _add(keeps, dict, "clear copy items keys popitem values")
    _add(keeps, collections.OrderedDict, "items keys values")
    _add(Model("call", "krk"), dict, "get pop setdefault")
    _add(Model("call", "kr"), dict, "update")
    _add(Model("call", "kr"), set, "add discard remove")
    _add(reads, tuple, "count index")

    inspects = Model("inspects")
    _add(inspects, builtins, "breakpoint dir eval exec locals vars")
    _add(inspects, sys, "_getframe settrace")
    _add(inspects, inspect, "currentframe stack")
    _add(inspects, warnings, "filterwarnings resetwarnings simplefilter")
    _add(inspects, os, "fork")
    _add(inspects, np.ndarray, "resize")  # It counts the references to its array.


# NumPy's functions, by name.
_WRITE_FIRST = "copyto fill_diagonal nan_to_num put put_along_axis putmask fill sort"
_ONLY_ON_DEVICE = "argsort isin searchsorted sort unique"
_SEARCH = "all any argmax argmin count_nonzero flatnonzero nonzero where"
_WARN = """astype copyto cumprod cumsum cumulative_prod cumulative_sum diff fill full_like mean
    outer prod ptp std sum var where"""
_TAKE_MEMMAP = "all amax amin any argmax argmin max mean min prod std sum var where"
_GROW = {"outer": "outer", "meshgrid": "outer", "repeat": "shape", "tile": "shape"}
# Their results are not quite NumPy's: pyvcl's own tuples, or views that cannot be written.
_NOT_NATIVE = "broadcast_arrays unique_all unique_counts unique_inverse"
_WRITE_FIRST += " place"
_WARN += " around round concatenate hstack stack vstack"
_WARN += " ediff1d kron polyadd polyder polyint polysub polyval sinc unwrap vander"
_ONLY_ON_DEVICE += """ block delete diagflat ediff1d frexp gcd insert iscomplex ix_ lcm ldexp
    lexsort packbits resize sort_complex spacing trim_zeros unpackbits"""
_GROW["kron"] = "outer"
_NOT_NATIVE += " diag_indices_from unravel_index"  # NumPy's results share one array.
# Without an `out`, these are known not to write, though they are NumPy's to run.
_ONLY_READ = """argpartition array array2string convolve corrcoef correlate cov digitize
    interp isscalar kron polyfit polyval"""
_METHODS = """all any argmax argmin argsort astype clip conj conjugate copy cumprod cumsum diagonal
    dot fill flatten item max mean min prod ravel repeat reshape round searchsorted sort squeeze std
    sum swapaxes take trace transpose var"""
# These reach files, frames or NumPy's settings, or keep an array to use later.
_FOREIGN = """bmat dump fromfile fromregex genfromtxt load loadtxt nested_iters require save savetxt
    savez savez_compressed set_printoptions seterr seterrcall test tofile"""


def _uses_of(function: Any, implementation: Any) -> str:
    """Reads all the positional arguments before `out`."""
    name = function.__name__
    if name in _WRITE_FIRST.split() and function is not np.sort:
        return "w"
    try:
        parameters = list(inspect.signature(implementation).parameters)
    except (TypeError, ValueError):
        return "rrw"
    if "overwrite_input" in parameters:  # It follows `out`.
        return "r" * parameters.index("out") + "wor"
    return "r" * parameters.index("out") + "w" if "out" in parameters[:7] else "r"


def _native_model(function: Any, implementation: Any, substitute: Any = None) -> Model:
    name = function.__name__
    return Model(
        "numpy",
        _uses_of(function, implementation),
        native=True,
        sizing=_GROW.get(name, "broadcast"),
        only_on_device=name in _ONLY_ON_DEVICE.split(),
        searches=name in _SEARCH.split(),
        warns=name in _WARN.split(),
        writes_all=name in ("copyto", "fill") or name not in _WRITE_FIRST.split(),
        takes_memmap=name in _TAKE_MEMMAP.split(),
        substitute=substitute,
        gives_view=ownership.GIVES_VIEW.get(name),
    )


def _making(function: Callable[..., Array]) -> Callable[..., Any]:
    def make(*args: Any, **options: Any) -> Any:
        return NotImplemented if "device" in options else function(*args, **options)

    return make


def _asarray(a: Any, dtype: Any = None) -> Any:
    if type(a) is not Array:
        return _array(a, dtype)
    return a if dtype is None else a.astype(dtype, copy=False)


def _ascontiguousarray(a: Any, dtype: Any = None) -> Any:
    if type(a) is not Array or a.ndim == 0:
        return NotImplemented
    return a.astype(a.dtype if dtype is None else dtype, "C", copy=False)


def _array(a: Any, dtype: Any = None, *, copy: bool | None = True) -> Any:
    if type(a) is Array:
        return a.astype(a.dtype if dtype is None else dtype) if copy is True else NotImplemented
    if type(a) not in (list, tuple) or copy is False:
        return NotImplemented
    rows = [row if type(row) is Array else _array(row) for row in a]
    if not rows or any(type(row) is not Array or row.dtype != rows[0].dtype for row in rows):
        return NotImplemented
    return joining.stack(rows).astype(rows[0].dtype if dtype is None else dtype, "C", copy=False)


def _nonzero(a: Any) -> Any:
    """Of a matrix, NumPy's are strided views of one array."""
    return a.nonzero() if type(a) is Array and a.ndim == 1 else NotImplemented


def _where(condition: Any, /, *choices: Any) -> Any:
    return np.where(condition, *choices) if choices else _nonzero(condition)


def _repeat(a: Any, repeats: Any, axis: Any = None) -> Any:
    return NotImplemented if joining.repeats_on_host(a, repeats) else np.repeat(a, repeats, axis)


def _isin(element: Any, test_elements: Any, *args: Any, **options: Any) -> Any:
    """Ours compares uint64 with signed integers exactly, and NumPy's may not."""
    dtypes = {str(getattr(each, "dtype", "int64")) for each in (element, test_elements)}
    is_mixed = "uint64" in dtypes and len(dtypes) > 1
    return NotImplemented if is_mixed else np.isin(element, test_elements, *args, **options)


def _vdot(a: Any, b: Any) -> Any:
    return NotImplemented if products.suits_host_blas(a, b) else np.vdot(a, b)


def _slogdet(a: Any) -> Any:
    """Only plain tuples are looked into for results."""
    result = dispatch.NATIVE[np.linalg.slogdet](a)
    return (
        result if result is NotImplemented else result._make(x.dtype.type(x.item()) for x in result)
    )


def _meshgrid(*axes: Any, copy: bool = True, **options: Any) -> Any:
    return np.meshgrid(*axes, **options) if copy else NotImplemented


def _copyto(dst: Any, src: Any, *args: Any, **options: Any) -> Any:
    """Ours casts the elements that a mask leaves out too, so it cannot warn of the others."""
    is_masked = len(args) > 1 or "where" in options
    if is_masked and not np.can_cast(np.result_type(src), dst.dtype):
        return NotImplemented
    return np.copyto(dst, src, *args, **options)


def _reduceat(ufunc: np.ufunc, a: Any, *args: Any, **options: Any) -> Any:
    """On the host, ours gains only by its threads."""
    gains = type(a) is Array and (a.size >= 1 << 19 or not a._is_for_host)
    return ufunc.reduceat(a, *args, **options) if gains else NotImplemented


def _with_margins(function: Any, density_at: int) -> Callable[..., Any]:
    """Unless it is a density, NumPy's histogram is a view that leaves out bins for outliers."""

    def histogram(*args: Any, **options: Any) -> Any:
        result = dispatch.NATIVE[function](*args, **options)
        is_density = args[density_at] if len(args) > density_at else options.get("density")
        if result is NotImplemented:
            return result
        totals, *edges = result
        bins: Any = args[2] if len(args) > 2 else options.get("bins")
        if len(edges) == 2 and type(bins) in (list, tuple) and len(bins) > 2:
            first = np.array(bins)  # Before NumPy 2.6, one array serves both axes.
            edges = [first, first if _core.NUMPY_RELEASE < 6 else first.copy()]
        if is_density:
            return totals, *edges
        view = np.zeros([n + 2 for n in totals.shape])[(slice(1, -1),) * totals.ndim]
        view[...] = np.array(totals)
        return view, *edges

    return histogram


def _add_numpy() -> None:
    for name in "arange empty eye full linspace ones zeros".split():
        substitute = _making(getattr(creation, name))
        _add(
            Model(
                "numpy", native=True, sizing="shape", warns=name == "full", substitute=substitute
            ),
            np,
            name,
        )
    conversions = {"array": _array, "ascontiguousarray": _ascontiguousarray}
    for name, convert in (conversions | {"asarray": _asarray, "asanyarray": _asarray}).items():
        _add(Model("numpy", native=True, substitute=convert), np, name)
    for name in _METHODS.split():
        method, ours = getattr(np.ndarray, name), getattr(Array, name)
        MODELS[method] = _native_model(method, getattr(np, name, ours), ours)
    limited: dict[Any, Any] = {np.nonzero: _nonzero, np.ndarray.nonzero: _nonzero}
    limited |= {np.where: _where, np.meshgrid: _meshgrid, np.copyto: _copyto}
    limited |= {np.repeat: _repeat, np.ndarray.repeat: _repeat, np.vdot: _vdot, np.isin: _isin}
    limited |= {np.linalg.slogdet: _slogdet}
    limited |= {np.histogram2d: _with_margins(np.histogram2d, 4)}
    limited |= {np.histogramdd: _with_margins(np.histogramdd, 3)}
    limited |= {np.partition: partitions.partition_as_numpy}
    limited |= {np.cov: signals.quiet_cov, np.corrcoef: signals.quiet_corrcoef}
    for function, substitute in limited.items():
        MODELS[function] = _native_model(function, substitute, substitute)
    _add(Model("numpy", "rwxr", native=True), np.ufunc, "at")
    _add(Model("numpy", "rrrrrw", native=True, substitute=_reduceat), np.ufunc, "reduceat")
    for name, sizing in (("reduce", "broadcast"), ("accumulate", "broadcast"), ("outer", "outer")):
        model = Model("numpy", "rrrrw", native=True, sizing=sizing, warns=True, takes_memmap=True)
        _add(model, np.ufunc, name)
    MODELS.update(dict.fromkeys(_SCALAR_TYPES, Model("call", "r")))
    _add(Model("call", "r"), np, "dtype errstate finfo iinfo")
    _add(Model("type"), np, "isscalar")
    MODELS.update(dict.fromkeys((_core.compute, explain), Model("numpy", native=True)))


def _ufunc_model(ufunc: np.ufunc) -> Model | None:
    if all("O" in loop for loop in ufunc.types):  # It calls Python.
        return None
    if model := special.model_of(ufunc):
        return model
    is_a_row = any(ufunc is getattr(np, each.numpy_name) for each in _core.elementwise.values())
    return Model(
        "numpy",
        "r" * min(ufunc.nin, 6) + "w",
        # Ours is two operations, whose warnings would not name it.
        native=ufunc is getattr(np, ufunc.__name__, None) and ufunc is not np.divmod,
        only_on_device=ufunc.__name__ in _ONLY_ON_DEVICE.split(),
        warns=is_a_row,
        writes_all=True,
        takes_memmap=True,
        ufunc=ufunc,
    )


@cache
def _lacking(uses: str) -> Model:
    return Model("numpy", uses)


def _draw_model(callee: Any, uses: str) -> Model | None:
    from .._random import draws  # It imports numpy.random, which NumPy loads only on first use.

    if callee not in draws.READERS:
        return None
    substitute, sizing = partial(draws.for_accelerate, callee), draws.READERS[callee][1]
    return Model("numpy", uses, native=True, sizing=sizing, warns=True, substitute=substitute)


def _numpy_model(callee: Any, module: str) -> Model | None:
    """For one of NumPy's own functions or methods."""
    name = callee.__name__
    if name in _FOREIGN.split() or name.startswith("_"):
        return None
    if module.startswith("numpy.fft"):
        from .fourier import numpy_model  # numpy.fft is slow to import.

        return numpy_model(callee, _uses_of(callee, callee))
    if callee in dispatch.NATIVE and name not in _NOT_NATIVE.split():
        return _native_model(callee, callee)
    if module.startswith("numpy.random"):
        generators = sys.modules["numpy.random"]
        INERT_TYPES.update((generators.Generator, generators.RandomState))
        has_out = name == "random" or name.startswith("standard_")
        if draw := _draw_model(callee, "rrrw" if has_out else "r"):
            return draw
        return _lacking("w" if name in ("shuffle", "permuted") else "rrrw" if has_out else "r")
    if module.startswith("numpy.linalg") or name in _ONLY_READ.split():
        return _lacking(_uses_of(callee, callee))
    is_public = getattr(np, name, None) is callee or hasattr(callee, "__objclass__")
    return _lacking("w") if is_public else None


def module_of(callee: Any) -> str:
    owner = getattr(callee, "__objclass__", None)
    module = (callee if owner is None else owner).__module__
    return module if type(module) is str else ""


_FUNCTION_TYPES = (types.FunctionType, types.BuiltinFunctionType, types.MethodDescriptorType)
_FUNCTION_TYPES += (type(np.sum),)  # type: ignore[assignment]


def is_function(callee: object) -> bool:
    return type(callee) in _FUNCTION_TYPES or type(callee).__name__ == "cython_function_or_method"


def classify(callee: Any) -> Model | None:
    """The model of a callable that the table lacks. Those that last are added to it."""
    kind = type(callee)
    if kind is np.ufunc:
        model = _ufunc_model(callee)
    elif is_function(callee):
        model = _function_model(callee)
    elif kind.__name__ == "_Function" and "scipy.fft" in sys.modules:
        from .fourier import scipy_model

        return scipy_model(callee)
    else:
        return _class_model(callee) if kind is type else None
    if model is not None:
        MODELS[callee] = model
    return model


def _function_model(callee: Any) -> Model | None:
    module = module_of(callee)
    package = module.partition(".")[0]
    if package == "numpy":
        return _numpy_model(callee, module)
    if module.startswith("scipy.sparse."):
        from .sparse import model_of

        return model_of(callee)
    if package in ("random", "_random") and callee.__name__ in _DRAWS:
        INERT_TYPES.add(sys.modules["random"].Random)
        return _READS
    is_debugger = package in ("pdb", "ipdb") and callee.__name__ == "set_trace"
    return MODELS[breakpoint] if is_debugger else None


def _class_model(callee: type) -> Model | None:
    """Named tuples and dataclasses are made by generated code, which only keeps the fields."""
    if issubclass(callee, tuple):
        maker = getattr(callee.__new__, "__globals__", {}).get("__name__", "")
        is_plain = maker.startswith("namedtuple_") and callee.__init__ is object.__init__
        return _KEEPS if is_plain else None
    fields = vars(callee).get("__dataclass_fields__")
    code = getattr(vars(callee).get("__init__"), "__code__", None)
    if (
        not fields
        or code is None
        or code.co_filename != "<string>"
        or hasattr(callee, "__post_init__")
    ):
        return None
    is_plain = callee.__new__ is object.__new__ and all(
        _is_plain_field(callee, x) for x in fields.values()
    )
    is_frozen = vars(callee)["__dataclass_params__"].frozen
    return _KEEPS if is_plain and (is_frozen or callee.__setattr__ is object.__setattr__) else None


def _is_plain_field(owner: type, field: Any) -> bool:
    attribute = inspect.getattr_static(owner, field.name, None)
    is_stored = not hasattr(attribute, "__set__") or type(attribute) is types.MemberDescriptorType
    return is_stored and not callable(field.default_factory)


_READS, _KEEPS = Model("call", "r"), Model("call", "k")
_DRAWS = frozenset("expovariate gauss normalvariate randint random randrange uniform".split())


_add_python()
_add_numpy()
