"""Gradients measured by nudging each input, to compare with the ones you derive.

Use float64 and small arrays: each element costs two calls of the function.
"""

import numpy as np


def eval_numerical_gradient_array(f, x, df, h=1e-5):
    """The gradient at x of a loss whose gradient with respect to the array f(x) is df.

    x is nudged in place and put back, so f may ignore its argument and read x elsewhere.
    """
    grad = np.zeros_like(x)
    for index in np.ndindex(x.shape):
        value = x[index]
        x[index] = value + h
        above = np.array(f(x))
        x[index] = value - h
        below = np.array(f(x))
        x[index] = value
        grad[index] = np.sum((above - below) * df) / (2 * h)
    return grad


def eval_numerical_gradient(f, x, h=1e-5):
    """The gradient at x of a function f that returns one number."""
    return eval_numerical_gradient_array(f, x, 1.0, h)


def rel_error(a, b):
    """The largest difference, relative to the largest element. Below 1e-6 is a match.

    The floor keeps a gradient that is truly zero, where both sides are rounding noise, from
    looking wrong. The bias just before a batch norm has one.
    """
    return float(np.abs(a - b).max() / max(np.abs(a).max(), np.abs(b).max(), 1e-3))
