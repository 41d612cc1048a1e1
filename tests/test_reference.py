"""The reference is right, by checks that share nothing with the grader's."""

import numpy as np
import pytest
from support import ASSIGNMENT, solution

from grader.sandbox.loader import Code, Loader

CODE = Code(Loader(solution(), ["numpy"]), ASSIGNMENT.homes)
NORMS = [
    ("batchnorm_forward", "batchnorm_backward"),
    ("batchnorm_forward", "batchnorm_backward_alt"),
    ("layernorm_forward", "layernorm_backward"),
]


def numeric_gradient(function, array, step=1e-6):
    gradient = np.zeros_like(array)
    for index in np.ndindex(array.shape):
        value = array[index]
        array[index] = value + step
        above = function()
        array[index] = value - step
        gradient[index] = (above - function()) / (2 * step)
        array[index] = value
    return gradient


def arrays():
    rng = np.random.RandomState(0)
    return 3 * rng.randn(7, 4) + 5, rng.randn(4), rng.randn(4), rng.randn(7, 4)


@pytest.mark.parametrize("eps", [1e-5, 0.3])
@pytest.mark.parametrize(("forward", "backward"), NORMS)
def test_layers_against_numeric_gradients(forward, backward, eps):
    *inputs, dout = arrays()

    def run():
        return getattr(CODE, forward)(*inputs, {"mode": "train", "eps": eps})

    for array, gradient in zip(inputs, getattr(CODE, backward)(dout, run()[1]), strict=True):
        expected = numeric_gradient(lambda: (run()[0] * dout).sum(), array)
        np.testing.assert_allclose(gradient, expected, atol=1e-7)


@pytest.mark.parametrize("keep", [1, 0.7])
@pytest.mark.parametrize("norm", [None, "batchnorm", "layernorm"])
def test_net_against_numeric_gradients(norm, keep):
    np.random.seed(1)
    net = CODE.FullyConnectedNet([6, 5], 4, 3, keep, norm, 0.5, 0.5, np.float64, seed=2)
    for value in net.params.values():
        value += 0.1 * np.random.randn(*value.shape)
    X, y = np.random.randn(7, 4), np.random.randint(3, size=7)
    grads = net.loss(X, y)[1]
    for name, value in net.params.items():
        expected = numeric_gradient(lambda: net.loss(X, y)[0], value)
        np.testing.assert_allclose(grads[name], expected, atol=1e-7)


@pytest.mark.parametrize(("forward", "backward"), NORMS)
def test_against_pytorch(forward, backward):
    torch = pytest.importorskip("torch")
    x, gamma, beta, dout = arrays()
    is_batch = forward == "batchnorm_forward"
    layer = torch.nn.BatchNorm1d(4, 0.3, momentum=0.4) if is_batch else torch.nn.LayerNorm(4, 0.3)
    layer = layer.double()
    layer.weight.data, layer.bias.data = torch.tensor(gamma), torch.tensor(beta)
    theirs = torch.tensor(x, requires_grad=True)
    if is_batch:
        layer.running_var.zero_()
    their_out = layer(theirs)
    their_out.backward(torch.tensor(dout))

    param = {"mode": "train", "eps": 0.3, "momentum": 0.6}
    out, cache = getattr(CODE, forward)(x, gamma, beta, param)
    ours = [out, *getattr(CODE, backward)(dout, cache)]
    expected = [their_out.detach(), theirs.grad, layer.weight.grad, layer.bias.grad]
    if is_batch:
        layer.running_var *= 6 / 7  # PyTorch stores the unbiased variance
        ours += [param["running_mean"], param["running_var"]]
        ours += [CODE.batchnorm_forward(x, gamma, beta, {**param, "mode": "test"})[0]]
        expected += [layer.running_mean, layer.running_var, layer.eval()(theirs).detach()]
    for mine, other in zip(ours, expected, strict=True):
        np.testing.assert_allclose(mine, other.numpy(), atol=1e-10)
