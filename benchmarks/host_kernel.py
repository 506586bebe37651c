"""A `vcl.HostKernel` beside the same loop built with OpenMP, by the same compiler.

python -m benchmarks.host_kernel
"""

import ctypes
import os
import shlex
import statistics
import subprocess
import tempfile
import time

import numpy as np

import pyvcl as vcl

POLYNOMIAL = "double p = 1; for (int k = 0; k < 16; k++) p = p * x[i] + k; y[i] = p;"
# Later items take longer, so even shares are not fair ones.
ORBIT = """double z = 0; int steps = 0;
           while (steps++ < i / 64 && z < 4) z = z * z - x[i];
           y[i] = z;"""
# The number of items, and the body of the loop.
LOOPS = {
    "axpy, in a near cache": (1 << 15, "y[i] = 2 * x[i] + y[i];"),
    "axpy, in the last cache": (1 << 19, "y[i] = 2 * x[i] + y[i];"),
    "axpy, in memory": (1 << 24, "y[i] = 2 * x[i] + y[i];"),
    "polynomial": (1 << 20, POLYNOMIAL),
    "sin and exp": (1 << 18, "y[i] = sin(x[i]) * exp(x[i]);"),
    "uneven orbits": (1 << 14, ORBIT),
}
PARAMETERS = "int64_t begin, int64_t end, double *restrict y, const double *restrict x"
TURNS, TURN_SECONDS = 9, 0.05


def source_of(body, pragma=""):
    loop = f"{pragma}\nfor (int64_t i = begin; i < end; i++) {{ {body} }}"
    return f"#include <math.h>\n#include <stdint.h>\nvoid loop({PARAMETERS}) {{\n{loop}\n}}\n"


def with_pyvcl(body, y, x):
    kernel = vcl.HostKernel(source_of(body), "loop")
    return lambda: kernel(y, x, size=x.size)


def with_openmp(body, y, x):
    flags = ["-O3", "-march=native", "-fno-math-errno", "-fopenmp", "-shared", "-fPIC"]
    with tempfile.TemporaryDirectory() as folder:
        command = [*shlex.split(os.environ.get("CC", "cc")), *flags, "-xc", "-", "-lm"]
        source = source_of(body, "#pragma omp parallel for simd")
        subprocess.run([*command, "-o", f"{folder}/loop.so"], input=source, text=True, check=True)
        function = ctypes.CDLL(f"{folder}/loop.so").loop
    arguments = [
        *map(ctypes.c_int64, (0, x.size)),
        *(ctypes.c_void_p(a.ctypes.data) for a in (y, x)),
    ]
    return lambda: function(*arguments)


def seconds_per_call(call):
    time.sleep(0.02)  # For the rival's threads to stop spinning.
    times, end = [], time.perf_counter() + TURN_SECONDS
    while (start := time.perf_counter()) < end or len(times) < 3:
        call()
        times.append(time.perf_counter() - start)
    return statistics.median(times)


def main():
    print(f"{vcl.devices()[0].name}\n{'us a call':32}{'pyvcl':>10}{'OpenMP':>10}{'ratio':>8}")
    for name, (n, body) in LOOPS.items():
        x, y = np.random.default_rng(0).random(n), np.zeros(n)
        rivals, results = [with_pyvcl(body, y, x), with_openmp(body, y, x)], []
        for call in rivals:
            y[...] = 1
            call()
            results.append(y.copy())
        np.testing.assert_allclose(*results, rtol=1e-12)
        turns = [[seconds_per_call(call) for call in rivals] for _ in range(TURNS)]
        ours, theirs = (1e6 * statistics.median(times) for times in zip(*turns, strict=True))
        print(
            f"{f'{name}, 2^{n.bit_length() - 1}':32}{ours:10.1f}{theirs:10.1f}{ours / theirs:8.2f}"
        )


if __name__ == "__main__":
    main()
