"""Measures grader beside its peers, at scale and on its other paths. Prints Markdown tables.

    python benchmarks/run.py [--sections peers scale paths desk similar]

Needs Linux, the `dev` extra and a quiet machine. Exits 1 if a figure misses its bound.
"""

import argparse
import compileall
import os
import platform
import sys
import tempfile
from pathlib import Path

import numpy as np
from measure import ROOT, row, table
from peers import PEERS
from sections import SECTIONS as TIMED
from similar import similar

from grader.batch.local import cores
from grader.cli.grade import positive

SECTIONS = TIMED | {"similar": similar}
SIZES = {
    "students": (200, "peers: the class"),
    "sample": (12, "peers: how many of it they grade, since they cost the same for each"),
    "small": (1000, "scale: the smaller class"),
    "large": (10_000, "scale: the larger class"),
    "path-students": (40, "paths: each class"),
    "independent": (2000, "similar: the class in which nobody copies"),
    "desk-students": (2000, "desk: the class"),
    "repeats": (3, "turns that each of the compared runs gets"),
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    add = parser.add_argument
    add("--sections", nargs="+", choices=SECTIONS, default=list(SECTIONS))
    add("--peers", nargs="+", choices=PEERS, default=list(PEERS))
    for name, (default, meaning) in SIZES.items():
        add(f"--{name}", type=positive, default=default, metavar="N", help=f"{meaning} ({default})")
    add("--real", type=Path, metavar="FOLDER", help="peers, similar: a class of your own")
    add(
        "--environments",
        type=lambda name: Path(name).resolve(),
        default=Path.home() / ".cache" / "grader-peers",
        metavar="DIR",
        help="where the peers are installed and kept (%(default)s)",
    )
    args = parser.parse_args()

    compileall.compile_dir(ROOT / "grader", quiet=1)  # as installing it would
    print(f"{platform.machine()}, {cores()} cores, load {os.getloadavg()[0]:.1f}")
    print(f"Python {platform.python_version()}, numpy {np.__version__}, one BLAS thread")
    figures = []
    for name in args.sections:
        with tempfile.TemporaryDirectory(prefix="grader-benchmark-") as work:
            figures += SECTIONS[name](args, Path(work))
    if figures:
        table("Ratios within this run", "Figure", "Measured", "Must be", "Holds")
    for figure in figures:
        bound = f"at {'most' if figure.at_most else 'least'} {figure.must:g}"
        row(figure.what, f"{figure.value:.2f}", bound, "yes" if figure.holds else "NO")
    return 0 if all(figure.holds for figure in figures) else 1


if __name__ == "__main__":
    sys.exit(main())
