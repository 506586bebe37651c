"""Has loops compiled at once, and tells from a profile what became of them."""

import contextlib
import warnings

import pyvcl as vcl
from accelerate.compare import observe
from pyvcl import _core

_STAYS = "a loop stays in Python, because "


@contextlib.contextmanager
def eagerly():
    _core.compile_loops_eagerly(True)
    try:
        yield
    finally:
        _core.compile_loops_eagerly(False)


def loops_in(profile):
    """One for each time that compiled code was entered."""
    return [task for task in profile.tasks if task.kind == "loop"]


def reasons_in(profile):
    causes = dict.fromkeys(each.cause for each in profile.barriers)
    return [each.removeprefix(_STAYS) for each in causes if each.startswith(_STAYS)]


def outcome(function, arguments, action="always"):
    """`action` is what is done with warnings."""

    def call(*given):
        warnings.simplefilter(action)
        return function(*given)

    return observe(call, *arguments)


def compare(function, make=tuple, *, action="always", raises=False):
    """`make` gives the arguments. Returns the profile of the accelerated call."""
    __tracebackhide__ = True
    expected = outcome(function, make(), action)
    assert expected.has_raised == raises, expected
    with eagerly(), vcl.use(device="host"), vcl.profile() as profile:
        assert outcome(vcl.accelerate(function), make(), action) == expected
    return profile


def check(function, make=tuple, **options):
    """As `compare`, for a function whose loops are all compiled. Returns the number of entries."""
    __tracebackhide__ = True
    profile = compare(function, make, **options)
    assert loops_in(profile) and not reasons_in(profile)
    return len(loops_in(profile))
