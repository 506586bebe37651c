"""Code that Python runs from no hook, and scopes and literals that the rewriting could change."""

import abc
import ast
import ctypes
import gc
import io
import marshal
import sys
import types
import warnings
import weakref
from multiprocessing.shared_memory import SharedMemory

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl._accelerate import source

from .compare import N, check, foreign, numbers


class Scratch:
    def __init__(self, array, log):
        self.array, self.log = array, log

    def __del__(self):
        self.log.append(self.array[:3].tolist())
        self.array[:] = -1


def a_finaliser_sees_earlier_writes_and_changes_no_earlier_result(a):
    log = []
    scratch = Scratch(a, log)
    b = a * 2
    scratch.array += 100
    del scratch
    return b, log


def a_weakly_held_array_dies_on_time(a):
    b, log = foreign("lambda: np.ones(50_000)")(), []
    weakref.finalize(b, log.append, "dead")
    c = b + 1
    del b
    log.append("after")
    return c, log


def a_streams_own_flush_sees_earlier_writes(a):
    log = []

    class Stream(io.StringIO):
        def flush(self):
            log.append(a.sum())

    stream = Stream()
    a += 1
    print("x", file=stream, flush=True)
    return log[:1]


def a_subclass_hook_sees_earlier_writes(a):
    class Positive(abc.ABC):  # noqa: B024
        @classmethod
        def __subclasshook__(cls, other):
            return bool(a[0] > 0)

    a += 100
    return isinstance(1, Positive)


def closures_share_a_comprehensions_variable(a):
    makers = [lambda: i for i in range(100)]  # noqa: B023
    rows = list((i * k for k in range(2)) for i in range(100))  # noqa: C400
    return [make() for make in makers], [list(row) for row in rows], a + 1


def a_set_of_constants_is_visited_in_pythons_order(a):
    seen = [n for n in {64, 32, 0, 8, 16, 24, 40}]  # noqa: C416
    for n in {64, 32, 0, 8, 16, 24, -40}:
        seen.append(n)
    return seen, tuple(n for n in {64, 32, 0, 8, 16, 24, 40}), a + 1


def a_result_too_large_for_memory_raises_at_its_statement(a):
    b = np.broadcast_to((a + 1)[:1], 2**28)  # Its square is beyond any address space.
    try:
        d = b[:, None] - b
    except MemoryError:
        d = None
    return d


def a_filter_may_name_only_the_operation(a):
    warnings.filterwarnings("error", message=".*log")
    try:
        b = np.log(a * 0)
    except RuntimeWarning:
        b = None
    return b


PROGRAMS = [each for name, each in list(globals().items()) if name.startswith(("a_", "closures"))]


def test_parsing_survives_another_parse_in_the_middle_of_it():
    """A collection lets other threads run, and Python 3.11.7 then loses count of its depth."""
    nested = []

    def interrupt(phase, details):
        if not nested and sys._getframe(1).f_code is source.compile_quietly.__code__:
            nested.append(ast.parse("1"))

    gc.callbacks.append(interrupt)
    try:
        tree = source.parse("x = [1, 2]\n" * 3000)
    finally:
        gc.callbacks.remove(interrupt)
    assert len(tree.body) == 3000


def test_a_set_from_cached_bytecode_keeps_that_order():
    code = marshal.loads(marshal.dumps(a_set_of_constants_is_visited_in_pythons_order.__code__))
    check(types.FunctionType(code, globals()), numbers)


@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_it_is_the_same_program(function):
    check(function, numbers)


def test_shared_memory_is_read_before_it_is_unmapped():
    attach = foreign(
        "lambda name: [block := SharedMemory(name), np.ndarray(N, buffer=block.buf)]",
        SharedMemory=SharedMemory,
        N=N,
    )

    @vcl.accelerate
    def read(name):
        both = attach(name)
        copy = both[1].copy()
        del both
        return copy

    owner = SharedMemory(create=True, size=8 * N)
    try:
        np.ndarray(N, buffer=owner.buf)[:] = numbers()
        assert np.array_equal(read(owner.name), numbers())
    finally:
        owner.close()
        owner.unlink()


def test_a_c_librarys_memory_is_read_before_its_owner_goes():
    def allocate():
        memory = (ctypes.c_double * N)(*numbers())
        view = np.ctypeslib.as_array(ctypes.cast(memory, ctypes.POINTER(ctypes.c_double)), (N,))
        owner = io.StringIO()
        weakref.finalize(owner, ctypes.memset, memory, 0, 8 * N)
        return [owner, view]

    @vcl.accelerate
    def read(both):
        copy = both[1].copy()
        both.clear()
        return copy

    assert np.array_equal(read(allocate()), numbers())
