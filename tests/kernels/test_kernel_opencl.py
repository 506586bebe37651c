"""Kernel: ranges, address spaces, the choice of device, errors and the cache."""

import functools

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from pyvcl._kernels import recursion
from support import assert_same, run_python

SOURCE = r"""
__kernel void visit(__global int *counts, int width, int height) {
    atomic_inc(counts + (get_global_id(2) * height + get_global_id(1)) * width + get_global_id(0));
}
__kernel void lookup(__global float *out, __constant float *table, __global const half *halves) {
    out[get_global_id(0)] = table[get_global_id(0)] + vload_half(get_global_id(0), halves);
}
__kernel void turn(__global float2 *z, float2 w, __global const float3 *points, int3 pick) {
    size_t i = get_global_id(0);
    z[i] = (float2)(z[i].x * w.x - z[i].y * w.y, z[i].x * w.y + z[i].y * w.x);
    z[i].x += dot(points[i], convert_float3(pick));
}
typedef __global const int *input;
__kernel void fixed(__global int *const out, input in) { out[0] = in[0]; }
__kernel void lines(image1d_t line) {}
"""
GROUPS = r"""
__kernel void sums(__global int *out, __global const int *in, __local int *scratch) {
    scratch[get_local_id(0)] = in[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    int total = 0;
    for (int i = 0; i < get_local_size(0); i++)
        total += scratch[i];
    if (get_local_id(0) == 0)
        out[get_group_id(0)] = total;
}
__kernel __attribute__((reqd_work_group_size(8, 2, 1))) void shaped(__global int *out) {
    out[get_global_id(1) * get_global_size(0) + get_global_id(0)] = get_local_id(0);
}
__kernel void sizes(__global int *out) { out[get_global_id(0)] = get_global_size(0); }
__kernel void casts(__global float *x) { ((__global float8 *)x)[get_global_id(0)] *= 2; }
"""
ONE = "__kernel void one(__global int *x) { x[get_global_id(0)] = 1; }"


@functools.cache
def kernel(name):
    return vcl.Kernel(SOURCE if f"void {name}(" in SOURCE else GROUPS, name)


@pytest.fixture
def forced(opencl):
    """Kernels go to each OpenCL device in turn."""
    return functools.partial(lambda name, *a, **k: kernel(name)(*a, device=opencl, **k))


@pytest.mark.parametrize("size", [(5, 3), (263, 7), (3, 1009), (2, 3, 331), (7, 0, 2)], ids=str)
def test_exactly_size_items_run_in_every_dimension(forced, size):
    padded = (*(length + 2 for length in size), 3)[:3]
    counts, expected = vcl.zeros(padded[::-1], "int32"), np.zeros(padded[::-1], "int32")
    forced("visit", counts, *padded[:2], size=size)
    expected[tuple(slice(length) for length in (*size, 1)[:3][::-1])] = 1
    assert_same(counts, expected)


def test_a_kernel_that_asks_sees_the_whole_range(forced):
    out = vcl.zeros(1031, "int32")
    forced("sizes", out, size=1031)
    assert_same(out, np.full(1031, 1031, "int32"))


def test_local_memory(forced):
    data, out = np.arange(64, dtype="int32"), vcl.empty(4, "int32")
    forced("sums", out, data, 16 * 4, size=64, local=16)
    assert_same(out, data.reshape(4, 16).sum(axis=1, dtype="int32"))
    for scratch, error, message in [
        (data, TypeError, r"'__local int \*scratch', takes the size of the local memory in bytes"),
        (64.0, TypeError, "in bytes"),
        (0, ValueError, "positive"),
        (1 << 40, ValueError, "needs 1099511627.* bytes of local memory, but opencl"),
    ]:
        with pytest.raises(error, match=message):
            forced("sums", out, data, scratch, size=64, local=16)
    for size, local, message in [
        (64, 24, "multiple of local"),
        (64, (8, 1), "differ in their dimensions"),
        (64, 0, "positive"),
        (1 << 20, 1 << 20, "too large"),
        ((1024, 1024), (1024, 1024), "too large"),
    ]:
        with pytest.raises(ValueError, match=message):
            forced("sums", out, data, 64, size=size, local=local)


