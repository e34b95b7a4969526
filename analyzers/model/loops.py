"""Loops and comprehensions: which unroll, which AutoGraph stages, and what they carry.

A body runs once. Python values that it rebinds lose their constants first, so that the one pass
stands for every pass.
"""

from __future__ import annotations

import ast

from ..library import tensors
from . import branches, expressions, statements, stores
from .events import Carried, Iteration, Loop
from .merging import blur, forget_length, join, join_all
from .modes import Region
from .state import Frame, Scope
from .syntax import called_name, is_docstring, statements_in
from .values import (
    Dataset,
    Dict,
    Items,
    Lazy,
    Missing,
    Py,
    Slice,
    StaticShape,
    Tensor,
    Unknown,
    Value,
    is_none,
    is_numpy_array,
)

_Comprehension = ast.ListComp | ast.SetComp | ast.DictComp | ast.GeneratorExp


def run_for(frame: Frame, node: ast.For | ast.AsyncFor) -> bool:
    source = expressions.evaluate(frame, node.iter)
    staged = bool(frame.mode.autograph) and _can_be_staged(source)
    region = Region("loop", frame, node, staged)
    region.subject, region.unrolled = source, not staged and _is_python(source)
    if staged:
        over = "a Dataset" if runs_over_dataset(source) else "a tensor"
        region.reason = f"AutoGraph stages this loop, as it runs over {over}"
        element = _element(frame, node.iter, source)
    else:
        element = python_element(frame, node.iter, source, node)
    _run_body(frame, node, region, element)
    return statements.execute(frame, node.orelse) or True


def run_while(frame: Frame, node: ast.While) -> bool:
    test = expressions.evaluate(frame, node.test)
    region = Region(
        "loop", frame, node, branches.ask_truth(frame, node.test, test, node) == "staged"
    )
    region.subject, region.test, region.unrolled = test, node.test, isinstance(test, Py)
    region.reason = "AutoGraph stages this loop, as its condition is a tensor"
    _run_body(frame, node, region, None)
    return statements.execute(frame, node.orelse) or True


def _run_body(
    frame: Frame, node: ast.For | ast.AsyncFor | ast.While, region: Region, element: Value | None
) -> None:
    run, slots, mode = frame.run, frame.scope.slots, frame.mode
    rebound = frame.module.bindings(node)
    initial = {name: slots[name] for name in rebound if name in slots}
    frame.region = region
    reshapes = region.staged and sets_loop_options(node, "shape_invariants")
    inside = {name: _on_any_pass(frame, region, value, reshapes) for name, value in initial.items()}
    for name, value in inside.items():
        if isinstance(value, Py) and all(isinstance(s, ast.AugAssign) for s in rebound[name]):
            value.made_by("stepped", (), frame, node)
        run.store(slots, name, value)
    if element is not None and not isinstance(node, ast.While):
        stores.assign(frame, node.target, element, node)
    statements.execute(frame, node.body)
    frame.region, frame.mode = region.parent, mode
    if region.in_graph:
        carried = [
            Carried(f"`{n}`", initial[n], inside[n], slots[n]) for n in initial if n in slots
        ]
        run.emit(Loop(frame, node, region, carried, _next_test(frame, node, region)))
    for name in rebound:
        if name in slots:
            run.store(slots, name, _after(frame, region, name, initial.get(name), slots[name]))


def _next_test(frame: Frame, node: ast.AST, region: Region) -> Value | None:
    if not isinstance(node, ast.While) or not region.unrolled:
        return None
    values, frame.values = frame.values, {}
    with frame.run.out_of_order():
        test = expressions.evaluate(frame, node.test)
    frame.values = values
    return test


def _on_any_pass(frame: Frame, region: Region, value: Value, reshapes: bool) -> Value:
    if isinstance(value, Items) and value.kind == "list":
        return value
    if region.staged:
        return tensors.as_loop_state(frame, region.node, value, reshapes)
    return blur(value) if isinstance(value, (Py, Items)) else value


def _after(frame: Frame, region: Region, name: str, initial: Value | None, final: Value) -> Value:
    if initial is None and region.staged and runs_over_dataset(region.subject):
        return Missing("dataset-loop", region, (region.node, name))
    if isinstance(final, Tensor):
        if region.staged or final is initial or final.kind == "variable":
            return final
        if isinstance(initial, Tensor):
            return join(initial, final)
        return final if initial is None or isinstance(initial, Py) else Unknown()
    if isinstance(final, Items) and final is not initial and final.op == "add":
        forget_length(final)
    if isinstance(final, Py):
        return tensors.as_graph_value(frame, region.node, final) if region.staged else blur(final)
    return final if initial is None or is_none(initial) else join(initial, final)


def opening_call(loop: ast.AST) -> ast.Call | None:
    """The call with which a loop's body starts, not counting any `with` around it."""
    for statement in statements_in(getattr(loop, "body", ())):
        value = getattr(statement, "value", None)
        if not isinstance(statement, ast.With) and not is_docstring(statement):
            return value if isinstance(value, ast.Call) else None
    return None


