"""Deciding what to call, and in which mode, to check a rewrite."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from ..analyzers.findings import Definition
from ..analyzers.source import read_source
from .changes import Lines, changed_lines, definitions_at, lines_of, reachable
from .requests import ChangedFile, Rewrite
from .tracing import Traced, how_traced
from .worker import scripts, syntax
from .worker.jobs import MODULE, Job, Plan, Program, Purpose
from .worker.outline import Outline, outline_of

Texts = dict[str, str]

MOST_PLANS = 3


class UnplannableError(Exception):
    """Nothing can be run. The message is the reason for an `inconclusive` verdict."""


def program(texts: Texts, entry: Definition, traced: Traced, changed: dict[str, Lines]) -> Program:
    focus = reachable(texts, *entry)
    for path, lines in changed.items():
        focus[path] = focus.get(path, frozenset()).union(
            definitions_at(outline_of(texts[path]), lines)
        )
    options = "" if traced.by_decorator else traced.options
    return Program(*entry, texts, focus, changed, changed, {}, traced.tracing, options)


def pair_job(
    root: str, before: tuple[Texts, Definition], after: tuple[Texts, Definition], purpose: Purpose
) -> Job:
    """For two versions of a function, or for one function against its own graph."""
    (old_texts, old), (new_texts, new) = before, after
    if old.name == MODULE:
        changed = changed_lines(old_texts[old.path], new_texts[new.path])
        if purpose == "self":
            changed = (frozenset(range(old_texts[old.path].count("\n") + 2)),) * 2
        sides = _script_sides(before, after, {old.path: changed[0]}, {new.path: changed[1]})
        return Job(MODULE, new.path, (Plan(purpose, root, *sides),))
    old_lines, new_lines = changes_in_reach(before, after)
    functions = [
        outline_of(texts[entry.path]).functions[entry.name] for texts, entry in (before, after)
    ]
    decorators = [[*map(ast.dump, function.decorator_list)] for function in functions]
    # A new decorator changes the meaning of every line.
    if decorators[0] != decorators[1] or (
        not any(new_lines.values()) and not any(old_lines.values())
    ):
        old_lines[old.path] |= frozenset(syntax.all_lines(functions[0]))
        new_lines[new.path] |= frozenset(syntax.all_lines(functions[1]))
    traced = [how_traced(texts, *entry) for texts, entry in (before, after)]
    if purpose == "self" and not traced[0] and not _is_tf1(old_texts[old.path]):
        traced = [Traced("function")] * 2
    sides = (
        program(old_texts, old, traced[0], old_lines),
        program(new_texts, new, traced[1], new_lines),
    )
    class_name, _, method = old.name.rpartition(".")
    feeder = f"{class_name}.update_state"
    has_feeder = method == "result" and feeder in outline_of(old_texts[old.path]).functions
    return Job(
        new.name, new.path, (Plan(purpose, root, *sides, companions=(feeder,) * has_feeder),)
    )


def _is_tf1(text: str) -> bool:
    return (
        re.search(r"\b(placeholder|Session|disable_v2_behavior|disable_eager\w+)\(", text)
        is not None
    )


def changes_in_reach(
    before: tuple[Texts, Definition], after: tuple[Texts, Definition]
) -> tuple[dict[str, Lines], dict[str, Lines]]:
    """Each side's changed lines, within what its entry can reach."""
    (old_texts, old), (new_texts, new) = before, after
    old_focus, new_focus = reachable(old_texts, *old), reachable(new_texts, *new)
    paths = {old.path: new.path} | {p: p for p in old_focus if p in new_texts and p != old.path}
    old_lines, new_lines = {}, {}
    for old_path, new_path in paths.items():
        within = (
            set(lines_of(outline_of(old_texts[old_path]), old_focus.get(old_path, ()), True)),
            set(lines_of(outline_of(new_texts[new_path]), new_focus.get(new_path, ()), True)),
        )
        changed = changed_lines(old_texts[old_path], new_texts[new_path], within)
        old_lines[old_path], new_lines[new_path] = changed
    return old_lines, new_lines


