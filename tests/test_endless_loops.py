"""A loop that never ends is one fault, shown at the loop, however many parts run it."""

import sys

import pytest
from support import lost, pointed_at, solution

from grader.report.faults import account_of

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the limit on memory is Linux's")
FOR_EACH_WEIGHT = 'for name in [f"W{i}" for i in range(1, last + 1)]:'
NEVER_COUNTS = (FOR_EACH_WEIGHT, 'k = 1\n        while k <= last:\n            name = f"W{k}"')
FILLS_THE_MEMORY = (
    "        dims = [input_dim, *hidden_dims, num_classes]\n",
    "        dims, k = [input_dim], 0\n"
    "        while k < len(hidden_dims):\n"
    "            dims.append(np.full(2000, hidden_dims[k]))\n"
    "        dims.append(num_classes)\n",
)


def test_a_count_that_is_never_raised_costs_one_slip(grade):
    files = solution(NEVER_COUNTS)
    result = grade(files)
    (fault,) = result["faults"]
    assert fault["proved"] and lost(result) == {"fc_plain": 1.5}
    assert fault["mend"][0]["after"].endswith("k += 1")
    assert account_of(fault, result).title == "It does not finish"


@pytest.mark.parametrize("slip", [NEVER_COUNTS, FILLS_THE_MEMORY])
def test_without_a_mend_one_part_pays_and_the_loop_is_shown(grade, slip):
    files = solution(slip)
    result = grade(files, search=False)
    assert list(lost(result)) == ["fc_plain"]
    assert [line.split()[0] for line in pointed_at(result, files)] == ["while"]
