"""Scores dialogues with a run's models or with an exported file."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import repeat

import numpy as np
from scipy.special import softmax

from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.evaluation.scored import Scored
from turn_models.features.audio import read_windows
from turn_models.features.heard import Condition
from turn_models.features.steps import StepMaker, Steps
from turn_models.progress import progress
from turn_models.runtime.inputs.declared import AUDIO
from turn_models.runtime.model_file import StepModel
from turn_models.runtime.policy import logit
from turn_models.training.calibration import Predictions
from turn_models.training.run import Head, Run

_MOST_VARIED = 20_000  # pauses. With more, scoring the variants too would take most of the time


def score_run(run: Run, dialogues: Sequence[LabelledDialogue], with_baselines: bool = False) -> list[Scored]:
    """Each of the run's models, the one asked for first.

    With `with_baselines`, also the ready-made model, and a streaming model with no recognizer or no robot announced.
    """
    steps = run.step_maker.steps(dialogues)
    scored = [score_head(head, steps) for head in run.heads]
    if with_baselines and run.ready_made:
        scored.append(score_head(run.ready_made, steps))
    for condition in run.step_maker.conditions if with_baselines and len(scored[0].pauses) <= _MOST_VARIED else ():
        if condition not in (Condition.NORMAL, Condition.LATE_WORDS, Condition.NO_WORDS):
            without = score_head(run.heads[0], run.step_maker.steps(dialogues, [condition]))
            scored.append(replace(without, name=f"{without.name}, {condition.value}", drawn=False))
    return scored


def score_head(head: Head, steps: Steps) -> Scored:
    predictions = head.predict(steps)
    intentions = softmax(predictions.settled("intention"), 1) if "intention" in predictions.outputs else None
    policy_of = np.zeros(len(predictions.pauses), int)
    scores = head.tuning.scores(predictions)
    return Scored(head.name, predictions.pauses, scores, (head.tuning.policy,), policy_of, intentions)


def score_file(
    model: StepModel, dialogues: Sequence[LabelledDialogue], name: str, lag_s: float | None = None
) -> Scored:
    """One step at a time, from the samples, as on a device but with the annotated pauses."""
    spec = model.info.inputs if lag_s is None else replace(model.info.inputs, recognizer_lag_s=lag_s)
    steps = StepMaker(spec).steps(dialogues)
    windows = read_windows(steps.pauses, spec) if spec.needs(AUDIO) else repeat(spec.blank.window)
    states = np.zeros((len(steps) + 1, model.initial_state.size), np.float32)  # the last stays empty
    p_end = []
    for row, window in zip(progress(range(len(steps)), f"Running {name}"), windows, strict=False):
        sound = model.listen(spec.values(spec.blank._replace(window=window), AUDIO))
        step = model.step(
            {key: values[row] for key, values in steps.inputs.items()} | sound, states[steps.previous[row]]
        )
        states[row] = step.state
        p_end.append(step.p_end)
    predictions = Predictions.of(steps, {"end": logit(p_end)})
    scores = predictions.scores(predictions.outputs["end"])
    return Scored(name, predictions.pauses, scores, (model.info.policy,), np.zeros(len(scores), int))
