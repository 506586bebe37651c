"""Small arrays: views, and expressions that become loops over their elements.

A statement's result is computed into a temporary before anything is written. That gives NumPy's
rule for overlap, and lets Python take the statement again if a check fails.
"""

import contextlib
import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from . import scalars
from .inputs import Input
from .values import (
    C_TYPES,
    DTYPES,
    ELLIPSIS,
    KINDS,
    MOST_AXES,
    NONE,
    WHOLE,
    WRITABLE,
    Length,
    Listed,
    Mixed,
    Scalar,
    Slice,
    Tensor,
    Unsupported,
    Value,
    View,
    literal,
    name_of,
)
from .writer import Writer

# The engine's threads, or a BLAS, do more elements than this sooner.
MOST_ELEMENTS = 1 << 18
_MOST_ON_STACK = 64


def count_of(w: Writer, shape: Sequence[Length]) -> Length:
    """Stops if there are too many."""
    if w.block:  # It would go on past a failed check of their shapes.
        raise Unsupported("has arrays in a block")
    known = [each for each in shape if isinstance(each, int)]
    if len(known) == len(shape) and math.prod(known) <= _MOST_ON_STACK:
        return math.prod(known)
    factor = "(double)" if len(shape) > 1 else ""
    test = f"{factor}{' * '.join(map(str, shape))} > {MOST_ELEMENTS}"
    w.stop_if(test, "works on large arrays", is_final=True)
    count = w.let("long", " * ".join(map(str, shape)))
    w.emit(f"fuel -= {count};")
    w.long_steps += 1
    return count


@contextlib.contextmanager
def each_index(w: Writer, shape: Sequence[Length], are_apart: bool = True) -> Iterator[list[str]]:
    indices = [w.name("i") for _ in shape]
    # Axes of one element go outside, so that the innermost loop is the one to vectorise.
    loops = sorted(zip(indices, shape, strict=True), key=lambda loop: loop[1] != 1)
    for i, length in loops:
        pragma = "INDEPENDENT " * (are_apart and i is loops[-1][0] and not isinstance(length, int))
        w.emit(f"{pragma}for (long {i} = 0; {i} < {length}; {i}++) {{")
    yield indices
    w.emit("}" * len(shape))


def allocate(w: Writer, element: type, shape: Sequence[Length], may_last: bool = False) -> View:
    if not 0 < len(shape) <= MOST_AXES:
        raise Unsupported(f"has an array of {len(shape)} dimensions")
    count, c_type, block = count_of(w, shape), C_TYPES[element], "0"
    if isinstance(count, int) and count <= _MOST_ON_STACK and not may_last:
        data = w.name()
        w.emit(f"{c_type} {data}[{count or 1}];")
    else:
        size = f"{count} * sizeof({c_type})"
        block = w.let("vcl_block *", f"take_block(run, {w.block_count}, {size})")
        w.block_count += 1
        w.stop_if(f"!{block}", "lacks memory")
        data = w.let(f"{c_type} *", f"({c_type} *){block}->data")
    if may_last:
        w.emit(f"{block}->dtype = {DTYPES[element].num};")
        w.emit(*(f"{block}->shape[{i}] = {n};" for i, n in enumerate([len(shape), *shape])))
    strides = [f"({' * '.join(map(str, shape[axis + 1 :])) or 1})" for axis in range(len(shape))]
    return View(element, shape, strides, data, block, str(WHOLE | WRITABLE), {w.frame})


def computed(w: Writer, x: Tensor, may_last: bool = False) -> View:
    result, outer = allocate(w, x.element, x.shape, may_last), w.doubt
    w.doubt = doubt = w.let("long", 0)
    try:
        with each_index(w, x.shape) as indices:
            w.emit(f"{result.place(indices)} = {w.settled(x.at(indices)).code};")
    finally:
        w.doubt = outer
    w.check_flags_if(doubt)
    return result


def materialise(w: Writer, x: Tensor) -> View:
    """For a variable. It is in C order, so NumPy's result has to be too."""
    for view in x.views:
        axes = [(n, s) for n, s in zip(view.shape, view.strides, strict=True) if n != 1]
        for (_, outer), (_, inner) in itertools.pairwise(axes):
            test = f"__builtin_labs({outer}) < __builtin_labs({inner})"
            w.stop_if(test, "keeps an array that is not in C order")
    return computed(w, x, may_last=True)


def in_memory(w: Writer, x: Tensor) -> View:
    note_use(x)
    return x if isinstance(x, View) else computed(w, x)


def note_use(x: Value) -> None:
    """All of an input is used, so no iteration has a slice of it to itself."""
    if isinstance(x, View) and x.is_input:
        x.input.axes.add(None)


