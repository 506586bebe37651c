"""A pending result that is endless, too large or lost does not hold its inputs hostage."""

import pickle

import numpy as np
import pytest

import pyvcl as vcl
from faulty_driver import SEPARATE, configure, installed
from pyvcl import _core
from support import LARGE, assert_same, isolated

from .tools import DEVICE, endless_sum, in_child, interrupt, live_objects

DATA = np.arange(LARGE, dtype="float32")


def write_in_every_way(make):
    """`make` gives an array that holds DATA, and a reader of it. Yields each reader afterwards."""

    def assign(x):
        x[1:3] += 5

    def scatter(x):
        x[[1, 2]] = vcl.asarray(DATA[1:3] + 5)

    def share(x):
        assert_same(pickle.loads(pickle.dumps(x)), DATA)
        np.from_dlpack(x)[1:3] += 5

    expected = DATA.copy()
    assign(expected)
    for write in (assign, scatter, share):
        x, reader = make()
        write(x)
        assert_same(x, expected, note=write.__name__)
        yield reader


@isolated
def test_a_reader_that_would_take_hours_stays_pending_and_keeps_the_old_values(host):
    def make():
        x = vcl.asarray(DATA)
        return x, x[:, None, None] + x[:, None] + x

    before = live_objects()
    for cube in write_in_every_way(make):
        assert _core.is_pending(cube)
        assert_same(cube[2, 1] + 0, DATA + 3)
    del cube
    assert live_objects() == before


@isolated
def test_other_work_does_not_run_such_a_reader_to_free_its_input(host):
    endless = endless_sum()
    others = [vcl.asarray(DATA) + i for i in range(40)]
    assert_same(others, [DATA + i for i in range(40)])
    assert _core.is_pending(endless)


@isolated
def test_a_loop_of_long_results_does_not_keep_all_their_inputs(host):
    def compare_all_pairs():
        x = vcl.asarray(np.ones(2**16, "float32"))
        return (x[:, None] == x).any()  # Protracted, but decided by the first pair.

    endless = endless_sum()
    before = live_objects()["live_bytes"]
    results = [compare_all_pairs() for _ in range(100)]
    assert live_objects()["live_bytes"] - before < 40 * 2**18
    assert all(results) and _core.is_pending(endless)


@isolated
def test_ctrl_c_in_an_accelerated_function_does_not_finish_its_locals(host):
    @vcl.accelerate
    def body(a):
        sums = np.broadcast_to(a * 2, (a.size, a.size)).sum(axis=1)
        a += 1
        return float(sums.max())

    argument = np.ones(2_000_000)
    interrupt(lambda: body(argument))
    assert (argument == 2).all()


@isolated
def test_a_huge_local_is_not_stored_for_the_sake_of_a_write_to_its_operand(host):
    @vcl.accelerate
    def body(a):
        square = a[:, None] + a
        a += 1
        raise ValueError(square.shape)

    argument = np.ones(50_000, "int8")
    with pytest.raises(ValueError):
        body(argument)
    assert (argument == 2).all() and _core.counters()["peak_bytes"] < 2**30


@installed(separate=SEPARATE)
@isolated
def test_a_reader_that_is_lost_raises_only_when_it_is_read(driver):
    source = vcl.asarray(DATA, device=DEVICE)
    configure(drop_kernels=1)
    lost = source + 1
    with pytest.raises(vcl.DeviceError):
        vcl.compute(lost)

    def make():
        x = vcl.asarray(DATA)
        return x, x + lost

    readers = list(write_in_every_way(make))
    readers += [make()[1] for _ in range(40)]  # More buffers than pending work may keep.
    for reader in readers:
        with pytest.raises(vcl.DeviceError, match="lost"):
            np.asarray(reader)


@isolated
def test_a_forked_child_can_write_what_work_for_a_device_has_yet_to_read(separate_memory):
    def make():
        x = vcl.asarray(DATA)
        return x, x.to_device(DEVICE) + 1

    pairs = [make() for _ in range(3)]
    in_child(lambda: list(write_in_every_way(pairs.pop)))
