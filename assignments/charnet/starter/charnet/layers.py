"""Layers as objects. Fill in the marked regions; you may use numpy and the standard library.

`layer(x)` returns the output, and keeps on `self` whatever the backward pass will need.
`layer.backward(dout)` returns dx for the latest call. A layer is called many times, with
batches of any size. All numbers are float64.
"""

import numpy as np


class Layer:
    training = True  # False in eval mode
    learned = ()  # the attributes that training changes; the gradient of `gamma` is `dgamma`


class Tanh(Layer):
    """tanh of each element. Both passes must stay finite for any finite input, such as 1000."""

    def __call__(self, x):
        out = None
        # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

        pass

        # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
        return out

    def backward(self, dout):
        dx = None
        # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

        pass

        # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
        return dx


class BatchNorm1d(Layer):
    """Batch normalisation of (N, features) arrays, in PyTorch's convention."""

    learned = ("gamma", "beta")

    def __init__(self, features, eps=1e-5, momentum=0.1):
        """Create four attributes of shape (features,): gamma and running_var are ones, beta
        and running_mean are zeros. Other code may replace them later, or change `training`,
        `eps` and `momentum`.
        """
        self.eps = eps
        self.momentum = momentum
        self.dgamma = self.dbeta = None
        # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

        pass

        # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

    def __call__(self, x):
        """Standardise each feature of x, scale it by gamma and shift it by beta.

        While `training`, use the batch's mean and its biased variance (divided by N), with
        eps inside the square root. Stay accurate when the mean is far from zero, such as 1e8.
        Then update the running values: each takes the share `momentum` from the batch, and
        keeps the rest of its old value. running_var takes the batch's *unbiased* variance
        (divided by N - 1), without eps. A batch of one has none: raise ValueError, and leave
        the running values as they were.

        In eval mode, use the running values instead, with eps in the same way, and leave
        them as they are. A batch of one is fine.

        Returns an array of the shape of x. The running values keep shape (features,).
        """
        out = None
        # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

        pass

        # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
        return out

    def backward(self, dout):
        """Return dx, and set self.dgamma and self.dbeta, both of shape (features,).

        These are the gradients of the latest call alone, in either mode. The mode does not
        change between a call and its backward pass.
        """
        dx = None
        # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

        pass

        # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
        return dx


# The rest is given.


class Embedding(Layer):
    """Turns (N, context) characters into their vectors, side by side: (N, context * size)."""

    learned = ("weight",)

    def __init__(self, characters, size):
        self.weight = np.random.randn(characters, size)

    def __call__(self, X):
        self.X = X
        return self.weight[X].reshape(len(X), -1)

    def backward(self, dout):
        self.dweight = np.zeros_like(self.weight)
        np.add.at(self.dweight, self.X, dout.reshape(*self.X.shape, -1))


class Linear(Layer):
    def __init__(self, inputs, outputs, bias=True):
        self.weight = np.random.randn(inputs, outputs) / np.sqrt(inputs)
        self.bias = np.zeros(outputs) if bias else None
        self.learned = ("weight", "bias") if bias else ("weight",)

    def __call__(self, x):
        self.x = x
        return x @ self.weight + (0 if self.bias is None else self.bias)

    def backward(self, dout):
        self.dweight, self.dbias = self.x.T @ dout, dout.sum(axis=0)
        return dout @ self.weight.T


def cross_entropy(logits, y):
    """The mean loss of logits, (N, characters), for the right characters y, and its gradient."""
    chosen = np.eye(logits.shape[1])[y]
    log_probs = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)
    return -(chosen * log_probs).sum() / len(y), (np.exp(log_probs) - chosen) / len(y)
