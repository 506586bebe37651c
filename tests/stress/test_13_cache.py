"""The cache holds code, so it is private; and one that is unusable costs only time.

Kernels go through Oclgrind here, since PoCL is left to its own cache.
"""

import os
import resource
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import pyvcl as vcl
from pyvcl import _core
from support import assert_same, isolated, need_program, run_python

from .cache_files import damaged, name_of, pack, unpack

DEVICE = "opencl:0"

under_oclgrind = isolated(launcher="oclgrind")


def compiles(folder, function="negative", **parameters):
    """Whether a kernel that the process no longer holds has to be compiled again."""
    os.environ["PYVCL_CACHE_DIR"] = str(folder)
    data = np.arange(8, dtype="float32")
    parameters = {f"cache.{name}": value for name, value in parameters.items()}
    _core.set_opencl_parameters(DEVICE, {"cache.programs": 1} | parameters, False)
    x = vcl.asarray(data, device=DEVICE)
    with vcl.profile() as profile:
        assert_same(getattr(vcl, function)(x), getattr(np, function)(data))
    os.environ["PYVCL_CACHE_DIR"] += "-aside"
    vcl.compute(x > 0)  # Displaces it.
    return any(task.compiled for task in profile.tasks)


@under_oclgrind
def test_files_are_private_whatever_the_umask(tmp_path):
    os.umask(0)
    folder = tmp_path / "new" / "cache"
    assert [compiles(folder), compiles(folder)] == [True, False]
    assert all(path.stat().st_mode & 0o077 == 0 for path in tmp_path.rglob("*"))


@under_oclgrind
def test_what_others_can_write_or_own_is_not_trusted(tmp_path):
    folder = tmp_path / "cache"
    assert compiles(folder)
    (entry,) = (folder / "kernels").iterdir()
    for path in (folder, entry.parent, entry):
        private = path.stat().st_mode
        for bit in (stat.S_IWGRP, stat.S_IWOTH):
            path.chmod(private | bit)
            assert compiles(folder)
            path.chmod(private)
        if os.geteuid() == 0:
            os.chown(path, 12345, -1)
            assert compiles(folder)
            os.chown(path, 0, -1)
        assert not compiles(folder)


@under_oclgrind
def test_nothing_is_written_to_a_folder_that_others_can_write(tmp_path):
    folder = tmp_path / "cache"
    folder.mkdir()
    folder.chmod(0o1777)
    assert compiles(folder)
    assert list(folder.iterdir()) == []


@under_oclgrind
def test_links_and_pipes_are_not_followed(tmp_path):
    folder, elsewhere = tmp_path / "cache", tmp_path / "elsewhere"
    compiles(folder)
    (entry,) = (folder / "kernels").iterdir()
    entry.rename(elsewhere)
    good = elsewhere.read_bytes()
    for plant in (lambda: entry.symlink_to(elsewhere), lambda: os.mkfifo(entry)):
        plant()
        assert [compiles(folder), compiles(folder)] == [True, False]
        entry.unlink()
    assert elsewhere.read_bytes() == good


@under_oclgrind
def test_an_entry_is_used_only_for_its_own_key(tmp_path):
    folder = tmp_path / "cache"
    compiles(folder, "square")
    (other,) = (folder / "kernels").iterdir()
    compiles(folder)
    (entry,) = set((folder / "kernels").iterdir()) - {other}
    key, value = unpack(entry.read_bytes())
    assert (entry.name, entry.read_bytes()) == (name_of(key), pack(key, value))
    for stale in (other.read_bytes(), pack(key.replace(b"\n", b" 2\n", 2), value)):
        entry.write_bytes(stale)
        assert compiles(folder)


@under_oclgrind
def test_a_damaged_entry_is_rebuilt(tmp_path):
    folder = tmp_path / "cache"
    compiles(folder)
    (entry,) = (folder / "kernels").iterdir()
    good = entry.read_bytes()
    refused_by_the_driver = [pack(unpack(good)[0], binary) for binary in (b"", b"no program")]
    for contents in [*refused_by_the_driver, *(damaged(good, seed) for seed in range(25))]:
        entry.write_bytes(contents)
        assert compiles(folder)
    assert not compiles(folder)


@under_oclgrind
def test_an_unusable_folder_or_a_full_disk_costs_only_time(tmp_path):
    (tmp_path / "file").touch()
    for folder in (tmp_path / "file" / "cache", "/proc/cache", tmp_path / ("long" * 2000)):
        assert compiles(folder)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))
    assert compiles(tmp_path / "cache")
    assert list((tmp_path / "cache" / "kernels").iterdir()) == []


@under_oclgrind
def test_it_is_bounded(tmp_path):
    folder = tmp_path / "cache"
    compiles(folder)
    (oldest,) = (folder / "kernels").iterdir()
    kib = int(2.5 * oldest.stat().st_size) // 1024
    for function in ("square", "floor", "abs"):
        compiles(folder, function, kib=kib)
    assert 0 < sum(entry.stat().st_size for entry in oldest.parent.iterdir()) <= 1024 * kib
    assert not oldest.exists()


def test_many_processes_start_cold_and_a_later_one_reuses_their_work(tmp_path):
    def start(_):
        code = f"import {__name__} as tests; print(tests.compiles({str(tmp_path / 'cache')!r}))"
        return run_python(code, launcher=[need_program("oclgrind")]).stdout.strip()

    with ThreadPoolExecutor(6) as pool:
        assert "True" in list(pool.map(start, range(6)))
    assert start(0) == "False"
    assert len(list((tmp_path / "cache" / "kernels").iterdir())) == 1


def test_with_a_home_that_cannot_be_written(opencl):
    code = f"""
        import pyvcl as vcl
        assert float(vcl.ones(10**6).sum()) == 10**6
        try:
            assert float(vcl.ones(9999, device="{opencl}").sum()) == 9999
        except vcl.DeviceError as error:  # PoCL has to have a cache of its own.
            assert "POCL_CACHE_DIR" in str(error)
    """
    unset = dict.fromkeys(["PYVCL_CACHE_DIR", "XDG_CACHE_HOME", "POCL_CACHE_DIR"])
    run_python(code, env={"HOME": "/proc/home", **unset})
