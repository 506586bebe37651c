"""Python's operators, where the core cannot take the other operand or give the result.

NumPy's own operator gets the call, so that a matrix, a masked array or a sparse one has the say
that it would have beside an ndarray. A type that may wrap our arrays is offered them first.
"""

import operator
from typing import Any

import numpy as np

from .._core import Array
from .fallback import fall_back

_UFUNCS: dict[str, Any] = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "truediv": np.divide,
    "floordiv": np.floor_divide,
    "mod": np.remainder,
    "divmod": np.divmod,
    "pow": np.power,
    "matmul": np.matmul,
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "lshift": np.left_shift,
    "rshift": np.right_shift,
    "lt": np.less,
    "le": np.less_equal,
    "eq": np.equal,
    "ne": np.not_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_MIRRORED = {"lt": "gt", "le": "ge", "eq": "eq", "ne": "ne", "gt": "lt", "ge": "le"}


def hand_over(name: str, left: Any, right: Any) -> Any:
    """`name` is that of the special method without its underscores, such as "add" or "iadd"."""
    in_place = name not in _UFUNCS
    ufunc = _UFUNCS[name[1:] if in_place else name]
    other = right if type(left) is Array else left
    is_foreign = not isinstance(other, Array | np.ndarray)
    if is_foreign and hasattr(type(other), "__array_ufunc__"):
        if other.__array_ufunc__ is not None:
            return ufunc(left, right, out=left) if in_place else ufunc(left, right)
        reflected = getattr(other, f"__{_MIRRORED.get(name, 'r' + name)}__", None)
        if reflected and other is right and (result := reflected(left)) is not NotImplemented:
            return result
    function = divmod if name == "divmod" else getattr(operator, f"__{name}__")
    return fall_back(ufunc.__name__, function, (left, right), {}, int(in_place))
