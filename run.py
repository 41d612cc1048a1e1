"""Sets up .venv if need be, then runs the demo or the tests.

python3 run.py demo
python3 run.py test [PYTEST ARGUMENTS]
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
# What to install, and what to run.
TASKS = {"demo": (".", ["grader", "demo"]), "test": (".[dev]", ["pytest", "-n", "auto"])}


def install(requirement: str) -> None:
    wanted = hashlib.sha256(requirement.encode() + (ROOT / "pyproject.toml").read_bytes())
    stamp = VENV / f"installed-{wanted.hexdigest()[:12]}"
    if stamp.exists():
        return
    print("Setting up .venv ...", flush=True)
    if not (VENV / "pyvenv.cfg").exists() or not any(PYTHON.parent.glob("pip*")):
        venv.create(VENV, with_pip=True, symlinks=os.name != "nt")
    command = [str(PYTHON), "-m", "pip", "install", "--quiet", "--editable", requirement]
    if subprocess.call(command, cwd=ROOT):
        sys.exit("The installation failed; pip's message is above.")
    stamp.touch()


def main() -> int:
    if sys.version_info < (3, 15):  # noqa: UP036 - this runs before anything has checked
        sys.exit("grader needs Python 3.15 or later.")
    if len(sys.argv) < 2 or sys.argv[1] not in TASKS:
        sys.exit(__doc__)
    requirement, module = TASKS[sys.argv[1]]
    install(requirement)
    return subprocess.call([str(PYTHON), "-m", *module, *sys.argv[2:]], cwd=ROOT)


if __name__ == "__main__":
    sys.exit(main())
