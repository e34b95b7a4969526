from support.effects import declined, traced, works


def test_a_rank_that_is_also_a_tensor_is_declined():
    lines = ["rank = tf.rank(x)", "if rank == 2:", "    x = x[:, 0]", "return x, rank.dtype"]
    declined(traced(*lines), "also used as a tensor")


def test_every_test_of_the_chain_becomes_static():
    source = traced(
        "if tf.equal(tf.rank(x), 3):",
        "    x = tf.reduce_mean(x, axis=2)[:, 0]",
        "elif tf.rank(x) > 1:",
        "    x = x[:, 0]",
        "return x",
    )
    works(source, "for rank in (1, 2, 3): close(program.f(tf.ones([2] * rank)), [1, 1])")
