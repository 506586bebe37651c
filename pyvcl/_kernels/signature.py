"""What both kinds of kernel tell the core about their parameters, and their share of the cache."""

import enum
import re
from typing import NamedTuple

from .. import _core

_CACHE_BYTES = 256 << 20


class Kind(enum.IntEnum):
    """As `vcl_parameter_kind`."""

    VALUE = 0
    POINTER = 1
    CONSTANT = 2
    LOCAL = 3
    IMAGE = 4
    SAMPLER = 5


class Element(NamedTuple):
    """The type of a value, or of what a pointer points to. A struct or void has no lanes."""

    dtype: str | None = None
    lanes: int = 0
    bytes: int = 0
    alignment: int = 1


class Parameter(NamedTuple):
    """As `vcl_parameter`."""

    name: str
    declaration: str
    kind: Kind
    is_written: bool = False
    element: Element = Element()
    ndim: int = 0


def mentions(pattern: str, *texts: str) -> bool:
    return any(re.search(pattern, text) for text in texts)


def remember(key: str, value: bytes) -> None:
    """Keeps a value for `_core.cache_read`, if the cache can be written."""
    _core.cache_write(key, value, _CACHE_BYTES)
