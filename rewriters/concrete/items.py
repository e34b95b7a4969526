"""Adds, replaces and removes arguments, elements and parameters, in the layout of their kin."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import libcst as cst

from ...analyzers.findings import Edit
from .statements import parse_expression

_NOTHING, _SPACE = cst.SimpleWhitespace(""), cst.SimpleWhitespace(" ")
_NO_COMMA = cst.MaybeSentinel.DEFAULT

# Where libcst keeps the space before the closing bracket when the last item has no comma.
_SPACE_AFTER = {cst.Arg: "whitespace_after_arg", cst.Param: "whitespace_after_param"}


@dataclass
class _Row:
    """The items between two brackets. `gaps[i]` is the space before item `i`, or the bracket."""

    items: list[Any]
    gaps: list[Any]
    ends_in_comma: bool

    def insert(self, index: int, item: Any) -> None:
        between = self.gaps[1:-1] or self.gaps[: self.ends_in_comma]
        here = self.gaps[index]
        if not self.items:
            pair = [here, _NOTHING]
        elif not between or not all(map(_breaks_line, between)):
            pair = [_SPACE, here] if index else [here, _SPACE]
        else:
            new_line = between[0].with_changes(first_line=cst.TrailingWhitespace(), empty_lines=[])
            pair = [new_line, here] if index else [here, new_line]
            if _breaks_line(here):
                # A comment stays at the end of the line that it is on.
                rest = here.with_changes(first_line=cst.TrailingWhitespace())
                pair = [new_line.with_changes(first_line=here.first_line), rest]
        self.items.insert(index, item)
        self.gaps[index : index + 1] = pair

    def remove(self, index: int) -> None:
        del self.items[index]
        is_last = index == len(self.items)
        del self.gaps[index if is_last and index else index + 1]


def edit_items(node: Any, edits: list[Edit]) -> Any:
    row = _take_apart(node)
    # From the right, so that each index still counts the original items.
    numbered = [
        (int(edit.action.split()[1]), edit.action, order) for order, edit in enumerate(edits)
    ]
    for index, action, order in sorted(numbered, reverse=True):
        text = edits[order].text
        if action.startswith("insert"):
            row.insert(index, _parse_item(node, text))
        elif text:
            row.items[index] = _parse_item(node, text)
        else:
            row.remove(index)
    return _put_together(node, row)


def _parse_item(node: Any, text: str) -> Any:
    if isinstance(node, cst.Call):
        return parse_expression(f"f({text})").args[0]
    if isinstance(node, cst.List | cst.Tuple):
        return parse_expression(f"[{text}]").elements[0]
    return parse_expression(f"lambda {text}: 0").params.params[0]


def _take_apart(node: Any) -> _Row:
    closing = None
    if isinstance(node, cst.Call):
        items, opening = node.args, node.whitespace_before_args
    elif isinstance(node, cst.FunctionDef):
        items, opening = node.params.params, node.whitespace_before_params
    elif isinstance(node, cst.Lambda):
        items, opening = node.params.params, _SPACE
    else:
        left, right = _brackets(node)
        items = node.elements
        opening = left.whitespace_after if left else _NOTHING
        closing = right.whitespace_before if right else _NOTHING
    gaps = [opening, *(_space_after(item) for item in items)]
    if closing and items:
        gaps[-1] = closing
    ends_in_comma = bool(items) and isinstance(items[-1].comma, cst.Comma)
    return _Row(list(items), gaps, ends_in_comma)


def _put_together(node: Any, row: _Row) -> Any:
    is_sequence = isinstance(node, cst.List | cst.Tuple)
    opening, closing = row.gaps[0], row.gaps[-1] if row.items else _NOTHING
    items = [_followed_by(item, gap) for item, gap in zip(row.items, row.gaps[1:], strict=True)]
    if items:
        is_single = isinstance(node, cst.Tuple) and len(items) == 1
        if not (is_single or (row.ends_in_comma and _breaks_line(closing))):
            items[-1] = items[-1].with_changes(comma=_NO_COMMA)
            if _breaks_line(closing) and not is_sequence:
                items[-1] = items[-1].with_changes(**{_SPACE_AFTER[type(items[-1])]: closing})
        elif is_sequence:
            items[-1] = items[-1].with_changes(comma=cst.Comma())
    if isinstance(node, cst.Call):
        items = [_with_own_brackets(item) for item in items] if items[1:] else items
        return node.with_changes(args=items, whitespace_before_args=opening)
    if is_sequence:
        for bracket, gap, side in zip(
            _brackets(node), (opening, closing), ("after", "before"), strict=True
        ):
            if bracket:
                node = node.with_deep_changes(bracket, **{f"whitespace_{side}": gap})
        return node.with_changes(elements=items)
    node = node.with_changes(params=node.params.with_changes(params=items))
    if isinstance(node, cst.Lambda):
        return node.with_changes(whitespace_after_lambda=_SPACE)
    return node.with_changes(whitespace_before_params=opening)


def _with_own_brackets(argument: Any) -> Any:
    value = argument.value
    if isinstance(value, cst.GeneratorExp) and not value.lpar:
        value = value.with_changes(lpar=[cst.LeftParen()], rpar=[cst.RightParen()])
    return argument.with_changes(value=value)


def _brackets(node: Any) -> tuple[Any, Any]:
    if isinstance(node, cst.List):
        return node.lbracket, node.rbracket
    return (node.lpar[-1], node.rpar[0]) if node.lpar else (None, None)


def _space_after(item: Any) -> Any:
    if isinstance(item.comma, cst.Comma):
        return item.comma.whitespace_after
    return getattr(item, _SPACE_AFTER.get(type(item), ""), _NOTHING)


def _followed_by(item: Any, gap: Any) -> Any:
    if field := _SPACE_AFTER.get(type(item)):
        item = item.with_changes(**{field: _NOTHING})
    return item.with_changes(comma=cst.Comma(whitespace_after=gap))


def _breaks_line(gap: Any) -> bool:
    return isinstance(gap, cst.ParenthesizedWhitespace)
