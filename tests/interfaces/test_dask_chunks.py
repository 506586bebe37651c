"""pyvcl arrays as chunks of dask.array, without a cluster."""

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl import _core
from support import DTYPES, LARGE, assert_same, need_module, run_python, sample

dask, da = need_module("dask"), need_module("dask.array")
protocol = need_module("distributed.protocol")

from dask.sizeof import sizeof  # noqa: E402

import pyvcl.dask  # noqa: E402

DATA = np.random.default_rng(0).random((200, 120))

EXPRESSIONS = """
    x.var(axis=0, ddof=1); x.argmax(); x.argmin(axis=0); (x > 0.5).all(axis=0); x.cumsum(axis=0)
    da.nanmean(x); da.nanstd(x, axis=0); da.average(x, axis=0, weights=x); da.moment(x, 2)
    x.T @ x; x.dot(x.T); da.einsum('ij,kj', x, x); da.cov(x); da.linalg.norm(x)
    x[3:150:2, ::-1]; x[5, 7]; x[[1, 50, 199, 3]]; x[x > 0.5]; x.vindex[[1, 150], [3, 100]]
    x.reshape(-1); x.rechunk((33, 120)); da.stack([x, x]); da.pad(x, 2); da.tril(x); x.topk(3)
    x.map_overlap(np.cos, depth=1, boundary=0); x.map_overlap(np.cos, depth=2, boundary='reflect')
    da.percentile(x.ravel(), [10, 50]); da.histogram(x, 5, (0, 1))[0]; da.zeros_like(x)
    da.linalg.svd(x[:, :20])[1]; da.fft.fft(x.rechunk((50, -1))); x + da.ones(120, chunks=50)
    whole + x; x * whole; np.concatenate([whole, x]); da.from_array(whole, chunks=64) * 2
"""


def chunked(xp):
    return da.from_array(DATA, chunks=(100, 50)).map_blocks(xp.asarray)


@pytest.mark.parametrize("expression", EXPRESSIONS.replace("\n", ";").strip("; ").split(";"))
def test_dask_gives_what_it_gives_with_numpy_chunks(expression):
    ours, theirs = (
        eval(expression, {"da": da, "np": np, "x": chunked(xp), "whole": xp.asarray(DATA)})
        for xp in (vcl, np)
    )
    assert isinstance(ours, da.Array)
    assert_same(ours.compute(), theirs.compute(), rtol=1e-10, atol=1e-12)


def test_each_chunk_of_a_fused_expression_is_one_pass(host):
    x = chunked(vcl)[:, :100].persist()
    with vcl.profile() as profile:
        y = (np.exp(-x * x) * 2 + x).persist(scheduler="sync")
    assert [task.kind for task in profile.tasks if task.bytes > 1000] == ["map"] * 4
    assert not any(_core.is_pending(chunk) for chunk in y.dask.values())


@pytest.mark.parametrize("scheduler", ["sync", "threads"])
def test_a_task_finishes_the_arrays_anywhere_in_its_result(scheduler):
    def work():
        x = vcl.arange(LARGE)
        result = {"one": x + 1, "more": [(x * 2, "text")]}
        result["more"].append(result)
        return result

    result = dask.delayed(work)().compute(scheduler=scheduler)
    assert not _core.is_pending(result["one"]) and not _core.is_pending(result["more"][0][0])


def test_a_program_without_pyvcl_arrays_has_its_results_left_alone():
    run_python("""
        import dask, dask.array as da, numpy as np, pyvcl.dask

        class Untouchable(list):
            def __iter__(self):
                raise AssertionError

        assert type((da.ones(9, chunks=3) + 1).compute()) is np.ndarray
        assert dask.delayed(lambda _: 1)(dask.delayed(lambda: Untouchable())()).compute() == 1
    """)


def test_size_is_the_bytes_held_and_evaluates_nothing():
    x = vcl.arange(LARGE, dtype="float32") * 2
    assert sizeof(x) == 4 * LARGE and _core.is_pending(x)
    assert sizeof(vcl.broadcast_to(x, (50, LARGE))) == 4 * LARGE
    assert sizeof(vcl.broadcast_to(x, (0, LARGE))) == 0


def test_tokens_follow_contents_and_pin():
    token = dask.base.tokenize
    assert token(vcl.asarray(DATA)) == token(vcl.asarray(DATA / 2) * 2)
    others = [DATA, vcl.asarray(DATA), vcl.asarray(DATA + 1), vcl.asarray(DATA, device="host")]
    assert len(set(map(token, others))) == len(others)


def sent(x):
    return protocol.serialize(x, serializers=["dask"], on_error="raise")


@pytest.mark.parametrize("order", "CF")
def test_serialising_copies_nothing_at_either_end(order):
    x = vcl.asarray(np.asarray(DATA, order=order))
    header, (frame,) = sent(x)
    assert np.shares_memory(np.asarray(frame), np.asarray(x, copy=False))
    received = bytearray(frame)
    y = protocol.deserialize(header, [memoryview(received)])
    assert _core.is_pending(y + 1)
    assert np.shares_memory(np.frombuffer(received), np.asarray(y, copy=False))
    assert y.strides == x.strides
    assert_same(y, DATA)


def test_an_array_rebuilt_on_the_senders_memory_never_overwrites_it():
    x = vcl.asarray(DATA)
    y = protocol.deserialize(*sent(x))
    y = y + 1
    vcl.compute(y)
    assert_same([x, y], [DATA, DATA + 1])


def test_every_kind_of_array_survives_a_round_trip(rng):
    x = vcl.asarray(DATA, device="host")
    arrays = [vcl.asarray(sample(rng, 9, dtype)) for dtype in DTYPES]
    arrays += [x[::2, ::-3], x[:0], x.sum(), x[0, 0, ...], vcl.broadcast_to(x[0], (3, 120)), x + 1]
    for array in arrays:
        header, frames = sent(array)
        for wrap in (bytes, lambda frame: memoryview(bytearray(b"." + bytes(frame)))[1:]):
            copy = protocol.deserialize(header, [wrap(frame) for frame in frames])
            assert type(copy) is vcl.Array
            assert (copy.device, copy._is_scalar) == (array.device, array._is_scalar)
            assert_same(copy, array)
