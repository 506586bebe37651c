"""The functions that pyvcl composes give NumPy's results without calling NumPy."""

import numpy as np
import pytest

import pyvcl as vcl
from support import assert_same

from .expressions import check, lines, run, variables

EXACT = lines("""
np.zeros_like(m) ;; np.ones_like(i, bool) ;; np.full_like(u, 7) ;; np.full_like(f, w)
np.zeros_like(o)
np.zeros_like(m, shape=(2, 3)) ;; np.zeros((2, 3), like=m) ;; np.eye(4, 5, -1, like=m)
np.zeros_like(f).strides ;; np.ones_like(t.transpose(1, 2, 0)).strides
np.empty_like(f, order='C').strides
np.tril(m) ;; np.triu(t, 1) ;; np.triu(b, -2) ;; np.tril(w) ;; np.diag(w) ;; np.diag(w, -2)
np.diag(m, 1)
np.meshgrid(w, k) ;; np.meshgrid(w, k, w[:2], indexing='ij') ;; np.meshgrid(w, k, sparse=True)
np.linspace(w[0], w[1], 11) ;; np.linspace(w, 3, 4, axis=1) ;; np.linspace(o, 9, 5, False, True)
np.reshape(m, (3, -1)) ;; np.reshape(f, -1, order='F') ;; np.ravel(f) ;; np.ravel(f, 'K')
np.ravel(o)
np.transpose(t) ;; np.transpose(t, (1, 0, 2)) ;; np.swapaxes(t, 0, -1)
np.moveaxis(t, (0, 1), (2, 0))
np.expand_dims(m, (0, -1)) ;; np.squeeze(t[:1, :, :1]) ;; np.squeeze(t[:, :1], 1)
np.matrix_transpose(t)
np.flip(t) ;; np.flip(t, (0, 2)) ;; np.fliplr(m) ;; np.flipud(m) ;; np.broadcast_arrays(m, w)
np.broadcast_to(w, (2, 6)) ;; np.atleast_1d(o) ;; np.atleast_2d(w) ;; np.copy(f).strides
np.diagonal(t, 1, 1, 2) ;; np.diagonal(m, -2) ;; np.diagonal(m, 9) ;; np.diagonal(t, -1, 2, 0)
np.lib.stride_tricks.sliding_window_view(m, 3, 0)
np.lib.stride_tricks.sliding_window_view(m, (2, 3))
np.concatenate([m, i]) ;; np.concatenate((m, f), -1) ;; np.concatenate([m, w], None)
np.concatenate([e, m])
np.concatenate([m, f], dtype='float32') ;; np.concatenate([w[:2], w[:4]], out=s[0])
np.concatenate(t[:3])
np.stack([m, f], -1) ;; np.stack([o, o]) ;; np.hstack([w, o, [1, 2]]) ;; np.hstack([m, i])
np.vstack([m, w])
np.column_stack([m[:, 0], m]) ;; np.append(m, 1) ;; np.split(m, 3, 1) ;; np.array_split(v, 5)
np.split(v, [2, 9])
np.roll(v, 3) ;; np.roll(m, -8) ;; np.roll(t, (1, -2), (0, 2)) ;; np.roll(m, (1, 2), 1)
np.roll(e, 1, 0)
np.tile(w, 3) ;; np.tile(m, (2, 1, 2)) ;; np.tile(t, 2) ;; np.tile(o, (1, 2)) ;; np.tile(w, 0)
np.repeat(m, 2) ;; np.repeat(t, 3, 1) ;; np.repeat(k, k) ;; np.repeat(m, [0, 1, 2, 0, 3, 1], -1)
np.repeat(o, 3)
np.pad(m, 1) ;; np.pad(i, ((1, 0), (2, 3)), constant_values=((4, 5), (6, 7)))
np.pad(v, (0, 2), 'edge')
np.pad(m, 2, 'wrap') ;; np.pad(m, (5, 1), 'reflect') ;; np.pad(m, (6, 0), 'symmetric')
np.pad(m, 0)
np.pad(w, 20, 'wrap') ;; np.pad(w, (17, 30), 'reflect') ;; np.pad(w, (13, 7), 'symmetric')
np.clip(m, -0.5, 0.5) ;; np.clip(n, None, w) ;; np.clip(u, 3, 200) ;; np.clip(i, 0.5, None)
np.clip(m, 0, 1, out=m)
np.round(m) ;; np.round(m, 2) ;; np.round(m * 1000, -2) ;; np.round(i * 7, -1) ;; np.round(z, 1)
np.round(h, 3)
np.real(z) ;; np.imag(z) ;; np.nan_to_num(n) ;; np.nan_to_num(1 / (i * 0.5), posinf=9)
np.where(b, m, 0) ;; np.where(b) ;; np.where(i, u, 1.5) ;; np.nonzero(t > 1) ;; np.flatnonzero(i)
np.argwhere(b)
np.count_nonzero(i, 0) ;; np.compress(w > 1, m, 1) ;; np.searchsorted(np.sort(v), m)
np.searchsorted(np.sort(k), 3, 'right')
np.searchsorted(v, w, sorter=np.argsort(v)) ;; np.take(m, k) ;; np.take(t, [[0, -1]], 2)
np.take(v, 3)
np.take(w, i * 3, mode='wrap') ;; np.take(w, i * 3, mode='clip')
np.take_along_axis(m, np.argsort(m), 1)
np.diff(m) ;; np.diff(u, 2, 0) ;; np.diff(b) ;; np.diff(m, prepend=0, append=m[:, :2])
np.ptp(m, 0)
np.gradient(m) ;; np.gradient(i, 0.5, axis=1) ;; np.gradient(h, 2.0, axis=0)
np.sort(n) ;; np.sort(m, 0) ;; np.sort(i, None) ;; np.sort(z) ;; np.sort(e)
np.argsort(i, 0, kind='stable')
np.unique(i) ;; np.unique(n) ;; np.unique(i, True, True, True) ;; np.unique(e, return_counts=True)
np.unique_all(u)
np.isin(i, [1, -2]) ;; np.isin(u, u[:4], invert=True) ;; np.isin(i, 3) ;; np.isin(n, n[:5])
np.isin(i, [])
np.nanmin(n, 1) ;; np.nanmax(n) ;; np.nanmax(i, 0) ;; np.nanargmin(n, 0) ;; np.nanargmax(n)
np.max(m, 1, where=b, initial=-9) ;; np.min(e, 0, initial=2) ;; np.all(b, 1, where=i > 0)
np.max(i, initial=9)
np.isclose(n, m) ;; np.isclose(n, n, equal_nan=True) ;; np.allclose(i, i + 1e-9)
np.array_equal(m, m[:2])
np.shape(m), np.ndim(t), np.size(m, 1), np.iscomplexobj(z), np.isrealobj(z)
np.copyto(m, w) ;; np.copyto(u, 3, where=b) ;; np.fill_diagonal(m, 0) ;; np.fill_diagonal(s, w)
np.put(m, [0, -1, 5], [1, 2]) ;; np.put(f, [7, 99999], 3, 'clip')
np.put_along_axis(m, np.argmax(m, 1, keepdims=True), 0, 1)
np.outer(w, m) ;; np.outer(k, [1, 2]) ;; np.cross(m[:, :3], m[:, 3:])
np.cross(t, t[::-1], axis=1)
np.select([b, i > 0], [h, 2]) ;; np.select([b], [u], -1.5) ;; np.dstack([m, f]) ;; np.dstack([w, w])
np.putmask(m, b, 0) ;; np.putmask(m, i, f) ;; np.vdot(v, v * 0) ;; np.inner(k, k)
np.fft.fftshift(t) ;; np.fft.ifftshift(m, 0)
""")

