"""The workload that peers' users run today: the course notebook's checks, at its sizes.

Gradients are compared with numeric ones element by element, so a net's loss is called about
10,500 times.
"""

from functools import partial

import numpy as np
from cs231n import layers
from cs231n.classifiers.fc_net import FullyConnectedNet

STEP = 1e-5


def numeric_gradient(function, array):
    gradient = np.zeros_like(array)
    for index in np.ndindex(array.shape):
        kept = array[index]
        array[index] = kept + STEP
        above = function()
        array[index] = kept - STEP
        gradient[index] = (above - function()) / (2 * STEP)
        array[index] = kept
    return gradient


def agree(claimed, wanted):
    pairs = zip(claimed, wanted, strict=True)
    assert all(np.allclose(one, other, rtol=1e-3, atol=1e-5) for one, other in pairs)


def activations(rng, weights, rows):
    return np.maximum(rng.randn(rows, 50) @ weights[0], 0) @ weights[1]


def standardises(forward, rows, axis):
    rng = np.random.RandomState(1)
    x = activations(rng, (rng.randn(50, 60), rng.randn(60, 3)), rows)
    for gamma, beta in ((1, 0), (3, 11)):
        out, _ = forward(x, np.full(3, gamma), np.full(3, beta), {"mode": "train"})
        agree((out.mean(axis), out.std(axis)), (beta, gamma))


def settles_in_test_mode():
    rng, param = np.random.RandomState(2), {"mode": "train"}
    weights = rng.randn(50, 60), rng.randn(60, 3)
    for step in range(51):
        param["mode"] = "train" if step < 50 else "test"
        x = activations(rng, weights, 200)
        out, _ = layers.batchnorm_forward(x, np.ones(3), np.zeros(3), param)
    assert np.allclose(out.mean(0), 0, atol=0.3) and np.allclose(out.std(0), 1, atol=0.2)


def layer_gradients(forward, backward):
    rng = np.random.RandomState(3)
    inputs, dout = (5 * rng.randn(4, 5) + 12, rng.randn(5), rng.randn(5)), rng.randn(4, 5)

    def weighted():
        return np.vdot(forward(*inputs, {"mode": "train"})[0], dout)

    numeric = [numeric_gradient(weighted, array) for array in inputs]
    agree(backward(dout, forward(*inputs, {"mode": "train"})[1]), numeric)


def backward_passes_agree():
    rng = np.random.RandomState(4)
    x, dout = rng.randn(2, 100, 500)
    _, cache = layers.batchnorm_forward(x, rng.randn(500), rng.randn(500), {"mode": "train"})
    agree(layers.batchnorm_backward_alt(dout, cache), layers.batchnorm_backward(dout, cache))


def net_gradients(norm):
    np.random.seed(5)
    X, y = np.random.randn(2, 15), np.random.randint(10, size=2)
    claimed, numeric = [], []
    for reg in (0, 3):
        net = FullyConnectedNet([20, 30], 15, 10, 1, norm, reg, 0.05, np.float64)
        grads = net.loss(X, y)[1]
        for name, array in net.params.items():
            claimed.append(grads[name])
            numeric.append(numeric_gradient(lambda net=net: net.loss(X, y)[0], array))
    agree(claimed, numeric)


CHECKS = [
    partial(standardises, layers.batchnorm_forward, 200, 0),
    settles_in_test_mode,
    partial(layer_gradients, layers.batchnorm_forward, layers.batchnorm_backward),
    backward_passes_agree,
    partial(standardises, layers.layernorm_forward, 4, 1),
    partial(layer_gradients, layers.layernorm_forward, layers.layernorm_backward),
    partial(net_gradients, None),
    partial(net_gradients, "batchnorm"),
]
