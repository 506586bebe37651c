"""`%pyvcl on` and `%pyvcl off`."""

import pytest

from support import need_module, run_python

SHELL = """
import numpy as np, pyvcl as vcl
from IPython.core.interactiveshell import InteractiveShell
shell = InteractiveShell.instance()
names = shell.user_ns

def run(cell):
    with vcl.use(device="host"), vcl.profile() as profile:
        result = shell.run_cell(cell, store_history=True)
    return result, [task.source for task in profile.tasks]

run("%load_ext pyvcl\\nimport numpy as np\\ndef early(a):\\n    return np.sqrt(a) * 2")
run("%pyvcl on")
"""

CHECKS = {
    "cells": """
result, tasks = run("u = np.zeros(100_000)\\nfor _ in range(3):\\n    u = u + 1\\n(u * 2)[:2]")
assert result.result.tolist() == [6, 6] and type(names["u"]) is np.ndarray
assert tasks and {task.partition(":")[0] for task in tasks} == {"In[3]"}, tasks
assert run("u.sum();")[0].result is None
assert not [name for name in names if "vcl" in name]
""",
    "functions": """
run("import math\\ndef late(a):\\n    return np.abs(early(a)).sum() + math.sqrt(4)")
result, tasks = run("late(np.ones(100_000))")
assert (result.result, len(tasks)) == (200_002, 1)
""",
    "errors": """
run("u = np.zeros(100_000)")
for cell in ("u += 1\\nv = u * 2\\nu + u[1:]\\npass", "[u.fill(2), v := u * 2, u + u[1:]]"):
    result, _ = run(cell)
    assert isinstance(result.error_in_exec, ValueError) and type(names["v"]) is np.ndarray
    assert names["v"][0] == 2 * names["u"][0] > 0
""",
    "other magics": """
run("u = np.ones(100_000)")
assert len(run("%time v = u * 2 + 1")[1]) == 1 and names["v"][0] == 3
assert len(run("%timeit -n 1 -r 2 u * 2 + 1")[1]) == 2
run("%%vclprofile kept\\nv = u * 2 + 1")
assert len(names["kept"].tasks) == 1
""",
    "await": """
result, tasks = run("import asyncio\\nu = np.ones(100_000) * 2\\nawait asyncio.sleep(0)\\nu[0]")
assert result.result == 2
""",
    "off": """
run("%pyvcl on")
run("%pyvcl off")
assert run("(np.ones(100_000) * 2).sum()")[1] == []
assert "on or off" in str(run("%pyvcl maybe")[0].error_in_exec)
""",
}


@pytest.mark.parametrize("name", CHECKS)
def test_in_a_shell(name, tmp_path):
    need_module("IPython")
    process = run_python(SHELL + CHECKS[name], env={"IPYTHONDIR": tmp_path})
    assert "Warning" not in process.stderr
