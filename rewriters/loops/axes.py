"""Source that moves a tensor's axes: with `tf.transpose` if its rank is certain."""

from __future__ import annotations

import ast

from ..builder import FixBuilder


def first_axis_moved(fix: FixBuilder, at: ast.AST, tensor: str, axis: int, rank: int | None) -> str:
    """`tensor` with its axis 0 moved to position `axis`."""
    if axis == 0:
        return tensor
    if rank is None or not -rank <= axis < rank:
        return f"{_numpy_like(fix, at, 'moveaxis')}({tensor}, 0, {axis})"
    order = list(range(1, rank))
    order.insert(axis % rank, 0)
    return _transposed(fix, at, tensor, order)


def first_axis_swapped(
    fix: FixBuilder, at: ast.AST, tensor: str, axis: int, rank: int | None
) -> str:
    """`tensor` with its axes 0 and `axis` exchanged. Doing so twice gives it back."""
    if axis == 0:
        return tensor
    if rank is None or not -rank <= axis < rank:
        return f"{_numpy_like(fix, at, 'swapaxes')}({tensor}, 0, {axis})"
    order = list(range(rank))
    order[0], order[axis] = order[axis], order[0]
    return _transposed(fix, at, tensor, order)


def _transposed(fix: FixBuilder, at: ast.AST, tensor: str, order: list[int]) -> str:
    if order == sorted(order):
        return tensor
    return f"{fix.spell('tensorflow.transpose', at)}({tensor}, {order})"


def _numpy_like(fix: FixBuilder, at: ast.AST, name: str) -> str:
    return fix.spell(f"tensorflow.experimental.numpy.{name}", at)
