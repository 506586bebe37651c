"""The solvers and preconditioners, against SciPy's."""

import numpy as np
import pytest

import pyvcl as vcl
from faulty_driver import SEPARATE, installed
from pyvcl.sparse import _system, csr_array, linalg
from support import assert_same, isolated, need_module, sample

from .matrices import poisson, residual, sp, spl

NAMES = pytest.mark.parametrize("name", ["cg", "bicgstab", "gmres"])


def problem(name, side=24, dtype="float64"):
    A = poisson(side, 0.0 if name == "cg" else 0.5, dtype)
    return A, sample(np.random.default_rng(1), side * side, dtype)


def counted(module, name, A, b, **options):
    calls = []
    options |= {"callback_type": "pr_norm"} if name == "gmres" else {}
    x, info = getattr(module, name)(A, b, callback=calls.append, **options)
    return x, info, len(calls)


@NAMES
def test_on_every_device(device, name):
    A, b = problem(name)
    x, info = getattr(linalg, name)(csr_array(A), b, rtol=1e-10)
    assert (type(x), info) == (vcl.Array, 0)
    assert 1e-12 < residual(A, x, b) <= 1e-10


@NAMES
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128"])
@pytest.mark.parametrize("side", [12, 50])
def test_they_stop_where_scipys_do(host, name, dtype, side):
    A, b = problem(name, side, dtype)
    M = sp.diags_array(np.linspace(1, 2, side * side), dtype=dtype)
    for options in ({"rtol": 1e-3}, {"rtol": 0, "atol": 0.1, "x0": b[::-1], "M": M}):
        (x, info, count), theirs = (counted(each, name, A, b, **options) for each in (linalg, spl))
        assert (x.dtype, info) == (theirs[0].dtype, 0)
        assert abs(count - theirs[2]) <= 1 + (name == "bicgstab") * count // 6
        assert residual(A, x, b) <= 1.1 * options["rtol"] or residual(
            A, x, b
        ) < 0.11 / np.linalg.norm(b)


@NAMES
def test_the_last_iterate_is_scipys(host, name):
    A, b = problem(name)
    options = {"maxiter": 3, "x0": "Mb", "M": sp.eye_array(len(b)) / 4}
    ours, theirs = (getattr(each, name)(A, b[:, None], **options) for each in (linalg, spl))
    assert ours[1] == theirs[1] == 3
    assert_same(ours[0], theirs[0], atol=1e-9)


@NAMES
def test_every_kind_of_operator(host, name):
    A, b = problem(name, 8)
    expected, _ = getattr(spl, name)(A, b, rtol=1e-12)
    reused = np.empty(64)
    own = spl.LinearOperator(A.shape, lambda x: np.matmul(A.toarray(), x, out=reused))
    for each in (A.tocoo(), A.toarray(), vcl.asarray(A.toarray()), spl.aslinearoperator(A), own):
        x, info = getattr(linalg, name)(each, b.tolist(), rtol=1e-12)
        assert info == 0
        assert_same(x, expected, atol=1e-9)


@NAMES
def test_arguments_are_neither_changed_nor_returned(host, name):
    A, b = vcl.eye(3000), vcl.ones(3000)
    for right, guess in ((b, None), (b, b), (b * 0, b)):
        x, info = getattr(linalg, name)(A, right, guess)
        assert_same([x, info], [np.asarray(right), 0], atol=1e-14)
        x += 1
        assert float(b.sum()) == 3000


@NAMES
@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("where", ["A", "b", "x0", "M"])
def test_what_is_not_finite_is_reported_at_once(host, name, bad, where):
    A, b = problem(name, 8)
    given = {"A": A, "b": b, "x0": b.copy(), "M": sp.eye_array(64, format="csr")}
    (given[where].data if where in "AM" else given[where])[5] = bad
    assert getattr(linalg, name)(**given, maxiter=10**12)[1] == 10**12


@NAMES
def test_squares_out_of_range_are_no_success(host, name):
    solve, A, b = getattr(linalg, name), np.diag([1.0, 2]), np.ones(2)
    assert solve(A, b * 1e-170)[1] != 0
    assert solve(A, b * 1e160, b * 1e160 / [1, 2.00000001], rtol=1e-12)[1] != 0


