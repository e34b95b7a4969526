"""What the code does with each parameter, as a hint to what it should be given."""

from __future__ import annotations

import ast
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from .. import syntax
from ..jobs import MODULE, Plan, Program
from ..outline import outline_of
from ..trials import CONSTRUCTOR

Key = tuple[Any, ...]
"""A parameter's name, then the keys, positions and attributes that lead into it."""

TENSOR_ATTRIBUTES = {"shape", "dtype", "numpy", "get_shape", "set_shape", "ndim", "name", "device"}
TENSOR_ATTRIBUTES |= {"T", "astype", "reshape", "op", "graph", "size", "sum", "mean", "max", "min"}
VARIABLE_ATTRIBUTES = re.compile(r"assign\w*|scatter_\w+|read_value")
DATASET_ATTRIBUTES = {"map", "batch", "filter", "take", "shuffle", "prefetch", "repeat", "reduce"}

_BY_POSITION = {
    "int": {"range": (0, 1, 2), "gather": (1,), "gather_nd": (1,), "one_hot": (0, 1)}
    | {"embedding_lookup": (1,), "sequence_mask": (0, 1), "bincount": (0,), "top_k": (1,)}
    | {"segment_sum": (1,), "unsorted_segment_sum": (1, 2), "switch_case": (0,), "take": (1,)},
    "bool": {"boolean_mask": (1,), "where": (0,), "cond": (0,), "select": (0,), "reduce_any": (0,)}
    | {"logical_and": (0, 1), "logical_or": (0, 1), "logical_not": (0,), "reduce_all": (0,)},
    "scalar": {"range": (0, 1, 2), "cond": (0,), "top_k": (1,), "switch_case": (0,)},
    "data": {"Variable": (0,), "constant": (0,), "convert_to_tensor": (0,)},
}
_RANKS = {"matmul": 2, "matvec": 1, "transpose": 2, "conv2d": 4, "conv1d": 3, "len": 1}
_RANKS |= {"from_tensor_slices": 1, "unstack": 1, "inv": 2, "solve": 2, "cholesky": 2}


@dataclass
class Use:
    rank: int = 0
    """The least that it can be."""
    kinds: set[str] = field(default_factory=set)
    compared_with: list[Any] = field(default_factory=list)
    keys: dict[Any, None] = field(default_factory=dict)
    attributes: dict[str, None] = field(default_factory=dict)
    length: int = 0
    """Into how many names it is unpacked."""


class Usage:
    def __init__(self, plan: Plan, companion: str = "") -> None:
        self._uses: dict[Key, Use] = defaultdict(Use)
        self._followed: set[Any] = set()
        for program in plan.before, plan.after:
            self._functions = dict(focused_functions(program))
            name = companion or program.name
            entry = outline_of(program.texts[program.path]).functions.get(name)
            original = outline_of(plan.before.texts[plan.before.path]).functions
            if entry and (own := original.get(companion or plan.before.name)):
                names = zip(syntax.parameters(entry), syntax.parameters(own), strict=False)
                keywords = {a.arg: (a.arg,) for a in entry.args.kwonlyargs}
                self._read(entry, {new: (old,) for new, old in names} | keywords, 0)
            self._read_constructor(name.rpartition(".")[0])

    def of(self, key: Key) -> Use:
        return self._uses[key]

    def _read_constructor(self, class_name: str) -> None:
        constructor = self._functions.get(f"{class_name}.__init__")
        if constructor is None:
            return
        names = {name: (CONSTRUCTOR, name) for name in syntax.parameters(constructor)[1:]}
        stored = {}
        for node in ast.walk(constructor):
            if isinstance(node, ast.Assign) and syntax.last_name(node.value) in names:
                stored[ast.unparse(node.targets[0])] = names[syntax.last_name(node.value)]
        for name, method in self._functions.items():
            if name.startswith(f"{class_name}."):
                self._read(method, stored | (names if method is constructor else {}), 0)

    def _read(self, function: Any, names: dict[str, Key], depth: int) -> None:
        _Reader(self, names, depth).visit(ast.Module(function.body, []))

    def follow(self, call: ast.Call, keys: list[Key | None], depth: int) -> None:
        """Read the helper that `call` calls, with its parameters standing for `keys`."""
        name = syntax.last_name(call.func)
        for own_name, function in self._functions.items():
            if own_name.rpartition(".")[2] == name and depth < 3 and any(keys):
                parameters = [p for p in syntax.parameters(function) if p not in ("self", "cls")]
                parameters = parameters[: len(call.args)] + [k.arg or "" for k in call.keywords]
                pairs = zip(parameters, keys, strict=False)
                names = {parameter: key for parameter, key in pairs if key}
                if (mark := (function, *names.items())) not in self._followed:
                    self._followed.add(mark)
                    self._read(function, names, depth + 1)


