"""Reductions and products of small arrays."""

from collections.abc import Callable, Sequence

import numpy as np

from . import arrays, scalars
from .values import (
    C_TYPES,
    DTYPES,
    KINDS,
    Length,
    Scalar,
    Tensor,
    Unsupported,
    Value,
    View,
    integer,
)
from .writer import Writer

_COMBINING = {"sum": np.add, "prod": np.multiply, "min": np.minimum, "max": np.maximum}
_COMBINING |= {"any": np.logical_or, "all": np.logical_and}
NAMES = [*_COMBINING, "mean", "argmin", "argmax"]


def _accumulator(name: str, element: type) -> type:
    if name in ("any", "all"):
        return np.bool_
    if name in ("sum", "prod", "mean"):
        return getattr(np.ones(1, element), name)().dtype.type  # type: ignore[no-any-return]
    return element


def _converted(w: Writer, x: Tensor, element: type) -> View:
    is_plain = x.element is element and element is not np.bool_
    return arrays.in_memory(w, x if is_plain else arrays.cast(w, x, element))


def _line(view: View, axis: int, others: Sequence[Length]) -> View:
    start = view.place([*others[:axis], 0, *others[axis:]])
    return view.part([view.shape[axis]], [view.strides[axis]], f"(&{start})")


def _sum(w: Writer, line: View) -> Scalar:
    element, (length,), (stride,) = line.element, line.shape, line.strides
    if KINDS[element] == "f":
        code = f"sum_{C_TYPES[element]}({line.data}, {stride}, {length})"
    else:
        part = C_TYPES[scalars.part_of(element)]
        sums = (f"sum_{part}(&{line.data}->{each}, 2 * {stride}, {length})" for each in "xy")
        code = f"({C_TYPES[element]}){{{', '.join(sums)}}}"
    return w.fixed(Scalar(element, code, is_doubtful=True))


def _accumulate(
    w: Writer, ufunc: np.ufunc, start: Scalar, terms: Tensor, is_operator: bool = False
) -> Scalar:
    total = Scalar(start.type, w.let(C_TYPES[start.type], start.code))
    with arrays.each_index(w, terms.shape, are_apart=False) as i:
        w.emit(f"{total.code} = {scalars.apply(w, ufunc, [total, terms.at(i)], is_operator).code};")
    return total._replace(is_doubtful=KINDS[start.type] in "fc")


def _locate(w: Writer, name: str, line: View) -> Scalar:
    """The first extreme, or the first NaN."""
    if KINDS[line.element] == "c":
        raise Unsupported(f"takes the {name} of complex numbers")
    best, beats = w.let("long", 0), "<=" if name == "argmax" else ">="
    with arrays.each_index(w, line.shape, are_apart=False) as i:
        known = line.place([best])
        w.emit(f"if ({known} == {known} && !({line.place(i)} {beats} {known})) {best} = {i[0]};")
    return Scalar(np.int64, best)


def _fold_line(w: Writer, name: str, line: View) -> Scalar:
    if name.startswith("arg"):
        return _locate(w, name, line)
    if name in ("sum", "mean") and KINDS[line.element] in "fc":
        total = _sum(w, line)
        count = integer(line.shape[0])
        return scalars.apply(w, np.divide, [total, count]) if name == "mean" else total
    identity = scalars.cast(w, integer(int(name in ("prod", "all"))), line.element)
    start = line.at(["0"]) if name in ("min", "max") else identity
    return _accumulate(w, _COMBINING[name], start, line)


def _result(w: Writer, element: type, shape: list[Length], at: Callable[..., Scalar]) -> Value:
    if not shape:
        return w.fixed(at([]))
    result = arrays.computed(w, Tensor(element, shape, at))
    return Tensor(element, shape, result.at)


def _joined(w: Writer, x: Tensor, axes: list[int]) -> View:
    """A copy, with those axes made into one, the last."""
    order = [*(axis for axis in range(len(x.shape)) if axis not in axes), *axes]

    def at(indices: Sequence[str]) -> Scalar:
        return x.at([indices[order.index(axis)] for axis in range(len(order))])

    dense = arrays.computed(w, Tensor(x.element, [x.shape[axis] for axis in order], at))
    kept, length = len(order) - len(axes), arrays.count_of(w, [x.shape[axis] for axis in axes])
    return dense.part([*dense.shape[:kept], length], [*dense.strides[:kept], 1], dense.data)


