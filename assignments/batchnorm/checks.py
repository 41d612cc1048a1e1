"""The checks. Each calls your code and returns what it saw; none holds an answer."""

import functools
import re
import zlib

import numpy as np

from grader import Part, curves, gradients, premise, shapes, slopes, state, within, work

LARGE_EPS = 0.3
RUNNING = ("running_mean", "running_var")


def signed(rng, low, high, shape):
    draws = rng.uniform(low - high, high - low, shape)
    return draws + np.copysign(low, draws)


def batch(rng, axis=0, N=8, D=5):
    """Inputs that are far from standardised along `axis`, with gamma and beta far from 1 and 0."""
    each = (1, D) if axis == 0 else (N, 1)
    x = rng.randn(N, D) * rng.uniform(1, 2.5, each) + signed(rng, 3, 6, each)
    return {"x": x, "gamma": signed(rng, 1.3, 2.5, D), "beta": signed(rng, 0.5, 1.5, D)}


def upstream(rng, inputs, axis):
    """A gradient from above that leans on the inputs, so that every path to dx matters."""
    x = inputs["x"]
    lean = x - x.mean(axis, keepdims=True) + 2
    return (rng.randn(*x.shape) + lean) * np.sign(inputs["gamma"])


def output(forward, inputs, param):
    out, _ = forward(*(array.copy() for array in inputs.values()), param)
    if out is None:
        raise NotImplementedError(f"`out` is still None in {param.get('mode', 'the')} mode.")
    return np.array(out)


def add_forward_checks(part, axis, param, same_habit=None):
    """What batch norm in train mode and layer norm have in common."""

    def forward(code):
        return getattr(code, part.name)

    @part.check(5)
    def values(code, rng):
        """The output is standardised, scaled and shifted."""
        return {"out": output(forward(code), batch(rng, axis), dict(param))}

    @part.check(1, builds_on=values)
    def square_batch(code, rng):
        """It is right when N equals D.

        It is right for other shapes, so some vector is broadcast along the wrong axis here.
        """
        return {"out": output(forward(code), batch(rng, axis, 6, 6), dict(param))}

    @part.check(2, builds_on=values)
    def large_eps(code, rng):
        """It is right with a large eps.

        It is right only at the default eps, which is too small to matter. See how eps enters.
        """
        return {"out": output(forward(code), batch(rng, axis), {**param, "eps": LARGE_EPS})}

    @part.check(1, builds_on=values)
    def large_offset(code, rng):
        """Adding a large constant to x changes nothing."""
        inputs = batch(rng, axis)
        plain, near, far = (
            output(forward(code), {**inputs, "x": inputs["x"] + offset}, dict(param))
            for offset in (0, 3e4, 1e9)
        )
        return {
            "change at offset 3e4": within(np.abs(near - plain).max(), 0, 1e-4),
            "change at offset 1e9": within(
                np.nan_to_num(np.abs(far - plain), nan=9).max(), 0, 1e-4
            ),
        }

    @part.check(1, "shape", builds_on=same_habit)
    def shape(code, rng):
        """The results have the stated shapes, and float32 stays float32."""
        single = {name: array.astype(np.float32) for name, array in batch(rng, axis).items()}
        seen = shapes(out=output(forward(code), single, dict(param)))
        if param:
            output(forward(code), batch(rng, axis), stored := dict(param))
            seen |= shapes(**state(stored, *RUNNING))
        return seen

    return shape


