"""Runs tests/c/check_kind.c, which adds a kind of task to an engine that has no Python."""

import subprocess

import c_checks
from support import need_program

LAYERS = [f"csrc/{name}/*.c" for name in "device graph plan choose run engine".split()]


def test_a_kind_with_two_outputs_is_planned_explained_and_run(tmp_path):
    sources = c_checks.sources(*LAYERS, "tests/c/check_kind.c")
    program = tmp_path / "check_kind"
    command = [need_program("gcc"), *c_checks.FLAGS, *sources, "-lm", "-ldl", "-o", program]
    subprocess.run(command, check=True)
    printed = subprocess.run([program], capture_output=True, text=True, check=True).stdout
    assert printed == "peak by plain\nmap by simd\n0 runs\n1 runs: 4003 3001004\n"
