"""Empty shapes give NumPy's results, and nothing that a reused buffer held shows in a result."""

import numpy as np
import pytest

import pyvcl as vcl
from support import assert_same, isolated

from .tools import DEVICE

SIDE = 90


def fill_the_pool_with_nan():
    sizes = [SIDE, SIDE * SIDE] * 4
    vcl.compute(*[vcl.full(size, np.nan, dtype="float32") for size in sizes])


def on_nothing(xp, a):
    none = a[:, :0]
    yield from (none @ none.T, none @ none[0], none.T @ a, none.T[:, :, None] @ none.T[:, None])
    yield from (none + 1, none.sum(axis=1), none.prod(), none.any(axis=1), none.max(axis=0))
    yield from (xp.cumsum(none, axis=0), xp.sort(none), xp.nonzero(none)[0], xp.roll(none, 1))
    yield from (a[xp.arange(0)], none[none > 0], xp.concatenate([none, none], axis=1))
    yield xp.searchsorted(none[0], none[1])


def check_empty_shapes():
    a = np.ones((SIDE, SIDE), "float32")
    results = on_nothing(vcl, vcl.asarray(a))
    for number, expected in enumerate(on_nothing(np, a)):
        fill_the_pool_with_nan()
        assert_same(next(results), expected, note=f"result {number}")


def check_products():
    a = np.ones((SIDE, SIDE), "float32")
    x = vcl.asarray(a)
    for product in (lambda m: m @ m, lambda m: m.T @ m, lambda m: m @ m[0]):
        fill_the_pool_with_nan()
        assert_same(product(x), product(a))


@pytest.mark.every_library
@isolated
def test_with_every_worker_of_the_host(host):
    for worker in vcl.workers():
        if worker.device == "host":
            with vcl.use(blas=worker.library or worker.name):
                check_empty_shapes()
                check_products()


@isolated(timeout=180)
def test_on_a_device(separate_memory):
    """A driver refuses a buffer or a launch of no size, so none may reach it."""
    with vcl.use(device=DEVICE):
        check_empty_shapes()
        check_products()