def fold(w: Writer, name: str, x: Tensor, axes: list[int]) -> Value:
    """The axes are in order, and none is negative."""
    element = _accumulator(name, x.element)
    if len(axes) > 1:
        view, along = _joined(w, arrays.cast(w, x, element), axes), len(x.shape) - len(axes)
    else:
        view, along = _converted(w, x, element), axes[0]
        arrays.count_of(w, x.shape)
    if name not in ("sum", "prod", "any", "all"):
        w.stop_if(f"{view.shape[along]} == 0", f"takes the {name} of nothing")
    shape = view.shape[:along] + view.shape[along + 1 :]
    result = _result(
        w,
        np.int64 if name.startswith("arg") else element,
        shape,
        lambda others: _fold_line(w, name, _line(view, along, others)),
    )
    if len(shape) > 1:
        result.views = x.views
    return result


def _inner(w: Writer, a: View, b: View) -> Scalar:
    element = a.element
    if KINDS[element] == "f":
        operands = f"{a.data}, {a.strides[0]}, {b.data}, {b.strides[0]}, {a.shape[0]}"
        return w.fixed(Scalar(element, f"dot_{C_TYPES[element]}({operands})", is_doubtful=True))
    is_plain = KINDS[element] == "c"  # Without AVX-512, a fused product would be calls to libm.
    terms = Tensor(
        element, a.shape, lambda i: scalars.apply(w, np.multiply, [a.at(i), b.at(i)], is_plain)
    )
    return _accumulate(w, np.add, scalars.cast(w, integer(0), element), terms)


def first_extreme(w: Writer, beats: np.ufunc, x: Tensor) -> Scalar:
    """Python's `min` or `max` of a vector, which passes over any NaN but the first element."""
    line = arrays.in_memory(w, x)
    w.stop_if(f"{arrays.count_of(w, line.shape)} == 0", "takes the min or max of nothing")
    best = Scalar(line.element, w.let(C_TYPES[line.element], line.at(["0"]).code))
    with arrays.each_index(w, line.shape, are_apart=False) as i:
        test = scalars.apply(w, beats, [line.at(i), best]).code
        w.emit(f"if ({test}) {best.code} = {line.at(i).code};")
    return best


def running_total(w: Writer, x: Tensor) -> Scalar:
    """Python's `sum` of a vector."""
    line = arrays.in_memory(w, x)
    w.stop_if(f"{arrays.count_of(w, line.shape)} == 0", "sums nothing")
    kind = np.int64 if line.element is np.bool_ else line.element
    return _accumulate(w, np.add, scalars.cast(w, integer(0), kind), line, is_operator=True)


def _by_rows(w: Writer, a: View, b: View) -> Tensor:
    """A sum of multiples of the rows of `b`, which vectorises."""
    result = arrays.allocate(w, a.element, [*a.shape[:-1], b.shape[1]])
    with arrays.each_index(w, a.shape[:-1], are_apart=False) as row:
        with arrays.each_index(w, b.shape[1:]) as j:
            w.emit(f"{result.place([*row, *j])} = 0;")
        with arrays.each_index(w, b.shape) as (k, column):
            term = f"{a.place([*row, k])} * {b.place([k, column])}"
            w.emit(f"{result.place([*row, column])} += {term};")
    return Tensor(a.element, result.shape, lambda i: result.at(i)._replace(is_doubtful=True))


def product(w: Writer, left: Value, right: Value) -> Value:
    if not all(isinstance(x, Tensor) and len(x.shape) < 3 for x in (left, right)):
        raise Unsupported("multiplies what are not vectors or matrices")
    element = np.promote_types(DTYPES[left.element], DTYPES[right.element]).type
    a, b = _converted(w, left, element), _converted(w, right, element)
    arrays.same_length(w, a.shape[-1], b.shape[0])
    arrays.count_of(w, [*a.shape, *b.shape[1:]])
    if len(b.shape) == 2 and KINDS[element] == "f":
        return _by_rows(w, a, b)
    rows = len(a.shape) - 1
    return _result(
        w,
        element,
        a.shape[:-1] + b.shape[1:],
        lambda i: _inner(w, _line(a, rows, i[:rows]), _line(b, 0, i[rows:])),
    )
