"""The flags of `evaluate`."""

from dataclasses import dataclass
from pathlib import Path

from turn_models.options import REQUIRED, Settings, option


@dataclass(frozen=True, kw_only=True)
class EvaluateSettings(Settings):
    run_dir: Path = option(REQUIRED, "The run to score.")
    corpus: str | None = option(None, "Score this corpus in place of the test part, less what the run was fitted on.")
    user: str | None = option(None, "The user in --corpus, if not named as in training.")
    hypotheses: Path | None = option(None, "Score on this folder of a recognizer's hypotheses.")
    recognizer_lag_ms: int | None = option(None, "Score with this lag, if not that of training.", low=0, high=1500)
    compare: tuple[str, ...] = option(
        (), "More detectors on the same pauses: run folders, .tflite exports, .csv files of scores, or smart_turn."
    )
    replay: bool = option(False, "Also stream the recordings through model.tflite and the real detector.")
    adapt: bool = option(True, "Let the waits follow the holds, as the detector does. --noadapt fixes them.")
    report_audio: bool = option(True, "Put playable audio in report.html. Use --noreport_audio for sharing.")
    report_dir: Path | None = option(None, "Where to write. By default the run's `report` folder.")
