"""The compiler, the cache on disk, and the ways in which a loop reaches them."""

import os
import stat
import subprocess
import sys

import numpy as np
import pytest

from pyvcl._loops import program
from stress.tools import IS_SANITIZED
from support import need_module, run_python

from .watch import check

SUMMING = """
import pyvcl as vcl
from loops.watch import eagerly, loops_in, reasons_in

@vcl.accelerate
def run():
    total = 0
    for i in range(100):
        total += i
    return total

with eagerly(), vcl.profile() as profile:
    assert run() == 4950
print(len(loops_in(profile)), vcl._core.counters()["compiler_runs"], *reasons_in(profile))
"""


def run_summing(cache, **variables):
    """The entries into compiled code, the runs of the compiler, and any reason."""
    return run_python(SUMMING, env={"PYVCL_CACHE_DIR": cache, **variables}).stdout.strip()


def test_without_a_compiler_the_report_says_so(tmp_path):
    assert run_summing(tmp_path, CC="no-such-compiler") == "0 1 there is no C compiler"
    assert run_summing(tmp_path, CC="false") == "0 1 the C compiler failed"


def test_the_cache_is_reused_private_bounded_and_safe_when_damaged(tmp_path):
    cache = tmp_path / "cache"
    assert run_summing(cache) == "1 1"
    (file,) = cache.glob("compiled/vcl-*")
    assert not any(stat.S_IMODE(each.stat().st_mode) & 0o077 for each in (cache, file.parent, file))
    assert run_summing(cache) == "1 0"

    file.chmod(0o666)  # Another user could have written it.
    assert run_summing(cache) == "1 1"

    contents = bytearray(file.read_bytes())
    contents[-2000] ^= 1
    file.write_bytes(contents)
    old = file.with_name("vcl-" + "0" * 16)
    old.touch()
    os.truncate(old, 100 << 20)
    os.utime(old, (0, 0))
    assert run_summing(cache) == "1 1"
    assert [*file.parent.iterdir()] == [file]


def test_a_hot_loop_is_compiled_while_python_goes_on(tmp_path):
    run_python(
        """
        import pyvcl as vcl
        from loops.watch import loops_in

        @vcl.accelerate
        def run():
            total = 0
            for i in range(300_000):
                total += i
            return total

        with vcl.profile() as profile:
            while not loops_in(profile):
                assert run() == 300_000 * 299_999 // 2
        assert vcl._core.counters()["compiler_runs"] == 1
        """,
        env={"PYVCL_CACHE_DIR": tmp_path},
    )


def test_no_name_or_string_of_the_users_is_in_the_c(monkeypatch):
    def secret_function(secret_parameter):
        return secret_parameter["secret */ key"]

    def run(secret_array, secret_options):
        for secret_index in range(3):
            secret_text = '"); secret();'
            if secret_text != "secret\n#error":
                secret_array[secret_index] = secret_function(secret_options)
        return secret_text

    def translate(*facts, translate=program.translate):
        made.append(translate(*facts))
        return made[-1]

    made = []
    monkeypatch.setattr(program, "translate", translate)
    check(run, lambda: [np.zeros(3), {"secret */ key": 2.5}])
    assert "entry" in made[0].source and "secret" not in made[0].source


SCRIPT = """\
import numpy as np, pyvcl
pyvcl._core.compile_loops_eagerly(True)
a = np.array([i for i in range(9)])
total = 0
for i in range(1, 9):
    a[i] += a[i - 1]
    total += a[i]
    if i == 4:
        print(total, globals()["total"])
def read():
    return i
for i in range(3):
    total += read()
print(i, repr(total), a)
"""


def test_loops_at_the_top_of_a_script_are_compiled(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    plain, ours = (
        subprocess.run(
            [sys.executable, *words, "script.py"],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYVCL_DEVICE": "host"},
            capture_output=True,
            text=True,
            timeout=60,
            check=True,
        )
        for words in ([], ["-m", "pyvcl", "run", "--report"])
    )
    assert ours.stdout == plain.stdout
    assert any("script.py:5" in line and "compiled" in line for line in ours.stderr.splitlines())


def test_loops_in_a_notebook_are_compiled():
    need_module("IPython")
    run_python("""
        import pyvcl as vcl
        from IPython.core.interactiveshell import InteractiveShell
        from loops.watch import eagerly, loops_in

        shell = InteractiveShell.instance()
        for cell in "%load_ext pyvcl", "%pyvcl on", "total = 0", "def share(x): return 12 // x":
            shell.run_cell(cell, store_history=True)
        with eagerly(), vcl.profile() as profile:
            result = shell.run_cell("for i in range(-3, 3):\\n    total += share(i)", True)
        assert isinstance(result.error_in_exec, ZeroDivisionError) and loops_in(profile)
        assert (shell.user_ns["i"], shell.user_ns["total"]) == (0, -22)
    """)


NEIGHBOURS = """
import numpy as np, pyvcl as vcl
from loops.watch import loops_in, reasons_in

def count_near(x, counts):
    for i in range(len(counts)):
        counts[i] = ((x - x[i]) ** 2 < 1e-4).sum()

x, (counts, expected) = np.sin(np.arange(9000.0)), np.zeros((2, 3000))
count_near(x, expected)
run, profile = vcl.accelerate(count_near), None
while not (profile and (loops_in(profile) or reasons_in(profile))):
    with vcl.profile() as profile:
        run(x, counts)
assert loops_in(profile) and (counts == expected).all()
with vcl.use(device="host"), vcl.profile() as profile:
    run(x, counts)
assert not loops_in(profile)
"""


@pytest.mark.skipif(IS_SANITIZED, reason="too slow under a sanitizer")
def test_short_iterations_on_medium_arrays_are_compiled_unless_a_device_is_named():
    run_python(NEIGHBOURS)


@pytest.mark.parametrize("step", [1, 2])
def test_an_expression_on_columns_needs_no_temporaries(step, monkeypatch):
    def count_near(x, y, out):
        for k in range(len(x)):
            near = (x - x[k]) ** 2 + (y - y[k]) ** 2 < 9
            out[k] = len(x[near])

    def make():
        x = np.arange(300.0 * step).reshape(-1, 1)[::step]
        return x, x % 5, np.zeros(300)

    def record(self, *args):
        original(self, *args)
        sources.append(self.source)

    sources, original = [], program.Program.__init__
    monkeypatch.setattr(program.Program, "__init__", record)
    check(count_near, make)
    assert sources[0].count("= take_block(") == 3  # The mask, its positions, and x[near].


def test_a_square_passes_on_the_fault_of_its_base():
    def square(x, out):
        for k in range(len(x)):
            out[k] = ((x * x[k]) ** 2 < 1).sum() + ((1 / x[k]) ** 3 > 0)

    check(square, lambda: (np.array([[1.0], [1e200], [0.0], [2.0], [3.0]]), np.zeros((5, 1))))
