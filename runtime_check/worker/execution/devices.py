"""Setting up a device, and learning where ops really ran."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable
from typing import Any

import tensorflow as tf
from tensorflow.python.eager import context
from tensorflow.python.framework import kernels

_PLUMBING = re.compile(
    r"_(Device|Host)?(Arg|Retval|Send|Recv)|_EagerConst|Const|Identity|NoOp|Placeholder|Assert"
    r"|(Stateful)?PartitionedCall|Switch|Merge|Enter|Exit|NextIteration|LoopCond"
)


def visible_gpus() -> list[str]:
    return [f"GPU:{index}" for index in range(len(tf.config.list_physical_devices("GPU")))]


def configure(device: str) -> None:
    """Before the first op. A side on the CPU sees no GPU, so that nothing strays onto one."""
    if device.startswith("GPU"):
        for gpu in tf.config.list_physical_devices("GPU"):
            tf.config.experimental.set_memory_growth(gpu, True)
        tf.config.experimental.enable_tensor_float_32_execution(False)
    else:
        tf.config.set_visible_devices([], "GPU")
    if device == "CPU:1":
        cpu = tf.config.list_physical_devices("CPU")[0]
        tf.config.set_logical_device_configuration(
            cpu, [tf.config.LogicalDeviceConfiguration()] * 2
        )
    tf.config.threading.set_intra_op_parallelism_threads(1)


def placed_nodes(run: Callable[[], Any]) -> list[Any]:
    """The nodes of the graphs that `run` executes. An output's `.device` would hide the others."""
    eager: Any = context.context()
    eager.clear_kernel_cache()  # A graph is reported only as its kernel is made.
    context.enable_run_metadata()
    try:
        run()
        functions = context.export_run_metadata().function_graphs  # type: ignore
    finally:
        context.disable_run_metadata()
    return [node for f in functions for graph in f.partition_graphs for node in graph.node]


def placement(nodes: Iterable[Any], device: str) -> tuple[int, list[str]]:
    """How many ops ran on `device`, and which ran elsewhere."""
    counted = [node for node in nodes if _computes(node)]
    elsewhere = [node.op for node in counted if not node.device.endswith(f"device:{device}")]
    return len(counted) - len(elsewhere), sorted(set(elsewhere))


def _computes(node: Any) -> bool:
    # TensorFlow keeps int32 in host memory on purpose, so that is no fall-back.
    is_int32 = "T" in node.attr and node.attr["T"].type == tf.int32.as_datatype_enum
    return not (_PLUMBING.fullmatch(node.op) or is_int32)


def without_gpu_kernel(graph: Any) -> list[str]:
    """The graph's ops that only a CPU can run. Only a GPU build lists GPU kernels."""
    if not tf.test.is_built_with_gpu_support():
        return []
    definition = graph.as_graph_def()
    nodes = [*definition.node, *(n for f in definition.library.function for n in f.node_def)]
    found = []
    for op in sorted({node.op for node in nodes if _computes(node)}):
        registered = {k.device_type for k in kernels.get_registered_kernels_for_op(op).kernel}
        if registered == {"CPU"}:
            found.append(op)
    return found
