"""Random Python programs, compared plain and accelerated.

    python -m accelerate.generated --count 20000        with tests/ on the path

They pass a few integer arrays among variables, attributes, containers, closures, foreign code and
threads. Integers keep every result exact.
"""

import argparse
import contextlib
import linecache
import random
import re
import textwrap

import pyvcl as vcl

from .compare import observe, other_thread

PREAMBLE = """
import copy, pickle, threading, types
import numpy as np

library = {"np": np}
exec('''
def total(x): return int(np.asarray(memoryview(np.ascontiguousarray(x))).sum())
def bump(x): x[::3] += 1
def peek(o): return type(o.u), int(o.u.sum()), int(o.v[0, 0])
def poke(o): o.v[1] = o.u[0] + 1
def keep(kept, x): kept.append(x); return x
def call(f, *args): return f(*args)
''', library)
total, bump, peek, poke, keep, call = map(library.get, "total bump peek poke keep call".split())

class Box:
    def __init__(self, x): self._x = x
    @property
    def x(self): return self._x
    @x.setter
    def x(self, value): self._x = value + 1
    def __add__(self, other): return Box(self._x + other)
    def __getitem__(self, key): return self._x[key]
    def __enter__(self): return self._x
    def __exit__(self, *exception): self._x[0] += 1

def mix(x, y, *rest, scale=2):
    return (x * scale - y + sum(rest)) % 1009

def change(x, y):
    x[1:-1, 1:-1] += y[2:, :-2] % 3
    return x

def steps(x):
    for _ in range(2):
        x += 1
        yield x % 7

def in_thread(f, *args):
    thread = threading.Thread(target=f, args=args)
    thread.start()
    thread.join()

def make(rows, columns):
    global G
    fresh = [(np.arange(rows * columns) * k % 17).reshape(rows, columns) for k in range(1, 8)]
    G = fresh.pop()
    o = types.SimpleNamespace(u=fresh.pop(), v=fresh.pop())
    return fresh.pop(), fresh.pop(), o, {"k": fresh.pop(), "j": o.v}, [fresh.pop(), G]

def program(a, b, o, d, l):
    global G
    log, c, cell, box = [], a[::-1], b + 1, Box(a * 2)
    def closure(x):
        nonlocal cell
        cell = cell + x % 5
        return cell
"""
ENDING = "    return a, b, c, cell, box.x, G, log\n"

PLACES = ["a", "b", "c", "a", "b", "c", "o.u", "o.v", 'd["k"]', 'd["j"]', "l[0]", "l[1]", "G"]
PLACES += ["cell", "box.x"]

# In these, X is an array, P a place that holds one, and K a small number.
EXPRESSIONS = """
X + X; X - X; X * K % 101; X // K; -X; abs(X); X & 63; (X > K) * X; X + X[0]; X - X[:, :1]; X[::-1]
X[:, ::-1]; X.T.T; X.copy(); X.T.copy().T; np.asarray(X); np.array(X); np.roll(X, K, 0)
np.where(X > K, X, K); np.maximum(X, X); np.zeros_like(X); np.ones(a.shape, int)
np.full(a.shape, K); X.reshape(-1).reshape(a.shape); X - X.min(); X - X.sum(0) % 9; X.cumsum(1) % 11
np.concatenate([P[:3], P[3:]]); np.clip(X, 1, 40); X[np.arange(len(a))[::-1]]; mix(X, X)
mix(X, X, X, scale=K); mix(*l[:2]); closure(X); change(P, X); (lambda x: x + K)(X); (box + X).x
box[:]; keep(log, X); call(mix, X, X); sum(x % K for x in l); sum([X, X])
[x + K for x in (X, X)][1]; next(steps(P)); {n: x * K % 13 for n, x in d.items()}["k"]
X if P.sum() % 2 else X; copy.copy(X); pickle.loads(pickle.dumps(X + 0)); np.sort(X, 1)
np.array([X, X])[1]; getattr(o, "u"); d.get("k"); X + P[K, K]; X + int(np.median(P))
np.add(X, X, out=P); np.rot90(X, 2); np.flip(X); X.astype("int32").astype(int)
np.pad(P[1:-1, 1:-1], 1); np.stack(list(P[:2]))[0] + X
"""
STATEMENTS = """
P = X; P = X; P = X; P = X; P = P; P += X; P -= K; P %= 97; P[...] = X; P[1:] = (X)[:-1]
P[:, K] = K; P[0] = P[-1]; P[1:-1, 1:-1] += (X)[2:, 2:] % 5; P[K, K] += 1; P[X > K] = K; P[::2] *= 2
P[[1, K]] = K; P.fill(K); np.copyto(P, X); P, P = X, X; a, b = b, a; P, (P, P) = X, [X, X]
l.append(X); l[:] = l[::-1]; del l[2:]; d.update(k=X); setattr(o, "v", X); log.append(X)
log.append(P[K]); log.append(P[K, K]); log.append((X).sum()); log.append(total(X))
log.append(peek(o)); log.append(f'{P[:2, :2]}'); log.append(P is P)
log.append(isinstance(X, np.ndarray)); log.append(type(X)); log.append(P.flags.c_contiguous)
log.append(np.shares_memory(P, P)); log.append(int(locals()["c"].sum()))
log.append([int(x) for x in P[0, :3]]); log.append(P.tolist()[1][1])
log.append(max(int(x.max()) for x in l)); log.append(memoryview(P)[1, 1]); log.append(P.flat[K])
log.append(list(zip(P[0, :2], P[1]))); bump(P); poke(o); in_thread(bump, P); in_thread(poke, o)
in_thread(run(change), P, X); np.add.at(P, ([0, 0], [K, K]), 1); P.sort()
P.view("uint8")[0, :8] = K; np.fill_diagonal(P, K); P.T[K] = K; P.reshape(-1)[K::50] = K
np.random.default_rng(0).shuffle(P)
"""
BLOCKS = [
    "for _ in range(3):",
    "for a in [X, X]:",
    "for c in steps(P):",
    "for n, b in enumerate(l[:2]):",
    "if P[K, K] % 2:",
    "with box as c:",
    "with np.errstate(all='raise'):",
    "try:",
    "try:",
    "for _ in range(40):\n    if _ % 35 != 1: continue",
]
FAULTS = ["P[X + 900]", "P[9999]", "X + X[1:]", "P[P[0] * 500] = 1", "P += 0.5", "X ** -P", "o.w"]


