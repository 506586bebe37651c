"""What the chooser knows of the machine: its devices, and the prices that it stores."""

import ast
import os
import tempfile

import pytest

from support import run_python, unavailable

READ_PRICES = "from pyvcl import _core; print(_core.prices(0))"

LONG_LOOP = """
    import numpy as np, pyvcl as vcl
    from pyvcl import _core
    _core.fake_clock(10)
    x = vcl.asarray(np.ones(2**22))
    with vcl.profile() as profile:
        for _ in range(12):
            x = x + 1
            vcl.compute(x)
    assert {task.device for task in profile.tasks} == {"host"}
"""


@pytest.fixture
def pocl_alone(tmp_path):
    """An environment with an empty cache, in which the loader finds only PoCL."""
    drivers = tmp_path / "vendors"
    drivers.mkdir()
    (drivers / "pocl.icd").write_text("libpocl.so.2\n")
    env = {"PYVCL_CACHE_DIR": tmp_path, "OCL_ICD_VENDORS": drivers, "OCL_ICD_FILENAMES": None}
    code = "import pyvcl as vcl; print(*(device.kind for device in vcl.devices()))"
    if run_python(code, env=env).stdout.split() != ["cpu", "cpu"]:
        unavailable("PoCL is not installed")
    return env


def read_prices(env):
    return ast.literal_eval(run_python(READ_PRICES, env=env).stdout)


def test_a_machine_without_a_gpu_does_not_start_opencl_again(pocl_alone):
    run_python(LONG_LOOP + '    assert not _core.await_background()["started"]', env=pocl_alone)


REPEATED_TASK = """
    import os, numpy as np, pyvcl as vcl
    from pyvcl import _core
    data = np.arange(2**18, dtype="float32")
    x = vcl.asarray(data)

    def run(count, host, opencl, **settings):
        "The first letter of each run's device. The arguments are the seconds that it takes there."
        places = ""
        for _ in range(count):
            with vcl.use(**settings), vcl.profile() as profile:
                y = x * 3 + 1
                will_run_on_host = vcl.explain(y).tasks[0].device == "host" if started() else True
                _core.fake_clock(host if will_run_on_host else opencl)
                vcl.compute(y)
                _core.fake_clock(0)
            (task,) = profile.tasks
            assert settings or not task.compiled
            assert np.array_equal(np.asarray(y), data * 3 + 1)
            places += task.device[0]
        return places

    def started():
        return _core.await_background()["started"]

    _core.pretend_candidates(1)
    _core.fake_clock(0)
"""


@pytest.fixture
def all_processors(pocl_alone):
    return pocl_alone | {"PYVCL_NUM_THREADS": len(os.sched_getaffinity(0))}


def test_opencl_on_the_cpu_wins_a_repeated_task_if_the_program_has_started_it(all_processors):
    code = """
    _core.fake_clock(0, 20)
    assert run(200, 0.06, 0.03) == 200 * "h" and not started()
    vcl.devices()
    places = run(400, 0.06, 0.03)
    assert places.startswith(50 * "h") and places.endswith(20 * "o"), places
    places = run(40, 0.06, 0.1)
    assert places.endswith(20 * "h"), places
    """
    run_python(REPEATED_TASK + code, env=all_processors)


def test_it_gets_no_work_under_a_memory_limit(all_processors):
    code = """
    import resource
    run(2, 0.02, 0.01, device="host"), run(2, 0.02, 0.01, device="opencl")
    resource.setrlimit(resource.RLIMIT_AS, (2**60, resource.RLIM_INFINITY))
    assert run(5, 0.02, 0.01) == "hhhhh"
    """
    run_python(REPEATED_TASK + code, env=all_processors)