@NAMES
@pytest.mark.parametrize("pinned", ["A", "b", "x0", "M"])
def test_any_argument_pins_the_solution(name, pinned):
    given = {"A": np.eye(3), "b": np.zeros(3), "x0": np.ones(3), "M": np.eye(3)}
    given[pinned] = vcl.asarray(given[pinned], device="host")
    assert getattr(linalg, name)(**given | {"M": linalg.jacobi(given["M"])})[0].device == "host"


@pytest.mark.parametrize(("dtype", "penalty"), [("float32", 1e8), ("float64", 1e18)])
def test_gmres_converges_with_penalty_rows(host, dtype, penalty):
    side = 240
    A = sp.diags_array(1 + penalty * (np.arange(side**2) < side)) + 0.1 * poisson(side)
    A, b = sp.csr_array(A, dtype=dtype), np.random.default_rng(0).random(side**2).astype(dtype)
    x, info = linalg.gmres(A, b)
    assert info == 0 and np.linalg.norm(A @ np.asarray(x) - b) <= 1e-5 * np.linalg.norm(b)


def test_breakdowns_are_reported(host):
    turn, b = np.array([[0.0, 1], [-1, 0]]), np.array([1.0, 0])
    assert linalg.bicgstab(turn, b)[1] == spl.bicgstab(turn, b)[1] == -11
    assert linalg.bicgstab(np.eye(2), b * 1e-20)[1] == spl.bicgstab(np.eye(2), b * 1e-20)[1] == -10
    x, info = linalg.cg(turn, b)
    assert (x.tolist(), info) == ([0, 0], 20)
    assert linalg.gmres(np.diag([1.0, 0]), [1.0, 1])[1] == 20
    assert linalg.gmres(np.zeros((2, 2)), b)[1] == 20