def fix_job(rewrite: Rewrite) -> Job:
    own = rewrite.callers[-1]
    files = {file.path: file for file in rewrite.files}
    for path in sorted({caller.path for caller in rewrite.callers} - files.keys()):
        files[path] = ChangedFile(path, text := read_source(path).text, text)
    words = {w for caller in rewrite.callers for w in re.findall(r"\w+", files[caller.path].before)}
    near = [
        file
        for path, file in files.items()
        if path in {caller.path for caller in rewrite.callers} or Path(path).stem in words
    ]
    texts = {f.path: f.before for f in near}, {f.path: f.after for f in near}
    far = [file for file in files.values() if file.path not in texts[0]]
    others = {f.path: f.before for f in far}, {f.path: f.after for f in far}
    changes = {file.path: changed_lines(file.before, file.after) for file in near}
    edited = [{path: lines[side] for path, lines in changes.items()} for side in (0, 1)]
    plans = []
    for entry, outer in _entries(rewrite.callers, texts[0], edited[0]):
        if entry.name == MODULE:
            sides, companions = _script_sides((texts[0], entry), (texts[1], entry), *edited), ()
        elif entry.name in outline_of(texts[1][entry.path]).functions:
            bound = _bound_up_with(own, texts, edited)
            sides = [
                program(
                    each,
                    entry,
                    _mode_of(each, entry, outer),
                    _own_changes(each, lines, own, entry, bound),
                )
                for each, lines in zip(texts, edited, strict=True)
            ]
            companions = _companions(entry, texts, bound)
        else:
            continue
        before, after = (
            side._replace(edited=lines, others=rest)
            for side, lines, rest in zip(sides, edited, others, strict=True)
        )
        plan = Plan(
            "fix", rewrite.root, before, after, rewrite.readings, rewrite.changes, companions
        )
        plans.append(plan._replace(indirect=outer is not None))
    if not plans:
        raise UnplannableError("the fix is in code that the checker cannot call")
    return Job(own.name, own.path, tuple(plans[:MOST_PLANS]))


def _own_changes(
    texts: Texts, edited: dict[str, Lines], own: Definition, entry: Definition, bound: list[str]
) -> dict[str, Lines]:
    """The changed lines of this fix. The files may hold other fixes too, with their own checks."""
    is_there = own.name in outline_of(texts[own.path]).functions
    names = {
        path: set(found) for path, found in reachable(texts, *(own if is_there else entry)).items()
    }
    names.setdefault(own.path, set()).update(bound)
    names.setdefault(entry.path, set()).add(entry.name)
    return {
        path: edited[path] & frozenset(lines_of(outline_of(texts[path]), found, True))
        for path, found in names.items()
    }


def _bound_up_with(
    own: Definition, texts: Sequence[Texts], edited: Sequence[dict[str, Lines]]
) -> list[str]:
    """The definitions that store, or were changed around, the state that a fix has changed."""
    state: set[str] = set()
    for side, lines in zip(texts, edited, strict=True):
        outline = outline_of(side[own.path])
        reached = reachable(side, *own)[own.path] if own.name in outline.functions else ()
        assigned = [s for s in outline.statements if isinstance(s, ast.Assign)]
        in_module = set().union(*map(syntax.bound_names, assigned))
        for line in lines[own.path] & frozenset(lines_of(outline, reached, True)):
            text = side[own.path].split("\n")[line - 1]
            state.update(re.findall(r"self\.(\w+)[^=(]*?(?:=[^=]|\.assign)", text))
            state.update(in_module & set(re.findall(r"^\s*(\w+)(?:[^=(]*=[^=]|\.assign)", text)))
    old, new = (outline_of(side[own.path]) for side in texts)
    changed = definitions_at(old, edited[0][own.path]) + definitions_at(new, edited[1][own.path])
    return [
        name
        for name, function in old.functions.items()
        if state & (_mentioned(function) if name in changed else _stored(function))
    ]


def _mentioned(function: ast.AST) -> set[str]:
    attributes = {node.attr for node in ast.walk(function) if isinstance(node, ast.Attribute)}
    return attributes | syntax.free_names(function)


def _stored(function: ast.AST) -> set[str]:
    names = set()
    for node in ast.walk(function):
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store):
            names.add(node.attr)
        elif isinstance(node, ast.Global):
            names.update(node.names)
    return names


def _mode_of(texts: Texts, entry: Definition, outer: Definition | None) -> Traced:
    traced = how_traced(texts, *entry)
    if not traced and outer:
        return how_traced(texts, *outer).inherited()
    decorators = outline_of(texts[entry.path]).functions[entry.name].decorator_list
    if not traced and any(syntax.last_name(d) == "custom_gradient" for d in decorators):
        return Traced("function", "autograph=False")
    return traced


