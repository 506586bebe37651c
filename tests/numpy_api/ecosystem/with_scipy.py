"""SciPy's array API functions on a photograph and on the wine measurements."""

import numpy as np
from scipy import cluster, fft, integrate, ndimage, signal, special, stats
from sklearn import datasets

import pyvcl as vcl
from support import assert_same

wine = datasets.load_wine().data
photograph = datasets.load_sample_image("china.jpg")[:128, :160].mean(axis=2)

for data, function in [
    (wine, stats.zscore),
    (wine, stats.skew),
    (wine, stats.gmean),
    (wine, stats.entropy),
    (wine, lambda x: stats.describe(x).variance),
    (wine, lambda x: stats.ttest_ind(x[:59], x[59:]).pvalue),
    (wine, lambda x: stats.pearsonr(x[:, 0], x[:, 9]).statistic),
    (wine, cluster.vq.whiten),
    (wine, lambda x: special.logsumexp(x, axis=1)),
    (wine, lambda x: special.softmax(x / 100, axis=1)),
    (wine, special.erf),
    (photograph, fft.rfft2),
    (photograph, fft.dct),
    (photograph, integrate.trapezoid),
    (photograph, lambda x: signal.fftconvolve(x, x[:5, :5] / 1000, mode="same")),
    (photograph, lambda x: ndimage.gaussian_filter(x, 2)),
]:
    result = function(vcl.asarray(data))
    assert type(result) is vcl.Array, function
    assert_same(result, np.asarray(function(data)), rtol=1e-9, atol=1e-7, note=repr(function))
