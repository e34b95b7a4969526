import ast
import random
from textwrap import indent

import pytest
from ctlflow.rewriters.liveness import is_bound_before, is_live_after, names_needed
from ctlflow.rewriters.names import names_read, names_written, occurrences
from support.edits import Snippet


def in_function(body):
    return Snippet("def f(c):\n" + indent(body, " "))


@pytest.mark.parametrize(
    ("source", "read", "written"),
    [
        ("x += y", "x y", "x"),
        ("a.b[i] = 1", "a i", ""),
        ("z = [i + j for i in i if (w := i)]", "i j", "z w"),
        ("def g(a, b=d):\n  c = a\n  return c + e", "d e", "g"),
        ("def g():\n  nonlocal n\n  n = 1", "n", "g"),
        ("import a.b, c as d", "", "a d"),
        ("try: pass\nexcept E as e: pass", "E", "e"),
        ("match s:\n  case {1: a, **r}: pass", "s", "r a"),
    ],
)
def test_reads_and_writes(source, read, written):
    body = ast.parse(source).body
    assert (names_read(body), names_written(body)) == (read.split(), written.split())


def test_occurrences_leave_out_other_variables_of_the_same_name():
    body = ast.parse("x = 1\nf = lambda x: x\ng = lambda: x\n[x for x in x]").body
    assert [node.lineno for node in occurrences("x", body)] == [1, 3, 4]


@pytest.mark.parametrize(
    ("body", "is_live"),
    [
        ("here\nreturn x", True),
        ("here\nx = 1\nreturn x", False),
        ("here\nif c: x = 1\nreturn x", True),
        ("here\nc and (x := 1)\nreturn x", True),
        ("while c:\n  use(x)\n  here", True),
        ("while c:\n  x = 1\n  use(x)\n  here", False),
        ("for x in c:\n  use(x)\n  here", False),
        ("here\nfor x in c: pass\nreturn x", True),
        ("while c:\n  use(x)\n  here\n  break", False),
        ("try:\n  here\n  x = g()\nexcept E:\n  return x", True),
        ("try:\n  here\n  return 1\nfinally:\n  use(x)", True),
        ("g = lambda: x\nhere\nreturn g", True),
        ("here\nx = 1\nreturn lambda: x", False),
        ("global x\nhere", True),
        ("here\nreturn locals()", True),
    ],
)
def test_liveness(body, is_live):
    fix = in_function(body)
    assert is_live_after(fix.syntax, "x", fix.statement("here")) == is_live


def test_the_names_of_a_module_may_be_read_by_other_files():
    fix = Snippet("x = 1")
    assert is_live_after(fix.syntax, "x", fix.statement("x"))
    assert not is_live_after(fix.syntax, "x", fix.statement("x"), exported=False)


def test_inputs_are_read_before_they_are_written():
    assert names_needed(ast.parse("a = b\nif a: c = 1\nd = a + c").body) == ["b", "c"]


@pytest.mark.parametrize(
    ("body", "is_bound"),
    [
        ("x = 1\nif c:\n  here", True),
        ("if c: x = 1\nhere", False),
        ("if c: x = 1\nelse: return\nhere", True),
        ("for i in c: x = 1\nhere", False),
        ("for x in c: here", True),
        ("for x in c: pass\nelse: here", False),
        ("try: x = g()\nexcept E: here", False),
        ("x = 1\ndel x\nhere", False),
        ("here", True),
    ],
)
def test_boundness(body, is_bound):
    fix = in_function(body)
    assert is_bound_before(fix.syntax, "x", fix.statement("here")) == is_bound


def random_block(rng, depth, in_loop):
    kinds = ["x = 0", "y = 0", "use(x)", "use(y)", "mark", "mark", "if flip(): return"]
    kinds += ["if flip(): break", "if flip(): continue"] * in_loop
    kinds += ["if", "while", "try"] * (2 * bool(depth))
    lines = []
    for kind in rng.choices(kinds, k=rng.randint(1, 4)):
        if kind in ("if", "while", "try"):
            head, tail = ("try", "finally") if kind == "try" else (f"{kind} flip()", "else")
            first = random_block(rng, depth - 1, in_loop or kind == "while")
            second = random_block(rng, depth - 1, in_loop)
            kind = f"{head}:\n{indent(first, ' ')}\n{tail}:\n{indent(second, ' ')}"
        lines.append(kind)
    return "\n".join(lines)


@pytest.mark.parametrize("seed", range(100))
def test_a_value_that_is_said_to_be_dead_is_never_read(seed):
    rng = random.Random(seed)
    fix = in_function("x = y = 0\n" + random_block(rng, 3, False))
    marks = [node for node in ast.walk(fix.module.tree) if getattr(node, "id", "") == "mark"]
    poison = {
        mark: "x = DEAD"
        for mark in map(fix.syntax.statement_of, marks)
        if not is_live_after(fix.syntax, "x", mark)
    }
    seen = []
    scope = {"use": seen.append, "flip": lambda: rng.random() < 0.4, "mark": 0, "DEAD": 1}
    exec(fix.text(fix.module.tree.body, poison), scope)
    for _ in range(50):
        scope["f"](0)
    assert not any(seen)
