"""Runs everything that starts in one file: its script, then each definition on its own."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from functools import partial

from ..library import keras, tracing
from ..results import Lead
from . import calls, classes, graph_code, names, statements
from .events import Call, Finish
from .modes import Mode, Region
from .modules import Module
from .parameters import is_evidently_tensor, presume
from .relevance import Relevance
from .state import Frame, Run
from .values import Class, Function, Instance, Partial, Value, Wrapped, underlying_function
from .words import TRACES

Start = Callable[[], object]


def run_file(
    run: Run, has_faults: Callable[[], bool], after_each: Callable[[], None], everything: bool
) -> None:
    """`after_each` is called whenever one starting point has run to its end, and takes its faults.

    With `everything`, no function is passed over for its wording.
    """
    module, relevance = run.module, Relevance(run, everything)
    if not relevance.touches_tensorflow() or relevance.is_idle_test():
        run.workspace.note_idle(module.path)
        return
    script = Frame(run, names.global_scope(run, module))
    if _builds_tf1_graph(module):
        tracing.enter_session(script, module.tree, "this file is written for TF1", v1_behavior=True)
    statements.execute(script, module.tree.body)
    after_each()
    relevance.includes_everything |= script.mode.traced
    visited: set[object] = set()

    def run_unvisited() -> None:
        for start in _starting_points(script, relevance, visited):
            mark = len(run.journal)
            run.traced_reads.clear()
            run.may_presume, run.has_presumed = not script.mode.traced, False
            start()
            if run.has_presumed and has_faults():
                run.may_presume = False  # Some may be faults in any mode.
                start()
            after_each()
            # Inner functions must run while the names that they close over are still bound.
            run_unvisited()
            run.undo(mark)

    run_unvisited()
    run.emit(Finish(script, module.tree))
    after_each()


def run_lead(run: Run, lead: Lead) -> None:
    module = run.module
    frame = _starting_frame(Frame(run, names.global_scope(run, module)))
    callee = names.lookup_global(run, frame.scope, lead.cls or lead.method)
    reason = f"traces a call that may be dispatched to `{lead.method}`"
    instance = None
    if isinstance(callee, Class):
        instance = classes.imagine(callee, frame)
        callee = classes.bound_member(frame, callee.syntax, instance, callee, lead.method)
        reason = f"traces a call of `{lead.method}` on what may be a `{lead.cls}`"
    function = underlying_function(callee)
    if callee is None or function is None or module.versions.written_for_tf1:
        return
    function.is_veiled |= lead.is_guarded
    place = Call(Frame(run, function.closure), function.syntax, [], {})
    frame.mode = Mode(True, lead.autograph, assumed=lead.assumed, guessed=True)
    frame.region = tracing.trace_region(frame, place, reason)
    if instance and not _derives_from(run, instance.cls, ("tf.Module", "keras.")):
        instance.born = frame.region  # A plain object may as well be made by the trace.
    calls.invoke(callee, _blind_call(frame, callee, module.tree))


def _builds_tf1_graph(module: Module) -> bool:
    """Late releases of TF1 also run code in the style of TF2."""
    if not module.versions.written_for_tf1:
        return False
    is_eager = module.mentions(None, (*TRACES, "GradientTape("))
    return not is_eager or module.mentions(None, ("Session(", "placeholder("))


def _starting_points(script: Frame, relevance: Relevance, visited: set[object]) -> Iterator[Start]:
    run = script.run
    while run.unvisited:
        # Callers go first, so that what they call is not also tried without one.
        batch = sorted(run.unvisited, key=lambda v: (not isinstance(v, Wrapped), _is_private(v)))
        run.unvisited = []
        for value in batch:
            syntax = value.creation.node if isinstance(value, Wrapped) else value.syntax
            # A method of a base class may wrap something else for each heir.
            maker = value.creation.frame.receiver if isinstance(value, Wrapped) else None
            function = underlying_function(value)
            identity = syntax, getattr(function, "syntax", None), getattr(maker, "cls", None)
            if identity in visited or _is_covered(value):
                continue
            visited.add(identity)
            if isinstance(value, Class):
                yield from _class_starts(script, value, relevance)
            elif isinstance(value, Wrapped):
                yield partial(_call_blindly, script, value, syntax)
            elif relevance.includes(value.syntax) or _is_wrapper_of_traced(value):
                yield partial(_call_blindly, script, _as_defined(value), syntax)


def _is_wrapper_of_traced(function: Value) -> bool:
    if not isinstance(function, Function):
        return False
    return function.closure.parent is not None and any(
        map(tracing.is_traced, function.closure.slots.values())
    )


def _is_covered(value: Value) -> bool:
    """An inner or private function is its owner's alone, so the calls seen are all there are."""
    if isinstance(value, Wrapped):
        is_local = value.creation.frame.function is not None
        expects_error = any(region.kind == "try" for region in value.creation.regions())
        return is_local and (expects_error or value.called)
    if not isinstance(value, Function):
        return False
    return value.wrapped or (
        value.called and (value.closure.parent is not None or _is_private(value))
    )


def _is_private(value: Value | None) -> bool:
    return (
        isinstance(value, Function) and value.name.startswith("_") and not value.name.endswith("__")
    )


def _as_defined(function: Function) -> Value:
    """A top-level function with its decorators, unless they hide it from us."""
    decorated = function.closure.slots.get(function.name)
    return decorated if decorated and underlying_function(decorated) is function else function


