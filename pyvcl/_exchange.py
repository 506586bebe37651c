"""Arrays leaving and entering the process or the library: DLPack and pickle."""

import warnings
from pickle import PickleBuffer, UnpicklingError
from typing import Any

import numpy as np

from . import _core
from ._core import Array
from ._functions.common import DTYPES, is_contiguous, is_fortran
from ._numpy.registry import EXPORTS

_DLPACK_CPU = (1, 0)

# Raise this when `restore` needs other arguments, and keep reading every earlier version.
_PICKLE_VERSION = 1


def dlpack_device(x: Array, /) -> tuple[int, int]:
    """Arrays are exported through host memory, wherever they are computed."""
    return _DLPACK_CPU


def to_dlpack(
    x: Array,
    /,
    *,
    stream: Any = None,
    max_version: tuple[int, int] | None = None,
    dl_device: tuple[int, int] | None = None,
    copy: bool | None = None,
) -> Any:
    """A capsule that shares the array's memory, unless `copy` is true."""
    if dl_device is not None and tuple(dl_device) != _DLPACK_CPU:
        raise BufferError(f"pyvcl exports to the CPU only, not to DLPack device {dl_device}")
    array = _core.share(x, x._is_writable and not copy)
    if np.lib.NumpyVersion(np.__version__) < "2.1.0":  # It takes no keyword but `stream`.
        return (array.copy() if copy else array).__dlpack__(stream=stream)
    if copy and not array.flags.writeable:  # Older consumers refuse a read-only source.
        array = array.copy()
    return array.__dlpack__(stream=stream, max_version=max_version, copy=copy)


def from_dlpack(x: Any, /, *, device: Any = None, copy: bool | None = None) -> Array:
    """An array that shares the memory of any DLPack producer, unless `copy` is true."""
    if type(x) is Array:
        return _core.asarray(x, device=device, copy=copy)
    if tuple(x.__dlpack_device__()) == _DLPACK_CPU:
        array = np.from_dlpack(x)
    else:
        array = np.from_dlpack(x, device="cpu", copy=copy)
    if array.dtype not in DTYPES:
        raise BufferError(f"pyvcl cannot hold a DLPack tensor of dtype {array.dtype}")
    obstacle = None if copy else _obstacle_to_sharing(array)
    if obstacle and copy is False:
        raise BufferError(f"the DLPack tensor {obstacle}, so it cannot be shared")
    return _core.asarray(array, device=device, copy=bool(copy or obstacle))


def _obstacle_to_sharing(array: np.ndarray) -> str | None:
    if array.dtype == bool and array.view(np.uint8).max(initial=0) > 1:
        return "has booleans other than 0 and 1"
    return None if array.flags.aligned else "is not aligned"


def reduce_for_pickle(x: Array, protocol: int) -> tuple[Any, ...]:
    """From protocol 5 on, the data is the array's own memory and may travel out of band."""
    order = "F" if is_fortran(x) else "C"
    dense = x if is_contiguous(x, order) else x.copy()
    data: Any
    if protocol >= 5:
        data = PickleBuffer(_core.share(dense, dense._is_writable).reshape(-1, order=order))  # type: ignore[call-overload]
    else:
        data = _core.share(dense, False).tobytes(order)  # type: ignore[arg-type]
    return restore, (_PICKLE_VERSION, x.dtype.str, x.shape, order, x._device_id, x._is_scalar, data)


def restore(version: int, *state: Any) -> Array:
    """Rebuilds a pickled array. Stored pickles name this function, so it must never move."""
    if type(version) is not int or version != _PICKLE_VERSION:
        raise UnpicklingError(f"this pyvcl cannot read an array pickled in format {version!r}")
    try:
        dtype, shape, order, device, is_scalar, data = state
        array = np.frombuffer(data, dtype).reshape(shape, order=order)
        if array.shape != shape or array.dtype.newbyteorder("=") not in DTYPES:
            raise ValueError(f"it claims shape {shape!r} and dtype {dtype!r}")
        if array.ndim > _core.MAX_DIMS or type(is_scalar) is not bool:
            raise ValueError(f"it claims {array.ndim} dimensions, and scalar is {is_scalar!r}")
        device = available_device(device)
    except (TypeError, ValueError, SyntaxError, OverflowError, BufferError) as error:
        raise UnpicklingError(f"a pickled pyvcl array is damaged: {error}") from error
    # Data in the stream arrives as a new bytearray. Other buffers may have other users.
    x = _core.adopt(array, device, type(data) is bytearray) if array.flags.writeable else None
    if x is None:
        x = _core.asarray(array, device=device)
    return x[()] if is_scalar else x


def call_by_name(name: str, /, *args: Any, **kwargs: Any) -> Any:
    """Release 0.1.0 pickled a function such as `sum` as a partial of this."""
    return EXPORTS[""][name](*args, **kwargs)


def available_device(device: str) -> str:
    """A pickle outlives the machine that wrote it, and its data matters more than its pin."""
    try:
        return _core.resolve_device(device)
    except _core.DeviceError:
        message = f"an array was pickled on {device}, which is not here; its device is now auto"
        warnings.warn(message, RuntimeWarning, stacklevel=3)
        return "auto"
