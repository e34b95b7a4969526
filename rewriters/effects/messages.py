"""Takes a formatted message apart, so that its tensors can be arguments of their own."""

from __future__ import annotations

import ast
import json
import re
import string
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from ...analyzers.model.queries import tensors_in
from ...analyzers.model.state import Frame
from ...analyzers.model.values import External, Py, Tensor, Unknown, Value
from ..planning import Decline
from ..precedence import PRODUCT
from ..reaching import own_shape
from .draft import Draft, quoted
from .sorts import is_surely_float, is_surely_integer, is_tensor_like

_PERCENT = re.compile(r"%(?:([-+ #0]*\d*(?:\.\d+)?)([sdifeg])|(r)|(%)|)")
_SPEC = re.compile(r">?(0?)(\d*)(?:\.(\d+))?([dfeg%]?)")


class Field(NamedTuple):
    node: ast.expr
    spec: str = ""
    conversion: str = ""


Piece = str | Field


class Message:
    """`promoted` says which nodes hold a tensor only once the fix is made."""

    def __init__(
        self, draft: Draft, frame: Frame, promoted: Callable[[ast.AST], bool] = lambda _: False
    ) -> None:
        self.draft = draft
        self.frame = frame
        self.promoted = promoted

    def pieces(self, node: ast.expr) -> list[Piece]:
        match node:
            case ast.Constant(value=str(text)):
                return [text]
            case ast.JoinedStr():
                return [piece for part in node.values for piece in self._interpolated(part)]
            case ast.BinOp(left=ast.Constant(value=str(text)), op=ast.Mod(), right=right):
                return self.percent(text, right.elts if isinstance(right, ast.Tuple) else [right])
            case ast.BinOp(op=ast.Add()) if self._is_text(node.left) or self._is_text(node.right):
                return self.pieces(node.left) + self.pieces(node.right)
            case ast.Call(func=ast.Attribute(value=ast.Constant(value=str(text)), attr="format")):
                return list(self._braces(text, node))
            case ast.Call(func=ast.Name(id="str"), args=[shown], keywords=[]):
                return self.pieces(shown)
            case ast.Starred():
                raise Decline("the values to show are unpacked with `*`")
        if self._is_text(node) and any(tensors_in(self.frame.value(node))):
            raise Decline(f"the text of {quoted(node)} is put together elsewhere")
        return [Field(node)]

    def percent(self, template: str, values: Sequence[ast.expr]) -> list[Piece]:
        pieces: list[Piece] = []
        waiting, at = list(values), 0
        for match in _PERCENT.finditer(template):
            pieces.append(template[at : match.start()] + (match[4] or ""))
            at = match.end()
            if match[4]:
                continue
            if not waiting or match[0] == "%" or isinstance(waiting[0], ast.Starred):
                raise Decline("its `%` format is not one that ctlflow can take apart")
            node, kind = waiting.pop(0), match[2] or "s"
            spec = (match[1] or "") + kind.replace("i", "d")
            if self._is_in_graph(Field(node, spec.strip("s"))):
                pieces.append(Field(node, spec.strip("s")))
            elif match[0] in ("%s", "%r") or (kind in "feg" and "-" not in spec):
                pieces.append(Field(node, spec.strip("s"), match[3] or ""))
            else:
                pieces.append(Field(node, match[0], "%"))
        if waiting:
            raise Decline("its `%` format has fewer fields than values")
        return [*pieces, template[at:]]

    def arguments(self, pieces: Sequence[Piece]) -> tuple[list[str], bool]:
        """Source for each part of the message, and whether a space goes between each two."""
        runs = self._runs(pieces)
        spaced = _without_gaps(runs)
        parts = (
            self._shown(run) if isinstance(run, Field) else self._literal(run)
            for run in spaced or runs
        )
        return list(parts), spaced is not None

    def one_string(self, pieces: Sequence[Piece]) -> str | None:
        """The message as one string tensor, if it has number formats, which would be quoted."""
        runs = self._runs(pieces)
        fields = [run for run in runs if isinstance(run, Field)]
        plain = [field.node for field in fields if not field.spec]
        if len(plain) == len(fields) or not all(map(self._is_tensor, plain)):
            return None
        parts = []
        for run in runs:
            if not isinstance(run, Field):
                parts.append(self._literal(run, as_text=True))
            elif run.spec:
                parts.append(self._shown(run, as_text=True))
            else:
                whole = ", summarize=-1" * self.needs_all_elements([run])
                call = self.draft.tf("strings.format", run.node)
                parts.append(f'{call}("{{}}", [{self._shown(run)}]{whole})')
        if len(parts) < 3:
            return " + ".join(parts)
        return f"{self.draft.tf('strings.join', fields[0].node)}([{', '.join(parts)}])"

    def _is_tensor(self, node: ast.expr) -> bool:
        return self.promoted(node) or isinstance(_before_numpy(self.frame.value(node)), Tensor)

    def _runs(self, pieces: Sequence[Piece]) -> list[list[Piece] | Field]:
        """Each field that the graph must fill in, and each stretch of text between them."""
        runs: list[list[Piece] | Field] = []
        for in_graph, group in groupby(filter(None, pieces), self._is_in_graph):
            run = list(group)
            runs += [p for p in run if isinstance(p, Field)] if in_graph else [_joined(run)]
        return runs

    def needs_all_elements(self, pieces: Sequence[Piece]) -> bool:
        """`tf.print` elides all but six elements, which Python does only for large tensors."""
        fields = (p for p in pieces if isinstance(p, Field) and not p.spec)
        values = [_before_numpy(self.frame.value(field.node)) for field in fields]
        tensors = [tensor for value in values for tensor in tensors_in(value)]
        large = any((t.rank or 0) > 1 or t.batched for t in tensors)
        return not large and any(own_shape(self.frame, tensor) != () for tensor in tensors)

    def _is_text(self, node: ast.expr) -> bool:
        return getattr(self.frame.value(node), "kind", "") == "str"

    def _interpolated(self, part: ast.expr) -> list[Piece]:
        if not isinstance(part, ast.FormattedValue):
            return self.pieces(part)
        specs = getattr(part.format_spec, "values", [])
        if not all(isinstance(spec, ast.Constant) for spec in specs):
            raise Decline("a format in it is itself computed")
        conversion = chr(part.conversion) if part.conversion > 0 else ""
        return [Field(part.value, "".join(spec.value for spec in specs), conversion)]

    def _braces(self, template: str, call: ast.Call) -> Iterator[Piece]:
        given = {str(n): node for n, node in enumerate(call.args)}
        given |= {keyword.arg or "**": keyword.value for keyword in call.keywords}
        automatic = 0
        for text, name, spec, conversion in string.Formatter().parse(template):
            yield text
            if name is not None:
                node = given.get(name or str(automatic))
                automatic += not name
                if node is None or isinstance(node, ast.Starred) or "{" in (spec or ""):
                    raise Decline("its format is not one that ctlflow can take apart")
                yield Field(node, spec or "", conversion or "")

    def _is_in_graph(self, piece: Piece) -> bool:
        """Whether it may be a tensor. `tf.print` shows other values as `print` does."""
        if isinstance(piece, str) or piece.conversion == "%":
            return False
        value = self.frame.value(piece.node)
        if any(map(self.promoted, ast.walk(piece.node))) or any(tensors_in(value)):
            return True
        is_open = isinstance(value, Unknown) and not piece.spec and not piece.conversion
        return is_open or is_tensor_like(value)

    def _shown(self, field: Field, as_text: bool = False) -> str:
        draft, node = self.draft, field.node
        text, value = draft.text(node), _before_numpy(self.frame.value(node))
        if not field.spec:
            return text
        match = _SPEC.fullmatch(field.spec)
        if match is None:
            raise Decline(f"TensorFlow has nothing like the format `{field.spec}`")
        zero, width, precision, kind = match.groups()
        options = [f"width={width}"] * bool(width) + ['fill="0"'] * bool(zero)
        if kind == "d" and not is_surely_integer(value) and getattr(value, "kind", "") != "int":
            text = draft.cast(text, draft.tf("int64", node), node)
        elif kind != "d" and (kind or precision):
            if not is_surely_float(value):
                text = draft.cast(text, draft.tf("float64", node), node)
            elif kind == "%":
                text = draft.operand(node, PRODUCT + 1)
            text = f"100 * {text}" if kind == "%" else text
            style = {"e": ["scientific=True"], "g": ["shortest=True"], "": ["shortest=True"]}
            options = [f"precision={precision or 6}", *style.get(kind, []), *options]
        if options or as_text:
            text = f"{draft.tf('strings.as_string', node)}({', '.join([text, *options])})"
        return f'{text} + "%"' if kind == "%" else text

    def _literal(self, run: list[Piece], as_text: bool = False) -> str:
        """Text and Python values, as one string."""
        fields = [piece for piece in run if isinstance(piece, Field)]
        sources = [self.draft.text(field.node) for field in fields]
        if not as_text and fields and run == [Field(fields[0].node)]:
            return sources[0]
        if not fields:
            return _string("".join(map(str, run)))
        is_plain = not any(re.search(r"""["'\\#{}:!\n]""", source) for source in sources)
        template, arguments = "", []
        for piece in run:
            if isinstance(piece, str):
                template += piece.replace("{", "{{").replace("}", "}}")
                continue
            source = sources.pop(0)
            if piece.conversion == "%":
                source, piece = f"{piece.spec!r} % ({source},)", Field(piece.node)
                if re.fullmatch(r"'%[di]' .*", source) and self._is_int(piece.node):
                    source = self.draft.text(piece.node)
            arguments += [] if is_plain else [source]
            conversion = f"!{piece.conversion}" * bool(piece.conversion)
            template += f"{{{source * is_plain}{conversion}{f':{piece.spec}' * bool(piece.spec)}}}"
        if is_plain:
            return "f" + _string(template)
        return f"{_string(template)}.format({', '.join(arguments)})"

    def _is_int(self, node: ast.expr) -> bool:
        value = self.frame.value(node)
        return isinstance(value, Py) and value.kind == "int"


