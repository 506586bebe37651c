"""A compiled loop does what Python would have done, and hands Python what it cannot do."""

import math
import sys
import types
from typing import NamedTuple

import numpy as np
import pytest

import pyvcl as vcl
from accelerate.compare import foreign

from .watch import check, compare, eagerly, loops_in, outcome, reasons_in

SCALE = 2.0
counted = 0


def test_python_finishes_an_iteration_and_compiled_code_goes_on():
    def run(out):
        for i in range(8):
            out[i, 0] += 1
            for j, x in enumerate(out[i, 1:], 1):
                k = 0
                while k < 3:
                    k += 1
                    out[i, j] += (2**61 * (i % 4 + j)) % 1000 + x  # Too large for some i and j.
                    if k == j:
                        break
                else:
                    out[i, 0] += 10
            else:
                out[i, 0] += 100
        return i, j, k, x

    assert 1 < check(run, lambda: [np.ones((8, 5))]) <= 9


def test_integers_grow_past_64_bits():
    def run():
        a, b = 0, 1
        for _ in range(120):
            a, b = b, a + b
        return a, b

    profile = compare(run)
    assert loops_in(profile)
    assert "more than 64 bits" in reasons_in(profile)[0]


def test_numbers_that_a_c_compiler_would_get_wrong():
    def run(x, small, huge):
        for i in range(1):
            zeros = 0.0 - float(i), 0 - abs(x[0]), float(int(x[1])), float(math.ceil(x[1]))
            narrow = float(~small[0]), ~small[0] > 0, small[0] + small[0], -small[0] // 2
            exact = huge == complex(huge), huge > float(huge), small.astype(np.uint64) > x.argmax()
        return zeros, narrow, exact

    for action, huge in ("ignore", 1), ("always", 2**53 + 1):
        check(run, lambda n=huge: [np.array([0, -0.5]), np.array([200], "u1"), n], action=action)


def test_functions_are_within_their_bound():
    def run(x, out):
        for i, v in enumerate(x):
            out[i, :5] = np.exp(v), np.log1p(v), np.tanh(v), v**2.5, math.hypot(v, 2)
            out[i, 5:] = np.sin(x[:3] * v) ** 3
        return out

    x = np.linspace(0.1, 3, 30)
    with eagerly(), vcl.profile() as profile:
        ours = vcl.accelerate(run)(x, np.empty((30, 8)))
    assert len(loops_in(profile)) == 1
    np.testing.assert_array_max_ulp(ours, run(x, np.empty((30, 8))), 8)


def inner(a, i, shift=1):
    a[0] += 1
    return a[i + shift]


def outer(a, i):
    total = 0
    for k in range(2):
        total += inner(a, i, shift=k)
    return total


def test_a_traceback_goes_through_the_functions_that_were_inlined():
    def run(a, out):
        for i in range(10):
            out[i] = outer(a, i)

    check(run, lambda: [np.arange(6.0), np.zeros(10)], raises=True)


def test_a_loop_ends_in_each_of_its_ways():
    def run(a, way):
        for i, x in enumerate(a):
            if x < 2:
                continue
            if way == 1:
                break
            if way == 2:
                return i, a[i:]
            if way == 3:
                raise KeyError(x)
            if i == 3:
                print(i, x)
        else:
            return "else", i
        return "broke", i

    for way in range(4):
        check(run, lambda way=way: [np.arange(6), way], raises=way == 3)


def test_a_return_from_an_inner_loop_that_python_is_finishing():
    def run(a):
        for i in range(3):
            for j in range(4):
                if 1 / a[j] < 0:
                    return i, j

    check(run, lambda: [np.array([1.0, 0, 2, -1])])


def test_arrays_keep_their_identity_and_share_memory():
    def run(a, b, view):
        for i in range(5):
            a, b = b, a
            b[1:] += a[:-1]
            a[1:] = a[:-1] + view[i]
            row, fresh = a[i::2], b * 2
            same, part = fresh, fresh[1:]
            part[0] = -1
        return a, b, row, fresh, same, part

    def make():
        memory = np.arange(20.0)
        return memory[:10], memory[5:15], memory[::-1]

    assert check(run, make) == 1


def test_a_block_of_iterations_is_undone_when_one_fails():
    def run(a, b, count):
        for i in range(1, count):
            a[i] = a[i - 1] + 1 / b[i]
            b[i - 1] = i

    def make(count):
        return np.zeros(600), np.arange(600.0) - 300, count

    assert check(run, lambda: make(600)) == 2
    check(run, lambda: make(700), action="ignore", raises=True)


