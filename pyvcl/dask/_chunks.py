"""What `dask.array` has to know about a chunk type: its size, its identity and a few functions."""

import math
from typing import Any

import numpy as np
from dask.array import dispatch, register_chunk_type
from dask.sizeof import sizeof
from dask.tokenize import normalize_token

from .. import _core
from .._core import Array
from .._functions import creation


def _bytes_held(x: Array) -> int:
    """Counts a broadcast axis once, as Dask does for NumPy. Nothing is evaluated or fetched."""
    lengths = (
        length if stride else min(length, 1)
        for length, stride in zip(x.shape, x.strides, strict=True)
    )
    return x.itemsize * math.prod(lengths)


def _token(x: Array) -> tuple[Any, ...]:
    return "pyvcl.Array", x._device_id, x._is_scalar, normalize_token(_core.share(x, False))


def install() -> None:
    register_chunk_type(Array)
    sizeof.register(Array, _bytes_held)
    normalize_token.register(Array, _token)
    dispatch.empty_lookup.register(Array, creation.empty)
    dispatch.percentile_lookup.register(Array, dispatch.percentile_lookup.dispatch(np.ndarray))
    dispatch.to_numpy_dispatch.register(Array, np.asarray)
