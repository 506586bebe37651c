"""Lets a large `rechunk` measure its shards.

It sends them from worker to worker, and takes a memoryview of the first few to learn their size.
An Array has none, and Dask has no hook for it, so the function that measures is wrapped.
"""

from typing import Any

from dask.core import flatten
from distributed.shuffle import _core as shuffle

from .._core import Array, share


def install() -> None:
    mean_size = getattr(shuffle, "_mean_shard_size", None)
    if mean_size is None:
        return

    def mean_size_of_any(shards: Any) -> Any:
        parts = flatten(shards, container=(tuple, list))
        return mean_size(share(x, False) if type(x) is Array else x for x in parts)

    shuffle._mean_shard_size = mean_size_of_any
