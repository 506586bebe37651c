"""A few operations that come again go to NumPy if that is quicker, and nobody can tell."""

import numpy as np

import pyvcl as vcl
from pyvcl import _core
from support import isolated

from .compare import native_tasks, numbers, observe


def arguments():
    return numbers(20_000), numbers(20_000)[::-1].copy()


def call_until_numpy_leads(function):
    """By the fake clock, the engine is the slower for having to finish its work."""
    _core.fake_clock(20e-6)
    expected, accelerated = observe(function, *arguments()), vcl.accelerate(function)
    in_engine = []
    while len(in_engine) < 12 or any(in_engine[-12:]):
        assert len(in_engine) < 2000
        before = _core.counters()["takes"]
        assert observe(accelerated, *arguments()) == expected
        in_engine.append(_core.counters()["takes"] > before)
    assert in_engine[0]
    return accelerated


@isolated
def test_values_orders_and_warnings_are_the_same_on_either_side():
    call_until_numpy_leads(lambda a, b: a / b)
    call_until_numpy_leads(lambda a, b: a.reshape(100, -1).T * -0.0)
    call_until_numpy_leads(lambda a, b: np.concatenate([a, b]))
    call_until_numpy_leads(lambda a, b: np.where(a > 0, a, b))


@isolated
def test_a_forced_device_ends_a_burst_that_was_cut_short():
    def choose(a, b):
        m = a > 0
        return m if b is None else np.where(m, a, b)

    accelerated = call_until_numpy_leads(choose)
    a, b = arguments()
    accelerated(a, None)
    with vcl.use(device="host"), vcl.profile() as profile:
        vcl.accelerate(lambda: a + b)()
    assert native_tasks(profile)
