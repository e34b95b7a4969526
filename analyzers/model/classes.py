"""Classes of the project: their bases, members and instances."""

from __future__ import annotations

import ast

from ..library import keras
from . import calls, expressions, leads, names
from .events import Call, Construct
from .merging import blur
from .state import Frame, Run, Scope
from .syntax import names_in
from .values import (
    PLAIN_TYPES,
    Class,
    Dict,
    External,
    Function,
    Instance,
    Items,
    Object,
    Partial,
    Py,
    Tensor,
    Unknown,
    Value,
    Wrapped,
    is_none,
    underlying_function,
)


def make_class(frame: Frame, node: ast.ClassDef) -> Class:
    cls = Class(node, frame.module, frame.scope, frame.definition if frame.function else "")
    frame.run.defined(cls, frame.module)
    return cls


def _body_frame(run: Run, cls: Class) -> Frame:
    return Frame(run, Scope(cls.closure, None, cls.module))


def lineage(run: Run, cls: Class) -> list[Value]:
    """`cls` and its bases, in the order in which attributes are looked up."""
    if cls.lineage is None:
        cls.own_lineage = [cls]
        cls.lineage = [cls]  # Stops a class that seems to derive from itself.
        frame = _body_frame(run, cls)
        with run.out_of_order():
            bases = [expressions.evaluate(frame, base) for base in cls.syntax.bases]
        order = [a for b in bases for a in (lineage(run, b) if isinstance(b, Class) else [b])]
        # A shared ancestor comes after all its heirs, which is C3 for any usual hierarchy.
        cls.lineage = [cls, *reversed(dict.fromkeys(reversed(order)))]
        cls.own_lineage = [base for base in cls.lineage if type(base) is Class]
    return cls.lineage


def own_classes(run: Run, cls: Class) -> list[Class]:
    if cls.lineage is None:
        lineage(run, cls)
    return cls.own_lineage


def own_member(run: Run, cls: Class, name: str) -> Value | None:
    """What the body of `cls` itself binds to `name`."""
    if name not in cls.members:
        bindings = cls.module.bindings(cls.syntax)
        if name not in bindings:
            return None
        cls.members[name] = Unknown()
        frame = _body_frame(run, cls)
        with run.out_of_order():
            cls.members[name] = _run_member(frame, cls, bindings, name)
    return cls.members[name]


def _run_member(frame: Frame, cls: Class, bindings: dict[str, list[ast.AST]], name: str) -> Value:
    # The first definition of a property is its getter.
    node = bindings[name][0 if _is_accessor(bindings[name][-1]) else -1]
    if isinstance(node, (ast.FunctionDef, ast.AsyncFunctionDef)):
        return calls.decorate(frame, node, make_method(frame, cls, node))
    for other in names_in(node) - {name}:
        if value := own_member(frame.run, cls, other):
            frame.scope.slots[other] = value
    return names.run_binders(frame, bindings[name], name)


def _is_accessor(node: ast.AST) -> bool:
    decorators = getattr(node, "decorator_list", ())
    return any(getattr(decorator, "attr", "") in ("setter", "deleter") for decorator in decorators)


def has_setter(run: Run, cls: Class, name: str) -> bool:
    """Whether assigning to this attribute runs code, and may store nothing."""
    for base in own_classes(run, cls):
        members = base.module.bindings(base.syntax)
        if name in members and any(map(_is_accessor, members[name])):
            return True
    return False


def make_method(frame: Frame, cls: Class, node: ast.FunctionDef | ast.AsyncFunctionDef) -> Function:
    method = calls.make_function(frame, node)
    method.owner, method.closure = cls, cls.closure
    method.definition = cls.definition or f"{cls.syntax.name}.{node.name}"
    return method


def find_member(run: Run, cls: Class, name: str, after: Class | None = None) -> Value | None:
    classes = own_classes(run, cls)
    if after is not None:
        classes = classes[classes.index(after) + 1 :] if after in classes else []
    for base in classes:
        if member := base.members.get(name) or own_member(run, base, name):
            return member
    return None


def bound_member(
    frame: Frame,
    node: ast.AST,
    instance: Instance | None,
    cls: Class,
    name: str,
    after: Class | None = None,
) -> Value | None:
    """A member of `cls` as it is seen through `instance`, or through the class."""
    member = find_member(frame.run, cls, name, after)
    if isinstance(member, Wrapped):
        if member.wrapper == "staticmethod":
            return member.target
        if member.wrapper == "classmethod":
            return Partial(member.target, [cls], {})
        if member.wrapper == "property" and instance is not None:
            return calls.invoke(member, Call(frame, node, [instance], {}))
    if instance is not None and isinstance(member, (Function, Wrapped)):
        return Partial(member, [instance], {})
    if isinstance(member, Py) and instance is not None:
        return blur(member)  # A default that instances or subclasses replace.
    return member


