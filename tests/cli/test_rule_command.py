import textwrap

import pytest
from ctlflow.cli.catalog import UNUSED_SUPPRESSION, matching, rules
from ctlflow.cli.error_search import rules_for_error
from support.command_line import ctlflow, write_files
from support.faults import LOOP, LOOP_CODE, LOOP_NAME
from support.tensorflow_runs import run_on_tensorflow


def named(folder, *query, **options):
    found = ctlflow("rule", *query, "--output-format", "json", cwd=folder, **options).json()
    return [rule["code"] for rule in found]


def test_listing_and_explaining(tmp_path):
    listing = ctlflow("rule", cwd=tmp_path).stdout
    assert all(f"{rule.code} {rule.name} (" in listing for rule in rules().values())
    page = ctlflow("rule", LOOP_CODE, cwd=tmp_path).stdout
    assert page.startswith(f"## {LOOP_CODE} {LOOP_NAME}")
    assert rules()[LOOP_CODE].advice in page
    assert ctlflow("rule", LOOP_NAME, cwd=tmp_path).stdout == page
    assert named(tmp_path, "ctl1") == sorted(matching("CTL1"))


def test_unknown_rules_and_errors(tmp_path):
    misspelt = ctlflow("rule", LOOP_NAME + "x", cwd=tmp_path)
    assert misspelt.status == 2
    assert f"did you mean `{LOOP_NAME}`?" in misspelt.stderr
    unknown = ctlflow("rule", "ModuleNotFoundError: No module named 'yaml'", cwd=tmp_path)
    assert (unknown.status, unknown.stdout) == (1, "")


def test_every_error_is_found_however_it_is_wrapped():
    for rule in rules().values():
        for fragment in rule.errors:
            whole = f'Traceback:\n  File "a.py", line 1\n\x1b[31mValueError\x1b[0m: {fragment} etc.'
            cut_mid_word = "\n".join(whole[i : i + 50] for i in range(0, len(whole), 50))
            for text in (textwrap.fill(whole, 30), cut_mid_word, fragment.upper()):
                assert rule in rules_for_error(text, rules().values()), text


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("cannot be accessed", True),
        ("The tensor <x> cannot be accessed from here, bec", True),
        ("because it was defined in FuncGraph(name=while_body)", True),
        ("it was", False),
        ("The disk cannot be read", False),
    ],
)
def test_part_of_a_message_is_enough(text, found):
    fragment = "cannot be accessed from here, because it was defined in"
    rule = UNUSED_SUPPRESSION._replace(errors=(fragment,))
    assert rules_for_error(text, [rule]) == [rule] * found


def test_a_real_traceback_on_stdin(tmp_path):
    run = run_on_tensorflow("import program; program.squares(3)", files={"program.py": LOOP})
    assert not run.passed
    assert LOOP_CODE in named(tmp_path, "-", stdin=run.stderr.encode())


def test_the_examples_of_our_own_rule(tmp_path):
    write_files(tmp_path, {"bad.py": UNUSED_SUPPRESSION.bad, "good.py": UNUSED_SUPPRESSION.good})
    for name, status in (("bad.py", 1), ("good.py", 0)):
        assert ctlflow("lint", name, "--extend-select", "CTL901", cwd=tmp_path).status == status
