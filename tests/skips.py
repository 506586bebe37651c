"""A pytest plugin that sums up the skipped tests in a few lines, and can run them later."""

import collections
import textwrap

import pytest

KEY = "pyvcl/skipped"
MOST_REASONS = 12


def pytest_addoption(parser):
    parser.addoption(
        "--after-installing",
        action="store_true",
        help="run only what the last run skipped, and the tests that use every library they find",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "every_library: covers more as more libraries are installed")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--after-installing"):
        return
    skipped = config.cache.get(KEY, None)
    if skipped is None:
        raise pytest.UsageError("--after-installing needs an earlier run")
    items[:] = [
        item
        for item in items
        if item.nodeid in skipped
        or item.nodeid.partition("::")[0] in skipped
        or item.get_closest_marker("every_library")
    ]


def pytest_terminal_summary(terminalreporter, config):
    reports = terminalreporter.stats.get("skipped", [])
    if hasattr(config, "cache") and not config.getoption("--after-installing"):
        config.cache.set(KEY, [report.nodeid for report in reports])
    if not reports or terminalreporter.hasopt("s"):
        return
    reasons = collections.Counter(
        textwrap.shorten(report.longrepr[2].removeprefix("Skipped: "), 72) for report in reports
    )
    terminalreporter.section("skipped; ARGS=-rs lists each")
    for reason, count in reasons.most_common(MOST_REASONS):
        terminalreporter.line(f"{count:5}  {reason}")
    if rest := sum(count for _, count in reasons.most_common()[MOST_REASONS:]):
        terminalreporter.line(f"{rest:5}  for other reasons")
