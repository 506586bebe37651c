"""`explain` tells what evaluation will do, and does none of it."""

import gc
import math

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import assert_same

VALUES = np.random.default_rng(0).random((300, 300))

PROGRAMS = {
    "one pass": lambda a: np.sum((a - 1) ** 2),
    "columns": lambda a: (a - a.mean(axis=0)) / a.std(axis=0),
    "products": lambda a: np.tanh((a + 1) @ a.T / 300) @ a,
    "seams": lambda a: (np.roll(a, 1, 0) + np.roll(a, 1, 1)).sum(),
    "sorts": lambda a: np.sort(a * 2, axis=0) + np.argsort(a),
    "positions": lambda a: np.flatnonzero(a > 0.5) * 2,
    "scans": lambda a: np.cumsum(np.cumsum(a * 2, 0), 1),
}


@pytest.mark.parametrize("program", PROGRAMS.values(), ids=PROGRAMS)
def test_the_tasks_are_those_that_then_run(program, host):
    result = program(vcl.asarray(VALUES))
    gc.collect()  # Earlier tests leave arrays in cycles.
    before = _core.counters()
    with vcl.profile() as profile:
        explained = vcl.explain(result).tasks
        assert vcl.explain(result).tasks == explained
    after = _core.counters()
    assert profile.tasks == [] and _core.is_pending(result)
    assert (after["takes"], after["storages"]) == (before["takes"], before["storages"])

    with vcl.profile() as profile:
        vcl.compute(result)
    ran = [(task.kind, task.device, task.bytes) for task in profile.tasks]
    assert [(task.kind, task.device, task.bytes) for task in explained] == ran
    assert_same(result, program(VALUES), rtol=1e-10, atol=1e-12)


def test_it_shows_steps_costs_a_reason_and_source(opencl):
    explanation = vcl.explain(vcl.exp(vcl.asarray(VALUES, device=opencl)).sum())
    (task,) = explanation.tasks
    assert task.steps == (
        "v0: float64 = load()",
        "v1: float64 = exp(v0)",
        "v2: float64 = sum(v1)",
        "store(v2)",
    )
    assert (task.device, task.worker, task.shape) == (opencl, "generated", (VALUES.size,))
    assert list(task.costs) == [device.id for device in vcl.devices()]
    assert all(0 < task.costs[name].run < math.inf for name in ("host", opencl))
    assert "pin" in task.reason and "kernel void" in task.source
    assert task.reason in repr(explanation) and task.source not in repr(explanation)
    assert task.source in str(explanation)


def test_an_evaluated_array_has_no_tasks():
    for x in (vcl.asarray(VALUES), vcl.asarray(1.0) + 1, vcl.zeros(0)):
        assert vcl.explain(x).tasks == []
    assert "Nothing to run" in str(vcl.explain(x))


def test_only_arrays_can_be_explained():
    with pytest.raises(TypeError, match="ndarray"):
        vcl.explain(VALUES)