class _Reader(ast.NodeVisitor):
    def __init__(self, usage: Usage, names: dict[str, Key], depth: int) -> None:
        self._usage, self._depth = usage, depth
        self._names = {name: (key, 0) for name, key in names.items() if name != "self"}

    def _find(self, node: ast.AST) -> tuple[Key, int] | None:
        """Which value `node` is, and how many of its axes have been indexed away."""
        if isinstance(node, (ast.Name, ast.Attribute)) and ast.unparse(node) in self._names:
            return self._names[ast.unparse(node)]
        found = self._find(node.value) if isinstance(node, (ast.Attribute, ast.Subscript)) else None
        if found and isinstance(node, ast.Attribute):
            return None if _is_tensor_attribute(node.attr) else ((*found[0], node.attr), 0)
        if found and isinstance(node, ast.Subscript):
            if isinstance(key := getattr(node.slice, "value", None), str):
                return (*found[0], key), 0
            return found[0], found[1] + sum(not isinstance(i, ast.Slice) for i in _indices(node))
        return None

    def _note(self, node: ast.AST, rank: int = 0, kind: str = "") -> Use:
        key, taken = self._find(node) or ((), 0)
        use = self._usage.of(key)
        use.rank = max(use.rank, rank + taken)
        if kind and not (kind == "scalar" and taken):
            use.kinds.add(kind)
        return use

    def visit_Subscript(self, node: ast.Subscript) -> None:
        index = getattr(node.slice, "value", None)
        if isinstance(node.slice, ast.Constant) and isinstance(index, str):
            self._note(node.value).keys[index] = None
        elif shaped := _shape_of(node.value):
            axis = _integer(node.slice) or 0
            self._note(shaped, max(axis + 1, -axis))
        else:
            self._note(node.value, len(_indices(node)))
            for part in _indices(node):
                bounds = [part.lower, part.upper] if isinstance(part, ast.Slice) else [part]
                for bound in filter(None, bounds):
                    self._note(bound.left if isinstance(bound, ast.BinOp) else bound, kind="int")
        self.generic_visit(node)

    def visit_Attribute(self, node: ast.Attribute) -> None:
        if VARIABLE_ATTRIBUTES.fullmatch(node.attr):
            self._note(node.value, kind="variable")
        elif node.attr in DATASET_ATTRIBUTES:
            self._note(node.value, kind="dataset")
        elif node.attr.endswith(("variables", "_weights")):
            self._note(node.value, kind="model")
        elif _is_tensor_attribute(node.attr):
            self._note(node.value, kind="tensor")
        elif not node.attr.startswith("_"):
            self._note(node.value).attributes[node.attr] = None
        self.generic_visit(node)

    def visit_For(self, node: ast.For | ast.comprehension) -> None:
        self._iterate(node.target, node.iter)
        self.generic_visit(node)

    def visit_ListComp(self, node: Any) -> None:
        for generator in node.generators:
            self._iterate(generator.target, generator.iter)
        self.generic_visit(node)

    visit_GeneratorExp = visit_ListComp

    def _iterate(self, target: ast.expr, source: ast.expr) -> None:
        wrapper = syntax.last_name(source.func) if isinstance(source, ast.Call) else ""
        parts: Any = getattr(target, "elts", [])
        if wrapper in ("zip", "enumerate"):
            for part, argument in zip(parts[wrapper == "enumerate" :], source.args, strict=False):  # type: ignore
                self._iterate(part, argument)
        elif wrapper in ("reversed", "unstack") and source.args:  # type: ignore
            self._iterate(target, source.args[0])  # type: ignore
        elif found := self._find(source):
            self._note(source, 1 + bool(parts), "iterated")
            if isinstance(target, ast.Name):
                self._names[target.id] = found[0], found[1] + 1

    def visit_Assign(self, node: ast.Assign) -> None:
        target = node.targets[0]
        self.generic_visit(node)
        if isinstance(target, (ast.Tuple, ast.List)):
            if shaped := _shape_of(node.value):
                self._note(shaped, len(target.elts))
            elif (found := self._find(node.value)) and not found[1]:
                self._note(node.value).length = len(target.elts)
                for index, part in enumerate(target.elts):
                    self._names[ast.unparse(part)] = (*found[0], index), 0
        elif isinstance(target, ast.Name) and (found := self._find(node.value)):
            self._names[target.id] = found

    def visit_If(self, node: ast.If | ast.IfExp | ast.While) -> None:
        self._truth(node.test)
        self.generic_visit(node)

    visit_IfExp = visit_While = visit_If

    def _truth(self, test: ast.expr) -> None:
        if isinstance(test, (ast.BoolOp, ast.UnaryOp)):
            for part in test.values if isinstance(test, ast.BoolOp) else [test.operand]:
                self._truth(part)
        else:
            self._note(test, kind="bool")

    def visit_Compare(self, node: ast.Compare) -> None:
        for other in node.comparators:
            literals = [getattr(n, "value", None) for n in getattr(other, "elts", [other])]
            self._note(node.left).compared_with += [
                v for v in literals if isinstance(v, (str, int))
            ]
        self.generic_visit(node)

    def visit_BinOp(self, node: ast.BinOp) -> None:
        for side in node.left, node.right:
            self._note(side, kind="tensor")
            if isinstance(node.op, ast.MatMult):
                self._note(side, 2)
            elif isinstance(node.op, (ast.Mod, ast.FloorDiv, ast.LShift, ast.RShift)):
                self._note(side, kind="whole")
        self.generic_visit(node)

    def visit_Call(self, node: ast.Call) -> None:
        name, dotted = syntax.last_name(node.func), ast.unparse(node.func)
        self._note(node.func, kind="callable")
        axis = next((_integer(k.value) for k in node.keywords if k.arg == "axis"), None)
        for position, argument in enumerate(node.args):
            for kind, table in _BY_POSITION.items():
                if position in table.get(name, ()):
                    self._note(argument, kind=kind)
            if dotted.startswith("tf.") and ".nest." not in dotted:
                self._note(argument, kind="tensor")
            if ".bitwise." in dotted or ".strings." in dotted:
                self._note(argument, kind="int" if ".bitwise." in dotted else "string")
            if position == 0 or name == "matmul":
                self._note(argument, 3 if ".image." in dotted else _RANKS.get(name, 0))
            if position == 0 and axis is not None and name not in ("expand_dims", "stack"):
                self._note(argument, max(axis + 1, -axis))
            if name == "assert_has_rank" and (shaped := _shape_of(node.func.value)):  # type: ignore
                self._note(shaped, _integer(argument) or 0)
        for keyword in node.keywords:
            if keyword.arg == "labels" and "sparse" in name:
                self._note(keyword.value, kind="int")
        found = [self._find(value) for value in [*node.args, *(k.value for k in node.keywords)]]
        self._usage.follow(node, [f[0] if f and not f[1] else None for f in found], self._depth)
        self.generic_visit(node)


