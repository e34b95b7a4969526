"""A Python condition as a boolean tensor: `and`, `or`, `not`, chains, `in`, `any` and `all`."""

from __future__ import annotations

import ast
from collections.abc import Sequence
from typing import NamedTuple

from ...analyzers.model.merging import dtype_of
from ...analyzers.model.queries import COMPARISONS
from ...analyzers.model.syntax import brief
from ...analyzers.model.values import Items, Tensor, Unknown, Value, is_none
from ..names import own_nodes
from ..planning import Decline
from ..precedence import BIT_AND, BIT_OR, COMPARISON, OR, SIGN, bracketed
from .dtypes import sure_dtype
from .movable import has_graph_effect
from .ranks import ELEMENTWISE, has_many_elements
from .site import Site, is_keras_tensor
from .sorts import is_opaque, may_be_tensor

_SIGNS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_NEVER_FAIL = ELEMENTWISE - {"floordiv", "floormod"} | {"size", "shape", "norm", "count_nonzero"}


class Test(NamedTuple):
    """A condition, parted into the Python flags that settle it first and the rest."""

    flags: Sequence[ast.expr]
    operands: Sequence[ast.expr]
    is_and: bool

    def flag_text(self, site: Site) -> str:
        word = " and " if self.is_and else " or "
        return word.join(bracketed(site.text(flag), OR + self.is_and) for flag in self.flags)

    def around(self, site: Site, choice: str, if_true: str, if_false: str) -> str:
        """The expression that makes the graph's `choice` only if the flags leave it open."""
        if not self.flags:
            return choice
        first, second = (choice, if_false) if self.is_and else (if_true, choice)
        return f"{bracketed(first, OR)} if {self.flag_text(site)} else {second}"


def whole_condition(site: Site, node: ast.AST) -> ast.expr:
    """The largest expression of logic around the expression `node`."""
    assert isinstance(node, ast.expr)
    while True:
        parent = site.syntax.parent(node)
        if isinstance(parent, ast.List | ast.Tuple):
            parent = site.syntax.parent(parent)
            if site.callee(parent) not in ("any", "all"):
                return node
        elif not _logical_parts(site, parent) and not _is_special_comparison(parent, node):
            return node
        assert isinstance(parent, ast.expr)
        node = parent


def _is_special_comparison(parent: ast.AST, node: ast.AST) -> bool:
    is_left = isinstance(parent, ast.Compare) and node is parent.left
    return is_left and isinstance(parent.ops[0], ast.In | ast.NotIn)  # type: ignore


def _logical_parts(site: Site, node: ast.AST) -> Sequence[ast.expr]:
    match node, site.callee(node):
        case ast.BoolOp(values=parts), _:
            return parts
        case (ast.UnaryOp(op=ast.Not(), operand=part), _) | (ast.Call(args=[part]), "bool"):
            return [part]
        case ast.Call(args=[ast.List(elts=parts) | ast.Tuple(elts=parts)]), "any" | "all":
            return parts
        case ast.Call(args=[ast.GeneratorExp(elt=part) | ast.ListComp(elt=part)]), "any" | "all":
            return [part]
        case ast.Call(args=[part]), "any" | "all":
            return [part]
    return []


def tested_values(site: Site, node: ast.expr) -> list[Value]:
    """The tensors on which a condition depends. None of them means that Python settles it."""
    if node in site.swaps and node in site.assumed:
        return [*filter(may_be_tensor, [site.assumed[node]])]
    if parts := _logical_parts(site, node):
        return [value for part in parts for value in tested_values(site, part)]
    value = site.value(node)
    if not isinstance(node, ast.Compare):
        held = value.parts() if _is_list_of_tests(site, node) else [value]
        return [part for part in held if may_be_tensor(part)]
    sides = [site.value(side) for side in (node.left, *node.comparators)]
    if isinstance(node.ops[0], ast.Is | ast.IsNot):
        is_flag = isinstance(sides[0], Tensor) and getattr(sides[1], "kind", "") == "bool"
        return sides[:1] if is_flag and not sides[0].premises else []
    if isinstance(node.ops[0], ast.In | ast.NotIn):
        return sides[:1] if isinstance(sides[0], Tensor) else []
    if any(map(is_none, sides)):
        return []
    if isinstance(value, Tensor):
        return [value]
    # What only the inside of `ast.Compare` shows: `==` in TF1, or an operand that was put in.
    put_in = [site.assumed[inner] for inner in own_nodes(node) if inner in site.assumed]
    return [value for value in [*sides, *put_in] if may_be_tensor(value)]


