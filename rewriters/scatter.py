"""Source for a copy of a tensor in which a part is replaced, as `t[i] = v` replaces it in NumPy."""

from __future__ import annotations

import ast

from ..analyzers.library.op_calls import SPECIAL
from ..analyzers.library.ops import OPS
from ..analyzers.library.shapes import index, shape_of
from ..analyzers.model.merging import dtype_of, dtypes_differ
from ..analyzers.model.ranks import Ranks
from ..analyzers.model.state import Frame
from ..analyzers.model.values import UNSURE, Items, Py, Shape, Slice, Tensor, Value
from .builder import FixBuilder
from .effects.sorts import number_for
from .loops.axes import first_axis_swapped
from .loops.bounds import only_rises
from .loops.numbers import literal_number, lowest, never_negative
from .planning import Decline
from .reaching import given_values, is_always_tensor, own_shape

_MASKING = ast.Invert | ast.BitAnd | ast.BitOr


class Scatter:
    def __init__(
        self, fix: FixBuilder, frame: Frame, target: ast.Subscript, text: str, value: Value | None
    ) -> None:
        """`text` gives the new part. With no `value`, it has the dtype and shape of the old."""
        self.fix, self.frame, self.target, self.text, self.value = fix, frame, target, text, value
        self.statement = fix.syntax.statement_of(target)
        self.unclear: set[str] = set()
        """The parts of the index that are taken for scalars, and may not be."""
        self.parts = target.slice.elts if isinstance(target.slice, ast.Tuple) else [target.slice]
        # `t[i][j]` is `t[i, j]`.
        while isinstance(target.value, ast.Subscript) and self._picks_row(target.value):
            target = target.value
            self.parts = [target.slice, *self.parts]
        self.name, self.tensor = fix.text(target.value), self.frame.value(target.value)
        if any(isinstance(getattr(part, "op", None), _MASKING) for part in self.parts):
            raise Decline("its index may be a mask")
        calls = (node for node in ast.walk(self.target) if isinstance(node, ast.Call))
        if any(not _is_repeatable(self.frame.value(call)) for call in calls):
            raise Decline("its index comes from a call that may give another value each time")

    def assignment(self) -> str:
        """For a Variable, whose `assign` converts and broadcasts by itself."""
        if not all(map(self._is_basic, self.parts)):
            raise Decline("a Variable's slice cannot be picked by a list of indices")
        return f"{self.name}[{self._index_text()}].assign({self._fitted('', 0)})"

    def rebinding(self) -> str:
        name, parts, fix = self.name, list(self.parts), self.fix
        scatter, rank = self._spell("tensor_scatter_nd_update"), self._rank(self.tensor)
        while parts[1:] and (_is_whole(parts[-1]) or getattr(parts[-1], "value", 0) is ...):
            parts.pop()
        left = None if rank is None else rank - len(parts)
        if all(map(self._is_scalar, parts)):
            indices = ", ".join(self._index(part, axis) for axis, part in enumerate(parts))
            update = self._fitted(f"{self._spell('shape')}({name})[{len(parts)}:]", left)
            return f"{name} = {scatter}({name}, [[{indices}]], [{update}])"
        if len(parts) == 2 and _is_whole(parts[0]) and self._is_scalar(parts[1]):
            update = self._fitted(self._part_shape(), None if rank is None else rank - 1)
            swapped = first_axis_swapped(fix, self.statement, name, 1, rank)
            updated = f"{scatter}({swapped}, [[{self._index(parts[1], 1)}]], [{update}])"
            return f"{name} = {first_axis_swapped(fix, self.statement, updated, 1, rank)}"
        shape, reshape = self._spell("shape"), self._spell("reshape")
        if len(parts) == 1 and not self._is_basic(parts[0]):
            if len(shape_of(self.frame.value(parts[0])) or ()) != 1 or self.value is None:
                raise Decline("its index is neither numbers, slices nor one list of rows")
            rows = fix.text(parts[0])
            update = self._fitted(f"{shape}({self._spell('gather')}({name}, {rows}))", None)
            return f"{name} = {scatter}({name}, {reshape}({rows}, [-1, 1]), {update})"
        if not all(map(self._is_basic, parts)):
            raise Decline("its index is neither numbers, slices nor one list of rows")
        # Any other slice: index the positions of the elements, and scatter into those.
        cells = fix.fresh_name("positions", self.statement)
        numbered = f"{self._spell('range')}({self._spell('size')}({name}))"
        update = self._fitted(f"{shape}({cells})", None)
        flat = f"{scatter}({reshape}({name}, [-1]), {cells}[..., None], {update})"
        return (
            f"{cells} = {reshape}({numbered}, {shape}({name}))[{self._index_text()}]\n"
            f"{name} = {reshape}({flat}, {shape}({name}))"
        )

    def _spell(self, name: str) -> str:
        return self.fix.spell(f"tensorflow.{name}", self.statement)

    def _picks_row(self, item: ast.Subscript) -> bool:
        is_tensor = isinstance(self.frame.value(item.value), Tensor)
        return is_tensor and not isinstance(item.slice, ast.Tuple) and self._is_scalar(item.slice)

    def _index_text(self) -> str:
        return ", ".join(map(self.fix.text, self.parts))

    def _is_basic(self, part: ast.expr) -> bool:
        return isinstance(part, ast.Slice | ast.Constant) or self._is_scalar(part)

    def _is_scalar(self, part: ast.expr) -> bool:
        value = self.frame.value(part)
        if isinstance(part, ast.Slice) or getattr(part, "value", 0) in (None, ...):
            return False
        if isinstance(value, Items) or getattr(value, "name", "") == "np.ndarray":
            return False
        is_unclear = shape_of(value) is None and lowest(value) is None and not isinstance(value, Py)
        is_unclear &= not isinstance(part, ast.BinOp) and not _is_item_of_a_pass(value)
        is_unclear |= may_have_axes(value)
        if is_unclear:
            self.unclear.add(self.fix.text(part))
        return not shape_of(value)

    def _rank(self, value: object) -> int | None:
        while isinstance(value, Tensor) and value.op in ("carried", "tensor_scatter_nd_update"):
            value = value.inputs[0]
        # A loop's body gets its variables from the function that runs the loop.
        region = self.frame.entered
        frame = region.frame if region and region.is_body else self.frame
        return Ranks(frame).exact(value) if isinstance(value, Tensor | Py) else None

    def _static_part_shape(self) -> Shape | None:
        owner = self.frame.value(self.target.value)
        return index(own_shape(self.frame, owner), self.frame.value(self.target.slice))

    def _part_shape(self) -> str:
        return f"{self._spell('shape')}({self.fix.text(self.target)})"

    def _index(self, part: ast.expr, axis: int) -> str:
        """A scatter does not count from the end."""
        size = f"{self._spell('shape')}({self.name})[{axis}]"
        if (number := literal_number(part)) is not None and number < 0:
            return f"{size} - {-number}"
        value = self.frame.value(part)
        if never_negative(self._counted_from(value)):
            if self.parts[1:] and dtype_of(value) == "int64":  # All of one index has one dtype.
                return f"{self._spell('cast')}({self.fix.text(part)}, {self._spell('int32')})"
            return self.fix.text(part)
        return f"{self._spell('range')}({size})[{self.fix.text(part)}]"

    def _counted_from(self, index: Value) -> Value:
        """The first value of a `tf.while_loop` counter, which an eager run does not keep."""
        region = self.frame.entered
        if region is None or region.call is None or index not in region.carried:
            return index
        starts = getattr(region.call.arg(2, "loop_vars"), "items", None)
        if not starts or not only_rises(index, self.frame):
            return index
        return starts[list(region.carried).index(index)]

    def _fitted(self, shape: str, rank: int | None) -> str:
        """The new value with the tensor's dtype and, as NumPy would broadcast it, with `shape`."""
        text, value, dtype = self.text, self.value, f"{self.name}.dtype"
        if value is None:
            return text
        own, text = getattr(self.tensor, "dtype", None), number_for(self.frame, self.tensor, text)
        if isinstance(value, Tensor) and dtypes_differ(own, dtype_of(value)):
            text = f"{self._spell('cast')}({text}, {dtype})"
        part = self._static_part_shape()
        is_same = part is not None and part == own_shape(self.frame, value) and UNSURE not in part
        if rank == 0 or (is_same and rank is not None and None not in (part or ())):
            return text
        is_row = any(part.op in ("index", "element") for part in value.history())
        is_tensor = value.op == "carried" or is_always_tensor(value, given_values(self.frame))
        if not is_tensor and not (is_row and isinstance(value, Tensor)):
            text = f"{self._spell('convert_to_tensor')}({text}, {dtype})"
        return f"{self._spell('broadcast_to')}({text}, {shape})"


def _is_item_of_a_pass(index: Value) -> bool:
    """As `labels[i]` is. A loop over the items of a tensor is there to take them one by one."""
    return (index.inputs[1] if index.op == "index" else index).op == "element"


def may_have_axes(index: Value, depth: int = 4) -> bool:
    """Whether an index of unknown shape is made in a way that tends to give several."""
    if shape_of(index) is not None or not depth:
        return False
    if index.op in ("argmax", "argmin"):
        return bool(index.call and index.call.arg(1, "axis"))
    if index.op in OPS and OPS[index.op].shape == "broadcast":
        return any(may_have_axes(operand, depth - 1) for operand in index.inputs)
    is_slice = index.op == "index" and isinstance(index.inputs[1], Slice)
    return is_slice or index.op in ("argsort", "range", "where-indices")


def _is_repeatable(value: Value) -> bool:
    draws = ("uniform", "normal", "truncated_normal", "dropout")
    return value.op not in draws and (value.op in OPS or value.op in SPECIAL or value.op == "len")


def _is_whole(part: ast.expr) -> bool:
    return isinstance(part, ast.Slice) and not (part.lower or part.upper or part.step)
