"""Importing this makes `pyvcl.Array` a chunk type of `dask.array`.

With `distributed` installed, it also gives every client's workers a `WorkerPlugin`.
"""

from importlib.util import find_spec as _find_spec

from .._compat import dask_task as _dask_task
from . import _chunks

__all__: list[str] = []

_chunks.install()
_dask_task.install()

if _find_spec("distributed"):
    from .._compat import dask_shuffle as _dask_shuffle
    from . import _frames, _plugin
    from ._plugin import WorkerPlugin

    __all__ += ["WorkerPlugin"]

    _dask_shuffle.install()
    _frames.install()
    _plugin.install()
