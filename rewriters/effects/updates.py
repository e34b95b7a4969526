"""An assignment statement -> a call of `assign`."""

from __future__ import annotations

import ast

from ...analyzers.model.state import Frame
from ...analyzers.model.values import UNSURE, Tensor, Value
from ..names import local_names, names_read, own_nodes
from ..planning import Decline
from ..precedence import level_needed
from .draft import Draft, last_name, quoted
from .sorts import is_surely_integer

Assignment = ast.Assign | ast.AugAssign | ast.AnnAssign

_SIGNS = {
    **{ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.FloorDiv: "//", ast.Mod: "%"},
    **{ast.Pow: "**", ast.MatMult: "@", ast.BitOr: "|", ast.BitAnd: "&", ast.BitXor: "^"},
}
_IN_PLACE = {ast.Add: "assign_add", ast.Sub: "assign_sub"}


def assignment_to(draft: Draft, target: ast.AST) -> tuple[Assignment, ast.expr]:
    """The statement that stores to `target` alone, and its right-hand side."""
    match statement := draft.syntax.parent(target):
        case ast.Assign(targets=[_]) | ast.AugAssign() | ast.AnnAssign() if statement.value:
            return statement, statement.value
    raise Decline(f"line {getattr(target, 'lineno', 0)} sets {quoted(target)} among other things")


def step_of(target: ast.AST, statement: Assignment) -> tuple[ast.operator, ast.expr] | None:
    """The `+` and `x` of `v += x` and of `v = v + x`."""
    if isinstance(statement, ast.AugAssign):
        return statement.op, statement.value
    value = statement.value
    if isinstance(value, ast.BinOp) and ast.unparse(value.left) == ast.unparse(target):
        return value.op, value.right
    return None


def new_value(draft: Draft, target: ast.expr, statement: Assignment) -> str:
    assert statement.value is not None
    if not isinstance(statement, ast.AugAssign):
        return draft.text(statement.value)
    if type(statement.op) not in _SIGNS:
        raise Decline("a tensor does not have this operator")
    whole = ast.BinOp(target, statement.op, statement.value)
    right = draft.operand(statement.value, level_needed(whole, statement.value))
    return f"{draft.fix.text(target)} {_SIGNS[type(statement.op)]} {right}"


def assign_instead(draft: Draft, target: ast.expr, *, same_shape: bool) -> None:
    """`assign_add` does not broadcast, so it serves only for a step of the Variable's shape."""
    statement, _ = assignment_to(draft, target)
    step = step_of(target, statement)

    def text() -> str:
        if step and same_shape and type(step[0]) in _IN_PLACE:
            return f"{draft.fix.text(target)}.{_IN_PLACE[type(step[0])]}({draft.text(step[1])})"
        return f"{draft.fix.text(target)}.assign({new_value(draft, target, statement)})"

    draft.put(statement, text)


def assign_and_go_on(draft: Draft, frame: Frame, target: ast.expr, value: Value) -> set[ast.AST]:
    """No gradient flows through `assign`, so later lines take the new value from a local.

    Returns the mentions that were given the local. If there are none, nothing was changed.
    """
    statement, _ = assignment_to(draft, target)
    place = ast.unparse(target)
    later = [
        node
        for node in ast.walk(frame.syntax)
        if type(node) is type(target) and node.lineno > (statement.end_lineno or 0)
        if ast.unparse(node) == place
    ]
    if not later or not isinstance(value, Tensor) or is_surely_integer(value):
        return set()
    following = set(own_nodes(draft.syntax.block_of(statement)))
    as_variable = (getattr(draft.syntax.parent(node), "attr", "") for node in later)
    if (
        not following.issuperset(later)
        or any(not isinstance(getattr(node, "ctx", None), ast.Load) for node in later)
        or any(name.startswith(("assign", "scatter", "read_value")) for name in as_variable)
    ):
        if frame.mode.differentiated is not False:
            draft.doubt(f"no gradient flows through {quoted(target)} to the lines that follow")
        return set()
    last = getattr(target, "attr", None) or getattr(target, "id", "value")
    local = draft.fix.fresh_name(f"new_{last.lstrip('_').lower()}", statement)
    for node in later:
        draft.put(node, local)
    draft.put(
        statement,
        lambda: f"{local} = {new_value(draft, target, statement)}\n{place}.assign({local})",
    )
    return set(later)


def is_kept(draft: Draft, node: ast.AST) -> bool:
    """Whether the object itself is kept, so that it would show later changes to a Variable."""
    parent = draft.syntax.parent(node)
    while isinstance(parent, ast.IfExp | ast.BoolOp) and node is not getattr(parent, "test", None):
        node, parent = parent, draft.syntax.parent(parent)
    if isinstance(parent, ast.Call):
        return getattr(parent.func, "attr", "") in ("append", "insert", "add", "put")
    holders = ast.Assign | ast.AnnAssign | ast.Return | ast.List | ast.Tuple | ast.Dict | ast.Yield
    return isinstance(parent, holders) or getattr(parent, "elt", None) is node


def is_passed_down(draft: Draft, node: ast.AST, writer: Frame) -> bool:
    """Whether it is an argument of one of the calls that lead to the update in `writer`."""
    call = draft.syntax.parent(node)
    call = draft.syntax.parent(call) if isinstance(call, ast.keyword) else call
    return any(frame.call_node is call for frame in writer.stack())


def is_remade(value: ast.expr, first: ast.AST | None, scope: ast.AST) -> bool:
    """Whether `value` is made as `first` was, by the same function and from no argument."""
    makers = [last_name(getattr(node, "func", ast.Pass())) for node in (value, first)]
    is_fixed = not set(names_read(value)) & (local_names(scope) - {"self"})
    return is_fixed and bool(makers[0]) and (makers[0] == makers[1] or makers[0].endswith("_like"))


def shapes_differ(variable: Value | None, value: Value) -> bool:
    old, new = getattr(variable, "shape", None), getattr(value, "shape", None)
    if value.op == "concat" and variable and variable in value.history() and new != old:
        return True
    if old is None or new is None:
        return old == () and getattr(value, "batched", False)
    sizes = zip(old, new, strict=False)
    return len(old) != len(new) or any(a != b for a, b in sizes if not {a, b} & {UNSURE, None})
