"""The OpenCL runtime: declarations, missing drivers, signals, forks, memory and caches."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from pyvcl._tuning import forced
from support import ROOT, need_program, run_python, unavailable

SEPARATE = {"_PYVCL_TEST_SEPARATE_MEMORY": "1"}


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


def test_everything_works_without_a_driver(tmp_path):
    code = """
        import pytest, pyvcl as vcl
        assert [device.id for device in vcl.devices()] == ["host"]
        assert float(vcl.ones(100_000).sum()) == 100_000
        assert vcl.tune() == {}
        with pytest.raises(vcl.DeviceError, match="no OpenCL driver is installed|loader"):
            vcl.ones(3, device="opencl")
    """
    run_python(code, env={"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None})


def test_signal_handlers_survive_the_driver(opencl):
    run_python(f"""
        import os, signal, pyvcl as vcl
        seen = []
        for number in (signal.SIGUSR1, signal.SIGTERM):
            signal.signal(number, lambda number, frame: seen.append(number))
        assert float(vcl.ones(9999, device="{opencl}").sum()) == 9999
        os.kill(os.getpid(), signal.SIGUSR1)
        os.kill(os.getpid(), signal.SIGTERM)
        assert seen == [signal.SIGUSR1, signal.SIGTERM]
    """)


def test_a_handler_set_while_drivers_load_is_kept(opencl):
    """SIGALRM is one that no driver takes, so only our own restoring could lose it."""
    run_python("""
        import os, signal, threading, pyvcl as vcl
        seen = []
        starter = threading.Thread(target=vcl.devices)
        starter.start()
        starter.join(0.01)
        signal.signal(signal.SIGALRM, lambda number, frame: seen.append(number))
        starter.join()
        os.kill(os.getpid(), signal.SIGALRM)
        assert seen == [signal.SIGALRM]
    """)


def test_a_forked_child_is_told_to_spawn(opencl):
    code = f"""
        import os, pytest, pyvcl as vcl
        x = vcl.ones(9999, device="{opencl}")
        assert float(x.sum()) == 9999
        if os.fork() == 0:
            with pytest.raises(vcl.DeviceError, match="spawn"):
                float(x.sum())
            del x
            raise SystemExit(0 if float(vcl.ones(100_000).sum()) == 100_000 else 1)
        assert os.wait()[1] == 0
        assert float(x.sum()) == 9999
    """
    run_python(code, env=SEPARATE)


def test_transfers_pool_and_queue(opencl):
    """The sizes are below staging, just at it, and past the end of the ring of chunks."""
    code = f"""
        import numpy as np, pyvcl as vcl
        from pyvcl import _core
        for size in (1001, 2 << 20, (70 << 20) + 3):
            data = np.frombuffer(np.random.default_rng(0).bytes(size), "uint8")
            y = vcl.asarray(data, device="{opencl}") + 1
            vcl.compute(y)
            assert np.array_equal(np.asarray(y[7:]), data[7:] + 1)

        y = y[:1001] + 1
        vcl.compute(y)
        before, expected = _core.opencl_counters("{opencl}"), np.asarray(y) + 600 % 256
        for _ in range(600):
            previous, y = y, y + 1  # Kept, so that the sum cannot overwrite it.
            vcl.compute(y)
        after = _core.opencl_counters("{opencl}")
        assert np.array_equal(np.asarray(y), expected)
        assert after["takes"] - before["takes"] >= 600
        assert after["fresh_takes"] - before["fresh_takes"] <= 2
        del y, previous
        assert _core.opencl_counters("{opencl}")["live_bytes"] == 0
    """
    run_python(code, env=SEPARATE)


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


class TestDiskCache:
    """Through Oclgrind, since PoCL is left to its own cache."""

    def compiles(self, folder, functions=("negative",), parameters=None):
        code = f"""
            import numpy as np, pyvcl as vcl
            from pyvcl import _core
            _core.set_opencl_parameters("opencl:0", {parameters or {}}, False)
            data = np.arange(8, dtype="float32")
            for name in {functions}:
                result = getattr(vcl, name)(vcl.asarray(data, device="opencl:0"))
                assert np.array_equal(np.asarray(result), getattr(np, name)(data))
            print(_core.opencl_counters("opencl:0")["compiled"])
        """
        launcher = [need_program("oclgrind")]
        return int(run_python(code, launcher=launcher, env={"PYVCL_CACHE_DIR": folder}).stdout)

    def test_a_later_process_reuses_it_unless_damaged(self, tmp_path):
        folder = tmp_path / "new" / "cache"
        assert [self.compiles(folder), self.compiles(folder)] == [1, 0]
        (entry,) = (folder / "kernels").iterdir()
        assert all(path.stat().st_mode & 0o077 == 0 for path in (folder, entry.parent, entry))
        good = entry.read_bytes()
        for damaged in (b"", good[:-9], good[:-9] + bytes([good[-9] ^ 1]) + good[-8:]):
            entry.write_bytes(damaged)
            assert self.compiles(folder) == 1
        assert self.compiles(folder) == 0

    def test_what_others_can_write_is_not_trusted(self, tmp_path):
        assert self.compiles(tmp_path) == 1
        (entry,) = (tmp_path / "kernels").iterdir()
        for path in (tmp_path, entry.parent, entry):
            path.chmod(path.stat().st_mode | 0o002)
            assert self.compiles(tmp_path) == 1
            path.chmod(path.stat().st_mode & ~0o002)

    def test_an_unusable_folder_costs_only_time(self, tmp_path):
        (tmp_path / "file").touch()
        assert self.compiles(tmp_path / "file" / "cache") == 1

    def test_it_is_bounded(self, tmp_path):
        self.compiles(tmp_path)
        (oldest,) = (tmp_path / "kernels").iterdir()
        kib = int(2.5 * oldest.stat().st_size) // 1024
        self.compiles(tmp_path, ("square", "floor", "abs"), {"cache.kib": kib})
        sizes = [entry.stat().st_size for entry in (tmp_path / "kernels").iterdir()]
        assert 0 < sum(sizes) <= 1024 * kib
        assert not oldest.exists()
