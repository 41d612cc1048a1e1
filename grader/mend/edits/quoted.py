"""The texts that an edit of one function could put in quotes: keys, modes and stems of names."""

import ast
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from grader.mend.edits.syntax import nodes_in, stems_in, tables_in, words_in
from grader.mend.functions import Function, Module, given_module
from grader.mend.program import Program


@dataclass
class Quoted:
    function: Function
    program: Program
    relatives: list[Function]  # it, and the other methods of its class
    modules: list[Module]  # those that the check ran
    keys: Sequence[str]  # names that the check looks for

    @cached_property
    def tables(self) -> list[list[str]]:
        """The keys of each dict that is written out."""
        tops = (top for module in self.modules for top in module.parsed[0].body)
        return [table for top in tops for table in tables_in(top)]

    @cached_property
    def given_entries(self) -> list[str]:
        """The constant entries of the dicts in the starter's graded files, as they are written."""
        found = set()
        for file in self.program.assignment.manifest.files:
            tops = given_module(file, self.program.starter[file]).parsed[0].body
            tables = (node for top in tops for node in nodes_in(top) if isinstance(node, ast.Dict))
            for table in tables:
                for key, value in zip(table.keys, table.values, strict=True):
                    if isinstance(key, ast.Constant) and isinstance(value, ast.Constant):
                        found.add(f"{key.value!r}: {value.value!r}")
        return sorted(found)

    def keys_beside(self, key: str) -> list[str]:
        return [other for table in self.tables if key in table for other in table]

    @cached_property
    def strings(self) -> dict[str, float]:
        """Texts that could stand in quotes, each with its surprise."""
        found = {key.rstrip("0123456789"): 1.0 for key in self.keys if key.isidentifier()}
        found |= {key: 0.7 for table in self.tables for key in table}
        others = [f for module in self.modules for f in module.functions.values()]
        given = [function.given for function in self.relatives if function.given]
        for surprise, functions in ((2.0, others), (0.3, self.relatives + given)):
            for text in (text for function in functions for text in words_in(function.node)):
                found[text] = min(surprise, found.get(text, surprise))
        return found

    @cached_property
    def compared_words(self) -> list[str]:
        """Modes and the like: what its file compares with, and what its docstring quotes."""
        nodes = (node for top in self.function.module.parsed[0].body for node in nodes_in(top))
        sides = (
            side for node in nodes if isinstance(node, ast.Compare) for side in node.comparators
        )
        described = ast.get_docstring(self.function.node) or ""
        quoted = re.findall(r"[\"'](\w+)[\"']", described)
        return sorted({word for side in sides for word in words_in(side)}.union(quoted))

    @cached_property
    def defaults(self) -> list[str]:
        """The numbers in its docstring, where a setting's default would be stated."""
        described = ast.get_docstring(self.function.node) or ""
        return sorted(set(re.findall(r"\b\d+(?:\.\d+)?(?:e-?\d+)?\b", described)))

    @cached_property
    def stems(self) -> dict[str, float]:
        """Texts that a number could follow, as in f"W{i}", each with its surprise."""
        found = {key.rstrip("0123456789"): 1.0 for key in self.keys if key[-1:].isdigit()}
        nodes = (node for function in self.relatives for node in nodes_in(function.node))
        return found | dict.fromkeys(stems_in(nodes), 0.3)
