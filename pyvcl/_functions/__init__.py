"""NumPy's functions, composed from the core's operations. Importing a module registers its own."""

from . import (  # noqa: F401
    arranging,
    creation,
    dtypes,
    einsum,
    elementwise,
    floats,
    indices,
    joining,
    linear_algebra,
    nan_statistics,
    polynomials,
    products,
    searching,
    sets,
    signals,
    small_matrices,
    sorting,
    statistics,
    views,
    writing,
)
