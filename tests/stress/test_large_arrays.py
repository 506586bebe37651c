"""Counts past 2^31 and offsets past 4 GiB give right answers; what cannot be addressed raises."""

import itertools

import numpy as np
import pytest

import pyvcl as vcl
from libraries import forcing
from pyvcl import _core
from support import assert_same, isolated

from .tools import DEVICE, IS_SANITIZED, untouched_zeros

PAST_31, PAST_32 = 2**31 + 5, 2**32 + 5

slow_if_sanitized = pytest.mark.skipif(IS_SANITIZED, reason="too slow under a sanitizer")


def marked_bytes(count):
    """Zeros, but for a 1 at position 3, a 2 just past 2^31, and a 3 in the last but one."""
    memory = untouched_zeros(count, "uint8")
    memory[[3, 2**31 + 1, -2]] = 1, 2, 3
    return vcl.asarray(memory, copy=False)


@slow_if_sanitized
@isolated
def test_reductions_over_more_than_2_to_the_32_elements(host):
    x = marked_bytes(PAST_32)
    assert (x.size, len(x), x.nbytes) == (PAST_32,) * 3
    assert (int(x.sum()), int(x.argmax())) == (6, PAST_32 - 2)
    assert vcl.nonzero(x.view("int8")[: 2**31 + 2])[0].tolist() == [3, 2**31 + 1]
    assert x[:-1].reshape(2, -1).max(axis=1).tolist() == [2, 3]


@slow_if_sanitized
@isolated
def test_a_result_of_more_than_2_to_the_31_elements(host):
    y = marked_bytes(PAST_31) + 1
    y[2**31 :] += 1
    assert y[[0, 3, 2**31 - 1, 2**31 + 1, -2, -1]].tolist() == [1, 2, 1, 4, 5, 2]


@isolated
def test_a_few_elements_more_than_4_gib_apart(host):
    x = marked_bytes(PAST_32)
    assert (int(x[PAST_32 - 2]), x[-3:].tolist(), x[::-1][1].item()) == (3, [0, 3, 0], 3)
    assert x[3 :: 2**32].tolist() == [1, 3]
    for repeats in (1, 3000):
        places = vcl.asarray(np.tile([3, 2**31 + 1, PAST_32 - 2, -2], repeats))
        assert x[places].tolist() == [1, 2, 3, 3] * repeats
        x[places[2::4] + 1] = vcl.full(repeats, repeats % 256, dtype="uint8")
        assert int(x[-1]) == repeats % 256
    x[-9000:] = 7
    assert int(vcl.searchsorted(x[2**31 + 2 :], np.uint8(5))) == PAST_32 - 9000 - 2**31 - 2


@isolated(timeout=120)
def test_counts_and_positions_past_2_to_the_31_on_every_device(device):
    assert (vcl.arange(2**33)[2**32 :: 2**20][:3000] - 2**32).tolist()[-1] == 2999 * 2**20
    if not IS_SANITIZED:
        ones = vcl.broadcast_to(vcl.asarray(np.ones(2**16, "int8")), (2**15 + 1, 2**16))
        assert int(ones.sum()) == 2**31 + 2**16


@isolated(timeout=120)
def test_offsets_past_4_gib_with_a_device_forced(opencl):
    x = marked_bytes(PAST_32)
    with vcl.use(device=opencl):
        assert (x[3 :: 2**32] + 1).tolist() == [2, 4]


@isolated
def test_an_array_over_a_device_s_buffer_limit_is_computed_on_the_host(separate_memory):
    _core.limit_memory(DEVICE, 2**24, 2**20)
    x = vcl.asarray(np.ones(2**18), device=DEVICE)
    with vcl.profile() as profile:
        assert_same(x + 1, np.full(2**18, 2.0))
    assert [task.device for task in profile.tasks] == ["host"]


