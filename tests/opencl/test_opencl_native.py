"""Runs tests/c/check_opencl.c: random tasks of every layout, straight into the kernel generator."""

import os
import subprocess

import pytest

import c_checks
from support import ROOT, need_program

SOURCES = c_checks.sources(
    "csrc/device/*.c", "csrc/backends/opencl/**/*.c", "tests/c/check_opencl.c"
)
FLAGS = [*c_checks.FLAGS, '-DVCL_VERSION="test"']


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("opencl")
    (folder / "embedded").mkdir()
    for kernel in (ROOT / "kernels").iterdir():
        text = ",".join(map(str, kernel.read_bytes() + b"\0"))
        (folder / "embedded" / f"{kernel.name}.inc").write_text(text)
    target = folder / "check_opencl"
    command = [need_program("gcc"), *FLAGS, f"-I{folder}", *SOURCES, "-lm", "-ldl", "-o", target]
    subprocess.run(command, check=True, cwd=ROOT)
    return target


def test_random_tasks_match_the_naive_evaluator(program, separate_memory):
    for arguments, changes in (("0 8", {}), ("100 2 gpu_style=1", separate_memory)):
        env = {name: str(value) for name, value in (os.environ | changes).items() if value}
        done = subprocess.run(
            [program, *arguments.split()], env=env, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stdout + done.stderr