def test_a_temporary_array_in_a_loop_that_fails_late():
    def run(out, b, vector):
        for i in range(len(out)):
            scaled = vector * i
            scaled[0] = 1 / b[i]
            out[i] = scaled[0] + scaled[1]

    check(run, lambda: [np.zeros(99), np.arange(99.0) - 50, np.ones(3)])


# Warnings


def divide(a, b, small):
    for i in range(len(a)):
        a[i] = a[i] / b[i]
        small[0] += small[1]
    return a


def operands():
    return np.ones(40), np.arange(40.0) % 4, np.array([0, 100], "i1")


@pytest.mark.parametrize("action", ["always", "default", "ignore", "error"])
def test_warnings_follow_the_filters(action):
    entries = check(divide, operands, action=action, raises=action == "error")
    assert entries <= {"always": 41, "default": 3}.get(action, 1)


def test_a_fault_that_a_c_compiler_could_work_out_still_warns():
    def run(out, z):
        for i in range(3):
            out[i] = 1e300
            out[i] = 2 / (out[i] < 0)
            out[i] = np.logaddexp(z[0].real, 1.0) + (z[0] < z[:1]).sum() + (z[1] ** -1).real

    check(run, lambda: [np.zeros(3, "f4"), np.array([np.nan, 0j])])


