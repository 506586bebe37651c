"""Fixtures for the whole suite. Plain helper functions are in support.py."""

import functools
import os
import shutil
import tempfile

import numpy as np
import pytest

pytest.register_assert_rewrite("support")

from support import LARGE, SMALL, unavailable  # noqa: E402

# The user's settings and caches must neither affect the tests nor be affected by them.
for variable in ("PYVCL_DEVICE", "PYVCL_BLAS", "PYVCL_NUM_THREADS", "PYVCL_FALLBACK"):
    os.environ.pop(variable, None)
CACHE = os.environ["PYVCL_CACHE_DIR"] = tempfile.mkdtemp(prefix="pyvcl-tests-")

NO_OPENCL = "no OpenCL device"


def pytest_addoption(parser):
    parser.addoption(
        "--devices",
        help="comma-separated devices to test, such as host,gpu (default: all on this machine)",
    )


def pytest_unconfigure(config):
    shutil.rmtree(CACHE, ignore_errors=True)


@functools.cache
def device_ids(choice):
    from pyvcl import _core

    if choice:
        return [_core.resolve_device(name) for name in choice.split(",")]
    found = [row[0] for row in _core.devices()]
    return found if len(found) > 1 else [*found, NO_OPENCL]


def pytest_generate_tests(metafunc):
    for fixture in {"device", "opencl"}.intersection(metafunc.fixturenames):
        ids = device_ids(metafunc.config.getoption("--devices"))
        if fixture == "opencl":
            ids = [name for name in ids if name != "host"]
        metafunc.parametrize(fixture, ids, indirect=True)


def present(device_id):
    if device_id == NO_OPENCL:
        unavailable("no OpenCL device: install ocl-icd-libopencl1 and pocl-opencl-icd")
    return device_id


@pytest.fixture
def device(request):
    """The id of each device in turn, forced with `use` for the length of the test."""
    import pyvcl as vcl

    with vcl.use(device=present(request.param)):
        yield request.param


@pytest.fixture
def opencl(request):
    """The id of each OpenCL device in turn. Nothing is forced."""
    return present(request.param)


@pytest.fixture
def host():
    """Forces the host for the length of the test."""
    import pyvcl as vcl

    with vcl.use(device="host"):
        yield "host"


@pytest.fixture(params=[SMALL, LARGE], ids=["small", "large"])
def size(request):
    """A number of elements that runs at once, then one that is deferred and threaded."""
    return request.param


@pytest.fixture
def rng():
    return np.random.default_rng(0)
