"""How a native function is registered, and how it leaves a call to NumPy."""

import inspect
import pickle
import warnings

import numpy as np
import pytest

import pyvcl as vcl
from faulty_driver import SEPARATE, installed
from pyvcl import _core
from pyvcl._numpy import ufuncs
from pyvcl._numpy.dispatch import NATIVE
from support import assert_same, isolated


def public_functions():
    for module in (vcl, vcl.linalg, vcl.fft):
        members = (getattr(module, name) for name in module.__all__)
        yield from (each for each in members if callable(each) and not isinstance(each, type))


def test_a_fault_in_a_native_function_is_not_taken_for_a_decline(monkeypatch):
    def faulty(a):
        return len(a.size)

    monkeypatch.setitem(NATIVE, np.median, _core.Function(faulty))
    x = vcl.arange(3.0)
    for call in (np.median, NATIVE[np.median]):
        with pytest.raises(TypeError, match="has no len"):
            call(x)
    assert np.median(x, axis=0) == 1  # It has no such parameter.


def declines_by_raising(x):
    raise _core.Unsupported


@pytest.mark.parametrize("native", [declines_by_raising, lambda x: NotImplemented, lambda: 0])
def test_each_way_to_decline(native):
    assert _core.Function(native)(1) is NotImplemented
    assert _core.Function(native, lambda x: -x)(1) == -1


def test_the_table_refuses_what_only_the_standard_takes():
    x = vcl.ones((2, 2))
    assert vcl.expand_dims(x).ndim == NATIVE[np.expand_dims](x, 0).ndim == 3
    assert NATIVE[np.expand_dims](x) is NotImplemented
    assert NATIVE[np.zeros](2, device="host") is NotImplemented
    assert (NATIVE[np.sort](x, descending=True) is NotImplemented) == (_core.NUMPY_RELEASE < 5)


def test_every_native_function_is_exported_under_numpys_name():
    modules = {"numpy.linalg": vcl.linalg, "numpy.fft": vcl.fft}
    for function in (*NATIVE, *ufuncs._ELEMENTWISE):
        module = modules.get(getattr(function, "__module__", None), vcl)
        assert function.__name__ in module.__all__


def test_public_functions_have_signatures_names_and_pickles():
    for function in public_functions():
        inspect.signature(function)
        assert function.__doc__ and pickle.loads(pickle.dumps(function)) is function
    x = vcl.ones((2, 2))
    for name in dir(np.ndarray):
        if name[0] != "_" and callable(method := getattr(x, name, None)):
            assert "self" not in inspect.signature(method).parameters, name
    assert list(inspect.signature(vcl.add).parameters)[:3] == ["x1", "x2", "out"]
    assert list(inspect.signature(x.std).parameters)[:2] == ["axis", "dtype"]


def test_a_function_kept_on_a_class_takes_no_self():
    class Layer:
        activation, total = vcl.tanh, vcl.sum

    assert Layer().total(Layer().activation(vcl.zeros(2))) == 0


def test_a_dtype_that_we_lack_is_honoured_or_refused():
    assert_same(vcl.zeros(2, ">f4"), np.zeros(2, ">f4"))
    assert vcl.ones(2, np.dtype("f4", metadata={"unit": "m"})).dtype.metadata == {"unit": "m"}
    for call in (vcl.asarray, vcl.array, lambda x, dtype: vcl.ones(2, dtype, device="host")):
        for dtype in (">f4", "float16"):
            with pytest.raises(TypeError, match=r"f4|float16"):
                call([1, 2], dtype)


def test_a_declined_call_keeps_its_device():
    assert vcl.arange(0, 3j, 1j, device="host").device == "host"
    assert vcl.ones(2, device="host").flat[...].device == "host"
    assert np.zeros_like(vcl.ones(2), device="cpu").tolist() == [0, 0]


def test_what_is_handed_over_shows_in_a_profile():
    x = vcl.ones(2)
    with vcl.profile() as profile:
        x.astype("float16"), x * np.ma.ones(2), vcl.unique(x[None], axis=0), x.flat[...]
    kinds = [task.kind for task in profile.tasks if task.worker == "numpy"]
    assert kinds == ["astype", "multiply", "unique", "flat"]


@pytest.mark.parametrize("call", ["np.nanmax(x)", "np.nanmedian(x[None], 1)", "np.cov(x[:1])"])
def test_a_warning_is_at_the_callers_line(call):
    def place(xp):
        scope = {"np": np, "x": xp.full(3, np.nan)}
        with (
            warnings.catch_warnings(record=True, action="always") as seen,
            np.errstate(all="ignore"),
        ):
            exec(compile(f"\n\n{call}", "user.py", "exec"), scope)
        return [(each.filename, each.lineno, str(each.message)) for each in seen]

    assert place(vcl) == place(np) != []


def test_a_warning_that_is_an_error_leaves_the_output_alone():
    x, out = vcl.full((2, 2), np.nan), vcl.zeros(2)
    calls = [lambda: np.nanmean(x, 0, out=out), lambda: out.__setitem__(..., x[0] * 1j)]
    for call in calls:
        with warnings.catch_warnings(action="error"), pytest.raises(RuntimeWarning):
            call()
    assert out.tolist() == [0, 0]


@installed(no_float64=SEPARATE | {"float64": 0})
@isolated
def test_float32_needs_no_float64_on_the_device(driver):
    values = np.where(np.arange(3000) % 7, np.arange(3000) / 9, np.nan).astype("float32")

    def program(xp, x, **where):
        made = xp.linspace(0, 1, 3000, dtype="float32", **where)
        return made + 1, xp.nanmean(x), xp.nanstd(x), xp.mean(x, where=x > 1), x.var(where=x > 1)

    expected = program(np, values)
    results = program(vcl, vcl.asarray(values, device="opencl:0"), device="opencl:0")
    assert {result.device for result in results} == {"opencl:0"}
    assert_same(results, expected, rtol=1e-5)
    with vcl.use(device="opencl:0"):
        assert_same(vcl.linspace(0, 1, 3000, dtype="float32") + 1, expected[0])
        frequencies = vcl.fft.fftfreq(3000, dtype="float32") * 2
        assert_same(frequencies, np.fft.fftfreq(3000).astype("float32") * 2)
