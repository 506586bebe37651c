"""What both kinds of kernel do with arrays and scalars: one list of cases, run on each."""

import functools
import gc
import pickle
import threading

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import INTEGERS, assert_same, need_program, run_python

# In the dialect of the macros below, which is both OpenCL C and C.
BODIES = """
typedef float real;
typedef struct { int count; float weight; long tag; } record;
KERNEL(scale, G real *out, G const real *in, real factor) EACH(out[i] = factor * in[i];)
KERNEL(mirror, G int *out, G const int *in, long n) EACH(out[i] = in[n - 1 - i];)
KERNEL(add, G int *out, G const int *a, G const int *b) EACH(out[i] = a[i] + b[i];)
KERNEL(both, G int *a, G int *b) EACH(a[i] += 1; b[i] *= 2;)
KERNEL(count, G int *counts) EACH(counts[i] += 1;)
KERNEL(vectors, G int4 *out, G const int4 *in) EACH(out[i] += in[i] * 3;)
KERNEL(flags, G uchar *out, G const uchar *in) EACH(out[i] = in[i] ? 0 : 200;)
KERNEL(records, G record *all, record step)
    EACH(all[i].count += step.count; all[i].weight *= step.weight; all[i].tag = step.tag + i;)
KERNEL(integers, G long *out, signed char a, short b, int c, long d,
       uchar e, ushort f, uint g, ulong h)
    EACH(out[0] = a; out[1] = b; out[2] = c; out[3] = d;
         out[4] = e; out[5] = f; out[6] = g; out[7] = h;)
"""
# Apart, so that the rest build on a device without float64.
REALS = "KERNEL(reals, G double *out, float a, double b) EACH(out[0] = a; out[1] = b;)"
OPENCL = """
#define G __global
#define KERNEL(name, ...) __kernel void name(__VA_ARGS__)
#define EACH(...) { size_t i = get_global_id(0); __VA_ARGS__ }
"""
C = """
typedef uint8_t uchar; typedef uint16_t ushort; typedef uint32_t uint; typedef uint64_t ulong;
typedef int int4 __attribute__((vector_size(16)));
#define G
#define KERNEL(name, ...) void name(int64_t begin, int64_t end, __VA_ARGS__)
#define EACH(...) { for (int64_t i = begin; i < end; i++) { __VA_ARGS__ } }
"""
RECORD = np.dtype([("count", "i4"), ("weight", "f4"), ("tag", "i8")], align=True)
# On a CPU device, the first is queued in a buffer and the second is used in place.
SIZES = [37, 100_003]


@functools.cache
def built(on_host, name):
    bodies = REALS if name == "reals" else BODIES
    return vcl.HostKernel(C + bodies, name) if on_host else vcl.Kernel(OPENCL + bodies, name)


@pytest.fixture
def run(device):
    """Calls a kernel by name on the device. The work around it is left to `auto`."""

    def call(name, *args, size):
        where = {} if device == "host" else {"device": device}
        return built(device == "host", name)(*args, size=size, **where)

    if device == "host":
        need_program("cc")
    with vcl.use(device="auto"):
        yield call


def ints(n):
    return np.arange(n, dtype="int32")


@pytest.mark.parametrize("n", SIZES)
def test_pending_inputs_and_outputs(run, n):
    x, out = vcl.asarray(ints(n)), vcl.ones(n + 2, "int32") * 7
    run("add", out, x * 2, x + 1, size=n)
    assert_same(out, np.append(ints(n) * 3 + 1, np.int32([7, 7])))


@pytest.mark.parametrize("n", SIZES)
def test_the_write_is_ordered_with_pending_work(run, n):
    x = vcl.asarray(ints(n))
    before, total, view = x * 2, x.sum(), x[1:]
    assert _core.is_pending(before) == (n > 2048)
    run("count", x, size=n)
    after = x * 2
    x[0] = 50
    run("count", x, size=n)
    assert_same([before, total, after], [ints(n) * 2, ints(n).sum(), (ints(n) + 1) * 2])
    assert_same(view, ints(n)[1:] + 2)
    assert int(x[0]) == 51


def test_an_input_can_be_changed_straight_after_the_call(run):
    x, outs = vcl.asarray(ints(37)), [vcl.empty(37, "int32") for _ in range(20)]
    for out in outs:
        run("add", out, x, x, size=37)
        x += 1
    assert_same(outs, [2 * (ints(37) + step) for step in range(20)])


