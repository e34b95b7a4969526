import pytest
from support.effects import caution, declined, traced, works


@pytest.mark.parametrize(
    ("line", "reason"),
    [
        ("return x * np.random.zipf(2)", "no sampler"),
        ("return x * np.random.binomial(5, 0.5)", "several trials"),
        ("return x * np.random.choice([1, 2], p=[0.9, 0.1])", "argument that `tf.random` lacks"),
        ("return random.choice([tf.sin, tf.cos])(x)", "list of numbers"),
        ("return tf.unstack(x, num=random.randint(1, 2))", "as a Python value"),
        ("return x * (1, 2)[random.randint(0, 1)]", "may be no tensor"),
        ("return x + time.perf_counter()", "clock of `time.time`"),
        ("return time.time(), tf.abs(x), time.time()", "two readings"),
    ],
)
def test_declines(line, reason):
    declined(traced(line), reason)


def test_a_draw_changes_the_random_stream():
    assert "set_seed" in caution(traced("return tf.abs(x) + random.random()"))


def test_each_sampler_keeps_its_range_and_takes_the_dtype_that_it_meets():
    draws = {
        "random.randint(1, 3)": {1, 2, 3},
        "random.randrange(2)": {0, 1},
        "np.random.randint(1, 3)": {1, 2},
        "random.choice([0.5, 4])": {0.5, 4},
        "(np.random.rand() > 0.5)": {0, 1},
        "random.uniform(2, 4)": (3, 0.577),
        "np.random.normal(1, 2, size=x.shape)": (1, 2),
        "np.random.randn(*x.shape)": (0, 1),
    }
    source = traced("return [", *(f"tf.abs(x) * {draw}," for draw in draws), "]")
    check = f"""
        tf.random.set_seed(0)
        runs = np.array([program.f(tf.ones(1, tf.float64)) for _ in range(400)])[..., 0]
        for seen, wanted in zip(runs.T, {list(draws.values())}):
            if isinstance(wanted, set):
                assert set(seen) == wanted, seen
            else:
                np.testing.assert_allclose([seen.mean(), seen.std()], wanted, atol=0.2 * wanted[1])
    """
    works(source, check, unsafe=True)


def test_a_coin_in_a_keras_layer_becomes_a_cond():
    source = """
        class Skip(tf.keras.layers.Layer):
            def call(self, x, training=False):
                if training and random.random() < 0.5:
                    return 0 * x
                return x
    """
    check = """
        layer, x = program.Skip(), tf.constant(1.0)
        step = tf.function(lambda training: layer(x, training=training))
        assert {float(step(True)) for _ in range(50)} == {0, 1}
        assert {float(step(False)) for _ in range(50)} == {1}
    """
    works(source, check, unsafe=True)


def test_the_clock_runs_in_float64():
    check = """
        import time
        start = tf.constant(time.time(), tf.float64)
        assert 0 <= program.f(start) < program.f(start) < 100
    """
    options = "(input_signature=[tf.TensorSpec([], tf.float64)])"
    assert "tf.timestamp() - x" in works(traced("return time.time() - x", options=options), check)


def test_coins_and_shares_have_their_distributions():
    lines = ["return np.random.binomial(1, 0.2, size=x.shape[-1]), np.random.beta(1, 3, 4000)"]
    check = """
        tf.random.set_seed(0)
        coins, shares = program.f(tf.zeros(4000))
        assert set(coins.numpy()) == {0, 1} and abs(np.mean(coins) - 0.2) < 0.03
        assert abs(np.mean(shares) - 0.25) < 0.02 and abs(np.var(shares) - 3 / 80) < 0.01
        assert np.any(program.f(tf.zeros(4000))[0] != coins)
    """
    works(traced(*lines), check, unsafe=True)


def test_a_skipped_pass_cannot_decide_the_length_of_a_tuple():
    skip = ["    if random.random() < 0.1:", "        continue"]
    lines = ["seen = ()", "for k in range(3):", *skip, "    seen = seen + (k * x,)", "return seen"]
    declined(traced(*lines), "length of `seen`")


def test_a_generator_may_be_told_the_dtype():
    source = "rng = np.random.default_rng()\n" + traced("return rng.random(2, dtype=np.float64)")
    check = "a, b = program.f(0), program.f(0)\nassert a.dtype == tf.float64 and np.all(a != b)"
    works(source, check, unsafe=True)


def test_the_timestamp_of_now_is_the_same_clock():
    source = "import datetime\n" + traced("return datetime.datetime.now().timestamp()")
    check = "assert program.f(0).dtype == tf.float64 and program.f(0) < program.f(0)"
    works(source, check)
