"""The names in other libraries that pyvcl/_compat relies on are still there, and still used.

Each test is named for its file. Most of the patches would otherwise stop working in silence.
"""

import ast
import runpy

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl._compat import numpy_errstate, numpy_random, pytest_asserts, runpy_main
from pyvcl._compat import pandas as pandas_patch
from support import ROOT, need_module, run_python


def test_every_file_has_a_test():
    files = {path.stem for path in ROOT.glob("pyvcl/_compat/[a-z]*.py")}
    assert files and {f"test_{name}" for name in files} <= globals().keys()


def test_dask_shuffle():
    need_module("distributed")
    run_python(
        """
        import inspect
        from distributed.shuffle import _core as shuffle
        import pyvcl as vcl, pyvcl.dask

        assert "_mean_shard_size(" in inspect.getsource(shuffle.ShuffleRun)
        assert shuffle._mean_shard_size([(0, vcl.ones(10))]) == 80
        """
    )


def test_dask_task():
    need_module("dask.array")
    run_python(
        """
        import contextlib, dask, pyvcl.dask
        from pyvcl._compat import dask_task

        entered = []
        dask_task.surroundings = lambda: contextlib.nullcontext(entered.append(1))
        assert dask.delayed(abs)(-2).compute(scheduler="sync") == 2
        assert entered, "Dask no longer runs a task through Task.__call__"
        """
    )


def test_numpy_errstate():
    before = numpy_errstate.ERROR_STATE.get()
    with np.errstate(over="raise"):
        assert numpy_errstate.ERROR_STATE.get() is not before
    assert numpy_errstate.ERROR_STATE.get() is before


def test_numpy_random():
    bits = np.random.MT19937(1)
    assert numpy_random.bits_of(np.random.RandomState(bits)) is bits
    assert all(numpy_random.normal_functions() + numpy_random.scalar_functions())
    assert all(numpy_random.offsets_of_kept_normal())


def test_numpy_lapack():
    from pyvcl._compat import numpy_lapack

    ufuncs = numpy_lapack.find_ufuncs()
    assert len(ufuncs) == 5 and vcl._core.use_lapack_loops(*ufuncs)


def test_numpy_pocketfft():
    from pyvcl._compat import numpy_pocketfft

    ufuncs = numpy_pocketfft.find_ufuncs()
    assert len(ufuncs) == 5 and vcl._core.use_fourier_loops(*ufuncs)


def test_scipy_fft_backend():
    from pyvcl._compat import scipy_fft_backend

    fft = need_module("scipy.fft")
    assert type(fft.fft).__name__ == "_Function" and scipy_fft_backend.is_scipys_own()
    with fft.skip_backend("scipy"):
        assert not scipy_fft_backend.is_scipys_own()


def test_pandas(monkeypatch):
    """Each function that is told a type still asks for `_typ`, and believes the answer."""
    pd = need_module("pandas")
    asked = set()

    class Claims(dict):
        def __getitem__(self, name):
            asked.add(name)
            return super().__getitem__(name)

    monkeypatch.setattr(pandas_patch, "_CLAIMS", Claims(pandas_patch._CLAIMS))
    frame, places = pd.DataFrame(np.ones((3, 3))), vcl.asarray([0, 2])
    assert frame.iloc[vcl.asarray([False, False, True])].index.tolist() == [2]
    frame.iloc[places, places] = 0
    assert frame.to_numpy().sum() == 5
    assert pd.Categorical(places).categories.dtype == places.dtype
    assert pd.core.common.is_bool_indexer(places > 0)
    assert pd.core.common.convert_to_list_like(places) is places
    assert asked == pandas_patch._CLAIMS.keys()


def test_pytest_asserts():
    hook = pytest_asserts.hook_of(test_pytest_asserts)
    assert hook.config and pytest_asserts.hook_of(runpy.run_path) is None
    text = "assert [1] == [2]"
    tree = ast.parse(text)
    pytest_asserts.rewrite(tree, text, "example.py", hook)
    with pytest.raises(AssertionError, match=r"\[1\] == \[2\]"):
        exec(compile(tree, "example.py", "exec"), {})


def test_runpy_main(tmp_path):
    (tmp_path / "example.py").write_text("print('plain')")
    program = f"""
        import sys
        from {runpy_main.__name__} import run

        sys.path.insert(0, {str(tmp_path)!r})
        run("example", True, lambda text, code: compile(text.replace("plain", "new"), "", "exec"))
        """
    assert run_python(program).stdout == "new\n"


@pytest.mark.parametrize("modules", ["pyvcl, threadpoolctl", "threadpoolctl, pyvcl"])
def test_threadpoolctl(modules):
    need_module("threadpoolctl")
    run_python(
        f"""
        import {modules}

        with threadpoolctl.threadpool_limits(1, "pyvcl"):
            pools = {{pool["user_api"]: pool for pool in threadpoolctl.threadpool_info()}}
        assert pools["pyvcl"]["num_threads"] == 1
        """
    )


def test_the_core_knows_as_strided_by_its_module():
    """Under another name, it would get a packed copy and read past the end of it."""
    module = np.lib.stride_tricks.as_strided.__globals__["__name__"]
    assert module == "numpy.lib._stride_tricks_impl"
