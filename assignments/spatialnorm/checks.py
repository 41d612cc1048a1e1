"""The checks. Each calls your code and returns what it saw; none holds an answer."""

from contextlib import suppress

import numpy as np

from grader import Part, gradients, shapes, state

CHANNELS = 6
LARGE_EPS = 0.3
RUNNING = ("running_mean", "running_var")
# Yours from the batch-norm assignment. A mistake in them is not charged again.
EARLIER = [
    *("batchnorm_forward", "batchnorm_backward", "batchnorm_backward_alt"),
    *("layernorm_forward", "layernorm_backward"),
]


def new_part(name, title, needs=()):
    return Part(name, title, [name], needs=needs, over=EARLIER)


def images(rng, N=4, spread=1):
    """Every example and channel has a mean and a spread of its own, far from 0 and 1."""
    each = (N, CHANNELS, 1, 1)
    x = rng.randn(N, CHANNELS, 3, 5) * rng.uniform(1.5, 3, each) + rng.uniform(4, 9, each)
    gamma = rng.uniform(1.3, 2.5, CHANNELS) * rng.permutation([1, -1] * (CHANNELS // 2))
    return {"x": spread * x, "gamma": gamma, "beta": rng.uniform(0.5, 1.5, CHANNELS)}


def upstream(rng, inputs):
    """A gradient from above that leans on the inputs, so that every path to dx matters."""
    x = inputs["x"]
    return (rng.randn(*x.shape) + x / 2) * np.sign(inputs["gamma"])[:, None, None]


def output(forward, inputs, *options):
    out, _ = forward(*(array.copy() for array in inputs.values()), *options)
    if out is None:
        raise NotImplementedError("`out` is still None.")
    return np.array(out)


# Spatial batch norm.

bn_forward = new_part("spatial_batchnorm_forward", "Spatial batch norm, forward")


def bn_output(code, inputs, bn_param):
    return output(code.spatial_batchnorm_forward, inputs, bn_param)


@bn_forward.check(9)
def train_mode(code, rng):
    """Each channel is standardised, scaled and shifted."""
    return {"out": bn_output(code, images(rng), {"mode": "train"})}


@bn_forward.check(3, builds_on=train_mode)
def eps(code, rng):
    """It is right where eps matters: with a large one, and with the default on tiny inputs.

    It is right only where eps is too small to matter. See how eps enters, and its default.
    """
    return {
        "out, large eps": bn_output(code, images(rng), {"mode": "train", "eps": LARGE_EPS}),
        "out, tiny inputs": bn_output(code, images(rng, spread=1e-3), {"mode": "train"}),
    }


def after_training(code, rng, **options):
    bn_param = {"mode": "train", **options}
    for _ in range(3):
        bn_output(code, images(rng), bn_param)
    return state(bn_param, *RUNNING)


@bn_forward.check(5, "state")
def running_stats(code, rng):
    """Train mode stores each channel's running mean and variance in bn_param."""
    return after_training(code, rng)


@bn_forward.check(2, "state", builds_on=running_stats)
def other_momentum(code, rng):
    """The running values follow the momentum given, and hold no eps.

    They are right only at the default momentum and eps. See how those two enter the update.
    """
    return after_training(code, rng, momentum=0.6, eps=LARGE_EPS)


@bn_forward.check(5, "state")
def test_mode(code, rng):
    """Test mode uses the running values and eps, and leaves the running values alone."""
    planted = {name: rng.uniform(8, 14, CHANNELS) for name in RUNNING}
    bn_param = {"mode": "test", "eps": LARGE_EPS, **planted}
    return {"out": bn_output(code, images(rng), bn_param), **state(bn_param, *RUNNING)}


@bn_forward.check(1, "shape")
def shape(code, rng):
    """The output has the shape of x, and the running values have shape (C,)."""
    bn_param = {"mode": "train"}
    return shapes(out=bn_output(code, images(rng), bn_param), **state(bn_param, *RUNNING))


bn_backward = new_part("spatial_batchnorm_backward", "Spatial batch norm, backward", [bn_forward])


def bn_gradients(code, rng, of=None, **options):
    def forward(*arrays):
        return code.spatial_batchnorm_forward(*arrays, {"mode": "train", **options})

    inputs = images(rng)
    dout = upstream(rng, inputs)
    return gradients(forward, code.spatial_batchnorm_backward, inputs, dout, rng, of)


def add_backward_checks(part, observe):
    """What the two backward passes have in common."""

    @part.check(11, "gradient")
    def dx(code, rng):
        """dx is the gradient with respect to x."""
        return observe(code, rng, ["x"])

    @part.check(6, "gradient")
    def dgamma_dbeta(code, rng):
        """dgamma and dbeta are the gradients with respect to gamma and beta."""
        return observe(code, rng, ["gamma", "beta"])

    @part.check(2, "gradient", builds_on=dx)
    def large_eps(code, rng):
        """The gradients are right after a forward pass with a large eps.

        They are right only at the default eps. See which eps the backward pass uses, and where.
        """
        return observe(code, rng, eps=LARGE_EPS)

    return dx


add_backward_checks(bn_backward, bn_gradients)


@bn_backward.check(1, "shape")
def gradient_shapes(code, rng):
    """dx has the shape of x; dgamma and dbeta have shape (C,)."""
    inputs = images(rng)
    _, cache = code.spatial_batchnorm_forward(*inputs.values(), {"mode": "train"})
    dx, dgamma, dbeta = code.spatial_batchnorm_backward(upstream(rng, inputs), cache)
    return shapes(dx=dx, dgamma=dgamma, dbeta=dbeta)


# Group norm.

gn_forward = new_part("spatial_groupnorm_forward", "Group norm, forward")


def with_either_gamma(code, observe, inputs):
    """Pass gamma and beta as (1, C, 1, 1), unless the code can only take them as (C,)."""
    stated = inputs | {name: inputs[name][None, :, None, None] for name in ("gamma", "beta")}
    for arrays in (stated, inputs):
        with suppress(Exception):
            if output(code.spatial_groupnorm_forward, arrays, 2, {}).shape == inputs["x"].shape:
                return observe(arrays)
    return observe(stated)


def gn_output(code, rng, G=2, N=4, **gn_param):
    def observe(inputs):
        return {"out": output(code.spatial_groupnorm_forward, inputs, G, dict(gn_param))}

    return with_either_gamma(code, observe, images(rng, N))


def add_size_checks(part, observe, base, forward_one_group=None):
    """The sizes that a reshape or a squeeze is most likely to get wrong."""

    @part.check(2, base.kind, builds_on=forward_one_group or base)
    def one_group(code, rng):
        """It is right when G is 1.

        It is right for two groups. Follow the shapes when an axis has length one.
        """
        observe(code, np.random.RandomState(0))  # an error at any G is reported as what it is
        try:
            failure = "an error in the forward pass"
            gn_output(code, rng, G=1)
            failure = "an error in the backward pass"
            return observe(code, rng, G=1)
        except (ValueError, IndexError) as error:
            print(f"With G = 1 it raised {type(error).__name__}: {error}")
            return {"out": failure, "dx": failure}

    @part.check(1, base.kind, builds_on=base)
    def one_channel_a_group(code, rng):
        """It is right when G is C.

        It is right for two groups. Follow the shapes when there are more, of one channel each.
        """
        return observe(code, rng, G=CHANNELS)

    @part.check(1, base.kind, builds_on=base)
    def one_example(code, rng):
        """It is right for a batch of one.

        It is right for larger batches. Follow the shapes when N is 1.
        """
        return observe(code, rng, G=3, N=1)

    return one_group


@gn_forward.check(14)
def values(code, rng):
    """Each group is standardised, and each channel scaled and shifted."""
    return gn_output(code, rng)


@gn_forward.check(2, builds_on=values)
def large_eps(code, rng):
    """It is right with a large eps.

    It is right only at the default eps, which is too small to matter. See how eps enters.
    """
    return gn_output(code, rng, eps=LARGE_EPS)


one_group = add_size_checks(gn_forward, gn_output, values)

gn_backward = new_part("spatial_groupnorm_backward", "Group norm, backward", [gn_forward])


def gn_gradients(code, rng, of=None, G=2, N=4, **gn_param):
    def forward(*arrays):
        return code.spatial_groupnorm_forward(*arrays, G, dict(gn_param))

    def observe(inputs):
        return gradients(forward, code.spatial_groupnorm_backward, inputs, dout, rng, of)

    inputs = images(rng, N)
    dout = upstream(rng, inputs)
    return with_either_gamma(code, observe, inputs)


def gn_dx(code, rng, **sizes):
    return gn_gradients(code, rng, ["x"], **sizes)


add_size_checks(gn_backward, gn_dx, add_backward_checks(gn_backward, gn_gradients), one_group)
