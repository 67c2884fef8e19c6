"""A trained run, as it is stored and as it scores dialogues."""

import hashlib
import zipfile
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import keras

from turn_models import files
from turn_models.features.audio import AsLive, FrontEnd
from turn_models.features.frames import FrameSpec
from turn_models.features.front_end import FRAMES_PER_S
from turn_models.features.sound import SpeechEncoder
from turn_models.features.steps import StepMaker, Steps
from turn_models.models.family import family_of
from turn_models.runtime.errors import InputError
from turn_models.runtime.inputs.declared import AUDIO, ENCODED
from turn_models.runtime.inputs.spec import InputSpec
from turn_models.training import folder as run_folder
from turn_models.training.calibration import Predictions, Tuning
from turn_models.training.predict import Predictor
from turn_models.training.settings import TrainSettings


@dataclass(frozen=True)
class Head:
    """One detector of a run. A fusion run has three."""

    name: str
    stem: str  # of its files
    model: keras.Model
    tuning: Tuning

    def predict(self, steps: Steps) -> Predictions:
        return Predictions.of(steps, self.predictor(steps))

    @cached_property
    def predictor(self) -> Predictor:
        return Predictor(self.model)


@dataclass(frozen=True)
class Run:
    folder: Path
    settings: TrainSettings  # with every default filled in
    inputs: InputSpec
    front_ends: Sequence[FrontEnd]  # for each of `inputs.needs(AUDIO)`
    heads: Sequence[Head]  # the model asked for comes first
    split: dict[str, list[str]]  # the dialogues' names, by part
    seen: list[str]  # the identifiers of all dialogues that shaped it, also through --init_from
    synthetic: bool
    training: dict[str, Any] = field(default_factory=dict)  # the mean hold, the best epochs, each epoch's figures
    ready_made: Head | None = None  # what it started from, set on the same held-out pauses

    @property
    def step_maker(self) -> StepMaker:
        return StepMaker(self.inputs, self.front_ends, needs_intention=self.settings.unit == "utterance")

    def with_lag(self, recognizer_lag_s: float) -> "Run":
        return replace(self, inputs=replace(self.inputs, recognizer_lag_s=recognizer_lag_s))

    def inputs_of(self, head: Head) -> InputSpec:
        """Without what only the other heads read."""
        read_as = dict(zip(self.inputs.needs(AUDIO), (each.name for each in self.front_ends), strict=True))
        return self.inputs.only(
            tuple(name for name in self.inputs.names if read_as.get(name, name) in head.model.input)
        )

    def save(self) -> None:
        for head in filter(None, [*self.heads, self.ready_made]):
            with files.atomic(self.folder / f"{head.stem}.keras") as scratch:
                head.model.save(scratch)
        for encoder in (each for each in self.front_ends if isinstance(each, SpeechEncoder)):
            files.write_bytes(self.folder / f"{encoder.name}.tflite", encoder.graph())
        tunings = {head.name: head.tuning.to_json() for head in self.heads}
        inputs = asdict(self.inputs)
        record = {
            "model": self.settings.model,
            "synthetic": self.synthetic,
            "settings": self.settings.values(),
            "split": self.split,
            "seen": self.seen,
            **tunings.pop(self.heads[0].name),
            "branches": tunings,
            "ready_made": self.ready_made and self.ready_made.tuning.to_json(),
            "encoders": {each.name: each.key for each in self.front_ends if isinstance(each, SpeechEncoder)},
            "vocabulary": inputs.pop("vocabulary"),
            "inputs": inputs,
            "training": self.training,
        }
        run_folder.finish(self.folder, record)

    @classmethod
    def load(cls, folder: Path) -> "Run":
        record, settings = run_folder.read_record(folder), run_folder.read_settings(folder)
        family_of(settings.model)  # which registers its own layers with Keras
        try:
            heads = [_head(folder, settings.model, "model", record)]
            heads += [_head(folder, name, Path(name).name, fields) for name, fields in record["branches"].items()]
            inputs = InputSpec.from_json(record["inputs"] | {"vocabulary": record["vocabulary"]})
            front_ends = front_ends_of(inputs, settings, lambda name: _encoder(folder, name, record))
            ready_made = (
                _head(folder, run_folder.READY_MADE, "ready_made", record["ready_made"])
                if record.get("ready_made")
                else None
            )
            plain = {name: record[name] for name in ("split", "seen", "synthetic", "training")}
        except (LookupError, TypeError, ValueError, OSError, zipfile.BadZipFile) as error:
            raise InputError(f"The run in {folder} is damaged ({error}). Restore it, or train again.") from None
        return cls(folder, settings, inputs, front_ends, heads, **plain, ready_made=ready_made)

    def folds(self) -> list["Run"]:
        """The runs of its cross-validation, if it had one."""
        return [Run.load(fold_folder(self.folder, number)) for number in range(self.settings.folds or 0)]


def fold_folder(folder: Path, number: int) -> Path:
    return folder / "folds" / str(number + 1)


def front_ends_of(spec: InputSpec, settings: TrainSettings, encoder_file: Callable[[str], bytes]) -> list[FrontEnd]:
    def front_end(name: str) -> FrontEnd:
        if name == "samples":
            return FrameSpec(settings.features, spec.sample_rate, (settings.window_ms or 0) * FRAMES_PER_S // 1000)
        return SpeechEncoder(name, encoder_file(name), spec.window_s) if name in ENCODED else AsLive(name, spec)

    return list(map(front_end, spec.needs(AUDIO)))


def _encoder(folder: Path, name: str, record: dict[str, Any]) -> bytes:
    content = (folder / f"{name}.tflite").read_bytes()
    if hashlib.sha256(content).hexdigest() != record["encoders"][name]:
        raise ValueError(f"{name}.tflite has changed")
    return content


def _head(folder: Path, name: str, stem: str, fields: dict[str, Any]) -> Head:
    model = keras.saving.load_model((folder / f"{stem}.keras").absolute(), compile=False, safe_mode=True)
    return Head(name, stem, model, Tuning.from_json(fields))
