from support.effects import declined, traced, works

BEST = "best = tf.Variable(5.0)\n"


def test_a_vector_condition_cannot_choose_a_branch():
    line = "return tf.where(tf.ones(2) > x, best.assign(x), best)"
    declined(BEST + traced(line), "not known to be a scalar")


def test_an_operand_that_changes_in_between_is_declined():
    lines = ["op = best.assign(x)", "x = -x", "return tf.cond(x > 0, lambda: op, lambda: x)"]
    declined(BEST + traced(*lines), "`x` changes between")


def test_only_the_chosen_arm_assigns():
    source = BEST + traced(
        "score = tf.reduce_sum(x)",
        "tf.where(score > 10, best.assign(score), best)",
        "cleared = best.assign(0.0)",
        "tf.cond(score < 0, lambda: cleared, lambda: score)",
        "return tf.cond(score > 20, best.assign_add(1.0), score)",
    )
    check = """
        for score, best in ((1.0, 5), (12.0, 12), (30.0, 31), (-1.0, 0)):
            program.f(tf.constant(score))
            assert program.best == best
    """
    works(source, check)


def test_an_op_that_a_tf1_branch_waits_for_moves_into_it():
    source = """
        v1 = tf.compat.v1

        def run(flags):
            with tf.Graph().as_default(), v1.Session() as session:
                training = v1.placeholder(tf.bool, [])
                mean = v1.get_variable("mean", initializer=0.0)
                update = v1.assign_add(mean, 1.0)

                def train():
                    with tf.control_dependencies([update]):
                        return tf.identity(mean)

                step = tf.cond(training, train, lambda: tf.identity(mean))
                session.run(mean.initializer)
                for flag in flags:
                    session.run(step, {training: flag})
                return session.run(mean)
    """
    works(source, "assert program.run([True, False, False]) == 1")


def test_functions_that_were_called_too_early_are_passed_instead():
    helpers = (
        "def up():\n    return best.assign_add(1)\ndef down():\n    return best.assign_sub(3)\n"
    )
    source = BEST + helpers + traced("return tf.cond(tf.reduce_sum(x) > 0, up(), down())")
    assert "up, down)" in works(source, "close(program.f(tf.constant(1.0)), 6)")
