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
def test_a_class_with_misbehaving_code_scores_alike_under_load(tmp_path):
    mistakes = list(REFERENCE.mistakes)
    for number in range(24):
        if number < len(MISBEHAVIOUR):
            function = ("layernorm_backward", "batchnorm_backward")[number % 2]
            files = starting_with(function, MISBEHAVIOUR[number])
        else:
            files = solution(mistakes=[mistakes[3 * number % len(mistakes)]] if number % 2 else [])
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
    assert len(idle) == 24 and idle == loaded
    totals = {name: sum(score for score, *_ in parts) for name, parts in idle.items()}
    assert all(85 <= totals[f"s{number}"] < 100 for number in range(len(MISBEHAVIOUR)))
    assert totals["s20"] == 100
