import ast
import random

import pytest
from ctlflow.rewriters import layout
from ctlflow.rewriters.builder import fill
from ctlflow.rewriters.edits import EditError
from support.edits import Snippet


@pytest.mark.parametrize("unit", ["  ", "   ", "    ", "\t"])
def test_templates_take_the_indentation_of_the_file_and_strings_keep_theirs(unit):
    fix = Snippet(
        "def f(x):\n>if x:\n>>y = '''a\n  b'''\n\n>>for i in x:\n>>>y += i\n>return y".replace(
            ">", unit
        )
    )
    branch = fix.statement("if x")
    template = """
        def arm():
            {body}
            return y
        y = cond({test}, arm)
    """
    text = fill(template, body=fix.text(branch.body), test=fix.text(branch.test))
    fix.replace_statements(branch, text)
    fix.becomes(
        (
            "def f(x):\n>def arm():\n>>y = '''a\n  b'''\n\n>>for i in x:\n>>>y += i\n>>return y\n"
            "\n>y = cond(x, arm)\n>return y"
        ).replace(">", unit)
    )


@pytest.mark.parametrize(
    ("source", "before", "after", "deleted"),
    [
        ("if c: a", "if c:\n    z\n    a", "if c:\n    a\n    z", "if c:\n    pass"),
        ("b; a; c  # x", "b\nz\na\nc  # x", "b\na\nz\nc  # x", "b\nc  # x"),
        ("b\n# x\na  # y\nc", "b\n# x\nz\na  # y\nc", "b\n# x\na  # y\nz\nc", "b\n# x\n# y\nc"),
        ("b\n\na\n\nc", "b\n\nz\na\n\nc", "b\n\na\nz\n\nc", "b\n\nc"),
        ("if c:\n  a\n\n  b", "if c:\n  z\n  a\n\n  b", "if c:\n  a\n  z\n\n  b", "if c:\n  b"),
    ],
)
def test_inserting_and_deleting(source, before, after, deleted):
    for edit, expected in (("insert_before", before), ("insert_after", after)):
        fix = Snippet(source)
        getattr(fix, edit)(fix.statement("a"), "z")
        fix.becomes(expected)
    fix = Snippet(source)
    fix.delete(fix.statement("a"))
    fix.becomes(deleted)


def test_an_elif_is_opened_up_only_when_it_must_be():
    source = "if a:\n  b\n# why\nelif c:\n  d\nelse:\n  e"
    fix = Snippet(source)
    fix.insert_before(fix.statement("elif"), "z")
    fix.becomes("if a:\n  b\n# why\nelse:\n  z\n  if c:\n    d\n  else:\n    e")
    fix = Snippet(source)
    branch = fix.statement("elif")
    fix.replace_statements(branch, fix.text(branch, {branch.test: "y"}))
    fix.becomes(source.replace("elif c", "elif y"))


def test_a_definition_keeps_its_decorators_and_comments():
    fix = Snippet("import a\n\n\n# About f.\n@d(\n    1\n)\ndef f():\n    pass")
    fix.insert_before(fix.statement("def f"), "def g():\n    pass")
    fix.decorate(fix.statement("def f"), "e")
    fix.becomes(
        "import a\n\n\ndef g():\n    pass\n\n\n# About f.\n@d(\n    1\n)\n@e\ndef f():\n    pass"
    )


def test_wrapping_keeps_the_edits_inside():
    fix = Snippet("class A:\n  def f():\n    # x\n    a = 1  # y\n\n    b = 2\n    c")
    fix.wrap([fix.statement("a ="), fix.statement("b =")], "with scope():")
    fix.replace(fix.node("2"), "3")
    fix.replace_statements(fix.statement("a ="), "a = 0")
    fix.becomes(
        "class A:\n  def f():\n    # x\n    with scope():\n      a = 0  # y\n\n      b = 3\n    c"
    )


def test_comments_follow_the_most_similar_line():
    fix = Snippet("""
        def f(x):
            # Clip it.
            if x > limit:  # too big
                # Halve.
                scale = scale / 2
                streak = 0  # start again
            return scale
    """)
    new = "big = x > limit\nscale = where(big, scale / 2, scale)\nstreak = where(big, 0, streak)"
    fix.replace_statements(fix.statement("if"), new)
    fix.becomes("""
        def f(x):
            # Clip it.
            big = x > limit  # too big
            # Halve.
            scale = where(big, scale / 2, scale)
            streak = where(big, 0, streak)  # start again
            return scale
    """)


