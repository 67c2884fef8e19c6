"""A run's Keras model as `step(inputs, state) -> (p_end, state)` in built-in TFLite operators."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict

import keras
import numpy as np
import tensorflow as tf

from turn_models.corpus.intentions import INTENTIONS
from turn_models.exporting import stacks
from turn_models.runtime.inputs.declared import TIMES, WORDS
from turn_models.runtime.model_file import ModelInfo
from turn_models.tflite import flatbuffer, integer
from turn_models.tflite.converter import Tensors, to_tflite
from turn_models.training.calibration import Calibrator
from turn_models.training.run import Head, Run

Examples = Callable[[], Iterable[dict[str, np.ndarray]]]  # real inputs of the network, with a batch axis of one


def convert(run: Run, head: Head, quantization: str, examples: Examples) -> bytes:
    inputs, model = run.inputs_of(head), stacks.with_stacks(head.model, stacks.loop)
    timed = inputs.carries_state  # then its other inputs and its outputs have a time axis, of one step here
    shapes = {name: value.shape for name, value in inputs.values(inputs.blank, WORDS, TIMES).items()}
    front_ends = [each for each in run.front_ends if each.name in model.input]
    shapes |= {each.name: each.shape for each in front_ends}
    if timed:
        shapes["state"] = model.input["state"].shape[1:]

    def network(**given: tf.Tensor) -> Tensors:
        if not timed:
            return model(given, training=False)
        outputs = model(
            {name: each if name == "state" else each[:, None] for name, each in given.items()}, training=False
        )
        return {name.replace("state", "next_state"): each[:, 0] for name, each in outputs.items()}

    signature = {name: tf.TensorSpec((1, *shape), model.input[name].dtype) for name, shape in shapes.items()}
    with _unrolled(model, timed):
        middle = to_tflite(network, signature, quantization)
    if quantization in integer.FORMS:
        middle = integer.quantize(middle, examples(), integer.FORMS[quantization])
    # A front end whose output has its input's name runs apart, once for a pause. Any other is part of the step.
    pieces = {each.name: piece for each in front_ends if (piece := each.graph())}
    within = [piece for name, piece in pieces.items() if name not in inputs.names]
    widths = {name: each.shape[-1] for name, each in model.output.items() if name != "state"}
    info = ModelInfo(
        model=head.name,
        inputs=inputs,
        policy=head.tuning.policy,
        calibration=asdict(head.tuning.calibrator),
        quantization=quantization,
        intentions=INTENTIONS if "intention" in widths else (),
        synthetic=run.synthetic,
        timer_wait_s=head.tuning.timer_wait_s,
    )
    joined = flatbuffer.join(within, middle, back_end(widths, head.tuning.calibrator))
    for name in (name for name in inputs.names if name in pieces):
        flatbuffer.add_signature(joined, name, pieces[name])
    return flatbuffer.pack(joined, info)


def back_end(widths: dict[str, int], calibrator: Calibrator) -> bytes:
    """The network's logits, of these widths -> calibrated probabilities"""

    def probabilities(**logits: tf.Tensor) -> Tensors:
        intention = {"intention": tf.nn.softmax(logits["intention"])} if "intention" in logits else {}
        # The fused sigmoid is an approximation that is flat in its tails, where the wait still depends on the logit.
        # The converter would recognize and fuse 1 / (1 + exp(-x)), so both sides are doubled.
        return {"p_end": 2 / (2 + 2 * tf.exp(-calibrator.logits(logits)))} | intention

    return to_tflite(probabilities, {name: tf.TensorSpec((1, width)) for name, width in widths.items()})


@contextmanager
def _unrolled(model: keras.Model, wanted: bool) -> Iterator[None]:
    recurrent = [layer for layer in model.layers if isinstance(layer, keras.layers.RNN)]
    for layer in recurrent:
        layer.unroll, layer.use_cudnn = wanted, False
    try:
        yield
    finally:
        for layer in recurrent:
            layer.unroll, layer.use_cudnn = False, "auto"
