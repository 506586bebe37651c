"""A mask is overwritten while its positions are being found.

A profile's log is called after each task, where another thread could run, so it stands for one.
"""

import contextvars
import itertools

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import LARGE, assert_same

DATA = np.arange(LARGE)


@pytest.mark.parametrize("part", [slice(None), slice(1, None), 0], ids=["whole", "part", "one"])
def test_a_selection_is_by_the_old_mask_or_the_new_and_then_by_the_new(part, host):
    old = DATA % 3 == 0
    new = old.copy()
    new[part] = False

    def select(x, mask, after_tasks):
        calls = itertools.count()

        def log(*_):
            if next(calls) == after_tasks:
                contextvars.Context().run(mask.__setitem__, part, False)

        _core.settings.set(_core.Settings(log=log))
        return x[mask]

    for after_tasks in (0, 1):
        x, mask = vcl.asarray(DATA), vcl.asarray(old)
        selected = np.asarray(contextvars.copy_context().run(select, x, mask, after_tasks))
        assert any(np.array_equal(selected, DATA[each]) for each in (old, new))
        assert_same(x[mask], DATA[new])
