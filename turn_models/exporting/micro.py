"""An acoustic run for TFLite Micro: a graph that takes one 10 ms frame, and the C files that go with it.

Micro holds a whole graph's tensors in its arena, so the caller turns the loop over the window's frames.
"""

import importlib.util
import logging
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema
from ai_edge_litert.interpreter import Interpreter, OpResolverType

from turn_models.exporting import stacks
from turn_models.exporting.convert import back_end
from turn_models.exporting.templating import render
from turn_models.exporting.verify import Quality, Stored, thinned
from turn_models.features.frames import FrameSpec
from turn_models.features.front_end import BANDS, FRAMES_PER_S, log_mel, samples_for
from turn_models.progress import progress
from turn_models.runtime.errors import InputError
from turn_models.runtime.policy import Scores, WaitPolicy, sigmoid
from turn_models.runtime.quiet import native_silence
from turn_models.tflite import flatbuffer, integer
from turn_models.tflite.converter import to_tflite
from turn_models.training.run import Head, Run

WAIT_LOGITS = np.linspace(-16, 16, 513)
_OPERATORS = {number: name for name, number in vars(schema.BuiltinOperator).items() if name.isupper()}
# The state is taken apart and put together in float, or the outputs would share a range with the far larger memories.
_PACKING = ("STRIDED_SLICE", "CONCATENATION")
_KB = 1024
_log = logging.getLogger(__name__)

Step = Callable[[np.ndarray, np.ndarray], Sequence[np.ndarray]]  # samples, state -> next_state, p_end


@dataclass(frozen=True)
class MicroModel:
    path: Path
    content: bytes
    quantization: str
    quality: Quality
    arena_bytes: int
    ran_in_micro: bool  # if not, LiteRT checked it, and the arena's size is an estimate

    def __str__(self) -> str:
        arena = f"an arena of {self.arena_bytes // _KB} KB"
        where = (
            f"run by TFLite Micro in {arena}"
            if self.ran_in_micro
            else f"run by LiteRT, with {arena} at a guess (`pip install tflite-micro` to measure it)"
        )
        return f"{self.path}: {len(self.content) / 1000:.0f} KB, {self.quantization}, {where};\n  {self.quality}."


def convert(run: Run, stored: Stored) -> MicroModel:
    head, rate = run.heads[0], run.inputs.sample_rate
    width = stacks.state_width(head.model)
    exact = _network(head, width)
    front, back = FrameSpec("log_mel", rate, 1).graph(), back_end({"end": 1}, head.tuning.calibrator)
    in_micro = _has_micro()
    for form, float_operators in integer.FORMS.items():
        _log.info("Converting for TFLite Micro (%s).", form)
        # Many vendors' copies of Micro predate a scale for each channel of a matrix, which also costs flash and arena.
        examples = _examples(exact, thinned(stored)["samples"], rate, width)
        network = integer.quantize(exact, examples, [*float_operators, *_PACKING], per_channel=False)
        content = flatbuffer.pack(flatbuffer.join([front], network, back), None)
        arena_bytes = _measure_arena(content) if in_micro else estimate_arena(content)
        step = _in_micro(content, arena_bytes) if in_micro else _in_litert(content)
        p_end = [_score(step, window, rate, width) for window in progress(stored["samples"], "Checking")]
        quality = Quality.of(np.array(p_end), stored, head.name)
        if quality.kept:
            return MicroModel(run.folder / "micro" / "turn_model.tflite", content, form, quality, arena_bytes, in_micro)
        _log.warning("As %s it loses quality: %s.", form, quality)
    raise InputError("No file was written, as the model loses quality in integers. Train it with another --seed.")


def contents(run: Run, model: MicroModel) -> dict[str, bytes]:
    """The files of the folder, by name."""
    rate, head = run.inputs.sample_rate, run.heads[0]
    codes = schema.ModelT.InitFromPackedBuf(model.content).operatorCodes
    values = {
        "model": model,
        "inputs": run.inputs,
        "synthetic": run.synthetic,
        "target_cut_in": run.settings.target_cut_in,
        "step_samples": samples_for(1, rate),
        "hop_samples": rate // FRAMES_PER_S,
        "state_width": stacks.state_width(head.model),
        "operators": sorted({_OPERATORS[code.builtinCode].title().replace("_", "") for code in codes}),
        "logits": WAIT_LOGITS,
        "waits_ms": wait_table_ms(head.tuning.policy),
    }
    return {model.path.name: model.content} | render("micro", values)


