"""Every native function, method, ufunc, operator and kind of index is indistinguishable from
NumPy's, over dtypes and memory layouts. `Draw` in sweep.py has the names that the cases use."""

import os
import re

import numpy as np
import pytest

import pyvcl as vcl
from pyvcl._array import methods
from pyvcl._core import NUMPY_RELEASE
from pyvcl._numpy import dispatch, ufuncs

from .composed_cases import COMPOSED
from .expressions import lines
from .sweep import check

DRAWS = int(os.environ.get("PYVCL_TEST_DRAWS", 24))

CREATION = """
xp.zeros(shape, d, o) ;; xp.ones(shape, d) ;; xp.empty(shape, d, o)  # values
xp.full(shape, s) ;; xp.full(shape, s, d, o) ;; xp.full(shape, b, d, 'F') ;; xp.full(shape, b)
np.zeros_like(a) ;; np.ones_like(a) ;; np.empty_like(a)  # values
np.zeros_like(a, d, o) ;; np.ones_like(a, shape=(2, 3, 4)) ;; np.empty_like(a, d, o)  # values
np.full_like(a, s) ;; np.full_like(a, b, d, o) ;; numpy.zeros((2, 3), d, like=a[...])
xp.arange(s) if abs(s) < 400 else 0 ;; xp.arange(k, 9, n, d)
xp.arange(t, k, -0.75, d) if abs(t) < 400 else 0
xp.linspace(s, t, n, yes) ;; xp.linspace(k, 7, 5, dtype=d) ;; np.linspace(a, b, n, retstep=True)
np.linspace(a, s, 4, yes, axis=-1, dtype=d)
xp.eye(n, 3, k, d, o) ;; np.tril(a, k) ;; np.triu(a, k) ;; np.diag(a[:9], k)
np.meshgrid(v[:9], j, sparse=yes) ;; np.meshgrid(j, v[:9], g, indexing='ij')
np.meshgrid(v[:9], j, copy=False)  # flags dense
np.copy(a) ;; np.copy(a, o) ;; a.copy() ;; a.copy(o) ;; a.flatten(o) ;; __import__('copy').copy(a)
xp.array(a) ;; xp.array(a, a.dtype, order=o, ndmin=n)
xp.array(a, 'complex64', copy=None, order=o)
xp.asarray(a) ;; xp.asarray(a, 'float32', o) ;; numpy.asarray(a, d, like=a[...])
numpy.array(a, d, like=a[...])
a.astype(d) ;; a.astype(d, o, rule, copy=yes) ;; np.astype(a[...], d, copy=yes)
np.can_cast(a, d, rule), np.result_type(a, b, s), np.iscomplexobj(a), np.isrealobj(a)
np.shape(a), np.ndim(a), np.size(a), np.size(a, ax)
"""
VIEWS = """
np.reshape(a, -1) ;; np.reshape(a, shape[::-1], o) ;; a.reshape(1, -1, order=o) ;; a.reshape(shape)
np.ravel(a) ;; np.ravel(a, o) ;; a.ravel(o) ;; a.T ;; a[...].mT ;; a.transpose(perm) ;; a.view()
np.transpose(a) ;; np.permute_dims(a, perm) ;; np.swapaxes(a, ax, 0) ;; np.matrix_transpose(a)
np.moveaxis(a, ax, k) ;; np.moveaxis(a, perm, sorted(perm)) ;; np.linalg.matrix_transpose(a)
np.expand_dims(a, k) ;; np.expand_dims(a, (0, -1)) ;; np.expand_dims(a, ())
np.squeeze(a) ;; a.squeeze(axs) ;; np.flip(a, axs) ;; np.fliplr(a) ;; np.flipud(a)
np.atleast_1d(a) ;; np.atleast_2d(a, b) ;; np.broadcast_to(b, shape)  # dense
np.broadcast_arrays(a, b)  # flags dense
np.diagonal(a, k) ;; a.diagonal(k, ax, 0) ;; np.linalg.diagonal(a, offset=k)
np.split(a, n, ax) ;; np.array_split(a, n, ax) ;; np.split(a, [k, n], ax)
np.lib.stride_tricks.sliding_window_view(a, n, ax, writeable=yes)  # dense
np.real(a) ;; np.imag(a) ;; a.conj() ;; a.conjugate()
r = a.view('uint8'); r.shape, r.flags.writeable, r.tobytes()
a.view(d).shape ;; a.astype('uint8').view(bool).astype(int)
a.flags.c_contiguous, a.flags['F'], a.flags.fnc, a.flags.writeable, a.flags.carray, a.nbytes
"""
JOINING = """
np.concatenate((a, e)) ;; np.concatenate([a, e, a], ax) ;; np.concat([a, e, b], None)
np.concatenate([a] * 9 + [e], ax) ;; np.concatenate((a, s), None) ;; np.concatenate(a)
np.concatenate([a, e], ax, out) ;; np.concatenate([a, e], ax, dtype=d, casting=rule)
np.concatenate([a, e], casting=rule) ;; np.concatenate((s, a), None, dtype=d)
np.stack([a, e], k) ;; np.stack([a, e], out=out) ;; np.stack([a, e], dtype=d, casting=rule)
np.hstack([a, e]) ;; np.vstack([a, e], dtype=d) ;; np.dstack([a, e]) ;; np.column_stack([a, e])
np.hstack((v, s)) ;; np.append(a, s) ;; np.append(a, b) ;; np.append(a, e, ax)
np.roll(a, k) ;; np.roll(a, k, ax) ;; np.roll(a, (k, n), axs) ;; np.roll(a, k, (ax, 0))
np.tile(a, n) ;; np.tile(a, (n, 1, k)) ;; np.tile(a, (1, 1))
np.repeat(a, k) ;; a.repeat(n, ax) ;; np.repeat(a, along, ax)
np.repeat(a, s if s != 2**40 else 1, ax)
np.pad(a, n) ;; np.pad(a, (k, 1), constant_values=s) ;; np.pad(a, 1, constant_values=((s, t),))
np.pad(a, (n, 1), 'edge') ;; np.pad(a, (1, n), 'wrap') ;; np.pad(a, n, 'reflect')
np.pad(a, (n, 5), 'symmetric') ;; np.fft.fftshift(a, axs) ;; np.fft.ifftshift(a)
np.fft.fft(a) ;; np.fft.fft(a, k, ax, out=out) ;; np.fft.ifft(a, None, ax, 'ortho')
np.fft.rfft(a, axis=ax) ;; np.fft.irfft(a, out=out)
np.fft.irfft(a, 5, ax) if min(a.shape, default=0) > 1 else 0
np.fft.hfft(a, axis=ax) ;; np.fft.ihfft(a, n, ax, 'forward') ;; np.fft.ifftn(a, axes=perm)
np.fft.fftn(a, out=out) ;; np.fft.rfftn(a, axes=axs) ;; np.fft.irfftn(a, axes=perm)
np.fft.fft2(a, (k, 3)) ;; np.fft.ifft2(a) ;; np.fft.rfft2(a, out=out)
np.fft.irfft2(a, (4, k)) if min(a.shape, default=0) > 1 else 0
"""
ELEMENTWISE = """
np.clip(a, s, t) ;; a.clip(s, t) ;; np.clip(a, b, c) ;; a.clip(b) ;; a.clip(max=s)
np.clip(s, a, b) ;; a.clip()  # handed
a.clip(s, 3, out) ;; numpy.clip(a, s) if yes else numpy.clip(a, None, t)
a.clip(0, 2, out=out, casting='unsafe')  # handed
np.round(a) ;; np.around(a, k) ;; a.round(k, out) ;; np.angle(a, yes)
np.nan_to_num(a) ;; np.nan_to_num(a, nan=s, posinf=t)
np.isclose(a, b) ;; np.isclose(a, s, equal_nan=True) ;; np.isclose(s, a, 0.5, abs(b))
np.isclose(a, b, equal_nan=True) ;; np.allclose(a, b, 2, 2) ;; np.array_equal(a, a * 1, yes)
np.where(m, a, b) ;; np.where(w, s, a) ;; np.where(a, s, t) ;; np.where(b, c, s)
np.select([m, w], [a, b]) ;; np.select([w, m], [s, a], t)
"""
SEARCHING = """
np.where(a)  # strides
np.nonzero(a)  # strides
a.nonzero()  # strides
np.argwhere(a) ;; np.flatnonzero(a) ;; np.count_nonzero(a) ;; np.count_nonzero(m)
np.count_nonzero(a, axs, keepdims=yes)
np.searchsorted(np.sort(v), a) ;; np.sort(v).searchsorted(s, 'right')
np.searchsorted(v, b, sorter=np.argsort(v))
np.take(a, i) ;; a.take(i, ax) ;; np.take(a, k, ax) ;; np.take(a, i, ax, out) ;; a.take([0, k], ax)
np.take(a, i * 3, ax, mode='wrap') ;; np.take(a, i * 3, mode='clip') ;; np.take(a, along, ax)
np.take_along_axis(a, lines, ax) ;; np.take_along_axis(a, j, None)
np.compress(along, a, ax) ;; a.compress(v) ;; np.compress(along, a, ax, out)
np.isin(a, b) ;; np.isin(a, s, invert=True) ;; np.isin(a, [s, t])
np.sort(a) ;; np.sort(a, axs) ;; np.sort(a, ax, 'stable') ;; a.sort(ax) ;; a.sort(ax, None, None)
np.argsort(a, ax, stable=True) ;; a.argsort(None, 'stable') ;; a.argsort(ax)
np.sort(a, ax, descending=yes)  # handed
np.argsort(a, ax, stable=yes, descending=True)  # handed
a.sort(ax, descending=True)  # handed
np.sort(a, kind='stable', stable=yes)  # handed
np.unique(a) ;; np.unique(a, True, True, True, equal_nan=yes) ;; np.unique(a, return_inverse=True)
np.unique_all(a) ;; np.unique_counts(a) ;; np.unique_inverse(a)
np.unique_values(a)  # handed
"""
WRITING = """
np.copyto(a, b) ;; np.copyto(a, b, rule, w) ;; np.copyto(a, s) ;; np.copyto(a, s, rule, where=w)
np.putmask(a, m, s) ;; np.putmask(a, e, e) ;; np.fill_diagonal(a, s) ;; np.fill_diagonal(a, v)
np.put(a, i, s) ;; np.put(a, i, v, 'wrap') ;; a.put([0, k], [s, t], 'clip') ;; a.fill(s)
a.fill(b)
np.put_along_axis(a, lines, s, ax)
"""
STATISTICS = """
np.argmin(a) ;; a.argmax(ax) ;; np.argmax(a, axs, keepdims=yes) ;; a.argmin(ax, out)
np.nanargmin(a, ax) ;; np.nanargmax(a, keepdims=yes) ;; np.nanargmax(a, ax, out)
np.ptp(a, axs) ;; np.ptp(a, ax, out, yes) ;; np.average(a, axs, keepdims=yes)
np.average(a, axs, e) ;; np.average(a, ax, v, keepdims=yes)
np.diff(a) ;; np.diff(a, n, ax) ;; np.diff(a, 1, ax, s, e)
np.gradient(a) ;; np.gradient(a, s, axis=axs) ;; np.trapezoid(a, v, axis=ax) ;; np.trapezoid(a, e)
np.trapezoid(a, dx=s, axis=ax) ;; a.any(ax, None) if yes else a.all(ax)
"""
for name in "sum prod mean var std nansum nanprod nanmean nanvar nanstd".split():
    STATISTICS += f"""
    np.{name}(a) ;; np.{name}(a, axs, keepdims=yes) ;; np.{name}(a, axs, d)
    np.{name}(a, ax, out=out)
    np.{name}(a, axs, where=w) ;; np.{name}(a, ax, d, out, yes, where=w)
    """
