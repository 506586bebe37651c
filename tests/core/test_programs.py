"""The benchmarks' programs and workloads give NumPy's results."""

import os
import sys

import numpy as np
import pytest

import pyvcl as vcl
from benchmarks import scripts
from benchmarks.baselines import BASELINES
from benchmarks.programs import PROGRAMS
from benchmarks.speedups import check, outcome
from pyvcl._bench.workloads import WORKLOADS, agrees


def check_program(name, n, rng):
    program, make_arguments = PROGRAMS[name]
    arguments = make_arguments(n, rng)
    check(outcome(vcl.accelerate(program), arguments)[1], outcome(program, arguments)[1])


@pytest.mark.parametrize("n", [100, 3000, 100_000])
@pytest.mark.parametrize("name", PROGRAMS)
def test_whole_program(name, n, rng):
    check_program(name, n, rng)


@pytest.mark.parametrize("name", ["heat_2d", "asian_option"])
def test_whole_program_on_a_device(name, opencl, rng):
    with vcl.use(device=opencl):
        check_program(name, 10_000, rng)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", WORKLOADS)
def test_workload_runs_natively(name, dtype, host):
    workload = WORKLOADS[name]
    inputs = workload.inputs(2**17, dtype)
    with vcl.profile() as profile:
        result = np.asarray(workload.function(vcl, *map(vcl.asarray, inputs)))
    assert agrees(result, workload.expected(inputs), dtype)
    assert {task.worker for task in profile.tasks} == {"simd"}


@pytest.mark.parametrize("library", BASELINES)
@pytest.mark.parametrize("name", ["arith", "laplacian_2d", "squared_error"])
def test_c_baseline(name, library):
    workload = WORKLOADS[name]
    inputs = workload.inputs(10_301, "float64")
    run, _ = BASELINES[library](workload, inputs, "host")
    assert agrees(run(), workload.expected(inputs), "float64")


@pytest.mark.parametrize("name", scripts.SCRIPTS)
def test_script_prints_what_it_does_under_python(name, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)  # So that `-m pyvcl` finds the build under test.
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    scripts.measure(name, scale=0.04, device="host", rounds=1)
