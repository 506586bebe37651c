"""What a release has stored opens whole in every later one. Damaged, it gives a clear error or is
ignored. Damaged kernels are in test_cache.py.

stored/VERSION holds files that were written by that release. Never write them again.
"""

import contextlib
import io
import itertools
import math
import os
import pickle
import random
import warnings
from pathlib import Path

import numpy as np
import opencl_programs
import pytest

import pyvcl as vcl
from pyvcl import _core, _exchange
from support import DTYPES, assert_like_numpy, assert_same, isolated

from .cache_files import damaged, name_of, pack, unpack
from .tools import DEVICE, in_child

STORED = Path(__file__).parent / "stored"
PICKLES = sorted(STORED.glob("*/*.pickle"))
TUNING = {"map.width": 2, "map.items": 4, "grid.tile": 16, "reduce.spread": 8}
TUNING |= {"rows.group": 64, "scan.items": 2}
PRICES = """start compile launch wait upload download memory simple32 simple64 divide32 divide64
    function32 function64 indexed sort argsort""".split()


@pytest.mark.parametrize("path", PICKLES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_release_s_pickles_open_whole(path):
    grid = np.arange(-2, 4).reshape(2, 3)
    x = grid / 4
    expected = {str(d): (grid * (1 + 2j) if d.kind == "c" else grid).astype(d) for d in DTYPES}
    expected |= {"fortran": x.T, "strided": x[::-1, ::2], "empty": x[:0], "pinned": x}
    expected |= {"0-d": x[1, 1, ...], "scalar": x[1, 1]}
    loaded = pickle.loads(path.read_bytes())
    assert (loaded.pop("function"), loaded.pop("device")) == (vcl.exp, "host")
    assert loaded.keys() == expected.keys()
    for name, array in loaded.items():
        assert_same(array, expected[name], note=name)
        assert array.device == ("host" if name == "pinned" else "auto")
        assert array._is_scalar == (name == "scalar")
    assert loaded["fortran"].flags.f_contiguous


@pytest.mark.parametrize("path", sorted(STORED.glob("*/results")), ids=lambda x: x.parent.name)
def test_a_release_s_pickled_results_and_functions_open_whole(path):
    """A pickle names the private classes and functions behind these, wherever they were then."""
    loaded, x = pickle.loads(path.read_bytes()), [3, 1, 3]
    for name in ("unique_all", "unique_counts", "unique_inverse"):
        assert type(loaded[name]) is type(getattr(vcl, name)(vcl.asarray(x)))
        assert_same(tuple(loaded[name]), tuple(getattr(np, name)(x)), note=name)
    assert loaded["sum"](vcl.asarray(x), axis=0) == 7
    assert loaded["worker"] == ("simd", "host", None)


def check_restore(*state):
    """Gives an array that holds just the bytes that it was given, or says why not."""
    try:
        x = _exchange.restore(*state)
    except pickle.UnpicklingError as error:
        assert "pyvcl" in str(error)
        return None
    assert np.asarray(x + x).size * x.itemsize == memoryview(state[-1]).nbytes, state
    return x


class Unpickler(pickle._Unpickler):
    """Whatever the damage, calls nothing but our reader. Python's own errors are not our test."""

    # This opcode fills as many bytes as a damaged length asks for.
    dispatch = pickle._Unpickler.dispatch | {pickle.BYTEARRAY8[0]: None}

    def find_class(self, module, name):
        return self.restore if name == "restore" else lambda text, _: text.encode("latin1")

    def restore(self, *state):
        self.states.append(state)


@isolated
def test_damaged_pickles(host):
    warnings.simplefilter("ignore")
    states = Unpickler.states = []
    for protocol, seed in itertools.product([2, 4], range(1500)):
        good = pickle.dumps(vcl.asarray(np.arange(6, dtype="int16").reshape(2, 3)), protocol)
        with contextlib.suppress(Exception):
            Unpickler(io.BytesIO(good[:30] + damaged(good[30:], seed))).load()
    assert 100 < sum(check_restore(*state) is None for state in states if state) < len(states)


@isolated
def test_pickles_whose_fields_hold_anything(host):
    warnings.simplefilter("ignore")
    good = (1, "<i2", (2, 3), "C", "auto", False, bytes(12))
    anything = [None, True, -1, 2**70, 1.5, "", "x", "\0", "\ud800", b"", bytes(13), bytearray(12)]
    anything += [(), [], {}, (-1,), (2**62, 2**62, 0), (2**70,), (1,) * 32 + (6,), [2, 3], (2.0, 3)]
    anything += ["O", "U3", "V2", "M8", "i2,i2", "(3,)i2", "?", ">i2", "f2", "K", "F", "opencl:-1"]
    anything += [np.zeros(6, "i2"), np.zeros(12, "i2")[::2], np.zeros(6, object), good]
    choose = random.Random(0)
    for _ in range(4000):
        state = list(good)
        for place in choose.sample(range(7), choose.randint(1, 2)):
            state[place] = choose.choice(anything)
        check_restore(*state)
    for length in range(1, 7):
        assert check_restore(*good[:length]) is None


def tuning_entry(cache):
    """The file that the device's tuning goes to, and its key."""
    os.environ["PYVCL_CACHE_DIR"] = str(cache)
    _core.set_opencl_parameters(DEVICE, {}, True)
    (entry,) = (cache / "tuning").iterdir()
    return entry, unpack(entry.read_bytes())[0]


def parameters_from(entry, contents):
    entry.write_bytes(contents)
    _core.set_opencl_parameters(DEVICE, {}, False)
    _core.load_opencl_parameters(DEVICE)
    return _core.opencl_parameters(DEVICE)


@isolated(launcher="oclgrind")
def test_a_release_s_tuning_opens_whole(tmp_path):
    """Only the device and its driver may differ here: a new version must carry tuning over."""
    entry, key = tuning_entry(tmp_path)
    stored = (STORED / "0.1.0" / "tuning").read_bytes()
    stored_key, value = unpack(stored)
    assert pack(stored_key, value) == stored
    fields = [[line.split()[0] for line in each.splitlines()] for each in (key, stored_key)]
    assert fields[0] == fields[1] and entry.name == name_of(key)
    assert key.splitlines()[-1] == stored_key.splitlines()[-1] == b"version 0.1.0"
    assert parameters_from(entry, pack(key, value)) == TUNING
    opencl_programs.check(DEVICE, "map", TUNING, most=1)


@isolated(launcher="oclgrind")
def test_damaged_tuning(tmp_path):
    """Damage is noticed by the checksum. Behind a right checksum, bad lines are left out."""
    entry, key = tuning_entry(tmp_path)
    value = unpack((STORED / "0.1.0" / "tuning").read_bytes())[1]
    for seed in range(1000):
        assert parameters_from(entry, damaged(pack(key, value), seed)) == {}
        lines = damaged(value * (100 if seed % 20 == 0 else 1), seed)
        for name, number in parameters_from(entry, pack(key, lines)).items():
            assert name.encode() + b" " in lines and 0 <= number < 2**31


@isolated(launcher="oclgrind")
def test_any_numbers_in_a_tuning_file_give_right_results():
    choose, numbers = random.Random(0), [0, 1, 3, 7, 100, 4097, 2**31 - 1]
    gemm = "panel_rows panel_depth tile_m tile_n tile_k rows columns".split()
    for number, family in enumerate(opencl_programs.FAMILIES):
        fields = dict.fromkeys(["width", "items", "group", "tile", "spread"])
        names = [*opencl_programs.settings(**fields), *(f"gemm.float32.{name}" for name in gemm)]
        parameters = {name: choose.choice(numbers) for name in names} | {"gpu_style": number % 2}
        opencl_programs.check(DEVICE, family, parameters, most=1)
        if number < 2:
            _core.set_opencl_parameters(DEVICE, parameters, False)
            with vcl.use(device=DEVICE, blas="generated"):
                assert_like_numpy(lambda xp, a: a[1:] @ a, np.ones((20, 20), "float32"))


@isolated(env={"PYVCL_NUM_THREADS": 1})
def test_a_release_s_prices_open_whole(tmp_path):
    """Only the processor may differ here."""

    def are_the_release_s():
        assert _core.prices(0) == {name: (1 + i) / 1024 for i, name in enumerate(PRICES)}

    os.environ["PYVCL_CACHE_DIR"] = str(tmp_path)
    in_child(lambda: _core.prices(0, {}, True))
    (entry,) = (tmp_path / "prices").iterdir()
    key = unpack(entry.read_bytes())[0]
    stored_key, value = unpack((STORED / "0.1.0" / "prices").read_bytes())
    for ours, theirs in zip(key.splitlines(), stored_key.splitlines(), strict=True):
        field = theirs.split()[0]
        assert ours.startswith(field if field in (b"machine", b"device", b"driver") else theirs)
    entry.write_bytes(pack(key, value))
    in_child(are_the_release_s)


@isolated
def test_damaged_prices(tmp_path):
    def are_sound():
        assert all(0 <= price < math.inf for price in _core.prices(0).values())
        assert all(0 <= price < math.inf for price in _core.prices(1).values())
        assert float(vcl.ones(10**5).sum()) == 10**5

    def store():
        vcl.devices()
        _core.prices(0, {}, True)

    os.environ["PYVCL_CACHE_DIR"] = str(tmp_path)
    in_child(store)
    entries = {path: unpack(path.read_bytes()) for path in (tmp_path / "prices").iterdir()}
    assert entries
    for seed in range(20):
        for path, (key, value) in entries.items():
            resealed = pack(key, damaged(value, seed)[: len(value) if seed % 8 else None])
            path.write_bytes(resealed if seed % 4 else damaged(pack(key, value), seed))
        in_child(are_sound)


@isolated
def test_damaged_verdicts(separate_memory, tmp_path):
    def device_is_there():
        assert DEVICE in [device.id for device in vcl.devices()]

    os.environ["PYVCL_CACHE_DIR"] = str(tmp_path)
    in_child(device_is_there)
    entries = {path: unpack(path.read_bytes()) for path in (tmp_path / "drivers").iterdir()}
    assert entries
    for seed in range(6):
        for path, (key, value) in entries.items():
            resealed = pack(key, damaged(value, seed).ljust(len(value), b"\xff")[: len(value)])
            path.write_bytes(resealed if seed else damaged(pack(key, value), seed))
        in_child(device_is_there)
