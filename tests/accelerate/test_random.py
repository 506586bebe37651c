"""Random numbers under `accelerate` are NumPy's, and leave the generator as NumPy would."""

import functools
import threading

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl._core import NUMPY_RELEASE
from pyvcl._random import draws
from support import isolated

from .compare import N, check, native_tasks, numbers


def state_of(generator):
    if isinstance(generator, np.random.Generator):
        return repr(generator.bit_generator.state)
    return [np.asarray(part).tolist() for part in generator.get_state()]


def modern():
    return np.random.default_rng(5)


def legacy():
    return np.random.RandomState(5)


def count_draws(profile):
    """Those that are made whole. PCG64's uniforms are steps of other tasks."""
    return sum(task.kind == "random" for task in profile.tasks)


def test_a_generators_large_draws_are_native():
    def program(rng):
        drawn = [rng.random(N), rng.random((7, N), np.float32), rng.uniform(-1, 2.5, size=N)]
        drawn += [rng.integers(9, size=N), rng.standard_normal([N, 2]), rng.random(), rng.random(3)]
        drawn += [rng.normal(scale=0.1, size=N), rng.integers(-3, 3, N, "int8", endpoint=True)]
        return drawn, [(x.base, x.flags.owndata) for x in drawn[:5]], state_of(rng)

    profile = check(program, modern)
    assert count_draws(profile) == 4 and len(native_tasks(profile)) == 7


def test_the_legacy_functions_are_native():
    def program():
        np.random.seed(3)
        drawn = [np.random.rand(300, 300), np.random.randn(N), np.random.random(N)]
        drawn += [np.random.normal(1, 2, N), np.random.randn(), np.random.uniform(2, 3, (N, 1))]
        drawn += [np.random.randint(-5, 6, N), np.random.standard_normal(N), np.random.rand()]
        return drawn, state_of(np.random)

    assert count_draws(check(program)) == 7


def test_a_device_makes_uniforms_and_normals(opencl):
    def program(rng):
        drawn = [rng.uniform(1, 2.3, (300, 301)), rng.normal(1, 2, N), rng.normal(size=(N, 2))]
        flags = [(x.base, x.flags.owndata) for x in drawn]
        drawn[1][::2] = 0
        drawn[2] += 1
        return drawn, flags, state_of(rng)

    with vcl.use(device=opencl):
        tasks = check(program, modern).tasks
    assert [task.device for task in tasks if task.kind == "random"] == [opencl] * 2
    assert {task.device for task in tasks if task.kind == "map"} == {opencl}


def test_uniforms_that_are_read_once_are_never_stored(device):
    def program(rng):
        inside = np.count_nonzero(rng.random(N) ** 2 + rng.uniform(-1, 1, N) ** 2 < 1)
        return inside, np.max(rng.random(N, "float32") * 2), state_of(rng)

    tasks = native_tasks(check(program, modern))
    assert [(task.kind, task.device) for task in tasks] == [("reduce", device)] * 2
    # Before 2.3, NumPy's count is a Python integer, which is wanted while the mask still exists.
    assert tasks[1].bytes < N and tasks[0].bytes < (N if NUMPY_RELEASE >= 3 else 2 * N)


def test_draws_are_used_and_written_like_any_array():
    def program(rng, a):
        x, y = rng.random(N, "float32"), rng.integers(0, N, N)
        x[::2] = 0
        rng.shuffle(y)
        return (x < 0.5).sum(), a[y] + x, functools.partial(rng.normal, size=N)(1), state_of(rng)

    check(program, modern, numbers)


