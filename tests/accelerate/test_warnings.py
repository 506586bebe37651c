"""Floating-point warnings and np.errstate."""

import warnings

import numpy as np
import pytest

import pyvcl as vcl

from .compare import N, check, native_tasks, observe

SPECIAL = [0.0, -1.0, np.inf, np.nan, 1e308, 1e-320]


def with_one(value, dtype="float64"):
    """One special value among ordinary ones."""

    def make():
        a = np.ones(N, dtype)
        with np.errstate(all="ignore"):
            a[N // 3] = np.array(value).astype(dtype)
        return a

    return make


def add_in_place(a):
    a += a
    a -= a
    return a


def assign_to_narrower(a):
    out = np.zeros(N, "float32")
    out[:] = a
    return out


def never_used(a):
    np.roll(1 / a, 1)
    _ = a * a
    return 0


def one_row(a):
    rows = np.tile(a[N // 3 :][:100], (100, 1))
    rows.max()
    rows[0] /= rows[1]
    return 1 / rows[2], rows


def several_lines(a):
    inverse = 1 / a
    product = inverse * a
    return np.sqrt(a) + product * a


EXACT = [
    lambda a: 1 / a,
    lambda a: a / a + 1,
    lambda a: a * a * 2 - a,
    lambda a: a / 0.25,
    lambda a: a**2,
    lambda a: a**3,
    lambda a: a**0.5,
    lambda a: np.power(a, 2),
    lambda a: np.maximum(a, 0) + (a > 0) + abs(a),
    lambda a: np.where(a > 0, a, 1.0) * 0.5,
    lambda a: np.isnan(a.astype("float32")),
    lambda a: a.astype("int64") > 5,
    lambda a: 1 // a,
    lambda a: 1 % a,
    add_in_place,
    assign_to_narrower,
    several_lines,
    never_used,
    one_row,
]


@pytest.mark.parametrize("value", SPECIAL)
@pytest.mark.parametrize("function", EXACT, ids=lambda function: function.__code__.co_firstlineno)
def test_the_warnings_are_numpys(function, value, host):
    check(function, with_one(value))


FUNCTIONS = "exp expm1 log log2 log10 log1p sin tan arcsin arccosh arctanh sinh cosh tanh".split()


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize("name", FUNCTIONS)
def test_those_of_vector_maths(name, dtype, host):
    def function(a):
        return np.isnan(getattr(np, name)(a / 2) * 1)

    for value in (*SPECIAL, -2, 2, 4, 3000):
        make = with_one(value, dtype)
        assert observe(vcl.accelerate(function), make()) == observe(function, make()), value


@pytest.mark.parametrize("dtype", ["int8", "uint32", "int64"])
def test_integer_division_by_zero(dtype, host):
    check(lambda a: (5 // a, a % a), with_one(0, dtype))


@pytest.mark.parametrize("dtype", ["complex64", "complex128"])
@pytest.mark.parametrize("value", [0, np.inf])
def test_complex_division_far_into_an_array(value, dtype, host):
    check(lambda a: (np.isnan(1 / a), np.isnan(a / a)), with_one(value, dtype))


def test_a_sum_that_overflows(host):
    def total(a):
        return (a * 1e305).sum()

    ours = observe(vcl.accelerate(total), np.ones(N))
    assert [message for _, message, *_ in ours.warnings] == ["overflow encountered in reduce"]


def test_one_warning_however_many_tiles_and_regions_fault(host):
    def function(a):
        inverse = 1 / a
        return np.roll(inverse, 1) + inverse, inverse.max()

    check(function, lambda: np.zeros(N))


def test_what_a_mask_leaves_out_does_not_warn(host):
    check(lambda a: np.divide(1, a, out=np.zeros(N), where=a != 0), with_one(0))


@pytest.mark.parametrize("dtype", ["float32", "complex128", "int8", "uint32"])
@pytest.mark.parametrize("name", ["divide", "multiply", "floor_divide", "fmod", "arctanh", "log"])
def test_what_a_mask_selects_warns(name, dtype, host):
    ufunc = getattr(np, name)

    def function(a, mask, others):
        out = np.ones(N, np.result_type(a, ufunc(np.ones(1, dtype), *(1 for _ in others))))
        return np.isfinite(ufunc(a, *others, out=out, where=mask))

    for value in (0, -1, -128, np.inf):
        a = with_one(value, dtype)()
        for others in [()] if ufunc.nin == 1 else [(a,), (0,), (-1,)]:
            for mask in (a == 1, a != 1, np.zeros(N, bool)):
                arguments = a, mask, others
                ours = observe(vcl.accelerate(function), *arguments)
                assert ours == observe(function, *arguments), (value, others)


@pytest.mark.parametrize("value", SPECIAL)
@pytest.mark.parametrize("decimals", [2, -2])
def test_rounding_warns_of_its_steps(decimals, value, host):
    check(lambda a: a.round(decimals), with_one(value))


def test_a_block_ignores_its_own_faults_and_no_others(host):
    def function(a):
        first = np.log(a)
        with np.errstate(divide="ignore"):
            second = 1 / a
        with warnings.catch_warnings(action="ignore"):
            third = a / a
        return first + second + third

    check(function, with_one(0))


@pytest.mark.parametrize("mode", ["raise", "call", "log"])
def test_other_modes_are_exactly_numpys(mode, device):
    class Log(list):
        write = __call__ = lambda self, *args: self.append(args)

    def function(a):
        log, b = Log(), a + 0
        try:
            with np.errstate(divide=mode, call=log):
                b /= b - 1
                log.append("after")
        except FloatingPointError as error:
            log.append(str(error))
        return list(log), b

    check(function, with_one(3))


def test_a_warning_that_is_an_error_is_raised_at_its_statement(host):
    @vcl.accelerate
    def function(a):
        try:
            b = 1 / a
        except RuntimeWarning as warning:
            return str(warning)
        return b

    with warnings.catch_warnings(action="error"), vcl.profile() as profile:
        assert function(np.zeros(N)) == "divide by zero encountered in divide"
    assert native_tasks(profile)


def test_the_default_filter_shows_a_lines_warning_once(host):
    function = vcl.accelerate(lambda a: 1 / a)
    with warnings.catch_warnings(record=True, action="default") as caught:
        for _ in range(3):
            function(np.zeros(N))
    assert len(caught) == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda a: (a + 1)[:0].mean(),
        lambda a: np.nanmax(a * np.nan),
        lambda a: np.nanmean(a * np.nan),
        lambda a: (a + 1).var(ddof=N),
        lambda a: (a * 1j).astype(float),
    ],
    ids=["empty mean", "nanmax", "nanmean", "ddof", "complex"],
)
def test_numpys_explicit_warnings(function, host):
    ours, expected = observe(vcl.accelerate(function), np.ones(N)), observe(function, np.ones(N))
    assert ours.values == expected.values
    said, wanted = ({warning[:2] for warning in each.warnings} for each in (ours, expected))
    assert said <= wanted and {x for x in wanted if "encountered in" not in x[1]} <= said != set()


def test_a_sum_does_not_warn_for_a_quiet_product(host):
    def program(a):
        with np.errstate(all="ignore"):
            products = a * a
        return products.sum()

    check(program, with_one(1e200))


def test_each_operation_of_a_long_task_warns(host):
    def program(a):
        total = 0
        for k in range(80):
            total = total + 1 / (a - k) if k % 2 else 1 / (a - k) + total
        return total

    check(program, lambda: np.arange(N) % 80.0)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
@pytest.mark.parametrize(
    "function",
    [np.log, np.exp, np.sin, np.arccos, np.cosh, *(-2.5, -0.5, 1.5, 2.5, -3.3)],
    ids=lambda function: getattr(function, "__name__", None),
)
def test_missing_data_hides_no_warning_of_a_function_or_power(function, dtype, host):
    def program(a):
        return (function(a) if callable(function) else a**function) == np.inf

    info, accelerated = np.finfo(dtype), vcl.accelerate(program)
    for value in (0.0, -0.0, -2.0, 89.0, 710.5, info.tiny, info.max, np.inf, -np.inf):
        a = np.resize(np.array([0.5, 0.25, np.nan], dtype), 20_000)
        a[-9] = value
        assert observe(accelerated, a) == observe(program, a), value


def test_comparing_nan_does_not_hide_a_later_invalid_root():
    def make():
        a = np.resize([1.0, np.nan], N)
        a[-2] = -0.25
        return a

    check(lambda a: np.sqrt(np.maximum(a, 0.1) - 0.5), make)
