"""TF1's `cond`, `while_loop`, `case` and `map_fn` -> TF2's, or pinned to `tf.compat.v1`."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.events import Branches, Call, LoopCall
from ...analyzers.model.values import Array, Items, Py, Tensor
from ...analyzers.rules.base import Fault
from ...analyzers.rules.removed_private_op import REMOVED
from ...analyzers.rules.tf1_calls import (
    KEEPS_STRUCTURE,
    SHARED_POSITIONS,
    TF1_PARAMETERS,
    ControlFlow,
    has_single_result,
    tf1_argument,
    unwraps_result,
)
from ..builder import FixBuilder
from ..planning import Decline, fixer
from ..tf1_calls import (
    decline_idle_rename,
    is_selected,
    item_text,
    items_by_parameter,
    old_meaning,
    spell_tf1,
    spell_tf2,
    written_call,
)

_RENAMED = {"fn1": "true_fn", "fn2": "false_fn"}


@fixer("CTL403")
def use_tf2_function(fault: Fault) -> Fix:
    return _as_tf2(fault.event)


@fixer("CTL406")
def name_the_version(fault: Fault) -> Fix:
    """Both spellings mean the same under TF1 and TF2, so the file works all through its move."""
    call: Call = fault.event if isinstance(fault.event, Call) else fault.event.call
    fix, name = FixBuilder(call.frame.module), call.name.removeprefix("tf.")
    assert isinstance(call.node, ast.Call)
    if name == "where_v2":
        function = spell_tf2(fix, "where", call.node)
    else:
        function = spell_tf1(fix, name, call.node)
    fix.replace(call.node.func, function)
    return fix.finish(f"Use `{function}`", readings=old_meaning(call))


@fixer("CTL407")
def drop_tf1_arguments(fault: Fault) -> Fix:
    event: ControlFlow = fault.event
    node = written_call(event.call)
    assert event.call is not None
    fix = FixBuilder(event.frame.module)
    is_alike = has_single_result(event) is False or (
        unwraps_result(event) is False and fix.module.versions.tensorflow == 2
    )
    if is_alike or is_selected(fix, "CTL403"):
        return _as_tf2(event)
    function = spell_tf1(fix, event.call.name.removeprefix("tf."), node)
    fix.replace(node.func, function)
    return fix.finish(f"Use `{function}`, which takes it", readings=old_meaning(event.call))


@fixer("CTL408")
def use_public_function(fault: Fault) -> Fix:
    call: Call = fault.event
    fix, name = FixBuilder(call.frame.module), call.name.removeprefix("tf.")
    assert isinstance(call.node, ast.Call)
    if _is_imported_by_name(fix, call.node.func):
        return fix.finish(
            f"Import `{name}` from `tensorflow.compat.v1`", readings=old_meaning(call)
        )
    if call.name in KEEPS_STRUCTURE:
        function = spell_tf1(fix, name, call.node)
    else:
        function = fix.spell(f"tensorflow.{name}", call.node)
    fix.replace(call.node.func, function)
    return fix.finish(f"Use `{function}`", readings=old_meaning(call))


def _is_imported_by_name(fix: FixBuilder, callee: ast.expr) -> bool:
    """If so it is the import that fails, and this mends it."""
    if not isinstance(callee, ast.Name):
        return False
    for node in ast.walk(fix.syntax.tree):
        if isinstance(node, ast.ImportFrom) and callee.id in [
            a.asname or a.name for a in node.names
        ]:
            gone = REMOVED.get((node.module or "").rpartition(".")[2])
            if gone is None or node.level:
                raise Decline(
                    f"`{callee.id}` is imported from another module, which needs the repair"
                )
            lines = [
                f"from {module} import {', '.join(names)}"
                for module, is_gone in (("tensorflow.compat.v1", True), (node.module, False))
                if (names := [ast.unparse(a) for a in node.names if (a.name in gone) == is_gone])
            ]
            fix.replace_statements(node, "\n".join(lines))
            return True
    raise Decline(f"`{callee.id}` is another name for the private function")


def _as_tf2(event: ControlFlow) -> Fix:
    call, node = event.call, written_call(event.call)
    assert call is not None
    fix, name = FixBuilder(event.frame.module), call.name.removeprefix("tf.")
    function = spell_tf2(fix, name, node) if call.v1 else fix.text(node.func)
    takes_first, caution = _single_result(fix, event, call, node)
    changed = _changed_arguments(fix, call, node)
    if not (takes_first or changed):
        decline_idle_rename(fix, call, function, caution)
    statement = fix.syntax.parent(node)
    targets = statement.targets if isinstance(statement, ast.Assign) else []
    # Unpacking leaves the call's layout alone.
    unpacks = len(targets) == 1 and isinstance(targets[0], ast.Name | ast.Attribute)
    if takes_first and unpacks:
        fix.replace(targets[0], f"({fix.text(targets[0])},)")
    if takes_first and not unpacks:
        items = [*node.args, *node.keywords]
        texts = [changed.get(item, item_text(fix, item)) for item in items]
        fix.replace(node, f"{function}({', '.join(filter(None, texts))})[0]")
    else:
        if call.v1:
            fix.replace(node.func, function)
        for item, text in changed.items():
            fix.replace_item(item, text)
    message = f"Use `{function}`" if call.v1 else "Use TF2's arguments"
    message += ", and take the single result out of its list" * takes_first
    return fix.finish(message, caution=caution, readings=old_meaning(call))


def _changed_arguments(
    fix: FixBuilder, call: Call, node: ast.Call
) -> dict[ast.expr | ast.keyword, str]:
    """The new text of each argument that TF2 takes in another way, or "" to drop it."""
    renamed = dict(_RENAMED)
    # TensorFlow 2.3 brought `fn_output_signature`.
    if fix.module.versions.tensorflow != 1 and "fn_output_signature" not in call.kwargs:
        renamed["dtype"] = "fn_output_signature"
    moved = node.args[SHARED_POSITIONS.get(call.name, len(node.args)) :]
    changed: dict[ast.expr | ast.keyword, str] = {}
    for name, item in items_by_parameter(node, TF1_PARAMETERS[call.name]).items():
        if name == KEEPS_STRUCTURE.get(call.name):
            changed[item] = ""
        elif item in moved or (name in renamed and isinstance(item, ast.keyword)):
            changed[item] = item_text(fix, item, renamed.get(name, name))
    return changed


def _single_result(
    fix: FixBuilder, event: ControlFlow, call: Call, node: ast.Call
) -> tuple[bool, str | None]:
    """Whether the call needs `[0]`, and what to look at if that is not certain."""
    if call.name not in KEEPS_STRUCTURE:
        return False, None
    option = KEEPS_STRUCTURE[call.name]
    if tf1_argument(call, option) is not None:
        written = call.arg_node(TF1_PARAMETERS[call.name].index(option), option)
        if not isinstance(written, ast.Constant):
            raise Decline(f"`{option}` is chosen at run time, and TF2 has no such choice")
    unwraps = unwraps_result(event)
    parent = fix.syntax.parent(node)
    if unwraps is False or isinstance(parent, ast.Expr):
        return False, None
    if isinstance(event, LoopCall):
        return _single_loop_result(event, parent, unwraps)
    assert isinstance(event, Branches)
    if unwraps is None:
        if _unpacks_several(parent):
            return False, None
        return False, "if the branches return a list of one, TF2 does not unwrap it"
    if not all(isinstance(result, Items) for result in event.results):
        raise Decline("only one branch returns a sequence, and TF2 needs one structure in both")
    if _treats_as_sequence(parent):
        raise Decline("TF1's `cond` unwraps this result eagerly, but not in a `tf.function`")
    if event.mode.v1_behavior:
        return True, None
    return True, "in a `tf.function`, TF1's `cond` did not unwrap this single result"


def _single_loop_result(
    loop: LoopCall, parent: ast.AST, unwraps: bool | None
) -> tuple[bool, str | None]:
    if unwraps is None or not loop.initial:
        if _unpacks_several(parent):
            return False, None
        raise Decline("ctlflow cannot count the loop variables, and TF1 unwraps a single one")
    gives_sequence = isinstance(loop.returned, Items)
    if not gives_sequence and tf1_argument(loop.call, "maximum_iterations") is not None:
        raise Decline("with `maximum_iterations`, TF2 needs the body to return a list")
    if gives_sequence and not loop.mode.traced:
        if _treats_as_sequence(parent):
            raise Decline("TF1's loop unwraps this result in a graph, but not eagerly")
        return True, "run eagerly, TF1's loop did not unwrap this single result"
    states = (loop.initial[0], loop.returned)
    if any(isinstance(v, Py | Array | Tensor) and not getattr(v, "nest", False) for v in states):
        return True, None
    return True, "the loop variable must be one tensor, and not a structure of several"


def _unpacked_into(parent: ast.AST) -> list[ast.expr]:
    return getattr(parent.targets[0], "elts", []) if isinstance(parent, ast.Assign) else []


def _unpacks_several(parent: ast.AST) -> bool:
    return len(_unpacked_into(parent)) > 1


def _treats_as_sequence(parent: ast.AST) -> bool:
    return bool(_unpacked_into(parent)) or isinstance(parent, ast.Subscript | ast.Starred)
