"""`partition`. The host selects, and a device sorts, which leaves one of the valid orders too."""

from typing import Any

import numpy as np

from .. import _core
from .._core import Array, Unsupported, plain
from .._numpy.registry import implements
from .common import NumpyArray, Operand, axis_index, flat
from .sorting import sort
from .views import swapaxes

# With fewer, waking the threads costs what they save.
_LEAST_SHARED = 1 << 17


def _ranks(kth: Any, length: int) -> NumpyArray:
    """As NumPy prepares them. Repeats are kept, since their number chooses its method."""
    given = kth.tolist() if type(kth) in (Array, np.ndarray) and kth.dtype.kind in "iu" else kth
    ranks = given if type(given) in (list, tuple, range) else [given]
    for rank in ranks:
        if not (type(rank) is int or isinstance(rank, np.integer)) or not -length <= rank < length:
            raise Unsupported
    if not 0 < len(ranks) <= length:
        raise Unsupported
    return np.array(sorted(int(rank) % length for rank in ranks))


def _partitioned(x: Array, kth: Any, axis: Any, kind: Any, order: Any, as_numpy: bool) -> Array:
    if axis is None:
        x, axis = flat(x), 0
    if type(kind) is not str or kind != "introselect" or order is not None:
        raise Unsupported
    if type(axis) is not int or not -x.ndim <= axis < x.ndim or x.size == 0:
        raise Unsupported
    length = x.shape[axis_index(axis, x.ndim)]
    ranks = _ranks(kth, length)
    if not as_numpy and (x.dtype.kind == "c" or not x._is_for_host):
        return sort(x, axis, stable=False)
    lines = swapaxes(x, axis, -1)
    result = _core.partition(lines.reshape(-1, length), ranks, as_numpy).reshape(lines.shape)
    return _core.ordered_like(swapaxes(result, axis, -1), x)


@implements("partition")
def partition(
    a: Operand, kth: Any, axis: int | None = -1, kind: str = "introselect", order: None = None
) -> Array:
    """A copy with the elements of ranks `kth` where sorting would put them, the lesser before them
    and the greater after. The order is otherwise unspecified, and may not be NumPy's."""
    return _partitioned(plain(a), kth, axis, kind, order, False)


def partition_as_numpy(
    a: Any, kth: Any, axis: Any = -1, kind: Any = "introselect", order: Any = None
) -> Any:
    """For accelerated code, which can see the order. It gains only by sharing out the rows."""
    if type(a) is not Array or type(axis) is not int or a.dtype.kind not in "iuf":
        return NotImplemented
    if a.size < _LEAST_SHARED or a.size == a.shape[axis]:
        return NotImplemented
    return _partitioned(a, kth, axis, kind, order, True)
