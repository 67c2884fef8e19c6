"""Training one run on one split, from the features to the finished folder."""

import logging
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np

from turn_models import cache, files
from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.corpus.splits import Split, partition
from turn_models.features.pipelines import Feed
from turn_models.features.steps import StepMaker, Steps, common_acts
from turn_models.features.teacher import TeacherStates, language_model
from turn_models.metrics.calibration import reliability
from turn_models.metrics.latency import policy_curve, timer_curve
from turn_models.runtime.errors import InputError
from turn_models.training import check_pauses
from turn_models.training import folder as run_folder
from turn_models.training.board import Board
from turn_models.training.calibration import Predictions, Tuning
from turn_models.training.cluster import cluster
from turn_models.training.data import describe, identifiers
from turn_models.training.heard_holds import heard_gaps_s
from turn_models.training.learners import Learner, learner_of
from turn_models.training.plan import blueprint_of
from turn_models.training.ready_made import ready_head, ready_settings
from turn_models.training.run import Head, Run
from turn_models.training.settings import TrainSettings, why_not_exportable

_ENOUGH_HOLDS = 200
_log = logging.getLogger(__name__)


def identity(settings: TrainSettings, split: Split) -> str:
    """Stands for all that shapes a run, so that it is never resumed or reused on other flags or data."""
    flags = {name: value for name, value in settings.values().items() if name not in _PLACES}
    given = [
        settings.text_corpus,
        settings.word_vectors,
        settings.source_run and settings.source_run / run_folder.RECORD,
    ]
    parts = [[_content(each, settings) for each in part] for part in (split.train, split.validation, split.test)]
    return cache.key_of([flags, parts, [cache.content_hash(path) for path in given if path]])


_PLACES = ("run_dir", "overwrite", "corpus")


def _content(dialogue: LabelledDialogue, settings: TrainSettings) -> str:
    rows = [(row.speaker, row.start_s, row.end_s, row.text, row.act, row.utterance) for row in dialogue.segments]
    labels = [(pause.index, pause.is_end, pause.intention) for pause in dialogue.pauses]
    listens = settings.inputs in ("audio", "both")
    audio = [(cache.content_hash(t.path), t.channel, t.offset_s) for t in dialogue.tracks.values() if listens]
    return cache.key_of([dialogue.name, dialogue.user, rows, labels, audio, repr(dialogue.hypotheses)])


def try_sources(settings: TrainSettings, split: Split, source: Run | None) -> None:
    """Opens the user's text, vectors, encoder and teacher, so that a mistake shows before an old run is cleared."""
    if settings.text_corpus or settings.word_vectors or settings.speech_encoder:
        blueprint_of(settings, split.train, source)
    if settings.teacher:
        language_model(settings.teacher)


def train_once(settings: TrainSettings, split: Split, source: Run | None = None) -> Run:
    """For a study's runs: reuses a finished one of the same flags and data, and resumes an unfinished one."""
    folder, wanted = settings.run_dir, identity(settings, split)
    if (folder / run_folder.RECORD).exists() and (run := Run.load(folder)).training["identity"] == wanted:
        return run
    if cluster().is_chief:
        run_folder.begin(folder, wanted, settings.overwrite)
    return train_split(settings, split, source, wanted)


