"""Builds a `HostKernel`: a shared object from the cache or the compiler, loaded for good."""

import contextlib
import ctypes
import hashlib
import itertools
import json
import os
import platform
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from . import c_functions
from .c_functions import Facts
from .compiler import Compiler
from .signature import Element, Kind, Parameter, mentions, remember

# Raise this when the glue changes, so that older cache entries are not found.
_FORMAT = 1
_OWN_HEADERS = r"#\s*include\s*[^<\s]|^-(I|i[a-z]+)|^@"
_PRINTS = r"printf|puts|putc|fwrite|stdout"
_PLAIN_CHAR = "i" if platform.machine() == "x86_64" else "u"


class _Loaded(NamedTuple):
    entry: int
    parameters: tuple[Parameter, ...]


# Never unloaded: the code may have started threads, or registered handlers.
_loaded: dict[str, _Loaded] = {}
_serials = itertools.count(1)


@contextlib.contextmanager
def _keeping_float_modes() -> Iterator[None]:
    """Code that was linked with -ffast-math turns subnormals off for the thread that loads it."""
    libm, modes = ctypes.CDLL("libm.so.6"), ctypes.create_string_buffer(256)
    libm.fegetenv(modes)
    try:
        yield
    finally:
        libm.fesetenv(modes)


def _memory_file() -> int:
    """A Python that was built against an old C library, as conda's is, has no os.memfd_create."""
    close_on_exec = 1
    descriptor: int = ctypes.CDLL(None, use_errno=True).memfd_create(b"pyvcl-kernel", close_on_exec)
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def _open(code: bytes) -> ctypes.CDLL:
    """Loads from memory, so that what runs is what was checked, wherever files cannot execute."""
    with open(_memory_file(), "wb") as file, _keeping_float_modes():
        file.write(code)
        file.flush()
        # The loader knows a library by its path, and descriptors are reused. So each path is spelt
        # differently, with a serial number in "./" and "/".
        detour = f"{next(_serials):b}".replace("1", "./").replace("0", "/")
        path = f"/proc/self/fd/{detour}{file.fileno()}"
        try:
            return ctypes.CDLL(path, os.RTLD_NOW)
        except OSError as error:
            cause = str(error).removeprefix(f"{path}: ")
            raise _core.CompileError(f"a compiled kernel could not be loaded: {cause}") from None


def _element(facts: Facts) -> Element:
    if not facts.kind:
        return Element(bytes=facts.bytes, alignment=facts.alignment)
    kind = {"c": _PLAIN_CHAR, "z": "c"}.get(chr(facts.kind), chr(facts.kind))
    return Element(np.dtype(f"{kind}{facts.bytes}").name, 1, facts.bytes, facts.alignment)


def _misshapen(name: str, fault: str) -> _core.CompileError:
    shape = f"void {name}(int64_t begin, int64_t end, ...)"
    return _core.CompileError(f"the source must define {shape}, but {fault}")


def _load(name: str, entry: bytes) -> _Loaded:
    """An entry is a line with each parameter's name and declaration, then the shared object."""
    heading, _, code = entry.partition(b"\n")
    declared, library = json.loads(heading), _open(code)
    table = (ctypes.c_int64 * len(Facts._fields) * len(declared)).in_dll(library, "pyvcl_facts")
    parameters = []
    for (parameter, text), row in zip(declared, table, strict=True):
        facts = Facts(*row)
        if facts.is_indirect:
            raise TypeError(f"{name}() has a parameter that cannot be passed: {text}")
        kind = Kind.POINTER if facts.is_pointer else Kind.VALUE
        is_written = bool(facts.is_pointer and not facts.is_const)
        parameters.append(Parameter(parameter, text, kind, is_written, _element(facts)))
    for bound in parameters[:2]:
        if bound.kind != Kind.VALUE or bound.element.dtype not in ("int64", "uint64"):
            raise _misshapen(name, f"it has '{bound.declaration}'")
    address = ctypes.cast(library.pyvcl_entry, ctypes.c_void_p).value
    return _Loaded(address or 0, tuple(parameters[2:]))


def _make_entry(compiler: Compiler, source: str, preprocessed: str, name: str) -> bytes:
    defined = c_functions.functions(preprocessed)
    try:
        if name not in defined:
            raise _misshapen(name, f"it defines {', '.join(defined) or 'no function'}")
        parameters = defined[name].parameters
        if len(parameters) < 2 or parameters[-1].name == "...":
            raise _misshapen(name, f"its parameters are ({', '.join(map(str, parameters))})")
        code = compiler.shared_object(source, c_functions.glue(name, defined[name]))
    except _core.CompileError as error:
        failure = error
    else:
        return json.dumps([(one.name, str(one)) for one in parameters]).encode() + b"\n" + code
    compiler.check(source)  # A fault in the user's own text is the cause, and reads best alone.
    raise failure


def kernel_names(source: str, options: Sequence[str]) -> list[str]:
    compiler = Compiler(options)
    compiler.check(source)
    return [
        name
        for name, (specifiers, parameters, _) in c_functions.functions(
            compiler.preprocess(source)
        ).items()
        if "void" in specifiers
        and not {"static", "*"} & set(specifiers)
        and sum(mentions(r"\b(u?int64_t|long|s?size_t) \w+$", str(p)) for p in parameters[:2]) == 2
    ]


def build(source: str, name: str, options: Sequence[str], libraries: Sequence[str]) -> object:
    compiler = Compiler(options, libraries)
    # The system's headers are taken to change with the compiler, so most hits need no process.
    has_own_headers = mentions(_OWN_HEADERS, source, *options)
    text = compiler.preprocess(source) if has_own_headers else source
    digest = hashlib.sha256(text.encode()).hexdigest()
    key = f"host {_FORMAT} {name}\n{compiler.identity()}\n{digest}"
    loaded, compiled = _loaded.get(key), False
    if loaded is None and (entry := _core.cache_read(key)) is not None:
        with contextlib.suppress(_core.CompileError):  # A library that it needs may have gone.
            loaded = _load(name, entry)
    if loaded is None:
        preprocessed = text if has_own_headers else compiler.preprocess(source)
        entry, compiled = _make_entry(compiler, source, preprocessed, name), True
        loaded = _load(name, entry)
        remember(key, entry)
    _loaded[key] = loaded
    prints = has_own_headers or bool(libraries) or mentions(_PRINTS, source, *options)
    return _core.host_kernel((name, loaded.parameters, prints, compiled), loaded.entry)
