"""Importing this makes `pyvcl.Array` a chunk type of `dask.array`.

With `distributed` installed, it also gives every client's workers a `WorkerPlugin`.
"""

from importlib.util import find_spec as _find_spec

from . import _chunks, _tasks

__all__: list[str] = []

_chunks.install()
_tasks.install()

if _find_spec("distributed"):
    from . import _frames, _plugin
    from ._plugin import WorkerPlugin

    __all__ += ["WorkerPlugin"]

    _frames.install()
    _plugin.install()
