"""Sharing a row among threads, lanes and work-items changes no more than the last bits."""

import numpy as np
import pytest
from opencl_programs import settings

import pyvcl as vcl
from faulty_driver import installed
from pyvcl._tune.kernels import forced
from support import COMPLEXES, REALS, assert_like_numpy, assert_same, isolated

STYLES = {
    "usual": {},
    "split": settings(gpu_style=0, width=16, items=2, spread=9),
    "gpu": settings(gpu_style=1, group=16, tile=4, spread=40),
    "odd": settings(gpu_style=1, group=6, tile=2, width=1, spread=20, wide=1),
}


def hazards(count, dtype):
    """Factors whose product is finite in order, and overflows or is NaN in most groupings."""
    huge = 2.0 ** (np.finfo(dtype).maxexp - 20)
    early_zero = np.full(count, 9, dtype)
    early_zero[0] = 0
    return np.resize(np.array([huge, 1 / huge], dtype), count), early_zero


def along_every_axis(xp, a):
    columns = xp.stack([a] * 19, axis=1).copy()
    rows = columns.T.copy()
    cube = a.reshape(-1, 1, 4) * xp.ones((1, 3, 1), dtype=a.dtype)
    whole = xp.prod(a), xp.cumprod(a), xp.prod(cube, axis=(0, 2))
    return *whole, xp.prod(columns, 0), xp.cumprod(columns, 0), xp.prod(rows, 1), rows.cumprod(1)


@pytest.mark.parametrize("dtype", REALS + COMPLEXES, ids=str)
def test_a_product_meets_its_factors_in_order_on_the_host(dtype, host):
    for a in hazards(200_000, dtype):
        assert_like_numpy(along_every_axis, a)


@pytest.mark.parametrize("style", ["usual", "gpu"])
def test_a_product_meets_its_factors_in_order(style, opencl):
    with vcl.use(device=opencl), forced(opencl, STYLES[style]), vcl.profile() as profile:
        for a in hazards(500, "float32"):
            assert_like_numpy(along_every_axis, a)
    assert {task.device for task in profile.tasks if task.kind in ("reduce", "scan")} == {opencl}


def test_a_product_of_views_and_joins_meets_its_factors_in_order(device):
    def program(xp, a):
        mirrored = a[::-1].copy()
        joined = xp.concatenate([a[:3], a[3:] * 1])
        rolled = xp.roll(xp.roll(a, 5).copy(), -5)
        return joined.prod(), rolled.prod(), mirrored[::-1].prod(), a.reshape(50, -1).T.prod()

    for a in hazards(5000, "float64"):
        assert_like_numpy(program, a)


def test_a_complex_product_keeps_numpy_s_infinities(device):
    a = np.ones((3, 900), "complex64")
    a[0, 0] = a[1, 5] = a[2, -1] = np.inf
    assert_like_numpy(lambda xp, a: (a.prod(axis=1), a.cumprod(axis=1)), a)


@installed(gpu={"kind": "gpu"})
@isolated
def test_a_gpu_leaves_the_product_of_one_long_row_to_the_host(driver):
    for a in hazards(100_000, "float32"):
        with vcl.profile() as profile:
            assert_same(vcl.asarray(a, device="gpu").prod(), a.prod())
        assert [task.device for task in profile.tasks if task.kind == "reduce"] == ["host"]


def check_running_sum(rng, shape, axis, dtype):
    """Terms of every size, and runs of zeros that cross the ends of vectors, tiles and parts."""
    terms = (rng.random(shape) ** 8 * (rng.random(shape) < 0.3)).astype(dtype)
    for sign in (1, -1):
        total = sign * np.asarray(vcl.cumsum(vcl.asarray(sign * terms), axis))
        steps = np.diff(total, axis=axis, prepend=0)
        assert steps.min() == 0 and not steps[terms == 0].any()
        assert_same(total, terms.cumsum(axis, "float64").astype(dtype), rtol=1e-5)


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_a_running_sum_moves_only_as_its_terms_do_on_the_host(dtype, host, rng):
    for shape, axis in [(300_001, 0), ((7, 40_001), 1), ((9001, 19), 0), ((50_001, 3), 0)]:
        check_running_sum(rng, shape, axis, dtype)


@pytest.mark.parametrize("style", STYLES)
def test_a_running_sum_moves_only_as_its_terms_do(style, opencl, rng):
    with vcl.use(device=opencl), forced(opencl, STYLES[style]):
        for shape, axis in [(300_001, 0), ((9001, 19), 0)]:
            check_running_sum(rng, shape, axis, "float32")
