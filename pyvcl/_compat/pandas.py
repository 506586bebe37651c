"""Makes pandas index by an Array as it does by NumPy's.

pandas tells arrays by their type. It would read our mask as the positions 0 and 1, and assign to
pairs of a row and a column where it should assign to their block. Labels would become objects.
"""

import sys
from types import FrameType

from .._core import Array

# By the function of pandas that asks: a type that it treats as it does an ndarray. The rest of
# pandas expects far more of these types, so no other function is told the same.
_CLAIMS = {
    "is_bool_indexer": "extension",
    "maybe_convert_ix": "series",
    "convert_to_list_like": "series",
}
# Its `isinstance` takes two frames.
_FRAMES_TO_SEARCH = 3


def claimed_type(x: Array) -> str | None:
    """The attribute `_typ`, by which pandas knows its own types."""
    if x.ndim == 0:
        return None
    frame: FrameType | None = sys._getframe()
    for _ in range(_FRAMES_TO_SEARCH):
        frame = frame and frame.f_back
        if frame and frame.f_code.co_name in _CLAIMS:
            return _CLAIMS[frame.f_code.co_name]
    # pandas 3 unwraps this type, which only holds a NumPy array, wherever else it takes a mask.
    return "npy_extension" if x.dtype == bool else None