def as_operand(w: Writer, x: Value) -> Value:
    """A list, or a tuple, as NumPy would make an array of it."""
    if not isinstance(x, Listed) and type(x) is not tuple:
        if not isinstance(x, Scalar | Tensor):
            raise Unsupported(f"computes with a {name_of(x)}")
        note_use(x)
        return x
    given = x.items if isinstance(x, Listed) else x
    items: list[Value] = [
        each if isinstance(each, Mixed) else as_operand(w, each) for each in given
    ]
    if not items or len({len(getattr(each, "shape", ())) for each in items}) > 1:
        raise Unsupported("makes an array of an empty or uneven list")
    element = _common_element(items)
    shape = list(getattr(items[0], "shape", ()))
    for item in items[1:] if shape else ():
        shape = [same_length(w, a, b) for a, b in zip(shape, item.shape, strict=True)]
    result = allocate(w, element, [len(items), *shape])
    for position, item in enumerate(items):
        with each_index(w, shape) as indices:
            value = item.at(indices) if shape else item
            value = w.settled(w.dispatch(lambda each: scalars.cast(w, each, element), value))
            w.emit(f"{result.place([position, *indices])} = {value.code};")
    return Tensor(element, result.shape, result.at)


def _common_element(items: list[Value]) -> type:
    """It has to be the same whichever types the items have at the time."""
    found = {np.dtype(bool)}
    for item in items:
        options = [x for _, x in item.options] if isinstance(item, Mixed) else [item]
        if isinstance(item, Mixed) and not all(isinstance(x, Scalar) for x in options):
            raise Unsupported("makes an array of items whose types change")
        found = {np.promote_types(each, DTYPES[type_of(x)]) for each in found for x in options}
    if len(found) > 1:
        raise Unsupported("makes an array of items whose types change")
    return found.pop().type


def type_of(x: Value) -> type:
    return x.element if isinstance(x, Tensor) else x.type


# Elementwise


def same_length(w: Writer, a: Length, b: Length) -> Length:
    if a != b:
        w.stop_if(f"{a} != {b}", "has shapes that differ")
    return a if isinstance(a, int) else b


def broadcast_shape(w: Writer, operands: Sequence[Value]) -> list[Length]:
    """Only an axis that is known to have one element is stretched."""
    shapes = [x.shape for x in operands if isinstance(x, Tensor)]
    result: list[Length] = [1] * max(map(len, shapes))
    for shape in shapes:
        for axis, length in enumerate(shape, len(result) - len(shape)):
            if length != 1:
                result[axis] = length if result[axis] == 1 else same_length(w, result[axis], length)
    return result


def stretched(w: Writer, x: Value, shape: Sequence[Length]) -> Callable[[Sequence[str]], Scalar]:
    if isinstance(x, Scalar):
        x = w.fixed(w.settled(x))
        return lambda _: x
    first = len(shape) - len(x.shape)
    if [n == 1 for n in shape] != [True] * first + [n == 1 for n in x.shape]:
        x = in_memory(w, x)
    return lambda indices: x.at(
        ["0" if n == 1 else i for n, i in zip(x.shape, indices[first:], strict=True)]
    )


def mapped(w: Writer, element: type, function: Callable[..., Scalar], *operands: Value) -> Tensor:
    shape = broadcast_shape(w, operands)
    readers = [stretched(w, x, shape) for x in operands]
    views = [view for x in operands for view in getattr(x, "views", ())]
    return Tensor(element, shape, lambda at: function(*(read(at) for read in readers)), views)


def apply(w: Writer, ufunc: np.ufunc, *given: Value) -> Value:
    operands = [as_operand(w, x) for x in given]
    if all(isinstance(x, Scalar) for x in operands):
        return scalars.apply(w, ufunc, operands)
    kinds = tuple(map(type_of, operands))
    element: type = np.bool_
    if not scalars.compares_integers(ufunc, kinds):
        *inputs, element = scalars.resolve(ufunc, kinds)
        operands = [
            scalars.cast(w, x, to) if isinstance(x, Scalar) else x
            for x, to in zip(operands, inputs, strict=True)
        ]
    return mapped(w, element, lambda *x: scalars.apply(w, ufunc, x), *operands)


def cast(w: Writer, x: Tensor, to: type) -> Tensor:
    note_use(x)
    return Tensor(to, x.shape, lambda indices: scalars.cast(w, x.at(indices), to), x.views)


def component(w: Writer, x: Tensor, name: str) -> Tensor:
    """The real or imaginary parts of complex numbers."""
    note_use(x)
    part, field = scalars.part_of(x.element), "x" if name == "real" else "y"
    if not isinstance(x, View):

        def at(indices: Sequence[str]) -> Scalar:
            return Scalar(part, f"{w.held(x.at(indices)).code}.{field}")

        return Tensor(part, x.shape, at, x.views)
    view = x.part(x.shape, [f"(2 * {each})" for each in x.strides], f"(&{x.data}->{field})")
    view.element = part
    return view


