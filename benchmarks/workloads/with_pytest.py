"""A pytest suite, to run in a submission's folder."""

import os

import pytest


@pytest.mark.parametrize("check", __import__(os.environ["WORKLOAD"]).CHECKS)
def test(check):
    check()
