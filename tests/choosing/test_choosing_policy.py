"""How `auto` chooses, on a device with invented prices and with a clock that stands still.

Each test runs in a process of its own, in which the first OpenCL device has separate memory. The
prices make a step over N float32 elements take 1 s on the host and 0.01 s on the device.
"""

import functools
import os
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import run_python

DEVICE = "opencl:0"
THREADS = 2
N = 2**16
BYTES = 4 * N
DATA = np.arange(N, dtype="float32") % 7


def isolated(test):
    def in_new_process(separate_memory):
        code = f"import {__name__} as tests; tests.{test.__name__}.body()"
        run_python(code, env=separate_memory | {"PYVCL_NUM_THREADS": THREADS}, timeout=120)

    in_new_process.body = test
    return in_new_process


def invent_prices(*, start=0.0, compile=0.0, copy=0.0):
    """`copy` is the time to move N elements either way."""
    _core.fake_clock(0)
    _core.pretend_candidates(0b11)
    free = dict.fromkeys(_core.prices(0), 0.0)
    _core.prices(0, free | {"memory": 1 / (2 * BYTES), "sort": 1e-6})
    device = {"memory": 0.01 / (2 * BYTES), "upload": copy / BYTES, "download": copy / BYTES}
    _core.prices(1, free | device | {"start": start, "compile": compile})


def step(x):
    return x * 0.5 + 1


def compile_ahead(program):
    """A result that takes over its operand's memory has a kernel of its own."""
    kept = vcl.asarray(DATA)
    with vcl.use(device=DEVICE):
        vcl.compute(program(kept))
        vcl.compute(program(vcl.asarray(DATA)))


def trace(action):
    """A letter for each task: Host or Device, Up or down (v)."""
    with vcl.profile() as profile:
        action()
    _core.await_background()
    assert not any(task.compiled for task in profile.tasks), "auto waited for a compiler"
    letters = {(False, False): "H", (False, True): "D", (True, True): "U", (True, False): "v"}
    return "".join(
        letters[task.kind == "transfer", task.device != "host"] for task in profile.tasks
    )


class Loop:
    """An array that is renewed at each step, with NumPy's beside it."""

    def __init__(self, data=DATA):
        self.x, self.expected = vcl.asarray(data), data.copy()

    def run(self, count, program=step):
        def once():
            self.x = program(self.x)
            vcl.compute(self.x)

        for _ in range(count):
            self.expected = program(self.expected)
        return "".join(trace(once) for _ in range(count))

    def check(self):
        np.testing.assert_array_equal(np.asarray(self.x), self.expected)


@isolated
def test_the_driver_and_the_kernel_are_bought_with_the_time_lost():
    invent_prices(start=4.5, compile=2.5)
    _core.fake_clock(0, 15)
    loop = Loop()
    assert loop.run(4) == "HHHH"
    assert "OpenCL" not in Path("/proc/self/maps").read_text()
    assert loop.run(1) == "H"
    assert _core.await_background()["started"]
    assert loop.run(6) == "HHHUDDD"
    loop.check()


@isolated
def test_a_process_that_an_exit_would_much_delay_leaves_the_device_closed():
    invent_prices(start=4.5, compile=2.5)
    loop = Loop()
    assert loop.run(20) == 20 * "H" and _core.await_background()["started"]
    _core.fake_clock(0, 15)
    assert loop.run(3) == "HUDD"


def counted(x, steps):
    for _ in range(steps):
        vcl.compute(x := step(x))
        if vcl.sum(x[:1]) > 1.9:
            raise TimeoutError


def timed(x, steps):
    t = 0.0
    while t < steps / 10:
        vcl.compute(x := step(x))
        t += 0.1
        if t > 0.45:
            raise TimeoutError


def searching(x, steps):
    for _ in range(steps):
        vcl.compute(x := step(x))
        if vcl.sum(x[:1]) > 1.9:
            break
    raise TimeoutError


def starts_within_five_steps(loop, steps):
    invent_prices(start=30, compile=2.5)
    with pytest.raises(TimeoutError):
        vcl.accelerate(loop)(vcl.asarray(DATA), steps)
    return _core.await_background()["started"]


