"""The transforms of `np.fft` on every device. test_sweep.py has their layouts and their errors."""

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl._tune.kernels import forced
from support import isolated, need_program, run_python, sample

# Each radix, several together, primes, and lengths that take more than one pass over a device.
LENGTHS = [1, 2, 3, 4, 5, 7, 8, 11, 12, 64, 97, 210, 1031, 2048, 4374, 8192]


def check(name, a, *args, **options):
    """Returns the devices that ran the transforms."""
    function = getattr(np.fft, name)
    expected = function(a, *args, **options)
    with vcl.profile() as profile:
        result = np.asarray(function(vcl.asarray(a), *args, **options))
    assert "fft" in {task.kind for task in profile.tasks}
    assert (result.dtype, result.shape) == (expected.dtype, expected.shape)
    bound = 12 * np.finfo(expected.dtype).eps * np.abs(expected).max()
    assert np.abs(result - expected).max() <= bound, (name, a.shape, args, options)
    return {task.device for task in profile.tasks if task.kind == "fft"}


def check_lengths(lengths, dtype):
    rng, devices = np.random.default_rng(0), set()
    for length in lengths:
        for shape, axis in (((3, length), 1), ((2, length, 3), 1)):
            a = sample(rng, shape, dtype)
            z = a + 1j * sample(rng, shape, dtype)
            for name, x in (("fft", z), ("ifft", a), ("rfft", a), ("irfft", z)):
                norm = rng.choice(["backward", "ortho", "forward"]).item()
                devices |= check(name, x, length, axis, norm)
    return devices


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_any_length(device, dtype):
    assert check_lengths(LENGTHS, dtype) == {device}


def test_many_lines_are_shared_out(device, rng):
    a = sample(rng, (5, 70, 130), "float32")
    for name in ("fftn", "ifftn", "rfftn", "irfftn", "fft2", "hfft", "ihfft"):
        check(name, a)
    check("rfftn", sample(rng, (11, 1, 1100, 4), "float32"))


def test_a_gpus_large_transforms_are_compiled_for_their_length(opencl, rng):
    with vcl.use(device=opencl), forced(opencl, {"gpu_style": 1}):
        check("ifft2", sample(rng, (2048, 35), "complex64"))
        [task] = vcl._core.explain(np.fft.fft(vcl.asarray(np.ones((64, 1024), "complex64"))))
    assert "#define LENGTH 1024\n" in task["source"]


def test_strided_input_is_read_where_it_lies(device, rng):
    z = sample(rng, (40, 90), "complex64")
    for view in (lambda x: x[::-2, 3::3], lambda x: x.imag, lambda x: x.T[5:]):
        expected = np.fft.fft(view(z), 25)
        x = vcl.asarray(z)
        with vcl.profile() as profile:
            result = np.asarray(np.fft.fft(view(x), 25))
        assert [task.kind for task in profile.tasks if task.kind != "transfer"] == ["fft"]
        np.testing.assert_allclose(result, expected, atol=1e-4)


def test_padding_and_cutting(host, rng):
    a = sample(rng, (6, 10), "float32")
    check("rfftn", a, (9, 4), (0, 1))
    check("irfftn", a, (3, 25), (0, 1))


@pytest.mark.parametrize("length", [16, 22])
def test_what_is_not_finite_spoils_only_its_own_line(device, length):
    a = np.ones((3, length), "float32")
    a[0, 3], a[2, 5] = np.nan, np.inf
    result = np.asarray(np.fft.rfft(vcl.asarray(a)))
    assert np.isnan(result[0]).all() and not np.isfinite(result[2]).any()
    np.testing.assert_allclose(result[1], np.fft.rfft(a[1]), atol=1e-5)


@pytest.mark.parametrize("length", [12, 22])
def test_real_values_have_real_first_and_middle_frequencies(device, rng, length):
    result = np.asarray(np.fft.rfft(vcl.asarray(sample(rng, length, "float32"))))
    assert result[0].imag == result[-1].imag == 0


def test_empty_arrays_are_numpys(device):
    assert np.fft.fft(vcl.ones((0, 4), dtype="float32")).shape == (0, 4)
    with pytest.raises(ValueError, match="Invalid number of FFT data points"):
        np.fft.fft(vcl.ones((4, 0), dtype="float32"))


def test_the_bits_do_not_depend_on_the_threads(host, rng):
    x, results = vcl.asarray(sample(rng, (301, 250), "complex128")), set()
    for threads in (1, 2, 5):
        with vcl.use(threads=threads):
            results.add(np.asarray(np.fft.fft2(x)).tobytes())
    assert len(results) == 1


def test_the_standard_takes_the_last_axes_for_a_shape(host):
    assert vcl.fft.rfftn(vcl.ones((2, 3, 4)), s=(5, 6)).shape == (2, 5, 4)


def test_the_kernels_have_no_stray_access_or_race():
    """Oclgrind interprets them, and reports on standard error. So little local memory makes short
    lines take several passes."""
    code = """
        import pyvcl as vcl
        from numpy_api.test_fourier import check, check_lengths, np
        from pyvcl._tune.kernels import forced
        with vcl.use(device="opencl:0"), forced("opencl:0", {"gpu_style": 1}):
            assert check_lengths([11, 84], "float32") == {"opencl:0"}
            check("fftn", np.arange(60, dtype="float32").reshape(3, 4, 5))
        with vcl.use(device="opencl:0"), forced("opencl:0", {"gpu_style": 1, "fft.least": 0}):
            a = np.random.default_rng(0).normal(size=(3, 32, 420))
            check("rfft2", a[:, :, :6])
            check("irfft", a[0, :3].astype("complex64"), 11)
            check("ifft", a[0, :3])
    """
    limits = ["--local-mem-size", "1024", "--max-wgsize", "8"]
    launcher = [need_program("oclgrind"), "--data-races", "--check-api", *limits]
    process = run_python(code, launcher=launcher, timeout=120)
    assert not [line for line in process.stderr.splitlines() if "generated." not in line]


@isolated
def test_a_transform_without_memory_raises(host):
    """NumPy's loop allocates its plan itself, on whichever thread calls it."""
    import resource
    from pathlib import Path

    x = vcl.ones((2, 1_000_003), dtype="complex128")  # A prime length has a far larger plan.
    vcl.compute(x, np.fft.fft(x[:, :8192]))
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + (50 << 20), resource.RLIM_INFINITY))
    with pytest.raises(MemoryError):
        vcl.compute(np.fft.fft(x))
    assert complex(np.fft.fft(x[:, :8192])[1, 0]) == 8192
