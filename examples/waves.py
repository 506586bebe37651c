"""Waves pass through two slits. An ordinary NumPy script, which knows nothing of pyvcl."""

import numpy as np


class Pond:
    def __init__(self, n):
        y, x = np.meshgrid(np.linspace(-1, 1, n), np.linspace(-1, 1, n), indexing="ij")
        wall = (np.abs(x + 0.4) < 0.01) & (np.abs(np.abs(y) - 0.12) > 0.03)
        self.speed2 = np.where(wall, 0.0, 0.45)
        self.height = np.exp(-((x + 0.55) ** 2 + y**2) / 0.002)
        self.previous = self.height.copy()

    def step(self):
        h = self.height
        around = np.roll(h, 1, 0) + np.roll(h, -1, 0) + np.roll(h, 1, 1) + np.roll(h, -1, 1)
        self.height, self.previous = 2 * h - self.previous + self.speed2 * (around - 4 * h), h

    def beyond_the_wall(self):
        return np.sqrt(np.mean(self.height[:, len(self.height) // 3 :] ** 2))


pond = Pond(1200)
for step in range(1, 601):
    pond.step()
    if step % 200 == 0:
        print(f"step {step}: waves beyond the wall are {pond.beyond_the_wall():.8f} high")
