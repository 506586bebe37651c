"""What ends fusion and what does not, and when code goes back to being plain Python."""

import collections
import dataclasses
import math
import random
import sys
import time
import types

import numpy as np
import pytest

import pyvcl as vcl

from .compare import N, check, foreign, native_tasks, numbers, observe

pytestmark = pytest.mark.usefixtures("host")

Pair = collections.namedtuple("Pair", "u v")
library = foreign("lambda: None")


@dataclasses.dataclass(frozen=True)
class State:
    u: np.ndarray


def profile_of(function, *args):
    with vcl.profile() as profile:
        vcl.accelerate(function)(*args)
    return profile


def stored(b, holder):
    holder.u = b
    b, holder.u = holder.u, None
    return b


def in_a_block(b, holder):
    with np.errstate(divide="ignore"):
        import numpy

        return numpy.asarray(b)


np.random.rand()  # The first use imports a module, which is a barrier.
ORDERED = collections.OrderedDict(k=2)
HARMLESS = {
    "ordered dict": lambda b, _: sum(b * k for k in ORDERED.values()),
    "attribute": stored,
    "containers": lambda b, _: {"k": [(b,)]}.get("k")[0][0],
    "named tuple": lambda b, _: Pair(b, 1).u,
    "dataclass": lambda b, _: State(b).u,
    "facts": lambda b, _: b if len(b) and b.shape[0] and b.dtype == float and np.ndim(b) else 0,
    "types": lambda b, _: b if isinstance(b, np.ndarray) and type(b) is np.ndarray else 0,
    "numbers": lambda b, _: b * max(abs(-1), math.sqrt(4), float(np.sqrt(2.0)), round(2.5)),
    "small arrays": lambda b, _: b * np.array([1.0, 2.0]).sum() * np.linalg.det(np.eye(2)),
    "random numbers": lambda b, _: b * np.random.rand() * random.random() * random.uniform(1, 2),
    "print": lambda b, _: print(f"{len(b):4d}", "%.1f" % 2.0, flush=True) or b,  # noqa: UP031
    "loops": lambda b, _: [x for _, (x, _) in enumerate(zip([b], range(1), strict=True))][0],  # noqa: RUF015
    "sum": lambda b, _: sum(b * k for k in (1, 2)),
    "errstate and import": in_a_block,
}


@pytest.mark.parametrize("name", HARMLESS)
def test_these_do_not_end_fusion(name):
    def body(a, between, holder):
        return (between(a * 2, holder) + 1).sum()

    profile = profile_of(body, numbers(), HARMLESS[name], types.SimpleNamespace())
    assert (len(profile.tasks), [each for each in profile.barriers if each.bytes]) == (1, [])


