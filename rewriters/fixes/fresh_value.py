"""Python's and NumPy's draws and clock -> `tf.random` and `tf.timestamp`."""

from __future__ import annotations

import ast
import re

from ...analyzers.findings import Fix
from ...analyzers.library.tensors import dtype_named_by
from ...analyzers.model.events import Call
from ...analyzers.model.merging import is_float
from ...analyzers.model.values import Items, Py, StaticShape, integer
from ...analyzers.rules.base import Fault
from ...analyzers.rules.frozen_value import CLOCKS
from ..effects.messages import require_host_ops
from ..effects.promotion import Promotion
from ..effects.sorts import is_tensor_like
from ..planning import Decline, fixer
from ..precedence import SUM

# For each sampler: the distribution, and its parameters. "*" stands for the sizes, one by one.
_PYTHON = {
    "random": ("uniform", ""),
    "uniform": ("uniform", "a b"),
    "gauss": ("normal", "mu sigma"),
    "normalvariate": ("normal", "mu sigma"),
    "randint": ("inclusive", "a b"),
    "randrange": ("integers", "start stop"),
    "choice": ("choice", "seq"),
}
_NUMPY = {
    **dict.fromkeys(("random", "random_sample", "ranf", "sample"), ("uniform", "size")),
    **dict.fromkeys(("randint", "integers"), ("integers", "low high size")),
    "rand": ("uniform", "*"),
    "randn": ("normal", "*"),
    "standard_normal": ("normal", "size"),
    "uniform": ("uniform", "low high size"),
    "normal": ("normal", "loc scale size"),
    "binomial": ("coin", "n p size"),
    "beta": ("beta", "a b size"),
    "choice": ("choice", "a"),
    "permutation": ("permutation", "x"),
}
_KEYWORDS = {"uniform": ("minval", "maxval"), "normal": ("mean", "stddev")}


@fixer("CTL304")
def read_on_every_call(fault: Fault) -> Fix:
    call: Call = fault.event
    if call.name == "next" or not isinstance(call.node, ast.Call):
        raise Decline("the item must come from `tf.data`, or be passed in by the caller")
    promotion = Promotion(fault)
    if call.name in CLOCKS:
        return _read_clock(promotion, call, call.node)
    promotion.draft.doubt("the draws now follow `tf.random.set_seed`, not Python's or NumPy's seed")
    _Draw(promotion, call, call.node).rewrite()
    promotion.draft.declare("fresh-draw")
    return promotion.draft.finish("Draw with `tf.random`")


def _read_clock(promotion: Promotion, call: Call, node: ast.Call) -> Fix:
    draft, frame = promotion.draft, call.frame
    whole = node
    match draft.syntax.parent(draft.syntax.parent(node)):
        case ast.Call(ast.Attribute(now, "timestamp"), []) as seconds if now is node:
            whole = seconds if call.name == "datetime.datetime.now" else node
    if call.name != "time.time" and whole is node:
        raise Decline(f"`tf.timestamp` is the clock of `time.time`, and not of `{call.name}`")
    if sum(getattr(value, "name", "") in CLOCKS for value in frame.values.values()) > 1:
        raise Decline("a graph may run other ops before, between or after two readings of a clock")
    require_host_ops(draft, frame, "`tf.timestamp`")
    draft.put(whole, f"{draft.tf('timestamp', node)}()")
    promotion.follow(frame, whole, "float64")
    draft.declare("live-clock")
    return draft.finish("Use `tf.timestamp`")


