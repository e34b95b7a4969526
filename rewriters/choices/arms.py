"""The text of an arm of `where`, which is computed for every element, chosen or not.

Zero times an infinite slope is NaN. So each op that may have one gets a harmless operand at the
elements that do not choose its arm.
"""

from __future__ import annotations

import ast
import re
from collections.abc import Callable, Mapping
from typing import NamedTuple

from ...analyzers.model.merging import dtype_of, is_float
from ...analyzers.model.syntax import brief
from ...analyzers.model.values import Tensor, Unknown, Value, is_variable
from ..names import Comprehension, names_read, own_nodes, uses
from ..planning import Decline
from ..precedence import BIT_AND, bracketed
from .assignments import updated
from .conditions import negated
from .dtypes import sure_dtype
from .earlier import Line, earlier_line
from .hazards import RAISING, hazard, is_harmless, is_harmless_at_zero, is_lifted_apart, operation
from .lines import Lines
from .ranks import (
    ELEMENTWISE,
    extra_axes,
    has_many_elements,
    keeps_rows,
    shares_rows,
    spares_axes_of,
    with_axes,
)
from .site import Site
from .sorts import is_number, may_be_tensor
from .steps import (
    Path,
    Step,
    has_nan_gradient,
    is_shielded,
    may_be_nan,
    may_be_shielded,
    scales_nan,
)

_USES_ONLY_SHAPE = {
    *("zeros_like", "ones_like", "zeros", "ones", "fill", "shape", "size", "constant"),
}
_BY_ELEMENT = ELEMENTWISE | {"max", "min", "float", "int"}
_IN_HELPERS = _BY_ELEMENT | _USES_ONLY_SHAPE | {"either", "cond", "parameter", "attribute"}


class Place(NamedTuple):
    path: Path
    names: Mapping[str, Callable[[Path], str]]
    """Gives the text for each name that the arm has set so far, as it is needed on a path."""
    level: Value | None = None
    """The result of the run of element-wise ops that this place lies in."""


