"""A compiled loop draws NumPy's random numbers, and leaves its generator in NumPy's state."""

import os
import signal
import threading
import time

import numpy as np
import pytest
from numpy.random import rand

import pyvcl as vcl
from support import isolated

from .watch import check, compare, eagerly, loops_in, reasons_in

MAKERS = pytest.mark.parametrize("make", [np.random.default_rng, np.random.RandomState])


def following(rng):
    return rng.normal(size=3), rng.choice(9, 3), rng.random()


@MAKERS
def test_each_distribution(make):
    def run(out, levels):
        rng = make(3)
        for i in range(len(out)):
            u, n, picked = rng.random(), rng.standard_normal(), rng.choice([-1, 1])
            out[i, 0] = rng.uniform(-i, 2.5) + rng.normal(1, scale=i) * rng.exponential(0.5)
            out[i, 1:3] = rng.normal(size=2) + rng.random(2) * rng.choice(levels)
            pair = rng.uniform(-1, 1, (2, 3))
            out[i, 3:] = u, n, picked, pair[1, 0]
        return u, n, picked, pair, following(rng)

    check(run, lambda: [np.zeros((700, 7)), np.arange(5.0)])


@pytest.mark.parametrize("most", [1, 2, 1000, 2**32 - 1, 2**32, 2**32 + 1, 2**63 - 1])
def test_integers(most):
    def run(out, most):
        rng = np.random.default_rng(1)
        for i in range(len(out)):
            a, several = rng.integers(most), rng.integers(-most, most, 3)
            out[i, :4] = a, several[0], several[2], int(rng.random() * 99)
        np.random.seed(1)
        for i in range(len(out)):
            b, several = np.random.randint(most), np.random.randint(-most, most, size=3)
            out[i, 4:] = b, several[0], several[2], int(np.random.randn() * 99)
        return a, b, several, following(rng), following(np.random)

    check(run, lambda: [np.zeros((300, 8), "int64"), most])


def test_a_metropolis_chain_with_the_functions_of_the_module():
    def sweep(spins):
        for _ in range(spins.size):
            i, j = np.random.randint(0, 8), np.random.randint(0, 8)
            cost = 2 * spins[i, j] * (spins[i - 1, j] + spins[i, j - 1])
            if cost < 0 or rand() < 0.5**cost:
                spins[i, j] *= -1

    def run(spins):
        np.random.seed(5)
        for _ in range(50):
            sweep(spins)
        return following(np.random)

    check(run, lambda: [np.ones((8, 8), "int64")])


@MAKERS
def test_a_statement_that_python_takes_again_draws_once(make):
    """Each integer that outgrows 64 bits stops the loop in the middle of a statement."""

    def large(rng, i):
        rng.normal()
        return (int(rng.random() * 9) + i % 2 * 2**62) * 2 % 1000 + rng.normal()

    def many(rng):
        total = 0.0
        for _ in range(700):
            total += rng.normal()
        return total

    def run(out):
        rng = make(3)
        for i in range(len(out)):
            out[i, 0] = rng.normal() + (i % 3 * 2**62) % 7 + rng.random()
            out[i, 1] = large(rng, i + int(rng.random() * 2))
            out[i, 2] = 1 + large(rng, i) + many(rng) + (i % 5 * 2**61) % 7
            for _ in range(int(rng.random() * 3) + (i % 7 * 2**61) % 2):
                while rng.random() < 0.5 + (i % 11 * 2**60) % 2:
                    out[i, 3] += rng.exponential()
        return following(rng)

    assert check(run, lambda: [np.zeros((120, 4))]) > 50


@MAKERS
@pytest.mark.parametrize("failing", range(4))
def test_an_exception_comes_after_the_same_draws(make, failing):
    def run(out, failing):
        rng = make(3)
        try:
            for i in range(9):
                late = 2 * (i == 6)
                out[0] = rng.random() + rng.normal(0, 1 - late * (failing == 0))
                out[1] = rng.random() + rng.uniform(0, 1e308 * (1 + late * (failing == 1)))
                out[2] = rng.random() + rng.choice(out[: 2 - late * (failing == 2)])
                out[3 + late * (failing == 3)] = rng.random()
        except (ValueError, OverflowError, IndexError) as error:
            return i, repr(error), following(rng)

    assert loops_in(compare(run, lambda: [np.zeros(4), failing]))


def test_other_generators_stay_in_python():
    def run(a, b):
        total = 0.0
        for _ in range(9):
            total += a.random() - b.random()
        return total, a.random(), b.random()

    def reasons(make):
        return " ".join(reasons_in(compare(run, make)))

    assert not reasons(lambda: [np.random.default_rng(1)] * 2)
    assert "several generators" in reasons(lambda: [*map(np.random.default_rng, (1, 2))])


def test_another_bit_generator_stays_in_python():
    def run(rng):
        for _ in range(9):
            x = rng.random()
        return x

    profile = compare(run, lambda: [np.random.Generator(np.random.Philox(1))])
    assert "Philox" in " ".join(reasons_in(profile))


def count_below(rng, bound, count):
    found = 0
    for _ in range(count):
        found += rng.random() < bound
    return found


@MAKERS
def test_threads_that_share_a_generator_lose_no_draw(make):
    rng, counts, count = make(1), [], 3_000_000
    with eagerly():
        work = vcl.accelerate(count_below)
        work(make(1), 0.5, 9)
        threads = [
            threading.Thread(target=lambda: counts.append(work(rng, 0.5, count))) for _ in range(3)
        ]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    expected = make(1).random(3 * count + 1)
    assert (sum(counts), rng.random()) == ((expected[:-1] < 0.5).sum(), expected[-1])


@isolated
def test_a_signal_handler_may_draw_and_raise():
    rng = np.random.default_rng(1)

    def handle(*_):
        raise TimeoutError(rng.random())

    signal.signal(signal.SIGUSR1, handle)
    with eagerly():
        work = vcl.accelerate(count_below)
        work(rng, 0.5, 9)
        threading.Timer(0.05, os.kill, (os.getpid(), signal.SIGUSR1)).start()
        with pytest.raises(TimeoutError):
            work(rng, 0.5, 10**12)
    other = threading.Thread(target=rng.random)
    other.start()
    other.join()


@isolated
def test_a_child_can_draw_from_what_another_thread_was_drawing_from():
    rng = np.random.RandomState(1)
    with eagerly():
        work = vcl.accelerate(count_below)
        work(rng, 0.5, 9)
        thread = threading.Thread(target=work, args=(rng, 0.5, 10**8))
        thread.start()
        time.sleep(0.05)
        if (child := os.fork()) == 0:
            signal.alarm(20)
            os._exit(rng.random() >= 1)
        assert os.waitpid(child, 0)[1] == 0
        thread.join()
