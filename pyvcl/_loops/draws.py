"""The draws that a compiled loop can make: from `np.random`, a RandomState or a Generator."""

import sys
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np

from .. import _core
from .._compat import numpy_random
from . import arrays, inputs, library, numpy_library, scalars
from .inputs import Inputs
from .values import C_TYPES, NONE, Known, Scalar, Unsupported, Value, integer, literal
from .writer import Writer

_UNIFORM, _NORMAL, _EXPONENTIAL = range(3)  # vcl_distribution
_ZERO, _ONE = literal(0.0), literal(1.0)


def _drawn(w: Writer, kind: type, code: str, size: Value) -> Value:
    """Now, since the order of draws shows."""
    if w.block:
        raise Unsupported("draws in a block")
    if size is NONE:
        return w.fixed(Scalar(kind, code))
    shape, element = numpy_library.shape_of(w, size), np.dtype(kind).type
    result = arrays.allocate(w, element, shape, may_last=True)
    with arrays.each_index(w, shape, are_apart=False) as indices:
        w.emit(f"{result.place(indices)} = ({C_TYPES[element]})({code});")
    return result


def _real(w: Writer, x: Value) -> str:
    return w.fixed(library.convert(float, w, library.need_scalar(x))).code


def _standard(distribution: int) -> str:
    return f"run->draw_real(run, {distribution})"


def _scale(w: Writer, scale: Value) -> str:
    code = _real(w, scale)
    w.stop_if(f"__builtin_signbit({code})", "draws with a negative scale")
    return code


def _random(w: Writer, size: Value = NONE) -> Value:
    return _drawn(w, float, _standard(_UNIFORM), size)


def _standard_normal(w: Writer, size: Value = NONE) -> Value:
    return _drawn(w, float, _standard(_NORMAL), size)


def _uniform(w: Writer, low: Value = _ZERO, high: Value = _ONE, size: Value = NONE) -> Value:
    start, end = _real(w, low), _real(w, high)
    span = w.let("double", f"{end} - {start}")
    is_odd = f"__builtin_signbit({span}) || !__builtin_isfinite({span})"
    w.stop_if(is_odd, "draws from a range that is reversed or not finite")
    return _drawn(w, float, f"({start} + {span} * {_standard(_UNIFORM)})", size)


def _normal(w: Writer, loc: Value = _ZERO, scale: Value = _ONE, size: Value = NONE) -> Value:
    return _drawn(w, float, f"({_real(w, loc)} + {_scale(w, scale)} * {_standard(_NORMAL)})", size)


def _exponential(w: Writer, scale: Value = _ONE, size: Value = NONE) -> Value:
    return _drawn(w, float, f"({_scale(w, scale)} * {_standard(_EXPONENTIAL)})", size)


def _between(w: Writer, kind: type, low: Value, high: Value, size: Value) -> Value:
    bounds = (literal(0), low) if high is NONE else (low, high)
    start, end = (w.fixed(scalars.index(w, x)).code for x in bounds)
    w.stop_if(f"{start} >= {end}", "draws from an empty range")
    return _drawn(w, kind, f"(long)({start} + run->draw_integer(run, {end} - {start} - 1))", size)


def _randint(w: Writer, low: Value, high: Value = NONE, size: Value = NONE) -> Value:
    return _between(w, int, low, high, size)


def _integers(w: Writer, low: Value, high: Value = NONE, size: Value = NONE) -> Value:
    return _between(w, np.int64, low, high, size)


def _choice(w: Writer, a: Value) -> Value:
    items = arrays.as_operand(w, a)
    if len(getattr(items, "shape", ())) != 1:
        raise Unsupported("chooses from what is not a vector")
    items = arrays.in_memory(w, items)
    return arrays.get(w, items, _randint(w, integer(items.shape[0])))


_SHARED: dict[str, Callable[..., Value]] = {
    "random": _random,
    "standard_normal": _standard_normal,
    "uniform": _uniform,
    "normal": _normal,
    "exponential": _exponential,
    "choice": _choice,
}
_MODELS: dict[str, dict[str, Callable[..., Value]]] = {
    "Generator": _SHARED | {"integers": _integers},
    "RandomState": _SHARED
    | {
        "random_sample": _random,
        "rand": lambda w, *lengths: _random(w, lengths or NONE),
        "randn": lambda w, *lengths: _standard_normal(w, lengths or NONE),
        "randint": _randint,
    },
}


def _source_of(generator: Any) -> tuple[str, Any, type, int]:
    """The attribute that has its bit generator; that; the type that is covered; and its form."""
    if type(generator) is np.random.Generator:
        return "bit_generator", generator.bit_generator, np.random.PCG64, inputs.PCG64
    return numpy_random.BITS, numpy_random.bits_of(generator), np.random.MT19937, inputs.TWISTER


@cache
def _agrees(is_legacy: bool) -> bool:
    """Whether the core draws, and takes back, as the installed NumPy does."""
    facts = *numpy_random.scalar_functions(), *numpy_random.offsets_of_kept_normal()
    if not all(facts):
        return False
    _core.use_distributions(*facts)
    make: Any = np.random.RandomState if is_legacy else np.random.default_rng
    ours, numpys = make(1), make(1)
    bounded = numpys.randint if is_legacy else numpys.integers
    for count in (1, 5, 2**31 + 9, 2**32, 3 << 60) * 4:
        expected = numpys.random(), numpys.normal(), numpys.exponential(), bounded(count)
        try:
            if _core.try_loop_draws(ours, _source_of(ours)[1], is_legacy, count - 1) != expected:
                return False
        except _core.Unsupported:
            return False
    return True


def _is_generator(x: object) -> bool:
    random = sys.modules.get("numpy.random")
    return random is not None and type(x) in (random.Generator, random.RandomState)


def method(given: Inputs, owner: Known, name: str) -> Callable[..., Value] | None:
    """The model of a generator's method. The generator becomes an input."""
    generator = given.object_of(owner)
    model = _MODELS[type(generator).__name__].get(name) if _is_generator(generator) else None
    if model is None:
        return None
    attribute, source, covered, form = _source_of(generator)
    if type(source) is not covered or not _agrees(form == inputs.TWISTER):
        raise Unsupported(f"draws from a {type(source).__name__}")
    if given.generator is not None and given.generator is not generator:
        raise Unsupported("draws from several generators")
    given.generator = generator
    given.all[given.add(inputs.ATTRIBUTE, owner, attribute, source).number].form = form
    return model


def function(given: Inputs, callee: Known) -> Callable[..., Value] | None:
    """The same for a function of `np.random`, which is a method of its one RandomState."""
    found = given.object_of(callee)
    name, generator = getattr(found, "__name__", ""), getattr(found, "__self__", None)
    if not _is_generator(generator) or getattr(np.random, name, None) is not found:
        return None
    own = given.all[callee.number]  # type: ignore[index]
    own.form, own.expected = inputs.SAME, found
    return method(given, given.add(inputs.ATTRIBUTE, callee, "__self__", generator), name)
