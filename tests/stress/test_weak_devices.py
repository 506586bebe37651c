"""A device lacks float64, subnormals or exact division, or limits its groups and its launches."""

import numpy as np
import pytest

import pyvcl as vcl
from faulty_driver import SEPARATE, configure, installed, loaded
from pyvcl import _core
from support import LARGE, assert_like_numpy, assert_same, isolated

from .tools import DEVICE, make_auto_prefer_the_device, until_on_the_device

THIRDS = np.arange(LARGE) / 3


@installed(no_float64=SEPARATE | {"float64": 0})
@isolated
def test_float64_that_is_pinned_raises_and_the_rest_works(driver):
    integers = np.arange(LARGE, dtype="int32") % 100
    x = vcl.asarray(integers, device=DEVICE)
    for wide in (lambda: x / 3, lambda: x.astype("complex128"), lambda: x.mean()):
        with pytest.raises(vcl.DeviceError, match="cannot compute in float64"):
            vcl.compute(wide())
    with pytest.raises(vcl.DeviceError, match="float64"):
        vcl.compute(vcl.asarray(THIRDS, device=DEVICE) + 1)
    narrow = x.astype("float32")
    expected = integers.astype("float32")
    assert_same([narrow / 3, (x // 7).sum()], [expected / 3, (integers // 7).sum()])
    assert_same(vcl.sin(narrow).mean(), np.sin(expected).mean(), atol=1e-6)


@installed(no_float64=SEPARATE | {"float64": 0})
@isolated
def test_auto_keeps_float64_on_the_host_and_narrows_nothing(driver):
    make_auto_prefer_the_device()
    narrow = vcl.asarray(THIRDS.astype("float32"))
    until_on_the_device(lambda: vcl.compute(narrow + 1))
    for _ in range(5):
        with vcl.profile() as profile:
            assert_same(vcl.asarray(THIRDS) + narrow, THIRDS + THIRDS.astype("float32"))
        assert {task.device for task in profile.tasks} == {"host"}


@installed(flushing=SEPARATE | {"denormals": 0})
@isolated
def test_a_device_that_flushes_float32_subnormals_is_exact_in_all_else(driver):
    normal = THIRDS.astype("float32")
    assert_same(vcl.asarray(normal, device=DEVICE) / 7, normal / 7)
    tiny = np.full(LARGE, 1e-40, "float32")
    x = vcl.asarray(tiny, device=DEVICE)
    assert_same(x[::-1].copy(), tiny)
    assert set(np.asarray(x * 2)) <= {0, tiny[0] * 2}
    assert_same(x.to_device("host") * 2, tiny * 2)


@installed(flushing=SEPARATE | {"denormals": 0})
@isolated
def test_auto_keeps_float32_off_a_device_that_flushes_subnormals(driver):
    make_auto_prefer_the_device()
    wide, tiny = vcl.asarray(THIRDS), np.full(LARGE, 1e-40, "float32")
    until_on_the_device(lambda: vcl.compute(wide + 1))
    for _ in range(5):
        with vcl.profile() as profile:
            assert_same(vcl.asarray(tiny) * 2, tiny * 2)
        _core.await_background()
        assert {task.device for task in profile.tasks} == {"host"}


@installed(inexact=SEPARATE | {"rounds_division": 0})
@isolated
def test_inexact_division_and_roots_are_corrected(driver, rng):
    def program(xp, a, b):
        results = a / b, xp.sqrt(a), xp.reciprocal(b)
        if xp is vcl:
            vcl.compute(*results)
        return results

    a, b = rng.integers(0, 2**32, (2, 400_000), "uint32").view("float32")
    special = np.float32([0, -0.0, np.inf, -np.inf, np.nan, 1, -2, 3, 1e-45, 2.0**-126, 3.4e38])
    a[:121], b[:121] = np.repeat(special, 11), np.tile(special, 11)
    with vcl.use(device=DEVICE):
        assert_like_numpy(
            lambda xp, a, b: a // b, *rng.uniform(1, [[1e8], [9]], (2, 9999)).astype("f4")
        )
        assert_like_numpy(program, a, b)
    a, b = rng.uniform(1, 9, (2, LARGE)).astype("float32")
    configure(fast_math=1)
    own, source = np.empty_like(a), "kernel void f(global float *q, global float *a, float b)"
    source += "{ q[get_global_id(0)] = a[get_global_id(0)] / b; }"
    vcl.Kernel(source, "f")(own, a, 7, size=LARGE, device=DEVICE)
    assert (own != a / 7).any(), "the driver is meant to be inexact now"
    with vcl.use(device=DEVICE):
        assert_like_numpy(lambda xp, a, b: (xp.sqrt(a) / 7) / b, a, b)


@installed(slow={"kind": "gpu", "megahertz": 1, "compute_units": 1, "group_size": 32})
@isolated(timeout=180)
def test_work_that_a_display_s_driver_would_end_is_cut_into_launches(driver, rng):
    data = rng.integers(0, 9, (300, 420)).astype("float32")
    # Rows of whole tiles: with AVX-512, PoCL 3 miscompiles the part tiles of a GPU's sort.
    _core.set_opencl_parameters(vcl.Device(DEVICE).id, {"sort.group": 4}, False)
    for program, uncut in [
        (lambda xp, a: a[:250] @ a[:, :210].reshape(420, 150), 1),
        (lambda xp, a: a @ a[0], 2),
        (lambda xp, a: a * 2 + 1, 1),
        (lambda xp, a: xp.cumsum(a, axis=1), 1),
        (lambda xp, a: xp.sort(a.astype("int8")), 7),
    ]:
        before = loaded().faulty_driver_launches()
        with vcl.use(device=DEVICE, blas="generated"):
            assert_like_numpy(program, data)
        assert loaded().faulty_driver_launches() - before > uncut


@installed(quick={"kind": "gpu", "megahertz": 10**9})
@isolated
def test_no_launch_has_2_to_the_32_items(driver):
    """The driver takes the launches, and says afterwards that it has not run them."""
    rows, columns = (vcl.asarray(np.ones(n, "uint8"), device=DEVICE) for n in (2**25 + 9, 2**16))
    configure(drop_kernels=9)
    with pytest.raises(vcl.DeviceError, match="could not finish"):
        np.asarray((rows[:, None] & columns).max(axis=1))
    assert loaded().faulty_driver_launches() == 2


@installed(
    tiny_groups={"kind": "gpu", "group_size": 4, "local_bytes": 256},
    smaller_than_claimed={"kind": "gpu", "kernel_group_size": 2},
)
@isolated(timeout=180)
def test_every_kind_of_kernel_keeps_to_the_limits(driver):
    data = (np.random.default_rng(0).integers(0, 9, (70, 90))).astype("float32")
    x = vcl.asarray(data, device=DEVICE)
    with vcl.use(blas="generated"), vcl.profile() as profile:
        assert_same(x - x.max(axis=1, keepdims=True), data - data.max(axis=1, keepdims=True))
        assert_same(x.sum(), data.sum())
        assert_same(x[:, :70].T + x[:, 20:], data[:, :70].T + data[:, 20:])
        assert_same(vcl.cumsum(x.ravel()), np.cumsum(data))
        assert_same(vcl.sort(x.ravel()), np.sort(data.ravel()))
        assert_same(x @ x.T, data @ data.T)
    assert {task.device for task in profile.tasks if task.kind != "transfer"} == {DEVICE}
