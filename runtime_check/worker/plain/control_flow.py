"""TensorFlow's control flow as ordinary Python, which is how the reference reads it."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Collection
from typing import Any

import tensorflow as tf
from tensorflow.python.data.ops.dataset_ops import DatasetV1, DatasetV2
from tensorflow.python.ops import tensor_array_ops

from ..execution.patching import substitute, v1, wrap
from ..execution.tensors import ELEMENTS_SEEN
from . import tf1
from .loops import Loops
from .probes import Probes, TooLong

ELEMENTS_MAPPED = 4 * ELEMENTS_SEEN


def install(probes: Probes, loops: Loops, readings: Collection[str]) -> None:
    tf.config.run_functions_eagerly(True)
    for name in "disable_eager_execution", "disable_resource_variables", "disable_tensor_equality":
        substitute(v1, name, lambda: None)
    substitute(v1, "disable_v2_behavior", v1.disable_v2_tensorshape)

    wrap(tf, "while_loop", functools.partial(_while_loop, loops))
    wrap(v1, "while_loop", functools.partial(_while_loop, loops))
    for api in tf, v1:
        wrap(api, "map_fn", functools.partial(_map_fn, probes))
        for name in "scan", "foldl", "foldr":
            wrap(api, name, _without_gradient_if_asked)
    substitute(tf, "vectorized_map", lambda fn, elems, *_, **__: _mapped(probes, fn, elems))
    for dataset in DatasetV1, DatasetV2:
        wrap(dataset, "map", _dataset_map)
        wrap(dataset, "filter", _dataset_filter)

    def keep_what_is_read(original: Any, array: Any, *arguments: Any, **keywords: Any) -> None:
        # Eagerly, an element that was read stacks as zeros. In a graph it does not.
        original(array, *arguments, **keywords)
        array._clear_after_read = False
        array._dynamic_size = array._dynamic_size or "lenient-array" in readings

    wrap(tensor_array_ops._EagerTensorArray, "__init__", keep_what_is_read)
    tf1.install(readings)


_signature = functools.cache(inspect.signature)


def _given(original: Any, arguments: Any, keywords: Any) -> dict[str, Any]:
    bound = _signature(original).bind(*arguments, **keywords)
    bound.apply_defaults()
    return bound.arguments


def _stopped(result: Any, given: dict[str, Any]) -> Any:
    """Eager TensorFlow ignores `back_prop=False`. A graph does not."""
    if given.get("back_prop", True):
        return result
    return tf.nest.map_structure(
        lambda value: tf.stop_gradient(value) if isinstance(value, tf.Tensor) else value, result
    )


def _without_gradient_if_asked(original: Any, /, *arguments: Any, **keywords: Any) -> Any:
    return _stopped(original(*arguments, **keywords), _given(original, arguments, keywords))


def _while_loop(loops: Loops, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
    if not tf.executing_eagerly():
        return original(*arguments, **keywords)
    given = _given(original, arguments, keywords)
    result = loops.run(
        given["cond"],
        given["body"],
        given["loop_vars"],
        given["maximum_iterations"],
        unwraps=not given.get("return_same_structure", True),
    )
    return _stopped(result, given)


def _map_fn(probes: Probes, original: Any, /, *arguments: Any, **keywords: Any) -> Any:
    given = _given(original, arguments, keywords)
    signature = given["fn_output_signature"] or given["dtype"]
    parts = tf.nest.flatten([given["elems"], signature])
    composite = (tf.RaggedTensor, tf.SparseTensor, tf.RaggedTensorSpec, tf.SparseTensorSpec)
    ordinary = tf.executing_eagerly() and not any(isinstance(part, composite) for part in parts)
    if not ordinary or len(parts[0]) == 0:
        return original(*arguments, **keywords)
    return _stopped(_mapped(probes, given["fn"], given["elems"]), given)


def _mapped(probes: Probes, function: Callable[[Any], Any], elements: Any) -> Any:
    elements = tf.nest.map_structure(tf.convert_to_tensor, elements)
    results = []
    for index in range(len(tf.nest.flatten(elements)[0])):
        probes.count_pass()
        results.append(function(tf.nest.map_structure(lambda e, i=index: e[i], elements)))
    return tf.nest.map_structure(lambda *each: tf.stack(each), *results)


def _elements(dataset: Any) -> list[Any]:
    """Enough of a dataset to judge it by. One that is long but finite might be used whole."""
    elements = list(dataset.take(ELEMENTS_MAPPED + 1))
    if len(elements) > ELEMENTS_MAPPED and dataset.cardinality() != tf.data.INFINITE_CARDINALITY:
        raise TooLong
    return elements


def _applied(function: Callable[..., Any], element: Any) -> Any:
    result = function(*element) if type(element) is tuple else function(element)
    return tuple(result) if isinstance(result, list) else result


def _dataset_of(elements: list[Any], source: Any) -> Any:
    pieces: list[Any] = [tf.data.Dataset.from_tensors(element) for element in elements]
    return functools.reduce(DatasetV2.concatenate, pieces) if pieces else source.take(0)


def _dataset_map(_: Any, dataset: Any, map_func: Any, *__: Any, **___: Any) -> Any:
    return _dataset_of([_applied(map_func, element) for element in _elements(dataset)], dataset)


def _dataset_filter(_: Any, dataset: Any, predicate: Any, *__: Any, **___: Any) -> Any:
    return _dataset_of([e for e in _elements(dataset) if _applied(predicate, e)], dataset)
