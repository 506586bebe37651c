"""Powers with a constant half-integer exponent."""

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import REALS, assert_like_numpy

from .accuracy import HOST_ULPS, operand_pair, precisely, wrong_reals


def check_power(dtype, exponent):
    x = operand_pair(dtype)[0]
    ours = np.asarray(vcl.asarray(x) ** exponent)
    with np.errstate(all="ignore"):
        precise = precisely(np.power, [x, np.full_like(x, exponent)])
        assert ours.dtype == dtype
        assert not x[wrong_reals(ours, precise, HOST_ULPS)].size


@pytest.mark.parametrize("dtype", REALS, ids=str)
@pytest.mark.parametrize("exponent", [-2.5, -1.5, -0.5, 1.5, 2.5, 3.5])
def test_special_values_and_accuracy_are_those_of_a_power(dtype, exponent, host):
    check_power(dtype, exponent)


def test_the_same_on_a_device(opencl):
    with vcl.use(device=opencl):
        check_power(np.dtype("float64"), -2.5)


def test_integers_and_outputs_that_overlap(host):
    def program(xp, k, x):
        x **= 1.5
        xp.power(x[:-1], 2.5, out=x[1:])
        return k**1.5, k.astype("int16") ** np.float32(2.5)

    k = np.arange(5000) % 7
    assert_like_numpy(program, k**2, k**4.0, rtol=1e-6)


def test_a_root_takes_the_place_of_the_power(host):
    (task,) = _core.explain(vcl.asarray(np.ones(5000)) ** -1.5)
    names = {step[0] for step in task["steps"]}
    assert "sqrt" in names
    assert "pow" not in names
