"""A model sees only what a robot would have."""

from dataclasses import replace

import numpy as np
import pytest
import soundfile

from turn_models.corpus.acoustics.audio import read_span
from turn_models.corpus.dialogue import Track
from turn_models.corpus.labels import LabelRules, label_dialogue
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings
from turn_models.evaluation.scoring import score_run
from turn_models.metrics.classification import auc
from turn_models.training.run import Run

RATE = 16000


def scores_at(run, recording, pause):
    labelled = label_dialogue(recording, LabelRules.load("ja"))
    [same] = [each for each in labelled.pauses if each.ipu.segments == pause.ipu.segments]
    return np.concatenate([scored.on([same]).scores.logits.ravel() for scored in score_run(run, [labelled])])


def on_one_channel(recording, path, samples):
    soundfile.write(path, samples, RATE, "FLOAT")
    return replace(recording, tracks=dict.fromkeys(recording.tracks, Track(path)))


@pytest.mark.parametrize("name", ["streaming_demo", "fusion_demo"])
def test_nothing_after_an_ipu_or_begun_by_the_other_during_it_changes_its_scores(runs, tmp_path, name):
    run, random = Run.load(runs(name)).with_lag(0.3), np.random.default_rng(0)
    dialogue = load_corpus(CorpusSettings(corpus="demo")).dialogues[0]
    recording = dialogue
    mixed = sum(read_span(track, 0, dialogue.ipus[-1].end_s + 30, RATE) for track in recording.tracks.values())
    original = on_one_channel(recording, tmp_path / "original.wav", mixed)

    for number, pause in enumerate(random.choice([each for each in dialogue.pauses if each.of_user], 4, replace=False)):
        ipu = pause.ipu
        past = [row for earlier in dialogue.ipus[: pause.index + 1] for row in earlier.segments]
        row = replace(past[-1], text="全然 違う 話 です", act="statement", utterance="later")
        # The robot overlaps, and then a hold becomes an end or an end a hold.
        future = [
            replace(row, speaker="robot", start_s=ipu.end_s - 0.15, end_s=ipu.end_s - 0.05),
            replace(row, speaker="user" if pause.is_end else "robot", start_s=ipu.end_s + 0.25, end_s=ipu.end_s + 3),
        ]
        noisy = mixed.copy()
        noisy[round(ipu.end_s * RATE) :] = random.normal(0, 0.3, len(noisy) - round(ipu.end_s * RATE))
        segments = tuple(sorted(past + future, key=lambda each: each.start_s))
        changed = on_one_channel(replace(recording, segments=segments), tmp_path / f"{number}.wav", noisy)
        expected = scores_at(run, original, pause)
        assert np.allclose(scores_at(run, changed, pause), expected, atol=1e-3)

    # The check can fail: the same change just before the IPU's end is noticed.
    noisy[round((ipu.end_s - 0.2) * RATE) :] = 0
    assert not np.allclose(
        scores_at(run, on_one_channel(recording, tmp_path / "x.wav", noisy), pause), expected, atol=1e-3
    )


def test_the_form_of_the_inputs_says_nothing_of_the_label(runs, write_corpus, tmp_path):
    """Where words and timing are independent of what follows, no masking or ordering may give it away."""
    from sklearn.ensemble import HistGradientBoostingClassifier

    dialogues = load_corpus(CorpusSettings(corpus=write_corpus(tmp_path, 30, informative=False))).dialogues
    encoder = Run.load(runs("streaming_demo")).with_lag(0.3).step_maker
    steps = replace(encoder, inputs=replace(encoder.inputs, language="en"), front_ends=()).steps(dialogues)
    labelled = steps.targets["is_end"] >= 0
    shown = np.column_stack(
        [*(each.reshape(len(steps), -1) for each in steps.inputs.values()), steps.from_s, steps.settled]
    )[labelled]
    is_end, train = steps.targets["is_end"][labelled] == 1, steps.dialogue[labelled] < 15
    model = HistGradientBoostingClassifier(max_iter=30, random_state=0).fit(shown[train], is_end[train])
    assert abs(auc(is_end[~train], model.predict_proba(shown[~train])[:, 1]) - 0.5) < 0.05
