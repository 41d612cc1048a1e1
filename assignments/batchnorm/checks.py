"""The checks. Each calls your code and returns what it saw; none holds an answer."""

import functools
import re
import zlib

import numpy as np

from grader import (
    Part,
    curves,
    gradients,
    premise,
    returned,
    shapes,
    slopes,
    state,
    unchanged,
    within,
    work,
)

RUNNING = ("running_mean", "running_var")
HUGE = 1e15  # so large that adding a numeric gradient's step changes nothing


def signed(rng, low, high, shape):
    draws = rng.uniform(low - high, high - low, shape)
    return draws + np.copysign(low, draws)


def large_eps_from(rng):
    return rng.uniform(0.25, 0.6)


def sizes(rng, form="tall"):
    """N and D: more examples than features, fewer, or as many."""
    small = rng.randint(4, 8)
    large = small + rng.randint(2, 6)
    return {"tall": (large, small), "wide": (small, large), "square": (small + 1,) * 2}[form]


def batch(rng, axis=0, N=8, D=5):
    """Inputs that are far from standardised along `axis`, with gamma and beta far from 1 and 0."""
    each = (1, D) if axis == 0 else (N, 1)
    x = rng.randn(N, D) * rng.uniform(1, 2.5, each) + signed(rng, 3, 6, each)
    return {"x": x, "gamma": signed(rng, 1.3, 2.5, D), "beta": signed(rng, 0.5, 1.5, D)}


def upstream(rng, inputs, axis):
    """A gradient from above that goes with the inputs, so that every path to dx matters."""
    x = inputs["x"]
    trend = x - x.mean(axis, keepdims=True) + 2
    return (rng.randn(*x.shape) + trend) * np.sign(inputs["gamma"])


def run_forward(forward, inputs, param):
    return returned(forward(*(array.copy() for array in inputs.values()), param), "out", "cache")


def output(forward, inputs, param):
    out, _ = run_forward(forward, inputs, param)
    if out is None:
        mode = f" in {param['mode']} mode" if "mode" in param else ""
        raise NotImplementedError(f"The function returns None for `out`{mode}.")
    return np.array(out)


def is_estimate(gradient_at):
    """Whether a gradient vanishes where a small step does: the mark of finite differences."""
    try:
        estimated = not np.any(gradient_at(HUGE)) and np.any(gradient_at(1))
    except Exception:  # the other checks report it
        estimated = False
    return {"the gradient is": "estimated from small steps" if estimated else "worked out"}


def add_forward_checks(part, axis, param, same_habit=None):
    """What batch norm in train mode and layer norm have in common."""

    def forward(code):
        return getattr(code, part.name)

    @part.check(4)
    def values(code, rng):
        """The output is standardised, scaled and shifted."""
        return {"out": output(forward(code), batch(rng, axis, *sizes(rng)), dict(param))}

    @part.check(1, builds_on=values)
    def square_batch(code, rng):
        """It is right when N equals D.

        It is right for other shapes, so some vector is broadcast along the wrong axis here.
        """
        return {"out": output(forward(code), batch(rng, axis, *sizes(rng, "square")), dict(param))}

    @part.check(2, builds_on=values)
    def large_eps(code, rng):
        """It is right where eps matters: with a large one, and with the default on tiny inputs.

        It is right only where eps is too small to matter. See how eps enters, and its default.
        """
        inputs = batch(rng, axis, *sizes(rng, "wide"))
        return {
            "out": output(forward(code), inputs, {**param, "eps": large_eps_from(rng)}),
            "out, tiny inputs": output(
                forward(code), {**inputs, "x": inputs["x"] / 300}, dict(param)
            ),
        }

    @part.check(1, builds_on=values)
    def large_offset(code, rng):
        """Adding a large constant to x changes nothing."""
        inputs = batch(rng, axis, *sizes(rng))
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
        inputs = batch(rng, axis, *sizes(rng))
        single = {name: array.astype(np.float32) for name, array in inputs.items()}
        seen = shapes(out=output(forward(code), single, dict(param)))
        if param:
            output(forward(code), inputs, stored := dict(param))
            seen |= shapes(**state(stored, *RUNNING))
        return seen

    @part.check(1, "state")
    def arguments(code, rng):
        """It leaves x, gamma, beta and the settings as they were."""
        inputs, settings = batch(rng, axis, *sizes(rng)), {"eps": large_eps_from(rng)}
        settings |= {"momentum": rng.uniform(0.55, 0.75)} if param else {}
        given = settings | param

        def call():
            forward(code)(*inputs.values(), given)
            if param:
                forward(code)(*inputs.values(), given | {"mode": "test"})
            settings.update({key: given.get(key) for key in settings})

        return unchanged(call, **inputs, settings=settings)

    return shape


