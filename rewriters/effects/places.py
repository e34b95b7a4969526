"""Every mention, in the whole project, of one attribute, global, closure variable or dict item."""

from __future__ import annotations

import ast
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ...analyzers.model.classes import lineage, own_classes
from ...analyzers.model.modules import Module
from ...analyzers.model.state import Frame, Scope
from ...analyzers.model.values import Class, Dict, External, Instance, Value
from ..names import body_of, local_names, occurrences, parameters
from ..planning import Decline
from ..syntax import syntax_of
from .draft import Draft, last_name, quoted


class Mention(NamedTuple):
    module: Module
    node: ast.expr

    @property
    def parent(self) -> ast.AST:
        return self.module.parents[self.node]

    @property
    def is_store(self) -> bool:
        return not isinstance(getattr(self.node, "ctx", None), ast.Load)

    @property
    def scope(self) -> ast.AST:
        return syntax_of(self.module).scope_of(self.node)


class Place(NamedTuple):
    initial: Mention
    """The expression that gives it its first value."""
    mentions: list[Mention]
    """All the others."""
    is_saved: bool = False
    """Its owner is a `tf.Module` or the like, whose Variables go into checkpoints."""
    declare_before: ast.stmt | None = None
    """Set if `initial` is stored by a method that runs again later: where to make the Variable."""


def find_place(draft: Draft, frame: Frame, owner: Value | Scope, key: object) -> Place:
    if isinstance(owner, Instance) and isinstance(key, str):
        return _attribute(draft, frame, owner, key)
    if isinstance(owner, Scope) and isinstance(key, str):
        return _variable(frame, owner, key)
    if isinstance(owner, Dict) and isinstance(key, str):
        return _item(draft, frame, owner, key)
    raise Decline("it is not kept in an attribute, a variable or under a fixed key")


def modules_with(frame: Frame, pattern: str) -> Iterator[Module]:
    """The project's files whose text matches. A pattern that starts with plain text is fastest."""
    workspace = frame.run.workspace
    for path in workspace.search(pattern):
        module = frame.module if path == frame.module.path else workspace.module(path)
        if isinstance(module, Module):
            yield module


def check_devices(draft: Draft, frame: Frame) -> None:
    """Making a Variable starts the runtime, and settles where the Variable lives."""
    set_up = r"distribute\.\w*Strategy", r"set_(memory_growth|visible_devices|\w+_configuration)"
    if any(any(modules_with(frame, pattern)) for pattern in set_up):
        draft.doubt("it must be made after devices are set up, and in any strategy's scope")


def _attribute(draft: Draft, frame: Frame, owner: Instance, name: str) -> Place:
    classes = own_classes(frame.run, owner.cls)
    if any(name in cls.module.bindings(cls.syntax) for cls in classes):
        raise Decline(f"`{name}` is declared on the class, so its instances would share a Variable")
    if name not in owner.initial and not any(_may_start(cls, name) for cls in classes):
        raise _never_started(name)  # Before the costly search of the project.
    # The other heirs of a base class share the attribute only if that class uses it.
    users = [c for c in classes if c is owner.cls or name in map(last_name, ast.walk(c.syntax))]
    family = _with_heirs(frame, {cls.syntax.name for cls in users})
    family |= {cls.syntax.name for cls in classes}
    own: list[Mention] = []
    unsure: list[Mention] = []
    has_namesake = False
    for module in modules_with(frame, rf"""{name}\b(?<=[.'"]{name})"""):
        for node in ast.walk(module.tree):
            match node:
                case ast.Attribute(attr=attr) if attr == name:
                    holder = _class_of_receiver(frame, module, node.value)
                    if holder is None:
                        unsure.append(Mention(module, node))
                    elif holder in family:
                        own.append(Mention(module, node))
                    else:
                        has_namesake = True
                case ast.Call(func=ast.Name(id=called), args=[_, ast.Constant(value=key), *_]):
                    if key == name and called in ("getattr", "setattr", "hasattr"):
                        raise Decline(f"`{name}` is also reached by `{called}`")
    for mention in unsure:
        knows_class = any(cls in mention.module.source.text for cls in family)
        if mention.is_store and has_namesake and knows_class:
            raise Decline(f"{quoted(mention.node)} is set too, and may or may not be the same")
        if knows_class or not has_namesake:
            draft.doubt(
                f"{quoted(mention.node)} on line {mention.node.lineno} is taken to be it too"
            )
            own += [mention] if mention.is_store or not has_namesake else []
    made = [m for m in own if m.is_store and getattr(m.scope, "name", "") in ("__init__", "build")]
    ancestors = lineage(frame.run, owner.cls)
    is_saved = any(isinstance(base, External) and base.name != "object" for base in ancestors)
    if not made:
        return _started_by_reset(own, name)._replace(is_saved=is_saved)
    initial = _first_value(made, name, "`__init__` or `build`")
    return Place(initial, [mention for mention in own if mention is not made[0]], is_saved)


