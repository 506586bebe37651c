"""What it costs when thread pools take turns: NumPy's BLAS, a second BLAS, the host engine and a
CPU OpenCL device, in one process and then in joblib's workers.

python -m benchmarks.thread_pools
taskset -c 0 python -m benchmarks.thread_pools
"""

import itertools
import statistics
import time

import joblib
import numpy as np

import pyvcl as vcl

ROUNDS, REPEATS = 40, 5


def make_steps():
    """For each pool that is here, some milliseconds of work."""
    rng = np.random.default_rng(0)
    a, x = rng.random((500, 500)), vcl.asarray(rng.random(1 << 20))
    matrix = vcl.asarray(a)

    def forced(work, **choice):
        def step():
            with vcl.use(**choice):
                vcl.compute(work())

        return step

    steps = {"NumPy": lambda: a @ a, "host": forced(lambda: vcl.sin(x) * x, device="host")}
    for name in {"mkl", "blis"}.intersection(worker.name for worker in vcl.workers()):
        steps[name] = forced(lambda: matrix @ matrix, device="host", blas=name)
    for device in vcl.devices()[1:]:
        if device.kind == "cpu":
            steps[device.id] = forced(lambda: vcl.sqrt(x) * x, device=device)
    return dict(sorted(steps.items()))


def seconds_per_round(steps):
    time.sleep(0.3)  # For the last pool's threads to stop spinning.
    start = time.perf_counter()
    for step in itertools.chain.from_iterable(itertools.repeat(steps, ROUNDS)):
        step()
    return (time.perf_counter() - start) / ROUNDS


def measure():
    """The pools' names, and the seconds for a step of each: apart, then taking turns."""
    named = make_steps()
    steps = list(named.values())
    seconds_per_round(steps)
    apart = [sum(seconds_per_round([step]) for step in steps) for _ in range(REPEATS)]
    in_turn = [seconds_per_round(steps) for _ in range(REPEATS)]
    return list(named), statistics.median(apart), statistics.median(in_turn)


def main():
    print(f"{vcl.devices()[0].name}\n{'ms a round':20}{'apart':>8}{'in turn':>9}{'ratio':>7}")
    for workers in (1, 2):
        results = joblib.Parallel(workers)(joblib.delayed(measure)() for _ in range(workers))
        names, apart, in_turn = max(results, key=lambda result: result[2])
        figures = f"{1e3 * apart:8.1f}{1e3 * in_turn:9.1f}{in_turn / apart:7.2f}"
        print(f"{f'{workers} at once':20}{figures}  {', '.join(names)}")


if __name__ == "__main__":
    main()
