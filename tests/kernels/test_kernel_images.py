"""Image: formats, samplers, and the way back to an array."""

import functools
import pickle

import numpy as np
import pytest

import pyvcl as vcl
from support import assert_same, run_python, sample

SOURCE = """
#pragma OPENCL EXTENSION cl_khr_3d_image_writes : enable
#define HERE (int2)(get_global_id(0), get_global_id(1))
#define DEEP (int4)(get_global_id(0), get_global_id(1), get_global_id(2), 0)
__constant sampler_t exact = CLK_FILTER_NEAREST | CLK_ADDRESS_CLAMP_TO_EDGE;

__kernel void shift_f(read_only image2d_t from, write_only image2d_t to) {
    write_imagef(to, HERE, read_imagef(from, exact, HERE + (int2)(1, 0)));
}
__kernel void shift_i(read_only image2d_t from, write_only image2d_t to) {
    write_imagei(to, HERE, read_imagei(from, exact, HERE + (int2)(1, 0)));
}
__kernel void shift_u(read_only image2d_t from, write_only image2d_t to) {
    write_imageui(to, HERE, read_imageui(from, exact, HERE + (int2)(1, 0)));
}
__kernel void deepen(read_only image3d_t from, write_only image3d_t to) {
    write_imagef(to, DEEP, read_imagef(from, exact, DEEP + (int4)(0, 0, 1, 0)));
}
"""
# Apart, since Mesa 22.3 aborts on a source with both a constant sampler and a parameter.
PROBES = """
__kernel void probe(image2d_t image, sampler_t sampler, float2 at, __global float4 *out) {
    *out = read_imagef(image, sampler, at);
}
__kernel void probe_3d(image3d_t image, sampler_t sampler, float4 at, __global float4 *out) {
    *out = read_imagef(image, sampler, at);
}
"""
SHIFTS = [("f", dtype) for dtype in ("float32", "uint8", "uint16", "int8", "int16")]
SHIFTS += [(kind, f"{kind}{size}") for kind in "iu" for size in (1, 2, 4)]


@functools.cache
def kernel(name):
    return vcl.Kernel(PROBES if name.startswith("probe") else SOURCE, name)


def probe(device, image, sampler, at):
    out = np.zeros(4, "float32")
    kernel("probe" if len(at) == 2 else "probe_3d")(image, sampler, at, out, size=1, device=device)
    return out.tolist()


@pytest.mark.parametrize("channels", [(), (1,), (2,), (4,)], ids=str)
@pytest.mark.parametrize(("kind", "dtype"), SHIFTS)
def test_every_format_is_read_and_written(opencl, rng, kind, dtype, channels):
    data = sample(rng, (5, 7, *channels), dtype)
    if kind == "f" and data.dtype.kind == "i":
        data = np.maximum(data, -np.iinfo(dtype).max)  # The least integer is -1.0, as the next is.
    source, target = vcl.Image(data), vcl.Image(np.ones_like(data))
    try:
        kernel(f"shift_{kind}")(source, target, size=(7, 4), device=opencl)
    except vcl.DeviceError as error:
        if kind == "f" and data.dtype.kind == "i" and "FORMAT_NOT_SUPPORTED" in str(error):
            pytest.skip("signed normalised images are optional, and the device has none")
        raise
    expected = data[:, [1, 2, 3, 4, 5, 6, 6]]
    expected[4] = 1
    assert_same([vcl.asarray(target), np.asarray(source)], [expected, data])


@pytest.mark.parametrize("channels", [(), (2,), (4,)], ids=str)
def test_three_dimensions(opencl, rng, channels):
    data = sample(rng, (3, 5, 4, *channels), "float32")
    target = vcl.Image(np.zeros_like(data))
    kernel("deepen")(vcl.Image(data), target, size=(4, 5, 3), device=opencl)
    assert_same(vcl.asarray(target), data[[1, 2, 2]])
    between = probe(opencl, vcl.Image(data), "linear", (1.5, 2.5, 1.0, 0))[0]
    assert between == pytest.approx(data[:2, 2, 1].reshape(2, -1)[:, 0].mean(), abs=1e-5)


