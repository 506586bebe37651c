"""The private ufuncs in which `np.linalg` calls LAPACK, whose loops the host's worker borrows.

If they go or change, there are none here, and the factorisations are left to NumPy.
"""

import sys

import numpy as np

# In the order of vcl_factor_option.
_SIGNATURES = {
    "solve": "(m,m),(m,n)->(m,n)",
    "inv": "(m,m)->(m,m)",
    "slogdet": "(m,m)->(),()",
    "cholesky_lo": "(m,m)->(m,m)",
    "cholesky_up": "(m,m)->(m,m)",
}


def find_ufuncs() -> list[np.ufunc]:
    module = sys.modules.get("numpy.linalg._umath_linalg")
    found = [getattr(module, name, None) for name in _SIGNATURES]
    return [
        ufunc
        for ufunc, signature in zip(found, _SIGNATURES.values(), strict=True)
        if isinstance(ufunc, np.ufunc) and str(ufunc.signature).replace(" ", "") == signature
    ]