def _before_numpy(value: Value) -> Value:
    call = value.call
    return call.receiver if call and call.receiver and call.name == "Tensor.numpy" else value


def _string(text: str) -> str:
    return json.dumps(text, ensure_ascii=False) if text.isprintable() else repr(text)


def _joined(run: list[Piece]) -> list[Piece]:
    groups = groupby(run, lambda piece: isinstance(piece, str))
    return [p for is_text, g in groups for p in (["".join(map(str, g))] if is_text else g)]


def _without_gaps(runs: list[list[Piece] | Field]) -> list[list[Piece] | Field] | None:
    """The runs less the one space at each border, or None if some border has no space."""
    result: list[list[Piece] | Field] = []
    for position, run in enumerate(runs):
        if isinstance(run, Field):
            if position and isinstance(runs[position - 1], Field):
                return None
            result.append(run)
            continue
        after, before = position > 0, position < len(runs) - 1
        if run == [" "] and after and before:
            continue
        run = list(run)
        if after:
            if not isinstance(run[0], str) or not run[0].startswith(" "):
                return None
            run[0] = run[0][1:]
        if before:
            if not isinstance(run[-1], str) or not run[-1].endswith(" "):
                return None
            run[-1] = run[-1][:-1]
        result.append([piece for piece in run if piece])
    return result


