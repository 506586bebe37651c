"""Iterative solvers with SciPy's signatures, and preconditioners for their `M`."""

from ._eigenvalues import eigsh
from ._gmres import gmres
from ._preconditioners import amg, ilu0, jacobi
from ._solvers import bicgstab, cg

__all__ = ["amg", "bicgstab", "cg", "eigsh", "gmres", "ilu0", "jacobi"]
