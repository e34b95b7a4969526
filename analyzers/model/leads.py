"""Methods that traced code may call on an object whose class we cannot see.

Each becomes a unit of its own, so it is run once however many files call it.
"""

from __future__ import annotations

import ast
import os
from collections.abc import Iterator

from ..library import keras, tracing
from ..results import Clue, Lead
from . import classes, names
from .events import Call
from .modules import Module
from .outline import Query
from .queries import is_guarded, may_be_for_other_setups
from .syntax import last_word
from .values import Function, Instance, Package, underlying_function

_OF_LIBRARIES = frozenset(
    "dataset iterator tensor variable array shape tape table graph list dict set config".split()
)
"""An object with such a name is seldom of the project's class of that name."""
_KERAS_CALLABLES = frozenset({"model", "layer", "network", "net", "module", "fn", "function"})


def note_unknown_callee(call: Call, callee: ast.AST | None, of_unknown: bool) -> None:
    """`of_unknown`: it is an attribute of an unknown object, and so taken for a method."""
    if of_unknown and isinstance(callee, ast.Attribute):
        _note_by_name(call, callee.value, callee.attr)
    else:
        _note_by_name(call, callee, "__call__")


def _note_by_name(call: Call, receiver: ast.AST | None, method: str) -> None:
    """`model.score(x)` may call `score` of the package's `Model`, or of any heir of it."""
    name = getattr(receiver, "id", None) or getattr(receiver, "attr", "")
    word = last_word(name)
    is_likely_keras = method == "__call__" and word in _KERAS_CALLABLES
    if _leaves_clues(call) and word and word not in _OF_LIBRARIES and not is_likely_keras:
        run, module, function = call.frame.run, call.frame.module, call.frame.function
        own = function and function.owner and (module.path, function.owner.syntax.name)
        if module not in run.homes:
            run.homes[module] = list(dict.fromkeys(_homes(module)))
        answers = (run.workspace.leads(home, Query(name, method)) for home in run.homes[module])
        found = next(filter(None, answers), [])
        # A wrapper often hands a call on to something else of its own name.
        _note(call, [lead for lead in found if (lead.path, lead.cls) != own])


def _homes(module: Module) -> Iterator[str]:
    """Its own package, then those of the project that it imports."""
    layout = module.workspace.layout
    yield module.home
    for top in module.imported_tops:
        source = names.imported(module, top, 0)
        if isinstance(source, Package) and layout.is_package(source.stem):
            yield source.stem


def note_overriders(function: Function, call: Call) -> None:
    """An instance that we imagined may as well be of an heir of its class."""
    instance, run = call.args[0] if call.args else None, call.frame.run
    if type(instance) is not Instance or not instance.is_imagined or not _leaves_clues(call):
        return
    cls = instance.cls
    if call.frame.is_imagined if call.mode.guessed else keras.role_of(run, cls):
        return  # Each heir is a lead already, or is traced from its own `call`.
    member = classes.find_member(run, cls, function.name)
    if member and underlying_function(member) is function and not tracing.is_traced(member):
        query = Query(cls.syntax.name, function.name, cls.module.path)
        _note(call, run.workspace.leads(cls.module.home, query))


def _leaves_clues(call: Call) -> bool:
    run, mode = call.frame.run, call.mode
    # That a library's module is traced at all is only presumed, which is too little to guess from.
    is_presumed = mode.guessed and bool(mode.premises)
    return mode.in_function and not (is_presumed or run.muted or run.module.is_test)


def _note(call: Call, leads: list[Lead]) -> None:
    if leads and not may_be_for_other_setups(call):
        mode, frame = call.mode, call.frame
        file = os.path.basename(frame.module.path)
        caller = f"`{frame.definition}` in {file}" if frame.function else file
        how = {"autograph": mode.autograph, "assumed": mode.assumed, "is_guarded": is_guarded(call)}
        premises = tuple(sorted(mode.premises))
        frame.run.clues.update(Clue(lead._replace(**how).key, caller, premises) for lead in leads)
