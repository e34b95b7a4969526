"""Random faulty loops, each with its meaning written out as ordinary eager Python.

Every program defines `f(x, w, n)`: `x` is a 4 by 3 matrix, `w` a vector of 3, and `n` from 0 to 4
is the number of passes.
"""

from textwrap import indent
from typing import NamedTuple


class Program(NamedTuple):
    family: str
    faulty: str
    meaning: str
    xla: bool = False


def generate(rng):
    family = rng.choice([_staged_list] * 4 + [_while_list] * 3 + _OTHERS)
    faulty, meaning, *xla = family(rng)
    decorator = "@tf.function(jit_compile=True)\n" if any(xla) else "@tf.function\n"
    faulty = _function(faulty, decorator)
    if rng.random() < 0.3:
        faulty = faulty.replace("    ", rng.choice(["  ", "   ", "\t"]))
    if rng.random() < 0.3:
        faulty = faulty.replace("as tf", "as flow").replace("tf.", "flow.")
    return Program(family.__name__.strip("_"), faulty, _function(meaning, ""), any(xla))


def _function(lines, decorator):
    return f"import tensorflow as tf\n\n\n{decorator}def f(x, w, n):\n{_block(lines)}\n"


def _block(lines):
    return indent("\n".join(lines), "    ")


def _vector(rng, names, depth=2):
    if not depth or rng.random() < 0.2:
        return rng.choice(names)
    form = rng.choice(["tf.sin({})", "({} + {})", "{} * {}", "0.5 * {}", "({} - 0.25 * {})"])
    return form.format(*(_vector(rng, names, depth - 1) for _ in range(2)))


def _scalar(rng, names):
    form = rng.choice(["tf.reduce_sum({})", "tf.reduce_mean({})", "tf.reduce_sum(tf.square({}))"])
    return form.format(_vector(rng, names))


def _loop(rng, body, *, counted=False):
    """A loop that AutoGraph stages, and that gives `body` the name `row`."""
    forms = [
        ["for i in tf.range(n):", _block(["row = x[i]", *body])],
        ["for i in range(tf.minimum(n, 4)):", _block(["row = tf.gather(x, i)", *body])],
        ["i = tf.constant(0)", "while i < n:", _block(["row = x[i]", *body, "i += 1"])],
        ["for row in x[:n]:", _block(body)],
    ]
    return rng.choice(forms[:3] if counted else forms)


def _addition(rng, name, item, *, rebinding=True):
    forms = ["{0}.append({1})", "{0}.append({1})  # keep it", "{0}.extend([{1}])"]
    forms += ["{0}.insert(0, {1})", "{0}.extend([{1}, 2 * {1}])"]
    forms += ["{0} += [{1}]", "{0} = {0} + [{1}]", "{0} = [*{0}, {1}]"] * rebinding
    return rng.choice(forms).format(name, item)


def _consumer(rng, name, is_scalar):
    forms = ["tf.stack({0})", "tf.convert_to_tensor({0})", "sum({0})", "tf.add_n({0})", "{0}"]
    forms += ["len({0})", "{0}[-1]", "{0}[0] * {0}[-1]", "sum({0}) / len({0})", "tf.stack({0}[1:])"]
    forms += ["tf.reduce_mean({0}, axis=0)", "tf.stack({0}[::-1])", "tf.stack({0}, axis=-1)"]
    if not is_scalar:
        forms += ["tf.concat({0}, 0)", "tf.stack({0}, axis=1)", "tf.stack([w] + {0})"]
    return rng.choice(forms).format(name)


