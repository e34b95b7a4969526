"""Whether code keeps its meaning in a function that a graph traces once, whatever the data."""

from __future__ import annotations

import ast
from collections.abc import Iterator, Sequence

from ...analyzers.library.variables import VARIABLE_MAKERS
from ...analyzers.model.state import Frame
from ...analyzers.model.syntax import brief
from ...analyzers.model.values import Dict, External, Items, Object, is_variable
from ..liveness import Loop
from ..names import (
    body_of,
    declared_outer,
    local_names,
    names_read,
    names_written,
    own_nodes,
    parameters,
)
from ..planning import Decline
from ..syntax import Function
from .site import Site

_TIED_TO_PLACE: dict[type, str] = {
    ast.Yield: "`yield`",
    ast.YieldFrom: "`yield`",
    ast.Await: "`await`",
    ast.NamedExpr: "`:=`",
    ast.Delete: "`del`",
    ast.Global: "`global`",
    ast.Nonlocal: "`nonlocal`",
}
_GRAPH_UPDATES = (
    *("assign", "scatter_", "update_state", "reset_state", "apply", "minimize"),
    "set_shape",
)
_PYTHON_UPDATES = {
    *("append", "extend", "insert", "pop", "popleft", "remove", "clear", "add", "update"),
    *("setdefault", "add_loss", "add_metric", "add_update", "add_weight", "add_variable"),
    "watch",
}


def require_movable(site: Site, code: Sequence[ast.AST], place: str = "a branch") -> None:
    """Raise Decline unless `code` may be traced once. A bare `super()` gets its arguments."""
    for node in own_nodes(code):
        if type(node) in _TIED_TO_PLACE:
            raise Decline(f"{place} uses {_TIED_TO_PLACE[type(node)]}")
        if isinstance(node, ast.Call) and site.callee(node) in ("locals", "vars", "eval", "exec"):
            raise Decline(f"{place} uses `{site.callee(node)}`")
        if isinstance(node, ast.Call) and site.callee(node) == "super" and not node.args:
            site.swaps[node] = _explicit_super(site, node)
        if effect := _python_effect(site, site.frame, node, set(names_written(code))):
            raise Decline(f"{place} {effect}, which a graph would do once, whatever the data")
        for frame in site.frames_below(node) if isinstance(node, ast.Call) else ():
            if effect := _effect_of_function(site, frame) or _stale_read(site, frame, code):
                raise Decline(
                    f"{place} calls `{brief(getattr(node, 'func', node))}`, which {effect}"
                )
    if site.mode.session and any(isinstance(node, ast.Expr) for node in _calls_for_effect(code)):
        raise Decline(f"{place} makes an op that nothing depends on, which a Session never runs")


def jumps_out(code: Sequence[ast.AST]) -> list[ast.Break | ast.Continue]:
    """The `break` and `continue` statements whose loop is around `code`."""
    own = {n for loop in own_nodes(code) if isinstance(loop, Loop) for n in own_nodes(loop.body)}
    jumps = (node for node in own_nodes(code) if isinstance(node, ast.Break | ast.Continue))
    return [jump for jump in jumps if jump not in own]


def has_graph_effect(site: Site, code: Sequence[ast.AST]) -> bool:
    """Whether `code` updates a Variable, prints or asserts, itself or through a helper."""
    bodies = [body_of(f.syntax) for node in own_nodes(code) for f in site.frames_below(node)]
    for body in (code, *bodies):
        calls = (node for node in own_nodes(body) if isinstance(node, ast.Call))
        if any(_method(call).startswith(_GRAPH_UPDATES) for call in calls):
            return True
        if any(_calls_for_effect(body)):
            return True
    return False


def _calls_for_effect(code: Sequence[ast.AST]) -> Iterator[ast.Expr]:
    for node in own_nodes(code):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
            yield node


def _method(call: ast.Call) -> str:
    return getattr(call.func, "attr", None) or getattr(call.func, "id", "")


def _effect_of_function(site: Site, frame: Frame) -> str | None:
    function = frame.syntax
    if not isinstance(function, Function) or getattr(function, "name", "") in ("__init__", "build"):
        return None
    if declared_outer(function):
        return "sets a name outside itself"
    own = set(local_names(function)) - set(parameters(function))
    effects = (_python_effect(site, frame, node, own) for node in own_nodes(body_of(function)))
    return next(filter(None, effects), None)


def _stale_read(site: Site, frame: Frame, code: Sequence[ast.AST]) -> str | None:
    """A function from before `code` shares its variables, and not those of a new function."""
    function = frame.function
    if not function or function.closure is not site.frame.scope or frame.syntax in own_nodes(code):
        return None
    shared = (name for name in names_read(frame.syntax) if name in names_written(code))
    return next((f"would not see the new `{name}`" for name in shared), None)


def _python_effect(site: Site, frame: Frame, node: ast.AST, own: set[str]) -> str | None:
    """`own` names the variables that the code itself sets, whose contents it may change."""

    def is_own(owner: ast.expr) -> bool:
        born = getattr(frame.value(owner), "born", None)
        is_new = born is not None and born.depth > _depth(site)
        is_local = isinstance(owner, ast.Name) and owner.id in own
        return is_local and (is_new or frame is not site.frame)

    match node:
        case ast.Attribute(ctx=ast.Store()) | ast.Subscript(ctx=ast.Store()):
            return None if is_own(node.value) else f"sets `{brief(node)}`"
        case ast.AugAssign(target=ast.Name() as target):
            value = frame.value(target)
            is_list = isinstance(value, Items) and value.kind != "tuple"
            if (is_list or isinstance(value, Dict | Object)) and not is_own(target):
                return f"changes `{target.id}` in place"
        case ast.Call(func=function):
            callee = frame.value(function)
            result = frame.value(node)
            name = callee.name if isinstance(callee, External) else ""
            if name in VARIABLE_MAKERS or (is_variable(result) and result.node is node):
                return "creates a Variable"
            is_update = _method(node) in _PYTHON_UPDATES and not (name or site.frames_below(node))
            if is_update and isinstance(function, ast.Attribute) and not is_own(function.value):
                return f"calls `{brief(function)}`"
        case ast.Expr(value=ast.Call() as call):
            callee = frame.value(call.func)
            in_graph = isinstance(callee, External) and callee.name.startswith(("tf.", "keras."))
            # An exception that is made and dropped does nothing.
            is_idle = isinstance(callee, External) and callee.name.endswith(("Error", "Warning"))
            is_known = (
                is_idle
                or _method(call).startswith(_GRAPH_UPDATES)
                or _method(call) in _PYTHON_UPDATES
            )
            if not in_graph and not is_known and not site.frames_below(call):
                return f"calls `{brief(call.func)}` for its effect"
    return None


def _depth(site: Site) -> int:
    """How deep the regions nest at the construct that is rewritten."""
    inside = set(own_nodes(site.extent))
    outer = (r for r in site.fault.event.regions() if r.node not in inside)
    return next((region.depth for region in outer), -1)


def _explicit_super(site: Site, call: ast.Call) -> str:
    """`super()` finds its instance among the arguments of the function that it stands in."""
    method = site.syntax.scope_of(call)
    owner = site.syntax.parent(method) if isinstance(method, ast.FunctionDef) else None
    if isinstance(owner, ast.ClassDef) and isinstance(method, ast.FunctionDef):
        is_visible = not isinstance(site.syntax.scope_of(owner), ast.ClassDef)
        if is_visible and parameters(method):
            return f"super({owner.name}, {parameters(method)[0]})"
    raise Decline("`super()` would lose its class in a nested function")
