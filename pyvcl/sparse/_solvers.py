"""The solvers with short recurrences."""

from typing import Any

import numpy as np

from .. import _core
from .._core import Array
from ._operators import dot, norm, squared_norm
from ._system import Callback, Progress, System

# SciPy's `info` for the two breakdowns of BiCGSTAB.
_RHO_VANISHED, _STEP_VANISHED = -10, -11


def cg(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
) -> tuple[Array, int]:
    """Solves `A x = b` for a Hermitian, positive definite `A`, by conjugate gradients.

    Gives `x` and `info`, which is 0 if the residual fell below `max(rtol * norm(b), atol)`, and
    otherwise `maxiter`.
    """
    system = System(A, b, x0, M, rtol, atol, maxiter)
    x, status = run_cg(system, callback)
    return x, system.info(status)


def run_cg(system: System, callback: Callback = None) -> tuple[Array, int]:
    progress = Progress(system, callback)
    r = p = system.residual
    rho = None
    for _ in range(system.maxiter):
        squares = squared_norm(r)
        if progress.has_stopped(squares**0.5):
            break
        z = system.M(r)
        rho, last_rho = squares if z is r else dot(r, z), rho
        p = z if last_rho is None else z + rho / last_rho * p
        del z  # It may be r, whose successor can then take its place.
        _core.launch(p, progress.x)  # One pass, since the last step of x reads the old p too.
        q = system.A(p)
        curvature = dot(p, q)
        alpha = rho / curvature
        progress.stop_unless_finite(curvature, alpha)
        progress.advance(alpha * p)
        r = r - alpha * q
        progress.call_back()
    return progress.result()


def bicgstab(
    A: Any,
    b: Any,
    x0: Any = None,
    *,
    rtol: float = 1e-5,
    atol: float = 0.0,
    maxiter: int | None = None,
    M: Any = None,
    callback: Callback = None,
) -> tuple[Array, int]:
    """Solves `A x = b` for any square `A`, by stabilised biconjugate gradients.

    Gives `x` and `info`, which is as for `cg`, or negative after a breakdown.
    """
    system = System(A, b, x0, M, rtol, atol, maxiter)
    x, status = run_bicgstab(system, callback)
    return x, system.info(status)


def run_bicgstab(system: System, callback: Callback = None) -> tuple[Array, int]:
    progress = Progress(system, callback)
    tiny = float(np.finfo(system.b.dtype).eps) ** 2
    r = shadow = system.residual
    last = None
    for _ in range(system.maxiter):
        rho, length = dot(shadow, r), norm(r)
        _core.launch(rho, length)
        if progress.has_stopped(length):
            break
        progress.stop_if(abs(rho) < tiny, _RHO_VANISHED)
        if last is None:
            p = r
        else:
            last_rho, alpha, omega, v = last
            progress.stop_if(abs(omega) < tiny, _STEP_VANISHED)
            p = (p - omega * v) * (rho / last_rho * (alpha / omega)) + r
        _core.launch(p, progress.x)
        y = system.M(p)
        v = system.A(y)
        slope = dot(shadow, v)
        progress.stop_if(slope == 0, _STEP_VANISHED)
        alpha = rho / slope
        progress.stop_unless_finite(slope, alpha)
        progress.advance(alpha * y)
        s = r - alpha * v
        progress.check(norm(s))
        z = system.M(s)
        t = system.A(z)
        omega = dot(t, s) / squared_norm(t)
        progress.stop_unless_finite(omega)
        progress.advance(omega * z)
        r = s - omega * t
        last = rho, alpha, omega, v
        progress.call_back()
    return progress.result()
