from textwrap import dedent

import pytest
from support.fixes import assert_declined, assert_fix_works, assert_fixed, run_fix
from support.migrations import OPT_IN, assert_keeps_behaviour, function_of

V1 = "import tensorflow.compat.v1 as tf"
PRIVATE = "import tensorflow as tf\nfrom tensorflow.python.ops import control_flow_ops"
TO_TF2 = ("--tensorflow-version", "2")
HALVE = "lambda x: x[0] > 1, lambda x: tf.multiply(x, 0.5), [x]"


def tf1_script(lines):
    return f"import tensorflow as tf\n\nx = tf.placeholder(tf.float32, [None, 2])\n{lines}\n"


@pytest.mark.parametrize(
    ("source", "flags"),
    [
        (function_of("return tf.compat.v1.cond(x > 0, fn1=lambda: x, fn2=lambda: -x)"), ()),
        (function_of("return tf.case([(x > 0, lambda: x)], lambda: -x, strict=True)"), OPT_IN),
        (function_of("return control_flow_ops.group(x)", PRIVATE), ()),
        (function_of("control_flow_ops.Assert(x, [x])", PRIVATE), ("--tensorflow-version", "2.9")),
        (function_of("if tf.__version__ < '2':\n    control_flow_ops.Assert(x, [x])", PRIVATE), ()),
        (tf1_script("y = tf.cond(x[0, 0] > 0, fn1=lambda: x, fn2=lambda: -x)"), ()),
        (tf1_script("y = tf.cond(x[0, 0] > 0, lambda: x, lambda: -x)"), (*TO_TF2, *OPT_IN)),
        (tf1_script("y = tf.where(x > 0, x, -x)"), (*TO_TF2, *OPT_IN)),
    ],
)
def test_what_works_on_the_target_is_not_reported(source, flags):
    assert not run_fix(source, flags=flags).findings


@pytest.mark.parametrize(
    ("call", "reason"),
    [
        ("cond(x > 0, lambda: x, lambda: -x, strict=x)", "chosen at run time"),
        ("cond(x > 0, lambda: [x], lambda: [-x])[0]", "not in a `tf.function`"),
        ("cond(x > 0, lambda: [x], lambda: tf.abs(x))", "only one branch"),
        ("while_loop(x.cond, x.body, x.start)", "cannot count"),
        (f"while_loop({HALVE}, maximum_iterations=3)", "return a list"),
        ("while_loop(lambda x: x > 1, lambda x: [x / 2], [x])[0]", "not eagerly"),
        (f"while_loop({HALVE}, **x)", "hides some"),
    ],
)
def test_declines(call, reason):
    assert_declined(function_of(f"return tf.compat.v1.{call}"), reason, flags=OPT_IN)


@pytest.mark.parametrize(
    ("test", "live"),
    [("tf.__version__ >= '2.0.0'", "a.py"), ("tf.__version__.startswith('1.')", "b.py")],
)
def test_a_file_that_is_imported_only_on_older_releases_is_not_reported(test, live):
    private = function_of("control_flow_ops.Assert(x, [x])", PRIVATE)
    chooser = f"import tensorflow as tf\nif {test}:\n    from a import f\nelse:\n    import b\n"
    findings = run_fix({"main.py": chooser, "a.py": private, "b.py": private}).findings
    assert [finding["filename"][-4:] for finding in findings] == [live]


def test_a_call_that_moves_with_the_import_stays():
    source = function_of("return tf.cond(x > 0, lambda: x, lambda: -x)", V1)
    assert_declined(source, "only the file's import", flags=OPT_IN)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("cond(p, lambda: x, lambda: -x, True, 'a')", "cond(p, lambda: x, lambda: -x, name='a')"),
        ("cond(p, lambda: [x], lambda: [-x], strict=True)", "cond(p, lambda: [x], lambda: [-x])"),
        ("case([(p, lambda: [x])], lambda: [-x])", "case([(p, lambda: [x])], lambda: [-x])"),
        ("map_fn(p, x, dtype=tf.int32)", "map_fn(p, x, fn_output_signature=tf.int32)"),
        (f"while_loop({HALVE})", f"while_loop({HALVE})[0]"),
        (f"while_loop({HALVE}, return_same_structure=True)", f"while_loop({HALVE})"),
        (
            "while_loop(p, p, [0, x], None, 1, True, False, 'a', 9)",
            "while_loop(p, p, [0, x], None, 1, True, False, name='a', maximum_iterations=9)",
        ),
    ],
)
def test_to_tf2(before, after):
    lines = f"return tf.compat.v1.{before}", f"return tf.{after}"
    padding = "\n# " + "wide " * 22
    assert_fixed(*(function_of(line, parameters="p, x") + padding for line in lines), flags=OPT_IN)


