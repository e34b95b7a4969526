from support.effects import declined, traced, works

RAISES = ["if tf.reduce_min(x) < 0:", "    raise ValueError('negative')", "return x"]


def test_xla_would_drop_the_check():
    declined(traced(*RAISES, options="(jit_compile=True)"), "XLA")


def test_a_caught_exception_keeps_its_type():
    caller = "def g(x):\n    try:\n        return f(x)\n    except ValueError:\n        return x"
    declined(f"{traced(*RAISES)}\n{caller}", "`ValueError` is caught")


def test_a_branch_that_does_more_is_declined():
    declined(traced(RAISES[0], "    x = -x", *RAISES[1:]), "more than raise")


def test_the_same_inputs_fail_and_the_message_has_their_values():
    source = traced(
        "low = tf.reduce_min(x)",
        "assert low > 0 and tf.reduce_max(x) < 9, f'minimum {low:.2f}'",
        "if low > 5:",
        "    raise ValueError('large: %s' % low)",
        "else:",
        "    x = 2 * x",
        "return x",
    )
    check = """
        close(program.f(tf.constant([1.0])), [2])
        for value, shown in ((-1.0, "-1.00"), (6.0, "[6]"), (np.nan, "minimum")):
            try:
                program.f(tf.constant([value]))
            except tf.errors.InvalidArgumentError as error:
                assert shown in error.message
            else:
                raise AssertionError(value)
    """
    works(source, check, unsafe=True)


def test_an_assertion_about_a_rank_stays_in_python():
    source = traced("assert tf.rank(x) == 1, 'no vector'", "return x")
    assert "assert len(x.shape) == 1, 'no vector'" in works(source, "program.f(tf.ones(2))")
