"""A fully connected network of any depth, built from the functions in layers.py.

Leave the arguments as they are: changing hidden_dims, X or y costs points.
"""

import numpy as np

from ..layer_utils import affine_relu_backward, affine_relu_forward
from ..layers import (
    affine_backward,
    affine_forward,
    batchnorm_backward,
    batchnorm_backward_alt,
    batchnorm_forward,
    dropout_backward,
    dropout_forward,
    layernorm_backward,
    layernorm_forward,
    relu_backward,
    relu_forward,
    softmax_loss,
)


class FullyConnectedNet:
    """A classifier with L layers:

        (affine, [norm], ReLU, [dropout]) L - 1 times, then affine and softmax

    The norm is batch norm, layer norm or nothing. Either norm may be used together with
    dropout. The last affine layer gives the scores: no norm, ReLU or dropout follows it.
    """

    def __init__(
        self,
        hidden_dims,
        input_dim=3 * 32 * 32,
        num_classes=10,
        dropout_keep_ratio=1,
        normalization=None,
        reg=0.0,
        weight_scale=1e-2,
        dtype=np.float32,
        seed=None,
    ):
        """Create the parameters in the dict self.params, with layers numbered from 1.

        - W1, W2, ...: shape (inputs, outputs), normal with mean 0 and deviation weight_scale
        - b1, b2, ...: zeros, shape (outputs,)
        - gamma1, beta1, ...: ones and zeros, shape (outputs,); for each hidden layer, and
          only if there is a norm

        Inputs:
        - hidden_dims: the width of each hidden layer; there is at least one
        - dropout_keep_ratio: the chance to keep a value; 1 means no dropout
        - normalization: "batchnorm", "layernorm" or None
        - reg: the strength of the L2 penalty
        - dtype: of every parameter
        - seed: makes the dropout masks repeat, for gradient checks
        """
        self.normalization = normalization
        self.use_dropout = dropout_keep_ratio != 1
        self.reg = reg
        self.num_layers = 1 + len(hidden_dims)
        self.dtype = dtype
        self.params = {}

        # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
        dims = [input_dim, *hidden_dims, num_classes]
        for i in range(1, self.num_layers + 1):
            self.params[f"W{i}"] = weight_scale * np.random.randn(dims[i - 1], dims[i])
            self.params[f"b{i}"] = np.zeros(dims[i])
            if normalization and i < self.num_layers:
                self.params[f"gamma{i}"] = np.ones(dims[i])
                self.params[f"beta{i}"] = np.zeros(dims[i])
        # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****

        # Pass this one dict to every call of dropout_forward.
        self.dropout_param = {}
        if self.use_dropout:
            self.dropout_param = {"mode": "train", "p": dropout_keep_ratio}
            if seed is not None:
                self.dropout_param["seed"] = seed

        # One dict for each hidden layer's norm: self.bn_params[0] is the first layer's.
        self.bn_params = []
        if normalization == "batchnorm":
            self.bn_params = [{"mode": "train"} for _ in hidden_dims]
        if normalization == "layernorm":
            self.bn_params = [{} for _ in hidden_dims]

        for name, value in self.params.items():
            self.params[name] = value.astype(dtype)

    def loss(self, X, y=None):
        """Run the net on X, shape (N, input_dim), with the values now in self.params.

        Without y this is test mode, and it returns the scores, shape (N, num_classes).

        With labels y, shape (N,), this is train mode, and it returns:
        - loss: the softmax loss plus the L2 penalty. The penalty is half of reg times the
          sum of the squared entries of every W, the last one too, and of nothing else.
        - grads: the gradient of that loss for each key of self.params, in the same shape
        """
        X = X.astype(self.dtype)
        mode = "test" if y is None else "train"
        if self.use_dropout:
            self.dropout_param["mode"] = mode
        if self.normalization == "batchnorm":
            for bn_param in self.bn_params:
                bn_param["mode"] = mode

        scores = None
        # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
        params, last = self.params, self.num_layers
        norm_forward, norm_backward = {
            "batchnorm": (batchnorm_forward, batchnorm_backward_alt),
            "layernorm": (layernorm_forward, layernorm_backward),
        }.get(self.normalization, (None, None))

        h, caches = X, {}
        for i in range(1, last):
            h, caches["affine", i] = affine_forward(h, params[f"W{i}"], params[f"b{i}"])
            if norm_forward:
                gamma, beta = params[f"gamma{i}"], params[f"beta{i}"]
                h, caches["norm", i] = norm_forward(h, gamma, beta, self.bn_params[i - 1])
            h, caches["relu", i] = relu_forward(h)
            if self.use_dropout:
                h, caches["dropout", i] = dropout_forward(h, self.dropout_param)
        scores, last_cache = affine_forward(h, params[f"W{last}"], params[f"b{last}"])
        # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
        if mode == "test":
            return scores

        loss, grads = 0.0, {}
        # *****START OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
        loss, dscores = softmax_loss(scores, y)
        dh, grads[f"W{last}"], grads[f"b{last}"] = affine_backward(dscores, last_cache)
        for i in reversed(range(1, last)):
            if self.use_dropout:
                dh = dropout_backward(dh, caches["dropout", i])
            dh = relu_backward(dh, caches["relu", i])
            if norm_backward:
                dh, grads[f"gamma{i}"], grads[f"beta{i}"] = norm_backward(dh, caches["norm", i])
            dh, grads[f"W{i}"], grads[f"b{i}"] = affine_backward(dh, caches["affine", i])

        for name in [f"W{i}" for i in range(1, last + 1)]:
            loss += 0.5 * self.reg * (params[name] ** 2).sum()
            grads[name] += self.reg * params[name]
        # *****END OF YOUR CODE (DO NOT DELETE/MODIFY THIS LINE)*****
        return loss, grads
