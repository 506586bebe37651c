"""A seeded share of the random programs in generated.py."""

import pytest

import pyvcl as vcl

from . import generated
from .compare import native_tasks


@pytest.mark.parametrize("first", range(0, 200, 50))
def test_on_the_host(first, host):
    with vcl.profile() as profile:
        generated.check(first)
    assert native_tasks(profile)
    for seed in range(first + 1, first + 50):
        generated.check(seed)


@pytest.mark.parametrize("seed", [1, 3])
def test_on_a_device(seed, opencl):
    with vcl.use(device=opencl):
        generated.check(seed, length=5)


def test_a_difference_is_noticed():
    assert generated.differs(["log.append(run.__name__)"], 0)