for name in "min max amin amax nanmin nanmax any all".split():
    STATISTICS += f"np.{name}(a) ;; np.{name}(a, axs, keepdims=yes) ;; np.{name}(a, ax, out)\n"
for name in "sum prod min max nansum nanmin nanmax".split():
    STATISTICS += f"np.{name}(a, axs, initial=s) ;; np.{name}(a, axs, initial=s, where=w)\n"
for name in "var std nanvar nanstd".split():
    STATISTICS += f"np.{name}(a, axs, ddof=n) ;; np.{name}(a, ax, mean=b, correction=0.5)\n"
for name in "sum prod mean var std min max any all cumsum cumprod".split():
    STATISTICS += f"a.{name}(axs) ;; a.{name}(ax, out=out)\n"
for name in "cumsum cumprod nancumsum nancumprod".split():
    STATISTICS += f"np.{name}(a) ;; np.{name}(a, ax, d) ;; np.{name}(a, ax, None, out)\n"
STATISTICS += "np.any(a, axs, where=w) ;; a.all(axs, where=w)\n"
if hasattr(np, "unstack"):
    VIEWS += "np.unstack(a[:5, ...], axis=0)\n"
    for name in ("cumulative_sum", "cumulative_prod"):
        STATISTICS += (
            f"np.{name}(a, axis=ax, dtype=d) ;; np.{name}(a, axis=ax, include_initial=True)\n"
        )
        STATISTICS += f"np.{name}(a, axis=ax, out=out, include_initial=yes)\n"