def instantiate(cls: Class, call: Call) -> Value:
    frame, run = call.frame, call.frame.run
    fields = _record_fields(run, cls)
    if fields is not None:
        return make_record(fields, call)
    if find_member(run, cls, "__new__") is not None:
        return calls.unknown_result(call)
    instance = Instance(cls, call, frame.region)
    instance.node, instance.frame = call.node, frame
    run.instances.append(instance)
    # Most instances are never looked into, so construction waits unless it may itself be a fault.
    given = [*call.args, *call.kwargs.values()]
    in_trace = frame.mode.in_function
    if in_trace or any(isinstance(v, (Function, Wrapped)) for v in given):
        initialise(instance, frame)
    if in_trace:
        run.emit(Construct(frame, call.node, instance))
    return instance


def imagine(cls: Class, frame: Frame) -> Instance:
    """An instance that callers we cannot see have made."""
    creation = Call(frame, cls.syntax, [], {})
    creation.partial = True
    return Instance(cls, creation, frame.region, is_imagined=True)


def _record_fields(run: Run, cls: Class) -> tuple[str, ...] | None:
    if any(isinstance(b, External) and b.name == "typing.NamedTuple" for b in lineage(run, cls)):
        return tuple(_declared_fields(cls))
    return None


def _declared_fields(cls: Class) -> dict[str, str]:
    """Each with its annotation, if that is a plain name."""
    return {
        node.target.id: getattr(node.annotation, "id", "")
        for node in cls.syntax.body
        if isinstance(node, ast.AnnAssign) and isinstance(node.target, ast.Name)
    }


def make_record(fields: tuple[str, ...], call: Call) -> Value:
    items = [call.arg(position, name) or Unknown() for position, name in enumerate(fields)]
    record = Items("tuple", items, call.frame.region, fields=fields)
    record.node, record.frame = call.node, call.frame
    return record


def may_store(run: Run, cls: Class, name: str) -> bool:
    """Whether constructing an instance may set this attribute."""
    return any(
        base.syntax.decorator_list or name in base.module.attribute_stores(base.syntax)
        for base in own_classes(run, cls)
    )


def construct(run: Run, instance: Instance) -> None:
    """Run a construction that has waited until now."""
    if not instance.constructed:
        creation = instance.creation
        with run.out_of_order(), creation.frame.within(creation.region, creation.mode):
            initialise(instance, creation.frame)


def initialise(instance: Instance, frame: Frame) -> None:
    run, creation = frame.run, instance.creation
    instance.constructed = True
    started = len(run.entered)
    initialiser = find_member(run, instance.cls, "__init__")
    if initialiser is not None:
        calls.invoke(Partial(initialiser, [instance], {}), creation)
    else:
        _fill_fields(instance, frame)
    keras.build(instance, frame)
    instance.initial = dict(instance.slots)
    _forget_what_changes(run, instance, run.entered[started:])


def _fill_fields(instance: Instance, frame: Frame) -> None:
    """Do what the `__init__` of a dataclass does."""
    classes = own_classes(frame.run, instance.cls)
    creation = instance.creation
    if instance.cls.syntax.decorator_list:
        fields = {n: kind for cls in reversed(classes) for n, kind in _declared_fields(cls).items()}
        for position, name in enumerate(fields):
            default = find_member(frame.run, instance.cls, name)
            is_optional = is_none(default)
            if isinstance(default, Object) and default.name == "dataclasses.field":
                factory = default.creation.kwargs.get("default_factory")
                default = calls.invoke(factory, creation.passing([])) if factory else None
            elif default is not None and (creation.partial or not isinstance(default, Py)):
                default = blur(default) if isinstance(default, Py) else None
            if creation.partial and fields[name] in PLAIN_TYPES and not is_optional:
                default = Py(fields[name]).made_by("declared", (), frame, creation.node)
            instance.slots[name] = creation.arg(position, name) or default or Unknown()
    if after_init := find_member(frame.run, instance.cls, "__post_init__"):
        calls.invoke(after_init, creation.passing([instance]))


def _forget_what_changes(run: Run, instance: Instance, constructing: list[Frame]) -> None:
    """An attribute that other methods assign may hold anything of its sort when it is read."""
    ran = {frame.syntax for frame in constructing}
    for cls in own_classes(run, instance.cls):
        for name, methods in cls.module.attribute_stores(cls.syntax).items():
            value = instance.slots.get(name)
            rewritten = any(m not in ran or m.name not in ("__init__", "build") for m in methods)
            if rewritten and isinstance(value, (Py, Tensor)):
                instance.slots[name] = blur(value)
    for value in instance.slots.values():
        if isinstance(value, Dict) and not value.slots:
            value.complete = False
        elif isinstance(value, Items) and value.kind != "tuple" and value.items == []:
            value.items, value.element = None, Unknown()


def call_instance(instance: Instance, call: Call) -> Value:
    frame = call.frame
    method = find_member(frame.run, instance.cls, "__call__")
    if underlying_function(method) is not None and method is not None:
        return calls.invoke(Partial(method, [instance], {}), call)
    if not keras.role_of(frame.run, instance.cls):
        leads.note_unknown_callee(call, getattr(call.node, "func", None), of_unknown=False)
    return keras.call_instance(instance, call)
