"""Array expressions of many shapes, each written once against a namespace `xp`.

They use only what NumPy, JAX, CuPy and PyTorch all have.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import isqrt
from typing import Any, TypeAlias

import numpy as np

from .._functions.common import NumpyArray

# A module of array functions and one of its arrays, from any of the libraries.
Namespace: TypeAlias = Any
Tensor: TypeAlias = Any

Function: TypeAlias = Callable[..., Tensor]
# From about the number of points to visit, to the shape of each input.
Shapes: TypeAlias = Callable[[int], Sequence[tuple[int, ...]]]


@dataclass(frozen=True)
class Workload:
    function: Function
    shapes: Shapes
    numexpr: str | None  # The same over a, b and c, where numexpr can say it.
    dtype: str | None  # None for the floating type that the caller asks for.

    def inputs(self, points: int, dtype: str) -> list[NumpyArray]:
        rng = np.random.default_rng(0)
        if self.dtype:
            return [rng.integers(0, 256, shape).astype(self.dtype) for shape in self.shapes(points)]
        return [rng.uniform(0.1, 1, shape).astype(dtype) for shape in self.shapes(points)]

    def expected(self, inputs: list[NumpyArray]) -> Tensor:
        return self.function(np, *(x if self.dtype else x.astype("float64") for x in inputs))


WORKLOADS: dict[str, Workload] = {}


def workload(
    shapes: Shapes, numexpr: str | None = None, dtype: str | None = None
) -> Callable[[Function], Function]:
    def register(function: Function) -> Function:
        WORKLOADS[function.__name__] = Workload(function, shapes, numexpr, dtype)
        return function

    return register


def agrees(result: NumpyArray, expected: NumpyArray, dtype: str) -> bool:
    error = np.linalg.norm(np.asarray(result, "float64") - expected)
    tolerance = 1e-4 if dtype == "float32" else 1e-10
    return result.shape == expected.shape and bool(error <= tolerance * np.linalg.norm(expected))


def vectors(count: int) -> Shapes:
    return lambda n: [(n,)] * count


def squares(count: int) -> Shapes:
    return lambda n: [(isqrt(n), isqrt(n))] * count


def rows(width: int) -> Shapes:
    return lambda n: [(max(n // width, 2), width)]


def cube(n: int) -> list[tuple[int, ...]]:
    return [(round(n ** (1 / 3)),) * 3]


# Elementwise.


@workload(vectors(3), "2*a + 3*b*c - a*0.5")
def arith(xp: Namespace, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return 2 * a + 3 * b * c - a * 0.5


@workload(vectors(2))
def shifted_slices(xp: Namespace, a: Tensor, b: Tensor) -> Tensor:
    return a[5:-4] * b[9:] - a[1:-8]


@workload(vectors(3), "arccos(0.99 * (sin(a)*sin(b) + cos(a)*cos(b)*cos(c)))")
def angular_distance(xp: Namespace, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return xp.acos(0.99 * (xp.sin(a) * xp.sin(b) + xp.cos(a) * xp.cos(b) * xp.cos(c)))


@workload(vectors(3), "exp(-(log(a) - b)**2 / (2*c*c)) / (a * c * 2.5066282746)")
def lognormal_density(xp: Namespace, a: Tensor, b: Tensor, c: Tensor) -> Tensor:
    return xp.exp(-((xp.log(a) - b) ** 2) / (2 * c * c)) / (a * c * 2.5066282746)


@workload(vectors(1), "0.5 * a * (1 + tanh(0.7978845608 * (a + 0.044715 * a**3)))")
def gelu(xp: Namespace, a: Tensor) -> Tensor:
    return 0.5 * a * (1 + xp.tanh(0.7978845608 * (a + 0.044715 * a**3)))


@workload(vectors(2), "where(abs(a-b) < 0.3, 0.5 * (a-b)**2, 0.3 * (abs(a-b) - 0.15))")
def huber(xp: Namespace, a: Tensor, b: Tensor) -> Tensor:
    error = abs(a - b)
    return xp.where(error < 0.3, 0.5 * error**2, 0.3 * (error - 0.15))


@workload(squares(2))
def transposed(xp: Namespace, a: Tensor, b: Tensor) -> Tensor:
    return 0.5 * (a + b.T)


@workload(lambda n: [(isqrt(n), 1), (1, isqrt(n))], "exp(-8 * (a - b)**2)")
def kernel_matrix(xp: Namespace, a: Tensor, b: Tensor) -> Tensor:
    return xp.exp(-8 * (a - b) ** 2)


# Stencils and 8-bit data.


@workload(squares(1))
def laplacian_2d(xp: Namespace, a: Tensor) -> Tensor:
    return a[2:, 1:-1] + a[:-2, 1:-1] + a[1:-1, 2:] + a[1:-1, :-2] - 4 * a[1:-1, 1:-1]


@workload(cube)
def laplacian_3d(xp: Namespace, a: Tensor) -> Tensor:
    i = slice(1, -1)
    sides = a[2:, i, i] + a[:-2, i, i] + a[i, 2:, i] + a[i, :-2, i] + a[i, i, 2:] + a[i, i, :-2]
    return sides - 6 * a[i, i, i]


@workload(squares(1), dtype="uint8")
def majority_vote(xp: Namespace, a: Tensor) -> Tensor:
    """A cellular automaton on a torus."""
    alive = a & 1
    columns = alive + xp.roll(alive, 1, 1) + xp.roll(alive, -1, 1)
    votes = columns + xp.roll(columns, 1, 0) + xp.roll(columns, -1, 0)
    return (votes > 5) | (votes == 4)


@workload(squares(2), dtype="uint8")
def frame_difference(xp: Namespace, a: Tensor, b: Tensor) -> Tensor:
    change = xp.maximum(a, b) - xp.minimum(a, b)
    return xp.where(change > 40, (a >> 1) + (b >> 1), a)


# Reductions.


@workload(vectors(2), "sum((a - b)**2)")
def squared_error(xp: Namespace, a: Tensor, b: Tensor) -> Tensor:
    return xp.sum((a - b) ** 2)


@workload(vectors(2))
def correlation(xp: Namespace, a: Tensor, b: Tensor) -> Tensor:
    """Several reductions that can share a pass."""
    return xp.sum(a * b) / xp.sqrt(xp.sum(a * a) * xp.sum(b * b))


@workload(lambda n: [(max(n // 2**16, 1), 256, min(n // 256, 256))] * 2)
def middle_axis(xp: Namespace, a: Tensor, b: Tensor) -> Tensor:
    return xp.sum(a * b, axis=1)


@workload(rows(3))
def rows_of_three(xp: Namespace, a: Tensor) -> Tensor:
    return a / xp.sqrt(xp.sum(a * a, axis=1, keepdims=True))


@workload(lambda n: [(4, n // 4)])
def few_long_rows(xp: Namespace, a: Tensor) -> Tensor:
    return xp.max(abs(a - 0.5), axis=1)


@workload(lambda n: [(isqrt(n), 1)] * 2 + [(1, isqrt(n))] * 2)
def all_pairs(xp: Namespace, x: Tensor, y: Tensor, u: Tensor, v: Tensor) -> Tensor:
    return xp.sum(1 / xp.sqrt((x - u) ** 2 + (y - v) ** 2 + 1e-3), axis=1)


# Reductions, and the elementwise work that consumes them.


@workload(rows(1000))
def softmax(xp: Namespace, a: Tensor) -> Tensor:
    weights = xp.exp(a - xp.max(a, axis=-1, keepdims=True))
    return weights / xp.sum(weights, axis=-1, keepdims=True)


@workload(lambda n: [*rows(768)(n), (768,), (768,)])
def layer_norm(xp: Namespace, a: Tensor, gain: Tensor, bias: Tensor) -> Tensor:
    centred = a - xp.mean(a, axis=1, keepdims=True)
    return centred / xp.sqrt(xp.mean(centred**2, axis=1, keepdims=True) + 1e-5) * gain + bias


@workload(rows(100))
def z_scores(xp: Namespace, a: Tensor) -> Tensor:
    deviation = a - xp.mean(a, axis=0)
    return deviation / xp.sqrt(xp.mean(deviation**2, axis=0))


# Scans.


@workload(vectors(2))
def trapezoids(xp: Namespace, y: Tensor, step: Tensor) -> Tensor:
    return xp.cumsum(0.5 * (y[1:] + y[:-1]) * step[1:], 0)


@workload(squares(1))
def summed_area(xp: Namespace, a: Tensor) -> Tensor:
    return xp.cumsum(xp.cumsum(a, 0), 1)
