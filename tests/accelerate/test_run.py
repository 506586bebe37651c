"""`pyvcl run` does what `python` does."""

import os
import py_compile
import subprocess
import sys
import textwrap
import zipapp

import pytest

FACTS = """\
'''The docstring.'''
from __future__ import annotations
import sys
import __main__
print(sys.argv, sys.path[0], __name__, __doc__, __file__, __package__, __cached__)
print(type(__loader__), __spec__ and __spec__.name, sorted(globals()), vars(__main__) is globals())
print([type(finder).__name__ for finder in sys.meta_path if "Main" in type(finder).__name__])
"""

WORK = """\
import numpy as np
def double(a):
    return a * 2
u = np.zeros(100_000)
for step in range(3):
    u = double(u) + 1
print(type(u), u.sum())
"""


@pytest.fixture
def run(tmp_path):
    """Writes the files, and gives the status and output of the command under `python` or ours."""

    def run(*words, files=None, ours=True):
        for name, text in (files or {}).items():
            (tmp_path / name).parent.mkdir(exist_ok=True)
            data = text if isinstance(text, bytes) else textwrap.dedent(text).encode()
            (tmp_path / name).write_bytes(data)
        process = subprocess.run(
            # Without cached bytecode, so that each run gives the compiler's warnings.
            [sys.executable, "-B", *(["-m", "pyvcl", "run"] if ours else []), *words],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path), "PYVCL_DEVICE": "host"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=120,
        )
        return process.returncode, process.stdout, process.stderr

    return run


def same(run, *words, files=None):
    __tracebackhide__ = True
    expected = run(*words, files=files, ours=False)
    assert run(*words) == expected
    return expected


@pytest.mark.parametrize(
    "words",
    [["sub/facts.py", "--report", "-m", "--", "-h"], ["-m", "sub.facts", "-x"], ["-msub"], ["sub"]],
    ids=["script", "module", "package", "folder"],
)
def test_the_program_finds_itself_as_python_would_leave_it(run, words):
    files = {"sub/facts.py": FACTS + WORK, "sub/__main__.py": FACTS + WORK, "sub/__init__.py": ""}
    assert same(run, *words, files=files)[0] == 0
    assert "on host (simd)" in run("--report", *words)[2]


def test_a_zip_file(run, tmp_path):
    same(run, "app", files={"app/__main__.py": FACTS + WORK})
    zipapp.create_archive(tmp_path / "app", tmp_path / "app.pyz")
    assert same(run, "app.pyz")[0] == 0


ENDINGS = {
    "exit": "raise SystemExit(3)",
    "message": "import sys; sys.exit('why')",
    "error": "def f(a):\n    return a + a[1:]\ntry:\n    f(u * 2)\nexcept ValueError:\n    {}['k']",
    "syntax": "def (",
    "interrupt": "raise KeyboardInterrupt",
    "hook": "import sys; sys.excepthook = lambda *e: print(e[2].tb_lineno)\n1 / 0",
    "at exit": "import atexit; atexit.register(lambda: print(type(v), u[0]))\nv = u * 2\nu += 1",
    "warnings": "x = u is 1\nv = u / 0",
}


@pytest.mark.parametrize("words", [["end.py"], ["-m", "end"]], ids=["script", "module"])
@pytest.mark.parametrize("name", ENDINGS)
def test_the_status_and_the_traceback(run, name, words):
    files = {"end.py": WORK + ENDINGS[name]}
    if name == "syntax" and words[0] == "-m":  # Its frames are the import system's, and ours.
        assert run(*words, files=files)[2].endswith("SyntaxError: invalid syntax\n")
    else:
        same(run, *words, files=files)


@pytest.mark.parametrize(
    "data",
    [
        b"\xef\xbb\xbf" + (WORK + "print(ascii('\u00e9'))").encode(),
        ("# coding: latin-1\n" + WORK + "print(ascii('\u00e9'))").encode("latin-1"),
        WORK.replace("\n", "\r\n").encode(),
        ("\f" + WORK).encode(),
    ],
    ids=["byte order mark", "latin-1", "crlf", "form feed"],
)
def test_any_file_that_python_reads(run, data):
    assert same(run, "my script", files={"my script": data})[0] == 0
    assert "my script:" in run("--report", "my script")[2]


