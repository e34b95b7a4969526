"""`ctlflow graph`."""

import json
import sys
from collections import Counter
from collections.abc import Iterator
from enum import Enum
from typing import TYPE_CHECKING, Annotated

import typer

from .options import Color
from .terminal import Paint, UsageError, counted, painter, printable

if TYPE_CHECKING:
    from ..runtime_check.graph import Item

_NOUNS = {
    "loop": "loop",
    "conditional": "conditional",
    "where": "Where",
    "select": "Select",
    "tensor-array": "TensorArray",
    "python-callback": "Python callback",
}


class GraphFormat(str, Enum):
    text = "text"
    json = "json"


def graph(
    model: Annotated[
        str, typer.Argument(metavar="MODEL", help="A SavedModel folder, or a .pb or .pbtxt file.")
    ],
    output_format: Annotated[
        GraphFormat, typer.Option(metavar="FORMAT", help="text or json.")
    ] = GraphFormat.text,
    color: Annotated[
        Color, typer.Option(metavar="WHEN", help="auto, always or never.")
    ] = Color.auto,
) -> None:
    """List the control flow of an exported model, and which shapes depend on data."""
    from ..runtime_check.graph import RULES, control_flow_of
    from ..runtime_check.graph_files import GraphError, read_model

    try:
        read = read_model(model)
    except GraphError as error:
        raise UsageError(f"{model}: {error}") from error
    items = [item for each in read.graphs for item in control_flow_of(each)]
    if output_format is GraphFormat.json:
        rules = {code: {"code": code, "name": name} for code, name in RULES.items()}
        entries = [item._asdict() | {"rule": rules.get(item.rule or "")} for item in items]
        print(json.dumps(entries, indent=2))
    else:
        lines = [*_tree(items, RULES, painter(sys.stdout, color)), *_summary(read.format, items)]
        print("\n".join(lines))


def _tree(items: "list[Item]", rules: dict[str, str], paint: Paint) -> Iterator[str]:
    by_entry: dict[str, list[Item]] = {}
    for item in items:
        by_entry.setdefault(item.entry, []).append(item)
    for entry, its_items in by_entry.items():
        yield paint(printable(entry), "bold")
        for item in its_items:
            indent = "  " * (len(item.inside) + 1)
            line = f"{indent}{paint(_NOUNS[item.kind], 'cyan')} {printable(item.name)}"
            line += f" ({item.op})" if item.op != _NOUNS[item.kind] else ""
            remarks = [
                paint("data-dependent shape", "bold yellow") * item.data_dependent_shape,
                paint("cannot leave Python", "bold red") * item.needs_python,
                item.note,
            ]
            line += "".join(f": {remark}" for remark in remarks if remark)
            yield line + (f" [{item.rule} {rules[item.rule]}]" if item.rule else "")
        yield ""


def _summary(model_format: str, items: "list[Item]") -> Iterator[str]:
    kinds = Counter(item.kind for item in items)
    counts = ", ".join(counted(kinds[kind], noun) for kind, noun in _NOUNS.items() if kinds[kind])
    yield f"{model_format}: {counts or 'no control flow'}."
    if items:
        dynamic = sum(item.data_dependent_shape for item in items)
        bound = sum(item.needs_python for item in items)
        yield f"{dynamic:,} with a data-dependent shape, {bound:,} that cannot leave Python."
    if any(item.rule for item in items):
        yield "`ctlflow rule CODE` explains a rule, and what to change in the source."
