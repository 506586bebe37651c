"""Builds a `Kernel` for one device. Its signature comes from the driver's compiler."""

import contextvars
import functools
import json
import os
import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from .. import _core
from . import recursion
from .signature import Element, Kind, Parameter, mentions, remember

_SCALARS = {
    "char": "int8", "uchar": "uint8", "short": "int16", "ushort": "uint16", "int": "int32",
    "uint": "uint32", "long": "int64", "ulong": "uint64", "float": "float32", "double": "float64",
    "half": "float16",
}  # fmt: skip


def _element(dtype: str, lanes: int) -> Element:
    size = np.dtype(dtype).itemsize * (4 if lanes == 3 else lanes)
    return Element(dtype, lanes, size, size)


_BUILT_IN = {
    f"{name}{lanes if lanes > 1 else ''}": _element(dtype, lanes)
    for name, dtype in _SCALARS.items()
    for lanes in (1, 2, 3, 4, 8, 16)
} | {"void": Element(), "bool": _element("bool", 1), "signed char": _element("int8", 1)}

# The dtype that the texel functions give, by their suffix.
_TEXELS = {"f": "float32", "h": "float32", "i": "int32", "ui": "uint32"}

# Searches of the source decide only what is safe either way, or errs on the safe side. Included
# text and pasted tokens could hide anything.
_INCLUDES = r"#\s*include|(^|\s)-include"
_SEES_GROUPS = (
    r"get_(global_(size|offset|linear)|local_|group_|num_|enqueued_|max_)|(sub|work)_group|barrier"
    rf"|\b(__)?local\b|__builtin_(amdgcn|r600)|__nvvm|%n?(tid|ctaid)|%(lane|warp)|##|{_INCLUDES}"
)
# OpenCL promises that a buffer is aligned for every vector, so a kernel may cast a pointer to one.
_CASTS_POINTERS = rf"\*\s*(const\s*|restrict\s*)*\)|typedef[^;{{]*\*|{_INCLUDES}"
_WIDEST_REGISTER = 64


class _Declared(NamedTuple):
    """A parameter as `_core.describe_program` gives it."""

    name: str
    type: str
    space: str
    access: str
    const: str

    @property
    def element_type(self) -> str:
        """A pointer to rows is one to their elements, and an atomic is a plain number."""
        name = self.type.removesuffix("*").strip()
        if "[" in name:
            name = re.sub(r"\b(const|volatile|__global|__constant|__local) |\s*\[.*", "", name)
        return re.sub(r"^atomic_(u?int|u?long|float|double)$", r"\1", name)


class _Program:
    """A source that has been built for a device."""

    def __init__(self, device: str, source: str, options: Sequence[str]) -> None:
        _refuse_recursion(device, source)
        self.device, self.source = device, source
        self.options = " ".join(["-cl-kernel-arg-info", *map(_quoted, options)])
        # No key covers included text, so nothing is known of such a source from earlier builds.
        self.is_whole = not mentions(_INCLUDES, source, self.options)
        self.key = f"{_core.opencl_driver(device)}\n{self.options}\n{source}"
        text = source if self.is_whole else _made_new(source)
        self.handle, self.compiled = _core.opencl_program(device, text, self.options)
        self.kernels = _parse(self._describe())

    def recall(self, topic: str) -> str | None:
        key = f"{topic}\n{self.key}"
        known = _in_this_process(key) if self.is_whole else []
        if not known and self.is_whole and (stored := _core.cache_read(key)) is not None:
            known.append(stored.decode())
        return known[-1] if known else None

    def note(self, topic: str, facts: str) -> str:
        if self.is_whole:
            _in_this_process(f"{topic}\n{self.key}")[:] = [facts]
            remember(f"{topic}\n{self.key}", facts.encode())
        return facts

    def _describe(self) -> str:
        """A program that was loaded as a binary need not know its parameters."""
        known = self.recall("parameters")
        if known is not None:
            return known
        handle = self.handle
        if not self.compiled:
            fresh = _made_new(self.source)
            handle, self.compiled = _core.opencl_program(self.device, fresh, self.options)
        return self.note("parameters", _core.describe_program(handle))


@functools.lru_cache(maxsize=1024)
def _in_this_process(key: str) -> list[str]:
    """A box for what the disk cache holds too, since that may not be writable."""
    return []


def _refuse_recursion(device: str, source: str) -> None:
    """A GPU's compiler is left to judge for itself, since some allow it."""
    circle = recursion.find(_without_comments(source))
    if circle and (device, "cpu") in (row[:2] for row in _core.devices()):
        raise _core.CompileError(
            f"OpenCL C forbids recursion, but {' calls '.join(circle)}; a HostKernel allows it"
        )


def _quoted(option: str) -> str:
    """The driver splits its options at spaces, even those in the value of a macro."""
    definition = re.fullmatch(r'(-D\s*\w+=)([^"]*\s[^"]*)', option)
    if not definition or mentions(r"\s-[A-Za-z]", option):
        return option
    return f'{definition[1]}"{definition[2].strip()}"'


def _made_new(source: str) -> str:
    return f"{source}\n// {os.urandom(8).hex()}\n"


def _without_comments(source: str) -> str:
    literal = r"""("(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*')"""
    return re.sub(rf"{literal}|//.*|/\*(?s:.*?)\*/", r"\1 ", source)


def _parse(description: str) -> dict[str, list[_Declared]]:
    kernels: dict[str, list[_Declared]] = {}
    for line in description.splitlines():
        name, *facts = line.split("\t")
        if name:
            kernels[name] = parameters = []
        else:
            parameters.append(_Declared(*facts))
    return kernels