def _is_tensor_attribute(name: str) -> bool:
    return name in TENSOR_ATTRIBUTES or name in DATASET_ATTRIBUTES or name.startswith("assign")


def _indices(node: ast.Subscript) -> list[ast.expr]:
    """The indices that use up an axis."""
    parts = node.slice.elts if isinstance(node.slice, ast.Tuple) else [node.slice]
    return [p for p in parts if ast.unparse(p).rpartition(".")[2] not in ("None", "newaxis", "")]


def _shape_of(node: ast.AST) -> ast.expr | None:
    """`x`, for `x.shape`, `x.get_shape()` and `tf.shape(x)`."""
    if isinstance(node, ast.Call) and syntax.last_name(node.func) == "shape" and node.args:
        return node.args[0]
    node = node.func if isinstance(node, ast.Call) else node
    is_shape = isinstance(node, ast.Attribute) and node.attr in ("shape", "get_shape")
    return node.value if is_shape else None  # type: ignore


def _integer(node: ast.AST) -> int | None:
    return int(text) if re.fullmatch(r"-?\d+", text := ast.unparse(node)) else None


def focused_functions(program: Program) -> Iterator[tuple[str, Any]]:
    for path, names in program.focus.items():
        functions = outline_of(program.texts[path]).functions
        yield from ((name, functions[name]) for name in sorted(names) if name in functions)


def focused_nodes(program: Program) -> Iterator[ast.AST]:
    """The code that the entry can reach, with the module's constants that it names."""
    for path, names in program.focus.items():
        outline = outline_of(program.texts[path])
        functions = [outline.functions[name] for name in sorted(names) if name in outline.functions]
        used = set().union(*map(syntax.free_names, functions))
        others = [
            statement
            for statement in outline.statements
            if not isinstance(statement, syntax.Definition)
            and (program.name == MODULE or syntax.bound_names(statement) & used)
        ]
        yield from (node for top in [*functions, *others] for node in ast.walk(top))


def literals(plan: Plan) -> list[Any]:
    """The numbers and short strings in both sides' code. Those on changed lines come first."""
    changed = plan.after.changed_text() + "\n" + plan.before.changed_text()
    found: dict[Any, None] = {
        node.value: None
        for program in (plan.after, plan.before)
        for node in focused_nodes(program)
        if isinstance(node, ast.Constant) and type(node.value) in (int, float, str)
    }
    usable = [v for v in found if (len(v) < 24 if isinstance(v, str) else abs(v) <= 1e8)]
    return sorted(usable, key=lambda value: str(value) not in changed)