def test_an_empty_file(run):
    assert run("empty.py", files={"empty.py": ""}) == (0, "", "")


def test_bytecode_runs_as_it_is(run, tmp_path):
    expected = run("work.py", files={"work.py": WORK})
    py_compile.compile(tmp_path / "work.py", tmp_path / "alone.pyc")
    status, output, errors = run("alone.pyc")
    assert (status, output) == expected[:2] and "it has no source" in errors


def test_wrong_usage(run):
    status, _, errors = run("absent.py")
    assert status == 2 and "No such file" in errors
    assert same(run, "-m", "absent")[0] == 1
    assert run()[0] == run("--package", "a b", "x.py")[0] == run("--unknown", "x.py")[0] == 2


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_children_work(run, method):
    script = f"""
        import multiprocessing, numpy as np
        TABLE = np.arange(100_000) * 2
        def work(k):
            return int((TABLE * k).sum())
        if __name__ == "__main__":
            with multiprocessing.get_context({method!r}).Pool(2) as pool:
                print(pool.map(work, range(3)))
    """
    assert same(run, "pool.py", files={"pool.py": script})[0] == 0


def test_own_modules_named_packages_and_callbacks_are_reached(run):
    script = """
        import contextlib, sys
        sys.path.append("site-packages")
        import numpy as np, own, installed
        def main():
            print(own.f(np.ones(100_000)), installed.f(np.ones(100_000)))
        with contextlib.ExitStack() as stack:
            stack.callback(main)
    """
    helper = "def f(a):\n    return (a * 2).sum()"
    files = {"main.py": script, "own.py": helper, "site-packages/installed.py": helper}
    report = run("--report", "main.py", files=files)[2]
    assert "own.py:2" in report and "installed.py" not in report
    assert "installed.py:2" in run("--package", "installed", "--report", "main.py")[2]


def test_a_callback_that_python_code_calls_is_reached_and_may_recurse_deeply(run):
    script = """
        import sys
        sys.path.append("site-packages")
        import numpy as np, installed
        def slope(u):
            return u * 2 + 1
        class Slope:
            def __call__(self, u):
                return u * 2 + 1
        def count(n):
            return n and 1 + count(n - 1)
        print(installed.repeat(Slope(), installed.repeat(slope, np.ones(100_000), 2), 1)[0])
        sys.setrecursionlimit(10**6)
        print(installed.repeat(count, 200_000, 2))
    """
    library = "def repeat(f, x, n):\n    for _ in range(n):\n        x = f(x)\n    return x"
    files = {"main.py": script, "site-packages/installed.py": library}
    status, output, report = run("--report", "main.py", files=files)
    assert (status, output.split()) == (0, ["15.0", "200000"])
    for line in ("main.py:6", "main.py:9"):
        assert any(line in row and "map" in row for row in report.splitlines()), report


def test_the_report_comes_after_a_failure_too(run):
    script = WORK + "np.partition(u, 1)\nraise SystemExit(4)"
    status, _, errors = run("--report", "work.py", files={"work.py": script})
    assert status == 4 and errors.startswith("pyvcl: ")
    assert any(
        "work.py:8" in row and "left to NumPy: partition" in row for row in errors.splitlines()
    )


def test_a_module_beside_the_script_comes_before_a_standard_one(run):
    files = {"main.py": "import json, signal; print(json.mine, signal.mine)"}
    files |= {"json.py": "mine = 1", "signal.py": "mine = 2"}
    assert run("main.py", files=files) == run("main.py", ours=False)


def test_a_plain_start_imports_no_parser(run):
    files = {"main.py": "import sys; print({'argparse', 'json', 'shutil'} & {*sys.modules})"}
    assert run("main.py", files=files) == run("main.py", ours=False)
