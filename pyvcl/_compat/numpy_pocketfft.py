"""The private ufuncs behind `np.fft`, whose loops the host's worker calls from its own threads.

If they go or change, there are none here, and the transforms are left to NumPy.
"""

from importlib import import_module

import numpy as np

# In the order of vcl_fourier_lines, with the types of each one's loop in double precision.
_TYPES = {
    "fft": "Dd->D",
    "ifft": "Dd->D",
    "rfft_n_even": "dd->D",
    "rfft_n_odd": "dd->D",
    "irfft": "Dd->d",
}


def find_ufuncs() -> list[np.ufunc]:
    try:
        module = import_module("numpy.fft._pocketfft_umath")
    except ImportError:
        return []
    found = [getattr(module, name, None) for name in _TYPES]
    return [
        ufunc
        for ufunc, types in zip(found, _TYPES.values(), strict=True)
        if isinstance(ufunc, np.ufunc)
        and ufunc.signature in ("(n),()->(m)", "(m),()->(n)")
        and {types, types.replace("D", "F").replace("d", "f")} <= set(ufunc.types)
    ]
