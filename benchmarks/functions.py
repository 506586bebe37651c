"""Histograms, quantiles, composed functions and small matrices under `accelerate`, beside NumPy.

python -m benchmarks.functions [NAME ...]     at about four million elements
"""

import sys

import numpy as np

import pyvcl as vcl

from .fourier import best_milliseconds

N = 1 << 22
rng = np.random.default_rng(0)
x, bins = rng.standard_normal(N), rng.integers(0, 1000, N)
knots, matrices = np.linspace(-4, 4, 200), rng.random((N // 9, 3, 3)) + 3 * np.eye(3)


def add_at():
    sums = np.zeros(1000)
    np.add.at(sums, bins, x)
    return sums


CASES = {
    "bincount": lambda: np.bincount(bins, x),
    "add.at": add_at,
    "histogram": lambda: np.histogram(x, 100)[0],
    "median": lambda: np.median(x),
    "percentile": lambda: np.percentile(x, [5, 50, 95]),
    "interp": lambda: np.interp(x, knots, knots**2),
    "digitize": lambda: np.digitize(x, knots),
    "polyval": lambda: np.polyval([1.0, -2, 3, 0.5, 1, 7], x),
    "convolve": lambda: np.convolve(x, knots[:31], "same"),
    "inv": lambda: np.linalg.inv(matrices),
    "solve": lambda: np.linalg.solve(matrices, matrices[..., :1]),
}


def main() -> None:
    print(f"{'ms':12}{'NumPy':>9}{'pyvcl':>9}")
    for name in sys.argv[1:] or CASES:
        runs = [CASES[name], vcl.accelerate(CASES[name])]
        np.testing.assert_allclose(runs[1](), runs[0](), rtol=1e-9, atol=1e-9)
        theirs, ours = best_milliseconds(runs)
        print(f"{name:12}{theirs:9.2f}{ours:9.2f}{theirs / ours:7.1f}x", flush=True)


if __name__ == "__main__":
    main()
