"""NaN, infinity, -0, subnormals and huge arguments are right in every lane and tail position."""

import numpy as np

import pyvcl as vcl
from pyvcl import _core
from support import REALS, assert_same, isolated

WIDEST = 67  # Past four vectors of any instruction set.


def specials(dtype):
    info = np.finfo(dtype)
    tiny = info.smallest_subnormal
    return np.array([np.nan, np.inf, -np.inf, -0.0, tiny, -3 * tiny, info.max, 1e22], dtype)


def one_in_each_place(dtype, length):
    """Rows of ones, in which each special value takes each position in turn."""
    rows = np.ones((8, length, length), dtype)
    rows[:, range(length), range(length)] = specials(dtype)[:, None]
    return rows.reshape(-1, length)


def exact(xp, a):
    return [a * a - a, xp.sqrt(a) / a, xp.floor(a), xp.minimum(a, 2), a.max(-1), a.argmax(-1)]


def rounded(xp, a):
    return [xp.exp(a), xp.log(a), xp.sin(a), xp.tanh(a), a.sum(-1)]


def check(a):
    x, info = vcl.asarray(a), np.finfo(a.dtype)
    ours = exact(vcl, x), rounded(vcl, x)
    vcl.compute(*ours[0], *ours[1])
    with np.errstate(all="ignore"):
        assert_same(ours[0], exact(np, a))
        assert_same(ours[1], rounded(np, a), rtol=8 * info.eps)


@isolated
def test_at_every_instruction_set(host):
    for level in _core.simd_levels():
        _core.simd_level(level)
        for dtype in REALS:
            for length in (1, 3, 16, WIDEST):
                check(one_in_each_place(dtype, length))


@isolated(timeout=120)
def test_on_a_device(opencl):
    with vcl.use(device=opencl):
        check(one_in_each_place("float32", WIDEST))


@isolated
def test_fusion_changes_no_bits(host, rng):
    def program(x, after_each):
        for step in (vcl.sin, lambda v: v * v, lambda v: v + 0.1, vcl.log, lambda v: v / 3):
            x = step(x)
            after_each(x)
        return x

    for dtype in REALS:
        x = vcl.asarray(np.concatenate([specials(dtype), rng.standard_normal(9001).astype(dtype)]))
        assert_same(program(x, lambda v: None), np.asarray(program(x, vcl.compute)))


@isolated
def test_a_float32_sum_goes_on_past_2_to_the_24(device):
    assert float(vcl.broadcast_to(vcl.asarray(np.float32(1)), (2**25,)).sum()) == 2**25
