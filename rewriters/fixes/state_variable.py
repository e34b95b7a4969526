"""A counter, flag or running value kept in Python -> a `tf.Variable`, with every write changed."""

from __future__ import annotations

import ast
from functools import cached_property

from ...analyzers.findings import Fix
from ...analyzers.model.events import TracedRead, Write
from ...analyzers.model.merging import dtype_of
from ...analyzers.model.modes import Region, enclosing
from ...analyzers.model.state import Frame
from ...analyzers.model.values import Items, Py, Tensor, Unknown, Value, is_variable
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder
from ..effects.draft import Draft, quoted
from ..effects.places import Mention, check_devices, find_place
from ..effects.promotion import Promotion, is_integer
from ..effects.sorts import is_scalar, is_tensor_like
from ..effects.updates import (
    assign_and_go_on,
    assign_instead,
    assignment_to,
    is_kept,
    is_passed_down,
    is_remade,
    shapes_differ,
    step_of,
)
from ..planning import Decline, fixer

_DTYPES = {"int": "int64", "float": "float32", "bool": "bool"}
"""int32 Variables cannot live on a GPU."""
_TRACED_BY_KERAS = ("call", "train_step", "test_step", "predict_step", "update_state", "result")


@fixer("CTL302", "CTL305", "CTL306")
def keep_in_a_variable(fault: Fault) -> Fix | None:
    event = fault.event
    if fault.details == "cache":
        return None
    if not isinstance(event, Write | TracedRead):
        raise Decline("the traced function must return the tensor, which changes its callers")
    if event.mode.session or event.mode.v1_behavior:
        raise Decline("in a TF1 graph an assign op runs only if something depends on it")
    state = _State(fault, event)
    state.create()
    stores = [mention for mention in state.place.mentions if mention.is_store]
    state.promotion.sinks.update(mention.parent for mention in stores)
    for mention in stores:
        state.rewrite_store(mention)
    for mention in state.place.mentions:
        if not mention.is_store and mention.node not in state.settled:
            state.rewrite_read(mention)
    check_devices(state.draft, event.frame)
    state.draft.declare("state-in-variable")
    if state.place.is_saved:
        state.draft.doubt("the new Variable joins the object's checkpoints, and old ones lack it")
    return state.draft.finish("Keep it in a `tf.Variable`")


@fixer("CTL306")
def fill_the_cache_eagerly(fault: Fault) -> Fix | None:
    write: Write = fault.event
    if fault.details != "cache":
        return None
    draft = Draft(FixBuilder(fault.frame.module))
    statement, value = assignment_to(draft, write.target)
    for node in ast.walk(value):
        part = write.frame.value(node)
        is_static = getattr(draft.syntax.parent(node), "attr", "") in ("shape", "dtype")
        if isinstance(node, ast.Name | ast.Attribute) and not is_static:
            if write.is_symbolic(part):
                raise Decline(f"the cached value depends on the tensor {quoted(node)}")
            if isinstance(part, Unknown | Items):
                draft.doubt(f"{quoted(node)} must be no symbolic tensor")
    draft.fix.wrap(statement, f"with {draft.tf('init_scope', statement)}():")
    return draft.finish("Compute it under `tf.init_scope`")


