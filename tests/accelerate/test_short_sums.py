"""A sum over a short axis inside another reduction."""

import numpy as np
import pytest

import pyvcl as vcl

from .compare import N, check, native_tasks, numbers, observe


@pytest.mark.parametrize("dtype", ["float32", "float64", "int16", "complex128"])
@pytest.mark.parametrize("length", [2, 3, 4])
def test_nearest_centres_take_one_task(device, dtype, length):
    def nearest(points, centres):
        return np.argmin(np.sum((points[:, None] - centres) ** 2, axis=2).real, axis=1)

    points, centres = numbers(9000 * length, dtype).reshape(-1, length), numbers(8 * length, dtype)
    with vcl.use(device=device):
        profile = check(nearest, points.copy, lambda: centres.reshape(-1, length) - 1)
    assert len(native_tasks(profile)) == 1 or dtype == "complex128"


def test_negative_zeros_add_up_to_a_positive_one(device):
    def least_inverse(a):
        return np.copysign(1, a.sum(1)).min()

    with vcl.use(device=device):
        check(least_inverse, lambda: np.full((N, 3), -0.0))


def test_an_overflow_is_that_of_a_reduction(host):
    def largest(a):
        return a.sum(1).max()

    warnings = observe(vcl.accelerate(largest), np.full((N, 3), 1e308))[2]
    assert [each[1] for each in warnings] == ["overflow encountered in reduce"]
