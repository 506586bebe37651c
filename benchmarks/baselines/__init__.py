"""A few workloads in C, built for this CPU: as anyone would write them, and tuned by hand.

Both write into a buffer that already exists, so they pay for no allocation.
"""

import ctypes
import functools
import os
import subprocess
import tempfile
from pathlib import Path

import numpy as np

FLAGS = {
    "plain_c": ["-O2"],
    "tuned_c": ["-O3", "-march=native", "-fopenmp"],
}


@functools.cache
def build(library, dtype):
    source = Path(__file__).with_name(f"{library.removesuffix('_c')}.c")
    real = {"float32": "float", "float64": "double"}[dtype]
    flags = [*FLAGS[library], f"-DREAL={real}", "-ffp-contract=off", "-shared", "-fPIC"]
    # Spinning threads would slow whichever library is timed next.
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")
    with tempfile.TemporaryDirectory() as folder:
        target = Path(folder, "baseline.so")
        subprocess.run(["cc", *flags, source, "-o", target], check=True)
        return ctypes.CDLL(str(target))


def aligned_like(array):
    raw = np.zeros(array.nbytes + 64, "uint8")
    start = -raw.ctypes.data % 64
    return raw[start : start + array.nbytes].view(array.dtype).reshape(array.shape)


def with_c(library, workload, inputs, device):
    """Like the functions of pyvcl/_bench/libraries.py."""
    name, dtype = workload.function.__name__, inputs[0].dtype.name
    if device == "gpu" or name not in ("arith", "laplacian_2d", "squared_error"):
        return None
    function = getattr(build(library, dtype), name)
    out = aligned_like(workload.function(np, *inputs))
    arguments = [ctypes.c_int64(len(inputs[0])), *(x.ctypes for x in (out, *inputs))]

    def run():
        function(*arguments)
        return out

    return run, np.asarray


BASELINES = {library: functools.partial(with_c, library) for library in FLAGS}