@slow_if_sanitized
@isolated
def test_a_stride_and_a_sum_too_long_for_a_32_bit_blas(host):
    length = 2**31 + 8
    memory = untouched_zeros(2 * length, "float32")
    memory[[0, 1, length - 1, length, length + 1, -2, -1]] = 1, 2, 3, 4, 5, 6, 7
    far_rows = memory.reshape(2, length)[:, :2]
    with forcing("libopenblas.so.0"), vcl.profile() as profile:
        assert vcl.matmul(far_rows, far_rows).tolist() == [[9, 12], [24, 33]]
        long_sums = vcl.matmul(memory[:length], memory.reshape(length, 2))
        assert long_sums.tolist() == [1 * 1 + 3 * 6, 1 * 2 + 3 * 7]
    assert [task.worker for task in profile.tasks if task.kind == "matmul"] == ["openblas"] * 2


# `wide` has 2^40 elements in no memory, `deep` the most axes allowed, and `x` three elements.
TOO_BIG = """
    vcl.zeros((2**40, 2**40))
    vcl.empty((2**62, 0, 2**62))
    vcl.empty(2**61)
    vcl.ones(2**64)
    vcl.full((2**32, 2**32), 1, dtype="int8")
    vcl.arange(2**62)
    vcl.arange(0, 1e30)
    vcl.linspace(0, 1, 2**62)
    vcl.linspace(0, 1, 2**64)
    vcl.eye(2**32)
    vcl.eye(2, 2**64)
    vcl.broadcast_to(x, (2**62, 3))
    vcl.broadcast_arrays(wide[:, None], wide)
    vcl.meshgrid(wide, wide)
    wide[:, None] + wide
    vcl.where(wide[:, None] > 0, wide, 0)
    vcl.outer(wide, wide)
    wide[:, None] @ wide[None]
    vcl.tensordot(wide, wide, 0)
    np.einsum("i,j", wide, wide)
    vcl.broadcast_to(x[0] > 0, (2**62,)).astype("float64")
    vcl.broadcast_to(x[0] > 0, (2**62,)).cumsum()
    vcl.broadcast_to(x[0] > 0, (2, 2**61)).sum(axis=0)
    vcl.broadcast_to(x[0] > 0, (2, 2**61)).argmax(axis=0)
    vcl.searchsorted(x, vcl.broadcast_to(x[0] > 0, (2**62,)))
    vcl.argsort(vcl.broadcast_to(x[0] > 0, (2**62,)))
    vcl.concat([vcl.broadcast_to(x[0] > 0, (2**62,))] * 4)
    vcl.stack([vcl.broadcast_to(x[0], (2**59,))] * 4)
    vcl.tile(wide, 2**30)
    vcl.tile(x, (2**32, 2**32))
    vcl.repeat(wide, 2**30)
    vcl.repeat(x, [2**62, 2**62, 2**62])
    vcl.repeat(x, [2**63 - 1, 2**63 - 1, 4])
    np.pad(x, 2**62)
    np.lib.stride_tricks.sliding_window_view(wide, 2**39)
    vcl.broadcast_to(wide, (2**10, 2**40))[vcl.zeros(2**21, dtype="int64")]
    x.reshape(3, 2**32 + 1, 2**32 - 1, -1)
    x[:0].reshape(2**62, 2**62, 0)
    x[:1].reshape(2**32 + 1, 2**32 - 1, 2**32 + 1, 2**32 - 1)
"""

TOO_DEEP = """
    vcl.zeros((1,) * 33)
    vcl.asarray(np.zeros((1,) * 33))
    deep.reshape((1,) * 33)
    deep[None]
    deep[vcl.zeros((1, 1), dtype="int64")]
    vcl.expand_dims(deep, 0)
    vcl.broadcast_to(deep, (1,) * 33)
    vcl.stack([deep, deep])
    vcl.tile(x, (1,) * 33)
    vcl.meshgrid(*[x[:1]] * 33)
    vcl.tensordot(deep, deep, 0)
"""


def refusals(calls):
    """The message of each call that raises at once, or else None."""
    x = vcl.asarray([1.0, 2.0, 3.0])
    names = {"vcl": vcl, "np": np, "x": x, "wide": vcl.broadcast_to(x[0], (2**40,))}
    names["deep"] = vcl.ones((1,) * _core.MAX_DIMS)
    messages = {}
    for call in map(str.strip, calls.strip().splitlines()):
        print(call, flush=True)
        try:
            eval(call, names)
            messages[call] = None
        except (ValueError, IndexError, MemoryError) as error:
            messages[call] = str(error)
    return messages


