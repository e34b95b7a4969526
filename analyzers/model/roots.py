"""Runs everything that starts in one file: its script, then each definition on its own."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator
from functools import partial

from ..library import keras, tracing
from . import classes, names, statements
from .blind import call_blindly, starting_frame
from .events import Finish
from .guesses import is_library_module, trace_module
from .modules import Module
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
                yield partial(call_blindly, script, value, syntax)
            elif relevance.includes(value.syntax) or _is_wrapper_of_traced(value):
                yield partial(call_blindly, script, _as_defined(value), syntax)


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


def _class_starts(script: Frame, cls: Class, relevance: Relevance) -> Iterator[Start]:
    run = script.run
    frame = starting_frame(script)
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
        yield partial(keras.trace_method, starting_frame(script), instance, name)
    if not traced and is_library_module(run, cls) and not script.mode.traced:
        yield partial(trace_module, script, instance)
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
        call_blindly(script, Partial(member, receivers, {}), node)
        if any(frame.syntax is node for frame in script.run.entered[seen:]):
            return
        with script.run.out_of_order():
            member = classes.make_method(script, instance.cls, node)
    call_blindly(script, Partial(member, receivers, {}), node)
