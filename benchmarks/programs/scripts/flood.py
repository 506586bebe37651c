"""A dam breaks in a closed basin: shallow water on a staggered grid, all at the top of a script."""

import sys

import numpy as np

n = int(700 * float(sys.argv[1]) ** 0.5) if len(sys.argv) > 1 else 700
g, dx, dt, steps = 9.81, 1.0, 0.02, 300

x, y = np.meshgrid(np.arange(n) * dx, np.arange(n) * dx, indexing="ij")
depth = np.where((x - n / 3) ** 2 + (y - n / 2) ** 2 < (n / 8) ** 2, 3.0, 1.0)
u = np.zeros((n + 1, n))
v = np.zeros((n, n + 1))
flux_x, flux_y = np.zeros_like(u), np.zeros_like(v)
peaks = []

for step in range(steps):
    u[1:-1] -= g * dt / dx * (depth[1:] - depth[:-1])
    v[:, 1:-1] -= g * dt / dx * (depth[:, 1:] - depth[:, :-1])
    flux_x[1:-1] = u[1:-1] * np.where(u[1:-1] > 0, depth[:-1], depth[1:])
    flux_y[:, 1:-1] = v[:, 1:-1] * np.where(v[:, 1:-1] > 0, depth[:, :-1], depth[:, 1:])
    depth -= dt / dx * (np.diff(flux_x, axis=0) + np.diff(flux_y, axis=1))
    if step % 50 == 0:
        peaks.append(np.abs(u).max())

print(depth.sum(), depth.std(), *peaks)
