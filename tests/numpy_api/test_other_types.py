"""Beside an Array, another type has the say that it has beside an ndarray."""

import operator
from fractions import Fraction

import numpy as np
import pytest

import pyvcl as vcl
from support import assert_same, need_module

from .expressions import lines

pytestmark = pytest.mark.filterwarnings(
    "ignore::PendingDeprecationWarning", "ignore:Comparing a", "ignore:add.outer"
)

VALUES = np.array([[1.0, 2.0], [3.0, 5.0]])


class Tagged(np.ndarray):
    """A subclass that has nothing but its type."""


class Metres(np.ndarray):
    """A subclass that takes part in ufuncs, as those with units do."""

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        plain = [x.view(np.ndarray) * 100 if type(x) is Metres else x for x in inputs]
        return super().__array_ufunc__(ufunc, method, *plain, **kwargs)


class Strict:
    """Knows NumPy's arrays, and refuses any other type."""

    def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
        return self.answer(map(type, inputs))

    def __array_function__(self, function, types, args, kwargs):
        return self.answer(types)

    def answer(self, types):
        return "strict" if set(types) <= {np.ndarray, Strict, int} else NotImplemented


class OptsOut:
    __array_ufunc__ = None

    def __radd__(self, other):
        return "opted out" if isinstance(other, np.ndarray) else NotImplemented

    __add__ = __rmul__ = __gt__ = __eq__ = __rmatmul__ = __radd__


class Senior(list):
    __array_priority__ = 100

    def __radd__(self, other):
        return "senior"


OTHERS = {
    "matrix": lambda: np.matrix(VALUES.T.copy()),
    "masked": lambda: np.ma.array(VALUES.T.copy(), mask=[[0, 1], [0, 0]]),
    "subclass": lambda: VALUES.T.copy().view(Tagged),
    "units": lambda: VALUES.T.copy().view(Metres),
    "sparse": lambda: need_module("scipy.sparse").csr_array(VALUES.T.copy()),
    "series": lambda: need_module("pandas").Series([1.0, np.nan], index=["a", "b"]),
    "strict": Strict,
    "opts out": OptsOut,
    "priority": lambda: Senior([1.0, 2.0]),
    "fraction": lambda: Fraction(1, 2),
    "text": lambda: "text",
    "none": lambda: None,
}
CALLS = lines("""
x + y ;; y + x ;; x - y ;; x * y ;; y * x ;; x / y ;; x ** y ;; x @ y ;; y @ x ;; divmod(x, y)
x < y ;; y < x ;; x == y ;; x != y ;; x[0] + y ;; x[0, 0] * y ;; operator.iadd(x, y)
operator.imul(x, y) ;; np.maximum(x, y) ;; np.maximum(y, x) ;; xp.maximum(x[0], y) ;; xp.sqrt(y)
np.add.outer(x[0], y) ;; xp.sum(y) ;; xp.mean(y, axis=0) ;; xp.cumsum(y) ;; xp.transpose(y)
xp.zeros_like(y) ;; np.concatenate([x, y]) ;; xp.where(x > 2, x, y) ;; np.dot(x, y) ;; x.dot(y)
x.clip(y) ;; xp.isclose(x, y) ;; np.add(x, 1, out=y)
""")


def described(value):
    """In a form that compares by type and contents."""
    if isinstance(value, tuple):
        return [described(item) for item in value]
    if type(value) is vcl.Array:
        value = np.asarray(value)[()] if value._is_scalar else np.asarray(value)
    return type(value), repr(value.toarray() if hasattr(value, "toarray") else value)


def outcome(call, xp, other):
    x, y = xp.asarray(VALUES.copy()), other()
    try:
        with np.errstate(all="ignore"):
            result = eval(call, {"np": np, "xp": xp, "operator": operator, "x": x, "y": y})
    except (TypeError, ValueError, AttributeError, NotImplementedError):
        return "refused"
    has_address = "object at" in repr(result) or "object at" in repr(y)
    return type(result) if has_address else described((result, x, y)), result is x


@pytest.mark.parametrize("name", OTHERS)
def test_as_beside_an_ndarray(name):
    differences = {}
    for call in CALLS:
        ours, expected = (outcome(call, xp, OTHERS[name]) for xp in (vcl, np))
        if ours != expected:
            differences[call] = ours, expected
    assert differences == {}


def test_a_type_that_wraps_our_arrays_gets_them_as_they_are():
    class Wrapper:
        def __array_ufunc__(self, ufunc, method, *inputs, **kwargs):
            return type(inputs[0])

        def __array_function__(self, function, types, args, kwargs):
            return type(args[0][0])

    class Operator:
        __array_ufunc__ = None

        def __rmatmul__(self, other):
            return type(other)

    x = vcl.ones(2)
    seen = [x + Wrapper(), np.add(x, Wrapper()), vcl.add(x, Wrapper()), x @ Operator()]
    assert [*seen, np.concatenate([x, Wrapper()])] == [vcl.Array] * 5


def test_memory_that_we_cannot_share_keeps_its_views():
    swapped = np.arange(4, dtype=">i4")
    vcl.reshape(swapped, (2, 2))[0] = -1
    assert_same(swapped, np.array([-1, -1, 2, 3], ">i4"))
