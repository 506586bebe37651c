"""Result types follow NumPy 2, and 0-d results act like NumPy's scalars."""

import itertools
import math
import operator

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import DTYPES, INTEGERS, assert_like_numpy, assert_same

pytestmark = pytest.mark.usefixtures("host")

OPERATORS = "add sub mul truediv floordiv mod pow and_ or_ xor lshift rshift eq ne lt ge"
BINARY = [getattr(operator, name) for name in OPERATORS.split()]
SCALARS = [True, 2, -1, 300, 2**40, 2**63, 2**70, 1.5, 1e300, 2j]
SCALARS += [np.True_, np.int8(2), np.uint64(2), np.float32(2), np.float64(2), np.array(2)]
DEFERRED = 2100


def assert_same_outcome(ours, theirs, note):
    """Both calls give the same result, or raise the same kind of error."""
    try:
        with np.errstate(all="ignore"):
            expected = theirs()
    except (TypeError, ValueError, OverflowError) as error:
        kind = next(c for c in type(error).__mro__ if c.__module__ == "builtins")
        with pytest.raises(kind):
            np.asarray(ours())
            pytest.fail(f"{note} should raise {error!r}")
        return
    if expected.dtype == np.float16:
        assert_same(ours(), expected.astype("float32"), rtol=2e-3, note=note)
    else:
        assert_same(ours(), expected, rtol=1e-5, atol=1e-5, note=note)


def values(dtype, length):
    return np.resize(np.array([1, 2, 3]), length).astype(dtype)


@pytest.mark.parametrize("length", [3, DEFERRED])
@pytest.mark.parametrize("op", [*BINARY, divmod], ids=lambda op: op.__name__)
def test_pairs_of_dtypes(op, length):
    def apply(a, b):
        return sum(op(a, b)) if op is divmod else op(a, b)

    for first, second in itertools.product(DTYPES, repeat=2):
        a, b = values(first, length), values(second, length)[::-1]
        assert_same_outcome(
            lambda a=a, b=b: apply(vcl.asarray(a), vcl.asarray(b)),
            lambda a=a, b=b: apply(a, b),
            f"{first} and {second}",
        )


@pytest.mark.filterwarnings("ignore:overflow encountered")
@pytest.mark.parametrize("length", [3, DEFERRED])
@pytest.mark.parametrize("op", BINARY, ids=lambda op: op.__name__)
def test_scalars_on_either_side(op, length):
    for dtype, scalar in itertools.product(DTYPES, SCALARS):
        if op is operator.pow and abs(scalar) > 300:
            continue  # Powers that overflow vary by NumPy's version.
        if op is operator.pow and scalar == 300 and dtype.kind in "fc":
            continue
        a = values(dtype, length)
        for note, call in [
            (f"{dtype} and {scalar!r}", lambda x, s=scalar: op(x, s)),
            (f"{scalar!r} and {dtype}", lambda x, s=scalar: op(s, x)),
        ]:
            assert_same_outcome(
                lambda a=a, call=call: call(vcl.asarray(a)), lambda a=a, call=call: call(a), note
            )


@pytest.mark.parametrize("name", _core.elementwise)
def test_every_function_accepts_and_refuses_what_numpy_does(name):
    if _core.NUMPY_RELEASE == 0 and name in ("ceil", "floor", "trunc"):
        pytest.skip("this NumPy rounds integers to floats, against the standard")
    function = _core.elementwise[name]
    for dtype in DTYPES:
        operands = [values(dtype, 3)] * function.nin
        assert_same_outcome(
            lambda operands=operands: function(*map(vcl.asarray, operands)),
            lambda operands=operands: getattr(np, function.numpy_name)(*operands),
            str(dtype),
        )


@pytest.mark.parametrize("name", ["eq", "ne", "lt", "le", "gt", "ge"])
def test_signed_and_unsigned_integers_compare_exactly(name, size):
    signed = np.resize(np.array([-1, 2**63 - 1, 2**53 + 1, 5, -(2**63)]), size)
    unsigned = np.resize(np.array([2**64 - 1, 2**63, 2**53, 5, 2**63], "uint64"), size)
    compare = getattr(operator, name)
    assert_like_numpy(lambda xp, a, b: (compare(a, b), compare(b, a)), signed, unsigned)


@pytest.mark.parametrize("dtype", INTEGERS, ids=str)
def test_python_integers_at_the_edge_of_a_dtype(dtype):
    info, x = np.iinfo(dtype), np.ones(3, dtype)
    assert_like_numpy(lambda xp, a: (a * info.max, a * info.min, a < info.max + 1), x)
    with pytest.raises(OverflowError):
        vcl.asarray(x) + (info.max + 1)


def test_where_promotes_its_branches_only(size):
    def program(xp, c, a):
        return xp.where(c, a, 2.5), xp.where(c, 1, a), xp.where(c > 1, 1, 0.0), xp.where(True, a, c)

    assert_like_numpy(program, np.arange(size) % 3, np.ones(size, "float32"))


def test_special_exponents_keep_numpy_s_bits(size, rng):
    a = np.concatenate([[-0.0, -np.inf, np.nan], rng.standard_normal(size)])
    assert_like_numpy(lambda xp, x: (x**2, x**0.5, x**-1, x**1, x**0), a)


def test_an_element_is_a_copy_and_updates_rebind_it(size):
    def program(xp, x):
        element, total = x[2], x.sum()
        aliases = element, total
        x[2] = 50
        element += 1
        total *= 2
        return element, total, *aliases

    assert_like_numpy(program, np.arange(size))


def test_a_zero_dimensional_array_is_updated_in_place():
    def program(xp, x):
        alias = x
        x += 1
        x[()] = x * 2
        return alias

    assert_like_numpy(program, np.array(3.0))


def test_scalars_convert_to_python_numbers(size):
    x = vcl.asarray(np.arange(size)) + 1
    assert (int(x[2]), float(x.max()), complex(x[0]), bool(x[0])) == (3, size, 1, True)
    assert x[2].item() == x.item(2) == 3
    assert type((x / 2)[0].item()) is float
    assert "abcd"[x[1]] == "c"
    assert list(range(x[2])) == [0, 1, 2]
    assert math.sqrt(x[3]) == 2
    assert {3: "found"}[x[2]] == "found"
    assert int(vcl.asarray(2**64 - 1)) == 2**64 - 1
    assert int(vcl.asarray(-2.7)) == -2


@pytest.mark.parametrize("op", BINARY, ids=lambda op: op.__name__)
def test_arithmetic_on_single_elements(op):
    for first, second in itertools.product(DTYPES, repeat=2):
        a, b = values(first, 3), values(second, 3)
        assert_same_outcome(
            lambda a=a, b=b: op(vcl.asarray(a)[2], vcl.asarray(b)[1]),
            lambda a=a, b=b: op(a[2:], b[1:2])[0],
            f"{first} and {second}",
        )


def test_other_types_get_their_turn_at_an_operator():
    class Quantity:
        __array_ufunc__ = None

        def __radd__(self, other):
            return "quantity"

    assert vcl.asarray([1.0]) + Quantity() == "quantity"
