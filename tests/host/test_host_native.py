"""Runs tests/c/check_engine.c, which needs no Python, under ThreadSanitizer."""

import os
import platform
import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import c_checks
from support import need_program

SOURCES = c_checks.sources("csrc/device/pool.c", "tests/c/check_engine.c")
FLAGS = [*c_checks.FLAGS, "-g1"]


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    folder, compiler = tmp_path_factory.mktemp("engine"), need_program("gcc")

    def compile_one(source):
        target = folder / f"{source.parent.name}_{source.stem}.o"
        # The tests' own code shares nothing between threads, and would only be slowed.
        checks = ["-O1"] if source.parent.name == "c" else ["-fsanitize=thread"]
        subprocess.run([compiler, *FLAGS, *checks, "-c", source, "-o", target], check=True)
        return target

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        objects = list(pool.map(compile_one, SOURCES))
    target = folder / "check_engine"
    subprocess.run(
        [compiler, "-fsanitize=thread", *objects, "-lm", "-ldl", "-o", target], check=True
    )
    return target


def test_random_tasks_from_several_callers_are_right_and_free_of_races(program):
    # Older runtimes cannot cope with the address randomisation of newer kernels.
    fixed = [need_program("setarch"), platform.machine(), "-R"]
    if subprocess.run([*fixed, "true"], capture_output=True).returncode != 0:
        fixed = []
    for first, count, callers in ((0, 120, 1), (1000, 30, 3)):
        command = [*fixed, program, str(first), str(count), str(callers)]
        process = subprocess.run(command, capture_output=True, text=True, timeout=300)
        assert process.returncode == 0, process.stdout + process.stderr
        assert process.stdout == f"0 of {count * callers} tasks differ\n"
