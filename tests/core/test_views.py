"""Views have NumPy's shapes and values, and share memory exactly when NumPy's do."""

import gc

import numpy as np
import pytest

import pyvcl as vcl
from support import assert_like_numpy, assert_same, sample

pytestmark = pytest.mark.usefixtures("host")

VIEWS = [
    "x[1]",
    "x[-1, 2]",
    "x[1, 2, 3, ...]",
    "x[...]",
    "x[()]",
    "x[1:]",
    "x[:, ::2]",
    "x[::-1, ::-1, ::-1]",
    "x[..., -2:0:-3]",
    "x[:, 5:2]",
    "x[-99:99, 99:-99:-1]",
    "x[:, :, 2**70 :]",
    "x[:, :, :: 2**62]",
    "x[None, :, None, ..., None]",
    "x[np.int8(1), np.uint64(2) :]",
    "x[xp.asarray(1) :, : xp.asarray(2)]",
    "x[1:][:, ::-1][..., 1::2][0]",
    "x.T",
    "x.mT",
    "x.transpose(1, 2, 0)",
    "x.transpose((2, 0, -2))[1:]",
    "x.reshape(-1)",
    "x.reshape(3, 2, 2, -1)",
    "x.reshape((12, 1, -1))[::5]",
    "x[:, :, ::2].reshape(12, -1)",
    "x[:, 1:3].reshape(3, -1)",
    "x[::-1].reshape(3, -1)",
    "x.T.reshape(-1, order='F')",
    "x.real",
    # These cannot be views, so writes to them must not reach x.
    "x.T.reshape(-1)",
    "x[:, 1:3].reshape(-1)",
    "x.reshape(4, -1, order='F')",
    "x.copy()",
    "x.T.copy(order='F')",
]


@pytest.fixture
def block(size, rng):
    return sample(rng, (3, 4, size // 12 + 3))


@pytest.mark.parametrize("pending", [False, True], ids=["stored", "pending"])
@pytest.mark.parametrize("view", VIEWS)
def test_a_view_reads_and_writes_as_in_numpy(view, pending, block):
    def program(xp, x):
        x = x * 3 if pending else x
        v = eval(view, {"x": x, "xp": xp, "np": np})
        before = v + 1
        v *= 2
        x[1] -= 5
        return before, v, x

    assert_like_numpy(program, block)


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_of_an_unnamed_expression(view, block):
    def program(xp, x):
        return eval(view, {"x": x * x[:, :1] + x[0], "xp": xp, "np": np}) - 1

    assert_like_numpy(program, block)


def test_a_view_of_a_pending_reduction(block):
    assert_like_numpy(lambda xp, x: x.max(axis=0)[::-1, 1::2].T + x.min(axis=(0, 1))[2], block)


def test_strides_are_in_bytes(block):
    x = vcl.asarray(block)
    assert x.strides == block.strides
    assert x[::-1, :, ::2].T.strides == block[::-1, :, ::2].T.strides


def test_parts_of_complex_numbers_are_writable_views(size, rng):
    def program(xp, z):
        real, before = z.real, z + 1
        z.imag[::2] = real[::2]
        z.real = 7
        real[1:] += z.imag[:-1]
        return real, before

    assert_like_numpy(program, sample(rng, size, "complex64"))


def test_bytes_seen_as_another_dtype(size, rng):
    def program(xp, x):
        bits = (x * 2).view("uint32")
        x.view("uint8")[3::4] &= 0x7F
        return bits >> 23, x + 0

    assert_like_numpy(program, sample(rng, size, "float32"))


def test_a_broadcast_view_is_read_only(size):
    x = vcl.asarray(np.arange(size))
    wide = vcl.broadcast_to(x, (3, size))
    with pytest.raises(ValueError, match="read-only"):
        wide[0] = 1
    with pytest.raises(ValueError, match="read-only"):
        wide[1:] += 1
    x += 1
    assert_same(wide, np.tile(np.arange(size) + 1, (3, 1)))


def test_reshape_without_a_copy_can_be_demanded(block):
    with pytest.raises(ValueError, match="copy"):
        vcl.asarray(block).T.reshape(-1, copy=False)


def test_a_view_outlives_its_base(size):
    view = (vcl.asarray(np.arange(size)) * 2)[5::2]
    gc.collect()
    vcl.compute(vcl.asarray(np.zeros(size, "int64")) - 1)
    assert_same(view, np.arange(size)[5::2] * 2)


def test_iteration_gives_views_of_rows_and_copies_of_elements(block):
    def program(xp, x):
        for row in x:
            row += 1
        elements = list(x[0, :, 0])
        x[...] = 0
        return [len(x), *elements]

    assert_like_numpy(program, block)


def test_many_dimensions(rng):
    values = sample(rng, (2,) * 12)
    assert_like_numpy(lambda xp, x: (x.T - x[::-1]).max(axis=(1, 5, 6)), values)


def test_bytes_seen_as_bools(rng, size):
    a = rng.integers(0, 4, size, dtype="uint8")
    x = vcl.asarray(a)
    mask = x.view(bool)
    assert int(mask.sum()) == np.count_nonzero(a)
    assert_same(x[mask], a[a != 0])
    mask[...] = True
    assert_same(x, np.ones_like(a))


def from_bytes(xp, size):
    raw = xp.zeros(size, "uint8")
    return raw.view(bool), raw


def from_bools(xp, size):
    mask = xp.zeros(size, bool)
    return mask, mask.view("uint8")


def lent(xp, size):
    mask = xp.zeros(size, bool)
    return mask, np.asarray(mask, copy=False).view("uint8")


def borrowed(xp, size):
    theirs = np.zeros(size, bool)
    return xp.asarray(theirs, copy=False), theirs.view("uint8")


@pytest.mark.usefixtures("host")
@pytest.mark.parametrize("make", [from_bytes, from_bools, lent, borrowed])
def test_any_byte_written_later_is_true(make, size):
    def program(xp, make):
        mask, raw = make(xp, size)
        raw[...] = np.arange(size) % 4 * 2
        del raw
        ones, steps = xp.ones(size, bool), xp.arange(size)
        moved = [mask.copy(), mask[steps], np.roll(mask, 1), np.concatenate((mask, mask)), mask[1]]
        moved += [np.sort(mask), mask[::-1].ravel(), np.where(ones, mask, ones), np.take(mask, [1])]
        counted = [mask.sum(), np.count_nonzero(mask), mask.cumsum(), mask.argmax(), steps[mask]]
        computed = [~mask, mask & ones, mask == ones, mask * 3, mask.astype(int), mask @ steps]
        return [*[~x for x in moved], *counted, *computed, np.searchsorted(ones[:1], mask)]

    # NumPy itself compares the bytes in places, so the reference has only ones.
    def reference(xp, size):
        return np.arange(size) % 4 > 0, np.zeros(size, "uint8")

    assert_same(program(vcl, make), program(np, reference))


def test_a_view_that_starts_within_an_element():
    x = vcl.asarray(np.arange(12.0).reshape(4, 3))
    points = x[:, 1:].view("complex128")
    points *= 1j
    assert_same(x[1], np.array([3.0, -5.0, 4.0]))
    with pytest.raises(ValueError, match="size"):
        x.view("complex128")
