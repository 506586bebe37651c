"""Each workload in each library. A time covers building the expression and waiting for it."""

import pytest

from pyvcl._bench.chart import title_of
from pyvcl._bench.libraries import INSTALLED, LIBRARIES
from pyvcl._bench.workloads import WORKLOADS, agrees

from .baselines import BASELINES


@pytest.fixture(scope="module")
def setting(options):
    return title_of(options.device, options.dtype, options.log2n)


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
