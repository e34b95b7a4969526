"""Random faulty programs that branch on tensors, each with a twin that plain Python can run.

A program is `f(x, y)`. Its twin is made from the same seed, and differs only where the program is
no plain Python at all: `tf.where` becomes a conditional expression, and `x[mask] = v` an `if`.
"""

import random
from textwrap import indent
from typing import NamedTuple

HEAD = """\
import tensorflow as tf

ENABLED, DISABLED = True, False


def root(t):
    return tf.sqrt(t) * 2


def log_of_rest(t):
    return tf.math.log(4 - t) * t


"""
BOUNDS = ("-1.3", "-0.4", "0", "0.0", "0.3", "0.7", "1.6")
NUMBERS = ("0", "1", "-1", "2", "0.0", "0.1", "1.0", "-2.5")
# A test, and an expression that is well behaved only where the test holds.
RISKS = (
    ("{a} > 0", "tf.math.log({a})"),
    ("{a} > 0", "{b} * tf.sqrt({a})"),
    ("{a} > 0.1", "{a} ** 0.5"),
    ("{a} > 0", "root({a}) * {b}"),
    ("{a} != 0", "{b} / {a}"),
    ("tf.abs({a}) > 0.01", "tf.sin({a}) / {a}"),
    ("{a} < 3", "log_of_rest({a})"),
    ("{a} < 3", "log_of_rest({a}) * {b}"),
    ("{a} < 20", "tf.exp({a} / 8) - {b}"),
    ("-0.9 < {a} < 0.9", "tf.acos({a})"),
)


class Program(NamedTuple):
    source: str
    twin: str
    unit: str
    """What the twin takes at a time: the "whole" input, a "row" or an "element"."""
    dtype: str


def program(seed):
    faulty, twin = _Writer(seed, is_twin=False), _Writer(seed, is_twin=True)
    return Program(faulty.module(), twin.module(), faulty.unit, faulty.dtype)


