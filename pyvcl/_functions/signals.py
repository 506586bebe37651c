"""Functions of sampled data: interpolation, binning, sliding products, covariance and windows."""

import math
from typing import Any

import numpy as np

from .. import _core
from .._core import NUMPY_RELEASE, Array, Unsupported, iota, plain
from .._numpy.registry import exports, implements
from .common import (
    ALL,
    DTypeLike,
    Operand,
    along,
    as_array,
    as_scalar,
    axis_index,
    cast,
    flat,
    in_c_order,
    integer,
    maximum,
    minimum,
    promoted_dtype,
    select,
    sqrt,
)
from .searching import searchsorted
from .views import at_least

_cos = _core.elementwise["cos"]
_isfinite = _core.elementwise["isfinite"]
_sin = _core.elementwise["sin"]

_REAL_NUMBERS = (int, float, np.float64)
# With fewer sums than this there is nothing to share out, and NumPy's dot products are quicker.
_LEAST_SUMS = 64


def _reals(values: Operand) -> Array:
    x = plain(values)
    if x.dtype.kind == "c":
        raise Unsupported
    return cast(x, np.float64)


@implements("interp")
def interp(
    x: Operand, xp: Operand, fp: Operand, left: Any = None, right: Any = None, period: Any = None
) -> Array:
    """The values at `x` of the straight lines that join the points `(xp, fp)`."""
    points, knots, values = _reals(x), _reals(xp), _reals(fp)
    ends = [end for end in (left, right) if end is not None]
    if period is not None or any(type(end) not in _REAL_NUMBERS for end in ends):
        raise Unsupported
    if knots.ndim != 1 or knots.shape != values.shape or knots.size < 2 or points.size == 0:
        raise Unsupported
    # NumPy does not look at all the knots, and among unsorted ones its answer depends on its path.
    if knots.size > 16 * points.size + 4096 or not (knots[1:] >= knots[:-1]).all():
        raise Unsupported
    result = _core.interp(points, knots, values)
    if left is not None:
        result = select(points < knots[0], float(left), result)
    if right is not None:
        result = select(points > knots[-1], float(right), result)
    return as_scalar(in_c_order(result))


@implements("digitize")
def digitize(x: Operand, bins: Operand, right: bool = False) -> Array:
    """The number of the bin that each element lies in. The edges `bins` rise or fall."""
    values, edges = plain(x), plain(bins)
    if values.dtype.kind == "c" or edges.ndim != 1 or edges.size == 0:
        raise Unsupported
    judged, side = _reals(edges), "left" if right else "right"
    if (judged[1:] >= judged[:-1]).all():
        return searchsorted(edges, values, side)
    if not (judged[1:] <= judged[:-1]).all():
        raise Unsupported
    return edges.size - searchsorted(edges[::-1], values, side)


def _slide(a: Array, taps: Array, mode: Any, leads: bool) -> Array:
    counts = {"valid": a.size - taps.size + 1, "same": a.size, "full": a.size + taps.size - 1}
    dtype = a.dtype if a.dtype is taps.dtype else promoted_dtype(a, taps)
    if type(mode) is not str or mode not in counts or dtype.kind == "b" or taps.size == 0:
        raise Unsupported
    count = counts[mode]
    if count < _LEAST_SUMS < taps.size:
        raise Unsupported

    def sums(x: Array, y: Array) -> Array:
        return _core.correlate(x, y, leads, count)

    if dtype.kind != "c":
        computed = dtype if dtype.kind == "f" else np.int64  # Narrower integers wrap alike.
        return cast(sums(cast(a, computed), cast(taps, computed)), dtype)
    a, taps = cast(a, dtype), cast(taps, dtype)
    (p, q), (r, s) = [(z.real.copy(), z.imag.copy()) for z in (a, taps)]
    parts = [sums(p, r) - sums(q, s), sums(p, s) + sums(q, r)]
    pairs = _core.concat([x[:, None] for x in parts], 1).copy()
    if not _isfinite(pairs).all():  # NumPy's BLAS may spread a NaN from one part to the other.
        raise Unsupported
    return flat(_core.reinterpret(pairs, dtype))


@implements("convolve")
def convolve(a: Operand, v: Operand, mode: str = "full") -> Array:
    """The discrete convolution of two vectors."""
    x, y = at_least(a, 1), at_least(v, 1)
    if x.ndim != 1 or y.ndim != 1:
        raise Unsupported
    if y.size > x.size:
        x, y = y, x
    return _slide(x, y[::-1], mode, leads=True)


@implements("correlate")
def correlate(a: Operand, v: Operand, mode: str = "valid") -> Array:
    """The cross-correlation of two vectors."""
    x, y = plain(a), plain(v)
    if x.ndim != 1 or y.ndim != 1:
        raise Unsupported
    if y.dtype.kind == "c":
        y = y.conj()
    if y.size > x.size:
        return _slide(y[::-1], x[::-1], mode, leads=False)
    return _slide(x, y, mode, leads=True)


def _variables(values: Operand, rowvar: Any) -> Array:
    """With one in each row."""
    x = _reals(values)
    # NumPy's releases differ on whether a single row is turned.
    if x.ndim > 2 or x.size == 0 or (not rowvar and x.ndim == 2 and len(x) == 1):
        raise Unsupported
    return x.T if x.ndim == 2 and not rowvar else at_least(x, 2)


