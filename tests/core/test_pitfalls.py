"""Small programs of the kinds on which lazy, fusing and GPU array libraries go wrong."""

import numpy as np
import pytest

import pyvcl as vcl
from support import assert_same

PITFALLS = []


def pitfall(function):
    PITFALLS.append(function)
    return function


@pitfall
def negative_steps_on_two_axes(xp, many):
    grid = many(range(30)).reshape(-1, 6)
    return grid[::-2, 4::-3] * 3 - grid[::-2, :2]


@pitfall
def row_major_meets_column_major(xp, many):
    grid = np.asarray(many(range(10), "int32")).reshape(-1, 5)
    return xp.asarray(np.asfortranarray(grid)) * 100 - xp.asarray(grid)


@pitfall
def swapped_bytes(xp, many):
    return many([1, 256, -2], ">i2") + 1


@pitfall
def update_that_starts_inside_a_vector(xp, many):
    x = many(range(9), "int16")
    x[3:-1] += x[3:-1] * 2
    return x


@pitfall
def differences_in_place(xp, many):
    x = many([1, 4, 9, 16, 25], "int64")
    x[:-1] -= x[1:]
    return x


@pitfall
def operand_changes_after_it_was_used(xp, many):
    x = many([1, 2, 3])
    foreign = np.array(x)
    results = x * 5, x - foreign, xp.asarray(foreign) * 5
    x += 100
    foreign[...] = 0
    return results


@pitfall
def one_expression_before_and_after_a_write(xp, many):
    x = many([1, 2, 3])
    before = x * 5
    x[0] = 9
    return x * 5 - before


@pitfall
def equal_expressions_are_separate_arrays(xp, many):
    x = many([1, 2, 3])
    first, second = x * 5, x * 5
    first[1] = 0
    return first, second


@pitfall
def floor_division_and_remainder_take_the_divisor_s_sign(xp, many):
    a, b = many([7, -7, 7, -7, 5, -(2**63)], "int64"), many([2, 2, -2, -2, 0, -1], "int64")
    return a // b + a % b * 1000


@pitfall
def decimal_fractions_do_not_divide_evenly(xp, many):
    return many([6.0, 0.3, -1.0]) // many([0.2, 0.1, np.inf])


@pitfall
def narrow_integers_wrap_between_steps(xp, many):
    x = many([127, -128, 100], "int8")
    return (x + x) // 4 + (x + 1 > x) + abs(x) // 2 + (x * x >> 3)


@pitfall
def shifts_by_the_width_or_more(xp, many):
    x, count = many([1, -5, 9, -1], "int32"), many([32, 32, 33, 200], "int32")
    return (x << count) * 2 + (x >> count)


@pitfall
def products_are_rounded_before_they_are_added(xp, many):
    a, b = many([0.1, 1 / 3, 1e10 + 1], "float32"), many([0.1, 1 / 3, 1e10 + 1], "float32")
    return a * a - b * b


@pitfall
def sums_are_not_rearranged(xp, many):
    x = many([1e-9, 1.0, np.inf], "float32")
    return ((x + 1e8) - 1e8) + x * 0 + x / 3 * 3


@pitfall
def subnormals_survive(xp, many):
    return many([1e-38, 3e-45], "float32") / 4 * 2


@pitfall
def scalars_that_compare_equal_but_differ(xp, many):
    x = many([2.0, -2.0])
    return xp.where(1 / (x * 0.0) == 1 / (x * -0.0), np.nan, x * (1 + 2**-52))


@pitfall
def the_branch_not_taken_does_not_leak(xp, many):
    x = many([0.0, -4.0, 4.0])
    return xp.where(x > 0, xp.sqrt(x) / x, -0.0)


@pitfall
def booleans_add_as_or_and_sum_as_integers(xp, many):
    flags = many([True, True, False], "bool")
    return ((flags + flags) * 3 + (~flags).astype("uint8")).sum()


@pitfall
def large_integers_never_pass_through_floats(xp, many):
    x = many([2**60 + 1, 3], "int64")
    return x.reshape(-1, 2) @ xp.asarray([1, 2]), x.max() - 2**60


@pitfall
def products_over_an_empty_axis_are_zero(xp, many):
    x = many([np.nan, np.nan]).reshape(-1, 1)
    return x[:, :0] @ x[:3, :0].T


@pitfall
def more_operands_than_a_kernel_takes(xp, many):
    total = many([0, 0], "int32")
    for number in range(300):
        total = total + many([number, 1], "int32")
    return total


@pytest.mark.parametrize("repeats", [1, 20_001])
@pytest.mark.parametrize("program", PITFALLS, ids=lambda program: program.__name__)
def test_pitfall(program, repeats, device):
    def run(xp):
        def many(values, dtype="float64"):
            return xp.asarray(np.tile(np.array(values, dtype), repeats))

        return program(xp, many)

    with np.errstate(all="ignore"):
        expected = run(np)
    assert_same(run(vcl), expected)
