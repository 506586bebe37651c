"""The host's buffers are reused, within a bound."""

import numpy as np

import pyvcl as vcl
from pyvcl import _core
from support import isolated


@isolated
def test_a_loop_takes_no_fresh_blocks(host):
    for count in (100, 5000, 50_000, 3_000_000):
        x = vcl.asarray(np.ones(count))
        for step in range(12):
            if step == 2:
                before = _core.counters()["fresh_takes"]
            x = x + 1
            vcl.compute(x)
        assert _core.counters()["fresh_takes"] == before, count


@isolated
def test_idle_blocks_are_bounded_by_what_was_once_in_use(host):
    for count in range(100_000, 4_000_000, 100_000):
        vcl.compute(vcl.arange(count) * 2)
    assert _core.counters()["idle_bytes"] <= 8 * count + 2**25
