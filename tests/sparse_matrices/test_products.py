"""Products, fused and not, against SciPy's."""

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from pyvcl._tune.kernels import forced
from pyvcl.sparse import csr_array
from support import assert_same, sample

from .matrices import long_rows, short_rows, sp, with_row_lengths

MAKERS = pytest.mark.parametrize("make", [short_rows, long_rows])


def assert_product(device, ours, expected):
    """The host adds a row's terms in SciPy's order."""
    error = 0 if device == "host" or expected.dtype.kind in "biu" else np.finfo(expected.dtype).eps
    assert_same(ours, expected, atol=5000 * error)


def raw_product(given, x, fuses):
    arrays = map(vcl.asarray, (given.data, given.indices, given.indptr, x))
    return _core.sparse_product(*arrays, fuses)


@MAKERS
@pytest.mark.parametrize("dtype", ["float32", "float64", "complex64", "complex128", "int64"])
def test_vectors_and_matrices(device, rng, make, dtype):
    given = make(rng, dtype=dtype)
    A = csr_array(given)
    for columns in [(), (1,), (3,), (15,), (700,)] if device == "host" else [(), (15,)]:
        x = sample(rng, (2500, *columns), dtype)
        assert_product(device, A @ x, given @ x)


@pytest.mark.parametrize("fuses", [True, False])
def test_wide_indices(device, rng, fuses):
    given, x = long_rows(rng, index="int64"), sample(rng, 2500)
    assert_product(device, raw_product(given, x, fuses), given @ x)


@pytest.mark.parametrize("parameters", [{}, {"sort.group": 5, "wide": 1}])
def test_the_kernels_of_a_gpu(opencl, rng, parameters):
    with forced(opencl, {"gpu_style": 1, **parameters}), vcl.use(device=opencl):
        for given in (short_rows(rng, dtype="int64"), long_rows(rng, dtype="int64")):
            A, x = csr_array(given), sample(rng, (2500, 2), "int64")
            assert_same([A @ x[:, 0], A @ x], [given @ x[:, 0], given @ x])
        # Rows that end exactly where a tile or an item's share does.
        for length in (0, 2, 6, 34, 1791, 1792):
            given = with_row_lengths(rng, [length] * 40 + [1], 2500, "int64")
            assert_same(raw_product(given, x, False), given @ x, note=str(length))


@pytest.mark.parametrize("left", ["bool", "int8", "uint64", "float32", "complex64"])
@pytest.mark.parametrize("right", ["bool", "uint8", "int64", "uint64", "float32", "float64"])
def test_types_combine_as_scipys(host, rng, left, right):
    given, x = short_rows(rng, 50, 40, dtype=left), sample(rng, 40, right)
    assert_same(csr_array(given) @ x, given @ x)


@MAKERS
def test_views_and_values_that_are_not_finite(device, rng, make):
    given, wide = make(rng), sample(rng, (5001, 3))
    wide[[1, 11, 21], 0] = np.inf, np.nan, -np.inf
    A, x = csr_array(given), vcl.asarray(wide)
    for key in (np.s_[1::2, 0], np.s_[2500:0:-1, :2], np.s_[7:2507]):
        assert_product(device, A @ x[key], given @ wide[key])
    assert_product(device, A @ vcl.asarray(wide[:2500].T.copy()).T, given @ wide[:2500])


def test_from_the_left(host, rng):
    given, x = short_rows(rng), sample(rng, (4, 3000))
    A = csr_array(given)
    ours = [x @ A, vcl.asarray(x[0]) @ A, A.T @ x[1].tolist()]
    assert_same(ours, [x @ given, x[0] @ given, given.T @ x[1]], atol=1e-13)


@pytest.mark.parametrize("shape", [(0, 0), (0, 3), (3, 0), (1, 1), (3, 3)])
def test_empty_matrices(device, shape):
    given = sp.csr_array(shape, dtype="float32")
    for x in (np.ones(shape[1]), np.ones((shape[1], 0)), np.ones((shape[1], 2), "int8")):
        assert_same(csr_array(shape, dtype="float32") @ x, given @ x)