def _call_blindly(script: Frame, callee: Value, node: ast.AST) -> None:
    """Call with arguments that we know nothing about."""
    calls.invoke(callee, _blind_call(_starting_frame(script, callee), callee, node))


def _blind_call(frame: Frame, callee: Value, node: ast.AST) -> Call:
    call = Call(frame, node, [], {})
    call.partial = True
    if frame.mode.guessed or frame.mode.presumed:
        function, parameters = tracing.open_parameters(frame.run, callee)
        for parameter in parameters:
            if function and is_evidently_tensor(function, parameter):
                call.kwargs[parameter.arg] = presume(frame, function, parameter, promised=True)
    return call


def _starting_frame(script: Frame, callee: Value | None = None) -> Frame:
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


def _class_starts(script: Frame, cls: Class, relevance: Relevance) -> Iterator[Start]:
    run = script.run
    frame = _starting_frame(script)
    instance = classes.imagine(cls, frame)
    traced = keras.traced_methods(run, cls)
    own = [node for node in cls.syntax.body if isinstance(node, ast.FunctionDef)]
    whole = relevance.includes_all_of(cls.syntax)
    chosen = [node for node in own if whole or relevance.includes(node)]

    def construct() -> None:
        mark = len(run.journal)
        classes.initialise(instance, frame)
        del run.journal[mark:]  # Each method starts from the constructed instance.

    if traced or any(node.name == "__init__" for node in chosen):
        yield construct
    for name in traced:
        yield partial(keras.trace_method, _starting_frame(script), instance, name)
    if not traced and _is_library_module(run, cls) and not script.mode.traced:
        yield partial(_trace_module, script, instance)
    for node in cls.syntax.body:
        if isinstance(node, ast.ClassDef):
            run.unvisited.append(Class(node, cls.module, cls.closure, cls.definition))
    inherited = list(_inherited_decorated(run, cls))
    chosen += _inherited_tracers(run, cls) if own else ()
    if not traced and cls.module.mentions(None, TRACES):
        chosen += _inherited_setters(run, cls)
    for node in dict.fromkeys([*own, *inherited, *chosen]):
        if node.name in (*traced, "__init__") or not (
            node in chosen or node in inherited or relevance.may_be_wrapped(node)
        ):
            continue
        member = classes.find_member(run, cls, node.name)
        if isinstance(member, Function) and member.called and _is_private(member):
            continue
        if member and (
            node in chosen or tracing.is_traced(member) or _is_wrapper_of_traced(member)
        ):
            yield partial(_call_method, script, instance, member, node)


def _is_library_module(run: Run, cls: Class) -> bool:
    if not cls.module.is_library or "__call__" not in cls.module.bindings(cls.syntax):
        return False
    return _derives_from(run, cls, ("tf.Module",))


def _derives_from(run: Run, cls: Class, prefixes: tuple[str, ...]) -> bool:
    return any(getattr(base, "name", "").startswith(prefixes) for base in classes.lineage(run, cls))


def _trace_module(script: Frame, instance: Instance) -> None:
    frame, cls = _starting_frame(script), instance.cls
    method = classes.bound_member(frame, cls.syntax, instance, cls, "__call__")
    node = cls.module.bindings(cls.syntax)["__call__"][-1]
    if method and underlying_function(method):
        graph_code.presume_module_call(frame, node)
        calls.invoke(method, _blind_call(frame, method, node))


def _inherited_setters(run: Run, cls: Class) -> Iterator[ast.FunctionDef]:
    """They may change what a traced method of `cls` has read."""
    for base in classes.own_classes(run, cls)[1:]:
        stores = base.module.attribute_stores(base.syntax).values()
        yield from dict.fromkeys(method for methods in stores for method in methods)


def _inherited_tracers(run: Run, cls: Class) -> Iterator[ast.FunctionDef]:
    """A method of a base class may wrap, in `tf.function`, methods that `cls` overrides."""
    for base in classes.own_classes(run, cls)[1:]:
        for node in base.syntax.body if base.module.mentions(None, TRACES) else ():
            if isinstance(node, ast.FunctionDef) and base.module.mentions(node, TRACES):
                yield node


def _inherited_decorated(run: Run, cls: Class) -> Iterator[ast.FunctionDef]:
    """A traced method of a base class may call methods that `cls` overrides."""
    for base in classes.own_classes(run, cls)[1:]:
        for node in base.syntax.body if base.module.mentions(None, TRACES) else ():
            if isinstance(node, ast.FunctionDef) and any(map(_is_special, node.decorator_list)):
                yield node


def _is_special(decorator: ast.expr) -> bool:
    name = getattr(decorator, "id", None) or getattr(decorator, "attr", None)
    return name not in ("property", "setter", "staticmethod", "classmethod", "abstractmethod")


def _is_inner(function: Function) -> bool:
    return function.owner is None or function.closure is not function.owner.closure


def _call_method(script: Frame, instance: Instance, member: Value, node: ast.FunctionDef) -> None:
    wrapper = member.wrapper if isinstance(member, Wrapped) else ""
    receivers = {"staticmethod": [], "classmethod": [instance.cls]}.get(wrapper, [instance])
    function = underlying_function(member)
    if function is not None and function.syntax is not node and _is_inner(function):
        # A decorator's wrapper may call the method in a way that we cannot follow.
        seen = len(script.run.entered)
        _call_blindly(script, Partial(member, receivers, {}), node)
        if any(frame.syntax is node for frame in script.run.entered[seen:]):
            return
        with script.run.out_of_order():
            member = classes.make_method(script, instance.cls, node)
    _call_blindly(script, Partial(member, receivers, {}), node)
