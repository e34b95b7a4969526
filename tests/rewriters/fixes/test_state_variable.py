import pytest
from support.effects import caution, declined, program, works
from support.fixes import assert_declined, fully_fixed


def counter(extra="", base="", use="x"):
    return f"""
        class Counter{base}:
            def __init__(self):
                self.steps = 0

            @tf.function
            def step(self, x):
                self.steps += 1
                return {use}

            {extra}
    """


@pytest.mark.parametrize(
    ("source", "reason"),
    [
        (counter("def clear(self): self.steps = None"), "other than numbers"),
        (counter("def clear(self): self.a = self.steps = 0"), "among other things"),
        (counter("def clear(self): setattr(self, 'steps', 0)"), "reached by `setattr`"),
        (counter("steps = 0"), "declared on the class"),
        (counter(use="x * [1, 2][self.steps % 2]"), "may be no tensor"),
    ],
)
def test_declines(source, reason):
    declined(source, reason)


def test_state_that_grows_cannot_be_a_variable():
    source = """
        class Log:
            def __init__(self):
                self.seen = tf.zeros([0])

            @tf.function
            def add(self, x):
                self.seen = tf.concat([self.seen, x], 0)
    """
    declined(source, "shape changes")


def test_a_module_gets_a_new_checkpoint():
    assert "checkpoints" in caution(counter(base="(tf.Module)"))


def test_a_first_value_from_the_caller_may_be_anything():
    source = counter().replace("(self):", "(self, start):").replace("= 0", "= start")
    assert "taken to be" in caution(source)


def test_a_strategy_must_be_in_scope():
    assert "strategy" in caution(counter("def spread(self): tf.distribute.MirroredStrategy()"))


def test_other_files_are_changed_too():
    use = "from program import Counter\n\nc = Counter()\nc.steps = 5\nprint(c.steps)\n"
    other = "class Stairs:\n    def __init__(self):\n        self.steps = 3\n"
    files = fully_fixed({"program.py": program(counter()), "use.py": use, "other.py": other})
    assert files["use.py"].endswith("c.steps.assign(5)\nprint(int(c.steps))\n")
    assert files["other.py"] == other


def test_an_imported_global_is_a_copy():
    source = program("n = 0\n@tf.function\ndef f():\n    global n\n    n += 1")
    assert_declined({"program.py": source, "use.py": "from program import n"}, "imports `n`")


def test_counters_count_calls_and_read_as_before():
    source = """
        class Trainer:
            def __init__(self, warmup=4):
                self.step = 0
                self.warmup = warmup
                self.noise = 1.0

            def reset(self):
                self.step = 0

            def state(self):
                return {"step": self.step, "text": f"{self.step:3d} {self.noise:.2f}"}

            @tf.function
            def run(self, x):
                before = self.step
                self.step = self.step + 1
                self.noise *= 0.5
                return tf.abs(x) * min(1.0, self.step / self.warmup) * self.noise, before
    """
    check = """
        trainer, x = program.Trainer(), tf.constant(8.0, tf.float64)
        close([trainer.run(x) for _ in range(2)], [[1, 0], [1, 1]])
        assert trainer.state() == {"step": 2, "text": "  2 0.25"}
        trainer.reset()
        assert trainer.run(x)[1] == 0
    """
    works(source, check)


def test_a_setting_that_changes_reaches_the_graph():
    source = """
        class Policy:
            def __init__(self):
                self.temperature = 1.0

            def set_temperature(self, value):
                self.temperature = value

            @tf.function
            def scaled(self, logits):
                return tf.abs(logits) / self.temperature
    """
    check = """
        policy, x = program.Policy(), tf.constant(3.0, tf.float64)
        policy.scaled(x)
        policy.set_temperature(tf.constant(2))
        close(policy.scaled(x), 1.5)
    """
    works(source, check)


def test_running_state_keeps_its_old_values_and_its_gradient():
    source = """
        class Stream:
            def __init__(self):
                self.reset()

            def reset(self):
                self.h = tf.zeros([2])

            def snapshot(self):
                return self.h

            @tf.function
            def push(self, x):
                previous = self.h
                self.h = self.h + 3 * x
                return previous, self.h
    """
    check = """
        stream, x = program.Stream(), tf.ones(2)
        stream.push(x)
        kept = stream.snapshot()
        with tf.GradientTape() as tape:
            tape.watch(x)
            previous, now = stream.push(x)
        close([kept, previous, now, tape.gradient(now, x)], [[3, 3], [3, 3], [6, 6], [3, 3]])
        stream.reset()
        close(stream.push(x)[1], [3, 3])
    """
    works(source, check)


CACHE = """
    _window = None

    @tf.function
    def f(x):
        global _window
        if _window is None:
            _window = {}
        return x * _window
"""


def test_a_cache_of_an_argument_is_declined():
    declined(CACHE.format("tf.abs(x)"), "depends on the tensor `x`")


def test_a_constant_cache_serves_a_second_trace():
    check = "program.f(tf.ones(2))\nclose(program.f(tf.ones([1, 2])), [[0, 1]])"
    works(CACHE.format("tf.range(2.0)"), check)


def test_a_setting_meets_an_argument_that_may_be_a_python_number():
    source = """
        rate = 0.5

        @tf.function
        def f(x):
            return x * rate

        def anneal(batches):
            global rate
            for batch in batches:
                f(batch)
                rate /= 2
    """
    check = (
        "program.anneal([tf.ones([])])\nclose([program.f(2), program.f(tf.ones([]))], [0.5, 0.25])"
    )
    assert "dtype_hint" in works(source, check)


def test_an_argument_keeps_the_count_from_before_the_call():
    source = """
        class Clock:
            def __init__(self):
                self.ticks = 0

            def tick(self, x, before):
                self.ticks += 1
                return tf.abs(x) * before

            @tf.function
            def f(self, x):
                return self.tick(x, before=self.ticks)
    """
    works(source, "c = program.Clock()\nclose([c.f(tf.ones([])) for _ in range(3)], [0, 1, 2])")


def test_a_setting_that_python_compares_keeps_all_its_digits():
    source = """
        class Cooling:
            def __init__(self):
                self.heat = 1.0

            @tf.function
            def f(self, x):
                return tf.abs(x) * self.heat

            def run(self):
                seen = []
                while self.heat > 0.1:
                    seen.append(self.f(tf.ones([])))
                    self.heat -= 0.1
                return seen
    """
    works(source, "close(program.Cooling().run(), np.arange(10, 0, -1) / 10)")
