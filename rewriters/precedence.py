"""Where an expression needs brackets."""

from __future__ import annotations

import ast

# How tightly each kind of expression binds, as in the grammar.
YIELD, TUPLE, ARGUMENT, TERNARY, OR, AND, NOT, COMPARISON = range(8)
BIT_OR, BIT_XOR, BIT_AND, SHIFT, SUM, PRODUCT, SIGN, POWER, AWAIT, ATOM = range(8, 18)

_LEVELS: dict[type[ast.AST], int] = {
    **dict.fromkeys((ast.Yield, ast.YieldFrom, ast.NamedExpr), YIELD),
    **dict.fromkeys((ast.LShift, ast.RShift), SHIFT),
    **dict.fromkeys((ast.Add, ast.Sub), SUM),
    **dict.fromkeys((ast.Mult, ast.MatMult, ast.Div, ast.FloorDiv, ast.Mod), PRODUCT),
    **dict.fromkeys((ast.UAdd, ast.USub, ast.Invert), SIGN),
    ast.Tuple: TUPLE,
    ast.Lambda: ARGUMENT,
    ast.IfExp: TERNARY,
    ast.Or: OR,
    ast.And: AND,
    ast.Not: NOT,
    ast.Compare: COMPARISON,
    ast.BitOr: BIT_OR,
    ast.BitXor: BIT_XOR,
    ast.BitAnd: BIT_AND,
    ast.Pow: POWER,
    ast.Await: AWAIT,
}


def bracketed(expression: str, level: int = ATOM) -> str:
    """`expression`, in brackets unless it binds at least as tightly as `level`.

    `bracketed(text, PRODUCT)` may stand to the left of `*`; to its right it takes `PRODUCT + 1`.
    """
    return expression if level_of(expression) >= level else f"({expression})"


def level_of(expression: str) -> int:
    if expression.isidentifier() or expression.startswith("*"):
        return ATOM
    try:
        node = ast.parse(expression, mode="eval").body
    except SyntaxError:
        return YIELD  # It is valid only in brackets, as when it spans lines.
    if node.col_offset > 0:
        return ATOM
    if isinstance(node, ast.Tuple) and expression.startswith("("):
        # `(a, b)` and `(a), (b)` both start and end with a bracket.
        alone = ast.parse(f"[{expression}]", mode="eval").body
        whole = isinstance(alone, ast.List) and len(alone.elts) == 1
        return ATOM if whole and expression.endswith(")") else TUPLE
    return _level(node)


def level_needed(parent: ast.AST, child: ast.AST) -> int:
    """How tightly an expression must bind to stand where `child` stands."""
    match parent:
        case ast.BinOp(op=ast.Pow()):
            return AWAIT if child is parent.left else SIGN
        case ast.BinOp():
            return _level(parent) + (child is parent.right)
        case ast.UnaryOp():
            return _level(parent)
        case ast.BoolOp() | ast.Compare() | ast.Await():
            return _level(parent) + 1
        case ast.IfExp():
            return ARGUMENT if child is parent.orelse else OR
        case ast.Attribute():
            return ATOM
        case ast.Subscript():
            return ATOM if child is parent.value else TUPLE
        case ast.Call() if child is parent.func:
            return ATOM
        case ast.Starred():
            return BIT_OR
        case ast.Dict() if None in parent.keys:
            return BIT_OR
        case ast.comprehension():
            return TUPLE if child is parent.target else OR
        case ast.Assign() | ast.AugAssign() | ast.Return() | ast.Expr() | ast.For():
            return TUPLE
    return ARGUMENT


def _level(node: ast.AST) -> int:
    kind = node.op if isinstance(node, ast.BinOp | ast.UnaryOp | ast.BoolOp) else node
    return _LEVELS.get(type(kind), ATOM)