def backward_part(name, title, forward, axis, param, points):
    part = Part(name, title, [name], needs=[forward], over=forward.over)

    def cache_of(code, inputs):
        return run_forward(getattr(code, forward.name), inputs, dict(param))[1]

    def backward(code, dout, cache):
        return returned(getattr(code, name)(dout, cache), "dx", "dgamma", "dbeta")

    def observe(code, rng, of=None, form="tall", between=None, **options):
        def forward_pass(*arrays):
            return getattr(code, forward.name)(*arrays, {**param, **options})

        def backward_pass(dout, cache):
            if between:
                between()
            return backward(code, dout, cache)

        inputs = batch(rng, axis, *sizes(rng, form))
        return gradients(forward_pass, backward_pass, inputs, upstream(rng, inputs, axis), rng, of)

    @part.check(0, "gradient")
    def worked_out(code, rng):
        """dx is worked out, not estimated from small steps."""
        inputs = batch(rng, axis, 4, 3)
        dout = upstream(rng, inputs, axis)

        def dx_at(scale):
            return backward(
                code, dout.copy(), cache_of(code, {**inputs, "x": scale * inputs["x"]})
            )[0]

        return is_estimate(dx_at)

    check = functools.partial(part.check, after=worked_out)

    @check(points["dx"], "gradient")
    def dx(code, rng):
        """dx is the gradient with respect to x.

        x reaches the output directly, through the mean and through the variance. Work out each
        path on paper, and find the term of your dx that stands for it.
        """
        return observe(code, rng, ["x"])

    @check(points["parameters"], "gradient")
    def dgamma_dbeta(code, rng):
        """dgamma and dbeta are the gradients with respect to gamma and beta."""
        return observe(code, rng, ["gamma", "beta"])

    @check(1, "gradient", builds_on=dx)
    def square_batch(code, rng):
        """dx is right when N equals D.

        It is right for other shapes, so some vector is broadcast along the wrong axis here.
        """
        return observe(code, rng, ["x"], "square")

    @check(points["eps"], "gradient", builds_on=dx)
    def large_eps(code, rng):
        """The gradients are right after a forward pass with a large eps.

        They are right only at the default eps. See which eps the backward pass uses, and where.
        """
        return observe(code, rng, form="wide", eps=large_eps_from(rng))

    @check(1, "gradient", builds_on=dx)
    def two_batches(code, rng):
        """dx is right when another batch has gone forward in the meantime.

        It is right straight after its own forward pass. All that it needs must be in the cache.
        """
        other = batch(rng, axis, *sizes(rng, "wide"))
        return observe(code, rng, ["x"], between=lambda: cache_of(code, other))

    @check(1, "shape")
    def shape(code, rng):
        """dx has the shape of x; dgamma and dbeta have shape (D,)."""
        inputs = batch(rng, axis, *sizes(rng))
        dx, dgamma, dbeta = backward(code, rng.randn(*inputs["x"].shape), cache_of(code, inputs))
        return shapes(dx=dx, dgamma=dgamma, dbeta=dbeta)

    @check(1, "state")
    def arguments(code, rng):
        """It leaves dout and the cache as they were, so that it can be called again."""
        inputs = batch(rng, axis, *sizes(rng))
        dout, cache = upstream(rng, inputs, axis), cache_of(code, inputs)
        results = []

        def call():
            results[:] = [
                np.array(grad) for grad in backward(code, dout, cache) if grad is not None
            ]

        seen = unchanged(call, dout=dout, cache=cache)
        if "changed" not in seen.values():
            return seen | unchanged(call, result_of_a_second_call=results)
        return seen | {"result of a second call": "not tried"}

    return part


TRAIN = {"mode": "train"}
bn_forward = Part("batchnorm_forward", "Batch norm, forward", ["batchnorm_forward"])
bn_shape = add_forward_checks(bn_forward, 0, TRAIN)


def after_training(code, rng, param):
    N, D = sizes(rng)
    for step in range(3):
        output(code.batchnorm_forward, batch(rng, 0, N + step, D), param)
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
    settings = {"momentum": rng.uniform(0.55, 0.75), "eps": large_eps_from(rng)}
    return after_training(code, rng, TRAIN | settings)


