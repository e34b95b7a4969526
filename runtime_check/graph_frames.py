"""Recovers TF1's loops and conditionals from a graph's Enter, Switch and Merge nodes."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any, NamedTuple

from .graph_flow import Body, attribute, data_inputs

_SWITCHES = ("Switch", "RefSwitch", "_SwitchN")
_MERGES = ("Merge", "RefMerge")
_ENTERS = ("Enter", "RefEnter")
_EXITS = ("Exit", "RefExit")
_BACK_EDGES = ("NextIteration", "RefNextIteration")

# The second form is that of a TF2 conditional that was lowered when the graph was frozen.
_MERGE_SUFFIX = re.compile(r"/(Merge(_\d+)?|(output|branch_executed)/_\d+)$")


class _Context(NamedTuple):
    is_loop: bool
    key: str
    """A loop's frame, or the tensor on which a conditional switches."""


class Frames:
    """Which loops and conditionals each node of a body runs in, found along the edges."""

    def __init__(self, body: Body) -> None:
        self.starts: dict[str, tuple[str, str]] = {}
        """By the name of one node for each construct: "loop" or "conditional", and its name."""
        self._body = body
        self._contexts: dict[str, tuple[_Context, ...]] = {}
        self._names: dict[_Context, dict[str, None]] = defaultdict(dict)
        if any(node.op in _SWITCHES for node in body.nodes):
            for node in self._inputs_first():
                self._contexts[node.name] = self._context_of(node)

    def around(self, node: Any) -> tuple[str, ...]:
        """The names of the constructs that hold `node`, outermost first."""
        contexts = self._contexts.get(node.name, ())
        names = []
        for context in contexts[:-1] if node.op in _ENTERS else contexts:
            # Several conditionals may switch on one tensor, and then only names tell them apart.
            known = self._names[context]
            scopes = (node.name[: slash.start()] for slash in re.finditer("/", node.name))
            name = next((scope for scope in scopes if scope in known), next(iter(known), None))
            names += [name] if name else []
        return tuple(names)

    def _context_of(self, node: Any) -> tuple[_Context, ...]:
        producers = self._producers(node)
        outer = max((self._contexts.get(p.name, ()) for p in producers), key=len, default=())
        if node.op in _ENTERS:
            frame = (attribute(node, "frame_name", "s") or b"").decode(errors="replace")
            self._start(node, _Context(True, frame), frame.removesuffix("/while_context"))
            return *outer, _Context(True, frame)
        if node.op in _EXITS:
            return outer[: max((at for at, c in enumerate(outer) if c.is_loop), default=0)]
        if node.op in _SWITCHES and (predicate := self._predicate(node)):
            return *outer, _Context(False, predicate)
        closes_pass = any(producer.op in _BACK_EDGES for producer in producers)
        if node.op in _MERGES and not closes_pass and outer and not outer[-1].is_loop:
            self._start(node, outer[-1], _MERGE_SUFFIX.sub("", node.name))
            return outer[:-1]
        return outer

    def _start(self, node: Any, context: _Context, name: str) -> None:
        if name not in self._names[context]:
            self._names[context][name] = None
            self.starts[node.name] = "loop" if context.is_loop else "conditional", name

    def _predicate(self, switch: Any) -> str | None:
        """None for the Switch that ends a loop."""
        seen = set()
        tensor = "".join(data_inputs(switch)[1:2])
        while (node := self._body.producer(tensor)) and tensor not in seen:
            seen.add(tensor)
            if node.op == "LoopCond":
                return None
            if node.op == "Identity" and node.input:
                tensor = node.input[0]
        return tensor.removesuffix(":0")

    def _producers(self, node: Any) -> list[Any]:
        return [producer for producer in map(self._body.producer, node.input) if producer]

    def _inputs_first(self) -> Iterator[Any]:
        seen: set[str] = set()
        pending = [(node, False) for node in reversed(self._body.nodes)]
        while pending:
            node, is_ready = pending.pop()
            if is_ready:
                yield node
            elif node.name not in seen:
                seen.add(node.name)
                pending.append((node, True))
                pending += [(p, False) for p in self._producers(node) if p.op not in _BACK_EDGES]