@implements("cov")
def cov(
    m: Operand,
    y: Operand = None,
    rowvar: bool = True,
    bias: bool = False,
    ddof: int | None = None,
    fweights: Operand = None,
    aweights: Operand = None,
    *,
    dtype: DTypeLike = None,
) -> Array:
    """The covariance matrix of the rows of `m` and `y`, or without `rowvar` of their columns."""
    if fweights is not None or aweights is not None or dtype is not None:
        raise Unsupported
    groups = [_variables(x, rowvar) for x in ([m] if y is None else [m, y])]
    count = groups[0].shape[1]
    freedom = count - (int(bias == 0) if ddof is None else integer(ddof))
    if freedom <= 0 or groups[-1].shape[1] != count:
        raise Unsupported
    centred = [x - x.mean(1, keepdims=True) for x in groups]
    if all(len(x) == 1 for x in centred):  # Sums fuse, where a product would store its operands.
        first, last = centred[0], centred[-1]
        pairs = [(first, first), (first, last), (first, last), (last, last)][: len(centred) ** 2]
        sums = _core.concat([(p * q).sum(1) for p, q in pairs], 0) * (1 / freedom)
        return as_array(sums.reshape(() if y is None else (2, 2)))
    x = centred[0] if y is None else _core.concat(centred, 0)
    sums, rows = x @ x.T, iota(len(x), None)
    # Not every worker gives a product that is symmetric to the last bit.
    return in_c_order(select(rows[:, None] <= rows, sums, sums.T) * (1 / freedom))


@implements("corrcoef")
def corrcoef(
    x: Operand, y: Operand = None, rowvar: bool = True, *, dtype: DTypeLike = None
) -> Array:
    """The matrix of Pearson's correlation coefficients; the arguments are as for `cov`."""
    return _correlations(cov(x, y, rowvar, dtype=dtype))


def _correlations(c: Array) -> Array:
    if c.ndim == 0:
        return c / c
    deviations = sqrt(c.diagonal())
    return in_c_order(minimum(1.0, maximum(-1.0, c / deviations[:, None] / deviations)))


def quiet_cov(m: Operand, *args: Any, **options: Any) -> Array:
    """For accelerated code. Our steps are not NumPy's, so it makes any call that might warn."""
    c = cov(m, *args, **options)
    if not _isfinite(c).all():
        raise Unsupported
    return c


def quiet_corrcoef(x: Operand, y: Operand = None, rowvar: bool = True) -> Array:
    c = cov(x, y, rowvar)
    variances = c.diagonal() if c.ndim else c
    # No covariance is greater than both its variances.
    if not ((variances > 0) & (variances < np.inf)).all():
        raise Unsupported
    return _correlations(c)


@implements("sinc")
def sinc(x: Operand) -> Array:
    """`sin(pi * x) / (pi * x)`, and one at zero."""
    values = plain(x)
    if values.dtype.kind == "c":
        raise Unsupported
    angles = values * math.pi
    angles = select(angles == 0, 1e-20, angles)
    return _sin(angles) / angles


@implements("ediff1d")
def ediff1d(ary: Operand, to_end: Operand = None, to_begin: Operand = None) -> Array:
    """The differences between neighbours in the flattened array, between any given ends."""
    x = flat(plain(ary))
    if x.dtype.kind == "b":
        raise Unsupported
    pieces = [to_begin, x[1:] - x[:-1], to_end]
    pieces = [flat(plain(piece)) for piece in pieces if piece is not None]
    if not all(np.can_cast(piece.dtype, x.dtype) for piece in pieces):
        raise Unsupported
    return pieces[0] if len(pieces) == 1 else _core.concat(pieces, 0)


@implements("unwrap")
def unwrap(
    p: Operand, discont: float | None = None, axis: int = -1, *, period: float = 2 * math.pi
) -> Array:
    """`p` with multiples of `period` added, to undo its jumps of more than `discont`."""
    x = plain(p)
    if x.dtype.kind != "f" or type(period) is not float or not 1e-30 < period < 1e30:
        raise Unsupported
    if NUMPY_RELEASE >= 6 and x.ndim > 1:  # Its result then has the order of a gufunc's.
        raise Unsupported
    half, axis = period / 2, axis_index(axis, x.ndim)
    if type(discont) not in (int, float, type(None)) or x.shape[axis] < 2 or x.size == 0:
        raise Unsupported
    later = along(x, axis, slice(1, None))
    steps = later - along(x, axis, slice(-1))
    wrapped = (steps + half) % period - half
    wrapped = select((wrapped == -half) & (steps > 0), half, wrapped)
    jumps = select(abs(steps) < (half if discont is None else discont), 0, wrapped - steps)
    pieces = [x[(ALL,) * axis + (slice(1),)], later + _core.scan("sum", jumps, axis, x.dtype)]
    return _core.ordered_like(_core.concat(pieces, axis), x)


def _window_places(length: Any, device: Any) -> tuple[Array, int]:
    """Even steps from `-reach` to `reach`."""
    reach = integer(length) - 1
    if reach < 1:
        raise Unsupported
    return cast(2 * iota(reach + 1, device) - reach, np.float64), reach


@exports("bartlett")
def bartlett(M: int, *, device: Any = None) -> Array:
    """A triangular window of `M` points."""
    places, reach = _window_places(M, device)
    return 1 - abs(places) / reach


@exports("blackman")
def blackman(M: int, *, device: Any = None) -> Array:
    """Blackman's window of `M` points."""
    places, reach = _window_places(M, device)
    angles = math.pi * places / reach
    return 0.42 + 0.5 * _cos(angles) + 0.08 * _cos(2 * angles)


@exports("hamming")
def hamming(M: int, *, device: Any = None) -> Array:
    """Hamming's window of `M` points."""
    places, reach = _window_places(M, device)
    return 0.54 + 0.46 * _cos(math.pi * places / reach)


@exports("hanning")
def hanning(M: int, *, device: Any = None) -> Array:
    """Hann's window of `M` points."""
    places, reach = _window_places(M, device)
    return 0.5 + 0.5 * _cos(math.pi * places / reach)