def in_test_mode(code, rng, **options):
    N, D = sizes(rng)
    inputs = batch(rng, 0, N, D)
    param = {"mode": "test", **options, "running_var": rng.uniform(2, 6, D)}
    param["running_mean"] = inputs["x"][0] + signed(rng, 0.5, 1, D)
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
    return {"out": in_test_mode(code, rng, eps=large_eps_from(rng))["out"]}


SHORT = {"dx": 3, "parameters": 2, "eps": 1}
LONG = {"dx": 5, "parameters": 4, "eps": 2}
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
        arrays(rng.randint(38, 44), rng.randint(20, 26)),
        under=16,
        baseline=staged,
        cancelling=(0.5, 2),
        timed_on=arrays(64, 64),
    )


BATCHNORM = [bn_forward, bn_backward, bn_alt]  # layer norm may be built on it
ln_forward = Part("layernorm_forward", "Layer norm, forward", ["layernorm_forward"], over=BATCHNORM)
add_forward_checks(ln_forward, 1, {}, same_habit=bn_shape)
ln_backward = backward_part("layernorm_backward", "Layer norm, backward", ln_forward, 1, {}, SHORT)


# The net.

POOL = 500
GIVEN = [
    *("affine_forward", "affine_backward", "relu_forward", "relu_backward"),
    *("dropout_forward", "dropout_backward", "softmax_loss"),
]


def widths(rng, depth):
    """Of the inputs, the hidden layers and the classes. Neighbours differ."""
    inputs, *hidden = (5 + rng.permutation(6)).tolist() * 2
    return [inputs, *hidden[:depth], rng.randint(3, 5)]


def new_net(code, dims, keep=1, norm=None, **options):
    Net = code.FullyConnectedNet
    options = {"dtype": np.float64, **options}
    try:
        net = Net(dims[1:-1], dims[0], dims[-1], keep, normalization=norm, **options)
    except TypeError:
        if is_of_2017(code):
            raise TypeError(
                "This net is from a starter of 2016 or 2017: it takes `use_batchnorm`, "
                "where this assignment passes `normalization`."
            ) from None
        raise
    if not net.params:
        raise NotImplementedError("`params` is still empty.")
    return net


def is_of_2017(code):
    """Those starters have no layer norm, and a switch for batch norm."""
    try:
        return not code.layernorm_forward
    except NotImplementedError, AttributeError:  # a course may have dropped layer norm
        return "use_batchnorm" in code.FullyConnectedNet.__init__.__code__.co_varnames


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


