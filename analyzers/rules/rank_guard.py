from __future__ import annotations

from ..model.events import Call, Index
from ..model.queries import COMPARISONS, staged_branch
from ..model.values import Items, Slice, Tensor, integer
from .base import Fault, Rule

RULE = Rule(
    "CTL215",
    "rank-guard",
    summary="`tf.rank` guards code that is valid for one rank only.",
    explanation="""
        `tf.rank` gives a tensor, so the `if` is staged and both branches are traced. The branch
        for the other rank then fails its static shape check. The static rank is a Python int.
    """,
    advice="Test `x.shape.rank`.",
    errors=("Index out of range using input dim", "Shape must be rank"),
    bad="""
        @tf.function
        def first_channel(audio):
            if tf.rank(audio) == 2:
                audio = audio[:, 0]
            return audio

        assert first_channel(tf.constant([1.0])) == 1
    """,
    good="""
        @tf.function
        def first_channel(audio):
            if audio.shape.rank == 2:
                audio = audio[:, 0]
            return audio

        assert first_channel(tf.constant([1.0])) == 1
    """,
)


@RULE.on(Index, "op:transpose", "op:squeeze", "op:reduce_mean", "op:reduce_sum", "op:reduce_max")
def _check(event: Index | Call) -> Fault | None:
    """`details` is the result of `tf.rank`."""
    branch = staged_branch(event)
    test = branch.subject if branch else None
    if branch is None or test is None or test.op not in COMPARISONS or branch.test is None:
        return None
    rank = next((side for side in test.inputs if side.op == "rank" and side.inputs), None)
    tensor = event.base if isinstance(event, Index) else event.arg(0)
    if rank is None or tensor is not rank.inputs[0] or not isinstance(tensor, Tensor):
        return None
    needed = _axes_needed(event)
    if needed < 2 or (tensor.rank is not None and tensor.rank >= needed):
        return None
    if tensor.rank is None and not tensor.premises:
        return None  # TensorFlow may not know the rank either, and then checks nothing.
    return RULE.fault(
        event,
        "`tf.rank` is a tensor, so both branches are traced, and one fails for a lower rank.",
        node=branch.test,
        frame=branch.frame,
        relies_on=[tensor],
        cause=branch.node,
        details=rank,
    )


def _axes_needed(event: Index | Call) -> int:
    if isinstance(event, Index):
        parts = event.index.parts() if isinstance(event.index, Items) else ()
        return sum(isinstance(part, Slice) or integer(part) is not None for part in parts)
    axis = event.arg(1, "axis", "perm")
    axes = axis.parts() if isinstance(axis, Items) else [axis]
    return max((integer(part) or 0 for part in axes), default=0) + 1
