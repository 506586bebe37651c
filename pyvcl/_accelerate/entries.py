"""Makes what `accelerate` returns, and gives it the parts of a function that are not in C."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable, Iterator
from itertools import product
from types import FunctionType, MethodType
from typing import Any

from .._core import Accelerated
from . import compiler, source
from . import start as start
from .scopes import is_outside_libraries, module_of, scope_of

_STAND_INS = ("_marker", "_carrier")

State = tuple[Any, frozenset[str], list[tuple[source.Place, str]]]


def package_names(packages: Iterable[str]) -> frozenset[str]:
    names = [packages] if isinstance(packages, str) else list(packages)
    for name in names:
        if not isinstance(name, str):
            raise TypeError(f"packages must be names, not {type(name).__name__}")
        if not all(map(str.isidentifier, name.split("."))):
            raise ValueError(f"{name!r} is not the name of a package")
    return frozenset(names)


def make(callee: Any, packages: frozenset[str]) -> Accelerated:
    entry = Accelerated()
    _define(entry, callee, packages)
    return entry


def _define(entry: Accelerated, callee: Any, packages: frozenset[str]) -> None:
    function = _function_behind(callee)
    if function is not None:
        compiler.EXPECTED.add(function.__code__)
        if not is_outside_libraries(function):
            packages |= {module_of(function).partition(".")[0]}
    entry._define(callee, scope_of(packages).site(0))
    # The attributes of a callable object are its state, of which a copy would go stale.
    copied = ("__dict__",) if isinstance(callee, FunctionType) else ()
    functools.update_wrapper(entry, callee, updated=copied)


def _function_behind(callee: Any) -> FunctionType | None:
    """The innermost Python function, beneath any decorators."""
    found = None
    for _ in range(100):  # Wrappers can form a circle.
        if isinstance(callee, FunctionType):
            found, callee = callee, vars(callee).get("__wrapped__")
        elif isinstance(callee, Accelerated | MethodType | functools.partial):
            inner = {Accelerated: "_callee", MethodType: "__func__"}.get(type(callee), "func")
            callee = getattr(callee, inner)
        else:
            method = "__init__" if isinstance(callee, type) else "__call__"
            owner = callee if isinstance(callee, type) else type(callee)
            callee = inspect.getattr_static(owner, method, None)
            if not isinstance(callee, FunctionType):
                break
    return found


def _forwarded(name: str) -> property:
    return property(lambda self: getattr(self._callee, name))


def _set_attribute(self: Accelerated, name: str, value: object) -> None:
    """A callable object's attributes are its state."""
    is_own = isinstance(self._callee, FunctionType) or name in _STAND_INS or name[:2] == "__"
    if is_own:
        vars(self)[name] = value
    else:
        setattr(self._callee, name, value)


def _set_name(self: Accelerated, owner: type, name: str) -> None:
    """Python makes these three into class or static methods only if they are plain functions."""
    if name in ("__init_subclass__", "__class_getitem__", "__new__"):
        setattr(owner, name, staticmethod(self) if name == "__new__" else classmethod(self))


def _describe(self: Accelerated) -> str:
    return f"<accelerated {repr(self._callee).removeprefix('<').removesuffix('>')}>"


# Pickling. A function of `__main__` is pickled by name for a child process, and by cloudpickle with
# its code for a remote worker. Both decide that only for plain functions, so two such go in
# its place.


def _find(module: str, name: str) -> Any:
    return functools.reduce(
        lambda x, part: getattr(x, part, None), name.split("."), sys.modules.get(module)
    )


def _is_sent_by_value(module: str) -> bool:
    registry: set[str] = getattr(
        sys.modules.get("cloudpickle"), "list_registry_pickle_by_value", set
    )()
    return module == "__main__" or any(f"{module}.".startswith(f"{x}.") for x in registry)


