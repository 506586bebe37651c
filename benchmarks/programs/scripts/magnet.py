"""Metropolis Monte Carlo of the Ising model, on a chequerboard, at several temperatures."""

import sys

import numpy as np


def neighbours(spins):
    return sum(np.roll(spins, shift, axis) for shift in (1, -1) for axis in (0, 1))


def sweeps(spins, temperature, rng):
    rows, columns = np.indices(spins.shape)
    black = (rows + columns) % 2 == 0
    while True:
        chances = rng.random(spins.shape)
        for colour in (black, ~black):
            cost = 2 * spins * neighbours(spins)
            flips = colour & (chances < np.exp(-cost / temperature))
            spins[flips] *= -1
        yield np.abs(spins.mean()), -0.5 * np.mean(spins * neighbours(spins))


if __name__ == "__main__":
    n = 2 * int(350 * float(sys.argv[1]) ** 0.5) if len(sys.argv) > 1 else 700
    rng = np.random.default_rng(4)
    for temperature in (1.8, 2.27, 3.0):
        chain = sweeps(np.ones((n, n)), temperature, rng)
        print(*np.mean([next(chain) for _ in range(50)], axis=0))
