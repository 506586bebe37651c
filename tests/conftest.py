"""Fixtures for the whole suite. Plain helper functions are in support.py."""

import functools
import os
import shutil
import signal
import tempfile

import numpy as np
import pytest

pytest.register_assert_rewrite("support")

import faulty_driver  # noqa: E402
from support import LARGE, SMALL, unavailable  # noqa: E402

# The user's settings and caches must neither affect the tests nor be affected by them.
for variable in ("PYVCL_DEVICE", "PYVCL_BLAS", "PYVCL_NUM_THREADS", "PYVCL_FALLBACK"):
    os.environ.pop(variable, None)
CACHE = os.environ["PYVCL_CACHE_DIR"] = tempfile.mkdtemp(prefix="pyvcl-tests-")
# On a busy machine, a sound driver must not be taken for one that hangs.
os.environ["_PYVCL_PROBATION_SECONDS"] = "120"
# A shell's background job ignores Ctrl-C, and so would the processes in which tests press it.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

pytest_plugins = ["skips"]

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


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    """A test that needs float64 is skipped on a device that has none, and only there."""
    try:
        return (yield)
    except (Exception, pytest.fail.Exception) as error:
        is_own_kernel = item.path.parent.name == "kernels" and "requires cl_khr_fp64" in str(error)
        if (is_own_kernel or "cannot compute in float64" in str(error)) and lacks_float64():
            pytest.skip("the device has no float64")
        raise


def lacks_float64():
    import pyvcl as vcl

    return any("cl_khr_fp64" not in device.extensions for device in vcl.devices()[1:])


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
def vendors(tmp_path_factory):
    """An empty folder of OpenCL drivers, to which PoCL and the faulty driver can be added."""
    library = faulty_driver.build(tmp_path_factory.getbasetemp())
    return faulty_driver.Vendors(tmp_path_factory.mktemp("vendors"), library)


@pytest.fixture
def faulty(vendors):
    """Takes the options in faulty_driver.py, and gives an environment with only that driver."""

    def install(**options):
        vendors.add_faulty(**options)
        return vendors.env

    return install


@pytest.fixture
def driver(request, faulty):
    """That environment for an `isolated` test, with the options of `faulty_driver.installed`."""
    return faulty(**request.param)


@pytest.fixture
def separate_memory(request):
    """An environment in which "opencl:0" has its own memory: a real GPU if there is one."""
    import pyvcl as vcl

    if any(device.kind == "gpu" for device in vcl.devices()):
        return {}
    return request.getfixturevalue("faulty")(separate_memory=1)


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
