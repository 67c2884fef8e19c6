"""Edits TFLite files: joins graphs that were converted apart, and adds the metadata.

The converter quantizes a whole graph or none of it. The front end and the calibration must stay in float, since
rounding the mel matrix alone moves probabilities by 0.1. So each is converted by itself and spliced on.
"""

from copy import copy

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from turn_models.runtime.model_file import CHECKSUM_NAME, METADATA_NAME, UNSIGNED, ModelInfo, checksum


def join(before: list[bytes], network: bytes, after: bytes | None = None) -> schema.ModelT:
    """One graph, in which an output feeds the next piece's input of the same name. Only `network` may have loops."""
    model = schema.ModelT.InitFromPackedBuf(network)
    graph, signature = model.subgraphs[0], model.signatureDefs[0]
    for piece in before:
        _splice(model, schema.ModelT.InitFromPackedBuf(piece), in_front=True)
    if after:
        _splice(model, schema.ModelT.InitFromPackedBuf(after), in_front=False)
    for ends in (signature.inputs, signature.outputs):
        ends.sort(key=lambda end: end.name)
    graph.inputs, graph.outputs = ([end.tensorIndex for end in ends] for ends in (signature.inputs, signature.outputs))
    _compact(model)
    _list_used_operators(model)
    for end in signature.inputs + signature.outputs:
        graph.tensors[end.tensorIndex].name = end.name
    return model


def add_signature(model: schema.ModelT, name: str, content: bytes) -> None:
    """Adds a file of one graph, to be run apart from the others."""
    piece = schema.ModelT.InitFromPackedBuf(content)
    [graph], [signature] = piece.subgraphs, piece.signatureDefs
    _append_parts(model, piece)
    signature.signatureKey, signature.subgraphIndex = name.encode(), len(model.subgraphs)
    model.subgraphs.append(graph)
    model.signatureDefs.append(signature)
    _list_used_operators(model)


def pack(model: schema.ModelT, info: ModelInfo | None) -> bytes:
    """The file's bytes. With `info`, they carry it and their own checksum."""
    for name, content in ({METADATA_NAME: info.to_bytes(), CHECKSUM_NAME: UNSIGNED} if info else {}).items():
        model.metadata = [*(model.metadata or []), schema.MetadataT(name=name, buffer=len(model.buffers))]
        model.buffers.append(schema.BufferT(data=np.frombuffer(content, np.uint8)))
    builder = _AligningBuilder(1 << 20)
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    unsigned = bytes(builder.Output())
    return unsigned.replace(UNSIGNED, checksum(unsigned))


def alone(model: schema.ModelT, graph: schema.SubGraphT) -> bytes:
    """A file of this one graph, whose tensors keep their numbers."""
    graph = copy(graph)
    graph.operators = [copy(operator) for operator in graph.operators]
    single = schema.ModelT(model.version, model.operatorCodes, [graph], buffers=model.buffers)
    _list_used_operators(single)
    return pack(single, None)


class _AligningBuilder(flatbuffers.Builder):
    def CreateNumpyVector(self, values: np.ndarray) -> int:
        # The schema asks for weights on 16-byte boundaries, which its generated Python does not honour.
        if values.dtype == np.uint8:
            self.Prep(16, values.nbytes)
        return super().CreateNumpyVector(values)


def _splice(model: schema.ModelT, piece: schema.ModelT, in_front: bool) -> None:
    graph, signature = model.subgraphs[0], model.signatureDefs[0]
    [added], [ends] = piece.subgraphs, piece.signatureDefs
    outer, inner, open_ends = (
        (ends.inputs, ends.outputs, signature.inputs) if in_front else (ends.outputs, ends.inputs, signature.outputs)
    )
    joints = {end.name: end.tensorIndex for end in open_ends}
    moved = {-1: -1} | {number: len(graph.tensors) + number for number in range(len(added.tensors))}
    moved |= {end.tensorIndex: joints[end.name] for end in inner}
    _append_parts(model, piece)
    for operator in added.operators:
        operator.inputs, operator.outputs = ([moved[n] for n in side] for side in (operator.inputs, operator.outputs))
    for end in outer:
        end.tensorIndex = moved[end.tensorIndex]
    open_ends[:] = [end for end in open_ends if end.name not in {joint.name for joint in inner}] + outer
    graph.tensors += added.tensors
    graph.operators = added.operators + graph.operators if in_front else graph.operators + added.operators


def _append_parts(model: schema.ModelT, piece: schema.ModelT) -> None:
    """Moves the piece's weights and operator codes into the model."""
    for tensor in piece.subgraphs[0].tensors:
        tensor.buffer += len(model.buffers)
    for operator in piece.subgraphs[0].operators:
        operator.opcodeIndex += len(model.operatorCodes)
    model.buffers += piece.buffers
    model.operatorCodes += piece.operatorCodes


def _compact(model: schema.ModelT) -> None:
    """Drops the tensors' long names, which can outweigh a small model, and shares equal constants."""
    buffers, numbers = [schema.BufferT()], {b"": 0}
    for user in [*(tensor for graph in model.subgraphs for tensor in graph.tensors), *(model.metadata or [])]:
        buffer = model.buffers[user.buffer]
        user.buffer = numbers.setdefault(b"" if buffer.data is None else bytes(buffer.data), len(buffers))
        if user.buffer == len(buffers):
            buffers.append(buffer)
        if isinstance(user, schema.TensorT):
            user.name = None
    model.buffers = buffers


def _list_used_operators(model: schema.ModelT) -> None:
    """An interpreter looks up every operator that a file lists, used or not."""
    codes: dict[tuple[int, int], schema.OperatorCodeT] = {}
    for operator in (operator for graph in model.subgraphs for operator in graph.operators):
        code = model.operatorCodes[operator.opcodeIndex]
        codes[code.builtinCode, code.version] = code
        operator.opcodeIndex = list(codes).index((code.builtinCode, code.version))
    model.operatorCodes = list(codes.values())