def _is_list_of_tests(site: Site, node: ast.expr) -> bool:
    is_argument = site.callee(site.syntax.parent(node)) in ("any", "all")
    return is_argument and isinstance(site.value(node), Items)


def is_elementwise(site: Site, node: ast.expr) -> bool:
    """Whether a condition has an answer for each element."""
    if site.callee(node) in ("any", "all"):
        return False
    if parts := _logical_parts(site, node):
        return any(is_elementwise(site, part) for part in parts)
    return any(map(has_many_elements, tested_values(site, node)))


def _is_flag(site: Site, node: ast.expr) -> bool:
    """Whether Python can test `node`. What is compared by size may be a tensor that we miss."""
    if tested_values(site, node):
        return False
    value = site.value(node)
    by_size = isinstance(node, ast.Compare) and value.op in COMPARISONS - {"equal", "not_equal"}
    return not (by_size and isinstance(value, Unknown) and is_opaque(value))


def split_test(site: Site, node: ast.expr) -> Test:
    if not isinstance(node, ast.BoolOp):
        return Test([], [node], True)
    flags: list[ast.expr] = []
    operands: list[ast.expr] = []
    for operand in node.values:
        may_go_first = _is_flag(site, operand) and not has_graph_effect(site, operands)
        (flags if may_go_first else operands).append(operand)
    return Test(flags, operands, isinstance(node.op, ast.And))


def predicate(
    site: Site, test: Test, swaps: dict[ast.AST, str] | None = None, *, may_be_bool: bool = False
) -> str:
    """The operands of `test` as one boolean tensor, or with `may_be_bool` a Python bool too."""
    if any(isinstance(node, ast.NamedExpr) for node in own_nodes(test.operands)):
        raise Decline("the condition uses `:=`")
    text, is_tensor = _Writer(site, swaps or {}).joined(test.operands, test.is_and)
    return text if is_tensor or may_be_bool else site.call("convert_to_tensor", text)


def may_be_python(site: Site, value: Value) -> bool:
    """Whether a scalar is a tensor only because this caller passed one. `cond` refuses a bool."""
    if not isinstance(value, Tensor) or has_many_elements(value):
        return False
    if any(value is given for given in site.given):
        is_declared = value.op != "argument" and value.node in site.frame.values
        is_callback = site.frame.entered is not None and site.frame.entered.is_body
        return bool(value.premises) or not (is_declared or is_callback)
    operands = [part for part in value.inputs if isinstance(part, Tensor)]
    is_operator = isinstance(value.node, ast.BinOp | ast.Compare | ast.UnaryOp | ast.BoolOp)
    return is_operator and bool(operands) and all(may_be_python(site, v) for v in operands)


def negated(text: str) -> str:
    return f"~{bracketed(text, SIGN)}"


def is_truth_value(site: Site, node: ast.expr) -> bool:
    """Whether `node` is only ever true or false, unlike `x or default`."""
    if isinstance(node, ast.BoolOp):
        return all(is_truth_value(site, part) for part in node.values)
    is_logic = isinstance(node, ast.Compare) or bool(_logical_parts(site, node))
    return is_logic or dtype_of(site.value(node)) == "bool"


class _Truth(NamedTuple):
    text: str
    is_tensor: bool = True


