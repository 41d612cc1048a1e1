"""A part that calls a fault with no mend is judged apart from it, or else the TA is told."""

import pytest
from small_assignments import make
from support import lost

SOLUTION = """
import numpy as np


def step(slope, y):
    # BEGIN SOLUTION
    return y + 0.1 * slope(y + 0.05 * slope(y))
    # END SOLUTION


def follow(slope, y):
    # BEGIN SOLUTION
    for _ in range(3):
        y = step(slope, y)
    return y
    # END SOLUTION


def smooth(values):
    # BEGIN SOLUTION
    return np.convolve(values.astype(float), [0.25, 0.5, 0.25], "valid")
    # END SOLUTION


def smooth_squares(values):
    # BEGIN SOLUTION
    return smooth(values**2)
    # END SOLUTION
"""
CHECKS = '''
import numpy as np
from grader import Part
step, smooth = Part("step", "Step", ["step"]), Part("smooth", "Smooth", ["smooth"])
follow = Part("follow", "Follow", ["follow"], {link})
squares = Part("squares", "Squares", ["smooth_squares"], over=[smooth])

for part in (step, follow):
    @part.check(1)
    def values(code, rng, name=part.name):
        """It follows the slope."""
        return {{"y": getattr(code, name)(np.cos, rng.randn(3))}}

for part in (smooth, squares):
    @part.check(1)
    def values(code, rng, name=part.functions[0]):
        """It smooths."""
        return {{"smoothed": getattr(code, name)(rng.randn(6))}}
'''
PARTS = ["step", "follow", "smooth", "squares"]
NO_MEND = ("y + 0.1 * slope(y + 0.05 * slope(y))", "np.tanh(slope(y)) * np.sinh(y)")


@pytest.mark.parametrize("link", ["over=[step]", ""])
def test_where_no_right_version_can_stand_in_the_ta_is_told_and_no_line_is_blamed(tmp_path, link):
    result, _ = make(tmp_path, SOLUTION, CHECKS.format(link=link), PARTS)(NO_MEND)
    (waiting,) = (fault for fault in result["faults"] if fault["part"] == "follow")
    assert waiting["message"].startswith("It calls the code of `step`") and not waiting["lines"]
    assert any("`follow` could not be judged apart" in line for line in result["attention"])


def test_a_right_version_takes_a_list_for_an_array(tmp_path):
    result, _ = make(tmp_path, SOLUTION, CHECKS.format(link=""), PARTS)(
        ('np.convolve(values.astype(float), [0.25, 0.5, 0.25], "valid")', "np.sort(values)[3:]"),
        ("smooth(values**2)", "smooth([value**2 for value in values])"),
    )
    assert list(lost(result)) == ["smooth"]