def backward_part(name, title, forward, axis, param, points):
    part = Part(name, title, [name], needs=[forward])

    def observe(code, rng, of=None, N=8, D=5, x=None, **options):
        def run_forward(*arrays):
            return getattr(code, forward.name)(*arrays, {**param, **options})

        inputs = batch(rng, axis, N, D) | ({} if x is None else {"x": x})
        dout = upstream(rng, inputs, axis)
        return gradients(run_forward, getattr(code, name), inputs, dout, rng, of)

    @part.check(points["dx"], "gradient")
    def dx(code, rng):
        """dx is the gradient with respect to x.

        x reaches the output directly, through the mean and through the variance. Work out each
        path on paper, and find the term of your dx that stands for it.
        """
        return observe(code, rng, ["x"])

    @part.check(points["parameters"], "gradient")
    def dgamma_dbeta(code, rng):
        """dgamma and dbeta are the gradients with respect to gamma and beta."""
        return observe(code, rng, ["gamma", "beta"])

    @part.check(1, "gradient", builds_on=dx)
    def square_batch(code, rng):
        """dx is right when N equals D.

        It is right for other shapes, so some vector is broadcast along the wrong axis here.
        """
        return observe(code, rng, ["x"], 6, 6)

    @part.check(2, "gradient", builds_on=dx)
    def large_eps(code, rng):
        """The gradients are right after a forward pass with a large eps.

        They are right only at the default eps. See which eps the backward pass uses, and where.
        """
        return observe(code, rng, eps=LARGE_EPS)

    @part.check(1, "gradient", builds_on=dx)
    def standard_inputs(code, rng):
        """The gradients are right for inputs that are standardised already."""
        # Most slips in a forward pass vanish here, so that this shows the backward pass alone.
        values = rng.randn(6)
        values = (values - values.mean()) / values.std()
        x = values[np.add.outer(rng.permutation(6), range(6)) % 6]
        return observe(code, rng, N=6, D=6, x=x)

    @part.check(1, "shape")
    def shape(code, rng):
        """dx has the shape of x; dgamma and dbeta have shape (D,)."""
        inputs = batch(rng, axis)
        _, cache = getattr(code, forward.name)(*inputs.values(), dict(param))
        grads = getattr(code, name)(rng.randn(*inputs["x"].shape), cache)
        return shapes(**dict(zip(("dx", "dgamma", "dbeta"), grads, strict=False)))

    return part


TRAIN = {"mode": "train"}
bn_forward = Part("batchnorm_forward", "Batch norm, forward", ["batchnorm_forward"])
bn_shape = add_forward_checks(bn_forward, 0, TRAIN)


def after_training(code, rng, param):
    for _ in range(3):
        output(code.batchnorm_forward, batch(rng), param)
    return state(param, *RUNNING)


@bn_forward.check(3, "state")
def running_stats(code, rng):
    """Train mode stores the running mean and variance in bn_param."""
    return after_training(code, rng, dict(TRAIN))


@bn_forward.check(2, "state", builds_on=running_stats)
def other_momentum(code, rng):
    """The running values follow the momentum given, and hold no eps.

    They are right only at the default momentum and eps. See how those two enter the update.
    """
    return after_training(code, rng, {**TRAIN, "momentum": 0.6, "eps": LARGE_EPS})


def in_test_mode(code, rng, **options):
    inputs = batch(rng)
    param = {"mode": "test", **options, "running_var": rng.uniform(2, 6, 5)}
    param["running_mean"] = inputs["x"][0] + signed(rng, 0.5, 1, 5)
    return {"out": output(code.batchnorm_forward, inputs, param), **state(param, *RUNNING)}


@bn_forward.check(3, "state")
def test_mode(code, rng):
    """Test mode uses the running values and leaves them alone."""
    return in_test_mode(code, rng)


@bn_forward.check(2, "state", builds_on=test_mode)
def test_mode_large_eps(code, rng):
    """Test mode is right with a large eps.

    It is right only at the default eps, which is too small to matter. See how eps enters.
    """
    return {"out": in_test_mode(code, rng, eps=LARGE_EPS)["out"]}


SHORT = {"dx": 3, "parameters": 2}
LONG = {"dx": 6, "parameters": 4}
bn_backward = backward_part(
    "batchnorm_backward", "Batch norm, backward", bn_forward, 0, TRAIN, LONG
)
bn_alt = backward_part(
    "batchnorm_backward_alt", "Batch norm, simplified backward", bn_forward, 0, TRAIN, SHORT
)
speedup = Part("speedup", "Speedup of the simplified backward", bn_alt.functions, needs=[bn_alt])


