"""The code in the documentation runs, its links lead somewhere, and its lists are true."""

import re
import runpy
from importlib.util import find_spec

import pytest

import pyvcl as vcl
from support import ROOT, run_python, unavailable

PAGES = [ROOT / folder / "README.md" for folder in (".", "benchmarks", "tests/stress")]
PAGES += sorted(ROOT.glob("docs/**/*.md"))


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


def test_the_manual_stays_short():
    assert sum(len(page.read_text().split()) for page in ROOT.glob("docs/*.md")) <= 12_000


def test_the_list_of_native_calls_is_current():
    table = runpy.run_path(str(ROOT / "scripts/list-native"))["table"]()
    assert table in (ROOT / "docs/numpy-differences.md").read_text(), "run scripts/list-native"


def test_no_call_listed_as_handed_to_numpy_is_native():
    text = (ROOT / "docs/numpy-differences.md").read_text()
    table = text.partition("| Kind | Handed to NumPy |")[2].partition("\n\n")[0]
    names = set(re.findall(r"`(\w+)`", table))
    assert names and not names & set(vcl.__all__)
