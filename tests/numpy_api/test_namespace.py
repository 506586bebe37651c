"""The package's names, devices, settings, profile and display."""

import pickle
import threading

import numpy as np
import pytest

import pyvcl as vcl
from support import run_python


def test_the_public_names_are_those_listed():
    public = {name for name in dir(vcl) if not name.startswith("_")}
    unlisted = {"Device", "dask", "load_ipython_extension"}  # "dask" is there once it is imported.
    assert public - unlisted == {name for name in vcl.__all__ if not name.startswith("_")}
    for module in (vcl, vcl.linalg, vcl.fft):
        assert all(hasattr(module, name) for name in module.__all__)
    assert vcl.ones(1).__array_namespace__(api_version="2025.12") is vcl
    with pytest.raises(ValueError, match="1999"):
        vcl.ones(1).__array_namespace__(api_version="1999.12")


def test_importing_loads_nothing_heavy():
    process = run_python("""
        import importlib, sys, numpy
        before = set(sys.modules)
        import pyvcl
        pyvcl.ones(2).device
        print(*[name for name in set(sys.modules) - before if not name.startswith("pyvcl")])
    """)
    assert set(process.stdout.split()) <= {"atexit", "importlib.machinery"}


def test_devices_compare_with_their_names(opencl):
    host, *others = vcl.devices()
    assert (host.id, host.kind) == ("host", "cpu")
    assert host == "host" != vcl.ones(1).device == "auto"
    assert [device == "opencl" for device in others].count(True) == 1
    device = next(device for device in others if device == opencl)
    assert device.name and device.memory > 0 and device.name in repr(device)
    assert all(" " not in extension for extension in device.extensions)
    assert {opencl: 1}[vcl.ones(1, device=device).device] == 1
    assert pickle.loads(pickle.dumps(device)) == device != host
    assert vcl.ones(1).to_device(device).to_device("auto").device == "auto"
    pinned = vcl.ones(1, device=device)
    assert vcl.zeros_like(pinned).device == vcl.full(2, pinned).device == device


def test_the_inspection_api():
    info = vcl.__array_namespace_info__()
    assert info.default_device() == vcl.ones(1).device == info.devices()[0]
    assert info.default_dtypes()["real floating"] == vcl.float64
    assert len(info.dtypes()) == 13
    assert list(info.dtypes(device="host", kind="complex floating")) == ["complex64", "complex128"]


def test_workers_name_their_device():
    assert ("host", True) in [(w.device, bool(w.name)) for w in vcl.workers()]


@pytest.mark.parametrize("choice", [{"device": "toaster"}, {"blas": "abacus"}, {"threads": 0}])
def test_use_refuses_a_bad_choice_at_once(choice):
    with pytest.raises(ValueError):
        vcl.use(**choice)


def test_one_use_object_serves_several_threads():
    forced, entered, leave = vcl.use(device="host"), threading.Event(), threading.Event()

    def other():
        with forced:
            entered.set()
            leave.wait()

    thread = threading.Thread(target=other)
    with forced:
        thread.start()
        entered.wait()
    leave.set()
    thread.join()
    assert vcl._core.settings.get(None) is None


@pytest.mark.usefixtures("host")
def test_profiles_nest_and_print_as_a_table():
    x = vcl.asarray(np.ones(100_000))
    with vcl.profile() as outer:
        vcl.compute(x + 1)
        with vcl.profile() as inner:
            np.argpartition(x, 1)
    vcl.compute(x + 2)
    assert [(t.kind, t.device, t.worker) for t in inner.tasks] == [
        ("argpartition", "host", "numpy")
    ]
    assert [task.worker for task in outer.tasks] == ["simd", "numpy"]
    header, *rows, total = (line.split() for line in str(outer).split("\n\n")[0].splitlines())
    assert header[:4] == ["kind", "device", "worker", "tasks"]
    assert ["argpartition", "host", "numpy", "1"] in [row[:4] for row in rows]
    assert total[:2] == ["total", "2"]


@pytest.mark.parametrize("shape", [(), (0,), (2, 0), (5,), (3, 40), (2000,), (7, 200), (9, 8, 30)])
@pytest.mark.parametrize("dtype", ["bool", "uint8", "float64", "complex64"])
def test_text_is_numpys(shape, dtype, rng):
    data = np.asarray(rng.random(shape) * 200, dtype)
    x = vcl.asarray(data)
    assert (str(x), f"{x}") == (str(data), f"{data}")
    if np.lib.NumpyVersion(np.__version__) >= "2.2.0":  # Earlier ones leave out a summary's shape.
        assert repr(x) == "A" + repr(data)[1:]


def test_showing_a_huge_array_fetches_only_its_edges(opencl):
    x = vcl.asarray(np.zeros(1_000_000), device=opencl) + 1
    vcl.compute(x)
    with vcl.profile() as profile:
        text = repr(x)
    assert text == f"Array([1., 1., 1., ..., 1., 1., 1.], shape=(1000000,), device='{opencl}')"
    assert sum(task.bytes for task in profile.tasks) < 1000
