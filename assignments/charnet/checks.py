"""The checks. Each calls your code and returns what it saw; none holds an answer."""

import numpy as np

from grader import Part, gradients, premise, shapes, state, within

FEATURES = 5
LARGE_EPS = 0.3
RUNNING = ("running_mean", "running_var")


def output(layer, x):
    out = layer(x.copy())
    if out is None:
        raise NotImplementedError("The call still returns None.")
    return np.array(out)


def layer_gradients(layer, inputs, dout, rng, of=None):
    """Observe a layer's backward pass. `inputs` are x, then any attributes that it learns."""
    _, *learned = inputs

    def forward(x, *values):
        for name, value in zip(learned, values, strict=True):
            setattr(layer, name, value)
        return output(layer, x), None

    def backward(dout, _):
        dx = layer.backward(dout)
        return (dx, *state(layer, *(f"d{name}" for name in learned)).values()) if learned else dx

    return gradients(forward, backward, inputs, dout, rng, of)


# Tanh.

tanh = Part("tanh", "Tanh", ["Tanh"])


@tanh.check(3)
def forward(code, rng):
    """The output is tanh of the input."""
    return {"out": output(code.Tanh(), rng.uniform(-4, 4, (8, FEATURES)) ** 3 / 4)}


@tanh.check(6, "gradient")
def backward(code, rng):
    """dx is the gradient with respect to the latest x."""
    layer = code.Tanh()
    earlier, x, dout = 3 * rng.randn(3, 8, FEATURES)
    output(layer, earlier)
    return layer_gradients(layer, {"x": x}, dout, rng)


@tanh.check(1)
def huge_inputs(code, rng):
    """Both passes stay finite at 1000 and -1000."""
    layer, x = code.Tanh(), np.array([[-1000.0, 1000.0]])
    out, dx = output(layer, x), layer.backward(np.ones_like(x))
    both = out if dx is None else out + dx
    return {"values that are not finite": within(np.sum(~np.isfinite(both)), 0, 0)}


# The norm.

norm_forward = Part("norm_forward", "BatchNorm1d, forward", ["BatchNorm1d"])


def batch(rng, N=8):
    """Features that are far from standardised."""
    return rng.randn(N, FEATURES) * rng.uniform(1.5, 3, FEATURES) + rng.uniform(6, 12, FEATURES)


def used_norm(code, rng, in_training=True, **options):
    """A norm as it might be after some training."""
    layer = code.BatchNorm1d(FEATURES, **options)
    signs = rng.permutation([1, -1, 1, -1, 1])
    layer.gamma = rng.uniform(1.3, 2.5, FEATURES) * signs
    layer.beta = rng.uniform(0.5, 1.5, FEATURES)
    layer.running_mean = rng.uniform(13, 20, FEATURES) * signs
    layer.running_var = rng.uniform(13, 20, FEATURES)
    layer.training = in_training
    return layer


@norm_forward.check(8)
def train_mode(code, rng):
    """In train mode each feature is standardised, scaled and shifted."""
    return {"out": output(used_norm(code, rng), batch(rng))}


@norm_forward.check(2, builds_on=train_mode)
def large_eps(code, rng):
    """Train mode is right with a large eps.

    It is right only at the default eps, which is too small to matter. See how eps enters.
    """
    return {"out": output(used_norm(code, rng, eps=LARGE_EPS), batch(rng))}


@norm_forward.check(1)
def large_offset(code, rng):
    """Adding 1e8 to x changes neither the output nor the running variance."""
    x = batch(rng)

    def results(offset):
        layer = code.BatchNorm1d(FEATURES)
        return np.append(output(layer, x + offset), layer.running_var)

    plain = results(0)
    return {
        f"change at offset {offset:g}": within(np.abs(results(offset) - plain).max(), 0, 1e-4)
        for offset in (100, 1e8)
    }


@norm_forward.check(2, "state")
def first_values(code, rng):
    """A new layer has the stated gamma, beta and running values."""
    stated = {"gamma": 1, "beta": 0, "running_mean": 0, "running_var": 1}
    return {
        f"{name}, off by": within(None if a is None else np.abs(a - stated[name]).max(), 0, 0)
        for name, a in state(code.BatchNorm1d(FEATURES), *stated).items()
    }


