"""The tuner: its search, its checks, and the file that it leaves."""

import math

import pytest

import pyvcl as vcl
from pyvcl import _core
from pyvcl._tune import kernels as _tuning
from pyvcl._tune.kernels import knob, search
from support import need_program, run_python


def test_search_turns_each_knob_and_skips_wrong_candidates():
    def cost(parameters):
        a, b = parameters.get("a", 1), parameters.get("b", 1)
        return math.inf if a == 8 else 1 / (a * min(b, 2))

    best, gain = search([knob("a", 2, 8, 4), knob("b", 2, 3)], cost, {"other": 5}, math.inf)
    assert (best, gain) == ({"other": 5, "a": 4, "b": 2}, 8)


def test_search_ignores_one_lucky_measurement():
    costs = iter([1.0, 0.5, 1.0, 1.0])
    assert search([knob("a", 2)], lambda _: next(costs), {}, math.inf) == ({}, 1)


def test_search_stops_at_the_deadline():
    tried = []
    search([knob("a", 2, 3)], lambda parameters: tried.append(parameters) or 1, {}, -math.inf)
    assert tried == [{}]


def test_a_wrong_result_is_never_timed(opencl, monkeypatch):
    def program(a):
        return a + _core.opencl_parameters(opencl).get("fault", 0) / 100 + 1

    monkeypatch.setattr(_tuning, "side_for", lambda device: 64)
    bench = _tuning.Bench(_tuning.Trial(program, _tuning.flat(1)), vcl.Device(opencl))
    assert bench.seconds({}) < math.inf
    assert bench.seconds({"fault": 1}) == math.inf
    assert _core.opencl_parameters(opencl) == {}


@pytest.mark.parametrize("seconds", [0, -1, math.nan, "1"])
def test_a_bad_budget_is_refused(seconds):
    with pytest.raises((ValueError, TypeError), match="seconds must be"):
        vcl.tune(seconds)


def test_winners_reach_later_processes(tmp_path):
    """Under Oclgrind, for its quick compiler, with a clock by which narrow maps are fastest."""
    options = {"env": {"PYVCL_CACHE_DIR": tmp_path}, "launcher": [need_program("oclgrind")]}
    code = """
        import pyvcl as vcl
        from pyvcl._tune import kernels as _tuning
        families = _tuning.families_of
        _tuning.families_of = lambda device: families(device)[:1]
        _tuning.side_for = lambda device: 16
        _tuning.calibrate = lambda *arguments: 0
        _tuning.Bench.seconds = lambda self, p: p.get("map.width", 4) / self.is_right(p)
        assert vcl.tune() == {"opencl:0": {"map.width": 1}}
    """
    assert "[1/3] opencl:0 map: 4.00x faster" in run_python(code, **options).stderr

    read = "from pyvcl import _core; print(_core.opencl_parameters('opencl:0'))"
    assert run_python(read, **options).stdout == "{'map.width': 1}\n"
    (stored,) = (tmp_path / "tuning").iterdir()
    text = stored.read_text()
    assert text.startswith("pyvcl 1 ")
    assert text.endswith("version 0.1.0\n\nmap.width 1\n")  # The format's, not the release's.
    stored.write_text(text.replace("map.width 1", "map.width 2"))
    assert run_python(read, **options).stdout == "{}\n"


def test_an_unwritable_cache_is_reported_first(opencl, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("PYVCL_CACHE_DIR", str(tmp_path / "file"))
    with pytest.raises(vcl.DeviceError, match="cannot write to the cache folder"):
        vcl.tune(device=opencl)
