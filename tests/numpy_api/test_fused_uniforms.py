"""PCG64's uniforms are made inside the tasks that read them, and stored if they are read again."""

import numpy as np
import pytest

import faulty_driver
import pyvcl as vcl
from pyvcl import _core
from pyvcl._tune.kernels import forced
from support import assert_same, isolated

N = 60_001

# Each takes a function that draws an array of a given shape. All their results are exact.
READERS = {
    "map": lambda draw: draw(N) * draw(N),
    "maximum with a tail": lambda draw: (draw(N) - np.arange(N, dtype="float32")[::-1]).max(),
    "rows with tails": lambda draw: (draw(301, 102) - draw(301, 102)).max(1),
    "short rows": lambda draw: draw(9001, 3).argmin(1),
    "transposed": lambda draw: draw(150, 301) + draw(301, 150).T,
}
MORE_READERS = {
    "columns": lambda draw: draw(400, 103).min(0),
    "few long columns": lambda draw: draw(5, 9001).argmax(0),
    "rows across a transpose": lambda draw: (draw(150, 301) + draw(301, 150).T).max(1),
    "position in a transpose": lambda draw: draw(150, 301).T.argmax(),
    "permuted": lambda draw: draw(7, 50, 31) - draw(31, 7, 50).transpose(1, 2, 0),
    "narrow": lambda draw: draw(9001, 3) * np.array([1, 2, 4], "float32"),
    "short and transposed": lambda draw: draw(9001, 3) + draw(3, 9001).T,
    "resident rows": lambda draw: (lambda x: x - x.max(1, keepdims=True))(draw(99, 301)),
    "for each row": lambda draw: draw(301) + draw(301, 700).max(1),
    "scan": lambda draw: np.cumsum(draw(3 * N) < 0.5),
    "scan down": lambda draw: np.cumsum(draw(99, 301) < 0.5, 0),
    "slice": lambda draw: draw(N)[777:-5] * 2,
    "strided": lambda draw: draw(N)[1::3] * 2,
    "reversed": lambda draw: draw(N)[::-1] * 2,
    "broadcast": lambda draw: draw(3001, 1) + draw(5),
    "stencil": lambda draw: np.diff(draw(N)),
    "one element": lambda draw: draw(N)[N - 2] + draw(N)[:1],
    "joined": lambda draw: np.stack([draw(N), draw(N)], 1),
    "rolled": lambda draw: np.roll(draw(N), 5) + draw(N),
    "gathered": lambda draw: draw(N)[(draw(N) * 999).astype(int)],
    "after a product": lambda draw: np.ones((99, 1), "f") @ np.ones((1, 99), "f") + draw(99, 99),
    "many": lambda draw: sum(draw(3001) for _ in range(150)),
}


def assert_reads(reader, dtype, device):
    ours, numpys = vcl.random.default_rng(6, device=device), np.random.default_rng(6)
    for _ in range(2):  # A float32 begins at a whole word, and at the half that has been kept.
        result, expected = (
            reader(lambda *shape, each=each: each.random(shape, dtype)) for each in (ours, numpys)
        )
        assert_same(result, expected)
        for each in (ours, numpys):
            each.random(1 + each.bit_generator.state["has_uint32"], "float32"), each.random()
        assert ours.bit_generator.state == numpys.bit_generator.state


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", READERS | MORE_READERS)
def test_any_reader_gets_numpys_numbers_on_the_host(name, dtype):
    assert_reads((READERS | MORE_READERS)[name], dtype, "host")


@pytest.mark.parametrize("name", READERS)
def test_a_cpus_kernel_makes_numpys_numbers(opencl, name):
    with forced(opencl, {"gpu_style": 0}):
        assert_reads(READERS[name], "float64" if name == "map" else "float32", opencl)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@isolated(timeout=180)
def test_a_gpus_kernel_makes_numpys_numbers(separate_memory, dtype):
    with forced("opencl:0", {"gpu_style": 1}):
        for name in READERS if dtype == "float32" else ["map", "rows with tails"]:
            assert_reads(READERS[name], dtype, "opencl:0")


@faulty_driver.installed(narrow={"float64": 0})
@isolated
def test_the_host_draws_float64_for_a_device_that_has_none(driver):
    for dtype in ("float32", "float64"):
        assert_reads(lambda draw: draw(N), dtype, "opencl:0")


def test_a_draw_is_entered_anywhere_without_making_what_comes_before(device):
    size = min(vcl.devices()[0].memory // 4, 2**33) // 2 * 2
    ours, bits = vcl.random.default_rng(6), np.random.PCG64(6)
    last = ours.random(size, "float32")[-5000:] * 1
    bits.advance(size // 2 - 2500)
    assert_same(last, np.random.Generator(bits).random(5000, "float32"))
    assert ours.bit_generator.state == bits.state


def steps_that_draw(x):
    return sum(name == "uniform" for task in _core.explain(x) for name, _, _ in task["steps"])


def test_a_draw_that_is_read_once_is_one_task_with_no_array(device):
    ours, numpys = vcl.random.default_rng(6), np.random.default_rng(6)
    with vcl.profile() as profile:
        count = np.count_nonzero(ours.random(N) ** 2 + ours.random(N) ** 2 < 1)
        assert count == np.count_nonzero(numpys.random(N) ** 2 + numpys.random(N) ** 2 < 1)
    (task,) = (task for task in profile.tasks if task.kind != "transfer")
    assert task.device == device and task.bytes < (N if type(count) is vcl.Array else 2 * N)


def test_a_draw_that_is_read_again_is_made_once(host):
    rng = vcl.random.default_rng(6)
    x = rng.random(N)
    y = rng.random(N) * 2
    float((x + y).sum())
    assert steps_that_draw(x + y) == 0
    x = rng.random((300, 200)) + 1
    down, across = x.max(0), x.max(1)
    del x
    assert steps_that_draw(down.max() + across.min()) == 1
    assert steps_that_draw(np.diff(rng.random(N))) == 1
    assert steps_that_draw(rng.random(N).std()) == 1
    assert len(_core.explain(rng.random(N) * vcl.arange(9)[:, None])) == 2


def test_plans_do_not_depend_on_the_state(host):
    def run(seed):
        rng = vcl.random.default_rng(seed)
        for _ in range(4):
            float((rng.random(N, "float32") * rng.uniform(seed, 99, N)).sum())

    run(2)
    plans = _core.counters()["plans_made"]
    for seed in range(3, 20):
        run(seed)
    assert _core.counters()["plans_made"] == plans


def test_a_pending_draw_outlives_its_generator_and_its_table(host):
    drawn = [vcl.random.default_rng(seed).random(3000) for seed in range(40)]
    assert_same(drawn, [np.random.default_rng(seed).random(3000) for seed in range(40)])
