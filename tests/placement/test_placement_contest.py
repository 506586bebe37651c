"""The policy of engine/contest.c, fed with made-up times. The ways are numbers from 1."""

import ctypes
import subprocess

import numpy as np
import pytest

from support import ROOT, need_program

Pointer, Double = ctypes.c_void_p, ctypes.c_double


@pytest.fixture(scope="module")
def contest(tmp_path_factory):
    """Makes a contest among ways with the given estimates."""
    path = tmp_path_factory.mktemp("contest") / "contest.so"
    source = ROOT / "csrc/engine/contest.c"
    flags = ["-shared", "-fPIC", f"-I{ROOT / 'csrc'}"]
    subprocess.run([need_program("cc"), *flags, "-o", path, source, "-lm"], check=True)
    library = ctypes.CDLL(path)
    library.vcl_contest_for.restype = library.vcl_contest_choose.restype = Pointer

    class Contest:
        def __init__(self, *estimates, settled_seconds=0.05, caution=2):
            self.table = ctypes.create_string_buffer(1 << 20)
            self.rules = (Double * 2)(settled_seconds, caution)
            self.state = Pointer(library.vcl_contest_for(self.table, Pointer(1), self.rules))
            for way, estimate in enumerate(estimates, 1):
                self.enter(way, estimate)

        def enter(self, way, estimate, start=0):
            library.vcl_contest_enter(self.state, Pointer(way), Double(estimate), Double(start))

        def record(self, way, seconds):
            library.vcl_contest_record(self.state, Pointer(way), Double(1), Double(seconds))

        def play(self, seconds_of, rounds):
            chosen = []
            for _ in range(rounds):
                chosen.append(library.vcl_contest_choose(self.state, Double(1)))
                self.record(chosen[-1], seconds_of(chosen[-1]))
            return chosen

    return Contest


def test_a_short_script_stays_with_the_best_estimate(contest):
    assert contest(2e-4, 1e-4).play({1: 1e-5, 2: 1e-4}.get, 400) == [2] * 400


def test_measurement_overrules_a_wrong_estimate(contest):
    chosen = contest(0.01, 0.015, 0.02).play({1: 0.01, 2: 0.02, 3: 0.004}.get, 200)
    assert chosen[0] == 1
    assert chosen[100:].count(3) >= 95


def test_trials_of_slower_ways_cost_little(contest):
    seconds = {1: 0.01, 2: 0.012, 3: 0.2}
    chosen = contest(0.01, 0.011, 0.011).play(seconds.get, 2000)
    assert set(chosen) == {1, 2, 3}
    assert sum(map(seconds.get, chosen)) < 1.05 * 2000 * seconds[1]


def test_noise_does_not_change_the_leader(contest):
    noise = iter(np.random.default_rng(0).choice([1, 1, 1, 30], 500))
    chosen = contest(0.01, 0.011).play(lambda way: [0.01, 0.012][way - 1] * next(noise), 500)
    assert chosen.count(1) > 480


def test_a_way_that_is_slow_to_start_waits_until_it_is_paid_for(contest):
    race = contest(0.01)
    race.enter(2, 0.005, start=5)
    assert 4000 < race.play({1: 0.01, 2: 0.005}.get, 6000).index(2) < 5500


def test_a_short_trial_lasts_until_the_threads_are_awake(contest):
    waking = iter([120e-6] * 8 + [50e-6] * 1000)
    race = contest(75e-6, 95e-6, settled_seconds=0, caution=1)
    chosen = race.play(lambda way: 75e-6 if way == 1 else next(waking), 300)
    assert set(chosen[40:]) == {2}


def test_a_poor_estimate_is_checked_early_only_if_that_costs_little(contest):
    def first_trial(seconds):
        race = contest(1, 2.5, settled_seconds=0, caution=1)
        return race.play(lambda way: seconds, 200).index(2)

    assert first_trial(1e-3) < 5 and first_trial(0.1) > 100


def test_a_leader_that_slows_down_is_replaced(contest):
    race = contest(0.01, 0.02)
    assert race.play({1: 0.01, 2: 0.02}.get, 100)[-1] == 1
    assert race.play({1: 0.05, 2: 0.02}.get, 20) == [1] * 5 + [2] * 15


def test_a_forced_run_starts_no_trial(contest):
    race = contest(0.01, 0.1)
    race.play({1: 0.01}.get, 10)
    race.record(2, 0.1)
    assert race.play({1: 0.01}.get, 10) == [1] * 10
