"""Every rule's documentation is true of real TensorFlow, and of the rule."""

import re

import pytest
from ctlflow.analyzers.rules import all_rules
from support.analysis import lint_files
from support.tensorflow_runs import run_on_tensorflow

each_rule = pytest.mark.parametrize("rule", all_rules(), ids=lambda rule: rule.name)


@each_rule
def test_only_the_bad_example_is_reported(rule):
    target = (2,) if "--tensorflow-version 2" in rule.explanation else None
    options = {"select": [rule.code], "tensorflow_version": target}
    bad = lint_files({"example.py": rule.bad}, **options)
    assert [finding.code for finding in bad] == [rule.code]
    assert lint_files({"example.py": rule.good}, **options) == []


@each_rule
def test_the_good_example_works(rule):
    run = run_on_tensorflow("import example", {"example.py": rule.good})
    assert run.passed, run.stderr


@each_rule
def test_the_bad_example_misbehaves_as_the_rule_says(rule):
    run = run_on_tensorflow("import example", {"example.py": rule.bad})
    assert not run.passed
    shown = " ".join(run.stderr.split())
    is_silent = re.search(r"^AssertionError", run.stderr, re.MULTILINE)
    assert is_silent or not rule.errors or any(error in shown for error in rule.errors), run.stderr


def test_codes_and_names_are_unique():
    assert len({rule.code for rule in all_rules()}) == len(all_rules())
    assert len({rule.name for rule in all_rules()}) == len(all_rules())
