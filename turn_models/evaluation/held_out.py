"""Puts a run and the detectors that it is compared with on the same pauses, none of which any has been fitted on."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from turn_models.corpus.dialogue import LabelledDialogue, Pause
from turn_models.evaluation.peers.external import external_peer
from turn_models.evaluation.peers.policy import fit_peer
from turn_models.evaluation.peers.smart_turn import SMART_TURN, SMART_TURN_NOTE, score_smart_turn
from turn_models.evaluation.scored import Scored
from turn_models.evaluation.scoring import score_file, score_run
from turn_models.metrics.latency import TABLE_RATES
from turn_models.runtime.errors import InputError
from turn_models.runtime.inputs.declared import WORDS
from turn_models.runtime.model_file import StepModel
from turn_models.runtime.policy import TIMES_S, WaitPolicy
from turn_models.training.data import among
from turn_models.training.run import Run

_ENOUGH_TO_TUNE = 2000  # pauses on which a peer's policy is chosen
_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class HeldOut:
    """The dialogues that one model scores: the run's own, or that of one of its folds."""

    run: Run
    dialogues: list[LabelledDialogue]


def held_out_parts(run: Run, dialogues: Sequence[LabelledDialogue]) -> tuple[list[HeldOut], list[LabelledDialogue]]:
    """Gives each dialogue to the first of the run's models that has not seen it. Also gives those left over."""
    left, parts = list(dialogues), []
    for each in (run, *run.folds()):
        seen = dict.fromkeys(among(left, each.seen))
        if unseen := [dialogue for dialogue in left if dialogue not in seen]:
            parts.append(HeldOut(each, unseen))
        left = list(seen)
    return parts, left


def score_parts(parts: Sequence[HeldOut], with_baselines: bool = False) -> list[Scored]:
    by_part = [score_run(part.run, part.dialogues, with_baselines) for part in parts]
    return [Scored.join(parts) for parts in zip(*by_part, strict=True)]


def score_rival(rival: str, parts: Sequence[HeldOut], main: Scored, corpus: Sequence[LabelledDialogue]) -> Scored:
    """`rival` is an entry of --compare. A peer's policy is chosen on the dialogues of `corpus` that the run knew."""
    dialogues, path = [dialogue for part in parts for dialogue in part.dialogues], Path(rival).expanduser()
    # Every detector gets the words at the same moments, or the one with the quicker recognizer would win.
    lag_s = parts[0].run.inputs.recognizer_lag_s if parts[0].run.inputs.needs(WORDS) else None
    if path.is_dir():
        return _other_run(Run.load(path), parts[0].run, dialogues, lag_s)
    if path.suffix.lower() == ".tflite":
        note = "its figures are too good if it was trained on any of these dialogues."
        own = path.resolve().parent == parts[0].run.folder.resolve() and len(parts) == 1
        scored = score_file(StepModel(path), dialogues, path.name, lag_s)
        return replace(scored, notes=() if own else (note,))

    target, limits = parts[0].run.settings.target_cut_in, main.policies[0]
    tuning = [_tuning_pauses(part.run, corpus) for part in parts]
    tests = [main.select(main.policy_of == number).pauses for number in range(len(parts))]
    if path.suffix:
        return Scored.join(
            [external_peer(path, *pair, target, limits.min_wait_s) for pair in zip(tuning, tests, strict=True)]
        )
    needed = list(dict.fromkeys(pause for pauses in (*tuning, *tests) for pause in pauses))
    raw = Scored(SMART_TURN, needed, score_smart_turn(needed), (), np.zeros(len(needed), int))
    return Scored.join(
        [
            fit_peer(
                *(SMART_TURN, known, raw.on(known).scores if known else None, test, raw.on(test).scores, target),
                min_wait_s=limits.min_wait_s,
                notes=[SMART_TURN_NOTE],
            )
            for known, test in zip(tuning, tests, strict=True)
        ]
    )


def on_common_pauses(detectors: Sequence[Scored]) -> list[Scored]:
    """In order of dialogue and time, and each under a name of its own."""
    common = set.intersection(*(set(each.pauses) for each in detectors))
    if dropped := len(detectors[0].pauses) - len(common):
        _log.warning("%d pauses are left out, as not every detector can score them.", dropped)
    if not common:
        raise InputError("No pause can be scored by all of these detectors. One may need audio that is not there.")
    pauses = sorted(common, key=lambda pause: (pause.dialogue.name, pause.index))
    names = [each.name for each in detectors]
    return [
        replace(each.on(pauses), name=f"{each.name} ({number + 1})" if each.name in names[:number] else each.name)
        for number, each in enumerate(detectors)
    ]


def _other_run(other: Run, run: Run, dialogues: list[LabelledDialogue], lag_s: float | None) -> Scored:
    if other.settings.unit != run.settings.unit:
        raise InputError(f"{other.folder} was trained with another --unit, so it has other pauses. Leave it out.")
    parts, seen = held_out_parts(other, dialogues)
    if seen:
        raise InputError(
            f"{other.folder} was fitted on {len(seen)} of the test dialogues, such as {seen[0].name}. "
            "Train both runs with one --split_seed, or compare them on another --corpus."
        )
    if lag_s is not None:
        parts = [replace(part, run=part.run.with_lag(lag_s)) for part in parts]
    return replace(score_parts(parts)[0], name=other.folder.resolve().name)


def _tuning_pauses(run: Run, corpus: Sequence[LabelledDialogue]) -> list[Pause]:
    """The validation part and, as no peer was trained here, as much of the training part as helps."""
    by_name = {dialogue.name: dialogue for dialogue in corpus}
    pauses: list[Pause] = []
    for name in run.split["validation"] + run.split["train"]:
        if name in by_name and len(pauses) < _ENOUGH_TO_TUNE:
            pauses += [pause for pause in by_name[name].pauses if pause.of_user and run.step_maker.counts(pause)]
    return pauses


def without_longest_wait(scored: Scored) -> Scored:
    """For the curve of a ready-made model, where holds are far longer than any that it was set for."""
    [policy] = scored.policies
    assert isinstance(policy, WaitPolicy)
    if np.mean([pause.gap_s > policy.max_wait_s for pause in scored.pauses if not pause.is_end] or 0) <= min(
        TABLE_RATES
    ):
        return scored
    note = f"many holds outlast its longest wait of {policy.max_wait_s:.1f} s, so its curve may wait longer."
    lifted = replace(policy, max_wait_s=float(TIMES_S[-1]))
    return replace(scored, policies=(lifted,), given_waits_s=scored.waits_s, notes=(*scored.notes, note))
