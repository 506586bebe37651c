"""Counts and sums by bin. NumPy makes the edges, and they alone decide where an element falls."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._core import NUMPY_RELEASE, Array, Unsupported, plain
from .._numpy.registry import implements
from .common import NumpyArray, Operand, cast, common_pin, flat, minimum, select
from .room import declines_without_room

# NumPy never touches the bins that stay empty, so it is the quicker if most do.
_MOST_BINS_PER_ELEMENT = 4
_FEW_BINS = 1 << 17
_SAMPLES = 256
_SLAB = 1 << 22
_EXACT_INTEGERS = 2**53
_NUMBERS = (int, float, np.integer, np.floating)


def _real(a: Operand, kinds: str = "iuf") -> Array:
    x = plain(a)
    if x.dtype.kind not in kinds or x.size == 0:
        raise Unsupported
    return x


@declines_without_room
def _tally(
    positions: Array, weights: Array | None, bins: int, start: Array | None = None
) -> tuple[Array, int]:
    if start is None:
        if bins > _FEW_BINS + _MOST_BINS_PER_ELEMENT * positions.size:
            raise Unsupported
        start = _core.asarray(0 if weights is None else 0.0)
    return _core.tally("sum", positions, 1 if weights is None else weights, start, bins, False)


def _totals(
    positions: Array, weights: Array | None, bins: int, start: Array | None = None
) -> tuple[Array, int]:
    totals, highest = _tally(positions, weights, bins, start)
    if highest < 0:
        raise Unsupported
    return totals, highest


def _weights_for(shape: tuple[int, ...], weights: Operand, kinds: str = "biuf") -> Array | None:
    found = None if weights is None else _real(weights, kinds)
    if found is not None and found.shape != shape:
        raise Unsupported
    return found


@implements("bincount")
def bincount(x: Operand, /, weights: Operand = None, minlength: int = 0) -> Array:
    """How often each non-negative integer occurs, or the sum of its weights."""
    positions = _real(x, "biu")
    if positions.ndim != 1 or positions.dtype == np.uint64:
        raise Unsupported
    if not (type(minlength) is int or isinstance(minlength, np.integer)) or minlength < 0:
        raise Unsupported
    least, values = int(minlength), _weights_for(positions.shape, weights)
    # A guess at the number of bins usually spares the pass that would find it.
    totals, highest = _tally(positions, values, least) if least else (positions, -1)
    if highest < 0:
        most = int(positions[:: -(positions.size // _SAMPLES | 1)].max())
        totals, highest = _tally(positions, values, max(most + most // 32 + 16, least, 1))
    if highest < 0:
        totals, highest = _totals(positions, values, max(int(positions.max()) + 1, least, 1))
    return totals[: max(highest + 1, least)].copy()


def _by_numpy(function: Callable[..., Any], *args: Any) -> Any:
    """For work on the edges. If it would raise or warn, NumPy makes the whole call."""
    try:
        with np.errstate(all="raise"):
            return function(*args)
    except (ArithmeticError, TypeError, ValueError):
        raise Unsupported from None


def _extremes(x: Array, limits: Any) -> NumpyArray:
    """Stands in for `x` when NumPy makes edges."""
    if limits is None:
        low, high = x.min(), x.max()
        _core.compute(low, high)
        return np.array([low.item(), high.item()], x.dtype)
    if type(limits) not in (tuple, list) or not all(isinstance(n, _NUMBERS) for n in limits):
        raise Unsupported
    return np.zeros(1, x.dtype)


def _checked(edges: NumpyArray) -> NumpyArray:
    """Declines those for which comparing in float64 is not what NumPy does."""
    if edges.ndim != 1 or edges.size < 2 or edges.dtype.kind not in "iuf":
        raise Unsupported
    if edges.dtype not in _core.DTYPES or not (edges[:-1] <= edges[1:]).all():
        raise Unsupported
    if edges.dtype.kind != "f" and max(-int(edges[0]), int(edges[-1])) >= _EXACT_INTEGERS:
        raise Unsupported
    return edges


def _given_edges(bins: Any) -> NumpyArray:
    if type(bins) not in (Array, np.ndarray, list, tuple, range):
        raise Unsupported
    return _checked(_by_numpy(np.array, bins))


def _are_well_apart(edges: NumpyArray) -> bool:
    """Whether NumPy's guess at an even bin is within one of it, which is all that it corrects."""
    low, high, limits = float(edges[0]), float(edges[-1]), np.finfo(edges.dtype)
    largest = max(-low, high, float(limits.tiny) * 2**60)
    is_wide = (high - low) / (edges.size - 1) > 8 * float(limits.eps) * largest
    return is_wide and largest < float(limits.max) / 4


