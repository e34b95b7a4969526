"""Lists the control flow of an exported graph, and what in it depends on data or on Python."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from typing import Any, NamedTuple

from .graph_files import Graph
from .graph_flow import CONDITIONALS, LOOPS, Body, Program, attribute, data_inputs
from .graph_frames import Frames

RULES = {
    "CTL309": "gradient-cut",
    "CTL402": "v1-where",
    "CTL403": "v1-control-flow",
    "CTL405": "dynamic-shape-where",
}

_CALLBACKS = ("PyFunc", "PyFuncStateless", "EagerPyFunc")
_V1_ARRAYS = ("TensorArray", "TensorArrayV2", "TensorArrayV3")
_LISTS = ("TensorListReserve", "EmptyTensorList", "TensorListFromTensor", "TensorListScatterV2")
_KNOWN_FROM_SHAPES = ("Const", "Shape", "ShapeN", "Size", "Rank", "TensorListLength")
_PASS_ON = ("Identity", "Enter", "Switch", "Merge", "NextIteration", "Exit")


class Item(NamedTuple):
    kind: str
    """where, select, conditional, loop, tensor-array or python-callback."""
    op: str
    name: str
    note: str = ""
    rule: str | None = None
    data_dependent_shape: bool = False
    needs_python: bool = False
    function: str | None = None
    """The library function that holds the node, or None for the main graph."""
    entry: str = ""
    """The main graph, a signature, or a function that nothing else calls."""
    inside: tuple[str, ...] = ()
    """The loops and conditionals around it, outermost first."""


def control_flow_of(graph: Graph) -> list[Item]:
    """Each item comes after the one that holds it. A function is listed once, where first used."""
    return list(_Survey(graph).items())


class _Survey:
    def __init__(self, graph: Graph) -> None:
        self._program = Program(graph.definition)
        self._signatures = graph.signatures
        self._seen: set[Body] = set()

    def items(self) -> Iterator[Item]:
        program = self._program
        yield from self._walk(program.main, "graph", ())
        # What only an unused function calls waits for its caller.
        for body in sorted(program.functions.values(), key=lambda body: body in program.callers):
            yield from self._walk(body, f"function {body.name}", ())

    def _walk(self, body: Body, entry: str, inside: tuple[str, ...]) -> Iterator[Item]:
        if body in self._seen:
            return
        self._seen.add(body)
        frames = Frames(body)
        by_holder: dict[tuple[str, ...], list[tuple[Any, Item | None]]] = defaultdict(list)
        for node in body.nodes:
            item = self._item(body, node, frames)
            if item or self._program.callees(body, node):
                by_holder[frames.around(node)].append((node, item))

        def held_by(holders: tuple[str, ...]) -> Iterator[Item]:
            around = inside + holders
            for node, item in by_holder.pop(holders, ()):
                if item:
                    yield item._replace(function=body.name, entry=entry, inside=around)
                if item and node.name in frames.starts:
                    yield from held_by((*holders, item.name))
                signature = not item and body.name is None and self._signatures.get(node.name)
                for callee in self._program.callees(body, node):
                    yield from self._walk(
                        callee,
                        f"signature {signature}" if signature else entry,
                        (*around, item.name) if item else around,
                    )

        while by_holder:
            yield from held_by(min(by_holder, key=len))

    def _item(self, body: Body, node: Any, frames: Frames) -> Item | None:
        op, name = node.op, node.name
        if name in frames.starts:
            kind, name = frames.starts[name]
            op = "Enter/Exit" if kind == "loop" else "Switch/Merge"
            return Item(kind, op, name, "TF1 control flow", "CTL403")
        if op in CONDITIONALS or op in LOOPS:
            return Item("loop" if op in LOOPS else "conditional", op, name)
        if op == "Where":
            note = "gives a row for each true element"
            return Item("where", op, name, note, "CTL405", data_dependent_shape=True)
        if op == "SelectV2":
            return Item("select", op, name)
        if op == "Select" and not _picks_checkpoint_name(body, node):
            return Item("select", op, name, "a rank-1 condition picks rows", "CTL402")
        if op in _CALLBACKS:
            note = "calls back into the Python process that made the graph"
            return Item("python-callback", op, name, note, "CTL309", needs_python=True)
        if op in _V1_ARRAYS or op in _LISTS:
            note = self._why_length_varies(body, node)
            return Item("tensor-array", op, name, note, data_dependent_shape=bool(note))
        return None

    def _why_length_varies(self, body: Body, node: Any) -> str:
        grows = node.op == "EmptyTensorList" or attribute(node, "dynamic_size", "b")
        if grows or (body, node.name) in self._growing_lists:
            return "grows as it is written"
        at = 0 if node.op in _V1_ARRAYS else 1 if node.op == "TensorListReserve" else None
        size = [] if at is None else [(body, tensor) for tensor in node.input[at:][:1]]

        def look_past(node: Any) -> list[str] | None:
            if node.op in _KNOWN_FROM_SHAPES:
                return []
            # A Switch hands on its first input, whatever it switches on.
            return data_inputs(node)[: 1 if node.op == "Switch" else None] or None

        is_from_data = any(self._program.sources(size, look_past))
        return "its size comes from a tensor's value" if is_from_data else ""

    @cached_property
    def _growing_lists(self) -> set[tuple[Body, str]]:
        """In TF2 it is the writes that say whether a TensorArray may grow."""
        grown = (
            (body, tensor)
            for body in self._program.bodies
            for node in body.nodes
            if node.op in ("TensorListResize", "TensorListPushBack")
            or (
                node.op == "TensorListSetItem"
                and attribute(node, "resize_if_index_out_of_bounds", "b")
            )
            for tensor in node.input[:1]
        )

        def look_past(node: Any) -> list[str] | None:
            if node.op in _PASS_ON or (node.op.startswith("TensorList") and node.op not in _LISTS):
                return data_inputs(node)[: None if node.op == "Merge" else 1]
            return None

        return {(body, node.name) for body, node in self._program.sources(grown, look_past) if node}


def _picks_checkpoint_name(body: Body, select: Any) -> bool:
    """Every saver has one Select, on whether the path is on S3. It is no part of the model."""
    condition = body.producer(select.input[0]) if select.input else None
    return condition is not None and condition.op == "StaticRegexFullMatch"
