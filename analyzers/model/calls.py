"""Defining and calling functions."""

from __future__ import annotations

import ast
import os
from collections.abc import Sequence
from types import NoneType

from ..library import dispatch, tensors, wrappers
from ..library.spellings import external
from . import (
    attributes,
    branches,
    classes,
    expressions,
    graph_code,
    leads,
    names,
    repeats,
    statements,
)
from .events import Call, Recursion
from .following import is_worth_following
from .merging import blur, forget_length, join_all, present
from .modes import Mode, Region, entered_since
from .state import Frame, Return, Scope
from .syntax import is_docstring, positional_parameters, words_in
from .values import (
    NONE,
    PLAIN_TYPES,
    Choice,
    Class,
    Dict,
    External,
    Function,
    FunctionNode,
    Instance,
    Items,
    Object,
    Partial,
    Py,
    Unknown,
    Value,
    Wrapped,
    is_none,
)

_ONLY_CHECKS = frozenset({"check", "typechecked", "register", "deprecated", "doc"})
"""A decorator with one of these words in its name lets every call through."""
_UNSEEN = frozenset({NoneType, Unknown, Object})
_CALLBACKS = frozenset({Function, Partial, External})
_CALLABLES = frozenset({Function, Partial, Wrapped, Class})


def make_function(frame: Frame, node: FunctionNode) -> Function:
    arguments = node.args
    defaults = {}
    if arguments.defaults or arguments.kw_defaults:
        with_default = positional_parameters(arguments)[::-1][: len(arguments.defaults)]
        pairs = zip(
            [*with_default[::-1], *arguments.kwonlyargs],
            [*arguments.defaults, *arguments.kw_defaults],
            strict=True,
        )
        defaults = {p.arg: expressions.evaluate(frame, default) for p, default in pairs if default}
    definition = frame.definition
    if frame.function is None and not isinstance(node, ast.Lambda):
        definition = node.name
    function = Function(
        node, frame.module, frame.scope, defaults, definition, frame.region, frame.mode.autograph
    )
    function.node, function.frame = node, frame
    function.owner = frame.function.owner if frame.function else None
    frame.run.defined(function, frame.module)
    return function


def decorate(
    frame: Frame, node: ast.FunctionDef | ast.AsyncFunctionDef, function: Function
) -> Value:
    """Apply the decorators. One that we cannot see into is taken to leave the function as it is."""
    value: Value = function
    for decorator in reversed(node.decorator_list):
        wrapper = expressions.evaluate(frame, decorator)
        call = Call(frame, decorator, [value], {})
        named = frame.value(getattr(decorator, "func", decorator))
        if frame.run.tracing_decorators and _is_declared_to_trace(frame, named):
            wrapper = external("tensorflow.function")
        result = invoke(wrapper, call)
        if isinstance(result, (Function, Partial, Wrapped, Instance)):
            value = result
        elif not isinstance(wrapper, (External, Object)) and not (
            wrapper.call and wrapper.call.callee
        ):
            function.is_veiled |= not _ONLY_CHECKS.intersection(words_in(_name_of(decorator)))
    return value


def _name_of(decorator: ast.expr) -> str:
    named = getattr(decorator, "func", decorator)
    return getattr(named, "attr", None) or getattr(named, "id", "")


def _is_declared_to_trace(frame: Frame, value: Value) -> bool:
    """Whether the settings name this callable as one that traces as `tf.function` does."""
    declared = frame.run.tracing_decorators
    if isinstance(value, External):
        return value.path in declared
    if isinstance(value, Function):
        stem = value.module.path.removesuffix(".py").removesuffix(f"{os.sep}__init__")
        dotted = f"{stem.replace(os.sep, '.')}.{value.name}"
        return any(dotted.endswith(f".{name}") for name in declared)
    return False


