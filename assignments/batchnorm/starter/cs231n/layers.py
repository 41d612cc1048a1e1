"""The layers of a network, each as a forward and a backward function.

A forward function returns its output and a cache. The cache is yours to design: it is
handed, untouched, to your own backward function. Fill in the marked regions; the layers
below them are given. You may use numpy and the standard library.

In every function, N is the number of examples and D the number of features. They may be
equal. Results must have the shapes stated, (D,) and not (1, D). A forward function's
output has the dtype of its inputs, which is float32 or float64.

Leave your arguments and the cache as they are: `x -= mean` would change the caller's array.
That costs a point in each function that does it. Only the running values in bn_param are
yours to update. Work each backward pass out on paper: numeric gradients earn nothing.
"""

import numpy as np


def batchnorm_forward(x, gamma, beta, bn_param):
    """Batch normalisation: standardise each feature, then scale by gamma and shift by beta.

    In train mode a feature is standardised with its mean and variance over the batch. The
    variance is the biased one (divided by N), and eps is added to it inside the square
    root. The result must stay accurate when the mean is far from zero, such as 1e9.

    Train mode also moves the running mean and running variance towards those of the batch:
    each keeps the share `momentum` of its old value, and the rest comes from the batch.
    The running variance is a plain variance, without eps.

    Test mode standardises with the running values instead, adding eps in the same way. It
    scales and shifts as train mode does, and leaves the running values as they are.

    Inputs:
    - x: shape (N, D)
    - gamma, beta: shape (D,)
    - bn_param: a dict with
      - mode: "train" or "test"
      - eps, momentum: optional; values other than the defaults are graded too
      - running_mean, running_var: shape (D,); zeros until a call stores them

    Returns:
    - out: shape (N, D)
    - cache: whatever your backward passes need (train mode only)
    """
    mode = bn_param["mode"]
    eps = bn_param.get("eps", 1e-5)
    momentum = bn_param.get("momentum", 0.9)

    N, D = x.shape
    running_mean = bn_param.get("running_mean", np.zeros(D, dtype=x.dtype))
    running_var = bn_param.get("running_var", np.zeros(D, dtype=x.dtype))

    out, cache = None, None
    if mode == "train":
        # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

        pass

        # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    elif mode == "test":
        # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

        pass

        # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    else:
        raise ValueError(f"mode must be 'train' or 'test', not {mode!r}")

    bn_param["running_mean"] = running_mean
    bn_param["running_var"] = running_var
    return out, cache


def batchnorm_backward(dout, cache):
    """The backward pass of batch normalisation in train mode, node by node.

    Draw the forward pass as a graph of small steps and carry the gradient back through
    each. It must be right for whichever eps the forward pass was given.

    Inputs:
    - dout: the gradient of the loss with respect to out, shape (N, D)
    - cache: from your batchnorm_forward

    Returns:
    - dx: shape (N, D)
    - dgamma, dbeta: shape (D,)
    """
    dx, dgamma, dbeta = None, None, None
    # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

    pass

    # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    return dx, dgamma, dbeta


def batchnorm_backward_alt(dout, cache):
    """The same gradients as batchnorm_backward, from a formula simplified on paper.

    It takes the same cache and returns the same three arrays.

    Once it is right, the speedup part counts its work: how many passes numpy makes over an
    (N, D) array. One elementwise operation or one sum is one pass, a matrix product counts
    by its multiplications, and work on (D,) vectors is nearly free. Prints and asserts are
    free, and the clock decides nothing. It earns the points with fewer than 16 passes (at
    most 10 if it still multiplies by the 0.5 and 2 that cancel on paper); or with fewer
    than 19, if that is 1.2 times fewer than your batchnorm_backward. Calling or copying a
    node-by-node backward earns none, nor does a Python loop over rows or elements.
    """
    dx, dgamma, dbeta = None, None, None
    # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

    pass

    # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    return dx, dgamma, dbeta


def layernorm_forward(x, gamma, beta, ln_param):
    """Layer normalisation: standardise each example, then scale by gamma and shift by beta.

    An example is standardised with its own mean and biased variance over the D features,
    with eps inside the square root. There are no running values and no modes. The result
    must stay accurate when the mean is far from zero, such as 1e9.

    Inputs:
    - x: shape (N, D)
    - gamma, beta: shape (D,), one value a feature as in batch normalisation
    - ln_param: a dict that may hold eps; values other than the default are graded too

    Returns:
    - out: shape (N, D)
    - cache: whatever your backward pass needs
    """
    eps = ln_param.get("eps", 1e-5)

    out, cache = None, None
    # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

    pass

    # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    return out, cache


def layernorm_backward(dout, cache):
    """The backward pass of layer normalisation, for whichever eps the forward pass was given.

    Inputs:
    - dout: the gradient of the loss with respect to out, shape (N, D)
    - cache: from your layernorm_forward

    Returns:
    - dx: shape (N, D)
    - dgamma, dbeta: shape (D,)
    """
    dx, dgamma, dbeta = None, None, None
    # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

    pass

    # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    return dx, dgamma, dbeta


# The layers below are given.


def affine_forward(x, w, b):
    """Flatten each example of x to D values and apply w, (D, M), and b, (M,).

    Returns (out, cache), with out of shape (N, M).
    """
    return x.reshape(len(x), -1) @ w + b, (x, w, b)


def affine_backward(dout, cache):
    """Returns (dx, dw, db), shaped like x, w and b."""
    x, w, _ = cache
    return (dout @ w.T).reshape(x.shape), x.reshape(len(x), -1).T @ dout, dout.sum(axis=0)


def relu_forward(x):
    """Returns (out, cache)."""
    return np.maximum(x, 0), x


def relu_backward(dout, cache):
    """Returns dx."""
    return dout * (cache > 0)


def dropout_forward(x, dropout_param):
    """Inverted dropout. Returns (out, cache).

    dropout_param holds mode ("train" or "test"), p (the chance to keep a value) and
    optionally a seed, which makes the mask repeat.
    """
    if "seed" in dropout_param:
        np.random.seed(dropout_param["seed"])
    if dropout_param["mode"] == "test":
        return x, (dropout_param, None)
    keep = dropout_param["p"]
    mask = ((np.random.rand(*x.shape) < keep) / keep).astype(x.dtype)
    return x * mask, (dropout_param, mask)


def dropout_backward(dout, cache):
    """Returns dx."""
    _, mask = cache
    return dout if mask is None else dout * mask


def softmax_loss(x, y):
    """The mean cross-entropy of scores x, (N, C), for labels y, (N,). Returns (loss, dx)."""
    rows = np.arange(len(x))
    shifted = x - x.max(axis=1, keepdims=True)
    log_probs = shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))
    dx = np.exp(log_probs)
    dx[rows, y] -= 1
    return -log_probs[rows, y].sum() / len(x), dx / len(x)