def _probe_source(types: Sequence[str]) -> str:
    """A kernel that gives each type's size, alignment and place in _BUILT_IN, counting from 1."""
    lines = ["__kernel void pyvcl_probe(__global int *pyvcl_facts) {"]
    for row, name in enumerate(types):
        lines.append(f"pyvcl_facts[{3 * row}] = sizeof({name});")
        lines.append(f"pyvcl_facts[{3 * row + 1}] = __alignof__({name});")
        for number, (other, element) in enumerate(_BUILT_IN.items(), 1):
            same = f"__builtin_types_compatible_p({name}, {other})"
            line = f"if ({same}) pyvcl_facts[{3 * row + 2}] = {number};"
            extension = {"float16": "cl_khr_fp16", "float64": "cl_khr_fp64"}.get(str(element.dtype))
            if extension and other != "half":
                line = f"#ifdef {extension}\n{line}\n#endif"
            lines.append(line)
    return "\n".join([*lines, "}"])


def _run_probe(program: _Program, types: Sequence[str]) -> list[list[int]]:
    from . import Kernel

    facts = np.zeros((len(types), 3), np.int32)
    source = f"{program.source}\n\n{_probe_source(types)}"
    probe = Kernel(source, "pyvcl_probe", options=[program.options])
    # Outside the caller's profile.
    contextvars.Context().run(probe, facts, size=1, device=program.device)
    return facts.tolist()


def _resolve(program: _Program, types: Sequence[str]) -> dict[str, Element]:
    """Asks the compiler what the user's own names for types stand for."""
    topic = f"types {json.dumps(types)}"
    rows = program.recall(topic) or program.note(topic, json.dumps(_run_probe(program, types)))
    built_in = list(_BUILT_IN.values())
    return {
        name: built_in[number - 1] if number else Element(bytes=size, alignment=alignment)
        for name, (size, alignment, number) in zip(types, json.loads(rows), strict=True)
    }


def _texel_type(source: str, kernel: str, image: str) -> str | None:
    """No driver tells which functions a kernel uses on an image, and the format has to suit them.

    The nearest evidence counts: the first use from the kernel's head on, in its own body; else the
    uses of that name, or of any image, if they agree.
    """
    source = _without_comments(source)
    use = r"\b(?:read|write)_image(f|h|i|ui)\b"
    named = rf"{use}\s*\(\s*{image}\b"
    body = re.search(rf"\b{kernel}\s*\((?s:.*?)(?=\b(__)?kernel\s|\Z)", source)
    for pattern, text in ((named, body[0] if body else ""), (named, source), (use, source)):
        found = {_TEXELS[suffix] for suffix in re.findall(pattern, text)}
        if len(found) == 1:
            return found.pop()
    return None


def _parameter(
    program: _Program, kernel: str, declared: _Declared, elements: dict[str, Element]
) -> Parameter:
    name, written = declared.name, declared.access != "read_only"
    if declared.type in ("image2d_t", "image3d_t"):
        text = f"{declared.access} {declared.type} {name}"
        seen = Element(_texel_type(program.source, kernel, name))
        return Parameter(name, text, Kind.IMAGE, written, seen, ndim=int(declared.type[5]))
    if declared.type == "sampler_t":
        return Parameter(name, f"sampler_t {name}", Kind.SAMPLER)
    if _is_special(declared):
        raise TypeError(f"{kernel}() has a parameter that cannot be passed: {declared.type} {name}")
    if declared.space == "local":
        return Parameter(name, f"__local {declared.element_type} *{name}", Kind.LOCAL)
    element = elements[declared.element_type]
    if declared.space == "private":
        return Parameter(name, f"{declared.type} {name}", Kind.VALUE, element=element)
    if mentions(_CASTS_POINTERS, program.source, program.options):
        element = element._replace(alignment=max(element.alignment, _WIDEST_REGISTER))
    if declared.space == "constant":
        text = f"__constant {declared.element_type} *{name}"
        return Parameter(name, text, Kind.CONSTANT, element=element)
    text = f"__global {'const ' if declared.const else ''}{declared.element_type} *{name}"
    return Parameter(name, text, Kind.POINTER, not declared.const, element)


def _is_special(declared: _Declared) -> bool:
    """An image, a pipe or the like: something that is neither a pointer nor plain data."""
    is_handle = declared.space != "private" and not declared.type.endswith("*")
    return is_handle or mentions(r"^(image\dd\w*|sampler|queue)_t$", declared.type)


def kernel_names(device: str, source: str, options: Sequence[str]) -> list[str]:
    return list(_Program(device, source, options).kernels)


def build(device: str, source: str, name: str, options: Sequence[str]) -> object:
    program = _Program(device, source, options)
    if name not in program.kernels:
        others = ", ".join(program.kernels) or "none"
        raise _core.CompileError(f"the source has no __kernel named {name}; it has {others}")
    declared = program.kernels[name]
    types = {one.element_type for one in declared if one.space != "local" and not _is_special(one)}
    own_types = sorted(types - _BUILT_IN.keys())
    elements = _BUILT_IN | (_resolve(program, own_types) if own_types else {})
    parameters = tuple(_parameter(program, name, one, elements) for one in declared)
    code = _without_comments(source)
    prints = mentions(r"printf", code, *options)
    ignores_groups = not mentions(_SEES_GROUPS, code, *options)
    may_divide = mentions(rf"[/%]|{_INCLUDES}", code, *options)
    description = (name, parameters, prints, program.compiled)
    return _core.opencl_kernel(description, program.handle, ignores_groups, may_divide)
