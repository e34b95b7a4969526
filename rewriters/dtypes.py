"""An expression for a value's dtype that can stand before the value exists, for every caller.

Most ops demand one dtype of their operands and give it to their result. So the value's history is
searched for something of the same dtype that is at hand: a `dtype=` argument, or a tensor's name.
"""

from __future__ import annotations

import ast
import re
from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple, TypeGuard

from ..analyzers.library.ops import OPS
from ..analyzers.library.tensors import dtype_named_by
from ..analyzers.model.merging import dtype_of, dtypes_differ, is_float
from ..analyzers.model.state import Frame
from ..analyzers.model.values import (
    UNKNOWN,
    External,
    Items,
    Object,
    Py,
    Tensor,
    Unknown,
    Value,
    integer,
)
from .builder import FixBuilder
from .dtype_flow import FIXED_DTYPES, dtype_argument, maker, same_dtype_inputs
from .loops.bounds import is_int32
from .names import body_of, local_names, occurrences
from .reaching import (
    given_values,
    is_always_tensor,
    is_full_reduction,
    is_stable,
    value_before,
    value_of,
)
from .syntax import Syntax

_OF_STRINGS = {
    **dict.fromkeys(("lower", "upper", "strip", "substr", "join", "reduce_join"), "string"),
    **dict.fromkeys(("to_hash_bucket", "to_hash_bucket_fast"), "int64"),
    **{"length": "int32", "regex_full_match": "bool", "regex_replace": "string"},
}
_COMPUTING_LAYER = re.compile(r"keras\.layers\.(Dense|Conv\w+|\w+Cell|Embedding|\w+Normalization)")

# Sources from best to worst. A Python number adapts to any tensor, so it tells least.
_WRITTEN, _PARAMETER, _DEFAULT, _TENSOR, _CONVERTED, _NUMBER, _DOUBTFUL, _UNLIKELY = range(8)


class DTypeText(NamedTuple):
    text: str
    caution: str | None
    """Set if it is a guess."""


class _Lead(NamedTuple):
    value: Value
    firm: bool = True
    """Even as a Python number, it would decide the dtype."""
    iterated: bool = False
    reduced: bool = False
    """It may be a list of tensors of several shapes."""
    divided: bool = False
    """It may be an integer, which `/` makes a float."""


def dtype_before(
    fix: FixBuilder,
    frame: Frame,
    statement: ast.stmt,
    values: Sequence[Value],
    alike: Mapping[Value, Value] | None = None,
    *,
    ragged: bool = False,
) -> DTypeText:
    """The dtype that `values` share, as source that is valid before `statement` in `frame`.

    `alike` has further pairs of one dtype, such as the last and first value of a loop variable.
    `ragged` says that the values need not have one shape.
    """
    known = next(filter(None, (dtype_of(v) for v in values if not isinstance(v, Py))), None)
    search = _Search(fix, frame, statement, known, alike or {})
    search.shows_float = any(_shows_float(part) for value in values for part in value.history())
    sources = list(search.sources(values, ragged))
    rank, text = min(sources, key=lambda source: source[0], default=(_UNLIKELY, ""))
    # Even a Python number decides the dtype if nothing else goes into the value.
    is_alone = rank == _DOUBTFUL and len(search.leaves) == 1
    is_alone = is_alone and search.leaves <= search.at_hand.keys()
    if rank < _DOUBTFUL or is_alone or text in search.of_tensors:
        return DTypeText(text, None)
    text = text or search.literal(known if known not in (None, "float") else "float32")
    return DTypeText(text, f"check that the dtype is `{text}`")


def _shows_float(value: Value) -> bool:
    if isinstance(value, Py):
        return value.kind == "float"
    rule = OPS.get(value.op)
    return value.op == "norm" or (
        rule is not None and rule.dtype == "float" and value.op != "divide"
    )


