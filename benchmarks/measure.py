"""What a command costs, with every process that it starts. Linux only."""

import ctypes
import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import psutil

from grader.sandbox.environment import ONE_THREAD

ROOT = Path(__file__).resolve().parents[1]
GRADER = [sys.executable, "-m", "grader"]
_PR_SET_CHILD_SUBREAPER = 36
_MB = 2**20


class Cost(NamedTuple):
    cpu: float  # seconds
    wall: float
    memory: float  # MB: the highest sample of all its processes' proportional set sizes, summed
    main_memory: float  # MB: the first process's highest resident size
    output: str

    def each(self, count: int) -> Cost:
        return self._replace(cpu=self.cpu / count, wall=self.wall / count)


def average(costs: Sequence[Cost]) -> Cost:
    return Cost(*(fmean(column) for column in list(zip(*costs, strict=True))[:4]), "")


def _children_cpu() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _watch_memory(pid: int, done: threading.Event, peaks: list[float]) -> None:
    pause = 0.02
    while not done.wait(pause):
        pause = min(1.1 * pause, 0.5)  # a long run must not share its cores with us
        with suppress(psutil.Error, OSError, IndexError):
            main = Path(f"/proc/{pid}/status").read_text().split("VmHWM:")[1].split()[0]
            peaks[1] = int(main) / 1024
            tree = psutil.Process().children(recursive=True)
            peaks[0] = max(peaks[0], sum(map(_proportional_size, tree)) / _MB)


def _proportional_size(process: psutil.Process) -> int:
    with suppress(psutil.Error):
        return int(process.memory_full_info().pss)
    return 0


def measure(
    command: list[object], cwd: Path, env: dict[str, str] | None = None, exit_code: int = 0
) -> Cost:
    """Raises on another exit code. Nothing writes bytecode, so a submission is always cold."""
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)  # an orphan's CPU time comes to us too
    env = {**os.environ, **ONE_THREAD, "PYTHONDONTWRITEBYTECODE": "1", **(env or {})}
    done, peaks = threading.Event(), [0.0, 0.0]
    with tempfile.TemporaryFile("w+") as log:
        cpu, started = _children_cpu(), time.perf_counter()
        process = subprocess.Popen([*map(str, command)], cwd=cwd, env=env, stdout=log, stderr=log)
        watcher = threading.Thread(target=_watch_memory, args=(process.pid, done, peaks))
        watcher.start()
        try:
            process.wait()
            wall = time.perf_counter() - started
        finally:
            done.set()
            watcher.join()
        psutil.wait_procs(psutil.Process().children(), timeout=5)
        log.seek(0)
        output = log.read()
    if process.returncode != exit_code:
        raise SystemExit(f"{command} failed in {cwd}:\n{output[-3000:]}")
    return Cost(_children_cpu() - cpu, wall, peaks[0], peaks[1], output)


def typical(
    repeats: int, command: list[object], cwd: Path, env: dict[str, str] | None = None
) -> Cost:
    """The run of median wall time."""
    costs = sorted((measure(command, cwd, env) for _ in range(repeats)), key=lambda c: c.wall)
    return costs[(repeats - 1) // 2]


def table(title: str, *columns: str) -> None:
    print(f"\n## {title}\n")
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def cost_row(*labels: object, cost: Cost) -> None:
    row(*labels, f"{1000 * cost.cpu:.1f}", f"{1000 * cost.wall:.1f}", f"{cost.memory:.0f}")


COST_COLUMNS = ("CPU, ms", "Wall, ms", "Peak memory, MB")
