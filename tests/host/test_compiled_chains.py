"""A long chain that runs much is built again by the system's compiler."""

import pytest

from support import run_python

PROGRAM = """
import pathlib
import numpy as np, pyvcl as vcl

def polynomial(xp, x):
    total = x
    for k in range(1, 12):
        total = xp.where(total > k, total / k, total * x) + abs(x - k)
    return xp.sqrt(total)

def are_loaded():
    return "memfd:pyvcl" in pathlib.Path("/proc/self/maps").read_text()

x = np.random.default_rng(0).normal(size=300_001).astype("{dtype}")
x[:3] = np.nan, -0.0, np.inf
with np.errstate(all="ignore"):
    expected = polynomial(np, x)
held, runs_after = vcl.asarray(x, device="host"), 0
while runs_after < 2:
    np.testing.assert_array_equal(np.asarray(polynomial(vcl, held)), expected)
    runs_after += are_loaded()
"""


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_bits_stay_the_same(dtype, tmp_path):
    with open("/proc/cpuinfo") as processors:
        if "avx2" not in processors.read():
            pytest.skip("chains need AVX2")
    run_python(PROGRAM.format(dtype=dtype), env={"PYVCL_CACHE_DIR": str(tmp_path)})
    assert any((tmp_path / "compiled").iterdir())
