from support.effects import declined, works


def test_a_name_that_is_set_after_the_function_is_declined():
    source = """
        def pick(index):
            branches = []
            for number in range(3):
                branches.append(lambda: tf.constant(size))
                size = 2 * number
            return tf.switch_case(index, branches)
    """
    declined(source, "`size` is set after")


def test_each_branch_sees_its_own_pass():
    source = """
        def pick(index):
            branches = [lambda: tf.constant(size) for size in (8, 16)]
            return tf.switch_case(index, branches)
    """
    check = "assert [program.pick(tf.constant(i)) for i in (0, 1)] == [8, 16]"
    assert "lambda size=size:" in works(source, check)
