"""Prints the regret of "auto": its time, divided by the time on the best forced device.

    python -m benchmarks.regret warm arith matmul heat_2d --sizes 6,16,22 --times
    python -m benchmarks.regret cold
    python -m benchmarks.regret first
    python -m benchmarks.regret diffusion
    python -m benchmarks.regret overlap opencl:0 opencl:1

warm       expressions and products, on resident arrays and with NumPy in and out (under
           @accelerate, or copied), and the whole programs; each after it has been repeated a while
cold       whole processes that start with an empty cache, against PYVCL_DEVICE=host
first      the first calls of one large product, on a machine that is new to pyvcl and then known
diffusion  a long loop under @accelerate in a process with an empty cache, against NumPy
overlap    work pinned to two devices, on each alone and on both at once
"""

import argparse
import collections
import copy
import functools
import math
import multiprocessing
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

import pyvcl as vcl
from pyvcl import _core
from pyvcl._bench.workloads import WORKLOADS, Workload, squares

from .programs import PROGRAMS

EXPRESSIONS = WORKLOADS | {"matmul": Workload(lambda xp, a, b: a @ b, squares(2), None, None)}
# Beyond these powers of two, one call takes seconds on some device.
LARGEST = dict.fromkeys(PROGRAMS, 24) | {"matmul": 24, "cholesky": 20, "recurrence": 10}
SMALLEST_PROGRAM = 9
WARMING_CALLS, LONGEST_WARMING_SECONDS = 12, 3
FEWEST_TURNS, MOST_TURNS = 7, 24
# A device that takes this many times as long as another is not timed again.
HOPELESS = 2


