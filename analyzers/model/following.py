"""Which calls are worth following.

Every function is also run on its own, so following a call matters only when the caller adds
something: a trace, an argument that we know about, or a use for the result. Not following makes
the result unknown, which can cost a finding and never causes one.
"""

from __future__ import annotations

import ast

from .events import Call
from .modules import Module
from .state import Frame, Run
from .syntax import called_name
from .values import (
    Array,
    Dataset,
    Function,
    Instance,
    Items,
    Partial,
    Py,
    Tensor,
    Value,
    Wrapped,
    underlying_function,
)
from .words import MAKES_STATE, MAPS, PASSES_CALLBACKS, RUNS_CALLBACKS, STARTS_TRACING, TRACES

MAX_DEPTH = 9
MAX_INNER_DEPTH = 6
MAX_EAGER_DEPTH = 3
SMALL_BODY = 3
FACTORY_BODY = 8
"""A longer function in another file is seldom there to return what it makes."""

_Def = ast.FunctionDef | ast.AsyncFunctionDef
_WANTS_FUNCTIONS = (*STARTS_TRACING, *PASSES_CALLBACKS)
_CONSTRUCTORS = ("__init__", "build", "__post_init__")


def is_worth_following(function: Function, call: Call) -> bool:
    frame, mode = call.frame, call.frame.mode
    if frame.is_imagined or mode.in_function:
        return frame.depth < MAX_DEPTH
    if frame.is_skimmed:
        return False
    if _is_run_nowhere_else(function, frame):
        return frame.depth < MAX_INNER_DEPTH
    syntax = function.syntax
    assert not isinstance(syntax, ast.Lambda)
    if syntax.name in _CONSTRUCTORS:
        return frame.depth < MAX_DEPTH and _makes_useful_instance(function, call)
    if frame.depth < MAX_INNER_DEPTH and _may_map_callback(function, call):
        return True
    # Each function of a library that may hold a fault is also a starting point.
    is_far = function.module is not frame.run.module and function.module.is_library
    is_far &= not mode.autograph or mode.presumed
    is_long = mode.presumed and not _is_within(syntax, FACTORY_BODY)
    if frame.depth >= MAX_EAGER_DEPTH - (is_long or (is_far and frame.start.is_imagined)):
        return False
    return _gets_something_known(function, call) or _gives_something_needed(function, syntax, frame)


def may_be_skimmed(run: Run, module: Module, name: str) -> bool:
    """A library's global is wanted by many files, and what makes it matters only to a trace."""
    is_far = module.is_library and module is not run.module
    return is_far and name not in run.workspace.tracing_names(module.path)


def is_worth_constructing(frame: Frame, instance: Instance) -> bool:
    """Whether what its constructor stores may matter to `frame`, which reads an attribute."""
    module = instance.cls.module
    is_near = frame.mode.in_function or module is frame.run.module or maps_callbacks(instance)
    return is_near or not module.is_library or bool(module.workspace.tracing_names(module.path))


def _may_map_callback(function: Function, call: Call) -> bool:
    """Whether a function of the project is on its way to `Dataset.map`."""
    if function.owner and call.args and maps_callbacks(call.args[0]):
        return True
    if not _passes_callback(call):
        return False
    syntax, module = function.syntax, function.module
    hands_on = syntax.args.kwarg and len(getattr(syntax, "body", ())) <= SMALL_BODY
    return bool(hands_on) or module.mentions(syntax, MAPS)


def _passes_callback(call: Call) -> bool:
    return any(map(underlying_function, (*call.args, *call.kwargs.values())))


def maps_callbacks(value: Value) -> bool:
    """Whether it is a reader or the like, which was given functions to map over its data."""
    if type(value) is not Instance or not _passes_callback(value.creation):
        return False
    return value.cls.module.mentions(None, MAPS)


def _is_run_nowhere_else(function: Function, frame: Frame) -> bool:
    """Inner functions and callbacks have no meaning apart from the code around them."""
    if function.wrapped or isinstance(function.syntax, ast.Lambda):
        return True
    region = frame.region
    if region is not None and region.is_body and (region.staged or region.frame is frame):
        return True
    return function.closure.parent is not None and function.module in (
        frame.module,
        frame.run.module,
    )


def _makes_useful_instance(function: Function, call: Call) -> bool:
    """A base class in another file matters only if it may take part in a trace."""
    module, caller = function.module, call.frame.module
    is_base = isinstance(call.node, ast.Call) and called_name(call.node) == "__init__"
    if module is caller or not is_base:
        return True
    return module.mentions(None, ("keras", *TRACES)) or caller.mentions(None, TRACES)


def _gets_something_known(function: Function, call: Call) -> bool:
    module = function.module
    for value in (*call.args, *call.kwargs.values()):
        if isinstance(value, (Function, Partial, Wrapped)):
            if module.mentions(None, RUNS_CALLBACKS):
                return True
        elif _is_informative(value):
            return True
    return bool(call.frame.mode.differentiated)


def _gives_something_needed(function: Function, syntax: _Def, frame: Frame) -> bool:
    module, caller = function.module, frame.function
    is_factory = module is frame.module or _is_within(syntax, FACTORY_BODY)
    if is_factory and module.mentions(syntax, MAKES_STATE):
        return True
    if _makes_function(syntax) and frame.mentions(_WANTS_FUNCTIONS):
        return True
    if module is frame.module:
        if frame.depth == 0 or (function.owner and caller and caller.name in _CONSTRUCTORS):
            return True
        if frame.region and frame.region.in_loop and module.mentions(None, TRACES):
            return True
    # A small helper may hold the division in an arm of `tf.where`, or make what is assigned into.
    if not _is_within(syntax, SMALL_BODY) or frame.depth > 1:
        return False
    is_selector = module is frame.module and is_small_selector(module, syntax)
    return is_selector or frame.mentions(("where(", "] =", "] +="))


def is_small_selector(module: Module, syntax: _Def) -> bool:
    """Such a helper may apply `tf.where` to a division that its caller made."""
    return _is_within(syntax, SMALL_BODY) and module.mentions(syntax, ("where(",))


def _is_within(syntax: _Def, limit: int) -> bool:
    """A `with` or an `if` may hold a long body in one statement."""
    last = syntax.body[-1]
    return len(syntax.body) <= limit and (last.end_lineno or 0) - last.lineno <= 4 * limit


def _makes_function(syntax: _Def) -> bool:
    returned = getattr(syntax.body[-1], "value", None)
    has_inner = any(isinstance(statement, ast.FunctionDef) for statement in syntax.body)
    return has_inner or isinstance(returned, ast.Lambda)


def _is_informative(value: Value) -> bool:
    if isinstance(value, Tensor):
        whole = (
            value.inputs[0] if value.op in ("reshape", "expand_dims") and value.inputs else value
        )
        is_long = whole.op == "linspace" or any((size or 0) > 1 for size in value.shape or ())
        return value.symbolic or value.kind != "tensor" or is_long
    if isinstance(value, Py):
        return value.op in ("counter", "stepped")
    if isinstance(value, Items):
        return value.op == "while_loop"
    return isinstance(value, (Array, Dataset))