@NAMES
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"A": np.ones((3, 2))}, "square"),
        ({"b": np.ones(4)}, "b has the shape"),
        ({"x0": np.ones((3, 2))}, "x0 has the shape"),
        ({"M": np.eye(4)}, "M has the shape"),
        ({"atol": -1}, "atol"),
        ({"maxiter": 0}, "maxiter"),
    ],
)
def test_bad_arguments_are_refused(name, change, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(linalg, name)(**{"A": np.eye(3), "b": np.ones(3)} | change)


def test_the_callbacks_of_gmres(host):
    A, b = problem("gmres")
    for style in ("x", "pr_norm", "legacy"):
        ours, theirs = [], []
        options = {"restart": 4, "maxiter": 6, "callback_type": style}
        result = linalg.gmres(A, b, callback=lambda x, to=ours: to.append(np.array(x)), **options)
        expected = spl.gmres(A, b, callback=lambda x, to=theirs: to.append(np.array(x)), **options)
        assert_same([*result, *ours], [*expected, *theirs], atol=1e-10)
    with pytest.warns(DeprecationWarning, match="called without specifying `callback_type`"):
        linalg.gmres(A, b, maxiter=1, callback=ours.append)
    assert type(ours[-1]) is np.float64


@NAMES
def test_a_device_is_read_seldom_and_gives_the_same(host, monkeypatch, name):
    A, b = problem(name, 60)
    expected = getattr(linalg, name)(A, b, rtol=1e-10, M=linalg.jacobi(A))
    is_due, answers = _system.Readings.is_due, []

    def as_on_a_device(self, _):
        answers.append(is_due(self, type("Remote", (), {"_is_for_host": False})))
        return answers[-1]

    monkeypatch.setattr(_system.Readings, "is_due", as_on_a_device)
    assert_same(getattr(linalg, name)(A, b, rtol=1e-10, M=linalg.jacobi(A)), expected)
    assert sum(answers) < 40 < len(answers) / 2


@installed(narrow=SEPARATE | {"float64": 0})
@isolated
def test_steps_of_gmres_move_nothing(driver):
    """Even a small transfer waits for all the work before it."""
    A, b = problem("cg", 50, "float32")
    A = csr_array(A, device="opencl:0")
    with vcl.profile() as profile:
        linalg.gmres(A, b, np.ones(len(b)), rtol=0, restart=50, maxiter=3)
    assert sum(task.kind == "transfer" for task in profile.tasks) < 60


def test_an_iteration_of_cg_is_three_passes(host):
    A, b = problem("cg", 100)
    A, b, counts = csr_array(A), vcl.asarray(b), []
    for maxiter in (10, 30):
        with vcl.profile() as profile:
            linalg.cg(A, b, maxiter=maxiter)
        counts.append(sum(task.bytes > b.nbytes / 2 for task in profile.tasks))
    assert counts[1] - counts[0] == 3 * 20


# Preconditioners


@pytest.mark.parametrize(("kind", "most"), [("jacobi", 200), ("ilu0", 70), ("amg", 16)])
def test_preconditioners_on_every_device(device, kind, most):
    need_module("pyamg")
    A, b = problem("cg", 50)
    scale = sp.diags_array(np.geomspace(1, 1e4 if kind != "amg" else 1, len(b)))
    A, state = scale @ A @ scale, np.random.get_state()[1:3]
    x, info, count = counted(linalg, "cg", A, b, rtol=1e-6, M=getattr(linalg, kind)(A))
    assert info == 0 and count <= most and residual(A, x, b) < 2e-6
    assert_same(np.random.get_state()[1:3], state)


@pytest.mark.parametrize("kind", ["jacobi", "ilu0", "amg"])
@pytest.mark.parametrize("dtype", ["float32", "complex128"])
def test_preconditioners_keep_symmetry_and_suit_scipy(host, kind, dtype):
    A, b = problem("cg", 22, dtype)
    M = getattr(linalg, kind)(csr_array(A))
    dense = np.asarray(M @ np.eye(len(b), dtype=dtype))
    assert_same(dense, dense.conj().T, atol=1e-5)
    assert np.linalg.eigvalsh(dense).min() > 0
    assert spl.cg(A, b, M=M, rtol=1e-4)[1] == 0
    A, b = problem("gmres", 22, dtype)
    x, info = linalg.gmres(A, b, M=getattr(linalg, kind)(A), rtol=1e-4)
    assert info == 0 and residual(A, x, b) < 2e-4


@pytest.mark.parametrize("dtype", ["float64", "complex128"])
def test_incomplete_factors_match_the_matrix_on_its_pattern(rng, dtype):
    dense = sample(rng, (30, 30), dtype) * (rng.random((30, 30)) < 0.3) + 9 * np.eye(30)
    A = sp.csr_array(dense)
    vcl._core.factor_incompletely(A.data, A.indices.astype(int), A.indptr.astype(int))
    product = (np.tril(A.toarray(), -1) + np.eye(30)) @ np.triu(A.toarray())
    assert_same(product * (dense != 0), dense, atol=1e-13)


@pytest.mark.parametrize("kind", ["jacobi", "ilu0", "amg"])
@pytest.mark.parametrize(
    ("matrix", "cause"),
    [([[1, 1], [1, 0]], "row 1"), ([[1, 0], [0, np.nan]], "nan|not finite"), ([[1, 2]], "square")],
)
def test_preconditioners_refuse_what_they_cannot_invert(kind, matrix, cause):
    with pytest.raises(ValueError, match=cause):
        getattr(linalg, kind)(matrix)


def test_incomplete_factors_of_a_definite_matrix_are_definite(host):
    """The plain factors of Kershaw's matrix have a negative pivot."""
    A = np.array([[3.0, -2, 0, 2], [-2, 3, -2, 0], [0, -2, 3, -2], [2, 0, -2, 3]])
    assert np.linalg.eigvalsh(A).min() > 0
    assert np.linalg.eigvalsh(np.asarray(linalg.ilu0(A) @ np.eye(4))).min() > 0


# Eigenvalues


def assert_eigenpairs(A, which, k, result, error=1e-10):
    every = np.linalg.eigvalsh(A.toarray())
    by_size = every[np.argsort(abs(every))]
    ends = np.r_[every[: k // 2], every[k // 2 - k :]]
    wanted = {"LA": every[-k:], "SA": every[:k], "LM": by_size[-k:], "SM": by_size[:k], "BE": ends}
    values, vectors = map(np.asarray, result)
    assert_same(values, np.sort(wanted[which]), atol=error)
    assert_same(A @ vectors, vectors * values, atol=error)
    assert_same(vectors.conj().T @ vectors, np.eye(k, dtype=A.dtype), atol=error)


@pytest.mark.parametrize("which", ["LM", "SM", "LA", "SA", "BE"])
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex128"])
def test_eigenvalues_with_their_repeats(host, which, dtype):
    A = poisson(12, dtype=dtype) - (which == "LM") * 3.9 * sp.eye_array(144, dtype=dtype)
    assert_eigenpairs(
        A, which, 5, linalg.eigsh(A, 5, which=which), 1e-4 if dtype[-2:] == "32" else 1e-10
    )


def test_eigenvalues_on_every_device(device):
    A = poisson(9)
    assert_eigenpairs(A, "LM", 3, linalg.eigsh(csr_array(A), 3))


@pytest.mark.parametrize(
    "diagonal",
    [[1] * 50, [0] * 50, [3, 2] * 30, [9] * 4 + [*np.linspace(0, 8, 90)], [1, 2, 3, 4, 5]],
)
def test_eigenvalues_where_the_basis_runs_out(host, diagonal):
    A = sp.diags_array(np.array(diagonal, float))
    assert_eigenpairs(A, "LA", 4, linalg.eigsh(A, 4, which="LA", v0=np.eye(len(diagonal))[-1]))


@pytest.mark.parametrize("which", ["LM", "SA", "BE"])
@pytest.mark.parametrize("spectrum", [[5, -4, 3] + [0] * 60, [1, 2] * 30], ids=["low_rank", "two"])
def test_eigenvalues_where_the_basis_runs_out_but_for_rounding(host, which, spectrum):
    turn = np.linalg.qr(np.random.default_rng(0).normal(size=(len(spectrum),) * 2)).Q
    A = sp.csr_array(turn * spectrum @ turn.T)
    for k in (5, len(spectrum) - 1):
        assert_eigenpairs(A, which, k, linalg.eigsh(A, k, which=which, maxiter=50))


@pytest.mark.parametrize(("dtype", "scale"), [("f8", 1e-170), ("f8", 1e170), ("f4", 1e-24)])
def test_eigenvalues_at_any_scale(host, dtype, scale):
    A = poisson(8, dtype=dtype)
    values, vectors = linalg.eigsh(A * scale, 3, v0=np.arange(64) * scale)
    assert_eigenpairs(A, "LM", 3, (values / scale, vectors), 1e-4)


@pytest.mark.parametrize("which", ["LM", "SM", "LA", "SA", "BE"])
def test_eigenvalues_alone_are_in_scipys_order(host, which):
    A, options = np.diag(np.arange(30.0) - 14.3), {"which": which, "return_eigenvectors": False}
    assert_same(linalg.eigsh(A, 5, **options), spl.eigsh(A, 5, **options), atol=1e-10)


def test_eigsh_reports_failure_and_hands_shifts_to_scipy(host):
    A = poisson(20)
    with pytest.raises(spl.ArpackNoConvergence, match="0 of 6"):
        linalg.eigsh(A, maxiter=2)
    with pytest.raises(spl.ArpackNoConvergence, match="not finite"):
        linalg.eigsh(A * np.nan)
    for options in ({"k": 0}, {"which": "LR"}, {"ncv": 6}, {"tol": None}, {"v0": np.zeros(400)}):
        with pytest.raises(ValueError, match=next(iter(options))):
            linalg.eigsh(A, **options)
    with vcl.profile() as profile:
        result = linalg.eigsh(csr_array(A, device="host"), 3, sigma=0)
    assert result[0].device == result[1].device == "host"
    assert "sparse.linalg.eigsh" in [x.kind for x in profile.tasks if x.worker == "numpy"]
    assert_eigenpairs(A, "SM", 3, result)
