"""Milliseconds for a step of two spectral solvers under `accelerate`, beside NumPy or CuPy.

python -m benchmarks.spectral [--device gpu] [--sides 1024,2048] [--dtype float32]

Each time is the difference between a long and a short run, so it leaves out what a call does once.
So do the bytes moved to and from the device.
"""

import argparse
import time

import numpy as np

import pyvcl as vcl


def wave_numbers(xp, n, dtype):
    k = xp.asarray(np.fft.fftfreq(n, 1 / n).astype(dtype))
    return k[:, None], k[None, :]


def vorticity(xp, field, steps):
    """Navier and Stokes's equations in two dimensions, with real transforms."""
    n = len(field)
    kx, ky = wave_numbers(xp, n, field.dtype)
    ky = xp.abs(ky[:, : n // 2 + 1])
    k2 = kx**2 + ky**2
    inverse, kept = 1 / xp.where(k2 > 0, k2, 1), (xp.abs(kx) < n / 3) & (ky < n / 3)
    spectrum, dt = xp.fft.rfft2(xp.asarray(field)), 0.5 / n
    for _ in range(steps):
        stream = spectrum * inverse
        u, v = xp.fft.irfft2(1j * ky * stream), xp.fft.irfft2(-1j * kx * stream)
        flow = u * xp.fft.irfft2(1j * kx * spectrum) + v * xp.fft.irfft2(1j * ky * spectrum)
        spectrum = (spectrum - dt * kept * xp.fft.rfft2(flow)) / (1 + 1e-3 * dt * k2)
    return float(xp.mean(xp.fft.irfft2(spectrum) ** 2))


def split_step(xp, field, steps):
    """The nonlinear Schrödinger equation, with complex transforms."""
    kx, ky = wave_numbers(xp, len(field), field.dtype)
    drift, psi = xp.exp(-1e-4j * (kx**2 + ky**2)), xp.asarray(field) + 1j
    for _ in range(steps):
        psi = xp.fft.ifft2(drift * xp.fft.fft2(psi))
        psi = psi * xp.exp(-1e-2j * xp.abs(psi) ** 2)
    return float(xp.mean(xp.abs(psi) ** 4))


def step_seconds(run, steps):
    def best(count):
        times = []
        for _ in range(3):
            start = time.perf_counter()
            run(count)
            times.append(time.perf_counter() - start)
        return min(times)

    return (best(2 + steps) - best(2)) / steps


def bytes_moved(run, steps):
    with vcl.profile() as profile:
        run(steps)
    return sum(task.bytes for task in profile.tasks if task.kind == "transfer")


def measure(solver, field, peer, steps):
    def theirs(count):
        return solver(peer, field, count)

    def ours(count):
        return vcl.accelerate(solver)(np, field, count)

    np.testing.assert_allclose(ours(4), theirs(4), rtol=1000 * np.finfo(field.dtype).eps)
    slow, quick = step_seconds(theirs, steps), step_seconds(ours, steps)
    moved = (bytes_moved(ours, 6) - bytes_moved(ours, 2)) / 4e3
    return f"{1e3 * slow:10.3f}{1e3 * quick:10.3f}{slow / quick:7.2f}x  {moved:.0f} kB moved"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="host")
    parser.add_argument("--sides", default="1024")
    parser.add_argument("--dtype", default="float64")
    parser.add_argument("--steps", type=int, default=20)
    options = parser.parse_args()
    peer = __import__("cupy") if options.device == "gpu" else np
    print(f"{'ms':20}{peer.__name__:>10}{'pyvcl':>10}")
    for side in map(int, options.sides.split(",")):
        field = np.random.default_rng(0).standard_normal((side, side)).astype(options.dtype)
        for solver in (vorticity, split_step):
            with vcl.use(device=options.device):
                row = measure(solver, field, peer, options.steps)
            print(f"{solver.__name__:14}{side:6}{row}", flush=True)


if __name__ == "__main__":
    main()
