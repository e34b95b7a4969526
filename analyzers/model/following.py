"""Which calls are worth following.

Every function is also run on its own, so following a call matters only when the caller adds
something: a trace, an argument that we know about, or a use for the result. Not following makes
the result unknown, which can cost a finding and never causes one.
"""

from __future__ import annotations

import ast

from .events import Call
from .syntax import called_name
from .values import (
    Array,
    Dataset,
    Function,
    Items,
    Partial,
    Py,
    Tensor,
    Value,
    Wrapped,
)
from .words import MAKES_STATE, RUNS_CALLBACKS, STARTS_TRACING, TRACES

MAX_DEPTH = 12
MAX_EAGER_DEPTH = 5

_CONSTRUCTORS = ("__init__", "build", "__post_init__")


def is_worth_following(function: Function, call: Call) -> bool:
    frame, module, syntax = call.frame, function.module, function.syntax
    mode, region = frame.mode, frame.region
    if frame.depth >= MAX_DEPTH:
        return False
    if (mode.traced and not mode.session) or frame.is_imagined or function.wrapped:
        return True
    if isinstance(syntax, ast.Lambda) or (region is not None and region.is_body):
        return True
    is_near = module is frame.module
    if function.closure.parent is not None and (is_near or module is frame.run.module):
        return True
    if syntax.name in _CONSTRUCTORS:
        is_base = isinstance(call.node, ast.Call) and called_name(call.node) == "__init__"
        return is_near or not is_base or module.mentions(module.tree, ("keras", *TRACES))
    if frame.depth >= MAX_EAGER_DEPTH:
        return False
    if is_near and function.owner and frame.function and frame.function.name in _CONSTRUCTORS:
        return True
    if is_near and len(syntax.body) <= 2 and frame.depth <= 1:
        return True
    for value in (*call.args, *call.kwargs.values()):
        if isinstance(value, (Function, Partial, Wrapped)):
            if module.mentions(module.tree, RUNS_CALLBACKS):
                return True
        elif _is_informative(value):
            return True
    if mode.differentiated or module.mentions(syntax, MAKES_STATE):
        return True
    if _makes_function(syntax) and frame.module.mentions(frame.syntax, STARTS_TRACING):
        return True
    in_loop = region is not None and region.in_loop
    if is_near and (frame.depth == 0 or (in_loop and module.mentions(module.tree, TRACES))):
        return True
    # A small helper may hold the division or log in an arm of `tf.where`.
    return len(syntax.body) <= 3 and frame.module.mentions(frame.syntax, ("where(",))


def _makes_function(syntax: ast.FunctionDef | ast.AsyncFunctionDef) -> bool:
    returned = getattr(syntax.body[-1], "value", None)
    has_inner = any(isinstance(statement, ast.FunctionDef) for statement in syntax.body)
    return has_inner or isinstance(returned, ast.Lambda)


def _is_informative(value: Value) -> bool:
    if isinstance(value, Tensor):
        return (
            value.symbolic or value.kind != "tensor" or bool(value.shape and value.shape[0] != -1)
        )
    if isinstance(value, Py):
        return value.op in ("counter", "stepped")
    if isinstance(value, Items):
        return value.op == "while_loop"
    return isinstance(value, (Array, Dataset))
