"""Measures a device's prices, the terms of the cost model, each with a task that it dominates."""

import math
import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._devices import Device, use
from .._profile import Task, profile

RUNS = 5
ROUNDS = 8


def repeated(step: Callable[[Any], Any]) -> Callable[[Any], Any]:
    def program(x: Any) -> Any:
        for _ in range(ROUNDS):
            x = step(x)
        return x

    return program


ARITHMETIC = {
    "simple": repeated(lambda x: (x * x + 0.25) * 0.5 - 0.125),
    "divide": repeated(lambda x: 1.5 / np.sqrt(x)),
    "function": repeated(lambda x: np.cos(np.exp(x))),
}


class Probe:
    """Times tasks on one device."""

    def __init__(self, device: Device, elements: int) -> None:
        self.device = device
        self.values = np.random.default_rng(0).random(elements)
        self.compile_seconds: list[float] = []

    def array(self, dtype: str, shrink: int = 1) -> Any:
        values = self.values[: len(self.values) // shrink]
        return _core.asarray(values, dtype, device=self.device)

    def tasks(self, action: Callable[[], object]) -> list[Task]:
        """Those of several runs after the first, which shows what compiling costs."""
        with profile() as first:
            seconds = wall_seconds(action)
        with profile() as later:
            steady = statistics.median(wall_seconds(action) for _ in range(RUNS))
        if sum(task.compiled for task in first.tasks) == 1:
            self.compile_seconds.append(max(seconds - steady, 0))
        return later.tasks

    def price(self, name: str, program: Callable[..., Any], *arrays: Any) -> float:
        units = sum(task["demand"][name] for task in _core.explain(program(*arrays)))
        tasks = self.tasks(lambda: _core.compute(program(*arrays)))
        return float(statistics.median(task.seconds for task in tasks) / units)

    def indexed_price(self) -> float:
        table = self.array("float32")
        chosen = (self.values[: table.size // 4] * table.size).astype("int64")
        positions = _core.asarray(chosen, device=self.device)
        lookup = table[positions]
        units = sum(task["demand"]["indexed"] for task in _core.explain(lookup))
        tasks = self.tasks(lambda: _core.compute(table[positions]))
        return float(sum(task.seconds for task in tasks) / RUNS / units)

    def sort_price(self, sort: Callable[..., Any]) -> float:
        x = self.array("float32", 16)
        tasks = self.tasks(lambda: _core.compute(sort(x, stable=True)))
        seconds = statistics.median(task.seconds for task in tasks if task.kind == "sort")
        return float(seconds / (x.size * math.log2(x.size + 1)))

    def transfer_prices(self) -> dict[str, float]:
        """Empty for a device that computes in the host's memory."""
        singles = self.values.astype("float32")
        tasks = self.tasks(lambda: np.asarray(_core.asarray(singles, device=self.device)))
        paces: dict[str, list[float]] = {}
        for task in tasks:
            way = "download" if task.device == "host" else "upload"
            paces.setdefault(way, []).append(task.seconds / task.bytes)
        return {way: statistics.median(samples) for way, samples in paces.items()}

    def latency_prices(self) -> dict[str, float]:
        """A tiny task takes a launch and a wait. Only their sum can be seen from here, so they
        keep their proportion."""
        x = _core.asarray(np.ones(64, "float32"), device=self.device)
        whole = statistics.median(
            task.seconds for _ in range(4) for task in self.tasks(lambda: _core.compute(x + x))
        )
        known = _core.prices(index_of(self.device))
        scale = whole / (known["launch"] + known["wait"])
        return {name: scale * known[name] for name in ("launch", "wait")}


def wall_seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def index_of(device: Device) -> int:
    return 0 if device.id == "host" else int(device.id.partition(":")[2]) + 1


def measurements(probe: Probe) -> list[Callable[[], dict[str, float]]]:
    """Those that matter most come first."""

    def one(name: str, measure: Callable[..., float], *arguments: Any) -> Any:
        return lambda: {name: measure(*arguments)}

    def on_array(name: str, program: Callable[[Any], Any], dtype: str, shrink: int) -> Any:
        return lambda: {name: probe.price(name, program, probe.array(dtype, shrink))}

    steps = [on_array("memory", np.negative, "float32", 1), probe.latency_prices]
    steps.append(probe.transfer_prices)
    for bits in (32, 64) if probe.device._has_float64 else (32,):
        for kind, program in ARITHMETIC.items():
            steps.append(on_array(f"{kind}{bits}", program, f"float{bits}", 8))
    steps.append(one("indexed", probe.indexed_price))
    return steps + [one(sort.__name__, probe.sort_price, sort) for sort in (np.sort, np.argsort)]


def calibrate(device: Device, elements: int, deadline: float) -> int:
    """Measures and stores prices until the deadline, and returns how many."""
    probe = Probe(device, elements)
    prices: dict[str, float] = {}
    with use(device=device):
        for measure in measurements(probe):
            if time.monotonic() < deadline:
                prices |= measure()
    if probe.compile_seconds:
        prices["compile"] = statistics.median(probe.compile_seconds)
    _core.prices(index_of(device), prices, True)
    return len(prices)