@isolated
def test_a_long_for_loop_buys_the_driver_with_the_time_that_it_would_lose():
    assert not starts_within_five_steps(counted, 20)
    assert not starts_within_five_steps(searching, 1000)
    assert starts_within_five_steps(counted, 1000)


@isolated
def test_so_does_a_while_loop_that_has_far_to_go():
    assert not starts_within_five_steps(timed, 20)
    assert starts_within_five_steps(timed, 1000)


@isolated
def test_a_long_loop_opens_the_device_in_a_young_process():
    def relax(x):
        for _ in range(200):
            vcl.compute(x := step(x))
            _core.await_background()

    invent_prices(start=30, compile=2.5)
    assert trace(lambda: vcl.accelerate(relax)(vcl.asarray(DATA))).count("H") < 10


@isolated
def test_a_loop_moves_once_it_would_have_paid_for_both_copies():
    compile_ahead(step)
    invent_prices(copy=2.2)
    loop = Loop()
    assert loop.run(20) == "HHHHU" + 16 * "D"
    loop.check()


@isolated
def test_work_whose_data_always_has_to_travel_stays_on_the_host():
    compile_ahead(step)
    invent_prices(copy=0.6)
    assert trace(lambda: [np.asarray(step(vcl.asarray(DATA))) for _ in range(30)]) == 30 * "H"
    shared = vcl.asarray(DATA.copy(), copy=False)
    assert trace(lambda: [np.asarray(shared * 3) for _ in range(30)]) == 30 * "H"
    assert _core.await_background()["credit"] == 0

    invent_prices(copy=1.1)
    resident = vcl.asarray(DATA)
    assert trace(lambda: [np.asarray(step(resident)) for _ in range(30)]) == 30 * "H"

    invent_prices(copy=0.3)
    assert trace(lambda: np.asarray(step(vcl.asarray(DATA)))) == "UDv"


@isolated
def test_a_loop_waits_for_all_its_kernels_and_never_goes_back_and_forth():
    def with_boundary(x):
        x = step(x)
        vcl.compute(x)
        x[:2] = x[2:4]
        return x

    invent_prices(compile=2.5, copy=1)
    vcl.devices()
    loop = Loop()
    tasks = loop.run(15, with_boundary)
    before, after = tasks.split("U")
    assert set(before) == {"H"} and set(after) == {"D"} and len(after) > 8, tasks
    loop.check()


@isolated
def test_small_reads_leave_the_state_where_it_is():
    compile_ahead(step)
    invent_prices(copy=1)
    loop = Loop()
    loop.run(5)
    with vcl.profile() as profile:
        for _ in range(40):
            assert loop.run(1) == "D"
            assert float(loop.x[5]) == loop.expected[5]
            assert np.asarray(loop.x[10:20]).tolist() == loop.expected[10:20].tolist()
    assert max(task.bytes for task in profile.tasks if task.kind == "transfer") == 40

    for _ in range(3):
        assert loop.run(1) == "D"
        with vcl.profile() as profile:
            assert np.asarray(loop.x[::4096]).tolist() == loop.expected[::4096].tolist()
        _core.await_background()
    assert [task.bytes for task in profile.tasks if task.kind == "transfer"] == [64]


@isolated
def test_a_loop_returns_when_the_host_starts_reading_every_step():
    compile_ahead(step)
    invent_prices(copy=2)
    loop = Loop()
    assert loop.run(100).endswith("DDD")
    tasks = "".join(loop.run(1) + trace(loop.check) for _ in range(30))
    assert tasks.startswith("Dv") and tasks.endswith(15 * "H"), tasks


