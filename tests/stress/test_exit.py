"""A script ends with its own exit status, whatever it leaves going.

PYVCL_TEST_EXITS sets how often each script is run.
"""

import os
import textwrap

import pytest

from support import run_python

from .tools import DEVICE

RUNS = int(os.environ.get("PYVCL_TEST_EXITS", "2"))

PRELUDE = """
import sys, threading, time
import numpy as np, pyvcl as vcl

def in_daemon(action):
    def repeat():
        started.set()
        while True:
            action()
    started = threading.Event()
    threading.Thread(target=repeat, daemon=True).start()
    started.wait()

x = vcl.asarray(np.ones((1000, 1000), "float32"))
"""

ON_THE_HOST = {
    "cycles and capsules": """
        cycle = [x + 1, x.__dlpack__(), np.from_dlpack(x), vcl.from_dlpack(np.ones(9)), x[1:] * 2]
        cycle.append(cycle)
        vcl.use(device="host").__enter__()
        vcl.profile().__enter__()
    """,
    "daemons at work": """
        in_daemon(lambda: vcl.compute(vcl.sin(x)))
        in_daemon(lambda: vcl.accelerate(np.cumsum)(np.ones(10**6)))
    """,
    "a daemon in a BLAS": """
        in_daemon(lambda: vcl.compute(vcl.exp(x @ x)))
    """,
    "a daemon on the threads of a BLAS": """
        small, angles = x[:300, :300], vcl.asarray(np.full(4000, 1e100))
        slow = lambda: vcl.sin(angles[:, None] * angles).sum()
        in_daemon(lambda: vcl.compute(small @ small) or vcl.compute(slow()))
        time.sleep(0.02)
    """,
    "a daemon at work for hours": """
        row = x.ravel()
        in_daemon(lambda: vcl.compute(x @ x) or vcl.compute(vcl.sin(row[:, None] * row).sum(1)))
        time.sleep(0.1)
    """,
    "a finaliser uses what daemons were using": """
        class Report:
            def __del__(self, x=x, write=sys.stdout.write):
                x[0] = 0
                write(f"{float(x[1:].min()) == float(x[1:].max())}")

        def update(x=x):
            x[1:] += 1

        sys.report = Report()
        in_daemon(update)
        in_daemon(lambda x=x: float(vcl.sin(x).sum()))
    """,
}

ON_A_DEVICE = {
    "work queued": """
        y = x.to_device(device)
        for _ in range(300):
            y += 1
            y[0] = 0
    """,
    "a daemon on the device": """
        y = x.to_device(device)
        float(y.sum())
        in_daemon(lambda: float(y.sum()))
    """,
    "a daemon starts the driver and compiles": """
        in_daemon(lambda: float(x.to_device(device).sum()))
        time.sleep(run % 8 * 0.03)
    """,
}


def run_script(body, environments=({},)):
    """Each run ends at another moment of whatever is going on."""
    for run in range(RUNS):
        values = f"device, run = {DEVICE!r}, {run}\n"
        ending = f"time.sleep({run % 7 * 0.003})\nsys.exit(7)"
        code = PRELUDE + values + textwrap.dedent(body) + ending
        yield run_python(code, status=7, env=environments[run % len(environments)])


@pytest.mark.parametrize("script", ON_THE_HOST)
def test_on_the_host(script):
    for process in run_script(ON_THE_HOST[script]):
        assert (process.stdout, process.stderr) == ("True" if "finaliser" in script else "", "")


@pytest.mark.parametrize("script", ON_A_DEVICE)
def test_on_a_device(script, separate_memory):
    for process in run_script(ON_A_DEVICE[script], [separate_memory, {}]):
        assert "Fatal" not in process.stderr
