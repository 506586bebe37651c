"""Pending work takes little more memory than eager code, and idle blocks go back to the system."""

import time

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import assert_same, isolated

from .tools import in_child

MIB = 2**20


def add_scans(a):
    total = np.zeros_like(a)
    for j in range(24):
        total += (a + j).cumsum(0)
    return total


def add_products(a):
    return sum(a[:, j : j + 2] @ a[:2] for j in range(24))


def add_stored_arrays(a):
    total = 0
    for j in range(24):
        b = a + j
        total = total + b * float(b.max())
    return total


@pytest.mark.parametrize("program", [add_scans, add_products, add_stored_arrays])
def test_a_long_sum_does_not_hold_all_its_terms(program, host):
    a = np.arange(MIB).reshape(1024, -1) % 7.0
    expected = program(a)
    for run in (vcl.accelerate(program), lambda a: np.asarray(program(vcl.asarray(a)))):
        before = _core.counters()["live_bytes"]
        result = run(a)
        assert _core.counters()["peak_bytes"] - before <= 96 * MIB
        assert np.array_equal(result, expected)


def leave_idle_blocks():
    vcl.compute(*[vcl.full(3 * MIB, 1.0 + i) for i in range(3)])


def wait_for_release():
    deadline = time.monotonic() + 30
    while _core.counters()["idle_bytes"] > 32 * MIB:
        assert time.monotonic() < deadline
        time.sleep(0.02)


@isolated
def test_idle_blocks_are_released_in_a_parent_and_its_child(host):
    def child():
        assert _core.counters()["idle_bytes"] < MIB
        leave_idle_blocks()
        wait_for_release()

    leave_idle_blocks()
    in_child(child)
    wait_for_release()
    leave_idle_blocks()  # The process exits while these are watched.


@isolated
def test_a_block_that_is_cut_to_size_is_sound(host):
    vcl.compute(vcl.full(20 * MIB, 1.0))
    arrays = [vcl.arange(size * MIB) for size in (9, 3)]
    vcl.compute(*arrays)
    assert _core.counters()["idle_bytes"] < 100 * MIB
    for x in arrays:
        assert_same(x.sum(), np.int64(x.size * (x.size - 1) // 2))
