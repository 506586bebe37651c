"""Models of the product of a SciPy CSR matrix, and of SciPy's `cg`, `bicgstab` and `gmres`.

csrc/python/accelerate/sparse.c passes a matrix as a tuple of its arrays and its shape. They are
borrowed like any others, so nothing that depends on their values may be kept between calls.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .._core import Array, Model, Unsupported
from ..sparse._gmres import run_gmres
from ..sparse._operators import Operator
from ..sparse._product import Product
from ..sparse._solvers import run_bicgstab, run_cg
from ..sparse._system import RUNNING, System

# By the numbers of rows and entries. It only picks the quicker way, so a stale one does no harm.
_longest_rows: dict[tuple[int, int], int] = {}
_MOST_REMEMBERED = 256


def _product_of(data: Any, indices: Any, indptr: Any, shape: Any) -> Product:
    is_plain = all(type(each) is Array and each.ndim == 1 for each in (data, indices, indptr))
    if not is_plain or len(shape) != 2 or indptr.size != shape[0] + 1 or data.size != indices.size:
        raise Unsupported("it is not a plain matrix")
    key = shape[0], data.size
    longest = _longest_rows.get(key)
    if longest is None:
        if len(_longest_rows) >= _MOST_REMEMBERED:
            _longest_rows.clear()
        longest = _longest_rows[key] = int((indptr[1:] - indptr[:-1]).max())
    return Product(data, indices, indptr, shape, longest)


def _multiply(matrix: Any, x: Any, /) -> Array:
    if type(x) is not Array or x.size == 0:
        raise Unsupported("expected an array")
    return _product_of(*matrix)(x)


def _preconditioner(given: Any) -> Any:
    if type(given) is not tuple:
        return given
    if len(given) == 4:
        return _product_of(*given)
    data, offsets, shape = given
    if offsets.tolist() != [0] or data.shape != (1, shape[0]):
        raise Unsupported("of matrices by diagonals, only a diagonal one is modelled")
    return Operator(data[0].__mul__, shape, data.dtype)


def _solve(
    run: Callable[..., tuple[Array, int]],
    matrix: Any,
    /,
    b: Any,
    x0: Any = None,
    *,
    rtol: Any = 1e-5,
    atol: Any = 0.0,
    maxiter: Any = None,
    M: Any = None,
    callback: None = None,
    **options: Any,
) -> tuple[Array, int]:
    """What goes wrong is SciPy's to repeat, so the warnings and the last iterate are its own."""
    known = {"restart"} if run is run_gmres else set()
    if callback is not None or type(b) is not Array or type(x0) not in (Array, type(None)):
        raise Unsupported("an argument is not modelled")
    has_counts = all(each is None or type(each) is int for each in (maxiter, *options.values()))
    has_bounds = all(isinstance(each, int | float | np.floating) for each in (rtol, atol))
    if options.keys() - known or not (has_counts and has_bounds):
        raise Unsupported("an option is not modelled")
    system = System(_product_of(*matrix), b, x0, _preconditioner(M), rtol, atol, maxiter)
    if not 0 < system.b_norm < np.inf:
        raise Unsupported("SciPy gives a view of b, or warns")
    if type(M) is tuple and M[0].dtype.itemsize > system.b.itemsize:
        raise Unsupported("SciPy works in M's precision")
    x, status = run(system, **options)
    if status not in (0, RUNNING):
        raise Unsupported("the iteration broke down")
    return x, system.info(status)


_PRODUCT = Model("sparse", warns=True, substitute=_multiply)
_MODELS = dict.fromkeys(("_spbase.__matmul__", "_spbase.dot", "spmatrix.__mul__"), _PRODUCT) | {
    name: Model("sparse", substitute=partial(_solve, run))
    for name, run in (("cg", run_cg), ("bicgstab", run_bicgstab), ("gmres", run_gmres))
}


def model_of(callee: Any) -> Model | None:
    """For a function that says it is of scipy.sparse, as another library's wrapper may too."""
    home = getattr(callee, "__globals__", {}).get("__name__", "")
    return _MODELS.get(callee.__qualname__) if home.startswith("scipy.") else None
