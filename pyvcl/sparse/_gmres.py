"""Restarted GMRES. The basis stays on the device, and the host solves the small problem."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from .. import _core
from .._core import Array
from ._operators import Basis, norm
from ._system import NOT_FINITE, RUNNING, STALLED, Callback, Readings, System, count_of


def gmres(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    restart: int | None = None,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
    callback_type: str | None = None,
) -> tuple[Array, int]:
    """Solves `A x = b` for any square `A`, by generalised minimal residuals.

    Gives `x` and `info`, as `cg` does. `maxiter` counts cycles of `restart` steps, by default 20.
    With the `callback_type` "x" the callback gets `x` after each cycle. With "pr_norm" it gets the
    preconditioned residual over `norm(b)` after each step. "legacy" also has `maxiter` count steps.
    """
    if callback_type not in (None, "x", "pr_norm", "legacy"):
        raise ValueError(f"callback_type must be x, pr_norm or legacy, not {callback_type!r}")
    if callback is not None and callback_type is None:
        # Programs filter SciPy's warning by these words.
        _core.warn("gmres called without specifying `callback_type`", DeprecationWarning)
    system = System(A, b, x0, M, rtol, atol, maxiter)
    x, status = run_gmres(system, restart, callback, callback_type or "legacy")
    return x, system.info(status)


def run_gmres(
    system: System, restart: int | None = None, callback: Callback = None, style: str = "x"
) -> tuple[Array, int]:
    x, r, size = system.x, system.residual, system.b.size
    residual = first_residual = float(norm(r))
    if system.is_trivial or residual < system.tolerance:
        return x, 0
    if not 0 < system.b_norm < math.inf:
        return x, NOT_FINITE
    steps = min(count_of("restart", restart, 20), size)
    steps_left = system.maxiter * (1 if callback is not None and style == "legacy" else steps)
    real = np.finfo(x.dtype).dtype.type
    report = (
        None if callback is None or style == "x" else lambda x: callback(real(x / system.b_norm))
    )
    basis = Basis(steps + 1, size, x.dtype, x._device_id)
    readings = Readings(report is not None)

    # A cycle sees only the preconditioned residual. As in SciPy, its goal for that is adjusted
    # according to what the true one turns out to be.
    caution = 1.0
    goal = float(norm(system.M(system.b))) * min(1, system.tolerance / system.b_norm)
    for _ in range(system.maxiter):
        problem = _run_cycle(system, basis, min(steps, steps_left), r, goal, readings, report)
        if not math.isfinite(problem.residual):
            return x, NOT_FINITE
        steps_left -= problem.size
        x = x + _core.asarray(problem.solve(), x.dtype) @ basis.rows[: problem.size]
        r = system.b - system.A(x)
        residual = float(norm(r))
        if callback is not None and style == "x":
            callback(x)
        if not system.tolerance < residual < math.inf:
            return x, 0 if math.isfinite(residual) else NOT_FINITE
        if problem.is_exhausted:
            return x, STALLED
        if steps_left == 0:
            break
        caution = (
            max(problem.eps, caution / 4) if problem.residual <= goal else min(1, 1.5 * caution)
        )
        goal = problem.residual * min(caution, system.tolerance / residual)
    return x, RUNNING if residual <= first_residual else STALLED


class _LeastSquares:
    """A cycle's Hessenberg system, kept triangular by rotations as its columns arrive."""

    def __init__(self, start: float, eps: float) -> None:
        self.size, self.residual, self.eps = 0, start, eps
        self.is_exhausted = False  # The basis spans all that it ever will.
        self._columns: list[list[Any]] = []
        self._rotations: list[tuple[Any, Any]] = []
        self._side: list[Any] = [start]

    def append(self, column: list[Any]) -> None:
        # Projecting twice leaves eps^2 of a vector that is in the span. With penalty rows, a
        # remainder of under eps can still be all that matters.
        noise = self.eps**1.5 * math.hypot(*map(abs, column))
        self.is_exhausted = abs(column[-1]) <= noise < math.inf
        below = 0 if self.is_exhausted else column[-1]
        for i, rotation in enumerate(self._rotations):
            column[i : i + 2] = _rotate(*rotation, column[i], column[i + 1])
        length = math.hypot(abs(column[-2]), abs(below))
        self._rotations.append((column[-2] / length, below / length) if length else (1, 0))
        self._columns.append([*column[:-2], length])
        self._side[-1:] = _rotate(*self._rotations[-1], self._side[-1], 0)
        self.size, self.residual = self.size + 1, abs(self._side[-1])

    def solve(self) -> list[Any]:
        y = self._side[:-1]
        for j, column in reversed(list(enumerate(self._columns))):
            y[j] = y[j] / column[j] if column[j] else 0
            y[:j] = [each - y[j] * above for each, above in zip(y[:j], column, strict=False)]
        return y


def _rotate(c: Any, s: Any, upper: Any, lower: Any) -> tuple[Any, Any]:
    return c.conjugate() * upper + s.conjugate() * lower, c * lower - s * upper


def _run_cycle(
    system: System,
    basis: Basis,
    steps: int,
    r: Array,
    goal: float,
    readings: Readings,
    report: Callable[[float], object] | None,
) -> _LeastSquares:
    z = system.M(r)
    start = norm(z)
    basis.rows[0] = z / start
    problem = _LeastSquares(float(start), float(np.finfo(r.dtype).eps))
    for columns in _arnoldi(system, basis, steps, readings):
        for column in columns:
            problem.append(column.tolist())
            if report is not None:
                report(problem.residual)
            if problem.is_exhausted or not problem.residual > goal:
                return problem
        readings.note(problem.residual, goal)
    return problem


def _arnoldi(
    system: System, basis: Basis, steps: int, readings: Readings
) -> Iterator[list[np.ndarray]]:
    """Fills the basis. Whenever a reading is due, gives the columns made since the last."""
    unread = 1
    for size in range(1, steps + 1):
        basis.extend(size, system.M(system.A(basis.rows[size - 1])))
        if readings.is_due(basis.rows) or size == steps:
            yield basis.read(unread, size + 1)
            unread = size + 1
