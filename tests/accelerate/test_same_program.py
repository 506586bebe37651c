"""Small programs that could tell a stand-in from an ndarray. Each takes one large array."""

import collections
import copy
import dataclasses
import enum
import gc
import hashlib
import io
import json
import math
import operator
import pickle
import sys
import types
import weakref
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import numpy as np
import pytest

import pyvcl as vcl

from .compare import N, check, foreign, numbers

PROGRAMS = []
TABLE = None
Pair = collections.namedtuple("Pair", "first second")

total = foreign("lambda x: float(np.frombuffer(memoryview(x)).sum())")
peek = foreign("lambda holder: (type(holder.u), holder.u[:3].tolist())")
callers_variable = foreign("lambda name: sys._getframe(1).f_locals[name]", sys=sys)


def program(function):
    PROGRAMS.append(function)
    return function


@program
def types_are_numpys(a):
    b = a * 2
    kinds = type(a), type(b), type(b[1:]), type(b[0]), type(b.sum()), type((b > 0).any())
    return kinds, isinstance(b, np.ndarray), np.isscalar(b), np.isscalar(b.max()), b.__class__


@program
def results_own_their_memory(a):
    b = a + 1
    view = b[5:]
    facts = b.base, b.flags.owndata, view.base is b, view.flags.owndata, a[1:].base is a
    del view
    b.resize(3 * N, refcheck=False)
    return facts, b


@program
def a_value_keeps_its_identity(a):
    b = a * 2
    record, rows = {"u": b}, [b]
    b += 1
    return b is record["u"] is rows[0], record, record, np.asarray(b) is b, id(b) == id(rows[0])


@program
def an_argument_is_read_through_an_attribute(a):
    holder = types.SimpleNamespace(u=a)
    a *= 0.5
    return holder.u.sum(), peek(holder)


@program
def an_argument_is_written_through_a_closure(a):
    def bump():
        a[...] += 1

    old = a.copy()
    bump()
    return np.abs(a - old).max()


@program
def a_global_is_an_array_like_any(a):
    global TABLE
    TABLE = a * 3
    TABLE[::2] = 0
    return foreign("lambda g: g['TABLE'].sum()")(globals()), TABLE


@program
def attributes_hold_ndarrays(a):
    holder = types.SimpleNamespace()
    holder.u, holder.top = a + 1, a.max()
    return peek(holder), holder


@program
def a_callback_changes_a_dict(a):
    state = {"u": a + 1, "steps": 0}
    foreign("lambda f: f()")(lambda: state.update(steps=1, u=state["u"] * 2))
    return state


@program
def buffers_have_the_bytes(a):
    a += 1
    b, file = a * 2, io.BytesIO()
    file.write(b)
    return total(a), hashlib.sha256(a + 2).hexdigest(), bytes(b[:2]), len(file.getvalue())


@program
def pickles_do_not_name_us(a):
    file = io.BytesIO()
    np.save(file, {"doubled": a * 2})
    return b"pyvcl" in pickle.dumps(a + 1), b"pyvcl" in file.getvalue(), copy.deepcopy([a - 1])


@program
def scalars_are_numpys(a):
    counts = dict(zip(*np.unique(a + 1, return_counts=True), strict=True))
    return counts, json.dumps({"top": a.max()}), [0] * int(a[3] + 9), "%d" % (a * 2).sum()  # noqa: UP031


@program
def resizing(a):
    b = a * 2
    c = b + 1
    b.resize(N + 5)
    return b, c


@program
def other_dtypes_and_byte_orders(a):
    swapped = (a * 100).astype(">i2")
    half = (a + 1).astype(np.float16)
    return swapped.tobytes()[:8], swapped + 1, half * 2, (a * 2).sum(dtype=np.longdouble)


@program
def views_of_other_dtypes_alias(a):
    before = a + 1
    a.view("int64")[::2] = 0
    z = a[:-1].view(complex)
    z.imag += 1
    flags = np.zeros(N, bool)
    flags.view("uint8")[:] = 2
    return before, a + 1, z * 2, flags.sum()


@program
def fields_of_records(a):
    records = np.zeros(N, [("x", float), ("n", "int64"), ("y", float)])
    records["x"] = a
    records["y"] += records["x"] * 2
    first = records[0]
    records["x"] += 1
    return records["y"] + 1, float(first["x"]), records[:2].tolist()


@program
def overlapping_views(a):
    x, y = a[1:], a[:-1]
    before = y * 2
    x += y
    a[::2] -= 1
    return before, x + y


