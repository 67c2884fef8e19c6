"""`turn-models demo`: the ready-made model, and then the four commands in a row, on the embedded corpus."""

import json
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from turn_models import files
from turn_models.cli import detect, evaluate, export, train
from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.corpus.settings import DEMO, CorpusSettings
from turn_models.options import Settings, option
from turn_models.training.folder import read_record, refuse_finished

_LAG_S = 0.2


@dataclass(frozen=True, kw_only=True)
class DemoSettings(Settings):
    run_dir: Path = option(Path("runs/demo"), "The folder to write.")
    overwrite: bool = option(False, "Replace a run that is already in --run_dir.")
    epochs: int = option(20, "The most epochs.", low=1, high=50)


SETTINGS = DemoSettings


def run(settings: DemoSettings) -> None:
    from turn_models.corpus.load import load_corpus

    folder = settings.run_dir
    refuse_finished(folder, settings.overwrite)
    dialogues = load_corpus(CorpusSettings(corpus=DEMO)).dialogues
    _heading("The ready-made model, with no training, on synthetic Japanese speech")
    with tempfile.TemporaryDirectory() as scratch:
        detect.run(replace(_detection(dialogues[0], Path(scratch)), language="ja"))
    _heading("Train on that kind of dialogue, starting from the ready-made model")
    train.run(train.TrainSettings(corpus=DEMO, **vars(settings)))
    _heading("Evaluate")
    evaluate.run(evaluate.EvaluateSettings(run_dir=folder))
    _heading("Export")
    export.run(export.ExportSettings(run_dir=folder))
    _heading("The trained model, on a test dialogue")
    name = read_record(folder)["split"]["test"][0]
    [tested] = (each for each in dialogues if each.name == name)
    detect.run(replace(_detection(tested, folder), model=folder / "model.tflite", plot=folder / "detect.png"))
    print(f"\nOpen {folder / 'report/report.html'} and {folder / 'detect.png'}.")
    print("The speech is synthetic, so these figures say nothing about real people.")


def _detection(dialogue: LabelledDialogue, folder: Path) -> detect.DetectSettings:
    """The transcript stands in for a recognizer. The recorded robot is not announced, as it waited for no detector."""
    from turn_models.evaluation.replay import script

    events, track = folder / "detect.events.jsonl", dialogue.tracks[dialogue.user]
    lines = script(dialogue, dialogue.user, _LAG_S)
    rows = ({"time_s": round(e.time_s, 3), "text": e.text, "final": e.final} for e in lines if e.event == "text")
    files.write_text(events, "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows))
    return detect.DetectSettings(audio=str(track.path), channel=track.channel, events=events)


def _heading(text: str) -> None:
    print(f"\n== {text} ==", flush=True)
