"""Deciding how to reach a fix: through which of its callers, and traced in which way."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..analyzers.findings import Definition
from ..analyzers.source import read_source
from .changes import changed_lines, definitions_at, lines_of, reachable
from .companions import mentioned, stored
from .planning import Changes, Texts, UnplannableError, Version, program, script_programs, trains
from .requests import ChangedFile, Rewrite
from .tracing import Traced, how_traced
from .worker import syntax
from .worker.jobs import MODULE, Job, Plan, Program
from .worker.outline import outline_of

MOST_PLANS = 3
_TRACES_ITSELF = re.compile(
    r"\bfunction\b|\.(map|filter|flat_map|interleave|reduce|scan|take_while)\(|vectorized_map"
    r"|Session|placeholder|Graph\(|disable_(v2|eager)|compat\.v1|Model\("
)


class Files(NamedTuple):
    """One side of a rewrite."""

    texts: Texts
    edited: Changes
    others: Texts
    """Changed files that no caller names."""


class Entry(NamedTuple):
    definition: Definition
    traced: Traced | None = None
    """How to trace it, if it only stands in for the real entry."""


def fix_job(rewrite: Rewrite) -> Job:
    own = rewrite.callers[-1]
    old, new = _sides(rewrite)
    bound = _bound_up_with(own, old, new)
    plans = []
    for entry in _entries(rewrite, old):
        path, name = entry.definition
        versions = Version(old.texts, path, name), Version(new.texts, path, name)
        if name == MODULE:
            before, after = script_programs(*versions, old.edited, new.edited)
        elif name in versions[1].outline.functions:
            before, after = (_program(files, entry, own, bound) for files in (old, new))
        else:
            continue
        # Run eagerly, a fault of tracing would not show, and neither would a wrong fix for it.
        is_untraced = not how_traced(*versions[0]) and not _TRACES_ITSELF.search(old.texts[path])
        plans.append(
            Plan(
                "fix",
                rewrite.root,
                before._replace(edited=old.edited, others=old.others),
                after._replace(edited=new.edited, others=new.others),
                rewrite.readings,
                rewrite.changes,
                _companions(*versions, bound if path == own.path else []),
                indirect=entry.traced is not None or (is_untraced and bool(rewrite.trace)),
            )
        )
    if not plans:
        raise UnplannableError("the fix is in code that the checker cannot call")
    return Job(own.name, own.path, tuple(plans[:MOST_PLANS]))


def _sides(rewrite: Rewrite) -> tuple[Files, Files]:
    files = {file.path: file for file in rewrite.files}
    used = {caller.path for caller in rewrite.callers} | {s.place.path for s in rewrite.trace}
    for path in sorted(used - files.keys()):
        files[path] = ChangedFile(path, text := read_source(path).text, text)
    words = {word for path in used for word in re.findall(r"\w+", files[path].before)}
    old, new = Files({}, {}, {}), Files({}, {}, {})
    for path, before, after in files.values():
        if path in used or Path(path).stem in words:
            old.texts[path], new.texts[path] = before, after
            old.edited[path], new.edited[path] = changed_lines(before, after)
        else:
            old.others[path], new.others[path] = before, after
    return old, new


def _entries(rewrite: Rewrite, files: Files) -> Iterator[Entry]:
    """What to call, best first."""
    texts, own = files.texts, rewrite.callers[-1]
    functions = {
        caller: function
        for caller in rewrite.callers
        if (function := outline_of(texts[caller.path]).functions.get(caller.name))
    }
    callers = list(functions)
    traced = [caller for caller in callers if how_traced(texts, *caller)]
    if traced and own.name != MODULE:
        yield Entry(traced[0])
        inherited = how_traced(texts, *traced[0]).inherited()
        yield from (Entry(c, inherited) for c in callers[: callers.index(traced[0]) : -1])
        return

    # A loop's body makes sense only within the code that hands it to the loop.
    own_name = own.name.rpartition(".")[2]
    statements = outline_of(texts[own.path]).statements
    is_handed = any(_hands(s, own_name) for s in statements if not isinstance(s, syntax.Definition))
    if own.name == MODULE or is_handed:
        yield Entry(Definition(own.path, MODULE))
    involved = [
        index
        for index, (caller, function) in enumerate(functions.items())
        if _hands(function, own_name) or files.edited[caller.path] & {*syntax.all_lines(function)}
    ]
    first = min([*involved, len(callers) - 1])
    for index in sorted(range(len(callers)), key=lambda i: (i < first, abs(i - first))):
        if callers[index] == own or not trains(texts, callers[index]):
            yield Entry(callers[index])
            if index == first and rewrite.trace and "TF1" not in rewrite.trace[0].message:
                by_keras = rewrite.trace[0].message.startswith("Keras")
                yield Entry(callers[index], Traced("keras" if by_keras else "function"))
    if own.name != MODULE and not is_handed:
        yield from (Entry(caller) for caller in rewrite.callers if caller.name == MODULE)


def _hands(node: ast.AST, name: str) -> bool:
    """Whether `node` passes the function `name` to a call, or calls it from a lambda."""
    for call in syntax.calls(node):
        for argument in [*call.args, *(keyword.value for keyword in call.keywords)]:
            in_lambda = isinstance(argument, ast.Lambda) and name in syntax.identifiers(argument)
            if in_lambda or syntax.last_name(argument) == name:
                return True
    return False


def _program(files: Files, entry: Entry, own: Definition, bound: list[str]) -> Program:
    """The files may hold other fixes too. Those have checks of their own, and need not run here."""
    version = Version(files.texts, *entry.definition)
    is_there = own.name in outline_of(files.texts[own.path]).functions
    reached = reachable(files.texts, *(own if is_there else entry.definition))
    names = {path: set(found) for path, found in reached.items()}
    names.setdefault(own.path, set()).update(bound)
    names.setdefault(version.path, set()).add(version.name)
    changed = {
        path: files.edited[path] & lines_of(outline_of(files.texts[path]), found)
        for path, found in names.items()
    }
    traced = how_traced(*version) or entry.traced or Traced()
    decorators = version.outline.functions[version.name].decorator_list
    if not traced and "custom_gradient" in map(syntax.last_name, decorators):
        traced = Traced("function", "autograph=False")
    return program(version, traced, changed)


def _bound_up_with(own: Definition, old: Files, new: Files) -> list[str]:
    """The definitions that store, or were changed around, the state that a fix has changed."""
    state, edited = set(), set()
    for files in old, new:
        text, lines = files.texts[own.path], files.edited[own.path]
        outline = outline_of(text)
        edited.update(definitions_at(outline, lines))
        if own.name not in outline.functions:
            continue
        assigned = [s for s in outline.statements if isinstance(s, ast.Assign)]
        in_module = set().union(*map(syntax.bound_names, assigned))
        for line in lines & lines_of(outline, reachable(files.texts, *own)[own.path]):
            binding = re.match(
                r"\s*(self\.)?(\w+)[^=(]*?(=[^=]|\.assign)", text.split("\n")[line - 1]
            )
            if binding and (binding[1] or binding[2] in in_module):
                state.add(binding[2])
    return [
        name
        for name, function in outline_of(old.texts[own.path]).functions.items()
        if state & (mentioned(function) if name in edited else stored(function))
    ]


def _companions(old: Version, new: Version, bound: list[str]) -> tuple[str, ...]:
    """Those of the `bound` definitions that can be called between calls of the entry."""
    if old.name == MODULE:
        return ()
    owner = old.name.rpartition(".")[0]
    unreached = old.outline.functions.keys() - reachable(*old)[old.path]
    return tuple(
        name
        for name in dict.fromkeys([*bound, f"{owner}.update_state"])
        if name in unreached & new.outline.functions.keys()
        and name.rpartition(".")[0] in ("", owner)
        and not trains(old.texts, Definition(old.path, name))
    )
