"""The checker's entry points. Each run imports TensorFlow once, in a worker process."""

from __future__ import annotations

import ast
import copy
import difflib
import os
import re
from collections.abc import Callable, Sequence
from functools import cache, partial

from ..analyzers.findings import Definition, Problem
from ..analyzers.source import SourceError, read_source
from . import revisions
from .changes import changed_lines, reachable, statements_of
from .fix_planning import fix_job
from .launch import run_jobs
from .planning import UnplannableError, Version, pair_job, trains
from .requests import Progress, Rewrite, VerifyError, VerifyOptions
from .results import Verification
from .tracing import how_traced
from .user_inputs import UserInputs
from .worker import scripts, syntax
from .worker.jobs import MODULE, Job, Purpose
from .worker.outline import Outline, outline_of

Planned = Job | Verification
"""A job, or the verdict on what cannot be run at all."""

_NOT_ENTRIES = re.compile(
    r"__(?!call__)\w+__|build|(get|from)_config|compute_output_\w+|main|test_(?!step$)\w+"
)
_GRAPH_CALLS = {"while_loop", "cond", "case", "map_fn", "scan", "placeholder"}


def verify_rewrites(
    rewrites: Sequence[Rewrite], options: VerifyOptions, progress: Progress | None = None
) -> list[Verification]:
    """One verification for each rewrite, in order. Raises VerifyError if none can be run."""
    planned = [_planned(rewrite.callers[-1], partial(fix_job, rewrite)) for rewrite in rewrites]
    return run_planned(planned, options, progress)


def plan_files(before: str, after: str | None, root: str, names: Sequence[str]) -> list[Planned]:
    """For the functions that differ between two files, or with one file for its traced ones."""
    old, new = (_file(path, names) for path in (before, after or before))
    if after is not None:
        return _pairs(root, old, new, names or _changed(old, new), "pair")
    traced = [name for name in _entries(old.outline) if how_traced(old.texts, old.path, name)]
    return _pairs(root, old, new, names or traced + [MODULE] * _builds_graph(old.outline), "self")


def plan_revision(
    revision: str, paths: Sequence[str], names: Sequence[str]
) -> tuple[list[Planned], list[Problem]]:
    """For each function below `paths` that has changed since a git revision."""
    first = os.path.abspath(paths[0] if paths else ".")
    folder = first if os.path.isdir(first) else os.path.dirname(first)
    root, files = revisions.changed_since(revision, folder)
    wanted = [path for path in files if revisions.is_below(path, paths or ["."])]
    old, new, problems = {}, {}, []
    for path, data in files.items():
        try:
            old[path], new[path] = _text(path, data), _text(path)
        except SourceError as error:
            problems += [Problem(path, str(error))] * (path in wanted)
    planned = []
    for path in wanted:
        if path in old and re.search(r"tensorflow|keras|\btf\.", old[path] + new[path]):
            versions = Version(old, path, MODULE), Version(new, path, MODULE)
            changed = [name for name in _changed(*versions) if not names or name in names]
            planned += _pairs(root, *versions, changed, "pair")
    return planned, problems


def run_planned(
    planned: Sequence[Planned], options: VerifyOptions, progress: Progress | None = None
) -> list[Verification]:
    options = _checked(options)
    jobs = UserInputs(options.inputs).given_to([job for job in planned if isinstance(job, Job)])
    answers = iter(run_jobs(jobs, options, progress))
    return [next(answers) if isinstance(each, Job) else each for each in planned]


def _checked(options: VerifyOptions) -> VerifyOptions:
    devices = []
    for device in options.devices:
        match = re.fullmatch(r"/?(?:DEVICE:)?([CG]PU)(?::(\d+))?", device.upper())
        if match is None:
            raise VerifyError(f"--device {device}: not understood; write CPU or GPU:0")
        devices.append(f"{match[1]}:{int(match[2] or 0)}")
    if options.setup and not re.fullmatch(r"[\w.]+:\w+", options.setup):
        raise VerifyError(f"--setup {options.setup}: not understood; write module:factory")
    return options._replace(devices=tuple(sorted(devices)))


def _planned(entry: Definition, plan: Callable[[], Job]) -> Planned:
    try:
        return plan()
    except (UnplannableError, SourceError, SyntaxError) as error:
        return Verification(entry.name, entry.path, "inconclusive", str(error))


def _pairs(
    root: str, old: Version, new: Version, names: Sequence[str], purpose: Purpose
) -> list[Planned]:
    return [
        _planned(
            Definition(new.path, name),
            partial(pair_job, root, old._replace(name=name), new._replace(name=name), purpose),
        )
        for name in dict.fromkeys(names)
    ]


def _text(path: str, data: bytes | None = None) -> str:
    source = read_source(path, data)
    source.parse()
    return source.text


def _file(path: str, names: Sequence[str]) -> Version:
    """A file that must define `names`."""
    try:
        text = _text(path)
    except SourceError as error:
        raise VerifyError(f"{path}: {error}") from error
    known = outline_of(text).functions
    for name in (name for name in names if name not in known and name != MODULE):
        close = [n for n in known if name in n.split(".")] or difflib.get_close_matches(name, known)
        remedy = f"did you mean {close[0]}?" if close else "name a function or a Class.method"
        raise VerifyError(f"{path} has no function {name}; {remedy}")
    return Version({os.path.abspath(path): text}, os.path.abspath(path), MODULE)


def _entries(outline: Outline) -> list[str]:
    return [
        name
        for name, function in outline.functions.items()
        if not _NOT_ENTRIES.fullmatch(name.rpartition(".")[2])
        and not {"property", "setter"} & {*map(syntax.last_name, function.decorator_list)}
    ]


def _builds_graph(outline: Outline) -> bool:
    """Whether the module's own statements use TensorFlow's control flow."""
    nodes = (node for statement in outline.statements for node in syntax.in_scope(statement))
    return any(isinstance(n, ast.Call) and syntax.last_name(n.func) in _GRAPH_CALLS for n in nodes)


def _meaning(version: Version) -> list[str]:
    """The code that an entry can reach, without its layout, comments and place in the file."""
    return sorted(
        _dumped(node)
        for path, names in reachable(*version).items()
        for node in statements_of(outline_of(version.texts[path]), names)
    )


@cache
def _dumped(node: ast.stmt) -> str:
    if isinstance(node, syntax.Function) and ast.get_docstring(node) is not None:
        node = copy.copy(node)
        node.body = node.body[1:]
    return ast.dump(node)


def _changed(old: Version, new: Version) -> list[str]:
    """The entries of both versions that a change can reach."""
    names = [
        name
        for name in _entries(old.outline)
        if name in new.outline.functions
        and not trains(old.texts, Definition(old.path, name))
        and _meaning(old._replace(name=name)) != _meaning(new._replace(name=name))
    ]
    lines = changed_lines(old.texts[old.path], new.texts[new.path])
    bound = set().union(*map(scripts.changed_names, (old.outline, new.outline), lines))
    if not (_builds_graph(old.outline) and scripts.outputs(old.outline, bound)):
        return names
    # What the script hands to its loops, or runs in its Session, is checked with the script.
    own = [s for s in old.outline.statements if not isinstance(s, syntax.Definition)]
    used = set().union(*map(syntax.free_names, own))
    return [MODULE, *(name for name in names if name not in used)]
