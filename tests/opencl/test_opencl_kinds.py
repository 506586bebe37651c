"""The kernels of the kinds, in a GPU's shapes, under Oclgrind.

PoCL runs a group's items in turn, so it hides a race or a missing barrier.
"""

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl._tune.kernels import forced
from support import assert_like_numpy, assert_same, need_program, run_python, sample


def tallies(rng):
    for bins, dtype in [(9, "float64"), (900, "float32"), (9, "int64")]:
        start, values = sample(rng, bins, dtype), sample(rng, 2100, dtype)
        positions = rng.integers(-bins, bins, values.size)
        assert_like_numpy(
            lambda _, *arrays: np.add.at(*arrays), start, positions, values, atol=0.01
        )
        assert_like_numpy(lambda _, *arrays: np.maximum.at(*arrays), start, positions, values)
    assert_like_numpy(lambda xp, x: xp.histogram(x, [-9, -1, 0, 2.5, 7]), sample(rng, 2100))
    return {"tally", "place"}


def segments(rng):
    starts = np.array([0, 3, 3, 2000, 17, 600, 2099])
    assert_like_numpy(lambda _, x: np.add.reduceat(x, starts), sample(rng, 2100, "int64"))
    return {"segments"}


def draws(rng):
    ours, numpys = vcl.random.default_rng(4, device="opencl:0"), np.random.default_rng(4)
    for name, dtype in [("standard_normal", "f8"), ("standard_normal", "f4"), ("random", "f4")]:
        assert_same(getattr(ours, name)(32_769, dtype), getattr(numpys, name)(32_769, dtype))
    return {"random"}


def sparse_products(rng):
    lengths = [0, 3, 400, 0, 1, 111, 112, 5, 0]
    ends, count = np.cumsum([0, *lengths]), sum(lengths)
    values, columns = sample(rng, count, "int64"), rng.integers(0, 50, count)
    dense, x = np.zeros((len(lengths), 50), "int64"), sample(rng, (50, 2), "int64")
    np.add.at(dense, (np.repeat(range(len(lengths)), lengths), columns), values)
    for fuses in (True, False):
        arrays = map(vcl.asarray, (values, columns, ends, x))
        assert_same(vcl._core.sparse_product(*arrays, fuses), dense @ x)
    return {"sparse"}


def numerics(rng):
    x, matrices = sample(rng, 2100), rng.random((301, 3, 3)) + 3 * np.eye(3)
    assert_like_numpy(lambda xp, x: xp.interp(x, np.arange(-5.0, 6), x[:11]), x, atol=1e-12)
    assert_like_numpy(lambda xp, x: xp.convolve(x, x[:70]), x, atol=1e-9)
    assert_like_numpy(lambda xp, a: xp.linalg.solve(a, a.mT), matrices, atol=1e-12)
    return {"interp", "correlate", "matrices"}


PROGRAMS = {each.__name__: each for each in (tallies, segments, draws, sparse_products, numerics)}


def check(name):
    parameters = {"gpu_style": 1, "sort.group": 16}
    with vcl.use(device="opencl:0"), forced("opencl:0", parameters), vcl.profile() as profile:
        kinds = PROGRAMS[name](np.random.default_rng(0))
    ran = {task.kind for task in profile.tasks if task.device == "opencl:0"}
    assert kinds <= ran, ran


@pytest.mark.parametrize("name", PROGRAMS)
def test_no_stray_access_or_race(name):
    code = f"from opencl.test_opencl_kinds import check; check({name!r})"
    plain = ["--build-options", "-fno-inline"]  # It lacks an intrinsic that inlining adds.
    launcher = [need_program("oclgrind"), "--data-races", "--check-api", *plain]
    process = run_python(code, launcher=launcher, timeout=120)
    assert not [line for line in process.stderr.splitlines() if "generated." not in line]
