import random

import pytest
from support.effects import caution, declined, fixed, program, traced
from support.tensorflow_runs import check_on_tensorflow


@pytest.mark.parametrize(
    ("lines", "options", "reason"),
    [
        (["print(tf.abs(x))"], "(jit_compile=True)", "XLA cannot run"),
        (["print(tf.abs(x), file=open('log', 'w'))"], "", "Python file object"),
        (["text = f'is {tf.abs(x)}'", "print(text)"], "", "put together elsewhere"),
        (["print(f'{tf.abs(x):,.2f}')"], "", "nothing like the format"),
        (["return print(tf.abs(x))"], "", "returns an op"),
        (["return f'{tf.abs(x):.2f}'"], "", "not printed on the spot"),
    ],
)
def test_declines(lines, options, reason):
    declined(traced(*lines, options=options), reason)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ('print("loss", y)', 'tf.print("loss", y, output_stream=sys.stdout)'),
        ('print("loss %s" % y, file=sys.stderr)', 'tf.print("loss", y)'),
        ('tf.print(f"loss={y}")', 'tf.print("loss=", y, sep="")'),
        ('tf.print("loss " + str(y))', 'tf.print("loss", y)'),
    ],
)
def test_the_tensor_becomes_an_argument(before, after):
    assert f"    {after}  # why\n" in fixed(traced("y = tf.reduce_sum(x)", f"{before}  # why"))


def test_a_logger_loses_its_level():
    assert "level" in caution(traced("logging.info('loss %s', tf.reduce_sum(x))"))


def test_keras_3_may_compile_with_xla():
    layer = """
        class Peek(tf.keras.layers.Layer):
            def call(self, x):
                print(tf.reduce_sum(x))
                return x
    """
    assert "XLA" in caution(layer)


def test_seeded_formats_print_what_python_prints():
    rng = random.Random(0)
    fields = [("y", ".2f"), ("y", "8.3f"), ("y", ".1e"), ("n", "d"), ("n", "04d"), ("k", "d")]
    lines = []
    for _ in range(24):
        chosen = [(rng.choice(["", " ", "a=", "{b} "]), *rng.choice(fields)) for _ in range(3)]
        chosen.append((" ", "y", ".2f"))
        names = ", ".join(name for _, name, _ in chosen)
        escaped = [(t.replace("{b}", "{{b}}"), name, spec) for t, name, spec in chosen]
        styles = [
            "f'" + "".join(f"{text}{{{name}:{spec}}}" for text, name, spec in escaped) + "'",
            "'" + "".join(f"{text}{{:{spec}}}" for text, _, spec in escaped) + f"'.format({names})",
            "'" + "".join(f"{text}%{spec}" for text, _, spec in chosen) + f"' % ({names})",
        ]
        lines.append(f"print({rng.choice(styles)})")
    source = traced("y, n, k = 0.5 * tf.abs(x), tf.size(x) + 6, 3", *lines)
    plain = "y, n, k = 1.625, 7, 3\n" + "\n".join(lines)
    script = "import program\nprogram.f(program.tf.constant(3.25))"
    printed = check_on_tensorflow(script, {"program.py": fixed(source)})
    assert printed == check_on_tensorflow(program(plain))


def test_a_vector_is_shown_whole_on_every_call():
    script = "import program\nfor _ in range(2): program.f(program.tf.range(8))"
    source = fixed(traced("print('all', tf.abs(x).numpy())"))
    assert check_on_tensorflow(script, {"program.py": source}) == "all [0 1 2 3 4 5 6 7]\n" * 2


def test_the_repair_is_the_same_whatever_shape_a_caller_passes():
    source = traced("print('loss', tf.square(x))") + "def run():\n    f(tf.constant(1.0))"
    assert "tf.print" in fixed(source)


def test_a_tf_print_that_keras_already_traces_needs_no_second_look():
    source = """
        class Monitor(tf.keras.layers.Layer):
            def call(self, x):
                tf.print(f"mean {tf.reduce_mean(x)}")
                return x
    """
    assert 'tf.print("mean", tf.reduce_mean(x))' in fixed(source)
