"""Fault -> Fix. This runs during analysis, so neither it nor any fixer may import libcst.

A fixer is a function in a module of `rewriters.fixes`:

    @fixer("CTL101")
    def use_tensor_array(fault: Fault) -> Fix | None:
        if not evident(fault):
            raise Decline("the list is also passed to `log`")
        ...

`rewriters.builder` makes the Fix. A rule may have several fixers: the first Fix wins, and a fixer
returns None for a fault that is not of its kind.
"""

from __future__ import annotations

import importlib
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

from ..analyzers.findings import Fix

if TYPE_CHECKING:
    from ..analyzers.rules.base import Fault

Fixer = TypeVar("Fixer", bound=Callable[[Any], Fix | None])

_registered: dict[str, list[Callable[[Any], Fix | None]]] = {}


class Decline(Exception):
    """No fix is offered. The message says why, as a clause in lower case with no full stop."""


def fixer(*codes: str) -> Callable[[Fixer], Fixer]:
    """Register a function as a fixer for the rules with these codes."""

    def register(function: Fixer) -> Fixer:
        for code in codes:
            _registered.setdefault(code, []).append(function)
        return function

    return register


def fixable(code: str) -> bool:
    """Whether the rule ever offers a fix."""
    return code in _fixers()


def plan(fault: Fault) -> Fix | str | None:
    """The fix for `fault`, or why there is none, or None if its rule has no fixes."""
    if not fixable(fault.rule.code):
        return None
    reason = None
    for function in _fixers()[fault.rule.code]:
        try:
            if fix := function(fault):
                return fix
        except Decline as decline:
            reason = reason or str(decline)
        except Exception as error:
            # A bug in one fixer must not cost the user their findings.
            return _internal_error(error)
    return reason or "ctlflow has no repair for this form"


@cache
def _fixers() -> dict[str, list[Callable[[Any], Fix | None]]]:
    import pkgutil

    from . import fixes

    for module in pkgutil.iter_modules(fixes.__path__):
        importlib.import_module(f"{fixes.__name__}.{module.name}")
    return _registered


def _internal_error(error: Exception) -> str:
    import os
    import traceback

    frame = traceback.extract_tb(error.__traceback__)[-1]
    where = f"{os.path.basename(frame.filename)}:{frame.lineno}"
    return f"internal error while planning it ({error!r} at {where}); please report this"
