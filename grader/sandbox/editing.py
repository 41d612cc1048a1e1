"""Puts an edit into code that is loaded, for the length of a run."""

import gc
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from types import CodeType, FunctionType
from typing import Any

from grader.assignment.script import is_notebook
from grader.model.edit import Piece
from grader.model.glance import HOOKS
from grader.sandbox.loader import Loader

Hooks = Mapping[tuple[str, int], Callable[[], object]]  # by where each formula starts


class Editor:
    def __init__(self, loader: Loader) -> None:
        self.loader, self.modules_searched = loader, 0
        self.functions: dict[tuple[str, str], list[FunctionType]] = {}

    def find_functions(self) -> None:
        """The live functions by file and name, wherever decorators and imports have put them."""
        loaded = len(self.loader.modules)
        if loaded != self.modules_searched:
            namespaces = {id(vars(module)) for module in self.loader.modules.values()}
            self.functions, self.modules_searched = {}, loaded
            for item in gc.get_objects():
                if type(item) is FunctionType and id(item.__globals__) in namespaces:
                    code = item.__code__
                    self.functions.setdefault((code.co_filename, code.co_qualname), []).append(item)

    def hook(self, hooks: Hooks) -> None:
        for file in {file for file, _ in hooks}:
            own = {start: hook for (home, start), hook in hooks.items() if home == file}
            vars(self.loader.load(file))[HOOKS] = own

    @contextmanager
    def edited(self, pieces: Sequence[Piece]) -> Iterator[None]:
        """Compile only the edited functions, and put their code into the live ones."""
        if pieces and not pieces[0].function:
            with self._loaded_anew(pieces[0]):
                yield
            return
        undo = []
        try:
            for file, name, text in pieces:
                new = _defined(text, file, name, vars(self.loader.load(file)))
                for live in self.functions.get((file, name), ()):
                    undo.append((live, live.__code__, live.__defaults__))
                    live.__code__, live.__defaults__ = new.__code__, new.__defaults__
            yield
        finally:
            for live, code, defaults in undo:
                live.__code__, live.__defaults__ = code, defaults

    @contextmanager
    def _loaded_anew(self, whole: Piece) -> Iterator[None]:
        loader = self.loader
        before = loader.sources, loader.modules
        loader.sources = {**loader.sources, whole.file: whole.text}
        if not is_notebook(whole.file):  # other modules may have imported from it
            loader.modules = {}
        try:
            yield
        finally:
            loader.sources, loader.modules = before


def _defined(text: str, file: str, name: str, namespace: dict[str, Any]) -> FunctionType:
    owner, _, own_name = name.rpartition(".")
    made: dict[str, Any] = {}
    source = f"class {owner}:\n{text}" if owner else text
    exec(_compiled(source, file), namespace, made)
    function: FunctionType = (vars(made[owner]) if owner else made).get(own_name)  # type: ignore[assignment]
    return function


@lru_cache(maxsize=256)
def _compiled(source: str, file: str) -> CodeType:
    """Most tries ask for the same few texts, which have hooks."""
    return compile(source, file, "exec", dont_inherit=True)
