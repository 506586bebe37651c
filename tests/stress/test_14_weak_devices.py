"""A device has no float64, flushes subnormals, or has tiny work-groups and little local memory."""

import numpy as np
import pytest

import pyvcl as vcl
from faulty_driver import SEPARATE, installed
from support import LARGE, assert_same, isolated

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
