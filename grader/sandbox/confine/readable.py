"""What confined code may read: Python, the listed imports, and the system's libraries."""

import os
import site
import sys
import sysconfig
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from grader.sandbox import libraries

_SYSTEM = {
    "linux": """
        /lib /lib64 /usr/lib /usr/lib64 /etc/ld.so.cache /usr/share/zoneinfo
        /proc/cpuinfo /sys/devices/system/cpu /sys/fs/cgroup/cpu.max
        /sys/fs/cgroup/cpu/cpu.cfs_quota_us /sys/fs/cgroup/cpu/cpu.cfs_period_us
    """,
    "darwin": "/usr/lib /System/Library /usr/share/zoneinfo /dev/urandom",
}
OWN_MAPS = "/proc/self/maps"  # where threadpoolctl learns which libraries are loaded


class Readable(NamedTuple):
    """All of `system` but what lies in `sites`; there, only `packages`. Links are resolved."""

    system: list[Path]
    sites: list[Path]  # the site-packages folders, which may hold anything
    packages: list[Path]
    named: list[Path]  # each of these as Python knows it, perhaps through links


def readable_for(imports: Iterable[str], data: Iterable[Path] = ()) -> Readable:
    """Never a whole prefix, which may be a checkout or a home."""
    standard = Path(sysconfig.get_path("stdlib"))
    # conda and pyenv keep the libraries of extension modules beside the standard library.
    system = [standard.parent, *map(Path, _SYSTEM.get(sys.platform, "").split())]
    system += [Path(folder) for folder in sys.path if folder.endswith("lib-dynload")]
    folders = [standard.parent, *map(Path, os.environ.get("LD_LIBRARY_PATH", "").split(":"))]
    system += [file for folder in folders if folder.is_absolute() for file in folder.glob("*.so*")]
    sites = [*map(Path, site.getsitepackages()), standard / "site-packages"]
    sites.append(Path(site.getusersitepackages()))
    packages = [*libraries.locations(imports, sites), *data]
    named = [path for path in (*system, *sites, *packages) if path.exists()]
    return Readable(_outermost(system), _outermost(sites), _outermost(packages), named)


def _outermost(paths: Iterable[Path]) -> list[Path]:
    resolved = {path.resolve() for path in paths if path.exists()}
    return sorted(path for path in resolved if resolved.isdisjoint(path.parents))
