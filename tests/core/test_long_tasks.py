"""Tasks with more steps and scalars than a byte can number."""

import numpy as np
import pytest

import pyvcl as vcl
from support import assert_same, sample


def polynomial(a, b, terms):
    """Each term has five constants, and some divisors are powers of two."""
    parts = [
        (((a, b)[k % 2] * (k + 0.25) + (k + 0.1)) * (k + 0.6) - (k + 0.7))
        / (k + 0.3 if k % 5 else 2.0 ** (k % 19))
        for k in terms
    ]
    while len(parts) > 1:
        parts = [*map(np.add, parts[::2], parts[1::2]), *parts[len(parts) // 2 * 2 :]]
    return parts[0]


def count_tasks(function, *arrays):
    ours = [vcl.asarray(x) for x in arrays]
    with vcl.profile() as profile:
        assert_same(function(*ours), function(*arrays))
    return sum(task.kind != "transfer" for task in profile.tasks)


def test_hundreds_of_operations_are_one_task(rng, device):
    arrays = sample(rng, (2, 5003))
    assert count_tasks(lambda a, b: polynomial(a, b, range(70)), *arrays) == 1
    assert count_tasks(lambda a, b: polynomial(a, b, range(10, 80)), *arrays) == 1


@pytest.mark.parametrize("terms", [76, 77, 78, 85, 86, 700])
def test_at_the_limits_of_a_task_and_past_them(terms, rng, host):
    def program(a, b):
        values = polynomial(a, b, range(terms))
        return values - values.max(-1, keepdims=True)

    assert count_tasks(program, *sample(rng, (2, 40, 131), "float32")) <= 2 + terms // 30


def test_hundreds_of_values_that_wait(rng, host):
    def program(a):
        values = [a + k for k in range(80)]
        return polynomial(sum(values), sum(values[::-1]), range(40))

    count_tasks(program, sample(rng, 5003))
