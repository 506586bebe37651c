"""`%load_ext pyvcl` in IPython, and the tour in a real Jupyter kernel."""

import os
import sys

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import LARGE, ROOT, assert_same, need_module


@pytest.fixture(scope="module")
def shell(tmp_path_factory):
    kind = need_module("IPython.core.interactiveshell").InteractiveShell
    config = need_module("traitlets.config").Config(HistoryManager={"enabled": False})
    main = sys.modules["__main__"]
    shell = kind.instance(ipython_dir=str(tmp_path_factory.mktemp("ipython")), config=config)
    shell.run_line_magic("load_ext", "pyvcl")
    yield shell
    kind.clear_instance()
    sys.modules["__main__"] = main


def test_opencl_defines_each_kernel_with_the_lines_options(shell, opencl):
    cell = """
        // __kernel void remark(void) {}
        __kernel void up(__global int *x) { x[get_global_id(0)] += STEP; }
        kernel void down(global int *x) { x[get_global_id(0)] -= 1; }
    """
    x = vcl.zeros(5, dtype="int32")
    with vcl.use(device=opencl):
        shell.run_cell_magic("opencl", "-D STEP=3", cell)
        for name in ("up", "down"):
            shell.user_ns[name](x, size=5)
    assert_same(x, np.full(5, 2, "int32"))
    assert "remark" not in shell.user_ns
    with pytest.raises(vcl.DeviceError, match="cl_no_such"):
        shell.run_cell_magic("opencl", "--requires cl_no_such", cell)


def test_hostc_defines_each_kernel_and_links_libraries(shell):
    cell = """
        #include <math.h>
        #include <stdint.h>
        void hidden(int64_t begin, int64_t end) {}
        void bessel(int64_t begin, int64_t end, double *x) {
            for (int64_t i = begin; i < end; i++) x[i] = SCALE * j0(x[i]);
        }
    """
    shell.run_cell_magic("hostc", "bessel -lm -DSCALE=2 -D_DEFAULT_SOURCE", cell)
    x = np.zeros(3)
    shell.user_ns["bessel"](x, size=3)
    assert x.tolist() == [2, 2, 2] and "hidden" not in shell.user_ns


def test_a_compilers_line_numbers_are_the_cells(shell):
    with pytest.raises(vcl.CompileError, match=r":3:\d+"):
        shell.run_cell_magic("hostc", "", "int fine;\nint broken = ;\n")


@pytest.mark.parametrize(
    ("magic", "line", "message"),
    [
        ("hostc", "", "defines no kernel"),
        ("hostc", "absent", "defines no kernel absent"),
        ("hostc", "-l", "expected one argument"),
        ("opencl", "'", "closing quotation"),
        ("vclprofile", "a b", "name of a variable"),
    ],
)
def test_wrong_usage(shell, magic, line, message):
    with pytest.raises(need_module("IPython.core.error").UsageError, match=message):
        shell.run_cell_magic(magic, line, "int nothing;")


def test_vclprofile_counts_the_cells_pending_work_and_no_other(shell, host, capsys):
    x = vcl.asarray(np.ones(LARGE))
    shell.push({"x": x, "earlier": vcl.ones(LARGE) * 5})
    result = shell.run_cell_magic("vclprofile", "record", "y = x.cumsum()\n(x * 2).sum()")
    assert sorted(task.kind for task in shell.user_ns["record"].tasks) == ["reduce", "scan"]
    assert result == 2 * LARGE and _core.is_pending(shell.user_ns["earlier"])
    assert "simd" in capsys.readouterr().out
    with pytest.raises(ZeroDivisionError):
        shell.run_cell_magic("vclprofile", "", "1 / 0")


def test_vclprofile_looks_inside_containers_and_honours_a_semicolon(shell, host):
    shell.push({"x": vcl.asarray(np.ones(LARGE)), "table": {}})
    result = shell.run_cell_magic("vclprofile", "record", "table['y'] = [x.cumsum()]\nx.sum();")
    assert sorted(task.kind for task in shell.user_ns["record"].tasks) == ["reduce", "scan"]
    assert result is None


def test_the_tour_runs_and_shows_every_view(tmp_path, monkeypatch):
    nbclient, nbformat = need_module("nbclient"), need_module("nbformat")
    need_module("ipykernel"), need_module("matplotlib"), need_module("pandas")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join(sys.path))
    for variable in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):  # Away from the user's own kernels.
        monkeypatch.setenv(variable, str(tmp_path))
    notebook = nbformat.read(ROOT / "examples/tour.ipynb", as_version=4)
    nbclient.execute(notebook, cwd=tmp_path, timeout=180)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    html = "".join(output.get("data", {}).get("text/html", "") for output in outputs)
    assert all(f"<b>{view}</b>" in html for view in ("Devices", "Array", "Plan", "Profile"))
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert [output for output in outputs if output.get("name") == "stderr"] == []
