"""Prints how much faster `pyvcl run` makes ordinary scripts, from start to exit.

    python -m benchmarks.scripts
    python -m benchmarks.scripts spinodal --scale 30 --device gpu

The numbers that a script prints are checked against those under `python`. The two take turns, and
each figure is the ratio of their best times.
"""

import argparse
import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

SCRIPTS = {path.stem: path for path in sorted(Path(__file__).parent.glob("programs/scripts/*.py"))}


def outcome(command, device):
    """The seconds that a process takes, and the numbers that it prints."""
    environment = os.environ | {"PYVCL_DEVICE": device}
    start = time.perf_counter()
    printed = subprocess.check_output([sys.executable, *command], env=environment, text=True)
    return time.perf_counter() - start, [float(word) for word in printed.split()]


def measure(name, scale, device, rounds):
    """The best seconds under `python` and under `pyvcl run`."""
    command, times = [SCRIPTS[name], str(scale)], []
    for _ in range(rounds):
        theirs, expected = outcome(command, device)
        ours, numbers = outcome(["-m", "pyvcl", "run", *command], device)
        np.testing.assert_allclose(numbers, expected, rtol=1e-9, strict=True)
        times.append((theirs, ours))
    return np.min(times, axis=0)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=f"of {', '.join(SCRIPTS)} (default: all)")
    parser.add_argument("--scale", type=float, default=1.0, help="multiplies the arrays' sizes")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.names) - SCRIPTS.keys():
        parser.error(f"no such script: {', '.join(sorted(unknown))}")
    ratios = []
    print(f"{'':16}{'python':>10}{'pyvcl run':>12}")
    for name in options.names or SCRIPTS:
        theirs, ours = measure(name, options.scale, options.device, options.rounds)
        ratios.append(theirs / ours)
        print(f"{name:16}{theirs:8.2f} s{ours:10.2f} s{ratios[-1]:8.2f}x", flush=True)
    print(f"{'geometric mean':38}{statistics.geometric_mean(ratios):8.2f}x")


if __name__ == "__main__":
    main()
