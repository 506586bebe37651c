"""NumPy's functions, composed from the core's operations. Importing a module registers its own."""

from . import (  # noqa: F401
    creation,
    dtypes,
    einsum,
    elementwise,
    histograms,
    joining,
    linear_algebra,
    nan_statistics,
    products,
    quantiles,
    searching,
    sorting,
    statistics,
    views,
    writing,
)
