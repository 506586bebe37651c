"""Sparse products and solvers, beside SciPy and PyAMG, or on a GPU beside CuPy.

python -m benchmarks.sparse_matrices [--device gpu] [--rows 1e6] [WORD]

It prints only the lines that have every word.
"""

import argparse
import time
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg as spl

import pyvcl as vcl
from pyvcl.sparse import csr_array, linalg

REPEATS = 20  # Products are timed so many at a time, with one wait at the end.
ITERATIONS = 100
RTOL = 1e-8


def poisson(rows: int, dimensions: int) -> Any:
    side = round(rows ** (1 / dimensions))
    matrix = line = sp.diags_array([-1.0, 2.0, -1.0], offsets=[-1, 0, 1], shape=(side, side))
    for _ in range(dimensions - 1):
        matrix = sp.kronsum(matrix, line)
    return sp.csr_array(matrix)


def power_law(rows: int) -> Any:
    """The Laplacian, plus the identity, of a graph whose longest rows come first."""
    rng = np.random.default_rng(0)
    ends = (rows * rng.random((2, 4 * rows)) ** 3).astype(np.int32)
    edges = sp.csr_array((np.ones(4 * rows), tuple(ends)), shape=(rows, rows))
    edges = edges + edges.T
    return sp.csr_array(sp.diags_array(edges.sum(axis=1) + 1) - edges)


PROBLEMS: dict[str, Callable[[int], Any]] = {
    "poisson2": lambda rows: poisson(rows, 2),
    "poisson3": lambda rows: poisson(rows, 3),
    "graph": power_law,
}


def best_seconds(runs: list[Callable[[], Any]], turns: int) -> tuple[list[float], list[Any]]:
    """The runs take turns, so that they meet the same noise. The first turn is not timed."""
    results, times = [run() for run in runs], [float("inf")] * len(runs)
    for _ in range(turns):
        for i, run in enumerate(runs):
            time.sleep(0.2)  # Until the threads of the one before have stopped spinning.
            start = time.perf_counter()
            run()
            times[i] = min(times[i], time.perf_counter() - start)
    return times, results


class Problem:
    """One matrix and right-hand side, as each library holds them."""

    def __init__(self, matrix: Any, device: str) -> None:
        self.matrix, self.b = matrix, np.random.default_rng(1).standard_normal(matrix.shape[0])
        self.ours = csr_array(matrix, device=device), vcl.asarray(self.b, device=device)
        self.theirs, self.peer, self.wait = (matrix, self.b), spl, lambda: None
        if device != "host":
            import cupy
            import cupyx.scipy.sparse.linalg

            self.theirs = cupyx.scipy.sparse.csr_matrix(matrix), cupy.asarray(self.b)
            self.peer, self.wait = cupyx.scipy.sparse.linalg, cupy.cuda.Device().synchronize

    def residual(self, x: Any) -> float:
        x = x.get() if hasattr(x, "get") else np.asarray(x)
        return float(np.linalg.norm(self.b - self.matrix @ x) / np.linalg.norm(self.b))

    def products(self) -> tuple[list[float], str]:
        def theirs() -> None:
            for _ in range(REPEATS):
                self.theirs[0] @ self.theirs[1]
            self.wait()

        def ours() -> Any:
            for _ in range(REPEATS):
                vcl._core.launch(y := self.ours[0] @ self.ours[1])
            vcl.compute(y)
            return y

        times, (_, y) = best_seconds([theirs, ours], 3)
        np.testing.assert_allclose(y, self.matrix @ self.b, rtol=1e-9, atol=1e-9)
        longest = np.diff(self.matrix.indptr).max()
        return [each / REPEATS for each in times], f"the longest row has {longest}"

    def iterations(self, name: str) -> tuple[list[float], str]:
        options = {"rtol": 1e-30, "maxiter": ITERATIONS}
        cycles = options | {"restart": 20, "maxiter": ITERATIONS // 20}
        own = cycles if name == "gmres" else options
        peers = own if self.peer is spl else own | {"maxiter": ITERATIONS}  # CuPy counts steps.

        def theirs() -> Any:
            x = getattr(self.peer, name)(*self.theirs, **peers)[0]
            self.wait()
            return x

        runs = [theirs, lambda: getattr(linalg, name)(*self.ours, **own)[0]]
        times, results = best_seconds(runs, 2)
        residuals = " and ".join(f"{self.residual(x):.2e}" for x in results)
        return [each / ITERATIONS for each in times], f"an iteration; residuals {residuals}"

    def multigrid(self) -> tuple[list[float], str]:
        """PyAMG has its own defaults. Neither's set-up is timed."""
        import pyamg

        hierarchy, cycle = pyamg.smoothed_aggregation_solver(self.matrix), linalg.amg(self.ours[0])
        runs = [
            lambda: hierarchy.solve(self.b, tol=RTOL, accel="cg"),
            lambda: linalg.cg(*self.ours, rtol=RTOL, M=cycle)[0],
        ]
        times, results = best_seconds(runs, 1)
        assert max(map(self.residual, results)) < 2 * RTOL
        steps: list[Any] = []
        linalg.cg(*self.ours, rtol=RTOL, M=cycle, callback=lambda _: steps.append(None))
        return times, f"beside PyAMG; {len(steps)} iterations"


def measurements(name: str) -> Iterator[tuple[str, Callable[[Problem], tuple[list[float], str]]]]:
    yield "product", Problem.products
    for solver in ("cg", "bicgstab", "gmres"):
        yield solver, lambda problem, solver=solver: problem.iterations(solver)
    if name != "graph":
        yield "amg", Problem.multigrid


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--device", default="host")
    parser.add_argument("--rows", type=float, default=1e6)
    options = parser.parse_args()
    problem = cache(lambda name: Problem(PROBLEMS[name](int(options.rows)), options.device))
    print(f"{'ms':20}{'SciPy' if options.device == 'host' else 'CuPy':>10}{'pyvcl':>10}")
    for name in PROBLEMS:
        for what, measure in measurements(name):
            if all(word in (name, what) for word in options.words):
                (theirs, ours), remark = measure(problem(name))
                times = f"{1e3 * theirs:10.3f}{1e3 * ours:10.3f}{theirs / ours:7.2f}x"
                print(f"{name + ' ' + what:20}{times}  {remark}", flush=True)


if __name__ == "__main__":
    main()