def test_a_required_group_size(forced):
    out = vcl.zeros((4, 16), "int32")
    forced("shaped", out, size=(16, 4))
    assert_same(out, np.tile(np.arange(8, dtype="int32"), (4, 2)))
    with pytest.raises(ValueError, match=r"reqd_work_group_size\(8, 2, 1\)"):
        forced("shaped", out, size=(16, 4), local=(4, 2))
    with pytest.raises(ValueError, match="multiple of the kernel's reqd_work_group_size"):
        forced("shaped", out, size=(12, 4))


def test_constant_memory_and_halves(forced):
    table, halves = vcl.arange(1 << 20, dtype="float32"), np.float16([0.5, 0.25, 2])
    out = vcl.empty(3, "float32")
    for start in (0, 5):
        forced("lookup", out, table[start : start + 3], halves, size=3)
        assert_same(out, np.arange(start, start + 3, dtype="float32") + halves)
    with pytest.raises(ValueError, match="of constant memory"):
        forced("lookup", out, np.empty(1 << 28, "float32"), halves, size=3)
    with pytest.raises(TypeError, match="array of float16, not of float32"):
        forced("lookup", out, table[:3], out, size=3)


def test_vectors_and_complex_numbers(forced):
    z, points = vcl.asarray(np.complex64([1, 2j])), np.arange(8, dtype="float32").reshape(2, 4)
    forced("turn", z, 1j, points, (0, 0, 1), size=2)
    assert_same(z, np.complex64([2 + 1j, 4]))
    forced("turn", z, np.array([2, 0]), points, 1, size=2)
    assert_same(z, np.complex64([7 + 2j, 23]))
    with pytest.raises(TypeError, match="takes 3 numbers, not 4"):
        forced("turn", z, 1j, points, [1, 2, 3, 4], size=2)
    with pytest.raises(ValueError, match="four elements to each vector of three"):
        forced("turn", z, 1j, points[:, :3], 0, size=2)
    with pytest.raises(TypeError, match="not of complex128"):
        forced("turn", z.astype("complex128"), 1j, points, 0, size=2)


def test_a_pointer_can_be_cast_to_a_vector(forced):
    x = np.ones(81, "float32")
    forced("casts", x[1:], size=10)
    assert x.tolist() == [1] + [2] * 80


def test_const_is_that_of_the_elements(forced):
    out, frozen = np.zeros(1, "int32"), np.broadcast_to(np.int32(5), 1)
    forced("fixed", out, frozen, size=1)
    assert out[0] == 5


def test_a_parameter_that_cannot_be_passed(forced):
    with pytest.raises(TypeError, match="cannot be passed: image1d_t line"):
        forced("lines", None, size=1)


def test_printf_is_in_order_with_pythons_output(opencl):
    source = r'__kernel void say(int n) { printf("kernel %d\n", n); }'
    code = f"""
        import os, pyvcl as vcl
        print("before")
        vcl.Kernel({source!r}, "say")(7, size=1, device={opencl!r})
        print("after", flush=True)
        os._exit(0)
    """
    assert run_python(code).stdout == "before\nkernel 7\nafter\n"


def test_compile_errors(opencl):
    broken = "\n__kernel void f(__global int *x) {\n    x[0] = missing;\n}"
    with pytest.raises(vcl.CompileError, match=r":3:\d+:.*missing"):
        vcl.Kernel(broken, "f")(size=1, device=opencl)
    with pytest.raises(vcl.CompileError, match="no __kernel named two; it has one"):
        vcl.Kernel(ONE, "two")(size=1, device=opencl)
    with pytest.raises(vcl.CompileError):
        vcl.Kernel(ONE, "one", options=["-no-such-option"])(size=1, device=opencl)


