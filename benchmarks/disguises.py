"""Rewrites that hide a copy. They work on the syntax tree, so comments and layout always go."""

import ast
import random
from collections.abc import Callable, Collection, Iterator

Disguise = Callable[[ast.FunctionDef, random.Random], None]
REDUCTIONS = ("sum", "mean", "var")


def disguised(text: str, disguises: Collection[Disguise], rng: random.Random) -> str:
    tree = ast.parse(text)
    for function in [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]:
        for disguise in disguises:
            disguise(function, rng)
    return ast.unparse(ast.fix_missing_locations(tree)) + "\n"


def _blocks(function: ast.AST) -> list[list[ast.stmt]]:
    fields = (getattr(n, field, None) for n in ast.walk(function) for field in ("body", "orelse"))
    return [block for block in fields if block and isinstance(block, list)]


def _names(node: ast.AST, context: type = ast.expr_context) -> Iterator[ast.Name]:
    return (n for n in ast.walk(node) if isinstance(n, ast.Name) and isinstance(n.ctx, context))


def _ids(node: ast.AST, context: type = ast.expr_context) -> set[str]:
    return {name.id for name in _names(node, context)}


def _fresh(rng: random.Random) -> str:
    return f"{rng.choice(['tmp', 'val', 'term', 'part', 'res'])}_{rng.randrange(10**5)}"


def _code(text: str) -> ast.stmt:
    return ast.parse(text).body[0]


def _is_plain(statement: ast.stmt) -> bool:
    """An assignment to one name."""
    return isinstance(statement, ast.Assign) and isinstance(statement.targets[0], ast.Name)


def _is_text(node: ast.AST) -> bool:
    leaves = (n for n in ast.walk(node) if not isinstance(n, ast.operator))
    return any(isinstance(n, ast.List) or type(getattr(n, "value", 0)) is str for n in leaves)


def _rewrite(function: ast.AST, change: Callable[[ast.AST], ast.AST | None]) -> None:
    class Rewriter(ast.NodeTransformer):
        def visit(self, node: ast.AST) -> ast.AST:
            return change(self.generic_visit(node)) or node

    Rewriter().generic_visit(function)


def rename(function: ast.FunctionDef, rng: random.Random) -> None:
    arguments = {node.arg for node in ast.walk(function) if isinstance(node, ast.arg)}
    new = {name: _fresh(rng) for name in sorted(_ids(function, ast.Store) - arguments)}
    for name in _names(function):
        name.id = new.get(name.id, name.id)


def swap_operands(function: ast.FunctionDef, rng: random.Random) -> None:
    for node in ast.walk(function):
        commutes = isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Mult)
        if commutes and not _is_text(node) and rng.random() < 0.6:
            node.left, node.right = node.right, node.left


def reorder(function: ast.FunctionDef, rng: random.Random) -> None:
    for block in _blocks(function):
        for _ in range(2 * (len(block) - 1)):
            at = rng.randrange(len(block) - 1)
            one, two = block[at : at + 2]
            clash = _ids(one, ast.Store) & _ids(two) or _ids(two, ast.Store) & _ids(one)
            if _is_plain(one) and _is_plain(two) and not clash:
                block[at : at + 2] = two, one


