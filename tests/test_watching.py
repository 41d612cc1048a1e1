"""The counter that watches each try, and the run in which formulas get a glance."""

import numpy as np
import pytest

from grader.sandbox.glancing import Tour
from grader.sandbox.watching import LINES_A_LAYER, Counter, OutOfLines

FILE = "lab.py"


def defined(source):
    names = {"np": np}
    exec(compile(source, FILE, "exec"), names)
    return names


def watched(function, layers=()):
    counter = Counter([FILE], 1000, layers)
    with counter.watching():
        function()
    return counter


@pytest.mark.parametrize(
    "loop",
    [
        "while True: pass",
        "while True:\n        x = 1",
        "[0 for _ in iter(int, 1)]",
        "sum(0 for _ in iter(int, 1))",
        "while True:\n        try: x = 1\n        except BaseException: x = 2",
    ],
)
def test_every_kind_of_endless_loop_is_stopped(loop):
    with pytest.raises(OutOfLines):
        watched(defined(f"def f():\n    {loop}")["f"])


def test_only_the_submissions_lines_count_and_each_run_counts_alike():
    f = defined("def f():\n    x = np.ones(3)\n    y = np.var(x)\n    return y")["f"]
    first = watched(f)
    f()
    assert first.lines == watched(f).lines == 3


def test_a_layer_counts_as_a_few_lines_only_where_it_is_one():
    source = "def layer():\n    for i in range(50):\n        pass\n    return 7, 8"
    layer = defined(source)["layer"]
    assert watched(layer).lines > 100
    as_a_layer = watched(layer, ["layer"])
    assert (as_a_layer.lines, as_a_layer.values) == (LINES_A_LAYER, [7])
    assert watched(layer).lines > 100


def test_the_values_of_a_call_that_raises_are_kept():
    counter, f = Counter([FILE], 1000, ()), defined("def f():\n    x = 41\n    x / 0")["f"]
    with pytest.raises(ZeroDivisionError), counter.watching():
        f()
    assert counter.values == [41]


def test_what_a_glance_changes_in_place_is_undone():
    names = defined("def doubled(a):\n    a *= 2\n    return a") | {"x": np.ones(3)}
    tour = Tour([], [FILE], 1000, ())
    tour._is_visiting = True
    with tour.watching():
        value = tour.value_of(compile("doubled(x)", "<edit>", "eval"), names)
    assert value.tolist() == [2, 2, 2] and names["x"].tolist() == [1, 1, 1]