STATISTICS += """
np.bincount(lines.ravel(), minlength=k)
np.bincount(abs(lines.ravel()), e.ravel())
np.histogram(a, n, (k, t), yes)
np.histogram(a, 7, None, yes, e)
np.histogram(a, np.sort(v), density=yes)
np.histogram2d(a.ravel(), e.ravel(), (n, [k, 1, 2]), density=yes)  # strides
np.histogramdd(triples, n, density=yes)  # strides
numpy.add.at(a, j, s); a  # error
numpy.maximum.at(a, (j, g), k); a  # error
numpy.subtract.at(a, along.nonzero()[0], b); a  # error
numpy.add.reduceat(v, abs(i))
numpy.minimum.reduceat(a, j, ax)
np.median(a, axs, keepdims=yes)
np.nanmedian(a, axs, keepdims=yes)
np.quantile(a, s, axs, keepdims=yes)
np.percentile(a, [70, k], axs, method='nearest' if yes else 'linear')
np.nanquantile(a, [0.3, 1], axs, keepdims=yes)
np.nanpercentile(a, s, axs, method='lower' if yes else 'midpoint')
"""
PRODUCTS = """
a @ p ;; np.matmul(a, p) ;; np.matmul(a, p, out) ;; np.linalg.matmul(a, p)
a[...].mT @ e
square @= square; square ;; a @= p; a  # handed error
np.dot(a, p) ;; a.dot(p, out) ;; np.dot(a, s)  # handed
np.vdot(a, e) ;; np.inner(a[:9], e[:9]) ;; np.inner(v, v) ;; np.outer(j, b)
np.outer(v[:9], j, out)
np.linalg.outer(v[:9], v[:3]) ;; np.vecdot(a, e) ;; np.vecdot(a, v, axis=-1)
np.vecdot(a, e, out, axis=ax)
np.linalg.vecdot(a, e, axis=ax) ;; np.tensordot(a, e, (ax, ax)) ;; np.tensordot(a, e, a.ndim)
np.tensordot(j, b, 0) ;; np.linalg.tensordot(a, p, axes=1)
np.trace(a, k) ;; a.trace(0, ax, 0, d, out) ;; np.linalg.trace(a, offset=k, dtype=d)
np.cross(triples, others) ;; np.cross(triples, others, axisc=0) ;; np.linalg.cross(triples, others)
np.linalg.matrix_power(square, n) ;; np.linalg.norm(a, keepdims=yes)
np.linalg.norm(a, k, axs, yes)
np.linalg.norm(a, numpy.inf, axs) ;; np.linalg.norm(a, 'fro', axs)
np.linalg.matrix_norm(a, ord=k)
np.linalg.vector_norm(a, axis=axs, keepdims=yes) ;; np.linalg.vector_norm(a, axis=axs, ord=k)
np.einsum('...', a) ;; np.einsum('i...->...i', a) ;; np.einsum('...ii->...i', square)
np.einsum('...ii', square) ;; np.einsum('i...->...', a, order=o) ;; np.einsum('...,...', a, b)
np.einsum('...j,...j', a, e, optimize=yes) ;; np.einsum('...ij,...kj', a, e, optimize=yes)
np.einsum('...ij,...ik->...kj', a, e, order=o) ;; np.einsum('...,...', a, b, out=out)
np.einsum('...,...', a, b, dtype=d, casting=rule) ;; np.einsum(',...', s, a)
np.einsum('...ij,...jk,...kl', square, square, square, optimize=yes)
"""
INDEXING = """
a[k] ;; a[k, ...] ;; a[..., k] ;; a[()] ;; a[...] ;; a[None, k:] ;; a[::-1, None, k] ;; a[k, n]
a[j] ;; a[..., j] ;; a[:, j] ;; a[j, g] ;; a[g, ..., j] ;; a[:, j, g] ;; a[k, :, j]
a[None, g, None]
a[m] ;; a[..., along] ;; a[along, ::-1] ;; a[w] ;; a[m, None] ;; a[along, g] ;; a[yes] ;; a[yes, g]
a[[0, k]] ;; a[[]] ;; a[[[0], [k]], ...] ;; a[numpy.asarray(j)] ;; a[s] ;; a[range(n)]
a[...] = b; a ;; a[k] = s; a ;; a[k, ...] = b; a ;; a[..., ::-1] = a; a ;; a[(0,) * a.ndim] = b; a
a[j] = s; a  # error
a[..., g] = s; a  # error
a[m] = s; a ;; a[m] = e[m]; a ;; a[along] = b; a ;; a[m] += s; a
a[:, [0, -1]] = e[:, :2]; a ;; a[...] = [s]; a  # error
a[k:] = (e * 100).sum(); a ;; a[yes] = b; a
a.flat[k] ;; a.flat[k::2] ;; a.flat[i] ;; a.flat[m.ravel()] ;; a.flat[[0, k]] ;; a.flat.copy()
a.flat[...]  # handed
a.flat[k] = s; a ;; a.flat[k::2] = v; a ;; a.flat[i] = s; a  # error
a.flat = v; a
a.flat == s ;; a.flat < e.flat ;; r = a.flat; next(r), r.index, r.coords, len(r)
bool(a) ;; int(a) ;; float(a) ;; complex(a) ;; a.item() ;; a.item(k) ;; a.tolist() ;; s in a
bytes(a[..., None]) ;; a.tobytes(o) ;; list(a[:3]) ;; len(a)
"""

