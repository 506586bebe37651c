"""Prints how much faster @accelerate makes whole NumPy programs, at each size.

    python -m benchmarks.speedups
    python -m benchmarks.speedups heat_2d n_body --sizes 2,7

Every result is checked against NumPy's. The two take turns, and each figure is the ratio of their
best times.
"""

import argparse
import copy
import statistics
import time

import numpy as np

import pyvcl as vcl

from .programs import PROGRAMS


def outcome(function, arguments):
    """The seconds that a call takes, and its results followed by what it left in its arguments."""
    arguments = copy.deepcopy(arguments)
    start = time.perf_counter()
    results = function(*arguments)
    seconds = time.perf_counter() - start
    return seconds, [*(results if isinstance(results, tuple) else [results]), *arguments]


def check(ours, expected):
    for a, b in zip(ours, expected, strict=True):
        assert type(a) is type(b), f"{type(a)} in place of {type(b)}"
        np.testing.assert_allclose(a, b, rtol=1e-9, atol=1e-11, strict=True)


def measure(name, n, budget):
    """The best seconds of NumPy and of pyvcl, repeated for about `budget` seconds."""
    program, make_arguments = PROGRAMS[name]
    arguments = make_arguments(n, np.random.default_rng(0))
    functions = program, vcl.accelerate(program)
    deadline = time.perf_counter() + budget
    best, (expected, ours) = zip(*(outcome(f, arguments) for f in functions), strict=True)
    check(ours, expected)
    while time.perf_counter() < deadline:
        best = [min(t, outcome(f, arguments)[0]) for t, f in zip(best, functions, strict=True)]
    return best


def parse_options():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("names", nargs="*", help=f"of {', '.join(PROGRAMS)} (default: all)")
    parser.add_argument("--sizes", default="2,3,4,5,6,7", help="powers of ten, comma-separated")
    parser.add_argument("--device", default="auto")
    parser.add_argument("--seconds", type=float, default=0.5, help="to spend on each figure")
    parser.add_argument("--times", action="store_true", help="show pyvcl's milliseconds too")
    options = parser.parse_args()
    if unknown := set(options.names) - PROGRAMS.keys():
        parser.error(f"no such program: {', '.join(sorted(unknown))}")
    return options


def main():
    options = parse_options()
    columns = {int(power): [] for power in options.sizes.split(",")}
    width = 20 if options.times else 9
    print(f"{'elements':20}" + "".join(f"10^{power}".rjust(width) for power in columns))
    for name in options.names or PROGRAMS:
        print(f"{name:20}", end="")
        for power, column in columns.items():
            with vcl.use(device=options.device):
                theirs, ours = measure(name, 10**power, options.seconds)
            column.append(theirs / ours)
            cell = f"{1e3 * ours:.4g} ms  " * options.times + f"{column[-1]:.2f}x"
            print(cell.rjust(width), end="", flush=True)
        print()
    for title, combine in [("geometric mean", statistics.geometric_mean), ("worst", min)]:
        cells = (f"{combine(column):.2f}x".rjust(width) for column in columns.values())
        print(f"{title:20}" + "".join(cells))


if __name__ == "__main__":
    main()
