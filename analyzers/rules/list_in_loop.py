from __future__ import annotations

import ast
from collections.abc import Iterator
from typing import NamedTuple

from ..model.events import Loop, LoopCall, Write
from ..model.modes import Region
from ..model.queries import escapes_trace, staged_branch
from ..model.syntax import brief
from ..model.values import Items, Value
from .base import Fault, Rule

RULE = Rule(
    "CTL101",
    "list-in-loop",
    summary="A Python list grows in a loop that becomes part of a graph.",
    explanation="""
        The body of `tf.while_loop`, of `tf.map_fn`, or of a loop that AutoGraph stages runs once
        in Python, however often the graph repeats it. The list gets one element, and that
        tensor belongs to the inside of the loop. Using it afterwards raises, and `len` of the
        list is silently 1. A list that grows in `loop_vars` raises even eagerly.

        A loop over `range(3)` or a Python list is unrolled, and may append freely.
    """,
    advice="Collect the values in a `tf.TensorArray`, and `stack()` it after the loop.",
    errors=(
        "InaccessibleTensorError",
        "is out of scope and cannot be used here",
        "The two structures don't have the same nested structure",
        "must have the same nested structure",
        "because it is in a while loop",
    ),
    bad="""
        @tf.function
        def squares(n):
            found = []
            for i in tf.range(n):
                found.append(i * i)
            return tf.stack(found)

        assert list(squares(tf.constant(3))) == [0, 1, 4]
    """,
    good="""
        @tf.function
        def squares(n):
            found = tf.TensorArray(tf.int32, size=0, dynamic_size=True)
            for i in tf.range(n):
                found = found.write(found.size(), i * i)
            return found.stack()

        assert list(squares(tf.constant(3))) == [0, 1, 4]
    """,
)


class Growth(NamedTuple):
    """The `details` of a fault."""

    items: Items
    """The list as it was before the loop."""
    loop: Region
    """The outermost graph loop that it grows in."""


@RULE.on(Write)
def _grown_in_place(write: Write) -> Fault | None:
    items = write.owner
    if write.kind != "grow" or not isinstance(items, Items):
        return None
    loops = [r for r in write.crossed if r.is_loop and (r.staged or items in r.carried)]
    carried = any(items in loop.carried for loop in loops)
    if not loops or not (carried or write.mode.traced) or (escapes_trace(write) and not carried):
        return None
    if _also_shrinks(write) and staged_branch(write) is None:
        return None
    if carried:
        effect = "is a loop variable, and those must keep their length from pass to pass"
    else:
        effect = "gets one element, while the loop is traced, and not one for each pass"
    before = items.inputs[0] if items.op == "carried" else items
    return RULE.fault(
        write,
        f"The Python list `{brief(write.target)}` {effect}.",
        relies_on=loops[-1:],
        cause=before,
        details=Growth(before if isinstance(before, Items) else items, loops[-1]),
    )


@RULE.on(Write)
def _item_rebuilt_longer(write: Write) -> Fault | None:
    """`log["loss"] = log["loss"] + [x]`."""
    items = write.previous
    if write.kind != "item" or not isinstance(items, Items) or escapes_trace(write):
        return None
    loops = [region for region in write.crossed if region.kind == "loop" and region.staged]
    if not loops or not is_longer_copy(write.value, items):
        return None
    return RULE.fault(
        write,
        f"The Python list `{brief(write.target)}` gets longer on each pass, "
        "which a graph loop forbids.",
        relies_on=loops[-1:],
        cause=items,
        details=Growth(items, loops[-1]),
    )


def _also_shrinks(write: Write) -> bool:
    """A window that gains one element and loses one keeps its length."""
    name = ast.dump(write.target).replace("Store()", "Load()")
    for node in ast.walk(write.frame.syntax):
        if isinstance(node, ast.Attribute) and node.attr in ("pop", "popleft", "clear"):
            if ast.dump(node.value) == name:
                return True
        if isinstance(node, ast.Subscript) and isinstance(node.slice, ast.Slice):
            inside = any(node in ast.walk(r.node) for r in write.crossed if r.kind == "loop")
            inside = inside or write.frame.entered in write.crossed
            if inside and ast.dump(node.value) == name:
                return True
    return False


@RULE.on(Loop, LoopCall)
def _rebuilt_longer(loop: Loop | LoopCall) -> Iterator[Fault]:
    if isinstance(loop, Loop) and not loop.body.staged:
        return
    for label, initial, inside, last in loop.carried:
        if not isinstance(initial, Items):
            continue
        # Under an `if`, the longer copy is merged with the old list before the pass ends.
        stores = loop.frame.module.bindings(loop.node) if isinstance(loop, Loop) else {}
        assigned = [getattr(store, "value", None) for store in stores.get(label.strip("`"), ())]
        final = loop.frame.value(assigned[0]) if len(assigned) == 1 else last
        if is_longer_copy(final, inside) and final.node:
            yield RULE.fault(
                loop,
                f"The Python list in {label} gets longer on each pass, which a graph loop forbids.",
                node=final.node,
                frame=final.frame,
                relies_on=[loop.body],
                cause=initial,
                details=Growth(initial, loop.body),
            )


def is_longer_copy(final: Value, inside: Value) -> bool:
    """Whether `final` is `inside + [x]` or `[*inside, x]`."""
    if not isinstance(final, Items) or not isinstance(inside, Items) or final.frame is None:
        return False
    spread = [e.value for e in getattr(final.node, "elts", ()) if isinstance(e, ast.Starred)]
    if any(final.frame.value(node) is inside for node in spread):
        return len(getattr(final.node, "elts", ())) > 1
    return (
        final.op == "add"
        and inside in final.inputs
        and all(v.parts() or v is inside for v in final.inputs)
    )
