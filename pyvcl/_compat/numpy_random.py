"""A RandomState's bit generator, and the extension module that exports NumPy's distributions."""

import ctypes
from typing import Any

import numpy as np


def bits_of(state: np.random.RandomState) -> Any:
    return getattr(state, "_bit_generator", None)


def normal_functions() -> tuple[int, int]:
    """The addresses of the C functions for one float64 and one float32; zeros if they have gone."""
    try:
        library = ctypes.CDLL(np.random._generator.__file__)
        functions = library.random_standard_normal, library.random_standard_normal_f
    except (AttributeError, OSError):
        return 0, 0
    wide, narrow = (ctypes.cast(each, ctypes.c_void_p).value or 0 for each in functions)
    return wide, narrow