def _staged_list(rng):
    start, body, results = ["h = w"], [f"h = tf.sin({_vector(rng, ['h', 'row'])})"], []
    names = rng.sample(["found", "outputs", "trace"], rng.choice([1, 1, 2]))
    xla = rng.random() < 0.1
    in_dict = not xla and rng.random() < 0.15
    firsts = []
    for name in names:
        place = f'log["{name}"]' if in_dict else name
        is_scalar = rng.random() < 0.4
        make = _scalar if is_scalar else _vector
        firsts.append(
            f"[{make(rng, ['w'])}]" if rng.random() < 0.3 else rng.choice(["[]", "list()"])
        )
        item = make(rng, ["h", "row", "w"])
        if firsts[-1].startswith("[") and firsts[-1] != "[]" and not xla and rng.random() < 0.5:
            item = f"0.5 * {place}[-1] + {item}"
        adding = [f"{place}.append({item})" if xla else _addition(rng, place, item)]
        style = 1 if xla else rng.random()
        if style < 0.25:
            adding = [f"if row[0] > {rng.choice([-0.5, 0.0, 0.5])}:", _block(adding)]
        elif style < 0.35:
            adding = ["for _ in tf.range(2):", _block(adding)]
        elif style < 0.45 and is_scalar:
            inner = ["for cell in h:", _block(["cells.append(cell * cell)"])]
            adding = ["cells = []", *inner, f"{place}.append(sum(cells))"]
        body += adding
        results.append(_consumer(rng, place, is_scalar))
    if not xla and rng.random() < 0.15:
        body += ["if row[1] > 0.8:", _block(["break"])]
    if in_dict:
        start.append(f"log = {{{', '.join(map('{!r}: {}'.format, names, firsts))}}}")
    else:
        start.append(f"{', '.join(names)} = {', '.join(firsts)}")
    loop = ["for i in tf.range(n):", _block(["row = x[i]", *body])] if xla else _loop(rng, body)
    lines = [*start, *loop, f"return {', '.join(results)}, h"]
    return lines, lines, xla


def _while_list(rng):
    is_scalar = rng.random() < 0.4
    item = (_scalar if is_scalar else _vector)(rng, ["h", "x[i]", "w"])
    step = f"h = tf.sin({_vector(rng, ['h', 'x[i]'])})"
    form = rng.choice(["variable", "variable", "closure", "closure", "lambda"])
    adding = _addition(rng, "found", item, rebinding=form == "variable")
    use = _consumer(rng, "{0}", is_scalar)
    if form == "lambda":
        adding, step = f"found.append({item})", "pass"
        body = f"lambda i, h, found: (i + 1, h, found + [{item}])"
        lines = [f"_, h, found = tf.while_loop(lambda i, *_: i < n, {body}, [0, w, []])"]
        result = "found"
    elif form == "closure":
        lines = ["found = []", "def body(i, h):", _block([step, adding, "return i + 1, h"])]
        call = "tf.while_loop(lambda i, h: i < n, body, (tf.constant(0), w))"
        lines.append(
            rng.choice([f"_, h = {call}", f"h = {call}[1]", f"state = {call}\nh = state[1]"])
        )
        result = "found"
    else:
        body = _block([step, adding, "return [i + 1, found, h]"])
        lines = ["start = []", "def body(i, found, h):", body]
        call = "tf.while_loop(cond=lambda i, found, h: i < n, body=body, loop_vars=[0, start, w])"
        unpacking, result = rng.choice(
            [
                ("_, done, h = {}", "done"),
                ("_, start, h = {}", "start"),
                ("r = {}\nh = r[2]", "r[1]"),
            ]
        )
        lines.append(unpacking.format(call))
    meaning = ["found, h = [], w", "for i in range(n):", _block([step, adding])]
    return [*lines, f"return {use.format(result)}, h"], [
        *meaning,
        f"return {use.format('found')}, h",
    ]


def _mismatch(rng):
    names = ["i", *rng.sample(["state", "gain", "total"], 3)]
    new = {"i": "i + 1", "gain": "gain", "state": "tf.sin(state) + x[i]", "total": "total + x[i]"}
    places = {place: list(names) for place in ("cond", "start", "return", "targets")}
    place = rng.choice(list(places))
    lost = "gain" if place == "return" else rng.choice(names[place != "targets" :])
    places[place].remove(lost)
    wanted = ", ".join(name for name in places["targets"] if name != "i")
    start = ["i = tf.constant(0)", "state, gain, total = w, 2 * w, tf.zeros_like(w)"]
    cond, initial, targets = (", ".join(places[key]) for key in ("cond", "start", "targets"))
    returned = ", ".join(new[name] for name in places["return"])
    faulty = [f"def body({', '.join(names)}):", _block([f"return {returned}"])]
    faulty.append(f"{targets} = tf.while_loop(lambda {cond}: i < n, body, [{initial}])")
    meaning = ["while i < n:", _block([f"{', '.join(names)} = {', '.join(map(new.get, names))}"])]
    return [*start, *faulty, f"return {wanted}"], [*start, *meaning, f"return {wanted}"]


def _int_start(rng):
    term = rng.choice([_scalar(rng, ["row", "w"]), "tf.sin(row)", "tf.exp(row) * 0.5"])
    term = f"tf.sin({term})"
    update = rng.choice(["total += {}", "total = total * 0.5 + {}", "total -= {}"]).format(term)
    lines = [f"total = {rng.choice('012')}", *_loop(rng, [update]), "return total"]
    return lines, lines


