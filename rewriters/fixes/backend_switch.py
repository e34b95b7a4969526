"""`keras.backend.switch` -> `cond` for a scalar condition, and `where` for any other."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.events import Call
from ...analyzers.model.queries import COMPARISONS
from ...analyzers.model.ranks import Ranks
from ...analyzers.model.values import UNKNOWN, External, Py, Value, underlying_function
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..planning import Decline, fixer
from ..spelling import spelling
from ..tf1_calls import expression_of, items_by_parameter, with_trailing_axes, written_call

_PARAMETERS = ("condition", "then_expression", "else_expression")
_GIVE_BOOL = {*COMPARISONS, "reduce_any", "reduce_all", "is_nan", "is_inf", "is_finite"}


@fixer("CTL401")
def replace_switch(fault: Fault) -> Fix | None:
    call: Call = fault.event
    if call.name != "keras.backend.switch":
        return None
    node = written_call(call)
    items = items_by_parameter(node, _PARAMETERS)
    if items.keys() != set(_PARAMETERS):
        raise Decline("the call lacks a condition or an arm")
    switch = _Switch(call, node, [expression_of(items[name]) for name in _PARAMETERS])
    is_scalar = switch.ranks.exact(switch.condition) == 0
    has_functions = any(map(switch.is_function, switch.arms))
    if is_scalar or (has_functions and switch.ranks.least(switch.condition) == 0):
        function, arguments = switch.as_cond(is_scalar)
    else:
        function, arguments = switch.as_where()
    fix = switch.fix
    if node.keywords:
        fix.replace(node, f"{function}({', '.join(arguments)})")
    else:
        fix.replace(node.func, function)
        for old, new in zip(node.args, arguments, strict=True):
            if new != fix.text(old):
                fix.replace(old, new)
    return fix.finish(f"Use `{function}`", caution=switch.caution, readings=["tf1-select"])


class _Switch:
    def __init__(self, call: Call, node: ast.Call, arguments: list[ast.expr]) -> None:
        self.frame, self.node = call.frame, node
        self.fix = FixBuilder(call.frame.module)
        self.ranks = Ranks(call.frame)
        self.test, *self.arms = arguments
        self.condition = self.frame.value(self.test)
        self.caution: str | None = None
        self.is_functional = any(
            getattr(self.frame.value(a), "kind", "") == "keras" for a in arguments
        )
        # Keras 2 has no `keras.ops`, and TensorFlow's ops refuse Keras 3's symbolic tensors.
        is_keras_3 = self.fix.module.versions.keras == 3
        if self.is_functional and not is_keras_3:
            self.caution = "`keras.ops` needs Keras 3"
        has_tensorflow = spelling(self.fix.syntax, "tensorflow.where", node, tf1=False)
        uses_ops = "ops." in self.fix.module.source.text
        self.on_keras = self.is_functional or (is_keras_3 and (uses_ops or not has_tensorflow))

    def spell(self, name: str) -> str:
        return self.fix.spell(f"{'keras.ops' if self.on_keras else 'tensorflow'}.{name}", self.node)

    def is_function(self, arm: ast.expr) -> bool:
        value = self.frame.value(arm)
        return underlying_function(value) is not None or isinstance(value, External)

    def as_cond(self, is_scalar: bool) -> tuple[str, list[str]]:
        if self.is_functional:
            return self.as_where()
        if not is_scalar:
            self.caution = f"`{self.fix.text(self.test)}` must be a scalar"
        arguments = [self._boolean_test()]
        for arm in self.arms:
            text = self.fix.text(arm)
            if not self.is_function(arm):
                self._check_deferred(arm)
            arguments.append(text if self.is_function(arm) else f"lambda: {text}")
        if isinstance(self.condition, Py):
            raise Decline("the condition is a Python value, for which a plain `if` is right")
        return self.spell("cond"), arguments

    def _check_deferred(self, arm: ast.expr) -> None:
        """The arm ran whatever the condition was. In a lambda it runs only when it is chosen."""
        for part in ast.walk(arm):
            if isinstance(part, ast.NamedExpr | ast.Yield | ast.Await):
                raise Decline("an arm cannot be moved into a lambda")
            if isinstance(part, ast.Call) and not _is_pure(self.frame.value(part)):
                called = self.fix.text(part.func)
                self.caution = self.caution or f"`{called}` now runs only when its arm is chosen"

    def as_where(self) -> tuple[str, list[str]]:
        values = [self.frame.value(arm) for arm in self.arms]
        # `switch` lines the condition up with its first arm.
        arrays = [value for value in values if self.ranks.exact(value) != 0][:1]
        is_evident = not arrays or self.ranks.exact(self.condition) == 0
        missing = 0 if is_evident else self.ranks.missing_axes(self.condition, arrays)
        test = self.fix.text(self.test) if self.on_keras else self._boolean_test()
        if missing is None:
            self.caution = f"`{self.fix.text(self.test)}` must have as many axes as the arms"
        elif missing:
            rank = self.ranks.exact(self.condition)
            operand = self.fix.operand(self.test) if test == self.fix.text(self.test) else test
            newaxis = "None" if self.on_keras else self.spell("newaxis")
            test = with_trailing_axes(operand, missing, rank, newaxis)
            if self.ranks.least(self.condition) < 2 and not _comes_from_rows(self.condition):
                self.caution = (
                    "the condition picks rows, where `tf.keras` let a vector pick columns"
                )
        arms = [self._evaluated(arm) for arm in self.arms]
        if not self.on_keras and isinstance(values[0], Py) and not isinstance(values[1], Py):
            # In a graph only a number in the second arm adapts to the other's dtype.
            return self.spell("where"), [f"{self.spell('logical_not')}({test})", *arms[::-1]]
        return self.spell("where"), [test, *arms]

    def _evaluated(self, arm: ast.expr) -> str:
        if isinstance(arm, ast.Lambda) and not arm.args.args:
            return self.fix.text(arm.body)
        return f"{self.fix.operand(arm)}()" if self.is_function(arm) else self.fix.text(arm)

    def _boolean_test(self) -> str:
        """`switch` takes a condition of any dtype."""
        text, value = self.fix.text(self.test), self.condition
        if value.op in _GIVE_BOOL or value.op.startswith("logical_"):
            return text
        if getattr(value, "dtype", None) == "bool" and self.ranks.exact(value) is not None:
            return text
        dtype = '"bool"' if self.on_keras else self.spell("bool")
        return f"{self.spell('cast')}({text}, {dtype})"


def _is_pure(result: Value) -> bool:
    op = result.call.op if result is not UNKNOWN and result.call else ""
    return bool(op) and not any(
        word in op for word in ("assign", "update", "uniform", "normal", "dropout", "print")
    )


def _comes_from_rows(condition: Value) -> bool:
    """Whether it sums up each row, as `max(x, axis=-1) > 0` does, or takes one column."""
    for value in condition.history():
        axis = value.call.arg(1, "axis") if value.call and value.op.startswith("reduce") else None
        if axis is not None:
            return getattr(axis, "const", None) != 0
    return False
