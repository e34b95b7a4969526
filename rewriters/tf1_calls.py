"""Reading and respelling a call of TF1's control flow. Shared by the migration fixes."""

from __future__ import annotations

import ast
from collections.abc import Sequence

from ..analyzers.findings import Reading
from ..analyzers.model.events import Call
from ..analyzers.rules.tf1_calls import callee_node, tf1_keywords
from .builder import FixBuilder
from .planning import Decline


def written_call(call: Call | None) -> ast.Call:
    """The source of `call`, if it shows the function and each argument."""
    if call is None or not callee_node(call) or not isinstance(call.node, ast.Call):
        raise Decline("the function is not called by its name here")
    node = call.node
    if any(isinstance(a, ast.Starred) for a in node.args) or not all(k.arg for k in node.keywords):
        raise Decline("`*` or `**` hides some of the arguments")
    return node


def items_by_parameter(node: ast.Call, names: Sequence[str]) -> dict[str, ast.expr | ast.keyword]:
    """Each argument, in the order written. `names` are the function's parameters."""
    if len(node.args) > len(names):
        raise Decline("the call has too many arguments")
    items: dict[str, ast.expr | ast.keyword] = dict(zip(names, node.args, strict=False))
    return items | {str(keyword.arg): keyword for keyword in node.keywords}


def expression_of(item: ast.expr | ast.keyword) -> ast.expr:
    return item.value if isinstance(item, ast.keyword) else item


def item_text(fix: FixBuilder, item: ast.expr | ast.keyword, name: str | None = None) -> str:
    """An argument as it is written, or passed by the keyword `name`."""
    name = name or getattr(item, "arg", None)
    return f"{name}=" * bool(name) + fix.text(expression_of(item))


def spell_tf1(fix: FixBuilder, name: str, at: ast.AST) -> str:
    return fix.spell(f"tensorflow.compat.v1.{name}", at)


def spell_tf2(fix: FixBuilder, name: str, at: ast.AST) -> str:
    """TF2's function, written so that it still works once the file's import is changed to TF2."""
    is_plain = not fix.spell("tensorflow.where", at).endswith(("where_v2", "compat.v2.where"))
    return fix.spell(f"tensorflow.{name}" if is_plain else f"tensorflow.compat.v2.{name}", at)


def decline_idle_rename(
    fix: FixBuilder, call: Call, function: str, doubt: str | None = None
) -> None:
    """Under `import tensorflow.compat.v1 as tf`, a call that means the same in TF2 can stay."""
    written = fix.text(callee_node(call) or call.node)
    if "compat.v2" in function and "compat.v1" not in written and not _is_private(call):
        reason = "it means the same in TF2, so only the file's import needs to change"
        raise Decline(f"only the file's import needs to change, but {doubt}" if doubt else reason)


def old_meaning(call: Call) -> list[Reading]:
    """The readings under which the runtime checker runs `call` as its author meant it."""
    if call.frame.module.versions.written_for_tf1 and not _is_private(call):
        return ["tf1-names"]
    return ["tf1-arguments"] if _is_private(call) or (tf1_keywords(call) and not call.v1) else []


def is_selected(fix: FixBuilder, code: str) -> bool:
    """Whether an opt-in rule is on, and would report a call through `compat.v1`."""
    return code in fix.module.workspace.project.options.codes


def with_trailing_axes(operand: str, count: int, rank: int | None, newaxis: str) -> str:
    """`operand[:, tf.newaxis]` and the like. `rank` is the operand's, if it is known."""
    return f"{operand}[{':' if rank == 1 else '...'}{f', {newaxis}' * count}]"


def _is_private(call: Call) -> bool:
    return call.callee is not None and ".python." in call.callee.path
