"""The robot must see a dialogue exactly as training and evaluation do."""

from dataclasses import replace
from itertools import groupby, pairwise

import numpy as np
import pytest

from turn_models.backend import start_tensorflow
from turn_models.corpus.acoustics.audio import audio_info, stream
from turn_models.corpus.dialogue import Hypothesis
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings
from turn_models.evaluation.replay import script
from turn_models.runtime import TurnDetector
from turn_models.runtime.io.playback import announce
from turn_models.runtime.model_file import StepModel
from turn_models.runtime.policy import sigmoid


def with_annotated_boundaries(model, dialogue, user):
    """The events of each pause, by the time at which it began."""
    track = dialogue.tracks[user]
    rate = audio_info(track.path).sample_rate
    samples = np.pad(np.concatenate(list(stream(track, rate))), (0, 5 * rate))
    moments = [(line.time_s, line) for line in script(dialogue, user, model.info.inputs.recognizer_lag_s)]
    moments += [m for i in dialogue.ipus if i.speaker == user for m in ((i.start_s, True), (i.end_s, False))]
    detector, speech, done, events = TurnDetector(model, rate, own_vad=True, adapt=False), False, 0, []
    for time_s, what in [*sorted(moments, key=lambda moment: moment[0]), (len(samples) / rate, False)]:
        events += detector.push_audio(samples[done : (done := round(time_s * rate))], speech)
        if isinstance(what, bool):
            speech = what
        else:
            announce(detector, what)
    judged = (event for event in events if event.event in ("pause", "revised"))
    return {round(end_s, 3): list(same) for end_s, same in groupby(judged, lambda event: event.boundary_s)}


def with_growing_hypotheses(dialogue):
    hypotheses = [
        Hypothesis(ipu.speaker, row.end_s + 0.33, " ".join(each.text for each in ipu.segments[:count]), row is last)
        for ipu in dialogue.ipus
        for last in ipu.segments[-1:]
        for count, row in enumerate(ipu.segments, 1)
    ]
    dialogue.hypotheses = tuple(sorted(hypotheses, key=lambda h: h.time_s))


@pytest.mark.parametrize(
    ("run", "lag_s", "recognized"),
    [
        ("streaming_calls", 0.31, False),
        ("streaming_calls", 0.2, True),
        ("streaming_demo", 0.31, False),
        ("fusion_demo", 0.11, False),
    ],
)
def test_given_the_annotation_it_agrees_with_evaluation(runs, request, run, lag_s, recognized):
    start_tensorflow()
    from turn_models.evaluation import scoring

    corpus = str(request.getfixturevalue("data") / "harper_valley") if "calls" in run else "demo"
    dialogues = load_corpus(CorpusSettings(corpus=corpus)).dialogues[: 12 if "calls" in run else 3]
    for dialogue in dialogues if recognized else ():
        with_growing_hypotheses(dialogue)
    model = StepModel(runs(run) / "model.tflite")
    policy = model.info.policy.set_to(0.3)
    model.info = replace(model.info, policy=policy, inputs=replace(model.info.inputs, recognizer_lag_s=lag_s))
    offline = scoring.score_file(model, dialogues, "offline")

    sides = {(pause.dialogue, pause.ipu.speaker) for pause in offline.pauses}
    live = {side: with_annotated_boundaries(model, *side) for side in sides}
    errors = []
    for pause, p_end, wait_s in zip(offline.pauses, offline.scores.p_end, offline.waits_s, strict=True):
        if events := live[pause.dialogue, pause.ipu.speaker].get(round(pause.ipu.end_s, 3)):
            # A turn end that is due while the partner speaks is held back, and so may be revised after its time.
            due = (old for old, new in pairwise(events) if old.boundary_s + old.wait_s < new.time_s)
            live_s = next(due, events[-1]).wait_s
            # Where the user goes on before the last word has come, neither cuts in.
            late = not pause.is_end and pause.gap_s < min(wait_s, live_s, lag_s + 0.15)
            errors.append((events[0].p_end - p_end, 0 if late else live_s / wait_s - 1))
    assert len(errors) > 0.97 * len(offline.pauses)  # the rest lie within the robot's speech
    differing = (np.abs(errors) > [0.02, 0.06]).any(1)  # 8-bit rounding in the encoder moves with every sample
    assert differing.sum() <= (2 if recognized else 0)


def test_an_hour_of_single_steps_does_not_drift_from_the_whole_sequence(runs):
    start_tensorflow()
    from turn_models.training import check_pauses
    from turn_models.training.run import Run

    folder = runs("streaming_demo")
    head, model = Run.load(folder).heads[0], StepModel(folder / "model.tflite")
    stored, spec = check_pauses.load(folder / "check_pauses.npz"), model.info.inputs
    rows = np.arange(1500) % len(stored["first"])  # dialogue has a step every two or three seconds
    state, stepped = model.initial_state, []
    for row in rows:
        p_end, state, _ = model.step({name: stored[name][row] for name in spec.names}, state)
        stepped.append(p_end)
    whole = {name: stored[name][rows][None] for name in head.model.input if name != "state"}
    outputs = head.model(whole | {"state": model.initial_state[None]})
    expected = sigmoid(head.tuning.calibrator.logits({name: each[0] for name, each in outputs.items()}))
    errors = np.abs(expected - stepped).max(1)
    assert errors[-500:].mean() < min(0.01, 1.5 * errors[:500].mean() + 1e-4)
