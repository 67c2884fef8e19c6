"""`turn-models demo`: the four commands in a row, on the embedded corpus."""

import json
from dataclasses import dataclass
from pathlib import Path

from turn_models import files
from turn_models.cli import detect, evaluate, export, train
from turn_models.corpus.settings import DEMO
from turn_models.options import Settings, option


@dataclass(frozen=True, kw_only=True)
class DemoSettings(Settings):
    run_dir: Path = option(Path("runs/demo"), "The folder to write.")
    overwrite: bool = option(False, "Replace a run that is already in --run_dir.")
    epochs: int = option(20, "The most epochs.", low=1, high=50)


SETTINGS = DemoSettings


def run(settings: DemoSettings) -> None:
    folder = settings.run_dir
    _heading("Train Lala's fusion model on synthetic Japanese speech")
    train.run(train.TrainSettings(corpus=DEMO, model="fusion", **vars(settings)))
    _heading("Evaluate")
    evaluate.run(evaluate.EvaluateSettings(run_dir=folder))
    _heading("Export")
    export.run(export.ExportSettings(run_dir=folder))
    _heading("Detect, on a synthetic test dialogue")
    detect.run(_detection(folder))
    print(f"\nOpen {folder / 'report/report.html'} and {folder / 'detect.png'}.")
    print("The speech is synthetic, so these figures say nothing about real people.")


def _detection(folder: Path) -> detect.DetectSettings:
    """The transcript stands in for a recognizer. The recorded robot is not announced, as it waited for no detector."""
    from turn_models.evaluation.replay import script
    from turn_models.training.data import read_corpus
    from turn_models.training.folder import read_record, read_settings

    trained, name = read_settings(folder), read_record(folder)["split"]["test"][0]
    [dialogue] = [each for each in read_corpus(trained).dialogues if each.name == name]
    user, events = dialogue.user, folder / "detect.events.jsonl"
    lines = script(dialogue, user, trained.recognizer_lag_ms / 1000)
    rows = ({"time_s": round(e.time_s, 3), "text": e.text, "final": e.final} for e in lines if e.event == "text")
    files.write_text(events, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    track = dialogue.tracks[user]
    return detect.DetectSettings(
        model=folder / "model.tflite",
        audio=str(track.path),
        channel=track.channel,
        events=events,
        plot=folder / "detect.png",
    )


def _heading(text: str) -> None:
    print(f"\n== {text} ==", flush=True)