def test_arrays_are_reached_wherever_they_come_from():
    holder = types.SimpleNamespace(u=numbers())

    def body():
        made = np.zeros(N) + np.arange(N) * np.linspace(0, 1, N)
        return (made * holder.u + TABLE).sum()

    assert [task.bytes // (8 * N) for task in profile_of(body).tasks] == [2]


TABLE = numbers()


def test_a_barrier_leaves_local_values_pending():
    def body(holder):
        local, holder.u = np.arange(N) * 2, np.arange(N) * 3
        library()
        return local.sum()

    profile = profile_of(body, types.SimpleNamespace())
    assert [(each.cause, each.bytes) for each in profile.barriers] == [("<lambda>", 8 * N)]


def test_a_clock_times_the_work_before_it():
    def body(a, profile):
        b = a * 2
        time.perf_counter()
        return len(profile.tasks), b

    with vcl.profile() as profile:
        assert vcl.accelerate(body)(numbers(), profile)[0] == 1


def test_small_arrays_are_numpys_unless_they_imply_large_work():
    a = np.arange(1000.0)
    assert profile_of(lambda a: np.sin(a * 2).sum(), a).tasks == []
    outer = profile_of(lambda a: np.abs(a[:, None] - a).sum(axis=1), a)
    assert [task.bytes < 100_000 for task in outer.tasks] == [True]


def has_hooks():
    return any(type(x).__name__ == "Site" for x in sys._getframe(1).f_code.co_consts)


def test_a_function_without_large_arrays_goes_back_to_its_own_code():
    @vcl.accelerate
    def function(a, unused):
        return has_hooks(), a + 1

    small, large = np.ones(4), numbers()
    hooked = [function(small, large)[0] for _ in range(5000)]
    assert hooked[0] and sum(hooked) < 80
    with vcl.profile() as profile:
        function(np.ones(4 * N), None)
    assert native_tasks(profile)


def test_it_is_tried_again_now_and_then():
    holder = types.SimpleNamespace(u=np.ones(4))
    function = vcl.accelerate(lambda: (has_hooks(), holder.u + 1))
    for _ in range(100):
        function()
    holder.u = numbers()
    hooked = [function()[0] for _ in range(60)]
    assert all(hooked[-20:])


def count_hooked_calls(body):
    """A callee that is called from hooks has hooks, for as long as it seems to have large work."""
    hooked = []

    def note(a):
        hooked.append(has_hooks())
        return a

    vcl.accelerate(body)(note)
    return sum(hooked)


def quiet_for(note):
    for i in range(5000):
        note(i)


def quiet_while(note):
    i = 0
    while i < 5000:
        i += note(1)


@pytest.mark.parametrize(
    "body",
    [
        quiet_for,
        quiet_while,
        lambda note: [note(i) for i in range(5000)],
        lambda note: {i: note(i) for i in range(5000)},
        lambda note: sum(note(i) for i in range(5000)),
    ],
    ids=["for", "while", "list", "dict", "sum"],
)
def test_a_quiet_loop_goes_back_to_its_own_code(body):
    assert count_hooked_calls(body) <= 32


def test_a_loop_with_large_work_keeps_its_hooks_beside_a_quiet_one():
    def body(a):
        for _ in range(100):
            for _ in range(3000):
                pass
            (a * 2).sum()

    assert len(profile_of(body, numbers()).tasks) == 100


def test_a_loop_that_was_quiet_is_tried_with_its_next_arrays():
    def body():
        for n in (10, N):
            a = np.ones(n)
            for _ in range(100):
                (a * 2).sum()

    assert len(profile_of(body).tasks) >= 100


def test_a_dropped_product_is_not_computed_but_its_operands_warn():
    def program(a):
        with np.errstate(invalid="ignore"):  # NumPy's product would add a warning.
            (1 / a) @ a.T
        return (a + 1).sum()

    profile = check(program, lambda: numbers(300 * 300).reshape(300, 300))
    assert "matmul" not in [task.kind for task in profile.tasks]


def test_dropping_a_matrix_that_was_squared_many_times_comes_to_an_end():
    def program(a):
        for _ in range(50):
            a = a @ a

    check(program, lambda: np.eye(200), native=False)


def test_a_product_that_fuses_adds_no_warning():
    def program(a, v):
        b = a * 1e200
        return np.isinf(b @ v), np.isinf(np.dot(v, b))

    arguments = np.ones((300, 300)), np.full(300, 1e200)
    allowed = observe(program, *arguments).warnings
    assert set(observe(vcl.accelerate(program), *arguments).warnings) <= set(allowed)


def test_a_small_call_of_numpys_does_not_store_large_named_temporaries(host):
    def wave(u, steps):
        for step in range(steps):
            left, right = np.roll(u, 1), np.roll(u, -1)
            u = left + right
            u[0] = 0
            u[1] = np.sin(step)
        return u

    u = np.ones(2**23)
    with vcl.profile() as profile:
        vcl.accelerate(wave)(u, 6)
    assert sum(task.bytes > u.nbytes for task in profile.tasks) <= 7
