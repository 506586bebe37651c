"""A seeded share of the random loops in generated.py."""

import pytest

from . import generated


@pytest.mark.parametrize("first", range(0, 12, 4))
def test_loops_do_what_python_does(first, host):
    reasons = [generated.check(seed) for seed in range(first, first + 4)]
    assert sum(map(bool, reasons)) <= 1, reasons