class _State:
    def __init__(self, fault: Fault, event: Write | TracedRead) -> None:
        self.event = event
        self.promotion = Promotion(fault)
        self.draft = self.promotion.draft
        self.place = find_place(self.draft, event.frame, event.owner, event.key)
        self.settled: set[ast.AST] = set()
        """Reads that the rewrite of a store has dealt with."""
        self.first = self._value(self.place.initial)
        self.is_tensor = isinstance(self.first, Tensor) or (
            isinstance(event, Write) and isinstance(event.value, Tensor)
        )

    @cached_property
    def kind(self) -> str:
        """The Python type of all that is stored: "int", "float" or "bool"."""
        stored = [self.first]
        for mention in self.place.mentions:
            if mention.is_store:
                draft = self.draft.in_module(mention.module)
                statement, value = assignment_to(draft, mention.node)
                stored += self._numbers_in(Mention(mention.module, value))
                if isinstance(getattr(statement, "op", None), ast.Div):
                    stored.append(Py("float"))
        kinds = {value.kind if isinstance(value, Py) else "" for value in stored}
        known = kinds - {"", "number"}
        if known - _DTYPES.keys() or ("bool" in known and len(known) > 1):
            raise Decline("it holds something other than numbers, or other than truth values")
        if not known or (kinds != known and known != {"float"} and not self.is_tensor):
            self.draft.doubt(
                f"it is taken to hold only values of type {min(known, default='float')}"
            )
        return min(known, default="float")

    def create(self) -> None:
        module, initial = self.place.initial
        draft = self.draft.in_module(module)
        if not isinstance(self.first, Py | Tensor | Unknown) or is_variable(self.first):
            raise Decline("its first value is no number and no plain tensor")
        if isinstance(self.first, Unknown):
            draft.doubt(f"{quoted(initial)} is taken to be a plain number")
        if self.is_tensor and isinstance(self.event, Write):
            self._check_shape(self.event.value)
        is_float = isinstance(initial, ast.Constant) and isinstance(initial.value, float)
        is_evident = isinstance(self.first, Tensor) or self.dtype == "bool"
        is_evident |= self.dtype == "float32" and is_float
        options = "trainable=False" + f", dtype={draft.tf(self.dtype, initial)}" * (not is_evident)
        variable = draft.tf("Variable", initial)
        if anchor := self.place.declare_before:
            made = f"{variable}({draft.text(initial)}, {options})"
            draft.fix.insert_before(anchor, f"self.{self.event.key} = {made}")
        else:
            draft.wrap(initial, lambda text: f"{variable}({text}, {options})")
        if any(r.kind == "trace" for r in enclosing(getattr(self.event.owner, "born", None))):
            raise Decline("its owner is made inside a trace, where no Variable can be made")

    @cached_property
    def dtype(self) -> str:
        if isinstance(self.first, Tensor):
            return self.first.dtype or "float32"
        if not self.is_tensor or not isinstance(self.event, Write):
            return (
                "float64"
                if self.kind == "float" and self._needs_all_digits()
                else _DTYPES[self.kind]
            )
        event = self.event
        at = event.target
        assert isinstance(at, ast.expr)
        dtype, is_sure = self.promotion.dtype_of(event.frame, [event.value], at)
        if not is_sure or "." in dtype or not dtype.isalnum():
            seen = getattr(event.value, "dtype", None)
            dtype = seen if seen not in (None, "float") else "float32"
            self.draft.doubt(f"the values stored in it are taken to be {dtype}")
        if self.kind == "float" and is_integer(dtype):
            raise Decline("it holds both floats and integer tensors")
        return dtype

    def _needs_all_digits(self) -> bool:
        """A Python float is a float64. That shows if Python compares it, or beside such tensors."""
        for mention in self.place.mentions:
            frame = self._traced_frame(mention)
            if frame is None and isinstance(mention.parent, ast.Compare):
                return True
            if frame and "float64" in map(dtype_of, frame.values.values()):
                return True
        return False

    def rewrite_store(self, mention: Mention) -> None:
        draft, target = self.draft.in_module(mention.module), mention.node
        statement, value = assignment_to(draft, target)
        frame = self._traced_frame(mention)
        step = step_of(target, statement)
        if step and isinstance(value, ast.BinOp) and not isinstance(statement, ast.AugAssign):
            self.settled.add(value.left)
        if self.is_tensor and frame is not None:
            new = frame.value(statement if isinstance(statement, ast.AugAssign) else value)
            if later := assign_and_go_on(draft, frame, target, new):
                self.settled |= later
                return
        is_number = not isinstance(self.first, Tensor) or self.first.shape == ()
        if not is_number and isinstance(value, ast.Constant) and not step:
            zeros = f"{draft.tf('zeros_like', value)}({draft.fix.text(target)})"
            draft.put(value, zeros + f" + {draft.fix.text(value)}" * bool(value.value))
        if not self.is_tensor and frame is not None and is_tensor_like(frame.value(value)):
            raise Decline(f"line {statement.lineno} stores a tensor in it")
        if frame is None and not step and not isinstance(value, ast.Constant):
            self._check_outside_value(draft, Mention(mention.module, value))
        assign_instead(draft, target, same_shape=is_number)

    def _check_outside_value(self, draft: Draft, given: Mention) -> None:
        """Python took any object, and a Variable takes only its own dtype and shape."""
        if isinstance(self.first, Tensor):
            if not is_remade(given.node, self.place.initial.node, given.scope):
                draft.doubt(f"{quoted(given.node)} must have the first value's dtype and shape")
        elif not all(isinstance(value, Py) for value in self._numbers_in(given)):
            draft.wrap(given.node, lambda text: f"{self.kind}({text})")

    def rewrite_read(self, mention: Mention) -> None:
        draft, node = self.draft.in_module(mention.module), mention.node
        frame = self._traced_frame(mention)
        if frame is None and not self.is_tensor and self._may_be_traced(mention):
            draft.doubt(f"line {node.lineno} now gets a Variable for {quoted(node)}")
        elif frame is None and not self.is_tensor:
            return self._read_on_host(draft, node)
        if frame is not None and any(_is_pipeline(r) for r in enclosing(frame.entered)):
            draft.doubt("`tf.data` may work ahead or in parallel, and so change what is read")
        if is_kept(draft, node) or is_passed_down(draft, node, self.event.frame):
            draft.call_method(node, "read_value")
        if frame is not None and not self.is_tensor:
            self.promotion.follow(frame, node, self.dtype)

    def _read_on_host(self, draft: Draft, node: ast.expr) -> None:
        """Code outside the trace gets the Python value that it had before."""
        match draft.syntax.parent(node):
            case ast.Call(func=ast.Name(id="int" | "float" | "bool")):
                pass
            case ast.If(test=test) | ast.While(test=test) if test is node:
                pass
            case _:
                draft.wrap(node, lambda text: f"{self.kind}({text})")

    def _check_shape(self, value: Value) -> None:
        first = self.first if isinstance(self.first, Tensor) else Tensor(None, (), False)
        previous = getattr(self.event, "previous", None)
        grows = value.op == "concat" and any(part is previous for part in value.history())
        if grows or shapes_differ(first, value):
            raise Decline("its shape changes from one value to the next")
        if first.shape == () and not is_scalar(value, previous):
            self.draft.doubt("the values stored in it must be scalars")

    def _frames(self, mention: Mention) -> list[Frame]:
        own = (*self.event.frame.stack(), *reversed(self.event.frame.run.entered))
        return [frame for frame in own if frame.syntax is mention.scope]

    def _traced_frame(self, mention: Mention) -> Frame | None:
        traced = [frame for frame in self._frames(mention) if frame.first_mode.traced]
        return next((frame for frame in traced if mention.node in frame.values), None) or next(
            iter(traced), None
        )

    def _may_be_traced(self, mention: Mention) -> bool:
        return _is_reached_by_a_trace(mention, mention.node, set())

    def _value(self, mention: Mention) -> Value:
        try:
            literal = ast.literal_eval(mention.node)
        except (ValueError, TypeError):
            frames = [*self._frames(mention), *filter(None, [self._maker()])]
            values = (f.values[mention.node] for f in frames if mention.node in f.values)
            return next(values, None) or self._value_by_syntax(mention)
        return Py(type(literal).__name__, literal)

    def _maker(self) -> Frame | None:
        """The run of the script or function that gave a variable its first value."""
        slots = getattr(self.event.owner, "slots", {})
        values = (getattr(self.event, "previous", None), slots.get(self.event.key))
        return next((value.frame for value in values if value and value.frame), None)

    def _value_by_syntax(self, mention: Mention) -> Value:
        match mention.node:
            case ast.Compare() | ast.UnaryOp(op=ast.Not()):
                return Py("bool")
            case ast.Call(func=ast.Name(id="int" | "float" | "bool" as kind)):
                return Py(kind)
            case ast.Call(func=ast.Name(id="len")):
                return Py("int")
        if mention == self.place.initial:
            read = self.event.value if isinstance(self.event, TracedRead) else self.event.previous
            return read or Unknown()
        return Unknown()

    def _numbers_in(self, mention: Mention) -> list[Value]:
        """The values that decide the type of a stored expression, apart from the place's own."""
        module, node = mention
        match node:
            case _ if mention in self.place.mentions:
                return []
            case ast.BinOp(op=ast.Div()):
                return [Py("float")]
            case ast.BinOp(left=left, right=right):
                parts = [left, right]
            case ast.Call(func=ast.Name(id="max" | "min"), args=parts):
                pass
            case _:
                return [self._value(mention)]
        return [value for part in parts for value in self._numbers_in(Mention(module, part))]


def _is_pipeline(region: Region) -> bool:
    return region.call is not None and region.call.name.startswith("Dataset.")


def _is_reached_by_a_trace(mention: Mention, node: ast.AST, seen: set[ast.AST]) -> bool:
    """By syntax, for functions that the analysis has not run yet. It errs toward yes."""
    parents = mention.module.parents
    while node in parents:
        node = parents[node]
        if isinstance(node, ast.Lambda):
            return True
        if not isinstance(node, ast.FunctionDef) or node in seen:
            continue
        seen.add(node)
        decorators = [ast.unparse(decorator) for decorator in node.decorator_list]
        if node.name in _TRACED_BY_KERAS or any("function" in text for text in decorators):
            return True
        for use in ast.walk(mention.module.tree):
            if node.name in (getattr(use, "attr", None), getattr(use, "id", None)):
                is_called = getattr(parents[use], "func", None) is use or "property" in decorators
                if not is_called or _is_reached_by_a_trace(mention, use, seen):
                    return True
    return False
