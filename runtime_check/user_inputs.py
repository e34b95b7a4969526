"""Reading what `--input` names: specs, `.npz` files and recordings."""

from __future__ import annotations

import ast
import json
import os
import re
import zipfile
from collections.abc import Sequence
from typing import Any

from .requests import VerifyError
from .worker.jobs import Job, Plan
from .worker.outline import outline_of

RECORDING_FORMAT, RECORDING_VERSION = "ctlflow-inputs", 1

_DTYPES = r"b?float16|float(?:32|64)|u?int(?:8|16|32|64)|bool|string|complex(?:64|128)"
_SPEC = re.compile(rf"({_DTYPES})(?:\[((?:(?:\d+|\?|None),?)*)\])?")
_DATA_TAGS = re.compile(
    rf"{_DTYPES}|dict|tuple|bytes|numpy|variable|ragged|sparse|dtype|shape|record|namespace"
)
_PLACEHOLDER = re.compile(r"(\w+)\s*=\s*[\w.]*(?:placeholder|Input)\(")
LARGEST_INPUT = 1 << 24


class UserInputs:
    def __init__(self, texts: Sequence[str]) -> None:
        self._named: dict[str, Any] = {}
        self._archives: list[str] = []
        self._recorded: list[dict[str, Any]] = []
        for text in texts:
            name, equals, value = text.partition("=")
            if equals and name.strip().isidentifier():
                self._named[name.strip()] = _value(text, value.strip())
            elif not os.path.isfile(text):
                raise VerifyError(f"--input {text}: no such file; give a file or NAME=float32[4,3]")
            elif zipfile.is_zipfile(text):
                self._archives.append(os.path.abspath(text))
            else:
                self._recorded += _recording(text)

    def given_to(self, jobs: Sequence[Job]) -> list[Job]:
        """The jobs, each with the inputs that are meant for it."""
        names = set().union(*(_input_names(plan) for job in jobs for plan in job.plans))
        # A misspelt name would otherwise be passed over in silence.
        for name in sorted(self._named.keys() - names) if jobs else ():
            raise VerifyError(f"--input {name}: nothing under check takes it; check the name")

        def fed(plan: Plan) -> Plan:
            return plan._replace(examples=plan.examples + self._examples(plan))

        return [job._replace(plans=tuple(map(fed, job.plans))) for job in jobs]

    def _examples(self, plan: Plan) -> tuple[Any, ...]:
        """The inputs for one plan's entry."""
        paths = [os.path.realpath(side.path) for side in (plan.before, plan.after)]
        own = [
            call
            for call in self._recorded
            if call["function"] == plan.before.name and call["file"] in paths
        ]
        # Two loose copies of a recorded function lie elsewhere, but keep its name.
        if not own and plan.before.path != plan.after.path:
            own = [call for call in self._recorded if call["function"] == plan.before.name]
        examples = [
            {
                "named": call["arguments"] | self._named,
                "constructor": {"named": call["constructor"]},
            }
            for call in own
        ]
        examples += [{"archives": [path], "named": self._named} for path in self._archives]
        if self._named and not examples:
            examples.append({"named": self._named})
        return tuple(examples)


def _input_names(plan: Plan) -> set[str]:
    """The names of the parameters and placeholders that an entry may have."""
    _, name, texts = plan.before[:3]
    functions = outline_of(texts[plan.before.path]).functions
    own = [f for n, f in functions.items() if n == name or ("." in name and n.endswith("__init__"))]
    names = {node.arg for f in own for node in ast.walk(f.args) if isinstance(node, ast.arg)}
    return names.union(*map(_PLACEHOLDER.findall, texts.values()))


def _value(text: str, value: str) -> Any:
    if spec := _SPEC.fullmatch(value.replace(" ", "")):
        elements = 1
        for size in re.findall(r"\d+", spec[2] or ""):
            elements *= int(size)
        if elements > LARGEST_INPUT:
            raise VerifyError(
                f"--input {text}: over {LARGEST_INPUT:,} elements; give a smaller shape"
            )
        return {"$": "spec", "detail": f"{spec[1]}[{spec[2] or ''}]"}
    try:
        return _encoded(ast.literal_eval(value))
    except (ValueError, SyntaxError, TypeError) as error:
        if value.isidentifier():
            return value
        remedy = "write a tensor as float32[4,3], or give a Python literal"
        raise VerifyError(f"--input {text}: not understood; {remedy}") from error


def _encoded(literal: Any) -> Any:
    if isinstance(literal, tuple):
        return {"$": "tuple", "parts": [*map(_encoded, literal)]}
    if isinstance(literal, dict):
        return {"$": "dict", "parts": [[key, _encoded(value)] for key, value in literal.items()]}
    return (
        [*map(_encoded, literal)] if isinstance(literal, list) else json.loads(json.dumps(literal))
    )


def _recording(path: str) -> list[dict[str, Any]]:
    def data_only(node: dict[str, Any]) -> dict[str, Any]:
        if "$" in node and not _DATA_TAGS.fullmatch(str(node["$"])):
            raise ValueError(f"it holds a value of the kind {node['$']!r}")
        return node

    try:
        with open(path, encoding="utf-8-sig") as file:
            recording = json.load(file, object_hook=data_only)
        if recording["format"] != RECORDING_FORMAT:
            raise ValueError("it has another format")
        if recording["version"] > RECORDING_VERSION:
            raise VerifyError(
                f"--input {path}: a newer ctlflow recorded it; upgrade, or record again"
            )
        folder = os.path.dirname(os.path.abspath(path))
        return [
            {
                "file": os.path.realpath(os.path.join(folder, call["file"])),
                "function": call["function"],
                "arguments": dict(call["arguments"]),
                "constructor": dict(call.get("constructor", {})),
            }
            for call in recording["calls"]
        ]
    except (ValueError, KeyError, TypeError, OSError, RecursionError) as error:
        cause = f"neither an .npz file nor a recording ({error})"
        raise VerifyError(
            f"--input {path}: {cause}; record with pytest --ctlflow-record"
        ) from error
