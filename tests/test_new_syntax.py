"""Work that uses Python's newest syntax is graded like any other."""

import pytest
from support import lost, pointed_at, solution

BACKWARD, FIRST = "batchnorm_backward", "dx_hat = dout"
IMPORT = "import numpy as np\n"
AT_THE_TOP = [
    "lazy import numpy as np",
    "lazy import scipy",
    "lazy from cs231n import layer_utils",
    "type Pair = tuple[int, int]\ndef first[T](pair: T) -> Undefined: return pair",
]
IN_A_FUNCTION = [
    'note = t"{dout!r:>{3}} {cache}"',
    'label = f"{"rows: " + f"{dout.shape[0]}"}"',
    "flat = [*row for row in dout]",
    "try: pass\n    except ValueError, TypeError: pass",
]


@pytest.mark.parametrize(
    "style",
    [(IMPORT, f"{IMPORT}{text}\n") for text in AT_THE_TOP]
    + [(BACKWARD, FIRST, f"{text}\n    {FIRST}") for text in IN_A_FUNCTION],
    ids=AT_THE_TOP + IN_A_FUNCTION,
)
def test_it_costs_nothing_and_hides_no_slip(grade, style):
    assert not lost(grade(solution(style)))
    files = solution(style, (BACKWARD, "dvar / N", "dvar * N"))
    result = grade(files)
    assert lost(result) == {BACKWARD: 3} and "dvar * N" in pointed_at(result, files)[0]
