"""How soon the default model reaches the validation AUC of the paper's recipe, on real dialogues."""

import argparse
import logging
import tempfile
import time
from pathlib import Path
from typing import Any

from turn_models import TrainSettings, train
from turn_models.backend import start_tensorflow


class EpochClock(logging.Handler):
    def __init__(self) -> None:
        super().__init__()
        self.started_s = time.monotonic()
        self.epochs_s: list[float] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.getMessage().startswith("Epoch"):  # one record for all of its lines
            self.epochs_s.append(time.monotonic() - self.started_s)


def timed(corpus: Path, folder: Path, **flags: Any) -> tuple[list[tuple[float, float]], float]:
    """Each epoch's end, counted from the call, with its AUC; and the AUC of the epoch that was kept."""
    log = logging.getLogger("turn_models.training.fit")
    log.handlers, log.level = [clock := EpochClock()], logging.INFO
    run = train(TrainSettings(corpus=str(corpus), run_dir=folder, calibration_folds=0, **flags))
    areas = [epoch[f"validation_auc/{run.settings.model}"] for epoch in run.training["epochs"]]
    return list(zip(clock.epochs_s, areas, strict=True)), areas[run.training["best_epochs"][run.settings.model] - 1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    data = parser.parse_args().data
    start_tensorflow()
    with tempfile.TemporaryDirectory() as name:
        out = Path(name)
        # Map Task has no audio, so the recipe's linguistic half stands in for fusion there.
        for model, corpus in (("fusion", data / "harper_valley"), ("linguistic", data / "maptask")):
            recipe, goal = timed(corpus, out / model, model=model, patience=0 if model == "fusion" else None)
            ours, kept = timed(corpus, out / f"against-{model}")
            theirs_s, ours_s = (next((s for s, area in each if area >= goal), float("inf")) for each in (recipe, ours))
            print(
                f"{model} reaches AUC {goal:.3f} after {theirs_s:.1f} s and stops after {recipe[-1][0]:.1f} s. "
                f"The default reaches it after {ours_s:.1f} s ({theirs_s / ours_s:.1f}x sooner), "
                f"and stops at {kept:.3f} after {ours[-1][0]:.1f} s.",
                flush=True,
            )


if __name__ == "__main__":
    main()
