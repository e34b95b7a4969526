"""An `if` or a conditional expression on a scalar tensor -> `tf.cond`."""

from __future__ import annotations

import ast
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...analyzers.model.values import (
    Tensor,
)
from ..builder import fill
from ..liveness import always_binds, is_bound_before, names_needed
from ..names import names_written, own_nodes
from ..planning import Decline
from .assignments import as_expressions
from .checks import as_assertion, only_raises
from .conditions import Test, is_elementwise, predicate, split_test, tested_values
from .dtypes import as_tensor
from .movable import has_graph_effect, jumps_out, require_movable
from .paths import Block, arms_of, ends, outputs_of, returns_in, take_in, values_after
from .results import Outputs, leaves, like_of_output, type_results, type_returns
from .site import Site


class Body(NamedTuple):
    """Statements, and then an expression. `result` is None if they end by themselves."""

    lines: list[str]
    result: str | None

    def text(self, returns: bool = False) -> str:
        """With `returns`, other statements follow, which this must not reach."""
        if self.result is None or (self.result == "None" and self.lines and not returns):
            return "\n".join(self.lines)
        return "\n".join([*self.lines, f"return {_bare(self.result)}"])


def rewrite_as_cond(
    site: Site, node: ast.If | ast.IfExp, tensors: Mapping[ast.AST, str] | None = None
) -> None:
    """Make the edits. `tensors` gives text for parts of the test that become scalar tensors."""
    for part, text in (tensors or {}).items():
        site.swaps[part], site.assumed[part] = text, Tensor(None, (), True)
    if isinstance(node, ast.IfExp):
        site.statement, site.extent = site.syntax.statement_of(node), [node]
        require_movable(site, [node.body, node.orelse])
        type_results(site, leaves(node), [node])
        site.fix.replace(node, _expression(site, node))
        return
    first = _head_of_chain(site, node)
    run, tail = take_in(site, first)
    code = [*node.body, *node.orelse, *tail]
    require_movable(site, code)
    _heed_static_checks(site, node.test, code)
    if jumps_out(code):
        raise Decline("a branch leaves the Python loop around it, which a graph cannot do")
    if returns_in(node):
        type_returns(site, [node, *tail])
        text = _block(site, [first, *tail], None).text()
    else:
        text = "\n".join(_lines(site, [node], {}))
    site.fix.replace_statements(run, text)


def _head_of_chain(site: Site, node: ast.If) -> ast.If:
    """The first `if` of a chain whose earlier arms all return, so that it can be laid out flat."""
    outer = site.syntax.parent(node)
    is_continued = isinstance(outer, ast.If) and outer.orelse == [node] and ends(outer.body)
    if isinstance(outer, ast.If) and is_continued and returns_in(node):
        return node if tested_values(site, outer.test) else _head_of_chain(site, outer)
    return node


def _heed_static_checks(site: Site, test: ast.expr, code: Sequence[ast.AST]) -> None:
    asks_shape = any(site.op(node) == "shape" for node in own_nodes(test))
    if asks_shape and any(site.op(node) == "squeeze" for node in own_nodes(code)):
        site.caution("both branches are traced for every shape; you may mean the static `.shape`")


def is_scalar_choice(site: Site, node: ast.AST) -> bool:
    if not isinstance(node, ast.If | ast.IfExp):
        return False
    return bool(tested_values(site, node.test)) and not is_elementwise(site, node.test)


def _expression(site: Site, node: ast.expr) -> str:
    if not isinstance(node, ast.IfExp) or not is_scalar_choice(site, node):
        return site.text(node)
    arms = [_expression(site, arm) for arm in (node.body, node.orelse)]
    test = split_test(site, node.test)
    choice = site.call("cond", predicate(site, test), *(f"lambda: {arm}" for arm in arms))
    return test.around(site, choice, *arms)


