"""`tf.data`. Its transformations always trace their functions, with AutoGraph."""

from __future__ import annotations

from ..model import calls
from ..model.events import Call
from ..model.merging import MAX_NESTING, dtype_of
from ..model.modes import Mode
from ..model.parameters import is_looped_over
from ..model.values import (
    UNSURE,
    Dataset,
    Dict,
    Items,
    Tensor,
    Unknown,
    Value,
    constant,
    integer,
    underlying_function,
)
from . import python, shapes, tensors, tracing
from .dispatch import models

_TRACING = ("map", "filter", "flat_map", "interleave", "take_while", "reduce", "scan")
_KEEP_ELEMENTS = ("shuffle", "repeat", "take", "skip", "cache", "prefetch", "shard", "with_options")
_OTHER_DATASETS = (
    "from datasets ",
    "import datasets",
    "load_dataset(",
    "import ray",
    "import grain",
)
_BATCHING = ("batch", "padded_batch")
_ONLY_ON_DATASETS = ("prefetch", "padded_batch", "unbatch", "flat_map", "with_options", "batch")


@models(
    *("tf.data.Dataset.*", "tf.data.TFRecordDataset", "tf.data.TextLineDataset"),
    *("tf.data.FixedLengthRecordDataset", "tf.data.experimental.make_csv_dataset"),
    *("keras.utils.image_dataset_from_directory", "keras.utils.text_dataset_from_directory"),
    *("keras.utils.timeseries_dataset_from_array", "keras.utils.audio_dataset_from_directory"),
)
def _source(call: Call) -> Value:
    if call.name == "tf.data.Dataset.range":
        return Dataset(Tensor("int64", (), False))
    if call.name.startswith("keras") and "subset" in call.kwargs:
        return Unknown()  # It may be a pair of datasets.
    if call.name.endswith("from_tensor_slices"):
        return Dataset(_sliced(call.arg(0, "tensors") or Unknown()))
    return Dataset(Unknown())


def _sliced(value: Value, depth: int = MAX_NESTING) -> Value:
    if isinstance(value, Items) and value.kind == "tuple" and value.items and depth:
        return Items(
            "tuple", [_sliced(v, depth - 1) for v in value.items], None, fields=value.fields
        )
    if isinstance(value, Dict) and value.complete and depth:
        return Dict({key: _sliced(v, depth - 1) for key, v in value.slots.items()}, None)
    shape = shapes.shape_of(value)
    element = Tensor(dtype_of(value), shape[1:] if shape else None, False)
    element.nest = not shape and (not isinstance(value, Tensor) or value.nest)
    element.op, element.inputs = "element", (value,)
    return element


def _batched(value: Value, size: int | None, depth: int = MAX_NESTING) -> Value:
    if isinstance(value, Items) and value.items and depth:
        items = [_batched(item, size, depth - 1) for item in value.items]
        return Items(value.kind, items, None, fields=value.fields)
    if isinstance(value, Dict) and depth:
        return Dict(
            {k: _batched(v, size, depth - 1) for k, v in value.slots.items()}, None, value.complete
        )
    known = isinstance(value, Tensor)
    batch = Tensor(dtype_of(value), shapes.with_axis(shapes.shape_of(value), 0, size), False)
    batch.nest = not known or value.nest
    batch.batched, batch.open_batch = size != 1, size is None
    batch.op, batch.inputs = "batch", (value,)
    return batch


@models(*(f"Dataset.{name}" for name in _KEEP_ELEMENTS))
def _same_elements(call: Call) -> Value:
    return Dataset(_elements(call))


def _elements(call: Call) -> Value:
    return call.receiver.element if isinstance(call.receiver, Dataset) else Unknown()


@models(*(f"Dataset.{name}" for name in _BATCHING))
def _batch(call: Call) -> Value:
    drops = call.arg(1 if call.name == "Dataset.batch" else 3, "drop_remainder")
    is_open = drops is None or constant(drops) is False
    size = integer(call.arg(0, "batch_size"))
    return Dataset(_batched(_elements(call), None if is_open and size != 1 else size or UNSURE))


@models(*(f"Dataset.{name}" for name in ("unbatch", "enumerate", "apply", "window", "concatenate")))
def _other_elements(call: Call) -> Value:
    return Dataset(Unknown())


