"""Which backend `scipy.fft` would call, which SciPy has no public way to ask."""

import sys

_DOMAIN = "numpy.scipy.fft"


def is_scipys_own() -> bool:
    """False if the user has set, registered or skipped any backend, or if we cannot tell."""
    try:
        everywhere, here, _ = sys.modules["scipy._lib._uarray"].get_state()._pickle()
        (backend, *_), registered, _ = everywhere[_DOMAIN]
        own = sys.modules["scipy.fft._backend"]._ScipyBackend
        return backend is own and not registered and not any(here.get(_DOMAIN, ()))
    except (AttributeError, KeyError, TypeError, ValueError):
        return False
