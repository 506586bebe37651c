"""A quick share of the random programs. Run tests/random_programs.py itself for more."""

from dataclasses import replace

import pytest

from random_programs import generate, report


def check(seeds, devices, **options):
    for seed in seeds:
        if script := report(seed, devices, **options):
            pytest.fail(script, pytrace=False)


@pytest.mark.parametrize("first", range(0, 1000, 250))
def test_on_the_host(first):
    check(range(first, first + 250), ["host"])


def test_with_devices_mixed(opencl):
    check(range(6), ["host", opencl], length=10)


def test_a_difference_is_noticed_and_cut_down():
    program = generate(0, ["host"])
    fault = "v0 = v0 + (on is nowhere) * 100.0"
    broken = replace(program, lines=[*program.lines, fault], results=["v0"])
    assert isinstance(broken.failure(), AssertionError)
    assert broken.shrunk().lines == [fault]
