"""The `evaluate` command as a function."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from turn_models.backend import start_tensorflow
from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.evaluation.settings import EvaluateSettings
from turn_models.runtime.errors import InputError
from turn_models.training import folder as run_folder
from turn_models.training.data import read_corpus
from turn_models.training.settings import TrainSettings, why_not_exportable

if TYPE_CHECKING:
    from turn_models.evaluation.report import Results

_SMART_TURN = "smart_turn"


def evaluate(settings: EvaluateSettings) -> "Results":
    """Scores the run's test dialogues beside the timer and any other detectors, and writes the report folder."""
    trained = run_folder.read_settings(settings.run_dir)
    for rival in settings.compare:
        if rival != _SMART_TURN and not (
            (path := Path(rival).expanduser()).is_dir() or (path.is_file() and path.suffix)
        ):
            raise InputError(f"--compare names {rival}, which is no run folder, .tflite, .csv or {_SMART_TURN}.")
    if settings.replay and (reason := why_not_exportable(trained)):
        raise InputError(f"--replay needs a model that can be exported. {reason}")
    corpus, tested = _dialogues(settings, trained)

    with run_folder.locked(settings.run_dir):
        start_tensorflow()
        from turn_models.evaluation import contest
        from turn_models.evaluation.replay import device_model, replay
        from turn_models.evaluation.report import ReportContext, write_report
        from turn_models.training.plan import check_readable
        from turn_models.training.run import Run

        check_readable(trained, tested)
        shares, seen = contest.share_out(Run.load(settings.run_dir), tested)
        if not shares:
            raise InputError(
                "The run was fitted on every one of these dialogues. Give --corpus some that it has not seen."
            )
        if settings.recognizer_lag_ms is not None:
            shares = [replace(share, run=share.run.with_lag(settings.recognizer_lag_ms / 1000)) for share in shares]
        run = shares[0].run
        detectors = contest.score_shares(shares, deprived=True)
        detectors += [contest.score_rival(rival, shares, detectors[0], corpus) for rival in settings.compare]
        main, *others = contest.on_common_pauses(detectors)
        replayed = None
        if settings.replay:
            models = [device_model(share.run) for share in shares]
            replayed = replay(main.pauses, [models[number] for number in main.policy_of], run.inputs.recognizer_lag_s)

        notes = [f"{len(seen)} dialogues are left out, because the run was fitted on them."] * bool(seen)
        notes += [f"Cross-validated: each of {len(shares)} models scored dialogues that it had not seen."] * (
            len(shares) > 1
        )
        notes += ["The model was trained on synthetic speech."] * run.synthetic
        context = ReportContext(
            title=settings.run_dir.resolve().name,
            target_cut_in=trained.target_cut_in,
            timer_waits_s=[share.run.heads[0].tuning.timer_wait_s for share in shares],
            policy_name="Forecast" if main.scores.logits.shape[1] > 1 else "FSTTM",
            recognizer_lag_s=run.inputs.recognizer_lag_s if "tokens" in run.inputs.names else None,
            transcripts=not all(dialogue.recording.hypotheses for dialogue in tested),
            notes=notes,
            embed_audio=settings.report_audio,
            replay=replayed,
        )
        return write_report(settings.report_dir or settings.run_dir / "report", main, others, context)


def _dialogues(
    settings: EvaluateSettings, trained: TrainSettings
) -> tuple[list[LabelledDialogue], list[LabelledDialogue]]:
    """The corpus that is read, and the dialogues of it to score."""
    other = settings.corpus or trained.test_corpus
    # The hypotheses of training belong to the corpora that training named.
    hypotheses = settings.hypotheses or (None if settings.corpus else trained.hypotheses)
    reading = replace(trained, user=settings.user or trained.user, hypotheses=hypotheses)
    if not other and not reading.corpus_path.exists():
        raise InputError(f"The run's corpus is no longer at {reading.corpus_path}. Give its new place as --corpus.")
    dialogues = read_corpus(reading, other).dialogues
    if other:
        return [], dialogues
    split = run_folder.read_record(settings.run_dir)["split"]
    names = {name for part in (split if trained.folds else ["test"]) for name in split[part]}
    tested = [dialogue for dialogue in dialogues if dialogue.recording.name in names]
    if missing := sorted(names - {dialogue.recording.name for dialogue in tested}):
        raise InputError(
            f"{len(missing)} test dialogue(s), such as {missing[0]}, are no longer in {reading.corpus_path}. "
            "Put them back, or give --corpus to score what is there."
        )
    return dialogues, tested
