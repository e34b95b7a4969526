"""Analyses the code that starts in one file, or at one lead. Its findings may lie in any file."""

from __future__ import annotations

import ast
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import Any

from .findings import Definition, Finding, Fix, Step
from .model import guesses, roots
from .model.events import Call, Event
from .model.graph_code import is_evident, is_on_compat_v1
from .model.modes import Region
from .model.modules import Module
from .model.queries import may_be_for_other_setups
from .model.state import Run
from .model.values import ON_ONE_PATH
from .model.workspace import Workspace
from .project import Options
from .results import Candidate, UnitResult, lead_of
from .rules import all_rules
from .rules.base import Fault, Rule
from .source import TOO_DEEP, SourceError, span_of

Planner = Callable[[Fault], "Fix | str | None"]
_Check = tuple[Rule, Callable[[Any], Any]]
_EXPECTED_ERRORS = {"Exception", "BaseException", "TypeError", "ValueError", "AttributeError"}


class InternalError(Exception):
    """A rule failed. The message names it."""


def analyse_unit(workspace: Workspace, name: str, planner: Planner | None) -> UnitResult:
    lead = lead_of(name)
    path = lead.path if lead else name
    module = workspace.module(path)
    if isinstance(module, SourceError):
        return UnitResult([], "", workspace.facts_read(path), [], str(module))
    unit = _Unit(module, planner)
    problem = None
    try:
        if lead:
            guesses.run_lead(unit.run, lead)
            unit.collect()
        else:
            everything = _is_migrating(workspace.project.options)
            roots.run_file(unit.run, lambda: bool(unit.faults), unit.collect, everything)
    except RecursionError:
        problem = TOO_DEEP
    except Exception as error:  # One file must not end the run.
        cause = error if isinstance(error, InternalError) else f"the analysis: {error!r}"
        problem = f"internal error in {cause}; please report it"
    run = unit.run
    return UnitResult(
        unit.candidates,
        "".join(f"{claim}\n" for claim in sorted(run.refuted.union(_refuted_by_calls(run)))),
        workspace.facts_read(path),
        sorted(workspace.imported_names),
        problem,
        sorted(run.clues),
    )


@cache
def _is_migrating(options: Options) -> bool:
    """Opt-in rules, and a move to another version, concern lines that are otherwise harmless."""
    opted_in = any(not rule.default and rule.code in options.codes for rule in all_rules())
    return opted_in or options.tensorflow_version is not None or bool(options.tracing_decorators)


def _refuted_by_calls(run: Run) -> Iterator[str]:
    for frame in run.entered:
        mode, module = frame.first_mode, frame.module
        if mode.traced and not mode.presumed:
            yield module.premise(frame.syntax, "eager")
        if mode.autograph and (module.versions.written_for_tf1 or is_on_compat_v1(module)):
            yield module.premise(frame.syntax, "unconverted")
        if mode.differentiated is False:
            yield module.premise(frame.syntax, "differentiated")


class _Subscriptions(dict[object, Sequence[_Check]]):
    """The checks that hear each type of event, and each name of a library call."""

    def __init__(self, codes: frozenset[str]) -> None:
        self.by_pattern: dict[type | str, list[_Check]] = {}
        for rule in all_rules():
            for pattern, check in rule.checks if rule.code in codes else ():
                self.by_pattern.setdefault(pattern, []).append((rule, check))

    def __missing__(self, subject: type | tuple[str, str]) -> Sequence[_Check]:
        patterns: list[type | str] = [subject] if isinstance(subject, type) else _patterns(*subject)
        heard = [check for pattern in patterns for check in self.by_pattern.get(pattern, ())]
        return self.setdefault(subject, list(dict.fromkeys(heard)))


def _patterns(name: str, op: str) -> list[type | str]:
    prefixes = [f"{name[:end]}.*" for end, letter in enumerate(name) if letter == "."]
    return [name, f"op:{op}", *prefixes]


_subscriptions = cache(_Subscriptions)