def _lines(site: Site, block: Block, outer: Outputs) -> list[str]:
    """Statements that do not return, with their tensor `if`s rewritten."""
    lines = []
    for before, statement in zip([None, *block], block, strict=False):
        gap = site.syntax.source.lines[before.end_lineno : statement.lineno - 1] if before else []
        if gap and not gap[0].strip():
            lines.append("")
        if isinstance(statement, ast.If) and is_scalar_choice(site, statement):
            lines += _assigning_choice(site, statement, outer)
        elif isinstance(statement, ast.If) and _has_tensor_elif(site, statement):
            arms = (_lines(site, arm, outer) for arm in (statement.body, statement.orelse))
            lines.append(_python_if(site.text(statement.test), *map("\n".join, arms)))
        elif not isinstance(statement, ast.Pass):
            lines.append(_verbatim(site, statement))
    return lines


def _verbatim(site: Site, statement: ast.stmt) -> str:
    for node in own_nodes(statement):
        if isinstance(node, ast.Raise):
            tests = [n for n in site.syntax.ancestors(node) if isinstance(n, ast.If)]
            if tested_values(site, tests[0].test):
                raise Decline("a branch raises, which a graph would do whatever the data")
            site.caution("a `raise` in a branch now fires while it is traced, whatever the data")
    return site.text(statement)


def _has_tensor_elif(site: Site, node: ast.If) -> bool:
    match node.orelse:
        case [ast.If() as inner]:
            return is_scalar_choice(site, inner) or _has_tensor_elif(site, inner)
    return False


def _python_if(test: str, body: str, orelse: str) -> str:
    text = fill("if {test}:\n    {body}", test=test, body=body or "pass")
    return text + "\n" + fill("else:\n    {orelse}", orelse=orelse) if orelse else text


def _assigning_choice(site: Site, node: ast.If, outer: Outputs) -> list[str]:
    if only_raises(node):
        check, rest = as_assertion(site, node)
        return [check, *_lines(site, rest, outer)]
    outputs = {name: like_of_output(site, name, node, outer) for name in outputs_of(site, node)}
    if not outputs and not has_graph_effect(site, [node]):
        raise Decline("the branches set nothing that is read later")
    test, definitions, results = _choice(site, node, (), outputs)
    assigned = f"{', '.join(outputs)} = " if outputs else ""
    first, *second = (assigned + result for result in results)
    if not second:
        return [*definitions, first]
    if test.is_and and not node.orelse:
        return [_python_if(test.flag_text(site), "\n".join([*definitions, first]), "")]
    return [*definitions, _python_if(test.flag_text(site), first, second[0])]


def _returning_choice(site: Site, node: ast.If, tail: Block, outputs: Outputs | None) -> Body:
    test, definitions, (*first, last) = _choice(site, node, tail, outputs)
    early = [_python_if(test.flag_text(site), Body([], result).text(), "") for result in first]
    return Body([*definitions, *early], last)


def _choice(
    site: Site, node: ast.If, tail: Block, outputs: Outputs | None
) -> tuple[Test, list[str], list[str]]:
    """The test, the functions that `cond` needs, and its call. No `outputs` means that it returns.

    If the test has Python flags, the call is one of two results between which those choose.
    """
    definitions, functions, results = [], [], []
    for wish, arm in zip(("if_true", "if_false"), arms_of(node, tail), strict=True):
        body = _block(site, arm, outputs, node)
        # An `elif` has no variables of its own, so the functions that it needs can stand here.
        is_elif = len(arm) > 0 and is_scalar_choice(site, arm[0]) and (not outputs or not arm[1:])
        if is_elif and (returns_in(arm[0]) or outputs) and all(map(_is_definition, body.lines)):
            definitions += body.lines
            body = Body([], body.result)
        if body.lines or body.result is None:
            name = site.fix.fresh_name(wish, node)
            rebound = _rebound(site, node, arm, outputs or {})
            given = ", ".join(f"{each}={each}" for each in rebound)
            template = "def {name}({given}):\n    {body}"
            definitions.append(fill(template, name=name, given=given, body=body.text()))
            functions.append(name)
            results.append(f"{name}()")
        else:
            functions.append(f"lambda: {body.result}")
            results.append(body.result)
    test = split_test(site, node.test)
    call = site.call("cond", predicate(site, test), *functions)
    if not test.flags:
        return test, definitions, [call]
    return test, definitions, [call, results[1]] if test.is_and else [results[0], call]