@speedup.check(5, "speed", after=bn_alt.checks[0])
def less_work(code, rng):
    """The simplified backward does less work than a node-by-node one."""

    def prepare(x, gamma, beta, dout):
        return dout, code.batchnorm_forward(x, gamma, beta, dict(TRAIN))[1]

    def arrays(N, D):
        inputs = batch(rng, 0, N, D)
        return [*inputs.values(), upstream(rng, inputs, 0)]

    def staged(dout, cache):
        return code.batchnorm_backward(dout, cache)

    return work(
        prepare,
        code.batchnorm_backward_alt,
        arrays(40, 24),
        under=16,
        baseline=staged,
        cancelling=(0.5, 2),
        timed_on=arrays(64, 64),
    )


ln_forward = Part("layernorm_forward", "Layer norm, forward", ["layernorm_forward"])
add_forward_checks(ln_forward, 1, {}, same_habit=bn_shape)
ln_backward = backward_part("layernorm_backward", "Layer norm, backward", ln_forward, 1, {}, SHORT)


# The net.

INPUTS, HIDDEN, CLASSES, BATCH, POOL = 6, [9, 8, 7], 4, 10, 400
GIVEN = [
    *("affine_forward", "affine_backward", "relu_forward", "relu_backward"),
    *("dropout_forward", "dropout_backward", "softmax_loss"),
]


def new_net(code, hidden=HIDDEN, keep=1, norm=None, inputs=INPUTS, classes=CLASSES, **options):
    Net = code.FullyConnectedNet
    if "use_batchnorm" in getattr(getattr(Net.__init__, "__code__", None), "co_varnames", ())[:8]:
        raise TypeError(
            "this net is from a starter of 2016 or 2017: it takes `use_batchnorm`, "
            "where this assignment passes `normalization`"
        )
    options = {"dtype": np.float64, **options}
    net = Net(list(hidden), inputs, classes, keep, normalization=norm, **options)
    if not net.params:
        raise NotImplementedError("`params` is still empty.")
    return net


def by_layer(net):
    """Our name for each of the net's parameters, last layer first, however it numbers them."""
    return in_order(tuple(net.params))


@functools.cache
def in_order(names):
    numbered = [m for name in names if (m := re.fullmatch(r"(W|b|gamma|beta)_?(\d+)", name))]
    from_zero = {match[1] for match in numbered if int(match[2]) == 0}
    layers = {match[0]: (int(match[2]) + (match[1] in from_zero), match[1]) for match in numbered}
    order = sorted(layers, key=lambda n: (-layers[n][0], len(layers[n][1]) < 2, layers[n][1]))
    return {"{1}{0}".format(*layers[name]): name for name in order}


