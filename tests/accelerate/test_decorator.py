"""`accelerate` takes every kind of callable, and stands for it."""

import asyncio
import contextlib
import copy
import functools
import importlib
import inspect
import io
import pdb
import pickle
import sys
import textwrap
import warnings

import numpy as np
import pytest

import pyvcl as vcl
from support import assert_same, need_module, run_python

from .compare import N, check, foreign, native_tasks, numbers


@vcl.accelerate
def softmax(a, axis=1):
    """Rows that sum to one."""
    e = np.exp(a - a.max(axis=axis, keepdims=True))
    return e / e.sum(axis=axis, keepdims=True)


def tasks_of(function, *args, **kwargs):
    with vcl.profile() as profile:
        function(*args, **kwargs)
    return len(native_tasks(profile))


def test_numpy_in_and_out(device, rng):
    a = rng.random((300, 50))
    with vcl.profile() as profile:
        result = softmax(a)
    assert type(result) is np.ndarray
    assert_same(result, softmax.__wrapped__(a), rtol=1e-13)
    assert {task.device for task in native_tasks(profile)} == {device}


def test_it_stands_for_the_function():
    assert (softmax.__name__, softmax.__doc__) == ("softmax", "Rows that sum to one.")
    assert list(inspect.signature(softmax).parameters) == ["a", "axis"]
    assert inspect.getsource(softmax).startswith("@vcl.accelerate")
    assert pickle.loads(pickle.dumps(softmax)) is copy.deepcopy(softmax) is softmax
    assert "softmax" in repr(softmax)


def test_bad_arguments():
    with pytest.raises(TypeError, match="callable"):
        vcl.accelerate(3)
    with pytest.raises(TypeError, match="names, not module"):
        vcl.accelerate(packages=[np])
    with pytest.raises(ValueError, match="not the name of a package"):
        vcl.accelerate(len, packages=["a b"])
    with pytest.raises(TypeError, match=r"softmax\(\) missing 1 required"):
        softmax()


class Base:
    def scale(self, a):
        return a * 2


class Scaler(Base):
    __offset = 0

    def __init__(self, a=0):
        self.made = a * 2

    @vcl.accelerate
    def scale(self, a):
        return super().scale(a) + self.__offset

    @vcl.accelerate
    @classmethod
    def of_class(cls, a):
        return a * 2 + cls.__offset

    @staticmethod
    @vcl.accelerate
    def static(a, factor=2):
        return a * factor

    @property
    @vcl.accelerate
    def doubled(self):
        return self.a * 2

    def __call__(self, *arrays, factor=2):
        return arrays[0] * factor


def by_property(a):
    scaler = Scaler()
    scaler.a = a
    return scaler.doubled


def passed_on(function):
    @functools.wraps(function)
    def wrapper(*args, **kwargs):
        return function(*args, **kwargs)

    return wrapper


def closure(factor):
    return lambda a: a * factor


def double(a):
    return a * 2


first, second = (lambda a: a + 1), (lambda a: a * 2)

CALLABLES = {
    "method": Scaler().scale,
    "class method": Scaler.of_class,
    "static method": Scaler.static,
    "property": by_property,
    "object": vcl.accelerate(Scaler()),
    "bound method": vcl.accelerate(Scaler().__call__),
    "class": lambda a: vcl.accelerate(Scaler)(a).made,
    "closure": vcl.accelerate(closure(2)),
    "second lambda of a line": vcl.accelerate(second),
    "partial": vcl.accelerate(functools.partial(Scaler(), factor=2)),
    "partial of a ufunc": vcl.accelerate(functools.partial(np.multiply, 2)),
    "NumPy's function": lambda a: vcl.accelerate(np.add)(a, a),
    "own decorator": vcl.accelerate(passed_on(double)),
    "under a decorator": passed_on(vcl.accelerate(double)),
    "NumPy's decorator": vcl.accelerate(np.errstate(divide="ignore")(double)),
    "a library's decorator": vcl.accelerate(functools.singledispatch(double)),
    "twice": vcl.accelerate(vcl.accelerate(double)),
    "with options": vcl.accelerate(packages=["json"])(double),
}


@pytest.mark.parametrize("name", CALLABLES)
def test_every_kind_of_callable(name, host):
    function, a = CALLABLES[name], numbers()
    assert_same(function(a), a * 2)
    assert tasks_of(function, a) == 1


def test_a_generator_stays_one(host):
    @vcl.accelerate
    def steps(a):
        for _ in range(2):
            a += 1
            yield a * 2 + 1

    assert inspect.isgeneratorfunction(steps)
    assert [(type(x), x[0]) for x in steps(np.zeros(N))] == [(np.ndarray, 3), (np.ndarray, 5)]
    assert tasks_of(lambda: list(steps(np.zeros(N)))) >= 2


