"""Unedited SciPy code under `accelerate`."""

import functools

import numpy as np
import pytest

import pyvcl as vcl
from accelerate.compare import check, foreign, large_size, native_tasks, observe
from support import assert_same

from .matrices import long_rows, poisson, residual, sp, spl

SIDE = 235
N = SIDE * SIDE


def matrix():
    return poisson(SIDE)


def vector():
    return np.cos(np.arange(N))


def products(A, x):
    columns = np.stack([x, 2 * x])
    return A @ x, A.dot(x + 1), x - A @ (A @ x), A @ columns.T, A @ x[:, None], A @ (x > 0)


def changed_between_products(A, x):
    results = [A @ x]
    A.data *= 2
    results.append(A @ x)
    A.data[::7] = 3
    A.indices[5] = 9
    results.append(A @ x)
    A.data = A.data + 1
    results.append(A @ x)
    A[0, 0] = 11
    x[:] = A @ x
    A *= 0.5
    A.indptr[1:-1] = 0
    return results, A @ x, A.data


def left_to_scipy(A, x):
    return (A * x).data, A.T @ x, x @ A, A @ list(x), A @ x.astype("g"), (A @ A).data


@pytest.mark.parametrize("function", [products, changed_between_products])
@pytest.mark.parametrize("kind", [sp.csr_array, sp.csr_matrix])
def test_products_are_the_same(host, function, kind):
    profile = check(function, lambda: kind(matrix()), vector)
    assert function is not products or not profile.barriers


def test_a_product_fuses_on_every_device(device):
    A, x = sp.csr_matrix(matrix()), vector()
    remainder = vcl.accelerate(lambda A, x: x - A * x)
    remainder(A, x)
    with vcl.profile() as profile:
        result = remainder(A, x)
    assert [task.device for task in native_tasks(profile)] == [device]
    assert type(result) is np.ndarray
    assert_same(result, x - A * x)


def test_long_rows_and_wide_indices(host):
    with large_size(16):
        make = lambda: long_rows(np.random.default_rng(0), index="int64")  # noqa: E731
        check(lambda A, x: A @ x[:2500], make, vector)


def test_other_products_and_errors_are_scipys(host):
    class Doubling(sp.csr_array):
        def _matmul_vector(self, other):
            return 2 * other

    A, x = matrix(), vector()
    for ours, theirs in zip(vcl.accelerate(left_to_scipy)(A, x), left_to_scipy(A, x), strict=True):
        assert_same(ours, theirs)
    check(lambda A, x: A @ (x + 1), lambda: Doubling(matrix()), vector, native=False)
    check(lambda A, x: A @ x[1:], matrix, vector, native=False, raises=True)
    check(lambda A, x: spl.cg(A, x[1:]), matrix, vector, native=False, raises=True)
    check(lambda A, x: spl.cg(A, x, restart=2), matrix, vector, native=False, raises=True)


@pytest.mark.parametrize("name", ["cg", "bicgstab", "gmres"])
@pytest.mark.parametrize("format", [None, "dia", "csr"])
def test_solvers_are_reached(host, name, format):
    A, b, solver = matrix() + sp.eye_array(N), vector(), getattr(spl, name)
    M = format and sp.diags_array(np.linspace(1, 2, N), format=format)

    def solve(A, b):
        return solver(A, b + 1, b, rtol=1e-9, M=M), solver(A, b=b[:, None], maxiter=1, rtol=0)

    with vcl.profile() as profile:
        (x, info), early = vcl.accelerate(solve)(A, b)
    assert not profile.barriers
    assert (type(x), type(info), info, x.flags.owndata) == (np.ndarray, int, 0, True)
    assert residual(A, x, b + 1) <= 1e-9
    assert_same(early, solve(A, b)[1], atol=1e-9)


@pytest.mark.parametrize("name", ["__matmul__", "dot", "_matmul_vector", "psolve"])
def test_a_method_that_the_program_replaced_is_called(host, monkeypatch, name):
    def use(A, x):
        return A @ x, A.dot(x), spl.cg(A, x, maxiter=2)

    A, x = matrix(), vector()
    setattr(A, name, lambda x: 2 * x[::-1])
    assert observe(vcl.accelerate(use), A, x) == observe(use, A, x)
    monkeypatch.setattr(sp.csr_array, name, lambda _, x: 2 * x[::-1], raising=False)
    assert observe(vcl.accelerate(use), matrix(), x) == observe(use, matrix(), x)


def test_a_librarys_wrapper_of_a_solver_is_called(host):
    wrapper = functools.wraps(spl.cg)(foreign("lambda A, b: 'wrapped'"))
    assert vcl.accelerate(lambda A, b: wrapper(A, b))(matrix(), vector()) == "wrapped"


def with_callback(A, b):
    seen = []
    return spl.cg(A, b, maxiter=3, callback=lambda x: seen.append(x.copy())), seen


@pytest.mark.parametrize(
    "solve",
    [
        with_callback,
        lambda A, b: spl.cg(A, b, "Mb", maxiter=3),
        lambda A, b: spl.cg(A, b, maxiter=0),
        lambda A, b: spl.cg(A, b, maxiter=3, M=spl.aslinearoperator(A)),
        lambda A, b: spl.cg(A, b, maxiter=3, M=A.todia()),
        lambda A, b: spl.cg(A, b * 0),
        lambda A, b: spl.cg(A * 0, b, maxiter=3),
        lambda A, b: spl.bicgstab(A, b * 1e-30),
        lambda A, b: spl.gmres(A, b + np.inf, maxiter=1),
        lambda A, b: spl.gmres(A, b, restart=True, maxiter=1),
        lambda A, b: spl.cg(A, b, rtol=np.complex128(0.1)),
        lambda A, b: spl.cg(A * 1e10, b * 1e148, maxiter=2),
        lambda A, b: spl.cg(A, A @ b * 1e160, b * 1e160),
        lambda A, b: spl.gmres(A * 1e160, b, maxiter=1),
    ],
)
def test_other_options_and_breakdowns_are_scipys(host, solve):
    assert observe(vcl.accelerate(solve), matrix(), vector()) == observe(solve, matrix(), vector())
