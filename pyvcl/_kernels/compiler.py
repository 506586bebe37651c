"""The system's C compiler, run without a shell, and what its output depends on."""

import contextlib
import functools
import os
import platform
import re
import shlex
import shutil
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

from .. import _core
from .c_functions import PRELUDE

_NATIVE = "-march=native" if platform.machine() == "x86_64" else "-mcpu=native"
_FLAGS = [
    "-O3",
    _NATIVE,
    "-fno-math-errno",  # These two let loops vectorise, and change no value.
    "-fno-trapping-math",
    "-fopenmp-simd",
    "-fPIC",
    "-fvisibility=hidden",  # Or a function could lose its name to one of the C library's.
    "-Werror=implicit-function-declaration",
    "-iquote",
    ".",
]
_SEARCH_PATHS = ("CPATH", "C_INCLUDE_PATH", "LIBRARY_PATH", "LD_RUN_PATH")


def _find() -> list[str]:
    chosen = shlex.split(os.environ.get("CC", ""))
    for command in [chosen] if chosen else [["cc"], ["gcc"], ["clang"]]:
        if path := shutil.which(command[0]):
            return [path, *command[1:]]
    tried = f"{chosen[0]!r}, which CC names" if chosen else "cc, gcc or clang on PATH"
    raise _core.CompileError(
        f"no C compiler for a HostKernel: cannot find {tried}. Install gcc or clang, or set CC"
    )


@functools.cache
def _processor() -> str:
    """A cache may be shared by machines, as in a cluster's home folders."""
    try:
        first = Path("/proc/cpuinfo").read_text().partition("\n\n")[0]
    except OSError:
        return platform.node()
    wanted = r"^(?:vendor_id|cpu family|model|model name|flags|Features|CPU \w+|cpu|isa)\s*:.*"
    return "\n".join(re.findall(wanted, first, re.MULTILINE)) or platform.node()


def _stamp(path: str) -> str:
    """Changes when the file does."""
    with contextlib.suppress(OSError, ValueError):
        if os.path.isfile(path):
            status = os.stat(path)
            return f"{os.path.realpath(path)} {status.st_size} {status.st_mtime_ns}"
    return ""


def _link_flags(library: str) -> list[str]:
    if os.sep in library:
        path = os.path.abspath(library)
        return [path, *_search_at_run_time(os.path.dirname(path))]
    return [f"-l:{library}" if re.search(r"\.(so(\.\d+)*|a)$", library) else f"-l{library}"]


def _search_at_run_time(folder: str) -> list[str]:
    return ["-Xlinker", "-rpath", "-Xlinker", os.path.abspath(folder)]


class Compiler:
    """The compiler as it is set up now, with one kernel's options."""

    def __init__(self, options: Sequence[str], libraries: Sequence[str] = ()) -> None:
        self._program, self._options = _find(), list(options)
        folders = [
            option[2:] or following
            for option, following in zip(options, [*options[1:], "."], strict=False)
            if option.startswith("-L")
        ]
        self._linking = [flag for folder in folders for flag in _search_at_run_time(folder)]
        self._linking += [flag for name in [*libraries, "m"] for flag in _link_flags(name)]
        self._archives = [f"{at}/lib{name}.a" for at in folders for name in libraries]

    def identity(self) -> str:
        """All that decides the output, but for the source and its headers."""
        words = [*self._program, *_FLAGS, *self._options, *self._linking]
        files = [*(shutil.which(word) or "" for word in self._program), *words, *self._archives]
        paths = [os.environ.get(name, "") for name in _SEARCH_PATHS]
        stamps = list(filter(None, map(_stamp, files)))
        return ascii([words, stamps, paths, _processor(), platform.libc_ver()])

    def preprocess(self, source: str) -> str:
        with self._folder(source) as folder:
            return self._run(folder, "-E").replace(f"{folder}{os.sep}", "")

    def check(self, source: str) -> None:
        with self._folder(source) as folder:
            self._run(folder, "-fsyntax-only")

    def shared_object(self, source: str, glue: str) -> bytes:
        with self._folder(f'{source}\n\n#include "pyvcl_glue.h"\n') as folder:
            (folder / "pyvcl_glue.h").write_text(glue, "utf-8")
            self._run(folder, "-shared", "-o", str(folder / "kernel.so"), *self._linking)
            return (folder / "kernel.so").read_bytes()

    @contextlib.contextmanager
    def _folder(self, source: str) -> Iterator[Path]:
        with tempfile.TemporaryDirectory(prefix="pyvcl-") as name:
            Path(name, "pyvcl_prelude.h").write_text(PRELUDE)
            Path(name, "kernel.c").write_text(source, "utf-8")
            yield Path(name)

    def _run(self, folder: Path, *arguments: str) -> str:
        files = ["-include", str(folder / "pyvcl_prelude.h"), str(folder / "kernel.c")]
        command = [*self._program, *_FLAGS, *files, *self._options, *arguments]
        try:
            process = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        except OSError as error:
            raise _core.CompileError(f"cannot run the C compiler: {error}") from error
        if process.returncode != 0:
            log = process.stderr.decode(errors="replace").replace(f"{folder}{os.sep}", "")
            raise _core.CompileError(
                f"{self._program[0]} could not compile a kernel:\n"
                + (log or f"it ended with status {process.returncode}")
            )
        return process.stdout.decode(errors="replace")
