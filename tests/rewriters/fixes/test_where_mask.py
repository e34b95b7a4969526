from support.effects import caution, declined, fixed, traced, works


def test_coordinates_with_other_uses_need_a_condition_that_can_be_repeated():
    lines = ["hits = tf.where(tf.random.normal([3]) > 0)", "return tf.boolean_mask(x, hits), hits"]
    declined(traced(*lines), "other uses")


def test_unpacking_needs_the_rank_or_names_that_show_it():
    assert "2 axes" in caution(traced("a, b = tf.where(x > 0)", "return a, b"))
    assert "num=2" in fixed(traced("rows, columns = tf.where(x > 0)", "return rows, columns"))


def test_masks_and_axes():
    source = traced(
        "keep = tf.where(x > 0)",
        "hits = tf.where(x < 0)",
        "rows, columns = tf.where(tf.ones([1, 3]) > 0)",
        "return tf.boolean_mask(x, keep), tf.boolean_mask(x, hits), hits, columns",
    )
    check = """
        results = program.f(tf.constant([1.0, -2.0, 3.0]))
        assert [r.numpy().tolist() for r in results] == [[1, 3], [-2], [[1]], [0, 1, 2]]
    """
    works(source, check)
