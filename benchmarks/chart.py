"""Summarises and draws a saved run: python -m benchmarks.chart RUN.json CHART.svg"""

import json
import sys
from collections import defaultdict
from pathlib import Path

from pyvcl._bench.chart import draw, summary


def times_of(run):
    """Median seconds by workload and library, where pyvcl and another were timed."""
    times = defaultdict(dict)
    for row in run["benchmarks"]:
        if "workload" in row["extra_info"]:
            times[row["extra_info"]["workload"]][row["params"]["library"]] = row["stats"]["median"]
    return {name: row for name, row in times.items() if {"pyvcl"} < row.keys()}


def report(run, path):
    """The run's summary, or None if it timed no workload. Its chart needs NumPy's times."""
    times = times_of(run)
    if not times:
        return None
    facts = next(row["extra_info"] for row in run["benchmarks"] if "workload" in row["extra_info"])
    if not all("numpy" in row for row in times.values()):
        return summary(times)
    draw(times, facts["setting"], Path(path))
    return f"{summary(times)}\nChart: {path}"


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    saved = json.loads(Path(sys.argv[1]).read_text())
    print(report(saved, sys.argv[2]) or "That run timed no workload in both pyvcl and a peer.")
