"""Deciding what to call, and in which mode, to compare two versions of some code."""

from __future__ import annotations

import ast
import re
from typing import NamedTuple

from ..analyzers.findings import Definition
from .changes import Lines, changed_lines, definitions_at, lines_of, reachable
from .companions import setters
from .tracing import Traced, how_traced
from .worker import scripts, syntax
from .worker.jobs import MODULE, Job, Plan, Program, Purpose
from .worker.outline import Outline, outline_of

Texts = dict[str, str]
Changes = dict[str, Lines]

_TRAINING = re.compile(r"fit\w*|evaluate|predict|save\w*|load_data|get_file")


class UnplannableError(Exception):
    """Nothing can be run. The message is the reason for an `inconclusive` verdict."""


class Version(NamedTuple):
    """An entry in one version of the files."""

    texts: Texts
    path: str
    name: str

    @property
    def outline(self) -> Outline:
        return outline_of(self.texts[self.path])


def program(version: Version, traced: Traced, changed: Changes) -> Program:
    texts, path, name = version
    focus = reachable(*version)
    for each, lines in changed.items():
        focus[each] = frozenset(
            {*focus.get(each, ()), *definitions_at(outline_of(texts[each]), lines)}
        )
    options = "" if traced.by_decorator else traced.options
    return Program(path, name, texts, focus, changed, changed, {}, traced.tracing, options)


def pair_job(root: str, old: Version, new: Version, purpose: Purpose) -> Job:
    """For two versions of a function, or for one function against its own graph."""
    if old.name == MODULE:
        lines = changed_lines(old.texts[old.path], new.texts[new.path])
        if not any(lines):
            lines = (frozenset(range(old.texts[old.path].count("\n") + 2)),) * 2
        before, after = script_programs(old, new, {old.path: lines[0]}, {new.path: lines[1]})
        return Job(MODULE, new.path, (Plan(purpose, root, before, after),))

    old_lines, new_lines = changes_in_reach(old, new)
    functions = old.outline.functions[old.name], new.outline.functions[new.name]
    decorators = [[*map(ast.dump, function.decorator_list)] for function in functions]
    # A new decorator changes the meaning of every line.
    if decorators[0] != decorators[1] or not any([*old_lines.values(), *new_lines.values()]):
        old_lines[old.path] |= frozenset(syntax.all_lines(functions[0]))
        new_lines[new.path] |= frozenset(syntax.all_lines(functions[1]))
    traced = [how_traced(*old), how_traced(*new)]
    if purpose == "self" and not traced[0] and not scripts.is_graph_code(*old):
        traced = [Traced("function")] * 2
    before, after = program(old, traced[0], old_lines), program(new, traced[1], new_lines)
    # A metric's result shows nothing until it has been given data.
    feeder = re.sub(r"\.result$", ".update_state", old.name)
    companions = (feeder,) if feeder != old.name and feeder in old.outline.functions else ()
    # Keras decides for itself when to trace again, so its own graph is not held to a setter.
    if purpose == "pair" or traced[0].tracing != "keras":
        companions += tuple(name for name in setters(old, new) if name not in companions)
    return Job(new.name, new.path, (Plan(purpose, root, before, after, companions=companions),))


def changes_in_reach(old: Version, new: Version) -> tuple[Changes, Changes]:
    """Each side's changed lines, within what its entry can reach."""
    old_focus, new_focus = reachable(*old), reachable(*new)
    shared = {path: path for path in old_focus if path in new.texts}
    old_lines, new_lines = {}, {}
    for old_path, new_path in (shared | {old.path: new.path}).items():
        texts = old.texts[old_path], new.texts[new_path]
        within = (
            lines_of(outline_of(texts[0]), old_focus.get(old_path, ())),
            lines_of(outline_of(texts[1]), new_focus.get(new_path, ())),
        )
        old_lines[old_path], new_lines[new_path] = changed_lines(*texts, within)
    return old_lines, new_lines


def script_programs(
    old: Version, new: Version, old_lines: Changes, new_lines: Changes
) -> tuple[Program, Program]:
    harmless = new.outline.harmless()
    for statement in new.outline.statements:
        is_changed = scripts.touches(statement, new_lines.get(new.path, ()))
        is_dropped = statement not in harmless and not scripts.fetches(statement)
        if is_changed and is_dropped and old != new:
            raise UnplannableError(
                f"line {statement.lineno} is part of the script's own run, which is not repeated"
            )
    bound = set().union(*map(syntax.bound_names, harmless))
    names = _changed_names(old, old_lines) | _changed_names(new, new_lines)
    outputs = scripts.outputs(old.outline, names), scripts.outputs(new.outline, names)
    before, after = scripts.paired_outputs(*outputs, bound)
    return (
        program(old, Traced(), old_lines)._replace(outputs=before),
        program(new, Traced(), new_lines)._replace(outputs=after),
    )


def _changed_names(script: Version, changed: Changes) -> set[str]:
    names = set()
    for path, lines in changed.items():
        names |= scripts.changed_names(outline_of(script.texts[path]), lines)
    return names


def trains(texts: Texts, definition: Definition) -> bool:
    """Whether a function is a script's run, which the checker never calls of its own accord."""
    outline = outline_of(texts[definition.path])
    body = ast.Module(outline.functions[definition.name].body, [])
    return any(map(_TRAINING.fullmatch, outline.called_by(body)))
