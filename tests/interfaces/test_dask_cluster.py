"""pyvcl chunks on a real cluster: a scheduler and two worker processes, on loopback."""

import os
import signal

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import assert_same, need_module, run_python

da, distributed = need_module("dask.array"), need_module("distributed")

from dask.system import CPU_COUNT  # noqa: E402

import pyvcl.dask  # noqa: E402
from benchmarks.cluster import local_cluster  # noqa: E402

DATA = np.random.default_rng(0).random((300, 240))


@pytest.fixture(scope="module")
def client():
    with local_cluster(workers=2) as client:
        yield client


@pytest.fixture
def x(client):
    x = da.from_array(DATA, chunks=(100, 120)).map_blocks(vcl.asarray).persist()
    distributed.wait(x)
    return x


@pytest.fixture
def plugin_restored(client):
    yield
    client.register_plugin(pyvcl.dask.WorkerPlugin())


def check(result, expected):
    assert type(result) is vcl.Array
    assert_same(result, expected, rtol=1e-12, atol=1e-13)


def test_elementwise_work_and_reductions(x):
    def program(a):
        return [np.exp(-a * a) + a[::-1], a.sum(), (a * a).mean(axis=0), a.std(axis=1), a.max()]

    for result, expected in zip(da.compute(*program(x)), program(DATA), strict=True):
        check(result, expected)


def test_matrix_products(x):
    check((x @ x.T).compute(), DATA @ DATA.T)
    check(x.T.dot(x[:, 0]).compute(), DATA.T @ DATA[:, 0])


def test_stencil(x):
    def laplacian(a):
        return sum(np.roll(a, step, axis) for step in (1, -1) for axis in (0, 1)) - 4 * a

    check(x.map_overlap(laplacian, depth=1, boundary="periodic").compute(), laplacian(DATA))


@pytest.mark.parametrize("rows", [30, 3000], ids=["merged", "one frame each"])
def test_rechunking_from_worker_to_worker(client, rows):
    whole = np.arange(rows * 60.0).reshape(rows, 60)
    x = da.from_array(whole, chunks=(rows // 3, 60)).map_blocks(vcl.asarray)
    check((x * 2).rechunk((rows, 20), method="p2p").compute(), whole * 2)


def test_workers_hold_finished_chunks_and_the_scheduler_knows_their_size(client, x):
    y = (x * 2 + 1).persist()
    distributed.wait(y)
    keys = [future.key for future in distributed.futures_of(y)]
    assert client.nbytes(keys, summary=False) == dict.fromkeys(keys, 100 * 120 * 8)

    def are_pending(dask_worker):
        return [_core.is_pending(dask_worker.data[key]) for key in keys if key in dask_worker.data]

    assert [each for part in client.run(are_pending).values() for each in part] == [False] * 6


def test_an_error_belongs_to_the_task_that_caused_it(client):
    def look_up():
        return vcl.arange(5000.0)[vcl.arange(5000) + 1] * 2

    assert isinstance(client.submit(look_up).exception(), IndexError)


def test_a_chunk_from_another_worker_still_fuses(client):
    def count_tasks(a):
        with vcl.profile() as profile:
            vcl.compute(vcl.exp(a * 2 + 1) - a)
        return sum(task.kind == "map" for task in profile.tasks)

    first, second = client.nthreads()
    chunks = [client.submit(vcl.asarray, DATA, workers=[first])]
    chunks.append(client.scatter(vcl.asarray(DATA + 1), workers=[first]))
    assert client.gather(client.map(count_tasks, chunks, workers=[second])) == [1, 1]


def shares(client):
    def share(dask_worker):
        plugin = dask_worker.plugins["pyvcl"]
        return plugin.device, plugin.threads

    return client.run(share)


def test_workers_get_a_share_without_being_asked(client):
    fast = [device.id for device in vcl.devices() if device.kind != "cpu"]
    threads = max(CPU_COUNT // 2, 1)
    expected = [(device, threads) for device in [*fast, "host", "host"][:2]]
    assert sorted(shares(client).values()) == sorted(expected)


def device_of_a_task():
    with vcl.profile() as profile:
        vcl.compute(vcl.arange(5000, dtype="int32") * 2)
    return profile.tasks[-1].device


@pytest.mark.usefixtures("plugin_restored")
def test_a_killed_worker_is_replaced_on_its_device_and_the_result_is_right(
    client, opencl, tmp_path
):
    client.register_plugin(pyvcl.dask.WorkerPlugin(["host", opencl], threads=3))
    before = shares(client)
    assert sorted(before.values()) == [("host", 3), (opencl, 3)]
    for address, (device, _) in before.items():
        assert client.submit(device_of_a_task, workers=[address], pure=False).result() == device

    def die_once(chunk, block_id=None):
        if block_id == (2, 0) and not (tmp_path / "died").exists():
            (tmp_path / "died").touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return chunk

    x = da.from_array(DATA.astype("float32"), chunks=(100, 120)).map_blocks(vcl.asarray).persist()
    distributed.wait(x)
    doubled = (x * 2).map_blocks(die_once, meta=x._meta)
    assert_same(doubled.compute(), DATA.astype("float32") * 2)
    assert (tmp_path / "died").exists()

    client.wait_for_workers(2, timeout=120)
    after = shares(client)
    assert after.keys() != before.keys()
    assert sorted(after.values()) == sorted(before.values())


@pytest.mark.usefixtures("plugin_restored")
def test_a_second_client_leaves_the_users_plugin_alone(client):
    client.register_plugin(pyvcl.dask.WorkerPlugin("host", threads=5))
    with distributed.Client(client.scheduler.address, set_as_default=False):
        assert list(shares(client).values()) == [("host", 5)] * 2


@pytest.mark.usefixtures("plugin_restored")
def test_a_bad_plugin_says_what_is_wrong(client):
    with pytest.raises(ValueError, match="at least one device"):
        pyvcl.dask.WorkerPlugin([])
    with pytest.raises(ValueError, match="threads must be at least 1"):
        pyvcl.dask.WorkerPlugin(threads=0)
    with pytest.raises(vcl.DeviceError, match="opencl:15"):
        client.register_plugin(pyvcl.dask.WorkerPlugin("opencl:15"))


def test_importing_after_the_client_has_started_works_too(client):
    client.unregister_worker_plugin("pyvcl")
    run_python(f"""
        import distributed
        with distributed.Client({client.scheduler.address!r}):
            import pyvcl.dask
    """)
    assert len(shares(client)) == 2
