"""Molecular dynamics of Lennard-Jones atoms in a periodic box, with its state in a dict."""

import sys

import numpy as np


def forces(state):
    box = state["box"]
    gaps = []
    for axis in range(3):
        gap = state["position"][:, axis, None] - state["position"][None, :, axis]
        gaps.append(gap - box * np.rint(gap / box))
    r2 = sum(gap**2 for gap in gaps)
    np.fill_diagonal(r2, np.inf)
    inverse2 = np.where(r2 < 2.5**2, 1 / r2, 0.0)
    inverse6 = inverse2 * inverse2 * inverse2
    strength = 24 * inverse2 * inverse6 * (2 * inverse6 - 1)
    state["potential"] = 2 * np.sum(inverse6 * (inverse6 - 1))
    return np.stack([(strength * gap).sum(axis=1) for gap in gaps], axis=1)


def main(scale=1.0):
    side, spacing, dt = round(10 * scale ** (1 / 6)), 1.15, 0.004
    lattice = np.indices((side,) * 3).reshape(3, -1).T * spacing
    velocity = np.random.default_rng(1).normal(0, 0.5, lattice.shape)
    state = {"position": lattice.copy(), "box": side * spacing}
    force = forces(state)
    for step in range(60):
        velocity += 0.5 * dt * force
        state["position"] = (state["position"] + dt * velocity) % state["box"]
        force = forces(state)
        velocity += 0.5 * dt * force
        if step % 20 == 0:
            print(state["potential"], 0.5 * np.sum(velocity**2))


if __name__ == "__main__":
    main(*map(float, sys.argv[1:]))
