"""Time-stepping on grids."""

from math import isqrt

import numpy as np


def heat_2d(T, alpha, dt, dx, dy, steps):
    for _ in range(steps):
        Tn = T.copy()
        T[1:-1, 1:-1] = Tn[1:-1, 1:-1] + alpha * dt * (
            (Tn[2:, 1:-1] - 2 * Tn[1:-1, 1:-1] + Tn[:-2, 1:-1]) / dx**2
            + (Tn[1:-1, 2:] - 2 * Tn[1:-1, 1:-1] + Tn[1:-1, :-2]) / dy**2
        )
        T[0, :] = 100.0
        T[-1, :] = T[-2, :]
        T[:, 0] = T[:, 1]
        T[:, -1] = T[:, -2]
    return T, T.mean()


def heat_2d_arguments(n, rng):
    return 20 + rng.random((isqrt(n), isqrt(n))), 1.0, 0.002, 0.1, 0.1, 10


def wave_3d(u, speed, dt, steps):
    u_old = u.copy()
    u_new = np.zeros_like(u)
    courant2 = (speed[1:-1, 1:-1, 1:-1] * dt) ** 2
    middle = u.shape[0] // 2
    trace = []
    for step in range(steps):
        laplacian = (
            u[2:, 1:-1, 1:-1]
            + u[:-2, 1:-1, 1:-1]
            + u[1:-1, 2:, 1:-1]
            + u[1:-1, :-2, 1:-1]
            + u[1:-1, 1:-1, 2:]
            + u[1:-1, 1:-1, :-2]
            - 6 * u[1:-1, 1:-1, 1:-1]
        )
        u_new[1:-1, 1:-1, 1:-1] = (
            2 * u[1:-1, 1:-1, 1:-1] - u_old[1:-1, 1:-1, 1:-1] + courant2 * laplacian
        )
        u_new[middle, middle, middle] += np.sin(0.3 * step)
        u_old, u, u_new = u, u_new, u_old
        trace.append(u[1, middle, middle])
    return u, np.array(trace)


def wave_3d_arguments(n, rng):
    side = round(n ** (1 / 3))
    return np.pad(rng.random((side - 2,) * 3), 1), 1 + rng.random((side,) * 3), 0.2, 8


def cavity_flow(u, v, p, h, dt, nu, steps):
    """Incompressible flow under a moving lid, by Chorin's projection."""

    def ddx(f):
        return (f[1:-1, 2:] - f[1:-1, :-2]) / (2 * h)

    def ddy(f):
        return (f[2:, 1:-1] - f[:-2, 1:-1]) / (2 * h)

    def laplace(f):
        return (f[1:-1, 2:] + f[1:-1, :-2] + f[2:, 1:-1] + f[:-2, 1:-1] - 4 * f[1:-1, 1:-1]) / h**2

    for _ in range(steps):
        u[-1, :] = 1.0
        uc, vc = u[1:-1, 1:-1], v[1:-1, 1:-1]
        du = nu * laplace(u) - uc * ddx(u) - vc * ddy(u)
        dv = nu * laplace(v) - uc * ddx(v) - vc * ddy(v)
        uc += dt * du
        vc += dt * dv

        source = (ddx(u) + ddy(v)) / dt
        for _ in range(5):
            p[1:-1, 1:-1] = 0.25 * (
                p[1:-1, 2:] + p[1:-1, :-2] + p[2:, 1:-1] + p[:-2, 1:-1] - h**2 * source
            )
            p[:, 0], p[:, -1] = p[:, 1], p[:, -2]
            p[0, :], p[-1, :] = p[1, :], 0.0

        uc -= dt * ddx(p)
        vc -= dt * ddy(p)
    return u, v, p, np.abs(ddx(u) + ddy(v)).max()


def cavity_flow_arguments(n, rng):
    u, v, p = (np.pad(0.1 * rng.random((isqrt(n) - 2,) * 2), 1) for _ in range(3))
    return u, v, p, 0.1, 0.005, 0.1, 2


CX = [0, 1, 0, -1, 0, 1, -1, -1, 1]
CY = [0, 0, 1, 0, -1, 1, 1, -1, -1]
WEIGHTS = [4 / 9] + [1 / 9] * 4 + [1 / 36] * 4
OPPOSITE = [0, 3, 4, 1, 2, 7, 8, 5, 6]


def lattice_boltzmann(f, obstacle, tau, steps):
    """D2Q9 flow round an obstacle; f is (ny, nx, 9)."""
    cx, cy = np.array(CX), np.array(CY)
    for _ in range(steps):
        for i in range(9):
            f[:, :, i] = np.roll(np.roll(f[:, :, i], CX[i], axis=1), CY[i], axis=0)
        bounced = f[obstacle, :][:, OPPOSITE]

        rho = np.sum(f, axis=2)
        ux = np.sum(f * cx, axis=2) / rho
        uy = np.sum(f * cy, axis=2) / rho
        feq = np.zeros(f.shape)
        for i in range(9):
            cu = CX[i] * ux + CY[i] * uy
            feq[:, :, i] = WEIGHTS[i] * rho * (1 + 3 * cu + 4.5 * cu**2 - 1.5 * (ux**2 + uy**2))

        f += (feq - f) / tau
        f[obstacle, :] = bounced
    return rho, ux, uy


def lattice_boltzmann_arguments(n, rng):
    side = isqrt(n // 9)
    y, x = np.mgrid[:side, :side] / side
    f = WEIGHTS * (1 + 0.05 * rng.random((side, side, 9)))
    return f, (x - 0.3) ** 2 + (y - 0.5) ** 2 < 0.03, 0.7, 3
