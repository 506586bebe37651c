"""Bad input raises what NumPy raises, from the call itself, and changes nothing."""

import numpy as np
import pytest

import pyvcl as vcl
from support import assert_same

pytestmark = pytest.mark.usefixtures("host")

# x is float64 and i is int32, both of shape (n, 3). With each, text that the message must hold.
MISTAKES = [
    ("x + x[:, :2]", ",2)"),
    ("xp.where(x > 0, x, x[:2])", "(2,3)"),
    ("x += xp.stack([x, x])", ",3)"),
    ("x[:, :2] = x", ",2)"),
    ("x[0] = [1, 2]", "(2,)"),
    ("x[0] = [[1, 2, 3]]", "sequence"),
    ("x[0, 0] = [1.0]", "sequence"),
    ("x[x > -1] = [[1.0]]", "2"),
    ("x[[0, 1]] = x[:3]", "(3,3)"),
    ("x[x > -1] = x[0]", "3"),
    ("xp.add(x, x, out=x[:2])", "(2,3)"),
    ("xp.add(x, x, out=i)", "int32"),
    ("x.sum(axis=0, out=x[0, :2])", ""),
    ("i += x", "float64"),
    ("i /= 2", "int32"),
    ("x += 1j", "complex128"),
    ("x & x", "bitwise_and"),
    ("~x", "invert"),
    ("-(x > 0)", "bool"),
    ("(x > 0) - (x > 0)", "bool"),
    ("i + 2**40", "int32"),
    ("i[0] = 2**40", "int32"),
    ("i[0, 0] = 2**40", "int32"),
    ("i[0, 0] = float('nan')", "NaN"),
    ("x[0, 0] = 1j", "complex"),
    ("x[0] = 'text'", "text"),
    ("i ** -1", "negative"),
    ("i **= -1", "negative"),
    ("x + 'text'", ""),
    ("x + None", "NoneType"),
    ("x[:, 3]", "axis1"),
    ("x[0, -4] = 1", "-4"),
    ("x[2**70]", ""),
    ("x[0, 0, 0]", "toomany"),
    ("x[..., ...]", "ellipsis"),
    ("x[1.5]", "integers"),
    ("x['name']", "integers"),
    ("x[x]", "integer"),
    ("x[::0]", "zero"),
    ("x[1.5:]", "slice"),
    ("x[:, [0, 3]]", "3"),
    ("x[[0, 1], [0, 1, 2]]", "(2,)"),
    ("x[:, [True, False]]", "boolean"),
    ("del x[0]", "delete"),
    ("x.reshape(2, 2)", "(2,2)"),
    ("x.reshape(-1, -1)", ""),
    ("x.transpose(0, 0)", "repeated"),
    ("x.transpose(0)", "axes"),
    ("x[0].mT", ""),
    ("x.sum(axis=2)", "axis2"),
    ("x.sum(axis=(0, 0))", ""),
    ("x.sum(axis=1.0)", ""),
    ("x.sum(colour=1)", "colour"),
    ("x.argmax(axis=(0, 1))", ""),
    ("x[:0].max()", "zero-size"),
    ("x[:0].argmin(axis=0)", ""),
    ("x.astype('nonsense')", "nonsense"),
    ("x.astype('int8', casting='safe')", "int8"),
    ("x @ x[:2]", "2"),
    ("x @ 2", ""),
    ("xp.concatenate([x, x[:, :2]])", ""),
    ("xp.concatenate([])", ""),
    ("xp.broadcast_to(x, (3,))", "(3,)"),
    ("xp.zeros((2, -1))", "negative"),
    ("xp.zeros((2**40, 2**40))", ""),
    ("xp.asarray([[1], [2, 3]])", ""),
    ("xp.asarray([1], copy=False)", "copy"),
    ("xp.sin()", ""),
    ("bool(x)", "ambiguous"),
    ("float(x)", ""),
    ("[1, 2][x[0, 0]]", ""),
    ("x.item()", ""),
    ("len(x.sum())", ""),
    ("iter(x.sum())", ""),
    ("hash(x)", "unhashable"),
]


@pytest.mark.parametrize(("mistake", "mention"), MISTAKES, ids=[row[0] for row in MISTAKES])
def test_mistake(mistake, mention, size):
    real = np.arange(size * 3.0).reshape(size, 3)
    integer = real.astype("int32")
    with pytest.raises(Exception) as theirs:
        exec(mistake, {"xp": np, "x": real.copy(), "i": integer.copy()})
    kind = next(c for c in theirs.type.__mro__ if c.__module__ in ("builtins", "numpy.exceptions"))

    x, i = vcl.asarray(real), vcl.asarray(integer)
    pending = x + i
    with pytest.raises(kind) as ours:
        exec(mistake, {"xp": vcl, "x": x, "i": i})
    assert str(ours.value)
    assert mention in str(ours.value).replace(" ", "")
    assert_same((x, i, pending), (real, integer, real + integer))


def test_a_negative_exponent_in_an_array_raises_by_the_time_it_is_read(size):
    exponents = np.ones(size, "int64")
    exponents[-1] = -1
    x = vcl.asarray(np.full(size, 2))
    with pytest.raises(ValueError, match="negative"):
        np.asarray(x ** vcl.asarray(exponents) + 1)
    assert_same(x + 1, np.full(size, 3))


@pytest.mark.filterwarnings("error")
def test_no_floating_point_warnings(size):
    x = vcl.asarray(np.zeros(size))
    with np.errstate(all="raise"):
        results = [np.asarray(y) for y in (x / x, 1 / x, vcl.log(x), vcl.exp(x + 1000))]
    assert_same([y[0] for y in results], [np.nan, np.inf, -np.inf, np.inf])
