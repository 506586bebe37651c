"""Assembled chains of operations give NumPy's bits."""

import functools
import operator

import numpy as np
import pytest

import pyvcl as vcl
from core.accuracy import operand_pair, special_values
from pyvcl import _core
from support import INTEGERS, REALS, assert_like_numpy, assert_same, run_python, sample

pytestmark = [
    pytest.mark.usefixtures("host"),
    pytest.mark.skipif("avx2" not in _core.simd_levels(), reason="chains need AVX2"),
]

# Several tiles, then whole vectors, and then single elements, whatever the dtype.
LENGTH = 3 * 4096 + 2 * 32 + 31
COMPARISONS = "equal not_equal less less_equal greater greater_equal".split()
BINARY = {
    "f": "add subtract multiply divide".split(),
    "i": "add subtract multiply maximum minimum bitwise_and bitwise_or bitwise_xor "
    "left_shift right_shift".split(),
}
UNARY = {
    "f": "square reciprocal sqrt negative abs round floor ceil trunc isnan".split(),
    "i": "square negative abs invert".split(),
}


def kind(dtype):
    return dtype.kind.replace("u", "i")


@pytest.mark.parametrize("dtype", INTEGERS + REALS, ids=str)
def test_each_operation_inside_a_chain(dtype):
    a, b = (np.resize(x, LENGTH) for x in operand_pair(dtype))

    def each(xp, a, b):
        def copy(x):
            return xp.where(x == x, x, x)

        for name in UNARY[kind(dtype)]:
            yield np.asarray(getattr(xp, name)(copy(a)))
        for name in BINARY[kind(dtype)] + COMPARISONS:
            for operands in ((copy(a), b), (copy(a), 3), (3, copy(b))):
                yield np.asarray(getattr(xp, name)(*operands))

    assert_like_numpy(lambda *arguments: list(each(*arguments)), a, b)


@pytest.mark.parametrize("dtype", REALS, ids=str)
def test_extremes_keep_nan_from_either_side(dtype):
    a, b = (np.resize(x, LENGTH) for x in operand_pair(dtype))
    assert_like_numpy(lambda xp, a, b: (xp.maximum(a, b) + 1, xp.minimum(a, b) + 1), a, b)
    assert_like_numpy(lambda xp, a: (xp.maximum(np.nan, a) + 1, xp.minimum(a, 0.5) + 1), a)


@pytest.mark.parametrize("dtype", INTEGERS + REALS, ids=str)
def test_masks_enter_and_leave_a_chain(dtype, rng):
    def masks(xp, a, b, given, per_line):
        near = ((a < b) ^ given) | ~(per_line & (a != 1))
        return near, xp.where(near, a + b, 2), (a + b) * given + near.astype(dtype)

    a, b = sample(rng, (2, 7, LENGTH), dtype)
    assert_like_numpy(masks, a, b, sample(rng, LENGTH, bool), sample(rng, (7, 1), bool))


@pytest.mark.parametrize("dtype", INTEGERS + REALS, ids=str)
def test_casts_at_either_end_of_a_chain(dtype):
    """Against the baseline's loops, since NumPy's casts of huge reals depend on the CPU."""
    x = vcl.asarray(np.resize(operand_pair(dtype)[0], LENGTH))

    def casts():
        for other in INTEGERS + REALS:
            yield np.asarray((-x).astype(other))
            yield np.asarray(-x.astype(other))
            yield np.asarray(-(-x).astype(other).astype(dtype))

    ours, highest = list(casts()), _core.simd_level()
    try:
        _core.simd_level("baseline")
        assert_same(ours, list(casts()))
    finally:
        _core.simd_level(highest)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_one_count_or_divisor_for_all_elements(dtype):
    a = np.resize(operand_pair(dtype)[0], LENGTH)
    for n in special_values(dtype):
        assert_like_numpy(lambda xp, a, n=n: (~(a << n), ~(a >> n), ~(a // n), ~(a % n)), a)


@pytest.mark.parametrize("count", [3, 6, 9, 14, 30])
def test_more_values_and_scalars_than_registers(count, rng):
    def crowded(xp, a):
        terms = [a * (k + 1.5) for k in range(count)]
        return functools.reduce(operator.sub, terms) * functools.reduce(operator.add, terms[::-1])

    assert_like_numpy(crowded, sample(rng, LENGTH, "float32"))


@pytest.mark.parametrize("width", [1, 3, 31, 33, 100, 700])
def test_lines_of_any_length_in_place(width, rng):
    def update(xp, a, b, column):
        a[:, 1:] = (a[:, 1:] - b[:, :-1]) * column + b[0, 1:]
        b[...] = b * b - xp.sqrt(abs(b + a))

    a, b = sample(rng, (2, LENGTH // width, width + 1))
    assert_like_numpy(update, a, b, sample(rng, (LENGTH // width, 1)))


def test_a_chain_is_assembled_once_for_all_sizes_and_scalars():
    run_python("""
        import numpy as np, pyvcl as vcl
        from pyvcl import _core

        for k in range(20):
            a = np.arange(10_000.0 + k)
            assert (np.asarray(vcl.asarray(a) * (k + 0.5) + k) == a * (k + 0.5) + k).all()
            assert _core.counters()["assembled_pages"] == 1
    """)


def test_the_interpreter_takes_over_when_the_room_for_code_is_full():
    run_python("""
        import numpy as np, pyvcl as vcl
        from pyvcl import _core

        a = np.arange(4000.0)
        x = vcl.asarray(a)
        for choices in range(4200):
            ours, expected = x, a
            for bit in range(13):
                if choices >> bit & 1:
                    ours, expected = ours * 3.0, expected * 3.0
                else:
                    ours, expected = ours + 1.0, expected + 1.0
            assert (np.asarray(ours) == expected).all()
        assert _core.counters()["assembled_pages"] == 4096
    """)
