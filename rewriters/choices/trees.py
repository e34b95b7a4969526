"""What a name holds after some element-wise branches: a tree of choices among terms."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ..planning import Decline
from .conditions import Test
from .pairs import Term
from .steps import Step


class Fork(NamedTuple):
    """A choice. With no `step`, the flags of `test` alone make it."""

    test: Test
    step: Step | None
    if_true: Tree
    if_false: Tree


class Display(NamedTuple):
    brackets: str
    parts: Sequence[Tree]


Tree = Term | Fork | Display
Names = dict[str, Tree]


def joined(test: Test, step: Step | None, first: Tree, second: Tree) -> Tree:
    if first is second or (isinstance(first, Term) and first[:1] == second[:1] and first.is_name):
        return first
    if not isinstance(first, Display) and not isinstance(second, Display):
        return Fork(test, step, first, second)
    match first, second:
        case Display(brackets, these), Display(_, those) if len(these) == len(those):
            pairs = zip(these, those, strict=True)
            return Display(brackets, [joined(test, step, *pair) for pair in pairs])
    raise Decline("the branches give different numbers of values")


def forks(tree: Tree) -> Iterator[Fork]:
    if isinstance(tree, Fork):
        yield tree
        yield from forks(tree.if_true)
        yield from forks(tree.if_false)


def leaves(tree: Tree) -> list[Term]:
    arms = [arm for fork in forks(tree) for arm in (fork.if_true, fork.if_false)] or [tree]
    return [arm for arm in arms if isinstance(arm, Term)]