def test_options_and_a_header_that_changes(opencl, tmp_path):
    source = '#include "value.h"\n__kernel void f(__global int *x) { x[0] = VALUE * TIMES; }'
    out = np.zeros(1, "int32")
    for value in (2, 3):
        (tmp_path / "value.h").write_text(f"#define VALUE {value}\n")
        vcl.Kernel(source, "f", options=[f"-I{tmp_path}", "-DTIMES=5"])(out, size=1, device=opencl)
        assert out[0] == 5 * value


@pytest.fixture
def pocl(opencl):
    """For what each driver does in its own way."""
    if "Portable Computing Language" not in _core.opencl_driver(opencl):
        pytest.skip("needs PoCL")
    return opencl


def test_a_macro_with_spaces_in_its_value(pocl):
    source = "__kernel void f(__global T *x) { x[0] = N; }"
    for options in ('-DT="unsigned int" -DN="5 - 2"', ["-DT=uint -DN=3"]):
        out = np.zeros(1, "uint32")
        vcl.Kernel(source, "f", options=options)(out, size=1, device=pocl)
        assert out[0] == 3
    with pytest.raises(TypeError, match="options must be a str or a sequence of them, not None"):
        vcl.Kernel(source, "f", options=None)


def test_rows_and_atomics_have_an_element_type(pocl):
    source = """__kernel void f(__global atomic_int *out, __global const float rows[][2]) {
        atomic_init(out, (int)rows[1][0]);
    }"""
    f = functools.partial(vcl.Kernel(source, "f", options="-cl-std=CL3.0"), size=1, device=pocl)
    out, rows = np.zeros(1, "int32"), np.float32([[0, 1], [2, 3]])
    f(out, rows)
    assert out[0] == 2
    with pytest.raises(TypeError, match="of int32, not of float32"):
        f(rows, rows)
    with pytest.raises(TypeError, match="of float32, not of int32"):
        f(out, out)


def test_recursion_is_refused_before_it_can_crash_the_compiler(pocl):
    source = """
        int b(int), c(int);
        int a(int n) { return n < 2 ? n : b(n - 1) + b(n - 2); }
        int b(int n) { return c(n); }
        int c(int n) { return a(n); }
        __kernel void f(__global int *x) { x[0] = a(x[0]); }
    """
    with pytest.raises(vcl.CompileError, match=r"forbids recursion, but .*a calls b"):
        vcl.Kernel(source, "f")(np.int32([9]), size=1, device=pocl)


@pytest.mark.parametrize(
    "source",
    [
        "int f(int n) {\n#ifdef DEEP\n return f(n - 1);\n#endif\n return n; }",
        "#define CALL \\\n int f(int n) { return f(n); }\n",
        "#define f(n) g(n)\nint f(int n) { return f(n); }",
        "__attribute__((overloadable)) int f(int2 n) { return f(n.x); }",
        'int f(int f) { printf("f(1)"); return f; }',
    ],
)
def test_what_only_looks_like_recursion(source):
    assert not recursion.find(source)


def where(kernel, x, **keywords):
    with vcl.profile() as profile:
        kernel(x, size=x.size, **keywords)
    assert_same(x, np.ones(x.size, "int32"))
    return next(task.device for task in profile.tasks if task.kind == "kernel")


def test_the_choice_of_device(opencl):
    one, best = vcl.Kernel(ONE, "one"), _core.resolve_device("opencl")
    zeros = functools.partial(vcl.asarray, np.zeros(5, "int32"))
    assert where(one, zeros()) == where(one, zeros(device="host")) == best
    assert where(one, zeros(), device=opencl) == where(one, zeros(device=opencl)) == opencl
    with vcl.use(device=opencl):
        assert where(one, zeros()) == opencl
    with vcl.use(device="host"):
        assert where(one, zeros()) == best
    with pytest.raises(vcl.DeviceError, match="cannot run on the host"):
        one(zeros(), size=5, device="host")
    with pytest.raises(ValueError, match="pinned to different devices"):
        kernel("fixed")(zeros(device="host"), zeros(device=opencl), size=1)


