"""The ufuncs of scipy.special that the engine computes. None of them warns."""

import math
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from .. import _core
from .._core import Array, Model
from .._functions.common import cast, select

_exp = _core.elementwise["exp"]

# From here on SciPy's erfc is zero, where the true value is still subnormal.
_ERFC_ENDS = math.sqrt(math.log(sys.float_info.max))


def _erfc(x: Array) -> Array:
    return select(x > _ERFC_ENDS, 0, _core.special["erfc"](x))


def _ndtr(x: Array) -> Array:
    """In the tail, rounding the argument to float32 would cost many digits."""
    return cast(0.5 * _erfc(cast(x, np.float64) * -math.sqrt(0.5)), x.dtype)


def _expit(x: Array) -> Array:
    return 1 / (1 + _exp(-x))


_FUNCTIONS: dict[str, Callable[[Array], Array]] = {
    "erf": _core.special["erf"],
    "erfc": _erfc,
    "ndtr": _ndtr,
    "expit": _expit,
}


def _call(function: Callable[[Array], Array], modes: Any, /, *args: Any, **options: Any) -> Any:
    if len(args) != 1 or options or type(args[0]) is not Array or args[0].dtype.kind != "f":
        return NotImplemented
    reports = [mode for name, mode in modes().items() if mode != "ignore" and name != "memory"]
    return NotImplemented if reports else function(args[0])


def model_of(ufunc: np.ufunc) -> Model | None:
    """None unless it is one of them."""
    module, name = sys.modules.get("scipy.special"), ufunc.__name__
    if name not in _FUNCTIONS or module is None or getattr(module, name, None) is not ufunc:
        return None
    substitute = partial(_call, _FUNCTIONS[name], module.geterr)
    return Model("numpy", "rw", native=True, writes_all=True, substitute=substitute)
