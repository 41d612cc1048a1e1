"""Courses on PyTorch and scikit-learn: a slip is shown at its line, with no list of mistakes."""

import sys

import pytest
from courses import Course

from grader.mend import mending
from grader.mend.bench import Bench

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the sandbox is Linux's")
NORM = """\
import torch
from torch import nn
from torch.nn import functional as F


class BatchNorm1d(nn.Module):
    def __init__(self, features, eps=1e-5, momentum=0.1):
        super().__init__()
        self.eps, self.momentum = eps, momentum
        # BEGIN SOLUTION
        self.gamma = nn.Parameter(torch.ones(features))
        self.beta = nn.Parameter(torch.zeros(features))
        self.register_buffer("running_mean", torch.zeros(features))
        self.register_buffer("running_var", torch.ones(features))
        # END SOLUTION

    def forward(self, x):
        # BEGIN SOLUTION
        if self.training:
            mean = x.mean(dim=0)
            var = x.var(dim=0, unbiased=False)
            with torch.no_grad():
                keep = 1 - self.momentum
                self.running_mean = keep * self.running_mean + self.momentum * mean
                self.running_var = keep * self.running_var + self.momentum * x.var(dim=0)
        else:
            mean, var = self.running_mean, self.running_var
        x_hat = (x - mean) / torch.sqrt(var + self.eps)
        return self.gamma * x_hat + self.beta
        # END SOLUTION


def train_step(model, optimiser, x, y):
    # BEGIN SOLUTION
    model.train()
    optimiser.zero_grad()
    logits = model(x)
    loss = F.cross_entropy(logits, y)
    loss.backward()
    optimiser.step()
    return loss
    # END SOLUTION
"""
NORM_CHECKS = '''\
import torch
from torch import nn

from grader import Part, shapes, state

norm = Part("norm", "BatchNorm1d", ["BatchNorm1d"])
step = Part("step", "A training step", ["train_step"], needs=[norm])


def used_norm(code):
    layer = code.BatchNorm1d(5, eps=0.3)
    for values in layer.state_dict().values():
        values.uniform_(1, 2)
    return layer


@norm.check(3)
def train_mode(code, rng):
    """It standardises, and keeps running values."""
    layer, x = used_norm(code), (3 * torch.randn(8, 5) + 4).requires_grad_()
    out = layer(x)
    out.backward(torch.randn(8, 5))
    return {"out": out, "dx": x.grad, **state(layer, "running_mean", "running_var")}


@norm.check(2)
def eval_mode(code, rng):
    """It uses the running values."""
    out = used_norm(code).eval()(torch.randn(8, 5))
    return {"out": out, **shapes(shape=out)}


@norm.check(1)
def at_first(code, rng):
    """It starts as the identity."""
    return {"state": code.BatchNorm1d(5).state_dict()}


@step.check(1)
def three_steps(code, rng):
    """Each step moves the weights by its own gradient."""
    layers = [nn.Linear(6, 8, bias=False), code.BatchNorm1d(8), nn.Tanh(), nn.Linear(8, 4)]
    model = nn.Sequential(nn.Embedding(4, 2), nn.Flatten(), *layers).eval()
    optimiser = torch.optim.Adam(model.parameters(), lr=0.1)
    x, y = torch.randint(4, (16, 3)), torch.randint(4, (16,))
    losses = [code.train_step(model, optimiser, x, y) for _ in range(3)]
    return {"losses": losses, "weights": dict(model.named_parameters())}
'''
CLUSTERS = """\
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler


def cluster(k):
    # BEGIN SOLUTION
    table = pd.read_csv("flowers.csv")
    scaler = StandardScaler()
    scaled = scaler.fit_transform(table)
    model = KMeans(n_clusters=k, n_init=3).fit(scaled)
    centres = scaler.inverse_transform(model.cluster_centers_)
    return pd.DataFrame(centres, columns=table.columns), model.labels_
    # END SOLUTION
"""
CLUSTERS_CHECKS = '''\
from grader import Part, any_order, returned, same_groups

clusters = Part("clusters", "Clusters", ["cluster"])


@clusters.check(1)
def three(code, rng):
    """It finds the three kinds of flower."""
    centres, labels = returned(code.cluster(3), "centres", "labels")
    return {"centres": any_order(centres), "labels": same_groups(labels)}
'''
SCORES = """\
import numpy as np


def scores(x, w):
    return x @ w  # SOLUTION
"""
SCORES_CHECKS = '''\
from grader import Part

scores = Part("scores", "Scores", ["scores"])


@scores.check(1)
def values(code, rng):
    """A small result, from a large input."""
    return {"scores": code.scores(rng.rand(%d, 200), rng.rand(200))}
'''
FLOWERS = "petal,stem\n" + "".join(f"{n % 3 + n / 200},{n % 3 * 40 + n % 7}\n" for n in range(30))