def test_a_mask_that_a_kernel_changes_selects_afresh(run):
    x, mask = vcl.arange(5000), vcl.asarray(ints(5000) < 10)
    assert x[mask].size == 10
    run("flags", mask, mask, size=5000)
    assert x[mask].size == 4990


VIEWS = {
    "offset": lambda a: a[3:],
    "middle": lambda a: a[1:2, 5:-2],
    "columns": lambda a: a[:, 1::3],
    "reversed": lambda a: a[::-1, ::-1],
    "transposed": lambda a: a.T,
    "element": lambda a: a[2, 3, ...],
}


@pytest.mark.parametrize("xp", [vcl, np], ids=["pyvcl", "numpy"])
@pytest.mark.parametrize("width", [13, 20_011])
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
def test_views_are_seen_in_c_order(run, xp, width, view):
    data = ints(7 * width).reshape(7, width)
    source, target, expected = xp.asarray(data), xp.asarray(-data), -data
    n = view(data).size
    run("mirror", view(target), view(source), n, size=n)
    view(expected)[...] = view(data).ravel()[::-1].reshape(view(data).shape)
    assert_same([target, source], [expected, data])


@pytest.mark.parametrize("xp", [vcl, np], ids=["pyvcl", "numpy"])
@pytest.mark.parametrize("n", [8, 30_000])
@pytest.mark.parametrize("offset", [0, 1, 2, 4])
def test_a_vector_pointer_over_a_misaligned_view(run, xp, n, offset):
    source, target = xp.asarray(ints(4 * n + 8)), xp.ones(4 * n + 8, "int32")
    run("vectors", target[offset : offset + 4 * n], source[3 : 3 + 4 * n], size=n)
    expected = np.ones(4 * n + 8, "int32")
    expected[offset : offset + 4 * n] += 3 * ints(4 * n + 8)[3 : 3 + 4 * n]
    assert_same(target, expected)


@pytest.mark.parametrize("xp", [vcl, np], ids=["pyvcl", "numpy"])
@pytest.mark.parametrize("n", SIZES)
def test_what_is_read_is_as_it_was_before_the_call(run, xp, n):
    x = xp.asarray(ints(n))
    run("mirror", x, x, n, size=n)
    expected = ints(n)[::-1].copy()
    assert_same(x, expected)
    run("add", x[1:-1], x[:-2], x[2:], size=n - 2)
    expected[1:-1] = expected[:-2] + expected[2:]
    assert_same(x, expected)
    out = xp.empty(n - 1, "int32")
    run("add", out, x[1:], x[:-1], size=n - 1)
    assert_same(out, expected[1:] + expected[:-1])


