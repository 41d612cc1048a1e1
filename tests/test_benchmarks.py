"""The benchmark measures what it says. No time is judged, and no peer is installed."""

import importlib
import os
import subprocess
import sys

import pytest
from support import ROOT

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the benchmark needs Linux")


@pytest.fixture
def benchmark(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    return importlib.import_module


def python(*args, **options):
    return subprocess.run([sys.executable, *args], capture_output=True, text=True, **options)


def test_no_two_files_of_a_class_are_alike(benchmark, tmp_path):
    benchmark("classes").write_class(tmp_path, 50)
    for name in ("layers.py", "fc_net.py", "layer_utils.py"):
        assert len({path.read_text() for path in tmp_path.rglob(name)}) == 50


@pytest.mark.parametrize("workload", ["notebook_checks", "our_checks"])
def test_a_workload_passes_right_work_and_sees_each_mistake(benchmark, tmp_path, workload):
    classes, peers = benchmark("classes"), benchmark("peers")
    right, *others = classes.write_class(tmp_path, 2 * len(classes.SEEN_BY_ALL))
    env = os.environ | {"PYTHONPATH": str(peers.write_support(tmp_path / "support"))}
    run = f"import {workload}; print(len([check() for check in {workload}.CHECKS]))"
    assert python("-c", run, cwd=right, env=env).stdout == f"{peers.WORKLOADS[workload]}\n"
    for wrong in others[::2]:
        assert "AssertionError" in python("-c", run, cwd=wrong, env=env).stderr, wrong.name


@pytest.mark.parametrize("found", [{"s0": True}, {"s0": True, "s1": True}])
def test_a_grader_that_skips_or_misjudges_work_stops_the_run(benchmark, found):
    with pytest.raises(SystemExit, match="peer graded"):
        benchmark("classes").require_graded("peer", found.items(), 2)


def test_the_cpu_time_of_an_orphan_counts():
    orphan = "import os, time\nif not os.fork():\n  while time.process_time() < 0.5: pass"
    run = f"from measure import *; print(measure([sys.executable, '-c', {orphan!r}], ROOT).cpu)"
    assert float(python("-c", run, cwd=ROOT / "benchmarks").stdout) >= 0.5


def test_the_command_prints_its_ratios():
    done = python(ROOT / "benchmarks/run.py", "--sections", "scale", "--small", "2", "--large", "4")
    assert "| An unchanged rerun of 2, against the first run |" in done.stdout, done.stderr
    assert "| The main process at 4, MB |" in done.stdout
