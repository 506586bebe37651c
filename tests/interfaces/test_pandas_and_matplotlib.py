"""pandas and matplotlib do with our arrays what they do with NumPy's."""

import io

import numpy as np
import pytest

import pyvcl as vcl
from support import need_module

PANDAS = """
    pd.Series(v); pd.Series(v > 0.5, index=i); pd.Index(i); pd.DataFrame(m, index=v)
    pd.DataFrame({'a': v, 'b': i}); pd.DataFrame([v, v]); df.assign(e=v); df.iloc[i]; df.loc[i]
    s + v; v + s; v.sum() * s; s > v.mean(); v < s; df - m.mean(axis=0); df @ m.T; np.add(v, s)
    s.where(v > 0.5, v * 2); s.isin(v[:3]); s.quantile(v[:3]); s.reindex(i); pd.crosstab(i, i)
    pd.Series(pd.cut(v, 3)); pd.to_datetime(i, unit='s'); pd.get_dummies(i)
    pd.DataFrame(xp.asarray(df) * 2); pd.Series(v[s > 0.5]); pd.Categorical(i).categories
    pd.MultiIndex.from_arrays([i, v]).levels[1]
"""
MASKS = """
    df[mask]; df.loc[mask]; df.iloc[mask]; s[mask]; s.loc[mask]; s.iloc[mask]; df.index[mask]
    df.iloc[mask, 0]; df.iloc[:, columns]; df.iloc[mask, columns]; df.loc[mask, columns]
    df.iloc[mask] = 0; df.loc[mask] = 0; df.iloc[mask, 1] = 0; df.loc[mask, 1] = 0; s[mask] = 0
    df.iloc[:, columns] = 0; df.iloc[mask, columns] = 0; s.iloc[mask] = 0; s.array[mask]
    df.iloc[places, places] = 0; df.iloc[places, places]
"""
MATPLOTLIB = """
    ax.plot(v, m); ax.scatter(v, v * 2, c=v, s=v * 50); ax.imshow(m, vmin=m.min(), vmax=m.max())
    ax.hist(m, bins=xp.linspace(0, 1, 5)); ax.boxplot(m); ax.violinplot(m); ax.bar(i, v, yerr=v)
    ax.fill_between(v, v, v * 2, where=v > 0.5); ax.contourf(*grid, m); ax.pcolormesh(*grid, m)
    ax.quiver(m, m); ax.axvspan(v.min(), v.max()); ax.text(v[0], v[1], f'{v[2]:.2f}')
    figure.add_subplot(projection='3d').plot_surface(*grid, m)
"""


def cases(text):
    return [case.strip() for line in text.strip().splitlines() for case in line.split(";")]


def arrays(xp):
    rng = np.random.default_rng(0)
    data = {"v": rng.random(30), "m": rng.random((30, 4)), "i": rng.integers(0, 5, 30)}
    names = {name: xp.asarray(values) for name, values in data.items()}
    return names | {"np": np, "xp": xp, "grid": xp.meshgrid(xp.arange(4.0), xp.arange(30.0))}


@pytest.fixture
def pd():
    return need_module("pandas")


@pytest.mark.parametrize("call", cases(PANDAS))
def test_pandas(pd, call):
    if call == "pd.DataFrame([v, v])" and pd.__version__.startswith(("2.", "3.0.")):
        pytest.skip("this pandas makes objects of a list of rows")
    data = arrays(np)
    theirs = {"pd": pd, "s": pd.Series(data["v"]), "df": pd.DataFrame(data["m"])}
    ours, expected = (eval(call, theirs | arrays(xp)) for xp in (vcl, np))
    assert type(ours) is type(expected)
    pd.testing.assert_frame_equal(pd.DataFrame(ours), pd.DataFrame(expected))


@pytest.mark.parametrize("code", cases(MASKS))
def test_pandas_selects_by_a_mask_and_not_by_positions_0_and_1(pd, code):
    def outcome(xp):
        data = arrays(np)
        keys = {"mask": data["v"] > 0.5, "columns": [True, False, True, True], "places": [0, 2]}
        keys = {name: xp.asarray(key) for name, key in keys.items()}
        scope = {"df": pd.DataFrame(data["m"]), "s": pd.Series(data["v"])}
        exec(code if " = " in code else f"df = {code}", keys, scope)
        return pd.DataFrame(scope["df"]), scope["s"]

    for ours, expected in zip(outcome(vcl), outcome(np), strict=True):
        assert ours.equals(expected)


@pytest.mark.parametrize("call", cases(MATPLOTLIB))
def test_matplotlib_draws_the_same_pixels(call):
    def pixels(xp):
        figure, file = need_module("matplotlib.figure").Figure((2, 2), dpi=40), io.BytesIO()
        eval(call, arrays(xp) | {"figure": figure, "ax": figure.subplots()})
        figure.savefig(file, format="raw")
        return file.getvalue()

    assert pixels(vcl) == pixels(np)
