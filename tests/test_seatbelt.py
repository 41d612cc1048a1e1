"""Confinement on macOS. Elsewhere, only that it fails closed can be shown."""

import shutil
import subprocess
import sys

import pytest
from support import ASSIGNMENT, REFERENCE, solution, starting_with, submission, write

from grader.errors import SandboxUnavailable
from grader.pipeline import Pipeline
from grader.sandbox import confine, selftest, spawned
from grader.sandbox.confine.readable import Readable

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="POSIX paths")


@pytest.mark.skipif(sys.platform != "darwin", reason="needs a Mac")
def test_on_a_mac_the_reference_passes_and_cannot_be_read():
    secret = REFERENCE.folder / "batchnorm/mistakes.toml"
    with Pipeline.for_grading(ASSIGNMENT, REFERENCE, 1) as pipeline:
        right = pipeline.grade(submission(solution()))
        nosy = pipeline.grade(submission(starting_with("layernorm_backward", f"open('{secret}')")))
    assert (right["score"], right["sandbox"]) == (100, "seatbelt")
    assert "PermissionError" in nosy["parts"]["layernorm_backward"]["checks"][0]["message"]


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("cc"), reason="needs Linux and cc")
@pytest.mark.parametrize(
    ("answer", "cause"), [(0, "code could read"), (-1, "Seatbelt refused the profile")]
)
def test_a_seatbelt_that_does_not_hold_is_refused(tmp_path, monkeypatch, answer, cause):
    """The path for macOS, with a stand-in for `sandbox_init` that confines nothing."""
    library = write(tmp_path, {"seatbelt.c": f"int sandbox_init() {{ return {answer}; }}"})
    subprocess.run(["cc", "-shared", "-o", "seatbelt.so", "seatbelt.c"], cwd=library, check=True)
    monkeypatch.setitem(spawned.environment.FIXED, "LD_PRELOAD", str(library / "seatbelt.so"))
    with pytest.raises(SandboxUnavailable, match=cause):
        selftest.prove(spawned.Spawner(ASSIGNMENT, "seatbelt"), ASSIGNMENT, [])


def test_a_path_stays_text_in_the_seatbelt_profile():
    profile = confine.way("seatbelt").profile(Readable([], [], [], []), '/a")(allow default)\\')
    assert '(allow file-read* (subpath "/a\\")(allow default)\\\\"))\n' in profile
