"""Finds recursion in OpenCL C. The language forbids it, and PoCL's compiler crashes on it."""

import graphlib
import itertools
import re

from . import c_functions


def _unconditional(code: str) -> str:
    """The text that is compiled whatever is defined, without its directives."""
    kept, depth = [], 0
    for line in code.replace("\\\n", "").splitlines():
        directive = re.match(r"\s*#\s*(if|endif|)", line)
        if directive:
            depth += {"if": 1, "endif": -1}.get(directive[1], 0)
        elif depth == 0:
            kept.append(line)
    return "\n".join(kept)


def find(code: str) -> list[str]:
    """A circle of calls in a source without comments, in order, or an empty list.

    No preprocessor is at hand, so a call counts only if nothing could give it another meaning.
    """
    if "overloadable" in code:
        return []
    macros = set(re.findall(r"#\s*define\s+(\w+)", code))
    calls = {
        name: [word for word, after in itertools.pairwise(function.body) if after == "("]
        for name, function in c_functions.functions(_unconditional(code)).items()
        if name.isidentifier() and not name.startswith("__") and name not in macros
    }
    try:
        graphlib.TopologicalSorter(calls).prepare()
    except graphlib.CycleError as error:
        return list(reversed(error.args[1]))
    return []