def test_a_single_result_is_unpacked_and_the_layout_kept():
    before = """
        small = tf.compat.v1.while_loop(
            lambda x: x[0] > 1,  # until small
            lambda x: tf.multiply(x, 0.5),
            [x],
        )
        return small
    """
    after = before.replace("small = tf.compat.v1", "(small,) = tf")
    assert_fixed(function_of(before), function_of(after), flags=OPT_IN)


def test_tf1_arguments_are_dropped_unless_a_single_result_hangs_on_them():
    before = """
        a = tf.cond(x > 0, fn1=lambda: x, fn2=lambda: -x, strict=True)
        return a, tf.cond(x > 0, fn1=lambda: [x], fn2=lambda: [-x])
    """
    after = """
        a = tf.cond(x > 0, true_fn=lambda: x, false_fn=lambda: -x)
        return a, tf.compat.v1.cond(x > 0, fn1=lambda: [x], fn2=lambda: [-x])
    """
    assert_fixed(function_of(before), function_of(after))


def test_a_private_name_that_is_imported_by_itself():
    body = "return group(choose(x > 0, lambda: x, lambda: -x))"
    private = "from tensorflow.python.ops.control_flow_ops import"
    after = f"from tensorflow.compat.v1 import cond as choose\n{private} group"
    assert_fixed(function_of(body, f"{private} cond as choose, group"), function_of(body, after))


def test_a_tf1_file_on_the_move_names_its_versions():
    before = f"""
a = tf.where(x[:, 0] > 0, x, -x)
b = tf.where_v2(x > 0, x, 0.0)
c = tf.while_loop({HALVE.replace("x[0]", "x[0, 0]").replace("tf.multiply(x, 0.5)", "x / 2")})
d = tf.cond(x[0, 0] > 0, lambda: x, lambda: -x)"""
    after = before.replace("tf.wh", "tf.compat.v1.wh").replace("v1.where_v2", "v2.where")
    assert_fixed(tf1_script(before), tf1_script(after), flags=TO_TF2)


FUNCTIONS = """
        def old_keywords(x):
            return {cond}(tf.reduce_sum(x) > 0, fn1=lambda: x * x, fn2=lambda: -x)

        def single_branch_result(x):
            return {cond}(tf.reduce_sum(x) > 0, lambda: [x * x], lambda: [-x], False, "pick")

        def single_variable(x):
            large = tf.abs(x) + 1.5
            return {loop}(lambda y: tf.reduce_max(y) > 1, lambda y: y / 2, [large])

        def same_structure(x):
            grow = lambda y: [y * 2]
            return {loop}(lambda y: y[0, 0] < 9, grow, [x * x + 1], return_same_structure=True)[0]
"""


def test_compat_v1_to_tf2_keeps_values_and_gradients():
    more = """
        def chosen(x):
            pairs = [(x[0, 0] > 1, lambda: x * x), (x[0, 0] > 0, lambda: -x)]
            return tf.compat.v1.case(pairs, default=lambda: x * 3)

        def mapped(x):
            return tf.compat.v1.map_fn(lambda row: tf.reduce_sum(row * row), x, dtype=tf.float32)

        def capped(x):
            step = lambda i, y: (i + 1, tf.sin(y))
            more = lambda i, y: i < 9
            return tf.compat.v1.while_loop(more, step, (0, x), None, 1, True, False, "a", 2)[1]
    """
    functions = FUNCTIONS.format(cond="tf.compat.v1.cond", loop="tf.compat.v1.while_loop")
    assert_keeps_behaviour(f"\n        import tensorflow as tf\n{functions}{more}")


def test_private_names_keep_values_and_gradients():
    functions = FUNCTIONS.format(cond="control_flow_ops.cond", loop="control_flow_ops.while_loop")
    revive = """
        from tensorflow.python.ops import control_flow_ops as private
        private.cond, private.while_loop = tf.compat.v1.cond, tf.compat.v1.while_loop
    """
    assert_keeps_behaviour(PRIVATE + dedent(functions), revive=revive)


def test_a_moved_tf1_file_gives_its_old_values_and_gradients_on_tf2():
    source = """
        import tensorflow as tf

        def inputs():
            return tf.placeholder(tf.float32, [None, 2])

        def f(x):
            x = tf.where(x[:, 0] > 0, x * x, -x)
            return tf.while_loop(lambda y: y[0, 0] > 1, lambda y: y / 2, [x])
    """
    check = """
        x = tf.Variable([[2.0, 4.0], [-4.0, 8.0]])
        with tf.GradientTape() as tape:
            y = tf.function(program.f)(x)
        np.testing.assert_equal(np.asarray(y), [[1, 4], [1, -2]])
        np.testing.assert_equal(tape.gradient(y, x).numpy(), [[1, 2], [-0.25, -0.25]])
    """
    assert_fix_works(source, check, flags=TO_TF2, fails_before=True)
