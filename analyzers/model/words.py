"""Words by which text that can matter is told from text that cannot, before it is run.

A rule that fires in code which nothing traces needs a word here for what it listens to.
"""

import re
from functools import cache

Words = tuple[str, ...]

TRACES = (
    *(".function(", ".function\n", ".function,", ".function  #", ".function if"),
    *("@function", "import function", ", function\n", ", function,"),
)
KERAS_METHODS = ("def call(", "def update_state(", "def train_step(", "def test_step(")
MAKES_VARIABLES = ("Variable(", "get_variable(", "add_weight(")
CONTROL_FLOW = (
    *("while_loop", "map_fn", "TensorArray", "fori_loop", "scan(", "foldl(", "foldr("),
    *(
        "where(",
        "where_v2(",
        ".where",
        "cond(",
        "case(",
        "select(",
        "switch(",
        ".gradient(",
        "control_flow_ops",
        "].assign",
        " is True",
        " is not True",
        " is False",
    ),
)
GRAPH_LOOPS = ("while_loop(", "tf.scan(")
"""Libraries write `tf.cond`, `tf.map_fn` and loops over `tf.range` for eager runs too."""
BUILDS_V1_GRAPH = ("placeholder", "Graph(", "Session(", "Estimator(")
STARTS_TRACING = (
    *TRACES,
    *BUILDS_V1_GRAPH,
    *(".map(", ".filter(", "flat_map(", "interleave(", "take_while(", ".reduce(", "vectorized_map"),
    *(
        "Lambda(",
        "compile(",
        "callbacks=",
        "run_eagerly",
        "Sequential(",
        "by_window(",
        "by_sequence_length(",
        "disable_",
        "autograph.",
    ),
)
PASSES_CALLBACKS = ("_fn=", "_func=")
MAPS = (".map(",)
BUILDS_TENSORS = (
    "Input(",
    "constant([",
    "convert_to_tensor([",
    "random.normal(",
    "random.uniform(",
    "linspace(",
)
"""A tensor with several elements or a KerasTensor, which an `if` may then be given."""
RUNS_CALLBACKS = (
    *TRACES,
    *("while_loop(", "map_fn(", ".cond(", ".map(", "custom_gradient", "py_func", "init_scope"),
    *("do_not_convert", "GradientTape", "Lambda(", "loss="),
)
MAKES_STATE = (
    *TRACES,
    *MAKES_VARIABLES,
    *("run_eagerly", "Dataset", "TensorArray(", "Input(", "placeholder(", "disable_"),
)
_FROZEN_OR_SHARED = ("np.random.", " random.", "(random.", "time.time(", "global ", "nonlocal ")
_NO_OPS = r"\w*scope|gfile|io\.|logging|executing|is_tensor|python_io|train\.(?!get_or)"
_OPERAND = re.compile(r"<op>|(?<![\w.])[a-zA-Z_]\w*\b(?! is |\.shape|\.get_shape|\.dtype|=)")
_ON_HOST = re.compile(
    r"\] ?[-+*/]?= |[%:][\d.]*f\b|(?<![\w.])(?:if |elif |while |for |assert |np\.|math\.|"
    r"(?:max|min|float|int|bool|len|print|any|all|range)\()"
)
_FEW_CALLS = 4
_SHARED_PARTS = ("function", "where", "_loop", " is ", "ariable(", "random.")
_IMPORT = re.compile(r"(?:import|from|,) +(?:tensorflow(?!\.python\.util)|keras|tf_keras)\b")


def imports_library(text: str) -> bool:
    """A line of prose may pass for an import of TensorFlow or Keras, which only costs time."""
    for word in ("tensorflow", "keras"):
        at = text.find(word)
        while at >= 0:
            if _IMPORT.search(text, max(at - 16, 0), at + len(word) + len(".python.util")):
                return True
            at = text.find(word, at + 1)
    return False


def may_use_op_on_host(text: str, alias: str) -> bool:
    """Whether Python tests, loops over or computes with an op, or a name that holds one."""
    if f"{alias}." not in text:
        return False
    if has_any(text, _FROZEN_OR_SHARED):
        return True
    made = {"<op>"}
    marked = _op_call(alias).sub("<op>(", text)
    first_line = marked.rfind("\n", 0, marked.find("<op>")) + 1
    for line in marked[first_line:].split("\n") if "<op>" in marked else ():
        if any(map(line.__contains__, made)) and not made.isdisjoint(_OPERAND.findall(line)):
            if _ON_HOST.search(line):
                return True
            targets, _, value = line.rpartition(" = ")
            if "<op>" in value or "(" not in value:
                made.update(_OPERAND.findall(targets))
    return False


@cache
def _op_call(alias: str) -> re.Pattern[str]:
    return re.compile(rf"{alias}\.(?!{_NO_OPS})[a-z_.\d]+\(")


def has_any(text: str, words: Words) -> bool:
    calls, groups = _searches(words)
    for part, sharing in groups:
        if part in text and any(map(text.__contains__, sharing)):
            return True
    return calls is not None and calls.search(text[::-1]) is not None


@cache
def _searches(words: Words) -> tuple[re.Pattern[str] | None, list[tuple[str, Words]]]:
    """Each search is a pass over the text, so words are put together where they can be.

    Backwards, all calls start with "(", which `re` finds quickly. Of the other words, one search
    for a part that several share rules them all out.
    """
    calls = [word for word in words if word.endswith("(")]
    calls = calls if len(calls) > _FEW_CALLS else []
    groups: dict[str, Words] = {}
    for word in words:
        if word not in calls:
            part = next((part for part in _SHARED_PARTS if part in word), word)
            groups[part] = (*groups.get(part, ()), word)
    backwards = "|".join(re.escape(word[-2::-1]) for word in calls)
    return re.compile(rf"\((?:{backwards})") if calls else None, list(groups.items())