# Subscripts


def position(w: Writer, given: Scalar, length: Length) -> str:
    x = scalars.index(w, given)
    place = w.let("long", x.code)
    outside = f"(uint64){place} >= (uint64){length}"
    if w.block:
        if x.slope is None:
            raise Unsupported("has an index that is not affine")
        w.emit(f"{place} += {place} < 0 ? {length} : 0;" * (x.slope == 0))
        w.stop_if(outside, "", is_affine=True)
        return place
    with w.braces(f"if (RARE({outside}))" if (x.constant or 0) >= 0 else ""):
        w.emit(f"{place} += {place} < 0 ? {length} : 0;")
        w.stop_if(outside, "has an index out of bounds")
    return place


def _sliced(w: Writer, key: Slice, length: Length) -> tuple[Length, Length, Length]:
    """The start, the count and the step."""
    start, stop, step = (None if x is NONE else w.fixed(scalars.index(w, x)) for x in key)
    numbers = [x and x.constant for x in (start, stop, step)]
    if all(x is None or x.constant is not None for x in (start, stop, step)) and numbers[2] != 0:
        if isinstance(length, int):
            picked = range(length)[slice(*numbers)]
            return (picked.start, len(picked), picked.step) if picked else (0, 0, 1)
        if numbers == [None] * 3:
            return 0, length, 1
    by = (step or literal(1)).code
    w.stop_if(f"{by} == 0 || {by} == (long)(1UL << 63)", "has a step of zero")
    first = (
        f"clamp_bound({start.code}, {length}, {by})" if start else f"{by} < 0 ? {length} - 1 : 0"
    )
    end = f"clamp_bound({stop.code}, {length}, {by})" if stop else f"{by} < 0 ? -1 : {length}"
    first = w.let("long", first)
    count = w.let("long", f"count_range({first}, {end}, {by})")
    return f"({count} ? {first} : 0)", count, by if step is None else f"({count} ? {by} : 1)"


def _is_mask(x: Value) -> bool:
    return isinstance(x, Tensor) and x.element is np.bool_


def _terms_of(w: Writer, view: View, key: Value) -> list[Value]:
    terms = [
        in_memory(w, as_operand(w, x)) if isinstance(x, Listed | Tensor) else x
        for x in (key if type(key) is tuple else [key])
    ]
    used = [len(x.shape) if _is_mask(x) else x is not NONE and x is not ELLIPSIS for x in terms]
    missing = len(view.shape) - sum(used)
    dots = [i for i, x in enumerate(terms) if x is ELLIPSIS]
    if (
        missing < 0
        or len(dots) > 1
        or (dots and all(isinstance(x, Scalar) for x in terms[1:]) and not missing)
    ):
        raise Unsupported("has too many indices")
    if dots and not missing and any(isinstance(x, View) for x in terms):
        raise Unsupported("has an index array beside an empty ellipsis")  # It moves the axis.
    at = dots[0] if dots else len(terms)
    terms[at : at + 1] = [Slice(NONE, NONE, NONE)] * missing
    if dots and not any(x is NONE or isinstance(x, Slice) for x in terms):
        raise Unsupported("makes an array of no dimensions")
    return terms


def _offsets(w: Writer, picks: View, shape: list[Length], strides: list[Length]) -> View:
    """In elements, of what an index array or a mask picks from the first of these axes."""
    if not _is_mask(picks):
        if KINDS[picks.element] not in "iu" or len(picks.shape) != 1:
            raise Unsupported("has an index array that is not a vector of integers")
        offsets = allocate(w, np.int64, picks.shape)
        with each_index(w, picks.shape, are_apart=False) as i:
            w.emit(f"{offsets.place(i)} = {position(w, picks.at(i), shape[0])} * {strides[0]};")
        return offsets
    lengths = [same_length(w, *pair) for pair in zip(picks.shape, shape, strict=False)]
    offsets, count = allocate(w, np.int64, [count_of(w, lengths)]), w.let("long", 0)
    with each_index(w, lengths, are_apart=False) as i:
        if all(length == 1 for length in lengths[1:]):
            blank = f"count_blank({picks.data} + {i[0]}, {lengths[0]} - 1 - {i[0]})"
            w.emit(f"if ({picks.strides[0]} == 1 && {i[0]} % 8 == 0) {i[0]} += {blank};")
        terms = (f"{index} * {stride}" for index, stride in zip(i, strides, strict=False))
        w.emit(f"{offsets.place([count])} = {' + '.join(terms)};")
        w.emit(f"{count} += {picks.at(i).code};")
    return offsets.part([count], [1], offsets.data)