def add_idle_statements(function: ast.FunctionDef, rng: random.Random) -> None:
    for block in _blocks(function):
        for _ in range(len(block) // 3):
            number = rng.randrange(100)
            idle = rng.choice([f"{number}", f"[0] * {number}", f"np.zeros({number}).sum() + 1"])
            block.insert(rng.randrange(1, len(block)), _code(f"{_fresh(rng)} = {idle}"))


def split_expressions(function: ast.FunctionDef, rng: random.Random) -> None:
    for block in _blocks(function):
        for statement in list(block):
            value = getattr(statement, "value", None)
            if isinstance(value, ast.BinOp) and rng.random() < 0.6:
                side, name = rng.choice(["left", "right"]), _fresh(rng)
                first = _code(f"{name} = {ast.unparse(getattr(value, side))}")
                block.insert(block.index(statement), first)
                setattr(value, side, ast.Name(name, ast.Load()))


def respell_calls(function: ast.FunctionDef, rng: random.Random) -> None:
    """np.sum(x) for x.sum(), and the reverse."""
    for node in ast.walk(function):
        if isinstance(node, ast.Call) and getattr(node.func, "attr", "") in REDUCTIONS:
            if ast.unparse(node.func.value) != "np":
                node.args.insert(0, node.func.value)
                node.func.value = ast.Name("np", ast.Load())
            elif node.args:
                node.func.value = node.args.pop(0)


def inline_variables(function: ast.FunctionDef, rng: random.Random) -> None:
    """A variable that only the next statement reads is written out there."""
    for block in _blocks(function):
        for one, two in list(zip(block, block[1:], strict=False)):  # noqa: RUF007
            if _is_plain(one) and isinstance(two, ast.Assign):
                uses = [name for name in _names(function) if name.id == one.targets[0].id]
                if len(uses) == 2 and any(name in uses for name in _names(two, ast.Load)):
                    _rewrite(two, lambda n, uses=uses, one=one: one.value if n in uses else None)
                    block.remove(one)


def rewrite_algebra(function: ast.FunctionDef, rng: random.Random) -> None:
    def change(node: ast.AST) -> ast.AST | None:
        form, operands = "", []
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "np.sqrt":
            form, operands = "({}) ** 0.5", node.args
        elif isinstance(node, ast.BinOp):
            forms = {ast.Pow: "np.power({}, {})", ast.Div: "({}) * (1 / ({}))"}
            form, operands = forms.get(type(node.op), ""), [node.left, node.right]
        if form and rng.random() < 0.5:
            return _code(form.format(*map(ast.unparse, operands))).value
        return None

    _rewrite(function, change)


def flip_branches(function: ast.FunctionDef, rng: random.Random) -> None:
    for node in [node for node in ast.walk(function) if isinstance(node, ast.If) and node.orelse]:
        node.test, node.body, node.orelse = (
            ast.UnaryOp(ast.Not(), node.test),
            node.orelse,
            node.body,
        )


def move_into_helpers(function: ast.FunctionDef, rng: random.Random) -> None:
    local = _ids(function, ast.Store) | {argument.arg for argument in function.args.args}
    helpers = []
    for node in ast.walk(function):
        if _is_plain(node) and isinstance(node.value, ast.BinOp) and rng.random() < 0.25:
            call = f"{_fresh(rng)}({', '.join(sorted(_ids(node.value) & local))})"
            helpers.append(_code(f"def {call}: return {ast.unparse(node.value)}"))
            node.value = _code(call).value
    function.body[:0] = helpers


def loop_with_while(function: ast.FunctionDef, rng: random.Random) -> None:
    for block in _blocks(function):
        for loop in [statement for statement in block if isinstance(statement, ast.For)]:
            left, at = _fresh(rng), block.index(loop)
            step = _code(f"{ast.unparse(loop.target)} = {left}.pop(0)")
            loop.body.insert(0, step)
            block[at] = ast.While(ast.Name(left, ast.Load()), loop.body, loop.orelse)
            block.insert(at, _code(f"{left} = list({ast.unparse(loop.iter)})"))


def add_negatives(function: ast.FunctionDef, rng: random.Random) -> None:
    """a + -b for a - b."""
    for node in ast.walk(function):
        if isinstance(node, ast.BinOp) and isinstance(node.op, ast.Sub) and rng.random() < 0.5:
            node.op, node.right = ast.Add(), ast.UnaryOp(ast.USub(), node.right)


def merge_assignments(function: ast.FunctionDef, rng: random.Random) -> None:
    for block in _blocks(function):
        for at in range(len(block) - 2, -1, -2):
            one, two = block[at : at + 2]
            if _is_plain(one) and _is_plain(two) and not _ids(one, ast.Store) & _ids(two):
                targets = ast.Tuple([one.targets[0], two.targets[0]], ast.Store())
                values = ast.Tuple([one.value, two.value], ast.Load())
                block[at : at + 2] = [ast.Assign([targets], values, lineno=0)]


def add_dead_branches(function: ast.FunctionDef, rng: random.Random) -> None:
    for block in _blocks(function):
        for statement in [item for item in block if _is_plain(item) and rng.random() < 0.1]:
            dead = _code(f"if False: print({statement.targets[0].id}.shape)")
            block.insert(block.index(statement) + 1, dead)


def accumulate(function: ast.FunctionDef, rng: random.Random) -> None:
    """y = a, then y = y + b, for y = a + b."""
    for block in _blocks(function):
        for statement in [item for item in block if _is_plain(item)]:
            name, value = statement.targets[0].id, statement.value
            if isinstance(value, ast.BinOp) and name not in _ids(value) and rng.random() < 0.5:
                block.insert(block.index(statement), _code(f"{name} = {ast.unparse(value.left)}"))
                value.left = ast.Name(name, ast.Load())


def wrap_arrays(function: ast.FunctionDef, rng: random.Random) -> None:
    for node in ast.walk(function):
        if _is_plain(node) and "np." in ast.unparse(node.value) and rng.random() < 0.2:
            node.value = _code(f"np.asarray({ast.unparse(node.value)})").value


def unpack_by_index(function: ast.FunctionDef, rng: random.Random) -> None:
    for block in _blocks(function):
        for statement in [item for item in block if isinstance(item, ast.Assign)]:
            target, value, at = statement.targets[0], statement.value, block.index(statement)
            if isinstance(target, ast.Tuple) and isinstance(value, ast.Name | ast.Attribute):
                items = enumerate(map(ast.unparse, target.elts))
                lines = [f"{item} = {ast.unparse(value)}[{place}]" for place, item in items]
                if not _ids(target) & _ids(value):
                    block[at : at + 1] = map(_code, lines)


# The weights were chosen on the first set alone. Each copy gets other names, and some of the rest.
_BASIC = (swap_operands, reorder, add_idle_statements)
TUNING = (
    *(split_expressions, respell_calls, inline_variables, rewrite_algebra, flip_branches),
    *(move_into_helpers, loop_with_while, add_negatives, merge_assignments, add_dead_branches),
    *_BASIC,
)
HELD_OUT = (accumulate, wrap_arrays, unpack_by_index, *_BASIC)
