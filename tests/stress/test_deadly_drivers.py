"""A driver crashes, hangs, answers wrongly, or does one of those beside another."""

import os
import shutil
import struct
import sys
import time
from pathlib import Path

import pytest

import pyvcl as vcl
from faulty_driver import loads
from support import run_python, unavailable

from .cache_files import pack, unpack

NAMES = "import pyvcl as vcl; print(*(device.name for device in vcl.devices()[1:]))"
ASK_FOR_GPU = """
    import pyvcl as vcl
    try:
        print(vcl.Device("gpu").name)
    except vcl.DeviceError as error:
        print(error)
"""


@pytest.fixture
def env(vendors, tmp_path):
    vendors.env["PYVCL_CACHE_DIR"] = tmp_path / "cache"
    return vendors.env


def names(env):
    return run_python(NAMES, env=env).stdout.split()


def running(processes):
    def state(process):
        try:
            return Path(f"/proc/{process}/stat").read_text().rpartition(")")[2].split()[0]
        except OSError:
            return "Z"

    return [process for process in processes if state(process) != "Z"]


def test_each_bad_driver_is_set_aside_with_its_reason_and_the_good_one_works(vendors, env):
    faults = {
        "a": ({"crash": "load"}, "crashed", "while being loaded, after printing: faulty driver"),
        "b": ({"crash": "GetDeviceIDs"}, "crashed", "while listing its devices"),
        "c": ({"crash": "BuildProgram"}, "crashed", "while building a kernel for c"),
        "d": ({"crash": "EnqueueNDRangeKernel"}, "crashed", "while running a kernel on d"),
        "e": ({"corrupt": 1}, "wrong", "gave a wrong answer in"),
    }
    bad = [vendors.add_faulty(name, kind="gpu", **fault[0]) for name, fault in faults.items()]
    vendors.add_faulty("good")
    code = f"""
        import numpy as np, pytest, pyvcl as vcl
        from pyvcl._devices import survey_drivers
        *bad, good = survey_drivers().drivers
        assert (good.verdict, good.reason, good.devices) == ("passed", None, ["opencl:0"])
        assert float(vcl.ones(9999, device="opencl").sum()) == 9999
        for driver, (_, verdict, reason) in zip(bad, {list(faults.values())}, strict=True):
            assert (driver.verdict, driver.devices) == (verdict, []), driver
            assert reason in driver.reason, driver
            for name in ("gpu", "opencl:1"):
                with pytest.raises(vcl.DeviceError) as error:
                    vcl.ones(3, device=name)
                assert driver.reason in str(error.value) and driver.library in str(error.value)
        maps = open("/proc/self/maps").read()
        assert not any(library in maps for library in {[str(library) for library in bad]})
    """
    assert run_python(code, env=env).stderr == ""


def test_a_driver_that_refuses_what_only_generated_kernels_do_is_set_aside(vendors, env):
    vendors.add_faulty(kind="gpu", largest_argument=16)
    assert "CL_INVALID_ARG_SIZE" in run_python(ASK_FOR_GPU, env=env).stdout


def test_a_driver_that_hangs_is_killed(vendors, env):
    library = vendors.add_faulty(kind="gpu", hang="GetDeviceIDs")
    printed = run_python(ASK_FOR_GPU, env=env | {"_PYVCL_PROBATION_SECONDS": 1.5}).stdout
    assert "hung for 1.5 s" in printed
    assert running(loads(library)) == []


def test_clblast_does_not_bring_in_a_driver_that_was_set_aside(vendors, env):
    vendors.add_faulty("bad", crash="load")
    vendors.add_pocl()
    code = """
        import numpy as np, pyvcl as vcl
        if "clblast" in {worker.name for worker in vcl.workers()}:
            with vcl.use(device="opencl:0", blas="clblast"), vcl.profile() as profile:
                a = vcl.asarray(np.ones((3, 3), "float32"))
                assert np.array_equal(a @ a, np.full((3, 3), 3))
            print(*{task.worker for task in profile.tasks})
    """
    workers = run_python(code, env=env, timeout=180).stdout.split()
    if not workers:
        unavailable("the BLAS 'clblast' is not installed")
    assert "clblast" in workers


