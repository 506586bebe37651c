"""`pyvcl.random`, and the native draws behind it, against NumPy's bits and states."""

import contextlib
import copy
import pickle

import numpy as np
import pytest
from numpy.random import Generator, RandomState

import pyvcl as vcl
from pyvcl import _core
from pyvcl._random import draws
from pyvcl._tune.kernels import forced
from support import LARGE, isolated

# Around the ends of a block, of the twister's key, and of what is left to one thread.
SIZES = [1, 2, 3, 311, 312, 313, 1248, 2494, 2495, 2496, 4990, 4991, 4992, 19960, 30_001, LARGE]
INTEGER_DTYPES = "int8 uint8 int16 uint16 int32 uint32 int64 uint64".split()


def assert_bits(ours, expected):
    assert type(ours) is vcl.Array
    ours = np.asarray(ours)
    assert (ours.dtype, ours.shape, ours.strides) == (
        expected.dtype,
        expected.shape,
        expected.strides,
    )
    assert ours.tobytes() == expected.tobytes()


def bounds(choose, dtype, most_bits):
    """Every width of span, at and beside its power of two too."""
    limits, power = np.iinfo(dtype), 2 ** int(choose.choice([*range(1, most_bits + 1), most_bits]))
    span = [power - 1, power // 2, power * 3 // 4, max(power - 2, 1)][choose.integers(4)]
    low = [limits.min, limits.max - span][choose.integers(2)]
    return low, low + span + 1


def modern_call(choose):
    real, dtype = choose.choice(["float32", "float64"]), choose.choice(INTEGER_DTYPES)
    whole = ("integers", bounds(choose, dtype, np.iinfo(dtype).bits), {"dtype": dtype})
    calls = [("random", (), {"dtype": real}), ("standard_normal", (), {"dtype": real})]
    calls += [("uniform", (-0.7, 1e3), {}), ("normal", (np.float32(0.1), 3), {}), whole, whole]
    return calls[choose.integers(len(calls))]


def legacy_call(choose):
    dtype = choose.choice(INTEGER_DTYPES[4:])
    calls = [("random_sample", (), {}), ("standard_normal", (), {}), ("uniform", (-0.7, 1e3), {})]
    calls += [("normal", (0.1, 3), {}), ("randint", bounds(choose, dtype, 32), {"dtype": dtype})]
    return calls[choose.integers(len(calls))]


@pytest.fixture(params=_core.simd_levels()[:2])
def level(request):
    before = _core.simd_level()
    _core.simd_level(request.param)
    yield
    _core.simd_level(before)


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("make", "pick"), [(np.random.default_rng, modern_call), (RandomState, legacy_call)]
)
def test_any_sequence_of_draws_gives_numpys_bits_and_state(make, pick, threads, level):
    choose, ours, numpys = np.random.default_rng(threads), make(7), make(7)
    with vcl.use(device="host", threads=threads):
        for _ in range(250):
            name, args, options = pick(choose)
            options["size"] = choose.choice(SIZES)
            method = getattr(type(ours), name)
            expected = method(numpys, *args, **options)
            assert_bits(draws.draw(method, ours, args, options, None), expected)
            assert draws._state_of(ours) == draws._state_of(numpys), (name, args, options)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_normals_that_cross_from_block_to_block_are_whole(dtype):
    with vcl.use(device="host", threads=2):
        ours = vcl.random.default_rng(2).standard_normal(3_000_000, dtype)
    assert_bits(ours, np.random.default_rng(2).standard_normal(3_000_000, dtype))


def test_draws_are_arrays_of_the_device(device):
    ours, numpys = vcl.random.default_rng(1, device=device), np.random.default_rng(1)
    calls = [
        ("uniform", 1, 2.3, (300, 301)),
        ("uniform", 3, 7, LARGE),
        ("random", LARGE, "float32"),
    ]
    calls += [("random", LARGE, "float32"), ("normal", 0, 1, 50), ("integers", 0, 9, (2, 3))]
    calls += [("random", 0), ("exponential", 2, 9), ("choice", 20, 5), ("permutation", 6)]
    calls += [("normal", np.inf, 1, 4), ("multivariate_normal", [0, 1], np.eye(2), 3)]
    for name, *args in calls:
        drawn, expected = getattr(ours, name)(*args), getattr(numpys, name)(*args)
        assert drawn.device == device and drawn.shape == expected.shape
        assert np.asarray(drawn).tobytes() == expected.tobytes(), name
        assert ours.bit_generator.state == numpys.bit_generator.state


def assert_draws(ours, numpys, *calls):
    for name, *args in calls:
        assert_bits(getattr(ours, name)(*args), getattr(numpys, name)(*args))
        assert ours.bit_generator.state == numpys.bit_generator.state