def wait_table_ms(policy: WaitPolicy) -> list[int]:
    """At each of `WAIT_LOGITS`."""
    return [round(1000 * wait_s) for wait_s in policy.waits(Scores.constant(sigmoid(WAIT_LOGITS)))]


def estimate_arena(content: bytes) -> int:
    """Generous: room for every computed tensor at once, and for each operator's own records."""
    [graph] = schema.ModelT.InitFromPackedBuf(content).subgraphs
    values = sum(math.prod(graph.tensors[tensor].shape) for each in graph.operators for tensor in each.outputs)
    return _KB * math.ceil((2 * values + 256 * len(graph.operators)) / _KB)


def _network(head: Head, width: int) -> bytes:
    """frames, state -> end, next_state"""

    def network(frames: tf.Tensor, state: tf.Tensor) -> dict[str, tf.Tensor]:
        following = []

        def once(cells: stacks.Cells, given: Sequence[tf.Tensor]) -> tf.Tensor:
            edges = np.cumsum([0, *stacks.widths(cells)])
            states = [state[:, start:stop] for start, stop in pairwise(edges)]
            following.extend(stacks.step(cells, tf.reshape(given[0], (1, BANDS)), states))
            return following[-2]

        # `call` skips the check that the input is a whole window.
        end = stacks.with_stacks(head.model, once).call({"frames": frames})["end"]
        return {"end": end, "next_state": tf.concat(following, 1)}

    signature = {"frames": tf.TensorSpec((1, 1, BANDS)), "state": tf.TensorSpec((1, width))}
    return to_tflite(network, signature)


def _examples(exact: bytes, windows: np.ndarray, rate: int, width: int) -> Iterator[Stored]:
    step = _in_litert(exact, outputs=("next_state",))
    for window in log_mel(tf.constant(windows), rate).numpy():
        state = np.zeros((1, width), np.float32)
        for frame in window[:, None, None]:
            yield {"frames": frame, "state": state}
            [state] = step(frame, state)


def _score(step: Step, window: np.ndarray, rate: int, width: int) -> np.ndarray:
    state = np.zeros((1, width), np.float32)
    for samples in np.lib.stride_tricks.sliding_window_view(window, samples_for(1, rate))[:: rate // FRAMES_PER_S]:
        state, p_end = step(samples[None], state)
    return p_end[0]


def _in_litert(content: bytes, outputs: Sequence[str] = ("next_state", "p_end")) -> Step:
    # Micro's kernels are the reference ones.
    interpreter = Interpreter(model_content=content, experimental_op_resolver_type=OpResolverType.BUILTIN_REF)
    runner = interpreter.get_signature_runner()
    [sound] = set(runner.get_input_details()) - {"state"}

    def step(values: np.ndarray, state: np.ndarray) -> list[np.ndarray]:
        result = runner(**{sound: values}, state=state)
        return [result[name] for name in outputs]

    return step


def _has_micro() -> bool:
    return importlib.util.find_spec("tflite_micro") is not None


def _in_micro(content: bytes, arena_bytes: int) -> Step:
    from tflite_micro.python.tflite_micro.runtime import Interpreter as MicroInterpreter

    with native_silence():
        interpreter = MicroInterpreter.from_bytes(content, arena_size=arena_bytes)

    def step(samples: np.ndarray, state: np.ndarray) -> list[np.ndarray]:
        interpreter.set_input(samples, 0)
        interpreter.set_input(state, 1)
        interpreter.invoke()
        return [interpreter.get_output(0), interpreter.get_output(1)]

    return step


def _measure_arena(content: bytes) -> int:
    """The fewest whole KB. The search goes down, since Micro can crash in an arena that is far too small."""
    arena_bytes = 2 * estimate_arena(content)
    _in_micro(content, arena_bytes)
    try:
        while True:
            _in_micro(content, arena_bytes - _KB)
            arena_bytes -= _KB
    except RuntimeError:
        return arena_bytes
