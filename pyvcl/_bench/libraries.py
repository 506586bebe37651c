"""How each library runs a workload on data that it already holds.

Each function returns `run`, which computes and waits, and a converter of its result to NumPy; or
None if the library cannot run that workload on that device.
"""

import functools
import os
import types
from collections.abc import Callable
from importlib.util import find_spec
from typing import TypeAlias

import numpy as np

import pyvcl as vcl

from .._functions.common import NumpyArray
from .workloads import Tensor, Workload

Runner: TypeAlias = tuple[Callable[[], Tensor], Callable[[Tensor], NumpyArray]]

# JAX would otherwise take most of a GPU's memory from the others.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


def with_numpy(workload: Workload, inputs: list[NumpyArray], device: str) -> Runner:
    return functools.partial(workload.function, np, *inputs), np.asarray


def with_pyvcl(workload: Workload, inputs: list[NumpyArray], device: str) -> Runner:
    arrays = [vcl.asarray(x, device=device) for x in inputs]

    def run() -> Tensor:
        result = workload.function(vcl, *arrays)
        vcl.compute(result)
        return result

    return run, np.asarray


def with_numexpr(workload: Workload, inputs: list[NumpyArray], device: str) -> Runner | None:
    import numexpr

    if not workload.numexpr or device == "gpu":
        return None
    names = dict(zip("abc", inputs, strict=False))
    return functools.partial(numexpr.evaluate, workload.numexpr, names), np.asarray


def with_jax(workload: Workload, inputs: list[NumpyArray], device: str) -> Runner:
    import jax

    jax.config.update("jax_enable_x64", True)
    arrays = jax.device_put(inputs, jax.devices("gpu" if device == "gpu" else "cpu")[0])
    compiled = jax.jit(functools.partial(workload.function, jax.numpy))
    return lambda: jax.block_until_ready(compiled(*arrays)), np.asarray


def with_torch(workload: Workload, inputs: list[NumpyArray], device: str) -> Runner:
    import torch

    names = "acos cos cumsum exp log maximum mean minimum roll sin sqrt sum tanh where".split()
    xp = types.SimpleNamespace(max=torch.amax, **{name: getattr(torch, name) for name in names})
    arrays = [torch.tensor(x, device="cuda" if device == "gpu" else "cpu") for x in inputs]
    compiled = torch.compile(workload.function, dynamic=False)

    def run() -> Tensor:
        result = compiled(xp, *arrays)
        if result.is_cuda:
            torch.cuda.synchronize()
        return result

    return run, lambda result: result.numpy(force=True)


def with_cupy(workload: Workload, inputs: list[NumpyArray], device: str) -> Runner | None:
    if device != "gpu":
        return None
    import cupy

    xp = types.SimpleNamespace(**{**vars(cupy), "acos": cupy.arccos})
    arrays = [cupy.asarray(x) for x in inputs]

    def run() -> Tensor:
        result = workload.function(xp, *arrays)
        cupy.cuda.get_current_stream().synchronize()
        return result

    return run, cupy.asnumpy


LIBRARIES: dict[str, Callable[[Workload, list[NumpyArray], str], Runner | None]] = {
    "numpy": with_numpy,
    "numexpr": with_numexpr,
    "jax": with_jax,
    "torch": with_torch,
    "cupy": with_cupy,
    "pyvcl": with_pyvcl,
}
INSTALLED = [name for name in LIBRARIES if find_spec(name)]
