"""`einsum`, as a sequence of pairwise products."""

from collections import Counter
from functools import lru_cache
from itertools import combinations
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from . import _core
from ._common import Operand, as_scalar, cast, check_cast, promoted_dtype, store
from ._core import Array, operand
from ._views import diagonal_view

# Labels for the axes under an ellipsis, which no subscript can name.
_BROADCAST_LABELS = "".join(map(chr, range(0x100, 0x100 + _core.MAX_DIMS)))


class Term(NamedTuple):
    """An array with one letter for each axis."""

    array: Array
    labels: str

    def arranged(self, labels: str) -> Array:
        """The array with its axes in the order of `labels`; those it lacks get length one."""
        x = self.array.transpose([self.labels.index(c) for c in labels if c in self.labels])
        if x.ndim == len(labels):
            return x
        return x[tuple([slice(None) if c in self.labels else None for c in labels])]


def einsum(
    subscripts: str,
    /,
    *operands: Operand,
    out: Any = None,
    dtype: DTypeLike | None = None,
    casting: str = "safe",
    optimize: Any = False,
) -> Array:
    """The Einstein sum that `subscripts` describes. The order of products is always optimised."""
    if not isinstance(subscripts, str):
        raise TypeError("einsum needs its subscripts as a string")
    arrays = [operand(x) for x in operands]
    inputs, output = _parse(subscripts, tuple([x.ndim for x in arrays]))
    if dtype is None:
        dtype = promoted_dtype(*arrays, *([] if out is None else [out]))
    for x in arrays:
        check_cast(x.dtype, np.dtype(dtype), casting)
    terms = [_diagonals(cast(x, dtype), labels) for x, labels in zip(arrays, inputs, strict=True)]
    sizes = _sizes(terms)
    terms = [_without_broadcast_axes(term, sizes) for term in terms]
    while len(terms) > 1:
        i, j = _cheapest_pair(terms, output, sizes)
        second, first = terms.pop(j), terms.pop(i)
        terms.append(_contract(first, second, _needed(terms, output), sizes))
    return store(as_scalar(_summed(terms[0], output).arranged(output)), out, casting)


@lru_cache(maxsize=256)
def _parse(subscripts: str, ranks: tuple[int, ...]) -> tuple[list[str], str]:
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


def _diagonals(x: Array, labels: str) -> Term:
    """Resolves repeated labels."""
    for first, label in enumerate(labels):
        if (second := labels.find(label, first + 1)) >= 0:
            if x.shape[first] != x.shape[second]:
                raise ValueError(f"einsum: the axes labelled {label!r} of {x.shape} differ in size")
            x = diagonal_view(x, 0, first, second, writable=True)
            return _diagonals(x, labels.replace(label, "", 2) + label)
    return Term(x, labels)


def _sizes(terms: list[Term]) -> dict[str, int]:
    sizes: dict[str, int] = {}
    for x, labels in terms:
        for label, size in zip(labels, x.shape, strict=True):
            if sizes.get(label, 1) == 1:
                sizes[label] = size
            elif size not in (1, sizes[label]):
                shapes = " ".join(str(term.array.shape) for term in terms)
                raise ValueError(f"einsum operands could not be broadcast together: {shapes}")
    return sizes


def _without_broadcast_axes(term: Term, sizes: dict[str, int]) -> Term:
    x, labels = term
    kept = "".join([c for c, size in zip(labels, x.shape, strict=True) if size == sizes[c]])
    return term if kept == labels else Term(x.reshape([sizes[c] for c in kept]), kept)


def _needed(terms: list[Term], output: str) -> str:
    return output + "".join([term.labels for term in terms])


def _cheapest_pair(terms: list[Term], output: str, sizes: dict[str, int]) -> tuple[int, int]:
    """The two terms whose product is smallest."""

    def size(pair: tuple[int, int]) -> int:
        needed = _needed([term for i, term in enumerate(terms) if i not in pair], output)
        return prod([sizes[c] for c in {c for i in pair for c in terms[i].labels} if c in needed])

    return (0, 1) if len(terms) == 2 else min(combinations(range(len(terms)), 2), key=size)


def _summed(term: Term, needed: str) -> Term:
    """Sums over the labels that are not needed."""
    x, labels = term
    axes = tuple([i for i, c in enumerate(labels) if c not in needed])
    if not axes:
        return term
    return Term(x.sum(axes, x.dtype), "".join([c for c in labels if c in needed]))


def _contract(a: Term, b: Term, needed: str, sizes: dict[str, int]) -> Term:
    a, b = _summed(a, needed + b.labels), _summed(b, needed + a.labels)
    batch = "".join([c for c in a.labels if c in b.labels and c in needed])
    depth = "".join([c for c in a.labels if c not in needed])
    rows = "".join([c for c in a.labels if c not in b.labels])
    columns = "".join([c for c in b.labels if c not in a.labels])
    if not depth or not (rows or columns):  # No element is reused in a sum: one fused pass.
        labels = a.labels + columns
        return _summed(Term(a.arranged(labels) * b.arranged(labels), labels), needed)
    leading = [sizes[c] for c in batch]
    m, k, n = (prod([sizes[c] for c in group]) for group in (rows, depth, columns))
    product = _core.matmul(
        a.arranged(batch + rows + depth).reshape([*leading, m, k]),
        b.arranged(batch + depth + columns).reshape([*leading, k, n]),
    )
    labels = batch + rows + columns
    return Term(product.reshape([sizes[c] for c in labels]), labels)
