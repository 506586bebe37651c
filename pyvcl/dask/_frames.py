"""Arrays between workers and on disk. Like NumPy's, each is one frame: its own memory."""

from typing import Any

import numpy as np
from dask.core import flatten
from distributed.protocol import dask_deserialize, dask_serialize
from distributed.shuffle import _core as shuffle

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


def _let_shuffles_measure_shards() -> None:
    """A large `rechunk` sends its shards from worker to worker, and takes a memoryview of the first
    few to learn their size. An Array has none, and Dask has no hook for it."""
    mean_size = getattr(shuffle, "_mean_shard_size", None)
    if mean_size is None:
        return

    def mean_size_of_any(shards: Any) -> Any:
        parts = flatten(shards, container=(tuple, list))
        return mean_size(_core.share(x, False) if type(x) is Array else x for x in parts)

    shuffle._mean_shard_size = mean_size_of_any


def install() -> None:
    _let_shuffles_measure_shards()
    dask_serialize.register(Array, _serialize)
    dask_deserialize.register(Array, _deserialize)
