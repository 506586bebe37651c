"""The system's vector functions, at the arguments where they need help."""

import platform

import numpy as np
import pytest
from numpy.lib.introspect import opt_func_info

import pyvcl as vcl
from libraries import build
from support import assert_like_numpy, assert_same, run_python

# Its sine and cosine have the faults of glibc 2.39's on aarch64. Its exp is sound, and marked.
LIBMVEC = """
#include <math.h>
typedef double pair __attribute__((vector_size(16)));
pair NAME(cos)(pair x) { return (pair){cos(x[0]), cos(x[1])} * (1 - 0x1p-53); }
pair NAME(sin)(pair x) { return (pair){sin(x[0]), sin(x[1])} + 0.0; }
pair NAME(exp)(pair x) { return (pair){x[0] == 0.5 ? 42 : exp(x[0]), exp(x[1])}; }
"""


@pytest.mark.skipif(platform.libc_ver()[0] != "glibc", reason="libmvec is glibc's")
def test_one_that_misses_an_exact_case_is_passed_over(tmp_path):
    letter = "b" if platform.machine() == "x86_64" else "n"
    build(tmp_path / "libmvec.so.1", LIBMVEC, f"-DNAME(f)=_ZGV{letter}N2v_##f", "-lm")
    code = """
        import numpy as np, pyvcl as vcl
        from support import assert_like_numpy
        vcl._core.simd_level(vcl._core.simd_levels()[0])
        assert_like_numpy(lambda xp, x: (xp.cos(x), xp.sin(x)), np.resize([0.0, -0.0], 5000))
        assert float(vcl.exp(vcl.asarray(np.full(5000, 0.5)))[0]) == 42
    """
    run_python(code, env={"LD_LIBRARY_PATH": tmp_path, "PYVCL_DEVICE": "host"})


@pytest.mark.parametrize(("dtype", "low"), [("float32", -110), ("float64", -750)])
def test_exponentials_that_underflow_are_within_four_ulp(dtype, low, host):
    x = np.r_[np.linspace(low, low + 45, 100_000), -np.inf, -1e30, np.nan, 0].astype(dtype)
    exact = np.exp(x.astype(np.longdouble))
    ours = np.asarray(vcl.exp(vcl.asarray(x)))
    assert np.nanmax(np.abs(ours - exact) / np.spacing(exact.astype(dtype))) <= 4
    assert_same(ours[-4:], np.array([0, 0, np.nan, 1], dtype))


@pytest.mark.parametrize(("dtype", "low"), [("float32", -110), ("float64", -750)])
@pytest.mark.parametrize("neighbour", [-np.inf, np.nan, 1e4])
def test_an_exponential_does_not_depend_on_its_neighbours(dtype, low, neighbour, host):
    x = np.linspace(low, 3, 20_000).astype(dtype)
    mixed = np.stack([x, np.full_like(x, neighbour)], axis=1).ravel()
    alone, among = (np.asarray(vcl.exp(vcl.asarray(each))) for each in (x, mixed))
    assert_same(among[::2], alone)


def test_log1p_of_small_complex_numbers_is_numpys(host):
    z = (np.random.default_rng(1).normal(size=20_000) / 1000).astype("float32").view("complex64")
    np.testing.assert_allclose(np.asarray(vcl.log1p(vcl.asarray(z))), np.log1p(z), rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", ["power", "tanh", "log"])
def test_numpys_loops_for_avx512_are_borrowed(name, dtype, host, rng):
    function = getattr(np, name)
    target = opt_func_info()[name][np.dtype(dtype).char * function.nargs]["current"]
    if "AVX512" not in target and target != "X86_V4":
        pytest.skip("NumPy does not use AVX-512 here")
    x = rng.uniform(0, 9, 20_011).astype(dtype)
    x[::97] = np.resize([0, np.nan, np.inf, -1, 1e-40], x[::97].size)
    for length in (1, 300, x.size):
        for other in (x[::-1].copy()[:length], 0.3):
            operands = (x[:length], other)[: function.nin]
            assert_like_numpy(lambda xp, a, b=operands[1:]: function(a + 0, *b), operands[0])


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
def test_complex_exponentials_are_right_in_each_part(dtype, host, rng):
    special = [0, -0.0, 1, 88.8, 709.9, 1e4, -100, -740, -1e4, 1e30, np.inf, -np.inf, np.nan]
    z = np.empty(30_000, dtype)
    for part, scale in [(z.real, 20), (z.imag, 1000)]:
        part[:] = rng.standard_normal(z.size) * scale
        part[:9000] = rng.choice(special, 9000)
    z.real[-9000:] = 0
    with np.errstate(all="ignore"):
        expected = np.exp(z)
    ours, limits = np.asarray(vcl.exp(vcl.asarray(z))), np.finfo(dtype)
    for a, b in [(ours.real, expected.real), (ours.imag, expected.imag)]:
        np.testing.assert_allclose(a, b, rtol=5 * limits.eps, atol=2 * limits.smallest_subnormal)
        assert_same(np.signbit(a[b == 0]), np.signbit(b[b == 0]))
