"""xarray wrapped round a pyvcl array that holds a photograph with its highlights missing."""

import numpy as np
import xarray as xr
from sklearn import datasets

import pyvcl as vcl
from support import assert_same

photograph = datasets.load_sample_image("flower.jpg")[150:250, 200:320].astype("float64")
photograph[photograph > 235] = np.nan
theirs = xr.DataArray(photograph, dims=("y", "x", "colour"), coords={"colour": list("rgb")})
ours = theirs.copy(data=vcl.asarray(photograph))

for number, function in enumerate(
    [
        lambda a: a.sum("x"),
        lambda a: a.mean(("x", "y")),
        lambda a: a.std("y", ddof=1),
        lambda a: a.max("colour"),
        lambda a: a.min(skipna=False),
        lambda a: a.count("x"),
        lambda a: a.median("y"),
        lambda a: a.fillna(0).argmax("x"),
        lambda a: a.cumsum("x"),
        lambda a: np.sqrt(a - a.min("x")).sel(colour="g").T,
        lambda a: a.where(a > 100),
        lambda a: xr.where(a > 100, a, -a),
        lambda a: a.pad(x=2),
        lambda a: a.pad(y=(1, 3), mode="reflect"),
        lambda a: a.shift(x=3) - a.roll(y=2),
        lambda a: a.rolling(x=5, center=True).mean(),
        lambda a: a.rolling(y=3, min_periods=1).max(),
        lambda a: a.coarsen(x=4, y=4).mean(),
        lambda a: xr.concat([a, a.isel(x=[3, 1])], "x"),
    ]
):
    result = function(ours).data
    assert type(result) is vcl.Array, number
    assert_same(result, function(theirs).data, rtol=1e-10, note=f"case {number}")
