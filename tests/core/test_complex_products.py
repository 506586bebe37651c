"""Complex products have NumPy's bits, which fused multiply-adds decide."""

import numpy as np
import pytest

from support import assert_like_numpy, sample

# The real part of its square is lost if both terms are rounded.
PROBE = np.full(8, complex(1 + 2**-30, 1 + 2**-30))
pytestmark = pytest.mark.skipif(not (PROBE * PROBE).real.any(), reason="NumPy does not fuse here")


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("length", [3, 5003])
def test_products_and_squares(device, rng, dtype, length):
    a, b = sample(rng, length, dtype), sample(rng, length, dtype)
    a[-1] = b[-1] = np.finfo(dtype).max * (0.5 + 0.5j)  # Unfused, its square has a NaN.
    assert_like_numpy(lambda xp, a, b: (a * b, a**2, a * (0.3 + 2j), (0.3 + 2j) * b), a, b)


def test_an_escape_time_fractal_has_the_same_pixels(device):
    def escape_times(xp, c):
        z, times = xp.zeros_like(c), xp.zeros(c.shape, "int64")
        for _ in range(300):
            is_inside = z.real**2 + z.imag**2 < 4
            z, times = xp.where(is_inside, z * z + c, z), times + is_inside
        return z, times

    assert_like_numpy(escape_times, np.linspace(-2, -1.4, 3000) + 1e-9j)
