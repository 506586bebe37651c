"""The private variable in which NumPy keeps `np.errstate`.

The core only compares its value by identity: `np.geterr()` at every operation would be too slow.
"""

from contextvars import ContextVar

import numpy as np

ERROR_STATE: ContextVar[object] = np._core.umath._extobj_contextvar  # type: ignore[attr-defined]
