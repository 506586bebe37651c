"""Times each native random draw under `accelerate`, beside NumPy's.

python -m benchmarks.random_draws [SIZE ...]
"""

import argparse
import timeit
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

import pyvcl as vcl

RNG = np.random.default_rng(0)
DRAWS: dict[str, Callable[..., Any]] = {
    "random": RNG.random,
    "random, float32": partial(RNG.random, dtype=np.float32),
    "uniform": partial(RNG.uniform, 1, 2),
    "standard_normal": RNG.standard_normal,
    "normal": partial(RNG.normal, 1, 2),
    "integers to 100": partial(RNG.integers, 0, 100),
    "integers to 1e15": partial(RNG.integers, 0, 10**15),
    "legacy rand": np.random.rand,
    "legacy randn": np.random.randn,
    "legacy randint": partial(np.random.randint, 0, 100),
}


def call(draw: Callable[..., Any], size: int) -> Any:
    return draw(size)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[40_000, 4_000_000])
    for size in parser.parse_args().sizes:
        print(f"{size:<18,}NumPy ms  pyvcl ms  speed-up")
        for name, draw in DRAWS.items():
            plain, ours = (
                min(timeit.repeat(partial(each, draw, size), number=1, repeat=7))
                for each in (call, vcl.accelerate(call))
            )
            print(f"{name:18}{plain * 1e3:8.2f}{ours * 1e3:10.2f}{plain / ours:10.1f}")


if __name__ == "__main__":
    main()
