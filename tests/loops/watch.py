"""Has loops compiled at once, and tells from a profile what became of them."""

import contextlib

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
