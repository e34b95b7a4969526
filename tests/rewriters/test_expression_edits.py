import ast

import pytest
from ctlflow.rewriters.planning import Decline
from ctlflow.rewriters.text import mask
from support.edits import Snippet


@pytest.mark.parametrize(
    ("source", "new", "expected"),
    [
        ("y = x * 2", "a + b", "y = (a + b) * 2"),
        ("y = x + 2", "a + b", "y = a + b + 2"),
        ("y = 2 - x", "a + b", "y = 2 - (a + b)"),
        ("y = (x) * 2", "a + b", "y = (a + b) * 2"),
        ("y = (x) * 2", "f(a)", "y = f(a) * 2"),
        ("y = x ** 2", "-a", "y = (-a) ** 2"),
        ("y = x.shape", "a + b", "y = (a + b).shape"),
        ("y = f(x)", "a, b", "y = f((a, b))"),
        ("y = f(x)", "lambda: a", "y = f(lambda: a)"),
        ("y = x", "a, b", "y = a, b"),
        ("y = [i for i in x]", "a if b else c", "y = [i for i in (a if b else c)]"),
        ("y = z[1:2, x]", "a + b", "y = z[1:2, a + b]"),
        ("é = 'é' + x  # é", "a", "é = 'é' + a  # é"),
        ("x.go(); z", "a", "a.go(); z"),
    ],
)
def test_a_replacement_has_only_the_brackets_it_needs(source, new, expected):
    fix = Snippet(source)
    fix.replace(fix.node("x"), new)
    fix.becomes(expected)


@pytest.mark.parametrize(
    ("source", "old", "expected"),
    [
        ("y = (a, b)", "(a, b)", "y = z"),
        ("y = ((a, b))", "(a, b)", "y = (z)"),
        ("y = (a), (b)", "(a, b)", "y = z"),
        ("y = t[a, b]", "(a, b)", "y = t[z]"),
        ("y = t[1:2]", "1:2", "y = t[z]"),
        ("y = f(a for a in b)", "(a for a in b)", "y = f(z)"),
        ("y = f(*a, 1)", "*a", "y = f(z, 1)"),
        ("y = (a + 1) * 2", "(a + 1) * 2", "y = z"),
        ("y = 'a' 'b'", "'ab'", "y = z"),
        ("y = lambda a: 1", "lambda a: 1", "y = z"),
        ("y = a if b else c", "a if b else c", "y = z"),
    ],
)
def test_every_kind_of_expression_can_be_replaced(source, old, expected):
    fix = Snippet(source)
    fix.replace(fix.node(old), "z")
    fix.becomes(expected)


def test_nothing_is_replaced_inside_an_f_string():
    fix = Snippet("y = f'{x}'")
    with pytest.raises(Decline, match="f-string"):
        fix.replace(fix.node("x"), "z")


def test_comments_inside_a_replaced_expression_go_above_its_statement():
    fix = Snippet("""
        def f():
            y = g(
                a,  # first
                b,
            )  # last
    """)
    fix.replace(fix.node("g(a, b)"), "a + b")
    fix.becomes("def f():\n    # first\n    y = a + b  # last")


def test_an_edit_inside_a_replacement_is_refused():
    fix = Snippet("y = f(x)")
    fix.replace(fix.node("f(x)"), "z")
    fix.replace(fix.node("x"), "w")
    with pytest.raises(ValueError, match="inside"):
        fix.finish("Edit")


@pytest.mark.parametrize(
    ("source", "new", "index", "expected"),
    [
        ("f()", "z", None, "f(z)"),
        ("f(a, k=1)", "z", None, "f(a, z, k=1)"),
        ("f(a, **k)", "z=1", None, "f(a, z=1, **k)"),
        ("f(a for a in b)", "z", None, "f((a for a in b), z)"),
        ("f(a, b)", "z", 0, "f(z, a, b)"),
        ("f(\n  a, b\n)", "z", None, "f(\n  a, b, z\n)"),
        ("f(\n  a,\n)", "z", None, "f(\n  a,\n  z,\n)"),
        ("f(\n  a,\n  b,  # b\n)", "z", None, "f(\n  a,\n  b,  # b\n  z,\n)"),
        ("f(\n  a,\n  b  # b\n)", "z", None, "f(\n  a,\n  b,  # b\n  z\n)"),
        ("f(\n  a,  # a\n  b,\n)", "z", 1, "f(\n  a,  # a\n  z,\n  b,\n)"),
        ("f(\n  a,\n  b,\n)", "z", 0, "f(\n  z,\n  a,\n  b,\n)"),
        ("f(a,\n  b)", "z=1", None, "f(a,\n  b,\n  z=1)"),
        ("f(a, b,\n  c)", "z=1", None, "f(a, b,\n  c, z=1)"),
    ],
)
def test_an_argument_is_laid_out_like_the_others(source, new, index, expected):
    fix = Snippet(source)
    fix.add_argument(fix.statement("f").value, new, index)
    fix.becomes(expected)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("y = []", "y = [z]"),
        ("y = ()", "y = (z,)"),
        ("y = (a,)", "y = (a, z)"),
        ("y = a,", "y = a, z"),
        ("y = a, b  # c", "y = a, b, z  # c"),
        ("y = a + 1", "y = a + 1, z"),
        ("y = [\n  a,\n  b,\n]", "y = [\n  a,\n  b,\n  z,\n]"),
        ("y = (\n  a,\n  b\n)", "y = (\n  a,\n  b,\n  z\n)"),
    ],
)
def test_adding_an_element(source, expected):
    fix = Snippet(source)
    fix.add_element(fix.statement("y").value, "z")
    fix.becomes(expected)


