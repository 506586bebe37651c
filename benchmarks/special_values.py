"""Times each real function beside NumPy's, on the arguments that vector libraries like least.

python -m benchmarks.special_values [NAME ...]
"""

import argparse
import timeit
from collections.abc import Callable
from typing import Any

import numpy as np

import pyvcl as vcl

SIZE = 1 << 18
FUNCTIONS = """exp exp2 expm1 log log2 log10 log1p sin cos tan arcsin arccos arctan sinh cosh tanh
    arcsinh arccosh arctanh cbrt sqrt power arctan2 hypot logaddexp""".split()


def arguments(dtype: str) -> dict[str, Any]:
    """Half of each is special, at random, so that neither branches nor whole vectors are spared."""
    rng, limits = np.random.default_rng(0), np.finfo(dtype)
    usual = rng.uniform(0.1, 0.9, SIZE)
    special = {
        "usual": usual,
        "-1e4": -1e4 * (1 + usual),
        "1e4": 1e4 * (1 + usual),
        "zero": 0,
        "inf": np.inf,
        "-inf": -np.inf,
        "nan": np.nan,
        "huge": usual * limits.max,
        "tiny": usual * limits.smallest_normal,
    }
    picked = rng.random(SIZE) < 0.5
    return {name: np.where(picked, x, usual).astype(dtype) for name, x in special.items()}


def best(run: Callable[[], object]) -> float:
    return min(timeit.repeat(run, number=1, repeat=5))


def speedup(function: np.ufunc, x: Any) -> float:
    given = (x, x[::-1].copy())[: function.nin]
    ours = [vcl.asarray(each, device="host", copy=True) for each in given]
    np.testing.assert_allclose(function(*ours), function(*given), rtol=1e-5, atol=1e-37)
    return best(lambda: function(*given)) / best(lambda: vcl.compute(function(*ours)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=FUNCTIONS)
    parser.add_argument("--threads", type=int, default=1)
    options = parser.parse_args()
    for dtype in ("float32", "float64"):
        cases = arguments(dtype)
        print(f"{dtype:10}", *(f"{name:>6}" for name in cases))
        for name in options.names:
            with np.errstate(all="ignore"), vcl.use(threads=options.threads):
                row = [speedup(getattr(np, name), x) for x in cases.values()]
            print(f"{name:10}", *(f"{ratio:6.2f}" for ratio in row))


if __name__ == "__main__":
    main()