def test_long_lines_are_wrapped_and_others_left_alone():
    fix = Snippet("def f():\n   a = 1  # note\n   b=[ 1,2 ]")
    fix.replace(
        fix.node("1"),
        "tf.cond(finite, lambda: (scale / 2.0, tf.zeros_like(streak)), lambda: tf.cond("
        "streak + 1 >= GROWTH_INTERVAL, lambda a, b: (scale * 2.0, zeros), "
        "lambda: (scale, 'a, b')))",
    )
    fix.insert_after(fix.statement("a"), f"result_{'x' * 50} = combine(first_value, second_value)")
    fix.becomes(f"""
        def f():
           a = tf.cond(  # note
              finite,
              lambda: (scale / 2.0, tf.zeros_like(streak)),
              lambda: tf.cond(
                 streak + 1 >= GROWTH_INTERVAL,
                 lambda a, b: (scale * 2.0, zeros),
                 lambda: (scale, 'a, b'),
              ),
           )
           result_{"x" * 50} = combine(
              first_value, second_value
           )
           b=[ 1,2 ]
    """)


def test_the_saved_form_is_kept():
    fix = Snippet(b"\xef\xbb\xbfa = 1\r\n\x0c\r\nb = 2")
    fix.insert_after(fix.statement("b"), "c = 3")
    assert fix.result() == "\ufeffa = 1\r\n\x0c\r\nb = 2\r\nc = 3"


@pytest.mark.parametrize(("text", "reason"), [("x = (", "not parse"), ("break", "not compile")])
def test_broken_results_are_refused(text, reason):
    fix = Snippet("a = 1")
    fix.insert_after(fix.statement("a"), text)
    with pytest.raises(EditError, match=reason):
        fix.result()


PROGRAM = '''
"""Doc."""
import os; import sys  # both


@decorate(1)  # decorated
class A(B):
	x = [1,  # one
		2]

	# About f.
	def f(self, a, *b):
		"""Doc
  string."""
		if a: return (a,
			b)
		elif b:  # perhaps
			for i in b: c = i; d = c  # short
			# The end of the arm.
		else:
			try:
				with g(a) as h:
					yield h \\
						+ 1
			except E:
				raise
		return lambda k: {k: [j for j in a if j], "é": -b[1:2, 0] ** 2}
while not A.x:
	print(A, end="")
'''


@pytest.mark.parametrize("seed", range(60))
def test_replacing_code_with_its_own_text_keeps_its_meaning(seed):
    fix = Snippet(PROGRAM)
    nodes = [n for n in ast.walk(fix.module.tree) if isinstance(n, ast.stmt | ast.expr)]
    statements = [node for node in nodes if isinstance(node, ast.stmt)]
    if seed < len(statements):
        fix.replace_statements(statements[seed], fix.text(statements[seed]))
    else:
        node = random.Random(seed).choice([node for node in nodes if isinstance(node, ast.expr)])
        fix.replace(node, fix.text(node))
    assert ast.dump(ast.parse(fix.result())) == ast.dump(fix.module.tree)


def test_a_long_sum_breaks_at_its_operators_and_a_comprehension_at_its_clauses():
    fix = Snippet("a = 1\nb = 2")
    term = "weight * function(first_argument, second_argument)"
    fix.replace(fix.node("1"), f"({term}) - {term} + 3")
    fix.replace(fix.node("2"), f"[{term} if weight else 0 for weight in all_weights if weight]")
    fix.becomes(f"""
        a = (
            ({term})
            - {term}
            + 3
        )
        b = [
            {term} if weight else 0
            for weight in all_weights
            if weight
        ]
    """)


def test_operators_that_are_set_tight_stay_on_their_line():
    fix, first, second = Snippet("a = 1"), "f" * 45, "g" * 45
    fix.replace(fix.node("1"), f"{first}(x)*{second}")
    fix.becomes(f"a = (\n    {first}(x)*{second}\n)")


def random_expression(rng, depth):
    if not depth:
        return rng.choice(["weights", "self.rate", "1.", "'a + b, for c '"])
    a, b = (random_expression(rng, depth - rng.choice([1, min(depth, 2)])) for _ in range(2))
    forms = ["{} + {}", "{}*{}", "({} - {})", "({}) / {}", "({})**({})", "f({}, lambda: {})"]
    return rng.choice([*forms, "[{} for v in x if {}]", "g(-({}), k={})"]).format(a, b)


@pytest.mark.parametrize("seed", range(40))
def test_wrapping_a_line_keeps_its_meaning(seed):
    line = f"a = {random_expression(random.Random(seed), 5)}"
    assert ast.dump(ast.parse(layout.tidy(["a = 1"], [line], "    "))) == ast.dump(ast.parse(line))