def evaluate_call(frame: Frame, node: ast.Call) -> Value:
    func = node.func
    receiver = callee = None
    if type(func) is ast.Attribute:
        receiver = expressions.evaluate(frame, func.value)
        if receiver.op == "either":
            receiver = present(receiver)
        if find := attributes.METHOD_FINDERS.get(type(receiver)):
            callee = find(frame, func, receiver, func.attr)
        if callee is not None:
            frame.values[func] = callee
    else:
        callee = expressions.evaluate(frame, func)
    args, rest = expressions.evaluate_all(frame, node.args) if node.args else ([], None)
    call = Call(frame, node, args, {})
    if rest is not None:
        call.partial = True
    for keyword in node.keywords:
        value = expressions.evaluate(frame, keyword.value)
        if keyword.arg is not None:
            call.kwargs[keyword.arg] = value
        elif isinstance(value, Dict) and value.complete:
            call.kwargs.update(value.slots)
        else:
            call.partial = True
    if frame.mode.traced and type(callee) in _UNSEEN:
        leads.note_unknown_callee(call, func, type(receiver) is Unknown)
    if callee is None:
        call.receiver = receiver
        return dispatch.call_method(call, getattr(func, "attr", ""))
    if frame.run.tracing_decorators and _is_declared_to_trace(frame, callee):
        callee = external("tensorflow.function")
    return invoke(callee, call)


def invoke(callee: Value, call: Call) -> Value:
    """Call `callee` in the present mode and region of `call.frame`."""
    if type(callee) is External:
        call.callee = callee
        return dispatch.run_model(call, callee.name)
    if type(callee) is Function:
        return _call_function(callee, call)
    if type(callee) is Unknown:
        if callee.op == "either" and (narrowed := present(callee)) is not callee:
            return invoke(narrowed, call)
        if callee.op == "attribute" and call.mode.traced:
            leads.note_unknown_callee(call, callee.node, of_unknown=True)
        if _is_forward_pass(callee, call):
            outputs = unknown_result(call, callee).inputs
            return tensors.any_tensors(call.frame, call.node, "call", outputs)
        return unknown_result(call, callee)
    if isinstance(callee, Partial):
        bound = call.passing([*callee.args, *call.args], callee.kwargs | call.kwargs)
        bound.partial = call.partial or callee.partial
        return invoke(callee.target, bound)
    if isinstance(callee, Wrapped):
        return wrappers.call_wrapped(callee, call)
    if isinstance(callee, Class):
        return classes.instantiate(callee, call)
    if isinstance(callee, Instance):
        return classes.call_instance(callee, call)
    if isinstance(callee, Object):
        call.receiver = callee
        return dispatch.call_method(call, "__call__")
    if isinstance(callee, Choice):
        return join_all([invoke(option, call) for option in callee.options])
    return unknown_result(call, callee)


def _is_forward_pass(callee: Value, call: Call) -> bool:
    """What a trace calls directly under a tape, of what it was given, is a model or a loss."""
    is_taped = call.region is not None and call.region.kind == "tape"
    return is_taped and call.mode.in_function and callee.op == "parameter"


def invoke_within(callee: Value, call: Call, region: Region | None, mode: Mode) -> Value:
    with call.frame.within(region, mode):
        call.region, call.mode = region, mode
        return invoke(callee, call)


def unknown_result(call: Call, callee: Value | None = None) -> Value:
    """The result of a call that we do not follow, which may change the containers it is given."""
    inputs = [*call.args, *call.kwargs.values()]
    for value in inputs:
        if type(value) is Items and value.kind == "list" and not value.items:
            forget_length(value)
            value.element = Unknown()
        elif type(value) is Dict:
            value.complete = False
    if callee is not None:
        inputs.append(callee)
    return Unknown().made_by("call", inputs, call.frame, call.node)


def _call_function(function: Function, call: Call) -> Value:
    caller = call.frame
    if not caller.mode.traced and not caller.run.muted:
        graph_code.note_eager_call(caller, function)
    elif function.owner is not None:
        leads.note_overriders(function, call)
    if not is_worth_following(function, call):
        return unknown_result(call)
    is_inner = function.closure.parent is not None
    function.called |= is_inner or (caller.mode.traced and not caller.run.muted)
    for frame in caller.stack():
        if frame.function is not None and frame.function.syntax is function.syntax:
            if any(type(v) in _CALLBACKS for v in (*call.args, *call.kwargs.values())):
                continue  # A helper such as `maybe_apply(f, x)`, used again inside `f`.
            if frame.function is function or frame.depth + 4 < caller.depth:
                crossed = entered_since(frame.entered, caller.region)
                caller.run.emit(Recursion(caller, call.node, function, crossed))
                return unknown_result(call)
    earlier = repeats.like_calls(function, call)
    if repeats.is_enough(function, caller, earlier):
        unknown_result(call)
        return blur(join_all((frame.result for frame in earlier), 1))
    frame = run_function(function, call)
    if type(frame.result) not in _CALLABLES:  # No other call stands for these.
        earlier.append(frame)
    return frame.result


