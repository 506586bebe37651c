"""Preconditioners. Each is set up on the host, and applied by sparse products and fused maps."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from .. import _core
from .._core import Array
from ._matrix import csr_array
from ._operators import Operator, floating, norm


def _square(A: Any) -> csr_array:
    matrix = A if isinstance(A, csr_array) else csr_array(A)
    if matrix.shape[0] != matrix.shape[1]:
        raise ValueError(f"expected a square matrix, but the shape is {matrix.shape}")
    return matrix


def _canonical(matrix: csr_array, dtype: Any) -> Any:
    """A copy for SciPy, with sorted rows and no duplicates."""
    copy = matrix.to_scipy().astype(dtype)
    copy.sum_duplicates()
    if not np.isfinite(copy.data).all():
        raise ValueError("the matrix has entries that are not finite")
    return copy


def _is_hermitian(matrix: Any) -> bool:
    skew = abs((matrix - matrix.conj().T).data).max(initial=0)
    return bool(skew <= 64 * np.finfo(matrix.dtype).eps * abs(matrix.data).max(initial=0))


def _inverted(diagonal: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        inverse: np.ndarray = 1 / diagonal
    is_bad = ~(np.isfinite(inverse) & np.isfinite(diagonal))
    if is_bad.any():
        row = is_bad.argmax()
        raise ValueError(f"the diagonal cannot be inverted: in row {row} it is {diagonal[row]}")
    return inverse


def _scaled(factors: Array, x: Array) -> Array:
    return (factors if x.ndim == 1 else factors[:, None]) * x


def _applying(inverse: Callable[[Array], Array], matrix: csr_array) -> Operator:
    return Operator(inverse, matrix.shape, floating(matrix.dtype), matrix._product.data._device_id)


def jacobi(A: Any) -> Operator:
    """Divides by the diagonal of `A`."""
    matrix = _square(A)
    diagonal = np.array(matrix.diagonal(), floating(matrix.dtype))
    inverse = _core.asarray(_inverted(diagonal), device=matrix.device)
    return _applying(lambda x: _scaled(inverse, x), matrix)


# Incomplete factors

# Sweeps are added until a triangular solve leaves this share of a random right-hand side.
_SWEEP_RESIDUAL, _MOST_SWEEPS = 0.05, 24
_SHIFTS = 0, 0.004, 0.016, 0.064, 0.25, 1


def ilu0(A: Any) -> Operator:
    """The incomplete LU factorisation of `A` that adds no entries.

    The triangular systems are solved by a fixed number of Jacobi sweeps, which run in parallel. If
    `A` is Hermitian then so is the result, and it suits `cg`.
    """
    from scipy.sparse import tril, triu

    matrix = _square(A)
    dtype = floating(matrix.dtype)
    factors = _factors(_canonical(matrix, np.result_type(dtype, np.float64)))
    pivots = _inverted(factors.diagonal())
    # With U's rows divided by their pivots, both triangles have ones on the diagonal.
    lower, upper = (
        csr_array(part, dtype=dtype, device=matrix.device)
        for part in (tril(factors, -1), triu(factors, 1).multiply(pivots[:, None]))
    )
    scale = _core.asarray(pivots, dtype, device=matrix.device)
    sweeps = max(_count_sweeps(lower), _count_sweeps(upper))

    def solve(triangle: csr_array, b: Array) -> Array:
        x = b
        for _ in range(sweeps):
            x = b - triangle @ x
        return x

    return _applying(lambda b: solve(upper, _scaled(scale, solve(lower, b))), matrix)


def _factors(matrix: Any) -> Any:
    """Dropping entries can spoil a positive definite matrix. Its diagonal is then raised."""
    from scipy.sparse import diags_array

    diagonal = matrix.diagonal()
    may_be_definite = (diagonal.real > 0).all() and _is_hermitian(matrix)
    for shift in _SHIFTS:
        factors = matrix + diags_array(shift * diagonal) if shift else matrix.copy()
        structure = factors.indices.astype(np.int64), factors.indptr.astype(np.int64)
        _core.factor_incompletely(factors.data, *structure)
        if not may_be_definite or (factors.diagonal().real > 0).all():
            break
    return factors


def _count_sweeps(triangle: csr_array) -> int:
    """The residual after so many sweeps is the side times one more power of the triangle."""
    side = _core.asarray(
        np.random.default_rng(0).standard_normal(triangle.shape[0]), triangle.dtype
    )
    goal, residual = _SWEEP_RESIDUAL * float(norm(side)), triangle @ side
    for sweeps in range(_MOST_SWEEPS):
        if float(norm(residual)) <= goal:
            return sweeps
        residual = triangle @ residual
    return _MOST_SWEEPS


# Multigrid

# Smoothing takes so many Jacobi steps, weighted as Chebyshev's polynomial for the part of the
# spectrum from this share of its top upwards.
_SMOOTHING_STEPS, _SMOOTHED_SHARE = 2, 0.2
_COARSEST_ROWS = 400


def amg(A: Any) -> Operator:
    """One V-cycle of smoothed aggregation, for matrices like those of diffusion.

    PyAMG builds the hierarchy.
    """
    try:
        import pyamg
    except ImportError as error:
        raise ImportError("amg needs PyAMG; run `pip install pyamg`") from error

    matrix = _square(A)
    dtype = floating(matrix.dtype)
    finest = _canonical(matrix, dtype)
    _inverted(finest.diagonal())
    if matrix.nnz >= 2**31:
        raise ValueError(f"PyAMG takes fewer than 2**31 entries, and the matrix has {matrix.nnz}")
    finest.indices, finest.indptr = finest.indices.astype(np.int32), finest.indptr.astype(np.int32)
    levels = pyamg.smoothed_aggregation_solver(
        finest,
        symmetry="hermitian" if _is_hermitian(finest) else "nonsymmetric",
        # The default weights would draw from NumPy's global generator.
        smooth=("jacobi", {"weighting": "local"}),
        max_coarse=_COARSEST_ROWS,
    ).levels
    if not all(np.isfinite(level.A.data).all() for level in levels):
        raise ValueError("the matrix does not suit multigrid: a coarse level is not finite")
    cycle: Any = None
    for level in reversed(levels):
        cycle = _Level(level, cycle, dtype, matrix.device)
    return _applying(cycle, matrix)


class _Level:
    """The cycle from one level of PyAMG's down."""

    def __init__(self, level: Any, coarser: "_Level | None", dtype: Any, device: Any) -> None:
        self._coarser, self._inverse = coarser, None
        if coarser is None and level.A.shape[0] <= _COARSEST_ROWS:
            inverse = np.linalg.pinv(level.A.toarray(), rcond=1e3 * np.finfo(dtype).eps)
            self._inverse = _core.asarray(inverse, dtype, device=device)
            return
        self._A = csr_array(level.A, dtype=dtype, device=device)
        if coarser is not None:
            self._R = csr_array(level.R, dtype=dtype, device=device)
            self._P = csr_array(level.P, dtype=dtype, device=device)
        diagonal = level.A.diagonal()  # A row that no aggregate took is empty.
        scale = np.divide(1, diagonal, out=np.zeros_like(diagonal), where=diagonal != 0)
        self._scale = _core.asarray(scale, dtype, device=device)
        bound = float((abs(scale) * (abs(level.A) @ np.ones(len(scale)))).max())
        top = min(bound, self._estimate_top()) or 1
        angles = [math.pi * (i + 0.5) / _SMOOTHING_STEPS for i in range(_SMOOTHING_STEPS)]
        low = _SMOOTHED_SHARE
        self._weights = [2 / top / (1 + low + (1 - low) * math.cos(angle)) for angle in angles]

    def _estimate_top(self) -> float:
        """The largest eigenvalue of the scaled matrix. Power steps come from below, so this adds a
        margin."""
        x = _core.asarray(np.random.default_rng(0).standard_normal(self._scale.size), self._A.dtype)
        for _ in range(15):
            x = self._scale * (self._A @ x) / norm(x)
        return 1.1 * float(norm(x))

    def _smooth(self, x: Array, b: Array, weights: list[float]) -> Array:
        for weight in weights:
            x = x + weight * _scaled(self._scale, b - self._A @ x)
        return x

    def __call__(self, b: Array) -> Array:
        if self._inverse is not None:
            return self._inverse @ b
        x = self._smooth(self._weights[0] * _scaled(self._scale, b), b, self._weights[1:])
        if self._coarser is not None:
            x = x + self._P @ self._coarser(self._R @ (b - self._A @ x))
        return self._smooth(x, b, self._weights)