def timed(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


@functools.cache
def random_values(position, count, dtype):
    """A short random run, repeated: drawing a gigabyte would take longer than the timings."""
    run = np.random.default_rng(position).uniform(0.1, 1, min(count, 100_003))
    return np.resize((run * 255 if dtype == "uint8" else run).astype(dtype), count)


def inputs_for(workload, power, dtype):
    sizes = [(math.prod(shape), shape) for shape in workload.shapes(2**power)]
    count = max(2**power, *(size for size, _ in sizes))
    return [
        random_values(position, count, workload.dtype or dtype)[:size].reshape(shape)
        for position, (size, shape) in enumerate(sizes)
    ]


def resident(workload, inputs):
    arrays = [vcl.asarray(x) for x in inputs]
    return lambda: timed(lambda: vcl.compute(workload.function(vcl, *arrays)))


def in_and_out(workload, inputs):
    return functools.partial(timed, vcl.accelerate(lambda *x: workload.function(np, *x)), *inputs)


def copied(workload, inputs):
    return lambda: timed(lambda: np.asarray(workload.function(vcl, *map(vcl.asarray, inputs))))


WAYS = {way.__name__: way for way in (resident, in_and_out, copied)}


def whole_program(program, arguments):
    function = vcl.accelerate(program)
    return lambda: timed(function, *copy.deepcopy(arguments))


def cases(name, power, options):
    """For each way to run `name`, a function that sets up a trial, which gives its own seconds."""
    if power > LARGEST.get(name, power) or (name in PROGRAMS and power < SMALLEST_PROGRAM):
        return {}
    if name in PROGRAMS:
        program, make_arguments = PROGRAMS[name]
        arguments = make_arguments(2**power, np.random.default_rng(0))
        return {"program": functools.partial(whole_program, program, arguments)}
    workload = EXPRESSIONS[name]
    inputs = inputs_for(workload, power, options.dtype)
    return {way: functools.partial(WAYS[way], workload, inputs) for way in options.ways}


def repeat(trial, device, seconds, least=1):
    end = time.perf_counter() + seconds
    with vcl.use(device=device):
        times = [trial() for _ in range(least)]
        while time.perf_counter() < end:
            times.append(trial())
    return times


def warm_up(trial, seconds):
    """Repeats a trial under "auto" until no task is put off for want of a kernel, within reason.
    Gives the number of calls."""
    end = time.perf_counter() + LONGEST_WARMING_SECONDS
    calls = len(repeat(trial, "auto", seconds, WARMING_CALLS - 1))
    while time.perf_counter() < end:
        credit = _core.await_background()["credit"]
        calls += len(repeat(trial, "auto", seconds / 4))
        if _core.await_background()["credit"] == credit:
            break
    return calls


def best_time(trial, device):
    repeat(trial, device, 0)
    return min(repeat(trial, device, 4e-3, 2))


def take_turn(trial, device, seconds):
    """The mean, so that what "auto" spends on trying things counts. A short first call is left
    out: it pays for the caches and threads that the last device's turn let go cold."""
    times = repeat(trial, device, seconds)
    if len(times) == 1 and times[0] < 10e-3:
        times += repeat(trial, device, 0)
    return statistics.fmean(times[1:] or times)


class Result(NamedTuple):
    times: dict  # Seconds, by device.
    regret: float
    noise: float  # Half the gap between the regrets of the odd and the even turns.
    warming_calls: int
    tasks: dict  # Those of one call under "auto", counted by device.


def count_tasks(trial):
    with vcl.profile() as profile:
        trial()
    return collections.Counter(
        f"{'to ' if task.kind == 'transfer' else ''}{task.device}" for task in profile.tasks
    )


def measure(set_up, devices, seconds):
    """Warms "auto" before any forced device has run the case. Then all take turns, so that they
    suffer the same noise, and the regret is the median over the rounds."""
    trials = dict.fromkeys(["auto", "host"], set_up())
    calls = warm_up(trials["auto"], seconds / 4)
    trials = {device: trials.get(device) or set_up() for device in ["auto", *devices]}
    times = {device: best_time(trials[device], device) for device in devices}
    rivals = [device for device in devices if times[device] < HOPELESS * min(times.values())]
    turns = {device: [] for device in ["auto", *rivals]}
    end = time.perf_counter() + seconds
    for number in range(MOST_TURNS):
        if number >= FEWEST_TURNS and time.perf_counter() > end:
            break
        for device in [*turns][:: -1 if number & 2 else 1]:
            turns[device].append(take_turn(trials[device], device, seconds / MOST_TURNS / 2))
    times |= {device: statistics.median(taken) for device, taken in turns.items()}
    best = turns[min(rivals, key=times.get)]
    ratios = [ours / theirs for ours, theirs in zip(turns["auto"], best, strict=True)]
    noise = abs(statistics.median(ratios[::2]) - statistics.median(ratios[1::2])) / 2
    return Result(times, statistics.median(ratios), noise, calls, count_tasks(trials["auto"]))


def compile_kernels(name, device, options):
    for power in options.sizes:
        for set_up in cases(name, min(power, 22), options).values():
            repeat(set_up(), device, 0)


def fill_caches(options, names, devices):
    """Compiles in several processes at once, to shorten the run. Nothing else is handed on."""
    work = [(name, device, options) for device in devices for name in names if device != "host"]
    with multiprocessing.get_context("spawn").Pool(options.jobs) as pool:
        pool.starmap(compile_kernels, work[::-1], chunksize=1)


def describe(result):
    times = ", ".join(f"{device} {1e3 * seconds:.4g}" for device, seconds in result.times.items())
    tasks = ", ".join(f"{count} {place}" for place, count in result.tasks.items())
    return (
        f"{result.regret:.2f} +-{result.noise:.2f}; ms: {times}; "
        f"warmed by {result.warming_calls} calls; tasks: {tasks}"
    )


def print_table(results, powers):
    print(f"{'elements':32}" + "".join(f"2^{power}".rjust(7) for power in powers))
    for label in dict.fromkeys(label for label, _ in results):
        row = [results.get((label, power)) for power in powers]
        print(f"{label:32}" + "".join(f"{cell.regret:7.2f}" if cell else 7 * " " for cell in row))
    label, power = max(results, key=lambda key: results[key].regret)
    mean = statistics.geometric_mean(result.regret for result in results.values())
    noise = statistics.median(result.noise for result in results.values())
    print(f"geometric mean {mean:.3f}; median noise {noise:.3f}", end="; ")
    print(f"worst {results[label, power].regret:.2f}, {label} at 2^{power}")


def warm(options):
    devices = options.devices.split(",") if options.devices else [d.id for d in vcl.devices()]
    names = options.names or [*EXPRESSIONS, *PROGRAMS]
    if options.jobs:
        fill_caches(options, names, devices)
    vcl.devices()
    results = {}
    for power in options.sizes:
        for name in names:
            for way, set_up in cases(name, power, options).items():
                result = results[f"{name} {way}", power] = measure(set_up, devices, options.seconds)
                if options.times:
                    print(f"{name} {way} 2^{power}: {describe(result)}", flush=True)
        random_values.cache_clear()
    print_table(results, options.sizes)


def integers(text):
    return [int(part) for part in text.split(",")]


DIFFUSION = """
import sys, time
import numpy as np

def diffuse(u, steps):
    for _ in range(steps):
        u[1:-1, 1:-1] += 0.2 * (
            u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4 * u[1:-1, 1:-1]
        )

side, steps = int(sys.argv[1]), int(sys.argv[2])
if sys.argv[3] != "numpy":
    import pyvcl as vcl
    diffuse = vcl.accelerate(diffuse)
wave = np.sin(np.linspace(0, 64 * np.pi, side))
u = np.outer(wave, wave)
start = time.perf_counter()
diffuse(u, steps)
print(time.perf_counter() - start)
decay = (1 - 1.6 * np.sin(32 * np.pi / (side - 1)) ** 2) ** steps
assert np.allclose(u[side // 3], decay * wave[side // 3] * wave, rtol=0, atol=1e-9)
"""


def diffuse_in_new_process(side, steps, device):
    """The seconds of the whole process, and of the loop. The result is checked against the exact
    decay of a sine wave. The drivers' own caches are emptied too."""
    with tempfile.TemporaryDirectory() as cache:
        folders = dict.fromkeys(["PYVCL_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"], cache)
        script = Path(cache, "diffusion.py")  # accelerate needs a source.
        script.write_text(DIFFUSION)
        command = [sys.executable, script, str(side), str(steps), device]
        env = os.environ | folders | {"PYVCL_DEVICE": "host" if device == "host" else ""}
        start = time.perf_counter()
        output = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout
        return time.perf_counter() - start, float(output)


def cold(options):
    print(f"{'steps':>8}{'host s':>9}{'auto s':>9}{'ratio':>8}")
    for steps in options.steps:
        best = dict.fromkeys(["host", "auto"], math.inf)
        for device in [*best] * options.repeats:
            best[device] = min(best[device], diffuse_in_new_process(options.side, steps, device)[0])
        ratio = best["auto"] / best["host"]
        print(f"{steps:8}{best['host']:9.3f}{best['auto']:9.3f}{ratio:8.2f}", flush=True)


PRODUCT = """
import sys, time
import numpy as np
import pyvcl as vcl

def update(A, B, C):
    with vcl.use(device=sys.argv[1]):
        C[:] = 1.5 * A @ B + 1.2 * C

m, n, k = (int(sys.argv[2]) * size // 8000 for size in (7000, 8000, 7500))
A, B, C = np.full((m, k), 2.0), np.full((k, n), 1.0), np.zeros((m, n))
for call in range(3):
    C[:] = 5
    start = time.perf_counter()
    with vcl.profile() as profile:
        vcl.accelerate(update)(A, B, C)
    (device,) = (task.device for task in profile.tasks if task.kind == "matmul")
    print(f"{time.perf_counter() - start:7.2f} {device:9}", end="")
    assert (C == 3 * k + 6).all()
"""


def first(options):
    print("The seconds and the device of three calls")
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "product.py")
        script.write_text(PRODUCT)
        env = os.environ | {"PYVCL_CACHE_DIR": f"{folder}/cache"}
        runs = {"auto, unknown machine": "auto", "auto, known": "auto", "host": "host"}
        for label, device in [*runs.items(), ("gpu", "gpu"), ("gpu", "gpu"), ("auto", "auto")]:
            command = [sys.executable, script, device, str(options.side)]
            printed = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout
            print(f"{label:24}{printed.decode()}", flush=True)


