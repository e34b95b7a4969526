"""Migrations from end to end."""

from textwrap import dedent

from support.command_line import ctlflow, write_files


def verdicts(folder, source, *flags):
    write_files(folder, {"program.py": dedent(source)})
    options = ("--verify", "--unsafe-fixes", "--no-cache", "--output-format", "json")
    findings = ctlflow("fix", ".", *options, *flags, cwd=folder).json()
    assert all(finding["fixed"] for finding in findings), findings
    return {finding["code"]: finding["verification"]["verdict"] for finding in findings}


def test_the_checker_confirms_fixes_to_code_that_no_longer_runs(tmp_path):
    source = """
        import tensorflow as tf
        from tensorflow.python.ops import control_flow_ops

        def f(x):
            x = tf.select(tf.reduce_sum(x, axis=1) > 0, x, 3.0 * x)
            x = tf.cond(x[0, 0] > 0, fn1=lambda: x * x, fn2=lambda: -x)
            return control_flow_ops.cond(x[0, -1] > 0.5, lambda: x, lambda: 2.0 * x)
    """
    assert verdicts(tmp_path, source) == dict.fromkeys(["CTL401", "CTL407", "CTL408"], "equivalent")


def test_the_checker_confirms_the_opt_in_fixes(tmp_path):
    source = """
        import tensorflow as tf

        def f(x):
            x = tf.compat.v1.where(tf.reduce_sum(x, axis=1) > 0, x, 3.0 * x)
            y = x * tf.compat.v1.map_fn(tf.sin, x, back_prop=False)
            return tf.reduce_sum(tf.boolean_mask(y, y > 0.5))
    """
    expected = dict.fromkeys(["CTL402", "CTL403", "CTL405", "CTL410"], "equivalent")
    assert verdicts(tmp_path, source, "--extend-select", "CTL4") == expected


def test_the_checker_reads_a_tf1_original_as_tf1(tmp_path):
    write_files(tmp_path, {"requirements.txt": "tensorflow==1.15"})
    source = """
        import tensorflow as tf

        def f(x):
            a, b = tf.Variable(1.0), tf.Variable(1.0)
            others = [v for v in (a, b) if v != a]
            return tf.where(tf.reduce_sum(x, axis=1) > 0, x * len(others), -x)
    """
    expected = dict.fromkeys(["CTL406", "CTL409"], "equivalent")
    assert verdicts(tmp_path, source, "--tensorflow-version", "2") == expected
