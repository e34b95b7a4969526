"""A mismatch as the report shows it, with the script that runs it again."""

from __future__ import annotations

import os
import pprint
import re
import tokenize
from typing import Any

from ....analyzers.hunks import hunks
from ...requests import VerifyOptions
from ...results import Counterexample
from ..jobs import Plan, Program
from ..trials import CONSTRUCTOR, Call, Trial
from ..values import decode, encode, show
from .bench import Mismatch

MOST_CALLS_SHOWN = 6


def encoded_trial(trial: Trial) -> dict[str, Any]:
    calls = [
        {group: encode(values) for group, values in call.case.items() if values}
        | ({"companion": call.companion} if call.companion else {})
        for call in trial.calls
    ]
    others = {name: value for name, value in trial._asdict().items() if value}
    return others | {"calls": calls}


def decoded_trial(data: dict[str, Any]) -> Trial:
    cases = [{CONSTRUCTOR: {}} | decode(call) for call in data["calls"]]
    calls = tuple(Call(case, case.pop("companion", "")) for case in cases)
    return Trial(**data)._replace(calls=calls)


def counterexample(mismatch: Mismatch, plan: Plan, options: VerifyOptions) -> Counterexample:
    pair, calls = mismatch.difference.pair, mismatch.trial.calls
    inputs = {f"self({name})": show(v) for name, v in calls[0].case.get(CONSTRUCTOR, {}).items()}
    for number, call in list(enumerate(calls, 1))[-MOST_CALLS_SHOWN:]:
        prefix = f"call {number}: " * (len(calls) > 1)
        if call.companion:
            inputs[f"{prefix}method"] = call.companion
        for group, values in call.case.items():
            if group != CONSTRUCTOR:
                inputs |= {prefix + name: show(value) for name, value in values.items()}
    script = _script(mismatch, plan, options)
    return Counterexample(inputs, pair.aspect, show(pair.before), show(pair.after), script)


def _script(mismatch: Mismatch, plan: Plan, options: VerifyOptions) -> str:
    role, usual = mismatch.side.role, VerifyOptions()
    arguments = {
        "root": plan.root,
        "before": _version(plan.before, plan),
        "after": _version(plan.after, plan),
        "trial": encoded_trial(mismatch.trial),
        "readings": plan.readings,
        "changes": plan.changes,
        "is_fix": plan.purpose == "fix",
        "style": role.style if role.style != "written" else None,
        "device": role.device if role.device != "CPU:0" else None,
    }
    arguments |= {
        name: getattr(options, name)
        for name in ("python", "setup", "rtol", "atol")
        if getattr(options, name) != getattr(usual, name)
    }
    lines = []
    for name, value in arguments.items():
        if value or (value == 0.0 and value is not False):
            text = pprint.pformat(value, width=88, compact=True, sort_dicts=False)
            lines.append(f"    {name}={text},".replace("\n", "\n" + " " * (len(name) + 5)))
    body = "\n".join(lines)
    constants = "from math import inf, nan\n" * bool(re.search(r"\b(inf|nan)\b", body))
    return (
        f"{constants}from ctlflow.runtime_check.testing import reproduce\n\nreproduce(\n{body}\n)\n"
    )


def _version(program: Program, plan: Plan) -> dict[str, Any]:
    """Where a side's code is, and how it differs from what is on disk now."""
    edits = {}
    for path, text in program.texts.items():
        old, new = _saved_lines(path), text.split("\n")
        changes = [
            (h.old.start, h.old.stop, new[h.new.start : h.new.stop]) for h in hunks(old, new)
        ]
        if changes:
            edits[os.path.relpath(path, plan.root)] = changes
    version = {"file": os.path.relpath(program.path, plan.root), "function": program.name}
    version |= {"edits": edits, "trace_options": program.trace_options, "outputs": program.outputs}
    if plan.purpose == "fix" or plan.readings or program.outputs:
        lines = {os.path.relpath(p, plan.root): sorted(rows) for p, rows in program.edited.items()}
        version["changed"] = {path: rows for path, rows in lines.items() if rows}
    version |= {"tracing": program.tracing if program.tracing != "none" else ""}
    return {name: value for name, value in version.items() if value}


def _saved_lines(path: str) -> list[str]:
    if not (path.endswith(".py") and os.path.exists(path)):
        return []
    with tokenize.open(path) as file:
        return file.read().split("\n")
