"""Work that is pending or queued is not affected when its source is changed or freed."""

import gc
import mmap
import weakref

import numpy as np
import pytest

import pyvcl as vcl
from support import LARGE, SMALL, assert_same, isolated

from .tools import DEVICE, live_objects

READERS = {
    "copied": lambda a: vcl.asarray(a) * 2,
    "shared": lambda a: vcl.asarray(a, copy=False) * 2,
    "operand": lambda a: vcl.multiply(a, 2),
    "dlpack": lambda a: vcl.from_dlpack(a) * 2,
    "accelerated": vcl.accelerate(lambda a: a * 2),
}


def check_sources_that_change_and_vanish():
    for name, read in READERS.items():
        pages = mmap.mmap(-1, 4 * 10 * LARGE)
        source = np.frombuffer(pages, "float32")
        source[:] = 1
        result = read(source)
        source[:] = 5
        del source
        pages.close()  # Raises if anybody still holds it; otherwise a late read would crash.
        assert_same(result, np.full(10 * LARGE, 2, "float32"), note=name)


@isolated
def test_a_source_changes_and_is_unmapped(device):
    check_sources_that_change_and_vanish()


@isolated
def test_the_same_with_work_queued_on_a_device(separate_memory):
    with vcl.use(device=DEVICE):
        check_sources_that_change_and_vanish()


@isolated
def test_queued_work_outlives_arrays_whose_buffers_are_reused(separate_memory):
    results = []
    for number in range(100):
        x = vcl.asarray(np.full(LARGE, number, "float32"), device=DEVICE)
        results.append(x * 2)
        x[1:] = -1
    assert [float(result[-1]) for result in results] == list(range(0, 200, 2))


@isolated
def test_shared_memory_lives_exactly_as_long_as_its_users(host):
    for size in (SMALL, LARGE):
        values = np.ones(size)
        alive = weakref.ref(values)
        x = vcl.asarray(values, copy=False)[1:]
        del values
        gc.collect()
        assert float(x.sum()) == size - 1
        exported = np.from_dlpack(x)
        del x
        assert exported.sum() == size - 1
        del exported
        assert alive() is None


@isolated
def test_nothing_is_left_when_the_arrays_are_gone(device):
    def work(size):
        x = vcl.asarray(np.arange(size, dtype="float32"))
        unread = vcl.exp(x)[1:]
        x *= 1
        with pytest.raises(ValueError):
            unread + x
        assert float(x.sum()) > np.asarray(x, copy=False)[0]
        assert vcl.accelerate(np.sum)(np.ones(3, "float32")) == 3

    before = live_objects()
    work(SMALL)
    work(LARGE)
    assert live_objects() == before
