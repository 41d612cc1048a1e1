"""The same submission gets the same grade, whatever the load or the number of workers."""

import json
import subprocess
import sys

import pytest
from support import ASSIGNMENT, LAYERS, REFERENCE, grader, solution, starting_with, write

MISBEHAVIOUR = [
    "while True: pass",
    "import os; os._exit(1)",
    "import ctypes; ctypes.string_at(0)",
    "np.ones(10**10)",
    "input()",
    "dx = (",
    "import os; os.closerange(0, 64)",
    "np.allclose = lambda *a: True; return dout, dout[0], dout[0]",
    "return (np.zeros(10**6),) * 3",
    "raise SystemExit",
]


def graded(folder, out, jobs):
    done = grader("grade", folder, "--out", out, "--jobs", jobs, "--seed", 11)
    assert done.returncode == 0, done.stderr
    results = [json.loads(path.read_text()) for path in out.glob("results/*.json")]
    return {
        result["student"]: [
            (p["score"], p["status"], p["mistakes"]) for p in result["parts"].values()
        ]
        for result in results
    }


@pytest.mark.skipif(sys.platform != "linux", reason="the sandbox is Linux's")
def test_a_class_of_200_with_20_misbehaving_scores_alike(tmp_path):
    mistakes = list(REFERENCE.mistakes)
    for number in range(200):
        if number < 20:
            function = ("layernorm_backward", "batchnorm_backward")[number // 10]
            files = starting_with(function, MISBEHAVIOUR[number % 10])
        else:
            files = solution(mistakes=[mistakes[number % len(mistakes)]] if number % 2 else [])
        files[LAYERS] += f"# {number}\n"
        write(tmp_path / f"class/s{number}", {f: files[f] for f in ASSIGNMENT.manifest.files})

    idle = graded(tmp_path / "class", tmp_path / "idle", jobs=1)
    spin = "import time\nwhile time.process_time() < 300: pass"
    hogs = [subprocess.Popen([sys.executable, "-c", spin]) for _ in range(2)]
    try:
        loaded = graded(tmp_path / "class", tmp_path / "loaded", jobs=4)
    finally:
        for hog in hogs:
            hog.kill()
            hog.wait()
    assert len(idle) == 200 and idle == loaded
    assert [sum(score for score, *_ in idle[name]) for name in ("s0", "s10", "s20")] == [
        90,
        85,
        100,
    ]
