"""Edits that pass an option which was left at its default, as `reverse=True` often is."""

import ast
import builtins
import inspect
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib import import_module

from grader.mend.edits.site import Site
from grader.model.edit import Edit, Kind

_DEFAULTS_OF_GET = ("0", "[]")


def switched(site: Site) -> Iterator[Edit]:
    if not isinstance(call := site.node, ast.Call):
        return
    scope = site.scope
    function = scope.text(call.func)
    name = function.rpartition(".")[2]
    has_pandas = "pandas" in scope.program.assignment.manifest.imports
    present = {keyword.arg for keyword in call.keywords}
    options = [f"{key}={value}" for key, value in _switches(name, has_pandas) if key not in present]
    if name == "get" and len(call.args) == 1:
        options += _DEFAULTS_OF_GET
    items = [*map(scope.text, call.args), *map(scope.text, call.keywords)]
    for option in options:
        yield site.becomes(f"{function}({', '.join([*items, option])})", Kind.MISSING, 2)


@cache
def _switches(name: str, has_pandas: bool) -> list[tuple[str, object]]:
    """The options of the functions of this name that have just one other value, with that one."""
    owners: list[object] = [builtins, list]
    if has_pandas:
        pandas = import_module("pandas")
        owners += [pandas, pandas.DataFrame, pandas.Series]
    found: dict[str, object] = {}
    for owner in owners:
        with suppress(AttributeError, TypeError, ValueError):  # it has none, or hides its options
            for option in inspect.signature(getattr(owner, name)).parameters.values():
                if isinstance(option.default, bool):
                    found[option.name] = not option.default
                elif option.name in ("axis", "ddof") and option.default in (0, 1):
                    found[option.name] = 1 - option.default
    return sorted(found.items())


RULES = (switched,)