def planted(code, pool, **options):
    """A net whose parameters come from the pool by their names, not from how it drew them."""
    net = new_net(code, **options)
    for name, own in by_layer(net).items():
        drawn, start = np.asarray(net.params[own]), zlib.crc32(name.encode()) % (POOL // 2)
        values = pool[start : start + drawn.size].reshape(drawn.shape)
        net.params[own] = 1 + 0.6 * values if name[0] == "g" else values.copy()
    return net


def problem(rng):
    """A pool of values for the parameters, then inputs and labels."""
    return 0.5 * rng.randn(POOL), rng.randn(BATCH, INPUTS), rng.randint(CLASSES, size=BATCH)


def scores_of(net, X):
    scores = net.loss(X.copy())
    if scores is None:
        raise NotImplementedError("`scores` is still None.")
    return scores


def loss_of(net, X, y):
    loss, grads = net.loss(X.copy(), y.copy())
    if not grads:
        raise NotImplementedError("`grads` is still empty.")
    return loss, {f"d{name}": grads.get(own) for name, own in by_layer(net).items()}


def net_gradients(code, rng, numeric=True, **options):
    pool, X, y = problem(rng)
    net = planted(code, pool, **options)
    loss, grads = loss_of(net, X, y)
    names = [own for name, own in by_layer(net).items() if grads[f"d{name}"] is not None]

    def loss_at(*values):
        net.params.update(zip(names, values, strict=True))
        return net.loss(X.copy(), y.copy())[0]

    grads = state(grads, *grads)
    seen = {"loss": loss, **grads}
    if numeric:
        given = [grad for grad in grads.values() if grad is not None]
        seen["numeric gradient"] = slopes(loss_at, [net.params[n] for n in names], given, rng)
    return seen


def l2_effect(code, rng, **options):
    pool, X, y = problem(rng)
    (plain, before), (loss, after) = (
        loss_of(planted(code, pool, hidden=HIDDEN[:2], reg=reg, **options), X, y)
        for reg in (0, 0.7)
    )
    added = {f"{n} from L2": after[n] - before[n] for n in after if after[n] is not None}
    return {"penalty": loss - plain, **added}


def net_shapes(code, rng, kinds, **options):
    _, X, y = problem(rng)
    net = new_net(code, HIDDEN[:1], dtype=np.float32, **options)
    mine = {name: own for name, own in by_layer(net).items() if name.rstrip("0123456789") in kinds}
    seen = shapes(**{name: net.params[own] for name, own in mine.items()})
    grads = loss_of(net, X, y)[1]
    return seen | {f"d{name}": str(np.shape(grads[f"d{name}"])) for name in mine}


def add_training_checks(part, points, **options):
    @part.check(points["loss"], builds_on=part.checks[-1] if not options else None)
    def loss(code, rng):
        """The loss is the softmax loss of the scores in train mode."""
        pool, X, y = problem(rng)
        return {"loss": planted(code, pool, **options).loss(X, y)[0]}

    @part.check(points["gradients"], "gradient")
    def gradient(code, rng):
        """Every parameter gets its gradient.

        The gradients are listed from the last layer to the first, as they are computed.
        """
        seen = net_gradients(code, rng, **options)
        return {**seen, "loss": premise(seen["loss"])}


fc_plain = Part("fc_plain", "The net, plain", ["FullyConnectedNet"], over=GIVEN)


@fc_plain.check(1)
def initialisation(code, rng):
    """Weights are normal with deviation weight_scale, and biases are zero."""
    inputs, *hidden, classes = rng.randint(36, 52, 4).tolist()
    net = new_net(code, hidden, inputs=inputs, classes=classes, weight_scale=0.05)
    seen = {"parameters": " ".join(sorted(net.params))}
    for name, own in by_layer(net).items():
        value = np.asarray(net.params[own], float)
        if name.startswith("W"):
            deviation = value.std()
            seen[f"{name} deviation"] = within(deviation, 0.044, 0.056)
            seen[f"{name} mean, in deviations"] = within(value.mean() / deviation, -0.17, 0.17)
            seen[f"{name} largest, in deviations"] = within(np.abs(value).max() / deviation, 2.3, 8)
        else:
            seen[f"{name} largest"] = within(np.abs(value).max(), 0, 0)
    return {**seen, "sizes": [np.size(net.params[own]) for own in by_layer(net).values()]}


@fc_plain.check(1)
def scores(code, rng):
    """Without labels it returns the scores, at any depth."""
    pool, X, _ = problem(rng)
    nets = {depth: planted(code, pool, hidden=HIDDEN[:depth]) for depth in (1, 2, 3)}
    return {f"scores of {depth + 1} layers": scores_of(net, X) for depth, net in nets.items()}


add_training_checks(fc_plain, {"loss": 1, "gradients": 2})


@fc_plain.check(2, "gradient")
def l2(code, rng):
    """The L2 penalty and its gradient cover every W and nothing else."""
    return l2_effect(code, rng)


@fc_plain.check(1, "shape")
def shape(code, rng):
    """Parameters have the stated shapes and dtype, and gradients the same shapes."""
    return net_shapes(code, rng, ("W", "b"))


def norm_part(name, title, norm, layers, points):
    part = Part(name, title, ["FullyConnectedNet"], follows=[fc_plain], over=[*layers, *GIVEN])

    @part.check(1)
    def parameters(code, rng):
        """Each hidden layer has a gamma of ones and a beta of zeros."""
        params = new_net(code, rng.randint(3, 60, 3).tolist(), norm=norm).params
        own = sorted(name for name in params if name.startswith(("gamma", "beta")))
        return {"parameters": " ".join(own), **state(params, *own)}

    add_training_checks(part, points, norm=norm)

    @part.check(0.5, "gradient", builds_on=l2)
    def l2_with_norm(code, rng):
        """The L2 penalty leaves gamma and beta alone."""
        return l2_effect(code, rng, norm=norm)

    @part.check(0.5, "shape", builds_on=shape)
    def norm_shape(code, rng):
        """gamma, beta and their gradients have the stated shapes."""
        return net_shapes(code, rng, ("gamma", "beta"), norm=norm)

    @part.check(points["test"], "state" if norm == "batchnorm" else "value")
    def test_scores(code, rng):
        """After some training steps, test mode gives the right scores."""
        pool, X, y = problem(rng)
        net = planted(code, pool, hidden=[7, 7], norm=norm)
        for step in range(3):
            net.loss(X + step, y.copy())
        return {"scores": scores_of(net, rng.randn(3, INPUTS))}

    return part


BATCHNORM, LAYERNORM = [bn_forward, bn_backward, bn_alt], [ln_forward, ln_backward]
fc_batchnorm = norm_part(
    "fc_batchnorm",
    "The net with batch norm",
    "batchnorm",
    BATCHNORM,
    {"loss": 2, "gradients": 3, "test": 2},
)
fc_layernorm = norm_part(
    "fc_layernorm",
    "The net with layer norm",
    "layernorm",
    BATCHNORM + LAYERNORM,
    {"loss": 1.5, "gradients": 2.5, "test": 1},
)


@fc_batchnorm.check(1, builds_on=fc_batchnorm.checks[2])
def learns(code, rng):
    """From small weights, eight steps of gradient descent lower the loss by a third."""
    y = np.arange(16) % CLASSES
    X = 2 * np.eye(CLASSES, INPUTS)[y] + 0.3 * rng.randn(len(y), INPUTS)
    pool = problem(rng)[0]

    def train(norm):
        net = planted(code, pool, hidden=[12, 12], norm=norm)
        names = by_layer(net)
        net.params.update({own: net.params[own] / 5 for n, own in names.items() if n[0] != "g"})
        losses = []
        for _ in range(8):
            loss, grads = net.loss(X.copy(), y.copy())
            losses.append(np.asarray(loss).item())
            for own, grad in grads.items():
                net.params[own] = net.params[own] - 0.8 * grad.reshape(net.params[own].shape)
        return losses

    normed = train("batchnorm")
    try:
        plain = train(None)
    except Exception:  # drawn for comparison only; fc_plain grades it
        plain = []
    drawn = curves(with_batch_norm=normed, without=plain)
    return {"last loss over first": within(normed[-1] / (normed[0] or np.nan), 0, 0.67), **drawn}


fc_dropout = Part(
    "fc_dropout",
    "The net with dropout",
    ["FullyConnectedNet"],
    follows=[fc_plain],
    over=[*BATCHNORM, *LAYERNORM, *GIVEN],
)
DROPOUT = {"hidden": HIDDEN[:2], "keep": 0.7, "seed": 5}


@fc_dropout.check(2, "gradient")
def train_mode(code, rng):
    """In train mode, dropout follows each hidden ReLU, forward and backward."""
    return net_gradients(code, rng, **DROPOUT)


@fc_dropout.check(1)
def off_in_test_mode(code, rng):
    """In test mode nothing is dropped."""
    pool, X, y = problem(rng)
    net = planted(code, pool, **DROPOUT)
    net.loss(X.copy(), y)
    return {"scores": scores_of(net, X)}


@fc_dropout.check(1, "gradient", builds_on=fc_batchnorm.checks[2])
def with_batchnorm(code, rng):
    """Dropout works together with batch norm."""
    return net_gradients(code, rng, numeric=False, norm="batchnorm", **DROPOUT)


@fc_dropout.check(1, "gradient", builds_on=fc_layernorm.checks[2])
def with_layernorm(code, rng):
    """Dropout works together with layer norm."""
    return net_gradients(code, rng, numeric=False, norm="layernorm", **DROPOUT)