OPERATORS = (
    "-a ;; +a ;; abs(a) ;; ~a ;; divmod(a, b) ;; divmod(s, a) ;; a ** 2 ;; a ** 0.5 ;; a ** -1\n"
)
for symbol in "+ - * / // % ** & | ^ << >> == != < <= > >=".split():
    OPERATORS += f"a {symbol} b ;; a {symbol} s ;; s {symbol} a\n"
    if symbol[0] not in "=!<>" or symbol in ("<<", ">>"):
        comment = "  # error" * (symbol == "**")
        OPERATORS += f"a {symbol}= b; a{comment} ;; a {symbol}= s; a{comment}\n"

UFUNCS = ""
for ufunc in ufuncs._ELEMENTWISE:
    call = f"np.{ufunc.__name__}({'a, b' if ufunc.nin == 2 else 'a'}"
    UFUNCS += f"{call}) ;; {call}, dtype=d)  # handed\n"
    if ufunc.nin == 2:
        UFUNCS += f"np.{ufunc.__name__}(s, a)\n"
    # NumPy's own loops for these write wrong values to a strided output.
    if ufunc.nout == 1 and ufunc not in (np.isnan, np.isinf, np.isfinite, np.signbit):
        UFUNCS += f"{call}, out=out, where=w if yes else True)  # handed\n"