def _ends_agree(x: Array, edges: NumpyArray, limits: Any) -> bool:
    """Whether comparing elements with the limits, as NumPy does, is comparing with the edges."""
    if x.dtype.kind != "f" and max(-edges[0], edges[-1]) >= _EXACT_INTEGERS:
        return False
    kinds = set() if limits is None else set(map(type, limits))
    if x.dtype == np.float32:
        return kinds <= {int, float, np.float32} or kinds == {np.float64}
    return kinds <= {int, float, np.int64, np.float64} or kinds == {x.dtype.type}


def _places(x: Array, edges: NumpyArray) -> Array:
    """The bin of each element of a vector. What is in none gets the number of bins."""
    if _core.has_float64(x._device_id):
        return _core.place(x, edges)
    ours, bins = _core.asarray(edges, copy=True), edges.size - 1
    found = minimum(_core.searchsorted(ours, x, True), bins) - 1
    return select((x >= edges[0]) & (x <= edges[-1]), found, bins).astype(np.int32)


def _binned(x: Array, edges: NumpyArray, weights: Array | None) -> Array:
    """The host goes slab by slab, since the places may take more memory than the elements."""
    step = max(_SLAB, 16 * edges.size)
    if x.size <= step or not x._is_for_host:
        return _totals(_places(x, edges), weights, edges.size)[0]
    totals = None
    for first in range(0, x.size, step):
        slab = slice(first, first + step)
        own = None if weights is None else weights[slab]
        totals = _totals(_places(x[slab], edges), own, edges.size, totals)[0]
    assert totals is not None
    return totals


def _is_count(bins: Any) -> bool:
    return type(bins) is int or isinstance(bins, np.integer)


def _edges_result(bins: Any, edges: NumpyArray, pin: str) -> Any:
    """NumPy gives back the very array that it was given."""
    return (
        bins if type(bins) in (Array, np.ndarray) else _core.asarray(edges, device=pin, copy=True)
    )


def _are_as_given(totals: Array, weights: Array) -> bool:
    """Whether a device can keep them: they need no rounding, and NumPy would not warn."""
    is_kept = not totals._is_for_host and totals.dtype == weights.dtype
    return is_kept and bool(_core.elementwise["isfinite"](totals).all())


def _density(counts: NumpyArray, edges: NumpyArray) -> Any:
    return counts / np.diff(edges).astype(np.float64) / counts.sum()


@implements("histogram")
def histogram(
    a: Operand, bins: Any = 10, range: Any = None, density: Any = None, weights: Operand = None
) -> tuple[Array, Array]:
    """The number of elements in each bin, or the sum of their weights; and the bins' edges."""
    x = _real(a)
    values = _weights_for(x.shape, weights, "f")
    if _is_count(bins) and bins <= _FEW_BINS + x.size:
        edges = _checked(_by_numpy(np.histogram_bin_edges, _extremes(x, range), bins, range))
        if not (_are_well_apart(edges) and _ends_agree(x, edges, range)):
            raise Unsupported
    elif values is None:
        edges = _given_edges(bins)
    else:  # NumPy takes differences of a running sum, whose errors are not those of ours.
        raise Unsupported
    totals = _binned(flat(x), edges, None if values is None else flat(values))[:-1]
    pin = totals._device_id
    if not density and (values is None or _are_as_given(totals, values)):
        return totals.copy(), _edges_result(bins, edges, pin)
    counts = np.array(totals)
    if values is not None:
        counts = _by_numpy(counts.astype, values.dtype)
        if not np.isfinite(counts).all():
            raise Unsupported
    result = _by_numpy(_density, counts, edges) if density else counts
    return _core.asarray(result, device=pin, copy=True), _edges_result(bins, edges, pin)


