"""Makes a draw natively, once it has been seen to give what the installed NumPy gives."""

from collections.abc import Callable
from functools import cache
from typing import Any

from numpy.random import MT19937, PCG64, Generator, RandomState

from .. import _core
from .._compat import numpy_random
from .._core import Array, Unsupported
from .._functions.common import DType
from . import requests
from .requests import Reading

# By NumPy's method: what reads its arguments, and where its size is; see vclpy_sizing.
READERS: dict[Any, tuple[Callable[..., Reading], str]] = {
    Generator.random: (requests.random, "first"),
    Generator.standard_normal: (requests.standard_normal, "first"),
    Generator.uniform: (requests.uniform, "third"),
    Generator.normal: (requests.normal, "third"),
    Generator.integers: (requests.integers, "third"),
    RandomState.random: (requests.legacy_random, "first"),
    RandomState.random_sample: (requests.legacy_random, "first"),
    RandomState.standard_normal: (requests.legacy_standard_normal, "first"),
    RandomState.rand: (requests.legacy_rand, "lengths"),
    RandomState.randn: (requests.legacy_randn, "lengths"),
    RandomState.uniform: (requests.legacy_uniform, "third"),
    RandomState.normal: (requests.legacy_normal, "third"),
    RandomState.randint: (requests.legacy_randint, "third"),
}

# It is odd, and enough for a few normals from the ziggurat's tail.
_TRIAL_SIZE = 12_001


def _source_of(generator: Any, kind: int) -> tuple[Any, Any]:
    """What has the state, and its lock."""
    if kind >= requests.LEGACY_UNIFORM:
        bits = numpy_random.bits_of(generator) if type(generator) is RandomState else None
        if type(bits) is MT19937:
            return generator, bits.lock
    elif type(generator) is Generator and type(generator.bit_generator) is PCG64:
        return generator.bit_generator, generator.bit_generator.lock
    raise Unsupported


def _trial_arguments(method: Any, dtype: DType, is_wide: bool) -> tuple[Any, ...]:
    """Bounds for which many integers are rejected, and reals that show a fused multiply-add."""
    if dtype.kind in "iu":
        bits = 8 * dtype.itemsize if is_wide else min(8 * dtype.itemsize, 32)
        return 1, 3 << bits - 3, _TRIAL_SIZE, dtype
    if READERS[method][1] == "third":
        return 0.3, 1.7, _TRIAL_SIZE
    return (_TRIAL_SIZE, dtype) if dtype is requests.FLOAT32 else (_TRIAL_SIZE,)


def _state_of(generator: Any) -> Any:
    if type(generator) is Generator:
        return generator.bit_generator.state
    name, key, *rest = generator.get_state()
    return name, key.tobytes(), rest


@cache
def _agrees(method: Any, dtype: DType, is_wide: bool) -> bool:
    """Generator's streams may change between releases, and any may round otherwise elsewhere."""
    arguments = _trial_arguments(method, dtype, is_wide)
    request, shape = READERS[method][0](*arguments)
    if request.kind == requests.NORMAL and all(addresses := numpy_random.normal_functions()):
        _core.learn_normals(*addresses)
    is_legacy = request.kind >= requests.LEGACY_UNIFORM
    ours, numpys = (RandomState(1) if is_legacy else Generator(PCG64(1)) for _ in range(2))
    unprofiled = _core.settings.set(_core.Settings(log=_ignore))
    try:
        for _ in range(2):  # The second begins with what the first has left over.
            drawn = _core.draw(request, shape, "host", *_source_of(ours, request.kind))
            if _core.share(drawn, False).tobytes() != method(numpys, *arguments).tobytes():
                return False
            if _state_of(ours) != _state_of(numpys):
                return False
    except Unsupported:
        return False
    finally:
        _core.settings.reset(unprofiled)
    return True


def _ignore(*task: object) -> None:
    pass


def _read(method: Any, args: tuple[Any, ...], options: dict[str, Any]) -> Reading:
    try:
        return READERS[method][0](*args, **options)
    except (TypeError, ValueError):  # A call that does not fit, or no dtype.
        raise Unsupported from None


def draw(
    method: Any, generator: Any, args: tuple[Any, ...], options: dict[str, Any], device: Any
) -> Array:
    """NumPy's `method(generator, ...)`. It declines with the generator untouched."""
    request, shape = _read(method, args, options)
    source = _source_of(generator, request.kind)
    if not _agrees(method, request.dtype, request.span >= 2**32):
        raise Unsupported("this NumPy draws other numbers")
    try:
        return _core.draw(request, shape, device, *source)
    except MemoryError:
        raise Unsupported("NumPy is to say that there is no room") from None


def for_accelerate(method: Any, generator: Any, /, *args: Any, **options: Any) -> Any:
    try:
        return draw(method, generator, args, options, None)
    except Unsupported:
        return NotImplemented
