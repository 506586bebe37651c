"""Makes a Dask task finish its work before it returns.

A pending result would hold its inputs behind Dask's back, be charged to whichever task read it,
and raise its errors there. Dask fuses operations by nesting their tasks, so only the outermost
task evaluates, and all that it holds becomes one expression.

Dask has no hook around a task that its schedulers share, so `Task.__call__` itself is wrapped.
"""

import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import wraps
from typing import Any

from dask.task_spec import Task

from .._array.nested import compute_within

# Gives the context that a task runs in. The worker plugin replaces it.
surroundings: Callable[[], AbstractContextManager[None]] = nullcontext


class _Thread(threading.local):
    is_in_task = False


_thread = _Thread()


def install() -> None:
    call = Task.__call__

    @wraps(call)
    def call_and_finish(task: Any, *args: Any, **kwargs: Any) -> Any:
        if _thread.is_in_task:
            return call(task, *args, **kwargs)
        _thread.is_in_task = True
        try:
            with surroundings():
                result = call(task, *args, **kwargs)
                compute_within(result)  # Reductions give dicts, and some factorisations tuples.
            return result
        finally:
            _thread.is_in_task = False

    Task.__call__ = call_and_finish
