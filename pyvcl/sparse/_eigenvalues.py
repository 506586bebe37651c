"""A few eigenvalues of a Hermitian matrix, by Lanczos's method with thick restarts."""

import math
import numbers
import operator
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._core import Array
from .._numpy.fallback import fall_back
from ._matrix import csr_array
from ._operators import (
    Basis,
    Operator,
    as_operator,
    as_vector,
    floating,
    keeping_dtype,
    norm,
    pin_of,
)
from ._system import count_of


def eigsh(
    A: Any,
    k: int = 6,
    M: Any = None,
    sigma: Any = None,
    which: str = "LM",
    v0: Any = None,
    ncv: int | None = None,
    maxiter: int | None = None,
    tol: float = 0,
    return_eigenvectors: bool = True,
    Minv: Any = None,
    OPinv: Any = None,
    mode: str = "normal",
    rng: Any = None,
) -> Any:
    """`k` eigenvalues of a Hermitian `A`, in ascending order, and their vectors as columns.

    `which` picks the largest or smallest in magnitude ("LM", "SM") or in value ("LA", "SA"), or
    those at both ends ("BE"). After `maxiter` restarts it raises SciPy's `ArpackNoConvergence`.
    Values without vectors come in SciPy's order, which but for "BE" ends with the most wanted.
    A call with `M` or `sigma`, which needs a factorisation, is handed to SciPy.
    """
    k, matrix = operator.index(k), as_operator(A)
    size, pin = matrix.shape[0], pin_of(matrix, v0)
    if k >= size or any(each is not None for each in (M, sigma, Minv, OPinv)):
        options = {} if rng is None else {"rng": rng}
        given = (A, k, M, sigma, which, v0, ncv, maxiter, tol, return_eigenvectors, Minv, OPinv)
        return _by_scipy((*given, mode), options, pin)
    if which not in ("LM", "SM", "LA", "SA", "BE"):
        raise ValueError(f"which must be LM, SM, LA, SA or BE, not {which!r}")
    count_of("k", k, 1)
    if not isinstance(tol, numbers.Real) or math.isnan(tol):
        raise ValueError(f"tol must be a real number, not {tol!r}")
    if ncv is not None and operator.index(ncv) <= k:
        raise ValueError(f"ncv must be greater than k, which is {k}, not {ncv}")
    width = min(max(2 * k + 1, 20) if ncv is None else max(ncv, k + _LEAST_SPARE), size)
    lanczos = _Lanczos(matrix, width, v0, np.random.default_rng(0 if rng is None else rng), pin)
    values, vectors = _converge(lanczos, k, which, tol, count_of("maxiter", maxiter, 10 * size))
    if not return_eigenvectors and which != "BE":
        values = values[_ranking(values, which)[::-1]]
    result = _core.asarray(values, device=pin)
    return (result, vectors) if return_eigenvectors else result


# Rows of the basis, beyond the wanted ones, without which a restart would make no headway.
_LEAST_SPARE = 4
# So many rounding errors count as nothing.
_NOISE = 16


def _by_scipy(args: tuple[Any, ...], options: dict[str, Any], pin: str) -> Any:
    import scipy.sparse.linalg

    args = tuple(each.to_scipy() if isinstance(each, csr_array) else each for each in args)
    result = fall_back("sparse.linalg.eigsh", scipy.sparse.linalg.eigsh, args, options, 0)
    pinned = partial(_core.asarray, device=pin)
    return tuple(map(pinned, result)) if isinstance(result, tuple) else pinned(result)


def _magnitude(x: Array) -> float:
    """A power of two, over which the squares of `x` neither overflow nor all vanish."""
    return math.ldexp(0.5, math.frexp(float(abs(x).max()))[1])


