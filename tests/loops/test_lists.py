"""A compiled loop appends numbers to lists as Python does."""

import os
import signal
import threading
import types

import numpy as np
import pytest

import pyvcl as vcl
from support import isolated

from .watch import check, compare, eagerly, reasons_in


def test_numbers_keep_their_types_and_their_order():
    def note(state, x):
        state.seen.append(x)

    def run(a, state):
        found, same, total = [], state.seen, 0
        for i in range(2500):
            found.append(total)
            total += a[i % 4] if i % 7 else 1
            if i % 3 == 0:
                note(state, np.int8(i % 100))
                same.append(i > 9)
            (found, same)[i % 2].append(i * 1j)
        return repr((found, same))

    check(run, lambda: [np.arange(4, dtype="float32"), types.SimpleNamespace(seen=[None])])


def test_a_statement_that_python_takes_again_appends_once():
    def run(found):
        for i in range(60):
            found.append(i)
            found.append(i % 5 * 2**62)

    assert check(run, lambda: [[]]) > 9


def test_an_exception_leaves_what_came_before():
    def run(found, a):
        for i in range(9):
            found.append(a[i])

    compare(run, lambda: [[], np.arange(5)], raises=True)


def test_a_list_that_is_read_too_stays_in_python():
    def run(read, grown):
        for _ in range(9):
            grown.append(read[-1] + 1)
        return grown

    def extend(x):
        for _ in range(9):
            x.append(x[-1] + 1)

    check(run, lambda: [[1], []])
    compare(run, lambda: [[1]] * 2)
    assert "both reads and appends" in reasons_in(compare(extend, lambda: [[1]]))[0]


@isolated
def test_a_signal_handler_sees_every_number_so_far():
    found, counts, seen = [], np.zeros(1, "int64"), []

    @vcl.accelerate
    def run(found, counts, steps):
        for i in range(steps):
            if i % 100_000 == 0:
                found.append(i)
                counts[0] += 1

    def handle(*_):
        seen.append(counts[0] - len(found))
        raise TimeoutError

    signal.signal(signal.SIGUSR1, handle)
    with eagerly():
        run(found, counts, 1)
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGUSR1)).start()
        with pytest.raises(TimeoutError):
            run(found, counts, 10**13)
    assert seen == [0] and len(found) > 2


def test_a_nan_keeps_its_identity():
    def appending():
        found = []
        for i in range(9):
            found.append(np.nan if i % 2 else np.nan * i)
        return found.count(np.nan)

    def keeping(a):
        for i in range(9):
            a[i] = last = 1.0 if i % 2 else np.nan
        return last is np.nan

    assert "NaN" in reasons_in(compare(appending))[0]
    check(keeping, lambda: [np.zeros(9)])
