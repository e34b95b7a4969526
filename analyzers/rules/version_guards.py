"""Code that is kept for older releases, where it is no fault that a newer one would refuse it."""

from __future__ import annotations

import ast
import os
import re

from ..model.events import Event, Finish
from ..model.names import imported
from ..model.syntax import statements_in
from ..model.values import Package

_ASKS_FOR_VERSION = re.compile(r"version|hasattr|\btf_?[12]\b|_v[12]\b", re.IGNORECASE)
_ASKS_IF_OLD = re.compile(r"version.*( <=? |(startswith\(| == )'?1\b)", re.IGNORECASE)
_ASKS_IF_NEW = re.compile(r"version.*( >=? |(startswith\(| == )'?[23]\b)", re.IGNORECASE)


def is_version_guarded(event: Event) -> bool:
    """Whether the code around has another way for releases on which this line fails."""
    regions = [region for region in event.regions() if region.frame is event.frame]
    if any(r.kind == "try" or isinstance(r.node, ast.ExceptHandler) for r in regions):
        return True
    tests = [region.test for region in regions]
    node: ast.AST | None = event.node
    while node := event.frame.module.parents.get(node):
        tests.append(getattr(node, "test", None))
    return any(test and _ASKS_FOR_VERSION.search(ast.unparse(test)) for test in tests)


def runs_on_target(event: Event) -> list[str]:
    """The premise that the event's file is not kept for older releases alone."""
    stem = os.path.splitext(event.frame.module.path)[0].removesuffix(f"{os.sep}__init__")
    return [_premise(stem)]


def note_files_for_older_releases(finish: Finish) -> None:
    """Refute that premise for what `if tf.__version__ < "2":` and its kin import."""
    frame = finish.frame
    if "__version__" not in frame.module.source.text:
        return
    for statement in frame.module.tree.body:
        if isinstance(statement, ast.If):
            test = ast.unparse(statement.test)
            is_old = bool(_ASKS_IF_OLD.search(test))
            if is_old != bool(_ASKS_IF_NEW.search(test)) and not test.startswith("not "):
                arms = statement.body, statement.orelse
                old, new = (_stems(finish, arm) for arm in (arms if is_old else arms[::-1]))
                frame.run.refuted.update(map(_premise, old - new))


def _stems(finish: Finish, block: list[ast.stmt]) -> set[str]:
    sources = []
    for node in statements_in(block):
        if isinstance(node, ast.Import):
            sources += [imported(finish.frame.module, alias.name, 0) for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            members = (".".join(filter(None, [node.module, alias.name])) for alias in node.names)
            sources += [
                imported(finish.frame.module, n, node.level) for n in (node.module, *members)
            ]
    return {source.stem for source in sources if isinstance(source, Package)}


def _premise(stem: str) -> str:
    return f"{stem}:runs-on-target"
