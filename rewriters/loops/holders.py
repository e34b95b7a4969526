"""The variables that hold one growing list on its way into, through and out of a loop."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import NamedTuple

from ...analyzers.model.state import Frame
from ...analyzers.model.syntax import brief
from ..draft import Draft
from ..names import body_of, declared_outer
from ..planning import Decline
from ..reaching import mentions_of
from ..syntax import Syntax


class Addition(NamedTuple):
    """`found.append(x)`, or another way to add `items` at one end."""

    node: ast.stmt | ast.expr
    """The statement, or the `found + [x]` that a loop body returns."""
    mention: ast.expr
    items: list[ast.expr]
    at_front: bool = False
    spreads: bool = False
    """The one item is a sequence of elements, as in `found.extend(more)`."""


@dataclass
class Holder:
    draft: Draft
    frame: Frame
    place: str
    """Its source: `found`, or `history["loss"]`."""
    mentions: list[ast.expr] = field(default_factory=list)
    """The expressions that give the list, but for those of `additions`."""
    additions: list[Addition] = field(default_factory=list)
    containers: list[ast.expr] = field(default_factory=list)
    """The mentions of the whole dict or tuple that it is an item of."""
    is_stacked: bool = False
    """The fix makes it a tensor before any of its mentions."""


def holder_of(draft: Draft, frame: Frame, binding: ast.AST, key: object = None) -> Holder:
    """What the name or parameter `binding` holds, or with `key` its item."""
    syntax = draft.fix.syntax
    if not isinstance(binding, ast.Name | ast.arg):
        raise Decline(f"the list is kept in `{brief(binding)}`, not in a local variable")
    name = binding.id if isinstance(binding, ast.Name) else binding.arg
    if name in declared_outer(frame.syntax):
        raise Decline(f"`{name}` is not a local variable")
    holder = Holder(draft, frame, name if key is None else f"{name}[{key!r}]")
    nodes = (node for part in body_of(frame.syntax) for node in ast.walk(part))
    additions = [found for node in nodes if (found := _addition(node))]
    updates = {found.node for found in additions if ast.unparse(found.mention) == name}
    by_mention = {found.mention: found for found in additions}
    for mention in mentions_of(syntax, name, binding, updates):
        node = mention if key is None else _item(syntax, mention, key)
        if node is mention and key is not None:
            holder.containers.append(mention)
        elif node in by_mention:
            holder.additions.append(by_mention[node])
            holder.place = syntax.text(by_mention[node].mention)
        elif node is not None and not _is_target_of(node, updates | {a.node for a in additions}):
            holder.mentions.append(node)
    return holder


def _item(syntax: Syntax, mention: ast.Name, key: object) -> ast.expr | None:
    """`mention[key]`; or None for another item; or else `mention` itself."""
    match syntax.parent(mention):
        case ast.Subscript(slice=ast.Constant(value=index)) as item:
            return item if index == key else None
    return mention


def _is_target_of(node: ast.expr, statements: set[ast.stmt | ast.expr]) -> bool:
    return any(node in getattr(statement, "targets", ()) for statement in statements)


def _addition(node: ast.AST) -> Addition | None:
    match node:
        case ast.Expr(ast.Call(ast.Attribute(mention, method), arguments, [])):
            match method, arguments:
                case "append", [item] if _are_plain([item]):
                    return Addition(node, mention, [item])
                case "insert", [ast.Constant(0), item] if _are_plain([item]):
                    return Addition(node, mention, [item], at_front=True)
                case "extend", [ast.List(items) | ast.Tuple(items)] if _are_plain(items):
                    return Addition(node, mention, items)
                case "extend", [more] if _are_plain([more]):
                    return Addition(node, mention, [more], spreads=True)
        case ast.AugAssign(mention, ast.Add(), ast.List(items) | ast.Tuple(items)):
            return Addition(node, mention, items) if _are_plain(items) else None
        case ast.AugAssign(mention, ast.Add(), more):
            return Addition(node, mention, [more], spreads=True)
        case ast.Assign([target], value):
            found = longer_copy(value)
            if found and ast.unparse(found.mention) == ast.unparse(target):
                return found._replace(node=node)
    return None


def longer_copy(node: ast.expr) -> Addition | None:
    """`found + [x]` and `[*found, x]`, or the same with `x` in front."""
    match node:
        case ast.BinOp(mention, ast.Add(), ast.List(items)) if _are_plain(items):
            return Addition(node, mention, items)
        case ast.BinOp(ast.List(items), ast.Add(), mention) if _are_plain(items):
            return Addition(node, mention, items[::-1], at_front=True)
        case ast.List([ast.Starred(mention), *items]) if _are_plain(items):
            return Addition(node, mention, items)
    return None


def _are_plain(items: list[ast.expr]) -> bool:
    return bool(items) and not any(isinstance(item, ast.Starred) for item in items)


def binding_of(syntax: Syntax, node: ast.expr) -> tuple[ast.expr, object]:
    """The target that `node` is assigned to and, if it goes there inside a dict, its key."""
    key, parent = None, syntax.parent(node)
    if isinstance(parent, ast.Dict) and node in parent.values:
        key = parent.keys[parent.values.index(node)]
        node, parent = parent, syntax.parent(parent)
    if key is None or isinstance(key, ast.Constant):
        match parent:
            case ast.Assign([target]) | ast.AnnAssign(target):
                return target, key and key.value
            case ast.Tuple(values):
                match syntax.parent(parent):
                    case ast.Assign([ast.Tuple(targets)]) if len(targets) == len(values):
                        return targets[values.index(node)], key and key.value
    raise Decline("the list does not have a variable of its own")