def test_a_generator_that_ends_or_fails_has_finished_its_writes():
    @vcl.accelerate
    def steps(a, fails):
        yield
        a += 1
        assert not fails

    for fails in (False, True):
        a = np.zeros(N)
        with contextlib.suppress(AssertionError):
            list(steps(a, fails))
        assert a.all()


def test_coroutines(host):
    @vcl.accelerate
    async def add(a, seen):
        a += 1
        await asyncio.sleep(0)
        seen.append(a[0])
        return a * 2

    async def both(a, seen):
        return await asyncio.gather(add(a, seen), add(a, seen))

    a, seen = np.zeros(N), []
    assert inspect.iscoroutinefunction(add)
    assert tasks_of(asyncio.run, both(a, seen)) >= 2
    assert seen == [2, 2]


def test_assertions_that_pytest_has_rewritten(host):
    def body(a):
        total = (a * 2).sum()
        assert total == -1

    check(body, numbers, raises=True)
    with pytest.raises(AssertionError, match=r"assert np.float64\("):
        vcl.accelerate(body)(numbers())


def test_nested_calls_fuse(host):
    inner = vcl.accelerate(lambda a: a * 2)
    assert tasks_of(vcl.accelerate(lambda a: inner(double(a + 1)).sum()), np.ones(N)) == 1


def test_nested_functions_are_the_users_own_code():
    def outer(a):
        def inner():
            return a + 1

        return inner, inner()

    (plain, _), (made, _) = outer(numbers()), vcl.accelerate(outer)(numbers())
    assert (made.__code__, made.__qualname__) == (plain.__code__, plain.__qualname__)
    assert made.__code__.co_filename == __file__


def test_deep_recursion_needs_no_more_stack_than_it_did():
    run_python("""
        import sys, numpy as np, pyvcl as vcl
        def down(a, n):
            return a if n == 0 else down(a + 1 if n % 1000 == 0 else a, n - 1)
        sys.setrecursionlimit(300_000)
        assert vcl.accelerate(down)(np.zeros(10_000), 200_000)[0] == 200
    """)


def test_explicit_arrays_stay_what_they_are(host):
    @vcl.accelerate
    def f(ours, theirs):
        before = theirs * 2
        ours += 1
        theirs += 10
        return before, ours + 0, vcl.exp(theirs * 0)

    a = np.zeros(N)
    results = f(vcl.asarray(a, copy=False), a)
    assert [type(x) for x in results] == [np.ndarray, vcl.Array, vcl.Array]
    assert_same(results, [np.zeros(N), np.full(N, 11.0), np.ones(N)])


def test_explain_and_compute_see_pending_work(host):
    @vcl.accelerate
    def f(a):
        b = a * 2 + 1
        return len(vcl.explain(b).tasks), vcl.compute(b), len(vcl.explain(b).tasks)

    assert f(numbers()) == (1, None, 0)


@pytest.fixture
def module(tmp_path, monkeypatch):
    """Writes and imports a module, in a folder of the given name."""

    def write(source, folder="own", name="subject"):
        path = tmp_path / folder / f"{name}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(textwrap.dedent(source))
        monkeypatch.syspath_prepend(path.parent)
        monkeypatch.delitem(sys.modules, name, raising=False)
        return importlib.import_module(name)

    yield write
    sys.modules.pop("subject", None)


def test_installed_packages_are_followed_only_if_named(module, host):
    library = module("def twice(a): return a * 2 + a", folder="site-packages")

    def body(a):
        return library.twice(a)

    a = numbers()
    assert tasks_of(vcl.accelerate(body, packages=["subject"]), a) == 1
    assert tasks_of(vcl.accelerate(body), a) == 0
    assert tasks_of(vcl.accelerate(library.twice), a) == 1


def test_a_function_without_source_runs_as_it_is_and_warns_once():
    function = vcl.accelerate(foreign("lambda a: a + 7"))
    with pytest.warns(RuntimeWarning, match="not accelerated.*cannot be read") as caught:
        results = [function(numbers()) for _ in range(2)]
    assert [warning.filename for warning in caught] == [__file__]
    assert_same(results, [numbers() + 7] * 2)


def test_a_file_that_was_edited_after_import(module):
    subject = module("def f(a):\n    return a + 1\n")
    with open(subject.__file__, "w") as file:
        file.write("def f(a):\n    return a - 100\n")
    with pytest.warns(RuntimeWarning, match="is not what .*subject.py now holds"):
        assert_same(vcl.accelerate(subject.f)(numbers()), numbers() + 1)


@pytest.mark.parametrize(
    "place", ["__file__, 'eval'), {}", "'<wrapper> number 1', 'eval'), globals()"]
)
def test_generated_code_is_not_taken_for_an_edited_file(module, place):
    subject = module(f"made = eval(compile('lambda a: a + 1', {place})\ndef f(a): return made(a)")
    with warnings.catch_warnings(action="error"):
        assert_same(vcl.accelerate(subject.f)(numbers()), numbers() + 1)


