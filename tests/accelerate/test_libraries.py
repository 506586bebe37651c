"""SciPy, pandas and scikit-learn behave inside accelerated code as they do outside it."""

import numpy as np

from support import need_module

from .compare import N, check, numbers


def test_pandas_copies_what_it_would_copy():
    pd = need_module("pandas")

    def body(a):
        b = a * 2
        series, shared = pd.Series(b), pd.Series(b, copy=False)
        series[series < 0] = 0
        b += 1
        table = pd.DataFrame([{"v": (b + 1)[0]}, {"v": b.max() * np.nan}])
        return series.sum(), shared.sum(), b, table["v"].to_numpy(), pd.cut(b - 1, 3).codes

    check(body, numbers)


def test_pandas_takes_masks_and_finds_the_callers_variables():
    pd = need_module("pandas")

    def body(a):
        frame = pd.DataFrame({"v": a})
        limit = a * 0 + 3  # noqa: F841
        picked = frame.query("v > @limit")["v"].to_numpy()
        return picked, frame.iloc[a * 2 > 5].shape, np.maximum(a + 1, frame["v"]).to_numpy()

    check(body, numbers)


def test_ndimage_writes_to_its_outputs():
    ndimage = need_module("scipy.ndimage")

    def body(a):
        mask = a[:70_000].reshape(700, 100) > 0
        labels, eroded, distances = np.zeros(mask.shape, "int32"), ~mask, np.zeros(mask.shape)
        before = labels + eroded
        ndimage.label(mask, output=labels)
        ndimage.binary_erosion(mask, output=eroded)
        ndimage.distance_transform_edt(mask & ~eroded, distances=distances)
        return before, labels * 2, eroded, distances

    check(body, numbers)


def test_scipy_calls_back_and_solves():
    optimize, sparse = need_module("scipy.optimize"), need_module("scipy.sparse")
    linalg, special = need_module("scipy.sparse.linalg"), need_module("scipy.special")

    def body(a):
        target = a + 1

        def loss(v):
            return ((v - target[:2]) ** 2).sum(), 2 * (v - target[:2])

        best = optimize.minimize(loss, np.zeros(2), jac=True, method="L-BFGS-B").x
        matrix = (a * 0 + 2).max() * sparse.eye_array(N, format="csc")
        return best, linalg.splu(matrix).solve(a * 2), matrix @ (a - 1), special.j0(a / 4) * 2

    check(body, numbers)


def test_scikit_learn_fits_and_transforms_in_place():
    preprocessing, models = (
        need_module("sklearn.preprocessing"),
        need_module("sklearn.linear_model"),
    )

    def body(a):
        x = (a[:70_000] * 2).reshape(-1, 7).astype("float32")
        before = x + 1
        preprocessing.StandardScaler(copy=False).fit_transform(x)
        return before, x * 2, models.Ridge().fit(x + 1, x[:, 0] * 3).coef_

    check(body, numbers)


def test_numpys_own_testing_tools():
    def body(a):
        np.testing.assert_equal(a + 0, a)
        np.testing.assert_almost_equal(a * 1, a)
        return np.vectorize(lambda x: x + a[0])((a * 2)[:3]), np.apply_along_axis(sum, 0, a + 1)

    check(body, numbers)
