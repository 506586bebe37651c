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


def add_moments(a):
    first = second = 0
    for j in range(24):
        term = (a + j).cumsum(0) / 2
        first, second = first + term, second + term * term
    return second - float(first.max())


def add_gathers(a):
    order = np.arange(len(a)) * 7 % len(a)
    return sum((a * j)[order] for j in range(24))


def add_rolls(a):
    return sum(np.roll(a * j, (7 * j + 1, 5 * j + 1), (0, 1)) for j in range(24))


def add_cropped_arrays(a):
    return sum((a[:, 1:] * j).ravel()[1:] for j in range(24))


def add_convolutions(a):
    return sum(np.convolve(a.ravel(), [1.0, j], "same") for j in range(24))


def add_row_maxima(a):
    return sum((a.reshape(-1, 2) * j).max(1) for j in range(40)).sum()


SUMS = [each for name, each in list(globals().items()) if name.startswith("add_")]


@pytest.mark.parametrize("program", SUMS)
def test_a_long_sum_does_not_hold_all_its_terms(program, host):
    a = np.arange(MIB).reshape(1024, -1) % 7.0
    expected = program(a)
    for run in (vcl.accelerate(program), lambda a: np.asarray(program(vcl.asarray(a)))):
        before = _core.counters()["live_bytes"]
        result = run(a)
        assert _core.counters()["peak_bytes"] - before <= 96 * MIB
        assert np.array_equal(result, expected)


USES_OF_DRAWS = {
    "whole": lambda u, k: u * k,
    "columns": lambda u, k: (u - 0.5)[:, k],
    "shifted": lambda u, k: u[1:] - u[:-1],
    "reversed": lambda u, k: u[::-1],
    "gathered": lambda u, k: u.ravel()[np.arange(k, MIB, 8)],
    "transposed": lambda u, k: u + u.T,
}


@pytest.mark.parametrize("use", USES_OF_DRAWS.values(), ids=USES_OF_DRAWS)
def test_a_loop_does_not_hold_all_its_draws(use, host):
    def program():
        rng, x, y = np.random.default_rng(1), 0, 0
        for _ in range(24):
            u = rng.random((1024, 1024))
            x, y = x + use(u, 0), y + use(u, 1)
        return x.max(), y.max()

    before = _core.counters()["live_bytes"]
    assert vcl.accelerate(program)() == program()
    assert _core.counters()["peak_bytes"] - before <= 128 * MIB


def test_a_loop_does_not_hold_all_its_shared_reductions(host):
    a = vcl.asarray(np.ones((MIB, 5), "float32"))
    before, kept = _core.counters()["live_bytes"], []
    for j in range(8):
        largest = (a * j).max(1)
        first, second = largest > 1, largest > 2
        kept.append(second)
        del largest
        vcl.compute(first)
    assert _core.counters()["peak_bytes"] - before <= 24 * MIB


def test_a_sweep_does_not_copy_a_large_array(host):
    f = vcl.asarray(np.arange(9.0 * MIB).reshape(1024, 1024, 9))
    before = _core.counters()["live_bytes"]
    for k in range(9):
        f[..., k] = vcl.roll(f[..., k], 1, 0)
    assert float(f[1, 0, 8]) == 8
    assert _core.counters()["peak_bytes"] - before <= 24 * MIB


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