@isolated
def test_under_accelerate_later_calls_start_where_earlier_ones_ended_up():
    def relax(u):
        for _ in range(12):
            u[...] = step(u)
            vcl.compute(u)

    compile_ahead(step)
    invent_prices(copy=2.2)
    calls = []
    for _ in range(4):
        ours, expected = DATA.copy(), DATA.copy()
        calls.append(trace(functools.partial(vcl.accelerate(relax), ours)))
        relax(expected)
        np.testing.assert_array_equal(ours, expected)
    assert calls[0] == calls[1] and calls[0].startswith("HHHHUD"), calls
    assert calls[2] == calls[3] and calls[2].startswith("U" + 12 * "D" + "v"), calls


@isolated
def test_calls_too_short_to_repay_a_move_stop_trying_it():
    @vcl.accelerate
    def relax(u):
        kept = []
        for _ in range(2):
            kept.append(step(u))
            vcl.compute(kept[-1])
        u[...] = step(kept[-1])
        return kept

    compile_ahead(step)
    invent_prices(copy=0.9)
    calls = [trace(lambda: relax(DATA.copy())) for _ in range(5)]
    assert "D" in calls[0] and set("".join(calls[2:])) == {"H"}, calls


@isolated
def test_the_host_is_timed_afresh_if_it_is_not_far_behind():
    def call():
        return trace(lambda: np.asarray(step(vcl.asarray(DATA))))

    compile_ahead(step)
    invent_prices(copy=0.4)
    _core.fake_clock(0.4)
    calls = [call() for _ in range(40)]
    assert calls[:2] == 2 * ["UDv"] and calls[-10:] == 10 * ["H"], calls


@isolated
def test_a_trial_of_the_host_never_fetches_a_loops_state():
    compile_ahead(step)
    invent_prices(copy=1)
    loop = Loop()
    assert loop.run(4).endswith("D")
    _core.fake_clock(0.4)
    assert loop.run(300) == 300 * "D"


class TimedCalls:
    """An accelerated loop whose calls take invented times, which the prices know nothing of."""

    def __init__(self, **seconds_a_step):
        self.seconds_a_step = seconds_a_step

    def body(self, u, steps):
        for _ in range(steps):
            before = _core.opencl_counters(DEVICE)["takes"]
            kept, u = u, step(u)
            vcl.compute(u)
            self.places += "D" if _core.opencl_counters(DEVICE)["takes"] > before else "H"
            _core.fake_clock(0, self.seconds_a_step[self.places[-1]])
        return kept

    def run(self, count, steps=4):
        """For each call, a letter if all its steps ran in one place, or else a letter for each."""
        function, calls = vcl.accelerate(self.body), []
        expected = functools.reduce(lambda u, _: step(u), range(steps - 1), DATA)
        for _ in range(count):
            self.places = ""
            np.testing.assert_array_equal(function(DATA, steps), expected)
            _core.await_background()
            calls.append(self.places if len(set(self.places)) > 1 else self.places[0])
        return calls


@isolated
def test_the_clock_overrules_the_predictions_for_repeated_calls():
    compile_ahead(step)
    invent_prices(copy=1.5)
    calls = TimedCalls(H=1, D=3).run(60)
    assert "D" in calls[0] and calls[2] == "D" and set(calls[20:]) == {"H"}, calls

    invent_prices(copy=2.5)
    timed = TimedCalls(H=1, D=0.2)
    calls = timed.run(60)
    assert calls[0] == "H" and set(calls[20:]) == {"D"}, calls
    tasks = trace(lambda: timed.run(1))
    assert tasks == "UDDDDv", tasks


@isolated
def test_a_call_that_outlasts_those_before_it_goes_task_by_task():
    compile_ahead(step)
    invent_prices(copy=8)
    timed = TimedCalls(H=1, D=3)
    assert timed.run(10) == 10 * ["H"]
    (long_call,) = timed.run(1, steps=60)
    assert long_call.startswith(8 * "H") and long_call.endswith(20 * "D"), long_call


@isolated
def test_calls_stay_whole_on_the_host_until_the_device_has_every_kernel():
    @vcl.accelerate
    def two_kernels(u):
        for _ in range(3):
            u = step(u)
            vcl.compute(u)
            u = abs(u)
            vcl.compute(u)
        return u

    compile_ahead(step)
    invent_prices(compile=20 * THREADS, copy=0.1)
    calls = [trace(lambda: two_kernels(DATA)) for _ in range(12)]
    waiting = [call for call in calls[1:] if "D" not in call]
    assert len(waiting) > 1 and calls[-1] == "U" + 6 * "D" + "v", calls
    assert all(call.count("U") <= 1 for call in calls[1:]), calls


