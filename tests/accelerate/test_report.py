"""`profile` says where accelerated code spent its time, by line."""

import re

import numpy as np
import pytest

import pyvcl as vcl

from .compare import N, foreign, numbers

pytestmark = pytest.mark.usefixtures("host")

library = foreign("lambda x: x")


@vcl.accelerate
def mixed(a):
    b = a * 2 + 1
    library(b)
    phase = np.unwrap(b - 1, period=1e3)
    return np.abs(phase).sum()


def line(offset):
    return f"{__file__}:{mixed.__code__.co_firstlineno + offset}"


@pytest.fixture
def profile():
    with vcl.profile() as profile:
        mixed(numbers())
    return profile


def test_each_task_has_its_line(profile):
    tasks = [(task.kind, task.worker, task.source) for task in profile.tasks]
    assert tasks == [
        ("map", "simd", line(2)),
        ("map", "simd", line(4)),
        ("unwrap", "numpy", line(4)),
        ("reduce", "simd", line(5)),
    ]
    assert profile.tasks[2].bytes == 16 * N


def test_barriers_have_theirs_and_the_bytes_that_they_finished(profile):
    costly = [(each.cause, each.source, each.bytes) for each in profile.barriers if each.bytes]
    assert costly == [("<lambda>", line(3), 8 * N)]


def test_the_time_outside_includes_numpys(profile):
    assert profile.outside >= profile.tasks[2].seconds > 0


def test_the_text_and_the_view_list_the_most_costly_first(profile):
    overview, _, *rows = repr(profile).partition("\n\n")[2].splitlines()
    assert re.fullmatch(r"[\d.]+ ms in pyvcl's tasks, [\d.]+ ms outside", overview)
    times = [float(row.split()[-2]) for row in rows]
    assert times == sorted(times, reverse=True)
    for text in (repr(profile), profile._repr_html_()):
        assert "left to NumPy: unwrap" in text and "barrier: " in text
        assert line(4).rpartition("/")[2] in text


def test_work_on_explicit_arrays_has_the_line_that_asked_for_it():
    with vcl.profile() as profile:
        float(vcl.ones(N).sum())
    assert [task.source.rpartition(":")[0] for task in profile.tasks] == [__file__]


def test_the_fallback_policy_applies_to_large_calls(monkeypatch):
    monkeypatch.setenv("PYVCL_FALLBACK", "error")
    assert mixed(np.ones(8)) == 16
    with pytest.raises(RuntimeError, match="unwrap is handed to NumPy"):
        mixed(numbers())