class Arms:
    def __init__(self, site: Site, lines: Lines, *, is_new: bool = True) -> None:
        """`is_new` says that until now an arm ran only where it was chosen."""
        self.site, self.lines, self.is_new = site, lines, is_new
        self.guards = 0
        self.tensors: set[Value] = set()
        """Values that the model does not know, and that must be tensors."""
        self.nested: Callable[[ast.AST, Place], str | None] = lambda node, place: None
        """Gives the text of an inner expression that is to be treated specially."""

    def _is_tensor(self, value: Value) -> bool:
        if may_be_tensor(value):
            return True
        is_open = isinstance(value, Unknown) and not is_number(value)
        return is_open and not self.tensors.isdisjoint(value.history())

    def text(self, node: ast.expr | ast.AugAssign, place: Place) -> str:
        site = self.site
        place = place._replace(level=place.level or site.value(node))
        if (special := self.nested(node, place)) is not None:
            return special
        if isinstance(node, ast.Name):
            return self._name(node, place)
        value = site.value(node)
        if isinstance(node, ast.Subscript | ast.Attribute) and may_be_nan(
            value, place.path, itself=True
        ):
            return self._guarded(self.renamed(node, place), value, 1, place)
        if isinstance(node, ast.Lambda | Comprehension | ast.JoinedStr):
            return self.renamed(node, self._beneath_mixing(node, place))
        if self.is_new and site.op(node) == "where" and has_nan_gradient(site.value(node)):
            raise Decline("a `where` in a branch needs a guard of its own first")
        helper = site.frames_below(node) if isinstance(node, ast.Call) else []
        inner = place if helper and self._works_by_element(node) else self._inside(node, place)
        table = self._table_of(node, place)
        swaps = {child: self.text(child, inner) for child in children(node) if child is not table}
        if not helper:
            self._guard_operand(node, swaps, place)
        elif not self._guard_arguments(node, swaps, inner) and not self._is_whole_arm(node):
            # A NaN that comes out would spoil the gradient of whatever it is multiplied by.
            return self._guarded(site.text(node, swaps), value, 1, place)
        if isinstance(node, ast.AugAssign):
            return updated(site, node, dict(swaps.items()))
        return site.text(node, {c: text for c, text in swaps.items() if text != site.text(c)})

    def renamed(self, node: ast.expr, place: Place) -> str:
        return self.site.text(node, self.renaming(node, place))

    def renaming(self, node: ast.expr, place: Place) -> dict[ast.AST, str]:
        """Swaps for the names that the arm has set."""
        return {
            use.node: place.names[use.name](()) for use in uses(node) if use.name in place.names
        }

    def in_condition(self, node: ast.expr, place: Place) -> dict[ast.AST, str]:
        """Swaps for an inner condition. It has no gradient, but it must not raise."""
        swaps = self.renaming(node, place)
        for inner in own_nodes(node):
            if isinstance(inner, ast.expr) and operation(self.site, inner)[0] in RAISING:
                swaps[inner] = self.text(inner, place._replace(level=None))
        return swaps

    def _name(self, node: ast.Name, place: Place) -> str:
        if node.id in place.names:
            return place.names[node.id](place.path)
        value = self.site.value(node)
        if not self._is_tensor(value):
            return node.id
        if (text := self.from_before(node.id, node, value, place)) != node.id:
            return text
        is_operand = value is not place.level
        if is_operand and dtype_of(value) != "bool" and may_be_nan(value, place.path):
            return self._guarded(node.id, value, 1, place)
        return node.id

    def from_before(self, name: str, read: ast.Name | None, value: Value, place: Place) -> str:
        """The text for a name from before the choice. An arm that leaves it alone has no `read`."""
        is_needed = is_shielded(value, place.path) or scales_nan(value, place.path)
        if not is_needed and not (self.is_new and may_be_shielded(value, place.path)):
            return name
        try:
            line = earlier_line(self.site, name, read, may_move=bool(read) or len(place.path) == 1)
        except Decline:
            if is_needed:
                raise
            return name
        return self._from_earlier_line(line, place) if is_needed or line.is_moved else name

    def _from_earlier_line(self, line: Line, place: Place) -> str:
        if line.is_moved:
            self.site.fix.delete(line.statement)
            self.site.moved.add(line.statement)
        text = self.text(line.value, place._replace(names={}))
        if line.is_moved:
            return self.lines.keep(text, line.name, has_own_name=True)
        return self.lines.define(text, f"safe_{line.name}")

    def _table_of(self, node: ast.AST, place: Place) -> ast.expr | None:
        """The table of a plain look-up, which works element by element on its indices."""
        op, operands = operation(self.site, node)
        if op != "gather" or len(operands) != 2 or not self.is_new:
            return None
        is_fixed = place.names.keys().isdisjoint(names_read(operands[0]))
        return operands[0] if is_fixed and not isinstance(operands[0], ast.Call) else None

    def _inside(self, node: ast.AST, place: Place) -> Place:
        """The place of the operands of `node`."""
        site = self.site
        value = site.value(node)
        op, operands = operation(site, node)
        if op in _USES_ONLY_SHAPE or isinstance(node, ast.Attribute):
            return place._replace(path=())
        is_op = isinstance(node, ast.Call | ast.Subscript) or op == "matmul"
        if not is_op or op in _BY_ELEMENT or not place.path or self._table_of(node, place):
            return place
        if not isinstance(value, Tensor) and not self._is_tensor(value):
            if isinstance(value, Unknown) and isinstance(node, ast.Call) and not site.callee(node):
                site.caution(f"`{brief(node.func)}` is now called whatever the condition is")
            return place._replace(path=())
        source = site.value(
            node.value if isinstance(node, ast.Subscript) else (operands or [node])[0]
        )
        is_setting = source.op == "shape" or not has_many_elements(source)
        if value.op == "index" and is_setting and not keeps_rows(value):
            return place._replace(path=())
        if self.is_new and value.node is node and self._keeps_elements_apart(value, source, place):
            return place._replace(level=source)
        return self._beneath_mixing(node, place)

    def _keeps_elements_apart(self, value: Value, source: Value, place: Place) -> bool:
        """Whether an op works along axes that the conditions do not have."""
        steps = [step for step in place.path if has_many_elements(step.value)]
        if not steps:
            return value.op not in ("call", "") and isinstance(value, Tensor) and not value.nest
        return all(spares_axes_of(step.value, value, source) for step in steps)

    def _beneath_mixing(self, node: ast.AST, place: Place) -> Place:
        """A harmless operand would change the other elements, so there are none from here on."""
        if self.is_new and place.path:
            if self.guards and not place.names.keys().isdisjoint(names_read(node)):
                raise Decline(f"`{brief(node)}` may not work element by element")
            self.site.caution(
                f"`{brief(node)}` is now computed from all elements, chosen or not; "
                "check that it has no effects and gives no NaN"
            )
        return place._replace(path=())

    def _guard_operand(self, node: ast.AST, swaps: dict[ast.expr, str], place: Place) -> None:
        op, operands = operation(self.site, node)
        if op == "gather" and not self._table_of(node, place):
            return
        if found := hazard(op, [self.site.value(operand) for operand in operands], self._is_tensor):
            operand = operands[found[0]]
            value = self.site.value(operand)
            is_borne = len(place.path) == 1 and (
                is_harmless_at_zero(self.site, op, value, place.path[0])
                or (not self.is_new and is_lifted_apart(self.site, operand, place.path[0]))
            )
            if not is_borne and not is_harmless(self.site, op, operand):
                level = value if op == "gather" else place.level
                swaps[operand] = self._guarded(
                    swaps[operand], value, found[1], place._replace(level=level), op
                )

    def _helper_values(self, call: ast.AST) -> list[Value]:
        frames = self.site.frames_below(call)
        made = (v for frame in frames for v in frame.values.values() if v.frame in frames)
        return [value for value in dict.fromkeys(made) if self._is_tensor(value)]

    def _works_by_element(self, call: ast.AST) -> bool:
        return all(value.op in _IN_HELPERS for value in self._helper_values(call))

    def _guard_arguments(self, call: ast.AST, swaps: dict[ast.expr, str], place: Place) -> bool:
        """Guard what goes into a helper, which its other callers need as it is.

        Returns whether what comes out is finite where the arm is not chosen.
        """
        site = self.site
        values = self._helper_values(call)
        found = [(v, *each) for v in values if (each := hazard(v.op, v.inputs, self._is_tensor))]
        if not found or not place.path:
            return True
        arguments = [a for a in operation(site, call)[1] if self._is_tensor(site.value(a))]
        given = {*map(site.value, arguments)}
        wanted = {
            (_as_given(value.inputs[position], given), harmless)
            for value, position, harmless in found
        }
        by_operand = dict(wanted)
        if len(by_operand) == len(wanted) and by_operand.keys() <= given:
            for argument in arguments:
                if (value := site.value(argument)) in by_operand:
                    swaps[argument] = self._guarded(
                        swaps[argument], value, by_operand[value], place
                    )
            return True
        # No constant is known to suit the helper. `where` stops a NaN on its way back instead.
        made = {*values, *given}
        others = [p for v in values for p in v.inputs if p not in made and self._is_tensor(p)]
        if any(is_variable(v) or v.op != "constant" for v in others) or any(
            value.op in RAISING and not is_float(dtype_of(value)) for value, _, _ in found
        ):
            site.caution(f"`{brief(call)}` may still fail, or give NaN, where it is not chosen")
        for argument in arguments:
            text = self.lines.define(swaps[argument], "argument")
            stopped = site.call("stop_gradient", text)
            swaps[argument] = self._select(text, stopped, stopped, place)
        return False

    def _is_whole_arm(self, node: ast.AST) -> bool:
        parent = self.site.syntax.parent(node)
        return parent is self.site.fault.node or isinstance(parent, ast.Return | ast.Lambda)

    def _guarded(self, text: str, value: Value, harmless: int, place: Place, op: str = "") -> str:
        site = self.site
        may_be_int = op in ("divide", "pow", "", *RAISING) and not is_float(
            sure_dtype(site.frame, value)
        )
        number = str(harmless if may_be_int else float(harmless))
        filled = number if site.on_keras else None
        is_first = len(place.path) == 1 and not place.path[0].chosen
        if is_first and self.lines.is_name(text) and harmless < 2 and not site.on_keras:
            filled = site.call(("zeros_like", "ones_like")[harmless], text)
        return self._select(text, number, filled, place)

    def _axes_for(self, step: Step, level: Value | None) -> int | None:
        """How many axes line a condition up with `level`. None if it has no say there."""
        if level is None or not has_many_elements(step.value):
            return 0
        extra = extra_axes(step.value, [level])
        if not self.is_new:
            return (extra or 0) if step.by_rows else 0
        if extra is None:
            self.site.caution("check that each guard's condition has the rank of its operand")
        elif extra < 0 or (extra == 0 and not shares_rows(step.value, level)):
            return None
        return extra or 0

    def _select(self, text: str, second: str, first: str | None, place: Place) -> str:
        """`text` where the arm is chosen. The rest is `second`, or `first` as a first arm."""
        site = self.site
        steps = []
        for step in place.path:
            if (count := self._axes_for(step, place.level)) is not None:
                steps.append((with_axes(site, step.text, count), step.chosen))
        if not steps:
            return text
        self.guards += 1
        site.changes.add("finite-gradient")
        if len(steps) == 1 and not steps[0][1] and first:
            guarded = site.call("where", steps[0][0], first, text)
        else:
            tests = [test if chosen else negated(test) for test, chosen in steps]
            joined = " & ".join(bracketed(test, BIT_AND) for test in tests)
            joined = self.lines.define(joined, "is_chosen") if tests[1:] else tests[0]
            guarded = site.call("where", joined, text, second)
        is_plain = re.fullmatch(r"[a-z]\w*", text)
        return self.lines.define(guarded, f"safe_{text if is_plain else 'operand'}")


def _as_given(value: Value, given: set[Value]) -> Value:
    """The argument that a helper's parameter stands for."""
    while value not in given and value.op == "parameter" and value.inputs:
        value = value.inputs[0]
    return value


def children(node: ast.AST) -> list[ast.expr]:
    children = (c.value if isinstance(c, ast.keyword) else c for c in ast.iter_child_nodes(node))
    return [child for child in children if isinstance(child, ast.expr)]