def test_requires(opencl):
    devices = vcl.devices()[1:]
    extension = next(device for device in devices if device == opencl).extensions[-1]
    chosen = where(vcl.Kernel(ONE, "one", requires=[extension]), np.zeros(5, "int32"))
    assert extension in next(device for device in devices if device == chosen).extensions
    impossible = vcl.Kernel(ONE, "one", requires=["cl_acme_a", extension[:-1]])
    with pytest.raises(vcl.DeviceError) as raised:
        impossible(size=1)
    for device in devices:
        assert f"{device.id} ({device.name}) lacks cl_acme_a, {extension[:-1]}" in str(raised.value)
    with pytest.raises(vcl.DeviceError, match=f"cannot run on {opencl}: .* lacks cl_acme_a"):
        impossible(size=1, device=opencl)


def test_inline_ptx():
    if not any("cl_nv_device_attribute_query" in device.extensions for device in vcl.devices()):
        pytest.skip("needs an NVIDIA GPU")
    source = """__kernel void bits(__global uint *x) {
        uint i = get_global_id(0);
        asm("brev.b32 %0, %1;" : "=r"(x[i]) : "r"(i));
    }"""
    x = vcl.empty(5003, "uint32")
    vcl.Kernel(source, "bits", requires=["cl_nv_device_attribute_query"])(x, size=x.size)
    assert x.tolist() == [int(f"{i:032b}"[::-1], 2) for i in range(x.size)]


@pytest.mark.parametrize("n", [37, 100_003])
def test_a_loop_takes_one_buffer(opencl, n):
    x, before = vcl.zeros(n, "int32"), _core.opencl_counters(opencl)["takes"]
    for _ in range(300):
        kernel("visit")(x, 0, 0, size=37, device=opencl)
    assert _core.opencl_counters(opencl)["takes"] - before == 1
    assert_same(x, np.where(np.arange(n) < 37, np.int32(300), 0))


def test_a_cpu_device_seldom_copies_a_large_array_that_the_host_uses_too(opencl):
    x, before = vcl.zeros(100_003, "int32"), _core.opencl_counters(opencl)["takes"]
    for step in range(1, 200):
        kernel("visit")(x, 0, 0, size=37, device=opencl)
        assert np.asarray(x)[36] == step
    assert _core.opencl_counters(opencl)["takes"] - before <= 4


def test_work_around_a_kernel_stays_on_its_device(separate_memory):
    if not separate_memory and "cl_khr_fp64" not in vcl.Device("opencl:0").extensions:
        pytest.skip("work is drawn only to a device that can do all of it")
    code = f"""
        import numpy as np, pyvcl as vcl
        one, x = vcl.Kernel({ONE!r}, "one"), vcl.zeros(1 << 22, "int32")
        with vcl.profile() as profile:
            one(x, size=8, device="opencl:0")
            one(x[101:], size=8, device="opencl:0")
            one(x[200:300:2], size=8, device="opencl:0")
        assert all(t.device == "opencl:0" and t.kind != "transfer" for t in profile.tasks), profile
        ones = [*range(8), *range(101, 109), *range(200, 216, 2)]
        assert np.flatnonzero(np.asarray(x)).tolist() == ones
    """
    run_python(code, env=separate_memory)


def test_the_kernels_of_a_source_can_be_listed(opencl):
    with vcl.use(device=opencl):
        assert sorted(vcl.Kernel._defined_in(GROUPS)) == ["casts", "shaped", "sizes", "sums"]


def test_a_kernel_from_the_cache_knows_its_signature(opencl, tmp_path):
    code = f"""
        import numpy as np, pytest, pyvcl as vcl
        vcl._core.set_opencl_parameters({opencl!r}, {{"cache.kib": 10_000}}, False)
        one, x = vcl.Kernel({ONE!r}, "one"), np.zeros(5, "int32")
        with vcl.use(device={opencl!r}), vcl.profile() as profile:
            one(x, size=5)
            with pytest.raises(TypeError, match="int32, not of float64"):
                one(np.zeros(5), size=5)
        print(any(task.compiled for task in profile.tasks), x.sum())
    """

    def output():
        return run_python(code, env={"PYVCL_CACHE_DIR": tmp_path}).stdout

    assert [output(), output()] == ["True 5\n", "False 5\n"]
    for entry in (tmp_path / "kernels").iterdir():
        if b"\nparameters\n" in entry.read_bytes():
            entry.unlink()
    assert output() == "True 5\n"


