"""The examples run, on every device. Each checks itself against NumPy or SciPy."""

import runpy
import sys

import pytest

import pyvcl as vcl
from support import ROOT, need_module, need_program, unavailable


def output_of(name, capsys, monkeypatch):
    monkeypatch.setattr(sys, "argv", [name])
    runpy.run_path(str(ROOT / f"examples/kernels/{name}.py"), run_name="__main__")
    return capsys.readouterr().out.splitlines()


@pytest.mark.parametrize("name", ["life", "rotate", "block_matching"])
def test_opencl_example(name, capsys, monkeypatch):
    devices = [device.id for device in vcl.devices()[1:]] or unavailable("no OpenCL device")
    for module in ("PIL", "scipy", "sklearn") if name == "rotate" else ():
        need_module(module)
    assert [line.split()[0] for line in output_of(name, capsys, monkeypatch)] == devices


def test_quadrature(capsys, monkeypatch):
    need_program("cc")
    need_module("scipy")
    assert len(output_of("quadrature", capsys, monkeypatch)) == 2