def _started_by_reset(mentions: list[Mention], name: str) -> Place:
    """`__init__` calls a method such as `reset`, which stores the first value."""
    for store in (mention for mention in mentions if mention.is_store):
        method = store.scope
        siblings = getattr(store.module.parents.get(method), "body", [])
        constructor = next((n for n in siblings if getattr(n, "name", "") == "__init__"), None)
        for statement in constructor.body if constructor else ():
            if (
                isinstance(method, ast.FunctionDef)
                and ast.unparse(statement) == f"self.{method.name}()"
            ):
                initial = _first_value([store], name, f"`{method.name}`")
                stored = {
                    n.attr
                    for n in ast.walk(method)
                    if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)
                }
                own = (stored | local_names(method)) - {"self"}
                if own.isdisjoint(map(last_name, ast.walk(initial.node))):
                    return Place(initial, mentions, declare_before=statement)
    raise _never_started(name)


def _may_start(cls: Class, name: str) -> bool:
    methods = cls.module.attribute_stores(cls.syntax).get(name, ())
    return any(method.name in ("__init__", "build") for method in methods)


def _never_started(name: str) -> Decline:
    return Decline(f"`{name}` does not get its first value in `__init__` or `build`")


def _with_heirs(frame: Frame, names: set[str]) -> set[str]:
    """By name, these classes and those that derive from them."""
    modules = modules_with(frame, rf"class \w+\([^)]*\b({'|'.join(sorted(names))})\b")
    classes = [n for m in modules for n in ast.walk(m.tree) if isinstance(n, ast.ClassDef)]
    heirs = {c.name for c in classes if names & {last_name(base) for base in c.bases}}
    return names if heirs <= names else _with_heirs(frame, names | heirs)


def _class_of_receiver(frame: Frame, module: Module, receiver: ast.expr) -> str | None:
    """The name of its class, as far as its own file shows; "" for a module or library."""
    syntax, text = syntax_of(module), ast.unparse(receiver)
    for outer in syntax.ancestors(receiver):
        holder = module.parents.get(outer)
        is_method = isinstance(outer, ast.FunctionDef) and parameters(outer)[:1] == [text]
        if is_method and isinstance(holder, ast.ClassDef):
            return holder.name
    made = set()
    for node in ast.walk(module.tree):
        match node:
            case ast.Assign(targets=[target], value=value) if type(target) is type(receiver):
                if last_name(target) == last_name(receiver) and ast.unparse(target) == text:
                    made.add(last_name(value.func) if isinstance(value, ast.Call) else None)
            case ast.arg(arg=name, annotation=annotation) if name == text:
                made.add(last_name(annotation) if annotation else None)
            case ast.Import(names=names) if any(text == (n.asname or n.name) for n in names):
                return ""
    if isinstance(receiver, ast.Call):
        made = {last_name(receiver.func)}
    name = made.pop() if len(made) == 1 else None
    return name if name and name.lstrip("_")[:1].isupper() else None