def test_of_two_drivers_that_abort_together_the_gpu_is_kept(vendors, env):
    libraries = [
        vendors.add_faulty("a", clash=1),
        vendors.add_faulty("b"),
        vendors.add_faulty("c", clash=1, kind="gpu"),
    ]
    code = """
        from pyvcl._devices import survey_drivers
        a, b, c = survey_drivers().drivers
        assert (a.verdict, b.verdict, c.verdict) == ("clashes", "passed", "passed")
        assert "works alone, but not beside" in a.reason and "Aborted" in a.reason
    """
    run_python(code, env=env)
    before = [len(loads(library)) for library in libraries]
    assert names(env) == ["c", "b"]
    assert [len(loads(library)) for library in libraries] == [
        before[0],
        *(n + 1 for n in before[1:]),
    ]


def test_a_driver_that_auto_has_loaded_wins_a_clash_with_one_that_it_put_off(vendors, env):
    vendors.add_faulty("b", clash=1)
    vendors.add_faulty("c", kind="gpu")
    assert names(env) == ["c", "b"]
    vendors.add_faulty("a", clash=1)
    code = """
        import numpy as np, pyvcl as vcl
        from pyvcl import _core
        _core.pretend_candidates(0b11)
        _core.prices(1, dict.fromkeys(_core.prices(1), 0.0))
        vcl.compute(vcl.asarray(np.ones(2**20)) + 1)
        assert _core.await_background()["started"]
        assert [device.name for device in vcl.devices()[1:]] == ["c", "b"]
    """
    run_python(code, env=env)


def test_pocl_3_without_a_linker(vendors, env, tmp_path):
    """It aborts at the first kernel that it has not cached. Later versions need no linker."""
    vendors.add_pocl()
    assert len(names(env)) > 0
    code = """
        import pyvcl as vcl
        for device in vcl.devices():
            assert float((vcl.ones(9999, device=device) * 3).sum()) == 3 * 9999
    """
    run_python(code, env=env | {"PATH": tmp_path})


def test_work_on_the_host_loads_no_driver_anywhere(vendors, env):
    library = vendors.add_faulty(crash="load")
    code = """
        import numpy as np, pyvcl as vcl
        x = vcl.asarray(np.ones((500, 500)))
        assert float((x @ x + 1).sum()) == 501 * 500**2 and "Array" in repr(x)
        assert x.to_device("host").device.kind == "cpu" and vcl.Device("host").memory > 0
    """
    run_python(code, env=env)
    assert loads(library) == []


