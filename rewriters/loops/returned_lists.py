"""Whether the callers of a function can take a tensor where it returned a list."""

from __future__ import annotations

import ast
from collections.abc import Iterator

from ...analyzers.model.state import Frame
from ..names import body_of, occurrences
from ..planning import Decline
from ..syntax import Syntax, syntax_of

# Given a tensor, `tf.concat` silently returns it as it is.
_NEED_LISTS = frozenset({"concat", "concatenate", "add_n", "isinstance", "flatten", "extend"})


def require_tensor_will_do(frame: Frame, returned: ast.expr) -> None:
    """`returned` is the list in a `return` of `frame`."""
    holder = syntax_of(frame.module).parent(returned)
    position = holder.elts.index(returned) if isinstance(holder, ast.Tuple | ast.List) else None
    if isinstance(holder, ast.Dict) and returned in holder.values:
        position = getattr(holder.keys[holder.values.index(returned)], "value", None)
    for syntax, call in _calls(frame):
        for node in _receivers(syntax, call, position):
            if _needs_list(syntax, node):
                raise Decline(f"the list is returned, and line {node.lineno} needs it to be a list")


def _calls(frame: Frame) -> Iterator[tuple[Syntax, ast.Call]]:
    name = getattr(frame.syntax, "name", None)
    for module in {outer.module for outer in frame.stack()}:
        for node in ast.walk(module.tree):
            if isinstance(node, ast.Call):
                called = getattr(node.func, "attr", None) or getattr(node.func, "id", "")
                if called == name or node is frame.call_node:
                    yield syntax_of(module), node


def _receivers(syntax: Syntax, node: ast.expr, position: object) -> Iterator[ast.expr]:
    """The expressions that give the result of the call `node`, or its item at `position`."""
    if position is None:
        yield node
    match syntax.parent(node):
        case ast.Assign([ast.Tuple(targets) | ast.List(targets)]) if isinstance(position, int):
            named, position = targets[position : position + 1], None
        case ast.Assign(targets):
            named = targets
        case ast.Subscript(_, ast.Constant(index)) as item if index == position:
            yield from _receivers(syntax, item, None)
            return
        case _:
            return
    for target in named:
        scope = body_of(syntax.scope_of(target))
        for mention in occurrences(getattr(target, "id", ""), scope):
            if isinstance(mention.ctx, ast.Load) and mention.lineno > target.lineno:
                yield from _receivers(syntax, mention, position)


def _needs_list(syntax: Syntax, node: ast.expr) -> bool:
    parent = syntax.parent(node)
    match syntax.parent(parent) if isinstance(parent, ast.keyword) else parent:
        case ast.Call(func, arguments, keywords):
            called = getattr(func, "attr", None) or getattr(func, "id", "")
            return called in _NEED_LISTS or (called == "stack" and len(arguments + keywords) > 1)
        case ast.Attribute(attr=method):
            return hasattr(list, method)
        case ast.Subscript(ctx=ast.Store()) | ast.If() | ast.BoolOp() | ast.Starred():
            return True
        case ast.BinOp(op=ast.Add() | ast.Mult()) | ast.AugAssign() | ast.UnaryOp(ast.Not()):
            return True
    return False