@program
def a_source_changes_before_its_result_is_read(a):
    first = a * 2
    a[5] = 100
    second = a * 2
    a.sort()
    third = a * 2
    np.random.default_rng(0).shuffle(a)
    return first, second, third


@program
def random_numbers_fill_a_result(a):
    b = a * 2
    c = b + 1
    np.random.default_rng(0).random(out=b)
    weights = np.ones(N, "float32")
    return b, c, np.random.default_rng(1).choice(N, 4, p=weights / weights.sum())


@program
def read_only_stays_so(a):
    b = a + 1
    b.flags.writeable = False
    wide = np.broadcast_to(a * 2, (2, N))
    try:
        b += 1
    except ValueError as error:
        return str(error), b, wide


@program
def an_index_error_is_caught_where_it_happens(a):
    picks, log = np.arange(N) + 1, []
    try:
        log.append("before")
        a[picks] += 1
        log.append("after")
    except IndexError as error:
        log.append(str(error))
    return log


@program
def an_error_has_numpys_words_and_place(a):
    a += 1
    return (a * 2) + (
        a[1:]  # The shapes differ.
    )


@program
def an_error_in_a_method_call_over_several_lines(a):
    return (
        (a + 1)
        .reshape(2, -1)  # The length is odd.
        .sum()
    )


@program
def the_truth_of_an_array_is_ambiguous(a):
    b = a * 2
    return 0 < b < 1


@program
def writes_arrive_though_the_body_raises(a):
    a[1:] += a[::-1][:-1] * 2
    raise KeyError("late")


@program
def frames_hold_ndarrays(a):
    b = a * 2
    seen = type(locals()["b"]), eval("type(b)"), sorted(locals())
    c = b + 1
    return seen, callers_variable("c").sum()


@program
def worker_threads_write_to_an_argument(a):
    def bump(part):
        np.asarray(part)[:] += 1

    a *= 2
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(bump, np.array_split(a, 2)))
    return a + 1


@program
def weak_references_and_collection(a):
    b = a + 1
    reference = weakref.ref(b)
    c = b * 2
    is_alive = reference() is b
    del b
    gc.collect()
    return is_alive, reference(), c


@program
def text_is_numpys(a):
    b, out = a * 2, io.StringIO()
    print(b, b[:2], b.sum(), file=out)
    return out.getvalue(), f"{b!r} {b[3]:.1f} {b.shape}", str([b]), "{}".format(a + 1)  # noqa: UP032


@program
def iteration_sees_writes(a):
    rows, seen = (a + 1)[:70_000].reshape(4, -1), []
    for number, row in enumerate(rows):
        rows[(number + 1) % 4] += row
        seen.append(row.sum())
    for x, y in zip(a[:3], a[2:5], strict=True):
        a += 1
        seen.append((x, y))
    first, (second, *_), *others = rows
    return seen, first, second, others


@program
def containers_of_every_kind(a):
    queue, table = collections.deque([a + 1]), collections.defaultdict(lambda: a * 2)
    a += 1
    queue.append(table["new"] + queue.popleft())
    pair = Pair(a - 1, [a * 3])
    a += 1
    return (
        list(queue),
        dict(table),
        pair.first,
        pair,
        (a + 5) in list(table.get("none", ())),
        {**{"k": a * 4}},
    )


@program
def classes_of_the_users(a):
    @dataclasses.dataclass
    class State:
        u: np.ndarray

    class Field:
        __slots__ = ("_u",)

        def __init__(self, u):
            self._u = u + 1

        @property
        def u(self):
            return self._u * 2

        def __rmul__(self, factor):
            return Field(factor * self._u)

        def __iadd__(self, other):
            self._u += other._u
            return self

        def __sub__(self, other):
            return NotImplemented

        def __len__(self):
            return int(self._u.sum()) % 7

        def __getattr__(self, name):
            return self._u.max()

    field = 2 * Field(State(a * 2).u)
    field += field
    try:
        field - 1
    except TypeError as error:
        return field.u, len(field), field.anything, bool(field), str(error)


