"""Imports a submission from text, so that whatever can run does run."""

import __future__

import ast
import builtins
import os
import re
import sys
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, lru_cache
from types import CodeType, FrameType, ModuleType
from typing import Any, NoReturn

from grader.assignment.parts import Part
from grader.assignment.script import is_notebook, is_script
from grader.sandbox.notebook import Notebook
from grader.sandbox.repair import BROKEN, Break, repair
from grader.sandbox.steps import Shortcut

# In the standard library, but present on some machines only, or with a mind of their own.
_UNWANTED = {"turtle", "tkinter", "idlelib", "antigravity", "this"}
_TOP_DEFINITION = re.compile(r"\n(?:def|class) ")
Patch = Callable[[dict[str, Any]], None]


class Unavailable:
    """Holds the place of a name that could not be made, and fails only when it is used."""

    def __init__(self, reason: str) -> None:
        self._reason = reason

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise ImportError(self._reason)

    __getitem__ = __setitem__ = __iter__ = __float__ = __array__ = __mro_entries__ = __call__
    __add__ = __radd__ = __sub__ = __rsub__ = __mul__ = __rmul__ = __truediv__ = __call__


@lru_cache(maxsize=2048)
def compiled(source: str, file: str) -> tuple[CodeType, str, list[Break]]:
    try:
        return compile(source, file, "exec", dont_inherit=True), source, []
    except SyntaxError, ValueError, RecursionError:
        source, breaks = repair(source)
        return compile(source, file, "exec", dont_inherit=True), source, breaks


@cache
def _dotted(file: str) -> str:
    return file.removesuffix(".py").removesuffix("/__init__").replace("/", ".")


class Loader:
    """One set of modules. They import each other through it, never from disk."""

    def __init__(
        self,
        sources: Mapping[str, str],
        imports: Collection[str],
        patches: Mapping[str, Patch] | None = None,
        definitions_only: Collection[str] = (),
        label: str = "",
    ) -> None:
        self.sources, self.imports = sources, imports
        self.patches = patches or {}  # by file: applied once it has run
        self.definitions_only = definitions_only  # files whose other statements must not run
        self.label = label  # before each file's name in tracebacks
        self.modules: dict[str, ModuleType] = {}
        self.notes: list[tuple[str, int, str]] = []  # file, line, what went wrong there
        self.on_import: Callable[[ModuleType], object] = lambda module: None
        self.shortcut: Shortcut | None = None  # only the search sets it
        self.starter: Mapping[str, str] = {}  # by which a notebook's untouched work is known
        self._files = {_dotted(file): file for file in sources}
        packages = {name[:i] for name in self._files for i, c in enumerate(name) if c == "."}
        self._names = packages | self._files.keys()
        self._builtins = {**vars(builtins), "__import__": self._import}

    def load(self, file: str) -> ModuleType:
        name = _dotted(file)
        return self.modules.get(name) or self._module(name)

    def notebook(self) -> Notebook | None:
        """A new run of the notebook, if students work in one."""
        file = next(filter(is_notebook, self.sources), None)
        if file is None:
            return None
        script, starter = self.sources[file], self.starter.get(file, "")
        return Notebook(file, script, self._builtins, self.imports, self.shortcut, starter)

    def _module(self, name: str) -> ModuleType:
        parent_name, _, child = name.rpartition(".")
        parent = self._module(parent_name) if parent_name else None
        if name not in self.modules:
            file = self._files.get(name, "")
            module = self.modules[name] = ModuleType(name)
            is_package = not file or file.endswith("__init__.py")
            vars(module).update(
                __file__=file and os.path.abspath(file),  # code runs in the handout's folder
                __package__=name if is_package else parent_name,
                __builtins__=self._builtins,
            )
            if parent:
                setattr(parent, child, module)
            self.on_import(module)
            if file and not is_script(file, self.sources[file]):  # each check runs that anew
                self._execute(file, vars(module))
        return self.modules[name]

    def _execute(self, file: str, namespace: dict[str, Any]) -> None:
        code, source, breaks = compiled(self.sources[file], self.label + file)
        self.notes += [(file, b.line, b.message) for b in breaks if not b.function]

        def broken(number: int) -> NoReturn:
            raise SyntaxError(breaks[number].message, (file, breaks[number].line, 0, ""))

        namespace[BROKEN] = broken
        if file in self.definitions_only:
            self._execute_each(file, _definitions(ast.parse(source).body), namespace, code)
        else:
            try:
                exec(code, namespace)
            except BaseException as error:
                frame = error.__traceback__ and error.__traceback__.tb_next
                line = frame.tb_lineno if frame else 0
                rest = [s for s in ast.parse(source).body if (s.end_lineno or 0) >= line]
                if rest and not isinstance(rest[0], ast.Import | ast.ImportFrom):
                    self._failed(file, rest.pop(0), error, namespace)
                self._execute_each(file, rest, namespace, code)
        if file in self.patches:
            self.patches[file](namespace)

    def _execute_each(
        self, file: str, statements: list[ast.stmt], namespace: dict[str, Any], whole: CodeType
    ) -> None:
        flags = whole.co_flags & __future__.annotations.compiler_flag
        for statement in _one_import_each(statements):
            try:
                exec(compile(ast.Module([statement], []), file, "exec", flags, True), namespace)
            except BaseException as error:
                self._failed(file, statement, error, namespace)

    def _failed(
        self, file: str, statement: ast.stmt, error: BaseException, namespace: dict[str, Any]
    ) -> None:
        reason = f"{type(error).__name__}: {error}"
        names = _bound_by(statement)
        if not isinstance(statement, ast.Import | ast.ImportFrom) or names == ["*"]:
            self.notes.append((file, statement.lineno, reason))
        for name in names:
            cause = (
                f"`{name}` is missing, because line {statement.lineno} of {file} raised {reason}"
            )
            namespace.setdefault(name, Unavailable(cause))

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        try:
            if level:
                package = (globals["__package__"] or "").split(".")
                name = ".".join([*package[: len(package) - level + 1], name]).strip(".")
            elif name.partition(".")[0] not in self._names and self._allowed(name):
                return builtins.__import__(name, globals, locals, fromlist)
            return self._import_own(name, fromlist)
        except ImportError as error:
            # Code that guards its imports has a fallback; other code may never use the name.
            if _inside_try(sys._getframe(1), self.sources) or "*" in (fromlist or ()):
                raise
            return Unavailable(str(error))

    def _allowed(self, name: str) -> bool:
        top = name.partition(".")[0]
        return top in self.imports or (top in sys.stdlib_module_names and top not in _UNWANTED)

    def _import_own(self, name: str, fromlist: Any) -> Any:
        # Students import their own files by longer and shorter paths, after editing sys.path.
        near = [n for n in self._names if n.endswith(f".{name}") or name.endswith(f".{n}")]
        if name not in self._names and not near:
            allowed = ", ".join([*self.imports, "the standard library"])
            raise ModuleNotFoundError(
                f"`{name}` is not available: you may import {allowed} and your own files", name=name
            )
        found = name if name in self._names else max(sorted(near), key=len)
        module = self._module(found)
        for child in fromlist or ():
            if f"{found}.{child}" in self._names:
                self._module(f"{found}.{child}")
        return module if fromlist or found != name else self._module(name.partition(".")[0])


