"""The `evaluate` command as a function."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from turn_models import written
from turn_models.backend import start_tensorflow
from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.evaluation.settings import EvaluateSettings
from turn_models.runtime.errors import InputError
from turn_models.runtime.inputs.declared import AUDIO, WORDS
from turn_models.training import folder as run_folder
from turn_models.training.data import read_corpus
from turn_models.training.settings import TrainSettings, why_not_exportable

if TYPE_CHECKING:
    from turn_models.evaluation.report.results import Results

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
    report_dir = settings.report_dir or settings.run_dir / "report"
    written.refuse_to_replace(report_dir, ["report.html", "metrics.json", "events.csv"])
    corpus, tested = _dialogues(settings, trained)

    # With a report elsewhere nothing is written into the run, which may then be read-only.
    with (
        run_folder.locked(settings.run_dir)
        if report_dir.resolve().is_relative_to(settings.run_dir.resolve())
        else nullcontext()
    ):
        start_tensorflow()
        from turn_models.evaluation import held_out
        from turn_models.evaluation.closed_loop import adapted
        from turn_models.evaluation.replay import device_model, replay
        from turn_models.evaluation.report.figures import ReportContext
        from turn_models.evaluation.report.results import write_report
        from turn_models.training.plan import check_readable
        from turn_models.training.run import Run

        check_readable(trained, tested)
        parts, seen = held_out.held_out_parts(Run.load(settings.run_dir), tested)
        if not parts:
            raise InputError(
                "The run was fitted on every one of these dialogues. Give --corpus some that it has not seen."
            )
        if settings.recognizer_lag_ms is not None:
            if not parts[0].run.inputs.needs(WORDS):
                raise InputError("This run reads no words, so --recognizer_lag_ms has no effect. Leave it out.")
            parts = [replace(part, run=part.run.with_lag(settings.recognizer_lag_ms / 1000)) for part in parts]
        run = parts[0].run
        detectors = held_out.score_parts(parts, with_baselines=True)
        detectors += [held_out.score_rival(rival, parts, detectors[0], corpus) for rival in settings.compare]
        detectors = [adapted(each) if settings.adapt and each.is_ours else each for each in detectors]
        main, *others = held_out.on_common_pauses(detectors)
        if not trained.corpus:
            main = held_out.without_longest_wait(main)
        replayed = None
        if settings.replay:
            models = [device_model(part.run) for part in parts]
            deciding = [models[number] for number in main.policy_of]
            replayed = replay(main.pauses, deciding, run.inputs.recognizer_lag_s, settings.adapt)

        notes = {
            f"{len(seen)} dialogues are left out, because the run was fitted on them.": bool(seen),
            f"Cross-validated: each of {len(parts)} models scored dialogues that it had not seen.": len(parts) > 1,
            "Some dialogues have no audio, so the model hears nothing of them.": bool(run.inputs.needs(AUDIO))
            and not all(pause.dialogue.tracks for pause in main.pauses),
            "The model was trained on synthetic speech.": run.synthetic,
        }
        context = ReportContext(
            title=settings.run_dir.resolve().name,
            target_cut_in=trained.target_cut_in,
            timer_waits_s=[part.run.heads[0].tuning.timer_wait_s for part in parts],
            policy_name="Forecast" if main.scores.logits.shape[1] > 1 else "FSTTM",
            recognizer_lag_s=run.inputs.recognizer_lag_s if run.inputs.needs(WORDS) else None,
            transcripts=not all(dialogue.hypotheses for dialogue in tested),
            notes=[note for note, applies in notes.items() if applies],
            embed_audio=settings.report_audio,
            replay=replayed,
            small_encoder="sound" in run.inputs.names and "whisper" not in run.inputs.names,
        )
        return write_report(report_dir, main, others, context)


def _dialogues(
    settings: EvaluateSettings, trained: TrainSettings
) -> tuple[list[LabelledDialogue], list[LabelledDialogue]]:
    """The corpus that is read, and the dialogues of it to score."""
    other = settings.corpus or trained.test_corpus
    if not other and not trained.corpus:
        raise InputError("A ready-made run has no test part. Give the dialogues to score as --corpus.")
    # The hypotheses of training belong to the corpora that training named.
    hypotheses = settings.hypotheses or (None if settings.corpus else trained.hypotheses)
    reading = replace(trained, user=settings.user or trained.user, hypotheses=hypotheses)
    if not other and not reading.corpus_path.exists():
        raise InputError(f"The run's corpus is no longer at {reading.corpus_path}. Give its new place as --corpus.")
    if other:
        return [], read_corpus(reading, other).dialogues
    split = run_folder.read_record(settings.run_dir)["split"]
    names = {name for part in (split if trained.folds else ["test"]) for name in split[part]}
    dialogues = read_corpus(reading, only=None if settings.compare else names).dialogues  # peers are tuned on the rest
    tested = [dialogue for dialogue in dialogues if dialogue.name in names]
    if missing := sorted(names - {dialogue.name for dialogue in tested}):
        raise InputError(
            f"{len(missing)} test dialogue(s), such as {missing[0]}, are no longer in {reading.corpus_path}. "
            "Put them back, or give --corpus to score what is there."
        )
    return dialogues, tested
