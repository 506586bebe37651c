"""What the solvers of linear systems share: their arguments, and the decision to stop."""

import math
import operator
from collections.abc import Callable
from typing import Any

from .. import _core
from .._core import Array
from .._functions.common import cast, select
from ._operators import as_operator, as_vector, floating, keeping_dtype, norm, pin_of

Callback = Callable[[Any], object] | None

# A solver's status. The others are SciPy's `info`: 0, or a negative one for a breakdown.
RUNNING, NOT_FINITE, STALLED = 1, 2, 3

_isfinite = _core.elementwise["isfinite"]


def count_of(name: str, given: Any, default: int) -> int:
    count = default if given is None else operator.index(given)
    if count < 1:
        raise ValueError(f"{name} must be positive, not {count}")
    return count


class System:
    """`A x = b`, in one dtype and on one device. Here `A` and `M` are functions of a vector."""

    def __init__(
        self, A: Any, b: Any, x0: Any, M: Any, rtol: Any, atol: Any, maxiter: int | None
    ) -> None:
        matrix, inverse = as_operator(A), None if M is None else as_operator(M)
        if inverse is not None and inverse.shape != matrix.shape:
            raise ValueError(f"M has the shape {inverse.shape}, and the matrix {matrix.shape}")
        if atol is None or isinstance(atol, str) or not atol >= 0:
            raise ValueError(f"atol must be a number that is not negative, not {atol!r}")
        size = matrix.shape[0]
        b = as_vector("b", b, size)
        dtype, pin = floating(matrix.dtype, b.dtype), pin_of(matrix, inverse, b, x0)
        self.A = keeping_dtype(matrix)
        self.M = (lambda x: x) if inverse is None else keeping_dtype(inverse)
        self.b = _core.asarray(b, dtype, device=pin)
        self.maxiter = count_of("maxiter", maxiter, max(10 * size, 1))
        self.b_norm = float(norm(self.b))
        self.is_trivial = self.b_norm == 0 and not self.b.any()
        # The squares of b can overflow, and anything would then pass for a solution.
        relative = float(rtol) * self.b_norm if self.b_norm < math.inf else 0
        self.tolerance = max(float(atol), relative)

        guess = self.M(self.b) if type(x0) is str and x0 == "Mb" else x0
        guess = None if guess is None else cast(as_vector("x0", guess, size), dtype)
        if guess is None or self.is_trivial:
            self.x, self.residual = _core.full((size,), 0, dtype, pin), self.b
        else:
            _core.launch(guess)  # Its cast may need float64, which the pinned device may lack.
            self.x = _core.asarray(guess, device=pin, copy=True)
            self.residual = self.b - self.A(self.x)

    def info(self, status: int) -> int:
        """SciPy, which does not look for NaN, would go on to the last iteration."""
        return self.maxiter if status > 0 else status


class Readings:
    """Says when to read a residual. On a device that waits for all the work, so it is done seldom.

    The next is due half-way to where the rate so far would reach the tolerance. The iterations
    after the one that converged are wasted, so it is also within a quarter of those already done.
    """

    _LONGEST_GAP = 64

    def __init__(self, is_always_due: bool) -> None:
        self._is_always_due = is_always_due
        self._count = self._next = 0
        self._first: float | None = None

    def is_due(self, vector: Array) -> bool:
        """Counts an iteration. `vector` says where the work is."""
        self._count += 1
        return self._count >= self._next or self._is_always_due or vector._is_for_host

    def note(self, residual: float, tolerance: float) -> None:
        self._first = self._first or residual
        gap = min(self._count / 4, self._LONGEST_GAP)
        if 0 < tolerance < residual < self._first:
            rate = (math.log(self._first) - math.log(residual)) / self._count
            gap = min(gap, math.log(residual / tolerance) / rate / 2) if rate else gap
        self._next = self._count + int(gap)


class Progress:
    """A solver's solution and status, which both stay on the device.

    The solution stops changing at the iteration that changes the status, so it is the same however
    late that is read.
    """

    def __init__(self, system: System, callback: Callback) -> None:
        self.x, self._tolerance, self._callback = system.x, system.tolerance, callback
        self._status = _core.asarray(0 if system.is_trivial else RUNNING)
        self._readings = Readings(callback is not None)

    def stop_if(self, condition: Array, status: int) -> None:
        self._status = select(condition & (self._status == RUNNING), status, self._status)

    def stop_unless_finite(self, *values: Array) -> None:
        """It also starts the work, so that the test is part of the pass that makes the values."""
        for value in values:
            self.stop_if(~_isfinite(value), NOT_FINITE)
        _core.launch(self._status)

    def check(self, residual_norm: Array) -> None:
        self.stop_if(residual_norm < self._tolerance, 0)
        self.stop_unless_finite(residual_norm)

    def has_stopped(self, residual_norm: Array) -> bool:
        """Checks at the start of an iteration. It may go on saying no for some more."""
        self.check(residual_norm)
        if not self._readings.is_due(self.x):
            return False
        self._readings.note(float(residual_norm), self._tolerance)
        return int(self._status) != RUNNING

    def advance(self, step: Array) -> None:
        self.x = select(self._status == RUNNING, self.x + step, self.x)

    def call_back(self) -> None:
        if self._callback is not None and int(self._status) == RUNNING:
            self._callback(self.x)

    def result(self) -> tuple[Array, int]:
        _core.launch(self.x)
        status = int(self._status)
        return self.x, NOT_FINITE if status == 0 and not _isfinite(self.x).all() else status
