"""The `starter` command as a function: a ready-made model as a run, made from no corpus."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from turn_models.backend import start_tensorflow
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import DEMO, CorpusSettings
from turn_models.options import REQUIRED, Settings, option
from turn_models.training import folder as run_folder

if TYPE_CHECKING:
    from turn_models.training.run import Run

_CHECK_DIALOGUES = 6


@dataclass(frozen=True, kw_only=True)
class StarterSettings(Settings):
    run_dir: Path = option(REQUIRED, "The folder to write.")
    language: str = option("en", "en or ja. Any other language goes by sound and timing.")
    speech_encoder: str = option("small", "small, or a Whisper's name or folder, such as openai/whisper-base.")
    overwrite: bool = option(False, "Replace a run that is already in --run_dir.")


def starter(settings: StarterSettings) -> "Run":
    """Writes a run for `evaluate --corpus`, `export` and `train --init_from`."""
    run_folder.refuse_finished(settings.run_dir, settings.overwrite)
    language = CorpusSettings(corpus=DEMO, language=settings.language).language or "en"

    start_tensorflow()
    from turn_models.training import check_pauses
    from turn_models.training.plan import blueprint_of
    from turn_models.training.ready_made import knows_words, ready_head, ready_settings
    from turn_models.training.run import Run

    inputs = "both" if knows_words(language) else "audio"
    flags = ready_settings(language, inputs, settings.run_dir, settings.speech_encoder)
    blueprint = blueprint_of(flags, [])
    head = replace(ready_head(blueprint), name=flags.model, stem="model")
    split: dict[str, list[str]] = {"train": [], "validation": [], "test": []}
    run = Run(settings.run_dir, flags, blueprint.inputs, blueprint.front_ends, [head], split, seen=[], synthetic=False)
    with run_folder.locked(run.folder):
        run_folder.begin(run.folder, "starter", settings.overwrite)
        # An export is compared with Keras on these. They set nothing.
        dialogues = load_corpus(CorpusSettings(corpus=DEMO)).dialogues[:_CHECK_DIALOGUES]
        check_pauses.save(run.folder / run_folder.CHECK_PAUSES, run, dialogues)
        run.save()
    return run
