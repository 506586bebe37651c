"""The HTML that a notebook shows: well formed, true, escaped, and cheap to make."""

import json
from xml.etree import ElementTree

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from pyvcl._profile import Task
from support import DTYPES, run_python, sample

HOSTILE = '<script>alert("&")</script>'


def parsed(thing):
    return ElementTree.fromstring(f"<page>{thing._repr_html_()}</page>").find("div")


def texts(element, path):
    return ["".join(each.itertext()) for each in element.iterfind(path)]


def values_in(table):
    return [[cell.get("title") for cell in row.iter("td")] for row in table.iterfind("tbody/tr")]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_a_small_matrix_is_shown_whole(dtype, rng):
    data = sample(rng, (9, 3), dtype)
    view = parsed(vcl.asarray(data))
    assert values_in(view.find(".//table")) == [list(map(str, row)) for row in data]
    assert texts(view, "div[@class='heading']/span")[0] == str(dtype)


def test_a_large_matrix_shows_its_corners_under_their_indices():
    data = np.arange(3000).reshape(100, 30)
    with np.printoptions(threshold=10**9):
        table = parsed(vcl.asarray(data).T).find(".//table")
    rows, columns = [0, 1, 2, 3, 26, 27, 28, 29], [0, 1, 2, 3, 96, 97, 98, 99]
    assert [row for row in values_in(table) if row] == data.T[rows][:, columns].astype(str).tolist()
    assert [int(text) for text in texts(table, "thead/tr/th") if text.isdigit()] == columns
    assert [int(text) for text in texts(table, "tbody/tr/th") if text.isdigit()] == rows


def test_a_stack_shows_its_first_and_last_matrix():
    view = parsed(vcl.arange(2 * 3 * 2).reshape(2, 3, 1, 2))
    assert [values_in(table) for table in view.iter("table")] == [[["0", "1"]], [["10", "11"]]]
    assert "[1, 2, :, :]" in texts(view, "div")


def test_extreme_values_are_shown_without_a_warning(recwarn):
    for values in ([np.nan, np.inf, -1e308, 0.0], [0.0, 0.0], [complex(1.7e308, 1.7e308), 1j]):
        assert values_in(parsed(vcl.asarray(values)).find(".//table")) == [
            list(map(str, np.array(values)))
        ]
    assert not recwarn


def test_numbers_and_empty_things_are_left_to_their_text():
    x = vcl.ones((0, 3))
    assert [each._repr_html_() for each in (x, x.sum(), vcl.explain(x))] == [None] * 3


def test_a_huge_device_array_stays_on_its_device(separate_memory):
    code = """
        import json, pyvcl as vcl
        with vcl.use(device="opencl:0"):
            free = vcl.arange(2**22, dtype="int32").reshape(2048, 2048)
            pinned = free.to_device("opencl:0")
            vcl.compute(free, pinned)
        with vcl.profile() as profile:
            for x in (pinned, free, pinned + 1):
                assert str(2**22 - 1) in x._repr_html_() and str(2**22 - 1) in repr(x)
                assert str(2**22 - 1) in repr(x[-1, -3:])
        print(json.dumps([task.bytes for task in profile.tasks if task.kind == "transfer"]))
    """
    sizes = json.loads(run_python(code, env=separate_memory).stdout)
    assert 0 < sum(sizes) < 10_000


def test_the_device_list_is_a_list_with_a_row_for_each():
    devices = vcl.devices()
    assert devices == list(devices) and repr(devices) == repr(list(devices))
    assert texts(parsed(devices), ".//tbody/tr/td[3]") == [device.name for device in devices]


def test_a_drivers_words_are_escaped(monkeypatch):
    monkeypatch.setattr(_core, "devices", lambda *_: [("host", "cpu", HOSTILE, 1, "<b>&", True)])
    view = parsed(vcl.devices())
    assert texts(view, ".//tbody/tr/td[3]") == [HOSTILE]
    assert texts(view, ".//details/div") == ["<b>&"]


def groups_of(view):
    return [texts(group, "g/text") for group in view.iterfind(".//svg/g")]


def test_a_plan_frames_each_fused_group_and_joins_it_to_what_it_reads(host):
    x = vcl.asarray(np.ones((300, 300)))
    y = (vcl.exp(x * 2.5) @ x).sum()
    plan = vcl.explain(y)
    view = parsed(plan)
    first, product, total = map(sorted, groups_of(view))
    assert first == ["array", "exp", "multiply(·, 2.5)", "store"]
    assert product == ["array", "product", "store", "task 1"]
    assert total == ["store", "sum", "task 2"]
    assert len(view.findall(".//svg/path")) == 2
    assert texts(view, ".//pre") == [task.source for task in plan.tasks if task.source]
    assert _core.is_pending(y)


def test_no_two_boxes_of_a_tangled_plan_overlap(host, rng):
    values = [vcl.asarray(rng.random(5000)) for _ in range(5)]
    for _ in range(40):
        values.append(values[-1] * values[rng.integers(len(values))])
    for group in parsed(vcl.explain(values[-1])).iterfind(".//svg/g"):
        boxes = [[float(box.get(key)) for key in "xy"] for box in group.iterfind("g/rect")]
        assert len(boxes) > 20
        for number, (x, y) in enumerate(boxes):
            assert all(x != u or abs(y - v) > 24 for u, v in boxes[:number])


def profile_of(*tasks):
    profile = vcl.profile()
    profile.tasks += tasks
    return profile


def test_a_timeline_puts_each_task_in_its_devices_lane_to_scale():
    view = parsed(
        profile_of(
            Task("map", "host", "simd", 1.0, 8, False, 100.0, "a.py:1"),
            Task(HOSTILE, "opencl:0", HOSTILE, 2.0, 8, True, 102.0, HOSTILE),
        )
    )
    first, second = (
        {key: float(bar.get(key)) for key in ("x", "y", "width")}
        for bar in view.iterfind(".//rect[title]")
    )
    assert second["y"] > first["y"]
    assert second["width"] == pytest.approx(2 * first["width"], abs=1)
    assert second["x"] - first["x"] == pytest.approx(second["width"], abs=1)
    assert texts(view, ".//rect/title")[1].startswith(HOSTILE)
    assert texts(view, ".//tbody/tr/td[1]") == [HOSTILE, "map", "total", HOSTILE, "a.py:1"]


def test_a_timeline_of_very_many_tasks_stays_small():
    tasks = (
        Task("map", "host", "simd", 1e-6, 8, False, 2e-6 * i, f"a.py:{i}") for i in range(20_000)
    )
    assert len(profile_of(*tasks)._repr_html_()) < 60_000
    assert "No task ran" in profile_of()._repr_html_()
    assert parsed(profile_of(Task("map", "host", "simd", 0.0, 0, False, 5.0, "a.py:1"))) is not None
