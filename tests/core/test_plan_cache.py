"""A step that comes again is only bound and run, and gives what a new plan would."""

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import assert_same

VALUES = np.arange(120 * 130.0).reshape(120, 130) % 17


def plans_made(action):
    before = _core.counters()["plans_made"]
    action()
    return _core.counters()["plans_made"] - before


def step(u, rate):
    mean = u.mean(axis=0)
    return u + rate * (np.roll(u, 1, 0) + np.roll(u, -1, 1) - 2 * u) - mean / 4


def test_a_repeated_step_is_planned_no_more_whatever_its_constants(device):
    state, expected = [vcl.asarray(VALUES, device=device)], VALUES

    def advance(rates):
        for rate in rates:
            state[0] = step(state[0], rate)
            vcl.compute(state[0])

    early, late = np.linspace(0.11, 0.12, 4).tolist(), np.linspace(0.13, 0.14, 20).tolist()
    advance(early)
    assert plans_made(lambda: advance(late)) == 0
    for rate in early + late:
        expected = step(expected, rate)
    assert_same(state[0], expected, rtol=1e-9, atol=1e-9)


@pytest.mark.parametrize("dtype", ["float64", "int32"])
def test_a_kept_program_is_right_for_constants_that_would_change_it(dtype, host):
    values = (VALUES - 5).astype(dtype)
    x = vcl.asarray(values)
    for first, second in [(4, 4), (4, 4), (8, 8), (3, 3), (2, 7), (7, 2), (7, 2), (4, 16), (5, 5)]:
        assert_same(
            x / first + x // second + x % first, values / first + values // second + values % first
        )


def test_a_kept_program_reads_the_tables_of_each_run(host, rng):
    for _ in range(5):
        table, picks = np.sort(rng.random(5000)), rng.integers(0, 5000, 9000)
        x, at = vcl.asarray(table), vcl.asarray(picks)
        assert_same(vcl.searchsorted(x, x[at] / 2), np.searchsorted(table, table[picks] / 2))


def test_a_kept_plan_does_not_overwrite_an_input_that_is_now_held(host):
    for is_held in (False, False, False, True, False, True):
        x = vcl.asarray(VALUES)
        y = x + 1
        if not is_held:
            del x
        assert_same(y, VALUES + 1)
        if is_held:
            assert_same(x, VALUES)


def test_the_cache_is_bounded_and_keeps_nothing_that_comes_once(host):
    x = vcl.asarray(np.ones(20_000))

    def run(lengths, repeats):
        for length in lengths:
            for _ in range(repeats):
                vcl.compute(x[:length] * 2 + 1)
        return _core.counters()["plan_bytes"]

    before = _core.counters()["plan_bytes"]
    assert run(range(3001, 3101), 1) == before
    assert 2**22 < run(range(4000, 8000), 2) <= 2**23


def test_a_sum_across_seams_is_one_task(device):
    x = vcl.asarray(VALUES, device=device)
    vcl.compute(x)
    for reduce in (np.sum, np.max, lambda a: a.sum(axis=0)):
        with vcl.profile() as profile:
            result = reduce(np.roll(x, 1, 0) * np.roll(x, -2, 1))
            vcl.compute(result)
        assert [task.kind for task in profile.tasks if task.kind != "transfer"] == ["reduce"]
        assert_same(result, reduce(np.roll(VALUES, 1, 0) * np.roll(VALUES, -2, 1)))
