"""Code that takes values out of tensors, and so cannot run in a graph whatever else is fixed."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from ..analyzers.model.state import Frame
from ..analyzers.model.syntax import brief, called_name
from ..analyzers.model.values import Tensor, Unknown, underlying_function
from .names import body_of, own_nodes

_TO_HOST = ("numpy", "tolist", "to_list")
"""How the names of such calls end, as in `convert_to_numpy`."""


def host_work_cautions(frame: Frame, code: Sequence[ast.AST]) -> list[str]:
    """A caution if `code`, or a function that it calls, does such work."""
    call = next(_host_calls(frame, code, set()), None)
    if call is None:
        return []
    return [f"`{brief(call.func)}` needs a tensor's value, so the code still cannot be traced"]


def _host_calls(frame: Frame, code: Sequence[ast.AST], seen: set[Frame]) -> Iterator[ast.Call]:
    # What the model did not run, such as the eager arm of a helper, is no part of the graph.
    calls = {n: None for n in own_nodes(code) if isinstance(n, ast.Call) and n in frame.values}
    followed = [f for f in frame.run.entered if f.caller is frame and f.call_node in calls]
    for call in calls:
        if _reads_a_tensor(frame, call) and all(f.call_node is not call for f in followed):
            yield call
        elif function := underlying_function(frame.value(call.func)):
            if all(f.call_node is not call for f in followed):
                inner = (n for n in own_nodes(body_of(function.syntax)) if isinstance(n, ast.Call))
                yield from (n for n in inner if called_name(n).endswith(_TO_HOST))
    for callee in followed:
        if callee not in seen and callee.mode.traced:
            seen.add(callee)
            yield from _host_calls(callee, body_of(callee.syntax), seen)


def _reads_a_tensor(frame: Frame, call: ast.Call) -> bool:
    source = frame.value(call.args[0] if call.args else getattr(call.func, "value", None))
    is_symbolic = isinstance(source, Tensor) and (source.symbolic or source.kind == "variable")
    return called_name(call).endswith(_TO_HOST) and (is_symbolic or isinstance(source, Unknown))