def test_rewriting_repeats_no_warning_of_the_compilers(module):
    with warnings.catch_warnings(action="ignore"):
        subject = module("def f(a):\n    return a + 1, '\\d', a is 1\n")
    with warnings.catch_warnings(action="error"):
        assert vcl.accelerate(subject.f)(numbers())[1:] == ("\\d", False)


def test_a_warning_blames_the_callers_line():
    @vcl.accelerate
    def old(a):
        warnings.warn("old", DeprecationWarning, stacklevel=2)

    with pytest.warns(DeprecationWarning) as caught:
        old(1)
    assert (caught[0].filename, caught[0].lineno) == (__file__, sys._getframe().f_lineno - 1)


def test_pdb_sees_each_line_done():
    def body(a, debugger):
        a += 1
        debugger.set_trace()
        b = a * 2
        a += b
        return a

    def session(function):
        commands = "until {}\np type(b), a[0], b[0]\n!a[0] = 50\nnext\np a[0]\ncontinue\n"
        given = io.StringIO(commands.format(body.__code__.co_firstlineno + 4))
        shown = io.StringIO()
        debugger = pdb.Pdb(stdin=given, stdout=shown, nosigint=True, readrc=False)
        return function(np.zeros(N), debugger)[0], shown.getvalue()

    ours, expected = session(vcl.accelerate(body)), session(body)
    assert ours == expected and ours[0] == 52


def test_coverage_finds_the_same_lines_and_branches(module, tmp_path):
    need_module("coverage")
    subject = module("""
        def steps(a):
            for i in range(3):
                yield a + i
        def f(a):
            for i in range(200):
                if i > 150:
                    break
            else:
                return None
            while a.sum() < 0:
                a = -a
            return [x * 2 for x in steps(a)]
    """)
    code = """
        import coverage, numpy as np, pyvcl as vcl
        cover = coverage.Coverage(branch=True, data_file=None, include="*/subject.py")
        cover.start()
        import subject
        with vcl.profile() as profile:
            {}(subject.f)(-np.ones(100_000))
        cover.stop()
        cover.report(show_missing=True)
        assert bool(profile.tasks) == {}
    """
    plain, ours = (
        run_python(code.format("", False)),
        run_python(code.format("vcl.accelerate", True)),
    )
    assert ours.stdout == plain.stdout and subject.__name__ in ours.stdout


SENT_AWAY = """
import linecache, multiprocessing, sys
source = '''
import numpy as np, pyvcl as vcl
def helper(a):
    return a * 2
@vcl.accelerate
def work(a, again=True):
    with vcl.profile() as p:
        total = float(helper(a).sum())
    return work(a, False) if again else (total, len(p.tasks))
'''
linecache.cache["<cell>"] = len(source), None, source.splitlines(True), "<cell>"
exec(compile(source, "<cell>", "exec"))
a = np.ones(100_000)
"""


def test_a_notebooks_function_is_accelerated_on_a_joblib_worker():
    need_module("joblib")
    code = "import joblib; print(joblib.Parallel(2)([joblib.delayed(work)(a)]))"
    process = run_python(SENT_AWAY + code)
    assert (process.stdout, process.stderr) == ("[(200000.0, 1)]\n", "")


def test_and_on_a_dask_worker():
    need_module("dask")
    code = "import dask; print(dask.delayed(work)(a).compute(scheduler='processes', num_workers=1))"
    assert run_python(SENT_AWAY + code).stdout == "(200000.0, 1)\n"


def test_and_is_found_by_name_in_a_forked_child():
    code = "with multiprocessing.get_context('fork').Pool(1) as p: print(p.map(work, [a]))"
    assert run_python(SENT_AWAY + code).stdout == "[(200000.0, 1)]\n"


def test_a_callable_objects_attributes_are_its_own():
    class Model:
        rate = 1

        def __call__(self):
            return self.rate

    model = vcl.accelerate(Model())
    model.rate = 2
    assert model() == model.rate == 2
    assert vcl.accelerate(functools.lru_cache(lambda x: x)).cache_info().hits == 0


def test_on_a_class_it_binds_as_the_callee_would():
    class Layer:
        activation = vcl.accelerate(np.tanh)
        count = vcl.accelerate([7, 7].count)

        @vcl.accelerate
        def __init_subclass__(cls):
            cls.name = cls.__name__

    class Dense(Layer):
        pass

    assert (Dense().activation(0.0), Dense().count(7), Dense.name) == (0, 2, "Dense")


def test_a_decorated_class_is_still_a_class_to_check_and_extend():
    @vcl.accelerate
    class Solver:
        pass

    class Quick(Solver):
        pass

    assert isinstance(Solver(), Solver) and issubclass(Quick, Solver)
