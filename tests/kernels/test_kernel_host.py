"""HostKernel: the C that it accepts, its compiler, its cache and its threads."""

import os
import platform
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

import pyvcl as vcl
from support import assert_same, need_program, run_python

FILL = """
void fill(int64_t begin, int64_t end, double *out) {
    for (int64_t i = begin; i < end; i++)
        out[i] = VALUE;
}
"""
# Prints whether it took the compiler, and the value.
FILL_ONCE = f"""
import numpy as np, pyvcl as vcl
out = np.zeros(3)
with vcl.profile() as profile:
    vcl.HostKernel({FILL!r}, "fill", options=["-DVALUE=4"])(out, size=3)
print(profile.tasks[0].compiled, out[2])
"""


@pytest.fixture(autouse=True)
def compiler():
    return need_program("cc")


def filled(source, **keywords):
    out = np.zeros(3)
    vcl.HostKernel(source, "fill", **keywords)(out, size=3)
    return out[2]


def test_python_need_not_have_memfd_create(monkeypatch):
    monkeypatch.delattr(os, "memfd_create", raising=False)
    assert filled(FILL, options=["-DVALUE=314"]) == 314


def test_what_opencl_c_forbids(capfd):
    source = r"""
    #include <stdio.h>
    #include <stdlib.h>
    #if defined(__x86_64__)
    #include <emmintrin.h>
    static double root(double x) { return _mm_cvtsd_f64(_mm_sqrt_pd(_mm_set1_pd(x))); }
    static long next(long x) { __asm__("incq %0" : "+r"(x)); return x; }
    #else
    #include <arm_neon.h>
    static double root(double x) { return vgetq_lane_f64(vsqrtq_f64(vdupq_n_f64(x)), 0); }
    static long next(long x) { __asm__("add %0, %0, 1" : "+r"(x)); return x; }
    #endif

    /* Some three megabytes of stack. */
    static long depth(long n) {
        volatile char frame[1000] = {1};
        return n ? depth(n - 1) + frame[0] : 0;
    }

    void step(int64_t begin, int64_t end, double *out) {
        long (*volatile functions[])(long) = {depth, next};
        for (int64_t i = begin; i < end; i++) {
            volatile double *heap = malloc(sizeof *heap);
            *heap = root(i * i) + functions[0](3000) + functions[1](i);
            out[i] = *heap;
            free((void *)heap);
            if (i == 7)
                printf("item %d", (int)i);
        }
    }
    """
    out = np.zeros(200)
    vcl.HostKernel(source, "step")(out, size=200)
    assert_same(out, 2.0 * np.arange(200) + 3001)
    assert capfd.readouterr().out == "item 7"


@pytest.mark.parametrize("program", ["gcc", "clang"])
def test_every_way_to_declare_a_parameter(program, monkeypatch):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    monkeypatch.setenv("CC", program)
    source = """
    #include <complex.h>
    #include <stdbool.h>
    #include <stddef.h>
    typedef const float *input;
    typedef double triple[3];
    enum colour { RED, GREEN };
    #define OUTPUT(type) type *restrict
    void f(int64_t, int64_t, double *, size_t, const int[][2], const short (*)[2], input,
           const triple *, const bool *, const double complex *, float complex, enum colour, bool,
           const void *, unsigned long long);  // void f(int wrong) {
    static const char *decoy = "void f(int64_t begin, int64_t end) {";
    void
    f(const int64_t begin, register int64_t end /* , int hidden */, OUTPUT(double) const out,
      size_t n, const int matrix[static n][n], short const (*rows)[n], input x,
      const triple *points, const bool mask[], const double complex *z, float complex w,
      enum colour colour, bool flag,
      __attribute__((unused)) const void *anything, long unsigned long big) {
        double values[] = {matrix[1][0], rows[1][1], x[1], points[1][2], mask[1], cimag(z[1]),
                           cimagf(w), colour, flag, big, decoy[0]};
        for (int64_t i = begin; i < end; i++)
            out[i] = values[i];
    }
    """
    kernel = vcl.HostKernel(source, "f", options=["-Wall", "-Wextra"])
    out, square = np.zeros(10), np.arange(4).reshape(2, 2)
    arguments = [out, 2, square.astype("i4"), square.astype("i2"), np.float32([0, 4])]
    arguments += [np.arange(6.0), np.array([False, True]), np.array([0, 6j]), 7j, 1, True]
    arguments += [np.array(["text"]), 2**63]
    for argument in arguments[2:8]:
        argument.flags.writeable = False
    kernel(*arguments, size=10)
    assert out.tolist() == [2, 3, 4, 5, 1, 6, 7, 1, 1, 2**63]
    for place in range(2, 8):
        with pytest.raises(TypeError, match=f"argument {place + 1}, .* not of uint64"):
            kernel(*arguments[:place], np.zeros(4, "u8"), *arguments[place + 1 :], size=10)


