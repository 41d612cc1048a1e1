"""Normalisation layers for images, each as a forward and a backward function.

x has shape (N, C, H, W): examples, channels, height and width. Any two may be equal or
differ. A forward function returns its output and a cache, which is yours to design: it is
handed, untouched, to your own backward function. You may use numpy and the standard library.

Every variance is the biased one, and eps is added to it inside the square root.
"""

import numpy as np


def spatial_batchnorm_forward(x, gamma, beta, bn_param):
    """Batch norm for images: standardise each channel, then scale by gamma and shift by beta.

    In train mode a channel is standardised with its mean and variance over all examples and
    all positions. Each call also moves the running mean and running variance towards those:
    each keeps the share `momentum` of its old value, and the rest comes from the batch.

    Test mode standardises with the running values instead, and leaves them as they are.

    Inputs:
    - x: shape (N, C, H, W)
    - gamma, beta: shape (C,)
    - bn_param: a dict with
      - mode: "train" or "test"
      - eps, momentum: optional, 1e-5 and 0.9 by default; other values are graded too
      - running_mean, running_var: shape (C,); zeros until a call stores them here

    Returns:
    - out: shape (N, C, H, W)
    - cache: whatever your backward pass needs (train mode only)
    """
    out, cache = None, None
    # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    N, C, H, W = x.shape
    eps, momentum = bn_param.get("eps", 1e-5), bn_param.get("momentum", 0.9)
    old_mean = bn_param.get("running_mean", np.zeros(C))
    old_var = bn_param.get("running_var", np.zeros(C))

    axes = (0, 2, 3)
    if bn_param["mode"] == "train":
        mean = x.mean(axis=axes, keepdims=True)
        var = x.var(axis=axes, keepdims=True)
        new_mean, new_var = mean.ravel(), var.ravel()
        bn_param["running_mean"] = momentum * old_mean + (1 - momentum) * new_mean
        bn_param["running_var"] = momentum * old_var + (1 - momentum) * new_var
    else:
        mean, var = old_mean.reshape(C, 1, 1), old_var.reshape(C, 1, 1)

    std = np.sqrt(var + eps)
    x_hat = (x - mean) / std
    scale, shift = gamma.reshape(C, 1, 1), beta.reshape(C, 1, 1)
    out = scale * x_hat + shift
    cache = (x, x_hat, std, scale, axes)
    # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    return out, cache


def spatial_batchnorm_backward(dout, cache):
    """The backward pass in train mode, for whichever eps the forward pass was given.

    Inputs:
    - dout: the gradient of the loss with respect to out, shape (N, C, H, W)
    - cache: from your spatial_batchnorm_forward

    Returns:
    - dx: shape (N, C, H, W)
    - dgamma, dbeta: shape (C,)
    """
    dx, dgamma, dbeta = None, None, None
    # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    x, x_hat, std, scale, axes = cache
    dbeta = dout.sum(axis=(0, 2, 3))
    dgamma = (dout * x_hat).sum(axis=(0, 2, 3))

    dx_hat = dout * scale
    count = x.size / std.size
    via_mean = dx_hat.sum(axis=axes, keepdims=True) / count
    via_var = x_hat * (dx_hat * x_hat).sum(axis=axes, keepdims=True) / count
    dx = (dx_hat - via_mean - via_var) / std
    # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    return dx, dgamma, dbeta