def test_errstate_is_obeyed():
    with np.errstate(all="ignore"):
        assert check(divide, operands) == 1
    with np.errstate(divide="raise"):
        compare(divide, operands, raises=True)
    calls = []
    with np.errstate(all="call", call=lambda words, _: calls.append(words)):
        compare(divide, operands)
    assert calls[: len(calls) // 2] == calls[len(calls) // 2 :] != []


# Names


class Spring(NamedTuple):
    stiffness: float


class Model:
    mass = 2.0

    def __init__(self):
        self.x, self.spring, self.options = np.ones(6), Spring(0.5), {"mode": "slow", "dt": 0.25}

    def force(self, i):
        return -self.spring.stiffness * self.x[i] * SCALE

    def step(self):
        for i in range(len(self.x)):
            if self.options["mode"] == "slow":
                self.x[i] += self.force(i) / self.mass * self.options["dt"]
        return self.x


def test_attributes_and_globals_are_read_anew_at_each_entry(monkeypatch):
    check(Model.step, lambda: [Model()])
    monkeypatch.setitem(globals(), "SCALE", 3.0)
    monkeypatch.setattr(Model, "mass", 8.0)
    check(Model.step, lambda: [Model()])
    monkeypatch.setattr(Model, "force", lambda self, i: i)
    check(Model.step, lambda: [Model()])


def test_globals_and_cells_are_assigned():
    def run():
        global counted
        counted = total = 0

        def add():
            global counted
            nonlocal total
            for i in range(9):
                counted += 1
                total += i

        add()
        return counted, total

    check(run)


def test_a_variable_that_no_iteration_assigned_stays_unbound():
    def run(limit):
        for i in range(5):
            if i > limit:
                found = i
        return found

    check(run, lambda: [2])
    check(run, lambda: [9], raises=True)


def test_an_iterator_that_is_held_elsewhere_is_advanced():
    def run(a):
        pairs, rows, total = enumerate(a), iter(a), 0
        for i, x in pairs:
            if x + i > 4:
                break
        for i, x in enumerate(rows):
            if x + i > 2:
                break
        for x, y in zip(a, a[::-1], strict=True):
            for u, v in zip(a, range(len(a)), strict=True):
                total += x * y + u * v
        return next(pairs), next(rows), total

    profile = compare(run, lambda: [np.arange(8)])
    assert len(loops_in(profile)) == 1 and len(reasons_in(profile)) == 2


def test_enumerate_counts_from_any_number():
    def run(start):
        for _ in range(2):
            for k, _ in enumerate(range(3), start):
                last = k
        return last

    check(run, lambda: [2**62 - 1])


def test_a_strict_zip_raises_after_the_shorter_sequence():
    def run(out, b):
        for i, x in zip(range(3), b, strict=True):
            out[i] = x

    check(run, lambda: [np.zeros(3), np.ones(3)])
    compare(run, lambda: [np.zeros(3), np.ones(4)], raises=True)


def test_a_generator_has_its_loops_compiled_between_yields():
    def sums(a):
        for step in range(3):
            total = 0
            for x in a:
                total += x * step
                if total > 20:
                    return
            if step >= 0:
                print(step)
                yield total

    def run(a):
        return [*sums(a)]

    assert len(loops_in(compare(run, lambda: [np.arange(6)]))) == 3


class Base:
    def describe(self):
        return "base"


class Derived(Base):
    __limit = 3

    def ask_base(self):
        for i in range(5):
            if i == 2:
                return super().describe()

    def read_private(self):
        for i in range(5):
            if i == 2:
                return self.__limit

    def delete(self):
        for i in range(5):
            if i == 4:
                print(i)
                del self
        return self

    def capture(self):
        for i in range(5):
            if i == 2:
                print(i)
                read = lambda: i  # noqa: B023, E731
        return read()

    def change_cell(self):
        def double():
            nonlocal total
            total *= 2

        total = 0
        for i in range(5):
            total += i
            if i == 2:
                print(i)
                double()
        return total


@pytest.mark.parametrize("name", "ask_base read_private delete capture change_cell".split())
def test_code_that_needs_its_own_frame_keeps_it(name):
    assert reasons_in(compare(getattr(Derived, name), lambda: [Derived()], raises=name == "delete"))


# What stays in Python


def test_the_report_names_the_line_and_the_reason():
    def run(state):
        for i in range(5):
            total = i * 2
            state.items.insert(0, total)

    profile = compare(run, lambda: [types.SimpleNamespace(items=[])])
    line = run.__code__.co_firstlineno
    assert reasons_in(profile) == [f"it calls the method insert of a list (line {line + 3})"]
    assert f"test_same_program.py:{line + 1}" in str(profile)


def test_a_type_may_change_within_a_loop():
    def run(a):
        best, total = None, 0
        for x in a:
            total += x if x > 2 else 0.5
            if best is None or x > best:
                best = x
        return best, total

    for count in 2, 6:
        assert check(run, lambda count=count: [np.arange(count, dtype="f4")]) == 1


def test_types_that_keep_changing_send_a_loop_back():
    def run(x):
        for _ in range(3):
            x += x
        return x

    accelerated = vcl.accelerate(run)
    with eagerly(), vcl.profile() as profile:
        for x in 1, 1.5, 1j, np.int8(1), np.float32(1), 1:
            assert outcome(accelerated, [x]) == outcome(run, [x])
    assert len(loops_in(profile)) == 4 and reasons_in(profile) == ["its types keep changing"]
    assert profile.barriers[-1].source.endswith(f":{run.__code__.co_firstlineno + 1}")


def test_a_statement_on_large_arrays_goes_to_the_engine():
    def run(a, counts):
        for i in range(4):
            counts[i] += 1
            a[:] = a * 2 + 1

    profile = compare(run, lambda: [np.ones(300_000), np.zeros(4)])
    line = run.__code__.co_firstlineno + 3
    assert reasons_in(profile) == [f"it works on large arrays (line {line})"]
    assert any(task.kind != "loop" and task.worker != "numpy" for task in profile.tasks)


def test_a_sparse_mask_picks_every_element():
    def run(a, column, out):
        for i in range(len(out)):
            mask = (a[:i] == i - 1) | (a[:i] % 37 == 36)
            out[i] = a[:i][mask].sum() + column[:i][mask[:, None]].sum() + a[:i][mask[::-1]].sum()

    check(run, lambda: [np.arange(90), np.arange(90)[:, None], np.zeros(90)])


def test_a_loop_sees_what_the_engine_still_owes():
    def run(a):
        b = a * 2
        a += 1
        c = a * 3
        for i in range(1, 50):
            a[i] = a[i - 1] + b[i]
        return b, c, a * 2

    for _ in range(2):  # The second time, no translation finishes everything first.
        check(run, lambda: [np.arange(100_000.0)])


def test_complex_arrays_and_scalars_each_round_their_own_way():
    def run(z, c):
        for _ in range(40):
            z[1:] = z[1:] * z[:-1] + c
            z[0] = z[0] * z[1] + c

    check(run, lambda: [np.linspace(0.1, 0.4j, 9), -0.3 + 0.2j])


def test_a_dict_from_locals_keeps_its_items():
    def run(n):
        settings, total = locals(), 0
        for i in range(n):
            total += i
        return settings, total

    compare(run, lambda: [5])


def test_a_callees_view_of_the_frame_is_left_alone():
    callers_variables = foreign("lambda: sys._getframe(1).f_locals", sys=sys)

    def run(n):
        settings, total = callers_variables(), 0
        for i in range(n):
            total += i
        return sorted(settings), settings["n"], total

    check(run, lambda: [5])


def test_a_division_by_false_warns():
    def run(a):
        for i in range(4):
            a[i] = np.invert(4) / (i > 1)

    check(run, lambda: [np.zeros(4)])


def test_a_division_by_zero_warns_though_the_compiler_could_foresee_it():
    def run(a):
        for i in range(1, 6):
            a[i] = np.float64(0.5) / (i % 3)
            a[0] = np.float64(i > 3) / np.float64(i > 4)

    check(run, lambda: [np.zeros(6)])
