"""Loops that threads share, and what runs beside a compiled loop."""

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import run_python

from .watch import check


def count_shared():
    return _core.counters()["shared_loops"]


def rows(out, source, shift, stop):
    for i in range(len(out)):
        x = source[i - shift, 0]
        for j in range(20_000):
            x = x * 0.999 + j % 7
        out[i, 1 // (i != stop)] = x
    return i, x


def chain(out):
    for i in range(len(out)):
        x = out[i - 1, 1]
        for j in range(20_000):
            x = x * 0.999 + j % 7
        out[i, 1] = x


def table():
    return np.arange(32.0).reshape(16, 2)


@pytest.fixture
def two_threads():
    with vcl.use(threads=2):
        yield


@pytest.mark.parametrize("stop", [-1, 11])
def test_independent_iterations_are_shared_and_give_the_same_bits(two_threads, stop):
    before = count_shared()
    check(rows, lambda: [table(), table(), 1, stop], raises=stop > 0)
    assert count_shared() > before


def test_iterations_that_depend_on_each_other_are_not_shared(two_threads):
    def overlapping():
        out = table()
        return out, out[:, ::-1], 1, -1

    before = count_shared()
    check(chain, lambda: [table()])
    check(rows, overlapping)
    assert count_shared() == before


# None of these loops ends unless something else gets its turn.
ENDLESS = """
import os, signal, threading, time
import numpy as np, pyvcl as vcl
from loops.watch import eagerly, loops_in

def beside(function, act):
    progress = np.zeros(1)
    def wait_and_act():
        while progress[0] < 5e6:  # Far more than Python would get to.
            time.sleep(0.001)
        act()
    threading.Thread(target=wait_and_act, daemon=True).start()
    with eagerly(), vcl.profile() as profile:
        result = vcl.accelerate(function)(progress)
    assert loops_in(profile)
    return result

def interrupted(progress):
    try:
        for i in range(2):
            for j in range(2**60):
                progress[0] = j
    except KeyboardInterrupt:
        return i, j - progress[0]

assert beside(interrupted, lambda: os.kill(os.getpid(), signal.SIGINT)) == (0, 0)

def waiting_inside(progress):
    for i in range(2):
        while is_running:
            progress[0] += 1
    return i

def stop(*_):
    global is_running
    is_running = False

is_running = True
assert beside(waiting_inside, stop) == 1

def assigning_too(progress):
    global is_running
    while is_running:
        progress[0] += 1
        if progress[0] < 0:
            is_running = False

is_running = True
signal.signal(signal.SIGUSR1, stop)
beside(assigning_too, lambda: os.kill(os.getpid(), signal.SIGUSR1))
"""


UNEVEN = """
import signal, numpy as np, pyvcl as vcl

vcl._core.compile_loops_eagerly(True)

@vcl.accelerate
def count(out, lengths):
    for i in range(len(out)):
        state = 1
        for _ in range(lengths[i]):
            state = state * 75 % 65537
        out[i] = state

signal.signal(signal.SIGALRM, signal.default_int_handler)
count(np.zeros(16), np.full(16, 10**6))
for endless in (3, 9, 15):
    lengths = np.full(16, 10**6)
    lengths[endless] = 2**60
    signal.setitimer(signal.ITIMER_REAL, 0.2)
    try:
        count(np.zeros(16), lengths)
    except KeyboardInterrupt:
        continue
    raise AssertionError
"""


def test_ctrl_c_reaches_an_iteration_on_any_thread():
    run_python(UNEVEN)


def test_ctrl_c_handlers_and_other_threads_get_their_turn():
    run_python(ENDLESS)
