"""However a NumPy array lies in memory, nothing outside it is read or written."""

import itertools
import mmap

import numpy as np

import pyvcl as vcl
from support import DTYPES, LARGE, assert_same, isolated, sample

from .tools import LIBC, guarded

SIDES = ["start", "end"]


def small_integers(rng, shape, dtype):
    return rng.integers(0, 3, shape).astype(dtype)


def readings(xp, a):
    """One of each kind of loop that the host has."""
    table = a[: a.size // 3 * 3].reshape(-1, 3)
    yield from (a + a, a[::-1] * a, a[::2].copy(), a.astype("complex128"), a == a[-1], abs(a))
    yield from (a.sum(), a.any(), xp.cumsum(a), xp.roll(a, 1), a[a != 0], a[xp.arange(a.size)])
    yield from (table.sum(axis=0), table.sum(axis=1), table.T.copy(), table + table[-1])
    if a.dtype.kind != "c":
        yield from (a.max(), a.argmin(), xp.sort(a), xp.nonzero(a)[0])
    if a.dtype.kind == "f":
        yield from (xp.exp(a) > 2, xp.sin(a) > 0.5, xp.sqrt(a))


@isolated
def test_the_host_stays_inside_arrays_of_every_dtype(host, rng):
    for dtype, size, side in itertools.product(DTYPES, [3, 37, 2049, 20_011], SIDES):
        a = guarded(small_integers(rng, size, dtype), side)
        x, expected = vcl.asarray(a, copy=False), [*readings(np, a)]
        assert_same([*readings(vcl, x)], expected, note=f"{dtype} {size}")
        x[...] = x[::-1]
        x += x
        assert_same(a[::-1], expected[0])


@isolated
def test_every_device_stays_inside_an_array(device):
    for size, side in itertools.product([3, 37, 2049, LARGE], SIDES):
        x = vcl.asarray(guarded(np.ones(size, "float32"), side), copy=False)
        assert float(x.sum()) == size
        assert np.asarray(vcl.exp(x[::-1]) > x).all()
        x *= 1


@isolated
def test_products_stay_inside_their_operands(host, rng):
    for dtype, width, step in itertools.product(DTYPES, [1, 3, 37], [1, -1]):
        x = guarded(small_integers(rng, (mmap.PAGESIZE, width), dtype))[::step, ::step]
        for a, b in [(x.T, x), (x.T, x[:, -1]), (x, x[-1]), (x[:, -1], x), (x[-9:], x[-7:].T)]:
            with vcl.use(blas="simd"):
                assert_same(vcl.matmul(a, b), a.copy() @ b.copy())


@isolated
def test_misaligned_swapped_and_broadcast_arrays_at_the_end_of_memory(device, rng):
    values = sample(rng, 5001, "float32")
    bytes_ = guarded(np.frombuffer(values.tobytes() + b"!", "uint8"))
    misaligned, swapped = bytes_[:-1].view("float32"), guarded(values.astype(">f4"))
    broadcast = np.broadcast_to(guarded(values), (2, 5001))
    for a in (misaligned, swapped, broadcast):
        assert_same(vcl.asarray(a) * 2, a * 2)
        assert_same(vcl.multiply(a, 2), a * 2)


@isolated
def test_only_the_part_of_a_mapping_that_is_used_is_uploaded(separate_memory):
    def smooth(x):
        x[1:-1] = x[:-2] + x[2:]
        return x[1:] - x[:-1]

    a = guarded(np.arange(LARGE, dtype="float32"))
    expected = smooth(a.copy())
    with vcl.use(device="opencl:0"), vcl.profile() as profile:
        assert_same(vcl.accelerate(smooth)(a), expected)
    assert "opencl:0" in {task.device for task in profile.tasks}


@isolated
def test_read_only_memory_is_never_written(device):
    """Not even by a result that could otherwise take over its operand's buffer."""
    a = guarded(np.ones(4 * mmap.PAGESIZE, "float32"))
    a.flags.writeable = False
    assert LIBC.mprotect(a.ctypes, a.nbytes, mmap.PROT_READ) == 0
    assert_same(vcl.asarray(a, copy=False) * 2, a * 2)
    assert_same(vcl.accelerate(lambda x: x * 2)(a), a * 2)