def test_operands_that_do_not_fit_are_refused():
    A = csr_array(np.ones((2, 3)))
    for x in (np.ones(2), 2.0, np.ones((3, 1, 1))):
        with pytest.raises(ValueError, match=r"\(2, 3\) cannot multiply"):
            A @ x
    with pytest.raises(ValueError, match="cannot multiply"):
        np.ones(3) @ A
    with pytest.raises(TypeError, match="two sparse"):
        A @ A.T


def test_consumers_share_the_products_task(device, rng):
    given, (p, b) = short_rows(rng, 6000, 6000), sample(rng, (2, 6000))
    A, ours_p, ours_b = csr_array(given), vcl.asarray(p), vcl.asarray(b)
    with vcl.profile() as profile:
        residual = ours_b - A @ ours_p
        vcl.compute(residual)
        q = A @ ours_p
        energy = float(ours_p @ q)
        vcl.compute(q)  # It was kept, and is not multiplied again.
    assert [task.kind for task in profile.tasks if task.kind != "transfer"] == ["map", "reduce"]
    assert_same([residual, q, energy], [b - given @ p, given @ p, p @ (given @ p)], atol=1e-10)
    assert "sparse" in str(vcl.explain(csr_array(long_rows(rng)) @ ours_p[:2500]))


CONSUMERS = [
    lambda A, x, X: (A @ x)[::-3] * 2,
    lambda A, x, X: (A @ x)[17],
    lambda A, x, X: A @ (A @ (x + 1)) - A @ x,
    lambda A, x, X: (A @ x).reshape(50, 60).T.sum(axis=0),
    lambda A, x, X: (A @ x).cumsum(),
    lambda A, x, X: (A @ x)[:, None] * X,
    lambda A, x, X: A @ x + X.sum(axis=1),
    lambda A, x, X: A @ x + X @ X[0],
    lambda A, x, X: np.roll(A @ x, 5) - np.concatenate([x[:9], (A @ x)[9:]]),
    lambda A, x, X: (A @ X).sum(),
    lambda A, x, X: (A @ X).sum(axis=0),
    lambda A, x, X: (A @ X).max(axis=1),
    lambda A, x, X: (A @ X).T + X.T.copy(),
    lambda A, x, X: (A @ X)[:, 1] + (A @ X)[::-1, ::2].sum(axis=1),
    lambda A, x, X: (A @ X)[5] + X,
    lambda A, x, X: (lambda y: y - y.max(axis=1, keepdims=True))(A @ X),
]


def test_any_consumer(device, rng):
    given, x = short_rows(rng, 3000, 3000, dtype="int64"), sample(rng, 3000, "int64")
    for columns in (3, 20, 600) if device == "host" else (3,):
        X = sample(rng, (3000, columns), "int64")
        for number, each in list(enumerate(CONSUMERS))[:: 1 if device == "host" else 3]:
            ours = each(csr_array(given), vcl.asarray(x), vcl.asarray(X))
            assert_same(ours, each(given, x, X), note=f"{number} with {columns} columns")


@MAKERS
def test_a_product_sees_its_vector_as_it_was(host, rng, make):
    given, x = make(rng, 6000, 6000), sample(rng, 12000)
    A, ours = csr_array(given), vcl.asarray(x)
    y, expected = A @ ours[:6000], given @ x[:6000]
    for array, matrix in ((ours, A), (x, given)):
        array[3000:3010] = 7
        array[:6000] = matrix @ array[:6000]
        array[6000:] -= matrix @ array[6000:]
    assert_same([y, ours], [expected, x])


@pytest.mark.parametrize("fuses", [True, False])
@pytest.mark.parametrize("index", ["int32", "int64"])
def test_unchecked_structure_stays_within_its_buffers(device, rng, index, fuses):
    """SciPy's matrices are borrowed as they are. The rows before the damage are still right."""
    given, x = long_rows(rng, index=index), sample(rng, 2500)
    expected, limits = given @ x, np.iinfo(index)
    given.indices[-900:] = rng.choice([limits.min, -1, 2500, limits.max], 900)
    assert_product(device, raw_product(given, x, fuses)[:-1], expected[:-1])
    given.indptr[1::3] = rng.choice([limits.min, -1, 0, 5, given.nnz + 1, limits.max], 1000)
    assert np.asarray(raw_product(given, x, fuses)).shape == (3000,)