def run_function(function: Function, call: Call) -> Frame:
    caller, syntax = call.frame, function.syntax
    scope = Scope(function.closure, caller.region, function.module)
    frame = Frame(caller.run, scope, function, caller, call.node)
    frame.run.entered.append(frame)
    if function.converted not in (False, frame.mode.autograph) and frame.mode.traced:
        frame.mode = frame.mode._replace(autograph=function.converted)
    frame.first_mode = frame.mode
    mark = len(frame.run.journal)
    _bind(frame, function, call)
    if isinstance(syntax, ast.Lambda):
        value = expressions.evaluate(frame, syntax.body)
        frame.returns.append(Return(value, syntax.body, frame.region))
    elif statements.execute(frame, syntax.body):
        is_stub = function.owner and all(
            type(s) is ast.Pass or is_docstring(s) for s in syntax.body
        )
        frame.returns.append(Return(Unknown() if is_stub else NONE, syntax, frame.region))
    frame.run.keep(scope.slots, mark)
    frame.result = branches.merge_returns(frame)
    if frame.suspends:
        frame.result = Object("generator", call, caller.region)
    elif isinstance(syntax, ast.AsyncFunctionDef):
        frame.result = Unknown()
    return frame


def _bind(frame: Frame, function: Function, call: Call) -> None:
    arguments = function.syntax.args
    positional = positional_parameters(arguments)
    slots, args = frame.scope.slots, call.args
    keywords = dict(call.kwargs)
    for position, parameter in enumerate([*positional, *arguments.kwonlyargs]):
        name = parameter.arg
        if position < len(args) and position < len(positional):
            value = args[position]
        else:
            value = keywords.pop(name, None)
            if value is None and name in function.defaults:
                default = function.defaults[name]
                value = _overridable(default) if call.partial else default
        if parameter.annotation and call.frame.is_imagined and type(value) in (Unknown, NoneType):
            value = _as_declared(frame, function, parameter) or value
        if value is None or type(value) is Unknown:
            value = Unknown().made_by("parameter", (value,) if value else (), frame, parameter)
        slots[name] = frame.values[parameter] = value
    if arguments.vararg:
        extra: Sequence[Value] = args[len(positional) :]
        rest = Items("tuple", list(extra), frame.region)
        if call.partial:
            rest.items, rest.element = None, Unknown()
        slots[arguments.vararg.arg] = rest
    if arguments.kwarg:
        slots[arguments.kwarg.arg] = Dict(keywords, frame.region, complete=not call.partial)


def _as_declared(frame: Frame, function: Function, parameter: ast.arg) -> Value | None:
    """What an annotation promises of the callers that we cannot see, if it is of a plain sort."""
    annotation = parameter.annotation
    name = getattr(annotation.value if type(annotation) is ast.Subscript else annotation, "id", "")
    if not name or is_none(function.defaults.get(parameter.arg)):
        return None
    if name in ("List", "list"):
        # All that we take from this is that it is no tensor.
        return Object("declared.list", Call(frame, parameter, [], {}), frame.region)
    if name in PLAIN_TYPES:
        return Py(name).made_by("declared", (), frame, parameter)
    # A class from elsewhere is often an interface, whose own methods are not what runs.
    binders = function.module.binders(name)
    if not binders or not isinstance(binders[-1], ast.ClassDef):
        return None
    cls = names.lookup_global(frame.run, names.global_scope(frame.run, function.module), name)
    return classes.imagine(cls, frame.caller or frame) if isinstance(cls, Class) else None


def _overridable(default: Value) -> Value:
    """A parameter that callers we cannot see may have set: its default shows only its sort."""
    return blur(default) if isinstance(default, Py) else Unknown()
