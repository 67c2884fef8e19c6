"""The flags of `train`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from turn_models.corpus.settings import CorpusSettings
from turn_models.models.settings import ModelSettings
from turn_models.options import REQUIRED, option
from turn_models.runtime.inputs.declared import AUDIO, WORDS

LEAST_RATE = 1e-7


@dataclass(frozen=True, kw_only=True)
class TrainSettings(ModelSettings, CorpusSettings):
    run_dir: Path = option(REQUIRED, "The folder to write. An unfinished run in it carries on where it stopped.")
    overwrite: bool = option(False, "Replace a run that is already in --run_dir.")
    test_corpus: str | None = option(
        None, "The corpus to test on. All of --corpus then goes to training and validation."
    )
    seed: int = option(0, "Seeds the split, the weights and the batches.", low=0, high=2**31 - 1)
    split_seed: int | None = option(None, "Keeps the split fixed while --seed varies.", low=0, high=2**31 - 1)
    folds: int | None = option(None, "Also cross-validate, so that every dialogue is tested once.", low=2, high=100)
    unit: str = option("ipu", "What is labelled. Only ipu exports.", choices=("ipu", "utterance"))
    init_from: Path | None = option(
        None, "A run to fine-tune, or `none` to start afresh. By default `streaming` starts from the ready-made model."
    )

    target_cut_in: float = option(0.1, "The share of holds that the robot may cut in on.", low=0.001, high=0.9)
    decision_delay_ms: int = option(200, "The shortest wait. A slow recognizer needs more.", low=200, high=2000)
    max_wait_ms: int | None = option(
        None, "The longest wait. By default twice a cautious timer's, and at least 3 s.", low=200, high=20000
    )
    calibration_folds: int = option(
        3, "With under 200 validation holds, also calibrate on this many training folds; 0 for none.", low=0, high=20
    )

    epochs: int | None = option(
        None, "The most epochs. 50; 100 for `multitask`; fewer for `streaming` on little data.", low=1, high=10000
    )
    patience: int | None = option(None, "Stop after this many epochs with no gain; 0 never stops.", low=0, high=10000)
    keep: str | None = option(
        None, "The validation figure by which the best epoch is kept.", choices=("macro_f1", "precision", "loss")
    )
    batch_size: int | None = option(None, "Pauses in a batch. 64, and 768 steps for `streaming`.", low=1, high=65536)
    optimizer: str | None = option(None, "The optimizer.", choices=("adam", "adamw", "rmsprop"))
    learning_rate: float | None = option(None, "0.001, and 0.005 for `streaming`.", low=LEAST_RATE, high=1)
    halve_rate: bool | None = option(None, "Halve the rate after an epoch that is no better than the one before.")
    averaging: float | None = option(
        None, "The decay of a moving average of the weights; 0 for none.", low=0, high=0.9999
    )
    hold_weight: float = option(1.0, "Multiplies the loss on holds. Above 1, precision is kept.", low=0.01, high=1000)
    class_weights: bool | None = option(None, "Weigh each class by the inverse of its frequency.")
    balance: bool = option(False, "Draw as many holds as ends in each epoch.")
    fusion: str = option("joint", "Train `fusion` with its branches, or after them.", choices=("joint", "staged"))
    spec_augment: bool = option(False, "Mask a random band and stretch of the audio in training.")

    @property
    def source_run(self) -> Path | None:
        """The run that is being fine-tuned."""
        return None if self.starts_afresh else self.init_from

    @property
    def starts_afresh(self) -> bool:
        return self.init_from is not None and str(self.init_from).lower() == "none"

    @property
    def starts_ready_made(self) -> bool:
        """A model of another size than the ready-made one cannot."""
        return self.model == "streaming" and self.init_from is None and self.units in (None, 64)

    def values(self) -> dict[str, Any]:
        tested = self.test_corpus and replace(self, corpus=self.test_corpus, test_corpus=None).values()["corpus"]
        places = {"test_corpus": tested} if self.corpus else {"corpus": ""}  # a ready-made run has no corpus
        return super().values() | places | ({"init_from": "none"} if self.starts_afresh else {})


NEEDS = {"both": (AUDIO, WORDS), "audio": (AUDIO,), "text": (WORDS,), "timing": ()}  # by --inputs
DEFAULTS: dict[str, Any] = {  # for what both the user and the family leave unset
    "epochs": 50,
    "patience": 10,
    "keep": "macro_f1",
    "batch_size": 64,
    "optimizer": "adam",
    "learning_rate": 0.001,
    "halve_rate": False,
    "averaging": 0.0,
    "class_weights": False,
    "intention_weight": 0.0,
}


def why_not_exportable(settings: TrainSettings) -> str:
    """Empty for a run that a robot can use."""
    if settings.model == "forest":
        return "The forest reads annotated dialogue acts, which a robot does not have. Train without --model=forest."
    if settings.unit != "ipu":
        return "A robot hears pauses, and does not know where sentence units end. Train with --unit=ipu."
    if settings.inputs in ("audio", "both") and settings.features != "log_mel":
        return f"--features={settings.features} is for studies, and is not in the graph. Train with --features=log_mel."
    if settings.inputs in ("audio", "both") and not settings.window_ms:
        return "An exported model hears a window of fixed length. Train with --window_ms, such as 500."
    return ""
