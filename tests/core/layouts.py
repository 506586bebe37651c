"""The ways in which the same values can lie in memory."""

import numpy as np


def dense(xp, values):
    return xp.asarray(values.copy())


def offset(xp, values):
    """Dense, but one element past an aligned address."""
    padded = np.concatenate([np.zeros(1, values.dtype), values.ravel()])
    return xp.asarray(padded)[1:].reshape(values.shape)


def backwards(xp, values):
    flip = (slice(None, None, -1),) * values.ndim
    return xp.asarray(values[flip].copy())[flip]


def stepped(xp, values):
    return xp.asarray(np.repeat(values, 3, axis=-1))[..., 1::3]


def transposed(xp, values):
    return xp.asarray(values.T.copy()).T


def window(xp, values):
    """The inside of a larger array, so that no two axes merge."""
    return xp.asarray(np.pad(values, 1))[(slice(1, -1),) * values.ndim]


LAYOUTS = [dense, offset, backwards, stepped, transposed, window]
