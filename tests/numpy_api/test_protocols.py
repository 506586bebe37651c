"""NumPy's dispatch protocols, the calls handed to NumPy, and ndarray's methods."""

import math
import warnings
from collections.abc import Sequence

import numpy as np
import pytest

import pyvcl as vcl
from support import assert_same, need_module

from .expressions import check, lines

NATIVE = lines("""
np.add(m, f, out=m, where=b) ;; np.divide(m, i, out=np.zeros_like(m), where=i != 0)
np.sqrt(w, out=m, where=b)
np.less(m, f, out=m, where=b) ;; np.float_power(abs(h), h) ;; np.exp(m, out=m, where=b[0])
np.add(u, u, dtype='int32') ;; np.multiply(m, 3, out=i, casting='unsafe')
np.less(u, 200, out=b, where=i > 0)
np.fabs(i) ;; np.radians(m) ;; np.degrees(h) ;; np.float_power(u, 2) ;; np.heaviside(n * i, 0.5)
np.divmod(i, 3)
np.add.reduce(u) ;; np.maximum.reduce(t, (1, 2), keepdims=True) ;; np.logical_or.reduce(i, None)
np.add.reduce(m, out=w)
np.multiply.reduce(m, 1, initial=2, where=b) ;; np.add.accumulate(u) ;; np.minimum.accumulate(n, 1)
np.maximum.accumulate(v)
np.logical_and.accumulate(i, 1) ;; np.subtract.outer(w, m) ;; np.less.outer(k, [1, 2])
m.std(0) ;; m.var(ddof=1) ;; m.clip(0, 1) ;; m.clip(max=0) ;; m.round(1) ;; m.cumsum(0)
m.cumprod(1) ;; m.dot(w) ;; m.trace()
f.ravel() ;; f.flatten('F') ;; m.ravel().fill(1) ;; m.flatten().fill(1) ;; v[::2].ravel().fill(1)
m.swapaxes(0, 1) ;; m[:1].squeeze()
m.take([1, 2], 1) ;; m.repeat(2, 0) ;; m.diagonal(1) ;; b.nonzero() ;; m.compress(w > 1, 1)
m.put([1, 2], 5) ;; z.conj()
m.sort() ;; m.sort(0) ;; v[::-2].sort() ;; m.argsort() ;; m.view('int64') ;; z.view(float).fill(2)
m.view().fill(3)
i.tolist() ;; f.tobytes() == f.copy().tobytes() ;; 3 in i, 99 in i ;; f.flat[3] ;; f.flat[2:20:3]
list(s.T.flat) ;; len(m.flat)
s.flat[::7] = w; s ;; f.flat[[1, -1]] = 9; f ;; f.flat = [1, 2, 3, 4]; f ;; f.flat[8] = 1; f
[(x.flags.c_contiguous, x.flags['F'], x.flags['W']) for x in (m, f, m[:, :2], e, m.diagonal())]
m.shape = (3, -1); m ;; t.transpose(2, 0, 1)[::-1].ravel('K') ;; f.ravel('A') ;; o.flatten()
""")

HANDED_OVER = lines("""
np.argpartition(v, 1) ;; np.percentile(m, [10, 90], 0, method='hazen') ;; np.histogram(v, 'auto')
np.interp(w, v, v, period=2) ;; np.cov(m.T, dtype=float)
np.linalg.svd(s) ;; np.linalg.solve(s, w) ;; np.linalg.norm(s, 2) ;; np.linalg.lstsq(m, m[:, 0])[0]
np.fft.fftn(m, axes=(0, 0)) ;; np.fft.fftn(m, axes=(1, 1), out=z)
np.putmask(m, b, w) ;; np.place(m, b.ravel(), [1, 2]) ;; np.nan_to_num(n, copy=False)
np.median(m, 0, out=w) ;; np.multiply.at(w, k, 2)
np.rot90(m, 1.0).fill(1) ;; np.hsplit(m, 2.0)[1].fill(2) ;; r = np.rollaxis(t, 2, False); r += 1; r
r = np.rot90(m, 1.0); m[0] = 5; r
y = m * 2; np.place(m, b.ravel(), 0); y ;; np.gcd.reduce(i) ;; np.modf(m, order='F')
np.frexp(m, out=(f, i.astype('int32'))) ;; np.multiply.reduceat(v, [0, 4])
np.subtract.reduce(m) ;; np.unique(i, axis=0) ;; np.pad(m, 1, 'mean') ;; np.block(m)
np.apply_along_axis(np.sum, 0, m)
np.einsum(m, [0, 1], [1]) ;; np.dot(2, m) ;; np.kron(2, s) ;; m.partition(2)
k.choose(w) ;; np.shares_memory(m, m[1:])
""")


