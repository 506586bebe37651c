"""Times functions of many operations beside NumPy, JAX and Numba, in one run.

    python -m benchmarks.long_functions
    python -m benchmarks.long_functions --device gpu --log2n 24

Each is written once against a namespace. The data is already in each library's arrays, the
libraries take turns, and a figure is the best time in milliseconds.
"""

import argparse
import functools
import time
from importlib.util import find_spec
from math import isqrt

import numpy as np

import pyvcl as vcl
from pyvcl._bench.libraries import INSTALLED, LIBRARIES
from pyvcl._bench.workloads import Workload, agrees, vectors


def _polynomial(rng, degree):
    """The text of a polynomial in s, t and p by Horner's rule, with random coefficients."""

    def horner(names, left):
        if not names or not left:
            return f"{rng.uniform(0.1, 1):.9f}"
        inner, rest = horner(names[1:], left), horner(names, left - 1)
        return f"({inner} + {names[0]} * {rest})"

    return horner("stp", degree)


def _equation_of_state():
    """As in an ocean model: 430 operations, with 215 different constants."""
    rng = np.random.default_rng(0)
    source = f"""
def equation_of_state(xp, salt, temperature, pressure):
    s, t, p = xp.sqrt(0.025 * salt + 0.6), 0.025 * temperature, 1e-4 * pressure
    volume = {_polynomial(rng, 7)}
    expansion = {_polynomial(rng, 5)}
    contraction = {_polynomial(rng, 4)}
    return (expansion * t - contraction / s) / volume + xp.log(volume)
"""
    exec(source, namespace := {})
    return namespace["equation_of_state"]


def finite_volume(xp, density, velocity, pressure):
    """One step of a second-order scheme for Euler's equations, on a periodic grid."""

    def slope(field, axis):
        return (xp.roll(field, -1, axis) - xp.roll(field, 1, axis)) * 0.5

    def faces(field, change, axis):
        middle = field - 0.05 * change
        return xp.roll(middle - 0.5 * change, -1, axis), middle + 0.5 * change

    def fluxes(axis):
        fields = density, velocity, pressure
        left, right = zip(*(faces(x, slope(x, axis), axis) for x in fields), strict=True)
        states = [(rho, rho * u, p / 0.4 + 0.5 * rho * u * u) for rho, u, p in (left, right)]
        rho, momentum, energy = (0.5 * (a + b) for a, b in zip(*states, strict=True))
        p = 0.4 * (energy - 0.5 * momentum * momentum / rho)
        speed = xp.maximum(*(xp.sqrt(1.4 * p / rho) + abs(u) for rho, u, p in (left, right)))
        central = momentum, momentum * momentum / rho + p, (energy + p) * momentum / rho
        return [f - 0.5 * speed * (a - b) for f, a, b in zip(central, *states, strict=True)]

    density, pressure = density + 2, pressure + 2
    state = [density, density * velocity, pressure / 0.4 + 0.5 * density * velocity * velocity]
    for axis in (0, 1):
        pairs = zip(state, fluxes(axis), strict=True)
        state = [x - 0.01 * (flux - xp.roll(flux, 1, axis)) for x, flux in pairs]
    mass, momentum, energy = state
    return 0.4 * (energy - 0.5 * momentum * momentum / mass)


def cross_entropy(xp, p, y):
    return xp.mean(-y * xp.log(0.9 * p) - (1 - y) * xp.log(1 - 0.9 * p))


def nearest_centre(xp, points, centres):
    return xp.argmin(xp.sum((points[:, None, :] - centres[None, :, :]) ** 2, axis=2), axis=1)


def transposed_sum(xp, a, b):
    return xp.sum(a * b.T)


def periodic_laplacian(xp, a):
    return sum(xp.roll(a, shift, axis) for axis in range(3) for shift in (1, -1)) - 6 * a


def grids(count):
    return lambda n: [(isqrt(n), isqrt(n))] * count


FUNCTIONS = {
    function.__name__: Workload(function, shapes, None, None)
    for function, shapes in [
        (_equation_of_state(), vectors(3)),
        (finite_volume, grids(3)),
        (cross_entropy, vectors(2)),
        (nearest_centre, lambda n: [(n // 32, 3), (32, 3)]),
        (transposed_sum, grids(2)),
        (periodic_laplacian, lambda n: [(round(n ** (1 / 3)),) * 3]),
    ]
}


def with_numba(workload, inputs, device):
    """Only for an elementwise function, as a threaded loop over its scalar form."""
    import numba

    if device == "gpu" or workload.function.__name__ != "equation_of_state":
        return None
    scalar = numba.njit(workload.function, inline="always")

    @numba.njit(parallel=True, error_model="numpy")
    def loop(a, b, c):
        result = np.empty_like(a)
        for i in numba.prange(len(a)):
            result[i] = scalar(np, a[i], b[i], c[i])
        return result

    return functools.partial(loop, *inputs), np.asarray


def measure(workload, options):
    inputs = workload.inputs(2**options.log2n, options.dtype)
    makers = {name: LIBRARIES[name] for name in INSTALLED if name in options.libraries}
    if find_spec("numba") and "numba" in options.libraries:
        makers["numba"] = with_numba
    runners = {name: make(workload, inputs, options.device) for name, make in makers.items()}
    runs = {name: runner[0] for name, runner in runners.items() if runner}
    assert agrees(np.asarray(runs["pyvcl"]()), workload.expected(inputs), options.dtype)
    end = time.perf_counter() + 2  # The others wait for their compilers; ours is in the background.
    while time.perf_counter() < end:
        runs["pyvcl"]()
    best = dict.fromkeys(runs, np.inf)
    for _ in range(options.rounds):
        for name, run in runs.items():
            for _ in range(2):  # The first pays for the other library's turn.
                start = time.perf_counter()
                run()
                best[name] = min(best[name], time.perf_counter() - start)
    with vcl.profile() as profile:
        runs["pyvcl"]()
    return best, len(profile.tasks)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=FUNCTIONS)
    parser.add_argument("--device", default="host")
    parser.add_argument("--dtype", default="float64")
    parser.add_argument("--log2n", type=int, default=20)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--libraries", default="numpy,jax,numba,pyvcl")
    options = parser.parse_args()
    for name in options.names:
        best, tasks = measure(FUNCTIONS[name], options)
        times = "  ".join(f"{library} {1e3 * seconds:.3g}" for library, seconds in best.items())
        print(f"{name:18} {times}  ({tasks} tasks)", flush=True)


if __name__ == "__main__":
    main()
