"""Other libraries take pyvcl arrays, return them and agree with NumPy on real data.

The checks are the scripts in ecosystem/. Each has its own process, because SciPy reads
SCIPY_ARRAY_API when it is imported.
"""

from pathlib import Path

import pytest

from support import need_module, run_python


@pytest.mark.parametrize("library", ["sklearn", "scipy", "xarray"])
def test_library(library):
    need_module(library)
    need_module("sklearn")  # It ships the data sets.
    script = Path(__file__).parent / "ecosystem" / f"with_{library}.py"
    settings = {"SCIPY_ARRAY_API": 1, "PYVCL_DEVICE": "host"}
    run_python(f"import runpy; runpy.run_path({str(script)!r})", env=settings, timeout=180)
