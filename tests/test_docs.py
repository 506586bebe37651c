"""The code in the documentation runs, and its links lead somewhere."""

import re

import pytest

from support import ROOT, run_python

PAGES = [ROOT / "README.md", ROOT / "benchmarks/README.md", *sorted(ROOT.glob("docs/*.md"))]


def code_of(page):
    """A page's Python blocks, as one script."""
    return "\n".join(
        re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    )


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=name_of)
def test_code_runs(page):
    run_python(code_of(page), timeout=180)


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files(page):
    links = re.findall(r"\]\((?!https?:|#)([^)#\s]+\.\w+)", page.read_text())
    assert [link for link in links if not (page.parent / link).exists()] == []