@pytest.mark.parametrize(
    ("source", "error", "message"),
    [
        ("\n\nvoid f(int64_t b, int64_t e) {\n oops; }", vcl.CompileError, r"kernel.c:4:.*oops"),
        ("void f(int64_t b, int64_t e) {", vcl.CompileError, r"kernel.c:1:"),
        ("#include <no_such.h>", vcl.CompileError, r"kernel.c:1:.*no_such.h"),
        ("void g(int64_t b, int64_t e) {}", vcl.CompileError, "it defines g"),
        ("void f(int b, int e) {}", vcl.CompileError, r"void f\(int64_t begin.*has 'int b'"),
        ("void f(void) {}", vcl.CompileError, r"its parameters are \(void\)"),
        ("void f(int64_t b, int64_t e, ...) {}", vcl.CompileError, "its parameters are"),
        ("int f(int64_t b, int64_t e) { return 0; }", vcl.CompileError, "must return void"),
        ("void g(void); void f(int64_t b, int64_t e) { g(); }", vcl.CompileError, "symbol: g"),
        ("void f(int64_t b, int64_t e, int (*g)(int x)) {}", TypeError, r"passed: int \(\*g\)"),
        ("void f(int64_t b, int64_t e, int **rows) {}", TypeError, r"passed: int \*\*rows"),
    ],
)
def test_a_source_that_is_no_kernel(source, error, message):
    with pytest.raises(error, match=message):
        vcl.HostKernel(source, "f")(size=1)


def test_bad_arguments_to_the_constructor_and_the_call():
    with pytest.raises(TypeError, match="source must be a str"):
        vcl.HostKernel(b"", "f")
    with pytest.raises(ValueError, match="name must be"):
        vcl.HostKernel("", "f()")
    with pytest.raises(TypeError, match="each of options"):
        vcl.HostKernel("", "f", options=[3])
    kernel = vcl.HostKernel("", "f")
    with pytest.raises(TypeError, match="needs the keyword argument 'size'"):
        kernel()
    with pytest.raises(TypeError, match="unexpected keyword argument 'local'"):
        kernel(size=1, local=1)
    with pytest.raises(ValueError, match="one dimension"):
        kernel(size=(2, 2))


def test_options_headers_and_libraries(compiler, tmp_path):
    folder = tmp_path / "a b;$(false)"
    folder.mkdir()
    (folder / "other.c").write_text("double other(void) { return 5; }")
    library = folder / "libother.so"
    subprocess.run([compiler, "-shared", "-fPIC", folder / "other.c", "-o", library], check=True)
    source = f"#include <math.h>\n#include <value.h>\ndouble other(void);\n{FILL}"
    for value, linking, expected in [
        ("other() + cbrt(4.0 * i)", {"options": [f"-L{folder}"], "libraries": ["other"]}, 7),
        ("other() + 1", {"options": [f"-L{folder}"], "libraries": ["other"]}, 6),
        ("other()", {"options": [], "libraries": [library]}, 5),
        ("other()", {"options": [], "libraries": library}, 5),
    ]:
        (folder / "value.h").write_text(f"#define VALUE {value}\n")
        linking["options"] += ["-I", folder]
        assert filled(source, **linking) == pytest.approx(expected)
    with pytest.raises(vcl.CompileError, match="no_such_library"):
        filled(FILL, options="-DVALUE=1", libraries=["no_such_library"])


def test_it_is_vectorised_for_this_processor(tmp_path, monkeypatch):
    if platform.machine() != "x86_64" or "avx2" not in vcl._core.simd_levels():
        pytest.skip("needs AVX2")
    monkeypatch.setenv("CC", need_program("gcc"))
    filled(FILL, options=["-DVALUE=out[i] * 3", "-save-temps", "-dumpdir", f"{tmp_path}/"])
    assert any(re.search(r"vmulpd.*%[yz]mm", file.read_text()) for file in tmp_path.glob("*.s"))


def test_fast_math_does_not_leak_into_the_process():
    assert filled(FILL, options=["-DVALUE=2", "-ffast-math"]) == 2
    assert np.float64(sys.float_info.min) / 4 > 0


@pytest.mark.parametrize("variable", ["PATH", "CC"])
def test_without_a_compiler(variable, monkeypatch, tmp_path):
    monkeypatch.delenv("CC", raising=False)
    monkeypatch.setenv(variable, str(tmp_path / "nothing"))
    with pytest.raises(vcl.CompileError, match="no C compiler"):
        filled(FILL)


