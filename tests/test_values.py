"""Whatever code returns is compared as it is."""

import datetime
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grader import Part, any_order, cases, raises, same_groups, up_to_sign, within
from grader.assignment.values import Unmet, Unusable, flatten
from grader.explain.exhibits import figures, rows
from grader.explain.readings import readings
from grader.judge.compare import Expectation, compare
from grader.judge.fingerprint import fingerprint
from grader.model import wire
from grader.model.outcome import Outcome
from grader.sandbox.loader import Loader
from grader.sandbox.runner import attempt


@Part("part", "A part", []).check(1)
def CHECK(code, rng):
    """A check."""


@np.errstate(all="ignore")
def verdict(solution, student):
    """What the report says of the student's value, after it has crossed the wall. [] if right."""
    expected = {n: Expectation(seen, 1e-4) for n, seen in flatten("x", solution).items()}
    assert not any(isinstance(wanted.value, Unusable) for wanted in expected.values())
    sent = wire.decode(wire.encode({n: seen.value for n, seen in flatten("x", student).items()}))
    compared = compare(CHECK, Outcome(sent), expected)
    wire.encode({"shown": [rows(compared), figures(compared), fingerprint([compared])]})
    assert compared.ok == (not readings(compared))
    return readings(compared)


Z = np.array([1 + 2j, 3 - 1j, -2j])
WORDS = [f"word{n}" for n in range(500)]


@pytest.mark.parametrize(
    ("solution", "student"),
    [
        (Z, list(Z + 1e-9j)),
        (Z.real, Z.real + 1e-17j),
        (True, np.True_),
        (10**6, 1e6 + 1e-9),
        (3**99, 3**99),
        (0.25, Fraction(1, 4)),
        (WORDS, np.array(WORDS)),
        ({"b": [1.0, "a"], "a": {1: None}}, {"a": {np.int64(1): None}, "b": (1 + 1e-9, "a")}),
        ([np.ones(2), np.ones(3)], ([1, 1], [1, 1, 1])),
        ({"b", "a", 3}, frozenset([3, "a", "b"])),
        (dict.fromkeys(WORDS, 2), dict.fromkeys(WORDS[::-1], 2.0)),
        (datetime.date(2027, 1, 2), np.datetime64("2027-01-02")),
        ({"a": within(0.5, 0, 1)}, {"a": 0.9}),
    ],
)
def test_the_same_value_in_another_form_is_right(solution, student):
    assert verdict(solution, student) == []


@pytest.mark.parametrize(
    ("solution", "student", "said"),
    [
        (Z, Z.conj(), "complex conjugate"),
        (Z, Z.real, "lost its imaginary part"),
        (Z, Z * 1j, "1j) times"),
        (np.outer(Z, Z), np.outer(Z, Z[::-1]), "one factor in each column"),
        (Z.real, Z, "is wrong in 3 of 3"),
        (True, False, "should be True, and is False"),
        ([True, False], [True, True], "wrong in 1 of 2"),
        (1_000_000, 1_000_001, "should be 1000000, and is 1000001"),
        (3**99, 3**99 + 1, "should be"),
        (WORDS, [*WORDS[:400], "other", *WORDS[401:]], "'word399', 'other'"),
        ({"a": {"W": np.eye(2, 3)}}, {"a": {"W": np.eye(3, 2)}}, "`x['a']['W']` is transposed"),
        ({"a": 1}, {"a": 1, "b": 2}, "and is a dict with the keys 'a', 'b'"),
        ([1, "a"], [1, "a", 2], "should be a list of 2, and is a list of 3"),
        ([1, "a"], ["1", "a"], "should be a list of 2"),
        ({1, 2}, [1, 2], "should be a set of 2"),
        ([1, 2], iter([1, 2]), "of the type list_iterator"),
        ({"a": 1}, None, "Your code gives None for what the check labels `x`."),
    ],
)
def test_a_wrong_value_is_read(solution, student, said):
    assert said in verdict(solution, student)[0]


def test_a_missing_value_is_not_called_none():
    _, none, missing = verdict({"a": 1, "b": 2}, {"a": None})
    assert "gives None for" in none and "gives no value for" in missing


def test_a_value_without_end_is_refused_at_once():
    endless = {}
    endless |= {"a": endless, "b": endless}
    assert "more than 5000 nested values" in verdict(1, endless)[0]


