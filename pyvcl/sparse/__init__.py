"""Sparse matrices on any device. `pyvcl.sparse.linalg` solves systems with them."""

from . import linalg
from ._matrix import csr_array

__all__ = ["csr_array", "linalg"]
