"""Draws what experiments.py measures."""

from contextlib import contextmanager

import numpy as np


@contextmanager
def panels(count, height=3.4, **options):
    """A row of axes, shown at the end with a legend on the first."""
    import matplotlib.pyplot as plt

    _, axes = plt.subplots(1, count, figsize=(11, height), layout="constrained", **options)
    yield axes
    if axes[0].get_legend_handles_labels()[1]:
        axes[0].legend(fontsize="small")
    plt.show()


def pictures(images, labels):
    with panels(len(images), height=1.3) as axes:
        for ax, image, label in zip(axes, images, labels, strict=True):
            ax.imshow(image, cmap="gray_r")
            ax.set(title=str(label), xticks=[], yticks=[])


def histograms(arrays):
    with panels(len(arrays)) as axes:
        for ax, (name, array) in zip(axes, arrays.items(), strict=True):
            for j, feature in enumerate(array.T):
                ax.hist(feature, bins=40, density=True, alpha=0.6, label=f"feature {j}")
            ax.set(title=name, xlabel="value", ylabel="density")


def training(runs):
    with panels(3) as (loss, train, val):
        for name, solver in runs.items():
            loss.plot(solver.loss_history, linewidth=1, label=name)
        loss.set(title="Training loss", xlabel="step")
        _by_epoch(runs, train, val, "")


def accuracies(runs, name):
    with panels(2) as (train, val):
        _by_epoch(runs, train, val, f", {name}")


def _by_epoch(runs, train, val, suffix):
    for name, solver in runs.items():
        train.plot(solver.train_acc_history, ".-", label=name)
        val.plot(solver.val_acc_history, ".-")
    train.set(title=f"Training accuracy{suffix}", xlabel="epoch", ylim=(0, 1))
    val.set(title=f"Validation accuracy{suffix}", xlabel="epoch", ylim=(0, 1))


def spreads(by_net):
    scales = sorted({scale for _, scale in by_net})
    with panels(2, height=4) as axes:
        for ax, what in zip(axes, ("activations", "gradients"), strict=True):
            for (name, scale), spread in by_net.items():
                style = f"C{scales.index(scale)}" + ("x--" if name == "no norm" else ".-")
                layers = np.arange(1, len(spread[what]) + 1)
                ax.semilogy(layers, spread[what], style, label=f"{name}, scale {scale:g}")
            ax.set(title=f"Deviation of the {what}", xlabel="hidden layer", xticks=layers)


def sweep(runs):
    with panels(2) as (accuracy, loss):
        for name, by_scale in runs.items():
            scales, solvers = list(by_scale), by_scale.values()
            accuracy.semilogx(scales, [max(s.val_acc_history) for s in solvers], "o-", label=name)
            loss.loglog(scales, [np.mean(s.loss_history[-40:]) for s in solvers], "o-")
        accuracy.set(title="Best validation accuracy", xlabel="initial weight scale", ylim=(0, 1))
        loss.set(title="Final training loss", xlabel="initial weight scale")


def running(traces):
    with panels(2) as (variance, accuracy):
        for momentum, trace in traces.items():
            variance.plot(trace["running"], linewidth=1.2, label=f"momentum {momentum:g}")
            accuracy.plot(list(trace["accuracy"]), list(trace["accuracy"].values()), ".-")
        variance.plot(trace["true"], "k--", label="over all the training data")
        variance.set(title="Running variance of one first-layer feature", xlabel="step")
        accuracy.set(title="Validation accuracy, in test mode", xlabel="step", ylim=(0, 1))