def test_a_forked_child_keeps_the_results_and_is_told_to_spawn(opencl):
    run_python(f"""
        import os, pytest, pyvcl as vcl
        one, x = vcl.Kernel({ONE!r}, "one"), vcl.zeros(5, "int32")
        one(x, size=5)
        if (child := os.fork()) == 0:
            assert x.sum() == 5
            with pytest.raises(vcl.DeviceError, match="spawn"):
                one(x, size=5)
            del one
            os._exit(0)
        assert os.waitpid(child, 0)[1] == 0
    """)


def test_without_a_driver(tmp_path):
    code = f"""
        import pickle, pytest, pyvcl as vcl
        one = pickle.loads(pickle.dumps(vcl.Kernel({ONE!r}, "one")))
        with pytest.raises(vcl.DeviceError, match="one needs an OpenCL device: .*install"):
            one(vcl.zeros(5, "int32"), size=5)
    """
    run_python(code, env={"OCL_ICD_VENDORS": tmp_path, "OCL_ICD_FILENAMES": None})


def test_a_full_device_makes_room(faulty):
    code = f"""
        import pytest, pyvcl as vcl
        one = vcl.Kernel({ONE!r}, "one")
        arrays = [vcl.empty(1 << 18, "int32") for _ in range(12)]
        for x in arrays:
            one(x, size=x.size)
        assert all(x.sum() == x.size for x in arrays)
        with pytest.raises(MemoryError):
            one(vcl.empty(1 << 22, "int32"), size=1)
    """
    run_python(code, env=faulty(separate_memory=1, memory=8 << 20))


@pytest.mark.parametrize("own_memory", [0, 1])
def test_a_device_that_fails(faulty, own_memory):
    code = f"""
        import faulty_driver, numpy as np, pytest, pyvcl as vcl
        one = vcl.Kernel({ONE!r}, "one")
        x, foreign = vcl.zeros(1031, "int32"), np.zeros(1031, "int32")

        # A launch that is refused, first or second, leaves the host's copy as it was.
        one(vcl.zeros(1031, "int32"), size=1031)
        for nth in (1, 2):
            faulty_driver.configure(fail="EnqueueNDRangeKernel", nth=nth)
            with pytest.raises(vcl.DeviceError, match="could not launch"):
                one(x, size=1031)
            assert not np.asarray(x).any()

        # One that fails in the queue is reported, and its output is never believed.
        vcl.compute(x)
        faulty_driver.configure(drop_kernels=1)
        one(x, size=8)
        for use in (lambda: vcl.compute(x), lambda: np.asarray(x), lambda: one(x, size=8)):
            with pytest.raises(vcl.DeviceError, match="'one'"):
                use()
        faulty_driver.configure(drop_kernels=1)
        with pytest.raises(vcl.DeviceError):
            one(foreign, size=8)
        one(foreign, size=4)
        assert foreign.sum() == 4
    """
    run_python(code, env=faulty(separate_memory=own_memory))


def test_ctrl_c_ends_the_wait_for_a_queued_kernel(faulty):
    code = f"""
        import faulty_driver, os, signal, threading, pytest, pyvcl as vcl
        signal.signal(signal.SIGINT, signal.default_int_handler)
        one, x = vcl.Kernel({ONE!r}, "one"), vcl.zeros(8, "int32")
        one(x, size=1)
        vcl.compute(x)
        faulty_driver.configure(stall=1)
        one(x, size=2)
        with pytest.raises(KeyboardInterrupt):
            threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT)).start()
            vcl.compute(x)
        faulty_driver.configure(stall=0)
        assert x.sum() == 2
    """
    run_python(code, env=faulty())
