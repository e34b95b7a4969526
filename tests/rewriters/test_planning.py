import subprocess
import sys
from types import SimpleNamespace

import pytest
from ctlflow.analyzers.findings import Fix
from ctlflow.analyzers.rules import all_rules
from ctlflow.rewriters import planning
from ctlflow.rewriters.planning import Decline, fixable, plan

FIX = Fix("Repair", ())


def declines(fault):
    raise Decline("it is unclear")


@pytest.mark.parametrize(
    ("fixers", "expected"),
    [
        ([declines, lambda fault: FIX], FIX),
        ([lambda fault: None, declines], "it is unclear"),
        ([lambda fault: None], "ctlflow has no repair for this form"),
    ],
)
def test_the_first_fix_wins_or_else_the_first_reason(monkeypatch, fixers, expected):
    monkeypatch.setitem(planning._fixers(), "TOY", fixers)
    assert plan(SimpleNamespace(rule=SimpleNamespace(code="TOY"))) == expected


def test_a_fixer_that_crashes_says_so(monkeypatch):
    monkeypatch.setitem(planning._fixers(), "TOY", [lambda fault: fault.missing])
    assert "internal error" in plan(SimpleNamespace(rule=SimpleNamespace(code="TOY")))


def test_fixers_belong_to_real_rules():
    assert fixable("CTL107") and not fixable("TOY")
    assert planning._fixers().keys() <= {rule.code for rule in all_rules()}


def test_fixers_load_only_when_needed_and_never_load_libcst():
    script = """
import sys
from ctlflow.rewriters.planning import fixable
assert "ctlflow.rewriters.builder" not in sys.modules
assert fixable("CTL107") and "libcst" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