def _even_edges(extremes: NumpyArray, bins: Any, limits: Any) -> Any:
    """As `histogramdd` makes them, whose dtype is not always that of `histogram`'s."""
    low, high = extremes if limits is None else limits
    if bins < 1 or not (low <= high and math.isfinite(low) and math.isfinite(high)):
        raise Unsupported
    if low == high:
        low, high = low - 0.5, high + 0.5
    return np.linspace(low, high, int(bins) + 1)


def _grid_density(totals: NumpyArray, edges: list[NumpyArray]) -> Any:
    result = totals
    for axis, each in enumerate(edges):
        result = result / np.diff(each).reshape((-1,) + (1,) * (len(edges) - 1 - axis))
    return result / totals.sum()


@declines_without_room
def _grid(
    columns: list[Array], bins: Any, limits: Any, density: Any, weights: Operand
) -> tuple[Array, list[Array]]:
    bins = [bins] * len(columns) if _is_count(bins) else bins
    limits = [None] * len(columns) if limits is None else limits
    for each in (bins, limits):
        if type(each) not in (list, tuple) or len(each) != len(columns):
            raise Unsupported
    values = _weights_for(columns[0].shape, weights)
    all_edges, position, size = [], None, 1
    for x, own, own_limits in zip(columns, bins, limits, strict=True):
        if _is_count(own) and own <= _FEW_BINS:
            edges = _checked(_by_numpy(_even_edges, _extremes(x, own_limits), own, own_limits))
        else:
            edges = _given_edges(own)
            _by_numpy(np.diff, edges)
        size *= edges.size
        if size >= 2**31:
            raise Unsupported
        places = _places(x, edges)
        position = places if position is None else position * edges.size + places
        all_edges.append(edges)
    assert position is not None
    totals = _totals(position, values, size)[0].reshape([edges.size for edges in all_edges])
    result = totals[(slice(-1),) * len(columns)].astype(np.float64)
    pin = result._device_id
    if density:
        scaled = _by_numpy(_grid_density, np.array(result), all_edges)
        result = _core.asarray(scaled, device=pin, copy=True)
    return result, [_edges_result(*pair, pin) for pair in zip(bins, all_edges, strict=True)]


def _columns(sample: Operand) -> list[Array]:
    if type(sample) not in (list, tuple):
        x = _real(sample)
        if x.ndim not in (1, 2) or (x.ndim == 2 and x.shape[1] > _core.MAX_DIMS):
            raise Unsupported
        return [x] if x.ndim == 1 else list(x.T)
    if not 0 < len(sample) <= _core.MAX_DIMS:
        raise Unsupported
    columns = [_real(each) for each in sample]
    if any(x.ndim != 1 or x.shape != columns[0].shape for x in columns):
        raise Unsupported
    common_pin(columns)
    dtype = np.result_type(*[x.dtype for x in columns])
    return [cast(x, dtype) for x in columns]


@implements("histogramdd")
def histogramdd(
    sample: Operand, bins: Any = 10, range: Any = None, density: Any = None, weights: Operand = None
) -> tuple[Array, list[Array]]:
    """A histogram of points with several coordinates, and the edges along each."""
    return _grid(_columns(sample), bins, range, density, weights)


@implements("histogram2d")
def histogram2d(
    x: Operand,
    y: Operand,
    bins: Any = 10,
    range: Any = None,
    density: Any = None,
    weights: Operand = None,
) -> tuple[Array, Array, Array]:
    """A histogram of points in a plane, and the edges along each axis."""
    is_sequence = type(bins) in (list, tuple) or (type(bins) in (Array, np.ndarray) and bins.ndim)
    if is_sequence and len(bins) > 2:
        shared = bins if type(bins) in (Array, np.ndarray) else plain(_given_edges(bins)).copy()
        # From NumPy 2.6, a list becomes an array for each axis.
        bins = [shared, shared if NUMPY_RELEASE < 6 or shared is bins else shared.copy()]
    totals, edges = _grid(_columns((x, y)), bins, range, density, weights)
    return totals, edges[0], edges[1]