def train_split(settings: TrainSettings, split: Split, source: Run | None, identity: str) -> Run:
    """`settings` are settled, and the folder has been begun. The test part is only named, never read."""
    assert settings.epochs and settings.batch_size
    folder, writes = settings.run_dir, cluster().is_chief
    if writes:
        files.write_text(folder / "flags.txt", replace(settings, overwrite=False).flagfile())
    _log.info(
        "Training %s on %s; validating on %s.",
        settings.model,
        describe(split.train),
        describe(split.validation, users_only=True),
    )

    blueprint = blueprint_of(settings, split.train, source)
    step_maker = StepMaker(blueprint.inputs, blueprint.front_ends, needs_intention=settings.unit == "utterance")
    teacher_states = (
        TeacherStates(split.train, step_maker.inputs, language_model(settings.teacher)) if settings.teacher else None
    )
    train = step_maker.steps(split.train, step_maker.conditions, common_acts(split.train), teacher_states)
    validation = step_maker.steps(split.validation)
    if len({pause.is_end for pause in validation.pauses if pause and pause.of_user}) < 2:
        raise InputError("The validation pauses that this model can read are all of one class. Add dialogues.")
    if "samples" in blueprint.inputs.names:
        inherited = source.training["frame_statistics"] if source and source.front_ends else None
        blueprint = replace(blueprint, frame_statistics=inherited or train.audio[0].statistics())
    feed = Feed(train, settings.batch_size, settings.balance, settings.spec_augment)

    board = Board(folder / "tensorboard" if writes else None, several_models=settings.model == "fusion")
    board.settings(settings.values())
    keras.utils.set_random_seed(settings.seed)
    start = None
    if settings.speech_encoder and not settings.starts_afresh:
        start = ready_head(blueprint, with_reader=settings.units == ready_settings("en", "text").units)
    learner = learner_of(settings, blueprint, train, source, start)
    history = learner.fit(feed, validation, _checkpoint(folder, "main"), board, settings.epochs)
    best_epochs = {name: history.best_epoch(name) for name in history.merits}
    models = {name: _copy(learner.best(name).model) for name in best_epochs}
    held_out = {name: [Predictions.of(validation, learner.best(name)(validation))] for name in best_epochs}
    if len(held_out[settings.model][0].outcomes.holds_s) < _ENOUGH_HOLDS:
        _add_out_of_fold(held_out, learner, feed, validation, step_maker, split, settings, max(best_epochs.values()))

    fitted = [*split.train, *split.validation]
    holds_s = [pause.gap_s for each in fitted for pause in each.pauses if pause.of_user and not pause.is_end]
    predictions = {name: Predictions.concatenate(parts) for name, parts in held_out.items()}
    pooled = predictions[settings.model]
    gaps_s = pooled.outcomes.gap_s if why_not_exportable(settings) else heard_gaps_s(pooled.pauses)
    heads: list[Head] = []
    curves, bins = {"Timer": timer_curve(pooled.outcomes, settings.decision_delay_ms / 1000)}, {}
    for name, model in models.items():
        own = predictions[name]
        tuning = Tuning.fit(own, gaps_s, float(np.mean(holds_s)), settings)
        heads.append(Head(name, name if heads else "model", model, tuning))
        scores = tuning.scores(own)
        curves[name] = policy_curve(tuning.policy, scores, own.outcomes)
        bins[name] = reliability(own.outcomes.is_end, scores.p_end)
    heads[0].tuning.warn_of_missed_rate(predictions[heads[0].name], gaps_s)
    board.pictures(curves, bins, settings.target_cut_in)
    board.close()
    ready_made = None
    if start and settings.starts_ready_made:
        steps = step_maker.steps(list(dict.fromkeys(pause.dialogue for pause in pooled.pauses)))
        ready_made = replace(start, tuning=Tuning.fit(start.predict(steps), gaps_s, float(np.mean(holds_s)), settings))

    run = Run(
        folder,
        replace(settings, overwrite=False),
        blueprint.inputs,
        blueprint.front_ends,
        heads,
        split={part: [each.name for each in dialogues] for part, dialogues in vars(split).items()},
        seen=sorted(set(source.seen if source else ()).union(*map(identifiers, fitted))),
        synthetic=any(each.synthetic for each in fitted) or bool(source and source.synthetic),
        training={
            "identity": identity,
            "mean_hold_s": float(np.mean(holds_s)),
            "calibration_holds": len(pooled.outcomes.holds_s),
            "frame_statistics": blueprint.frame_statistics,
            "best_epochs": best_epochs,
            "epochs": history.figures,
        },
        ready_made=ready_made,
    )
    if writes:
        if not why_not_exportable(settings):
            check_pauses.save(folder / run_folder.CHECK_PAUSES, run, [*split.validation, *split.train])
        run.save()
    return run


def _add_out_of_fold(
    held_out: dict[str, list[Predictions]],
    learner: Learner,
    feed: Feed,
    validation: Steps,
    step_maker: StepMaker,
    split: Split,
    settings: TrainSettings,
    epochs: int,
) -> None:
    """A few dozen holds cannot set a cut-in rate, so the training pauses are scored by models that did not see them."""
    count = min(settings.calibration_folds, len(split.train))
    try:
        folds = partition(split.train, count, settings.seed) if count > 1 else []
    except InputError:  # too few dialogues have both classes
        return
    for number, fold in enumerate(folds):
        _log.info("Calibration fold %d of %d.", number + 1, len(folds))
        checkpoint = _checkpoint(settings.run_dir, f"calibration{number}")
        learner.fit(
            replace(feed, held_out=np.isin(feed.steps.dialogue, [split.train.index(each) for each in fold])),
            validation,
            checkpoint,
            Board(None),
            epochs,
        )
        steps = step_maker.steps(fold)
        for name, parts in held_out.items():
            parts.append(Predictions.of(steps, learner.best(name)(steps)))


def _checkpoint(folder: Path, name: str) -> Path:
    return folder / run_folder.CHECKPOINTS / f"{name}.npz"


def _copy(model: keras.Model) -> keras.Model:
    """With weights of its own, on one device."""
    copy = keras.Model.from_config(model.get_config())
    copy.set_weights(model.get_weights())
    return copy
