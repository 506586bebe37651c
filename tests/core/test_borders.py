"""The borders that shifts cut from a grid, of which opposite ones are joined."""

import numpy as np
import pytest

import pyvcl as vcl
from faulty_driver import SEPARATE, installed, loaded
from support import assert_same, isolated


def stencil(xp, a, reach=1):
    shifts = [(shift, axis) for axis in range(a.ndim) for shift in (reach, -reach)]
    return sum((i + 1) * xp.roll(a, *each) for i, each in enumerate(shifts))


@pytest.mark.parametrize("shape", [(500,), (150, 131), (70, 66, 65), (66, 3, 200)])
def test_stencils_are_numpys(host, rng, shape):
    a = rng.integers(-99, 99, shape).astype("float32")
    for reach in (1, 2):
        x, expected = vcl.asarray(a, copy=True), stencil(np, a, reach)
        assert_same(stencil(vcl, x, reach), expected)
        assert_same(
            stencil(vcl, x.T[::-1], reach) + vcl.arange(shape[0]),
            stencil(np, a.T[::-1], reach) + np.arange(shape[0]),
        )
        x[...] = stencil(vcl, x, reach)
        assert_same(x, expected)


@installed(separate=SEPARATE)
@isolated(timeout=120)
def test_a_periodic_stencil_takes_a_launch_for_each_kind_of_border(driver, rng):
    for shape, launches in ((150, 131), 4), ((70, 66, 65), 8):
        a = rng.integers(-99, 99, shape).astype("float32")
        x = vcl.asarray(a, device="opencl:0")
        before = loaded().faulty_driver_launches()
        assert_same(stencil(vcl, x), stencil(np, a))
        assert loaded().faulty_driver_launches() - before == launches