@pytest.mark.parametrize("xp", [vcl, np], ids=["pyvcl", "numpy"])
@pytest.mark.parametrize("n", [36, 100_002])
def test_two_written_pointers(run, xp, n):
    x, expected = xp.asarray(ints(n)), ints(n)
    for part in (np.s_[:], np.s_[3:], np.s_[::2]):
        run("both", x[part], x[part], size=expected[part].size)
        expected[part] = (expected[part] + 1) * 2
    for a, b in ((np.s_[: n // 2], np.s_[n // 2 :]), (np.s_[::2], np.s_[1::2])):
        run("both", x[a], x[b], size=n // 2)
        expected[a] += 1
        expected[b] *= 2
    with pytest.raises(ValueError, match="both 'a' and 'b', and they overlap"):
        run("both", x[1:], x[:-1], size=n - 1)
    assert_same(x, expected)


def test_arrays_that_cannot_be_written(run):
    frozen = ints(8)
    frozen.flags.writeable = False
    stretched = vcl.broadcast_to(vcl.asarray(ints(1)), (8,))
    for array in (frozen, stretched, vcl.asarray(ints(8)).max()):
        with pytest.raises(ValueError, match=r"may write '.*counts', but the array is"):
            run("count", array, size=1)
    windows = np.lib.stride_tricks.as_strided(ints(8), (4, 2), (4, 4))
    with pytest.raises(ValueError, match="repeats elements"):
        run("count", windows, size=8)
    out = vcl.empty(8, "int32")
    run("add", out, frozen, stretched + 5, size=8)
    run("add", out[:1], vcl.asarray(ints(8)).max(), stretched, size=1)
    assert_same(out, np.int32([7, *range(6, 13)]))


def test_numpy_arrays_that_pyvcl_cannot_hold(run):
    swapped = ints(9).astype(">i4")
    unaligned = np.zeros(37, "uint8")[1:].view("int32")
    run("add", unaligned, swapped, swapped, size=9)
    run("count", swapped, size=9)
    assert (unaligned.tolist(), swapped.tolist()) == (list(range(0, 18, 2)), list(range(1, 10)))


def test_a_shared_array_is_written_when_the_call_returns(run):
    x = vcl.asarray(ints(37))
    shared = np.from_dlpack(x)
    run("count", x, size=37)
    assert_same(shared, ints(37) + 1)


@pytest.mark.parametrize("n", SIZES)
def test_inside_accelerate(run, n):
    @vcl.accelerate
    def step(a, b):
        old = a * 2
        b += 1
        run("add", a, a, b, size=n)
        run("count", b[1:], size=n - 1)
        return old, a + b

    a, b = ints(n), np.zeros(n, "int32")
    old, total = step(a, b)
    assert_same([old, a, total], [ints(n) * 2, ints(n) + 1, a + b])
    assert b.tolist() == [1] + [2] * (n - 1)


@pytest.mark.parametrize("xp", [vcl, np], ids=["pyvcl", "numpy"])
def test_bools_stay_zero_or_one(run, xp):
    given = ints(37) % 3 == 0
    out = xp.zeros(37, "bool")
    run("flags", out, xp.asarray(given), size=37)
    assert_same(np.asarray(out).view("uint8"), (~given).view("uint8"))


def test_structs(run):
    table = np.ones(12, RECORD)
    run("records", table[::2], np.array((2, 0.5, 100), RECORD)[()], size=6)
    assert table[::2].tolist() == [(3, 0.5, 100 + i) for i in range(6)]
    assert table[1::2].tolist() == [(1, 1, 1)] * 6
    with pytest.raises(TypeError, match="elements of 16 bytes"):
        run("records", np.ones(3, "i4,f4"), table[0], size=1)
    with pytest.raises(TypeError, match="takes 16 bytes, not 3"):
        run("records", table, b"abc", size=1)
    with pytest.raises(TypeError, match="Python objects"):
        run("records", np.empty(4, object), table[0], size=1)


def test_scalars_are_converted_to_the_declared_type(run):
    out, limits = np.zeros(8, "int64"), [np.iinfo(dtype) for dtype in INTEGERS]
    run("integers", out, *(limit.min for limit in limits), size=1)
    assert out.tolist() == [limit.min for limit in limits]
    run("integers", out, *(limit.max for limit in limits), size=1)
    assert out.tolist() == [limit.max for limit in limits[:-1]] + [-1]
    others = True, np.int64(2), np.array(3), vcl.arange(5).max(), np.True_, np.uint8(6), 7, 8
    run("integers", out, *others, size=1)
    assert out.tolist() == [1, 2, 3, 4, 1, 6, 7, 8]
    for place, limit in enumerate(limits):
        for beyond in (limit.min - 1, limit.max + 1):
            with pytest.raises(OverflowError, match=f"{limit.dtype}, which cannot hold {beyond}"):
                run("integers", out, *[0] * place, beyond, *[0] * (7 - place), size=1)

    out = np.zeros(2)
    for a, b in ((0.1, 0.1), (3, np.float32(0.1)), (-np.inf, np.nan), (vcl.ones(3).sum(), -0.0)):
        run("reals", out, a, b, size=1)
        assert_same(out, np.array([np.float32(float(a)), b], float))
    with pytest.raises(OverflowError, match="float32"):
        run("reals", out, 1e300, 0, size=1)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (lambda x: (x, x), r"scale\(.*real factor\) takes 3 arguments, not 2"),
        (lambda x: (x, x, 1, 1), "takes 3 arguments, not 4"),
        (lambda x: (x, x.astype("f8"), 1), r"2, '.*const real \*in', .* float32, not of float64"),
        (lambda x: (x, np.zeros(4, "f2"), 1), "not of float16"),
        (lambda x: (x, 1.0, 1), "takes an array, not float"),
        (lambda x: (x, None, 1), "takes an array, not NoneType"),
        (lambda x: ([0.0], x, 1), "takes an array, not list"),
        (lambda x: (x, x, x), "argument 3, 'real factor', takes a real number"),
        (lambda x: (x, x, 1j), "takes a real number, not complex"),
        (lambda x: (x, x, "1"), "takes a real number, not str"),
    ],
)
def test_a_call_that_does_not_match_the_signature(run, arguments, message):
    x = vcl.ones(4, "float32")
    with pytest.raises(TypeError, match=message):
        run("scale", *arguments(x), size=4)
    assert_same(x, np.ones(4, "float32"))


def test_a_float_is_not_taken_for_an_integer(run):
    with pytest.raises(TypeError, match="'long n', takes an integer, not float"):
        run("mirror", ints(4), ints(4), 4.0, size=4)


@pytest.mark.parametrize("n", [0, 1, 2, 63, 1024, 1031, 65_536, 100_003])
def test_exactly_size_items_run(run, n):
    counts = vcl.zeros(n + 300, "int32")
    run("count", counts, size=n)
    assert_same(counts, (ints(n + 300) < n).astype("int32"))


def test_empty_arrays_and_bad_sizes(run):
    x = vcl.zeros(4, "int32")
    run("add", x[:0], np.zeros(0, "int32"), x, size=0)
    with pytest.raises(TypeError, match="takes 1 argument"):
        run("count", size=0)
    for size in (-1, (), (1, 1, 1, 1), 2**63 - 1):
        with pytest.raises(ValueError, match="size"):
            run("count", x, size=size)
    for size in (2.0, None, "4"):
        with pytest.raises(TypeError):
            run("count", x, size=size)


def test_pinned_arrays_keep_their_pin(run, device):
    x = vcl.asarray(ints(37), device=device)
    run("count", x, size=37)
    assert x.device == device
    assert_same(x, ints(37) + 1)


def test_profile(device):
    on_host = device == "host"
    kind, prefix = (vcl.HostKernel, C) if on_host else (vcl.Kernel, OPENCL)
    kernel = kind(f"{prefix} KERNEL(noted, G int *x) EACH(x[i] = 9;) // {device}", "noted")
    x = vcl.empty(100, "int32")
    with vcl.profile() as profile:
        kernel(x, size=100)
        kernel(x, size=100)
    tasks = [(t.kind, t.device, t.worker, t.bytes, t.compiled) for t in profile.tasks]
    assert tasks[-2:] == [("kernel", device, "noted", 400, first) for first in (True, False)]
    assert all(task.seconds > 0 for task in profile.tasks)


def test_pickle(device):
    kernel = pickle.loads(pickle.dumps(built(device == "host", "count")))
    x = ints(37)
    kernel(x, size=37)
    assert_same(x, ints(37) + 1)


@pytest.mark.parametrize("n", SIZES)
def test_several_threads(run, n):
    shared, table = vcl.zeros(n, "int32"), vcl.asarray(ints(n))
    results = {}

    def work(number):
        out = vcl.empty(n, "int32")
        for _ in range(25):
            run("count", shared, size=n)
            run("mirror", out, table, n - number, size=n - number)
        results[number] = np.asarray(out)[: n - number]

    threads = [threading.Thread(target=work, args=(number,)) for number in range(4)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert_same(shared, np.full(n, 100, "int32"))
    assert_same([results[k] for k in range(4)], [ints(n - k)[::-1] for k in range(4)])


def test_nothing_leaks_whichever_allocation_fails(run):
    def call():
        x = vcl.asarray(ints(64))
        run("vectors", x[1:33], x[::2], size=8)
        return np.asarray(x)

    expected = call()
    gc.collect()  # Earlier tests leave arrays in cycles.
    before, failures = _core.counters(), 0
    for allowed in range(1000):
        _core.fail_allocation(allowed)
        try:
            result = call()
        except MemoryError:
            result, failures = expected, failures + 1
        finally:
            left = _core.fail_allocation(-1)
        assert_same(result, expected)
        if left >= 0:
            break
    del result
    after = _core.counters()
    assert failures > 0
    assert [after[key] - before[key] for key in ("nodes", "storages")] == [0, 0]


def test_all_of_this_on_a_device_with_its_own_memory(separate_memory):
    if not separate_memory:
        pytest.skip("the other tests have run on a real GPU")
    options = [__file__, "-qx", "--devices=opencl:0", "-pno:cacheprovider", "-knot own_memory"]
    run_python(f"import pytest; exit(pytest.main({options}))", env=separate_memory, timeout=240)
