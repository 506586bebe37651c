"""Integer operations that C leaves undefined, or that trap, give NumPy's values."""

import signal

import numpy as np
import pytest

import pyvcl as vcl
from support import INTEGERS, assert_like_numpy, isolated


def edges(dtype, repeats):
    """Every pair of the values at which something overflows or divides by zero."""
    low, high, bits = np.iinfo(dtype).min, np.iinfo(dtype).max, 8 * dtype.itemsize
    values = [low, low + 1, max(low, -1), 0, 1, 2, bits - 1, bits, bits + 1, high - 1, high]
    return [np.tile(side.ravel(), repeats) for side in np.meshgrid(*[np.array(values, dtype)] * 2)]


def perilous(xp, a, b):
    results = [a // b, a % b, np.fmod(a, b), a << b, a >> b, a + b, a - b, a * b, -a, abs(a)]
    if xp is vcl:
        vcl.compute(*results)
    return results


def by_one_number(xp, a, b):
    return [(a // one, a % one, a << one, a >> one) for one in np.unique(np.asarray(b))]


@isolated(timeout=120)
def test_before_and_after_a_ctrl_c(device):
    """PoCL hides a division by zero in a signal handler, which a Ctrl-C removes."""
    dtypes = INTEGERS if device == "host" else [np.dtype("int32"), np.dtype("int64")]
    for _ in range(2):
        for dtype in dtypes:
            assert_like_numpy(perilous, *edges(dtype, 30))
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)


@isolated
def test_on_the_paths_for_small_arrays_and_scalars(host):
    for dtype in INTEGERS:
        a, b = edges(dtype, 1)
        assert_like_numpy(perilous, a, b)
        assert_like_numpy(by_one_number, a, b)
        assert_like_numpy(by_one_number, *edges(dtype, 30))
        assert_like_numpy(
            lambda xp, a, b: [perilous(xp, x, y) for x, y in zip(a, b, strict=True)], a, b
        )
