"""Small programs that between them reach every path of the OpenCL kernel generator."""

import numpy as np

import pyvcl as vcl
from pyvcl._tune.kernels import forced
from support import assert_like_numpy


def softmax(xp, a, axis):
    weights = xp.exp((a - a.max(axis=axis, keepdims=True)) / 16)
    return weights / weights.sum(axis=axis, keepdims=True)


def add_in_place(xp, a):
    a[1:] *= 3


def scatter(xp, a):
    a[a.astype("int64") % 50] = xp.arange(a.size, dtype="float32")


# For each family: a program, and the shape and dtype of its operand.
FAMILIES = {
    "map": [
        (lambda xp, a: xp.where(a > 3, a * a, -a), 1003, "float32"),
        (lambda xp, a: a[3:] + a[:-3] + a[:2:-1], 1003, "uint8"),
        (lambda xp, a: a[1:] - a[:-1], 1003, "int16"),
        (add_in_place, 301, "int16"),
    ],
    "grid": [
        (lambda xp, a: a[2:, 1:-1, 1:] - a[:-2, 2:, :-1], (5, 7, 41), "float32"),
        (lambda xp, a: a[1:-1, 1:-1] + a[:-2, 2:] + a[2:, :-2], (9, 203), "uint8"),
        (lambda xp, a: a * a[0], (301, 3), "float64"),
        (lambda xp, a: a + a.T, (36, 36), "float32"),
        (lambda xp, a: a * a[:, :1], (31, 8, 8), "float32"),
        (lambda xp, a: a[1:, 2:] // 4 - a[:-1, :-2] % 3, (6, 600), "int16"),
    ],
    "reduce": [
        (lambda xp, a: (a * a).sum() / 2, 3001, "float32"),
        (lambda xp, a: a.argmax(axis=0), (90, 21), "float32"),
        (lambda xp, a: ((a * a[:, ::-1]).argmax(axis=1), a.sum(axis=0)), (90, 44), "float32"),
        (lambda xp, a: a.min(axis=1), (301, 3), "int8"),
        (lambda xp, a: (a[:, None] * a[:8]).sum(axis=2), (37, 8), "float32"),
        (lambda xp, a: a.sum(axis=(0, 2)), (9, 5, 41), "complex64"),
        (lambda xp, a: ((a * a.T).sum(axis=1), (a - a.T).max()), (53, 53), "float32"),
        (lambda xp, a: (a / 16).prod(axis=(1, 3)), (3, 5, 11, 7), "float32"),
    ],
    "rows": [
        (lambda xp, a: softmax(xp, a, 1), (7, 300), "float32"),
        (lambda xp, a: softmax(xp, a, 0), (150, 18), "float64"),
        (lambda xp, a: softmax(xp, a, 1), (301, 3), "float32"),
    ],
    "scan": [
        (lambda xp, a: xp.cumsum(a * 2), 3001, "float32"),
        (lambda xp, a: xp.cumsum(a, axis=1), (7, 301), "float32"),
        (lambda xp, a: xp.cumsum(a, axis=1), (2, 70, 19), "int64"),
        (lambda xp, a: xp.cumsum(a[:, :8], axis=2), (13, 9, 11), "float32"),
        (lambda xp, a: xp.nonzero(a > 0), 2001, "int8"),
        (lambda xp, a: xp.cumprod(a / 16, axis=1), (3, 20, 19), "float32"),
    ],
    "index": [
        (lambda xp, a: a[a.astype("int64")] + 1, 301, "float32"),
        (lambda xp, a: xp.searchsorted(xp.arange(-30, 30, dtype="float32"), a), 301, "float32"),
        (scatter, 301, "float32"),
    ],
    "sort": [
        (lambda xp, a: xp.sort(a), (2, 2100), "int8"),
        (lambda xp, a: xp.argsort(a, stable=True), 500, "int16"),
        (lambda xp, a: xp.sort(a), (30, 11), "float32"),
    ],
}


def settings(**fields):
    """Parameters that give every family of kernels the same numbers."""
    families = ["map", "grid", "transpose", "reduce", "rows", "scan", "sort"]
    shared = {name: fields.pop(name) for name in ("gpu_style", "wide") if name in fields}
    return shared | {f"{family}.{name}": fields[name] for family in families for name in fields}


def check(device, family, parameters, most=None):
    """Whole numbers keep sums exact in any order."""
    rng = np.random.default_rng(0)
    for program, shape, dtype in FAMILIES[family][:most]:
        data = rng.integers(-40, 40, shape).astype(dtype)
        with vcl.use(device=device), forced(device, parameters), vcl.profile() as profile:
            assert_like_numpy(program, data, rtol=1e-5 if family == "rows" else 0)
        workers = {task.worker for task in profile.tasks if task.kind != "transfer"}
        assert workers == {"generated"}, (family, shape, workers)
