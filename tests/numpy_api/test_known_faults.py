"""Small programs on which pyvcl or another array library has given wrong answers.

Each runs with `xp` as NumPy and as pyvcl, on every device. `k` repeats the data, so that on the
host each also runs large enough to be deferred and split over threads.
"""

import inspect
import math
import warnings

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl._core import NUMPY_RELEASE
from support import assert_same, need_module

PROGRAMS = []


def program(function):
    PROGRAMS.append(function)
    return function


def repeated(xp, k, values, dtype="float64"):
    return xp.asarray(np.tile(np.array(values, dtype), k))


def square(k):
    n = 1 + math.isqrt(k)
    return np.arange(1.0, n * n + 1).reshape(n, n) % 7


def octets(raw):
    return np.frombuffer(raw, "uint8")


def raises(kind, function):
    with pytest.raises(kind):
        np.asarray(function())
    return True


@program
def strides_and_orders(xp, k):
    a = np.arange(12.0 * k).reshape(-1, 4)
    return xp.asarray(a)[::-1, ::-2] * 2 + 1, xp.asarray(a) + xp.asarray(np.asfortranarray(10 * a))


@program
def updates_at_an_odd_offset_and_overlapping(xp, k):
    x, y = xp.asarray(np.arange(20 * k, dtype="int32")), repeated(xp, k, [1, 2, 4, 8], "int64")
    x[11 : 11 + 4 * k] += repeated(xp, k, [2, 3, 4, 5], "int32")
    y[1:] += y[:-1]
    return x, y


@program
def empty_axes(xp, k):
    e = xp.asarray(np.empty((0, 4 * k)))
    return e.sum(1), e.sum(0), e.T[:2] @ e[:, :3], raises(ValueError, lambda: xp.max(e, axis=0))


@program
def source_changes_before_the_result_is_read(xp, k):
    source = np.arange(20.0 * k)
    x = xp.asarray(source.copy())
    results = xp.asarray(source) * 2, x + source, x * 3
    source[:] = -1
    x[...] = -2
    return results


@program
def nan_wins_in_extremes(xp, k):
    x = repeated(xp, k, [2, 9, np.nan, -4, np.nan], "float32")
    return xp.max(x), xp.argmax(x), xp.argmin(x), xp.maximum(x, 0)


@program
def division_rounds_down_and_never_traps(xp, k):
    a = repeated(xp, k, [-11, 11, -11, 6, -(2**31)], "int32")
    b = repeated(xp, k, [4, -4, -4, 0, -1], "int32")
    return a // b, a % b, repeated(xp, k, [1.0]) // 0.1


@program
def small_integers_wrap_at_every_step(xp, k):
    u = repeated(xp, k, [250, 3], "uint8")
    return (u + 10) // 2, xp.sum(u), raises(OverflowError, lambda: u + 300)


@program
def equal_products_cancel(xp, k):
    a, b = (repeated(xp, k, [0.3, 1.7], "float32") for _ in "ab")
    return xp.sqrt(a * a - b * b)


@program
def scalars_keep_every_bit(xp, k):
    x = repeated(xp, k, [1.0, -1.0])
    return x * (0.1 + 0.2), xp.where(x > 0, -np.inf, np.nan), 1 / (x * 0.0), 1 / (x * -0.0)


@program
def sums_start_from_plus_zero(xp, k):
    x = repeated(xp, k, [-0.0])
    sums = x[:, None].sum(1), x[:1].sum(), x.sum(), x[:2].sum(initial=-0.0)
    return (
        sums,
        xp.einsum("i,i->i", x, x + 1),
        xp.tensordot(x, xp.ones(2), 0),
        xp.expm1(x.astype(complex)),
    )


@program
def integer_matmul_is_exact(xp, k):
    return repeated(xp, k, [2**53 + 1, 2], "int64").reshape(-1, 2) @ xp.asarray([[1], [3]])


@program
def long_float32_sum_stays_accurate(xp, k):
    total = xp.sum(repeated(xp, k, [0.7] * 64, "float32"))
    error = abs(float(total) / (64 * k * float(np.float32(0.7))) - 1)
    return xp is np or error < 1e-6  # Before 2.3, NumPy's own error is greater.


@program
def hundreds_of_operands(xp, k):
    return sum(repeated(xp, k, [i, -i], "float32") for i in range(700))


@program
def byte_order_is_read_and_honoured(xp, k):
    x = repeated(xp, k, [1, 258], "int64")
    asked = [x.astype(">i2"), xp.astype(x, ">f4"), xp.full_like(x, 3, ">i4"), xp.ones(k, ">u2")]
    asked += [xp.arange(k, dtype=">i2"), xp.concatenate([x, x], dtype=">i8"), x.view(">i8")]
    asked += [np.asarray(x, ">i2"), xp.linspace(0, 1, k, dtype=">f8"), xp.eye(2, dtype=">f4")]
    return repeated(xp, k, [1.5, -2, 300], ">f4") * 2, [octets(y.tobytes()) for y in asked]