def select(w: Writer, x: Tensor, key: Value) -> tuple[View, View | None, int]:
    """The view that a key gives. If it has an array, there are also offsets, with which one of the
    view's axes has to be indexed, and that axis."""
    view = x if isinstance(x, View) else computed(w, x)
    shape: list[Length] = []
    strides: list[Length] = []
    offsets, picks, axis, counted = ["0"], [], 0, None
    terms = _terms_of(w, view, key)
    for term in terms:
        if term is NONE:
            shape, strides = [*shape, 1], [*strides, 0]
            continue
        length, stride = view.shape[axis], view.strides[axis]
        if isinstance(term, Slice):
            start, count, step = _sliced(w, term, length)
            offsets.append(f"{start} * {stride}")
            shape, strides = [*shape, count], [*strides, f"({stride} * {step})"]
        elif isinstance(term, View):
            found = _offsets(w, term, view.shape[axis:], view.strides[axis:])
            picks.append((found, len(shape)))
            shape, strides = [*shape, found.shape[0]], [*strides, 1]
            axis += len(term.shape) - 1
        else:
            offsets.append(f"{position(w, term, length)} * {stride}")
            counted = axis if term.is_counter and counted is None else counted
        axis += 1
    if view.is_input:
        view.input.axes.add(counted)
    advanced = [i for i, term in enumerate(terms) if isinstance(term, Scalar | View)]
    if picks and (len(picks) > 1 or advanced[-1] - advanced[0] >= len(advanced)):
        raise Unsupported("has several index arrays")
    if len(shape) > MOST_AXES or (w.block and shape):
        raise Unsupported(f"has an array of {len(shape)} dimensions")
    data = w.let(f"{C_TYPES[view.element]} *", f"{view.data} + ({' + '.join(offsets)})")
    picked, along = picks[0] if picks else (None, 0)
    return view.part(shape, strides, data), picked, along


def _located(at: Sequence[str], offsets: View | None, axis: int) -> Sequence[str]:
    return [*at[:axis], offsets.place([at[axis]]), *at[axis + 1 :]] if offsets else at


def get(w: Writer, x: Tensor, key: Value) -> Value:
    view, picks, axis = select(w, x, key)
    if picks is None:
        if not view.shape:
            return w.fixed(view.at([]))
        # A view of a temporary that may be on the stack cannot be kept.
        return view if isinstance(x, View) else Tensor(view.element, view.shape, view.at, x.views)
    # NumPy lays the picked axis outermost.
    order = view.part(view.shape, [*view.strides[:axis], 2**62, *view.strides[axis + 1 :]], "0")
    return Tensor(view.element, view.shape, lambda at: view.at(_located(at, picks, axis)), [order])


def prepare_store(w: Writer, x: Value, key: Value, value: Value) -> Callable[[], None]:
    """Makes every check, and returns what writes."""
    if not isinstance(x, View):
        raise Unsupported(f"assigns to an item of a {name_of(x)}")
    view, picks, axis = select(w, x, key)
    w.frame.note_write(view.roots)
    shape = view.shape
    if isinstance(value, Listed) or type(value) is tuple:
        value = as_operand(w, value)
        if KINDS[view.element] in "iu" and not np.can_cast(value.element, view.element):
            raise Unsupported("assigns a list to an array of integers")
    value = as_operand(w, value)
    if isinstance(value, Scalar):
        value = w.held(scalars.cast(w, value, view.element, wraps=False))
        if w.block:
            return lambda: w.block.store(view, value)
        count_of(w, shape)
    elif len(value.shape) > len(shape):
        raise Unsupported("assigns an array to fewer dimensions")
    else:
        for own, given in zip(shape[::-1], value.shape[::-1], strict=False):
            if given != 1:
                same_length(w, own, given)
        if isinstance(value, View) and len(shape) == 1 and not picks:
            _check_order(w, view, value)
        if isinstance(value, View) and _is_mask(key) and _may_overlap(view, value):
            raise Unsupported("assigns through a mask from what may be the same array")
        value = computed(w, cast(w, value, view.element))
        count_of(w, shape)
    read = stretched(w, value, shape)

    def write() -> None:
        with each_index(w, shape, are_apart=False) as indices:
            w.emit(f"{view.place(_located(indices, picks, axis))} = {read(indices).code};")

    return write


def _may_overlap(a: View, b: View) -> bool:
    have_inputs = all(any(isinstance(root, Input) for root in x.roots) for x in (a, b))
    return have_inputs or not a.roots.isdisjoint(b.roots)


def _check_order(w: Writer, to: View, source: View) -> None:
    """NumPy copies a vector in order, even over a source that has another stride."""
    a, b = (f"{x.strides[0]} * sizeof *{x.data}" for x in (to, source))
    test = f"{a} != {b} && overlap_vectors({to.data}, {a}, {source.data}, {b}, {to.shape[0]})"
    w.stop_if(test, "copies a vector over itself")
