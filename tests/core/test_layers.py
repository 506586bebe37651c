"""The layers of the C core include only what lies beneath them."""

import re

import pytest

from support import ROOT

LAYERS = ["base", "ir", "device", "graph", "backends", "probation", "engine", "routines", "python"]
SOURCES = sorted(path for path in (ROOT / "csrc").rglob("*") if path.is_file())


def includes(layer):
    """(file, header) for each #include in a layer."""
    return [
        (str(path.relative_to(ROOT)), header)
        for path in SOURCES
        if path.is_relative_to(ROOT / "csrc" / layer)
        for header in re.findall(r'^\s*#\s*include\s*["<](.+?)[">]', path.read_text(), re.MULTILINE)
    ]


def test_every_folder_is_a_known_layer():
    assert {path.relative_to(ROOT / "csrc").parts[0] for path in SOURCES} == set(LAYERS)


@pytest.mark.parametrize("layer", LAYERS)
def test_a_layer_includes_only_those_beneath_it(layer):
    forbidden = {"..", *LAYERS[LAYERS.index(layer) + 1 :]}
    if layer == "backends":
        forbidden.add("graph")  # A backend sees a flat task, never a node.
    assert [pair for pair in includes(layer) if pair[1].split("/")[0] in forbidden] == []


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_only_the_extension_module_sees_python(layer):
    assert [pair for pair in includes(layer) if pair[1].startswith(("Python.h", "numpy/"))] == []


@pytest.mark.parametrize("layer", LAYERS)
def test_the_build_needs_no_vendor_headers(layer):
    vendors = ("CL/", "OpenCL/", "cblas", "clblast_c", "cuda", "cublas_", "mkl")
    assert [pair for pair in includes(layer) if pair[1].startswith(vendors)] == []
