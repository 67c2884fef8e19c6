"""LiteRT, with as little as possible around each call."""

import threading

import numpy as np

from turn_models.runtime.quiet import native_silence

STEP = "serving_default"  # the first signature. In a model, any other is a speech encoder, named after what it gives
_LOADING = threading.Lock()  # two threads that hide standard error at once could lose it for good

Values = dict[str, np.ndarray]


class Graphs:
    """Runs the signatures of a TFLite file on one thread, on values with no batch axis."""

    def __init__(self, content: bytes) -> None:
        from ai_edge_litert.interpreter import Interpreter  # not every command that imports the runtime needs it

        with _LOADING, native_silence():
            self._interpreter = Interpreter(model_content=content, num_threads=1)
            runners = {
                key: self._interpreter.get_signature_runner(key) for key in self._interpreter.get_signature_list()
            }
            # LiteRT's own runner spends longer on its checks than a step takes, so only its lookups are used.
            self._native = self._interpreter._interpreter
            self._numbers = {key: runner._subgraph_index for key, runner in runners.items()}
            for number in self._numbers.values():
                self._native.AllocateTensors(number)
        self._running = threading.Lock()
        self.inputs = {key: runner.get_input_details() for key, runner in runners.items()}
        self.outputs = {key: runner.get_output_details() for key, runner in runners.items()}
        self._given, self._taken = (
            {key: [(name, each["index"]) for name, each in ends.items()] for key, ends in side.items()}
            for side in (self.inputs, self.outputs)
        )

    def run(self, key: str, inputs: Values) -> Values:
        native, graph = self._native, self._numbers[key]
        with self._running:
            for name, index in self._given[key]:
                native.tensor(native, index, graph)[0] = inputs[name]
            native.Invoke(graph)
            return {name: native.GetTensor(index, graph)[0] for name, index in self._taken[key]}