class _Unit:
    def __init__(self, module: Module, planner: Planner | None) -> None:
        self.run = Run(module, self.hear)
        self.checks = _subscriptions(module.workspace.project.options.codes)
        self.planner = planner
        self.faults: list[Fault] = []
        self.candidates: list[Candidate] = []

    def hear(self, event: Event) -> None:
        subject = (event.name, event.op) if type(event) is Call else type(event)
        for rule, check in self.checks[subject]:
            try:
                found = check(event)
                if found is not None:
                    self.faults += [found] if isinstance(found, Fault) else found
            except RecursionError:
                raise
            except Exception as error:
                raise InternalError(f"{rule.code}: {error!r}") from error

    def collect(self) -> None:
        """Turn faults into findings, now that the frames hold the values of all their lines."""
        faults, self.faults = sorted(self.faults, key=lambda fault: fault.rule.code), []
        first: dict[object, Fault] = {}
        certain = {fault.node for fault in faults if not fault.event.mode.presumed}
        for fault in faults:
            if fault.event.mode.presumed and fault.node in certain:
                continue
            same = first.setdefault(fault.cause, fault) if fault.cause is not None else fault
            if same.node is fault.node and not _is_excused(fault):
                self.candidates.append(
                    Candidate(
                        self.finding(fault), sorted(fault.premises), fault.event.mode.is_supposed
                    )
                )

    def finding(self, fault: Fault) -> Finding:
        rule = fault.rule
        with self.run.out_of_order():
            plan = self.planner(fault) if self.planner else None
        if isinstance(plan, Fix) and not plan.caution and fault.event.mode.is_supposed:
            plan = plan._replace(caution="the code must really run in a graph")
        elif isinstance(plan, Fix) and not plan.caution and fault.premises >= ON_ONE_PATH:
            plan = plan._replace(caution="the value must be a tensor on every path")
        return Finding(
            fault.frame.module.source.place(_span(fault.node)),
            rule.code,
            rule.name,
            fault.severity,
            fault.message,
            fault.advice,
            _callers(fault),
            _trace(fault),
            plan if isinstance(plan, Fix) else None,
            plan if isinstance(plan, str) else None,
        )


def _is_excused(fault: Fault) -> bool:
    if fault.event.mode.presumed and not is_evident(fault.event):
        return True
    return may_be_for_other_setups(fault.event) or (fault.raises and _is_expected(fault))


def _is_expected(fault: Fault) -> bool:
    """Whether the code around catches the exception, as a test or a fallback does."""
    for region in fault.event.regions():
        if region.kind == "try":
            if not isinstance(region.node, ast.Try):
                return True
            caught = [handler.type for handler in region.node.handlers]
            names = " ".join(ast.unparse(kind) if kind else "Exception" for kind in caught)
            if "NotAllowed" in names or any(name in names for name in _EXPECTED_ERRORS):
                return region.in_graph
    return False


def _span(node: ast.AST) -> tuple[int, int, int, int]:
    """A compound statement is reported by its head, to keep the range tight."""
    if isinstance(node, ast.Module):
        return 1, 0, 1, 0
    row, column, end_row, end_column = span_of(node)
    head = getattr(node, "iter", None) or getattr(node, "test", None)
    if isinstance(node, (ast.For, ast.If, ast.While)) and head is not None:
        _, _, end_row, end_column = span_of(head)
    elif isinstance(getattr(node, "body", None), list):
        keyword = "class" if isinstance(node, ast.ClassDef) else "try"
        end_row, end_column = row, column + len(keyword)
    return row, column, end_row, end_column


def _callers(fault: Fault) -> tuple[Definition, ...]:
    frames = [frame for frame in fault.frame.stack() if not frame.is_imagined]
    chain = [Definition(frame.module.path, frame.definition) for frame in reversed(frames)]
    return tuple(link for n, link in enumerate(chain) if link not in chain[n + 1 :])


def _trace(fault: Fault) -> tuple[Step, ...]:
    """From where tracing starts, through each call and each staged loop or branch."""
    event: Event = fault.event
    regions = [region for region in event.regions() if region.staged or region.kind == "session"]
    starts = [n for n, region in enumerate(regions) if region.kind in ("trace", "session")]
    if not event.mode.traced or not starts:
        return ()
    regions = regions[: starts[0] + 1]
    steps: list[Step] = []
    for frame in event.frame.stack():
        while len(regions) > 1 and regions[0].frame is frame:
            steps.append(_step(regions.pop(0)))
        caller, call = frame.caller, frame.call_node
        if caller is None or call is None or frame.entered is None:
            break
        if frame.depth <= regions[-1].frame_depth + (regions[-1].kind == "trace"):
            break
        if frame.function and not (frame.entered.call and frame.entered.node is call):
            steps.append(
                Step(caller.module.source.place(_span(call)), f"calls `{frame.function.name}`")
            )
    return tuple(reversed([*steps, _step(regions[-1])]))


def _step(region: Region) -> Step:
    return Step(region.frame.module.source.place(_span(region.node)), region.reason)
