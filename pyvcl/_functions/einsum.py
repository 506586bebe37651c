"""`einsum`, as a sequence of pairwise products that is planned once for each set of shapes."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from itertools import combinations
from math import prod
from operator import mul
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .. import _core
from .._core import Array, Unsupported, plain
from .._numpy.registry import implements
from .common import (
    DTypeLike,
    Operand,
    as_array,
    as_scalar,
    cast,
    check_cast,
    held_dtype,
    in_c_order,
    promoted_dtype,
    store,
)
from .products import as_sum

Step: TypeAlias = Callable[[Array], Array]
Shapes: TypeAlias = tuple[tuple[int, ...], ...]

# Labels for the axes under an ellipsis, which no subscript can name.
_BROADCAST_LABELS = "".join(map(chr, range(0x100, 0x100 + _core.MAX_DIMS)))


class Term:
    """An array in a plan: the steps that it goes through, and its labels after them."""

    def __init__(self, labels: str) -> None:
        self.labels = labels
        self.steps: list[Step] = []
        self.sums = False

    def take_diagonal(self, first: int, second: int) -> None:
        label = self.labels[first]
        self.labels = self.labels.replace(label, "", 2) + label
        self.steps.append(lambda x: x._writable_diagonal(0, first, second))

    def keep_only(self, needed: str) -> None:
        """Sums over the other labels."""
        axes = tuple(i for i, c in enumerate(self.labels) if c not in needed)
        if axes:
            self.labels = "".join(c for c in self.labels if c in needed)
            self.steps.append(lambda x: x.sum(axes, x.dtype))
            self.sums = True

    def arrange(self, labels: str) -> None:
        """Puts the axes in the order of `labels`; those that are missing get length one."""
        axes = [self.labels.index(c) for c in labels if c in self.labels]
        if axes != sorted(axes):
            self.steps.append(lambda x: x.transpose(axes))
        if len(axes) < len(labels):
            key = tuple(slice(None) if c in self.labels else None for c in labels)
            self.steps.append(lambda x: x[key])
        self.labels = labels

    def reshape(self, shape: list[int]) -> None:
        self.steps.append(lambda x: x.reshape(shape))

    def __call__(self, x: Array) -> Array:
        for step in self.steps:
            x = step(x)
        return x


class Product(NamedTuple):
    """Replaces the arrays at two positions by their product, which goes last."""

    positions: tuple[int, int]
    left: Term
    right: Term
    multiply: Callable[[Array, Array], Array]


@implements("einsum")
def einsum(
    subscripts: str,
    /,
    *operands: Operand,
    out: Any = None,
    dtype: DTypeLike = None,
    order: str = "K",
    casting: str = "safe",
    optimize: Any = False,
) -> Array:
    """The Einstein sum that `subscripts` describes. The order of products is always optimised."""
    if not isinstance(subscripts, str) or not (out is None or _core.is_output(out)):
        raise Unsupported
    given = list(map(plain, operands))
    arrays = given.copy()
    shapes = tuple([x.shape for x in arrays])
    products, last = _plan(subscripts, shapes)
    if (
        dtype is not None
        or out is not None
        or casting != "safe"
        or len({x.dtype for x in arrays}) > 1
    ):
        # NumPy ignores the dtype where it can give a view; when it optimises, it promotes by pairs.
        if (dtype is not None and len(arrays) == 1) or (optimize and len(arrays) > 2):
            raise Unsupported
        outputs = [] if out is None else [out]
        common = promoted_dtype(*arrays, *outputs) if dtype is None else held_dtype(dtype)
        for x in arrays:
            check_cast(x.dtype, common, casting)
        arrays = [cast(x, common) for x in arrays]
    for (i, j), left, right, multiply in products:
        second = right(arrays.pop(j))
        arrays.append(multiply(left(arrays.pop(i)), second))
    result = last(arrays[0]) if products else last(arrays[0][...])
    if products and not last.sums and products[-1].multiply is mul and optimize is False:
        result = as_sum(result)
    if order not in ("K", "C", "F", "A"):
        raise Unsupported
    is_new = out is None and (products or last.sums)
    if not is_new or (result.ndim < 2 and optimize is False):
        return store(as_scalar(result), out)
    layouts = tuple([(x.strides, x.itemsize) for x in given])
    path = tuple(optimize) if type(optimize) is list else optimize
    axes, inverse = _numpy_order(subscripts, shapes, layouts, order, path)
    if axes is None:
        return as_scalar(result)
    if inverse is None:
        return in_c_order(as_array(result))
    return in_c_order(result.transpose(axes)).transpose(inverse)


@lru_cache(maxsize=256)
def _numpy_order(
    subscripts: str, shapes: Shapes, layouts: tuple[Any, ...], order: str, optimize: Any
) -> tuple[list[int] | None, list[int] | None]:
    """The result's axes from the longest stride to the shortest, or None if it is a scalar; and the
    inverse of that, or None for C order.

    The order follows from how NumPy goes about the work, which each release does differently. So it
    is asked, on operands that lie in memory as ours do but are as short as their ranking allows.
    """
    if optimize is not False:
        hollow = [np.broadcast_to(0.0, shape) for shape in shapes]
        given = list(optimize) if type(optimize) is tuple else optimize
        optimize = np.einsum_path(subscripts, *hollow, optimize=given)[0]
    lengths = sorted({0, 1}.union(*shapes))
    models = [
        _miniature(shape, [step // size for step in strides], lengths)
        for shape, (strides, size) in zip(shapes, layouts, strict=True)
    ]
    result = np.einsum(subscripts, *models, order=order, optimize=optimize)  # type: ignore[call-overload]
    if not isinstance(result, np.ndarray):
        return None, None
    axes = sorted(range(result.ndim), key=lambda axis: -result.strides[axis])
    return axes, None if axes == sorted(axes) else sorted(range(len(axes)), key=axes.__getitem__)


def _miniature(shape: tuple[int, ...], strides: list[int], ranking: list[int]) -> Any:
    """Keeps the order of the strides, their signs and zeros, and which of them leave gaps."""
    lengths, steps = [ranking.index(length) for length in shape], [0] * len(shape)
    step = reach = 1
    for axis in sorted(range(len(shape)), key=lambda axis: abs(strides[axis])):
        if strides[axis] and shape[axis] > 1:
            step *= 1 if reach == abs(strides[axis]) else 2
            steps[axis] = step if strides[axis] > 0 else -step
            step, reach = step * lengths[axis], abs(strides[axis]) * shape[axis]
    start = -sum(min(each, 0) * (length - 1) for each, length in zip(steps, lengths, strict=True))
    return np.ndarray(lengths, float, np.zeros(step), 8 * start, [8 * each for each in steps])


@lru_cache(maxsize=256)
def _plan(subscripts: str, shapes: Shapes) -> tuple[list[Product], Term]:
    inputs, output = _parse(subscripts, [len(shape) for shape in shapes])
    sizes = _sizes(inputs, shapes)
    terms = [_operand_term(*given, sizes) for given in zip(inputs, shapes, strict=True)]
    products = []
    while len(terms) > 1:
        i, j = _cheapest_pair(terms, output, sizes)
        right, left = terms.pop(j), terms.pop(i)
        multiply, result = _contract(left, right, _needed(terms, output), sizes)
        products.append(Product((i, j), left, right, multiply))
        terms.append(result)
    terms[0].keep_only(output)
    terms[0].arrange(output)
    return products, terms[0]


def _parse(subscripts: str, ranks: list[int]) -> tuple[list[str], str]:
    """The labels of each operand and of the result, with ellipses spelled out."""
    left, arrow, output = subscripts.replace(" ", "").partition("->")
    inputs = left.split(",")
    for term in (*inputs, output):
        letters = term.replace("...", "", 1)
        if letters and not (letters.isascii() and letters.isalpha()):
            raise ValueError(f"invalid subscripts {term!r} in einsum: they must be letters")
    if len(inputs) != len(ranks):
        raise ValueError(f"einsum got {len(ranks)} operands for the subscripts {subscripts!r}")
    widest = ""
    for i, (term, rank) in enumerate(zip(inputs, ranks, strict=True)):
        hidden = rank - len(term.replace("...", ""))
        if hidden < 0 or (hidden and "..." not in term):
            raise ValueError(f"einsum subscripts {term!r} do not fit {rank} dimensions")
        labels = _BROADCAST_LABELS[:hidden][::-1]
        inputs[i], widest = term.replace("...", labels), max(widest, labels, key=len)
    if not arrow:
        once = [c for c, count in Counter(left).items() if count == 1 and c.isalpha()]
        return inputs, widest + "".join(sorted(once))
    if widest and "..." not in output:
        raise ValueError(f"the output of {subscripts!r} needs an ellipsis for the broadcast axes")
    output = output.replace("...", widest)
    if len(set(output)) != len(output) or not set(output) <= set("".join(inputs)):
        raise ValueError(f"the output of {subscripts!r} repeats a subscript or has an unknown one")
    return inputs, output


def _sizes(inputs: list[str], shapes: Shapes) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for labels, shape in zip(inputs, shapes, strict=True):
        for label, size in zip(labels, shape, strict=True):
            if size != shape[labels.index(label)]:
                raise ValueError(f"einsum: the axes labelled {label!r} of {shape} differ in size")
            if sizes.get(label, 1) == 1:
                sizes[label] = size
            elif size not in (1, sizes[label]):
                raise ValueError(f"einsum operands could not be broadcast together: {shapes}")
    return sizes


def _operand_term(labels: str, shape: tuple[int, ...], sizes: dict[str, int]) -> Term:
    """A term with no repeated label, and without the axes along which it is broadcast."""
    kept = "".join(c for c, size in zip(labels, shape, strict=True) if size == sizes[c])
    term = Term(kept)
    if kept != labels:
        term.reshape([sizes[c] for c in kept])
    for label in kept:
        if term.labels.count(label) > 1:
            first = term.labels.index(label)
            term.take_diagonal(first, term.labels.index(label, first + 1))
    return term


def _needed(terms: list[Term], output: str) -> str:
    return output + "".join(term.labels for term in terms)


def _cheapest_pair(terms: list[Term], output: str, sizes: dict[str, int]) -> tuple[int, int]:
    """The two terms whose product is smallest."""

    def size(pair: tuple[int, int]) -> int:
        needed = _needed([term for i, term in enumerate(terms) if i not in pair], output)
        return prod(sizes[c] for c in {c for i in pair for c in terms[i].labels} if c in needed)

    return min(combinations(range(len(terms)), 2), key=size)


def _contract(
    a: Term, b: Term, needed: str, sizes: dict[str, int]
) -> tuple[Callable[[Array, Array], Array], Term]:
    """Readies two terms to be multiplied; returns how to multiply them, and the product."""
    a.keep_only(needed + b.labels)
    b.keep_only(needed + a.labels)
    batch = "".join(c for c in a.labels if c in b.labels and c in needed)
    depth = "".join(c for c in a.labels if c not in needed)
    rows = "".join(c for c in a.labels if c not in b.labels)
    columns = "".join(c for c in b.labels if c not in a.labels)
    m, k, n = (prod(sizes[c] for c in group) for group in (rows, depth, columns))
    # Without a sum, or in a batch of matrix-vector products, one fused pass does the least work.
    if not depth or not (rows or columns) or (batch and min(m, n) == 1):
        result = Term(b.labels + rows if len(b.labels) > len(a.labels) else a.labels + columns)
        a.arrange(result.labels)
        b.arrange(result.labels)
        result.keep_only(needed)
        return mul, result
    a.arrange(batch + rows + depth)
    b.arrange(batch + depth + columns)
    result = Term(batch + rows + columns)
    if len(depth) > 1 or len(rows) > 1 or len(columns) > 1:
        leading = [sizes[c] for c in batch]
        a.reshape([*leading, m, k])
        b.reshape([*leading, k, n])
        result.reshape([sizes[c] for c in result.labels])
    return _core.matmul, result
