"""One rule a file. Each module's `RULE` is found by itself, so a new rule touches no list."""

from __future__ import annotations

import pkgutil
from collections.abc import Sequence
from functools import cache
from importlib import import_module

from .base import Rule


@cache
def all_rules() -> Sequence[Rule]:
    modules = (import_module(f".{m.name}", __package__) for m in pkgutil.iter_modules(__path__))
    rules = (module.RULE for module in modules if hasattr(module, "RULE"))
    return sorted(rules, key=lambda rule: rule.code)
