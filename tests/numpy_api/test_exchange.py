"""DLPack, pickle and copy."""

import base64
import copy
import pickle

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _exchange
from support import DTYPES, assert_same, sample

# Written by the first release. Every later one must read them.
STORED = {
    2: (
        "gAJjcHl2Y2wuX2V4Y2hhbmdlCnJlc3RvcmUKcQAoSwFYAwAAADxpMnEBSwNLAoZxAlgBAAAARnEDWAQAAABob3N0"
        "cQSJY19jb2RlY3MKZW5jb2RlCnEFWAwAAAAAAAEAAgADAAQABQBxBlgGAAAAbGF0aW4xcQeGcQhScQl0cQpScQto"
        "AChLAVgDAAAAPGY4cQwpWAEAAABDcQ1YBAAAAGF1dG9xDohoBVgJAAAAAAAAAAAAw7g/cQ9oB4ZxEFJxEXRxElJx"
        "E4ZxFC4="
    ),
    5: (
        "gAWVhAAAAAAAAACMD3B5dmNsLl9leGNoYW5nZZSMB3Jlc3RvcmWUk5QoSwGMAzxpMpRLA0sChpSMAUaUjARob3N0"
        "lImWDAAAAAAAAAAAAAEAAgADAAQABQCUdJRSlGgCKEsBjAM8ZjiUKYwBQ5SMBGF1dG+UiJYIAAAAAAAAAAAAAAAA"
        "APg/lHSUUpSGlC4="
    ),
}


@pytest.mark.parametrize("protocol", STORED)
def test_stored_pickles_still_load(protocol):
    matrix, scalar = pickle.loads(base64.b64decode(STORED[protocol]))
    assert_same(matrix, np.array([[0, 3], [1, 4], [2, 5]], "int16"))
    assert (matrix.device, matrix.flags.f_contiguous) == ("host", True)
    assert (scalar.item(), scalar._is_scalar, scalar.device) == (1.5, True, "auto")


@pytest.mark.parametrize("protocol", range(pickle.HIGHEST_PROTOCOL + 1))
def test_pickle_round_trip(protocol, rng):
    for dtype in DTYPES:
        data = sample(rng, (4, 5), dtype)
        for view in (np.s_[...], np.s_[::-1, 1::2], np.s_[:0], np.s_[1, 2, ...]):
            loaded = pickle.loads(pickle.dumps(vcl.asarray(data)[view].T, protocol))
            assert_same(loaded, data[view].T)
            loaded[...] = 0


@pytest.mark.usefixtures("host")
@pytest.mark.parametrize("protocol", [4, 5])
def test_an_unpickled_array_is_lazy_and_independent(protocol):
    x = vcl.arange(10_000.0) * 2
    loaded = pickle.loads(pickle.dumps(x, protocol))
    x[0] = 7
    assert vcl._core.is_pending(loaded + x)
    assert loaded[0] == 0


def test_protocol_5_copies_nothing():
    x, buffers = vcl.arange(10_000.0).reshape(100, 100).T, []
    header = pickle.dumps(x, 5, buffer_callback=buffers.append)
    assert len(header) < 200
    loaded = pickle.loads(header, buffers=buffers)
    x[3, 4] = -1
    assert loaded[3, 4] == -1


def test_pickles_and_copies_keep_the_pin(opencl):
    x = vcl.asarray([1.0, 2.0], device=opencl)
    for other in (pickle.loads(pickle.dumps(x)), copy.copy(x), copy.deepcopy([x])[0]):
        assert other.device == opencl
        other[0] = 9
        assert (x.tolist(), other.tolist()) == ([1, 2], [9, 2])


def test_a_pickle_from_another_machine_keeps_its_data():
    with pytest.warns(RuntimeWarning, match="opencl:99"):
        x = _exchange.restore(1, ">i2", (2,), "C", "opencl:99", False, b"\0\1\0\2")
    assert (x.tolist(), x.device) == ([1, 2], "auto")


def test_dlpack_shares_memory_both_ways(device, size):
    x = vcl.asarray(np.arange(float(size)))
    exported = np.from_dlpack(x[::-1])
    x *= 2
    assert exported[0] == 2 * (size - 1)

    source = np.arange(float(size))
    shared, copied = vcl.from_dlpack(source), vcl.from_dlpack(source, copy=True)
    doubled = shared * 2
    source[1] = -1
    assert (shared[1].item(), copied[1].item(), doubled[1].item()) == (-1, 1, 2)


def test_dlpack_copies_booleans_that_are_not_zero_or_one():
    source = np.array([0, 255, 1], "uint8").view(bool)
    assert vcl.from_dlpack(source).astype("uint8").tolist() == [0, 1, 1]
    with pytest.raises(BufferError, match="other than 0 and 1"):
        vcl.from_dlpack(source, copy=False)


def test_dlpack_refuses_what_it_cannot_do():
    with pytest.raises(BufferError, match="CPU only"):
        vcl.ones(2).__dlpack__(dl_device=(2, 0))
    with pytest.raises(BufferError, match="float16"):
        vcl.from_dlpack(np.ones(2, "float16"))
