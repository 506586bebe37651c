"""The example runs, and its answer is physical."""

import runpy

from support import ROOT, need_module


def test_the_heat_sink_keeps_its_heat(host, monkeypatch, tmp_path):
    need_module("pyamg")
    need_module("matplotlib").use("agg")
    monkeypatch.setattr("sys.argv", ["heat.py", str(tmp_path / "heat.png"), "80"])
    names = runpy.run_path(str(ROOT / "examples/heat.py"))
    names["plt"].close(names["figure"])
    assert abs(names["stored"] - 1) < 1e-6
    assert (tmp_path / "heat.png").read_bytes().startswith(b"\x89PNG")