def printer_of(frame: Frame, node: ast.AST) -> str | None:
    """Whether `node` calls "print", "tf.print" or a "log"."""
    if not isinstance(node, ast.Call):
        return None
    callee, call = frame.value(node.func), frame.value(node).call
    name = callee.name if isinstance(callee, External) else call.name if call else ""
    if name in ("print", "tf.print"):
        return name
    is_log = re.fullmatch(r".*(logging|logger|getLogger)\.(debug|info|warn(ing)?|error)", name)
    return "log" if is_log else None


def require_host_ops(draft: Draft, frame: Frame, what: str) -> None:
    """For ops that only have an effect: XLA has none of them, and a TF1 graph would skip them."""
    mode = frame.mode
    if mode.xla:
        raise Decline(f"XLA cannot run {what}")
    if mode.session or mode.v1_behavior:
        raise Decline(f"in a TF1 graph, {what} runs only if something depends on it")
    by_keras = any("traced by Keras" in claim for claim in mode.premises)
    if by_keras and frame.module.versions.keras != 2:
        draft.doubt(f"on a GPU, Keras 3 compiles with XLA by default, and XLA cannot run {what}")


def print_in_graph(message: Message, node: ast.Call) -> None:
    """Turn a call of `print`, of a logger or of `tf.print` into one that shows its tensors."""
    draft, frame = message.draft, message.frame
    printer = printer_of(frame, node)
    if printer != "tf.print":
        require_host_ops(draft, frame, "`tf.print`")
    if not isinstance(draft.syntax.parent(node), ast.Expr):
        raise Decline("the call is no statement of its own, and `tf.print` returns an op")
    options = {keyword.arg: keyword.value for keyword in node.keywords}
    separator = getattr(options.pop("sep", ast.Constant(" ")), "value", None)
    if not isinstance(separator, str) or None in options:
        raise Decline("its options are computed")
    if printer == "log":
        draft.doubt("`tf.print` writes to stderr, whatever the logger's level and handlers are")
        options = {}
    template = getattr(node.args[0], "value", None)
    if printer == "log" and node.args[1:]:
        if not isinstance(template, str):
            raise Decline("its format is put together elsewhere")
        pieces = message.percent(template, node.args[1:])
    else:
        pieces = [p for argument in node.args for p in (separator, *message.pieces(argument))][1:]
    stream = _stream(draft, frame, node, options.pop("file", None)) if printer == "print" else []
    kept = [f"{name}={draft.fix.text(v)}" for name, v in options.items() if name != "flush"]

    def text() -> str:
        if joined := message.one_string(pieces):
            return f"{draft.tf('print', node)}({', '.join([joined, *kept, *stream])})"
        arguments, spaced = message.arguments(pieces)
        whole = message.needs_all_elements(pieces) and "summarize" not in options
        arguments += ['sep=""'] * (not spaced) + kept + ["summarize=-1"] * whole + stream
        return f"{draft.tf('print', node)}({', '.join(arguments)})"

    draft.put(node, text)
    draft.declare("graph-print")


def _stream(draft: Draft, frame: Frame, node: ast.Call, file: ast.expr | None) -> list[str]:
    name = "sys.stdout" if file is None else getattr(frame.value(file), "name", None)
    if name not in ("sys.stdout", "sys.stderr"):
        raise Decline("`tf.print` cannot write to a Python file object")
    return [f"output_stream={draft.fix.spell(name, node)}"] if name == "sys.stdout" else []
