"""Each allocation of the C core fails in turn. A program then gives the right answer or raises
MemoryError; its inputs are intact, and nothing leaks."""

import contextlib
import itertools
import os
import pickle
import sys
import warnings

import numpy as np
import pytest

import pyvcl as vcl
from accelerate.compare import large_size
from pyvcl import _core
from random_programs import generate
from support import isolated

from .tools import DEVICE, IS_SANITIZED, heap_bytes, live_objects, make_auto_prefer_the_device

# So that the heap's own count is exact, and the same from run to run.
EXACT_HEAP = {"GLIBC_TUNABLES": "glibc.malloc.tcache_count=0", "PYVCL_NUM_THREADS": 1}


def fused_rows(xp, u):
    return (u - u.max(axis=1, keepdims=True)).sum(axis=0)


def stencil(xp, u):
    v = xp.roll(u, 1, 0) + xp.cumsum(u, axis=1)
    v[1:-1, 1:-1] = v[2:, 1:-1] + v[1:-1, :-2]
    v[::-1] += v
    return v, (xp.roll(u, 1, 1) * u).sum()


def indexing(xp, u):
    v = u.copy()
    v[v > 2] = 1
    v[[3, 5, 3]] = v[:3]
    v[u > 1] = -u[u > 1]
    return v[xp.arange(len(u))[::-1], 2], xp.nonzero(v)[1], xp.searchsorted(xp.arange(9.0), v)


def masked_update(xp, u):
    v, m = u + 1, u > 1
    v[m] = v[m] * u[m] + v[m] ** -0.5 // 9
    return v


def ordering(xp, u):
    return xp.sort(u), xp.argsort(u[0], stable=True), np.unique(u), u.argmax(axis=0), np.median(u)


def joining(xp, u):
    many = xp.stack([u[row] + row for row in range(9)])
    return many, np.pad(u, 1, "reflect"), xp.repeat(u, 2, axis=0), xp.tile(u[0], 3), u.mean()


def products(xp, u):
    v = u @ u.T + 1
    v += u[::-1, ::2] @ u[::2].astype("float32")
    return v, u @ u[0], u.ravel() @ u.ravel(), u.astype("int32") @ u[:, :3].astype("int8")


def long_chain(xp, u):
    readers = [u[0] + number for number in range(35)]
    if xp is vcl:
        vcl.compute(*readers)
    for _ in range(50):
        u = 1 - u + u[0, 0]
    return u, readers[-1]


def accelerated(xp, u):
    def body(a, parts):
        a[1:] += parts["rows"][0]
        return np.sqrt(abs(a)).max(axis=0), np.linalg.diagonal(a), a[1]

    a = np.array(u)
    with large_size(1):
        return *(vcl.accelerate(body) if xp is vcl else body)(a, {"rows": [a[0]]}), a


def exchange(xp, u):
    loaded = [pickle.loads(pickle.dumps(u.T + 1, protocol)) for protocol in (4, 5)]
    foreign = np.asarray(u).astype(">f8")
    return *loaded, xp.asarray(foreign), xp.from_dlpack(np.from_dlpack(u * 2)), u[0].tolist()


def explained(xp, u):
    result = (u - u.max(axis=0)) @ u + xp.cumsum(u, axis=1)
    assert xp is np or vcl.explain(result) is not None
    return result


def one_kernel(xp, u):
    return u + 1


def fail_each_allocation(attempt):
    """Returns how many allocations the attempt makes when none fails."""
    for count in itertools.count():
        _core.fail_allocation(count)
        try:
            attempt()
        except MemoryError:
            assert _core.fail_allocation(-1) < 0, "it ran out by itself"
            continue
        if _core.fail_allocation(-1) >= 0:
            return count


def sweep(program, side, pin=None):
    values = np.random.default_rng(0).integers(0, 5, (side, side)).astype("float64")
    expected, u = program(np, values), vcl.asarray(values, device=pin)
    np.asarray(u, copy=False)  # Makes the room on the host that a retry there would.

    def attempt():
        result = program(vcl, u)
        for ours, theirs in zip(*map(as_tuple, (result, expected)), strict=True):
            assert np.array_equal(np.asarray(ours), theirs), program.__name__

    def holdings():
        assert fail_each_allocation(attempt) > 0
        assert np.array_equal(np.asarray(u), values)
        sys._clear_type_cache()  # It keeps the names that C code looks up.
        return live_objects(), heap_bytes(), sys.getallocatedblocks()

    if IS_SANITIZED:  # It has a heap of its own, and is slow.
        assert fail_each_allocation(attempt) > 0
        return
    # Caches fill, and drivers have a life of their own, but a leak would grow at every pass.
    first, heap, blocks = holdings()
    has_settled = np.array([False, False])
    for _ in range(30):
        objects, *now = holdings()
        assert objects == first, program.__name__
        has_settled |= np.less_equal(now, (heap, blocks))
        if has_settled.all():
            return
        heap, blocks = now
    pytest.fail(f"{program.__name__} leaks; settled (heap, Python's): {has_settled}")


