"""A TensorFlow function as a TFLite graph."""

import io
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout

import tensorflow as tf
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

from turn_models.runtime.quiet import native_silence

Tensors = dict[str, tf.Tensor]


def to_tflite(
    function: Callable[..., Tensors], signature: dict[str, tf.TensorSpec], quantization: str = "none"
) -> bytes:
    """Inputs and outputs keep their names and types. For an integer form it gives the float graph to start from."""
    named = {name: tf.TensorSpec(spec.shape, spec.dtype, name) for name, spec in signature.items()}
    with native_silence(), redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        traced = tf.function(function, autograph=False).get_concrete_function(**named)
        # Weights inside a loop stay variables unless they are frozen first, and variables are not quantized.
        frozen = convert_variables_to_constants_v2(traced, lower_control_flow=False)
        order = [tensor.name.partition(":")[0] for tensor in frozen.inputs]
        outputs = sorted(traced.structured_outputs)
        constant = tf.function(
            lambda **given: dict(zip(outputs, frozen(*(given[name] for name in order)), strict=True)), autograph=False
        )
        converter = tf.lite.TFLiteConverter.from_concrete_functions(
            [constant.get_concrete_function(**named)], tf.Module()
        )
        if quantization in ("dynamic", "float16"):
            converter.optimizations = [tf.lite.Optimize.DEFAULT]
        if quantization == "float16":
            converter.target_spec.supported_types = [tf.float16]
        return converter.convert()
