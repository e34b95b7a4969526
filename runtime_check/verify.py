"""The checker's entry points. Each imports TensorFlow once, in a worker process."""

from __future__ import annotations

import ast
import difflib
import os
import re
from collections.abc import Callable, Sequence

from ..analyzers.findings import Definition, Problem
from ..analyzers.source import SourceError, read_source
from . import revisions
from .changes import changed_lines
from .launch import run_jobs
from .planning import Texts, UnplannableError, changes_in_reach, fix_job, pair_job, trains
from .requests import Progress, Rewrite, VerifyError, VerifyOptions
from .results import Verification
from .tracing import how_traced
from .user_inputs import UserInputs
from .worker import scripts, syntax
from .worker.jobs import MODULE, Job
from .worker.outline import outline_of

Planned = Job | Verification
"""A job, or the verdict on what cannot be run at all."""

_NOT_ENTRIES = re.compile(r"__(?!call__)\w+__|build|get_config|from_config|compute_output_\w+|main")


def verify_rewrites(
    rewrites: Sequence[Rewrite], options: VerifyOptions, progress: Progress | None = None
) -> list[Verification]:
    """One verification for each rewrite, in order. Raises VerifyError if none can be run."""
    planned = [_planned(r.callers[-1], lambda r=r: fix_job(r)) for r in rewrites]
    return run_planned(planned, options, progress)


def plan_files(
    before: str, after: str | None, root: str, functions: Sequence[str]
) -> list[Planned]:
    """For the functions that differ between two files, or with one file for its traced ones."""
    old_path, new_path = os.path.abspath(before), os.path.abspath(after or before)
    old, new = {old_path: _read(before)}, {new_path: _read(after or before)}
    for name in functions:
        _require(name, before, old[old_path])
        _require(name, after or before, new[new_path])
    if after is None:
        traced = [name for name in _entries(old[old_path]) if how_traced(old, old_path, name)]
        names = functions or traced + [MODULE] * _builds_graph(old[old_path])
    else:
        names = functions or _changed((old, old_path), (new, new_path))
    return _pairs(root, (old, old_path), (new, new_path), names, same=after is None)


def plan_revision(
    revision: str, paths: Sequence[str], functions: Sequence[str]
) -> tuple[list[Planned], list[Problem]]:
    """For each function below `paths` that has changed since a git revision."""
    first = os.path.abspath(paths[0] if paths else ".")
    root, files = revisions.changed_since(
        revision, first if os.path.isdir(first) else os.path.dirname(first)
    )
    old, new, problems = {}, {}, []
    for path, data in files.items():
        try:
            old[path], new[path] = _text(path, data), _text(path)
        except SourceError as error:
            problems += [Problem(path, str(error))] * revisions.is_below(path, paths or ["."])
    planned = []
    for path in (path for path in old if revisions.is_below(path, paths or ["."])):
        if not re.search(r"tensorflow|keras|\btf\.", old[path] + new[path]):
            continue
        names = _changed((old, path), (new, path))
        names = [name for name in names if not functions or name in functions]
        planned += _pairs(root, (old, path), (new, path), names)
    return planned, problems


def run_planned(
    planned: Sequence[Planned], options: VerifyOptions, progress: Progress | None = None
) -> list[Verification]:
    inputs = UserInputs(options.inputs)
    jobs = [job for job in planned if isinstance(job, Job)]
    inputs.check_names([plan for job in jobs for plan in job.plans])
    jobs = [
        job._replace(
            plans=tuple(p._replace(examples=p.examples + inputs.examples(p)) for p in job.plans)
        )
        for job in jobs
    ]
    answers = iter(run_jobs(jobs, _checked(options), progress))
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
    root: str,
    before: tuple[Texts, str],
    after: tuple[Texts, str],
    names: Sequence[str],
    same: bool = False,
) -> list[Planned]:
    def job(name: str) -> Job:
        sides = [(texts, Definition(path, name)) for texts, path in (before, after)]
        return pair_job(root, sides[0], sides[1], "self" if same else "pair")

    return [_planned(Definition(after[1], name), lambda name=name: job(name)) for name in names]


def _text(path: str, data: bytes | None = None) -> str:
    source = read_source(path, data)
    source.parse()
    return source.text


def _read(path: str) -> str:
    try:
        return _text(path)
    except SourceError as error:
        raise VerifyError(f"{path}: {error}") from error


def _require(name: str, path: str, text: str) -> None:
    known = outline_of(text).functions
    if name not in known and name != MODULE:
        close = [n for n in known if n.endswith(f".{name}") or n.startswith(f"{name}.")]
        close = close or difflib.get_close_matches(name, known, 3)
        remedy = (
            f"did you mean {' or '.join(close[:3])}?"
            if close
            else "name a function or Class.method"
        )
        raise VerifyError(f"{path} has no function {name}; {remedy}")


def _entries(text: str) -> list[str]:
    return [
        name
        for name, function in outline_of(text).functions.items()
        if (
            not _NOT_ENTRIES.fullmatch(name.rpartition(".")[2])
            and not name.rpartition(".")[2].startswith("test_")
            and not {"property", "setter"} & {*map(syntax.last_name, function.decorator_list)}
        )
        or name.endswith(".test_step")
    ]


def _builds_graph(text: str) -> bool:
    """Whether the module's own statements use TensorFlow's control flow."""
    statements = outline_of(text).statements
    nodes = (node for statement in statements for node in syntax.in_scope(statement))
    called = {syntax.last_name(node.func) for node in nodes if isinstance(node, ast.Call)}
    return bool(called & {"while_loop", "cond", "case", "map_fn", "scan", "placeholder"})


def _changed(before: tuple[Texts, str], after: tuple[Texts, str]) -> list[str]:
    """The entries of both versions that a change can reach."""
    old, new = (outline_of(texts[path]) for texts, path in (before, after))
    names = []
    for name in _entries(before[0][before[1]]):
        if name in new.functions and not trains(old, old.functions[name]):
            sides = [(texts, Definition(path, name)) for texts, path in (before, after)]
            lines = changes_in_reach(*sides)
            if any(changed for side in lines for changed in side.values()):
                names.append(name)
    texts = before[0][before[1]], after[0][after[1]]
    if _builds_graph(texts[0]) and scripts.outputs(old, changed_lines(*texts)[0]):
        # What the script hands to its loops is checked with the script.
        handed = {
            n
            for s in old.statements
            if not isinstance(s, syntax.Definition)
            for n in syntax.free_names(s)
        }
        names = [MODULE, *(name for name in names if name not in handed)]
    return names