@pytest.mark.parametrize(("gpu_style", "dtype"), [(0, "float64"), (1, "float64"), (1, "float32")])
def test_a_device_makes_numpys_uniforms_and_normals(opencl, gpu_style, dtype):
    sizes = [32_768, 40_959, 40_959, 40_960, 65_537, 1_000_001]
    calls = [(name, size, dtype) for size in sizes for name in ("random", "standard_normal")]
    with forced(opencl, {"gpu_style": gpu_style}), vcl.profile() as profile:
        assert_draws(vcl.random.default_rng(4, device=opencl), np.random.default_rng(4), *calls)
    assert [task.device for task in profile.tasks if task.kind != "transfer"] == [opencl] * len(
        calls
    )


@pytest.mark.parametrize("half", [0xFFFFFE00, 0xFFFFFE07, 0x1234])
def test_a_kept_half_may_begin_a_tail_or_a_wedge(opencl, half):
    ours, numpys = vcl.random.default_rng(4, device=opencl), np.random.default_rng(4)
    for each in (ours, numpys):
        each.bit_generator.state = each.bit_generator.state | {"has_uint32": 1, "uinteger": half}
    with forced(opencl, {"gpu_style": 1}):
        assert_draws(ours, numpys, ("standard_normal", LARGE, "float32"))


@isolated
def test_the_host_makes_the_draws_that_a_gpu_might_have(separate_memory):
    vcl.devices()
    _core.pretend_candidates(0b11)
    ours, numpys = vcl.random.default_rng(4), np.random.default_rng(4)
    for dtype in ("float32", "float64", "float32"):
        assert_draws(ours, numpys, ("random", 40_001, dtype), ("standard_normal", 40_001, dtype))
    assert_draws(ours, numpys, ("uniform", 1, 2.3, 40_000), ("normal", 1, 2.3, (200, 200)))


@pytest.mark.parametrize(("name", "size"), [("standard_normal", 40_000), ("random", 99)])
@isolated
def test_a_draw_that_finds_no_memory_is_made_once(opencl, name, size):
    ours, numpys = vcl.random.default_rng(4, device=opencl), np.random.default_rng(4)
    assert_draws(ours, numpys, (name, size))
    for allocations in range(30):
        ours.bit_generator.state = numpys.bit_generator.state
        expected = getattr(numpys, name)(size)
        _core.fail_allocation(allocations)
        with contextlib.suppress(MemoryError):
            drawn = getattr(ours, name)(size)
            _core.fail_allocation(-1)
            assert_bits(drawn, expected)


def test_arrays_may_be_arguments():
    ours, numpys = vcl.random.default_rng(vcl.asarray(3)), np.random.default_rng(3)
    x, expected = vcl.arange(20.0), np.arange(20.0)
    assert_bits(ours.normal(x[::2], 2), numpys.normal(expected[::2], 2))
    assert ours.shuffle(x) is numpys.shuffle(expected)
    assert ours.random(out=x[:5]).shape == numpys.random(out=expected[:5]).shape
    assert_bits(x, expected)
    assert ours.random() == numpys.random() and ours.integers(9) == numpys.integers(9)


def test_it_is_a_generator_that_can_be_shared_copied_and_spawned():
    numpys = np.random.default_rng(8)
    ours = vcl.random.default_rng(copy.deepcopy(numpys), device="host")
    assert isinstance(ours, Generator) and vcl.random.default_rng(ours) is ours
    twins = [copy.deepcopy(ours), pickle.loads(pickle.dumps(ours)), ours]
    expected = numpys.random(9)
    for each in twins:
        assert_bits(drawn := each.random(9), expected)
        assert drawn.device == "host"
    assert_bits(ours.spawn(2)[1].random(9), numpys.spawn(2)[1].random(9))
    assert vcl.random.default_rng(numpys).bit_generator is numpys.bit_generator


def test_only_draws_that_numpy_makes_count_as_handed_over(monkeypatch):
    rng = vcl.random.default_rng(0)
    monkeypatch.setenv("PYVCL_FALLBACK", "error")
    rng.standard_normal(5)
    with pytest.raises(RuntimeError, match=r"random\.gamma"):
        rng.gamma(2, size=5)


def test_mistakes_are_reported():
    with pytest.raises(ValueError, match="scale < 0"):
        vcl.random.default_rng(0).normal(0, -1, 5)
    with pytest.raises(ValueError, match="nowhere"):
        vcl.random.default_rng(0, device="nowhere")


def test_a_generator_prints_as_numpys_does():
    assert str(vcl.random.default_rng(1)) == str(np.random.default_rng(1))
