"""A device refuses a call, fails after accepting one, or is lost. Nothing may read garbage."""

import itertools
import warnings

import numpy as np
import pytest

import pyvcl as vcl
from faulty_driver import SEPARATE, SHARED, configure, installed, loaded
from pyvcl import _core
from support import LARGE, assert_same, isolated

from .tools import DEVICE, live_objects, make_auto_prefer_the_device, until_on_the_device

DATA = (np.arange(LARGE) % 7).astype("float32")


def computed(x):
    vcl.compute(x)
    return x


def add(xp, x):
    return x + 1


def donate(xp, x):
    """The result takes over the memory of an operand that nothing else holds."""
    holder = [x + 1]
    if xp is vcl:
        vcl.compute(holder[0])
    return holder.pop() + 1


def update_part(xp, x):
    x[5:] += 1
    return x


def update_in_two_launches(xp, x):
    x[2:] += xp.concat(
        [xp.ones(50_000, dtype="float32"), xp.full(LARGE - 50_002, 2, dtype="float32")]
    )
    return x


def update_shared_memory(xp, x):
    outside = np.array(x)
    shared = xp.asarray(outside, copy=False, device=x.device)
    shared += x
    return outside


def update_an_argument(xp, x):
    argument = np.array(x).copy()  # NumPy writes to part of memory that it does not own.
    with vcl.use(device=None if xp is np else x.device):
        (update_part if xp is np else vcl.accelerate(update_part))(xp, argument)
    return argument


def total(xp, x):
    return x.sum()


PROGRAMS = [
    add,
    donate,
    update_part,
    update_in_two_launches,
    update_shared_memory,
    update_an_argument,
    total,
]


def with_each_call_failing(make_input, program):
    """Yields the input, and the result or the error, as each call to the driver fails in turn."""
    for nth in itertools.count(1):
        x = make_input()
        configure(fail="any", nth=nth)
        try:
            outcome = np.asarray(program(vcl, x))
        except (vcl.DeviceError, MemoryError) as error:
            outcome = str(error)
        has_failed = loaded().faulty_driver_failures() > 0
        configure(fail="")
        yield x, outcome
        if not has_failed:
            assert nth > 2, "it did not use the device"
            return


def contents(x):
    try:
        return np.asarray(x)
    except vcl.DeviceError as error:
        assert "lost" in str(error)
        return None


@installed(shared=SHARED, separate=SEPARATE)
@isolated(timeout=180)
def test_pinned_work_raises_leaves_its_input_whole_and_works_next_time(driver):
    before = live_objects()
    for program in PROGRAMS:
        after = DATA.copy()
        expected = program(np, after)
        errors = 0
        for x, outcome in with_each_call_failing(lambda: vcl.asarray(DATA, device=DEVICE), program):
            errors += isinstance(outcome, str)
            if not isinstance(outcome, str):
                assert_same(outcome, expected, note=program.__name__)
            left = contents(x)
            if left is None:
                assert not np.array_equal(after, DATA), f"{program.__name__} lost a mere input"
            else:
                assert np.array_equal(left, DATA) or np.array_equal(left, after), program.__name__
        assert errors > 0
    del x, left, outcome
    assert live_objects() == before
    assert _core.opencl_counters(DEVICE)["live_bytes"] == 0


@installed(shared=SHARED, separate=SEPARATE)
@isolated(timeout=180)
def test_auto_is_right_or_raises_whichever_call_fails(driver):
    def make_input():
        make_auto_prefer_the_device()  # It forgives the last failure.
        return vcl.asarray(DATA)

    with warnings.catch_warnings(record=True, action="always") as caught:
        for program in PROGRAMS:
            expected = program(np, DATA.copy())
            for _ in range(4):
                np.asarray(program(vcl, make_input()))
                _core.await_background()
            for _, outcome in with_each_call_failing(make_input, program):
                if not isinstance(outcome, str):
                    assert_same(outcome, expected, note=program.__name__)
    assert [warning.category for warning in caught] == [RuntimeWarning]


@pytest.mark.parametrize("program", [add, donate, update_part])
@installed(separate=SEPARATE)
@isolated
def test_auto_gives_a_launch_that_is_refused_to_the_host(program, driver):
    make_auto_prefer_the_device()
    kept = vcl.asarray(DATA)
    until_on_the_device(lambda: (computed(kept + 1), computed(program(vcl, kept))))
    source = vcl.asarray(DATA - 1)
    x = computed(source + 1)
    configure(fail="EnqueueNDRangeKernel", times=10**9, nth=2 if program is donate else 1)
    with pytest.warns(RuntimeWarning, match="opencl:0 failed.*launch a kernel") as caught:
        assert_same(program(vcl, x), program(np, DATA.copy()))
        assert_same(program(vcl, vcl.asarray(DATA)), program(np, DATA.copy()))
    assert len(caught) == 1


