"""The notebook's experiment. It runs your file as last saved and returns its numbers."""

import matplotlib.pyplot as plt
import numpy as np

from grader.student.experiment import load, needs


@needs("spatial_batchnorm_forward", "spatial_groupnorm_forward")
def who_shares_statistics(G, N=4, C=6):
    """Brighten one channel of one example, and draw how far each output channel moves."""
    layers = load("cs231n.layers")
    x = np.random.RandomState(0).randn(N, C, 8, 8)
    brighter = x.copy()
    brighter[1, 2] += 3
    gamma, beta = np.ones((1, C, 1, 1)), np.zeros((1, C, 1, 1))

    def batch_norm(x):
        return layers.spatial_batchnorm_forward(x, gamma.ravel(), beta.ravel(), {"mode": "train"})

    def group_norm(x):
        return layers.spatial_groupnorm_forward(x, gamma, beta, G, {})

    norms = {"Spatial batch norm": batch_norm, f"Group norm, G = {G}": group_norm}
    moved = {
        name: np.abs(norm(brighter)[0] - norm(x)[0]).reshape(N, C, -1).mean(axis=2)
        for name, norm in norms.items()
    }
    figure, axes = plt.subplots(1, 2, figsize=(10, 3.2), layout="constrained")
    for ax, (name, change) in zip(axes, moved.items(), strict=True):
        image = ax.imshow(change, cmap="Blues", vmin=0, vmax=2)
        ax.plot(2, 1, "x", color="darkorange", markersize=14, markeredgewidth=3)
        ax.set(title=name, xlabel="channel", ylabel="example", xticks=range(C), yticks=range(N))
    figure.colorbar(image, ax=axes, label="mean change of the output")
    plt.show()
    return moved