@program
def special_methods_that_read_an_array(a):
    class Peeking:
        __hash__ = foreign("lambda self: int(a.sum())", a=a)
        __eq__ = __lt__ = __contains__ = foreign("lambda self, other: a.sum() > 0", a=a)
        __index__ = foreign("lambda self: int(a[0])", a=a)
        __format__ = foreign("lambda self, spec: str(a[0])", a=a)
        __iter__ = foreign("lambda self: iter(a[:2].tolist())", a=a)
        __radd__ = foreign("lambda self, other: a[0]", a=a)
        value = property(foreign("lambda self: a[0]", a=a))

    it, seen = Peeking(), []
    for use in (hash, lambda x: x == 1, lambda x: 1 in x, lambda x: f"{x}", lambda x: [*x]):
        a *= -2
        seen.append(use(it))
    for use in (
        lambda x: range(99)[x],
        lambda x: 1 + x,
        lambda x: x.value,
        lambda x: min(x, x) and 0,
    ):
        a += 9
        a %= 50
        seen.append(use(it))
    return seen


@program
def subclasses_are_numpys(a):
    masked = np.ma.array(a + 1, mask=a > 3)
    square = (a[:10_000] * 2).reshape(100, 100)
    return (masked * (a + 2)).filled(0), np.sum(masked), square * square.view(np.matrix)


@program
def memory_orders(a):
    square = (a[:67_600] + 1).reshape(260, 260)
    turned = square.T
    return turned * 2, turned + square, turned * 2 + square, square + turned * 2, np.array(turned)


@program
def the_temporary_that_numpy_reuses_decides_the_order(a):
    square = np.tile(a[:67_600].reshape(260, 260), (2, 2))
    turned, mask = square.T, square > 0
    narrow, wide = square.astype("float32") + turned * 2, square * 2 + turned.astype("float32")
    return narrow, wide, (square > 1) * (turned + 1), (turned > 1) + mask, mask * (turned > 2)


@program
def a_reused_temporary_is_the_first_factor_of_a_complex_product(a):
    z = a / 7 + 1j * (a[::-1] / 3)
    return z * z.conj(), (0.3 + 0.7j) * (z + 1), np.array(0.3 + 0.7j) * (z + 1), (z - 1) * (z + 1)


@program
def generators_and_managers(a):
    @contextmanager
    def doubled(x):
        x *= 2
        yield x + 1
        x -= 1

    def stages(x):
        sent = yield x + 1
        x += sent
        yield from (x * k for k in range(2))

    with doubled(a) as b:
        a += b
    steps = stages(a)
    return next(steps), steps.send(b * 2), list(steps), steps.__name__


@program
def comprehensions_and_their_consumers(a):
    rolls = sum(np.roll(a, i + j) for i in (-1, 0, 1) for j in range(2) if i or j)
    tenths = sum(0.1 for _ in range(1000)), max(x.max() for x in (a, a * 2))
    late = [(last := a * k)[k] for k in range(100)]
    return rolls, tenths, late, last, {k: a + k for k in (1, 2)}, list({k * 37 for k in range(99)})


@program
def loops_that_lose_their_hooks_half_way(a):
    b, count, seen = a + 1, 0, []
    for i in range(20_000):
        b[i] += i
        if i == 19_000:
            break
    else:
        seen.append("never")
    b *= 2
    while count < 20_000:
        global TABLE
        count = TABLE = count + 1
        if count % 2:
            continue
        a[count] = type(b) is np.ndarray
    else:
        seen.append(count)
    return b, i, seen, len([x for x in range(20_000) if b[x] > 0])


@program
def an_iterator_without_iter(a):
    class Counter:
        count = 0

        def __next__(self):
            self.count += 1
            if self.count > 5000:
                raise StopIteration
            return self.count

    class Counting:
        def __iter__(self):
            return Counter()

    a += 1
    return [x for x in Counting()][-3:]  # noqa: C416


@program
def patterns(a):
    class Colour(enum.Enum):
        RED = 1

    match [a * 2, Colour.RED]:
        case [np.ndarray(size=size) as b, Colour.RED] if (b + 1).sum() > 0:
            return size, b


@program
def functions_of_operator_and_math(a):
    b = operator.add(a, 1) * 2
    return abs(b), divmod(b, 3), math.fsum(b), round(b[1]), float((b + 1)[:1].sum()), max(b)


@program
def outputs_of_every_kind(a):
    b, c = a + 1, np.empty(N, "int32")
    before = b * 2
    returned = np.multiply(a, 3, b), np.add(a, 1, out=c, casting="unsafe")
    np.negative(a, out=a, where=a > 3)
    np.clip(b, 0, 9, b)
    return before, returned, b, c, np.cumsum(a, out=a)


@program
def empty_and_zero_dimensional(a):
    b = a * 2
    return b[:0] + 1, b[3, ...], b[:0].mean(), b[b > 999], np.array(2.0) * b, b[:1].item()