class _Search:
    shows_float = False
    """Something in the computation works on floats only."""

    def __init__(
        self,
        fix: FixBuilder,
        frame: Frame,
        statement: ast.stmt,
        known: str | None,
        alike: Mapping[Value, Value],
    ) -> None:
        self.fix, self.frame, self.statement = fix, frame, statement
        self.known, self.alike = known, alike
        self.given = given_values(frame)
        self.of_tensors: set[str] = set()
        """The sources that this caller is seen to give a tensor."""
        self.leaves: set[Value] = set()
        """Where the search ends, but for Python's literals."""
        self.at_hand = values_at_hand(fix, frame, statement)

    def literal(self, dtype: str | None) -> str:
        return self.fix.spell(f"tensorflow.{dtype}", self.statement)

    def sources(self, values: Sequence[Value], ragged: bool) -> Iterator[tuple[int, str]]:
        waiting = deque(_Lead(value, reduced=ragged) for value in values)
        seen = set(waiting)
        while waiting:
            lead = waiting.popleft()
            value = lead.value
            if lead.divided and self._is_integer(value):
                yield from [(_DEFAULT, self.literal("float64"))] * isinstance(value, Tensor)
                continue
            if self._has_mixed_bounds(value):
                yield from self._of_range(value)
                continue
            if not dtypes_differ(self.known, dtype_of(value)) or lead.divided:
                yield from self._named(lead)
                if value.op == "signature" and dtype_of(value) and value not in self.given:
                    yield _WRITTEN, self.literal(dtype_of(value))
                elif value not in self.given:
                    yield from self._stated(lead)
            # Other callers, or other instances, may have another dtype.
            is_foreign = value in self.given or "." in self.at_hand.get(value, "")
            leads = [] if is_foreign else list(_operands(lead))
            if not leads and not isinstance(value, Py):
                self.leaves.add(value)
            if value in self.alike:
                leads.append(lead._replace(value=self.alike[value], firm=True))
            fresh = [new for new in leads if new not in seen]
            seen.update(fresh)
            waiting += fresh

    def _has_mixed_bounds(self, value: Value) -> bool:
        """A range takes the widest dtype of its bounds, so none of them tells it alone."""
        if value.op != "range" or not value.call or dtype_argument(value.call):
            return False
        if value in self.given:
            return False
        bounds = [b for b in value.inputs if b in self.given or integer(b) is None]
        return len(bounds) > 1 and not all(is_int32(self.frame, bound) for bound in bounds)

    def _of_range(self, value: Value) -> Iterator[tuple[int, str]]:
        self.leaves.add(value)
        call = value.node
        if not isinstance(call, ast.Call) or call.keywords or value.frame is not self.frame:
            return
        if all(is_stable(self.fix.syntax, bound, self.statement) for bound in call.args):
            # The builtin, which may end before it starts, has no dtype for Python ints.
            is_pair = value.call and value.call.name == "range" and len(call.args) == 2
            op = self.fix.spell(f"tensorflow.{'maximum' if is_pair else 'range'}", self.statement)
            yield _CONVERTED, f"{op}({', '.join(map(self.fix.text, call.args))}).dtype"

    def _is_integer(self, value: Value) -> bool:
        """For every caller. A `tf.range` counts as one unless a bound is evidently a float."""
        if value.op == "range":
            return not any(is_float(dtype_of(bound)) for bound in value.inputs)
        is_own = value.op in FIXED_DTYPES or self.given.isdisjoint(value.history())
        return is_own and dtype_of(value) in ("int32", "int64")

    def _named(self, lead: _Lead) -> Iterator[tuple[int, str]]:
        value, name = lead.value, self.at_hand.get(lead.value)
        if name is None or not isinstance(value, Tensor | Unknown):
            return
        # The text must not depend on who calls, or each caller would ask for another fix.
        if is_always_tensor(value, self.given) or self._is_used_as_tensor(name):
            is_settled = is_float(dtype_of(value)) and self.given.isdisjoint(value.history())
            if lead.divided and not self.shows_float and not is_settled:
                yield _CONVERTED, f"({name} / 1).dtype"
                return
            yield _PARAMETER if value in self.given else _TENSOR, f"{name}.dtype"
            return
        if lead.iterated and lead.reduced:
            name = f"{self.fix.spell('tensorflow.nest.flatten', self.statement)}({name})[0]"
        convert = self.fix.spell("tensorflow.convert_to_tensor", self.statement)
        if lead.iterated and (self.shows_float or lead.divided):
            name += f", dtype_hint={self.literal('float32')}"  # For a list of Python ints.
        text = f"{convert}({name}).dtype"
        if isinstance(value, Tensor) and not value.premises:
            self.of_tensors.add(text)
        yield _CONVERTED if lead.firm else _DOUBTFUL, text

    def _stated(self, lead: _Lead) -> Iterator[tuple[int, str]]:
        """The dtype that the code which makes the value names, or leaves to the default."""
        value, call = lead.value, maker(lead.value)
        if call and (argument := dtype_argument(call)):
            dtype, node = argument
            if node and call.frame.module is self.fix.module and self._can_quote(node):
                yield _WRITTEN, self.fix.text(node)
            elif isinstance(call.frame.value(getattr(node, "value", None)), External):
                yield from ((_WRITTEN, self.literal(n)) for n in [dtype_named_by(dtype)] if n)
        elif call and isinstance(call.receiver, Object) and isinstance(call.node, ast.Call):
            is_call = call.name.endswith("__call__") and call.frame.module is self.fix.module
            computes = is_call and _COMPUTING_LAYER.fullmatch(call.receiver.name)
            if computes and self._can_quote(call.node.func):
                yield _DEFAULT, f"{self.fix.text(call.node.func)}.compute_dtype"
        elif dtype := _default_dtype(value):
            yield _DEFAULT, self.literal(dtype)
        elif isinstance(value, Py) and dtype_of(value) and (lead.firm or value.kind == "float"):
            yield _NUMBER if lead.firm else _UNLIKELY, self.literal(dtype_of(value))

    def _can_quote(self, node: ast.expr) -> bool:
        return _can_quote(self.fix.syntax, self.frame, node, self.statement)

    def _is_used_as_tensor(self, name: str) -> bool:
        """Whether the code does with it what no Python number or list allows."""
        syntax, scope = self.fix.syntax, self.frame.syntax
        given = getattr(getattr(scope, "args", None), "args", [])
        for position, parameter in enumerate(given):
            is_declared = ast.unparse(parameter.annotation or ast.Pass()).endswith("Tensor")
            is_input = position == 1 and getattr(scope, "name", "") == "call"
            if parameter.arg == name and (is_declared or is_input):
                return True
        for mention in occurrences(name, body_of(self.frame.syntax)):
            match syntax.parent(mention):
                case ast.Attribute(attr="shape" | "dtype" | "get_shape"):
                    return True
                case ast.Subscript(value=base, slice=index) if base is mention:
                    value = value_of(syntax, index, self.frame)
                    if is_always_tensor(value, self.given) or isinstance(index, ast.Tuple):
                        return True
        return False


