"""List the devices, workers and CPU level, and say how to get what is missing."""

import argparse
import ctypes
import os
import platform
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from .. import __version__, _core, _devices
from .._kernels.compiler import Compiler
from .._text import bytes_text, format_table
from .report import Report

# The package names are Debian's and Ubuntu's.
_DEVICE_CURES = {
    "opencl": "apt install ocl-icd-libopencl1 pocl-opencl-icd",
    "gpu": "the maker's OpenCL driver: it comes with NVIDIA's own driver; for Intel, "
    "apt install intel-opencl-icd; for AMD, ROCm or apt install mesa-opencl-icd",
}
_WORKER_CURES = {
    "openblas": "apt install libopenblas0",
    "mkl": "pip install mkl (x86-64 only)",
    "blis": "apt install libblis4",
    "clblast": "apt install libclblast1 (needs an OpenCL device)",
    "cublas": "pip install nvidia-cublas (needs an NVIDIA GPU)",
}
_LIBRARY_CURES = {
    "cufft": "pip install nvidia-cufft (needs an NVIDIA GPU)",
    "cusolver": "pip install nvidia-cusolver (needs an NVIDIA GPU)",
}
_COMPILER_CURE = "apt install gcc libc6-dev"
_VECTOR_MATH_CURE = "glibc 2.35 or later on x86-64, or 2.40 or later on aarch64"


class _Missing(NamedTuple):
    name: str
    why: str
    install: str


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--require",
        action="append",
        default=[],
        choices=[*_DEVICE_CURES, *_WORKER_CURES, *_LIBRARY_CURES, "cc"],
        help="fail if this is missing; may be repeated",
    )


def _missing() -> list[_Missing]:
    """The reason is the error that asking for the thing would raise."""
    missing = []
    for name, cure in (_DEVICE_CURES | _WORKER_CURES).items():
        try:
            _core.Settings(device=name) if name in _DEVICE_CURES else _core.Settings(blas=name)
        except _core.DeviceError as error:
            missing.append(_Missing(name, str(error), cure))
    try:
        Compiler(options=[])
    except _core.CompileError as error:
        missing.append(_Missing("cc", str(error), _COMPILER_CURE))
    try:
        ctypes.CDLL("libmvec.so.1")
    except OSError as error:
        why = f"exp, sin and the like take one element at a time: {error}"
        missing.append(_Missing("libmvec", why, _VECTOR_MATH_CURE))
    return missing


def _libraries() -> tuple[list[dict[str, Any]], list[_Missing]]:
    found, missing = [], []
    for name, cure in _LIBRARY_CURES.items():
        try:
            _, device, path = _core.find_library(name)
            found.append({"name": name, "device": device, "library": path})
        except _core.DeviceError as error:
            missing.append(_Missing(name, str(error), cure))
    return found, missing


def _gather() -> dict[str, Any]:
    survey = _devices.survey_drivers()  # First, so that each driver is tried afresh.
    devices = [
        {name: getattr(device, name) for name in ("id", "kind", "name", "memory", "extensions")}
        | {"float64": device._has_float64}
        for device in _devices.devices()
    ]
    libraries, absent = _libraries()
    return {
        "version": __version__,
        "python": platform.python_version(),
        "numpy": np.__version__,
        "platform": platform.platform(),
        "cpu_level": _core.simd_level(),
        "threads": ctypes.CDLL(_core.__file__).pyvcl_get_num_threads(),
        "cache": _core.cache_folder(),
        "environment": {k: v for k, v in sorted(os.environ.items()) if k.startswith("PYVCL_")},
        "devices": devices,
        "workers": [each._asdict() | {"device": each.device.id} for each in _devices.workers()],
        "libraries": libraries,
        "opencl_loader": survey.loader,
        "drivers": [driver._asdict() for driver in survey.drivers],
        "missing": [each._asdict() for each in _missing() + absent],
    }


def _section(title: str, rows: Sequence[Sequence[str]]) -> list[str]:
    if not rows:
        return []
    lines = format_table(rows, text_columns=len(rows[0])).splitlines()
    return ["", title, *(f"  {line}" for line in lines)]


def _text(facts: dict[str, Any]) -> str:
    settings = [("CPU level", facts["cpu_level"]), ("threads", str(facts["threads"]))]
    settings += [("cache", facts["cache"] or "none"), *facts["environment"].items()]
    devices = [
        (each["id"], each["kind"], each["name"], bytes_text(each["memory"]), _float64_note(each))
        for each in facts["devices"]
    ]
    workers = [(w["name"], w["device"], w["library"] or "built in") for w in facts["workers"]]
    libraries = [(w["name"], w["device"], w["library"]) for w in facts["libraries"]]
    drivers = [
        (each["library"], each["verdict"], each["reason"] or ", ".join(each["devices"]))
        for each in facts["drivers"]
    ]
    missing = [
        row
        for each in facts["missing"]
        for row in ((each["name"], each["why"]), ("", f"Install: {each['install']}"))
    ]
    lines = [
        "pyvcl {version}, NumPy {numpy}, Python {python}, {platform}".format(**facts),
        *_section("Settings", settings),
        *_section("Devices", devices),
        *_section("Workers for matrix products", workers),
        *_section("Libraries for transforms and factorisations", libraries),
        *_section("OpenCL drivers", drivers),
        *_section("Missing (all are optional)", missing),
    ]
    return "\n".join(lines)


def _float64_note(device: dict[str, Any]) -> str:
    return "" if device["float64"] else "no float64"


def run(options: argparse.Namespace) -> Report:
    facts = _gather()
    unmet = [each["name"] for each in facts["missing"] if each["name"] in options.require]
    return Report(
        facts, _text(facts), f"required but missing: {', '.join(unmet)}" if unmet else None
    )
