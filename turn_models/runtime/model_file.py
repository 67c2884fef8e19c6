"""An exported model: `step(inputs, state) -> (p_end, state)`, and the metadata that travels with it."""

import hashlib
import json
import struct
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from flatbuffers import number_types
from flatbuffers.table import Table

from turn_models.runtime.errors import InputError
from turn_models.runtime.graphs import STEP, Graphs, Values
from turn_models.runtime.inputs.spec import InputSpec
from turn_models.runtime.policy import WaitPolicy

FORMAT_VERSION = 2
METADATA_NAME = "turn_models"
CHECKSUM_NAME = "turn_models_sha256"
UNSIGNED = b"unsigned" * 8
MAX_BYTES = 256 << 20


@dataclass(frozen=True)
class ModelInfo:
    model: str
    inputs: InputSpec
    policy: WaitPolicy
    calibration: dict[str, Any]  # already applied inside the graph
    quantization: str
    intentions: tuple[str, ...] = ()  # the classes of the `intention` output, if there is one
    synthetic: bool = False  # trained on synthetic speech
    timer_wait_s: float | None = None  # the fixed wait that meets the same cut-in target

    def to_bytes(self) -> bytes:
        fields = {"format_version": FORMAT_VERSION, **asdict(self)}
        return json.dumps(fields, ensure_ascii=False, separators=(",", ":")).encode()

    @classmethod
    def from_json(cls, fields: dict[str, Any]) -> "ModelInfo":
        inputs, policy = InputSpec.from_json(fields["inputs"]), WaitPolicy.from_json(fields["policy"])
        plain = {name: fields[name] for name in ("model", "calibration", "quantization", "synthetic")}
        plain["timer_wait_s"] = fields.get("timer_wait_s")
        return cls(inputs=inputs, policy=policy, intentions=tuple(fields["intentions"]), **plain)


class Step(NamedTuple):
    p_end: np.ndarray  # one value, or one for each of `policy.TIMES_S`
    state: np.ndarray
    intention: np.ndarray | None


class StepModel:
    """A model file. It keeps nothing between steps: each caller carries its own state."""

    def __init__(self, source: str | Path | bytes) -> None:
        name = "The model" if isinstance(source, bytes) else str(source)
        content = source if isinstance(source, bytes) else _read(Path(source))
        self.info, self._graphs = read_info(content, name), Graphs(content)
        width = self._graphs.inputs[STEP]["state"]["shape"][1] if self.info.inputs.carries_state else 0
        self.initial_state = np.zeros(width, np.float32)
        self.absent: Values = {}  # what stands in for inputs of the file that `info` leaves out

    def listen(self, audio: Values) -> Values:
        """What `step` takes for these audio inputs. It serves every step of one pause."""
        return {
            name: encode(self._graphs, name, each) if name in self._graphs.inputs else each
            for name, each in audio.items()
        }

    def step(self, inputs: Values, state: np.ndarray) -> Step:
        outputs = self._graphs.run(STEP, self.absent | inputs | {"state": state})
        return Step(outputs["p_end"], outputs.get("next_state", state), outputs.get("intention"))


def encode(graphs: Graphs, key: str, samples: np.ndarray) -> np.ndarray:
    """Runs a speech encoder. No sound at all gives zeros, which a model takes as no evidence either way."""
    [(name, output)] = graphs.outputs[key].items()
    if not samples.any():
        return np.zeros(output["shape"][1:], np.float32)
    size = graphs.inputs[key]["samples"]["shape"][1]
    whole = samples[-size:] if len(samples) >= size else np.pad(samples, (size - len(samples), 0))
    return graphs.run(key, {"samples": whole})[name]


def read_info(content: bytes, name: str) -> ModelInfo:
    """Checks the whole file before LiteRT sees it, since a changed weight would otherwise go unnoticed."""
    remedy = "Copy it again, or write a new one with `export.py`."
    if content[4:8] != b"TFL3":
        raise InputError(f"{name} is not a TFLite file. {remedy}")
    try:
        buffers = _metadata(content)
        fields = json.loads(buffers.get(METADATA_NAME, b"{}"))
        version = int(fields.get("format_version", 0))
        if 0 < version <= FORMAT_VERSION:
            stored = buffers[CHECKSUM_NAME]
            if stored == checksum(content.replace(stored, UNSIGNED)):
                return ModelInfo.from_json(fields)
            raise ValueError("checksum")
    except (struct.error, AttributeError, LookupError, TypeError, ValueError):
        raise InputError(f"{name} is damaged or cut short. {remedy}") from None
    if version:
        raise InputError(f"{name} has format version {version}, newer than {FORMAT_VERSION}. Upgrade the runtime.")
    raise InputError(f"{name} is a TFLite file, but not an export of turn_models: it has none of its metadata.")


def checksum(content: bytes) -> bytes:
    """Of a file that holds `UNSIGNED` in the checksum's place."""
    return hashlib.sha256(content).hexdigest().encode()


def _metadata(content: bytes) -> dict[str, bytes]:
    """Read by the fields' places in the TFLite schema, whose generated module would cost a device 4 MB."""
    model, buffers, metadata = Table(content, int.from_bytes(content[:4], "little")), 12, 16

    def item(vector: int, number: int) -> Table:
        return Table(content, model.Indirect(model.Vector(model.Offset(vector)) + 4 * number))

    def first_field(table: Table) -> bytes:
        return table.String(table.Pos + table.Offset(4))

    entries = (item(metadata, n) for n in range(model.Offset(metadata) and model.VectorLen(model.Offset(metadata))))
    places = {first_field(entry).decode(): entry.GetSlot(6, 0, number_types.Uint32Flags) for entry in entries}
    return {name: first_field(item(buffers, places[name])) for name in (METADATA_NAME, CHECKSUM_NAME) if name in places}


def _read(path: Path) -> bytes:
    if not path.is_file():
        raise InputError(f"There is no model file at {path}. `export.py` writes model.tflite into the run folder.")
    if path.stat().st_size > MAX_BYTES:
        raise InputError(f"{path} is over {MAX_BYTES >> 20} MB, so it is not a turn_models export.")
    return path.read_bytes()
