"""`np.fft` and `scipy.fft` in accelerated code."""

import warnings

import numpy as np
import pytest

import pyvcl as vcl
from support import isolated, need_module, sample

from .compare import check, observe
from .test_on_a_gpu import SIDE, prefer_the_device, transfers_of

NAMES = "fft ifft rfft irfft hfft ihfft fft2 ifft2 rfft2 irfft2 fftn ifftn rfftn irfftn".split()


def field(dtype="float64", shape=(360, 385)):
    return sample(np.random.default_rng(0), shape, dtype)


def call(function, x, **options):
    return function(x, **options)


def compare(function, x, **options):
    """Returns whether the engine did the transform."""
    expected = function(x, **options)
    with vcl.profile() as profile:
        result = vcl.accelerate(call)(function, x, **options)
    assert (type(result), result.dtype) == (np.ndarray, expected.dtype)
    assert (result.shape, result.strides) == (expected.shape, expected.strides)
    assert result.flags.owndata and result.flags.writeable
    bound = 12 * np.finfo(expected.dtype).eps * np.abs(expected).max()
    assert np.abs(result - expected).max() <= bound, (function, x.dtype, options)
    return "fft" in {task.kind for task in profile.tasks}


@pytest.mark.parametrize("library", ["numpy.fft", "scipy.fft"])
@pytest.mark.parametrize("name", NAMES)
def test_each_function_is_native(host, library, name):
    function = getattr(need_module(library), name)
    takes_complex = not name.startswith(("rfft", "ihfft"))
    options = {"s": (401, 350), "axes": (1, 0)} if name[-1] in "2n" else {"n": 371, "axis": 0}
    assert compare(function, field("complex128" if takes_complex else "int16"))
    assert compare(function, field("float32").T, norm="ortho")
    assert compare(function, field()[::-1], norm="forward", **options)


def test_infinities_and_overflow_give_numpys_warnings(host):
    def program(a):
        b = a + 0
        b[3, 4] = b[3, 9] = np.inf
        return np.fft.rfft2(b), np.fft.fft((a * 0 + 1e37).astype("float32"))

    check(program, field)
    assert len(observe(program, field()).warnings) >= 2
    with warnings.catch_warnings(action="error"), pytest.raises(RuntimeWarning, match="rfft"):
        vcl.accelerate(program)(field())


def test_an_output_is_written_and_returned(host):
    def program(z):
        before = z * 2
        return np.fft.fft(z, out=z), before, np.fft.ifftn(before, None, None, None, z)

    check(program, lambda: np.ones((128, 128), complex))


@pytest.mark.parametrize(
    "program",
    [
        lambda a: np.fft.fft(a, 0),
        lambda a: np.fft.fft(a, axis=2),
        lambda a: np.fft.fft(a, norm="none"),
        lambda a: np.fft.rfft(a + 1j),
        lambda a: np.fft.fft(a, 2.5),
        lambda a: np.fft.fft(a, out=a),
    ],
)
def test_errors_are_numpys(host, program):
    check(program, field, native=False, raises=True)


def test_deprecated_arguments_warn(host):
    check(lambda a: np.fft.fftn(a, (8, 8)), field, native=False)


def test_scipy_overwrites_what_it_is_allowed_to(host):
    fft = need_module("scipy.fft")

    def program(z, w):
        before = z + w
        fft.fft(z, overwrite_x=True)
        fft.fft(w, None, -1, None, True)
        return before

    check(program, lambda: field("complex128"), lambda: field("complex128"))


def test_scipy_keeps_its_errors_and_its_few_long_lines(host):
    fft = need_module("scipy.fft")
    check(lambda a: fft.fft(a, workers=0), field, native=False, raises=True)
    assert not compare(fft.fft, field(shape=1 << 18))


def test_scipys_spectrum_of_real_values_is_exactly_symmetric(host):
    result = vcl.accelerate(call)(need_module("scipy.fft").fft2, field())
    assert np.array_equal(result[1:, 1:], result[:0:-1, :0:-1].conj())


@pytest.mark.parametrize("name", ["fft", "ifft", "ihfft", "fft2", "ifft2"])
def test_scipys_real_frequencies_have_its_angles(host, name):
    """That of a negative number is decided by the sign of its imaginary zero."""
    function, x = getattr(need_module("scipy.fft"), name), field(shape=(384, 360)) - 1
    angles = np.angle(vcl.accelerate(call)(function, x))
    np.testing.assert_allclose(angles, np.angle(function(x)), atol=1e-9)


@pytest.mark.parametrize("shape", [(512, 512), (512, 513), (64, 64, 64)])
@pytest.mark.parametrize("name", ["fftn", "ifftn"])
def test_the_spectrum_of_an_impulse_has_scipys_angles(host, name, shape):
    function, x = getattr(need_module("scipy.fft"), name), np.zeros(shape)
    x[tuple(length // 2 for length in shape)] = 1
    angles = np.angle(vcl.accelerate(call)(function, x))
    np.testing.assert_allclose(angles, np.angle(function(x)), atol=1e-9)


def test_another_backend_of_scipys_is_called(host):
    fft = need_module("scipy.fft")

    class Backend:
        __ua_domain__ = "numpy.scipy.fft"

        @staticmethod
        def __ua_function__(method, args, kwargs):
            return "theirs"

    def program(a):
        first = fft.fft(a)
        with fft.set_backend(Backend):
            return first.shape, fft.fft(a)

    check(program, field)


@isolated
def test_a_spectral_loop_moves_to_a_device_and_stays(separate_memory):
    def diffuse(u, steps):
        for _ in range(steps):
            u = np.fft.irfft2(np.fft.rfft2(u) * np.float32(0.5))
        return u

    prefer_the_device()
    u = field("float32", (SIDE, SIDE))
    for _ in range(3):  # Until every kernel has been compiled.
        transfers_of(diffuse, u, 20)
    transfers, on_device = transfers_of(diffuse, u, 40)
    assert len(transfers) <= 3 and on_device > 150, (transfers, on_device)
    np.testing.assert_allclose(vcl.accelerate(diffuse)(u, 20), diffuse(u, 20), atol=1e-10)