@program
def the_shape_can_be_assigned(a):
    b = a[:70_000] * 2
    c = b + 1
    b.resize(7, 10_000)
    b.real = 3
    b.flat[5] = 4
    return b.sum(1), c


@program
def a_generators_out_may_be_positional(a):
    b = a * 2
    np.random.default_rng(0).standard_normal(None, np.float64, a)
    return b


@program
def a_vector_is_assigned_from_itself_in_order(a):
    b = a[:16384].reshape(128, 128) * 1
    b[:, 112] = b[76]
    a[::2] = a[: N // 2 + 1]
    return b


@program
def asarray_makes_a_view_of_an_unpickled_array(a):
    b = pickle.loads(pickle.dumps(a * 2))
    b += 1
    flat = np.asarray(b, dtype=float)
    flat.flags.writeable = False
    return b, flat, np.ascontiguousarray(b, float), np.asarray(b), b.astype(float, copy=False)


@program
def a_long_long_scalar_keeps_its_type(a):
    b = a.astype(int)
    return (b + np.longlong(1)).dtype.type.__name__


RAISING = [an_error_has_numpys_words_and_place, an_error_in_a_method_call_over_several_lines]
RAISING += [the_truth_of_an_array_is_ambiguous, writes_arrive_though_the_body_raises]


@pytest.mark.parametrize("function", PROGRAMS, ids=lambda function: function.__name__)
def test_it_is_the_same_program(function):
    check(function, numbers, raises=function in RAISING)


SAMPLE = [an_argument_is_read_through_an_attribute, overlapping_views, buffers_have_the_bytes]


@pytest.mark.parametrize("function", SAMPLE, ids=lambda function: function.__name__)
def test_on_a_device(function, opencl):
    with vcl.use(device=opencl):
        assert {task.device for task in check(function, numbers).tasks} >= {opencl}


@pytest.mark.parametrize(
    "function",
    [
        lambda x, p: x[:, p] + x,
        lambda x, p: x[..., p >= 0] + x,
        lambda x, p: x.T[..., p, :] + x,
        lambda x, p: np.einsum("ij,jk->ik", x, x, optimize=True) + x,
        lambda x, p: np.einsum("ij,jk->ki", x, x, optimize=True) + x.T * 2,
        lambda x, p: np.roll(x, 1) + x.T * 2,
        lambda x, p: np.kron(x.T, x[:1, :1]) + x,
        lambda x, p: np.isclose(x.T, 1) + (x > 0),
        lambda x, p: operator.add(x.T * 2, x),
        lambda x, p: (operator.add(y := x.T * 2, x), operator.imul(y, 2), y),
    ],
    ids=lambda function: function.__code__.co_firstlineno,
)
def test_a_temporary_is_reused_only_if_numpy_would_own_it(function):
    check(function, lambda: numbers(90_000).reshape(300, 300), lambda: np.arange(300)[::-1])


def test_an_array_with_a_view_is_not_resized():
    @vcl.accelerate
    def body(a):
        b = a * 2
        view = b[:3]
        b.resize(5)
        return view

    with pytest.raises(ValueError, match="cannot resize"):
        body(numbers())


def test_isin_rounds_unsigned_and_signed_integers_as_numpy_does():
    candidates = np.arange(-20, 20) * 2 + 2**62 * (np.arange(40) % 2)
    elements = np.resize(np.array([2**62 + 2, 2**62 + 3, 2**64 - 4, 4], np.uint64), N)
    check(lambda a, b: np.isin(a, b), elements.copy, candidates.copy, native=False)


@pytest.mark.parametrize(
    "odd", [7, np.int64(-2), True, np.int8(3), 1.0, N, 2**63, 2**70, [1], None]
)
def test_long_lists_as_indices(odd):
    def body(a):
        picks = [*range(0, N - 1, 3), odd]
        rows = a.reshape(N, 1) * np.ones(2)
        try:
            rows[picks, 0] += a[picks]
            np.add.at(rows[:, 1], picks, 1)
        except (IndexError, ValueError, OverflowError) as error:
            return repr(error), rows
        return rows[picks, :], rows[[picks, picks[::-1]], 0], a[[[i, 1] for i in picks]]

    check(body, numbers)


def test_a_root_by_an_exponent_without_dimensions():
    check(lambda a: np.where(a > 0, -np.inf, -0.0) ** np.array(0.5), numbers)
