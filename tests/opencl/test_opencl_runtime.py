"""The OpenCL runtime: declarations, memory and the table of programs."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from pyvcl._tune.kernels import forced
from support import ROOT, need_program, run_python, unavailable


def test_declarations_match_the_real_headers():
    if not Path("/usr/include/CL/cl.h").exists():
        unavailable("the OpenCL headers (opencl-c-headers) are not installed")
    ours = (ROOT / "csrc/backends/opencl/api.h").read_text()
    # C allows a typedef to be repeated only with the same type.
    source = f"""
        #define CL_TARGET_OPENCL_VERSION 120
        #include <CL/cl.h>
        {" ".join(re.findall(r"^typedef .*;$", ours, re.MULTILINE))}
        #define CONSTANT(name, value) _Static_assert((name) == (value), #name);
        #define FAILURE CONSTANT
        #define FUNCTION(result, name, parameters) result(*name) parameters = cl##name;
        #include "backends/opencl/api.def"
    """
    command = [need_program("cc"), "-std=c11", "-Werror", "-fsyntax-only", "-Icsrc", "-xc", "-"]
    done = subprocess.run(command, input=source, text=True, capture_output=True, cwd=ROOT)
    assert done.returncode == 0, done.stderr


def test_there_is_nothing_to_tune_without_a_driver(vendors):
    run_python("import pyvcl as vcl; assert vcl.tune() == {}", env=vendors.env)


def test_transfers_pool_and_queue(separate_memory):
    """The sizes are below staging, just at it, and past the end of the ring of chunks."""
    code = """
        import numpy as np, pyvcl as vcl
        from pyvcl import _core
        for size in (1001, 2 << 20, (70 << 20) + 3):
            data = np.frombuffer(np.random.default_rng(0).bytes(size), "uint8")
            y = vcl.asarray(data, device="opencl:0") + 1
            vcl.compute(y)
            assert np.array_equal(np.asarray(y[7:]), data[7:] + 1)

        y = y[:1001] + 1
        vcl.compute(y)
        before, expected = _core.opencl_counters("opencl:0"), np.asarray(y) + 600 % 256
        for _ in range(600):
            previous, y = y, y + 1  # Kept, so that the sum cannot overwrite it.
            vcl.compute(y)
        after = _core.opencl_counters("opencl:0")
        assert np.array_equal(np.asarray(y), expected)
        assert after["takes"] - before["takes"] >= 600
        assert after["fresh_takes"] - before["fresh_takes"] <= 2
        del y, previous
        assert _core.opencl_counters("opencl:0")["live_bytes"] == 0
    """
    run_python(code, env=separate_memory)


def test_the_table_of_programs_is_bounded():
    code = """
        import numpy as np, pyvcl as vcl
        from pyvcl import _core
        _core.set_opencl_parameters("opencl:0", {"cache.programs": 2}, False)
        data = np.arange(1.0, 9.0, dtype="float32")
        for name in ("negative", "square", "sqrt", "floor", "negative"):
            result = getattr(vcl, name)(vcl.asarray(data, device="opencl:0"))
            assert np.allclose(np.asarray(result), getattr(np, name)(data))
        counters = _core.opencl_counters("opencl:0")
        assert (counters["held"], counters["compiled"] + counters["loaded"]) == (2, 5), counters
    """
    run_python(code, launcher=[need_program("oclgrind")])


def test_bad_parameters_are_refused(opencl):
    for parameters in ({"Map width": 1}, {"map.width": -1}, {"x" * 99: 1}, {"": 1}):
        with pytest.raises(ValueError, match="parameter"):
            _core.set_opencl_parameters(opencl, parameters, False)
    with forced(opencl, {"map.width": 10**9, "map.items": 0, "map.tile": 0}):
        assert np.asarray(-vcl.asarray(np.ones(99), device=opencl)).sum() == -99
