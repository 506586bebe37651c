"""Seeded matrices for the tests."""

import numpy as np

from support import need_module, sample

sp = need_module("scipy.sparse")
spl = need_module("scipy.sparse.linalg")


def with_row_lengths(rng, lengths, width, dtype="float64", index="int32"):
    """Its indices are unsorted, and some are duplicates."""
    indptr = np.concatenate([[0], np.cumsum(lengths)]).astype(index)
    indices = rng.integers(0, width, indptr[-1]).astype(index)
    data = sample(rng, indptr[-1], dtype)
    return sp.csr_array((data, indices, indptr), shape=(len(lengths), width))


def short_rows(rng, height=3000, width=2500, **options):
    return with_row_lengths(rng, rng.integers(0, 10, height), width, **options)


def long_rows(rng, height=3000, width=2500, **options):
    """A few rows span several tiles of a device, and so does a run of empty ones."""
    lengths = np.minimum(rng.zipf(1.7, height) - 1, 300)
    lengths[[0, 7, 8, -1]] = 2500, 4000, 900, 1100
    lengths[100 : height // 2] = 0
    return with_row_lengths(rng, lengths, width, **options)


def poisson(side, wind=0.0, dtype="float64"):
    """Diffusion on a square, which the wind makes unsymmetric. A complex one is Hermitian."""
    turn = np.exp(0.1j) if np.dtype(dtype).kind == "c" else 1.0
    bands = [-turn - wind, 2 + wind, -np.conj(turn)]
    line = sp.diags_array(bands, offsets=[-1, 0, 1], shape=(side, side))
    return sp.csr_array(sp.kronsum(line, line), dtype=dtype)


def residual(A, x, b):
    return np.linalg.norm(b - A @ np.asarray(x)) / np.linalg.norm(b)
