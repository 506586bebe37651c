"""Runs tests/c/check_opencl.c: random tasks of every layout, straight into the kernel generator."""

import os
import subprocess

import pytest

import c_checks
from support import ROOT, need_program

SOURCES = c_checks.sources(
    "csrc/device/*.c", "csrc/backends/opencl/**/*.c", "tests/c/check_opencl.c"
)


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder = tmp_path_factory.mktemp("opencl")
    (folder / "embedded").mkdir()
    for kernel in (ROOT / "kernels").iterdir():
        text = ",".join(map(str, kernel.read_bytes() + b"\0"))
        (folder / "embedded" / f"{kernel.name}.inc").write_text(text)
    target = folder / "check_opencl"
    command = [need_program("gcc"), *c_checks.FLAGS, f"-I{folder}", *SOURCES]
    subprocess.run([*command, "-lm", "-ldl", "-o", target], check=True, cwd=ROOT)
    return target


def test_random_tasks_match_the_naive_evaluator(program, separate_memory):
    for arguments, changes in (
        ("0 8", {}),
        ("2048 1", {}),  # A running product whose axis has been dropped.
        ("100 2 gpu_style=1", separate_memory),
    ):
        env = {name: str(value) for name, value in (os.environ | changes).items() if value}
        done = subprocess.run(
            [program, *arguments.split()], env=env, capture_output=True, text=True, timeout=300
        )
        assert done.returncode == 0, done.stdout + done.stderr