def test_the_cache(compiler, tmp_path):
    cache, log, wrapper = tmp_path / "cache", tmp_path / "log", tmp_path / "cc"
    wrapper.write_text(f'#!/bin/sh\necho >> {log}\nexec {compiler} "$@"\n')
    wrapper.chmod(0o700)

    def compiles():
        log.write_text("")
        output = run_python(FILL_ONCE, env={"PYVCL_CACHE_DIR": cache, "CC": wrapper}).stdout
        assert output == f"{bool(log.read_text())} 4.0\n"
        return bool(log.read_text())

    assert [compiles(), compiles()] == [True, False]
    (entry,) = (cache / "kernels").iterdir()
    assert entry.stat().st_mode & 0o077 == 0
    whole = entry.read_bytes()
    entry.write_bytes(whole[:-2000] + bytes([whole[-2000] ^ 1]) + whole[-1999:])
    assert [compiles(), compiles()] == [True, False]
    entry.chmod(0o666)
    assert compiles()
    os.utime(wrapper, (0, 0))  # Another compiler.
    assert compiles()


def test_the_key_covers_the_processor(monkeypatch):
    from pyvcl._kernels import compiler

    def compiles():
        with vcl.profile() as profile:
            assert filled(FILL, options=["-DVALUE=11"]) == 11
        return profile.tasks[0].compiled

    assert [compiles(), compiles()] == [True, False]
    monkeypatch.setattr(compiler, "_processor", lambda: "another")
    assert compiles()


def test_it_runs_on_the_pool_without_the_gil():
    """Each of the two items waits for the other, and then for a Python thread."""
    run_python("""
        import threading, numpy as np, pyvcl as vcl
        kernel = vcl.HostKernel('''
            void meet(int64_t begin, int64_t end, volatile int *flags) {
                flags[begin] = 1;
                while (!flags[1 - begin] || !flags[2]) {}
            }''', "meet")
        flags = np.zeros(3, "int32")
        def answer():
            while not flags[:2].all():
                pass
            flags[2] = 1
        threading.Thread(target=answer).start()
        with vcl.use(threads=2):
            kernel(flags, size=2)
    """)


def test_threads_can_be_limited():
    source = """
    #include <pthread.h>
    void who(int64_t begin, int64_t end, uint64_t *ids) {
        for (int64_t i = begin; i < end; i++)
            ids[i] = (uint64_t)pthread_self();
    }"""
    ids = np.zeros(1_000_000, "uint64")
    with vcl.use(threads=1):
        vcl.HostKernel(source, "who")(ids, size=ids.size)
    assert ids.min() == ids.max() != 0


def test_ctrl_c_and_fork():
    run_python("""
        import os, signal, numpy as np, pytest, pyvcl as vcl
        kernel = vcl.HostKernel('''
            #include <signal.h>
            #include <unistd.h>
            void slow(int64_t begin, int64_t end, int *counts, int signals) {
                for (int64_t i = begin; i < end; i++) {
                    if (i == 0 && signals)
                        kill(getpid(), SIGINT);
                    usleep(2000);
                    counts[i]++;
                }
            }''', "slow")
        signal.signal(signal.SIGINT, signal.default_int_handler)
        counts = vcl.zeros(100_000, "int32")
        with pytest.raises(KeyboardInterrupt):
            kernel(counts, 1, size=counts.size)
        assert 0 < counts.sum() < counts.size

        # A handler that returns may look at the array, and the rest then runs once.
        seen, counts = [], vcl.zeros(600, "int32")
        signal.signal(signal.SIGINT, lambda *_: seen.append(int(counts.sum())))
        with vcl.use(threads=2):
            kernel(counts, 1, size=600)
        assert len(seen) == 1 and (counts == 1).all()

        if (child := os.fork()) == 0:
            kernel(counts, 0, size=4)
            os._exit(int(counts.sum() != 604))
        assert os.waitpid(child, 0)[1] == 0
    """)


def test_the_kernels_of_a_source_can_be_listed():
    source = f"""
    #include <stdlib.h>
    static void helper(int64_t a, int64_t b) {{}}
    double area(int64_t a, int64_t b) {{ return 0; }}
    void other(double a, double b) {{}}
    {FILL}"""
    kernels = vcl.HostKernel._defined_in(source, options=["-DVALUE=3"])
    out = np.zeros(1)
    kernels["fill"](out, size=1)
    assert (list(kernels), out[0]) == (["fill"], 3)