def add_into_numpy(x):
    return np.asarray(x + 1)


def add_into_empty(x):
    result = vcl.empty(LARGE + 1, dtype="float32")
    result[1:] = x + 1
    return result[1:]


@pytest.mark.parametrize("program", [add_into_numpy, add_into_empty])
@installed(separate=SEPARATE)
@isolated
def test_auto_fills_new_memory_on_the_host_once_the_device_is_lost(program, driver):
    make_auto_prefer_the_device()
    x = vcl.asarray(DATA)
    until_on_the_device(lambda: program(x))
    configure(lost=1)
    with pytest.warns(RuntimeWarning, match="opencl:0 failed"):
        assert_same(program(x), DATA + 1)


def assign_product(xp, a, c):
    xp.matmul(a, a, out=c)


def accumulate_product(xp, a, c):
    c += a @ a


def accumulate_into_part(xp, a, c):
    c[1:] += a[1:] @ a


def multiply_in_place(xp, a, c):
    c @= a


@installed(separate=SEPARATE)
@isolated(timeout=180)
def test_a_product_under_auto_is_right_or_raises_whichever_call_fails(driver):
    """A refused launch never raises, and the product is never added twice."""
    left, start = np.random.default_rng(0).integers(0, 3, (2, 160, 160)).astype("float32")

    def make_input():
        """The device holds the only copy of one factor, which would be dear to fetch."""
        make_auto_prefer_the_device()
        _core.prices(0, {"memory": 1e-3})
        _core.prices(1, {"download": 1e-7})
        return computed(vcl.asarray(left - 1) + 1), vcl.asarray(start)

    warnings.simplefilter("ignore")
    for update in (assign_product, accumulate_product, accumulate_into_part, multiply_in_place):

        def program(xp, operands, update=update):
            update(xp, *operands)
            return computed(operands[1]) if xp is vcl else operands[1]

        expected = program(np, (left, start.copy()))
        until_on_the_device(lambda program=program: program(vcl, make_input()))
        for (_, target), outcome in with_each_call_failing(make_input, program):
            if isinstance(outcome, str):
                outcome = contents(target)
                if outcome is None or np.array_equal(outcome, start):
                    continue
            assert_same(outcome, expected, note=update.__name__)
        operands = make_input()
        configure(fail="EnqueueNDRangeKernel", nth=1, times=10**9)
        assert_same(program(vcl, operands), expected, note=update.__name__)
        assert loaded().faulty_driver_failures() > 0, update.__name__
        configure(fail="", times=1)


@installed(separate=SEPARATE)
@isolated
def test_an_update_that_fails_half_way_is_redone_from_the_hosts_copy_or_raises(driver):
    make_auto_prefer_the_device()
    until_on_the_device(lambda: vcl.compute(update_in_two_launches(vcl, vcl.asarray(DATA))))
    only_there = computed(vcl.asarray(DATA, device=DEVICE))
    configure(fail="EnqueueNDRangeKernel", nth=2)
    with pytest.warns(RuntimeWarning):
        result = update_in_two_launches(vcl, vcl.asarray(DATA))
    assert_same(result, update_in_two_launches(np, DATA.copy()))
    configure(fail="EnqueueNDRangeKernel", nth=2)
    with pytest.raises(vcl.DeviceError, match="the array that it was overwriting is lost"):
        update_in_two_launches(vcl, only_there)
    with pytest.raises(vcl.DeviceError, match="part-way through the 'add'"):
        np.asarray(only_there)
    only_there[:] = 5
    assert float(only_there[3]) == 5


@installed(separate=SEPARATE)
@isolated
def test_a_build_that_fails(driver):
    make_auto_prefer_the_device()
    configure(fail="BuildProgram", error=-11, times=10**9)
    with pytest.warns(RuntimeWarning, match="could not compile") as caught:
        for step in range(6):
            assert_same(vcl.asarray(DATA) + step, DATA + step)
            assert_same(vcl.asarray(DATA) * step, DATA * step)
            _core.await_background()
    assert len(caught) == 1
    pending = vcl.asarray(DATA, device=DEVICE) + 1
    with pytest.raises(vcl.CompileError):
        vcl.compute(pending)
    configure(fail="")
    assert_same(pending, DATA + 1)