class _Writer:
    def __init__(self, site: Site, swaps: dict[ast.AST, str]) -> None:
        self.site = site
        self.swaps = swaps

    def text(self, node: ast.expr) -> str:
        return self.site.text(node, self.swaps)

    def truth(self, node: ast.expr) -> _Truth:
        site = self.site
        if not tested_values(site, node):
            is_bool = is_truth_value(site, node)
            return _Truth(self.text(node) if is_bool else f"bool({self.text(node)})", False)
        if node in site.assumed and node in site.swaps:
            return _Truth(self.text(node))
        parts = _logical_parts(site, node)
        match node:
            case ast.BoolOp():
                return self.joined(parts, isinstance(node.op, ast.And))
            case ast.UnaryOp(op=ast.Not()):
                return _Truth(site.call("logical_not", self.truth(parts[0]).text))
            case ast.Compare():
                return self.comparison(node)
            case ast.Call() if parts:
                return self.builtin(node, parts)
        return self.plain(node)

    def plain(self, node: ast.expr) -> _Truth:
        site, text = self.site, self.text(node)
        value = site.value(node)
        dtype = dtype_of(value)
        if dtype == "string":
            raise Decline(f"`{brief(node)}` is a string")
        function = site.frame.function
        is_given = any(value is given for given in site.given)
        if dtype != "bool" and (has_many_elements(value) or (is_given and dtype is None)):
            site.caution(f"`{text}` is tested for its value; you may mean `is not None`")
        if function and is_none(function.defaults.get(text)):
            text = f"False if {text} is None else {text}"
        if isinstance(value.node, ast.BoolOp) and not all(map(may_be_tensor, value.inputs)):
            site.caution(f"`{text}` may hold a Python flag; check that it is never None")
        elif dtype == "bool":
            return _Truth(text, not may_be_python(site, value))
        elif sure_dtype(site.frame, value):
            return _Truth(site.call("not_equal", text, "0"))
        return _Truth(site.call("cast", text, site.dtype("bool")))

    def builtin(self, node: ast.Call, parts: Sequence[ast.expr]) -> _Truth:
        name, argument = self.site.callee(node), node.args[0]
        if name == "bool":
            return self.truth(argument)
        if any(isinstance(part, ast.Starred) for part in parts):
            raise Decline(f"the argument of `{name}` uses `*`")
        is_display = isinstance(argument, ast.List | ast.Tuple)
        if argument is not parts[0] and any(is_elementwise(self.site, part) for part in parts):
            raise Decline(f"each item of `{name}` has several elements")
        if is_display:
            return self.joined(parts, name == "all")
        if argument is not parts[0]:
            listed = self.site.text(argument, {**self.swaps, parts[0]: self.truth(parts[0]).text})
            return _Truth(self.site.call(f"reduce_{name}", f"[{listed[1:-1]}]"))
        if any(dtype_of(value) != "bool" for value in tested_values(self.site, argument)):
            raise Decline(f"the items of `{name}` may not be boolean")
        return _Truth(self.site.call(f"reduce_{name}", self.text(argument)))

    def comparison(self, node: ast.Compare) -> _Truth:
        site, kind, right = self.site, node.ops[0], node.comparators[0]
        if isinstance(kind, ast.Is | ast.IsNot) and len(node.ops) == 1:
            if dtype_of(site.value(node.left)) != "bool" or not isinstance(right, ast.Constant):
                raise Decline(f"`{brief(node.left)}` is not known to be a boolean tensor")
            site.readings.add("value-comparison")
            text = self.text(node.left)
            is_same = right.value == isinstance(kind, ast.Is)
            return _Truth(text if is_same else site.call("logical_not", text))
        if isinstance(kind, ast.In | ast.NotIn) and len(node.ops) == 1:
            return self.membership(node)
        if any(type(kind) not in _SIGNS for kind in node.ops):
            raise Decline("the condition chains `is` or `in` with other comparisons")
        if len(node.ops) > 1 and not all(is_repeatable(site, n) for n in node.comparators[:-1]):
            raise Decline("the middle of the chained comparison would be computed twice")
        sides = [node.left, *node.comparators]
        links = [self.link(*link) for link in zip(sides, node.ops, sides[1:], strict=False)]
        text = " & ".join(f"({link})" for link in links) if links[1:] else links[0]
        return _Truth(text, not may_be_python(site, site.value(node)))

    def link(self, left: ast.expr, kind: ast.cmpop, right: ast.expr) -> str:
        site = self.site
        if isinstance(kind, ast.Eq | ast.NotEq) and (site.mode.session or site.mode.v1_behavior):
            site.readings.add("value-comparison")
            # The first argument sets the dtype.
            pair = sorted((left, right), key=lambda side: not may_be_tensor(site.value(side)))
            name = "equal" if isinstance(kind, ast.Eq) else "not_equal"
            return site.call(name, *map(self.text, pair))
        first, second = (bracketed(self.text(side), COMPARISON + 1) for side in (left, right))
        return f"{first} {_SIGNS[type(kind)]} {second}"

    def membership(self, node: ast.Compare) -> _Truth:
        site, options = self.site, node.comparators[0]
        listed = site.value(options)
        if not isinstance(listed, Items) or listed.kind == "set":
            raise Decline(f"`{brief(options)}` is not known to be a list or tuple")
        item, axis = self.text(node.left), []
        if is_elementwise(site, node):
            item, axis = f"{bracketed(item)}[..., None]", ["axis=-1"]
        text = site.call("reduce_any", site.call("equal", item, self.text(options)), *axis)
        return _Truth(text if isinstance(node.ops[0], ast.In) else site.call("logical_not", text))

    def joined(self, operands: Sequence[ast.expr], is_and: bool) -> _Truth:
        site, (head, *rest) = self.site, operands
        if not rest:
            return self.truth(head)
        second = self.joined(rest, is_and)
        if _is_flag(site, head):
            test = Test([head], rest, is_and)
            return _Truth(test.around(site, second.text, "True", "False"), False)
        first = self.truth(head)
        by_element = any(is_elementwise(site, operand) for operand in operands)
        is_wiring = any(map(is_keras_tensor, tested_values(site, head)))
        if not by_element and not is_wiring and not all(map(self.cannot_fail, rest)):
            # The first operand may be there to keep the second from running.
            arms = [f"lambda: {second.text}", f"lambda: {not is_and}"]
            asked = first.text if first.is_tensor else site.call("convert_to_tensor", first.text)
            return _Truth(site.call("cond", asked, *(arms if is_and else arms[::-1])))
        if not first.is_tensor or not second.is_tensor:
            name = "logical_and" if is_and else "logical_or"
            return _Truth(site.call(name, first.text, second.text))
        sign, level = (" & ", BIT_AND) if is_and else (" | ", BIT_OR)
        return _Truth(sign.join(bracketed(part.text, level) for part in (first, second)))

    def cannot_fail(self, node: ast.expr) -> bool:
        """Whether an operand may be computed where Python would have skipped it."""
        site = self.site
        for inner in own_nodes(node):
            value = site.value(inner)
            if isinstance(inner, ast.Call) and not _logical_parts(site, inner):
                op = site.op(inner) or site.callee(inner)
                if op not in _NEVER_FAIL and not op.startswith("reduce_"):
                    return False
            elif isinstance(value, Tensor) and value.node is inner:
                is_size = value.op == "index" and value.inputs[0].op == "shape"
                if value.op not in _NEVER_FAIL and not is_size:
                    return False
        return True


def is_repeatable(site: Site, node: ast.AST) -> bool:
    """Whether computing `node` twice gives the same and does no more."""
    for inner in own_nodes(node):
        if isinstance(inner, ast.Call):
            name = site.callee(inner)
            is_pure = bool(site.op(inner)) or name in ("abs", "len", "float", "int", "max", "min")
            if not is_pure or any(word in name for word in ("random", "assign", "dropout")):
                return False
    return True
