"""Options of the benchmarks, and the chart of a saved run."""

import pytest

from . import chart


def pytest_addoption(parser):
    group = parser.getgroup("pyvcl benchmarks")
    group.addoption("--device", default="host", help="pyvcl's device; with gpu, the peers' too")
    group.addoption("--dtype", default="float64", choices=["float32", "float64"])
    group.addoption("--log2n", type=int, default=24, help="each workload visits 2**LOG2N points")
    group.addoption("--rounds", type=int, default=7)
    group.addoption("--chart", default=".benchmarks/chart.svg", help="drawn when a run is saved")


def pytest_configure(config):
    config.option.benchmark_columns = config.option.benchmark_columns or ["median", "min", "iqr"]


def pytest_benchmark_update_json(config, benchmarks, output_json):
    if summary := chart.report(output_json, config.option.chart):
        config.stash[SUMMARY] = summary


def pytest_terminal_summary(terminalreporter, config):
    if SUMMARY in config.stash:
        terminalreporter.write_line(config.stash[SUMMARY])


SUMMARY = pytest.StashKey[str]()


@pytest.fixture(scope="session")
def options(pytestconfig):
    return pytestconfig.option
