"""One module a system, each with its `SYSTEM`. A new file here is found by itself."""

from importlib import import_module
from pkgutil import iter_modules

from grader.lms.system import System
from grader.model.result import Result

_FOUND = [import_module(f"{__name__}.{module.name}").SYSTEM for module in iter_modules(__path__)]
# A download is taken for the first that fits, and is a plain folder if none does.
SYSTEMS: list[System] = sorted(_FOUND, key=lambda system: (system.by_chance, system.name))


def system_of(result: Result) -> System | None:
    """The one that it was handed in to. In a result of release 0.1.0, only the ids tell."""
    for system in SYSTEMS:
        if result.get("lms") == system.name or any(system.id_key in p for p in result["people"]):
            return system
    return None
