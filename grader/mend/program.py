"""One version of a submission: its files, and the way from a name or a line to a function."""

from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache

from grader.assignment.parts import Part
from grader.assignment.public import Assignment
from grader.assignment.script import TOP_LEVEL, is_notebook
from grader.mend.functions import Function, Module, Statement, given_module
from grader.model.edit import Sources, Splice
from grader.model.trail import Place

NEARLY = 0.85  # of the letters of two names


@lru_cache(maxsize=6)  # a few versions of one submission; their trees are large
def _own_module(file: str, text: str, starter: str) -> Module:
    return Module(file, text, starter)


def _is_nearly(own: str, wanted: str) -> bool:
    return own.startswith(wanted) or SequenceMatcher(None, own.lower(), wanted).ratio() >= NEARLY


class Program:
    """All the files of one version of a submission."""

    def __init__(self, sources: Sources, assignment: Assignment) -> None:
        self.sources, self.assignment, self.starter = sources, assignment, assignment.starter
        self._modules: dict[str, Module] = {}

    def module(self, file: str) -> Module:
        if file not in self._modules:
            text, starter = self.sources[file], self.starter.get(file, "")
            is_given = text == starter
            self._modules[file] = (
                given_module(file, text) if is_given else _own_module(file, text, starter)
            )
        return self._modules[file]

    def function_at(self, place: Place) -> Function | None:
        is_ours = place.file in self.sources
        return self.module(place.file).function_of_line.get(place.line) if is_ours else None

    def statement_at(self, place: Place) -> Statement | None:
        function = self.function_at(place)
        return function.statement_at(place.line) if function else None

    def is_written(self, place: Place) -> bool:
        function = self.function_at(place)
        return function is not None and place.line in function.written

    def definitions(self, name: str, file: str) -> list[Function]:
        """A function, or the methods of a class."""
        functions = self.module(file).functions.values() if file in self.sources else ()
        return [function for function in functions if function.name.partition(".")[0] == name]

    def functions_of(self, part: Part) -> list[Function]:
        homes, manifest = self.assignment.homes, self.assignment.manifest
        if manifest.in_notebook:  # what is no function there is a variable
            file = manifest.files[0]
            found = (
                self.definitions(n, file) or self.definitions(TOP_LEVEL, file)
                for n in part.functions
            )
            return list(dict.fromkeys(f for functions in found for f in functions))
        return [f for name in part.functions for f in self.definitions(name, homes.get(name, ""))]

    def misnamed(self, part: Part) -> list[tuple[Function, str]]:
        """The student's functions that nearly have a name which the part lacks, each with it."""
        homes, found = self.assignment.homes, []
        for name in (name for name in part.functions if homes.get(name) in self.sources):
            module = self.module(homes[name])
            if name not in module.defined:
                own = (
                    f for f in module.functions.values() if f.name.partition(".")[0] not in homes
                )
                found += [(function, name) for function in own if _is_nearly(function.name, name)]
        return found

    def function_holding(self, splice: Splice) -> Function | None:
        functions = self.module(splice.file).functions.values()
        return next((f for f in functions if f.extent[0] <= splice.start <= f.extent[1]), None)

    def graded_before(self, part: Part) -> set[str]:
        """The functions of the parts that it needs, and the helpers that only they call."""
        needed = part.needed_functions
        if not needed or self.assignment.manifest.in_notebook:
            return needed
        return needed | (self.mentions(needed) - self.mentions(part.functions))

    def mentions(self, names: Iterable[str]) -> set[str]:
        """These functions and classes, those that they name, and so on."""
        homes: dict[str, list[str]] = {}
        for file in self.sources:
            for name in self.module(file).defined:
                homes.setdefault(name, []).append(file)
        found, waiting = set(), list(names)
        if notebooks := list(filter(is_notebook, self.sources)):
            homes[TOP_LEVEL] = notebooks
            waiting.append(TOP_LEVEL)
        while waiting:
            if (name := waiting.pop()) not in found:
                found.add(name)
                for function in (
                    f for file in homes.get(name, ()) for f in self.definitions(name, file)
                ):
                    waiting += (function.words | function.module.loose_words) - found
        return found
