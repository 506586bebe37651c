"""Borrowed memory: threads that share it, files that map it, and how long it is kept."""

import threading
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import assert_same, isolated

from .compare import N, check, native_tasks, numbers, other_thread


def test_threads_fill_disjoint_masks(device):
    @vcl.accelerate
    def fill(out, labels, j):
        for _ in range(5):
            out[labels == j] = j + 1

    labels, out = np.arange(8 * N) % 4, np.zeros(8 * N)

    def work(j):
        with vcl.use(device=device):
            fill(out, labels, j)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert_same(out, labels + 1.0)


class Meanwhile:
    """Runs an action in another thread, at a moment when accelerated code has passed no barrier:
    dropping the object calls its finaliser, which is no call of the program's."""

    def __init__(self, action):
        self.action = action

    def __del__(self):
        thread = threading.Thread(target=self.action)
        thread.start()
        thread.join()


@pytest.mark.parametrize("steps", [1, 6], ids=["in place", "on a snapshot"])
def test_elements_that_the_program_does_not_write_are_anothers_to_write(steps, device):
    def relax(u, triggers):
        for _ in range(steps):
            u[1:-1] = u[2:] + u[:-2]
            u[u == 12345] = 0
        triggers.clear()

    ours, expected = np.zeros(N), np.zeros(N)
    ours[5] = expected[5] = 1
    relax(expected, [])
    expected[-1] = 7
    with other_thread():
        vcl.accelerate(relax)(ours, [Meanwhile(lambda: ours.__setitem__(-1, 7))])
    assert_same(ours, expected)


def test_another_thread_sees_only_what_the_program_computed(device):
    uses = [np.sum, lambda u: u[3], lambda u: (1 + u)[3], lambda u: memoryview(u)[3], len]
    uses += [lambda u: isinstance(u, np.ndarray), lambda u: np.negative(u, out=u)[3], repr]

    def body(a, state, triggers):
        while triggers:
            state["u"] = a * 2
            triggers.pop()
            a = state["u"][::-1] + 1
        return a

    def run(function):
        state, seen = {}, []
        triggers = [Meanwhile(lambda use=use: seen.append(use(state["u"]))) for use in uses]
        return function(numbers(), state, triggers), seen

    (ours, seen), (expected, wanted) = run(vcl.accelerate(body)), run(body)
    assert_same(ours, expected)
    assert seen == wanted and len(seen) == len(uses)


def test_a_memmap_is_accelerated(tmp_path):
    def make():
        mapped = np.memmap(tmp_path / "data", "float64", "w+", shape=N)
        mapped[:] = numbers()
        return mapped

    def body(m):
        again = np.memmap(m.filename, "float64", "r")
        before = again * 2 + 1
        m *= 2
        between = again + 0
        m[1:] = m[:-1] - 1
        return before, between, again.sum(), np.fromfile(m.filename), type(m[1:]), type(m.copy())

    assert len(native_tasks(check(body, make))) >= 4


@pytest.mark.parametrize(
    "array",
    [
        np.full(N, "a"),
        np.zeros(N, "datetime64[Y]"),
        np.full(N, None),
        np.ones(N, "float16"),
        np.ones(N, "longlong"),
        np.ones(8 * N + 1, "uint8")[1:].view("float64"),
        np.ma.masked_array(np.ones(N), np.arange(N) % 2),
        np.ones(N).view(np.recarray),
    ],
    ids=lambda array: f"{type(array).__name__}-{array.dtype.char}",
)
def test_what_the_engine_cannot_hold_is_numpys(array):
    def body(a):
        return (a == a).sum(), np.concatenate([a, a]).dtype.char, type(a.copy()), a is array

    check(body, lambda: array, native=False)


def test_neither_arguments_nor_results_are_copied(host):
    a = numbers()
    before = _core.counters()["takes"]
    vcl.accelerate(lambda a: a * 2 + 1)(a)
    assert _core.counters()["takes"] == before + 1

    @vcl.accelerate
    def update(a):
        a += 1
        a *= 2

    update(a)
    assert _core.counters()["takes"] == before + 1


def test_arrays_that_the_program_drops_are_not_kept(host):
    @vcl.accelerate
    def walk(rng):
        position = np.zeros(N)
        for _ in range(300):
            position += rng.normal(size=N)
        return position

    tracemalloc.start()
    walk(np.random.default_rng(0))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 30 * 8 * N


def test_zeros_that_are_hardly_used_are_not_filled(host):
    @vcl.accelerate
    def sparse_table():
        untouched, table = np.zeros((3000, 3000)), np.zeros((3000, 3000))
        table[5] = 1
        return untouched, table

    with vcl.profile() as profile:
        untouched, table = sparse_table()
    assert (untouched.sum(), table.sum()) == (0, 3000)
    assert sum(task.bytes for task in profile.tasks) < 10**6


def test_an_array_that_could_never_be_stored_raises_at_once():
    def body():
        try:
            np.zeros(10**15)
        except MemoryError:
            return "refused"

    assert vcl.accelerate(body)() == "refused"


@isolated
def test_state_passed_round_many_times_leaves_nothing_behind():
    @vcl.accelerate
    def step(u):
        u = np.asarray(u)
        u += 1
        return u.T[:]

    for size, count in ((4, 100_000), (10_000, 3000)):
        first = u = np.zeros(size)
        for _ in range(count):
            u = step(u)
        assert u.base is first and u[0] == count
    assert _core.counters()["nodes"] == _core.counters()["live_bytes"] == 0
