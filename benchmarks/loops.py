"""Times kernels that are written as Python loops, beside NumPy alone and Numba, in one run.

    python -m benchmarks.loops [NAME ...]     once they are compiled, in milliseconds
    python -m benchmarks.loops --cold         one call in a new process with an empty cache

Every result is checked against plain Python's.
"""

import argparse
import copy
import os
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np

from .programs.loops import KERNELS


def prepared(kernel, library):
    if library == "numba":
        import numba

        return numba.njit(kernel)
    if library == "pyvcl":
        import pyvcl

        return pyvcl.accelerate(kernel)
    return kernel


def timed(function, arguments):
    arguments = copy.deepcopy(arguments)
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, [0 if result is None else result, *arguments]


def warm(name, libraries):
    kernel, make = KERNELS[name]
    arguments = make(np.random.default_rng(0))
    plain, expected = timed(kernel, arguments)
    functions = {library: prepared(kernel, library) for library in libraries}
    for function in functions.values():
        end = time.perf_counter() + 1.2  # For the compilers.
        while time.perf_counter() < end:
            _, results = timed(function, arguments)
        for ours, theirs in zip(results, expected, strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-9)
    rounds = [[timed(each, arguments)[0] for each in functions.values()] for _ in range(15)]
    return {"numpy": plain} | dict(zip(functions, np.min(rounds, 0), strict=True))


def cold(name, libraries):
    """From before the library is imported."""
    times = {}
    for library in ["numpy", *libraries]:
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-m", __spec__.name, name, "--only", library]
            output = subprocess.check_output(command, env=os.environ | {"PYVCL_CACHE_DIR": cache})
        times[library] = float(output)
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=KERNELS)
    parser.add_argument("--cold", action="store_true")
    parser.add_argument("--libraries", default="numba,pyvcl")
    parser.add_argument("--only", help="time one call of one library in this process")
    options = parser.parse_args()
    if options.only:
        kernel, make = KERNELS[options.names[0]]
        arguments, start = make(np.random.default_rng(0)), time.perf_counter()
        prepared(kernel, options.only)(*arguments)
        print(time.perf_counter() - start)
        return
    rows = []
    for name in options.names:
        rows.append((cold if options.cold else warm)(name, options.libraries.split(",")))
        print(f"{name:18}", *(f"{key} {1e3 * t:8.2f}" for key, t in rows[-1].items()), flush=True)
    for peer in sorted(rows[0].keys() - {"pyvcl"}):
        ratios = [row[peer] / row["pyvcl"] for row in rows]
        print(f"over {peer}: mean {statistics.geometric_mean(ratios):.2f}, worst {min(ratios):.2f}")


if __name__ == "__main__":
    main()