ROUNDED = lines("""
np.var(m) ;; np.var(i, 0, ddof=1) ;; np.var(z, 1, keepdims=True) ;; np.std(h, (0, 1))
np.std(t, (0, 2)) ;; np.var(e, 0)
np.var(m, 0, where=b) ;; np.std(m, 0, out=w) ;; np.var(h, dtype='float64')
np.var(m, 1, mean=m.mean(1, keepdims=True))
np.sum(m, 0, where=b) ;; np.sum(u, initial=3) ;; np.mean(i, 0, where=b)
np.prod(m, 1, where=b, initial=2)
np.average(m) ;; np.average(i, 1, w) ;; np.average(m, weights=u) ;; np.trapezoid(m, w)
np.trapezoid(m, dx=2, axis=0)
np.nansum(n, 0) ;; np.nanprod(n, 1) ;; np.nanmean(n, 1) ;; np.nanmean(i) ;; np.nanvar(n, 1, ddof=1)
np.nanstd(n)
np.nancumsum(n, 0) ;; np.nancumprod(n, 1) ;; np.cumsum(m) ;; np.cumsum(u, 0)
np.cumsum(b, 1, 'int8') ;; np.cumprod(t, -1)
np.cumsum(m, 1, out=f) ;; np.cumsum(o) ;; np.angle(z) ;; np.angle(m, True) ;; np.trace(m)
np.trace(t, 1, 1, 2)
np.dot(v, v) ;; np.dot(m, w) ;; np.dot(w, m.T) ;; np.dot(m, s) ;; np.dot(t, t[:2].mT)
np.dot(u, i[0])
np.dot(s, s.T, out=s) ;; np.vdot(z, z * 2) ;; np.inner(m, s) ;; np.vecdot(z, m)
np.vecdot(u, u, axis=0) ;; np.vecdot(z, w)
np.tensordot(t, t, ([0, 2], [0, 2])) ;; np.tensordot(m, s, 1) ;; np.tensordot(w, k, 0)
np.tensordot(m, f) ;; np.tensordot(e.T, e, 1)
np.einsum('ij,jk', m, s) ;; np.einsum('ij,ij->i', m, f) ;; np.einsum('bij,bkj->bki', t, t)
np.einsum('ii', s) ;; np.einsum('ji', m)
np.einsum('...j,j', m, w) ;; np.einsum('i...,i...->...', t, t[:, :1])
np.einsum('ij,jk,k->i', m, s, w) ;; np.einsum('i,j', w, k)
np.einsum('ij,ik->', u, u) ;; np.einsum('ij,ik', b, b) ;; np.einsum(',ij->j', 2.0, h)
np.einsum('ii->i', s).fill(1)
np.linalg.norm(v) ;; np.linalg.norm(z) ;; np.linalg.norm(i, axis=1) ;; np.linalg.norm(h, 3, 0)
np.linalg.norm(v, np.inf)
np.linalg.norm(m, 1) ;; np.linalg.norm(t, -np.inf, (2, 1), True) ;; np.linalg.norm(i, 0, 1)
np.linalg.matrix_norm(t)
np.linalg.vector_norm(t, axis=(0, 2), ord=1) ;; np.linalg.matrix_power(s, 5)
np.linalg.matrix_power(i[:6], 0)
""")

