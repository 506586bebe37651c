"""Finds the functions of a preprocessed C source, and writes the code that calls one.

Nothing here knows a type. It only cuts out each parameter's declaration; the compiler says what
that means, and checks the call against the real function.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

_MARKER = re.compile(r'^#(?:line)? \d+ "(.*)"(.*)\n', re.MULTILINE)
_TOKEN = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|[\w$]+|\.\.\.|\S""")
_OPENERS, _CLOSERS = ("(", "[", "{"), (")", "]", "}")
# The parentheses after these hold no declarator.
_OPERATORS = re.compile(r"_*(attribute|typeof|typeof_unqual|Atomic|Alignas|BitInt)_*|\)")

# By NumPy's kind. The size of each comes from the compiler.
SCALARS = {
    "_Bool": "b", "char": "c", "signed char": "i", "short": "i", "int": "i", "long": "i",
    "long long": "i", "unsigned char": "u", "unsigned short": "u", "unsigned": "u",
    "unsigned long": "u", "unsigned long long": "u", "float": "f", "double": "f",
    "float _Complex": "z", "double _Complex": "z",
}  # fmt: skip

# The signature's own type needs no #include. A real one would come before any feature macro.
PRELUDE = "#pragma GCC system_header\n" + "".join(
    f"typedef __{sign.upper()}INT{bits}_TYPE__ {sign}int{bits}_t;\n"
    for sign in ("", "u")
    for bits in (8, 16, 32, 64)
)

_MACROS = r"""#pragma GCC system_header
#define PYVCL_SAME __builtin_types_compatible_p
#define PYVCL_IF __builtin_choose_expr
#define PYVCL_ANY(type) (*(type *)0)
#define PYVCL_DECAYED(type) __typeof__(((void)0, PYVCL_ANY(type)))
#define PYVCL_IS_POINTER(type) (__builtin_classify_type(PYVCL_ANY(type)) == 5)
#ifdef __FLT16_MANT_DIG__
#define PYVCL_IS_HALF(type) PYVCL_SAME(type, _Float16)
#else
#define PYVCL_IS_HALF(type) 0
#endif
#define PYVCL_IS_INDIRECT(n) (PYVCL_IS_POINTER(pyvcl_sized##n) && \
    (PYVCL_SAME(PYVCL_DECAYED(pyvcl_sized##n), pyvcl_sized##n) || \
     PYVCL_SAME(PYVCL_DECAYED(pyvcl_sized##n), pyvcl_passed##n)))
/* passed: the parameter's type. target: what it points to, or itself. sized: that, but not void.
   element: that, or its element if it is an array. */
#define PYVCL_TYPES(n) \
    typedef PYVCL_DECAYED(pyvcl_declared##n) pyvcl_passed##n; \
    typedef __typeof__(*PYVCL_IF(PYVCL_IS_POINTER(pyvcl_passed##n), PYVCL_ANY(pyvcl_passed##n), \
                                 (pyvcl_passed##n *)0)) pyvcl_target##n; \
    typedef __typeof__(*PYVCL_IF(PYVCL_SAME(pyvcl_target##n, void), (char *)0, \
                                 (pyvcl_target##n *)0)) pyvcl_sized##n; \
    typedef __typeof__(*PYVCL_IF(PYVCL_IS_POINTER(pyvcl_sized##n) && !PYVCL_IS_INDIRECT(n), \
        PYVCL_ANY(pyvcl_sized##n), (pyvcl_sized##n *)0)) pyvcl_element##n; \
    struct __attribute__((packed, may_alias)) pyvcl_box##n { pyvcl_passed##n pyvcl_value; };
#define PYVCL_FACTS(n) { \
    PYVCL_IS_POINTER(pyvcl_passed##n), \
    PYVCL_SAME(pyvcl_target##n *, const pyvcl_target##n *), \
    PYVCL_IS_INDIRECT(n), \
    PYVCL_SAME(pyvcl_target##n, void) ? 0 : PYVCL_KIND(pyvcl_element##n), \
    PYVCL_SAME(pyvcl_target##n, void) ? 0 : sizeof(pyvcl_element##n), \
    __alignof__(pyvcl_sized##n)}
#define PYVCL_ARGUMENT(n) PYVCL_IF(PYVCL_IS_POINTER(pyvcl_passed##n), pyvcl_arguments[n - 2], \
    ((struct pyvcl_box##n *)pyvcl_arguments[n - 2])->pyvcl_value)
#define PYVCL_EXPORTED __attribute__((visibility("default")))
"""


class Facts(NamedTuple):
    """One row of the compiled `pyvcl_facts`. The last three are of what a pointer points to."""

    is_pointer: int
    is_const: int
    is_indirect: int  # It points to a function or to pointers.
    kind: int  # The character of SCALARS, or 0.
    bytes: int
    alignment: int