def test_one_long_task_gets_a_known_gpu_at_once_and_an_unknown_one_the_second_time(
    faulty, tmp_path
):
    code = """
        import numpy as np, pyvcl as vcl
        from pyvcl import _core
        _core.prices(0, {"memory": 1e-3})
        a = np.ones(2**16, "float32")
        with vcl.profile() as profile:
            for _ in range(2):
                assert np.array_equal(vcl.accelerate(np.negative)(a), -a)
        print(*(task.device for task in profile.tasks if task.kind == "map"))
    """
    env = faulty(kind="gpu", separate_memory=1) | {"PYVCL_CACHE_DIR": tmp_path / "cache"}
    unknown = code.replace("a = np.ones", "_core.pretend_candidates(0b11); a = np.ones")
    assert run_python(unknown, env=env).stdout.split() == ["host", "opencl:0"]
    run_python("import pyvcl; pyvcl.devices()", env=env)
    assert run_python(code, env=env).stdout.split() == ["opencl:0", "opencl:0"]


def test_times_of_forced_work_count_unless_threads_are_limited(all_processors):
    code = """
    run(2, 0.01, 0.02, device="host"), run(2, 0.01, 0.02, device="opencl")
    assert run(5, 0.01, 0.02) == "hhhhh"
    x = x[: 2**17]
    data = data[: 2**17]
    run(2, 0.02, 0.01, device="host"), run(2, 0.02, 0.01, device="opencl")
    assert run(5, 0.02, 0.01) == "ooooo"
    if len(os.sched_getaffinity(0)) > 1:
        run(2, 0.02, 0.01, device="host", threads=1), run(2, 0.02, 0.01, device="opencl", threads=1)
        assert run(5, 0.02, 0.01, threads=1) == "hhhhh"
    """
    run_python(REPEATED_TASK + code, env=all_processors)


def test_auto_does_not_wait_for_a_cpu_driver_to_pass_before_it_has_the_gpu(vendors, tmp_path):
    cpu = vendors.add_faulty("cpu", hang="BuildProgram")
    vendors.add_faulty("gpu", kind="gpu")
    code = f"""
        import os, numpy as np, pyvcl as vcl, faulty_driver
        from pyvcl import _core
        _core.pretend_candidates(0b11)
        _core.prices(1, dict.fromkeys(_core.prices(1), 0.0))
        vcl.compute(vcl.ones(2**20) + vcl.asarray(np.ones(2**20)))
        assert _core.await_background()["candidates"] == 0b11
        assert _core.await_background()["started"]
        assert os.getpid() not in faulty_driver.loads("{cpu}")
        faulty_driver.Vendors.set_options("{cpu}", name="cpu")
        assert [device.kind for device in vcl.devices()] == ["cpu", "gpu", "cpu"]
        assert float(vcl.ones(5, device="opencl:1").sum()) == 5
    """
    run_python(code, env=vendors.env | {"PYVCL_CACHE_DIR": tmp_path / "cache"})


@pytest.mark.parametrize(("seconds", "is_wanted"), [(10e-6, False), (18e-6, True)])
def test_an_untried_gpu_is_wanted_for_work_over_its_latency(seconds, is_wanted, tmp_path):
    """An H100 launches a kernel and waits for it in 14 microseconds."""
    code = f"""
        import numpy as np, pyvcl as vcl
        from pyvcl import _core
        _core.pretend_candidates(0b11)
        _core.fake_clock({seconds})
        x = vcl.asarray(np.ones(2**15, "float32"))
        for _ in range(200):
            vcl.compute(x + 1)
        assert (_core.await_background()["credit"] > 0) == {is_wanted}
    """
    run_python(code, env={"PYVCL_CACHE_DIR": tmp_path})


def test_learnt_prices_reach_later_processes_and_damaged_ones_do_not(pocl_alone, tmp_path):
    guessed = read_prices(pocl_alone)
    run_python(LONG_LOOP, env=pocl_alone)
    learnt = read_prices(pocl_alone)
    assert guessed["memory"] < learnt["memory"] < 3 * guessed["memory"]
    assert learnt | {"memory": guessed["memory"]} == guessed
    for stored in (tmp_path / "prices").iterdir():
        stored.write_bytes(stored.read_bytes()[:-1] + b"!")
    assert read_prices(pocl_alone) == guessed