UFUNCS += """
np.add(a, b, out, casting=rule) ;; np.less(a, b, out=out, where=w)
np.sqrt(a, dtype=d, casting=rule)
np.add(a, s, out=out, dtype=d, casting='unsafe') ;; np.add(s, t, out=a, where=w.tolist())  # error
np.add(a, b, order=o)  # handed
numpy.subtract.outer(j, b) ;; numpy.less.outer(s, a) ;; numpy.add.outer(b, j, dtype=d)
"""
for name in (ufunc.__name__ for ufunc in ufuncs._REDUCTIONS):
    UFUNCS += f"""
    numpy.{name}.reduce(a) ;; numpy.{name}.reduce(a, axs, keepdims=yes, out=out)
    numpy.{name}.reduce(a, ax, d)  # handed
    numpy.{name}.accumulate(a, ax) ;; numpy.{name}.accumulate(a, out=out)
    numpy.{name}.accumulate(a, dtype=d)  # handed
    """

CASES = lines(
    CREATION + VIEWS + JOINING + ELEMENTWISE + SEARCHING + WRITING + STATISTICS + PRODUCTS
    + INDEXING + OPERATORS + UFUNCS + COMPOSED
)  # fmt: skip

# Extremes of reversed axes into an output, and comparisons with an integer beyond the dtype.
BROKEN_BEFORE_2_2 = r"(min|max|ptp|imum.reduce)\(.*out|"
BROKEN_BEFORE_2_2 += r"s (in|[=!<>]=?) |[^<>]([=!<>]=|[<>]) s|(equal|less|greater)\(s"


@pytest.mark.usefixtures("host")
@pytest.mark.parametrize("case", CASES)
def test_like_numpy(case):
    if NUMPY_RELEASE < 2 and re.search(BROKEN_BEFORE_2_2, case):
        pytest.skip("this NumPy is itself wrong here, or crashes")
    check(case, DRAWS)


def test_the_cases_cover_every_native_function_and_method():
    assert vcl.fft.fftshift  # These join the table on first use.
    text = "\n".join(CASES)
    paths = re.findall(r"\b(?:np|xp|numpy)\.([\w.]+)\(", text)
    assert set(dispatch.NATIVE) <= {eval(f"np.{path}") for path in paths}
    assert [name for name in methods._NATIVE.split() if f".{name}(" not in text] == []
