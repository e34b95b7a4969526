"""Calls that stand for callers whom we cannot see."""

from __future__ import annotations

import ast

from ..library import tracing
from . import calls, graph_code
from .events import Call
from .modes import Region
from .parameters import is_evidently_tensor, presume
from .state import Frame
from .values import Value, Wrapped, underlying_function


def call_blindly(script: Frame, callee: Value, node: ast.AST) -> None:
    """Call with arguments that we know nothing about."""
    calls.invoke(callee, blind_call(starting_frame(script, callee), callee, node))


def blind_call(frame: Frame, callee: Value, node: ast.AST) -> Call:
    call = Call(frame, node, [], {})
    call.partial = True
    if frame.mode.is_supposed:
        function, parameters = tracing.open_parameters(frame.run, callee)
        for parameter in parameters:
            if function and is_evidently_tensor(function, parameter):
                call.kwargs[parameter.arg] = presume(frame, function, parameter, promised=True)
    return call


def starting_frame(script: Frame, callee: Value | None = None) -> Frame:
    frame = Frame(script.run, script.scope)
    frame.is_imagined = True
    frame.mode = script.mode
    frame.region = _session_of(script.region)
    function = underlying_function(callee)
    if function is not None and function.closure.parent is not None and function.born is not None:
        # What an inner function closes over was made there, not outside.
        frame.region = function.born if not function.born.in_graph else frame.region
    if (
        isinstance(callee, Wrapped)
        and callee.creation.frame.function
        and not callee.creation.mode.traced
    ):
        frame.region = callee.creation.region or frame.region
    if function and script.run.may_presume and not function.wrapped:
        script.run.has_presumed |= graph_code.presume(frame, function)
    return frame


def _session_of(region: Region | None) -> Region | None:
    while region is not None and region.kind != "session":
        region = region.parent
    return region
