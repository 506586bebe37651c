"""The cache holds code, so it is private; and one that is unusable costs only time.

Kernels go through Oclgrind here, since PoCL is left to its own cache.
"""

import os
import resource
import stat
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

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
    foreign = oldest.with_name("vcl-notes.txt")
    foreign.touch()
    for function in ("square", "floor", "abs"):
        compiles(folder, function, kib=kib)
    assert 0 < sum(entry.stat().st_size for entry in oldest.parent.iterdir()) <= 1024 * kib
    assert not oldest.exists() and foreign.exists()


def test_many_processes_start_cold_and_a_later_one_reuses_their_work(tmp_path):
    def start(_):
        code = f"import {__name__} as tests; print(tests.compiles({str(tmp_path / 'cache')!r}))"
        return run_python(code, launcher=[need_program("oclgrind")]).stdout.strip()

    with ThreadPoolExecutor(6) as pool:
        assert "True" in list(pool.map(start, range(6)))
    assert start(0) == "False"
    assert len(list((tmp_path / "cache" / "kernels").iterdir())) == 1


def without_a_home(tmp_path, device, **variables):
    """Computes on the device; gives the error, or else the folders of our cache and of PoCL's."""
    code = f"""
        import ctypes, pyvcl as vcl
        assert float(vcl.ones(10**6).sum()) == 10**6
        try:
            assert float(vcl.ones(9999, "float32", device="{device}").sum()) == 9999
        except vcl.DeviceError as error:
            raise SystemExit(print(error))
        getenv = ctypes.CDLL(None).getenv
        getenv.restype = ctypes.c_char_p
        print(vcl._core.cache_folder(), getenv(b"POCL_CACHE_DIR").decode())
    """
    unset = dict.fromkeys(["PYVCL_CACHE_DIR", "XDG_CACHE_HOME", "POCL_CACHE_DIR"])
    return run_python(code, env=variables | unset | {"HOME": os.devnull, "TMPDIR": tmp_path}).stdout


def test_without_a_home_a_private_temporary_folder_serves(opencl, tmp_path):
    folder = tmp_path / f"pyvcl-{os.geteuid()}"
    assert without_a_home(tmp_path, opencl).split() == [str(folder), str(folder / "pocl")]
    assert folder.stat().st_mode & 0o077 == 0 and any((folder / "drivers").iterdir())


@pytest.mark.parametrize("plant", ["link", "open folder"])
def test_a_temporary_folder_that_was_planted_is_not_used(plant, vendors, tmp_path):
    vendors.add_pocl()
    folder = target = tmp_path / f"pyvcl-{os.geteuid()}"
    if plant == "link":
        target = tmp_path / "target"
        folder.symlink_to(target)
    target.mkdir()
    target.chmod(0o700 if plant == "link" else 0o777)
    assert "POCL_CACHE_DIR sets" in without_a_home(tmp_path, DEVICE, **vendors.env)
    assert list(target.iterdir()) == []