@isolated
def test_sizes_that_overflow_are_refused_by_the_call(host):
    assert not (accepted := [call for call, why in refusals(TOO_BIG).items() if not why]), accepted


@isolated
def test_indices_that_would_take_years_to_check_are_refused(host):
    x = vcl.arange(4.0)
    for call in (lambda: x[vcl.arange(2**59) % 4], lambda: vcl.pad(x, (2**59, 1), mode="wrap")):
        with pytest.raises(MemoryError, match="too many"):
            call()


@isolated
def test_too_many_dimensions_are_refused_by_the_call(host):
    unclear = {call: why for call, why in refusals(TOO_DEEP).items() if "32" not in (why or "")}
    assert not unclear, unclear


@isolated
def test_the_most_dimensions_work(host):
    def program(xp, a):
        yield from (a + a.T.T, a.sum(axis=3), a - a.max(axis=-1, keepdims=True), a.argmax(axis=1))
        yield from (xp.cumsum(a, axis=0), xp.sort(a, axis=2), xp.roll(a, 1, 0), a[a > 5])
        yield from (xp.concatenate([a, a]), a[[1, 0]], a.mean(axis=0), xp.repeat(a, 2, axis=0))
        yield from (
            a[0] @ a[0].swapaxes(-1, -2),
            xp.tile(a, 2),
            xp.take(a, xp.asarray([1]), axis=1),
        )

    for long_axes in (4, 13):
        shape = (2,) * long_axes + (1,) * (_core.MAX_DIMS - long_axes - 1) + (2,)
        a = np.arange(2.0 ** (long_axes + 1)).reshape(shape)
        assert_same([*program(vcl, vcl.asarray(a))], [*program(np, a)])


# `x` is a small matrix, `y` a vector long enough to be deferred, and `n` an extreme integer.
WITH_EXTREMES = """
    x[n:] ; x[:n, ::n] ; y[n::-1] ; y[::n] + 1 ; y[::-1][::n][::n] ; x[n] ; y[[n]] ; x.T[::n].T
    y[xp.full(3000, n)] ; xp.take(x, xp.asarray([n])) ; x.item(n) ; xp.roll(y, n)
    xp.roll(x, (n, n), (0, 0)) ; x.diagonal(n) ; x.trace(n) ; xp.tril(x, k=n) ; xp.triu(x, k=n)
    xp.eye(3, k=n) ; x.sum(axis=n) ; x.swapaxes(0, n) ; x.reshape(n, -1) ; x[:0].reshape(0, n)
    xp.arange(n - 2, n) ; xp.arange(0, n, n) ; xp.arange(-n, n, n) ; y + n ; y << n ; y // n
    y == n ; xp.clip(y, -n, n) ; xp.searchsorted(y, n) ; np.split(y, [n]) ; xp.repeat(x[:0], n)
    xp.tile(x[:0], n) ; xp.zeros((0, n)).sum(axis=1) ; np.diag(x, n) ; np.expand_dims(x, n)
"""


def outcome(call, xp, n):
    names = {"xp": xp, "np": np, "n": n, "x": xp.arange(12).reshape(3, 4), "y": xp.arange(3000)}
    try:
        result = eval(call, names)
        return list(map(np.asarray, result)) if isinstance(result, list) else np.asarray(result)
    except (ValueError, IndexError, OverflowError, TypeError, MemoryError):
        return None


@isolated
def test_extreme_integers_give_numpy_s_answer_or_an_error(host):
    calls = [call.strip() for call in WITH_EXTREMES.strip().replace("\n", ";").split(";")]
    extremes = [2**31 - 1, 2**31, -(2**31) - 1, 2**32, 2**62, -(2**62), 2**63 - 1, -(2**63), 2**63]
    for call, n in itertools.product(calls, extremes):
        print(call, n, flush=True)
        ours, expected = outcome(call, vcl, n), outcome(call, np, n)
        if ours is not None and expected is not None:
            assert_same(ours, expected)
