"""A gradescope-utils autograder, to run in a submission's folder."""

import os
import unittest

from gradescope_utils.autograder_utils.decorators import weight
from gradescope_utils.autograder_utils.json_test_runner import JSONTestRunner

tests = {
    f"test_{number}": weight(1)(lambda self, check=check: check())
    for number, check in enumerate(__import__(os.environ["WORKLOAD"]).CHECKS)
}
suite = unittest.defaultTestLoader.loadTestsFromTestCase(type("All", (unittest.TestCase,), tests))
with open("results.json", "w") as results:
    JSONTestRunner(stream=results).run(suite)
