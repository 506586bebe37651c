"""Measures the peak memory of whole processes, with NumPy alone and under `accelerate`.

python -m benchmarks.memory [--megabytes 40] [NAME ...]
"""

import argparse
import os
import subprocess
import sys

import numpy as np


def maxima_of_products(a):
    rows = a.reshape(-1, 10)
    return [(rows @ rows[:10]).max() for _ in range(60)]


def sum_of_scans(a):
    total = np.zeros_like(a)
    for j in range(30):
        total += (a + j).cumsum(0)
    return total


def moments_of_scans(a):
    first, second = np.zeros_like(a), np.zeros_like(a)
    for j in range(30):
        term = np.cumsum(a + j) / len(a)
        first += term
        second += term * term
    return first, second


def sum_of_shifts(a):
    return sum(np.roll((a * j).reshape(1000, -1), (j, 2 * j), (0, 1)) for j in range(1, 30))


def sum_of_sorts(a):
    return sum(np.sort(a[::-1] * j) for j in range(8))


def sum_of_draws(a):
    rng, total = np.random.default_rng(0), 0
    for _ in range(20):
        total = total + rng.random(a.shape) * a
    return total


def column_means(a):
    rng = np.random.default_rng(0)
    return [rng.random(a.shape).reshape(-1, 10).mean(0) for _ in range(20)]


def growing(a):
    return [np.sqrt(a[: len(a) * j // 40]).sum() + (a[: len(a) * j // 40] * 2).tobytes()[0]
            for j in range(1, 41)]  # fmt: skip


def diffusion(a):
    u = a.reshape(-1, 1000).copy()
    for _ in range(30):
        u[1:-1, 1:-1] += 0.1 * (u[:-2, 1:-1] + u[2:, 1:-1] - 2 * u[1:-1, 1:-1])
    return u


def selections(a):
    return [a[a > j / 20].mean() for j in range(19)]


def phases(a):
    """Memory that the engine has done with, and then memory for NumPy."""
    parts = [a * j for j in range(4)]
    text = [part[:5].tolist() for part in parts]
    del parts
    return text, [np.random.default_rng(0).random(a.shape) for _ in range(4)]


PROGRAMS = {
    each.__name__: each
    for each in (
        maxima_of_products,
        sum_of_scans,
        moments_of_scans,
        sum_of_shifts,
        sum_of_sorts,
        sum_of_draws,
        column_means,
        growing,
        diffusion,
        selections,
        phases,
    )
}


def run_here(name, megabytes, library):
    program = PROGRAMS[name]
    if library == "pyvcl":
        import pyvcl

        program = pyvcl.accelerate(program)
    program(np.random.default_rng(1).random(megabytes * 125_000))


def peak_mebibytes(name, megabytes, library):
    command = [sys.executable, "-m", __spec__.name, name, "--megabytes", str(megabytes)]
    with subprocess.Popen([*command, "--only", library]) as child:
        _, status, usage = os.wait4(child.pid, 0)
    assert status == 0
    return usage.ru_maxrss / 1024


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=PROGRAMS)
    parser.add_argument("--megabytes", type=int, default=40)
    parser.add_argument("--only", choices=["numpy", "pyvcl"], help="run it in this process")
    options = parser.parse_args()
    for name in options.names:
        if options.only:
            run_here(name, options.megabytes, options.only)
            continue
        theirs, ours = (peak_mebibytes(name, options.megabytes, x) for x in ("numpy", "pyvcl"))
        print(f"{name:20} NumPy {theirs:6.0f} MiB  pyvcl {ours:6.0f} MiB  {ours - theirs:+6.0f}")


if __name__ == "__main__":
    main()