class Declaration(NamedTuple):
    """A parameter's tokens, and the position among them of its name."""

    tokens: list[str]
    position: int

    @property
    def name(self) -> str:
        return self.tokens[self.position]

    def __str__(self) -> str:
        return re.sub(r"(?<=[*(\[]) | (?=[)\[\],])", "", " ".join(self.tokens))

    def typedef(self, name: str) -> str:
        """An array of any rank becomes one of a single dimension, whose length is constant."""
        tokens = [name if at == self.position else token for at, token in enumerate(self.tokens)]
        text = " ".join(token for token in tokens if token != "register")
        return re.sub(rf"(\( \* [\w ]*{name} \)|{name}) \[.*\]", f"{name}[1]", f"typedef {text};")


class Function(NamedTuple):
    specifiers: list[str]
    parameters: list[Declaration]
    body: list[str]


def _own_text(preprocessed: str) -> Iterator[str]:
    """Leaves out the system's headers, which can be tens of thousands of lines."""
    parts, system = _MARKER.split(preprocessed), set()
    yield parts[0]
    for file, flags, text in zip(parts[1::3], parts[2::3], parts[3::3], strict=True):
        if {"1", "3"} <= set(flags.split()):
            system.add(file)
        if file not in system:
            yield re.sub(r"(?m)^\s*#.*", "", text)


def _top_level(tokens: list[str]) -> Iterator[tuple[int, int]]:
    """The extent of each token outside any brackets, and of each bracketed group."""
    depth = start = 0
    for at, token in enumerate(tokens):
        start = start if depth else at
        depth = max(depth + (token in _OPENERS) - (token in _CLOSERS), 0)
        if not depth:
            yield start, at + 1


def _name_position(tokens: list[str]) -> int:
    """The last identifier of a declaration, looking inside a declarator's parentheses."""
    found = 0
    for start, end in _top_level(tokens):
        if tokens[start] == "(" and not (start and _OPERATORS.fullmatch(tokens[start - 1])):
            inner = tokens[start + 1 : end - 1]
            return start + 1 + _name_position(inner) if inner[:1] == ["*"] else found
        if tokens[start].isidentifier() and not _OPERATORS.fullmatch(tokens[start]):
            found = start
    return found


def _declarations(tokens: list[str]) -> list[Declaration]:
    commas = [start for start, _ in _top_level(tokens) if tokens[start] == ","]
    parts = [tokens[a + 1 : b] for a, b in zip([-1, *commas], [*commas, len(tokens)], strict=True)]
    return [Declaration(part, _name_position(part)) for part in parts if part]


def functions(preprocessed: str) -> dict[str, Function]:
    """The functions that are defined outside the system's headers."""
    tokens = _TOKEN.findall("\n".join(_own_text(preprocessed)))
    found, head, previous = {}, 0, (0, 0)
    for start, end in _top_level(tokens):
        if tokens[start] == "{" and tokens[previous[0]] == "(":
            name = previous[0] - 1
            parameters = _declarations(tokens[previous[0] + 1 : previous[1] - 1])
            found[tokens[name]] = Function(tokens[head:name], parameters, tokens[start:end])
        if tokens[start] in (";", "{"):
            head = end
        previous = (start, end)
    return found


def glue(name: str, function: Function) -> str:
    """Defines `pyvcl_entry`, which calls the function, and `pyvcl_facts` about its parameters."""
    kinds = "".join(f"PYVCL_SAME(type, {type}) ? '{kind}' : " for type, kind in SCALARS.items())
    lines = [_MACROS, f"#define PYVCL_KIND(type) ({kinds}PYVCL_IS_HALF(type) ? 'f' : 0)"]
    numbers = range(len(function.parameters))
    for n, parameter in enumerate(function.parameters):
        lines += [parameter.typedef(f"pyvcl_declared{n}"), f"PYVCL_TYPES({n})"]
    rows = ", ".join(f"PYVCL_FACTS({n})" for n in numbers)
    arguments = "".join(f", PYVCL_ARGUMENT({n})" for n in numbers[2:])
    call = f"({name})(pyvcl_begin, pyvcl_end{arguments})"
    return "\n".join([
        *lines,
        f"PYVCL_EXPORTED const long long pyvcl_facts[][{len(Facts._fields)}] = {{{rows}}};",
        "PYVCL_EXPORTED void pyvcl_entry(int64_t pyvcl_begin, int64_t pyvcl_end,",
        "                                void **pyvcl_arguments) {",
        f'    _Static_assert(PYVCL_SAME(__typeof__({call}), void), "{name} must return void");',
        f"    {call};",
        "}\n",
    ])  # fmt: skip