@program
def bytes_of_an_array_are_its_memory(xp, k):
    x = repeated(xp, k, [1, 2], "int16")
    return octets(bytes(x)), octets(bytes(x.reshape(-1, 2).T)), int.from_bytes(x[:2], "little")


@program
def star_with_a_matrix_is_a_product(xp, k):
    a, m = xp.asarray(square(k)), np.matrix(square(k).T)
    return a * m, m * a


@program
def functions_respect_a_mask(xp, k):
    values = np.ma.array(repeated(np, k, [1, 512]), mask=repeated(np, k, [0, 1], "bool"))
    return xp.sum(values), xp.mean(values)


@program
def flat_compares_elementwise(xp, k):
    x = repeated(xp, k, [0, 5, 0, 7]).reshape(-1, 2)
    return x.flat == 0, np.count_nonzero(x.flat != 0)


@program
def an_output_is_cast_after_the_work(xp, k):
    x = repeated(xp, k, [0.75, 0.5])
    running = xp.cumsum(x, out=xp.zeros(2 * k, "int64"))
    return running, x.reshape(-1, 2).sum(1, out=xp.zeros(k, "int64"))


@program
def round_to_a_numpy_integer_of_decimals(xp, k):
    return xp.round(repeated(xp, k, [25.965, 79.2705], "float32"), np.int64(2))


@program
def python_scalars_stay_weak_when_joined(xp, k):
    return xp.concatenate((repeated(xp, k, [1, 2], "float32"), 0.5), axis=None)


@program
def sorting_and_padding_keep_fortran_order(xp, k):
    x = xp.asarray(np.asfortranarray(square(k)))
    result = xp.sort(x, axis=0)
    result.ravel()[0] = -1  # A write to a copy.
    return result, result.flags.f_contiguous, xp.pad(x, 2).flags.f_contiguous


@program
def gathering_gives_numpys_order(xp, k):
    x = xp.asarray(square(k))
    picked, taken = x[:, [1, 0]], xp.take(x.T, [1, 0], 0)
    return picked, picked.strides, taken, taken.strides


@program
def valid_options_and_spellings(xp, k):
    x, whole = repeated(xp, k, [300, -3.5]), repeated(xp, k, [7, -7], "int64")
    return (
        np.divmod(whole, 3, out=(xp.empty_like(whole), xp.empty_like(whole))),
        x.clip(0, 255, out=xp.empty(2 * k, "uint8"), casting="unsafe"),
        xp.add(x, 1, out=xp.zeros(2 * k), where=[1, 0] * k),
        xp.pad(repeated(xp, k, [1, 2], "uint8"), 1, constant_values=-1),
        np.sort(x, kind="merge"),
        x.argsort(-1, "stable", None),
        x.dot(np.ones(2 * k, "float16")),
        x[:2].mean(dtype="float16"),
        x.sum(keepdims=False) + np.sum(x, keepdims=np._NoValue),
        xp.sum(a=x),
    )


@program
def cast_that_keeps_every_value(xp, k):
    x = repeated(xp, k, [1, 200], "int64")
    if NUMPY_RELEASE < 4:
        return raises(ValueError, lambda: x.astype("uint8", casting="same_value"))
    refused = raises(ValueError, lambda: x.astype("int8", casting="same_value"))
    return x.astype("uint8", casting="same_value"), refused


@program
def descending_puts_nan_last(xp, k):
    x = repeated(xp, k, [1, np.nan, 2, -0.0, 0], "float32")
    if NUMPY_RELEASE < 5:
        return raises(TypeError, lambda: x.sort(descending=True))
    order = x.argsort(stable=True, descending=True)
    return order, np.sort(x, stable=True, descending=True)


@program
def what_changed_in_numpy_2_6(xp, k):
    z, mask = repeated(xp, k, [0, 2j, -0.0], "complex64"), repeated(xp, k, [0, 1], "bool")
    return xp.reciprocal(z), +mask if NUMPY_RELEASE >= 6 else raises(TypeError, lambda: +mask)


@program
def dense_plus_sparse(xp, k):
    identity = need_module("scipy.sparse").eye_array(1 + math.isqrt(k))
    a = xp.asarray(square(k))
    return a + identity, identity - a


@program
def ufunc_with_a_series(xp, k):
    series = need_module("pandas").Series(repeated(np, k, [3, 3]))
    return np.asarray(np.maximum(repeated(xp, k, [1, 5]), series))


@program
def signatures_can_be_read(xp, k):
    return "dtype" in inspect.signature(xp.sum).parameters


@program
def explicit_warnings(xp, k):
    x, holes = repeated(xp, k, [1j], "complex128"), repeated(xp, k, [np.nan], "float32")
    with warnings.catch_warnings(record=True, action="always") as seen:
        results = xp.mean(x.real[:0]), x.astype("float64"), xp.nanmax(holes), xp.nanmean(holes)
    return results, [octets(each.category.__name__.encode()) for each in seen]


@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_program(function, device):
    for k in (1, 50_001) if device == "host" else (2001,):
        with np.errstate(all="ignore"):
            assert_same(function(vcl, k), function(np, k), note=f"k={k}")