NESTED = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(-1e9, 1e9) | st.text(max_size=3),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=8,
)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(NESTED, NESTED)
def test_any_nested_value_equals_itself_and_can_be_set_against_any_other(one, other):
    assert verdict(one, one) == []
    assert verdict([one, "end"], [other, "END"])
    verdict(one, other)


def test_up_to_sign_and_order():
    rng = np.random.RandomState(0)
    vectors, noise = np.array([[1.0, 1], [-1, 1]]), 1e-12 * rng.randn(2, 2)
    assert not verdict(up_to_sign(vectors, 0), up_to_sign(vectors * [-1, 1] + noise, 0))
    assert verdict(up_to_sign(vectors), up_to_sign(vectors * [-1, 1]))
    assert not verdict(up_to_sign(Z), up_to_sign(Z * np.exp(0.7j)))
    assert verdict(up_to_sign(vectors, 1), up_to_sign(3.0, 1))

    points = np.array([[1.0, 5], [1, 2], [1, 3]])
    assert not verdict(any_order(points), any_order(points[::-1] + 1e-12 * rng.randn(3, 2)))
    assert not verdict(any_order(points.T, 1), any_order(points[::-1].T, 1))
    assert verdict(any_order(points), any_order(points[:, ::-1]))
    assert not verdict(any_order([1 + 1j, 1 - 1j]), any_order([1 + 1e-15 - 1j, 1 + 1j]))
    assert not verdict(any_order([("b", 1), ("a", 2)]), any_order({("a", 2), ("b", 1)}))
    assert verdict(any_order([1, 1, 2]), any_order([1, 2, 2]))
    assert not verdict(same_groups([0, 0, 1, 2]), same_groups([2, 2, 0, 1]))
    assert verdict(same_groups([0, 0, 1, 2]), same_groups([2, 0, 0, 1]))


def test_each_case_has_its_own_name_and_arguments():
    items = [3, 1]
    assert cases(list.pop, [items, items, (items, 0)]) == {"case 1": 1, "case 2": 1, "case 3": 3}
    failure = attempt(lambda: cases(max, {"two": items, "empty": []}), [])
    assert failure["message"].endswith("(for `empty`)")


def test_a_syntax_error_in_the_file_belongs_to_no_case():
    files = {"lab.py": "def broken(x):\n    if x = 1:\n        pass\n"}
    broken = Loader(files, []).load("lab.py").broken
    message = attempt(lambda: cases(broken, [1]), files)["message"]
    assert message.startswith("SyntaxError") and "case 1" not in message
    assert attempt(lambda: cases(eval, ["1 +"]), files)["message"].endswith("(for `case 1`)")


def test_raises():
    def stub():
        raise NotImplementedError

    assert raises(LookupError, {}.pop, 1) == "LookupError"
    assert isinstance(raises(ValueError, int, "1"), Unmet)
    with pytest.raises(TypeError):
        raises(ValueError, int, None)
    with pytest.raises(NotImplementedError):
        raises(Exception, stub)


def test_data_frames():
    pd = pytest.importorskip("pandas")
    frame = pd.DataFrame({"name": ["a", None], "n": [1.5, None], "day": pd.to_datetime([0, 1])})
    assert not verdict(frame, frame.astype({"name": "category", "n": "Float64"}))
    assert "`x['n']`" in verdict(frame, frame.assign(n=[2, None]))[0]
    assert "`x.columns`" in verdict(frame, frame.rename(columns={"n": "m"}))[0]
    assert "`x.index`" in verdict(frame.n, frame.n.set_axis(["a", "b"]))[0]
    assert "`x.columns`" in verdict(frame[["n"]], frame[["n"]].add_prefix("m"))[0]
    assert not verdict(any_order(frame), any_order(frame[::-1]))
    counts = frame.groupby(["name", "day"]).size()
    assert not verdict(counts, counts * 1.0)


def test_tensors_and_sparse_matrices():
    torch, sparse = pytest.importorskip("torch"), pytest.importorskip("scipy.sparse")
    w = torch.ones(2, requires_grad=True) * 2
    assert not verdict({"w": [[2, 2]], "v": [[[2, 2]]]}, {"w": [w], "v": [[w.bfloat16()]]})
    assert not verdict(Z, torch.tensor(Z.conj()).conj())
    assert not verdict(np.eye(3), sparse.eye(3))