@pytest.fixture(scope="module")
def norm(tmp_path_factory):
    pytest.importorskip("torch")
    course = Course(
        tmp_path_factory.mktemp("torch"), NORM, NORM_CHECKS, ["norm", "step"], ["torch"]
    )
    course.run("build")
    with course.pipeline() as pipeline:
        yield course, pipeline


def test_another_right_way_gets_full_marks(norm):
    course, pipeline = norm
    result = pipeline.grade(course.edited("/ torch.sqrt(", "* torch.rsqrt("))
    assert result["score"] == 20


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("var + self.eps", "var - self.eps"),
        ("x.mean(dim=0)", "x.mean()"),
        ("unbiased=False", "unbiased=True"),
        ("torch.sqrt(var + self.eps)", "(var + self.eps)"),
        ("torch.zeros(features))", "torch.ones(features))"),
        ("optimiser.zero_grad()", "optimiser.zero_grad"),
        ("    loss.backward()\n", ""),
        ("x - mean", "x - mean.detach()"),
    ],
)
def test_a_slip_in_pytorch_is_shown_at_its_line(norm, old, new):
    course, pipeline = norm
    result = pipeline.grade(course.edited(old, new))
    (fault,) = result["faults"]
    assert fault["proved"] and fault["lines"][0] == course.line_of(old)
    assert 15 < result["score"] < 20


def test_heavier_calls_get_fewer_tries(tmp_path, monkeypatch):
    """This one needs only numpy."""
    tried, try_edits = [], Bench.try_edits

    def counting(bench, program, edits, *rest):
        tried[-1] += len(edits)
        return try_edits(bench, program, edits, *rest)

    monkeypatch.setattr(Bench, "try_edits", counting)
    monkeypatch.setattr(mending, "EFFORT", 50_000)
    for rows in (5, 2000):
        course = Course(tmp_path / str(rows), SCORES, SCORES_CHECKS % rows, ["scores"])
        course.run("build")
        tried.append(0)
        with course.pipeline() as pipeline:
            result = pipeline.grade(course.edited("x @ w", "np.sort(x)[:, 3] * w[0] + x[:, 1]"))
        assert result["score"] == 0
    assert tried[0] > 10 * tried[1] > 0


def test_a_scikit_learn_exercise_on_a_data_file(tmp_path):
    pytest.importorskip("sklearn"), pytest.importorskip("pandas")
    imports, given = ["pandas", "sklearn"], {"flowers.csv": FLOWERS}
    course = Course(tmp_path, CLUSTERS, CLUSTERS_CHECKS, ["clusters"], imports, given)
    course.run("build")
    with course.pipeline() as pipeline:
        other = pipeline.grade(course.edited("n_init=3", "n_init=5, random_state=1"))
        (fault,) = pipeline.grade(course.edited("fit(scaled)", "fit(table)"))["faults"]
    assert other["score"] == 10
    assert fault["proved"] and fault["lines"][0] == course.line_of("fit(scaled)")
