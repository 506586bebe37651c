"""`python -m pyvcl`: what each command prints, and how it exits."""

import json
import os
import pty
import subprocess
import sys

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl._bench import libraries
from pyvcl._bench.workloads import WORKLOADS
from pyvcl._cli import bench, main
from support import need_module, run_python

QUICK = ["--log2n", "12", "--rounds", "1", "--device", "host"]


def pyvcl(*arguments, status=0, env=None):
    code = f"""
        import runpy, sys
        sys.argv[1:] = {[str(argument) for argument in arguments]!r}
        runpy.run_module("pyvcl", run_name="__main__")
    """
    return run_python(code, status=status, env=env, timeout=120)


def facts_of(capsys, *arguments, status=0):
    assert main([*map(str, arguments), "--json"]) == status
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("command", ["", "info", "bench", "tune", "cache"])
def test_help(command, capsys):
    with pytest.raises(SystemExit) as end:
        main([*command.split(), "--help"])
    assert end.value.code == 0 and "--json" in capsys.readouterr().out


@pytest.mark.parametrize(
    "line",
    """; dance; cache burn; tune --seconds 0; tune --seconds nan; tune --seconds inf; bench nothing;
    bench --rounds 0; bench --log2n 99; bench --device toaster; bench --plot chart.xyz;
    bench --peers numba; info --require luck""".split(";"),
)
def test_wrong_usage_exits_with_2(line, capsys):
    with pytest.raises(SystemExit) as end:
        main(line.split())
    assert end.value.code == 2 and "error:" in capsys.readouterr().err


def test_info_lists_what_the_library_finds():
    facts = json.loads(pyvcl("--json", "info", env={"PYVCL_NUM_THREADS": 3}).stdout)
    assert [device["name"] for device in facts["devices"]] == [d.name for d in vcl.devices()]
    assert [worker["name"] for worker in facts["workers"]] == [w.name for w in vcl.workers()]
    assert (facts["cpu_level"], facts["threads"]) == (vcl._core.simd_levels()[-1], 3)
    listed = {each["name"] for each in facts["workers"] + facts["libraries"] + facts["missing"]}
    assert listed >= {"openblas", "mkl", "blis", "clblast", "cublas", "cufft", "cusolver"}
    assert all(each["why"] and each["install"] for each in facts["missing"])


