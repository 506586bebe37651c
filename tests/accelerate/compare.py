"""Runs a program plain and accelerated, and compares all that a program could notice."""

import contextlib
import threading
import traceback
import types
import warnings
from typing import NamedTuple

import numpy as np

import pyvcl as vcl
from pyvcl import _core

# Large enough for the engine, and for a write to most of an array to move its contents.
N = 70_001


def foreign(source, **namespace):
    """A lambda that pyvcl cannot see into, as a library's function would be."""
    return eval(compile(source, "<library>", "eval"), {"np": np, **namespace})


def numbers(n=N, dtype="float64"):
    """Small whole numbers, whose sums are exact in any order."""
    return (np.arange(n) * 7 % 23 - 5).astype(dtype)


@contextlib.contextmanager
def other_thread():
    """While another thread exists, borrowed memory may be partly its own."""
    done = threading.Event()
    thread = threading.Thread(target=done.wait)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@contextlib.contextmanager
def large_size(size):
    _core.large_size(size)
    try:
        yield
    finally:
        _core.large_size()


class _Description:
    """A value as plain data, with what is the same object as what, and what shares memory."""

    def __init__(self):
        self.seen, self.arrays = {}, []

    def of(self, x):
        if isinstance(x, np.generic):
            return type(x).__name__, repr(x)
        if not isinstance(x, np.ndarray | list | tuple | dict | types.SimpleNamespace):
            return type(x).__name__, repr(x) if type(x).__module__ == "builtins" else None
        if id(x) in self.seen and not isinstance(x, tuple):
            return "again", self.seen[id(x)][0]
        self.seen[id(x)] = len(self.seen), x
        if isinstance(x, np.ndarray):
            return self.of_array(x)
        items = vars(x) if isinstance(x, types.SimpleNamespace) else x
        return type(x).__name__, [
            *map(self.of, items.items() if isinstance(items, dict) else items)
        ]

    def of_array(self, x):
        shared = [i for i, other in enumerate(self.arrays) if np.may_share_memory(x, other)]
        self.arrays.append(x)
        strides = [stride for stride, length in zip(x.strides, x.shape, strict=True) if length > 1]
        values = np.where(x != x, np.nan, x) if x.dtype.kind in "fc" else x
        digest = repr(x.tolist()) if x.size < 8 or x.dtype.hasobject else hash(values.tobytes())
        return type(x), x.dtype, x.shape, x.size and strides, x.flags.writeable, shared, digest


class Outcome(NamedTuple):
    has_raised: bool
    values: object
    warnings: list


def observe(function, *arguments):
    """What a call gives or raises, and where; what it leaves in its arguments; and its warnings."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            has_raised, result = False, function(*arguments)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)[1:]
            places = [(f.name, f.lineno, f.colno, f.end_colno) for f in frames]
            has_raised, result = True, (type(error).__name__, str(error), places)
    said = sorted((w.category.__name__, str(w.message), w.filename, w.lineno) for w in caught)
    return Outcome(has_raised, _Description().of([result, *arguments]), said)


def check(function, *makers, native=True, raises=False):
    """`makers` give the arguments. Returns the profile of an accelerated call."""
    __tracebackhide__ = True
    expected = observe(function, *(make() for make in makers))
    assert expected.has_raised == raises, expected
    for setting in (contextlib.nullcontext, other_thread):
        with setting():
            assert observe(vcl.accelerate(function), *(make() for make in makers)) == expected
    with vcl.profile() as profile:
        assert observe(vcl.accelerate(function), *(make() for make in makers)) == expected
    if native:
        assert native_tasks(profile), "the engine did nothing"
    return profile


def native_tasks(profile):
    return [task for task in profile.tasks if task.worker != "numpy" and task.kind != "transfer"]
