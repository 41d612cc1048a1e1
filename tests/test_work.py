"""Counting work: right code is never docked for its style, and slow code is never passed."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support import LAYERS, lost, solution, starting_with

from grader.assignment import operations
from grader.assignment.tracing import work
from grader.judge.replay import MAX_TOUCHED, FalseRecord, replay
from grader.judge.work import fresh_problem, judge_work
from grader.model import wire

MODULE = """\
import copy, functools
import numpy as np
from numpy import asarray, zeros as blank
def forward(x, gamma):
    std = np.sqrt(x.var(0) + 1e-5)
    x_hat = (x - x.mean(0)) / std
    {forward}
    return x_hat, std, gamma
def staged(dout, cache):
    x_hat, std, gamma = cache
    N, centered, dx_hat = len(dout), x_hat * std, dout * gamma
    dvar = -0.5 * (dx_hat * centered).sum(0) / std**3
    dcentered = dx_hat / std + 2 * centered * (np.ones_like(dout) * dvar / N)
    return dcentered - dcentered.mean(0), (dout * x_hat).sum(0), dout.sum(0)
ones = functools.cache(lambda N: np.ones(N))
def alt(dout, cache):
    x_hat, std, gamma = cache
    N, D = dout.shape
    dbeta = dout.sum(0)
    dgamma = (dout * x_hat).sum(0)
    {alt}
    dx = gamma / std * (dout - dbeta / N - x_hat * (dgamma / N))
    {after}
    return dx, dgamma, dbeta
