"""`x[mask] = value` -> `x = tf.where(mask, value, x)`."""

from __future__ import annotations

import ast

from ...analyzers.findings import Fix
from ...analyzers.library.shapes import shape_of
from ...analyzers.model.queries import same_value
from ...analyzers.model.syntax import brief
from ...analyzers.model.values import Dict, External, Items, Py, Value, is_variable
from ...analyzers.rules.base import Fault
from ..choices.arms import Arms, Place, children
from ..choices.conditions import is_repeatable
from ..choices.hazards import operation
from ..choices.lines import Lines
from ..choices.pairs import Term, where
from ..choices.paths import values_before
from ..choices.ranks import ELEMENTWISE, along_first_axis, extra_axes, has_many_elements, with_axes
from ..choices.site import Site
from ..choices.sorts import is_number, may_be_tensor
from ..choices.steps import Step
from ..effects.sorts import number_for
from ..liveness import is_live_after
from ..names import body_of, local_names, own_nodes, parameters
from ..planning import Decline, fixer
from ..precedence import SUM, bracketed
from ..syntax import Function

_SIGNS = {"assign_add": "+", "assign_sub": "-"}


@fixer("CTL208")
def select_by_mask(fault: Fault) -> Fix:
    site = Site(fault)
    statement, sign = site.statement, None
    code: ast.expr | ast.AugAssign
    match statement:
        case ast.Assign([ast.Subscript() as target], given):
            code = given
        case ast.AugAssign(ast.Subscript() as target, _, given):
            code = statement
        case ast.Expr(ast.Call(ast.Attribute(ast.Subscript() as target, method), [given], [])) if (
            is_variable(site.value(target.value))
        ):
            code, sign = given, _SIGNS.get(method)
        case _:
            raise Decline("the statement does more than assign through the mask")
    site.extent = [statement]
    owner, mask = site.value(target.value), site.value(target.slice)
    name = site.text(target.value)
    if not is_repeatable(site, target.value):
        raise Decline(f"`{brief(target.value)}` would be computed twice")
    lines = Lines(site, has_room=True)
    is_pure = is_repeatable(site, target.slice)
    token = lines.define(site.text(target.slice), "mask", is_repeatable=is_pure)
    count = extra_axes(mask, [owner])
    count = None if (count or 0) < 0 else count
    lined_up = with_axes(site, token, count or 0)
    if count is None and getattr(mask, "rank", None) == 1:
        lined_up = token = lines.define(along_first_axis(site, token, name), "rows")
    elif count is None:
        site.caution(f"check that the mask has the rank of `{name}`")
    new = _new_values(site, target, code, lines, Step(token, mask, True), count or 0)
    if sign:
        new = Term(f"{name} {sign} {bracketed(new.text, SUM + 1)}", [owner], True)
    old = Term(name, [owner], True, True)
    text = where(site, lined_up, new, old)
    statements, (text,) = lines.resolve([text])
    if is_variable(owner):
        if site.mode.session:
            raise Decline("in a TF1 graph an assignment runs only if something depends on it")
        statements.append(f"{site.fix.operand(target.value)}.assign({text})")
    else:
        _require_rebindable(site, statement, target.value)
        statements.append(f"{name} = {text}")
    site.fix.replace_statements(statement, "\n".join(statements))
    return site.finish(f"Select with {site.title('where')}", readings=["numpy-assignment"])


def _new_values(
    site: Site,
    target: ast.Subscript,
    code: ast.expr | ast.AugAssign,
    lines: Lines,
    step: Step,
    count: int,
) -> Term:
    """The right-hand side for all elements: `y[mask]` becomes `y`."""
    subscripts = (node for node in own_nodes(code) if isinstance(node, ast.Subscript))
    picks: dict[ast.AST, ast.expr] = {
        node: node.value for node in subscripts if _is_pick(site, node, target.slice)
    }
    for pick, source in picks.items():
        site.assumed[pick] = site.value(source)
        if extra_axes(site.value(source), [site.value(target.value)]):
            raise Decline(f"`{brief(source)}` and `{brief(target.value)}` differ in rank")
    given = code.value if isinstance(code, ast.AugAssign) else code
    _require_no_value_per_hit(site, given, picks, step.value, count)
    arms = Arms(site, lines)

    def whole(node: ast.AST, place: Place) -> str | None:
        if node in picks:
            return site.text(picks[node])
        return site.text(node) if picks.keys().isdisjoint(own_nodes(node)) else None

    arms.nested = whole
    text = arms.text(code, Place((step,), {}, site.value(target.value)))
    value = site.value(code)
    if (number := number_for(site.frame, site.value(target.value), text)) != text:
        text, value = number, Py("int", int(number))
    return Term(text, [value], bool(picks) or may_be_tensor(value))


def _is_pick(site: Site, node: ast.Subscript, mask: ast.expr) -> bool:
    is_same = node.slice is mask or same_value(site.value(node.slice), site.value(mask))
    return is_same and may_be_tensor(site.value(node.value))


def _require_no_value_per_hit(
    site: Site, node: ast.AST, picks: dict[ast.AST, ast.expr], mask: Value, count: int
) -> None:
    """What is not picked by the mask must be the same for each hit."""
    if node in picks or not isinstance(node, ast.expr):
        return
    value = site.value(node)
    if not picks.keys().isdisjoint(own_nodes(node)):
        if (
            isinstance(node, ast.Call | ast.Subscript)
            and operation(site, node)[0] not in ELEMENTWISE
        ):
            raise Decline(f"`{brief(node)}` may not work element by element")
        for child in children(node):
            _require_no_value_per_hit(site, child, picks, mask, count)
        return
    rank = len(shape) if (shape := shape_of(value)) is not None else None
    if (rank is not None and rank > count) or (rank is None and has_many_elements(value)):
        raise Decline(f"`{brief(node)}` has a value for each hit of the mask; that needs a scatter")
    is_bound = (
        any(isinstance(v, External) for v in (value, *value.inputs[:1])) or value in mask.history()
    )
    if rank is None and not is_number(value) and not is_bound:
        site.caution(f"check that `{brief(node)}` is one value, and not one for each hit")


def _require_rebindable(site: Site, statement: ast.stmt, owner: ast.expr) -> None:
    """NumPy changes the array under all its names. A new binding changes only one."""
    if not isinstance(owner, ast.Name):
        site.caution(f"other references to `{brief(owner)}` keep the old values")
        return
    syntax, name = site.syntax, owner.id
    scope = syntax.scope_of(statement)
    if name not in local_names(scope):
        raise Decline(f"`{name}` comes from outside the function")
    if not is_live_after(syntax, name, statement):
        raise Decline(f"`{name}` is neither read nor returned afterwards")
    value = site.value(owner)
    for other in sorted(local_names(scope) - {name}):
        held = values_before(site, other, statement)
        held += [part for each in held if isinstance(each, Items | Dict) for part in each.parts()]
        if value in held and is_live_after(syntax, other, statement):
            site.caution(f"`{other}` holds the same tensor as `{name}`, and keeps the old values")
    is_given = isinstance(scope, Function) and name in parameters(scope)
    returns = (n for n in own_nodes(body_of(scope)) if isinstance(n, ast.Return) and n.value)
    if is_given and not any(returns):
        site.caution(f"the caller's `{name}` keeps the old values")