def test_a_short_script_stores_nothing(tmp_path):
    code = "import pyvcl as vcl; assert float(vcl.ones(10**6).sum()) == 10**6"
    run_python(code, env={"PYVCL_CACHE_DIR": tmp_path})
    assert list(tmp_path.iterdir()) == []


def test_tune_measures_every_price_of_the_host(tmp_path):
    env = {"PYVCL_CACHE_DIR": tmp_path}
    guessed = read_prices(env)
    code = """
        from pyvcl._tune import kernels as _tuning
        _tuning.side_for = lambda device: 256
        _tuning.tune(600, device="host")
    """
    run_python(code, env=env)
    measured = read_prices(env)
    unchanged = {name for name in guessed if measured[name] == guessed[name]}
    assert unchanged == {"start", "compile", "wait", "upload", "download"}


@pytest.mark.parametrize("separate", [0, 1], ids=["shared memory", "separate memory"])
def test_two_devices_work_in_one_process(separate, vendors):
    code = """
        import numpy as np, pyvcl as vcl
        from concurrent.futures import ThreadPoolExecutor
        _, first, second = vcl.devices()
        data = np.arange(100_000, dtype="float32")
        a = vcl.asarray(data, device=first) + 1
        b = a.to_device(second)
        with vcl.profile() as profile:
            a, b = a + 1, b + 2
            vcl.compute(a, b)
        assert {task.device for task in profile.tasks if task.kind == "map"} == {first, second}

        def count_on(x):
            for _ in range(50):
                x = x + 1
                vcl.compute(x)
            return x

        with ThreadPoolExecutor(2) as pool:
            a, b = pool.map(count_on, (a, b))
        assert (a.device, b.device) == (first, second)
        assert np.array_equal(np.asarray(a), data + 52)
        assert np.array_equal(np.asarray(b.to_device(first)), data + 53)
    """
    for name in ("first", "second"):
        vendors.add_faulty(name, separate_memory=separate)
    run_python(code, env=vendors.env)


def test_queued_work_starts_before_work_that_is_waited_for(separate_memory):
    code = """
        import numpy as np, pyvcl as vcl
        data = np.ones(100_000, "float32")
        queued = vcl.asarray(data, device="opencl:0") + 1
        waited_for = vcl.asarray(data, device="host") + 1
        with vcl.profile() as profile:
            vcl.compute(waited_for, queued)
        print(*(task.device for task in profile.tasks))
    """
    printed = run_python(code, env=separate_memory).stdout
    assert printed.split() == ["opencl:0", "host"]


def first_guesses(faulty, **options):
    code = "import pyvcl as vcl; vcl.devices(); print(vcl._core.prices(1))"
    env = faulty(kind="gpu", compute_units=8, **options)
    with tempfile.TemporaryDirectory() as cache:
        return ast.literal_eval(run_python(code, env=env | {"PYVCL_CACHE_DIR": cache}).stdout)


@pytest.mark.parametrize(
    ("card", "slowdown"),
    [
        ({"capability": 86, "memory": 48 << 30}, 32),  # An A6000.
        ({"capability": 70, "memory": 16 << 30}, 2),  # A V100.
    ],
    ids=str,
)
def test_the_chip_and_not_its_memory_says_whether_float64_is_fast(faulty, card, slowdown):
    prices = first_guesses(faulty, **card)
    assert prices["simple64"] == pytest.approx(slowdown * prices["simple32"])


def test_a_pair_of_compute_units_that_rocm_counts_as_one_counts_as_two(faulty):
    single, paired = (first_guesses(faulty, simds=simds)["simple32"] for simds in (2, 4))
    assert single == pytest.approx(2 * paired)