@models(*(f"Dataset.{name}" for name in _TRACING))
def _transform(call: Call) -> Value:
    frame, method = call.frame, call.name.rpartition(".")[2]
    folds = method in ("reduce", "scan")
    function = call.arg(int(folds), "map_func", "predicate", "reduce_func", "scan_func")
    if function is None:
        return Unknown()
    returned = _trace(call, function, None if folds else _elements(call))
    if method == "reduce":
        return tensors.any_tensors(frame, call.node, "reduce")
    if method in ("filter", "take_while"):
        return Dataset(_elements(call))
    keeps = method == "map" and isinstance(returned, (Tensor, Items, Dict))
    return Dataset(returned if keeps and getattr(returned, "kind", "") != "list" else Unknown())


@models(
    *(
        f"{owner}.{method}"
        for owner in ("Dataset", "?", "tf.data.experimental")
        for method in ("group_by_window", "bucket_by_sequence_length")
    )
)
def _group(call: Call) -> Value:
    if function := call.arg(0, "key_func", "element_length_func"):
        # TensorFlow's own wrapper keeps AutoGraph from it.
        _trace(call, function, _elements(call), autograph=False)
    return Dataset(Unknown()) if call.receiver else Unknown()


def _trace(call: Call, function: Value, element: Value | None, autograph: bool = True) -> Value:
    frame, method = call.frame, call.name.rpartition(".")[2]
    mode = Mode(
        traced=True, autograph=autograph, v1_behavior=call.mode.v1_behavior, differentiated=False
    )
    region = tracing.trace_region(frame, call, f"`Dataset.{method}` traces its function")
    with frame.within(region, mode):
        return calls.invoke(function, call.passing(_arguments(call, function, element)))


def _arguments(call: Call, function: Value, element: Value | None) -> list[Value]:
    frame = call.frame
    is_tuple = isinstance(element, Items) and element.kind == "tuple" and not element.fields
    parts = element.parts() if element and is_tuple else [element]
    promised = list(tracing.promised_arguments(frame, function))
    called, parameters = tracing.open_parameters(frame.run, function)
    if called and len(promised) == 1 and isinstance(promised[0], Tensor):
        # A sole argument is a tensor or a dict, as tuples are spread over several.
        promised[0].nest &= not is_looped_over(called, parameters[0])
    if element is None or len(parts) != len(promised):
        for value in promised:
            _describe_like(value, element)
        return promised
    return [
        _describe_like(fallback, part)
        if _is_vague(part)
        else tensors.as_argument(frame, call.node, part)
        for part, fallback in zip(parts, promised, strict=True)
        if part is not None
    ]


def _is_vague(value: Value | None) -> bool:
    return isinstance(value, Unknown) or (isinstance(value, Tensor) and value.nest)


def _describe_like(value: Value, element: Value | None) -> Value:
    if isinstance(value, Tensor) and isinstance(element, Tensor):
        value.batched, value.open_batch = element.batched, element.open_batch
    return value


@models("?.map", "?.filter", "?.interleave")
def _transform_unknown(call: Call) -> Value:
    """`map` may belong to anything, so it needs further evidence, here or in a later call."""
    has_keyword = call.kwargs.keys() & {"num_parallel_calls", "map_func", "cycle_length"}
    return _transform(call) if has_keyword or _is_named_dataset(call) else python.unknown(call)


def _is_named_dataset(call: Call) -> bool:
    """Whether something called a dataset is given a function of TensorFlow ops."""
    name = getattr(call.receiver_node, "id", None) or getattr(call.receiver_node, "attr", "")
    function = underlying_function(call.arg(0))
    if name.rpartition("_")[2] not in ("dataset", "ds") or function is None or call.kwargs:
        return False
    module = call.frame.module
    uses_ops = function.module.mentions(function.syntax, ("tf.",)) or module.mentions(
        None, ("tf.data.",)
    )
    return uses_ops and not module.mentions(None, _OTHER_DATASETS)


@models(*(f"?.{name}" for name in _ONLY_ON_DATASETS))
def _reveal_dataset(call: Call) -> Value:
    if not isinstance(call.receiver, Unknown) or not call.frame.module.mentions(
        None, ("tensorflow",)
    ):
        return python.unknown(call)
    earlier = []
    step = call.receiver.call
    while step is not None and step.name[2:] in (*_TRACING, *_KEEP_ELEMENTS) and step.receiver:
        earlier.append(step)
        step = step.receiver.call
    for step in reversed(earlier):
        if step.name[2:] in ("map", "filter") and len(step.args) == 1 and not step.kwargs:
            with step.frame.within(step.region, step.mode):
                _transform(step)
    call.name = f"Dataset{call.name[1:]}"
    return (
        _batch(call)
        if call.name.endswith("batch") and "unbatch" not in call.name
        else Dataset(Unknown())
    )
