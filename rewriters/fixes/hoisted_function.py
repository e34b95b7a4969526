"""A `tf.function` that a loop makes on each pass -> one that is made before the loop."""

from __future__ import annotations

import ast
from itertools import dropwhile

from ...analyzers.findings import Fix
from ...analyzers.model.events import TracedCall
from ...analyzers.model.modes import Region, enclosing
from ...analyzers.model.values import Partial, underlying_function
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..effects.draft import Draft, last_name
from ..effects.hoisting import hoist
from ..names import names_read, names_written, uses
from ..planning import Decline, fixer

_MUTATORS = {
    *("append", "extend", "insert", "update", "remove", "clear", "reverse"),
    *("sort", "fill", "put"),
}


@fixer("CTL502")
def wrap_once(fault: Fault) -> Fix:
    event: TracedCall = fault.event
    frame, node, loop = fault.frame, fault.node, fault.details
    if loop is None:
        raise Decline("only you know where the wrapper should be kept")
    draft = Draft(FixBuilder(frame.module))
    function = underlying_function(event.function)
    _require_nothing_goes_stale(event, loop)
    if function is None:
        draft.doubt("it must not read Python values that change from pass to pass")
    wrapped = event.function.creation.arg_node(0, "func")
    label = function.name if function else last_name(wrapped or node)
    wish = "traced_" + (label.strip("_").replace("lambda", "") or "function")
    if loop.frame is not frame:
        if not isinstance(node, ast.Call) or (function and function.closure is frame.scope):
            raise Decline("it closes over one call's values, which must become its arguments")
        is_bound = isinstance(event.function.target, Partial)
        if "." in hoist(draft, frame, node, f"_{wish}" if is_bound else wish):
            draft.doubt(
                "the object now holds a `tf.function`, which `pickle` and `copy` may refuse"
            )
        return draft.finish("Make the `tf.function` once")
    statement = draft.syntax.statement_of(node)
    is_whole = isinstance(statement, ast.FunctionDef) or getattr(statement, "value", None) is node
    is_whole &= isinstance(statement, ast.FunctionDef | ast.Assign)
    moved = statement if is_whole else node
    _require_invariant(moved, function.syntax if function else moved, loop.node)
    anchor = draft.syntax.statement_of(loop.node)
    if is_whole:
        _move_before(draft.fix, statement, anchor)
    elif isinstance(node, ast.expr):
        name = draft.fix.fresh_name(wish, node)
        draft.fix.insert_before(anchor, f"{name} = {draft.fix.text(node)}")
        draft.fix.replace(node, name)
    return draft.finish("Make the `tf.function` before the loop")


def _move_before(fix: FixBuilder, statement: ast.stmt, loop: ast.stmt) -> None:
    """The loop is rewritten as a whole, so that comments go along with the statement."""
    lines = fix.text(loop).split("\n")
    end = (statement.end_lineno or 0) - loop.lineno + 1
    start = first = end - len(fix.text(statement).split("\n"))
    while lines[start - 1].lstrip().startswith("#"):
        start -= 1
    if len(fix.syntax.block_of(statement)) == 1 or not lines[first].startswith((" ", "\t")):
        raise Decline("it does not stand on a line of its own in the loop")
    moved = [*(line.strip() for line in lines[start:first]), fix.text(statement)]
    rest = [*lines[:start], *dropwhile(lambda line: not line.strip(), lines[end:])]
    fix.replace_statements(loop, "\n".join([*moved, *rest]))


def _require_invariant(moved: ast.AST, function: ast.AST, loop: ast.AST) -> None:
    own = set(ast.walk(moved))
    needed = {*names_read(moved), *names_read(function), *names_written(moved)}
    code = [clause.target for clause in getattr(loop, "generators", ())] or [loop]
    for name, kind, node in uses(code):
        if kind == "write" and node not in own and name in needed:
            raise Decline(f"it depends on `{name}`, which the loop changes")


def _require_nothing_goes_stale(event: TracedCall, loop: Region) -> None:
    """Each new trace saw the Python values of its pass, and the one trace will not."""
    run = event.frame.run
    inside = [f for f in run.entered if loop in enclosing(f.entered)]
    traced = [frame.syntax for frame in inside if frame.first_mode.traced]
    read = {last_name(n) for code in traced for n in ast.walk(code)}
    # A helper from before the loop sees the loop's variables too.
    helpers = [f.syntax for f in inside if f.function and f.function.closure is loop.frame.scope]
    helpers = [code for code in helpers if code in traced and code not in ast.walk(loop.node)]
    if shared := set(names_read(helpers)).intersection(names_written(loop.node)):
        raise Decline(f"it depends on `{min(shared)}`, which the loop changes")
    for code in (loop.node, *(frame.syntax for frame in inside if not frame.first_mode.traced)):
        for node in ast.walk(code):
            changed = None
            match node:
                case ast.Attribute(ctx=ast.Store(), attr=name):
                    changed = name
                case ast.Subscript(ctx=ast.Store(), value=owner):
                    changed = last_name(owner)
                case ast.Expr(ast.Call(ast.Attribute(owner, method))) if method in _MUTATORS:
                    changed = last_name(owner)
                case ast.Attribute(attr="pop" | "setdefault", value=owner):
                    changed = last_name(owner)
                case ast.Call(func, [first, *_]) if last_name(func) in ("shuffle", "copyto"):
                    changed = last_name(first)
                case ast.Call(ast.Name("setattr")):
                    raise Decline("the loop calls `setattr`, whose effect one trace would miss")
                case ast.Global(names=names) | ast.Nonlocal(names=names):
                    changed = next((name for name in names if name in read), None)
            if changed in ("trainable", "training") or (changed and changed in read):
                raise Decline(f"the loop changes `{changed}`, which one trace would bake in")