def planted(code, pool, dims, **options):
    """A net whose parameters come from the pool by their names, not from how it drew them."""
    net = new_net(code, dims, **options)
    for name, own in by_layer(net).items():
        drawn, start = np.asarray(net.params[own]), zlib.crc32(name.encode()) % (POOL // 2)
        values = pool[start : start + drawn.size].reshape(drawn.shape)
        net.params[own] = 1 + 0.6 * values if name[0] == "g" else values.copy()
    return net


def problem(rng, dims):
    """A pool of values for the parameters, then inputs and labels."""
    N = rng.randint(11, 15)
    return 0.5 * rng.randn(POOL), rng.randn(N, dims[0]), rng.randint(dims[-1], size=N)


def scores_of(net, X):
    scores = net.loss(X.copy())
    if scores is None:
        raise NotImplementedError("`scores` is still None.")
    return scores


def loss_of(net, X, y):
    loss, grads = returned(net.loss(X.copy(), y.copy()), "loss", "grads")
    if not grads:
        raise NotImplementedError("`grads` is still empty.")
    return loss, {f"d{name}": grads.get(own) for name, own in by_layer(net).items()}


def net_gradients(code, rng, depth, numeric=True, **options):
    dims = widths(rng, depth)
    pool, X, y = problem(rng, dims)
    net = planted(code, pool, dims, **options)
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
    dims = widths(rng, 2)
    pool, X, y = problem(rng, dims)
    (plain, before), (loss, after) = (
        loss_of(planted(code, pool, dims, reg=reg, **options), X, y)
        for reg in (0, rng.uniform(0.6, 0.9))
    )
    added = {f"{n} from L2": after[n] - before[n] for n in after if after[n] is not None}
    return {"penalty": loss - plain, **added}


def net_shapes(code, rng, kinds, **options):
    dims = widths(rng, 1)
    _, X, y = problem(rng, dims)
    net = new_net(code, dims, dtype=np.float32, **options)
    mine = {name: own for name, own in by_layer(net).items() if name.rstrip("0123456789") in kinds}
    seen = shapes(**{name: net.params[own] for name, own in mine.items()})
    grads = loss_of(net, X, y)[1]
    return seen | {f"d{name}": str(np.shape(grads[f"d{name}"])) for name in mine}


def add_training_checks(part, points, **options):
    @part.check(points["loss"], builds_on=None if options else scores)
    def loss(code, rng):
        """The loss is the softmax loss of the scores in train mode."""
        dims = widths(rng, 3)
        pool, X, y = problem(rng, dims)
        net = planted(code, pool, dims, **options)
        return {"loss": returned(net.loss(X, y), "loss", "grads")[0]}

    @part.check(points["gradients"], "gradient", after=worked_out)
    def gradient(code, rng):
        """Every parameter gets its gradient.

        The gradients are listed from the last layer to the first, as they are computed.
        """
        seen = net_gradients(code, rng, 3, **options)
        return {**seen, "loss": premise(seen["loss"])}

    return gradient


fc_plain = Part("fc_plain", "The net, plain", ["FullyConnectedNet"], over=GIVEN)


@fc_plain.check(0, "gradient")
def worked_out(code, rng):
    """The gradients are worked out, not estimated from small steps."""
    dims = widths(rng, 1)
    pool, X, y = problem(rng, dims)

    def first_gradient_at(scale):
        net = planted(code, pool, dims)
        net.params[by_layer(net)["W1"]] *= scale
        return loss_of(net, X / scale, y)[1]["dW1"]

    return is_estimate(first_gradient_at)


@fc_plain.check(1)
def initialisation(code, rng):
    """Weights are normal with deviation weight_scale, and biases are zero."""
    scale = rng.uniform(0.03, 0.3)
    net = new_net(code, (36 + rng.permutation(16)[:4]).tolist(), weight_scale=scale, reg=0.5)
    seen = {"parameters": " ".join(sorted(net.params))}
    for name, own in by_layer(net).items():
        value = np.asarray(net.params[own], float)
        if name.startswith("W"):
            deviation = value.std()
            far_out = np.count_nonzero(np.abs(value) > 2 * deviation) / value.size
            seen[f"{name} deviation, over weight_scale"] = within(deviation / scale, 0.88, 1.12)
            seen[f"{name} mean, in deviations"] = within(value.mean() / deviation, -0.17, 0.17)
            seen[f"{name} share beyond two deviations"] = within(far_out, 0.015, 0.076)
        else:
            seen[f"{name} largest"] = within(np.abs(value).max(), 0, 0)
    return {**seen, "sizes": [np.size(net.params[own]) for own in by_layer(net).values()]}


@fc_plain.check(1)
def scores(code, rng):
    """Without labels it returns the scores."""
    seen = {}
    for depth in (1, 2, 3):
        dims = widths(rng, depth)
        pool, X, _ = problem(rng, dims)
        seen[f"scores of {depth + 1} layers"] = scores_of(planted(code, pool, dims), X)
    return seen


plain_gradient = add_training_checks(fc_plain, {"loss": 1, "gradients": 1.5})


@fc_plain.check(0.5, "gradient", after=worked_out, builds_on=plain_gradient)
def deep(code, rng):
    """The loss and the gradients are right at any depth.

    They are right for four layers. See what depends on how many there are.
    """
    return net_gradients(code, rng, rng.randint(5, 8), numeric=False)


@fc_plain.check(1.5, "gradient", after=worked_out)
def l2(code, rng):
    """The L2 penalty and its gradient cover every W and nothing else."""
    return l2_effect(code, rng)


@fc_plain.check(0.5, "state")
def arguments(code, rng):
    """It leaves hidden_dims, X and y as they were, and `loss` leaves the parameters."""
    dims = widths(rng, 2)
    pool, X, y = problem(rng, dims)
    hidden, net = dims[1:-1], planted(code, pool, dims, reg=rng.uniform(0.6, 0.9))
    seen = unchanged(lambda: code.FullyConnectedNet(hidden, dims[0], dims[-1]), hidden_dims=hidden)
    parameters = list(net.params.values())
    return seen | unchanged(lambda: net.loss(X, y), X=X, y=y, parameters=parameters)


@fc_plain.check(1, "shape")
def shape(code, rng):
    """Parameters have the stated shapes and dtype, and gradients the same shapes."""
    return net_shapes(code, rng, ("W", "b"))


def norm_part(name, title, norm, layers, points, follows):
    part = Part(name, title, ["FullyConnectedNet"], follows=follows, over=[*layers, *GIVEN])

    @part.check(1)
    def parameters(code, rng):
        """Each hidden layer has a gamma of ones and a beta of zeros."""
        params = new_net(code, widths(rng, rng.randint(4, 7)), norm=norm).params
        own = sorted(name for name in params if name.startswith(("gamma", "beta")))
        return {"parameters": " ".join(own), **state(params, *own)}

    gradient = add_training_checks(part, points, norm=norm)

    @part.check(0.5, "gradient", after=worked_out, builds_on=l2)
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
        inputs, width, classes = widths(rng, 1)
        dims = [inputs, width, width, classes]  # equal, so that shared running values would fit
        pool, X, y = problem(rng, dims)
        net = planted(code, pool, dims, norm=norm)
        for step in range(3):
            net.loss(X + step, y.copy())
        return {"scores": scores_of(net, rng.randn(3, inputs))}

    return part, gradient


LAYERNORM = [ln_forward, ln_backward]
fc_batchnorm, bn_gradient = norm_part(
    "fc_batchnorm",
    "The net with batch norm",
    "batchnorm",
    BATCHNORM,
    {"loss": 2, "gradients": 3, "test": 2},
    [fc_plain],
)
fc_layernorm, ln_gradient = norm_part(
    "fc_layernorm",
    "The net with layer norm",
    "layernorm",
    BATCHNORM + LAYERNORM,
    {"loss": 1.5, "gradients": 2.5, "test": 1},
    [fc_plain, fc_batchnorm],
)


@fc_batchnorm.check(1, after=worked_out, builds_on=bn_gradient)
def learns(code, rng):
    """From small weights, eight steps of gradient descent lower the loss by a third."""
    dims = [rng.randint(5, 8), rng.randint(11, 14), rng.randint(11, 14), 4]
    y = np.arange(16) % 4
    X = 2 * np.eye(4, dims[0])[y] + 0.3 * rng.randn(len(y), dims[0])
    pool = problem(rng, dims)[0]

    def train(norm):
        net = planted(code, pool, dims, norm=norm)
        names = by_layer(net)
        net.params.update({own: net.params[own] / 5 for n, own in names.items() if n[0] != "g"})
        losses = []
        for _ in range(8):
            loss, grads = net.loss(X.copy(), y.copy())
            losses.append(np.asarray(loss).item())
            for own, grad in grads.items():
                net.params[own] = net.params[own] - 0.8 * grad.reshape(net.params[own].shape)
        return losses

    def plain():
        try:
            return train(None)
        except Exception:  # drawn for comparison only; fc_plain grades it
            return []

    normed = train("batchnorm")
    drawn = curves(with_batch_norm=normed, without=plain)
    return {"last loss over first": within(normed[-1] / (normed[0] or np.nan), 0, 0.67), **drawn}


fc_dropout = Part(
    "fc_dropout",
    "The net with dropout",
    ["FullyConnectedNet"],
    follows=[fc_plain],
    over=[*BATCHNORM, *LAYERNORM, *GIVEN],
)


def dropout(rng):
    return {"keep": rng.uniform(0.6, 0.85), "seed": rng.randint(1, 1000)}


@fc_dropout.check(2, "gradient", after=worked_out)
def train_mode(code, rng):
    """In train mode, dropout follows each hidden ReLU, forward and backward."""
    return net_gradients(code, rng, 2, **dropout(rng))


@fc_dropout.check(1)
def off_in_test_mode(code, rng):
    """In test mode nothing is dropped."""
    dims = widths(rng, 2)
    pool, X, y = problem(rng, dims)
    net = planted(code, pool, dims, **dropout(rng))
    net.loss(X.copy(), y)
    return {"scores": scores_of(net, X)}


@fc_dropout.check(1, "gradient", after=worked_out, builds_on=bn_gradient)
def with_batchnorm(code, rng):
    """Dropout works together with batch norm."""
    return net_gradients(code, rng, 2, numeric=False, norm="batchnorm", **dropout(rng))


@fc_dropout.check(1, "gradient", after=worked_out, builds_on=ln_gradient)
def with_layernorm(code, rng):
    """Dropout works together with layer norm."""
    return net_gradients(code, rng, 2, numeric=False, norm="layernorm", **dropout(rng))