def _reduce(self: Any, protocol: int) -> str | tuple[Any, ...]:
    name = getattr(self, "__qualname__", "")
    if _find(self.__module__, name) is not self:
        return _new, (), _state_of(self)
    if protocol < 4 or not _is_sent_by_value(self.__module__):  # Older ones have no dotted names.
        return name
    self._marker, self._carrier = _stand_ins(self)
    return _found_or_new, (self._marker,), self._carrier


def _stand_ins(entry: Any) -> tuple[Callable[[], None], Callable[[], State]]:
    state = _state_of(entry)
    functions = {"_marker": lambda: None, "_carrier": lambda: state}
    for attribute, function in functions.items():
        function.__module__ = entry.__module__
        function.__qualname__ = f"{entry.__qualname__}.{attribute}"
    return tuple(functions.values())  # type: ignore[return-value]


def _get_stand_in(self: Any, name: str) -> Any:
    """For the process that unpickles them by name. Any other attribute is the callee's."""
    if name not in _STAND_INS:
        return getattr(self._callee, name)
    self._marker, self._carrier = _stand_ins(self)
    return vars(self)[name]


def _new() -> Accelerated:
    """Unpickling this name imports the module, and so gives the type its `__setstate__`."""
    return Accelerated()


def _found_or_new(marker: FunctionType) -> Accelerated:
    entry = _find(marker.__module__, marker.__qualname__.rpartition(".")[0])
    is_found = isinstance(entry, Accelerated) and vars(entry).get("_marker") is marker
    return entry if is_found else Accelerated()


def _state_of(entry: Accelerated) -> State:
    """A worker has no notebook's cells, and may not have the script."""
    texts: list[tuple[source.Place, str]] = []
    for function in _functions_used_by(entry._callee):
        module = module_of(function)
        if _is_sent_by_value(module) or _find(module, function.__qualname__) is not function:
            places = [*map(source.place_of, source.codes_in(function.__code__))]
            # Equal texts become one object, which a pickle holds once.
            texts += product(places, {*map(sys.intern, filter(None, source.texts_of(function)))})
    return entry._callee, entry._site.scope.packages, texts


def _functions_used_by(callee: Any) -> Iterator[FunctionType]:
    waiting, seen = [callee], set()
    while waiting:
        item = waiting.pop()
        if id(item) in seen:
            continue
        seen.add(id(item))
        if isinstance(item, type):
            waiting += vars(item).values() if item.__module__ == "__main__" else ()
        elif not isinstance(item, FunctionType):
            waiting += filter(
                None, [_function_behind(item) if callable(item) else None, type(item)]
            )
        elif is_outside_libraries(item):
            yield item
            names = {name for code in source.codes_in(item.__code__) for name in code.co_names}
            waiting += [item.__globals__[name] for name in names if name in item.__globals__]
            waiting += _contents(item.__closure__ or ())


def _contents(cells: Iterable[Any]) -> Iterator[object]:
    for cell in cells:
        try:
            yield cell.cell_contents
        except ValueError:  # The variable has no value yet.
            continue


def _set_state(self: Accelerated, state: State | Callable[[], State]) -> None:
    if self._site is None:
        callee, packages, texts = state() if callable(state) else state
        for place, text in texts:
            source.RECEIVED[place].add(text)
        _define(self, callee, packages)


_MEMBERS: dict[str, object] = {
    "__repr__": _describe,
    "__reduce_ex__": _reduce,
    "__setstate__": _set_state,
    "__getattr__": _get_stand_in,
    "__setattr__": _set_attribute,
    "__set_name__": _set_name,
    "__instancecheck__": lambda self, instance: isinstance(instance, self._callee),
    "__subclasscheck__": lambda self, kind: issubclass(kind, self._callee),
    "__mro_entries__": lambda self, bases: (self._callee,),
    "__copy__": lambda self: self,
    "__deepcopy__": lambda self, memo: self,
}
# With these, `inspect` knows a generator or coroutine function.
_MEMBERS |= {
    name: _forwarded(name)
    for name in ("__code__", "__defaults__", "__kwdefaults__", "__globals__", "__closure__")
}
for _name, _member in _MEMBERS.items():
    setattr(Accelerated, _name, _member)
