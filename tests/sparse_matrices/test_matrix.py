"""Making a matrix, and what it gives back."""

import copy
import pickle

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl.sparse import csr_array
from support import ROOT, assert_same, run_python

from .matrices import short_rows, sp, spl

DENSE = np.array([[1.0, 0, 2, 0], [0, 0, 0, 0], [3, 4, 0, 5]])
ARRAYS = [1.0, 2, 3, 4, 5], [0, 2, 0, 1, 3], [0, 2, 2, 5]


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("format", "csr csc coo bsr dia dok lil".split())
def test_every_format_of_scipys_is_read(format, kind):
    A = csr_array(getattr(sp, f"{format}_{kind}")(DENSE))
    assert (A.shape, A.dtype, A.device) == ((3, 4), np.float64, "auto")
    assert type(A.to_scipy()) is sp.csr_array
    assert_same(A.to_scipy().toarray(), DENSE)


@pytest.mark.parametrize(
    "given",
    [
        DENSE,
        DENSE.tolist(),
        vcl.asarray(DENSE),
        csr_array(DENSE),
        ARRAYS,
        tuple(map(vcl.asarray, ARRAYS)),
        (np.array(ARRAYS[0], ">f8"), np.array(ARRAYS[1], "u1"), np.array(ARRAYS[2], ">i8")),
        ([*ARRAYS[0], 9], [*ARRAYS[1], 99], ARRAYS[2]),  # Spare room past the last row.
        (ARRAYS[0], ([0, 0, 2, 2, 2], ARRAYS[1])),
    ],
)
def test_each_form_of_the_constructor(given):
    assert_same(csr_array(given).to_scipy().toarray(), DENSE)
    A = csr_array(given, (3, 4), "complex64", device="host")
    assert (A.nnz, A.device, (A @ np.ones(4)).device) == (5, "host", "host")
    assert_same(A.to_scipy().toarray(), DENSE.astype("complex64"))


@pytest.mark.parametrize(
    ("given", "shape", "cause"),
    [
        (([1.0], [4], [0, 1]), (1, 4), "column index 4"),
        (([1.0], [-1], [0, 1]), (1, 4), "column index -1"),
        (([1.0], [2**32], [0, 1]), (1, 4), "column index 4294967296"),
        (([1.0], [0], [1, 1]), (1, 4), "start with 0"),
        (([1.0], [0], []), (1, 4), "start with 0"),
        (([1.0, 2], [0, 1], [0, 2, 1, 2]), (3, 4), "decrease.* element 1"),
        (([1.0], [0], [0, 2]), (1, 4), "only 1 entries"),
        (([1.0], [0], [0, 1]), (2, 4), "2 rows need 3"),
        (([1.0, 2], [0], [0, 1]), (1, 4), "data has the shape"),
        (([1.0], [0.5], [0, 1]), (1, 4), "indices must be a vector of integers"),
        (([1.0], [0], [[0, 1]]), (1, 4), "indptr must be a vector"),
        ((["a"], [0], [0, 1]), (1, 4), "cannot hold"),
        (([1.0], [0], [0, 1]), (1, -4), "two lengths"),
        (([], [], [0]), None, "needs a shape"),
        (DENSE[0], None, "two lengths"),
        (sp.csr_array(DENSE), (3, 5), "not the matrix's"),
    ],
)
def test_malformed_structure_is_refused(given, shape, cause):
    with pytest.raises(ValueError, match=cause):
        csr_array(given, shape)


@pytest.mark.parametrize("format", ["csr", "csc", "bsr", "coo"])
def test_a_damaged_matrix_of_scipys_is_refused(format):
    A = sp.csr_array(DENSE).asformat(format)
    (A.row if format == "coo" else A.indices)[0] = 10**9
    with pytest.raises(ValueError, match=r"ind(ex|ices)"):
        csr_array(A)


def test_damage_that_scipys_own_check_misses_is_refused():
    by_columns, by_lists = sp.csc_array(DENSE), sp.lil_array(DENSE)
    by_columns.indptr[1:] = 10**9, 0, 0, 0
    by_lists.data[0] += [1.0] * 10**6
    with pytest.raises(ValueError, match="must not decrease"):
        csr_array(by_columns)
    with pytest.raises(ValueError, match="as many values"):
        csr_array(by_lists)


def test_what_has_no_entries_is_refused():
    for given in (None, 3, spl.aslinearoperator(DENSE)):
        with pytest.raises(TypeError, match="entries of a matrix"):
            csr_array(given)


def test_a_matrix_keeps_the_pin_of_its_arrays():
    pinned = vcl.asarray(DENSE, device="host")
    assert csr_array(pinned).device == csr_array((pinned[2], [0] * 4, [0, 4])).device == "host"


def test_a_matrix_shares_no_memory():
    given = sp.csr_array(DENSE)
    A = csr_array(given)
    given.data[:] = A.to_scipy().indices[:] = 0
    assert_same(A @ np.eye(4), DENSE)


@pytest.mark.parametrize("index", ["int32", "int64"])
def test_the_structure_comes_back_as_it_was_given(rng, index):
    given = short_rows(rng, 40, 30, index=index)
    A = csr_array(given)
    for each in (A, copy.deepcopy(A), pickle.loads(pickle.dumps(A))):
        back = each.to_scipy()
        assert_same(
            [back.data, back.indices, back.indptr], [given.data, given.indices, given.indptr]
        )


def test_transpose_and_diagonals(rng):
    given = short_rows(rng, 40, 30, dtype="int16")
    A = csr_array(given, device="host")
    assert (A.T is A.T, A.T.device) == (True, "host")
    assert_same(A.T.to_scipy().toarray(), given.toarray().T)
    for k in (0, 1, -3, 29, 30, -39, -40, 99, -99):
        assert_same(A.diagonal(k), given.diagonal(k), note=str(k))


def test_columns_past_two_to_the_31_keep_their_indices():
    assert csr_array(([1.0], [2**33], [0, 1])).to_scipy().indices.tolist() == [2**33]


def test_the_stored_pickle_opens_whole():
    A = pickle.loads((ROOT / "tests/stress/stored/0.2.0/sparse").read_bytes())
    assert A.device == "host"
    assert_same(A.to_scipy().toarray(), DENSE)


def test_a_damaged_or_later_pickle_is_refused():
    restore, (version, data, indices, *rest) = csr_array(DENSE).__reduce__()
    with pytest.raises(pickle.UnpicklingError, match="format 2"):
        restore(2, data, indices, *rest)
    with pytest.raises(pickle.UnpicklingError, match=r"damaged.*column index"):
        restore(version, data, indices + 9, *rest)


def test_arrays_are_solved_without_scipy():
    run_python("""
        import sys
        sys.modules["scipy"] = sys.modules["pyamg"] = None
        import pyvcl as vcl, pytest
        A = vcl.sparse.csr_array(([2.0, 4.0], [0, 1], [0, 1, 2]))
        x, info = vcl.sparse.linalg.cg(A, [2, 2], M=vcl.sparse.linalg.jacobi(A))
        assert (x.tolist(), info) == ([1, 0.5], 0)
        pytest.raises(ImportError, vcl.sparse.linalg.amg, A).match("pip install pyamg")
    """)