def values_at_hand(fix: FixBuilder, frame: Frame, statement: ast.stmt) -> dict[Value, str]:
    """The values that have a name, or are an attribute of one, before `statement`."""
    syntax, scope = fix.syntax, frame.syntax
    nodes = [*ast.walk(scope)] if frame.function else []
    attributes = [node for node in nodes if _is_attribute_of_name(node)]
    # An attribute that the function sets need not exist yet.
    stored = {ast.unparse(n) for n in attributes if isinstance(n.ctx, ast.Store)}
    local = local_names(scope)
    outer = [node for node in nodes if isinstance(node, ast.Name) and node.id not in local]
    found: dict[Value, str] = {}
    for node in (n for n in (*outer, *attributes) if isinstance(n.ctx, ast.Load)):
        value = value_of(syntax, node, frame)
        if isinstance(value, Tensor) and value not in found:
            text = ast.unparse(node)
            usable = text not in stored and _can_quote(syntax, frame, node, statement)
            found |= {value: text} if usable else {}
    for name in sorted(local):
        value = value_before(syntax, frame, name, statement)
        if value is not None and value is not UNKNOWN:
            found.setdefault(value, name)
    return found


def _can_quote(syntax: Syntax, frame: Frame, node: ast.expr, statement: ast.stmt) -> bool:
    is_inside = frame.syntax in syntax.ancestors(node)
    called = (ast.unparse(part.func) for part in ast.walk(node) if isinstance(part, ast.Call))
    is_plain = all(name.endswith(("convert_to_tensor", "nest.flatten")) for name in called)
    return is_inside and is_plain and is_stable(syntax, node, statement)


def _is_attribute_of_name(node: ast.AST) -> TypeGuard[ast.Attribute]:
    return isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)


def _default_dtype(value: Value) -> str | None:
    if value.call and value.call.name.startswith("keras"):
        return None  # `floatx` is a setting.
    if value.call and value.call.name.startswith("tf.strings.") and value.op not in OPS:
        return _OF_STRINGS.get(value.call.name.removeprefix("tf.strings."))
    if value.call and value.call.name == "tf.image.resize" and not value.call.v1:
        return None if value.call.arg(2, "method") else "float32"
    if value.op == "one_hot" and value.call and value.call.arg(2, "on_value", "off_value"):
        return None
    if value.op == "counter" and isinstance(value, Tensor):
        return value.dtype
    if value.op in ("to_float", "cast") or (value.call and value.call.name == "tf.get_variable"):
        return dtype_of(value)
    rule = OPS.get(value.op)
    if rule and rule.dtype not in ("first", "common", "float") and isinstance(value, Tensor):
        return rule.dtype or FIXED_DTYPES.get(value.op)
    return FIXED_DTYPES.get(value.op)


def _operands(lead: _Lead) -> Iterator[_Lead]:
    """The values that must have the dtype of `lead.value`."""
    value, call = lead.value, maker(lead.value)
    operands = same_dtype_inputs(value)
    if call and dtype_argument(call):
        yield from map(_Lead, operands)
        return
    converts = value.op in ("carried", "constant", "variable", "range")
    picks = value.op in ("element", "index", "gather")
    others = [operand for operand in operands if not isinstance(operand, Py)]
    for operand in operands:
        alone = lead.firm and all(other is operand for other in others)
        if getattr(operand, "kind", "") == "int" and "float32" in map(dtype_of, operands):
            continue
        yield _Lead(
            operand,
            alone or picks or (converts and len(others) < 2) or (converts and operand in others),
            picks or (lead.iterated and isinstance(value, Items)),
            lead.reduced or is_full_reduction(value),
            (lead.divided or value.op == "divide") and not _shows_float(value),
        )