def test_samplers(opencl):
    image = vcl.Image(np.float32([[0, 8], [16, 24]]))
    for sampler, at, expected in [
        ("nearest", (1.25, 0.5), 8),
        ("linear", (1.25, 0.5), 6),
        ("linear", (1, 1), 12),
        ("nearest", (5, 5), 24),
        ("nearest clamp", (5, 5), 0),
        ("nearest normalized repeat", (1.25, 0.75), 16),
        ("nearest normalized mirrored_repeat", (1.25, 0.75), 24),
    ]:
        assert probe(opencl, image, sampler, at)[0] == expected, sampler
    for sampler, error in [("cubic", ValueError), ("repeat", ValueError), (1, TypeError)]:
        with pytest.raises(error, match="sampler_t sampler"):
            probe(opencl, image, sampler, (0, 0))


def test_integers_are_normalised_and_missing_channels_filled(opencl):
    pair = vcl.Image(np.uint8([[[255, 51]]]))
    assert probe(opencl, pair, "nearest", (0, 0)) == pytest.approx([1, 0.2, 0, 1])
    kernel("shift_u")(vcl.Image(np.uint8([[[0, 255, 9, 9]]])), pair, size=(1, 1), device=opencl)
    assert probe(opencl, pair, "nearest", (0, 0)) == [0, 1, 0, 1]


@pytest.mark.parametrize("width", [6, 200])
def test_an_image_is_a_copy_and_keeps_its_order_with_arrays(opencl, width):
    data = np.arange(width * 400, dtype="float32").reshape(width, 400)
    x = vcl.asarray(data)
    image = vcl.Image((x + 1).T)
    x[...] = 0
    before = vcl.asarray(image)
    for _ in range(2):
        kernel("shift_f")(image, image, size=(width, 400), device=opencl)
    after = vcl.asarray(image)
    after += 1
    shifted = data.T[:, np.minimum(np.arange(width) + 2, width - 1)]
    assert_same([before, after], [data.T + 1, shifted + 2])
    assert_same(vcl.asarray(pickle.loads(pickle.dumps(image)), "float64"), shifted.astype("f8") + 1)
    assert (image.shape, image.dtype) == ((400, width), "float32")


def test_what_is_no_image(opencl):
    for shape in [(), (4,), (0, 4), (2, 2, 2, 3), (1, 1, 1, 1, 1)]:
        with pytest.raises(ValueError, match="an image has the shape"):
            vcl.Image(np.zeros(shape, "float32"))
    with pytest.raises(ValueError, match="1, 2 or 4 channels, not 3"):
        vcl.Image(np.zeros((5, 5, 3), "uint8"))
    for dtype in ("float64", "int64", "bool", "complex64"):
        with pytest.raises(TypeError, match=f"not {dtype}"):
            vcl.Image(np.zeros((2, 2), dtype))
    flat = np.zeros((5, 5), "float32")
    for image, at, error, message in [
        (flat, (0, 0), TypeError, "takes an Image, not numpy.ndarray"),
        (vcl.Image(np.zeros((5, 5, 5), "uint8")), (0, 0), ValueError, "1, 2 or 4 channels"),
        (vcl.Image(flat), (0, 0, 0, 0), ValueError, "a 3-D image has the shape"),
        (vcl.Image(flat.astype("int32")), (0, 0), TypeError, "read_imagef .* of int32"),
        (vcl.Image(np.zeros((1, 1 << 20), "uint8")), (0, 0), ValueError, r"at most \d+ wide"),
    ]:
        with pytest.raises(error, match=message):
            probe(opencl, image, "nearest", at)
    with pytest.raises(ValueError, match="copy=False"):
        vcl.asarray(vcl.Image(flat), copy=False)


def test_a_device_without_images_says_so(faulty):
    code = f"""
        import numpy as np, pytest, pyvcl as vcl
        image = vcl.Image(np.zeros((2, 2), "float32"))
        with pytest.raises(vcl.DeviceError, match="opencl:0 .* lacks support for images"):
            vcl.Kernel({SOURCE!r}, "shift_f")(image, image, size=(2, 2))
    """
    run_python(code, env=faulty(images=0))
