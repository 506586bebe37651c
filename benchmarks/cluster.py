"""Times dask.array on local worker processes, with NumPy chunks and with pyvcl chunks.

python -m benchmarks.cluster
python -m benchmarks.cluster arith softmax --workers 4 --log2n 27 --chunks 16
"""

import argparse
import contextlib
import logging
import statistics
import time

import dask.array as da
import distributed
import numpy as np

import pyvcl as vcl
import pyvcl.dask
from pyvcl._bench.workloads import WORKLOADS, agrees
from pyvcl._text import format_table

# Those that Dask turns into one task for each chunk, perhaps with a small reduction after it.
FUSED = "arith angular_distance lognormal_density gelu huber squared_error softmax".split()


@contextlib.contextmanager
def local_cluster(workers):
    """A client of single-threaded worker processes that listen on loopback only."""
    no_dashboard = {"dashboard": False, "dashboard_address": "127.0.0.1:0"}
    with (
        distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address=None,
            worker_dashboard_address=None,
            scheduler_kwargs=no_dashboard,
            silence_logs=logging.ERROR,
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def random_chunk(convert, seed, shape):
    return convert(np.random.default_rng(seed).uniform(0.1, 1, shape))


def operand(client, number, shape, count, xp):
    """`count` chunks of whole rows, dealt in turn, so that matching chunks lie on one worker."""
    chunk, name = (shape[0] // count, *shape[1:]), f"{xp.__name__}-{number}-{shape}"
    workers, zeros = sorted(client.nthreads()), [0] * (len(shape) - 1)
    futures = {
        (name, i, *zeros): client.submit(
            random_chunk,
            xp.asarray,
            (number, i),
            chunk,
            key=(name, i, *zeros),
            workers=workers[i % len(workers)],
        )
        for i in range(count)
    }
    distributed.wait(list(futures.values()))
    whole = (count * chunk[0], *chunk[1:])
    return da.Array(futures, name, chunk, shape=whole, meta=xp.empty((0,) * len(shape)))


def await_release(client, tasks):
    """A result that the scheduler still held would not be computed again."""
    while client.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks)) > tasks:
        time.sleep(0.01)


def measure(client, workload, options, xp):
    """The median seconds to compute the result and leave it on the workers, and a part of it."""
    await_release(client, 0)
    shapes = workload.shapes(2**options.log2n)
    arrays = [operand(client, *each, options.chunks, xp) for each in enumerate(shapes)]
    namespace = argparse.Namespace(**vars(da), acos=da.arccos)
    times = []
    for _ in range(options.rounds + 1):
        await_release(client, len(arrays) * options.chunks)
        start = time.perf_counter()
        result = workload.function(namespace, *arrays).persist()
        distributed.wait(result)
        times.append(time.perf_counter() - start)
        part = np.asarray((result[::1009] if result.ndim else result).compute())
        del result
    return statistics.median(times[1:]), part


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="WORKLOAD", help=f"of {', '.join(FUSED)}")
    parser.add_argument("--workers", type=int, default=2)
    parser.add_argument("--log2n", type=int, default=26, help="an array has 2**LOG2N elements")
    parser.add_argument("--chunks", type=int, default=8, help="chunks in an array")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    rows, gains = [("workload", "NumPy ms", "pyvcl ms", "times as fast")], []
    with local_cluster(options.workers) as client:
        for name in options.names or FUSED:
            theirs, expected = measure(client, WORKLOADS[name], options, np)
            ours, result = measure(client, WORKLOADS[name], options, vcl)
            assert agrees(result, expected, "float64"), name
            gains.append(theirs / ours)
            rows.append((name, f"{theirs * 1e3:.0f}", f"{ours * 1e3:.0f}", f"{gains[-1]:.2f}"))
    rows.append(("geometric mean", "", "", f"{statistics.geometric_mean(gains):.2f}"))
    print(format_table(rows, text_columns=1))


if __name__ == "__main__":
    main()