@pytest.mark.usefixtures("host")
@pytest.mark.parametrize("rows", [7, 701], ids=["small", "large"])
class TestAgainstNumpy:
    @pytest.mark.parametrize("code", NATIVE)
    def test_native(self, code, rows, monkeypatch):
        monkeypatch.setenv("PYVCL_FALLBACK", "error")
        check(code, rows)

    @pytest.mark.parametrize("code", HANDED_OVER)
    def test_handed_over(self, code, rows):
        with vcl.profile() as profile:
            check(code, rows)
        assert any(task.worker == "numpy" and task.kind != "sort" for task in profile.tasks)


def test_numpy_writes_reach_an_array_on_a_device(opencl):
    x = vcl.asarray(np.arange(6.0), device=opencl) * 2
    np.place(x, x[None] > 5, -1)
    rotated = np.rot90(x.reshape(2, 3), 1.0)
    assert rotated.device == np.median(x).device == opencl
    assert_same(x * 2, np.array([0.0, 4, 8, -2, -2, -2]))
    with pytest.raises(ValueError, match=f"host.*{opencl}|{opencl}.*host"):
        np.convolve(x, vcl.ones(3, device="host"))


@pytest.mark.usefixtures("host")
def test_arrays_are_lazy_again_after_a_call_to_numpy(rng):
    x = vcl.asarray(rng.random((100, 100)))
    for result in (np.linalg.inv(x), np.kron(2, x), np.rot90(x, 1.0), np.cov(x, dtype=float), x):
        assert vcl._core.is_pending(result + 1)


def test_out_is_returned_whoever_owns_it():
    x, theirs = vcl.arange(3.0), np.ones(3, ">f8")
    original = theirs
    theirs += x
    assert theirs is original
    assert np.cumsum(x, out=theirs) is np.median(x[None], 0, out=theirs) is original
    assert np.add(x, 1, out=theirs, where=x > 0) is original
    assert theirs.tolist() == [0, 2, 3]
    assert np.gcd(4, 6, out=(ours := vcl.zeros(2, int))) is ours
    assert vcl.add(x, 1, out=x, where=x > 1) is x


def test_what_we_cannot_hold_stays_numpys():
    x = vcl.arange(3)
    days = np.datetime64("2020-01-01") + x.astype("int64") * np.timedelta64(1, "D")
    assert_same(days, np.arange("2020-01-01", "2020-01-04", dtype="datetime64[D]"))
    assert_same(np.where(x > 0, "yes", "no"), np.array(["no", "yes", "yes"]))
    assert_same(np.zeros_like(x, dtype="float16"), np.zeros(3, "float16"))
    assert_same(np.sqrt(x.astype("uint8")), np.sqrt(np.arange(3, dtype="uint8")))
    masked = np.ma.masked_array([1, 2, 3], [0, 1, 0])
    assert (x + masked).tolist() == np.add(masked, x).tolist() == [1, None, 5]


def test_other_packages_ufuncs_work():
    special = need_module("scipy.special")
    result = special.erf(vcl.asarray([0.5, 1.0], device="host"))
    assert result.device == "host"
    assert_same(result, special.erf([0.5, 1.0]))


