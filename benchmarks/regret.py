"""Prints the regret of "auto": its time, divided by the time on the best forced device.

    python -m benchmarks.regret warm arith matmul heat_2d --sizes 6,16,22 --times
    python -m benchmarks.regret cold
    python -m benchmarks.regret diffusion

warm       expressions and products, on resident arrays and with NumPy in and out, and the whole
           programs; each after it has been repeated for a while
cold       whole processes that start with an empty cache, against PYVCL_DEVICE=host
diffusion  a long loop under @accelerate in such a process, against NumPy
"""

import argparse
import copy
import functools
import math
import os
import statistics
import subprocess
import sys
import tempfile
import time

import numpy as np

import pyvcl as vcl
from pyvcl import _core
from pyvcl._bench.workloads import WORKLOADS, Workload, squares

from .programs import PROGRAMS

EXPRESSIONS = WORKLOADS | {"matmul": Workload(lambda xp, a, b: a @ b, squares(2), None, None)}
LARGEST_PRODUCT = 2**24
SMALLEST_PROGRAM = 2**9
WARMING_CALLS = 3
LONGEST_WARMING_SECONDS = 20


def timed(function, *arguments):
    start = time.perf_counter()
    function(*arguments)
    return time.perf_counter() - start


def resident(workload, inputs):
    arrays = [vcl.asarray(x) for x in inputs]
    return lambda: timed(lambda: vcl.compute(workload.function(vcl, *arrays)))


def in_and_out(workload, inputs):
    function = vcl.accelerate(functools.partial(workload.function, np))
    return lambda: timed(function, *inputs)


def whole_program(program, arguments):
    return lambda: timed(vcl.accelerate(program), *copy.deepcopy(arguments))


def cases(name, n, dtype):
    """For each way to run `name`, a function that sets up a trial, which gives its own seconds."""
    if name in PROGRAMS:
        program, make_arguments = PROGRAMS[name]
        if n < SMALLEST_PROGRAM:
            return {}
        arguments = make_arguments(n, np.random.default_rng(0))
        return {"program": functools.partial(whole_program, program, arguments)}
    if name == "matmul" and n > LARGEST_PRODUCT:
        return {}
    workload = EXPRESSIONS[name]
    inputs = workload.inputs(n, dtype)
    return {
        way.__name__: functools.partial(way, workload, inputs) for way in (resident, in_and_out)
    }


def repeat(trial, device, seconds, least):
    with vcl.use(device=device):
        times = [trial() for _ in range(least)]
        end = time.perf_counter() + seconds - sum(times)
        while time.perf_counter() < end:
            times.append(trial())
    return times


def settle(trial, seconds):
    """Repeats a trial under "auto" until it no longer misses any kernel, within reason."""
    end, credit = time.perf_counter() + LONGEST_WARMING_SECONDS, None
    while time.perf_counter() < end:
        repeat(trial, "auto", seconds, WARMING_CALLS)
        before, credit = credit, _core.await_investments()["credit"]
        if credit == before:
            return


def measure(set_up, devices, seconds):
    """The median seconds on each device and under "auto". Those far behind drop out early, and the
    rest take turns, so that they suffer the same noise."""
    trials = {device: set_up() for device in [*devices, "auto"]}
    times = {device: min(repeat(trials[device], device, 0, 2)) for device in devices}
    settle(trials["auto"], seconds)
    samples = {device: [] for device in devices if times[device] < 3 * min(times.values())}
    samples["auto"] = []
    for _ in range(3):
        for device, taken in samples.items():
            taken += repeat(trials[device], device, seconds / 3, 1)
    return times | {device: statistics.median(taken) for device, taken in samples.items()}


def warm(options):
    devices = options.devices.split(",") if options.devices else [d.id for d in vcl.devices()]
    sizes = [int(power) for power in options.sizes.split(",")]
    regrets = {}
    print(f"{'elements':32}" + "".join(f"2^{power}".rjust(8) for power in sizes))
    for name in options.names or [*EXPRESSIONS, *PROGRAMS]:
        rows = {}
        for power in sizes:
            for way, set_up in cases(name, 2**power, options.dtype).items():
                label = f"{name} {way}"
                times = measure(set_up, devices, options.seconds)
                regret = times["auto"] / min(times[device] for device in devices)
                rows.setdefault(label, {})[power] = regrets[label, power] = regret
                if options.times:
                    figures = ", ".join(f"{key} {1e3 * value:.4g}" for key, value in times.items())
                    print(f"{label} 2^{power}: {figures} ms", file=sys.stderr, flush=True)
        for label, row in rows.items():
            cells = (f"{row[power]:8.2f}" if power in row else " " * 8 for power in sizes)
            print(f"{label:32}" + "".join(cells), flush=True)
    label, power = max(regrets, key=regrets.get)
    print(f"geometric mean {statistics.geometric_mean(regrets.values()):.3f}", end="; ")
    print(f"worst {regrets[label, power]:.2f}, {label} at 2^{power}")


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
        command = [sys.executable, "-c", DIFFUSION, str(side), str(steps), device]
        env = os.environ | folders | {"PYVCL_DEVICE": "host" if device == "host" else ""}
        start = time.perf_counter()
        output = subprocess.run(command, env=env, check=True, stdout=subprocess.PIPE).stdout
        return time.perf_counter() - start, float(output)


def cold(options):
    print(f"{'steps':>8}{'host s':>9}{'auto s':>9}{'ratio':>8}")
    for steps in map(int, options.steps.split(",")):
        best = dict.fromkeys(["host", "auto"], math.inf)
        for device in [*best] * options.repeats:
            best[device] = min(best[device], diffuse_in_new_process(options.side, steps, device)[0])
        ratio = best["auto"] / best["host"]
        print(f"{steps:8}{best['host']:9.3f}{best['auto']:9.3f}{ratio:8.2f}", flush=True)


def diffusion(options):
    process, ours = diffuse_in_new_process(options.side, options.steps, "auto")
    print(f"pyvcl: {ours:.2f} s for {options.steps} steps, in a process of {process:.2f} s")
    theirs = diffuse_in_new_process(options.side, 20, "numpy")[1] * options.steps / 20
    print(f"NumPy: {theirs:.1f} s, scaled from 20 steps; {theirs / ours:.1f}x as long")


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    commands = parser.add_subparsers(required=True)
    parsers = {run: commands.add_parser(run.__name__) for run in (warm, cold, diffusion)}
    for run, command in parsers.items():
        command.set_defaults(run=run, names=[])
    add = parsers[warm].add_argument
    add("names", nargs="*", help=f"of {', '.join([*EXPRESSIONS, *PROGRAMS])} (default: all)")
    add("--sizes", default="6,10,14,18,22,27", help="powers of two, comma-separated")
    add("--devices", help="to force, comma-separated (default: all)")
    add("--dtype", default="float64")
    add("--seconds", type=float, default=0.1, help="to spend on each time")
    add("--times", action="store_true", help="show the milliseconds too")
    parsers[cold].add_argument("--side", type=int, default=2048)
    parsers[cold].add_argument("--steps", default="1,30,300,3000", help="comma-separated")
    parsers[cold].add_argument("--repeats", type=int, default=3)
    parsers[diffusion].add_argument("--side", type=int, default=4096)
    parsers[diffusion].add_argument("--steps", type=int, default=2000)
    options = parser.parse_args()
    if unknown := set(options.names) - EXPRESSIONS.keys() - PROGRAMS.keys():
        parser.error(f"no such workload: {', '.join(sorted(unknown))}")
    return options


if __name__ == "__main__":
    options = parse_options()
    options.run(options)
