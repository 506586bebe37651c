"""`accelerate`: NumPy in, NumPy out, and nothing else for the caller to see."""

import collections.abc
import functools
import inspect
import pickle
from collections import OrderedDict, defaultdict, namedtuple
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import pyvcl as vcl
from support import LARGE, assert_same, need_module, run_python

Pair = namedtuple("Pair", "first second")


@vcl.accelerate
def softmax(a, axis=1):
    """Rows that sum to one."""
    e = np.exp(a - a.max(axis=axis, keepdims=True))
    return e / e.sum(axis=axis, keepdims=True)


def test_numpy_in_and_out(device, rng):
    a = rng.random((300, 50))
    with vcl.profile() as profile:
        result = softmax(a)
    assert type(result) is np.ndarray
    assert result.flags.writeable
    assert_same(result, softmax.__wrapped__(a), rtol=1e-13)
    assert {task.device for task in profile.tasks if task.kind != "transfer"} == {device}


def test_the_wrapper_stands_for_the_function():
    assert (softmax.__name__, softmax.__doc__) == ("softmax", "Rows that sum to one.")
    assert list(inspect.signature(softmax).parameters) == ["a", "axis"]
    assert pickle.loads(pickle.dumps(softmax)) is softmax
    with pytest.raises(TypeError, match="callable"):
        vcl.accelerate(3)


def test_containers_keywords_and_scalars(size):
    @vcl.accelerate
    def f(pair, *, table):
        assert type(pair.first) is type(pair.second[0]) is type(table["x"]) is vcl.Array
        return {"sum": table["x"].sum(), "rest": [Pair(pair.first + 1, "text"), None]}

    a = np.ones(size, "float32")
    result = f(Pair(a, [a]), table={"x": a})
    assert type(result["sum"]) is np.float32
    assert result["sum"] == size
    assert type(result["rest"][0].first) is np.ndarray
    assert result["rest"][0].second == "text"


def test_writes_reach_the_caller_even_when_the_body_raises(size):
    @vcl.accelerate
    def f(a, b):
        a[1:] += b[:-1] * 2
        raise KeyError("late")

    a = np.ones(size)
    with pytest.raises(KeyError, match="late"):
        f(a, a[::-1])
    assert_same(a, np.r_[1.0, np.full(size - 1, 3.0)])


def test_an_argument_or_its_view_comes_back_as_such(size):
    a = np.zeros(size)
    same, view = vcl.accelerate(lambda x: (x, x[1::2]))(a)
    assert same is a
    view[0] = 5
    assert a[1] == 5


def test_methods_and_other_callables():
    class Scaler:
        factor = 2

        @vcl.accelerate
        def method(self, a):
            return type(a), a * self.factor

        @vcl.accelerate
        @classmethod
        def of_class(cls, a):
            return type(a), a * cls.factor

        @vcl.accelerate
        @staticmethod
        def static(a, factor=2):
            return type(a), a * factor

        def __call__(self, a):
            return type(a), a * self.factor

    scaler = Scaler()
    partial = functools.partial(Scaler.static.__wrapped__, factor=2)
    wrapped = [vcl.accelerate(f) for f in (scaler, scaler.__call__, partial)]
    for f in (scaler.method, Scaler.of_class, scaler.static, *wrapped):
        kind, result = f(np.arange(3))
        assert (kind, type(result), result.tolist()) == (vcl.Array, np.ndarray, [0, 2, 4])


def test_containers_that_the_body_changes(size):
    @vcl.accelerate
    def f(history, state):
        history.append(history[0] + 1)
        state["next"] = state.pop("now") * 2
        return defaultdict(list, total=state["next"].sum())

    history, state = [np.ones(size)], OrderedDict(now=np.ones(size), label="x")
    result = f(history, state)
    assert [type(x) for x in (*history, *state.values())] == [
        np.ndarray,
        np.ndarray,
        str,
        np.ndarray,
    ]
    assert (type(result), type(result["total"]), result["total"]) == (
        defaultdict,
        np.float64,
        2 * size,
    )


def test_the_body_takes_our_scalars_for_numpys():
    sparse = need_module("scipy.sparse")

    @vcl.accelerate
    def f(a):
        step = a.max()
        assert np.isscalar(step) and isinstance(step, float) and not np.isscalar(a)
        return (step * sparse.eye(2)) @ a

    assert f(np.array([1.0, 2.0])).tolist() == [2, 4]
    assert not np.isscalar(vcl.ones(2).max())


def test_the_body_may_ask_for_dtypes_that_we_lack():
    half, text = vcl.accelerate(lambda a: (a.astype(np.float16), a.astype(str)))(np.arange(2))
    assert (half.dtype, text.tolist()) == (np.float16, ["0", "1"])


def test_a_shape_assigned_in_the_body_comes_back():
    @vcl.accelerate
    def f(a):
        a.shape = (2, -1)
        return a

    assert f(np.arange(4)).tolist() == [[0, 1], [2, 3]]


def test_a_generator_still_yields_numpy_arrays():
    @vcl.accelerate
    def steps(a):
        for _ in range(2):
            a += 1
            yield a * 2

    assert [(type(x), x[0]) for x in steps(np.zeros(LARGE))] == [(np.ndarray, 2), (np.ndarray, 4)]