class TestTheCache:
    def test_good_drivers_share_one_trial_and_need_no_other(self, vendors, env):
        libraries = [vendors.add_faulty(name) for name in "ab"]
        assert names(env) == names(env) == ["a", "b"]
        assert loads(libraries[0]) == loads(libraries[1])
        assert len(loads(libraries[0])) == 3

    def test_a_new_file_renews_the_verdict_either_way(self, vendors, env):
        library = vendors.add_faulty(crash="BuildProgram")
        assert names(env) == names(env) == []
        assert len(loads(library)) == 1
        vendors.add_faulty()
        assert names(env) == ["faulty"]
        vendors.add_faulty(crash="load")
        assert names(env) == []

    def test_the_processor_is_part_of_the_key(self, vendors, env):
        vendors.add_faulty()
        names(env)
        (entry,) = (env["PYVCL_CACHE_DIR"] / "drivers").iterdir()
        lines = Path("/proc/cpuinfo").read_text().splitlines()
        features = next(line for line in lines if line.startswith(("flags", "Features")))
        assert features[:1000].encode() in unpack(entry.read_bytes())[0]

    @pytest.mark.parametrize("limit", ["AS", "DATA", "STACK", "NPROC", "NOFILE", "FSIZE"])
    def test_a_crash_under_a_limit_is_not_held_against_other_processes(self, limit, vendors, env):
        library = vendors.add_faulty(crash="load")
        code = f"""
            import resource
            soft, hard = resource.getrlimit(resource.RLIMIT_{limit})
            resource.setrlimit(resource.RLIMIT_{limit}, (soft - 1 if soft > 0 else 2**60, hard))
            {NAMES}
        """
        assert run_python(code, env=env).stdout.split() == []
        assert names(env) == []
        assert len(loads(library)) == 2

    def test_a_crash_is_held_for_a_while_and_longer_each_time(self, vendors, env):
        library = vendors.add_faulty(crash="GetDeviceIDs")

        def serve_sentence():
            (entry,) = (env["PYVCL_CACHE_DIR"] / "drivers").iterdir()
            key, value = unpack(entry.read_bytes())
            verdict, has_gpu, since, seconds = struct.unpack_from("4q", value)
            start = struct.pack("4q", verdict, has_gpu, since - seconds, seconds)
            entry.write_bytes(pack(key, start + value[len(start) :]))
            return seconds

        for seconds in (60, 240):
            assert names(env) == []
            assert serve_sentence() == seconds
        vendors.set_options(library, name="recovered")
        assert names(env) == ["recovered"]

    def test_a_survey_gives_another_chance_at_once(self, vendors, env):
        library = vendors.add_faulty(corrupt=1)
        assert names(env) == []
        vendors.set_options(library, name="recovered")
        run_python("from pyvcl._devices import survey_drivers; survey_drivers()", env=env)
        assert names(env) == ["recovered"]

    @pytest.mark.parametrize("fault", [{"devices": 0}, {"fail": "CreateContext", "error": -6}])
    def test_an_error_or_a_missing_device_is_not_held_at_all(self, fault, vendors, env):
        library = vendors.add_faulty(**fault)
        assert names(env) == []
        vendors.set_options(library, name="recovered")
        assert names(env) == ["recovered"]

    def test_auto_does_not_conclude_that_the_machine_has_no_gpu(self, vendors, env):
        def findings():
            entries = (env["PYVCL_CACHE_DIR"] / "prices").glob("*")
            return [entry for entry in entries if b"OCL_ICD_VENDORS" in entry.read_bytes()]

        vendors.add_faulty("cpu")
        library = vendors.add_faulty("gpu", kind="gpu", fail="CreateContext")
        assert (names(env), findings()) == (["cpu"], [])
        vendors.set_options(library, devices=0)
        assert (names(env), len(findings())) == (["cpu"], 1)

    def test_auto_learns_of_a_gpu_that_was_missing_before(self, vendors, env):
        def expects_a_gpu():
            code = "from pyvcl import _core; print(_core.await_background()['candidates'])"
            return int(run_python(code, env=env).stdout) > 1

        vendors.add_faulty("cpu")
        library = vendors.add_faulty("gpu", kind="gpu", devices=0)
        by_device_files = expects_a_gpu()
        assert names(env) == ["cpu"] and not expects_a_gpu()

        (entry,) = (env["PYVCL_CACHE_DIR"] / "prices").iterdir()
        key, value = unpack(entry.read_bytes())
        entry.write_bytes(pack(key, struct.pack("2q", 0, int(time.time()) - 86_400) + value[16:]))
        assert expects_a_gpu() == by_device_files

        assert names(env) == ["cpu"]
        vendors.set_options(library, name="gpu", kind="gpu")
        assert names(env) == ["gpu", "cpu"] and expects_a_gpu()


