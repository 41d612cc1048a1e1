"""The notebook's experiments. Each runs your files as last saved and returns its numbers."""

import timeit
from functools import partial

import numpy as np

from grader.student.experiment import load, needs

from . import plots
from .data_utils import SIDE, make_digits
from .gradient_check import eval_numerical_gradient_array, rel_error
from .solver import Solver

NAMES = {None: "no norm", "batchnorm": "batch norm", "layernorm": "layer norm"}
NET_PARTS = ("batchnorm_forward", "batchnorm_backward", "fc_plain", "fc_batchnorm")
LAYERNORM_PARTS = ("layernorm_forward", "layernorm_backward", "fc_layernorm")


def net_maker():
    """A function that builds your net, from the same random numbers each time."""
    net = load("cs231n.classifiers.fc_net").FullyConnectedNet

    def make(norm, weight_scale=0.02, depth=5, width=50, outputs=10):
        np.random.seed(0)
        shape = [width] * depth, SIDE * SIDE, outputs
        return net(*shape, normalization=norm, weight_scale=weight_scale)

    return make


def show_data():
    data = make_digits()
    plots.pictures(data["X_train"][:12].reshape(-1, SIDE, SIDE), data["y_train"][:12])


@needs("batchnorm_forward")
def before_and_after(gamma, beta):
    rng, D = np.random.RandomState(0), len(gamma)
    x = rng.randn(1000, D) * np.linspace(6, 1, D) + np.linspace(-10, 20, D)
    forward = load("cs231n.layers").batchnorm_forward
    out, _ = forward(x.copy(), np.array(gamma, float), np.array(beta, float), {"mode": "train"})
    plots.histograms({"x": x, "out": out})
    return out


@needs("batchnorm_forward", "batchnorm_backward")
def gradient_errors(N, D, eps):
    layers, rng = load("cs231n.layers"), np.random.RandomState(0)
    inputs = {"x": 3 * rng.randn(N, D) + 5, "gamma": rng.randn(D), "beta": rng.randn(D)}
    dout = rng.randn(N, D)

    def forward():
        copies = [array.copy() for array in inputs.values()]
        return layers.batchnorm_forward(*copies, {"mode": "train", "eps": eps})

    errors, derived = {}, layers.batchnorm_backward(dout.copy(), forward()[1])
    for (name, array), yours in zip(inputs.items(), derived, strict=True):
        measured = eval_numerical_gradient_array(lambda _: forward()[0], array, dout)
        errors[name] = rel_error(yours, measured)
        print(f"d{name}: relative error {errors[name]:.1e}")
    return errors


@needs("batchnorm_forward", "batchnorm_backward", "batchnorm_backward_alt")
def time_backward(N, D):
    layers, seconds = load("cs231n.layers"), {}
    x, dout = np.random.RandomState(0).randn(2, N, D)
    _, cache = layers.batchnorm_forward(x, np.ones(D), np.zeros(D), {"mode": "train"})
    for name in ("batchnorm_backward", "batchnorm_backward_alt"):
        call = partial(getattr(layers, name), dout, cache)
        seconds[name] = min(timeit.repeat(call, number=1, repeat=200))
        print(f"{name}: {seconds[name] * 1e6:.0f} microseconds, the best of 200 calls")
    return seconds


@needs(*NET_PARTS)
def deep_net(depth, weight_scale, epochs):
    make, data = net_maker(), make_digits()
    runs = {
        NAMES[norm]: Solver(make(norm, weight_scale, depth), data).train(epochs)
        for norm in (None, "batchnorm")
    }
    plots.training(runs)
    return runs


@needs(*NET_PARTS)
def spread_by_layer(depth, weight_scales):
    make, data = net_maker(), make_digits()
    X, y = data["X_train"][:200], data["y_train"][:200]
    spreads = {}
    for norm, shift in ((None, "b"), ("batchnorm", "beta")):
        for scale in weight_scales:
            net = make(norm, scale, depth)
            _, grads = net.loss(X, y)
            spreads[NAMES[norm], scale] = {
                "activations": [activations(make, net, X, y, k).std() for k in range(1, depth + 1)],
                "gradients": [grads[f"{shift}{k}"].std() for k in range(1, depth + 1)],
            }
    plots.spreads(spreads)
    return spreads


def activations(make, net, X, y, layer):
    """What a hidden layer puts out: the scores of a shorter net that ends in the identity."""
    width = net.params[f"W{layer}"].shape[1]
    short = make(net.normalization, depth=layer, width=width, outputs=width)
    for name in short.params.keys() - {f"W{layer + 1}", f"b{layer + 1}"}:
        short.params[name] = net.params[name]
    short.params[f"W{layer + 1}"] = np.eye(width)
    for bn_param in short.bn_params:
        bn_param["momentum"] = 0  # so that test mode uses the statistics of this very batch
    short.loss(X, y)
    return short.loss(X)


@needs(*NET_PARTS)
def weight_scales(scales, epochs):
    make, data = net_maker(), make_digits()
    runs = {
        NAMES[norm]: {scale: Solver(make(norm, scale), data).train(epochs) for scale in scales}
        for norm in (None, "batchnorm")
    }
    plots.sweep(runs)
    return runs


@needs(*NET_PARTS)
def momentum(momenta, steps):
    make, data, traces = net_maker(), make_digits(), {}
    for value in momenta:
        net = make("batchnorm")
        for bn_param in net.bn_params:
            bn_param["momentum"] = value
        solver = Solver(net, data)
        trace = traces[value] = {"running": [], "true": [], "accuracy": {}}
        for step in range(1, steps + 1):
            solver.step()
            trace["running"].append(net.bn_params[0]["running_var"].flat[0])
            trace["true"].append((data["X_train"] @ net.params["W1"][:, 0]).var())
            if step % 10 == 0:
                trace["accuracy"][step] = solver.accuracy("val")
    plots.running(traces)
    return traces


@needs(*NET_PARTS)
def batchnorm_batch_sizes(sizes, epochs):
    return _batch_sizes("batchnorm", sizes, epochs)


@needs("fc_plain", *LAYERNORM_PARTS)
def layernorm_batch_sizes(sizes, epochs):
    return _batch_sizes("layernorm", sizes, epochs)


def _batch_sizes(norm, sizes, epochs):
    make, data = net_maker(), make_digits()
    runs = {
        f"batches of {size}": Solver(make(norm), data, size, 1e-3 * (size / 50) ** 0.5)
        for size in sizes
    }
    for solver in runs.values():
        solver.train(epochs)
    plots.accuracies(runs, NAMES[norm])
    return runs