def _is_definition(line: str) -> bool:
    return line.startswith("def ")


def _rebound(site: Site, node: ast.If, arm: Block, outputs: Outputs) -> list[str]:
    """The names that an arm sets, and whose earlier value it needs: defaults bring those in."""
    needed = [*names_needed(arm), *(name for name in outputs if not always_binds(name, arm))]
    names = [name for name in names_written(arm) if name in needed]
    for name in names:
        if not is_bound_before(site.syntax, name, node):
            raise Decline(f"`{name}` may have no value before the branch")
    return names


def _block(site: Site, block: Block, outputs: Outputs | None, start: ast.If | None = None) -> Body:
    """An arm of the `if` called `start`."""
    for index, statement in enumerate(block):
        is_last_choice = statement is block[-1] and is_scalar_choice(site, statement)
        if not returns_in(statement) and not (is_last_choice and outputs is not None):
            continue
        lines, rest = _lines(site, block[:index], outputs or {}), block[index + 1 :]
        if isinstance(statement, ast.Return):
            return Body(lines, _expression(site, statement.value) if statement.value else "None")
        if isinstance(statement, ast.If) and is_scalar_choice(site, statement):
            if only_raises(statement):
                check, others = as_assertion(site, statement)
                body = _block(site, [*others, *rest], outputs, statement)
                return Body([*lines, check, *body.lines], body.result)
            if outputs and not all(_has_value(site, name, statement) for name in outputs):
                break
            body = _returning_choice(site, statement, rest, outputs)
            return Body([*lines, *body.lines], body.result)
        if isinstance(statement, ast.If) and _has_tensor_elif(site, statement):
            taken, body = (_block(site, arm, None) for arm in arms_of(statement, rest))
            early = _python_if(site.text(statement.test), taken.text(returns=True), "")
            return Body([*lines, early, *body.lines], body.result)
        body = Body([], None) if ends([statement]) else _block(site, rest, None)
        return Body([*lines, _verbatim(site, statement), *body.lines], body.result)
    if not outputs or start is None:
        return Body(_lines(site, block, {}), "None")
    computed, lines = as_expressions(site, block, outputs), []
    # The last assignment and the `return` of its name are one line.
    last = as_expressions(site, block[-1:], outputs) if len(outputs) == 1 else None
    if computed is None and last and _has_no_remark(site, block[-1]):
        computed, lines = last, _lines(site, block[:-1], outputs)
    results = [
        as_tensor(
            site, (computed or {}).get(name, name), values_after(site, name, block, start), like
        )
        for name, like in outputs.items()
    ]
    result = results[0] if len(results) == 1 else f"({', '.join(results)})"
    return Body(lines if computed is not None else _lines(site, block, outputs), result)


def _has_no_remark(site: Site, statement: ast.stmt) -> bool:
    """Whether no comment or blank line is above `statement`, and no comment beside it."""
    above, *rows = site.syntax.source.lines[statement.lineno - 2 : statement.end_lineno]
    return above.strip()[:1] not in ("", "#") and not any("#" in row for row in rows)


def _has_value(site: Site, name: str, node: ast.If) -> bool:
    return always_binds(name, node) or is_bound_before(site.syntax, name, node)


def _bare(result: str) -> str:
    """A tuple without the brackets that it needed in a lambda."""
    node = ast.parse(result, mode="eval").body
    return result[1:-1] if isinstance(node, ast.Tuple) and len(node.elts) > 1 else result
