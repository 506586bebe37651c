"""Every family of generated kernels, in the shapes that CPUs and GPUs get and in odd ones."""

import numpy as np
import pytest
from opencl_programs import FAMILIES, check, settings

import pyvcl as vcl
from pyvcl._tune.kernels import forced
from support import DTYPES, assert_like_numpy, assert_same, need_program, run_python, sample


@pytest.mark.parametrize("family", FAMILIES)
def test_default_style(opencl, family):
    check(opencl, family, {})


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("style", ["cpu", "gpu", "odd"])
def test_no_stray_access_or_race(family, style):
    """Oclgrind interprets the kernels, and reports on standard error."""
    parameters = {
        "cpu": settings(gpu_style=0, width=8, items=4, spread=4),
        "gpu": settings(gpu_style=1, group=16, tile=4, items=2, spread=6),
        "odd": settings(gpu_style=1, group=6, tile=2, width=1, items=3, spread=5, wide=1),
    }[style]
    code = f"from opencl_programs import check; check('opencl:0', {family!r}, {parameters})"
    launcher = [need_program("oclgrind"), "--data-races", "--check-api"]
    process = run_python(code, launcher=launcher, timeout=120)
    complaints = [line for line in process.stderr.splitlines() if "generated." not in line]
    assert not complaints, process.stderr


def test_any_work_group_size():
    """Under Oclgrind, which compiles a kernel in a fraction of the time that PoCL takes."""
    code = """
        import numpy as np, pyvcl as vcl
        from opencl_programs import settings
        from pyvcl._tune.kernels import forced
        data = np.random.default_rng(0).integers(-99, 99, 1501, "int32")
        x = vcl.asarray(data, device="opencl:0")
        for group in (1, 2, 3, 5, 7, 8, 31, 32, 33, 64, 100, 256):
            with forced("opencl:0", settings(group=group, width=2, items=1, spread=3)):
                assert int(x.argmax()) == data.argmax(), group
                assert (np.asarray(vcl.cumsum(x)) == data.cumsum()).all(), group
    """
    run_python(code, launcher=[need_program("oclgrind")], timeout=120)


@pytest.mark.parametrize("family", ["reduce", "scan"])
def test_gpu_style_on_a_real_driver(opencl, family):
    check(opencl, family, settings(gpu_style=1, group=32), most=2)


def test_sizes_and_scalars_are_not_in_the_source(opencl):
    def compiles(length, factor):
        x = vcl.asarray(np.ones(length), device=opencl)
        with vcl.profile() as profile:
            assert float((x * factor).sum()) == length * factor
        return sum(task.compiled for task in profile.tasks)

    compiles(50_000, 3)
    assert [compiles(length, length % 7 + 3) for length in (60_000, 70_001, 2_000_003)] == [0, 0, 0]


def test_one_kernel_divides_by_powers_of_two_and_by_the_rest(device, rng):
    def divide(xp, real, whole, by_real, by_whole):
        results = real / by_real, whole // by_whole, whole % by_whole
        if xp is vcl:
            vcl.compute(*results)
        return results

    real = sample(rng, 5003, "float32") * rng.choice(np.float32([1e-38, 1, 1e37]), 5003)
    whole = sample(rng, 5003, "int8")
    compiled = []
    for divisors in zip(
        [3, 2, -0.25, 2.0**127, 2.0**-127, 0], [3, 1, 64, -128, -4, 0], strict=True
    ):
        with vcl.profile() as profile:
            assert_like_numpy(lambda *given, by=divisors: divide(*given, *by), real, whole)
        compiled.append(any(task.compiled for task in profile.tasks))
    assert not any(compiled[1:])


@pytest.mark.parametrize("stored", ["float64", "float32"], ids=["8 lanes", "16 lanes"])
def test_a_special_value_leaves_its_neighbours_alone(opencl, stored):
    def program(xp, a, b):
        a, b = a.astype("float64"), b.astype("float64")
        return xp.stack([np.power(a, b), np.fmod(b, a)]).astype(stored)

    a, b = np.full(4100, 0.25, stored), np.full(4100, -1.5, stored)
    a[1::7] = np.resize([0, np.inf, np.nan, 1e-40], a[1::7].size)
    with vcl.use(device=opencl), forced(opencl, settings(width=16)):
        assert_like_numpy(program, a, b, rtol=1e-6)


def test_a_loop_of_over_65535_trips_is_whole_or_raises(opencl):
    """llvmpipe leaves it early, and says nothing."""
    x = vcl.asarray(np.full((2, 70_001), 1, "int32"), device=opencl)
    with forced(opencl, settings(gpu_style=0, width=1, spread=0)):
        try:
            assert int(vcl.cumsum(x, 1)[1, -1]) == 70_001
        except vcl.DeviceError as error:
            assert "llvmpipe" in str(error) and "cannot run loops as long" in str(error)


def test_more_arguments_than_a_driver_takes(opencl, rng):
    def program(xp, a):
        windows = [a[i : i + 5, j : j + 6, k : k + 9] for i, j, k in np.ndindex(3, 3, 4)]
        return sum(window * (number + 2) for number, window in enumerate(windows))

    with vcl.use(device=opencl), forced(opencl, settings(width=1, wide=1)):
        assert_like_numpy(program, sample(rng, (7, 8, 12)))


@pytest.mark.parametrize("axis", [0, 1])
def test_long_float32_sums_stay_accurate_and_repeat(opencl, rng, axis):
    data = (1 + rng.random((3_000_000, 2))).astype("float32")
    data = data if axis == 0 else np.ascontiguousarray(data.T)
    x = vcl.asarray(data, device=opencl)
    first = np.asarray(x.sum(axis=axis))
    np.testing.assert_allclose(first, data.sum(axis=axis, dtype="float64"), rtol=2.5e-7)
    assert_same(x.sum(axis=axis), first)


def test_compensation_keeps_infinities(opencl):
    data = np.ones((4, 5000), "float32")
    data[0, 3], data[1, 70], data[2, 5], data[2, 4000] = np.inf, -np.inf, np.inf, -np.inf
    with vcl.use(device=opencl):
        assert_like_numpy(lambda xp, a: (a.sum(axis=1), xp.cumsum(a, axis=1)), data)


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_sorts_are_stable_with_nan_last(opencl, rng, dtype):
    """Short rows of every type; the radix passes, which take longer to compile, for some."""
    shapes = [(50, 40)]
    if dtype.name in ("bool", "int16", "float32", "complex64", "uint64"):
        shapes.append((2, 9001))
    for shape in shapes:
        data = rng.choice(sample(rng, 300, dtype), shape)
        if dtype.kind in "fc":
            parts = data.view(data.real.dtype)
            special = rng.random(parts.shape) < 0.3
            choices = [np.nan, -np.nan, np.inf, -np.inf, 0.0, -0.0]
            parts[special] = rng.choice(choices, special.sum())
        with vcl.use(device=opencl), vcl.profile() as profile:
            order = np.asarray(vcl.argsort(vcl.asarray(data)))
        assert_same(order, np.argsort(data, kind="stable"))
        assert [task.worker for task in profile.tasks if task.kind == "sort"] == ["generated"]
