"""The engine under a toy linter, whose fixes can be as bad as a test needs."""

import ast
import random
from types import SimpleNamespace

from ctlflow.analyzers.findings import Definition, Finding
from ctlflow.analyzers.source import span_of
from ctlflow.rewriters.rounds import settle
from support.edits import Snippet


def unwrap(fix, call):
    fix.replace(call, fix.text(call.args[0]))


def name_it(fix, call):
    name = fix.fresh_name("value", call)
    fix.insert_before(fix.syntax.statement_of(call), f"{name} = 1")
    fix.replace(call, name)


def edit_other_file(fix, call):
    other = fix.in_module(Snippet("x = 1", path="/b.py").module)
    other.replace(other.module.tree.body[0].value, "2")
    fix.replace(call, "0")


FIXERS = {
    "unwrap": unwrap,
    "risky": unwrap,
    "name_it": name_it,
    "both_files": edit_other_file,
    "needs_tf": lambda fix, call: fix.replace(call, fix.spell("tensorflow.where", call)),
    "stays": lambda fix, call: fix.add_argument(call, "1"),
    "spreads": lambda fix, call: fix.replace(call, "unfixable()"),
    "uncovers": lambda fix, call: fix.replace(call, "unwrap(1)"),
    "uncovers_risk": lambda fix, call: fix.replace(call, "risky(1)"),
    "breaks": lambda fix, call: fix.replace_statements(fix.syntax.statement_of(call), "break"),
    "unfixable": None,
}


def lint(files):
    """Each call of a name in FIXERS is a finding."""
    findings, sources = [], {}
    for path, data in files.items():
        file = Snippet(data, path=path)
        sources[path] = source = file.module.source
        calls = (node for node in ast.walk(file.module.tree) if isinstance(node, ast.Call))
        for call in sorted(calls, key=span_of):
            name, fix = call.func.id, None
            if fixer := FIXERS[name]:
                builder = file.in_module(file.module)
                builder._edits = []
                fixer(builder, call)
                fix = builder.finish(name, caution="Look." if name == "risky" else None)
            where = (Definition(path, "<module>"),)
            place = source.place(span_of(call))
            findings.append(Finding(place, name, name, "error", "", "", where, fix=fix))
    return SimpleNamespace(findings=findings, problems=[], sources=sources)


def run(text, *, editable=("/a.py", "/b.py"), unsafe=False):
    files = {"/a.py": text.encode(), "/b.py": b"x = 1\n"}
    overlays = []

    def analyse(overlay):
        overlays.append(overlay)
        return lint(files | overlay)

    result = settle(lint(files), analyse, editable=editable, unsafe=unsafe)
    return (files | result.files)["/a.py"].decode(), result, len(overlays)


def test_disjoint_fixes_take_one_round_and_share_an_import():
    text, result, rounds = run("a = needs_tf()\nb = needs_tf()\n")
    assert text == "import tensorflow as tf\n\na = tf.where\nb = tf.where\n"
    assert (len(result.applied), result.left, rounds) == (2, {}, 1)


def test_overlapping_fixes_take_turns():
    text, result, _ = run("a = unwrap(unwrap(1) + 2)\n")
    assert (text, len(result.applied)) == ("a = 1 + 2\n", 2)


def test_what_a_fix_uncovers_is_fixed_with_it_if_that_is_safe():
    text, result, _ = run("a = uncovers()\nb = uncovers_risk()\n")
    assert text == "a = 1\nb = uncovers_risk()\n"
    assert "new finding, risky" in result.dropped[1]


def test_two_fixes_never_bring_in_the_same_name():
    text, _, _ = run("a = name_it()\nb = name_it()\n")
    assert text == "value = 1\na = value\nvalue_2 = 1\nb = value_2\n"


def test_unsafe_fixes_wait_to_be_asked_for():
    assert run("risky(1)\n")[0] == "risky(1)\n"
    assert run("risky(1)\n", unsafe=True)[0] == "1\n"


def test_only_the_fix_that_breaks_a_guarantee_is_dropped():
    text, result, _ = run("stays()\nunwrap(1)\nspreads()\nunwrap(2)\nbreaks()\n")
    assert text == "stays()\n1\nspreads()\n2\nbreaks()\n"
    assert "would remain" in result.dropped[0]
    assert "new finding, unfixable" in result.dropped[2]
    assert "not compile" in result.dropped[4]


def test_a_fix_edits_all_its_files_or_none():
    assert run("both_files()\n")[1].files == {"/a.py": b"0\n", "/b.py": b"x = 2\n"}
    _, result, _ = run("both_files()\n", editable=["/a.py"])
    assert not result.files and "b.py, which was not named" in result.dropped[0]


def test_good_fixes_are_made_among_any_others_and_a_second_run_changes_nothing():
    rng = random.Random(0)
    good, bad = ["unwrap", "name_it", "needs_tf"], ["stays", "spreads", "breaks", "unfixable"]
    for _ in range(12):
        names = rng.choices(good + bad, k=6)
        text, result, _ = run("".join(f"v = {name}(1)  # {n}\n" for n, name in enumerate(names)))
        assert [finding.code for finding in result.left.values()] == [n for n in names if n in bad]
        assert text.count("#") == len(names)
        assert not run(text)[1].files