def test_a_target_and_its_value_grow_in_order():
    fix = Snippet("a, b = f([c])")
    for name in "yz":
        fix.add_element(fix.node("(a, b)"), name)
    fix.add_element(fix.node("[c]"), "x", 0)
    fix.replace(fix.node("c"), "d")
    fix.becomes("a, b, y, z = f([x, d])")


@pytest.mark.parametrize(
    ("source", "new", "expected"),
    [
        ("lambda: 0", "z", "lambda z: 0"),
        ("lambda a, b=1: 0", "z", "lambda a, z, b=1: 0"),
        ("lambda a, b=1: 0", "z=z", "lambda a, b=1, z=z: 0"),
        ("lambda a, *r: 0", "z", "lambda a, z, *r: 0"),
        ("def f(): pass", "z", "def f(z): pass"),
        ("def f(*, k): pass", "z", "def f(z, *, k): pass"),
        ("@d\ndef f(a, **k): pass", "z", "@d\ndef f(a, z, **k): pass"),
        ("def f(\n  a,\n  b,\n): pass", "z", "def f(\n  a,\n  b,\n  z,\n): pass"),
        ("def f(\n  a,\n  *b,\n): pass", "z", "def f(\n  a,\n  z,\n  *b,\n): pass"),
    ],
)
def test_adding_a_parameter(source, new, expected):
    fix = Snippet(source)
    first = fix.module.tree.body[0]
    fix.add_parameter(getattr(first, "value", first), new)
    fix.becomes(expected)


@pytest.mark.parametrize(
    ("source", "new", "expected"),
    [
        ("f(k=1)", "", "f()"),
        ("f(a, k=1)", "", "f(a)"),
        ("f(k=1, j=2)", "", "f(j=2)"),
        ("f(\n  a,\n  k=1,\n)", "", "f(\n  a,\n)"),
        ("f(\n  a,  # a\n  k=1,\n)", "", "# a\nf(\n  a,\n)"),
        ("f(a,\n  k=1,\n  j=2)", "n=1", "f(a,\n  n=1,\n  j=2)"),
    ],
)
def test_replacing_and_removing_a_keyword(source, new, expected):
    fix = Snippet(source)
    fix.replace_item(fix.node("k=1", ast.keyword), new)
    fix.becomes(expected)


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("y = (a +\n     b)", "a + b"),
        ("y = f(\n  a,\n  b,\n)", "f(a, b)"),
        ("y = (\n  a,\n)", "(a,)"),
        ("y = t[\n  a,\n]", "t[a,]"),
        ("y = a, b", "(a, b)"),
        ("y = a \\\n  and b", "a and b"),
        ("y = (a\n  .b())", "a.b()"),
        ("y = f('''a\n  b''',\n  c)", "f('''a\n  b''', c)"),
        ("y = (a +  # why\n  b)", "(a +  # why\n  b)"),
    ],
)
def test_quoted_expressions_can_stand_as_arguments(source, expected):
    fix = Snippet(source)
    assert fix.text(fix.statement("y").value) == expected


def test_swaps_nest_and_are_bracketed():
    fix = Snippet("y = g(x * 2, w)")
    inner = fix.text(fix.node("x * 2"), {fix.node("x"): "a + b"})
    assert fix.text(fix.node("g(x * 2, w)"), {fix.node("x * 2"): inner}) == "g((a + b) * 2, w)"
    assert fix.operand(fix.node("x * 2")) == "(x * 2)"


def test_strings_and_comments_are_masked():
    source = "f(f'''é{a!r:>{b}}\n(,#''', 'é#')  # (é\nz"
    assert mask(source) == "f(" + '"' * 22 + ', """")  ####\nz'