def diffusion(options):
    process, ours = diffuse_in_new_process(options.side, options.steps, "auto")
    print(f"pyvcl: {ours:.2f} s for {options.steps} steps, in a process of {process:.2f} s")
    theirs = diffuse_in_new_process(options.side, 20, "numpy")[1] * options.steps / 20
    print(f"NumPy: {theirs:.1f} s, scaled from 20 steps; {theirs / ours:.1f}x as long")


def pinned_work(device, seconds):
    """A function that records work of about that length on the device."""
    workload, points = WORKLOADS["all_pairs"], 2**22
    for _ in range(3):
        arrays = [vcl.asarray(x, device=device) for x in workload.inputs(points, "float32")]
        record = functools.partial(workload.function, vcl, *arrays)
        taken = min(timed(vcl.compute, record()) for _ in range(3))
        points = int(points * seconds / taken)
    return record


def overlap(options):
    first, second = (pinned_work(device, 0.1) for device in options.devices)
    alone = [min(timed(vcl.compute, work()) for _ in range(5)) for work in (first, second)]
    together = min(timed(vcl.compute, first(), second()) for _ in range(5))
    print(
        f"alone {1e3 * alone[0]:.1f} and {1e3 * alone[1]:.1f} ms; together {1e3 * together:.1f} ms"
    )


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    parsers = {
        run: commands.add_parser(run.__name__) for run in (warm, cold, first, diffusion, overlap)
    }
    for run, command in parsers.items():
        command.set_defaults(run=run, names=[])
    add = parsers[warm].add_argument
    add("names", nargs="*", help=f"of {', '.join([*EXPRESSIONS, *PROGRAMS])} (default: all)")
    add("--sizes", type=integers, default="6,10,14,18,22,27", help="powers of two, comma-separated")
    add("--devices", help="to force, comma-separated (default: all)")
    add("--ways", nargs="+", choices=WAYS, default=["resident", "in_and_out"])
    add("--dtype", default="float64")
    add("--seconds", type=float, default=0.1, help="to spend on timing each case")
    add("--jobs", type=int, help="processes that compile the kernels beforehand")
    add("--times", action="store_true", help="show the milliseconds too")
    parsers[cold].add_argument("--side", type=int, default=2048)
    parsers[cold].add_argument("--steps", type=integers, default="1,30,300,3000")
    parsers[cold].add_argument("--repeats", type=int, default=3)
    parsers[first].add_argument("--side", type=int, default=8000)
    parsers[diffusion].add_argument("--side", type=int, default=4096)
    parsers[diffusion].add_argument("--steps", type=int, default=2000)
    parsers[overlap].add_argument("devices", nargs=2)
    options = parser.parse_args()
    if unknown := set(options.names) - EXPRESSIONS.keys() - PROGRAMS.keys():
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    return options


if __name__ == "__main__":
    options = parse_options()
    options.run(options)
