"""Arrays come in as people really hold them, and go out as ordinary NumPy arrays."""

import array
import ctypes

import numpy as np
import pytest

import pyvcl as vcl
from support import DTYPES, assert_same, sample

pytestmark = pytest.mark.usefixtures("host")


def unaligned(a):
    result = np.zeros(a.nbytes + 1, "uint8")[1:].view(a.dtype).reshape(a.shape)
    result[...] = a
    return result


def read_only(a):
    a.flags.writeable = False
    return a


def record_field(a):
    """Strides that are no multiple of the item size."""
    records = np.zeros(a.shape, [("tag", "u1"), ("value", a.dtype)])
    records["value"] = a
    return records["value"]


HELD = {
    "c_order": lambda a: a,
    "fortran": np.asfortranarray,
    "reversed": lambda a: a[::-1, ::-1],
    "stepped": lambda a: a[1::2, ::3],
    "broadcast": lambda a: np.broadcast_to(a[:1], a.shape),
    "windows": lambda a: np.lib.stride_tricks.sliding_window_view(a[:, 0], 3),
    "unaligned": unaligned,
    "record_field": record_field,
    "big_endian": lambda a: a.astype(a.dtype.newbyteorder(">")),
    "read_only": read_only,
    "empty": lambda a: a[:, :0],
    "zero_dimensional": lambda a: a[1, 1, ...],
}


def native(a):
    return a.astype(a.dtype.newbyteorder("="))


@pytest.mark.parametrize("held", HELD)
def test_any_numpy_array_converts_and_is_an_operand(held, size, rng):
    for dtype in DTYPES:
        source = HELD[held](sample(rng, (size // 7, 7), dtype))
        x = vcl.asarray(source)
        assert isinstance(x, vcl.Array)
        assert (x.shape, x.ndim, x.size) == (source.shape, source.ndim, source.size)
        assert (x.dtype, x.itemsize, x.nbytes) == (dtype, source.itemsize, source.nbytes)
        assert_same(x, native(source))
        assert_same((x + source, source + x), (source + source,) * 2)


@pytest.mark.parametrize("held", HELD)
def test_accelerate_takes_any_numpy_array(held, size, rng):
    source = HELD[held](sample(rng, (size // 7, 7), "float32"))
    assert_same(vcl.accelerate(lambda a: a * 2 + 1)(source), source * 2 + 1)


@pytest.mark.parametrize("held", ["unaligned", "record_field", "big_endian"])
def test_copy_false_shares_or_raises_but_never_copies(held):
    source = HELD[held](np.zeros((4, 4)))
    try:
        x = vcl.asarray(source, copy=False)
    except ValueError as error:
        assert "copy" in str(error)
    else:
        source[0, 0] = 5
        assert float(x[0, 0]) == 5


def test_memory_mapped_file(tmp_path, size):
    values = np.arange(size, dtype="float32")
    np.save(tmp_path / "values.npy", values)
    mapped = np.load(tmp_path / "values.npy", mmap_mode="r")
    assert_same(vcl.asarray(mapped) * 2, values * 2)
    shared = vcl.asarray(mapped, copy=False)
    with pytest.raises(ValueError, match="read-only"):
        shared[0] = 1
    assert_same(shared, values)


@pytest.mark.parametrize(
    "source",
    [
        *(True, 3, 2**63, 2.5, 1 + 2j, np.float32(1.5), np.uint8(7)),
        *([], [[]], [1, 2.5], [[True, False]], ((1, 2), (3, 4)), [1, 2j], range(5)),
        [np.arange(2, dtype="int8"), np.ones(2, "float32")],
        array.array("h", [1, -2, 3]),
        bytearray(b"abc"),
        memoryview(np.arange(6.0)[::2]),
        (ctypes.c_float * 2)(1, 2),
    ],
    ids=lambda source: type(source).__name__,
)
def test_python_objects(source):
    assert_same(vcl.asarray(source), np.asarray(source))
    assert_same(vcl.asarray(source, dtype="complex64"), np.asarray(source, dtype="complex64"))


def test_lists_of_our_own_arrays():
    x = vcl.asarray([1.0, 2.0])
    assert_same(vcl.asarray([x, x * 2]), np.array([[1.0, 2], [2, 4]]))
    assert_same(vcl.asarray([x[1], x.sum(), 7]), np.array([2.0, 3, 7]))


def test_c_long_long_is_int64():
    assert_same(vcl.asarray(np.arange(3, dtype=np.longlong)) + 1, np.arange(1, 4))


def test_any_nonzero_byte_is_true(size):
    mask = np.resize(np.array([0, 1, 2, 255], "uint8"), size).view(bool)
    x = vcl.asarray(mask)
    assert_same((~x, x.sum(), x.astype("int32")), (~mask, mask.sum(), mask.astype("int32")))


def test_an_array_is_not_copied_unless_asked(size):
    x = vcl.asarray(np.zeros(size))
    assert vcl.asarray(x) is x
    assert vcl.asarray(x, dtype="float64") is x
    for copy in (vcl.asarray(x, copy=True), x.copy(), x.astype("float64")):
        copy[0] = 1
        assert float(x[0]) == 0


@pytest.mark.parametrize(
    "source", [["a"], [None], np.zeros(2, "float16"), np.zeros(2, "M8[s]")], ids=repr
)
def test_dtypes_that_we_cannot_hold_are_refused(source):
    with pytest.raises(TypeError):
        vcl.asarray(source)


def test_numpy_gets_the_dtype_that_it_asks_for(size):
    x = vcl.asarray(np.arange(size)) + 0.5
    assert_same(np.asarray(x, dtype="float32"), np.arange(size, dtype="float32") + 0.5)
    assert type(np.asarray(x)) is np.ndarray


@pytest.mark.parametrize("key", [np.s_[:, 0], np.s_[::-1, 3:5]])
def test_a_few_columns_of_a_one_bit_image(size, key):
    image = np.zeros((size, 16), "uint8")
    image[::3] = 255
    columns = image.view(bool)[key]
    assert int(vcl.sum(columns)) == int(vcl.asarray(columns).sum()) == columns.sum()


def test_a_result_can_be_frozen_and_thawed():
    result = np.asarray(vcl.ones(5))
    result.flags.writeable = False
    result.flags.writeable = True
    result[0] = 2
    assert result.sum() == 6

    broadcast = np.asarray(vcl.broadcast_to(vcl.ones(5), (2, 5)), copy=False)
    with pytest.raises(ValueError, match="WRITEABLE"):
        broadcast.flags.writeable = True
