"""Searches that end early, and those that go by a table."""

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import assert_like_numpy, assert_same, sample


@pytest.mark.parametrize("size", [2049, 2**20, 2**20 + 9])
@pytest.mark.parametrize("place", [None, 0, 2047, -1])
def test_the_one_boolean_that_differs_is_found(size, place, host):
    def search(_, b):
        return b.any(), b.all(), b.argmax(), b.argmin(), b[1:].argmax(), b[::-1].argmin()

    b = np.zeros(size, bool)
    b[place if place is not None else []] = True
    assert_like_numpy(search, b)
    assert_like_numpy(search, ~b)


def test_any_byte_but_zero_is_found(host):
    data = np.zeros(5000, np.uint8)
    data[[70, 90]] = 2, 1
    assert_like_numpy(lambda _, x: (x.view(bool).argmax(), x[:80].view(bool).any()), data)


def test_an_early_answer_takes_no_task(host):
    b = vcl.asarray(np.arange(2**21) > 5)
    assert not any(map(_core.is_pending, [b.any(), b.all(), b.argmax()]))


@pytest.mark.parametrize("dtype", ["bool", "int8", "uint16", "int64"])
@pytest.mark.parametrize("least", [-100, 5, 2**62 - 20, 1 - 2**62, 2**63 - 120, -(2**63)])
def test_isin_at_the_ends_of_a_table(dtype, least, rng, host):
    candidates = least + np.arange(0, 120, 3)
    edges = [-(2**63), 2**63 - 1, *(least + np.arange(-9, 130))]
    x = np.r_[sample(rng, 2859, dtype), np.array(edges).astype(dtype)]
    assert_like_numpy(
        lambda xp, x, c: (xp.isin(x, c), xp.isin(x.reshape(30, -1).T, c, invert=True)),
        x,
        candidates,
    )


@pytest.mark.parametrize("dtype", ["int8", "uint8", "int16"])
def test_small_integers_are_not_sorted(dtype, rng, host):
    x = sample(rng, 2**18 + 2, dtype) | 2
    with vcl.profile() as profile:
        assert_like_numpy(lambda xp, x: xp.unique(x), x)
        assert_like_numpy(lambda xp, x: xp.isin(x, x[:50]), x)
    assert sum("sort" in task.kind for task in profile.tasks) == 0


def test_tables_on_a_device(rng, opencl):
    with vcl.use(device=opencl):
        x = sample(rng, 3000, "int8") | 2
        assert_like_numpy(lambda xp, x: (xp.unique(x), xp.isin(x, x[:50])), x)


def test_repeat_by_many_counts(rng, host):
    x, counts = sample(rng, (3000, 3)), rng.integers(0, 4, 3000)
    assert_like_numpy(
        lambda xp, x, c: (xp.repeat(x, c, 0), xp.repeat(x.T, c > 1, -1), xp.repeat(x, c * 0, 0)),
        x,
        counts,
    )
    for wrong in (counts - 1, counts[1:]):
        with pytest.raises(ValueError):
            vcl.repeat(vcl.asarray(x), wrong, 0)


@pytest.mark.parametrize("size", [100, 3000])
@pytest.mark.parametrize("pins", [("host", "auto"), ("auto", "host"), ("auto", "auto")])
def test_repeat_keeps_either_pin(size, pins):
    x, counts = (vcl.asarray(np.ones(size, int), device=pin) for pin in pins)
    assert vcl.repeat(x, counts).device == (x + counts).device


def test_nanmax_tells_an_infinity_from_no_number(rng, host):
    x = sample(rng, (5, 1000), "float32")
    x[:, ::3], x[1, 1::3], x[2, 1::3], x[1:3, 2::3] = np.nan, -np.inf, np.inf, np.nan
    assert_like_numpy(lambda xp, x: (xp.nanmax(x, 1), xp.nanmin(x, 1), xp.nanmax(x[1])), x)
    x[3] = np.nan
    with pytest.warns(RuntimeWarning, match="All-NaN slice"):
        assert_same(vcl.nanmax(vcl.asarray(x), 1)[1:4], np.float32([-np.inf, np.inf, np.nan]))
