"""scikit-learn's estimators and metrics, dispatched to pyvcl."""

import numpy as np
import sklearn
from sklearn import datasets, metrics, preprocessing
from sklearn.decomposition import PCA
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import pairwise
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline

import pyvcl as vcl
from support import assert_same

cancer = datasets.load_breast_cancer(return_X_y=True)
diabetes = datasets.load_diabetes(return_X_y=True)
wine = datasets.load_wine(return_X_y=True)


def check(function, data, tolerance=1e-8):
    expected = function(*data)
    with sklearn.config_context(array_api_dispatch=True):
        result = function(*map(vcl.asarray, data))
    if isinstance(expected, np.ndarray):
        assert type(result) is vcl.Array, function
    assert_same(result, expected, rtol=tolerance, atol=tolerance, note=repr(function))


for transformer in (
    preprocessing.StandardScaler(),
    preprocessing.MinMaxScaler(),
    preprocessing.MaxAbsScaler(),
    preprocessing.Normalizer(),
    PCA(5, svd_solver="full"),
    PCA(5, svd_solver="covariance_eigh"),
):
    check(transformer.fit_transform, cancer, 1e-6)

check(lambda x, y: Ridge(solver="svd").fit(x, y).predict(x), diabetes)
check(lambda x, y: metrics.r2_score(y, Ridge(solver="svd").fit(x, y).predict(x)), diabetes)
check(lambda x, y: LinearDiscriminantAnalysis().fit(x, y).predict_proba(x), wine)


def classify(x, y):
    x_train, x_test, y_train, _ = train_test_split(x, y, random_state=0)
    model = make_pipeline(preprocessing.StandardScaler(), LogisticRegression(tol=1e-10))
    return model.fit(x_train, y_train).predict_proba(x_test)


check(classify, cancer, 1e-5)
check(classify, wine, 1e-5)

for metric in (
    pairwise.cosine_similarity,
    pairwise.euclidean_distances,
    pairwise.polynomial_kernel,
    pairwise.rbf_kernel,
):
    check(metric, (diabetes[0][:200], diabetes[0][200:]))

# On float32 it reads the signature of `sum`, to ask for a float64 accumulator.
check(preprocessing.StandardScaler().fit_transform, (wine[0].astype("float32"),), 1e-4)