def test_other_draws_are_numpys():
    class Own(np.random.Generator):
        pass

    def program(rng, old, a):
        out = np.zeros(N)
        drawn = [rng.random(out=out) is out, rng.normal(a * 2, 1, N), rng.uniform(0, np.abs(a) + 1)]
        drawn += [rng.integers(4, 5, N), rng.integers(0, 2, N, bool), rng.integers(0, 9, N, "q")]
        drawn += [rng.integers(1e3, size=N), rng.normal(np.nan, np.inf, N), rng.random((N, 0))]
        drawn += [rng.integers(0, 10**9), old.randint(0, 2**40, N), old.uniform(2, 1, N)]
        drawn += [old.randint(0, 9, N, "int8"), Own(np.random.PCG64(1)).random(N)]
        for bits in (np.random.PCG64DXSM, np.random.MT19937, np.random.Philox):
            drawn.append(np.random.Generator(bits(1)).random(N))
        drawn.append(np.random.RandomState(np.random.PCG64(1)).rand(N))
        return drawn, drawn[5].dtype.char, out, state_of(rng), state_of(old)

    assert count_draws(check(program, modern, legacy, numbers, native=False)) == 0


@pytest.mark.parametrize(
    "mistake",
    [
        lambda rng: rng.random(-N),
        lambda rng: rng.random(float(N)),
        lambda rng: rng.random((True, N)),
        lambda rng: rng.random(N, int),
        lambda rng: rng.random(N, ">f8"),
        lambda rng: rng.random(N, size=N),
        lambda rng: rng.random(2**39),
        lambda rng: rng.random((2**40, 2**40)),
        lambda rng: rng.normal(0, -1, N),
        lambda rng: rng.normal(0, -0.0, N),
        lambda rng: rng.normal(10**400, 1, N),
        lambda rng: rng.uniform(-1e308, 1e308, N),
        lambda rng: rng.uniform(1, 0, N),
        lambda rng: rng.integers(3, 3, N),
        lambda rng: rng.integers(0, 257, N, np.uint8),
        lambda rng: rng.integers(0, 9, N, None),
        lambda rng: rng.random(N, device="host"),
        lambda rng: np.random.rand((N, 2)),
    ],
)
def test_a_mistake_raises_numpys_error_and_draws_nothing(mistake):
    rng = modern()
    check(mistake, lambda: rng, native=False, raises=True)
    assert state_of(rng) == state_of(modern())


def test_a_numpy_with_other_streams_keeps_its_draws(monkeypatch):
    def misread(size):
        request, shape = draws.requests.random(size)
        return request._replace(scale=2.0), shape

    def program(rng):
        return rng.random(N), state_of(rng)

    monkeypatch.setitem(draws.READERS, np.random.Generator.random, (misread, "first"))
    monkeypatch.setattr(draws, "_agrees", draws._agrees.__wrapped__)
    assert native_tasks(check(program, modern, native=False)) == []


@pytest.mark.parametrize("name", ["standard_normal", "random"])
@pytest.mark.parametrize("make", [modern, legacy])
def test_threads_that_share_a_generator_get_whole_draws(make, name):
    def work(generator, drawn):
        for _ in range(6):
            drawn.append(getattr(generator, name)(N).tobytes())

    shared, alone, drawn, expected = make(), make(), [], []
    workers = [work, vcl.accelerate(work), vcl.accelerate(work)]
    threads = [threading.Thread(target=each, args=(shared, drawn)) for each in workers]
    for thread in threads:
        thread.start()
        work(alone, expected)
    for thread in threads:
        thread.join()
    assert sorted(drawn) == sorted(expected) and state_of(shared) == state_of(alone)


@isolated
def test_a_signal_handler_may_draw_from_the_same_generator(device):
    import signal

    rng, own = vcl.random.default_rng(1), []
    signal.signal(signal.SIGALRM, lambda *_: own.append(np.random.Generator.random(rng)))
    signal.setitimer(signal.ITIMER_REAL, 5e-4, 5e-4)
    drawn = [rng.random(N) for _ in range(30)]
    signal.setitimer(signal.ITIMER_REAL, 0)
    ours = np.concatenate([own, *map(np.asarray, drawn)])
    assert np.array_equal(np.sort(ours), np.sort(np.random.default_rng(1).random(ours.size)))