def running_values(layer, before):
    now = state(layer, *RUNNING)
    return {n: "unchanged" if np.array_equal(now[n], before[n]) else now[n] for n in RUNNING}


def after_training(layer, rng):
    before = state(layer, *RUNNING)
    for N in (6, 2, 9):
        output(layer, batch(rng, N))
    return running_values(layer, before)


@norm_forward.check(5, "state")
def running_stats(code, rng):
    """Train mode updates the running mean and variance."""
    return after_training(used_norm(code, rng, momentum=0.3), rng)


@norm_forward.check(2, "state", builds_on=running_stats)
def changed_settings(code, rng):
    """The running values follow a momentum that is set later, and hold no eps.

    They are right with the settings that the layer was made with. See how the update reads them.
    """
    layer = used_norm(code, rng)
    layer.momentum, layer.eps = 0.6, LARGE_EPS
    return after_training(layer, rng)


@norm_forward.check(5, "state")
def eval_mode(code, rng):
    """Eval mode uses the running values and leaves them alone."""
    layer = used_norm(code, rng, in_training=False)
    return {"out": output(layer, batch(rng)), **state(layer, *RUNNING)}


@norm_forward.check(2, "state", builds_on=eval_mode)
def eval_one_example(code, rng):
    """Eval mode is right for a batch of one, with a large eps.

    It is right for larger batches at the default eps. See how eps enters, and when N is tested.
    """
    return {"out": output(used_norm(code, rng, in_training=False, eps=LARGE_EPS), batch(rng, 1))}


@norm_forward.check(2, "state")
def train_one_example(code, rng):
    """In train mode a batch of one raises ValueError, and the running values stay."""
    layer = used_norm(code, rng)
    before = state(layer, *RUNNING)
    try:
        output(layer, batch(rng, 1))
    except ValueError:
        kept = all(isinstance(value, str) for value in running_values(layer, before).values())
        return {"outcome": "ValueError" if kept else "ValueError, after the running values changed"}
    return {"outcome": "no error"}


@norm_forward.check(1, "shape")
def shape(code, rng):
    """The output has the shape of x; the four attributes keep shape (features,)."""
    layer = code.BatchNorm1d(FEATURES)
    return shapes(out=output(layer, batch(rng)), **state(layer, "gamma", "beta", *RUNNING))


norm_backward = Part("norm_backward", "BatchNorm1d, backward", ["BatchNorm1d"], [norm_forward])


def norm_gradients(layer, rng, of=None):
    x = batch(rng)
    dout = rng.randn(*x.shape) + x - 6  # it leans on x, so that every path to dx matters
    return layer_gradients(layer, {"x": x, **state(layer, "gamma", "beta")}, dout, rng, of)


@norm_backward.check(8, "gradient")
def dx(code, rng):
    """In train mode, dx is the gradient with respect to x."""
    return norm_gradients(used_norm(code, rng), rng, ["x"])


@norm_backward.check(4, "gradient")
def dgamma_dbeta(code, rng):
    """dgamma and dbeta are the gradients with respect to gamma and beta."""
    return norm_gradients(used_norm(code, rng), rng, ["gamma", "beta"])


@norm_backward.check(2, "gradient", builds_on=dx)
def dx_large_eps(code, rng):
    """dx is right with a large eps.

    It is right only at the default eps. See which eps the backward pass uses, and where.
    """
    return norm_gradients(used_norm(code, rng, eps=LARGE_EPS), rng, ["x"])


@norm_backward.check(2, "gradient", builds_on=dgamma_dbeta)
def second_batch(code, rng):
    """dgamma and dbeta are those of the latest batch alone.

    They are right for a layer's first batch. See what is left over from that one.
    """
    layer = used_norm(code, rng)
    output(layer, batch(rng))
    layer.backward(batch(rng))
    return norm_gradients(layer, rng, ["gamma", "beta"])


