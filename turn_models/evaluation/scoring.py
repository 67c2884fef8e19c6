"""Scores dialogues with a run's models or with an exported file."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import softmax

from turn_models.corpus.dialogue import LabelledDialogue
from turn_models.evaluation.scored import Scored
from turn_models.exporting.verify import open_quietly
from turn_models.features.frames import FrameSpec, read_windows
from turn_models.features.front_end import FRAMES_PER_S
from turn_models.features.speech import Condition
from turn_models.features.steps import Encoder, Steps
from turn_models.progress import progress
from turn_models.runtime.policy import logit
from turn_models.training.calibration import Predictions
from turn_models.training.run import Head, Run


def score_run(run: Run, dialogues: Sequence[LabelledDialogue], with_less: bool = False) -> list[Scored]:
    """Each of the run's models, the one asked for first.

    With `with_less`, also a streaming model as it does with no recognizer, or when not told of the robot's speech.
    """
    steps = run.encoder.steps(dialogues)
    scored = [score_head(head, steps) for head in run.heads]
    for condition in run.encoder.conditions if with_less else ():
        if condition not in (Condition.NORMAL, Condition.LATE_WORDS):
            without = score_head(run.heads[0], run.encoder.steps(dialogues, [condition]))
            scored.append(replace(without, name=f"{without.name}, {condition.value}"))
    return scored


def score_head(head: Head, steps: Steps) -> Scored:
    predictions = head.predict(steps)
    intentions = softmax(predictions.settled("intention"), 1) if "intention" in predictions.outputs else None
    policy_of = np.zeros(len(predictions.pauses), int)
    scores = head.tuning.scores(predictions)
    return Scored(head.name, predictions.pauses, scores, (head.tuning.policy,), policy_of, intentions)


def score_file(path: Path, dialogues: Sequence[LabelledDialogue], name: str) -> Scored:
    """One step at a time, from the samples, as on a device but with the annotated pauses."""
    model = open_quietly(path)
    spec = model.info.inputs
    frames = None
    if "samples" in spec.names:
        frames = FrameSpec("log_mel", spec.sample_rate, round(spec.window_s * FRAMES_PER_S) - 2)
    steps = Encoder(spec, frames, bool(model.initial_state.size)).steps(dialogues, with_frames=False)
    windows = read_windows(steps.pauses, frames) if frames else None
    states = np.zeros((len(steps) + 1, model.initial_state.size), np.float32)  # the last stays empty
    p_end = []
    for row in progress(range(len(steps)), f"Running {path.name}"):
        inputs = {key: values[row] for key, values in steps.inputs.items()}
        step = model.step(inputs | ({"samples": next(windows)} if windows else {}), states[steps.previous[row]])
        states[row] = step.state
        p_end.append(step.p_end)
    predictions = Predictions.of(steps, {"end": logit(p_end)})
    scores = predictions.scores(predictions.outputs["end"])
    return Scored(name, predictions.pauses, scores, (model.info.policy,), np.zeros(len(scores), int))
