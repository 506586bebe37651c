"""Statements on small matrices, and other constructs that generated.py does not write."""

import textwrap

import numpy as np
import pytest

import pyvcl as vcl

from .generated import define
from .watch import eagerly, loops_in, outcome, reasons_in

HELPERS = """
def scaled(x, by=2, *, plus, minus=1):
    x *= by
    return x + plus - minus

def split(x):
    head = x[:2] * 1
    head[0] = -1
    return head, x[2:]

def maybe(x):
    if x > 2:
        return x

def adder(amount):
    return lambda x: x + amount

add_two = adder(2)
"""

# A line for each case. A is in C order, F in Fortran's, and S shares A's memory.
CASES = {
    "views": """
        r = A[i, None, ::-1]; s = r.T; t = A[..., i]; u = T[i % 2, ..., None, 1]
        r = A[i:i]; s = A[:, 9:]; t = A[-9:9:2, i:-9:-1]; u = frozen[i]
        r = Z.real; s = Z[i].imag; s[0] = i; t = Z * 2; u = t.imag[::-1]
        r, s = A[:2]; r[i] = s[i]; (t, u), v = (r, s), A
        r = np.flip(A[i, :i]); s = len(r), T.shape[1:], A.size, T.ndim
        for r in T[1]: r[0] += i
        for r, s in zip(A.T, F): r += s
    """,
    "orders": """
        r = F * i
        r = A.T + 1; s = F.copy()
        r = A + F; s = np.zeros_like(F)
        r = F.astype(np.float32); s = np.array(A[::-1, ::2])
        r = A[:, picks]
        r = F[picks]; s = A[picks, 1:]
        r = T.T.sum(axis=1); s = T.max(axis=(0, -1))
        r = (A + 1).T; s = np.where(F > 2, F, 0)
        r = A[:, None, :] - A[None]; s = F @ A; t = np.outer(A[0], F[1])
    """,
    "overlap": """
        A[1:] = A[:-1]; A[:, :-1] += A[:, 1:]
        A[:] = A.T; A[i] = A[:, i]
        A += A[i]; S[:4] = S[::2][:4]
        S[2:6] = S[5:1:-1]; S[::2][:5] = S[1:6]
        A[picks] = A[:3]; S[picks] += 1; S[picks] = S[:3]
        A[i], A[0] = A[0].copy(), A[i].copy(); A[0][i], A[1][0] = A[1][0], A[0][i]
        A[:i, :i] -= A[:i, :i] @ A[:i, :i] % 7
        np.maximum(A, A[:, i, None] + A[None, i], out=A); A[:] = np.minimum.outer(A[0], A[1])
        Z.real[1:] = Z.imag[:-1]; Z[0] = Z[0].imag; Z[1] = Z[1].conj()
    """,
    "masks": """
        A[A > 4] -= i; r = F[F > i]
        r = A[A[0] > i]; A[1, F[0] > 2] = 0
        r = T[T[..., 0] > 3]
        A[A > i] = F[A > i] * 2; r = np.count_nonzero(A > 3)
        r = A[0, S[:i] > 1]
        A[F > 3] = F[0] + 1
        r = np.clip(A, 2, i); s = np.clip(i, 1, 2.5)
    """,
    "errors": """
        A[i] = S[: 5 - i]
        r = A[:i] + F[:2]
        r = A[i:3].max()
        r = A[:, : i + 1] @ F[:2]
        A[0, 0] += 1; r = S[picks * i * 9]
        r, s = S[:i + 1]
        r = np.zeros(2 - i); s = A[:: 3 - i]
        picks[i % 3] = 2**61 * (i + 1); picks **= 2 - i
        assert i < 3, f"{i} is too large"
        r = min(S[i:3]), sum(picks * 2**61)
    """,
    "calls": """
        r = scaled(A[i], plus=i); s = scaled(i, 3, plus=0.5)
        r, s = split(S[i:]); t = split(r + 1)[0]
        r = maybe(i); s = 0 if r is None else add_two(r)
        r = divmod(-i, 2.5); s = r[0] + math.log(i + 1, 2) + float("inf"); t = math.trunc(r[1])
        r = 0 if i else 0.5; s = np.array([r, 1.5]); t = np.full((2, i), r)
        r = np.cross(A[0, :3], F[1, :3]); s = np.arange(i, 9, 2); t = np.linalg.norm(A[i] * 0 + 4)
        r = np.zeros(i + 1, A.dtype) if i < 2 else r[1:] + 1; s = np.ones_like(picks, dtype=bool)
        for r, s in [(0, 1), (i, -1.5)]: t = r not in (0, 2), s
    """,
}


def arguments(case):
    a = np.arange(25.0).reshape(5, 5) % 7
    frozen = np.broadcast_to(np.arange(5), (5, 5))
    cube = np.arange(60).reshape(2, 5, 6) % 9
    return case, a, (a + 1).T, a.ravel(), cube, a + 2j, np.array([2, 0, -3]), frozen, []


def function_of(name):
    lines = textwrap.dedent(CASES[name]).strip().splitlines()
    cases = "".join(f"if case == {number}:\n    {line}\n" for number, line in enumerate(lines))
    text = (
        f"{HELPERS}\ndef run(case, A, F, S, T, Z, picks, frozen, left):\n"
        "    r = s = t = u = v = None\n    try:\n        for i in range(5):\n"
        f"{textwrap.indent(cases, ' ' * 12)}    finally:\n        left += i, r, s, t, u, v\n"
    )
    return define(text, f"<{name}>"), lines


@pytest.mark.parametrize("name", CASES)
def test_each_does_what_python_does(name, host):
    function, lines = function_of(name)
    accelerated = vcl.accelerate(function)
    for case, line in enumerate(lines):
        expected = outcome(function, arguments(case))
        with eagerly(), vcl.profile() as profile:
            assert outcome(accelerated, arguments(case)) == expected, line
        assert loops_in(profile) and not reasons_in(profile), line
        assert expected.has_raised or name != "errors", line
