"""Runs a notebook's script afresh for each check, and then a test among its names."""

import ast
import sys
import textwrap
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import lru_cache
from types import CodeType
from typing import Any, NoReturn

from grader.assignment.data import leaving_no_files
from grader.assignment.parts import CHECK_FILES
from grader.assignment.script import (
    cells_in,
    names_read,
    tested_at,
)
from grader.assignment.values import Seen
from grader.sandbox.repair import BROKEN
from grader.sandbox.steps import NEEDS_ALL, Shortcut, Step, attributes_in, copied, needed, steps_of
from grader.sandbox.stubs import is_bare, is_placeholder, read_starter, refusing

# They only show things, so unless the manifest lists them, their calls do nothing.
DISPLAYS = {"matplotlib", "seaborn", "plotly", "IPython", "ipywidgets", "otter", "grader"}
ROUNDING = 1e-9  # how far numbers that a test calls equal may differ, for their size


class Inert:
    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return self

    def __iter__(self) -> Iterator[Any]:
        return iter((self, self))  # a figure and its axes

    __getitem__ = __setitem__ = __enter__ = __call__

    def __exit__(self, *error: object) -> None:
        pass


@lru_cache(maxsize=512)
def _test(text: str) -> tuple[CodeType, set[str]]:
    tree = ast.parse(textwrap.dedent(text))
    words = names_read(tree) | (attributes_in(tree) & {*NEEDS_ALL, "seed"})
    return compile(tree, CHECK_FILES[0], "exec", dont_inherit=True), words


