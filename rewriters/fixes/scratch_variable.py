"""A Variable that lives for one call only -> a plain tensor."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.library.ops import NO_GRADIENT
from ...analyzers.model.events import Call
from ...analyzers.model.state import Frame
from ...analyzers.model.values import Py, Tensor, constant
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..effects.draft import Draft, quoted
from ..effects.host_ops import callee_name
from ..effects.sorts import is_tensor_like
from ..liveness import Loop
from ..names import body_of, declared_outer, occurrences
from ..planning import Decline, fixer
from ..precedence import SUM
from ..reaching import given_values
from ..scatter import Scatter
from .hoisted_creation import create_once

_SIGNS = {"assign": "", "assign_add": "+", "assign_sub": "-"}
_DERIVATIVES = ("gradient", "jacobian", "batch_jacobian")
_SCATTERS = {"scatter_nd_update": "update", "scatter_nd_add": "add", "scatter_nd_sub": "sub"}


@fixer("CTL307")
def make_no_variable_in_the_trace(fault: Fault) -> Fix:
    call, node = fault.event, fault.node
    if isinstance(call, Call) and call.name == "tf.Variable" and isinstance(node, ast.Call):
        draft = Draft(FixBuilder(fault.frame.module))
        mentions = _mentions(draft, fault.frame, node)
        if _is_scratch(draft, call, mentions):
            _use_a_tensor(draft, call, node, mentions)
            return draft.finish("Use a plain tensor")
    return create_once(fault)


def _mentions(draft: Draft, frame: Frame, creation: ast.Call) -> list[ast.Name]:
    match draft.syntax.parent(creation):
        case ast.Assign(targets=[ast.Name() as target]):
            if target.id in declared_outer(frame.syntax):
                raise Decline(f"`{target.id}` is meant to outlive the call")
            return [n for n in occurrences(target.id, body_of(frame.syntax)) if n is not target]
        case ast.BinOp():
            return []
    raise Decline("the Variable is handed on, so its uses cannot all be seen")


def _update_of(draft: Draft, mention: ast.Name) -> ast.Call | None:
    """The `v.assign(x)` or `v[i].assign(x)` that starts with this mention."""
    node = draft.syntax.parent(mention)
    if isinstance(node, ast.Subscript) and node.value is mention:
        node = draft.syntax.parent(node)
    call = draft.syntax.parent(node)
    is_update = isinstance(node, ast.Attribute) and node.attr.startswith(("assign", "scatter"))
    return call if is_update and isinstance(call, ast.Call) else None


def _is_scratch(draft: Draft, call: Call, mentions: list[ast.Name]) -> bool:
    """Otherwise it looks like a weight, or like state that is to last from call to call."""
    initial = call.arg(0, "initial_value")
    takers = {_taker(draft, mention) for mention in mentions}
    if initial is None or takers & {"apply", "apply_gradients", "minimize"}:
        return False
    updates = [update for mention in mentions if (update := _update_of(draft, mention))]
    history = list(initial.history())
    is_from_input = any(isinstance(v, Tensor) and not v.call and not v.inputs for v in history)
    is_from_input |= any(v.op in ("argument", "parameter") for v in history)
    if takers & set(_DERIVATIVES):
        # A tensor that is rebound before its gradient is taken is not the one that was watched.
        rows = [mention.lineno for mention in mentions if _taker(draft, mention) in _DERIVATIVES]
        statements = map(draft.syntax.statement_of, updates)
        return is_from_input and all((s.end_lineno or 0) >= max(rows) for s in statements)
    if not updates:
        is_random = any(v.op in ("normal", "uniform", "truncated_normal") for v in history)
        is_fixed = constant(call.arg(1, "trainable")) is False
        is_layer = getattr(call.frame.syntax, "name", "") in ("call", "__call__")
        is_blank = not is_from_input and any(v.op in ("zeros", "ones") for v in history)
        # An unknown call may be an initialiser, and a caller that gets the Variable may train it.
        may_be_weight = any(v.op == "call" for v in history) or _is_returned(draft, mentions)
        return not is_random and (is_fixed or not (is_layer or is_blank or may_be_weight))
    around = set(draft.syntax.ancestors(call.node))
    for update in updates:
        outers = (outer for outer in draft.syntax.ancestors(update) if outer not in around)
        owner = getattr(update.func, "value", None)
        if any(isinstance(outer, Loop) for outer in outers) or isinstance(owner, ast.Subscript):
            return True
    return is_from_input or any(getattr(u.func, "attr", "") in _SCATTERS for u in updates)


def _is_returned(draft: Draft, mentions: list[ast.Name]) -> bool:
    holders = (draft.syntax.parent(mention) for mention in mentions)
    outers = (draft.syntax.parent(h) if isinstance(h, ast.Tuple) else h for h in holders)
    return any(isinstance(outer, ast.Return) for outer in outers)


def _taker(draft: Draft, mention: ast.Name) -> str:
    """The method that is given the Variable itself, perhaps in a list or a `zip`."""
    for outer in draft.syntax.ancestors(mention):
        if isinstance(outer, ast.Call) and isinstance(outer.func, ast.Attribute):
            return outer.func.attr
        if isinstance(outer, ast.BinOp | ast.stmt):
            break
    return ""


def _watch(draft: Draft, frame: Frame, creation: ast.Call, name: str) -> None:
    """A tape follows a Variable by itself, and a tensor only when it is told to."""
    statement = draft.syntax.statement_of(creation)
    for block in ast.walk(frame.syntax):
        for item in block.items if isinstance(block, ast.With) else ():
            if getattr(frame.value(item.context_expr), "name", "") == "tf.GradientTape":
                assert isinstance(block, ast.With)
                if item.optional_vars is None:
                    raise Decline("a tape has no name by which to tell it to watch the tensor")
                line = f"{draft.fix.text(item.optional_vars)}.watch({name})"
                if block in draft.syntax.ancestors(statement):
                    draft.fix.insert_after(statement, line)
                elif block.lineno > statement.lineno:
                    draft.fix.insert_before(block.body[0], line)


def _use_a_tensor(draft: Draft, call: Call, node: ast.Call, mentions: list[ast.Name]) -> None:
    frame = call.frame
    initial, dtype = call.arg_node(0, "initial_value"), call.arg_node(None, "dtype")
    options = {keyword.arg for keyword in node.keywords} - {"initial_value", "dtype"}
    if initial is None or len(node.args) > 2 or options - {"trainable", "name"}:
        raise Decline("the Variable has options that a tensor lacks")
    value = frame.value(initial)
    if isinstance(initial, ast.Lambda):
        raise Decline("the Variable's first value is given by a function")
    if isinstance(value, Tensor) and value.kind == "tensor" and not value.premises and not dtype:
        draft.put(node, draft.text(initial))
    else:
        is_literal = all(isinstance(part, Py) or part.parts() for part in value.history())
        is_literal &= not any(isinstance(part, Tensor) for part in value.history())
        is_literal &= given_values(frame).isdisjoint(value.history())
        op = draft.tf("constant" if is_literal else "convert_to_tensor", node)
        given = [draft.text(initial), *([f"dtype={draft.text(dtype)}"] if dtype else [])]
        draft.put(node, f"{op}({', '.join(given)})")
    if is_tensor_like(value):
        draft.declare("restored-gradient")
    is_watched = any(_taker(draft, mention) == "watch" for mention in mentions)
    is_derived = any(_taker(draft, mention) in _DERIVATIVES for mention in mentions)
    if is_derived and not is_watched:
        _watch(draft, frame, node, mentions[0].id)
    is_new = isinstance(initial, ast.BinOp) or value.op in NO_GRADIENT or isinstance(value, Py)
    if is_derived and not is_new:
        # Otherwise the gradient would also count the other uses of the first value.
        draft.wrap(node, lambda text: f"{draft.tf('identity', node)}({text})")
    is_updated = any(_update_of(draft, mention) for mention in mentions)
    is_taped = any(region.kind == "tape" for region in call.regions())
    if is_taped and is_tensor_like(value) and not (is_updated or is_derived):
        draft.doubt(f"gradients now flow into {quoted(initial)}; `tf.stop_gradient` cuts them")
    for mention in mentions:
        if update := _update_of(draft, mention):
            _rebind(draft, frame, mention, update)
        else:
            _read(draft, frame, mention, is_updated, is_derived)


def _read(
    draft: Draft, frame: Frame, mention: ast.Name, is_updated: bool, is_derived: bool
) -> None:
    """`is_derived` says that it was made for a tape to follow, as the input of a model."""
    if not isinstance(mention.ctx, ast.Load):
        return
    match parent := draft.syntax.parent(mention):
        case ast.Attribute(attr="read_value" | "value"):
            draft.put(draft.syntax.parent(parent), mention.id)
        case ast.Attribute(attr=attribute) if attribute not in ("shape", "dtype", "get_shape"):
            raise Decline(f"a tensor has no `{attribute}`")
        case ast.Assign() if is_updated:
            raise Decline(f"`{mention.id}` has another name too, which would not see its updates")
        case ast.Call():
            name = callee_name(frame, parent)
            if ".assign" in name or ("scatter" in name and "tensor_scatter" not in name):
                raise Decline(f"`{name}` needs a Variable")
            for callee in frame.run.entered:
                if callee.call_node is parent and ".assign" in ast.unparse(callee.syntax):
                    raise Decline(f"{quoted(parent.func)} may assign to `{mention.id}`")
            is_seen = name or any(callee.call_node is parent for callee in frame.run.entered)
            if not is_seen and not is_derived:
                draft.doubt(f"{quoted(parent.func)} must not need `{mention.id}` to be a Variable")


def _rebind(draft: Draft, frame: Frame, mention: ast.Name, update: ast.Call) -> None:
    name, statement = mention.id, draft.syntax.parent(update)
    assert isinstance(update.func, ast.Attribute)
    method, owner = update.func.attr, update.func.value
    if draft.syntax.scope_of(update) is not frame.syntax:
        raise Decline(f"an inner function assigns to `{name}`, which must be passed in and out")
    rebinds = isinstance(statement, ast.Assign) and ast.unparse(statement.targets[0]) == name
    is_returned = isinstance(statement, ast.Return)
    if not (isinstance(statement, ast.Expr) or rebinds or is_returned) or update.keywords:
        raise Decline(f"the result of {quoted(update.func)} is used")
    if method not in _SIGNS | _SCATTERS or len(update.args) != 1 + (method in _SCATTERS):
        raise Decline(f"a tensor has nothing like `{method}`")
    given = update.args[-1]

    def text() -> str:
        if method in _SCATTERS:
            scatter = draft.tf(f"tensor_scatter_nd_{_SCATTERS[method]}", update)
            return f"{scatter}({name}, {', '.join(map(draft.text, update.args))})"
        if _SIGNS[method]:
            return f"{name} {_SIGNS[method]} {draft.operand(given, SUM + 1)}"
        if is_tensor_like(frame.value(given)) and not frame.value(given).premises:
            return draft.text(given)
        if name in (getattr(part, "id", "") for part in ast.walk(given)):
            return draft.text(given)
        return f"{draft.tf('convert_to_tensor', update)}({draft.text(given)}, {name}.dtype)"

    draft.declare("restored-gradient")
    if isinstance(owner, ast.Subscript):
        if not isinstance(statement, ast.Expr):
            raise Decline(f"the result of {quoted(update.func)} is used")
        value = frame.value(given)
        draft.put(
            statement,
            lambda: Scatter(draft.fix, frame, owner, draft.text(given), value).rebinding(),
        )
    elif isinstance(statement, ast.Expr):
        draft.put(statement, lambda: f"{name} = {text()}")
    else:
        draft.put(update, text)