@isolated
def test_timings_correct_the_prices_but_one_noisy_sample_does_not():
    def predicted():
        return vcl.explain(step(x)).tasks[0].costs["host"].run

    def run_taking(seconds):
        _core.fake_clock(seconds)
        vcl.compute(step(x))

    vcl.devices()
    invent_prices(compile=1e9)
    x = vcl.asarray(DATA)
    assert predicted() == pytest.approx(1)
    run_taking(500)
    assert predicted() == pytest.approx(1)
    for seconds in (3, 3, 3, 500, 3, 3, 1e-6, 3):
        run_taking(seconds)
        assert predicted() == pytest.approx(3)
    for _ in range(5):
        run_taking(7)
    assert predicted() == pytest.approx(7)


@isolated
def test_a_device_that_proves_slow_loses_the_loop():
    compile_ahead(step)
    invent_prices(copy=1)
    loop = Loop()
    assert loop.run(4).endswith("D")
    _core.fake_clock(3)
    tasks = ""
    while not tasks.endswith("H") and len(tasks) < 20:
        tasks += loop.run(1)
    _core.fake_clock(0)
    assert tasks.endswith("DDvH") and loop.run(20) == 20 * "H", tasks
    loop.check()


@isolated
def test_a_full_device_gives_up_what_was_used_longest_ago():
    compile_ahead(step)
    invent_prices()
    _core.limit_memory(DEVICE, 4 * BYTES, 2 * BYTES)
    warnings.simplefilter("error")
    loops = [Loop(DATA + number) for number in range(6)]
    assert [loop.run(1) for loop in loops[:3]] == ["UD"] * 3
    assert all(loop.run(1).endswith("D") for loop in loops[3:])
    assert loops[-1].run(1) == "D"
    assert "U" in loops[0].run(1)
    for loop in loops:
        loop.check()

    pinned = [vcl.asarray(DATA + number, device=DEVICE) for number in range(6)]
    for number, x in enumerate(pinned):
        assert trace(lambda x=x: vcl.compute(step(x))).endswith("D")
        np.testing.assert_array_equal(np.asarray(x), DATA + number)

    too_large = Loop(np.tile(DATA, 3))
    assert too_large.run(3) == "HHH"
    too_large.check()


@isolated
def test_a_sort_is_weighed_against_numpys():
    invent_prices(compile=2.5)
    x = vcl.asarray(DATA)
    workers = []
    for _ in range(8):
        with vcl.profile() as profile:
            np.testing.assert_array_equal(np.asarray(vcl.sort(x)), np.sort(DATA))
        _core.await_background()
        workers += [task.worker for task in profile.tasks if task.kind == "sort"]
    assert workers[0] == "numpy" and workers[-1] == "generated", workers


@isolated
def test_a_forked_child_has_what_auto_moved_and_goes_on_with_the_host():
    compile_ahead(step)
    invent_prices()
    loop = Loop()
    assert loop.run(2) == "UDD"
    vcl.compute(vcl.exp(vcl.asarray(DATA)))  # Sets the background thread to work.
    child = os.fork()
    if child == 0:
        assert loop.run(2) == "HH"
        loop.check()
        sys.exit(0)
    assert os.waitpid(child, 0)[1] == 0
    assert loop.run(1) == "D"
    loop.check()


@isolated
def test_exit_is_clean_while_the_driver_starts():
    invent_prices()
    assert float(step(vcl.asarray(DATA))[0]) == 1


@isolated
def test_exit_is_clean_while_kernels_compile():
    vcl.devices()
    invent_prices()
    for function in (vcl.exp, vcl.sin, vcl.tanh):
        vcl.compute(function(vcl.asarray(DATA)))
    assert "OpenCL" in Path("/proc/self/maps").read_text()
