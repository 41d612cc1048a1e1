"""The libraries that a manifest lists, with all that they may load later."""

import random
import sys
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from typing import Any, NamedTuple
lazy from importlib import metadata

import numpy as np
lazy from packaging.requirements import Requirement
lazy from packaging.utils import canonicalize_name

from grader.errors import GraderError

_SEARCH_PATH = list(sys.path)  # a child drops site-packages from its own
_UNLISTED_PARTS = {"torch": ["_dynamo"]}  # which every optimiser loads


def load(imports: Iterable[str]) -> None:
    """With the parts that load on first use, which would else be charged to a check's time."""
    for name in imports:
        try:
            library = import_module(name)
        except ModuleNotFoundError as error:
            raise GraderError(
                f"the assignment needs {error.name}, which is not installed"
            ) from None
        if name == "numpy":  # its lazy parts are quick, and every self-check would wait for them
            continue
        for part in [*getattr(library, "__all__", ()), *_UNLISTED_PARTS.get(name, ())]:
            with suppress(Exception), warnings.catch_warnings(action="ignore"):
                getattr(library, part)
    if torch := sys.modules.get("torch"):
        torch.set_num_threads(1)  # a pool of threads does not survive a fork


def reset(seed: int) -> None:
    """Seeds the global generators. SciPy, pandas and scikit-learn draw from numpy's."""
    np.random.seed(seed)
    random.seed(seed)
    if torch := sys.modules.get("torch"):
        torch.default_generator.manual_seed(seed)
        torch.set_grad_enabled(True)


def providers_of(imports: Iterable[str]) -> list[str]:
    """What pip calls them: scikit-learn for sklearn."""
    outside = sorted(set(imports) - sys.stdlib_module_names)
    providers = metadata.packages_distributions() if outside else {}
    return [providers.get(name, [name])[0] for name in outside]


type _Distributions = dict[str, metadata.Distribution]


class _Needed(NamedTuple):
    """What provides the imports, and all that it requires."""

    distributions: _Distributions  # by canonical name
    files: list[Path]  # what they have put directly in site-packages
    modules: set[str]


@cache
def _needed(imports: tuple[str, ...]) -> _Needed:
    own_path, sys.path = sys.path, list(_SEARCH_PATH)
    try:
        distributions = _distributions(imports)
    finally:
        sys.path = own_path
    files = [Path(str(d.locate_file(name))) for d in distributions.values() for name in _entries(d)]
    return _Needed(distributions, files, {file.name.partition(".")[0] for file in files})


def _distributions(imports: tuple[str, ...]) -> _Distributions:
    def installed(name: str) -> metadata.Distribution | None:
        return next(iter(metadata.distributions(name=name, path=_SEARCH_PATH)), None)

    def providers(module: str) -> Iterable[metadata.Distribution]:
        if (namesake := installed(module)) and module in _modules(namesake):
            return [namesake]
        everything = metadata.distributions(path=_SEARCH_PATH)
        return [other for other in everything if module in _modules(other)]

    found: dict[str, metadata.Distribution] = {}
    pending = [distribution for module in imports for distribution in providers(module)]
    while pending:
        distribution = pending.pop()
        if (name := canonicalize_name(distribution.name)) not in found:
            found[name] = distribution
            for requirement in map(Requirement, distribution.requires or ()):
                wanted = not requirement.marker or requirement.marker.evaluate({"extra": ""})
                if wanted and (required := installed(requirement.name)):
                    pending.append(required)
    return found


def _entries(distribution: metadata.Distribution) -> set[str]:
    """What it has put directly in site-packages."""
    listed = distribution.read_text("RECORD") or distribution.read_text("top_level.txt") or ""
    names = {line.partition(",")[0].partition("/")[0] for line in listed.splitlines()}
    return names - {"", ".", "..", "__pycache__"}


def _modules(distribution: metadata.Distribution) -> set[str]:
    return {entry.partition(".")[0] for entry in _entries(distribution)}


def locations(imports: Iterable[str], sites: Sequence[Path]) -> list[Path]:
    """Their files and folders, and those of what they found in `sites` while being imported."""
    imports = tuple(imports)
    found = list(_needed(imports).files)
    for name, module in list(sys.modules.items()):
        if "." not in name and name != "grader" and (spec := getattr(module, "__spec__", None)):
            for place in map(Path, spec.submodule_search_locations or [spec.origin or ""]):
                if place.is_absolute() and (name in imports or place.parent in sites):
                    found.append(place)
    return found


class Requirements:
    """An import finder for what the listed libraries require, and nothing else installed."""

    def __init__(self, imports: Iterable[str]) -> None:
        self._imports = tuple(imports)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, _SEARCH_PATH) if path is None else None
        return spec if spec and name in _needed(self._imports).modules else None

    def find_distributions(self, context: Any) -> Iterator[metadata.Distribution]:
        """For `importlib.metadata.version`."""
        if context.name and context.path is sys.path:
            distributions = _needed(self._imports).distributions
            if found := distributions.get(canonicalize_name(context.name)):
                yield found
