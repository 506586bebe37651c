"""Fourier transforms under `accelerate`, against NumPy's and SciPy's on as many threads.

python -m benchmarks.fourier [WORD]     only the cases whose line has the word
"""

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.fft

import pyvcl as vcl

CASES = [
    ("fft2", (1024, 1024), "complex128"),
    ("fft2", (1024, 1024), "float64"),
    ("rfft2", (1024, 1024), "float64"),
    ("irfft2", (1024, 513), "complex128"),
    ("fft2", (1024, 1024), "complex64"),
    ("fft2", (1000, 1000), "complex128"),
    ("fft2", (384, 384), "complex128"),
    ("fft2", (173, 173), "complex128"),
    ("fftn", (100, 100, 100), "complex128"),
    ("fft", (1000, 1000), "complex128"),
    ("fft", (1_000_000,), "complex128"),
    ("fft", (30_000,), "complex128"),
    ("rfft", (30_000,), "float64"),
]


def call(function: Callable[..., Any], x: Any) -> Any:
    return function(x)


def best_milliseconds(runs: list[Callable[[], Any]], seconds: float = 0.6) -> list[float]:
    """The runs take turns, so that they meet the same noise."""
    times: list[list[float]] = [[] for _ in runs]
    end = time.perf_counter() + seconds
    while len(times[0]) < 3 or time.perf_counter() < end:
        for run, own in zip(runs, times, strict=True):
            for _ in range(2):
                start = time.perf_counter()
                run()
                own.append(time.perf_counter() - start)
    return [1e3 * min(own) for own in times]


def main() -> None:
    rng, accelerated = np.random.default_rng(0), vcl.accelerate(call)
    workers = len(os.sched_getaffinity(0))
    print(f"{'ms':40}{'NumPy':>9}{'pyvcl':>9}{'SciPy':>9}{'pyvcl':>9}")
    for name, shape, dtype in CASES:
        label = f"{name} {shape} {dtype}"
        if not all(word in label for word in sys.argv[1:]):
            continue
        x = rng.standard_normal(shape).astype(dtype)
        functions = getattr(np.fft, name), partial(getattr(scipy.fft, name), workers=workers)
        runs = [partial(way, each, x) for each in functions for way in (call, accelerated)]
        print(f"{label:40}" + "".join(f"{each:9.3f}" for each in best_milliseconds(runs)))


if __name__ == "__main__":
    main()