class _Draw:
    def __init__(self, promotion: Promotion, call: Call, node: ast.Call) -> None:
        self.promotion, self.draft, self.frame = promotion, promotion.draft, call.frame
        self.node = node
        samplers = _NUMPY if call.name.startswith("np.") else _PYTHON
        self.kind, signature = samplers.get(call.name.rpartition(".")[2], ("", ""))
        if not self.kind:
            raise Decline(f"`tf.random` has no sampler just like `{call.name}`")
        self.sizes = node.args if signature == "*" else []
        names = signature.replace("*", "").split()
        given = dict(zip(names, node.args, strict=False))
        given |= {keyword.arg or "**": keyword.value for keyword in node.keywords}
        self.dtype = dtype_named_by(self.frame.value(given.get("dtype")))
        if self.kind in _KEYWORDS and is_float(self.dtype):
            del given["dtype"]
        if given.keys() - set(names) or (len(node.args) > len(names) and not self.sizes):
            raise Decline(f"`{call.name}` has an argument that `tf.random` lacks")
        if not self.sizes and any(isinstance(argument, ast.Starred) for argument in node.args):
            raise Decline("its arguments are unpacked with `*`")
        self.size = given.get("size")
        self.parameters = [given.get(name) for name in names if name != "size"]

    def rewrite(self) -> None:
        if self.kind in _KEYWORDS:
            self._floats()
        elif self.kind in ("integers", "inclusive"):
            self._integers()
        elif self.kind == "coin":
            self._coins()
        elif self.kind == "beta":
            self._shares()
        else:
            self._from_items()

    def _scalars(self) -> list[ast.expr]:
        given = [node for node in self.parameters if node]
        values = map(self.frame.value, given)
        if len(given) < 2 or any(isinstance(v, Items) or is_tensor_like(v) for v in values):
            raise Decline("its parameters may be arrays, which give the draw its shape")
        return given

    def _coins(self) -> None:
        draft, (trials, chance) = self.draft, self._scalars()
        if ast.unparse(trials) != "1":
            raise Decline("`tf.random` has no plain sampler for several trials")
        hits = f"{self._sample('uniform', [])} < {draft.operand(chance, SUM)}"
        draft.put(self.node, draft.cast(hits, draft.dtype("int32", self.node), self.node))
        self.promotion.follow(self.frame, self.node, "int32")

    def _shares(self) -> None:
        """A beta draw is the share that one gamma draw has in the sum of two."""
        first, second = (self._sample("gamma", [self.draft.text(p)]) for p in self._scalars())
        self.draft.put(self.node, f"1 / (1 + {second} / {first})")
        self.promotion.follow(self.frame, self.node, "float32")

    def _floats(self) -> None:
        draft, whole = self.draft, self.node
        if name := self._dtype_asked_for():
            whole = draft.syntax.parent(draft.syntax.parent(whole))
            assert isinstance(whole, ast.expr)
        dtype = name or self.dtype or self.promotion.float_dtype(self.frame, whole)
        for parameter in filter(None, self.parameters):
            if self.size is None and isinstance(self.frame.value(parameter), Items):
                raise Decline("its parameters are arrays, which give the draw its shape")
        pairs = zip(_KEYWORDS[self.kind], self.parameters, strict=False)
        options = [f"{name}={draft.text(value)}" for name, value in pairs if value]
        options += [f"dtype={draft.dtype(dtype, whole)}"] * (dtype != "float32")
        draft.put(whole, self._sample(self.kind, options))
        self.promotion.follow(self.frame, whole, dtype)

    def _dtype_asked_for(self) -> str | None:
        """The float dtype in `draw.astype(dtype)`."""
        parent = self.draft.syntax.parent(self.node)
        match self.draft.syntax.parent(parent):
            case ast.Call(func=ast.Attribute(attr="astype") as func, args=[dtype]) if (
                func is parent
            ):
                name = dtype_named_by(self.frame.value(dtype))
                return name if name and "float" in name else None
        return None

    def _integers(self) -> None:
        low, high = self.parameters
        low, high = (None, low) if high is None else (low, high)
        if high is None:
            raise Decline("it has no upper bound")
        limit = self.draft.text(high)
        if self.kind == "inclusive":
            known = integer(self.frame.value(high)) if isinstance(high, ast.Constant) else None
            limit = f"{self.draft.operand(high, SUM)} + 1" if known is None else str(known + 1)
        self.draft.put(self.node, self._below(limit, self.draft.text(low) if low else "0"))
        self.promotion.follow(self.frame, self.node, "int32")

    def _from_items(self) -> None:
        draft, node, source = self.draft, self.node, self.parameters[0]
        value = self.frame.value(source)
        text = draft.text(source) if source else ""
        kinds = {getattr(item, "kind", "") for item in value.parts()} or {""}
        is_numbers = isinstance(value, Items) and kinds <= {"int", "float"}
        dtype = "float32" if is_numbers and "float" in kinds else "int32"
        if isinstance(value, Py) and value.kind == "int":
            shuffled = f"{draft.tf('random.shuffle', node)}({draft.tf('range', node)}({text}))"
            text = self._below(text) if self.kind == "choice" else shuffled
        elif is_numbers and self.kind == "choice":
            count = str(len(source.elts)) if isinstance(source, ast.List | ast.Tuple) else None
            text = f"{draft.tf('gather', node)}({text}, {self._below(count or f'len({text})')})"
        elif is_tensor_like(value) and self.kind == "permutation" and getattr(value, "rank", 1):
            draft.put(node.func, draft.tf("random.shuffle", node))
            return
        else:
            raise Decline("it draws from something that may not be a list of numbers")
        draft.put(node, text)
        self.promotion.follow(self.frame, node, dtype)

    def _below(self, limit: str, start: str = "0") -> str:
        int32 = self.draft.tf("int32", self.node)
        return self._sample("uniform", [start, limit, f"dtype={int32}"])

    def _sample(self, kind: str, options: list[str]) -> str:
        arguments = ", ".join([self._shape(), *options])
        return f"{self.draft.tf(f'random.{kind}', self.node)}({arguments})"

    def _shape(self) -> str:
        size = self.size
        if len(self.sizes) == 1 and isinstance(self.sizes[0], ast.Starred):
            size = self.sizes[0].value
        elif size is None:
            return f"[{', '.join(map(self._dynamic, self.sizes))}]"
        value = self.frame.value(size)
        if isinstance(size, ast.List | ast.Tuple):
            return f"[{', '.join(map(self._dynamic, size.elts))}]"
        if isinstance(value, Items | StaticShape) or getattr(size, "attr", "") == "shape":
            return self._dynamic(size)
        if isinstance(value, Py) or re.fullmatch(r".*\.shape\[-?\d+\]", ast.unparse(size)):
            return f"[{self._dynamic(size)}]"
        return f"{self.draft.tf('reshape', size)}({self.draft.text(size)}, [-1])"

    def _dynamic(self, size: ast.expr) -> str:
        """A size that also holds where TensorFlow does not know it while tracing."""
        match owner := size.value if isinstance(size, ast.Subscript) else size:
            case ast.Attribute(value=tensor, attr="shape") if is_tensor_like(
                self.frame.value(tensor)
            ):
                shape = f"{self.draft.tf('shape', size)}({self.draft.text(tensor)})"
                return self.draft.fix.text(size, {owner: shape})
        return self.draft.text(size)
