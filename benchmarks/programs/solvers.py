"""Linear algebra written out by hand."""

from math import isqrt

import numpy as np


def conjugate_gradients(b, tolerance, max_iterations):
    """Solves Poisson's equation on a square grid, without forming the matrix."""
    side = isqrt(b.size)

    def apply(vector):
        grid = vector.reshape(side, side)
        result = 4 * grid
        result[1:, :] -= grid[:-1, :]
        result[:-1, :] -= grid[1:, :]
        result[:, 1:] -= grid[:, :-1]
        result[:, :-1] -= grid[:, 1:]
        return result.ravel()

    x = np.zeros_like(b)
    r = b - apply(x)
    p = r.copy()
    rr = np.dot(r, r)
    for _ in range(max_iterations):
        Ap = apply(p)
        alpha = rr / np.dot(p, Ap)
        x += alpha * p
        r -= alpha * Ap
        rr_new = np.dot(r, r)
        if np.sqrt(rr_new) < tolerance:
            break
        p = r + (rr_new / rr) * p
        rr = rr_new
    return x, np.linalg.norm(r)


def conjugate_gradients_arguments(n, rng):
    return rng.standard_normal(isqrt(n) ** 2), 1e-8, 10


def cholesky(A):
    """The upper factor, one row at a time."""
    n = len(A)
    R = np.zeros_like(A)
    for i in range(n):
        R[i, i] = np.sqrt(A[i, i] - np.sum(R[:i, i] ** 2))
        R[i, i + 1 :] = (A[i, i + 1 :] - R[:i, i] @ R[:i, i + 1 :]) / R[i, i]
    return R


def cholesky_arguments(n, rng):
    half = rng.random((isqrt(n), isqrt(n)))
    return (half + half.T + 2 * isqrt(n) * np.eye(isqrt(n)),)


def recurrence(signal, a1, a2, gain):
    """A second-order recursive filter, one sample at a time."""
    y = np.zeros_like(signal)
    for i in range(2, len(signal)):
        y[i] = gain * signal[i] + a1 * y[i - 1] + a2 * y[i - 2]
    return y


def recurrence_arguments(n, rng):
    return rng.standard_normal(n), 1.2, -0.5, 0.3