# Each error must have NumPy's type.
WRONG = lines("""
np.concatenate([m, w]) ;; np.stack([m, s]) ;; np.roll(m, 1, 2) ;; np.squeeze(m, 0)
np.moveaxis(m, (0, 0), (0, 1))
np.repeat(w, -1) ;; np.repeat(w, [1, 2]) ;; np.tile(w, -1) ;; np.pad(m, -1) ;; np.take(w, [6])
np.take(w, w) ;; np.split(w, 4)
np.dot(m, m) ;; np.tensordot(m, m, 1) ;; np.vecdot(m, v) ;; np.einsum('ij,jk', m, m)
np.einsum('i', m) ;; np.einsum('ij->k', m)
np.diff(o) ;; np.nanargmax(n, 1) ;; np.sort(m, 2) ;; np.sort(m, kind='bogo')
np.searchsorted(w, 1, 'up')
np.copyto(i, m) ;; np.clip(m, 0, 1, out=i) ;; np.cumsum(m, 0, out=s) ;; np.linalg.norm(t, 1)
np.linalg.norm(w, 'fro')
np.max(m, where=b) ;; np.average(m, weights=0 * m) ;; np.linalg.inv(s * 0) ;; np.where(b, m)
np.sum(m, colour=1)
""")


@pytest.fixture
def no_fallback(monkeypatch):
    monkeypatch.setenv("PYVCL_FALLBACK", "error")


@pytest.mark.usefixtures("host", "no_fallback")
@pytest.mark.parametrize("rows", [7, 701], ids=["small", "large"])
class TestOnTheHost:
    @pytest.mark.parametrize("code", EXACT)
    def test_bit_for_bit(self, code, rows):
        check(code, rows, tolerance=0)

    @pytest.mark.parametrize("code", ROUNDED)
    def test_within_rounding(self, code, rows):
        check(code, rows)


@pytest.mark.parametrize(
    "code",
    lines("""
    np.pad(np.tril(m), 1, 'edge') + np.roll(np.pad(m[::-1], 1), 2, 0) ;; np.nanvar(n, 0)
    np.unique(k, True, True, True)
    np.take_along_axis(m, np.argsort(m, 0), 0) ;; np.einsum('ij,ik', m, f) ;; np.repeat(k, k)
    """),
)
@pytest.mark.usefixtures("no_fallback")
def test_on_a_device(code, opencl):
    with vcl.use(device=opencl), vcl.profile() as profile:
        check(code, rows=701)
    assert {task.device for task in profile.tasks if task.kind != "transfer"} == {opencl}