def test_wrapping_types_get_their_turn():
    class Wrapper:
        def __array_ufunc__(self, *args, **kwargs):
            return "theirs"

        __array_function__ = __array_ufunc__

    x = vcl.ones(2)
    assert np.add(x, Wrapper()) == np.concatenate([x, Wrapper()]) == "theirs"


def test_the_fallback_policy(monkeypatch):
    x = vcl.arange(5.0)
    monkeypatch.setenv("PYVCL_FALLBACK", "warn")
    with pytest.warns(RuntimeWarning, match="argpartition") as caught:
        assert np.argpartition(x, 2)[2] == 2
    assert [warning.filename for warning in caught] == [__file__]
    monkeypatch.setenv("PYVCL_FALLBACK", "error")
    for call in (
        lambda: np.fmax.at(x, [0], 1),
        lambda: vcl.fft.fft(x[:0], 2),
        lambda: x.partition(1),
    ):
        with pytest.raises(RuntimeError, match="handed to NumPy"):
            call()
    assert x.tolist() == [0, 1, 2, 3, 4]
    monkeypatch.setenv("PYVCL_FALLBACK", "never")
    with pytest.raises(ValueError, match="allow, warn or error"):
        np.argpartition(x, 2)


def test_numpy_issues_no_floating_point_warnings_for_us():
    with warnings.catch_warnings(action="error"):
        assert np.ldexp(vcl.asarray([1e300]), 999).tolist() == [np.inf]


def test_a_scalar_acts_like_one():
    x = vcl.asarray([2.5, 3.0, -1.256])
    assert (round(x[0]), math.floor(x[2]), math.ceil(x[0]), math.trunc(x[2])) == (2, -2, 3, -1)
    assert round(x[2], 2) == -1.26
    assert (x[0].is_integer(), x[1].is_integer(), x.argmax().is_integer()) == (False, True, True)
    assert {2.5: "found"}[x[0]] == "found"
    assert f"{x[2]:7.2f}|{x.argmax():03d}|{x[0]}" == "  -1.26|001|2.5"
    with pytest.raises(TypeError, match="0-d"):
        round(x)


def test_base_and_the_writeable_flag():
    x = vcl.arange(6.0)
    assert x.base is None
    assert x.flags.owndata
    assert x[1:][::2].base is x
    assert (x + 1)[2:].base.tolist() == [1, 2, 3, 4, 5, 6]
    x.flags.writeable = False
    with pytest.raises(ValueError, match="read-only"):
        x[1:].fill(0)
    x.setflags(write=True)
    x[0] = 1
    with pytest.raises(ValueError, match="cannot be written"):
        vcl.broadcast_to(vcl.asarray(np.frombuffer(bytes(8)), copy=False), 3).setflags(write=True)


def test_as_strided_views_the_arrays_own_memory():
    def windows(xp):
        a = xp.arange(600.0).reshape(20, 30)
        part = a[::4, 1::2]
        view = np.lib.stride_tricks.as_strided(part, (4, 2, 15), part.strides[:1] + part.strides)
        view[0] = -1
        return view, a

    assert_same(windows(vcl), windows(np))


@pytest.mark.filterwarnings("ignore:you are shuffling")
@pytest.mark.parametrize("generator", [np.random.default_rng, np.random.RandomState])
@pytest.mark.parametrize("shape", [(30,), (30, 3), (9, 2, 1500)])
def test_numpys_shuffle_loses_no_rows(generator, shape):
    def shuffled(xp):
        x, random = xp.arange(math.prod(shape)).reshape(shape), generator(0)
        first_row, doubled = x[0, ...], x * 2
        random.shuffle(x)
        random.shuffle(doubled[::-1])
        return x, doubled, first_row

    assert_same(shuffled(vcl), shuffled(np))


def test_python_code_that_swaps_rows_duplicates_them_as_in_numpy():
    x = vcl.eye(2)
    assert not isinstance(x, Sequence)
    x[0], x[1] = x[1], x[0]
    assert x.tolist() == [[0, 1], [0, 1]]
