"""NumPy's random numbers, bit for bit, as pyvcl arrays."""

from collections.abc import Callable as _Callable
from typing import Any as _Any

import numpy as _np

from . import _core
from ._numpy.fallback import fall_back as _fall_back
from ._random import draws as _draws

__all__ = ["default_rng"]


class _Generator(_np.random.Generator):
    """NumPy's methods call each other and expect ndarrays, so they run on a plain twin."""

    def __init__(self, bit_generator: _np.random.BitGenerator, device: str) -> None:
        super().__init__(bit_generator)
        self._plain, self._device = _np.random.Generator(bit_generator), device

    def __reduce__(self) -> tuple[_Any, ...]:
        return _Generator, (self.bit_generator, self._device)

    def spawn(self, n_children: int) -> list[_np.random.Generator]:
        """Independent generators, for the same device."""
        return [_Generator(bits, self._device) for bits in self.bit_generator.spawn(n_children)]


def _method(name: str) -> _Callable[..., _Any]:
    numpys = getattr(_np.random.Generator, name)

    def method(self: _Generator, /, *args: _Any, **options: _Any) -> _Any:
        if numpys in _draws.READERS:
            try:
                return _draws.draw(numpys, self._plain, args, options, self._device)
            except _core.Unsupported:
                pass
        result = _fall_back(f"random.{name}", getattr(self._plain, name), args, options)
        is_given = any(result is each for each in (*args, *options.values()))
        is_new_array = type(result) is _core.Array and not (is_given or result._is_scalar)
        is_pinned = is_new_array and self._device != "auto"
        return _core.asarray(result, device=self._device) if is_pinned else result

    method.__name__, method.__qualname__, method.__doc__ = name, f"Generator.{name}", numpys.__doc__
    method.__wrapped__ = numpys  # type: ignore[attr-defined]
    return method


def _add_methods() -> None:
    for name, each in vars(_np.random.Generator).items():
        if name[0] != "_" and callable(each) and name not in vars(_Generator):
            setattr(_Generator, name, _method(name))


_add_methods()
_Generator.__name__ = "Generator"  # NumPy prints it.


def default_rng(seed: _Any = None, *, device: _Any = None) -> _Any:
    """A `numpy.random.Generator` whose draws are pyvcl arrays, pinned to `device` if one is named.

    The numbers are those of `numpy.random.default_rng(seed)`. Given a Generator, it shares its
    state.
    """
    if type(seed) is _Generator and device is None:
        return seed
    if type(seed) is _core.Array:
        seed = seed.tolist()
    pin = "auto" if device is None else _core.resolve_device(device)
    return _Generator(_np.random.default_rng(seed).bit_generator, pin)
