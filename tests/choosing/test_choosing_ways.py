"""The rule of choose/ways.c, fed with made-up times. The ways are numbers from 1."""

import ctypes
import itertools

import numpy as np
import pytest

import libraries
from support import ROOT

DRIVER = """
#include "choose/ways.h"
static vcl_ways ways;
int pick(long class, int count, const double *estimates, double first_price) {
    vcl_ways_begin(&ways, class, 1, first_price);
    for (long i = 0; i < count; i++)
        vcl_ways_add(&ways, (void *)(i + 1), estimates[i], 0);
    vcl_ways_rank(&ways);
    return vcl_ways_pick(&ways) + 1;
}
void record(long way, double seconds) {
    vcl_ways_note_run(&ways, way - 1);
    vcl_timing_add(vcl_timing_enter(ways.class, (void *)way), seconds);
}
"""
SOURCES = [ROOT / "csrc" / name for name in ("choose/ways.c", "choose/timings.c", "base/cache.c")]


@pytest.fixture(scope="module")
def race(tmp_path_factory):
    """Starts a class of work with these estimates, and gives a function that runs it."""
    path = tmp_path_factory.mktemp("ways") / "ways.so"
    flags = f"-I{ROOT / 'csrc'}", *map(str, SOURCES), "-lm"
    library, classes = ctypes.CDLL(libraries.build(path, DRIVER, *flags)), itertools.count(1)

    def start(*estimates, first_price=2.5e-3):
        numbers = (ctypes.c_double * len(estimates))(*estimates)
        arguments = next(classes), len(estimates), numbers, ctypes.c_double(first_price)

        def run(seconds_of, rounds):
            chosen = []
            for _ in range(rounds):
                chosen.append(library.pick(*arguments))
                library.record(chosen[-1], ctypes.c_double(seconds_of(chosen[-1])))
            return chosen

        return run

    return start


def test_a_short_script_stays_with_the_best_estimate(race):
    assert race(2e-4, 1e-4)({1: 1e-5, 2: 1e-4}.get, 250) == [2] * 250


def test_measurement_overrules_a_wrong_estimate(race):
    chosen = race(0.01, 0.015, 0.02)({1: 0.01, 2: 0.02, 3: 0.004}.get, 200)
    assert chosen[0] == 1
    assert chosen[100:].count(3) >= 95


def test_estimates_that_are_all_too_low_start_no_trial(race):
    assert race(0.01, 0.02)({1: 0.1, 2: 0.2}.get, 20) == [1] * 20


def test_trials_of_slower_ways_cost_little(race):
    seconds = {1: 0.01, 2: 0.012, 3: 0.2}
    chosen = race(0.01, 0.011, 0.011)(seconds.get, 2000)
    assert set(chosen) == {1, 2, 3}
    assert sum(map(seconds.get, chosen)) < 1.05 * 2000 * seconds[1]


def test_noise_does_not_change_the_leader(race):
    noise = iter(np.random.default_rng(0).choice([1] * 7 + [30], 500))
    chosen = race(0.01, 0.011)(lambda way: [0.01, 0.012][way - 1] * next(noise), 500)
    assert chosen.count(1) > 475


def test_a_short_trial_lasts_until_the_threads_are_awake(race):
    waking = iter([120e-6] * 8 + [50e-6] * 1000)
    chosen = race(75e-6, 95e-6, first_price=-5e-3)(
        lambda way: 75e-6 if way == 1 else next(waking), 100
    )
    assert chosen[20:].count(2) >= 60 and chosen[-1] == 2


def test_a_poor_estimate_is_checked_early_only_if_that_costs_little(race):
    def first_trial(seconds):
        return race(1, 1.8, first_price=-5e-3)(lambda way: seconds, 200).index(2)

    assert first_trial(1e-3) < 5 and first_trial(0.1) > 30


def test_a_leader_that_slows_down_is_replaced(race):
    run = race(0.01, 0.02)
    assert 2 in run({1: 0.01, 2: 0.02}.get, 100)
    assert run({1: 0.05, 2: 0.02}.get, 20) == [1] * 4 + [2] * 16
