"""`tf.while_loop(..., back_prop=False)` -> `tf.stop_gradient` on its results."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from ...analyzers.findings import Fix
from ...analyzers.model.events import Call
from ...analyzers.model.values import Array, Dict, Items, Py, Tensor, Value
from ...analyzers.rules.base import Fault
from ...analyzers.rules.tf1_calls import TF1_PARAMETERS
from ..builder import FixBuilder
from ..liveness import is_live_after
from ..planning import Decline, fixer
from ..tf1_calls import item_text, items_by_parameter, written_call

_MOST_NAMES_REPEATED = 4


@fixer("CTL410")
def stop_gradient_instead(fault: Fault) -> Fix:
    call: Call = fault.event
    node, fix = written_call(call), FixBuilder(fault.frame.module)
    items = items_by_parameter(node, TF1_PARAMETERS[call.name])
    dropped = items.pop("back_prop")
    if dropped in node.args[:-1]:
        raise Decline("positional arguments follow `back_prop`; pass them by keyword first")
    statement = fix.syntax.parent(node)
    names = _names_assigned(statement)
    if isinstance(statement, ast.stmt) and 0 < len(names) <= _MOST_NAMES_REPEATED:
        # A statement of its own leaves the call's layout alone.
        used = [n for n in names if n.id != "_" and is_live_after(fix.syntax, n.id, statement)]
        results = [call.frame.value(name) for name in used]
        fix.replace_item(dropped, "")
        if targets := ", ".join(name.id for name in used):
            given = f"({targets})" if len(used) > 1 else targets
            fix.insert_after(statement, f"{targets} = {_stopped(fix, call, given, results)}")
    else:
        results = [call.result]
        arguments = ", ".join(item_text(fix, item) for item in items.values())
        fix.replace(node, _stopped(fix, call, f"{fix.text(node.func)}({arguments})", results))
    return fix.finish("Use `tf.stop_gradient`", caution=_doubt_about_arrays(call, results))


def _names_assigned(statement: ast.AST) -> list[ast.Name]:
    if not isinstance(statement, ast.Assign) or len(statement.targets) > 1:
        return []
    targets = getattr(statement.targets[0], "elts", statement.targets)
    names = [target for target in targets if isinstance(target, ast.Name)]
    return names if len(names) == len(targets) else []


def _stopped(fix: FixBuilder, call: Call, text: str, results: Sequence[Value]) -> str:
    stop = fix.spell("tensorflow.stop_gradient", call.node)
    # Whether a loop over one variable gives a list depends on the version and the mode.
    may_be_list = call.name == "tf.while_loop" and results[0] is call.result
    if len(results) == 1 and _is_tensor(results[0]) and not may_be_list:
        return f"{stop}({text})"
    return f"{fix.spell('tensorflow.nest.map_structure', call.node)}({stop}, {text})"


def _doubt_about_arrays(call: Call, results: Sequence[Value]) -> str | None:
    leaves = [leaf for result in results for leaf in _leaves(result)]
    if any(isinstance(leaf, Array) for leaf in leaves):
        raise Decline("the loop returns a TensorArray: stop the gradient of what is read from it")
    stacks_results = call.name in ("tf.map_fn", "tf.scan")
    if stacks_results or all(_is_tensor(leaf) or isinstance(leaf, Py) for leaf in leaves):
        return None
    return "no result may be a TensorArray, which `tf.stop_gradient` refuses"


def _is_tensor(value: Value) -> bool:
    return isinstance(value, Tensor) and not value.nest


def _leaves(value: Value) -> Iterator[Value]:
    """What a loop's result is made of. Where the result is unknown, its start may show it."""
    parts: Sequence[Value] = ()
    if isinstance(value, Items | Dict):
        parts = value.parts()
    elif not _is_tensor(value) and value.op in ("loop-result", "carried"):
        parts = value.inputs[:1]
    for part in parts:
        yield from _leaves(part)
    if not parts:
        yield value
