"""The code in the documentation runs, its links lead somewhere, and its lists are true."""

import re
from importlib.util import find_spec

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _dispatch, _ufuncs
from support import ROOT, run_python, unavailable

PAGES = [ROOT / folder / "README.md" for folder in (".", "benchmarks", "tests/stress")]
PAGES += sorted(ROOT.glob("docs/*.md"))


def code_of(page):
    """A page's Python blocks, as one script."""
    return "\n".join(
        re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    )


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=name_of)
def test_code_runs(page):
    for package in re.findall(r"^(?:import|from) (\w+)", code_of(page), re.MULTILINE):
        if not find_spec(package):
            unavailable(f"{package} is not installed")
    run_python(code_of(page), timeout=180)


def anchors_of(page):
    headings = re.findall(r"^#+ (.+)$", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#\s]*)#?([^)\s]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        assert not anchor or anchor in anchors_of(target), f"{name}#{anchor}"


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_source_files_that_a_page_names_exist(page):
    folders = "benchmarks csrc examples kernels pyvcl tests".split()
    paths = [str(path) for folder in folders for path in (ROOT / folder).rglob("*.*")]
    names = re.findall(r"`([\w/]+\.(?:c|cl|def|pyi?))`", page.read_text())
    assert [name for name in names if not any(path.endswith(f"/{name}") for path in paths)] == []


def functions_listed(heading):
    """Those that this NumPy has, in the table with that heading."""
    text = (ROOT / "docs/numpy-differences.md").read_text()
    table = text.partition(f"| Kind | {heading} |")[2].partition("\n\n")[0]
    modules = {"`linalg`": [np.linalg], "`fft`": [np.fft], "Ufunc options": []}
    return {
        getattr(module, name)
        for kind, names in re.findall(r"^\| (.+?) \| (.+) \|$", table, re.MULTILINE)
        for module in modules.get(kind, [np, np.lib.stride_tricks])
        for name in re.findall(r"`(\w+)`", names)
        if hasattr(module, name)
    }


def test_the_lists_of_native_calls_and_of_those_handed_to_numpy():
    standard = {getattr(np, name, None) for name in vcl.__all__ if callable(getattr(vcl, name))}
    by_other_means = {np.divmod, np.matmul, np.vecdot, np.fft.fftshift, np.fft.ifftshift}
    native = {*_dispatch.NATIVE, *_ufuncs._ELEMENTWISE, *by_other_means}
    listed, handed = functions_listed("Native"), functions_listed("Handed to NumPy")
    assert listed <= native
    assert native - listed <= {function for function in standard if isinstance(function, np.ufunc)}
    assert handed and not handed & native
