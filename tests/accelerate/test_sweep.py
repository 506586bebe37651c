"""The cases of every native call, in accelerated code. None of the differences of pyvcl's own
arrays is allowed here."""

import io
import linecache
import re
import warnings
import zlib

import numpy as np
import pytest

import pyvcl as vcl
from numpy_api.sweep import Laid, Outcome, compare_values, draw_names, relation, steps_of
from numpy_api.test_sweep import BROKEN_BEFORE_2_2, CASES, DRAWS
from pyvcl._core import NUMPY_RELEASE

from .compare import large_size


def function_of(statements, expression, parameters):
    text = f"def case({', '.join(parameters)}):\n    " + "\n    ".join(statements)
    text += f"\n    return {expression}\n"
    linecache.cache["<case>"] = len(text), None, text.splitlines(True), "<case>"
    scope = {"np": np, "xp": np, "numpy": np}
    exec(compile(text, "<case>", "exec"), scope)
    return scope["case"]


def run(function, names):
    outcome = Outcome({name: x.make(np) for name, x in names.items() if isinstance(x, Laid)})
    arguments = names | {name: view for name, (_, view) in outcome.inputs.items()}
    with warnings.catch_warnings(record=True, action="always") as caught:
        try:
            outcome.result = function(**arguments)
        except Exception as error:
            outcome.error = type(error), str(error)
    # NumPy names a cast within an operation after one or the other, by the array's size.
    name = r"(?<=encountered in ).*" if "d" in names or "out" in names else "^"
    outcome.warnings = {(each.category, re.sub(name, "", str(each.message))) for each in caught}
    return outcome


def compare_results(x, expected, ours, theirs, has_values):
    assert type(x) is type(expected)
    if isinstance(expected, tuple | list):
        for pair in zip(x, expected, strict=True):
            compare_results(*pair, ours, theirs, has_values)
    elif not isinstance(expected, np.ndarray | np.generic):
        assert repr(x) == repr(expected) or not has_values
    else:
        assert (x.dtype, x.shape) == (expected.dtype, expected.shape)
        if has_values:
            compare_values(x, expected, "result")
    if isinstance(expected, np.ndarray) and x.size:
        assert relation(x, ours) == relation(expected, theirs)
        assert (steps_of(x), x.flags.writeable) == (steps_of(expected), expected.flags.writeable)


def compare(ours, theirs, has_values):
    assert ours.error == theirs.error
    assert ours.warnings <= theirs.warnings
    assert all("encountered in" in words for _, words in theirs.warnings - ours.warnings)
    compare_results(ours.result, theirs.result, ours, theirs, has_values)
    for name, (memory, _) in theirs.inputs.items() if has_values else ():
        compare_values(ours.inputs[name][0], memory, f"{name} afterwards")


@pytest.mark.filterwarnings("ignore:future versions will not create a writeable")
@pytest.mark.usefixtures("host")
@pytest.mark.parametrize("case", CASES)
def test_the_same_as_plain(case):
    if NUMPY_RELEASE < 2 and re.search(BROKEN_BEFORE_2_2, case):
        pytest.skip("this NumPy is itself wrong here, or crashes")
    code, _, ignored = case.partition("  # ")
    *statements, expression = code.split("; ")
    codes = compile("\n".join(statements), "", "exec"), compile(expression, "", "eval")
    first, function = zlib.crc32(code.encode()), None
    for seed in range(first, first + DRAWS // 2):
        names, log = draw_names(codes, seed), io.StringIO()
        function = function or function_of(statements, expression, names)
        with np.errstate(all="log", call=log):
            run(function, names)
        # What a cast makes of NaN differs between machines, and an overflow between groupings.
        events = log.getvalue()
        casts = "in cast" in events or "out" in names or "d" in names
        is_unspecified = "overflow" in events or ("invalid" in events and casts)
        with large_size(1):
            ours = run(vcl.accelerate(function), names)
        is_unspecified |= "**=" in code and ours.error is not None  # NumPy leaves half a buffer.
        try:
            compare(ours, run(function, names), "values" not in ignored and not is_unspecified)
        except AssertionError as error:
            error.add_note(f"seed {seed}, {names}")
            raise
