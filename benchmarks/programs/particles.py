"""Many bodies, points or paths, each followed through time."""

from math import isqrt

import numpy as np


def accelerations(pos, mass, softening):
    separation = pos[np.newaxis, :, :] - pos[:, np.newaxis, :]
    r2 = np.sum(separation**2, axis=2) + softening**2
    pull = mass / r2**1.5
    np.fill_diagonal(pull, 0.0)
    return np.sum(pull[:, :, np.newaxis] * separation, axis=1)


def n_body(pos, vel, mass, dt, steps):
    """Gravity, by leapfrog."""
    acc = accelerations(pos, mass, 0.1)
    for _ in range(steps):
        vel += 0.5 * dt * acc
        pos += dt * vel
        acc = accelerations(pos, mass, 0.1)
        vel += 0.5 * dt * acc
    return pos, 0.5 * np.sum(mass * np.sum(vel**2, axis=1))


def n_body_arguments(n, rng):
    bodies = isqrt(n // 3)
    pos, vel = rng.standard_normal((2, bodies, 3))
    return pos, vel, rng.random(bodies) / bodies, 0.01, 4


def mandelbrot(x, y, iterations):
    c = x[np.newaxis, :] + 1j * y[:, np.newaxis]
    z = np.zeros_like(c)
    escaped_at = np.zeros(c.shape, dtype=int)
    for k in range(iterations):
        inside = np.abs(z) <= 2
        z[inside] = z[inside] ** 2 + c[inside]
        escaped_at[inside] = k
    return escaped_at


def mandelbrot_arguments(n, rng):
    return np.linspace(-2.1, 0.7, isqrt(n)), np.linspace(-1.2, 1.2, isqrt(n)), 12


def asian_option(shocks, spot, strike, barrier, rate, sigma, years):
    """Monte Carlo price of a call on the average, void if a path ever reaches the barrier."""
    paths, steps = shocks.shape
    dt = years / steps
    log_returns = (rate - 0.5 * sigma**2) * dt + sigma * np.sqrt(dt) * shocks
    prices = spot * np.exp(np.cumsum(log_returns, axis=1))
    payoff = np.maximum(prices.mean(axis=1) - strike, 0.0)
    payoff[np.any(prices > barrier, axis=1)] = 0.0
    discounted = np.exp(-rate * years) * payoff
    return discounted.mean(), discounted.std(ddof=1) / np.sqrt(paths)


def asian_option_arguments(n, rng):
    steps = min(isqrt(n), 252)
    return rng.standard_normal((n // steps, steps)), 100.0, 95.0, 140.0, 0.03, 0.2, 1.0
