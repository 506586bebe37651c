"""Another thread writes between the tasks of one indexing by a mask.

A profile's log is called after each task, where another thread could run, so it stands for one.
"""

import contextlib
import contextvars
import itertools

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import LARGE, assert_same, isolated

DATA = np.arange(LARGE)


@contextlib.contextmanager
def after_tasks(count, action, *arguments):
    calls = itertools.count(1)

    def log(*_):
        if next(calls) == count:
            contextvars.Context().run(action, *arguments)

    token = _core.settings.set(_core.Settings(log=log))
    try:
        yield
    finally:
        _core.settings.reset(token)
    assert next(calls) > count


@pytest.mark.parametrize("part", [slice(None), slice(1, None), 0], ids=["whole", "part", "one"])
@isolated
def test_a_selection_is_by_the_old_mask_or_the_new_and_then_by_the_new(part, host):
    old = DATA % 3 == 0
    new = old.copy()
    new[part] = False

    for tasks in (1, 2):
        x, mask = vcl.asarray(DATA), vcl.asarray(old)
        with after_tasks(tasks, mask.__setitem__, part, False):
            selected = np.asarray(x[mask])
        assert any(np.array_equal(selected, DATA[each]) for each in (old, new))
        assert_same(x[mask], DATA[new])


@isolated
def test_writes_by_masks_that_do_not_meet_both_arrive(host):
    x, odd, even = vcl.asarray(DATA), vcl.asarray(DATA % 2 == 1), vcl.asarray(DATA % 2 == 0)
    reader = x + 1
    with after_tasks(1, x.__setitem__, odd, -1):
        x[:9000][even[:9000]] = -2
    expected = np.where(DATA % 2, -1, DATA)
    expected[:9000:2] = -2
    assert_same([x, reader], [expected, DATA + 1])
