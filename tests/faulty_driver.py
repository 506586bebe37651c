"""An OpenCL driver for tests, which passes its calls to PoCL and misbehaves to order.

The fixture `faulty(**options)` installs it in a vendors folder of its own, and returns the
environment for `run_python` in which it is "opencl:0". There, `configure(**options)` changes the
options of the loaded driver. A call is named without its "cl", as in "EnqueueNDRangeKernel".

What it claims to be. Allocations and launches that exceed a limit fail.

    name                the device's name
    kind="gpu"          a GPU, with memory of its own. PoCL is slow to compile a GPU's kernels
    separate_memory=1   a CPU device with memory of its own, so that arrays are transferred
    devices=0           a platform with no device
    float64=0, denormals=0, images=0, rounds_division=0
    megahertz, compute_units
    capability          NVIDIA's compute capability, times ten
    nvidia=1            NVIDIA's, and able to import the memory of tests/c/mock_cuda.c
    simds               those of 32 lanes in each of AMD's compute units
    largest_argument    of a kernel, in bytes
    memory, largest_buffer, local_bytes, group_size
    room                the bytes that it really has, if another program has the rest
    kernel_group_size   the limit of each kernel, if that is below the device's

What it does. Probation sees the faults that are installed, so a test of a failure at run time
switches its fault on with `configure`.

    crash=CALL, hang=CALL       "load" stands for the loading of the library
    pause=CALL, pause_ms        the call is slow
    fail=CALL or "any", nth=1, times=1, error=-5
                                counts from when `fail` is set
    lost=1                      every call fails from now on
    drop_kernels=N              the next launches are accepted but not run, and the next wait fails
    kernel_ms                   each kernel takes this much longer
    stall=1                     kernels do not end until it is set to 0
    fast_math=1                 programs are built with inexact division and roots
    corrupt=1                   whatever is read from the device has a wrong bit
    clash=1                     aborts when loaded beside another that has this option
"""

import ctypes
import functools
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support import ROOT, need_program, unavailable

POCL = "libpocl.so.2"
SHARED, SEPARATE = {}, {"separate_memory": 1}  # The options for the two kinds of memory.
OPTIONS = set(
    """name kind separate_memory devices float64 denormals memory largest_buffer local_bytes
    group_size room kernel_group_size crash hang pause pause_ms fail nth times error lost
    drop_kernels kernel_ms stall corrupt clash images rounds_division fast_math megahertz
    compute_units capability simds largest_argument nvidia""".split()
)


@functools.cache
def build(folder):
    listing = subprocess.run(["/sbin/ldconfig", "-p"], capture_output=True, text=True).stdout
    if POCL not in listing:
        unavailable("PoCL is not installed")
    library = folder / "faulty_driver.so"
    flags = ["-std=c11", "-D_GNU_SOURCE", "-Wall", "-Wextra", "-Werror", "-fvisibility=hidden"]
    sources = [f"-I{ROOT / 'csrc'}", ROOT / "tests/c/faulty_driver.c", "-pthread", "-ldl"]
    command = [need_program("cc"), *flags, "-shared", "-fPIC", *sources, "-o", library]
    subprocess.run(command, check=True)
    return library


def as_text(options):
    assert set(options) <= OPTIONS
    return "".join(f"{name}={value}\n" for name, value in options.items())


class Vendors:
    """A folder of .icd files, and the environment in which they are the only drivers."""

    def __init__(self, folder, library):
        self.folder, self.library = folder, library
        self.env = {"OCL_ICD_VENDORS": folder, "OCL_ICD_FILENAMES": None}

    def register(self, name, library):
        (self.folder / f"{name}.icd").write_text(f"{library}\n")

    def add_pocl(self):
        self.register("pocl", POCL)

    def add_faulty(self, name="faulty", **options):
        """Installs or reinstalls a copy of the driver, and returns its path."""
        path = self.folder / f"{name}.so"
        shutil.copy(self.library, path)
        self.set_options(path, name=name, **options)
        self.register(name, path)
        self.env["FAULTY_DRIVER"] = path
        return path

    @staticmethod
    def set_options(path, **options):
        """Changes how later processes find the driver, without changing its file."""
        Path(f"{path}.options").write_text(as_text(options))


def installed(**variants):
    """Runs an `isolated` test that takes the fixture `driver` once for each set of options."""
    return pytest.mark.parametrize("driver", variants.values(), ids=variants, indirect=True)


def loads(path):
    """The id of each process that has loaded a copy of the driver."""
    log = Path(f"{path}.loads")
    return [int(line) for line in log.read_text().split()] if log.exists() else []


def loaded():
    """The copy that was installed last. It also has the functions `faulty_driver_failures`, which
    counts what `fail` has refused, `faulty_driver_launches`, and `faulty_driver_allocated`, in
    bytes."""
    driver = ctypes.CDLL(os.environ["FAULTY_DRIVER"], os.RTLD_NOLOAD)
    driver.faulty_driver_allocated.restype = ctypes.c_long
    return driver


def configure(**options):
    loaded().faulty_driver_set(as_text(options).encode())
