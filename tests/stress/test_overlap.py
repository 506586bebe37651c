"""On every device, operands that overlap the result act as if they had been read first."""

import numpy as np
import pytest

import pyvcl as vcl
from support import LARGE, SMALL, assert_like_numpy, assert_same, isolated

from .tools import DEVICE


def write_over_operands(xp, a):
    a[1:] += a[:-1]
    a += a.T
    a += a
    xp.matmul(a, a, out=a)


def check_all(rng):
    assert_like_numpy(write_over_operands, rng.integers(0, 3, (301, 301)).astype("float32"))
    for size in (SMALL, LARGE):
        values = np.arange(size, dtype="float32")
        expected = np.concatenate([values[:1], values[1:] - values[:-1]])
        late, early = vcl.asarray(values[1:], copy=False), vcl.asarray(values[:-1], copy=False)
        assert_same(late - early, expected[1:])
        late -= early
        assert_same(values, expected)


@isolated(timeout=120)
def test_views_and_two_imports_of_one_buffer(device, rng):
    check_all(rng)


@isolated(timeout=120)
def test_the_same_on_a_device_with_its_own_memory(separate_memory, rng):
    with vcl.use(device=DEVICE):
        check_all(rng)


@pytest.mark.every_library
@isolated
def test_a_product_into_its_operand_with_every_worker_of_the_host(host, rng):
    def program(xp, a):
        xp.matmul(a, a, out=a)
        a += a.T @ a[::-1]

    for worker in vcl.workers():
        if worker.device == "host":
            with vcl.use(blas=worker.library or worker.name):
                assert_like_numpy(program, rng.integers(1, 4, (90, 90)).astype("float64"))
