"""Time this machine beside NumPy and any installed peers."""

import argparse
import os
import statistics
import time
from collections.abc import Callable
from importlib.util import find_spec
from pathlib import Path

from .._bench import chart
from .._bench.libraries import INSTALLED, LIBRARIES
from .._bench.workloads import WORKLOADS, agrees
from .._devices import Device
from .._text import format_table
from .report import ProgressBar, Report, device_name, number

_PEERS = [name for name in LIBRARIES if name not in ("numpy", "pyvcl")]
_PLOT_FORMATS = (".pdf", ".png", ".svg")


def _workload(name: str) -> str:
    if name not in WORKLOADS:
        raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(WORKLOADS)}")
    return name


def _plot_file(name: str) -> Path:
    if Path(name).suffix.lower() not in _PLOT_FORMATS:
        raise argparse.ArgumentTypeError(f"must end in one of {', '.join(_PLOT_FORMATS)}")
    return Path(name)


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("workloads", nargs="*", type=_workload, metavar="WORKLOAD", help=", ".join(WORKLOADS))
    add(
        "--device",
        type=device_name,
        default=os.environ.get("PYVCL_DEVICE") or "auto",
        help="a GPU is the peers' too (default: %(default)s)",
    )
    add("--dtype", choices=["float32", "float64"], default="float64", help="(default: float64)")
    add("--log2n", type=number(int, 8, 34), default=22, help="2**LOG2N points (default: 22)")
    add("--rounds", type=number(int, 1), default=5, help="the median of so many (default: 5)")
    add("--peers", nargs="*", choices=_PEERS, help="only these (default: those installed)")
    add("--plot", type=_plot_file, metavar="FILE", help="draw a chart; needs matplotlib")


def _median_seconds(action: Callable[[], object], rounds: int) -> float:
    times = []
    for _ in range(rounds + 1):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:])


class _Problem:
    """One workload's inputs, and NumPy's answer in float64."""

    def __init__(self, name: str, options: argparse.Namespace) -> None:
        workload = WORKLOADS[name]
        self.name, self.options = name, options
        self.inputs = workload.inputs(2**options.log2n, options.dtype)
        self.expected = workload.expected(self.inputs)

    def seconds_in(self, library: str) -> float | None:
        """None if the library has no way to say this workload on this device."""
        device = self.options.device
        if library != "pyvcl":
            device = "gpu" if Device(device).kind == "gpu" else "host"
        runner = LIBRARIES[library](WORKLOADS[self.name], self.inputs, device)
        if runner is None:
            return None
        action, to_numpy = runner
        # NumPy's own float32 sums can be less accurate than the others have to be.
        if not agrees(to_numpy(action()), self.expected, self.options.dtype) and library != "numpy":
            raise RuntimeError(f"{library}'s result for {self.name} differs from NumPy's")
        return _median_seconds(action, self.options.rounds)


def _measure(options: argparse.Namespace, peers: list[str]) -> tuple[chart.Times, list[str]]:
    """The times, and a note of each peer that failed. A broken peer must not end the run."""
    names, notes = list(dict.fromkeys(options.workloads or WORKLOADS)), []
    times: chart.Times = {name: {} for name in names}
    with ProgressBar() as bar:
        for done, name in enumerate(names):
            bar.show(done, len(names), name)
            problem = _Problem(name, options)
            for library in ("numpy", *peers, "pyvcl"):
                try:
                    seconds = problem.seconds_in(library)
                except Exception as error:
                    if library not in peers:
                        raise
                    reason = str(error).strip().partition("\n")[0] or type(error).__name__
                    notes.append(f"{library} was left out of {name}: {reason}")
                    continue
                if seconds is not None:
                    times[name][library] = seconds
    return times, notes


def _table(times: chart.Times) -> str:
    libraries = [name for name in LIBRARIES if any(name in row for row in times.values())]
    rows = [("workload", *(f"{library} ms" for library in libraries), "over NumPy")]
    for name, row in times.items():
        cells = (f"{1e3 * row[library]:.2f}" if library in row else "-" for library in libraries)
        rows.append((name, *cells, f"{row['numpy'] / row['pyvcl']:.1f}x"))
    return format_table(rows, text_columns=1)


def run(options: argparse.Namespace) -> Report:
    peers = options.peers
    if peers is None:
        peers = [name for name in _PEERS if name in INSTALLED]
    if absent := [name for name in peers if name not in INSTALLED]:
        raise RuntimeError(f"not installed: {', '.join(absent)}")
    if options.plot and not find_spec("matplotlib"):
        raise RuntimeError("--plot needs matplotlib: pip install matplotlib")
    title = chart.title_of(options.device, options.dtype, options.log2n)
    times, notes = _measure(options, peers)
    facts = {"setting": title, "seconds": times, "notes": notes}
    text = "\n\n".join([title, _table(times), "\n".join([chart.summary(times), *notes])])
    try:
        if options.plot:
            chart.draw(times, title, options.plot)
    except OSError as error:
        return Report(facts, text, f"cannot write the chart: {error}")
    return Report(facts, text)