class _Writer:
    def __init__(self, seed, is_twin):
        self.random = random.Random(seed)
        self.pick = self.random.choice
        self.is_twin = is_twin
        self.unit = self.pick(("whole", "whole", "element", "element", "row"))
        self.dtype = self.pick(("float32", "float64"))
        self.locals = 0

    def chance(self, probability):
        return self.random.random() < probability

    def module(self):
        names = ["x", "y", "a", "b"]
        body = ["a = x - y", "b = 0.5 * y"]
        for _ in range(self.pick((1, 1, 2, 3))):
            body += self.faulty_statement(names)
        body.append(f"return {self.result(names)}")
        function = "def f(x, y):\n" + indent("\n".join(body), "    ")
        spec = f"tf.TensorSpec([None, 3], tf.{self.dtype})"
        autograph = self.unit != "whole" and self.chance(0.6)
        decorator = f"@tf.function(autograph={autograph}, input_signature=[{spec}, {spec}])\n"
        if self.chance(0.3):
            return HEAD + function.replace("def f", "def g") + self.caller(decorator)
        return HEAD + decorator * (not self.is_twin) + function + "\n"

    def caller(self, decorator):
        return f"\n\n\n{decorator * (not self.is_twin)}def f(x, y):\n    return g(x, y)\n"

    def result(self, names):
        return f"{self.expression(names)}, a - 2 * b"

    def expression(self, names, depth=2):
        if not depth or self.chance(0.25):
            return self.pick(names)
        a, b = (self.expression(names, depth - 1) for _ in range(2))
        forms = ("tf.atan({a})", "({a} + 0.25 * {b})", "{a} * tf.sin({b})", "-{a}", "({a} - 1)")
        return self.pick(forms).format(a=a, b=b)

    def tested(self, names):
        name = self.pick(names)
        if self.unit == "element":
            return name
        reduction = self.pick(("reduce_mean", "reduce_max", "reduce_sum"))
        return f"tf.{reduction}({name}{', axis=-1' * (self.unit == 'row')})"

    def condition(self, names, depth=1):
        if depth and self.chance(0.4):
            a, b = self.condition(names, depth - 1), self.condition(names, depth - 1)
            flag = self.pick(("ENABLED", "DISABLED"))
            forms = ("{a} and {b}", "{a} or {b}", "not {a}", "{a} and not {b}")
            forms += ("{flag} and {a}", "{a} or {flag}") * self.chance(0.4)
            return self.pick(forms).format(a=a, b=b, flag=flag)
        if self.chance(0.15):
            return f"-0.6 < {self.tested(names)} <= {self.pick(BOUNDS[2:])}"
        return f"{self.tested(names)} {self.pick(('<', '>', '<=', '>='))} {self.pick(BOUNDS)}"

    def risk(self, names, chains=True):
        """A condition, and an expression that needs it."""
        if self.unit == "element":
            test, value = self.pick(RISKS if chains else RISKS[:-1])
            parts = {"a": self.pick(names), "b": self.pick(names)}
            return test.format(**parts), value.format(**parts)
        a, b = self.pick(names), self.pick(names)
        by_row = self.unit == "row"
        total = f"tf.reduce_sum({a}{', axis=-1' * by_row})"
        return f"{total} > 0", f"{b} / {total}{'[..., None]' * by_row}"

    def faulty_statement(self, names):
        forms = [self.branch, self.branch, self.branch, self.early_return, self.number, self.inline]
        forms.append(self.pieces)
        if self.unit == "element":
            forms += [self.masked, self.unguarded, self.vector_cond, self.extreme]
        if self.unit == "whole":
            forms += [self.counting_loop, self.shrinking_loop]
        return self.pick(forms)(names)

    def block(self, names, depth, first=None):
        lines, names = [], list(names)
        if first:
            lines.append(f"{self.pick('ab')} = {first}")
        for _ in range(self.pick((0, 1)) if first else self.pick((1, 1, 2))):
            kind = self.random.random()
            if kind < 0.2 and depth:
                lines += self.branch(names, depth - 1)
            elif kind < 0.4:
                self.locals += 1
                lines.append(f"t{self.locals} = {self.expression(names)}  # a step")
                lines.append(f"{self.pick('ab')} = t{self.locals} * tf.cos(t{self.locals})")
            elif kind < 0.5:
                lines.append(self.pick(("a, b = b, a", "b, a = a * 2, b - a")))
            else:
                sign = self.pick(("=", "=", "+=", "-="))
                lines.append(f"{self.pick('ab')} {sign} {self.expression(names)}")
        return ["    " + line for line in lines]

    def branch(self, names, depth=1):
        lines = []
        for word in ["if"] + ["elif"] * self.pick((0, 0, 1, 2)):
            test, first = self.risk(names) if self.chance(0.4) else (self.condition(names), None)
            lines += [f"{word} {test}:", *self.block(names, depth, first)]
        return lines + (["else:", *self.block(names, depth)] if self.chance(0.6) else [])

    def early_return(self, names):
        test, value = self.risk(names)
        if self.chance(0.5):
            return [f"if not {test}:", f"    return {self.result(names)}", f"a = {value}"]
        second = self.pick(NUMBERS) if self.unit != "whole" else "b"
        return [f"if {test}:", f"    return {value}, {second}"]

    def number(self, names):
        first, second = self.pick(NUMBERS), self.pick(NUMBERS)
        self.locals += 1
        name, test = f"k{self.locals}", self.condition(names)
        if self.chance(0.5):
            lines = [f"{name} = {first}", f"if {test}:", f"    {name} = {second}"]
        else:
            lines = [f"if {test}:", f"    {name} = {first}", "else:", f"    {name} = {second}"]
        return [*lines, f"a = {name} * a + b"]

    def inline(self, names):
        test, value = self.risk(names)
        other = self.pick((self.pick(NUMBERS), self.expression(names)))
        return [f"{self.pick('ab')} = x * 0.5 + ({value} if {test} else {other})"]

    def masked(self, names):
        name = self.pick("ab")
        test, value = self.pick(RISKS[:3] + RISKS[4:6])
        test, pick = test.format(a=name), "" if self.is_twin else "[mask]"
        value = value.format(a=name + pick, b=self.pick(names) + pick)
        sign, number = self.pick(("=", "*=", "+=")), self.pick(NUMBERS)
        value = value if self.chance(0.6) else number + f" + 0 * {name}" * self.is_twin
        statement = f"{name}{pick} {sign} {value}"
        return [f"{name} = {name} * 2", f"mask = {test}", "if mask: " * self.is_twin + statement]

    def unguarded(self, names):
        test, value = self.pick([RISKS[n] for n in (0, 2, 4, 5)])
        parts = {"a": self.pick("xy"), "b": self.pick(names)}
        test, value, other = test.format(**parts), value.format(**parts), self.expression(names)
        is_earlier = self.chance(0.4)
        if self.is_twin:
            return [f"b = {value} if {test} else {other}"]
        if is_earlier:
            return [f"raw = {value}", f"b = tf.where({test}, raw, {other})"]
        return [f"b = tf.where({test}, {value}, {other})"]

    def vector_cond(self, names):
        test, value = self.risk(names, chains=False)
        return [f"a = tf.cond({test}, lambda: {value}, lambda: {self.expression(names)})"]

    def extreme(self, names):
        low, high = self.pick(NUMBERS), self.pick(names)
        return [f"b = y * 0.5 + min(max({low}, {self.expression(names)}), {high} + 0.3)"]

    def counting_loop(self, names):
        head, step = self.pick(
            (
                ("for i in tf.range(tf.shape(x)[0]):", "x[i]"),
                ("for i in range(tf.shape(x)[0]):", "y[i] / (i + 1)"),
                ("for i in range(1, tf.shape(x)[0], 2):", "x[i] * 0.5**i"),
                ("for row in y:", "row"),
            )
        )
        jump = self.pick(("break", "continue", None, None, None))
        lines = [head, f"    a = tf.atan(a + {step})"]
        lines += [f"    if {self.condition(['a'], 0)}:", f"        {jump}"] if jump else []
        return lines + self.block(names, 1)

    def shrinking_loop(self, names):
        name = self.pick("ab")
        limit = self.pick(("", "", "passes < 2 and "))
        lines = ["passes = 0", f"while {limit}tf.reduce_max(tf.abs({name})) > 1.1:"]
        lines += [f"    {name} = {name} / 2", "    passes += 1"]
        lines += ["    if passes == 2:", "        break"] * self.chance(0.3)
        return [*lines, "a = a + passes * y"]

    def pieces(self, names):
        self.locals += 1
        name, tested = f"p{self.locals}", self.tested(names)
        tests = (f"if {tested} < -0.4", f"elif -0.4 <= {tested} < 0.7", f"elif {tested} >= 0.7")
        lines = [f"{test}:\n    {name} = {self.expression(names)}" for test in tests]
        return [*"\n".join(lines).split("\n"), f"b = b + {name} * 0.5"]