def test_info_says_why_there_is_no_opencl_and_fails_only_if_it_is_required(tmp_path):
    env = {"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None}
    assert "apt install ocl-icd-libopencl1 pocl-opencl-icd" in pyvcl("info", env=env).stdout
    process = pyvcl("info", "--require", "opencl", env=env, status=1)
    assert "required but missing: opencl" in process.stderr and "host" in process.stdout


def test_info_says_when_host_kernels_have_no_compiler(capsys, monkeypatch):
    monkeypatch.setenv("CC", "no-such-compiler")
    facts = facts_of(capsys, "info", "--require", "cc", status=1)
    assert any("no-such-compiler" in each["why"] for each in facts["missing"])


def test_info_names_a_driver_that_crashes(faulty):
    text = pyvcl("info", env=faulty(crash="GetDeviceIDs")).stdout
    assert any("faulty" in line and "crashed" in line for line in text.splitlines())


def test_bench_times_every_workload_and_draws_them(capsys, tmp_path):
    need_module("matplotlib")
    facts = facts_of(capsys, "bench", *QUICK, "--peers", "--plot", tmp_path / "chart.svg")
    assert facts["seconds"].keys() == WORKLOADS.keys() and facts["error"] is None
    assert all(row.keys() == {"numpy", "pyvcl"} for row in facts["seconds"].values())
    assert "softmax" in (tmp_path / "chart.svg").read_text()


def test_bench_names_the_device_that_the_environment_chose():
    arguments = "bench", "arith", "--log2n", 8, "--peers"
    text = pyvcl(*arguments, env={"PYVCL_DEVICE": "host"}).stdout
    assert vcl.devices()[0].name in text and "auto" not in text and "peer" not in text


def test_bench_goes_on_without_a_broken_peer(capsys, monkeypatch):
    def broken(*arguments):
        raise ImportError("no such luck\nand more")

    monkeypatch.setattr(bench, "INSTALLED", ["numexpr", "jax"])
    monkeypatch.setitem(libraries.LIBRARIES, "jax", broken)
    monkeypatch.setitem(libraries.LIBRARIES, "numexpr", libraries.LIBRARIES["numpy"])
    assert main(["bench", "gelu", *QUICK]) == 0
    text = capsys.readouterr().out
    assert "numexpr ms" in text and text.endswith("jax was left out of gelu: no such luck\n")
    assert "cupy" in facts_of(capsys, "bench", "--peers", "cupy", status=1)["error"]


def test_bench_fails_on_a_wrong_result_or_an_absent_device(capsys, monkeypatch):
    assert "opencl:15" in facts_of(capsys, "bench", "--device", "opencl:15", status=1)["error"]
    monkeypatch.setitem(libraries.LIBRARIES, "pyvcl", lambda _, x, __: (x[0].copy, np.asarray))
    error = facts_of(capsys, "bench", "gelu", *QUICK, "--peers", status=1)["error"]
    assert error == "pyvcl's result for gelu differs from NumPy's"


def test_an_interrupt_exits_with_130(monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setitem(libraries.LIBRARIES, "numpy", interrupted)
    assert main(["bench", *QUICK]) == 130


def test_the_bar_is_redrawn_in_place_on_a_terminal(monkeypatch):
    ours, theirs = pty.openpty()
    with open(theirs, "w") as terminal, open(ours, "rb", buffering=0) as screen:
        monkeypatch.setattr(sys, "stderr", terminal)
        main(["bench", "gelu", "arith", *QUICK, "--peers"])
        print("end", file=terminal, flush=True)
        drawn = screen.readline().decode()
    assert drawn.count("\r\033[K") == 3 and "[############------------]  50% arith" in drawn


@pytest.mark.parametrize("variable", ["PYVCL_CACHE_DIR", "XDG_CACHE_HOME", "HOME"])
def test_cache_shows_and_clears_what_tune_stores_and_nothing_else(variable, tmp_path):
    env = {"PYVCL_CACHE_DIR": None, "XDG_CACHE_HOME": None, variable: tmp_path}
    tuned = pyvcl("tune", "--device", "host", "--seconds", 0.01, env=env)
    assert "] 100% host: measured" in tuned.stderr
    stored = list(tmp_path.rglob("vcl-*"))
    shown = json.loads(pyvcl("cache", "--json", env=env).stdout)
    assert stored and shown["files"] == len(stored)
    assert shown["bytes"] == sum(path.stat().st_size for path in stored)

    others = [stored[0].with_name("thesis.tex"), tmp_path / "far" / "away" / stored[0].name]
    others.append(stored[0].with_suffix(".backup"))
    others[1].parent.mkdir(parents=True)
    for path in others:
        path.touch()
    stored[0].parent.with_name("link").symlink_to(others[1].parent)
    assert "Removed" in pyvcl("cache", "clear", env=env).stdout
    assert all(path.exists() for path in others) and not any(path.exists() for path in stored)


def test_a_cache_that_does_not_exist_is_empty_and_one_that_cannot_fails_tune(tmp_path):
    assert "is empty" in pyvcl("cache", env={"PYVCL_CACHE_DIR": tmp_path / "none"}).stdout
    (tmp_path / "file").touch()
    env = {"PYVCL_CACHE_DIR": tmp_path / "file"}
    process = pyvcl("tune", "--device", "host", "--seconds", 0.01, env=env, status=1)
    assert "PYVCL_CACHE_DIR" in process.stderr and "Traceback" not in process.stderr


def test_without_a_home_there_is_no_cache():
    env = dict.fromkeys(["PYVCL_CACHE_DIR", "XDG_CACHE_HOME", "HOME"])
    assert "no cache folder" in pyvcl("cache", env=env, status=1).stderr


def test_a_folder_whose_name_is_not_text_is_printed(tmp_path):
    env = {"PYVCL_CACHE_DIR": tmp_path / os.fsdecode(b"\xff"), "PYTHONIOENCODING": "utf-8:strict"}
    assert "is empty" in pyvcl("cache", env=env).stdout


def test_a_reader_that_has_gone_causes_no_traceback():
    reader, writer = os.pipe()
    os.close(reader)
    env = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    command = [sys.executable, "-P", "-m", "pyvcl", "cache"]
    process = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, env=env, timeout=60)
    os.close(writer)
    assert (process.returncode, process.stderr) == (0, b"")