class TestOddParents:
    @pytest.mark.parametrize(
        "oddity",
        [
            "signal.signal(signal.SIGCHLD, signal.SIG_IGN)",
            "signal.signal(signal.SIGCHLD, lambda *_: reap())",
            "signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())",
            "os.closerange(0, 3)",
            "sys.executable = None; os.chdir('/'); os.environ.pop('HOME', 0)",
        ],
        ids=["ignores children", "reaps them", "blocks signals", "has no streams", "is embedded"],
    )
    def test_probation_works_in_one_that(self, oddity, vendors, env):
        vendors.add_faulty("bad", crash="GetDeviceIDs")
        vendors.add_faulty("good")
        code = f"""
            import contextlib, os, signal, sys
            def reap():
                with contextlib.suppress(ChildProcessError):
                    os.waitpid(-1, os.WNOHANG)
            cache = os.environ.get("XDG_CACHE_HOME", os.path.expanduser("~/.cache"))
            os.environ["XDG_CACHE_HOME"] = cache
            from pyvcl._devices import survey_drivers
            {oddity}
            descriptors = len(os.listdir("/proc/self/fd"))
            bad, good = survey_drivers().drivers
            assert (bad.verdict, good.verdict) == ("crashed", "passed")
            assert "Segmentation fault" in bad.reason
            assert len(os.listdir("/proc/self/fd")) == descriptors
        """
        run_python(code, env=env)

    def test_without_the_program_drivers_are_taken_on_trust(self, vendors, env, tmp_path):
        vendors.add_faulty()
        left_out = shutil.ignore_patterns("pyvcl-probation")
        shutil.copytree(Path(vcl.__file__).parent, tmp_path / "pyvcl", ignore=left_out)
        code = """
            from pyvcl._devices import survey_drivers
            (driver,) = survey_drivers().drivers
            assert (driver.verdict, driver.devices) == ("untested", ["opencl:0"])
            assert "pyvcl-probation did not start" in driver.reason
        """
        path = os.pathsep.join([str(tmp_path), *sys.path])
        run_python(code, env=env | {"PYTHONPATH": path})

    @pytest.mark.parametrize(
        ("ending", "status"), [("sys.exit(3)", 3), ("os.kill(os.getpid(), 9)", -9)]
    )
    def test_auto_does_not_wait_for_probation_and_nor_does_exit(self, ending, status, vendors, env):
        library = vendors.add_faulty(hang="GetDeviceIDs")
        code = f"""
            import os, sys, numpy as np, pyvcl as vcl, faulty_driver
            from pyvcl import _core
            _core.pretend_candidates(0b11)
            _core.prices(1, dict.fromkeys(_core.prices(0), 0.0) | {{"compile": 10}})
            x, steps = vcl.asarray(np.zeros(2**20)), 0
            while steps < 20 or not faulty_driver.loads({str(library)!r}):
                x, steps = x + 1, steps + 1
                vcl.compute(x)
            assert float(x[-1]) == steps
            {ending}
        """
        run_python(code, env=env | {"_PYVCL_PROBATION_SECONDS": 1000}, status=status)
        for _ in range(500):
            time.sleep(0.01 * bool(running(loads(library))))
        assert running(loads(library)) == []
        assert not (env["PYVCL_CACHE_DIR"] / "drivers").exists()

    def test_a_fork_ends_the_probation_that_auto_began(self, vendors, env):
        library = vendors.add_faulty(hang="GetDeviceIDs")
        code = f"""
            import os, time, numpy as np, pyvcl as vcl, faulty_driver
            from pyvcl import _core
            _core.pretend_candidates(0b11)
            _core.prices(1, dict.fromkeys(_core.prices(0), 0.0) | {{"compile": 10}})
            vcl.compute(vcl.asarray(np.zeros(2**20)) + 1)
            while not faulty_driver.loads({str(library)!r}):
                time.sleep(0.005)
            if os.fork() == 0:
                faulty_driver.Vendors.set_options({str(library)!r})
                os._exit(len(vcl.devices()))
            assert os.waitstatus_to_exitcode(os.wait()[1]) == len(vcl.devices()) == 2
        """
        run_python(code, env=env | {"_PYVCL_PROBATION_SECONDS": 1000})

    def test_a_fork_during_probation_harms_neither_side(self, vendors, env):
        library = vendors.add_faulty(pause="load", pause_ms=300)
        code = f"""
            import os, threading, time, pyvcl as vcl, faulty_driver
            starter = threading.Thread(target=vcl.devices)
            starter.start()
            while not faulty_driver.loads({str(library)!r}):
                time.sleep(0.005)
            child = os.fork()
            if child == 0:
                os._exit(float(vcl.ones(9999).sum()) != 9999 or len(vcl.devices()) > 2)
            assert os.waitpid(child, 0)[1] == 0
            starter.join()
            assert len(vcl.devices()) == 2
        """
        run_python(code, env=env)