def as_tuple(result):
    return result if isinstance(result, tuple) else (result,)


EVERY_KIND = [fused_rows, stencil, indexing, ordering, joining, products, long_chain]
EVERY_KIND += [accelerated, exchange, masked_update]


@pytest.mark.parametrize("side", [12, 64], ids=["at once", "deferred"])
@isolated(env=EXACT_HEAP)
def test_on_the_host(side, host):
    for program in EVERY_KIND:
        sweep(program, side)


@isolated(env=EXACT_HEAP | {"PYVCL_NUM_THREADS": 3})
def test_on_arrays_large_enough_for_threads_and_rebuilt_borders(host):
    for program in (fused_rows, stencil):
        sweep(program, 300)


@pytest.mark.every_library
@isolated(env=EXACT_HEAP)
def test_while_finding_and_using_each_blas(host):
    def find_all():
        assert len(vcl.workers()) > 0

    def use_one():
        with vcl.use(blas="openblas"):
            assert float((vcl.ones((70, 70)) @ vcl.ones((70, 70)))[0, 0]) == 70

    vcl.devices()
    fail_each_allocation(use_one)
    fail_each_allocation(find_all)
    for worker in vcl.workers():
        if worker.device == "host":
            with vcl.use(blas=worker.library or worker.name):
                sweep(products, 64)


@isolated(env=EXACT_HEAP)
def test_in_explain(host, opencl):
    assert opencl in vcl.devices()  # Or the sweep would start the drivers and their threads.
    sweep(explained, 64)


@isolated(env=EXACT_HEAP)
def test_in_random_programs(host):
    for seed in range(8):
        program = generate(seed, [host], length=12)

        def attempt(program=program):
            error = program.failure()
            try:
                if error:
                    raise error
            finally:
                # Once cycles hold all of its spare MemoryErrors, Python 3.12 uses an immortal one.
                del error

        before = live_objects()
        fail_each_allocation(attempt)
        assert live_objects() == before, seed


@isolated(env=EXACT_HEAP, launcher="oclgrind")
def test_in_every_kind_of_kernel(tmp_path):
    """Oclgrind compiles quickly, and its programs go through our cache."""
    os.environ["PYVCL_CACHE_DIR"] = str(tmp_path)
    for program in (
        one_kernel,
        lambda xp, u: u.sum(),
        lambda xp, u: xp.cumsum(u),
        lambda xp, u: u[u > 1],
        lambda xp, u: u @ u,
    ):
        sweep(program, 4, pin=DEVICE)


@isolated(env=EXACT_HEAP)
def test_in_transfers(separate_memory):
    def moved(xp, u):
        v = u + 1
        return v, v[0, 0], v[::2], xp.asarray(v, device="host") if xp is vcl else v

    for side in (64, 520):
        sweep(moved, side, pin=DEVICE)
    assert _core.opencl_counters(DEVICE)["live_bytes"] == 0


@isolated(env=EXACT_HEAP)
def test_while_auto_chooses(separate_memory):
    def loop(xp, u):
        for _ in range(3):
            u = one_kernel(xp, u)
            vcl.compute(u)
        return u

    def uses_the_device():
        _core.await_background()
        with vcl.profile() as profile:
            loop(vcl, vcl.asarray(np.ones((256, 256))))
        return DEVICE in {task.device for task in profile.tasks}

    warnings.simplefilter("ignore")  # It says when the host has stood in.
    make_auto_prefer_the_device()
    assert any(uses_the_device() for _ in range(20))
    sweep(loop, 256)
    assert any(uses_the_device() for _ in range(20)), "a want of memory was held against it"


@pytest.mark.skipif(IS_SANITIZED, reason="too slow under a sanitizer")
@isolated(timeout=180)
def test_while_opencl_starts(opencl):
    """Each count needs a process in which it has not started yet."""
    for count in itertools.count():
        if os.fork() == 0:
            _core.fail_allocation(count)
            with contextlib.suppress(MemoryError):
                vcl.devices()
            has_failed = _core.fail_allocation(-1) < 0
            os._exit(2 if opencl not in vcl.devices() else has_failed)
        outcome = os.waitstatus_to_exitcode(os.wait()[1])
        assert outcome in (0, 1), f"allocation {count} lost the device"
        if outcome == 0:
            break
