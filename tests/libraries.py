"""Shared libraries for tests: those that may be installed, and small ones built on the spot."""

import contextlib
import os
import subprocess

import pyvcl as vcl
from support import need_program, unavailable


def absent(choice):
    unavailable(f"the BLAS '{os.path.basename(choice)}' is not installed")


@contextlib.contextmanager
def skipping_if_absent(choice):
    """A library that is there but unfit still fails the test."""
    try:
        yield
    except vcl.DeviceError as error:
        if "No such file" in str(error) or "were not found" in str(error):
            absent(choice)
        raise


def forcing(choice, device=None):
    with skipping_if_absent(choice):
        return vcl.use(device=device, blas=choice)


def build(path, source, *options):
    """Compiles C into a shared library, and returns its path. An option may be `-l:FILE`."""
    env = os.environ | {"LD_PRELOAD": ""}  # A sanitizer's runtime is not for the compiler.
    command = [need_program("cc"), "-shared", "-fPIC", "-D_GNU_SOURCE", "-o", path, "-xc", "-"]
    command += ["-Wl,--no-as-needed", *options]
    built = subprocess.run(command, input=source, capture_output=True, text=True, env=env)
    for option in map(str, options):
        if option.startswith("-l:") and f"cannot find {option}" in built.stderr:
            absent(option.removeprefix("-l:"))
    assert built.returncode == 0, built.stderr
    return str(path)
