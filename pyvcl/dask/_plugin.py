"""Shares each machine's devices and cores among the workers on it."""

import asyncio
import itertools
import os
import pickle
from collections.abc import Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any

import dask
import distributed
from dask.system import CPU_COUNT
from distributed.core import clean_exception

from .. import _core, _devices
from .._compat import dask_task
from .._devices import Device, use


class WorkerPlugin(distributed.WorkerPlugin):  # type: ignore[misc]
    """Gives each worker its own device and its share of the machine's cores.

    By default each GPU or accelerator goes to one worker, and the other workers use the host.
    `devices` names those to deal out instead, in turn, on each machine. `threads` is the most that
    one task uses; by default, the cores divided by the tasks that can run at once on the machine.
    A worker's PYVCL_DEVICE and PYVCL_NUM_THREADS replace the defaults.

    On a worker, `.device` and `.threads` of `worker.plugins["pyvcl"]` say what it was given.
    """

    name = "pyvcl"
    idempotent = False

    def __init__(
        self, devices: Sequence[str | Device] | None = None, threads: int | None = None
    ) -> None:
        if isinstance(devices, str | Device):
            devices = [devices]
        if devices is not None and not devices:
            raise ValueError("devices must name at least one device")
        _core.Settings(threads=threads)  # A bad number raises here, and not on every worker.
        self._devices = None if devices is None else [str(device) for device in devices]
        self.device: str | None = None
        self.threads = threads

    async def setup(self, worker: Any) -> None:
        reply = await worker.scheduler.run_function(
            function=pickle.dumps(_take_seat), args=pickle.dumps((worker.address,))
        )
        if reply["status"] == "error":
            raise clean_exception(**reply)[1]
        seat, tasks_at_once = reply["result"]
        # Starting a driver can take a second, in which the worker must still answer.
        self.device = await asyncio.to_thread(self._device_for, seat)
        if self.threads is None and not os.environ.get("PYVCL_NUM_THREADS"):
            self.threads = max(CPU_COUNT // tasks_at_once, 1)

    def _device_for(self, seat: int) -> str:
        if self._devices:
            return _core.resolve_device(self._devices[seat % len(self._devices)])
        if chosen := os.environ.get("PYVCL_DEVICE"):
            return _core.resolve_device(chosen)
        fast = [device.id for device in _devices.devices() if device.kind != "cpu"]
        return fast[seat] if seat < len(fast) else "host"


def _take_seat(address: str, dask_scheduler: Any) -> tuple[int, int]:
    """Runs on the scheduler. Gives a worker the lowest number that is free on its machine, so that
    one which replaces a dead worker gets its device. Also counts the machine's task threads."""
    worker = dask_scheduler.workers[address]
    neighbours = [each for each in dask_scheduler.workers.values() if each.host == worker.host]
    taken = {each.extra.get("pyvcl-seat") for each in neighbours}
    free = next(seat for seat in itertools.count() if seat not in taken)
    return worker.extra.setdefault("pyvcl-seat", free), sum(each.nthreads for each in neighbours)


def _share_of_this_worker() -> AbstractContextManager[None]:
    try:
        plugin = distributed.get_worker().plugins.get(WorkerPlugin.name)
    except ValueError:  # One of Dask's local schedulers is running the task.
        plugin = None
    return nullcontext() if plugin is None else use(plugin.device, threads=plugin.threads)


async def dask_setup(client: Any) -> None:
    """Dask calls this for each new client. Unpickling the plugin is also what makes the workers,
    present and future, import pyvcl.dask."""
    plugin = WorkerPlugin()
    plugin.idempotent = True  # One that the user has registered stays.
    await client.register_plugin(plugin)


def _preload_in_new_clients() -> None:
    modules = dask.config.get("distributed.client.preload")
    arguments = dask.config.get("distributed.client.preload-argv")
    modules = [modules] if isinstance(modules, str) else list(modules)
    if __name__ in modules:  # A worker inherits the configuration of the process that starts it.
        return
    if arguments and not isinstance(arguments[0], str):  # Then there is a list for each module.
        arguments = [*arguments, []]
    dask.config.set(
        {
            "distributed.client.preload": [*modules, __name__],
            "distributed.client.preload-argv": arguments,
        }
    )


def install() -> None:
    dask_task.surroundings = _share_of_this_worker
    _preload_in_new_clients()
    try:
        client = distributed.default_client()
    except ValueError:
        return
    if client.asynchronous:
        client.loop.add_callback(dask_setup, client)
    else:
        client.sync(dask_setup, client)
