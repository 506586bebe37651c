"""Two liquids separate: a Cahn-Hilliard solver that keeps its fields on `self`."""

import sys

import numpy as np


class PeriodicGrid:
    def __init__(self, n, spacing):
        self.shape, self.spacing = (n, n), spacing

    def laplacian(self, f):
        around = np.roll(f, 1, 0) + np.roll(f, -1, 0) + np.roll(f, 1, 1) + np.roll(f, -1, 1)
        return (around - 4 * f) / self.spacing**2


class Mixture:
    def __init__(self, grid, seed):
        self.grid, self.time = grid, 0.0
        self.c = 0.1 * np.random.default_rng(seed).standard_normal(grid.shape)

    @property
    def potential(self):
        return self.c * self.c * self.c - self.c - 0.5 * self.grid.laplacian(self.c)

    def step(self, dt):
        self.c = self.c + dt * self.grid.laplacian(self.potential)
        self.time += dt

    def run(self, steps):
        for step in range(1, steps + 1):
            self.step(0.02)
            if step % 100 == 0:
                print(f"{self.time:.2f}", np.mean((self.c**2 - 1) ** 2))


if __name__ == "__main__":
    scale = float(sys.argv[1]) if len(sys.argv) > 1 else 1.0
    Mixture(PeriodicGrid(int(700 * scale**0.5), 1.0), seed=2).run(500)