def _inside_try(frame: FrameType, sources: Mapping[str, str]) -> bool:
    """Whether the running line has an `except` around it. A `with` or a `finally` is no guard."""
    file = frame.f_code.co_filename
    source = compiled(sources[file], file)[1] if file in sources else ""
    return any(frame.f_lineno in lines for lines in _guarded_lines(source))


@lru_cache(maxsize=16)
def _guarded_lines(source: str) -> list[range]:
    if "except" not in source:
        return []
    # Parsing is slow, and guarded imports mostly stand above a file's many functions.
    below = _TOP_DEFINITION.search(source, source.rindex("except"))
    try:
        tree = ast.parse(source[: below.start()] if below else source)
    except SyntaxError:  # the cut fell inside a string, or after a decorator
        tree = ast.parse(source)
    guards = [node for node in ast.walk(tree) if isinstance(node, ast.Try) and node.handlers]
    return [range(node.lineno, (node.body[-1].end_lineno or 0) + 1) for node in guards]


def _definitions(statements: list[ast.stmt]) -> list[ast.stmt]:
    return [
        statement
        for statement in statements
        if isinstance(statement, ast.FunctionDef | ast.ClassDef | ast.Import | ast.ImportFrom)
        or (
            isinstance(statement, ast.Assign | ast.AnnAssign)
            and not any(isinstance(node, ast.Call) for node in ast.walk(statement))
        )
    ]


def _one_import_each(statements: list[ast.stmt]) -> Iterator[ast.stmt]:
    for statement in statements:
        if isinstance(statement, ast.Import | ast.ImportFrom):
            for alias in statement.names:
                fields = {**dict(ast.iter_fields(statement)), "names": [alias]}
                yield ast.copy_location(type(statement)(**fields), statement)
        else:
            yield statement


def _bound_by(statement: ast.stmt) -> list[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return [statement.name]
    if isinstance(statement, ast.Import | ast.ImportFrom):
        return [alias.asname or alias.name.partition(".")[0] for alias in statement.names]
    return []


class Code:
    """What a check is given: the functions and classes under test, by name."""

    def __init__(self, loader: Loader, homes: Mapping[str, str]) -> None:
        self._loader, self._homes = loader, homes

    def run_cell(self, part: Part, text: str) -> dict[str, Any]:
        """Run a test among the notebook's names. Returns what it passed to `see`."""
        notebook = self._loader.notebook()
        if notebook is None:
            raise TypeError("`run_cell` needs the notebook in the manifest's `files`")
        return notebook.test(part.name, part.functions, text)

    def __getattr__(self, name: str) -> Any:
        in_a_module = name.startswith("__") or self._homes.get(name, "").endswith(".py")
        if not in_a_module and (notebook := self._loader.notebook()):
            return notebook.value(name)
        if name not in self._homes:
            raise AttributeError(f"the starter defines no {name}")
        namespace = vars(self._loader.load(self._homes[name]))
        if name not in namespace:
            raise NotImplementedError(f"`{name}` is not defined in {self._homes[name]}.")
        return namespace[name]