def _growing_concat(rng):
    axis = rng.choice([0, 1, -1])
    parts = ["grown", f"tf.expand_dims({_vector(rng, ['row', 'w'])}, {axis})"]
    grow = f"tf.concat([{', '.join(rng.sample(parts, 2))}], axis={axis})"
    start = f"grown = tf.expand_dims(w, {axis})"
    lines = [start, *_loop(rng, [f"grown = {grow}"]), "return grown"]
    if rng.random() < 0.5:
        return lines, lines
    body = ["def body(i, grown):", _block(["row = x[i]", f"return i + 1, {grow}"])]
    return [start, *body, "return tf.while_loop(lambda i, _: i < n, body, [0, grown])[1]"], lines


def _item_assignment(rng):
    index, is_scalar = rng.choice(
        [
            *[("i", False), ("i, 1", True), ("i - 1", False), ("-1", False), ("i, :", False)],
            *[
                (":, i % 3", True),
                ("i, 1:", True),
                (":i", False),
                ("1:3, -1", True),
                ("i][2", True),
            ],
        ]
    )
    value = (_scalar if is_scalar or rng.random() < 0.3 else _vector)(rng, ["row", "w"])
    value = rng.choice([value, value, "0.1"])
    sign = rng.choice(["", "", "+", "*"])
    mask = ["mask = tf.zeros_like(x).numpy()", f"mask[{index}] = 1"]
    blend = f"table = table * (1 - mask) + mask * ({f'table {sign} ' * bool(sign)}({value}))"
    start = rng.choice(["table = tf.ones([4, 3], x.dtype)", "table = tf.square(x)"])
    faulty = [start, *_loop(rng, [f"table[{index}] {sign}= {value}"], counted=True), "return table"]
    return faulty, [
        start,
        "for i in range(n):",
        _block(["row = x[i]", *mask, blend]),
        "return table",
    ]


def _iteration(rng):
    start = ["rows = tf.identity(x[:n])", f"total = {rng.choice(['tf.zeros_like(w)', '0.0'])}"]
    term = _vector(rng, ["row", "w"]) + " * row"
    head, term = rng.choice(
        [
            ("for k, row in enumerate(rows):", f"{term} * k"),
            ("for k, row in enumerate(rows):", f"0.9 ** k * {term} + x[k]"),
            ("for row, other in zip(rows, tf.cos(x)):", f"{term} * other"),
            ("for row in reversed(rows):", term),
            (None, f"tf.stack([{term} for row in rows])"),
            (None, f"sum({term} for row in rows)"),
        ]
    )
    loop = [head, _block([f"total = 0.5 * total + {term}"])] if head else [f"total = {term}"]
    lines = [*start, *loop, "return total"]
    return lines, lines


def _list_index(rng):
    rates = [rng.choice([1, 2, 0.1, -0.3]) for _ in range(4)]
    update = rng.choice(["h = h * rates[{}] + row", "rate = rates[{}]\nh = (1 - rate) * h + row"])
    update = update.format(rng.choice(["i", "i - 1", "3 - i"]))
    lines = [f"rates = {rates}", "h = w", *_loop(rng, [update], counted=True), "return h"]
    return lines, lines


def _tensor_exit(rng):
    step = [f"h = 0.5 * tf.sin({_vector(rng, ['h', 'w'])})", "size *= 0.7"]
    test = "tf.reduce_sum(size * tf.exp(h)) < 0.5 * tf.cast(n + 1, x.dtype)"
    leave = rng.choice(["break", "break", "return h * size"])
    loop = rng.choice(
        [
            ["for k in range(5):", _block([*step, f"if {test}:", _block([leave])])],
            [
                "for k in range(4):",
                _block([*step, "h += k * x[k]", f"if {test}:", _block([leave])]),
            ],
            ["while True:", _block([*step, f"if {test}:", _block([leave])])],
            ["done = False", "while not done:", _block([*step, f"done = {test}"])],
        ]
    )
    lines = ["h, size = tf.identity(w), 1.0", *loop, "return h * size"]
    return lines, lines


_OTHERS = [
    *(_mismatch, _int_start, _growing_concat, _item_assignment, _item_assignment, _iteration),
    *(_list_index, _tensor_exit),
]
