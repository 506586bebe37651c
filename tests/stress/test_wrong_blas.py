"""A BLAS is used with its true integer width and with legal arguments, or refused with a reason."""

import glob
import itertools
import os

import numpy as np
import pytest

import pyvcl as vcl
from libraries import build, forcing
from support import assert_same, isolated

from .tools import LIBC

REFERENCE = next(iter(glob.glob("/usr/lib/*/blas/libblas.so.3")), "/missing/libblas.so.3")


@isolated
def test_a_library_that_gives_wrong_answers_is_refused(tmp_path):
    path = build(tmp_path / "wrong.so", "void cblas_sgemm(void) {}", "-l:libopenblas.so.0")
    with pytest.raises(vcl.DeviceError, match="failed its self-test: a float32 product"):
        vcl.use(blas=path)
    assert path not in [worker.library for worker in vcl.workers()]


@isolated
def test_a_library_with_missing_routines_is_refused(tmp_path):
    path = build(tmp_path / "few.so", "void cblas_dgemm(void) {} void cblas_zdotu_sub(void) {}")
    with pytest.raises(vcl.DeviceError, match="has no cblas_sgemm"):
        vcl.use(blas=path)
    (tmp_path / "cut.so").write_bytes(b"\x7fELF")
    with pytest.raises(vcl.DeviceError, match=r"cut\.so"):
        vcl.use(blas=str(tmp_path / "cut.so"))


def with_odd_strides(values):
    """NumPy gives no meaning to the stride of an axis of one element, but a BLAS checks it."""
    for odd in (0, -8, 8, 2**40):
        strides = [odd if n == 1 else s for n, s in zip(values.shape, values.strides, strict=True)]
        yield np.lib.stride_tricks.as_strided(values, strides=strides)


def multiply_awkward_shapes(choice):
    forced = forcing(choice, "host")
    rng = np.random.default_rng(0)
    with forced, vcl.profile() as profile:
        for (m, k, n), order in itertools.product(itertools.product([1, 70], repeat=3), "CF"):
            left, right = (rng.integers(1, 4, s).astype(float, order) for s in [(m, k), (k, n)])
            for a, b in zip(with_odd_strides(left), with_odd_strides(right), strict=True):
                assert_same(vcl.matmul(a, b), left @ right)
    assert "simd" not in {task.worker for task in profile.tasks if task.kind == "matmul"}


@pytest.mark.parametrize(
    ("choice", "variables"),
    [
        ("libopenblas.so.0", {}),
        ("libopenblas64.so.0", {}),  # 64-bit integers, under the plain names.
        ("mkl", {"MKL_INTERFACE_LAYER": "ILP64"}),
        ("blis", {}),
        (REFERENCE, {}),
    ],
    ids=["openblas32", "openblas64", "mkl as ilp64", "blis", "reference"],
)
@isolated
def test_no_library_is_given_an_illegal_argument(choice, variables, tmp_path):
    """Their error handlers print, or end the process."""
    os.environ.update(variables)
    streams = {number: os.dup(number) for number in (1, 2)}
    with open(tmp_path / "printed", "w") as printed:
        try:
            for number in streams:
                os.dup2(printed.fileno(), number)
            multiply_awkward_shapes(choice)
        finally:
            LIBC.fflush(None)
            for number, usual in streams.items():
                os.dup2(usual, number)
    assert (tmp_path / "printed").read_text() == ""
