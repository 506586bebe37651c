"""A RandomState's insides, and the extension module that exports NumPy's distributions."""

import ctypes
import struct
from typing import Any

import numpy as np

BITS = "_bit_generator"


def bits_of(state: "np.random.RandomState") -> Any:
    return getattr(state, BITS, None)


def _addresses(*names: str) -> list[int]:
    """Zeros if any has gone."""
    try:
        library = ctypes.CDLL(np.random._generator.__file__)
        functions = [getattr(library, f"random_{name}") for name in names]
    except (AttributeError, OSError):
        return [0] * len(names)
    return [ctypes.cast(each, ctypes.c_void_p).value or 0 for each in functions]


def normal_functions() -> list[int]:
    """The addresses of the C functions for one float64 and one float32."""
    return _addresses("standard_normal", "standard_normal_f")


def scalar_functions() -> list[int]:
    """The same for one integer, normal and exponential."""
    return _addresses("bounded_uint64", "standard_normal", "standard_exponential")


def offsets_of_kept_normal() -> tuple[int, int]:
    """Those of the flag of a RandomState's spare normal, and of that; zeros if they have gone."""
    state, flag, normal = np.random.RandomState(0), 0x5EED1234, 0.123456789
    state.set_state((*state.get_state()[:3], flag, normal))  # type: ignore[arg-type,index]
    memory = ctypes.string_at(id(state), type(state).__basicsize__)
    first, second = (max(memory.find(struct.pack(*x)), 0) for x in (("i", flag), ("d", normal)))
    return first, second