@pytest.mark.usefixtures("host")
def test_nested_calls_fuse():
    inner = vcl.accelerate(lambda a: a * 2)
    with vcl.profile() as profile:
        assert vcl.accelerate(lambda a: inner(a + 1).sum())(np.ones(LARGE)) == 4 * LARGE
    assert len(profile.tasks) == 1


def test_threads_do_not_mix(rng):
    inputs = [rng.random((200, 30 + i)) for i in range(16)]
    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(softmax, inputs))
    assert_same(results, [softmax.__wrapped__(a) for a in inputs], rtol=1e-13)


@pytest.mark.parametrize(
    "array",
    [
        np.array(["a"]),
        np.array(["2020"], "datetime64[Y]"),
        np.array([None]),
        np.ones(2, "float16"),
        np.ma.masked_array([1.0, 2.0], [0, 1]),
        np.ones(2).view(np.recarray),
    ],
    ids=lambda array: f"{type(array).__name__}-{array.dtype}",
)
def test_what_we_cannot_hold_passes_through(array):
    assert vcl.accelerate(lambda a: a is array)(array)


def test_arrays_made_in_the_body_mix_with_ours(size, rng):
    def f(a):
        made = np.zeros(len(a))
        made[1:] = a[:-1]
        made += a
        product = made * a
        made[:] = -1
        a[a > 0.5] = made[a > 0.5]
        np.asarray(a)[0] = 7
        return product, made, np.median(a), a - np.arange(len(a))

    ours = rng.random(size)
    theirs = ours.copy()
    assert_same(vcl.accelerate(f)(ours), f(theirs))
    assert_same(ours, theirs)


@pytest.mark.usefixtures("host")
def test_small_arguments_can_imply_large_work():
    a = np.arange(1000.0)
    with vcl.profile() as profile:
        result = vcl.accelerate(lambda a: np.abs(a[:, None] - a).sum(axis=1))(a)
    assert_same(result, np.abs(a[:, None] - a).sum(axis=1))
    assert [task.bytes < 100_000 for task in profile.tasks] == [True]


def test_views_passed_round_a_loop_do_not_pile_up():
    @vcl.accelerate
    def turn(whole, corner):
        corner += 1
        return whole.T, corner.T

    a = np.zeros((3, 3))
    whole, corner = a, a[:2, :2]
    for _ in range(10):
        whole, corner = turn(whole, corner)
    assert whole.base is a and corner.base is a
    assert a.sum() == 40


def test_an_argument_may_overlap_an_array_of_ours(size):
    @vcl.accelerate
    def f(ours, theirs):
        before = theirs * 2
        ours += 1
        theirs += 10
        return before, ours + 0

    a = np.zeros(size)
    before, after = f(vcl.asarray(a, copy=False), a)
    assert_same(before, np.zeros(size))
    assert_same(after, np.full(size, 11.0))
    assert_same(a, after)


def test_writes_arrive_when_ctrl_c_ends_the_work_on_a_result():
    run_python("""
        import os, signal, threading
        import numpy as np, pyvcl as vcl

        @vcl.accelerate
        def f(a, b):
            a += 1
            endless = np.sin(b[:, None] * b).sum()
            b += 1
            threading.Timer(0.2, os.kill, (os.getpid(), signal.SIGINT)).start()
            return endless

        signal.signal(signal.SIGINT, signal.default_int_handler)
        a, b = np.zeros(9000), np.zeros(2_000_000)
        try:
            with vcl.use(device="host"):
                f(a, b)
        except KeyboardInterrupt:
            pass
        assert (a == 1).all() and (b == 1).all()
    """)


def test_a_scalar_repeats_a_sequence():
    def f(a):
        count = a.argmax()
        return [0] * count, "-" * count, b"\0" * count, count * bytearray(1)

    assert vcl.accelerate(f)(np.arange(3)) == f(np.arange(3))


def test_each_number_is_unequal_to_a_string():
    def f(a):
        return a[a != "NA"], a == np.array([["x"], ["y"]])

    a = np.arange(3.0)
    for ours, expected in zip(vcl.accelerate(f)(a), f(a), strict=True):
        assert_same(ours, expected)


@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize("generator", [np.random.default_rng, np.random.RandomState])
@pytest.mark.parametrize("shape", [(30,), (30, 3), (9, 2, 1500)])
def test_numpy_s_shuffle_loses_no_rows(generator, shape):
    def body(a):
        random, first_row = generator(0), a[0, ...]
        doubled = a * 2
        random.shuffle(a)
        random.shuffle(doubled[::-1])
        return doubled, first_row + 0, random.permutation(a)

    ours, theirs = (np.arange(np.prod(shape)).reshape(shape) for _ in range(2))
    assert_same((*vcl.accelerate(body)(ours), ours), (*body(theirs), theirs))


def test_python_code_that_swaps_rows_duplicates_them_as_in_numpy():
    def body(a):
        assert not isinstance(a, collections.abc.Sequence)
        a[0], a[1] = a[1], a[0]
        return a

    assert_same(vcl.accelerate(body)(np.eye(2)), body(np.eye(2)))
