"""Integer weights and activations for a float TFLite graph, with ranges taken from real inputs and states.

TensorFlow's calibrator crashes the process on a loop. So it sees each loop's body, and the graph around the loops,
as models of their own, and the loops are turned here.
"""

from collections.abc import Iterable, Sequence
from copy import copy

import numpy as np
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter
from tensorflow.lite.python.convert import mlir_quantize
from tensorflow.lite.python.optimize.calibrator import Calibrator

from turn_models.progress import progress
from turn_models.runtime.quiet import native_silence
from turn_models.tflite import flatbuffer

# The operators that each form leaves in float. The second spares the gates and memories, where rounding adds up.
FORMS = {"int8": [], "int8_matrices": ["ADD", "SUB", "MUL", "LOGISTIC", "TANH", "SPLIT"]}


def quantize(
    content: bytes, examples: Iterable[dict[str, np.ndarray]], float_operators: list[str], per_channel: bool = True
) -> bytes:
    """Inputs, outputs and what a loop carries stay in float."""
    model = schema.ModelT.InitFromPackedBuf(content)
    main = model.subgraphs[0]
    names = {end.tensorIndex: end.name.decode() for end in model.signatureDefs[0].inputs}
    loops = [each for each in main.operators if isinstance(each.builtinOptions, schema.WhileOptionsT)]
    outside = copy(main)
    outside.operators = [each for each in main.operators if each not in loops]
    outside.inputs = [*main.inputs, *(tensor for loop in loops for tensor in loop.outputs)]
    outside.outputs = [*(tensor for loop in loops for tensor in loop.inputs), *main.outputs]
    with native_silence():
        around = _Piece(model, outside)
        tests = [_Piece(model, model.subgraphs[loop.builtinOptions.condSubgraphIndex]) for loop in loops]
        bodies = [_Piece(model, model.subgraphs[loop.builtinOptions.bodySubgraphIndex]) for loop in loops]

    for example in progress(examples, "Integer ranges"):
        given = [example[names[tensor]] for tensor in main.inputs]
        entering = iter(around.run(given))
        for loop, goes_on, body in zip(loops, tests, bodies, strict=True):
            carried = [next(entering) for _ in loop.inputs]
            while goes_on.run(carried)[0]:
                body.observe(carried)
                carried = body.run(carried)
            given += carried
        around.observe(given)
    for piece in (around, *bodies):
        piece.store_ranges()
    with native_silence():
        return mlir_quantize(flatbuffer.pack(model, None), not per_channel, denylisted_ops=float_operators)


class _Piece:
    """A graph with no loop in it, run by itself."""

    def __init__(self, model: schema.ModelT, graph: schema.SubGraphT) -> None:
        self._graph, content = graph, flatbuffer.alone(model, graph)
        self._interpreter = Interpreter(model_content=content, num_threads=1)
        self._interpreter.allocate_tensors()
        self._calibrator = Calibrator(content)._calibrator  # its wrapper wants all examples in one call
        self._calibrator.Prepare()

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Only the outputs that follow from the inputs given mean anything."""
        for tensor, value in zip(self._graph.inputs, inputs, strict=False):
            self._interpreter.set_tensor(tensor, value)
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(tensor) for tensor in self._graph.outputs]

    def observe(self, inputs: list[np.ndarray]) -> None:
        self._calibrator.FeedTensor(inputs)

    def store_ranges(self) -> None:
        [calibrated] = schema.ModelT.InitFromPackedBuf(self._calibrator.Calibrate()).subgraphs
        for tensor, seen in zip(self._graph.tensors, calibrated.tensors, strict=True):
            tensor.quantization = seen.quantization
