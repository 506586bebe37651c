"""The layers of the C core include only what lies beneath them."""

import graphlib
import re
from collections import defaultdict
from pathlib import PurePath

import pytest

from support import ROOT

LAYERS = "base ir device graph backends probation plan choose run engine routines python".split()
ENGINE = ["plan", "choose", "run", "engine"]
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
    if layer in ("backends", "plan", "choose", "run"):
        forbidden.add("graph")  # They see flat tasks and snapshots, never a node.
    if layer in ENGINE:
        forbidden |= {"backends", "probation"}  # It knows them only through the registry.
    if layer == "plan":
        forbidden.add("device")
    assert [pair for pair in includes(layer) if pair[1].split("/")[0] in forbidden] == []


@pytest.mark.parametrize("layer", ENGINE)
def test_the_engine_names_no_backend_and_no_kind(layer):
    names = re.compile(r"opencl|vcl_cl_|vcl_host_|vcl_blas_|cublas|clblast|ir/kinds/")
    assert [x for x in SOURCES if x.parent.name == layer and names.search(x.read_text())] == []


def test_the_engines_files_form_no_circle():
    uses = defaultdict(set)
    for layer in ENGINE:
        for path, header in includes(layer):
            module = PurePath(path).relative_to("csrc").with_suffix("")
            uses[module] |= {PurePath(header).with_suffix("")} - {module}
    order = list(graphlib.TopologicalSorter(uses).static_order())
    assert order.index(PurePath("plan/planner")) < order.index(PurePath("engine/evaluate"))


@pytest.mark.parametrize("layer", LAYERS[:-1])
def test_only_the_extension_module_sees_python(layer):
    assert [pair for pair in includes(layer) if pair[1].startswith(("Python.h", "numpy/"))] == []


@pytest.mark.parametrize("layer", LAYERS)
def test_the_build_needs_no_vendor_headers(layer):
    vendors = ("CL/", "OpenCL/", "cblas", "clblast_c", "cuda", "cublas_", "mkl")
    assert [pair for pair in includes(layer) if pair[1].startswith(vendors)] == []
