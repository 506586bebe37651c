"""The array API standard's linear algebra extension, and NumPy's `norm`.

Products and norms run on any device, as do `solve`, `inv`, `det` and `cholesky` of batches of
small matrices. For one large matrix, those and `slogdet` can use cuSOLVER. Other factorisations go
to NumPy's LAPACK on the host.
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.linalg import LinAlgError as LinAlgError

from . import _core
from ._core import Array
from ._functions.common import Operand
from ._numpy import ufuncs as _ufuncs  # noqa: F401  # It registers `matmul` and `vecdot`.
from ._numpy.fallback import fall_back
from ._numpy.registry import EXPORTS, NATIVE

if TYPE_CHECKING:
    from ._functions.linear_algebra import *  # noqa: F403

# The standard has these two both here and at the top level.
_NATIVE = EXPORTS["linalg"] | {name: EXPORTS[""][name] for name in ("matmul", "vecdot")}
globals().update(_NATIVE)

__all__ = [
    "LinAlgError", "cholesky", "det", "eig", "eigh", "eigvals", "eigvalsh", "inv", "matrix_rank",
    "pinv", "qr", "slogdet", "solve", "svd", "svdvals",
]  # fmt: skip
__all__ += sorted(_NATIVE)


def _lapack(name: str, x: Operand, *args: Any, **kwargs: Any) -> Any:
    return fall_back(f"linalg.{name}", getattr(np.linalg, name), (x, *args), kwargs, 0)


def _lapack_array(name: str, x: Operand, *args: Any, **kwargs: Any) -> Array:
    return _lapack(name, x, *args, **kwargs)  # type: ignore[no-any-return]


def _ours_or_lapack(name: str, *args: Any, **kwargs: Any) -> Array:
    result = NATIVE[getattr(np.linalg, name)](*args, **kwargs)
    return _lapack_array(name, *args, **kwargs) if result is NotImplemented else result


def _complex(x: Array) -> Array:
    return x.astype(np.result_type(x.dtype, np.complex64), copy=False)


def cholesky(x: Operand, /, *, upper: bool = False) -> Array:
    """The Cholesky factor of each Hermitian, positive-definite matrix."""
    return _ours_or_lapack("cholesky", x, upper=upper)


def det(x: Operand, /) -> Array:
    """The determinant of each matrix."""
    return _ours_or_lapack("det", x)


def eig(x: Operand, /) -> Any:
    """The `eigenvalues` and `eigenvectors` of each matrix; always complex."""
    result = _lapack("eig", x)
    return result._make(map(_complex, result))


def eigvals(x: Operand, /) -> Array:
    """The eigenvalues of each matrix; always complex."""
    return _complex(_lapack("eigvals", x))


def eigh(x: Operand, /, UPLO: str = "L") -> Any:
    """The `eigenvalues` and `eigenvectors` of each Hermitian matrix."""
    return _lapack("eigh", x, UPLO)


def eigvalsh(x: Operand, /, UPLO: str = "L") -> Array:
    """The eigenvalues of each Hermitian matrix."""
    return _lapack_array("eigvalsh", x, UPLO)


def inv(x: Operand, /) -> Array:
    """The inverse of each matrix."""
    return _ours_or_lapack("inv", x)


def matrix_rank(
    x: Operand, /, tol: Operand = None, hermitian: bool = False, *, rtol: Operand = None
) -> Array:
    """The rank of each matrix."""
    return _core.operand(_lapack("matrix_rank", x, tol, hermitian, rtol=rtol))


def pinv(
    x: Operand, /, rcond: Operand = None, hermitian: bool = False, *, rtol: Operand = None
) -> Array:
    """The pseudo-inverse of each matrix."""
    if rcond is not None and rtol is None:
        return _lapack_array("pinv", x, rcond, hermitian)
    return _lapack_array("pinv", x, rcond, hermitian, rtol=rtol)


def qr(x: Operand, /, mode: str = "reduced") -> Any:
    """The factors `Q` and `R` of each matrix."""
    return _lapack("qr", x, mode)


def slogdet(x: Operand, /) -> Any:
    """The `sign` and `logabsdet` of each matrix's determinant."""
    return _ours_or_lapack("slogdet", x)


def solve(x1: Operand, x2: Operand, /) -> Array:
    """The solution of `x1 @ result == x2`."""
    return _ours_or_lapack("solve", x1, x2)


def svd(
    x: Operand, /, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> Any:
    """The factors `U`, `S` and `Vh` of each matrix."""
    return _lapack("svd", x, full_matrices, compute_uv, hermitian)


def svdvals(x: Operand, /) -> Array:
    """The singular values of each matrix."""
    return _lapack_array("svdvals", x)
