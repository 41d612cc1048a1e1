"""The notebook's experiments. Each runs your files as last saved and returns its numbers."""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np

from grader.student.experiment import load, needs

ALPHABET = ".abcdefghijklmnopqrstuvwxyz"  # the dot stands before and after a word
CONTEXT = 3
NET_PARTS = ("tanh", "norm_forward", "norm_backward", "model")
NORMS = {"no norm": False, "batch norm": True}


def examples():
    """For each character of each word: the few before it, and itself."""
    words = Path(__file__).with_name("words.txt").read_text().split()
    coded = [[ALPHABET.index(c) for c in "." * CONTEXT + word + "."] for word in words]
    rows = np.array([w[i : i + CONTEXT + 1] for w in coded for i in range(len(w) - CONTEXT)])
    return rows[:, :-1], rows[:, -1]


def new_net(normed, gain, depth):
    """Your net, from the same random numbers each time, its hidden weights times `gain`."""
    model = load("charnet.model")
    from .layers import BatchNorm1d, Linear, Tanh

    np.random.seed(0)
    norm = BatchNorm1d if normed else None
    net = model.CharNet(len(ALPHABET), CONTEXT, 8, [48] * depth, norm, Tanh)
    for layer in [layer for layer in net.layers if isinstance(layer, Linear)][:-1]:
        layer.weight *= gain
    return net


def around_each_tanh(net):
    """For each Tanh, over all the data: what enters it, and the gradient of the loss there."""
    from .layers import Tanh, cross_entropy

    h, y = examples()
    entering, gradients = [], []
    for layer in net.layers:
        if isinstance(layer, Tanh):
            entering.append(h.copy())
        h = layer(h)
    _, dh = cross_entropy(h, y)
    for layer in net.layers[::-1]:
        dh = layer.backward(dh)
        if isinstance(layer, Tanh):
            gradients.insert(0, dh.copy())
    return entering, gradients


def side_by_side():
    _, axes = plt.subplots(1, 2, figsize=(11, 3.6), layout="constrained", sharey=True)
    return zip(axes, NORMS.items(), strict=True)


@needs(*NET_PARTS)
def saturation(gain, depth):
    """Returns, for each net and layer, the share of outputs beyond 0.97 either way."""
    shares = {}
    for ax, (name, normed) in side_by_side():
        outputs = np.tanh(around_each_tanh(new_net(normed, gain, depth))[0])
        shares[name] = (np.abs(outputs) > 0.97).mean(axis=(1, 2)).tolist()
        for n, (out, share) in enumerate(zip(outputs, shares[name], strict=True), 1):
            label = f"layer {n}: {share:.0%} saturated"
            ax.hist(out.ravel(), 50, (-1, 1), density=True, histtype="step", label=label)
        ax.set(title=f"Outputs of tanh, {name}", xlabel="output", ylabel="density")
        ax.legend(fontsize="small", loc="upper center")
    plt.show()
    return shares


@needs(*NET_PARTS)
def gradient_flow(gains, depth):
    """Returns, for each net and gain, the deviation of the gradient at each tanh's input."""
    flow = {name: {} for name in NORMS}
    for ax, (name, normed) in side_by_side():
        for gain, style in zip(gains, ["o-", "s--", "^:"] * len(gains), strict=False):
            gradients = around_each_tanh(new_net(normed, gain, depth))[1]
            flow[name][gain] = [gradient.std() for gradient in gradients]
            ax.semilogy(range(1, depth + 1), flow[name][gain], style, label=f"gain {gain:g}")
        ax.set(title=f"Gradient at the input of tanh, {name}", xlabel="layer", ylabel="deviation")
        ax.legend(fontsize="small")
    plt.show()
    return flow


@needs(*NET_PARTS, "health")
def health_report(gain, depth):
    reports = {}
    for name, normed in NORMS.items():
        entering, _ = around_each_tanh(new_net(normed, gain, depth))
        reports[name] = [*map(load("charnet.diagnostics").health, entering)]
        for n, report in enumerate(reports[name], 1):
            numbers = "deviation {deviation:5.2f}, slope {slope:.2f}".format(**report)
            print(f"{name:>10}, layer {n}: {numbers}  {', '.join(report['warnings'])}")
    return reports


def train(net, steps, batch_size=32, rate=0.2):
    X, y = examples()
    losses = []
    for rows in np.random.RandomState(0).randint(len(y), size=(steps, batch_size)):
        losses.append(net.loss(X[rows], y[rows]))
        for layer in net.layers:
            for name in layer.learned:
                setattr(layer, name, getattr(layer, name) - rate * getattr(layer, f"d{name}"))
    net.set_training(False)
    return losses


def sample(net, rng):
    """A word, drawn one character at a time: each step is a batch of one."""
    coded = [0] * CONTEXT
    while len(coded) == CONTEXT or (coded[-1] and len(coded) < 20):
        logits = net(np.array([coded[-CONTEXT:]])).ravel()
        coded.append(np.argmax(logits + rng.gumbel(size=len(logits))))  # a draw from the softmax
    return "".join(ALPHABET[c] for c in coded).strip(".")


@needs(*NET_PARTS)
def training(gain, depth, steps):
    """Returns each net's loss, averaged over stretches of 25 steps."""
    curves, rng = {}, np.random.RandomState(0)
    _, ax = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for name, normed in NORMS.items():
        net = new_net(normed, gain, depth)
        losses = train(net, steps)
        curves[name] = [np.mean(losses[at : at + 25]) for at in range(0, steps, 25)]
        ax.plot(range(0, steps, 25), curves[name], label=name)
        print(f"{name:>10}:", *(sample(net, rng) for _ in range(10)))
    ax.set(title="Training loss", xlabel="step", ylabel="cross-entropy")
    ax.legend()
    plt.show()
    return curves


@needs(*NET_PARTS, "reestimate")
def reestimation(momentum, batch_size, steps):
    """Returns the loss over all the data in eval mode, at three moments."""
    net = new_net(True, 1, 3)
    from .diagnostics import reestimate  # now, so that it knows the classes of this net

    for layer in net.layers:
        layer.momentum = momentum
    train(net, steps, batch_size, rate=0.1)
    X, y = examples()
    losses = {"after training": net.loss(X, y)}
    losses["after that pass in eval mode"] = net.loss(X, y)
    reestimate(net.layers, X)
    losses["after reestimate"] = net.loss(X, y)
    for moment, loss in losses.items():
        print(f"loss {loss:.3f} {moment}")
    return losses
