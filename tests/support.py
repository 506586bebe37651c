"""Helpers shared by the tests."""

import faulthandler
import functools
import importlib
import os
import pickle
import shutil
import subprocess
import sys
import textwrap
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parent.parent

# On the host, results of up to 2048 elements run at once and larger ones are deferred. Neither
# size is a multiple of a vector width, so both leave a tail.
SMALL, LARGE = 37, 100_003

INTEGERS = [np.dtype(f"{kind}{size}") for kind in "iu" for size in (1, 2, 4, 8)]
REALS = [np.dtype("float32"), np.dtype("float64")]
COMPLEXES = [np.dtype("complex64"), np.dtype("complex128")]
DTYPES = [np.dtype("bool"), *INTEGERS, *REALS, *COMPLEXES]


def unavailable(reason):
    """Skips the test, except in CI, where everything is installed and must be tested."""
    if os.environ.get("CI"):
        pytest.fail(reason, pytrace=False)
    pytest.skip(reason, allow_module_level=True)


def need_module(name):
    try:
        return importlib.import_module(name)
    except ImportError as error:
        unavailable(f"cannot import {name}: {error}")


def need_program(name):
    return shutil.which(name) or unavailable(f"{name} is not installed")


def sample(rng, shape, dtype="float64"):
    """Random values: integers over their whole range, and floats of both signs near one."""
    dtype = np.dtype(dtype)
    if dtype.kind == "b":
        return np.asarray(rng.random(shape) < 0.5)
    if dtype.kind in "iu":
        info = np.iinfo(dtype)
        return np.asarray(rng.integers(info.min, info.max, shape, dtype, endpoint=True))
    values = rng.standard_normal(shape)
    if dtype.kind == "c":
        values = values + 1j * rng.standard_normal(shape)
    return np.asarray(values, dtype)


def assert_same(ours, expected, *, rtol=0.0, atol=0.0, note=""):
    """Checks dtype, shape and values against NumPy's, through tuples and lists of results.

    Without a tolerance, values must be equal, NaN matches NaN, and zeros must agree in sign.
    """
    __tracebackhide__ = True
    if isinstance(expected, tuple | list):
        assert len(ours) == len(expected), note
        for number, (a, b) in enumerate(zip(ours, expected, strict=True)):
            assert_same(a, b, rtol=rtol, atol=atol, note=f"{note}[{number}]")
        return
    ours, expected = np.asarray(ours), np.asarray(expected)
    assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape), note
    if expected.dtype.kind not in "fc":
        np.testing.assert_array_equal(ours, expected, err_msg=note)
    elif rtol or atol:
        np.testing.assert_allclose(ours, expected, rtol=rtol, atol=atol, err_msg=note)
    else:
        for a, b in ((ours.real, expected.real), (ours.imag, expected.imag)):
            np.testing.assert_array_equal(a, b, err_msg=note)
            zeros = b == 0
            assert (np.signbit(a[zeros]) == np.signbit(b[zeros])).all(), f"sign of zero {note}"


def assert_like_numpy(function, *arrays, rtol=0.0, atol=0.0):
    """Calls `function(xp, *arrays)` with NumPy and with pyvcl, each on its own copies of the
    arrays, and compares both the results and what the calls left in the arrays."""
    import pyvcl as vcl

    __tracebackhide__ = True
    theirs = [np.array(array) for array in arrays]
    ours = [vcl.asarray(array) for array in arrays]
    with np.errstate(all="ignore"):
        expected = function(np, *theirs)
    result = function(vcl, *ours)
    if expected is not None:
        assert_same(result, expected, rtol=rtol, atol=atol, note="result")
    assert_same(ours, theirs, rtol=rtol, atol=atol, note="arguments")


# As `python -c`, but accelerate can find the source.
_WITH_SOURCE = """exec((lambda text, cache: (
    cache.update({"<test>": (len(text), None, text.splitlines(True), "<test>")})
    or compile(text, "<test>", "exec")
))(__import__("sys").argv.pop(), __import__("linecache").cache))"""


def run_python(code, *, timeout=60, env=None, status=0, launcher=()):
    """Runs code in a new interpreter that imports the same pyvcl, and returns the process.

    Fails if it takes over `timeout` seconds, or exits with other than `status` (None allows any).
    `env` adds variables, or removes those whose value is None. `launcher` is a command, such as
    oclgrind, to start the interpreter with.
    """
    __tracebackhide__ = True
    variables = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path), **(env or {})}
    try:
        process = subprocess.run(
            [*launcher, sys.executable, "-P", "-c", _WITH_SOURCE, textwrap.dedent(code)],
            env={name: str(value) for name, value in variables.items() if value is not None},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=timeout,
        )
    except subprocess.TimeoutExpired as error:
        pytest.fail(f"still running after {timeout} s\n{error.stdout}\n{error.stderr}")
    if status is not None and process.returncode != status:
        pytest.fail(f"exit status {process.returncode}\n{process.stdout}\n{process.stderr}")
    return process


SKIPPED = 77


def isolated(test=None, /, *, timeout=60, env=None, launcher=None):
    """Decorates a test so that it runs in a new interpreter, under a time limit.

    Its arguments are pickled. The fixtures `device`, `host`, `separate_memory`, `driver` and
    `environment`, a dict of variables, hold for the whole process.
    `launcher` names a program, such as oclgrind, to start the interpreter with.
    """
    if test is None:
        return functools.partial(isolated, timeout=timeout, env=env, launcher=launcher)

    @functools.wraps(test)
    def in_new_process(**arguments):
        call = (test.__module__, test.__name__, pickle.dumps(arguments))
        variables = {"PYVCL_DEVICE": arguments.get("device", arguments.get("host"))}
        for fixture in ("separate_memory", "driver", "environment"):
            variables |= arguments.get(fixture, {})
        process = run_python(
            f"import support; support.call_isolated{call!r}",
            timeout=timeout,
            env=variables | (env or {}),
            status=None,
            launcher=[need_program(launcher)] if launcher else (),
        )
        if process.returncode == SKIPPED:
            pytest.skip(process.stdout)
        if process.returncode != 0:
            output = process.stdout + process.stderr
            pytest.fail(f"exit status {process.returncode}\n{output}", pytrace=False)

    return in_new_process


def call_isolated(module, name, arguments):
    faulthandler.enable()
    try:
        getattr(importlib.import_module(module), name).__wrapped__(**pickle.loads(arguments))
    except pytest.skip.Exception as reason:
        print(reason)
        sys.exit(SKIPPED)