@pytest.mark.parametrize("code", WRONG)
def test_bad_input_raises_as_in_numpy(code):
    theirs = variables(7)
    with pytest.raises(Exception) as expected:
        run(code, theirs)
    ours = {name: vcl.asarray(x) for name, x in theirs.items()}
    with pytest.raises(expected.type):
        np.asarray(run(code, ours))
    assert_same(list(ours.values()), list(theirs.values()))


@pytest.mark.parametrize("dtype", [None, "float32", "int16", "complex128"])
def test_ranges_have_numpys_exact_values(dtype, rng):
    bounds = [
        (5,),
        (0,),
        (3, -9, -2),
        (-0.0, 2.0),
        (1, 1.3, 0.1),
        (0.5, 4000),
        (2, 1),
        (1e-3, 1e-2, 9),
    ]
    for args in bounds + [(*rng.normal(0, 9, 2), rng.normal()) for _ in range(40)]:
        assert_same(vcl.arange(*args, dtype=dtype), np.arange(*args, dtype=dtype), note=str(args))
    for args in [(0, 1), (0.1, -7, 4001), (3, 9, 1), (3, 9, 0), (2, 5, 7, False), (0, 5e-324, 9)]:
        assert_same(vcl.linspace(*args, dtype=dtype), np.linspace(*args, dtype=dtype))


@pytest.mark.usefixtures("host")
def test_compositions_fuse_into_one_task(rng):
    x = vcl.asarray(rng.random((300, 300)))
    with vcl.profile() as profile:
        ramp = vcl.eye(300) + vcl.arange(90_000).reshape(300, 300)
        float(vcl.nansum(vcl.clip(vcl.roll(vcl.flip(x).T, 3, 1), 0.1, 0.9) * ramp))
    assert [task.kind for task in profile.tasks if task.bytes > 10_000] == ["reduce"]


@pytest.mark.usefixtures("host")
def test_sorts_are_stable_in_both_directions(size, rng):
    data = rng.choice([-1.0, -0.0, 0.0, 2.0, np.nan], size)
    x = vcl.asarray(data)
    assert_same(vcl.sort(x), np.sort(data, kind="stable"))
    assert_same(vcl.argsort(x), np.argsort(data, kind="stable"))
    order = np.argsort(-data, kind="stable")  # NaN is last in either direction.
    assert_same(vcl.argsort(x, descending=True), order)
    assert_same(vcl.sort(x, descending=True), data[order])


def test_what_the_standard_adds_to_numpy_2_0():
    x = vcl.asarray([[1, 2], [3, 4]], dtype=vcl.uint8)
    totals = vcl.cumulative_sum(x, axis=1, include_initial=True)
    assert_same(totals, np.array([[0, 1, 3], [0, 3, 7]], "uint64"))
    assert vcl.cumulative_prod(x[1], include_initial=True).tolist() == [1, 3, 12]
    assert [column.tolist() for column in vcl.unstack(x, axis=1)] == [[1, 3], [2, 4]]
    assert vcl.clip(x, min=-5, max=3).tolist() == [[1, 2], [3, 3]]
    assert float(vcl.var(x, correction=1)) == pytest.approx(5 / 3)
    assert vcl.unique_counts(vcl.asarray([np.nan, 1, np.nan])).counts.tolist() == [1, 1, 1]
    assert vcl.linalg.eigvals(vcl.eye(2)).dtype == vcl.complex128
    assert type(vcl.finfo(x.astype("float32")).eps) is float
    assert_same(vcl.fft.fftfreq(7, d=0.3), np.fft.fftfreq(7, 0.3))
    assert_same(vcl.fft.rfftfreq(8, dtype=vcl.float32), np.fft.rfftfreq(8).astype("float32"))


def test_isin_compares_signed_with_unsigned_exactly():
    candidates = np.arange(-20, 20) * 2 + 2**62 * (np.arange(40) % 2)
    x = vcl.asarray([2**62 + 2, 2**62 + 3, 2**64 - 4, 4], dtype=vcl.uint64)
    assert vcl.isin(x, candidates).tolist() == [True, False, False, True]
