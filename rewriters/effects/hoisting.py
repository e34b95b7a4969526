"""Moves an expression to where it runs once: into `__init__`, or above its function."""

from __future__ import annotations

import ast
import re

from ...analyzers.model.classes import own_classes
from ...analyzers.model.state import Frame
from ..builder import fill
from ..liveness import is_bound_before
from ..names import body_of, local_names, names_read, occurrences, own_nodes
from ..planning import Decline
from ..syntax import Function
from .draft import Draft


def hoist(draft: Draft, frame: Frame, node: ast.expr, wish: str) -> str:
    """Evaluate `node` once, and use the result in its place. Returns what now holds it."""
    syntax = draft.syntax
    functions = [outer for outer in syntax.ancestors(node) if isinstance(outer, Function)]
    if not functions:
        raise Decline("it is in no function that it could be moved out of")
    holder = syntax.parent(functions[-1])
    is_method = isinstance(holder, ast.ClassDef) and bool(functions[-1].args.args)
    is_method &= not any(ast.unparse(d).endswith("method") for d in _decorators(functions[-1]))
    receiver = functions[-1].args.args[0].arg if is_method else None
    # An inner function's object is made by the function around it, once for each closure.
    top = functions[-1] if is_method or not functions[1:] else _traced_function(frame, functions)
    inside = functions[: functions.index(top) + 1]
    for name in names_read(node):
        is_local = any(name in local_names(function) for function in inside)
        if is_local and name != receiver:
            raise Decline(f"it depends on `{name}`, which belongs to one call")
    statement = syntax.parent(node)
    local = _sole_name(statement, syntax.scope_of(node))
    if receiver and isinstance(holder, ast.ClassDef):
        name = _fresh_attribute(draft, frame, holder, local or wish)
        _add_to_constructor(draft, frame, holder, node, f"{receiver}.{name}")
        use = f"{receiver}.{name}"
    else:
        anchor = syntax.statement_of(top)
        if isinstance(syntax.parent(anchor), ast.ClassDef):
            raise Decline("it is in a static method, which has no object to keep it on")
        for name in names_read(node):
            if not is_bound_before(syntax, name, anchor):
                raise Decline(f"`{name}` is not yet defined where it would be made")
        outer = syntax.scope_of(anchor)
        is_free = (
            local and local not in local_names(outer) and not occurrences(local, body_of(outer))
        )
        use = local if local and is_free else draft.fix.fresh_name(local or wish, anchor)
        draft.fix.insert_before(anchor, f"{use} = {draft.fix.text(node)}")
    if local and isinstance(statement, ast.stmt):
        draft.put(statement, "")
        for mention in occurrences(local, body_of(syntax.scope_of(node))) if use != local else ():
            if isinstance(mention.ctx, ast.Load):
                draft.put(mention, use)
    else:
        draft.put(node, use)
    return use


def snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])", "_", name).lower()


def _decorators(function: Function) -> list[ast.expr]:
    return getattr(function, "decorator_list", [])


def _traced_function(frame: Frame, functions: list[Function]) -> Function:
    traced = [f.syntax for f in frame.stack() if f.first_mode.traced]
    return next((function for function in reversed(functions) if function in traced), functions[-1])


def _sole_name(statement: ast.AST, scope: ast.AST) -> str | None:
    """The local that takes the value, if nothing else is ever put in it."""
    match statement:
        case ast.Assign(targets=[ast.Name(id=name)]) if name in local_names(scope):
            stores = [n for n in occurrences(name, body_of(scope)) if isinstance(n.ctx, ast.Store)]
            is_parameter = any(getattr(n, "arg", "") == name for n in ast.walk(scope.args))  # type: ignore
            return name if len(stores) == 1 and not is_parameter else None
    return None


def _fresh_attribute(draft: Draft, frame: Frame, cls: ast.ClassDef, wish: str) -> str:
    owner = frame.function.owner if frame.function else None
    classes = [base.syntax for base in own_classes(frame.run, owner)] if owner else [cls]
    taken = set(_KERAS_ATTRIBUTES)
    for node in (node for each in classes for node in ast.walk(each)):
        is_own = isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
        taken.add(getattr(node, "attr" if is_own and node.value.id == "self" else "name", ""))  # type: ignore
    while (name := draft.fix.fresh_name(f"self.{wish}", cls).removeprefix("self.")) in taken:
        pass
    return name


_KERAS_ATTRIBUTES = [
    "optimizer",
    "loss",
    "losses",
    "metrics",
    "weights",
    "variables",
    "layers",
    "input",
    "inputs",
    "output",
    "outputs",
    "name",
    "dtype",
    "history",
    "trainable",
    "updates",
    "activation",
]


def _add_to_constructor(
    draft: Draft, frame: Frame, cls: ast.ClassDef, node: ast.expr, attribute: str
) -> None:
    line = f"{attribute} = {draft.fix.text(node)}"
    methods = {n.name: n for n in cls.body if isinstance(n, ast.FunctionDef)}
    constructor = methods.get("__init__")
    stores = frame.module.attribute_stores(cls)
    for part in ast.walk(node):
        if (
            isinstance(part, ast.Attribute)
            and getattr(part.value, "id", "") == attribute.split(".")[0]
        ):
            setters = {method.name for method in stores.get(part.attr, ())}
            if setters != {"__init__"} and part.attr not in frame.module.bindings(cls):
                raise Decline(f"`{ast.unparse(part)}` is not set by `__init__` alone")
    if constructor is None:
        if cls.decorator_list or not attribute.startswith("self."):
            raise Decline("the class has no `__init__` to make it in")
        template = """
            def __init__(self, *args, **kwargs):
                super().__init__(*args, **kwargs)
                {line}
        """
        return draft.fix.insert_before(next(iter(methods.values())), fill(template, line=line))
    returns = any(isinstance(part, ast.Return) for part in own_nodes(constructor.body))
    hidden = set(names_read(node)) & local_names(constructor) - {attribute.split(".")[0]}
    if returns or hidden or not attribute.startswith(f"{constructor.args.args[0].arg}."):
        raise Decline("it cannot simply be made at the end of `__init__`")
    # The constructor may end by tracing or calling the object, so it goes after the last store.
    plain = [s for s in constructor.body if not _calls_own_method(s)]
    draft.fix.insert_after((plain or constructor.body)[-1], line)


def _calls_own_method(statement: ast.stmt) -> bool:
    match statement:
        case ast.Expr(
            value=ast.Call(func=ast.Name(id="self") | ast.Attribute(ast.Name(id="self")))
        ):
            return True
    return False
