"""`tune`: searches the numbers that shape each OpenCL device's kernels, and stores the winners."""

import math
import numbers
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np

from .. import _core
from .._devices import Device, devices, use
from .prices import calibrate

Parameters = dict[str, int]

# A candidate has to win by this factor, twice, so that noise does not displace a default.
MARGIN = 0.97
TIMED_RUNS = 5
CALIBRATION_SHARE = 0.3
TOLERANCE = 1e-3


class Trial(NamedTuple):
    """A program in NumPy's own calls, and the shapes of its operands given the side of a square."""

    program: Callable[..., Any]
    shapes: Callable[[int], list[tuple[int, ...]]]
    dtype: str = "float32"


class Family(NamedTuple):
    """Kernels that share parameters. Each knob lists alternatives, and is searched in turn."""

    name: str
    trials: Sequence[Trial]
    knobs: Sequence[Sequence[Parameters]]


def knob(name: str, *values: int) -> list[Parameters]:
    return [{name: value} for value in values]


def flat(count: int) -> Callable[[int], list[tuple[int, ...]]]:
    return lambda side: [(side * side,)] * count


def table(columns: int) -> Callable[[int], list[tuple[int, ...]]]:
    return lambda side: [(side * side // columns, columns)]


def squares(count: int, shrink: int = 1) -> Callable[[int], list[tuple[int, ...]]]:
    return lambda side: [(side // shrink, side // shrink)] * count


def normalise(a: Any) -> Any:
    weights = np.exp(a - a.max(axis=1, keepdims=True))
    return weights / weights.sum(axis=1, keepdims=True)


TRIALS = {
    "map": [
        Trial(lambda a, b: a * b + a, flat(2)),
        Trial(lambda a, b: np.exp(a[1:]) * np.sqrt(b[:-1]), flat(2)),
    ],
    "reduce": [
        Trial(lambda a, b: (a * b).sum(), flat(2)),
        Trial(lambda a: a.sum(axis=0), table(256)),
        Trial(lambda a: a.max(axis=1), table(256)),
    ],
    "grid": [
        Trial(lambda a: a[2:, 1:-1] + a[:-2, 1:-1] - a[1:-1, 2:], squares(1)),
        Trial(lambda a: a - a[0], table(128)),
    ],
    "rows": [Trial(normalise, table(128)), Trial(normalise, table(2048))],
    "scan": [Trial(lambda a: np.cumsum(a - 0.5 > 0, dtype="int32"), flat(1))],
    "transpose": [Trial(lambda a, b: a + b.T, squares(2))],
    "sort": [Trial(lambda a: np.sort(a), lambda side: [(side * side // 4,)])],
}

GEMM_FIELDS = ("tile_m", "tile_n", "tile_k", "rows", "columns", "registers")
GEMM_TILINGS = [
    (128, 128, 16, 8, 8, 0),
    (128, 128, 8, 8, 8, 128),
    (128, 128, 8, 8, 8, 0),
    (128, 64, 16, 8, 8, 0),
    (64, 128, 16, 8, 8, 0),
    (128, 64, 8, 8, 8, 0),
    (64, 64, 8, 4, 8, 128),
    (64, 64, 16, 4, 4, 0),
]


def knobs_of(name: str, is_cpu: bool) -> list[list[Parameters]]:
    width = knob(f"{name}.width", 16, 8, 4, 1)
    if is_cpu:
        own = {"sort": [], "transpose": [width, knob("transpose.tile", 8, 16, 64)]}
        return own.get(name, [width, knob(f"{name}.items", 256, 4096)])
    group = knob(f"{name}.group", 64, 128, 256, 512)
    if name == "sort":
        return [knob("sort.items", 7, 11, 15, 19), group, knob("sort.spread", 4, 8, 16, 32)]
    knobs = [width, knob(f"{name}.items", 1, 2, 4, 16), group]
    if name in ("grid", "transpose", "reduce"):
        knobs.append(knob(f"{name}.tile", 8, 16, 32, 64, 256))
    if name in ("reduce", "scan"):
        knobs.append(knob(f"{name}.spread", 8, 16, 32, 64))
    return knobs


def products_of(dtype: str, is_cpu: bool) -> Family:
    name = f"gemm.{dtype}"
    tilings = [
        {f"{name}.{field}": value for field, value in zip(GEMM_FIELDS, tiling, strict=True)}
        for tiling in GEMM_TILINGS
    ]
    panels = [knob(f"{name}.panel_rows", 4, 6, 8), knob(f"{name}.panel_depth", 128, 256, 512)]
    trial = Trial(lambda a, b: a @ b, squares(2, 4), dtype)
    return Family(name, [trial], panels if is_cpu else [tilings])


def families_of(device: Device) -> list[Family]:
    is_cpu = device.kind == "cpu"
    families = [Family(name, trials, knobs_of(name, is_cpu)) for name, trials in TRIALS.items()]
    dtypes = ["float32", "float64"] if device._has_float64 else ["float32"]
    families += [products_of(dtype, is_cpu) for dtype in dtypes]
    return [family for family in families if family.knobs]


def side_for(device: Device) -> int:
    """The side of a square of data that is too large for the device's caches, if it has room."""
    wanted = 2048 if device.kind == "cpu" else 8192
    return min(wanted, 1 << math.isqrt(device.memory // 128).bit_length() - 1)


@contextmanager
def forced(device: str, parameters: Parameters) -> Iterator[None]:
    """Puts these parameters, and no others, in force on an OpenCL device."""
    previous = _core.opencl_parameters(device)
    _core.set_opencl_parameters(device, parameters, False)
    try:
        yield
    finally:
        _core.set_opencl_parameters(device, previous, False)


class Bench:
    """One trial's operands on a device, with NumPy's answer."""

    def __init__(self, trial: Trial, device: Device) -> None:
        random: Any = np.random.default_rng(0).random
        data = [random(shape, trial.dtype) for shape in trial.shapes(side_for(device))]
        # In float64, since NumPy's own float32 sums over a first axis are not accurate enough.
        expected = np.asarray(trial.program(*(array.astype("float64") for array in data)))
        expected = expected.astype(trial.dtype if expected.dtype.kind == "f" else expected.dtype)
        self.device = device.id
        self.program = trial.program
        self.operands = [_core.asarray(array, device=device) for array in data]
        self.expected = _core.asarray(expected, device=device)

    def run(self) -> Any:
        result = self.program(*self.operands)
        _core.compute(result)
        return result

    def is_right(self, parameters: Parameters) -> bool:
        # The result reuses this buffer, which could otherwise still hold an earlier right answer.
        _core.compute(_core.full(self.expected.shape, -1, self.expected.dtype, self.device))
        with forced(self.device, parameters):
            result = self.run()
        with forced(self.device, {}):
            error = abs(result - self.expected).astype("float32")
            return bool((error <= TOLERANCE * (abs(self.expected).astype("float32") + 1e-3)).all())

    def seconds(self, parameters: Parameters) -> float:
        """The best time of a few runs; infinite if the kernel fails or is wrong."""
        times = []
        try:
            if not self.is_right(parameters):
                return math.inf
            with forced(self.device, parameters):
                for _ in range(TIMED_RUNS):
                    start = time.perf_counter()
                    self.run()
                    times.append(time.perf_counter() - start)
        except (_core.CompileError, _core.DeviceError):
            return math.inf
        return min(times)


def search(
    knobs: Sequence[Sequence[Parameters]],
    cost: Callable[[Parameters], float],
    start: Parameters,
    deadline: float,
) -> tuple[Parameters, float]:
    """Turns one knob at a time. Returns the best parameters, and their gain over `start`."""
    best, first_cost = start, cost(start)
    best_cost = first_cost
    for change in (change for alternatives in knobs for change in alternatives):
        if time.monotonic() > deadline:
            break
        candidate = best | change
        if candidate == best or cost(candidate) >= MARGIN * best_cost:
            continue
        best_cost = min(best_cost, cost(best))
        candidate_cost = cost(candidate)
        if candidate_cost < MARGIN * best_cost:
            best, best_cost = candidate, candidate_cost
    return best, 1.0 if best is start else first_cost / best_cost


def tune_family(family: Family, device: Device, deadline: float) -> float:
    """Puts the family's best parameters in force, and returns their gain."""
    benches = [Bench(trial, device) for trial in family.trials]

    def cost(parameters: Parameters) -> float:
        product = math.prod(bench.seconds(parameters) for bench in benches)
        return float(product ** (1 / len(benches)))

    best, gain = search(family.knobs, cost, _core.opencl_parameters(device.id), deadline)
    _core.set_opencl_parameters(device.id, best, True)
    return gain


def tune(
    seconds: float = 60.0, *, device: str | Device | None = None, progress: bool = True
) -> dict[str, Parameters]:
    """Tunes the kernels of every OpenCL device, or of one, then measures the prices that "auto"
    goes by, and stores the results.

    The search starts from the stored results and starts nothing new after `seconds`, so another
    call refines them. A candidate counts only if it gives NumPy's answers. Progress goes to
    standard error. Returns, for each device id, the parameters that replace its defaults.
    """

    def say(done: int, steps: int, text: str) -> None:
        if progress:
            print(f"[{done}/{steps}] {text}", file=sys.stderr, flush=True)

    return tune_and_report(seconds, device, say)


def tune_and_report(
    seconds: float, device: str | Device | None, report: Callable[[int, int, str], None]
) -> dict[str, Parameters]:
    """`report` gets the steps done, the steps in all, and what the last one found."""
    if not isinstance(seconds, numbers.Real):
        raise TypeError(f"seconds must be a number, not {type(seconds).__name__}")
    if not seconds > 0:
        raise ValueError(f"seconds must be positive, not {seconds}")
    deadline = time.monotonic() + float(seconds)
    end = deadline - CALIBRATION_SHARE * float(seconds)
    chosen = devices() if device is None or str(device) == "auto" else [Device(device)]
    targets = [each for each in chosen if each.id != "host"]
    for target in targets:  # A cache that cannot be written should fail before the search.
        _core.set_opencl_parameters(target.id, _core.opencl_parameters(target.id), True)

    jobs = [(target, family) for target in targets for family in families_of(target)]
    steps = len(jobs) + len(chosen)
    if not targets:
        report(0, steps, "No kernels to tune: only OpenCL devices have tunable kernels.")
    for done, (target, family) in enumerate(jobs):
        now, outcome = time.monotonic(), "skipped, out of time"
        if now < end:
            with use(device=target, blas="generated"):
                gain = tune_family(family, target, now + (end - now) / (len(jobs) - done))
            outcome = f"{gain:.2f}x faster" if gain > 1 else "nothing faster found"
        report(done + 1, steps, f"{target.id} {family.name}: {outcome}")
    for done, each in enumerate(chosen, len(jobs)):
        count = calibrate(each, side_for(each) ** 2 * (4 if each.kind == "cpu" else 1), deadline)
        report(done + 1, steps, f"{each.id}: measured {count} prices")
    return {target.id: _core.opencl_parameters(target.id) for target in targets}
