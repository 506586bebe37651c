"""Builds the C core. Everything declarative is in pyproject.toml."""

import compileall
import json
import os
import platform
import shlex
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

FLAGS = [
    "-std=c11",
    "-D_GNU_SOURCE",
    "-O2",
    "-g0",
    "-pthread",
    "-fvisibility=hidden",
    "-ffp-contract=off",  # A fused multiply-add would round differently from NumPy.
    "-fno-math-errno",  # These two let loops vectorise, and change no value.
    "-fno-trapping-math",
    "-Wall",
    "-Wextra",
]

# A source named *_avx2.c is compiled for that instruction set, and called only where it exists.
X86_LEVELS = {
    "avx2": ["-mavx2", "-mfma", "-mbmi2"],
    "avx512": ["-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl", "-mfma", "-mbmi2"],
}


# The program in which OpenCL drivers are tried. It is installed beside the extension.
PROBATION = "pyvcl-probation"
PROBATION_SOURCES = sorted(map(str, Path("csrc/probation").glob("*.c")))
# It runs a task as the extension would, so it has all that the kernel generator needs.
PROBATION_SHARES = ("csrc/base/", "csrc/ir/", "csrc/device/", "csrc/backends/opencl/")


def flags_for(source: Path) -> list[str]:
    flags = list(FLAGS)
    if "host" in source.parts:
        flags += ["-O3", "-falign-loops=32"]  # A tight loop runs slower across two fetch blocks.
    if platform.machine() in ("x86_64", "AMD64"):
        flags += X86_LEVELS.get(source.stem.rpartition("_")[2], [])
    # Last, so that a developer's flags win over ours.
    return flags + shlex.split(os.environ.get("CFLAGS", ""))


def embed_kernels(folder: Path) -> None:
    """Write each file of kernels/ as the bytes of a C string, in embedded/NAME.inc."""
    (folder / "embedded").mkdir(parents=True, exist_ok=True)
    for kernel in Path("kernels").glob("*.*"):
        text = "".join(f"{byte}," for byte in kernel.read_bytes()) + "0\n"
        target = folder / "embedded" / f"{kernel.name}.inc"
        if not target.exists() or target.read_text() != text:
            target.write_text(text)


def write_compile_commands(folder: Path, sources: list[str], includes: list[str]) -> None:
    """Tell clang-tidy and editors how each file is compiled."""
    paths = [f"-I{path}" for path in includes]
    commands = [
        {
            "directory": str(Path.cwd()),
            "file": source,
            "arguments": ["cc", *paths, *flags_for(Path(source)), "-c", source],
        }
        for source in sources
    ]
    (folder / "compile_commands.json").write_text(json.dumps(commands, indent=1))


def is_current(target: Path, command: str) -> bool:
    """Whether an object was built by the same command, after every file that it includes."""
    try:
        inputs = target.with_suffix(".d").read_text().replace("\\\n", " ").partition(":")[2]
        newest = max(Path(name).stat().st_mtime for name in inputs.split())
        return target.stat().st_mtime > newest and target.with_suffix(".cmd").read_text() == command
    except (OSError, ValueError):
        return False


class BuildCore(build_ext):
    """Compiles in parallel, with flags for each file, and only what has changed."""

    def run(self) -> None:
        super().run()
        # pip does this for an installed package. Where Python may not cache bytecode by itself,
        # each import from the source tree would otherwise take ten times as long.
        if self.inplace:
            compileall.compile_dir("pyvcl", quiet=2)

    def build_extension(self, ext: Extension) -> None:
        folder = Path(os.environ.get("PYVCL_BUILD_DIR", self.build_temp))
        embed_kernels(folder)
        includes = [*ext.include_dirs, str(folder)]

        def compile_one(source: str) -> str:
            (target,) = map(Path, self.compiler.object_filenames([source], output_dir=str(folder)))
            flags = ["-MMD", *flags_for(Path(source))]
            command = shlex.join([*self.compiler.compiler_so, *includes, *flags])
            if not is_current(target, command):
                self.compiler.compile(
                    [source], str(folder), include_dirs=includes, extra_postargs=flags
                )
                target.with_suffix(".cmd").write_text(command)
            return str(target)

        sources = [*ext.sources, *PROBATION_SOURCES]
        write_compile_commands(folder, sources, [*includes, *self.compiler.include_dirs])
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            objects = dict(zip(sources, pool.map(compile_one, sources), strict=True))
        self.compiler.force = True
        self.compiler.link_shared_object(
            [objects[source] for source in ext.sources],
            self.get_ext_fullpath(ext.name),
            libraries=["m", "dl"],
            extra_postargs=["-pthread"],
        )
        shared = [source for source in ext.sources if source.startswith(PROBATION_SHARES)]
        self.compiler.link_executable(
            [objects[source] for source in PROBATION_SOURCES + shared],
            PROBATION,
            output_dir=str(Path(self.get_ext_fullpath(ext.name)).parent),
            libraries=["m", "dl"],
            extra_postargs=["-pthread", *shlex.split(os.environ.get("CFLAGS", ""))],
        )

    def copy_extensions_to_source(self) -> None:
        super().copy_extensions_to_source()
        self.copy_file(str(Path(self.build_lib, "pyvcl", PROBATION)), str(Path("pyvcl", PROBATION)))


setup(
    ext_modules=[
        Extension(
            "pyvcl._core",
            sources=sorted({*map(str, Path("csrc").rglob("*.c"))} - {*PROBATION_SOURCES}),
            include_dirs=["csrc", ".", numpy.get_include()],
        )
    ],
    cmdclass={"build_ext": BuildCore},
)