def sets_loop_options(loop: ast.AST, option: str) -> bool:
    """Whether the loop opens with `set_loop_options` that may give `option`."""
    call = opening_call(loop)
    if call is None or called_name(call) != "set_loop_options":
        return False
    return bool(call.args) or any(keyword.arg in (option, None) for keyword in call.keywords)


def runs_over_dataset(source: Value | None) -> bool:
    if isinstance(source, Lazy):
        return source.kind in ("zip", "enumerate") and runs_over_dataset(source.sources[0])
    return isinstance(source, Dataset)


def _can_be_staged(source: Value) -> bool:
    if isinstance(source, Tensor):
        is_slice = source.op == "index" and isinstance(source.inputs[1], Slice)
        whole = source.inputs[0] if is_slice else source
        return not source.nest or bool(source.premises and whole.op in ("parameter", "element"))
    return runs_over_dataset(source)


def _is_python(source: Value) -> bool:
    if isinstance(source, Lazy):
        return all(isinstance(part, Py) or _is_python(part) for part in source.sources)
    return isinstance(source, (Items, Dict, StaticShape)) or is_numpy_array(source)


def python_element(frame: Frame, node: ast.AST, source: Value, construct: ast.AST) -> Value:
    """An element of `source`, which Python itself iterates over."""
    if isinstance(source, Tensor):
        if source.nest:
            return Unknown().made_by("element", (source,), frame, node)
        event = Iteration(frame, node, source, construct)
        frame.run.emit(event)
        if event.is_symbolic(source) and not isinstance(construct, ast.For):
            return Unknown()
    return _element(frame, node, source)


def _element(frame: Frame, node: ast.AST, source: Value) -> Value:
    if isinstance(source, Tensor):
        return tensors.element(frame, node, source)
    if isinstance(source, Dataset):
        return tensors.dataset_element(frame, node, source.element)
    if isinstance(source, Items):
        element = join_all(source.parts())
        if isinstance(element, Py) and source.items is not None and len(source.items) > 1:
            return Py(element.kind).made_by("element", (source,), frame, node)
        return element
    if isinstance(source, Lazy):
        if source.kind == "range":
            return Py("int").made_by("counter", (source,), frame, node)
        elements = [_element(frame, node, part) for part in source.sources]
        if source.kind == "enumerate":
            elements.insert(0, _position(frame, node, source))
        return elements[0] if source.kind == "reversed" else Items("tuple", elements, frame.region)
    element = Py("") if isinstance(source, (StaticShape, Py)) else Unknown()
    return element.made_by("element", (source,), frame, node)


def _position(frame: Frame, node: ast.AST, source: Lazy) -> Value:
    if frame.mode.autograph and runs_over_dataset(source):
        return Tensor("int64", (), True).made_by("counter", (source,), frame, node)
    return Py("int").made_by("counter", (source,), frame, node)


def unpacked_elements(
    frame: Frame, node: ast.AST, source: Value, target: ast.Tuple | ast.List
) -> list[Value]:
    """The parts of a value whose length we do not know."""
    if isinstance(source, StaticShape):
        return tensors.dimensions(frame, node, source, len(target.elts))
    if isinstance(source, Tensor) and source.nest:
        return [tensors.part_of_nest(frame, part, source) for part in target.elts]
    element = python_element(frame, node, source, target)
    if isinstance(element, Tensor) and isinstance(source, Items):
        return [tensors.another(frame, part, element) for part in target.elts]
    if isinstance(element, Unknown):
        return [Unknown().made_by("part", (source,), frame, part) for part in target.elts]
    return [blur(element) for _ in target.elts]


def evaluate_comprehension(frame: Frame, node: _Comprehension) -> Value:
    outer_scope, outer_region = frame.scope, frame.region
    frame.scope = Scope(outer_scope, outer_region, frame.module)
    for clause in node.generators:
        source = expressions.evaluate(frame, clause.iter)
        element = python_element(frame, clause.iter, source, node)
        frame.region = Region("loop", frame, node)
        frame.region.subject = source
        stores.assign(frame, clause.target, element, node)
        for test in clause.ifs:
            value = expressions.evaluate(frame, test)
            branches.ask_truth(frame, test, value, node, convertible=False)
            frame.region = branches.branch_region(frame, node, test, None)
            branches.doubt(frame, test)
    if isinstance(node, ast.DictComp):
        expressions.evaluate(frame, node.key)
        result: Value = Dict({}, outer_region, False, expressions.evaluate(frame, node.value))
    else:
        kind = "set" if isinstance(node, ast.SetComp) else "list"
        result = Items(kind, None, outer_region, expressions.evaluate(frame, node.elt))
    frame.scope, frame.region = outer_scope, outer_region
    result.node, result.frame = node, frame
    return result