def _first_value(stores: list[Mention], name: str, where: str) -> Mention:
    """The value of the one plain assignment that starts a place off."""
    if not stores or len({store.scope for store in stores}) > 1:
        raise Decline(f"`{name}` does not get its first value in one place, in {where}")
    stores.sort(key=lambda store: store.node.lineno)
    module, target = stores[0]
    statement = module.parents[target]
    is_plain = isinstance(statement, ast.Assign) and len(statement.targets) == 1
    value = getattr(statement, "value", None) if is_plain or hasattr(statement, "simple") else None
    if isinstance(statement, ast.Tuple):
        match assignment := module.parents[statement]:
            case ast.Assign(targets=[_], value=ast.Tuple(elts=values)):
                if len(values) == len(statement.elts):
                    value, statement = values[statement.elts.index(target)], assignment
    if value is None or module.parents[statement] is not stores[0].scope:
        raise Decline(f"`{name}` does not get its first value by a plain assignment, in {where}")
    return Mention(module, value)


def _variable(frame: Frame, scope: Scope, name: str) -> Place:
    module = scope.module
    holder: ast.AST = module.tree
    if scope.parent is not None:
        holder = next(f.syntax for f in frame.run.entered if f.scope is scope)
    if scope.born is not None and scope.born.in_graph:
        raise Decline(f"`{name}` starts inside the trace, where no Variable can be made")
    mentions = [Mention(module, node) for node in occurrences(name, body_of(holder))]
    stores = [mention for mention in mentions if mention.is_store and mention.scope is holder]
    initial = _first_value(stores, name, "the scope that owns it")
    if scope.parent is None:
        mentions += _in_other_files(frame, module, name)
    return Place(initial, [mention for mention in mentions if mention is not stores[0]])


def _in_other_files(frame: Frame, module: Module, name: str) -> Iterator[Mention]:
    path = Path(module.path)
    stem = path.parent.name if path.stem == "__init__" else path.stem
    for other in modules_with(frame, rf"{name}\b(?<!\w{name})"):
        nodes = list(ast.walk(other.tree)) if other is not module else []
        aliases = {stem}
        for node in nodes:
            if isinstance(node, ast.alias) and node.name.rpartition(".")[2] == stem:
                aliases.add(node.asname or stem)
            elif isinstance(node, ast.alias) and node.name in (name, "*"):
                source = getattr(other.parents[node], "module", None) or ""
                if source.rpartition(".")[2] == stem:
                    raise Decline(f"another file imports `{name}`, and has a copy of its own")
        for node in nodes:
            is_named = isinstance(node, ast.Attribute) and node.attr == name
            if is_named and isinstance(node, ast.Attribute) and last_name(node.value) in aliases:
                yield Mention(other, node)


def _item(draft: Draft, frame: Frame, owner: Dict, key: str) -> Place:
    display, maker = owner.node, owner.frame
    if not isinstance(display, ast.Dict) or maker is None or key not in owner.slots:
        raise Decline(f'"{key}" does not get its first value where the dict is made')
    match maker.module.parents[display]:
        case ast.Assign(targets=[ast.Name(id=name)]):
            whole = _variable(frame, maker.scope, name)
        case ast.Assign(targets=[ast.Attribute(attr=name, value=receiver)]):
            whole = find_place(draft, frame, maker.value(receiver), name)
        case _:
            raise Decline("the dict has no name of its own")
    mentions = []
    for module, node in whole.mentions:
        match item := module.parents[node]:
            case ast.Subscript(slice=ast.Constant(value=written), value=base) if base is node:
                mentions += [Mention(module, item)] * (written == key)
            case _ if Mention(module, node).is_store or isinstance(item, ast.Subscript):
                raise Decline(f"line {node.lineno} may replace the item")
            case ast.Attribute(attr="update" | "clear" | "pop" | "setdefault"):
                raise Decline(f"line {node.lineno} may replace the item")
            case _:
                draft.doubt(f"line {node.lineno} uses {quoted(node)}, which now holds a Variable")
    keys = [getattr(node, "value", None) for node in display.keys]
    if key not in keys:
        raise Decline(f'"{key}" does not get its first value where the dict is made')
    return Place(Mention(maker.module, display.values[keys.index(key)]), mentions, whole.is_saved)