def _choices(text):
    return [each.strip() for line in text.strip().splitlines() for each in line.split("; ")]


class _Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)

    def fill(self, pattern, depth=2):
        def choose(match):
            if match[0] == "K":
                return str(self.random.randint(2, 6))
            if match[0] == "P" or depth == 0 or self.random.random() < 0.35:
                return self.random.choice(PLACES)
            return f"({self.fill(self.random.choice(_choices(EXPRESSIONS)), depth - 1)})"

        return re.sub(r"\b[XPK]\b", choose, pattern)

    def block(self, length, depth):
        lines = []
        for _ in range(length):
            if depth == 0 or self.random.random() > 0.15:
                lines.append(self.fill(self.random.choice(_choices(STATEMENTS))))
                continue
            head, body = self.random.choice(BLOCKS), self.block(3, depth - 1)
            if head == "try:":
                body.insert(self.random.randrange(4), self.fill(self.random.choice(FAULTS)))
            lines.append("\n".join([self.fill(head), *(textwrap.indent(x, "    ") for x in body)]))
            if head == "try:":
                lines[-1] += "\nexcept Exception as error:\n    log.append(repr(error))"
        return lines


def source_of(statements):
    return PREAMBLE + textwrap.indent("\n".join(statements), "    ") + "\n" + ENDING


def outcome(statements, seed, run):
    source, name = source_of(statements), "<generated>"
    linecache.cache[name] = len(source), None, source.splitlines(True), name
    namespace = {"__name__": "generated", "run": run}
    exec(compile(source, name, "exec"), namespace)
    shape = (260, 270) if seed % 4 == 0 else (90, 100)
    with other_thread() if seed % 3 == 0 else contextlib.nullcontext():
        return observe(run(namespace["program"]), *namespace["make"](*shape))


def differs(statements, seed):
    """The first parts of the two outcomes that differ, if any do."""
    return _difference(*(outcome(statements, seed, run) for run in (vcl.accelerate, lambda f: f)))


def _difference(a, b):
    if isinstance(a, list | tuple) and type(a) is type(b) and len(a) == len(b):
        return next(filter(None, map(_difference, a, b)), None)
    return None if a == b else (a, b)


def check(seed, length=12):
    """Raises with the program, cut down to the statements that matter."""
    statements = _Writer(seed).block(length, 2)
    if not (parts := differs(statements, seed)):
        return
    for statement in list(statements):
        fewer = [each for each in statements if each is not statement]
        statements = fewer if differs(fewer, seed) else statements
    raise AssertionError(f"seed {seed} differs, {parts!s:.400}:\n" + "\n".join(statements))


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--length", type=int, default=12)
    options, failures = parser.parse_args(), 0
    for seed in range(options.first, options.first + options.count):
        try:
            check(seed, options.length)
        except AssertionError as error:
            failures += 1
            print(error, flush=True)
    print(f"{failures} of {options.count} programs differ")
    return int(failures > 0)


if __name__ == "__main__":
    raise SystemExit(main())
