"""Branches that disagree in a result that nothing uses, or in the dtype of a literal."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.model.events import Branches
from ...analyzers.model.merging import dtype_of, is_float, structure_conflict
from ...analyzers.model.state import Frame
from ...analyzers.model.values import Function, Py, Tensor, Value, constant
from ...analyzers.rules.base import Fault
from ..builder import FixBuilder, fill
from ..dtypes import dtype_before
from ..effects.draft import Draft
from ..names import body_of, occurrences, own_nodes
from ..planning import Decline, fixer


@fixer("CTL204")
def make_the_branches_agree(fault: Fault) -> Fix:
    event, fix = fault.event, FixBuilder(fault.frame.module)
    is_cond = isinstance(event, Branches) and event.call and event.call.name == "tf.cond"
    if is_cond and isinstance(statement := fix.syntax.parent(event.node), ast.Expr):
        return _return_nothing(fix, event, statement)
    if len(fault.details) != 2 or structure_conflict(*fault.details):
        raise Decline("which value each branch should give is for a person to choose")
    return _retype_literal(fault)


def _return_nothing(fix: FixBuilder, event: Branches, statement: ast.Expr) -> Fix:
    call = statement.value
    if event.mode.session or event.mode.v1_behavior or not isinstance(call, ast.Call):
        raise Decline("in a TF1 graph, a `tf.cond` whose result is not used never runs")
    arms = [*call.args[1:3], *(k.value for k in call.keywords if k.arg in ("true_fn", "false_fn"))]
    for arm, wish in zip(arms, ("if_true", "if_false"), strict=True):
        function = event.frame.value(arm)
        if getattr(function, "name", "") == "tf.no_op":
            fix.replace(arm, "lambda: None")
        elif isinstance(arm, ast.Lambda) and _is_inert(event, function, arm.body):
            if ast.unparse(arm.body) != "None":
                fix.replace(arm.body, "None")
        elif isinstance(arm, ast.Lambda) and not arm.args.args:
            name = fix.fresh_name(wish, statement)
            is_display = isinstance(arm.body, ast.Tuple | ast.List)
            lines = map(fix.text, getattr(arm.body, "elts", []) if is_display else [arm.body])
            fix.insert_before(
                statement, fill("def {f}():\n    {body}", f=name, body="\n".join(lines))
            )
            fix.replace(arm, name)
        elif isinstance(function, Function) and isinstance(function.syntax, ast.FunctionDef):
            _drop_returns(fix, event, function, function.syntax)
        else:
            raise Decline("a branch function is not defined here")
    return fix.finish("Return nothing from either branch")


def _is_inert(event: Branches, function: Value, result: ast.expr) -> bool:
    """Whether computing a branch's result has no effect."""
    runs = [f for f in event.frame.run.entered if f.function is function]
    called = (runs[-1].value(n.func) for n in ast.walk(result) if isinstance(n, ast.Call) and runs)
    harmless = ("tf.no_op", "tf.constant", "tf.zeros", "tf.zeros_like", "tf.identity")
    return bool(runs) and all(getattr(callee, "name", "") in harmless for callee in called)


def _drop_returns(
    fix: FixBuilder, event: Branches, function: Function, node: ast.FunctionDef
) -> None:
    returns = [n for n in own_nodes(node.body) if isinstance(n, ast.Return) and n.value]
    uses = occurrences(node.name, body_of(event.frame.syntax))
    if returns and (function.frame is not event.frame or len(uses) > 1):
        raise Decline(f"`{node.name}` has other callers, which may use its result")
    for statement in returns:
        assert statement.value is not None
        lines = [] if _is_inert(event, function, statement.value) else [fix.text(statement.value)]
        lines += ["return"] * (statement is not node.body[-1])
        fix.replace_statements(statement, "\n".join(lines) or "pass" * (len(node.body) == 1))


def _retype_literal(fault: Fault) -> Fix:
    found = [(arm, _literal_behind(fault, arm)) for arm in fault.details]
    # Of two literals, the int gives way.
    found.sort(key=lambda pair: (pair[1] is None, is_float(dtype_of(pair[0]))))
    (arm, literal), (other, other_literal) = found
    if literal is None or "bool" in (dtype_of(arm), dtype_of(other)) or dtype_of(other) == "string":
        raise Decline("which dtype the branches should give is for a person to choose")
    frame, node = literal
    draft = Draft(FixBuilder(frame.module))
    numbers = [n.value for n in ast.walk(node) if isinstance(n, ast.Constant)]
    if not is_float(dtype_of(other)) and any(isinstance(n, float) and n % 1 for n in numbers):
        raise Decline("the other branch gives integers, which would lose this one's fraction")
    is_number = not isinstance(node, ast.Call)
    if other_literal and not isinstance(other_literal[1], ast.Call) and is_number:
        draft.put(node, repr(float(ast.literal_eval(node))))
    else:
        text = _dtype_text(draft, fault, frame, node, other)
        if isinstance(node, ast.Call):
            draft.fix.add_argument(node, f"dtype={text}")
        elif text == draft.tf("float32", node):
            draft.put(node, repr(float(ast.literal_eval(node))))
        else:
            draft.put(node, f"{draft.tf('constant', node)}({draft.fix.text(node)}, {text})")
    if not is_float(dtype_of(other)) and is_float(dtype_of(arm)):
        draft.doubt("the result is now an integer on both paths; a float may be what you want")
    draft.declare("common-dtype")
    return draft.finish("Give the literal the other branch's dtype")


def _dtype_text(draft: Draft, fault: Fault, frame: Frame, node: ast.expr, other: Value) -> str:
    statement = draft.syntax.statement_of(node)
    if frame is not fault.frame and fault.node in draft.syntax.ancestors(node):
        frame, statement = fault.frame, draft.syntax.statement_of(fault.node)
    text, doubt = dtype_before(draft.fix, frame, statement, [other])
    if doubt:
        draft.doubt(doubt)
    return text


def _literal_behind(fault: Fault, value: Value) -> tuple[Frame, ast.expr] | None:
    """The number, or the `tf.constant(0)` or `tf.zeros(...)` with no dtype, that gave `value`."""
    functions = getattr(fault.event, "functions", ())
    frames = [fault.frame, *(f for f in fault.frame.run.entered if f.function in functions)]
    if isinstance(value, Tensor) and value.op == "constant" and value.call is None:
        value = value.inputs[0]
    if isinstance(value, Tensor):
        call = value.call
        is_plain = call and call.name in ("tf.constant", "tf.zeros", "tf.ones") and not call.kwargs
        if not call or not is_plain or len(call.args) != 1:
            return None
        if call.name == "tf.constant" and not _is_number(call.arg_node(0)):
            return None
    elif not isinstance(value, Py) or constant(value) is None:
        return None
    seen = [(frame, n) for frame in frames for n, held in frame.values.items() if held is value]
    written = [(frame, n) for frame, n in seen if isinstance(n, ast.Call) or _is_number(n)]
    # Another line that reads it before the choice might need the dtype that it has.
    reads = [n for _, n in seen if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Load)]
    parents = fault.frame.module.parents
    if any(not isinstance(parents.get(n), ast.Return | ast.Lambda | ast.IfExp) for n in reads):
        return None
    return next(((frame, n) for frame, n in written if isinstance(n, ast.expr)), None)


def _is_number(node: ast.AST | None) -> bool:
    node = node.operand if isinstance(node, ast.UnaryOp) else node
    return isinstance(node, ast.Constant) and type(node.value) in (int, float)
