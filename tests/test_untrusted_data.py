"""Properties of everything that reads what the sandbox or a student sends."""

import contextlib
import json

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from support import ASSIGNMENT, LAYERS, solution

from grader.assignment.regions import definitions
from grader.explain import exhibits
from grader.explain.readings import readings
from grader.judge.compare import compare
from grader.judge.fingerprint import fingerprint
from grader.mend.key import RecordedKey
from grader.model import wire
from grader.model.outcome import Outcome
from grader.sandbox.loader import Code, Loader
from grader.sandbox.repair import repair
from grader.sandbox.replies import read_outcome
from grader.sandbox.service import Service

quick = settings(max_examples=150, derandomize=True, deadline=None, database=None)
KEY = RecordedKey(ASSIGNMENT)
SOLUTION = solution()
SHAPES = arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=8)
ARRAYS = arrays.arrays(
    st.sampled_from(["float64", "float32", "int64", "bool", "complex128"]),
    SHAPES | st.sampled_from([(8, 5), (5,), (2,)]),
)
WORDS = st.sampled_from(
    [
        "values",
        "failure",
        "message",
        "trace",
        "printed",
        "__array__",
        "float64",
        "traces",
        "steps",
        "start",
        "outputs",
        "result",
        "tuple",
        "list",
        "slice",
        "dtype",
        "held",
        "table",
    ]
)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | WORDS
DATA = st.recursive(
    LEAVES | ARRAYS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3),
    max_leaves=8,
)


@quick
@given(ARRAYS)
def test_arrays_cross_the_wire_unchanged(array):
    np.testing.assert_array_equal(wire.decode(wire.encode({"a": array}))["a"], array, strict=True)


@quick
@given(st.binary(max_size=30) | st.dictionaries(WORDS, DATA, max_size=4).map(wire.encode))
def test_any_line_is_an_outcome_or_malformed(line):
    with contextlib.suppress(wire.Malformed):
        outcome = read_outcome(wire.decode(line), 512)
        assert outcome.failure in (None, "crashed", "unimplemented", "blocked")
        assert "\x1b" not in outcome.message + outcome.printed


@settings(quick, max_examples=400)
@given(st.sampled_from(KEY.checks), st.data())
def test_any_values_can_be_judged_and_shown(check, data):
    expected = KEY.expected(check)
    values = data.draw(st.dictionaries(st.sampled_from(list(expected)), ARRAYS | DATA, max_size=3))
    with np.errstate(all="ignore"):
        compared = compare(check, Outcome(values), expected)
        shown = [readings(compared), exhibits.rows(compared), exhibits.figures(compared)]
        fingerprint([compared])
    assert json.dumps(shown, allow_nan=False)
    assert compared.ok or compared.wrong


@quick
@given(st.lists(st.tuples(st.integers(0, 3) | WORDS, DATA), max_size=4))
def test_any_call_of_a_served_function_is_answered(arguments):
    service = Service(Code(Loader(SOLUTION, ["numpy"]), ASSIGNMENT.homes), ["layernorm_forward"])
    answer = wire.decode(service.answer({"call": "layernorm_forward", "arguments": arguments}))
    assert "results" in answer or answer["error"].isidentifier()


@settings(quick, max_examples=200)
@given(st.data())
def test_a_typo_in_one_function_never_harms_another(data):
    source = SOLUTION[LAYERS]
    functions = definitions(source)
    name = data.draw(st.sampled_from(sorted(functions)))
    text = functions[name].text
    at = data.draw(st.integers(text.index(":\n") + 2, len(text) - 1))
    typo = data.draw(
        st.sampled_from(["", "(", ")", '"', '"""', "\t", " ", "\n", "\\", ":", "\0", "é"])
    )
    broken = source.replace(text, text[:at] + typo + text[at + (typo == "") :])
    with contextlib.suppress(SyntaxError, ValueError):
        compile(broken, "", "exec")
        return
    repaired, faults = repair(broken)
    compile(repaired, "", "exec")
    assert faults and repaired.count("\n") == broken.count("\n")
    assert all(other.text in repaired for key, other in functions.items() if key != name)
