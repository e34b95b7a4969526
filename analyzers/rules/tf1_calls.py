"""How a call of TF1's control flow differs from the same call in TF2. Shared by the CTL4 rules."""

from __future__ import annotations

import ast
import re

from ..library.op_calls import where_arguments
from ..library.ops import OPS
from ..model.events import Branches, Call, LoopCall, MapCall
from ..model.queries import accepted_counts
from ..model.ranks import Ranks
from ..model.values import Array, Dict, Items, Py, Tensor, Value, constant
from .version_guards import is_version_guarded

CONTROL_FLOW = (Branches, LoopCall, MapCall)
ControlFlow = Branches | LoopCall | MapCall

_FOLD = "fn elems initializer parallel_iterations back_prop swap_memory"
TF1_PARAMETERS = {
    name: parameters.split()
    for name, parameters in {
        "tf.cond": "pred true_fn false_fn strict name fn1 fn2",
        "tf.case": "pred_fn_pairs default exclusive strict name",
        "tf.while_loop": "cond body loop_vars shape_invariants parallel_iterations back_prop "
        "swap_memory name maximum_iterations return_same_structure",
        "tf.map_fn": "fn elems dtype parallel_iterations back_prop swap_memory infer_shape name "
        "fn_output_signature",
        "tf.scan": f"{_FOLD} infer_shape reverse name",
        "tf.foldl": f"{_FOLD} name",
        "tf.foldr": f"{_FOLD} name",
    }.items()
}
SHARED_POSITIONS = {"tf.cond": 3, "tf.while_loop": 7}
"""After so many, positional arguments mean other things in TF2."""
KEEPS_STRUCTURE = {"tf.cond": "strict", "tf.while_loop": "return_same_structure"}
"""The argument that makes TF1's function return what TF2's does."""
_TF1_KEYWORDS = {"tf.cond": ("fn1", "fn2", "strict"), "tf.while_loop": ("return_same_structure",)}

_MAY_GIVE_LISTS = re.compile(
    r"tf\.(nest\..*|tuple|gradients|py_func.*|numpy_function|identity_n|cond|case|switch_case"
    r"|while_loop|map_fn|scan|fold[lr])"
)


def callee_node(call: Call | None) -> ast.expr | None:
    """The `tf.cond` of `tf.cond(...)`. None if the call goes through a partial or a callback."""
    if call is None or not isinstance(call.node, ast.Call):
        return None
    return call.node.func if call.frame.value(call.node.func) is call.callee else None


def tf1_argument(call: Call, parameter: str) -> Value | None:
    return call.arg(TF1_PARAMETERS[call.name].index(parameter), parameter)


def tf1_keywords(call: Call) -> list[str]:
    """The keywords of `call` that TF2's function does not take."""
    return [name for name in _TF1_KEYWORDS.get(call.name, ()) if name in call.kwargs]


def changes_version(call: Call) -> bool:
    """Whether the name that is called meant TF1's function, and is to mean TF2's."""
    if not call.frame.module.versions.moves_to_tf2 or not call.callee or not callee_node(call):
        return False
    return call.callee.path.count(".") == 1 and not is_version_guarded(call)


def difference_in_tf2(event: ControlFlow) -> str | None:
    """What evidently goes wrong if this call of TF1's function comes to call TF2's."""
    call = event.call
    if call is None or call.name not in SHARED_POSITIONS:
        return None
    if keywords := tf1_keywords(call):
        return f"TF2's `{call.name}` has no `{keywords[0]}`, and raises TypeError."
    if len(call.args) > SHARED_POSITIONS[call.name]:
        return f"TF2's `{call.name}` takes its last arguments in another order."
    if unwraps_result(event):
        return f"TF1's `{call.name}` gives its single result as `x`, but TF2's gives `[x]`."
    return None


def missing_axes(call: Call) -> int | None:
    """The trailing axes that the condition of TF1's `where` needs in TF2's. None if unknown."""
    condition, *arms = where_arguments(call)
    ranks = Ranks(call.frame)
    arrays = [arm for arm in arms if ranks.exact(arm) != 0]
    # Only a vector beside arms of a higher rank is read differently.
    is_no_vector = ranks.exact(condition) == 0 or ranks.least(condition) > 1
    if is_no_vector or not arrays or any(ranks.exact(arm) == 1 for arm in arrays):
        return 0
    return ranks.missing_axes(condition, arrays)


def unwraps_result(event: ControlFlow) -> bool | None:
    """Whether TF1's function gives `x` where TF2's gives `[x]`. None if unknown."""
    call = event.call
    if call is None or call.name not in KEEPS_STRUCTURE:
        return False
    option = tf1_argument(call, KEEPS_STRUCTURE[call.name])
    keeps = False if option is None else constant(option)
    single = has_single_result(event)
    return False if keeps or single is False else None if keeps is None else single


def has_single_result(event: ControlFlow) -> bool | None:
    """Whether a loop has one variable, or branches return a sequence of one. None if unknown."""
    if isinstance(event, Branches):
        lengths = {_is_sequence_of_one(result) for result in event.results}
        return True if True in lengths else False if False in lengths else None
    if not isinstance(event, LoopCall):
        return False
    if event.initial is None:
        counts = [accepted_counts(event.cond), accepted_counts(event.function)]
        return False if any(count and count.start > 1 for count in counts) else None
    if len(event.initial) != 1:
        return False
    # TF1 counts the tensors, however they are nested.
    return None if isinstance(event.initial[0], (Items, Dict)) else True


def _is_sequence_of_one(value: Value) -> bool | None:
    if isinstance(value, Items):
        return None if value.items is None else len(value.items) == 1
    if isinstance(value, (Py, Array, Dict)) or (isinstance(value, Tensor) and not value.nest):
        return False
    name = value.call.name if value.call else ""
    is_op = value.op in OPS or (name.startswith("tf.") and not _MAY_GIVE_LISTS.fullmatch(name))
    return False if is_op else None