@norm_backward.check(3, "gradient")
def in_eval_mode(code, rng):
    """The gradients are right after a call in eval mode."""
    layer = used_norm(code, rng)
    before = state(layer, *RUNNING)
    output(layer, batch(rng))
    layer.running_mean, layer.running_var = before.values()
    layer.training = False
    return norm_gradients(layer, rng)


@norm_backward.check(1, "shape")
def gradient_shapes(code, rng):
    """dx has the shape of x; dgamma and dbeta have shape (features,)."""
    layer = used_norm(code, rng)
    output(layer, batch(rng))
    return shapes(dx=layer.backward(batch(rng)), **state(layer, "dgamma", "dbeta"))


# The model. It runs over these two stand-ins, so only its wiring is graded.


class StandInNorm:
    training, learned = True, ()

    def __init__(self, features):
        self.ramp = np.linspace(0.5, 1.5, features)

    def __call__(self, x):
        return self.ramp * x + (1 if self.training else -1)

    def backward(self, dout):
        return self.ramp * dout


class StandInActivation:
    training, learned, x = True, (), None

    def __call__(self, x):
        self.x = x
        return np.sin(x)

    def backward(self, dout):
        return np.cos(self.x) * dout


model = Part("model", "The model", ["CharNet"], over=["Embedding", "Linear", "cross_entropy"])
CHARACTERS, CONTEXT, SIZE = 7, 3, 2


def new_net(code, rng, hidden=(5, 4), norm=StandInNorm):
    """A net with planted weights, then inputs and labels for it."""
    X, y = rng.randint(CHARACTERS, size=(9, CONTEXT)), rng.randint(CHARACTERS, size=9)
    net = code.CharNet(CHARACTERS, CONTEXT, SIZE, list(hidden), norm, StandInActivation)
    if not net.layers:
        raise NotImplementedError("`layers` is still empty.")
    for layer in weighted(net):
        layer.weight = rng.standard_normal(layer.weight.shape)
    return net, X, y


def weighted(net):
    return [layer for layer in net.layers if hasattr(layer, "weight")]


@model.check(5)
def logits(code, rng):
    """With a norm, the layers run in the stated order, at any depth."""
    nets = [new_net(code, rng, hidden) for hidden in ([5], [5, 4], [4, 4, 8])]
    return {f"logits, depth {n}": output(net, X) for n, (net, X, _) in enumerate(nets, 1)}


@model.check(2, builds_on=logits)
def without_norm(code, rng):
    """Without a norm, the other layers run in the same order.

    It is right with a norm. See what else depends on there being one.
    """
    net, X, _ = new_net(code, rng, norm=None)
    return {"logits": output(net, X)}


@model.check(1)
def biases(code, rng):
    """A Linear has a bias unless a norm follows it."""
    seen = {}
    for name, norm in (("with a norm", StandInNorm), ("without", None)):
        *hidden, last = weighted(new_net(code, rng, norm=norm)[0])[1:]
        for which, layers in (("hidden", hidden), ("last", [last])):
            has = {"no bias" if layer.bias is None else "a bias" for layer in layers}
            seen[f"{which} Linear, {name}"] = " or ".join(sorted(has))
    return seen


@model.check(6, "gradient", builds_on=logits)
def loss_and_gradients(code, rng):
    """`loss` returns the cross-entropy, and leaves its gradient in every layer."""
    net, X, y = new_net(code, rng, [5, 5])
    seen = {"logits": premise(output(net, X)), "loss": net.loss(X, y)}
    for n, layer in enumerate(weighted(net), 1):
        seen[f"dweight {n}"] = getattr(layer, "dweight", None)
    return seen


@model.check(2, "state")
def modes(code, rng):
    """`set_training` switches every layer, both ways, and nothing else does."""
    net, X, y = new_net(code, rng)
    seen = {}
    for training in (False, True):
        net.set_training(training)
        net.loss(X, y)
        found = {"train" if layer.training else "eval" for layer in net.layers}
        seen[f"modes after set_training({training})"] = " and ".join(sorted(found))
    return seen


# Diagnostics.

health = Part("health", "The health monitor", ["health"])