class Notebook:
    """One run. As under Jupyter's graders, a statement that fails does not stop the rest."""

    def __init__(
        self,
        file: str,
        script: str,
        builtins: dict[str, Any],
        imports: Collection[str],
        shortcut: Shortcut | None,
        starter: str = "",
    ) -> None:
        self.starter = read_starter(file, starter)
        self.shortcut = shortcut
        self.file, self.script, self.imports = file, script, imports
        cells = [steps_of(text, line, file) for line, text in cells_in(script)]
        self.cells = [steps for steps, _ in cells]
        self.steps = [step for steps in self.cells for step in steps]
        self.breaks = [found for _, breaks in cells for found in breaks]
        self.errors: dict[str, BaseException] = {}  # by the name that was not made
        self.names: dict[str, Any] = {"__name__": "__main__", BROKEN: self._broken}
        shown = {"display": Inert(), "get_ipython": Inert()}
        importing = self._importing(builtins["__import__"])
        self.names["__builtins__"] = builtins | shown | {"__import__": importing}

    @leaving_no_files()
    def value(self, name: str) -> Any:
        """As it is at the notebook's end."""
        self._run(self.steps, {name})
        self._require_written([name])
        return self.names[name]

    @leaving_no_files()  # what the solution saved would land in the handout
    def test(self, part: str, written: Sequence[str], text: str) -> dict[str, Any]:
        """What the test saw, where the part is tested. `written` is what students write for it."""
        code, reads = _test(text)
        end = tested_at(self.script, part) or sys.maxsize
        above = [step for step in self.steps if step.node.lineno < end]
        if not all(any(name in step.sets for step in above) for name in written):
            above = self.steps  # the work was moved below its test
        self._run(above, reads.union(written))
        tested = [name for name in written if name in reads] or written
        self._require_written(
            tested, [n for n in tested if self.starter.left_untouched(n, self.cells)]
        )
        self._raise_first_error(sorted(reads))
        seen: dict[str, Any] = {}

        def see(
            name: str, value: Any, rtol: float = ROUNDING, atol: float = 0, kind: Any = None
        ) -> None:
            label = name
            if name in seen:
                repeats[name] = repeats.get(name, 1) + 1
                label = f"{name}, time {repeats[name]}"
            if isinstance(value, type):
                value = f"the type {value.__name__}"
            if kind and not isinstance(value, kind):
                what = "None" if value is None else f"of the type {type(value).__name__}"
                value = f"{what}, not a {kind.__name__}"
            value = copied(value)  # later lines may change it
            seen[label] = Seen("equal", value, (atol or ROUNDING * 1e-3, rtol))

        repeats: dict[str, int] = {}
        self.names["see"] = see
        try:
            exec(code, self.names)
        except TypeError, AttributeError:  # as the None from an unwritten function causes
            self._blame_a_stub(code, above)
            raise
        if repeats:
            seen["assertions made"] = len(seen)
        return seen or {"the test": "runs to its end"}

    def _blame_a_stub(self, test: CodeType, steps: Sequence[Step]) -> None:
        """Runs a test that crashed once more, to stop in any unwritten function that it calls.

        They do not refuse from the start, since right code may only print what one gives.
        """
        last = {name: step.node for step in steps for name in step.sets}
        functions = [node for node in last.values() if isinstance(node, ast.FunctionDef)]
        stubs = [node for node in functions if node.name in self.names and self._is_stub(node)]
        if self.shortcut or not stubs:
            return
        try:
            for stub in stubs:
                exec(compile(refusing(stub), self.file, "exec", dont_inherit=True), self.names)
            exec(test, self.names)
        except NotImplementedError:
            raise
        except Exception:
            return

    def _is_stub(self, node: ast.stmt | None) -> bool:
        return node is not None and (is_bare(node) or self.starter.has_stub(node))

    def _run(self, steps: Sequence[Step], wanted: set[str]) -> None:
        if self.shortcut:
            is_edited = self.script != self.shortcut.script
            self.shortcut.run(steps, wanted, self.names, self._execute, is_edited)
        else:
            for step in needed(steps, wanted):
                self._execute(step)

    def _execute(self, step: Step) -> bool:
        """Returns whether it ran to its end."""
        if isinstance(step.node, ast.Expr) and self._only_draws(step):
            return False
        try:
            exec(step.code, self.names)
        except (Exception, SystemExit) as error:
            causes = [self.errors[name] for name in sorted(step.reads & self.errors.keys())]
            if not is_placeholder(step.node):
                self.errors |= dict.fromkeys(step.sets, causes[0] if causes else error)
            return False
        for name in step.sets:
            self.errors.pop(name, None)
        return True

    def _only_draws(self, step: Step) -> bool:
        return "matplotlib" not in self.imports and bool(step.attributes & {"plot", "hist"})

    def _has(self, name: str) -> bool:
        """A starter leaves None, `...` or `[...]`."""
        value: Any = self.names.get(name)
        items = value[:1] if type(value) in (list, tuple) else [value]
        return value is not None and not any(item is Ellipsis for item in items)

    def _raise_first_error(self, names: Sequence[str]) -> None:
        """The error through which one of these names has no value."""
        lines = self.script.split("\n") if self.breaks else []
        for name in (name for name in names if not self._has(name)):
            for found in self.breaks:
                if not found.function and name in lines[found.first - 1].partition("=")[0].split():
                    raise SyntaxError(found.message, (self.file, found.line, 0, ""))
            if name in self.errors:
                raise self.errors[name]

    def _require_written(self, names: Sequence[str], untouched: Collection[str] = ()) -> None:
        self._raise_first_error(names)
        last = {name: step.node for step in self.steps for name in step.sets}
        begun = [name for name in names if self._has(name) and name not in untouched]
        if names and all(self._is_stub(last.get(name)) for name in begun):
            raise NotImplementedError(f"`{names[0]}` is not written yet.")

    def _broken(self, number: int) -> NoReturn:
        line = sys._getframe(1).f_lineno
        found = next(found for found in self.breaks if found.first <= line <= found.last)
        raise SyntaxError(found.message, (self.file, found.line, 0, ""))

    def _importing(self, usual: Callable[..., Any]) -> Callable[..., Any]:
        def import_module(name: str, *args: Any, **kwargs: Any) -> Any:
            top = name.partition(".")[0]
            if top in DISPLAYS and top not in self.imports:
                return Inert()
            return usual(name, *args, **kwargs)

        return import_module
