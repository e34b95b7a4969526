"""Library code that is evidently written for graphs, though nothing in sight traces it.

It is run as if traced. A fault that needs this is a warning, and an application that calls the
function eagerly drops it.
"""

from __future__ import annotations

import ast

from .events import Event, LoopCall, MapCall
from .modes import Mode, Region
from .modules import Module
from .state import Frame
from .values import Function
from .words import GRAPH_LOOPS, TRACES

_EAGER = (".numpy(", "GradientTape(", *TRACES)
_SWITCHES = ("enable_eager_execution(", "enable_v2_behavior(")
_ONLY_FOR_GRAPHS = ("variable_scope(", "get_variable(", "placeholder(")
_CLAIM = "runs in a graph"


def is_on_compat_v1(module: Module) -> bool:
    """Whether it takes `compat.v1` for TensorFlow itself, as code for TF1 graphs does."""
    if not module.takes_only_compat_v1 or module.mentions(None, _SWITCHES):
        return False
    return not module.mentions(None, _EAGER) or module.mentions(None, _ONLY_FOR_GRAPHS)


def presume(frame: Frame, function: Function) -> bool:
    """Start a graph in `frame` if `function` is such code, and return whether it is."""
    module, syntax = function.module, function.syntax
    if is_on_compat_v1(frame.module):
        mode = Mode(traced=True, session=True)
        reason = "this file takes `compat.v1` for TensorFlow"
    elif module.mentions(syntax, GRAPH_LOOPS) and module.is_library:
        mode = Mode(traced=True, autograph=True)
        reason = f"`{function.name}` is written with a graph loop"
    else:
        return False
    if module.mentions(syntax, _EAGER):
        return False
    frame.mode = mode._replace(presumed=True, premises=frozenset({module.premise(syntax, _CLAIM)}))
    frame.region = Region("session", frame, syntax if module is frame.module else frame.syntax)
    frame.region.reason = reason
    return True


def presume_module_call(frame: Frame, method: ast.AST) -> None:
    """A library's `tf.Module` is there to be called in its users' `tf.function`s."""
    premises = frozenset({frame.module.premise(method, _CLAIM)})
    frame.mode = Mode(traced=True, autograph=True, guessed=True, premises=premises)
    frame.region = Region("trace", frame, method, staged=True)
    frame.region.reason = "a library's `tf.Module` is written to be traced"


def note_eager_call(frame: Frame, function: Function) -> None:
    """Unless it is made by a test, or by other library code whose callers we cannot see."""
    module = frame.run.module
    if module.is_test or frame.is_imagined:
        return
    if not frame.start.is_imagined or not (module.is_library or is_on_compat_v1(module)):
        frame.run.refuted.add(function.module.premise(function.syntax, _CLAIM))


def is_evident(event: Event) -> bool:
    """Whether the event concerns the very code that was written for graphs."""
    if event.mode.session:
        return is_on_compat_v1(event.frame.module)
    in_body = any(region.kind == "loop-body" for region in event.regions())
    return in_body or isinstance(event, (LoopCall, MapCall))
