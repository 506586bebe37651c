"""Kernels that no array expression covers, with what makes their arguments."""

import math

import numpy as np

KERNELS = {}


def kernel(make):
    def register(function):
        KERNELS[function.__name__] = function, make
        return function

    return register


def positive_definite(rng, n):
    a = rng.random((n, n))
    return a @ a.T + n * np.eye(n)


def sparse_rows(rng, n=100_000):
    starts = np.concatenate([[0], rng.integers(1, 20, n).cumsum()])
    return starts, rng.integers(0, n, starts[-1]), rng.random(starts[-1]), rng.random(n)


@kernel(lambda rng: (rng.random((200, 200)), 20))
def gauss_seidel(u, sweeps):
    n, m = u.shape
    for _ in range(sweeps):
        for i in range(1, n - 1):
            for j in range(1, m - 1):
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])


@kernel(lambda rng: (rng.integers(0, 256, 300_000, np.uint8),))
def crc(data):
    state = 0xFFFFFFFF
    for byte in data:
        state ^= int(byte)
        for _ in range(8):
            state = (state >> 1) ^ 0xEDB88320 if state & 1 else state >> 1
    return state ^ 0xFFFFFFFF


@kernel(lambda rng: (rng.integers(0, 4, 700), rng.integers(0, 4, 700)))
def alignment(a, b):
    table = np.zeros((len(a) + 1, len(b) + 1), np.int32)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            match = 2 if a[i - 1] == b[j - 1] else -1
            diagonal = table[i - 1, j - 1] + match
            table[i, j] = max(0, diagonal, table[i - 1, j] - 1, table[i, j - 1] - 1)
    return table


@kernel(lambda rng: (positive_definite(rng, 450),))
def lu(a):
    n = len(a)
    for i in range(n):
        for j in range(i):
            a[i, j] = (a[i, j] - a[i, :j] @ a[:j, j]) / a[j, j]
        for j in range(i, n):
            a[i, j] -= a[i, :i] @ a[:i, j]


@kernel(lambda rng: (positive_definite(rng, 700),))
def cholesky(a):
    for i in range(len(a)):
        for j in range(i):
            a[i, j] = (a[i, j] - np.dot(a[i, :j], a[j, :j])) / a[j, j]
        a[i, i] = np.sqrt(a[i, i] - np.dot(a[i, :i], a[i, :i]))


@kernel(lambda rng: (np.tril(positive_definite(rng, 500)), rng.random((500, 500))))
def triangular_solve(lower, sides):
    for side in sides:
        for i in range(len(side)):
            side[i] = (side[i] - lower[i, :i] @ side[:i]) / lower[i, i]


@kernel(lambda rng: (rng.random((450, 450)), rng.random((450, 400))))
def rank_k_update(c, a):
    for i in range(a.shape[0]):
        c[i, : i + 1] *= 1.2
        for k in range(a.shape[1]):
            c[i, : i + 1] += 1.5 * a[i, k] * a[: i + 1, k]


@kernel(sparse_rows)
def sparse_product(starts, columns, values, x):
    y = np.empty(len(starts) - 1)
    for i in range(len(y)):
        picked = columns[starts[i] : starts[i + 1]]
        y[i] = values[starts[i] : starts[i + 1]] @ x[picked]
    return y


@kernel(lambda rng: (rng.random((150, 150)), 150))
def alternating_directions(u, steps):
    n, r = len(u), 0.4
    p, q, v = np.zeros((n, n)), np.zeros((n, n)), u.copy()
    for _ in range(steps):
        for j in range(1, n - 1):
            pivot = 1 + 2 * r - r * p[1:-1, j - 1]
            known = r * u[j, :-2] + (1 - 2 * r) * u[j, 1:-1] + r * u[j, 2:]
            p[1:-1, j] = r / pivot
            q[1:-1, j] = (known + r * q[1:-1, j - 1]) / pivot
        for j in range(n - 2, 0, -1):
            v[j, 1:-1] = p[1:-1, j] * v[j + 1, 1:-1] + q[1:-1, j]
        u, v = v.T, u.T
    return u


@kernel(lambda _: (300, 200))
def escape_time(side, limit):
    counts = np.zeros((side, side), np.int64)
    for i in range(side):
        for j in range(side):
            c = complex(-2 + 2.6 * j / side, -1.3 + 2.6 * i / side)
            z, n = 0j, 0
            while n < limit and z.real * z.real + z.imag * z.imag < 4:
                z = z * z + c
                n += 1
            counts[i, j] = n
    return counts


@kernel(
    lambda rng: (np.ones((32, 32), int), rng.integers(0, 32, (400_000, 2)), rng.random(400_000))
)
def metropolis(spins, places, draws):
    n, magnetisation = len(spins), 0
    for step in range(len(draws)):
        i, j = places[step, 0], places[step, 1]
        around = spins[(i + 1) % n, j] + spins[i - 1, j] + spins[i, (j + 1) % n] + spins[i, j - 1]
        change = 2 * spins[i, j] * around
        if change <= 0 or draws[step] < math.exp(-0.4 * change):
            spins[i, j] = -spins[i, j]
            magnetisation += 2 * spins[i, j]
    return magnetisation


@kernel(lambda rng: (10 * np.eye(3), 0.1 * rng.random((3, 3)), np.ones(3), 15_000))
def three_bodies(x, v, mass, steps):
    for _ in range(steps):
        pull = np.zeros((3, 3))
        for i in range(3):
            for j in range(i):
                d = x[j] - x[i]
                force = d / np.sum(d * d) ** 1.5
                pull[i] += mass[j] * force
                pull[j] -= mass[i] * force
        v += 1e-3 * pull
        x += 1e-3 * v


@kernel(lambda rng: (rng.random((200, 200)), np.zeros((200, 200)), 10))
def jacobi(u, new, sweeps):
    for _ in range(sweeps):
        for i in range(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                new[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
        u, new = new, u
