"""Arrays between workers and on disk. Like NumPy's, each is one frame: its own memory."""

from typing import Any

import numpy as np
from distributed.protocol import dask_deserialize, dask_serialize

from .. import _core
from .._core import Array
from .._exchange import available_device

Header = dict[str, Any]


def _serialize(x: Array) -> tuple[Header, list[Any]]:
    header, frames = dask_serialize.dispatch(np.ndarray)(_core.share(x, x._is_writable))
    return header | {"device": x._device_id, "is-scalar": x._is_scalar}, frames


def _is_fresh(frame: Any) -> bool:
    """Whether Dask allocated the frame to receive into, and it is not some array's own memory."""
    owner = frame.obj if isinstance(frame, memoryview) else frame
    return type(owner) is bytearray or (type(owner) is np.ndarray and owner.flags.owndata)


def _deserialize(header: Header, frames: list[Any]) -> Array:
    array = dask_deserialize.dispatch(np.ndarray)(header, frames)
    # Work on memory that others might write would run one operation at a time, without fusing.
    x = _core.adopt(array, available_device(header["device"]), _is_fresh(frames[0]))
    if x is None:
        raise TypeError(f"a serialised pyvcl array claims the dtype {array.dtype}")
    return x[()] if header["is-scalar"] else x


def install() -> None:
    dask_serialize.register(Array, _serialize)
    dask_deserialize.register(Array, _deserialize)
