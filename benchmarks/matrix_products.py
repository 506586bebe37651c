"""The table of matrix-product workers by shape, beside NumPy and CuPy.

    python -m benchmarks.matrix_products
    python -m benchmarks.matrix_products --device gpu --dtype float32 --largest 8192

The data is already on the device. A figure is the median time of a whole call, with the wait for
its result, and every result is checked against NumPy's first.
"""

import argparse
import statistics
import time
from importlib.util import find_spec

import numpy as np

import pyvcl as vcl


def cases(largest):
    """Name, and the shapes of both operands; None stands for the left one's transpose."""
    side = 16
    while side <= largest:
        yield f"square {side}", (side, side), (side, side)
        side *= 4 if side < 1024 else 2
    rows, wide = 64 * largest, 2 * largest
    yield f"tall {rows}x64 @ 64x64", (rows, 64), (64, 64)
    yield f"thin 64x{rows} @ {rows}x64", (64, rows), (rows, 64)
    yield f"A @ A.T {largest}", (largest, largest), None
    yield f"matrix @ vector {wide}", (wide, wide), (wide,)
    yield f"vector @ matrix {wide}", (wide,), (wide, wide)
    for side, count in [(3, 64 * largest), (8, 16 * largest), (32, 2 * largest)]:
        yield f"{count} of {side}x{side}", (count, side, side), (count, side, side)


def operands(convert, left, right):
    a = convert(left)
    return a, a.T if right is None else convert(right)


def with_pyvcl(device, blas, a, b):
    def run(repeats):
        with vcl.use(device=device, blas=blas):
            start = time.perf_counter()
            for _ in range(repeats):
                result = a @ b
                vcl.compute(result)
            return result, time.perf_counter() - start

    return run


def with_peer(a, b, wait):
    def run(repeats):
        start = time.perf_counter()
        for _ in range(repeats):
            result = a @ b
            wait()
        return result, time.perf_counter() - start

    return run


def runners(device, names, left, right):
    a, b = operands(lambda x: vcl.asarray(x, device=device), left, right)
    found = {name: with_pyvcl(device, name, a, b) for name in names}
    found["auto"] = with_pyvcl(device, None, a, b)
    if device.kind == "gpu" and find_spec("cupy"):
        import cupy

        found["CuPy"] = with_peer(
            *operands(cupy.asarray, left, right), cupy.cuda.Device().synchronize
        )
    elif device.kind != "gpu":
        found["NumPy"] = with_peer(*operands(np.asarray, left, right), lambda: None)
    return found


def check(run, expected):
    result, _ = run(1)
    values = result.get() if hasattr(result, "get") else np.asarray(result)
    assert np.linalg.norm(values - expected) <= 1e-4 * np.linalg.norm(expected)


def median_seconds(run, budget):
    """The first third is dropped: the last runner's threads may still have been spinning."""
    repeats = max(1, int(2e-4 / run(1)[1]))
    samples, end = [], time.perf_counter() + budget
    while len(samples) < 3 or time.perf_counter() < end:
        samples.append(run(repeats)[1] / repeats)
    return statistics.median(samples[len(samples) // 3 :])


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("match", nargs="?", default="", help="only rows whose names contain this")
    parser.add_argument("--device", default="host")
    parser.add_argument("--dtype", default="float64")
    parser.add_argument("--largest", type=int, default=2048, help="the side of the largest square")
    parser.add_argument("--workers", help="comma-separated (default: all on the device)")
    parser.add_argument("--seconds", type=float, default=0.3, help="for each turn")
    parser.add_argument("--turns", type=int, default=1, help="keep the best of so many turns each")
    options = parser.parse_args()

    device = vcl.empty(0, device=options.device).device
    if options.workers:
        names = options.workers.split(",")
    else:
        names = list(dict.fromkeys(w.name for w in vcl.workers() if w.device == device))
    print(f"{device.name}, {options.dtype}, microseconds\n")
    rng, has_heading = np.random.default_rng(0), False
    for name, *shapes in cases(options.largest):
        if options.match not in name:
            continue
        left, right = (s and rng.random(s, "float32").astype(options.dtype) for s in shapes)
        expected = np.matmul(*operands(np.asarray, left, right))
        runs = runners(device, names, left, right)
        for run in runs.values():
            check(run, expected)
        turns = [
            [median_seconds(run, options.seconds) for run in runs.values()]
            for _ in range(options.turns)
        ]
        times = dict(zip(runs, np.min(turns, axis=0), strict=True))
        if not has_heading:
            print(f"| Shape | {' | '.join(times)} |\n|---|{'--:|' * len(times)}")
            has_heading = True
        cells = (f"{1e6 * t:,.{1 if t < 1e-4 else 0}f}" for t in times.values())
        print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
