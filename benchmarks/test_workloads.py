"""Each workload in each library. A time covers building the expression and waiting for it."""

import os

import pytest

import pyvcl as vcl

from .baselines import BASELINES
from .libraries import INSTALLED, LIBRARIES
from .workloads import WORKLOADS, agrees


@pytest.fixture(scope="module")
def setting(options):
    device = vcl.asarray(0, device=options.device).device
    cores = len(os.sched_getaffinity(0))
    return f"{options.dtype}, 2^{options.log2n} points; {device.name}; {cores} host cores"


@pytest.fixture(scope="module", params=WORKLOADS)
def problem(request, options):
    workload = WORKLOADS[request.param]
    inputs = workload.inputs(2**options.log2n, options.dtype)
    return workload, inputs, workload.expected(inputs)


@pytest.mark.parametrize("library", [*INSTALLED, *BASELINES])
def test_workload(benchmark, problem, library, options, setting):
    workload, inputs, expected = problem
    runner = (LIBRARIES | BASELINES)[library](workload, inputs, options.device)
    if runner is None:
        pytest.skip(f"{library} cannot run every workload on every device")
    run, to_numpy = runner
    correct = agrees(to_numpy(run()), expected, options.dtype)
    assert correct or library != "pyvcl"
    if not correct and library != "numpy":
        pytest.skip(f"{library} is not accurate enough on {workload.function.__name__}")
    benchmark.group = workload.function.__name__
    benchmark.extra_info.update(workload=workload.function.__name__, setting=setting)
    benchmark.pedantic(run, rounds=options.rounds, warmup_rounds=1)
