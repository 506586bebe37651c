"""The cost of one call on 100 elements, where nothing but overhead counts."""

import timeit

import numpy as np
import pytest

import pyvcl as vcl

CALLS = 1000

STATEMENTS = {
    "add": "a + b",
    "times_scalar": "a * 2.5",
    "compare": "a < b",
    "in_place": "c += b",
    "function": "xp.sqrt(a)",
    "numpy_ufunc": "np.exp(a)",
    "where": "xp.where(mask, a, b)",
    "broadcast": "m + m[0]",
    "sum": "a.sum()",
    "numpy_sum": "np.sum(a)",
    "max_of_rows": "m.max(axis=1)",
    "dot": "a @ b",
    "matmul": "m @ m",
    "slice": "a[1:-1]",
    "slice_update": "c[1:-1] = a[2:] - a[:-2]",
    "slice_update_2d": "n[1:-1, 1:-1] += m[2:, 1:-1]",
    "mask": "a[mask]",
    "read_element": "a[5]",
    "write_element": "c[5] = 1.0",
    "element_arithmetic": "c[5] = a[4] * 0.5 + b[5]",
}


@pytest.mark.parametrize("xp", [np, vcl], ids=["numpy", "pyvcl"])
@pytest.mark.parametrize("name", STATEMENTS)
def test_thousand_calls(benchmark, name, xp):
    a, b, c, m, n = (xp.asarray(row) for row in np.random.default_rng(0).random((5, 100)))
    names = {"np": np, "xp": xp, "arrays": (a, b, c, m.reshape(10, 10), n.reshape(10, 10), a < b)}
    timer = timeit.Timer(STATEMENTS[name], "a, b, c, m, n, mask = arrays", globals=names)
    benchmark.group = f"{CALLS} x {STATEMENTS[name]}"
    benchmark.pedantic(timer.timeit, (CALLS,), rounds=30, warmup_rounds=2)
