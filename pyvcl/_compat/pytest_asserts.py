"""Repeats pytest's rewriting of assertions, so that a test's source compiles to the test's code."""

import ast
from types import FunctionType
from typing import Any


def hook_of(function: FunctionType) -> Any:
    """What rewrote its module, or None. True if that is unknown, as for an unpickled function."""
    if not any(name.startswith("@py") for name in function.__globals__):
        return None
    return function.__globals__.get("__loader__") or True


def rewrite(tree: ast.Module, text: str, filename: str, hook: Any) -> None:
    from _pytest.assertion.rewrite import rewrite_asserts

    rewrite_asserts(tree, text.encode(), filename, getattr(hook, "config", None))