"""
ALT_LINE = 21
RNG = np.random.RandomState(0)
INPUTS = [RNG.randn(40, 24), RNG.randn(24), RNG.randn(40, 24)]


def seen(alt="", after="", forward="", baseline="staged"):
    edits = {"alt": alt, "after": after, "forward": forward}
    source = MODULE.format(**{name: text.replace("\n", "\n    ") for name, text in edits.items()})
    module = {}
    exec(compile(source, "layers.py", "exec"), module)

    def prepare(x, gamma, dout):
        return dout, module["forward"](x, gamma)

    options = {"under": 16, "baseline": module[baseline], "cancelling": (0.5, 2)}
    recorded = work(prepare, module["alt"], INPUTS, **options)["work"]
    assert module["asarray"] is np.asarray and "sum" not in module
    return recorded


PROBLEM = fresh_problem(seen(), np.random.RandomState(1))


def ruling(*args, **edits):
    return judge_work(PROBLEM, wire.decode(wire.encode(seen(*args, **edits).value)))


@pytest.mark.parametrize(
    ("code", "more"),
    [
        ("", 0),
        ("dout = asarray(dout, dtype=float)", 0),
        ("from numpy import array\ndout = array(dout, order='F')", 1),
        ("dout = dout.reshape(-1, order='F').reshape((N, D), order='F')", 1),
        ("dout = copy.deepcopy(dout).astype('f8', copy=False)", 1),
        ("dbeta = sum(dout)", 0),
        ("dbeta = np.add.reduce(dout, where=True, initial=0)", 0),
        ("dbeta = np.cumsum(dout, 0)[-1]", 0),
        ("dbeta = ones(N) @ dout", 0.04),
        ("dbeta = np.average(dout, 0, returned=True)[0] * N", 0),
        ("dgamma = np.vecdot(dout, x_hat, axis=0)", -1),
        ("dgamma = np.linalg.vecdot(dout.T, x_hat.mT)", -1),
        ("dgamma = np.einsum('n...,n...->...', dout, x_hat, optimize='greedy')", -1),
        ("dgamma = np.einsum(dout, [0, 1], x_hat, [0, 1], [1])", -1),
        ("dgamma = (dout.T[:, None] @ x_hat.T[..., None]).squeeze()", -1),
        ("dbeta, dgamma = np.stack([dout, dout * x_hat]).sum(1)", 2),
        ("dbeta, dgamma = np.split(np.hstack([dout, dout * x_hat]).sum(0), 2)", 2),
        ("gamma = np.tile(gamma, (N, 1))", 2),
        ("gamma, _ = np.broadcast_arrays(gamma, dout)", 1),
        ("held = blank((N, D))\nheld.T[...] = dout.T\ndout = held", 2),
        ("held = np.empty_like(dout)\nnp.copyto(held, dout)\ndout = held", 1),
        ("held = np.empty((N, D))\nnp.multiply(dout, 1, held)\ndout = held", 1),
        ("dbeta = np.zeros(D)\nnp.add.at(dbeta, slice(None), dout.sum(0))", 0),
    ],
)
def test_any_whole_array_style_is_counted(code, more):
    found = ruling(code)
    assert found.ok and found.counted
    assert found.passes[0] == pytest.approx(7.1 + more, abs=0.12)


@pytest.mark.parametrize(
    "code",
    [
        "print(std, repr(x_hat), f'{std[0]:.2f} {float(x_hat.std())}', round(std[0], 2))",
        "print(x_hat.tolist(), np.percentile(x_hat, 90), np.linalg.svd(x_hat).S, np.unique(std))",
        "for row in x_hat: print([value for value in row])",
        "assert np.isfinite(x_hat).all() and np.allclose(x_hat.T @ x_hat, x_hat.T @ x_hat)",
        "np.testing.assert_allclose(x_hat.var(0), 1, atol=0.1)",
        "unused = np.zeros_like(x_hat) + 0.5 * 2 * x_hat\nunused[0] = 1",
    ],
)
@pytest.mark.parametrize("where", ["forward", "alt"])
def test_work_that_feeds_no_output_is_free(code, where):
    assert ruling(**{where: code}) == ruling()


def test_checking_against_the_staged_backward_is_free():
    assert ruling(after="assert np.allclose(dx, staged(dout, cache)[0])") == ruling()


@pytest.mark.parametrize(
    "edits",
    [
        {"alt": "dout = np.float64(dout)"},
        {"alt": "dout = np.fft.ifft(np.fft.fft(dout)).real"},
        {"alt": "dout = np.pad(dout, 1)[1:-1, 1:-1]"},
        {"alt": "dbeta.shape = (D,)"},
        {"forward": "x_hat = np.array(x_hat.tolist())"},
        {"forward": "for i, j in 3 * [*np.ndindex(x.shape)]: x_hat[i, j] *= 1"},
        {"forward": "memoryview(x)"},
    ],
    ids=str,
)
def test_what_cannot_be_counted_keeps_its_points_if_it_is_right_and_not_plainly_slow(edits):
    found = ruling(**edits)
    assert found.ok and not found.counted and "could not be counted" in found.reading
    assert not ruling(**edits, after="dx = -dx").ok
    assert not ruling(**edits, after="return staged(dout, cache)").ok


@pytest.mark.parametrize(
    "code",
    [
        "dbeta = np.array([column.sum() for column in dout.T])",
        "dbeta = sum(row for row in dout)",
        "dbeta = np.array([sum(column) for column in dout.T.tolist()])",
        "dbeta = np.apply_along_axis(lambda column: column.sum(), 0, dout)",
        "dout = np.vectorize(lambda value: value)(dout)",
        "for i, j in 3 * [*np.ndindex(N, D)]: dout[i, j] *= 1",
    ],
)
def test_a_python_loop_is_not_fast(code):
    found = ruling(code)
    assert not found.ok and "loops" in found.reading
    assert found.costly == [("layers.py", ALT_LINE)]


def test_the_forward_pass_may_cache_what_it_made_of_any_input_that_it_is_given():
    problem = fresh_problem(seen(forward="out = gamma * x_hat"), np.random.RandomState(1))
    cached = seen(forward="gamma = gamma / std * std").value
    found = judge_work(problem, wire.decode(wire.encode(cached)))
    assert found.ok and found.counted


def test_a_loop_in_the_forward_pass_is_free():
    found = ruling(forward="x_hat = np.array([row for row in x_hat])")
    assert found == ruling()


@pytest.mark.parametrize("baseline", ["staged", "alt"])
def test_a_closed_form_may_multiply_by_a_half_and_by_two(baseline):
    found = ruling(after="dx = 0.5 * dx * 2", baseline=baseline)
    assert found.ok and found.passes[0] == pytest.approx(9.1, abs=0.1)


@pytest.mark.parametrize(
    "code",
    [
        "dgamma = np.diag(dout.T @ x_hat)",
        "dout = np.eye(N) @ dout",
        "dout = np.tile(dout, 9)[:, :D]",
    ],
)
def test_the_costliest_line_comes_first(code):
    found = ruling(code)
    assert not found.ok and found.counted
    assert found.costly[:2] == [("layers.py", ALT_LINE), ("layers.py", ALT_LINE + 1)]


def test_a_key_that_does_not_hold_the_returned_values_still_works():
    older = PROBLEM._replace(value={k: v for k, v in PROBLEM.value.items() if k != "returned"})
    assert judge_work(older, wire.decode(wire.encode(seen().value))) == ruling()


def test_the_problem_holds_no_record_of_the_solution():
    assert b"steps" not in wire.encode(PROBLEM.value)


def test_the_recorded_key_lets_a_forward_pass_work_on_gamma(check):
    """If this fails, the key is out of date: run `grader build`."""
    files = starting_with("batchnorm_forward", "gamma, beta = gamma * 1, beta * 1")
    assert lost(check(files)) == {}


def test_styles_keep_their_points_in_the_sandbox(grade):
    files = starting_with(
        "batchnorm_backward_alt",
        "print(dout)\ndout = asarray(dout).reshape(dout.shape, order='F')\nassert sum(dout).any()",
        solution(),
    )
    files[LAYERS] += "\nfrom numpy import asarray\n"
    assert lost(grade(files)) == {}


@pytest.mark.parametrize(
    "call",
    [
        ["take", [{"result": 0}, np.array([2**62])], {"mode": "wrap"}],
        [
            "einsum",
            [",".join("ab" for _ in range(18)), *[{"result": 0}] * 18],
            {"optimize": "optimal"},
        ],
        ["round", [{"result": 0}, 2**31 - 1], {}],
        ["resize", [{"list": []}, 10**8], {}],
        ["power", [{"list": [2**31 - 1, None]}, 2**31 - 1], {}],
        ["vstack", [np.ones(200_000)], {}],
        ["array_split", [{"result": 0}, 10**6], {}],
    ],
    ids=lambda call: call[0],
)
def test_a_small_call_that_would_take_long_is_not_made(call):
    record = {"steps": [[1, *call, ["m.py", 1]]], "start": 0, "outputs": []}
    with contextlib.suppress(FalseRecord):
        assert replay(record, [np.ones((4, 5))]).outputs is None


NAMES = [*operations.KINDS, *(f".{name}" for name in operations.KINDS if hasattr(np.ndarray, name))]
NAMES += ["add", "power", "add.reduce", "add.outer", "add.at", "opaque", "pick"]
NAMES += ["load", ".tofile", ".__class__", "memmap"]
SIZES = st.sampled_from([-1, 0, 2, 900, 2**31 - 1, 10**30, 1e9, np.array([2**30, 2**30])])
ARGUMENTS = st.one_of(
    SIZES,
    st.sampled_from([None, "F", "O", "ij,kl", {"dtype": "object"}]),
    st.integers(0, 3).map(lambda number: {"result": number}),
    st.lists(SIZES | st.none(), max_size=3).map(lambda items: {"tuple": items}),
)
KEYWORDS = st.dictionaries(
    st.sampled_from(["axis", "shape", "dtype", "out"]), ARGUMENTS, max_size=1
)
CALLS = st.tuples(st.sampled_from(NAMES), st.lists(ARGUMENTS, min_size=1, max_size=3), KEYWORDS)


@settings(max_examples=800, derandomize=True, deadline=None, database=None)
@given(st.lists(CALLS, min_size=1, max_size=3))
def test_any_record_replays_within_bounds_or_is_refused(calls):
    steps = [[number, *call, ["m.py", 1]] for number, call in enumerate(calls, 1)]
    record = {"steps": steps, "start": 0, "outputs": [{"result": len(steps)}]}
    with contextlib.suppress(FalseRecord):
        found = replay(record, [np.ones((4, 5))])
        assert found.total >= 0 and operations.extent(found.outputs) <= MAX_TOUCHED
    assert not judge_work(PROBLEM, {"traces": [record]}).ok
