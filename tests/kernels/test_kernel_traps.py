"""A Kernel survives an integer division by zero, and the same fault anywhere else is not hidden."""

import faulthandler
import os
import platform
import signal

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import isolated, run_python

# Divisors of each width, in registers and in memory, and in a function that is not the kernel's.
SOURCE = """
__attribute__((noinline)) int apart(int a, __global const int *b) { return a / *b; }

__kernel void divide(__global long *out, __global const int *a, __global const int *b) {
    size_t i = get_global_id(0);
    out += 7 * i;
    out[0] = a[i] / b[i];
    out[1] = a[i] / b[i + 4];
    out[2] = a[i] % b[i + 400];
    out[3] = ((long)a[i] << 32) / b[i];
    out[4] = (ushort)a[i] / (ushort)b[i];
    out[5] = (uchar)a[i] / (uchar)b[i];
    out[6] = apart(a[i], b + i);
}
"""
on_x86 = pytest.mark.skipif(platform.machine() != "x86_64", reason="only x86 traps")


def divide(device):
    a, b = np.int32([7, 96, -(2**31), 96]), np.tile(np.int32([0, 3, -1, 3]), 101)
    out = np.zeros((4, 7), "int64")
    vcl.Kernel(SOURCE, "divide")(out, a, b, size=4, device=device)
    assert out[1::2].tolist() == 2 * [[32, 32, 0, 32 << 32, 32, 32, 32]]


def fault_outside_a_kernel():
    source = "void f(int64_t begin, int64_t end, int *x) { x[0] /= x[1]; }"
    vcl.HostKernel(source, "f")(np.int32([7, 0]), size=1)


@isolated
def test_the_programs_handlers_get_everything_but_a_kernels_traps(opencl):
    seen = []
    divide(opencl)
    for handler in (signal.SIG_IGN, lambda number, frame: seen.append(number)):
        signal.signal(signal.SIGFPE, handler)
        divide(opencl)
        assert not seen
        os.kill(os.getpid(), signal.SIGFPE)
    assert seen == [signal.SIGFPE]
    for _ in range(6):
        faulthandler.enable()
        divide(opencl)
        faulthandler.disable()
        divide(opencl)


@isolated
def test_a_driver_that_started_in_the_background(opencl):
    """Its threads inherit their blocked signals from ours."""
    _core.pretend_candidates(0b11)
    _core.prices(1, dict.fromkeys(_core.prices(1), 0.0))
    vcl.compute(vcl.ones(2**20) + vcl.asarray(np.ones(2**20)))
    assert _core.await_background()["started"]
    divide(opencl)


@on_x86
@pytest.mark.parametrize(
    ("steps", "reports"),
    [
        ("divide(); signal.raise_signal(signal.SIGFPE)", 0),
        ("divide(); faulthandler.enable(); divide(); fault()", 1),
        ("divide(); faulthandler.enable(); divide(); faulthandler.disable(); fault()", 0),
    ],
    ids=["sent", "faulthandler", "disabled"],
)
def test_a_fault_elsewhere_still_ends_the_process(opencl, steps, reports):
    code = f"""
        import faulthandler, functools, resource, signal
        from test_kernel_traps import divide, fault_outside_a_kernel as fault
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        signal.signal(signal.SIGFPE, signal.SIG_DFL)  # A sanitizer has a handler.
        divide = functools.partial(divide, {opencl!r})
        {steps}
    """
    process = run_python(code, status=-signal.SIGFPE)
    assert process.stderr.count("Fatal Python error") == reports
