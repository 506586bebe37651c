"""The cases of test_sweep.py for the functions that are composed of others."""

import numpy as np

COMPOSED = """
np.interp(a, [-1, 0, 0, 2], [3, 1, 4, 2]) ;; np.interp(a, np.sort(v), v, s, t)
np.digitize(a, np.sort(v), yes) ;; np.digitize(a, [2, 1, 1, -1], yes) ;; np.digitize(s, v)
np.convolve(v, a.ravel()[:4]) ;; np.convolve(a.ravel()[:6], v, 'same')
np.correlate(v, a.ravel()[:4], 'same') ;; np.correlate(a.ravel()[:7], v, 'full' if yes else 'valid')
np.cov(a, rowvar=yes, ddof=n) ;; np.cov(a, e, yes, True) ;; np.corrcoef(a, rowvar=yes)
np.corrcoef(a, e) ;; np.sinc(a) ;; np.ediff1d(a) ;; np.ediff1d(a, s, b)
np.unwrap(a, None, ax, period=3.0)
xp.bartlett(k), xp.blackman(k), xp.hamming(k), xp.hanning(k)
np.polyval(v[:4], a) ;; np.polyval([2, 0.5], a) ;; np.polyadd(v, a), np.polysub(a, v[:3])
np.polymul(v, a.ravel()[:3]) ;; np.polyder(v, n), np.polyint(v, n) ;; np.vander(v, n, yes)
np.rot90(a, k, (ax, 0)) ;; np.rollaxis(a, ax, k) ;; np.atleast_3d(a), np.atleast_3d(a, b)
np.hsplit(a, n) ;; np.vsplit(a, [n]) ;; np.dsplit(a, [k]) ;; np.trim_zeros(v, 'fb' if yes else 'b')
np.kron(a, j) ;; np.kron(j, b) ;; np.block([[a, e], [e, a]]) ;; np.block([v, s])
np.insert(a, k, s, ax) ;; np.insert(a, k, v) ;; np.insert(a, n, a, 0)
np.delete(a, k, ax) ;; np.delete(a, slice(n, k)) ;; np.delete(a, i, ax) ;; np.delete(a, along, ax)
np.resize(a, (n, 7)) ;; np.diagflat(j, k)
xp.ascontiguousarray(a), xp.asfortranarray(a, 'complex128')
np.choose(m, [a, b]) ;; np.choose(lines, (a, s, c), mode='wrap' if yes else 'clip')
np.choose(abs(i), v)
np.extract(m, a) ;; np.place(a, m, [1, 0, 3] if yes else s) ;; np.ix_(along, v)
np.unravel_index(abs(i), (5, 4, 6), o)  # dense
np.ravel_multi_index((m, w), (2, 3), order=o)
np.ravel_multi_index((j, g, 1), (3, 4, 2), ('wrap', 'clip', 'raise'))
xp.indices((n, 3), d, yes) ;; xp.diag_indices(n, 3), np.diag_indices_from(square)
xp.tri(n, 3, k, d), xp.tril_indices(n, k), xp.triu_indices(4, k, n)
np.tril_indices_from(a, k), np.triu_indices_from(a, k)
np.union1d(a, b), np.intersect1d(a, b), np.setxor1d(a, b), np.setdiff1d(a, b)
np.lexsort((a, e), ax) ;; np.sort_complex(v)
np.sort(np.partition(a, k, ax), ax) + 0 ;; np.partition(a, [n, k], ax)  # values
np.isposinf(a / b), np.isneginf(a / b) ;; np.isreal(a), np.iscomplex(a) ;; np.real_if_close(a, s)
np.array_equiv(a, a[:1]), np.array_equiv(a, v) ;; np.fix(a)  # handed
np.packbits(m, None, 'big' if yes else 'little') ;; np.packbits(a, ax)
np.unpackbits(m.astype('u1') * 77)
xp.identity(n, d) ;; xp.logspace(k, 2, 5, yes, 2 + int(n))
np.modf(a) ;; np.frexp(a) ;; np.ldexp(a, lines) ;; np.ldexp(a, k) ;; np.spacing(a)
np.bitwise_count(a) ;; np.gcd(a, b) ;; np.lcm(a, s) ;; np.logaddexp2(a, b)
np.linalg.inv(square) ;; np.linalg.det(square) ;; np.linalg.solve(square, square[..., :1, :].mT)
np.linalg.solve(square, v)
np.linalg.slogdet(square)  # handed
np.linalg.cholesky(square + 9 * numpy.eye(square.shape[-1]), upper=yes)
"""
if hasattr(np, "matvec"):
    COMPOSED += "np.matvec(a, p.T) ;; np.matvec(a, e[..., 0, :]) ;; np.vecmat(e[..., 0], a)"
