"""Reads the graphs in a SavedModel, a MetaGraphDef or a GraphDef, without TensorFlow."""

from __future__ import annotations

import os
import re
from functools import cache
from typing import Any, NamedTuple

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory, text_format
from google.protobuf.message import DecodeError

MAX_BYTES = 2**31 - 1
"""No protobuf can be larger."""

# The fields that are read, as tensorflow/core/{framework,protobuf}/*.proto number them. `*` marks a
# repeated field. A map is read as the repeated entries that it is stored as. All the rest, weights
# above all, is skipped.
SCHEMA: dict[str, dict[str, tuple[int, str]]] = {
    "SavedModel": {"meta_graphs": (2, "*MetaGraphDef")},
    "MetaGraphDef": {"graph_def": (2, "GraphDef"), "signature_def": (5, "*SignatureDefEntry")},
    "SignatureDefEntry": {"key": (1, "string"), "value": (2, "SignatureDef")},
    "SignatureDef": {"outputs": (2, "*OutputsEntry")},
    "OutputsEntry": {"key": (1, "string"), "value": (2, "TensorInfo")},
    "TensorInfo": {"name": (1, "string")},
    "GraphDef": {"node": (1, "*NodeDef"), "library": (2, "FunctionDefLibrary")},
    "FunctionDefLibrary": {"function": (1, "*FunctionDef")},
    "FunctionDef": {
        "signature": (1, "OpDef"),
        "node_def": (3, "*NodeDef"),
        "ret": (4, "*RetEntry"),
    },
    "RetEntry": {"key": (1, "string"), "value": (2, "string")},
    "OpDef": {"name": (1, "string"), "input_arg": (2, "*ArgDef"), "output_arg": (3, "*ArgDef")},
    "ArgDef": {"name": (1, "string")},
    "NodeDef": {
        "name": (1, "string"),
        "op": (2, "string"),
        "input": (3, "*string"),
        "attr": (5, "*AttrEntry"),
    },
    "AttrEntry": {"key": (1, "string"), "value": (2, "AttrValue")},
    "AttrValue": {
        "list": (1, "ListValue"),
        "s": (2, "bytes"),
        "b": (5, "bool"),
        "func": (10, "NameAttrList"),
    },
    "ListValue": {"func": (9, "*NameAttrList")},
    "NameAttrList": {"name": (1, "string")},
}

_OP_NAME = re.compile(r"[A-Za-z_][\w>]*")
_FIRST_TEXT_FIELD = re.compile(rb"(?:\xef\xbb\xbf)?(?:\s|#[^\n]*\n)*([a-z_]+)\s*[:{<]")
_TEXT_KINDS = {
    b"saved_model_schema_version": "SavedModel",
    b"meta_graphs": "SavedModel",
    b"meta_info_def": "MetaGraphDef",
    b"graph_def": "MetaGraphDef",
}
_EXPORT = "export the model with `model.export(FOLDER)` and name that folder"
_OTHER_FORMATS = {
    rb"PK\x03\x04": f"this is a zip archive; unpack it, or if it is a .keras file, {_EXPORT}",
    rb"\x89HDF": f"an HDF5 file holds no graph; {_EXPORT}",
    rb"(?s)....TFL3": "this is a TFLite model; name the SavedModel that it was converted from",
    rb"version https://git-lfs": "this is a Git LFS pointer; fetch the model with `git lfs pull`",
}


class GraphError(Exception):
    """A path holds no graph. The message is one line: the cause and the remedy."""


class Model(NamedTuple):
    format: str
    graphs: list[Graph]


class Graph(NamedTuple):
    definition: Any
    """A GraphDef."""
    signatures: dict[str, str]
    """For each node that gives an output of a signature, the signature's name."""


def read_model(path: str) -> Model:
    data = _read(path)
    for pattern, message in _OTHER_FORMATS.items():
        if re.match(pattern, data):
            raise GraphError(message)
    forms = [(kind, False) for kind in ("GraphDef", "SavedModel", "MetaGraphDef")]
    # `tf.io.write_graph` writes text unless told not to, whatever the file is called.
    if first_field := _FIRST_TEXT_FIELD.match(data):
        forms.append((_TEXT_KINDS.get(first_field[1], "GraphDef"), True))
    for kind, is_text in forms:
        message = _message_class(kind)()
        try:
            if is_text:
                text_format.Parse(data.decode("utf-8-sig"), message, allow_unknown_field=True)
            else:
                message.ParseFromString(data)
        except (DecodeError, text_format.ParseError, UnicodeError, RecursionError):
            continue
        # Protobufs do not say what they are, and one kind often parses as another.
        graphs = _graphs_in(kind, message)
        if graphs and all(_looks_real(graph.definition) for graph in graphs):
            return Model(kind, graphs)
    raise GraphError(
        "this is no TensorFlow graph, or it is cut short;"
        " name a SavedModel folder or a GraphDef (.pb, .pbtxt)"
    )


def _read(path: str) -> bytes:
    if os.path.isdir(path):
        inside = (os.path.join(path, f"saved_model.{suffix}") for suffix in ("pb", "pbtxt"))
        path = next(filter(os.path.exists, inside), "")
        if not path:
            raise GraphError("the folder has no saved_model.pb; name the one that has, or a file")
    try:
        with open(path, "rb") as file:
            size = os.fstat(file.fileno()).st_size
            if size > MAX_BYTES:
                raise GraphError("the file is over 2 GB, which no graph is; name the graph itself")
            return file.read(size)
    except OSError as error:
        raise GraphError(f"{error.strerror}; check the path and its permissions") from error


def _graphs_in(kind: str, message: Any) -> list[Graph]:
    if kind == "GraphDef":
        return [Graph(message, {})]
    return [
        Graph(
            meta_graph.graph_def,
            {
                output.value.name.partition(":")[0]: signature.key
                for signature in meta_graph.signature_def
                for output in signature.value.outputs
            },
        )
        for meta_graph in (message.meta_graphs if kind == "SavedModel" else [message])
    ]


def _looks_real(graph: Any) -> bool:
    return bool(graph.node) and all(n.name and _OP_NAME.fullmatch(n.op) for n in graph.node[:100])


@cache
def _message_class(name: str) -> Any:
    return message_factory.GetMessageClass(_pool().FindMessageTypeByName(name))


@cache
def _pool() -> Any:
    Field = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="graph.proto", syntax="proto3")
    for name, fields in SCHEMA.items():
        message = file.message_type.add(name=name)
        for field_name, (number, spelled) in fields.items():
            kind = spelled.removeprefix("*")
            label = Field.LABEL_OPTIONAL if kind == spelled else Field.LABEL_REPEATED
            field = message.field.add(name=field_name, number=number, label=label)
            if kind in SCHEMA:
                field.type, field.type_name = Field.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(Field, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return pool
