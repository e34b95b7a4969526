from __future__ import annotations

from ..model.events import LoopCall, MapCall
from ..model.merging import describe, structure_conflict
from ..model.queries import accepted_counts, count_of
from ..model.values import UNKNOWN, Array, Dict, Items, Py, Tensor, Value, is_none
from .base import Fault, Rule
from .list_in_loop import is_longer_copy

RULE = Rule(
    "CTL102",
    "loop-vars-mismatch",
    summary="`loop_vars`, `cond` and `body` disagree about the loop's variables.",
    explanation="""
        `tf.while_loop` passes every loop variable to `cond` and to `body`, and `body` must
        return every one of them, changed or not, nested in the same way. `loop_vars` itself must
        be a list or tuple: `(x)` is just `x`.
    """,
    advice="Give `cond` and `body` one parameter for each loop variable, and return them all.",
    errors=(
        "The two structures don't have the same nested structure",
        "The two structures don't have the same sequence length",
        "'loop_vars' must be",
        "positional argument",
    ),
    bad="""
        def body(i, step, total):
            return i + 1, total + step

        start = [tf.constant(0), tf.constant(2), tf.constant(0)]
        assert tf.while_loop(lambda i, step, total: i < 3, body, start)[2] == 6
    """,
    good="""
        def body(i, step, total):
            return i + 1, step, total + step

        start = [tf.constant(0), tf.constant(2), tf.constant(0)]
        assert tf.while_loop(lambda i, step, total: i < 3, body, start)[2] == 6
    """,
)


@RULE.on(LoopCall)
def _check(loop: LoopCall) -> Fault | None:
    """`details` names what disagrees: "loop_vars", "cond", "body", "return" or "nesting"."""
    given = loop.loop_vars
    bare = isinstance(given, Tensor) and not given.nest and not given.premises
    if loop.initial is None:
        presumed = isinstance(given, Tensor) and accepted_counts(loop.function) == range(1, 2)
        if (bare or presumed or isinstance(given, Dict)) and loop.call.name == "tf.while_loop":
            if not bare and not isinstance(given, Dict) and not _is_bracketed(loop):
                return None
            return RULE.fault(
                loop,
                f"`loop_vars` is {'a dict' if isinstance(given, Dict) else 'a bare tensor'}, "
                "but must be a list or tuple of loop variables.",
                node=loop.call.arg_node(2, "loop_vars"),
                relies_on=[given],
                advice="Put it in a list, or add the comma that makes a tuple: `(x,)`.",
                cause=loop.call,
                details="loop_vars",
            )
        return None
    count = count_of(len(loop.initial), "loop variable")
    for role, function in (("cond", loop.cond), ("body", loop.function)):
        accepted = accepted_counts(function)
        if accepted is not None and len(loop.initial) not in accepted:
            message = f"There {_are(loop)} {count}, but `{role}` takes {accepted.start}."
            return RULE.fault(loop, message, cause=loop.call, details=role)
    return _check_return(loop, count)


@RULE.on(MapCall)
def _scan_result(scan: MapCall) -> Fault | None:
    if scan.call.name != "keras.ops.scan" or not _is_leaf(scan.returned):
        return None
    message = "`keras.ops.scan` needs `(carry, y)` from its function, which returns one tensor."
    return RULE.fault(
        scan, message, advice="Return the pair, as in `return total, total`.", details="scan"
    )


@RULE.on(MapCall)
def _fold_result(fold: MapCall) -> Fault | None:
    initial = fold.call.arg(2, "initializer")
    if fold.call.name not in ("tf.scan", "tf.foldl", "tf.foldr"):
        return None
    accepted = accepted_counts(fold.call.arg(0, "fn") or UNKNOWN)
    if accepted is not None and 2 not in accepted:
        message = (
            f"`{fold.call.name}` passes a state and an element, but `fn` takes {accepted.start}."
        )
        return RULE.fault(fold, message, advice="Take two parameters, and unpack them inside.")
    if initial is None or is_none(initial):
        return None
    conflict = structure_conflict(initial, fold.returned)
    if conflict is None:
        return None
    before, after = map(describe, conflict)
    message = f"The initializer of `{fold.call.name}` is {before}, but `fn` returns {after}."
    return RULE.fault(fold, message, advice="Return the next state, in the initializer's form.")


def _are(loop: LoopCall) -> str:
    return "is" if len(loop.inside) == 1 else "are"


def _is_bracketed(loop: LoopCall) -> bool:
    """Whether `loop_vars` is written `(x)`, which shows that a tuple was meant."""
    node = loop.call.arg_node(2, "loop_vars")
    if node is None:
        return False
    line = loop.frame.module.source.lines[node.lineno - 1].encode()
    return line[: node.col_offset].rstrip().endswith(b"(")


def _check_return(loop: LoopCall, count: str) -> Fault | None:
    returned, wanted = loop.returned, len(loop.inside)
    got = None
    if is_none(returned):
        got = "nothing"
    elif isinstance(returned, Items) and returned.items is not None:
        # A sole variable that is itself a list may be returned bare.
        if len(returned.items) != wanted and not (wanted == 1 and not _is_leaf(loop.inside[0])):
            got = count_of(len(returned.items), "value")
    elif wanted > 1 and _is_leaf(returned):
        got = "1 value"
    if got is not None:
        message = f"There {_are(loop)} {count}, but `body` returns {got}."
        return RULE.fault(loop, message, cause=loop.call, details="return")
    for label, initial, inside, final in loop.carried:
        conflict = structure_conflict(inside, final)
        if conflict and not is_longer_copy(final, inside) and not any(map(is_none, conflict)):
            before, after = map(describe, conflict)
            message = f"In {label}, {before} goes in and {after} comes out of `body`."
            return RULE.fault(loop, message, cause=initial, details="nesting")
    return None


def _is_leaf(value: Value) -> bool:
    if isinstance(value, Tensor):
        return not value.nest
    return isinstance(value, Array) or (isinstance(value, Py) and value.is_number)