def report(code, z):
    found = code.health(z.copy())
    if found is None:
        raise NotImplementedError("`report` is still None.")
    return found


def lopsided(rng):
    """Pre-activations whose columns differ in mean and in spread."""
    return rng.randn(400, 6) * rng.uniform(0.3, 2.5, 6) + np.linspace(-1, 4, 6)


def warnings_for(code, cases):
    return {name: str(sorted(report(code, z)["warnings"])) for name, z in cases.items()}


@health.check(3, tolerance=1e-3)
def deviation(code, rng):
    """`deviation` is that of all entries together."""
    return {"deviation": [report(code, size * lopsided(rng))["deviation"] for size in (0.2, 1, 3)]}


@health.check(3)
def slope(code, rng):
    """`slope` is the mean slope of tanh."""
    return {"slope": [report(code, size * lopsided(rng))["slope"] for size in (0.2, 1, 3)]}


@health.check(4)
def limits(code, rng):
    """Each warning is given beyond its limit and not before, whatever the other does."""
    signs = rng.permutation([1.0, -1.0] * 1200).reshape(400, 6)
    spikes = 2 * signs * (np.arange(400) % 4 == 0)[:, None]  # mostly zeros; the deviation is 1
    return warnings_for(
        code,
        {
            "deviation 2.95, slope 0.75": 2.95 * spikes,
            "deviation 3.05, slope 0.75": 3.05 * spikes,
            "deviation 1.19, slope 0.31": 1.19 * signs,
            "deviation 1.23, slope 0.29": 1.23 * signs,
            "deviation 5, slope near 0": 5 * signs,
        },
    )


@health.check(2)
def not_finite(code, rng):
    """One infinite or NaN entry gives "not finite", and no other warning."""
    cases = {}
    for bad in (np.nan, np.inf, -np.inf):
        z = cases[f"with one {bad}"] = 9 * lopsided(rng)
        z.flat[rng.randint(z.size)] = bad
    return warnings_for(code, cases)


reestimate = Part(
    "reestimate",
    "Re-estimating the running values",
    ["reestimate"],
    [norm_forward],
    over=["Linear"],
)
EITHER_DIVISOR = 4e-3


def reestimated(code, rng, depth, mode):
    """Run it on (activation, Linear, norm) `depth` times. Returns those and the last's values."""
    layers = []
    for _ in range(depth):
        linear = code.Linear(FEATURES, FEATURES)
        linear.weight, linear.bias = rng.randn(FEATURES, FEATURES), rng.uniform(1, 3, FEATURES)
        layers += [StandInActivation(), linear, used_norm(code, rng, momentum=0.3)]
    for each in layers:
        each.training = mode == "train"
    X = rng.randn(2000, FEATURES) / 2 + np.linspace(-1, 1, 2000)[:, None]  # not shuffled
    before = state(layers[-1], *RUNNING)
    code.reestimate(list(layers), X)
    if layers[0].x is None:
        raise NotImplementedError("It does not run any layer yet.")
    return layers, running_values(layers[-1], before)


@reestimate.check(6, "state", tolerance=EITHER_DIVISOR)
def one_norm(code, rng):
    """A norm's running values become those of the whole data, from either mode."""
    return {
        f"{name}, from {mode} mode": value
        for mode in ("train", "eval")
        for name, value in reestimated(code, rng, 1, mode)[1].items()
    }


@reestimate.check(4, "state", tolerance=EITHER_DIVISOR, builds_on=eval_mode)
def second_norm(code, rng):
    """A later norm sees what the earlier one puts out with its new running values."""
    return reestimated(code, rng, 2, "train")[1]


@reestimate.check(2, "state")
def leaves_the_rest(code, rng):
    """Each layer keeps its mode and its momentum."""
    seen = {}
    for mode in ("train", "eval"):
        layers, _ = reestimated(code, rng, 1, mode)
        changed = sum(layer.training != (mode == "train") for layer in layers)
        seen[f"layers taken out of {mode} mode"] = within(changed, 0, 0)
        seen[f"momentum, from {mode} mode"] = within(layers[-1].momentum, 0.3, 0.3)
    return seen
