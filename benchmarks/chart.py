"""Summarises and draws a saved run: python -m benchmarks.chart RUN.json CHART.svg"""

import json
import statistics
import sys
from collections import defaultdict
from pathlib import Path

# Distinct in shape as well as colour, and readable with any kind of colour vision.
STYLES = {
    "numexpr": ("s", "#E69F00"),
    "jax": ("^", "#009E73"),
    "torch": ("v", "#D55E00"),
    "cupy": ("D", "#CC79A7"),
    "plain_c": ("x", "#777777"),
    "tuned_c": ("+", "#000000"),
    "pyvcl": ("o", "#0072B2"),
}
PEERS = {"numpy", "numexpr", "jax", "torch", "cupy"}


def times_of(run):
    """Median seconds by workload and library, where both NumPy and pyvcl were timed."""
    times = defaultdict(dict)
    for row in run["benchmarks"]:
        if "workload" in row["extra_info"]:
            times[row["extra_info"]["workload"]][row["params"]["library"]] = row["stats"]["median"]
    return {name: row for name, row in times.items() if {"numpy", "pyvcl"} <= row.keys()}


def title_of(run):
    setting = next(
        row["extra_info"] for row in run["benchmarks"] if "workload" in row["extra_info"]
    )
    return setting["setting"]


def summary(times):
    ratios = defaultdict(dict)
    for name, row in times.items():
        others = {library: seconds for library, seconds in row.items() if library != "pyvcl"}
        others["the best peer"] = min(row[library] for library in PEERS & row.keys())
        for library, seconds in others.items():
            ratios[library][name] = seconds / row["pyvcl"]
    return "\n".join(
        f"pyvcl over {library}: geometric mean {statistics.geometric_mean(row.values()):.2f}x of "
        f"{len(row)}, worst {min(row.values()):.2f}x ({min(row, key=row.get)})"
        for library, row in ratios.items()
    )


def draw(times, title, path):
    from matplotlib.figure import Figure

    names = sorted(times, key=lambda name: times[name]["numpy"] / times[name]["pyvcl"])
    figure = Figure(figsize=(8, 1.6 + 0.25 * len(names)), layout="constrained")
    axes = figure.subplots()
    axes.axvline(1, color="black", linewidth=0.8)
    for library, (marker, colour) in STYLES.items():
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
    figure.legend(loc="outside lower center", ncols=len(STYLES), frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    saved = json.loads(Path(sys.argv[1]).read_text())
    print(summary(times_of(saved)))
    draw(times_of(saved), title_of(saved), Path(sys.argv[2]))
