"""The times of a run, as a few lines of text and as a chart."""

import os
import statistics
from collections import defaultdict
from pathlib import Path

from .._devices import Device, devices

# Seconds by workload and library. Every workload has NumPy's and pyvcl's.
Times = dict[str, dict[str, float]]

# Distinct in shape as well as colour, and readable with any kind of colour vision.
_STYLES = {
    "numexpr": ("s", "#E69F00"),
    "jax": ("^", "#009E73"),
    "torch": ("v", "#D55E00"),
    "cupy": ("D", "#CC79A7"),
    "plain_c": ("x", "#777777"),
    "tuned_c": ("+", "#000000"),
    "pyvcl": ("o", "#0072B2"),
}
_PEERS = {"numpy", "numexpr", "jax", "torch", "cupy"}


def title_of(device: str, dtype: str, log2n: int) -> str:
    cores = len(os.sched_getaffinity(0))
    if device == "auto":
        names = (each.name for each in devices() if each == "host" or each.kind != "cpu")
        name = f"auto, on {' and '.join(names)}"
    else:
        name = Device(device).name
    return f"{dtype}, 2^{log2n} points; {name}; {cores} host cores"


def summary(times: Times) -> str:
    ratios: dict[str, dict[str, float]] = defaultdict(dict)
    has_peers = any(_PEERS & row.keys() != {"numpy"} for row in times.values())
    for name, row in times.items():
        others = {library: seconds for library, seconds in row.items() if library != "pyvcl"}
        if has_peers:
            others["the best peer"] = min(row[library] for library in _PEERS & row.keys())
        for library, seconds in others.items():
            ratios[library][name] = seconds / row["pyvcl"]
    return "\n".join(
        f"pyvcl over {library}: geometric mean {statistics.geometric_mean(row.values()):.2f}x of "
        f"{len(row)}, worst {min(row.values()):.2f}x ({min(row, key=row.__getitem__)})"
        for library, row in ratios.items()
    )


def draw(times: Times, title: str, path: Path) -> None:
    from matplotlib.figure import Figure

    names = sorted(times, key=lambda name: times[name]["numpy"] / times[name]["pyvcl"])
    figure = Figure(figsize=(8, 1.6 + 0.25 * len(names)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(1, color="black", linewidth=0.8)
    for library, (marker, colour) in _STYLES.items():
        places = [place for place, name in enumerate(names) if library in times[name]]
        speeds = [times[names[place]]["numpy"] / times[names[place]][library] for place in places]
        if places:
            axes.scatter(speeds, places, marker=marker, color=colour, label=library, zorder=3)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter("{x:g}x")
    axes.set_xlabel("Speed relative to NumPy (further right is faster)")
    axes.set_yticks(range(len(names)), names)
    axes.set_title(title, fontsize="medium")
    axes.grid(color="#e4e4e4")
    figure.legend(loc="outside lower center", ncols=len(_STYLES), frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)
