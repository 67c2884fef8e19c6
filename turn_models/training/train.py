"""The `train` command as a function. Mistakes in the corpus are reported before TensorFlow starts."""

import logging
from contextlib import nullcontext
from dataclasses import replace
from typing import TYPE_CHECKING

from turn_models.backend import start_tensorflow
from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.corpus.splits import Split, cross_validation, split_dialogues
from turn_models.runtime.errors import InputError
from turn_models.training import folder as run_folder
from turn_models.training.data import among, read_corpus
from turn_models.training.settings import TrainSettings

if TYPE_CHECKING:
    from turn_models.training.run import Run

_log = logging.getLogger(__name__)


def train(settings: TrainSettings) -> "Run":
    """Trains, calibrates and writes the run folder. Called again after an interruption, it carries on."""
    check_flags(settings)
    corpus = read_corpus(settings)
    settings = replace(settings, language=corpus.language)
    tested = read_corpus(settings, settings.test_corpus).dialogues if settings.test_corpus else []
    split, folds = _divide(settings, corpus.dialogues)
    if any(dialogue.synthetic for dialogue in corpus.dialogues):
        _log.info("The speech is synthetic, so no figure from it says how well a model does on real people.")
    if not all(dialogue.user for dialogue in corpus.dialogues):
        _log.info("No --user is named, so both speakers' turns count.")

    start_tensorflow()
    from turn_models.training import one_run
    from turn_models.training.cluster import cluster
    from turn_models.training.plan import refuse_idle_flags, settle
    from turn_models.training.run import Run, fold_folder

    writes = cluster().is_chief
    source = Run.load(settings.source_run) if settings.source_run else None
    given, settings = settings, settle(settings, [*split.train, *split.validation], source, [*split.test, *tested])
    refuse_idle_flags(given, settings)
    identity = one_run.identity(settings, split)
    if settings.overwrite:
        one_run.try_sources(settings, split, source)
    with run_folder.locked(settings.run_dir) if writes else nullcontext():
        if writes:
            run_folder.begin(settings.run_dir, identity, settings.overwrite)
        cluster().mean([0.0])  # the other machines wait here until the folder is ready
        for number, fold in enumerate(folds):
            _log.info("Fold %d of %d.", number + 1, len(folds))
            one_run.train_once(
                replace(settings, run_dir=fold_folder(settings.run_dir, number), folds=None), fold, source
            )
        return one_run.train_split(settings, split, source, identity)


def check_flags(settings: TrainSettings) -> None:
    run_folder.refuse_finished(settings.run_dir, settings.overwrite)
    for name in ("text_corpus", "word_vectors"):
        if (path := getattr(settings, name)) and not path.is_file():
            raise InputError(f"--{name}={path} is not a file.")
    for first, second in (("text_corpus", "word_vectors"), ("folds", "test_corpus")):
        if getattr(settings, first) and getattr(settings, second):
            raise InputError(f"--{first} and --{second} cannot go together. Give one of them.")
    if settings.max_wait_ms and settings.max_wait_ms < settings.decision_delay_ms:
        raise InputError("--max_wait_ms is under --decision_delay_ms. Raise it.")
    if settings.source_run and settings.source_run.resolve() == settings.run_dir.resolve():
        raise InputError("--init_from is the same folder as --run_dir, whose run would be lost. Use a new --run_dir.")


def _divide(settings: TrainSettings, dialogues: list[LabelledDialogue]) -> tuple[Split, list[Split]]:
    """The run's own split, and those of its folds. What the run being fine-tuned has seen is only trained on."""
    known = among(dialogues, run_folder.read_record(settings.source_run)["seen"]) if settings.source_run else []
    fresh = [dialogue for dialogue in dialogues if dialogue not in known]
    if known:
        _log.info("%d dialogues shaped the run in --init_from, so they go to the training part.", len(known))
    seed = settings.seed if settings.split_seed is None else settings.split_seed
    splits = [split_dialogues(fresh, seed, with_test=not (settings.test_corpus or settings.folds))]
    splits += cross_validation(fresh, settings.folds, seed) if settings.folds else []
    own, *folds = (replace(split, train=split.train + known) for split in splits)
    return own, folds