@pytest.mark.parametrize("wait", [vcl.compute, np.asarray, np.max], ids=["compute", "read", "max"])
@installed(separate=SEPARATE)
@isolated
def test_a_late_failure_names_its_operation_and_takes_only_its_dependants(wait, driver):
    x = vcl.asarray(DATA, device=DEVICE)
    sound = computed(x + 1)
    target = computed(x + 1)
    configure(drop_kernels=1)
    target[5:] *= 3
    dependant = vcl.zeros(LARGE, dtype="float32", device=DEVICE)
    dependant[5:] = target[5:] + 1
    with pytest.raises(vcl.DeviceError, match=r"CL_OUT_OF_RESOURCES.*queued.*'multiply'"):
        float(np.asarray(wait(dependant)).flat[0])
    for read in (np.asarray, lambda y: float(y[9]), lambda y: float(y.sum()), np.from_dlpack):
        with pytest.raises(vcl.DeviceError, match=r"lost.*'multiply'"):
            read(target)
        with pytest.raises(vcl.DeviceError, match=r"lost.*'add'"):
            read(dependant)
    assert_same([x, sound, sound + 1], [DATA, DATA + 1, DATA + 2])


@installed(small=SEPARATE | {"memory": 4 * DATA.nbytes})
@isolated
def test_a_lost_array_makes_way_without_troubling_other_work(driver):
    x = vcl.asarray(DATA, device=DEVICE)
    configure(drop_kernels=1)
    lost = x + 1
    with pytest.raises(vcl.DeviceError):
        vcl.compute(lost)
    assert_same([computed(x + 1) for _ in range(5)], [DATA + 1] * 5)
    assert contents(lost) is None


@installed(separate=SEPARATE)
@isolated
def test_a_lost_device_takes_only_what_it_alone_held(driver):
    make_auto_prefer_the_device()
    also_here = vcl.asarray(DATA)
    until_on_the_device(lambda: vcl.compute(also_here + 1))
    only_there = computed(also_here + 1)
    configure(lost=1)
    with pytest.warns(RuntimeWarning, match="opencl:0 failed"):
        assert_same(also_here + 1, DATA + 1)
    for read in (np.asarray, repr, lambda y: float(y[0]), lambda y: np.asarray(y + 1)):
        with pytest.raises(vcl.DeviceError, match="opencl:0"):
            read(only_there)
    with pytest.raises(vcl.DeviceError):
        vcl.compute(vcl.asarray(DATA, device=DEVICE) + 1)
    del only_there
    assert_same(also_here.sum(), DATA.sum())


@isolated
def test_an_index_out_of_range_raises_and_touches_nothing(separate_memory):
    x = vcl.asarray(DATA, device=DEVICE)
    for bad in (LARGE, -LARGE - 1, 2**62):
        indices = vcl.asarray(np.append(np.arange(9999), bad), device=DEVICE)
        with pytest.raises(IndexError, match="out of bounds"):
            np.asarray(x[indices])
        with pytest.raises(IndexError, match="out of bounds"):
            x[indices] = -1
    assert_same(x, DATA)


@installed(one_core={"kind": "gpu", "group_size": 4, "local_bytes": 256})
@isolated(env={"POCL_MAX_PTHREAD_COUNT": 1, "POCL_CPU_MAX_CU_COUNT": 1})
def test_a_large_scan_finishes_where_groups_run_one_at_a_time(driver):
    data = np.ones(3_000_000, "float32")
    assert_same(vcl.cumsum(vcl.asarray(data, device=DEVICE)), np.cumsum(data))


@installed(shared=SHARED, separate=SEPARATE)
@isolated
def test_a_late_failure_of_the_users_own_kernel_names_it(driver):
    kernel = vcl.Kernel(
        "kernel void triple(global float *x) { x[get_global_id(0)] *= 3; }", "triple"
    )
    x, y = (vcl.asarray(DATA[:5000], device=DEVICE) for _ in range(2))
    configure(drop_kernels=1)
    kernel(x, size=5000)
    with pytest.raises(vcl.DeviceError, match="the work queued was 'triple'"):
        np.asarray(x)
    with pytest.raises(vcl.DeviceError, match=r"lost.*'triple'"):
        kernel(x, size=5000)
    kernel(y, size=5000)
    assert_same(y, 3 * DATA[:5000])
