"""A GraphDef as bodies of nodes, and where a tensor comes from, through calls and loops."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from typing import Any

CONDITIONALS = frozenset({"If", "StatelessIf", "Case", "StatelessCase"})
LOOPS = frozenset({"While", "StatelessWhile", "For"})
_CALLS = frozenset({"PartitionedCall", "StatefulPartitionedCall"})


class Body:
    """The main graph, whose `name` is None, or a function of its library."""

    def __init__(self, nodes: Any, function: Any = None) -> None:
        self.nodes = nodes
        self.name: str | None = function.signature.name if function else None
        self._function = function

    @cached_property
    def by_name(self) -> dict[str, Any]:
        return {node.name: node for node in self.nodes}

    @cached_property
    def parameters(self) -> dict[str, int]:
        arguments = self._function.signature.input_arg if self._function else ()
        return {argument.name: index for index, argument in enumerate(arguments)}

    @cached_property
    def results(self) -> list[str]:
        returned = {entry.key: entry.value for entry in self._function.ret}
        return [returned.get(result.name, "") for result in self._function.signature.output_arg]

    def producer(self, tensor: str) -> Any:
        """The node behind `node`, `node:1`, `node:output:1` or `^node`. None for a parameter."""
        return self.by_name.get(node_name(tensor))


def node_name(tensor: str) -> str:
    return tensor.removeprefix("^").partition(":")[0]


def data_inputs(node: Any) -> list[str]:
    return [tensor for tensor in node.input if not tensor.startswith("^")]


def attribute(node: Any, key: str, field: str) -> Any:
    return next((getattr(entry.value, field) for entry in node.attr if entry.key == key), None)


class Program:
    def __init__(self, graph: Any) -> None:
        self.main = Body(graph.node)
        bodies = (Body(function.node_def, function) for function in graph.library.function)
        self.functions = {body.name: body for body in bodies}
        self.bodies = [self.main, *self.functions.values()]
        self._callees: dict[tuple[Body, str], list[Body]] = {}
        self.callers: dict[Body, list[tuple[Body, Any]]] = defaultdict(list)
        for body in self.bodies if self.functions else ():
            for node in body.nodes:
                if callees := [self.functions[n] for n in _named(node) if n in self.functions]:
                    self._callees[body, node.name] = callees
                    for callee in callees:
                        self.callers[callee].append((body, node))

    def callees(self, body: Body, node: Any) -> list[Body]:
        return self._callees.get((body, node.name), [])

    def sources(
        self, tensors: Iterable[tuple[Body, str]], look_past: Callable[[Any], list[str] | None]
    ) -> Iterator[tuple[Body, Any]]:
        """The nodes that `tensors` come from, and None for an argument that nothing here gives.

        `look_past(node)` gives the inputs to go on with, or None if the node is a source.
        """
        pending = list(tensors)
        seen = set(pending)
        while pending:
            body, tensor = pending.pop()
            node = body.producer(tensor)
            if node is None:
                earlier = self._arguments(body, body.parameters.get(tensor))
            elif self.callees(body, node) and _first_argument(node) is not None:
                earlier = self._results(body, node, tensor)
            else:
                inputs = look_past(node)
                earlier = None if inputs is None else [(body, name) for name in inputs]
            if earlier is None:
                yield body, node
            else:
                pending += [place for place in earlier if place not in seen]
                seen.update(earlier)

    def _arguments(self, body: Body, index: int | None) -> list[tuple[Body, str]] | None:
        given = []
        for caller, node in self.callers.get(body, ()):
            first = _first_argument(node)
            if first is None or index is None:
                return None
            given += [(caller, tensor) for tensor in node.input[first + index :][:1]]
        return given or None

    def _results(self, body: Body, node: Any, tensor: str) -> list[tuple[Body, str]]:
        last_part = tensor.rpartition(":")[2]
        index = int(last_part) if ":" in tensor and last_part.isdecimal() else 0
        callees = self.callees(body, node)
        if node.op in LOOPS:
            callees = [c for c in callees if c.name == attribute(node, "body", "func").name]
        return [(callee, result) for callee in callees for result in callee.results[index:][:1]]


def _first_argument(node: Any) -> int | None:
    """Which input the node's functions get first. None if it feeds them, as a dataset does."""
    if node.op in CONDITIONALS:
        return 1
    return 0 if node.op in _CALLS or node.op in ("While", "StatelessWhile") else None


def _named(node: Any) -> Iterator[str]:
    """The functions that a node may call."""
    yield node.op
    for entry in sorted(node.attr, key=lambda entry: _PART_ORDER.get(entry.key, 0)):
        if entry.value.HasField("func"):
            yield entry.value.func.name
        elif entry.value.HasField("list"):
            yield from (function.name for function in entry.value.list.func)


_PART_ORDER = {"body": 1, "else_branch": 1}
