"""Devices, pins and `use`."""

import asyncio
import threading

import numpy as np
import pytest

import pyvcl as vcl
from support import LARGE, assert_same, run_python

VALUES = np.arange(LARGE, dtype="float32")


def devices_used(work):
    with vcl.profile() as profile:
        vcl.compute(work())
    return {task.device for task in profile.tasks if task.kind != "transfer"}


def name_of(device):
    return getattr(device, "id", device)


def test_devices_describe_themselves():
    host, *others = vcl.devices()
    assert (host.id, host.kind) == ("host", "cpu")
    assert [device.id for device in others] == [f"opencl:{n}" for n in range(len(others))]
    for device in vcl.devices():
        assert device.kind in ("cpu", "gpu", "accelerator")
        assert device.name and device.memory > 2**20


def test_a_forced_device_gets_even_the_smallest_work(opencl):
    x = vcl.asarray(VALUES[:3])
    with vcl.use(device=opencl):
        assert devices_used(lambda: x + 1) == {opencl}
        assert name_of((x + 1).device) == "auto"


def test_the_choice_is_made_where_work_is_recorded(opencl):
    x = vcl.asarray(VALUES)
    with vcl.use(device=opencl):
        on_device = x + 1
    with vcl.use(device="host"):
        on_host = x + 1
        assert devices_used(lambda: on_device) == {opencl}
    with vcl.use(device=opencl):
        assert devices_used(lambda: on_host) == {"host"}
    assert_same((on_device, on_host), (VALUES + 1,) * 2)


def test_use_nests_and_is_undone_by_an_exception(opencl):
    x = vcl.asarray(VALUES)
    with vcl.use(device=opencl):
        with pytest.raises(KeyError), vcl.use(device="host"):
            assert devices_used(lambda: x + 1) == {"host"}
            raise KeyError
        with vcl.use(threads=1):
            assert devices_used(lambda: x + 1) == {opencl}


def test_use_is_local_to_a_thread(opencl):
    x, seen = vcl.asarray(VALUES), []
    entered, checked = threading.Event(), threading.Event()

    def other():
        with vcl.use(device="host"):
            entered.set()
            checked.wait(60)
            seen.append(devices_used(lambda: x + 1))

    with vcl.use(device=opencl):
        thread = threading.Thread(target=other)
        thread.start()
        entered.wait(60)
        seen.append(devices_used(lambda: x + 1))
        checked.set()
        thread.join()
    assert seen == [{opencl}, {"host"}]


def test_use_is_local_to_a_task(opencl):
    x = vcl.asarray(VALUES)

    async def work(device):
        with vcl.use(device=device):
            await asyncio.sleep(0)
            return devices_used(lambda: x + 1)

    async def both():
        return await asyncio.gather(work("host"), work(opencl))

    assert asyncio.run(both()) == [{"host"}, {opencl}]


def test_a_pin_spreads_to_results_and_views(opencl):
    pinned, free = vcl.asarray(VALUES, device=opencl), vcl.asarray(VALUES)
    assert name_of(free.device) == "auto"
    for result in (pinned, free + pinned, pinned[1:], pinned[0], pinned.sum(), pinned.copy()):
        assert name_of(result.device) == opencl
    assert devices_used(lambda: pinned + 1) == {opencl}


def test_use_does_not_move_pinned_arrays(opencl):
    with vcl.use(device=opencl):
        assert devices_used(lambda: vcl.asarray(VALUES, device="host") + 1) == {"host"}
    with vcl.use(device="host"):
        assert devices_used(lambda: vcl.asarray(VALUES, device=opencl) + 1) == {opencl}


@pytest.mark.parametrize("mix", ["a + b", "a += b", "a[...] = b", "a @ b", "vcl.concat([a, b])"])
def test_two_pins_do_not_mix(mix, size, opencl):
    values = VALUES[:size]
    a, b = vcl.asarray(values, device="host"), vcl.asarray(values + 1, device=opencl)
    with pytest.raises((ValueError, vcl.DeviceError)) as error:
        exec(mix, {"a": a, "b": b, "vcl": vcl})
    assert "host" in str(error.value) and opencl in str(error.value)
    assert_same(a, values)


def test_to_device_makes_an_independent_array(opencl):
    x = vcl.asarray(VALUES, device="host")
    moved = x.to_device(opencl)
    x[...] = 0
    back = (moved + 1).to_device("host")
    assert [name_of(y.device) for y in (x, moved, back)] == ["host", opencl, "host"]
    assert_same(back, VALUES + 1)


def test_writes_are_seen_from_every_device(opencl):
    x = vcl.asarray(VALUES)
    for step in range(6):
        with vcl.use(device=(opencl, "host")[step % 2]):
            x[step:] += 1
            vcl.compute(x)
        x[0] = 0
    assert_same(x, VALUES + np.minimum(VALUES + 1, 6) * (VALUES > 0))


def test_data_stays_on_its_device_between_operations(opencl):
    x = vcl.asarray(VALUES, device=opencl) + 1
    vcl.compute(x)
    with vcl.profile() as profile:
        for _ in range(3):
            x = x + 1
            vcl.compute(x)
    assert [task.kind for task in profile.tasks] == ["map"] * 3


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("cuda", ValueError),
        ("opencl:x", ValueError),
        ("opencl:-1", ValueError),
        ("opencl:30", None),
    ],
)
def test_a_bad_device_is_named_in_the_error(name, kind):
    with pytest.raises(kind or vcl.DeviceError, match=name):
        vcl.asarray([1], device=name)
    with pytest.raises(kind or vcl.DeviceError, match=name), vcl.use(device=name):
        pass


def test_the_environment_sets_the_default_device(opencl):
    code = """
        import numpy as np, pyvcl as vcl
        with vcl.profile() as profile:
            vcl.compute(vcl.asarray(np.ones(3, "float32")) + 1)
        print(profile.tasks[-1].device)
    """
    assert run_python(code, env={"PYVCL_DEVICE": opencl}).stdout.strip() == opencl


def test_import_and_a_short_script_never_load_a_driver():
    run_python("""
        import numpy as np, pyvcl as vcl
        x = vcl.asarray(np.ones((100, 100)))
        assert float((x @ x + 1).sum()) == 1_010_000
        assert "OpenCL" not in open("/proc/self/maps").read()
    """)


def test_everything_works_without_a_driver(tmp_path):
    code = """
        import numpy as np, pytest, pyvcl as vcl
        assert [device.id for device in vcl.devices()] == ["host"]
        assert float(vcl.asarray(np.ones(10**6)).sum()) == 10**6
        for name in ("opencl", "opencl:0", "gpu"):
            with pytest.raises(vcl.DeviceError):
                vcl.asarray([1], device=name)
    """
    run_python(code, env={"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None})
