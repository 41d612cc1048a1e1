"""Edits of PyTorch and scikit-learn code: their own spellings, and the steps of training."""

import ast
from collections.abc import Iterator

from grader.mend.edits.scope import Scope
from grader.mend.edits.site import Site, sites
from grader.mend.edits.statements import edit_of, is_simple
from grader.mend.edits.syntax import ARRAYS, ATOM, variable
from grader.mend.edits.terms import may_be_a_number
from grader.mend.functions import Statement
from grader.model.edit import Edit, Kind

# Methods and functions that are taken for one another, beside numpy's.
_FAMILIES = (
    ("sqrt", "rsqrt"),
    ("train", "eval"),
    ("softmax", "log_softmax"),
    ("relu", "tanh", "sigmoid"),
    ("cross_entropy", "nll_loss", "mse_loss"),
    ("squeeze", "unsqueeze"),
    ("cat", "stack"),
    ("transform", "fit_transform", "inverse_transform"),
    ("predict", "fit_predict", "predict_proba"),
    ("view", "permute", "transpose"),
)
_OPTIONS = {
    "var": ("unbiased=False",),
    "std": ("unbiased=False",),
    "softmax": ("dim=-1",),
    "log_softmax": ("dim=-1",),
    "cat": ("dim=1",),
}
_STEPS_OF_OBJECTS = ("zero_grad()", "step()", "train()", "eval()")
_STEPS_OF_TENSORS = ("backward()", "grad.zero_()")


def own_ways(scope: Scope, statement: Statement) -> Iterator[Edit]:
    imports = scope.program.assignment.manifest.imports
    if "torch" in imports or "sklearn" in imports:
        for site in sites(scope, statement):
            yield from _calls(site)
    if "torch" in imports:
        yield from _steps(scope, statement)
        for site in sites(scope, statement):
            yield from _left_out(site)
            yield from _gradients(site)


def _steps(scope: Scope, statement: Statement) -> Iterator[Edit]:
    """A call that is made for its effect is missing, before the statement or after it."""
    function, node = scope.function, statement.node
    start, end = function.span(node)
    if isinstance(node, ast.Expr) and isinstance(node.value, ast.Attribute):
        yield edit_of(function, (end, end), "()", Kind.BRACKETS, 0.3, node.lineno)
    if not is_simple(node):
        return
    written = "\n".join(function.code.values())
    for name, line in scope.assigned.items():
        sort = scope.sorts.get(name)
        steps = (
            _STEPS_OF_OBJECTS if sort == "other" else _STEPS_OF_TENSORS if sort in ARRAYS else ()
        )
        for step in (f"{name}.{step}" for step in steps if line <= node.lineno):
            if step not in written:
                if line < node.lineno:
                    yield edit_of(function, (start, start), f"{step}; ", Kind.STEP, 2, node.lineno)
                if node is statement.block[-1]:
                    yield edit_of(function, (end, end), f"; {step}", Kind.STEP, 2, node.lineno)


def _left_out(site: Site) -> Iterator[Edit]:
    base, term = may_be_a_number(site), site.term
    if base is None or term.sort not in (*ARRAYS, "") or isinstance(site.node, ast.Constant):
        return
    atom = term.operand(ATOM)
    yield site.becomes(f"{atom}.sqrt()", Kind.MISSING, base + 2.6)
    yield site.becomes(f"{atom}.abs()", Kind.MISSING, base + 4.8)
    yield site.becomes(f"{atom}.relu()", Kind.MISSING, base + 4.5)
    if isinstance(site.parent, ast.stmt):
        yield site.becomes(f"{atom}.clone()", Kind.IN_PLACE, 2.5)
        if "torch" in site.scope.outer_names:
            yield site.becomes(f"torch.nn.Parameter({term.text})", Kind.MISSING, 3)


def _gradients(site: Site) -> Iterator[Edit]:
    """The value is right, and the gradient stops where it should flow, or the reverse."""
    match site.node:
        case ast.Call(ast.Attribute(inner, "detach" | "item")) | ast.Attribute(inner, "data"):
            term = site.scope.term(inner)
            yield site.becomes(term.text, Kind.GRADIENT, 1, term.tightness)
    if site.term.sort in ARRAYS and may_be_a_number(site) is not None:
        yield site.becomes(f"{site.term.operand(ATOM)}.detach()", Kind.GRADIENT, 3.5)


def _calls(site: Site) -> Iterator[Edit]:
    call, scope = site.node, site.scope
    if not isinstance(call, ast.Call) or not isinstance(call.func, ast.Attribute):
        return
    name, end = call.func.attr, scope.function.span(call.func)[1]
    for other in (other for family in _FAMILIES if name in family for other in family):
        yield site.splice(end - len(name), end, other, Kind.FUNCTION, 2)
    items = [scope.text(item) for item in call.args] + [scope.text(item) for item in call.keywords]
    for option in _OPTIONS.get(name, ()):
        longer = ", ".join([*items, option])
        yield site.becomes(f"{scope.text(call.func)}({longer})", Kind.MISSING, 1.8)
    owner = variable(call.func.value)
    if owner in scope.outer_names and owner not in scope.assigned:  # torch.sqrt(x) for x
        for inner in call.args[:1]:
            term = scope.term(inner)
            yield site.becomes(term.text, Kind.SURPLUS, 2.6, term.tightness)