def spatial_groupnorm_forward(x, gamma, beta, G, gn_param):
    """Group norm: standardise each group of each example, then scale and shift each channel.

    The channels are split into G groups of neighbours: the first C / G channels are the first
    group, and so on. A group of one example is standardised with its own mean and variance,
    over its channels and all positions. There are no running values and no modes.

    Inputs:
    - x: shape (N, C, H, W); N may be 1
    - gamma, beta: shape (1, C, 1, 1). Code that takes only (C,) is accepted too.
    - G: the number of groups; any divisor of C, 1 and C included
    - gn_param: a dict that may hold eps, 1e-5 by default; other values are graded too

    Returns:
    - out: shape (N, C, H, W)
    - cache: whatever your backward pass needs
    """
    eps = gn_param.get("eps", 1e-5)

    out, cache = None, None
    # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    N, C, H, W = x.shape
    groups = x.reshape(N, G, C // G, H, W)
    axes = (2, 3, 4)
    mean = groups.mean(axis=axes, keepdims=True)
    var = groups.var(axis=axes, keepdims=True)

    std = np.sqrt(var + eps)
    x_hat = (groups - mean) / std
    scale, shift = gamma.reshape(C, 1, 1), beta.reshape(C, 1, 1)
    out = scale * x_hat.reshape(x.shape) + shift
    cache = (x, x_hat, std, scale, axes)
    # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    return out, cache


def spatial_groupnorm_backward(dout, cache):
    """The backward pass of group norm, for whichever G and eps the forward pass was given.

    Inputs:
    - dout: the gradient of the loss with respect to out, shape (N, C, H, W)
    - cache: from your spatial_groupnorm_forward

    Returns:
    - dx: shape (N, C, H, W)
    - dgamma, dbeta: shape (1, C, 1, 1) or (C,)
    """
    dx, dgamma, dbeta = None, None, None
    # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    x, x_hat, std, scale, axes = cache
    dbeta = dout.sum(axis=(0, 2, 3), keepdims=True)
    dgamma = (dout * x_hat.reshape(x.shape)).sum(axis=(0, 2, 3), keepdims=True)

    dx_hat = (dout * scale).reshape(x_hat.shape)
    count = x.size / std.size
    via_mean = dx_hat.sum(axis=axes, keepdims=True) / count
    via_var = x_hat * (dx_hat * x_hat).sum(axis=axes, keepdims=True) / count
    dx = ((dx_hat - via_mean - via_var) / std).reshape(x.shape)
    # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    return dx, dgamma, dbeta


# The functions below are from the batch-norm assignment, and are not graded again. If you call
# one, replace it with your own. `grader check` runs yours; when you are graded, a check that
# fails over yours is tried again over right ones, so an old mistake costs nothing here.


def batchnorm_forward(x, gamma, beta, bn_param):
    # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    if bn_param["mode"] == "train":
        mean, var = x.mean(axis=0), x.var(axis=0)
        momentum = bn_param.get("momentum", 0.9)
        for name, new in (("running_mean", mean), ("running_var", var)):
            bn_param[name] = momentum * bn_param.get(name, 0) + (1 - momentum) * new
    else:
        mean, var = bn_param.get("running_mean", 0), bn_param.get("running_var", 0)
    std = np.sqrt(var + bn_param.get("eps", 1e-5))
    x_hat = (x - mean) / std
    return gamma * x_hat + beta, (x_hat, std, gamma, 0)
    # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    raise NotImplementedError("You call `batchnorm_forward`: copy yours into layers.py.")


def batchnorm_backward(dout, cache):
    # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    x_hat, std, gamma, axis = cache  # the axis lets this serve layer norm too
    dx_hat = dout * gamma
    via_mean, lean = (a.mean(axis, keepdims=True) for a in (dx_hat, dx_hat * x_hat))
    return (dx_hat - via_mean - x_hat * lean) / std, (dout * x_hat).sum(0), dout.sum(0)
    # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    raise NotImplementedError("You call `batchnorm_backward`: copy yours into layers.py.")


def batchnorm_backward_alt(dout, cache):
    # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    return batchnorm_backward(dout, cache)
    # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    raise NotImplementedError("You call `batchnorm_backward_alt`: copy yours into layers.py.")


def layernorm_forward(x, gamma, beta, ln_param):
    # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    std = np.sqrt(x.var(axis=1, keepdims=True) + ln_param.get("eps", 1e-5))
    x_hat = (x - x.mean(axis=1, keepdims=True)) / std
    return gamma * x_hat + beta, (x_hat, std, gamma, 1)
    # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    raise NotImplementedError("You call `layernorm_forward`: copy yours into layers.py.")


def layernorm_backward(dout, cache):
    # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    return batchnorm_backward(dout, cache)
    # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
    raise NotImplementedError("You call `layernorm_backward`: copy yours into layers.py.")
