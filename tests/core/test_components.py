"""Writes to the components of a short last axis, and regions that run together."""

import pytest

import pyvcl as vcl
from support import assert_like_numpy, assert_same


def whole_numbers(rng, shape, dtype="float64"):
    return rng.integers(-9, 9, shape).astype(dtype)


def curl(xp, e):
    h = xp.zeros_like(e)
    h[:, :-1, 0] += e[:, 1:, 2] - e[:, :-1, 2]
    h[:-1, :, 1] -= e[1:, :, 2] - e[:-1, :, 2]
    h[..., 2] = e[..., 0] * 2
    return h


def read_between_writes(xp, e):
    h = e + 1
    view, before = h[..., 1], h[..., 1] * 2
    h[..., 1] = h[..., 0] - h[..., 2]
    h[1:, :, 0] = h[:-1, :, 1]
    h[..., 2:3] += h[..., :1]
    h[::-1, :, 1] = 7 - h[..., 1]
    e[...] = 0
    return h, view, before


def rotate_in_place(xp, e):
    e[...] = xp.roll(e, 1, -1) - xp.roll(e, -1, 0)
    e[1:] += xp.stack([e[:-1, :, k] * k for k in range(e.shape[-1])], -1)


@pytest.mark.parametrize("program", [curl, read_between_writes, rotate_in_place])
@pytest.mark.parametrize(("count", "dtype"), [(3, "float64"), (4, "int32"), (5, "float32")])
def test_components_are_written_as_numpy_does(program, count, dtype, rng, host):
    assert_like_numpy(program, whole_numbers(rng, (211, 173, count), dtype))


def test_the_same_on_a_device(rng, opencl):
    def program(xp, e):
        h = e + 1
        h[:, 1] = h[:, 0]
        return h

    with vcl.use(device=opencl):
        assert_like_numpy(program, whole_numbers(rng, (40_000, 2)))


def test_writes_to_every_component_are_one_pass(rng, host):
    def program(e):
        h = e * 2
        for k in range(3):
            h[:, k] += e[:, k - 1]
        return h

    data = whole_numbers(rng, (40_000, 3))
    e = vcl.asarray(data)
    with vcl.profile() as profile:
        assert_same(program(e), program(data))
    assert [task.kind for task in profile.tasks if task.kind != "transfer"] == ["map"]


def drift(xp, f):
    for k in range(f.shape[-1]):
        f[:, :, k] = xp.roll(f[:, :, k], k % 3 - 1, axis=1)
        f[:, :, k] = xp.roll(f[:, :, k], k // 3 - 1, axis=0)
    return f


@pytest.mark.parametrize("count", [5, 9, 27, 33])
def test_a_sweep_over_many_components_is_numpys(count, rng, host):
    assert_like_numpy(drift, whole_numbers(rng, (131, 101, count)))


def test_a_sweep_over_many_components_is_a_few_passes(rng, host):
    f = vcl.asarray(whole_numbers(rng, (131, 101, 9)))
    with vcl.profile() as profile:
        vcl.compute(drift(vcl, f))
    assert len(profile.tasks) <= 6


def test_one_of_many_components_is_written_alone(rng, host):
    f = vcl.asarray(whole_numbers(rng, (131, 101, 9)))
    with vcl.profile() as profile:
        for _ in range(3):
            f[:, :, 4] = vcl.roll(f[:, :, 4], 1, axis=0)
        vcl.compute(f)
    assert max(task.bytes for task in profile.tasks) < f.nbytes


def test_a_sweep_that_reads_between_its_writes_is_copied_at_most_once(rng, host):
    def centre(f):
        for k in range(f.shape[1]):
            f[:, k] = f[:, k] - float(f[:, k].max())
        return f

    data = whole_numbers(rng, (9000, 20))
    f = vcl.asarray(data)
    with vcl.profile() as profile:
        assert_same(centre(f), centre(data.copy()))
    assert sum(task.bytes >= f.nbytes for task in profile.tasks if task.kind == "map") <= 1