def _entries(
    callers: tuple[Definition, ...], texts: Texts, changed: dict[str, Lines]
) -> Iterator[tuple[Definition, Definition | None]]:
    """What to call, best first. With each goes the real entry, if it only stands in for that."""
    outlines = [outline_of(texts[caller.path]) for caller in callers]
    functions = [o.functions.get(caller.name) for o, caller in zip(outlines, callers, strict=True)]
    callable_ = [index for index, function in enumerate(functions) if function is not None]
    traced = [index for index in callable_ if how_traced(texts, *callers[index])]
    own_outline, own = outlines[-1], callers[-1]
    if (traced and traced[0] == callable_[0]) or (traced and own.name != MODULE):
        first = traced[0]
        yield callers[first], None
        yield from ((callers[i], callers[first]) for i in reversed(callable_) if i > first)
        return
    script = Definition(own.path, MODULE)
    own_name = own.name.rpartition(".")[2]
    handed = any(
        _hands(s, own_name) for s in own_outline.statements if not isinstance(s, syntax.Definition)
    )
    if own.name == MODULE or handed:
        yield script, None
    # A loop's body makes sense only within the function that hands it to the loop.
    handers = [i for i in callable_ if _hands(functions[i], own_name)]  # type: ignore
    edited = [
        i
        for i in callable_
        if callers[i].name in definitions_at(outlines[i], changed.get(callers[i].path, ()))
    ]
    first = min([*handers, *edited, len(callers) - 1])
    for index in sorted(callable_, key=lambda i: (i < first, abs(i - first))):
        if callers[index] == own or not trains(outlines[index], functions[index]):
            yield callers[index], None
    if own.name != MODULE and not handed and any(c.name == MODULE for c in callers):
        yield next(caller for caller in callers if caller.name == MODULE), None


def _hands(node: ast.AST, name: str) -> bool:
    """Whether `node` passes the function `name` to a call, or calls it from a lambda."""
    for call in syntax.calls(node):
        for argument in [*call.args, *(keyword.value for keyword in call.keywords)]:
            in_lambda = isinstance(argument, ast.Lambda) and name in syntax.identifiers(argument)
            if in_lambda or syntax.last_name(argument) == name:
                return True
    return False


def trains(outline: Outline, function: ast.AST | None) -> bool:
    called = outline.called_by(ast.Module(getattr(function, "body", []), []))
    return any(
        re.fullmatch(r"fit\w*|evaluate|predict|save\w*|load_data|get_file", n) for n in called
    )


def _script_sides(
    before: tuple[Texts, Definition],
    after: tuple[Texts, Definition],
    old_lines: dict[str, Lines],
    new_lines: dict[str, Lines],
) -> list[Program]:
    found, sides = [], []
    for (texts, entry), changed in (before, old_lines), (after, new_lines):
        outline, lines = outline_of(texts[entry.path]), changed.get(entry.path, frozenset())
        elsewhere = {
            name.partition(".")[0]
            for path in changed.keys() - {entry.path}
            for name in definitions_at(outline_of(texts[path]), changed[path])
        }
        found.append(scripts.outputs(outline, lines, elsewhere))
        sides.append(program(texts, entry, Traced(), changed))
    harmless = outline.harmless()
    for statement in outline.statements:
        is_changed = any(line in lines for line in syntax.all_lines(statement))
        if is_changed and statement not in harmless and not scripts.fetches(statement):
            raise UnplannableError(
                f"line {statement.lineno} is part of the script's run, which is not repeated"
            )
    bound = set().union(*map(syntax.bound_names, harmless))
    paired = scripts.paired_outputs(found[0], found[1], bound)
    return [side._replace(outputs=outputs) for side, outputs in zip(sides, paired, strict=True)]


def _companions(entry: Definition, texts: Sequence[Texts], bound: list[str]) -> tuple[str, ...]:
    """Those of the `bound` definitions that can be called between calls of the entry."""
    old, new = (outline_of(side[entry.path]) for side in texts)
    reached = reachable(texts[0], *entry)[entry.path]
    owner = entry.name.rpartition(".")[0]
    return tuple(
        name
        for name in dict.fromkeys([*bound, f"{owner}.update_state"])
        if name in old.functions
        and name in new.functions
        and name not in reached
        and name.rpartition(".")[0] in ("", owner)
        and not trains(old, old.functions[name])
    )