class _Lanczos:
    """An orthonormal basis, in rows, and the matrix over `scale` projected on it."""

    def __init__(
        self, matrix: Operator, width: int, v0: Any, rng: np.random.Generator, pin: str
    ) -> None:
        self.width, self.size, dtype = width, matrix.shape[0], floating(matrix.dtype)
        self.eps = float(np.finfo(dtype).eps)
        self._multiply, self._rng = keeping_dtype(matrix), rng
        self._basis = Basis(width + 1, self.size, dtype, pin)
        self._rows = self._basis.rows
        self._projected = np.zeros((width + 1, width), np.result_type(dtype, np.float64))
        self._done = 0  # Rows whose products have been projected.
        self._stride = width  # Steps between readings.
        noise = self._noise()
        self.scale = _magnitude(self._multiply(noise))
        start = noise if v0 is None else _core.asarray(as_vector("v0", v0, self.size), dtype)
        start = start / _magnitude(start)
        if not 0 < float(norm(start)) < np.inf:
            raise ValueError("v0 must be finite, and not zero")
        self._rows[0] = start / norm(start)

    def _noise(self) -> Array:
        noise = self._rng.uniform(-1, 1, self.size)
        return _core.asarray(noise, self._rows.dtype, device=self._rows._device_id)

    def fill(self) -> None:
        while self._done < self.width:
            rows = range(self._done, min(self._done + self._stride, self.width))
            for row in rows:
                self._step(row, is_first=row == rows[0])
            for i, column in enumerate(self._basis.read(rows.start + 1, rows.stop + 1)):
                if not self._record(column, is_first=i == 0):
                    self._stride = 1
                    break

    def _step(self, row: int, is_first: bool) -> None:
        """Except just after a restart, a row's product lies along only it and its neighbours."""
        product = self._multiply(self._rows[row]) / self.scale
        self._basis.extend(row + 1, product, 0 if is_first else row - 1)

    def _record(self, column: np.ndarray, is_first: bool) -> bool:
        """False if the new row had to be mended, so that the later rows are no basis."""
        if not np.isfinite(column).all():
            raise _no_convergence("the matrix or its products are not finite", [], [])
        # A remainder that is not well above the projections' errors leans on the earlier rows.
        length, whole = abs(column[-1]), np.linalg.norm(column)
        projected_once = 0 if is_first else np.linalg.norm(column[:-3])
        is_sound = length > max(self.eps**0.5 * whole, 8 * projected_once)
        row, self._done = self._done, self._done + 1
        if not is_sound and self._done < self.size:
            column[-1] *= self._mend(self._done) * (length > _NOISE * self.eps * whole)
        self._projected[: len(column), row] = column
        return bool(is_sound)

    def _mend(self, row: int) -> float:
        """Projects a row again, and gives the share that is left. If little, noise replaces it."""
        self._basis.extend(row, self._rows[row].copy())
        share = float(abs(self._basis.read(row, row + 1)[0][-1]))
        if 0.01 < share < 2:
            return share
        self._basis.extend(row, self._noise())
        return 0

    def ritz_pairs(self, which: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The values in ascending order, their vectors in the basis, and their residuals."""
        values, vectors = np.linalg.eigh(self._projected[:-1], UPLO="U")
        # Equal values may share out their residual in any way, so give it all to the least wanted.
        groups = np.cumsum(np.diff(values, prepend=0) > _NOISE * self.eps * abs(values).max())
        order = _ranking(values, which)[::-1]
        for group in np.flatnonzero(np.bincount(groups) > 1):
            equal = order[groups[order] == group]
            vectors[:, equal] @= np.linalg.qr(vectors[-1:, equal].conj().T, "complete").Q
        residuals = abs(self._projected[-1, -1] * vectors[-1])
        return values, vectors, residuals * (self.width < self.size)

    def combine(self, vectors: np.ndarray) -> Array:
        return _core.asarray(vectors.T, self._rows.dtype) @ self._rows[:-1]

    def restart(self, values: np.ndarray, vectors: np.ndarray, is_afresh: bool) -> None:
        """Keeps only these pairs, and goes on from their common residual or from noise."""
        kept = self._done = len(values)
        self._rows[:kept] = self.combine(vectors)
        if is_afresh:
            self._basis.extend(kept, self._noise())
        else:
            self._rows[kept] = self._rows[-1]
        self._projected[:] = 0
        self._projected[:kept, :kept] = np.diag(values)


def _ranking(values: np.ndarray, which: str) -> np.ndarray:
    """The positions of ascending values, from the most wanted on."""
    if which == "BE":
        places = np.arange(len(values))
        return np.argsort(np.minimum(2 * places + 1, 2 * places[::-1]))
    keys = abs(values) if which[1] == "M" else values
    return np.argsort(-keys if which[0] == "L" else keys, kind="stable")


def _converge(
    lanczos: _Lanczos, k: int, which: str, tol: float, restarts: int
) -> tuple[np.ndarray, Array]:
    """One start finds only one vector of a repeated value. So once `k` have converged, the search
    begins afresh beside them. It ends when the next best are plainly no better, or when it has
    taken as long again."""
    found, deadline = None, restarts
    for count in range(1, restarts + 1):
        lanczos.fill()
        values, vectors, residuals = lanczos.ritz_pairs(which)
        bounds = np.maximum(tol * abs(values), lanczos.eps * abs(values).max())
        has_converged, order = residuals <= bounds, _ranking(values, which)
        wanted, rivals = np.sort(order[:k]), order[k : k + 2]
        if count == restarts or lanczos.width == lanczos.size:
            break
        if has_converged[wanted].all():
            if found is None or (abs(values[wanted] - found) > 64 * bounds[wanted]).any():
                found, deadline = values[wanted], 2 * count + 2
                lanczos.restart(found, vectors[:, wanted], is_afresh=True)
                continue
            gaps = abs(abs(values[rivals, None]) - abs(values[wanted])).min(axis=1)
            if count >= deadline or (has_converged[rivals] | (residuals[rivals] < gaps / 4)).all():
                break
        # Always keeping equally many took up to twice the products.
        kept = order[: k + len(rivals) + count % 3 * ((lanczos.width - k) // 5)]
        lanczos.restart(values[kept], vectors[:, kept], is_afresh=False)
    good = wanted[has_converged[wanted]]
    result = lanczos.combine(vectors[:, good]).T
    values = (values[good] * lanczos.scale).astype(np.finfo(result.dtype).dtype)
    if len(good) < k:
        cause = f"{len(good)} of {k} eigenvalues converged in {restarts} restarts"
        raise _no_convergence(cause, values, np.array(result))
    return values, result


def _no_convergence(cause: str, values: Any, vectors: Any) -> Exception:
    from scipy.sparse.linalg import ArpackNoConvergence

    error: Exception = ArpackNoConvergence(cause, np.asarray(values), np.asarray(vectors))
    error.args = (f"eigsh failed: {cause}",)
    return error
