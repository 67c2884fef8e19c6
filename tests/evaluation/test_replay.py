"""Replay, with a detector whose wait is known, and through `evaluate`."""

import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from turn_models.cli.main import main
from turn_models.corpus.dialogue import Track
from turn_models.corpus.load import load_corpus
from turn_models.corpus.settings import CorpusSettings
from turn_models.evaluation.replay import replay
from turn_models.evaluation.scored import outcomes_of
from turn_models.metrics.latency import score_waits
from turn_models.runtime import InputError
from turn_models.runtime.model_file import StepModel
from turn_models.training.heard_holds import heard_gaps_s

WAIT_S = 0.7


@pytest.fixture
def dialogue():
    return load_corpus(CorpusSettings(corpus="demo")).dialogues[0]


@pytest.fixture(scope="module")
def timer(runs):
    model = StepModel(runs("streaming_demo") / "model.tflite")
    model.info = replace(model.info, policy=replace(model.info.policy, min_wait_s=WAIT_S, max_wait_s=WAIT_S))
    return model


def replayed(timer, dialogue):
    pauses = [pause for pause in dialogue.pauses if pause.of_user]
    result = replay(pauses, [timer] * len(pauses))
    outcomes = outcomes_of(pauses)
    return *score_waits(result.waits_s, outcomes), outcomes, result


def remix(dialogue, folder, mix):
    samples, rate = soundfile.read(dialogue.tracks["user"].path)
    soundfile.write(path := folder / "mix.wav", mixed := samples @ mix, rate)
    tracks = {"robot": Track(path, 0), "user": Track(path, mixed.shape[1] - 1)}
    dialogue.tracks = tracks


@pytest.mark.parametrize(
    "mix", [[[1, 0], [0, 1]], [[0.5], [0.5]], [[0.5, 0.3], [0, 0.5]]], ids=["apart", "one", "leak"]
)
def test_a_timer_does_what_its_wait_says_even_where_the_reply_came_first(timer, dialogue, tmp_path, mix):
    remix(dialogue, tmp_path, np.array(mix))
    cut_in, latency_s, outcomes, result = replayed(timer, dialogue)
    assert (outcomes.gap_s[outcomes.is_end] < WAIT_S - 0.2).any()
    assert latency_s == pytest.approx(WAIT_S, abs=0.15)
    clear = np.abs(outcomes.holds_s - WAIT_S) > 0.2
    assert set(cut_in[clear]) == {True, False}
    assert (cut_in == (outcomes.holds_s > WAIT_S))[clear].all()
    assert result.stray_turn_ends == 0


def test_a_talker_who_never_stops_is_not_taken_for_the_robot_and_muted(timer, dialogue, tmp_path):
    samples, rate = soundfile.read(dialogue.tracks["user"].path)
    spoken = [
        samples[round(i.start_s * rate) : round(i.end_s * rate), 0] for i in dialogue.ipus if i.speaker == "robot"
    ]
    samples[:, 1] += 0.7 * np.resize(np.concatenate(spoken), len(samples))
    soundfile.write(tmp_path / "busy.wav", 0.5 * samples, rate)
    dialogue.tracks = {"robot": Track(tmp_path / "busy.wav", 0), "user": Track(tmp_path / "busy.wav", 1)}
    assert np.isinf(replayed(timer, dialogue)[1]).mean() > 0.5


def test_turns_that_the_vad_cannot_hear_are_missed(timer, dialogue, tmp_path):
    remix(dialogue, tmp_path, np.array([[1, 0], [0, 0]]))
    dialogue.words_placed = False
    cut_in, latency_s, *_ = replayed(timer, dialogue)
    assert np.isinf(latency_s).all()
    assert not cut_in.any()


def test_a_turn_end_after_unlabelled_speech_is_a_stray(timer, dialogue):
    dialogue.pauses.remove(max((p for p in dialogue.pauses if p.of_user and not p.is_end), key=lambda p: p.gap_s))
    assert replayed(timer, dialogue)[-1].stray_turn_ends == 1


def test_it_needs_audio(timer, dialogue):
    dialogue.tracks = {}
    with pytest.raises(InputError, match="--replay needs audio"):
        replayed(timer, dialogue)


def test_the_operating_point_allows_for_pauses_that_the_annotation_shortens(dialogue):
    holds = [pause for pause in dialogue.pauses if pause.of_user and not pause.is_end and pause.gap_s > 0.5]
    late_s = heard_gaps_s([replace(pause, gap_s=pause.gap_s - 0.25) for pause in holds]) - [p.gap_s for p in holds]
    assert 0.03 < np.median(late_s) < 0.15


def test_evaluate_replays_a_run_whether_or_not_it_was_exported(runs, tmp_path):
    folder, figures = shutil.copytree(runs("streaming_calls"), tmp_path / "run"), []
    for _ in range(2):
        assert main(["evaluate", f"--run_dir={folder}", "--replay", "--noreport_audio"]) == 0
        metrics = json.loads((folder / "report" / "metrics.json").read_text())
        figures.append(metrics["replay"])
        (folder / "model.tflite").unlink(missing_ok=True)
    assert figures[0] == figures[1]
    assert figures[0]["missed_turns"] < metrics["data"]["ends"] / 4
    assert "a replay of the recordings" in (folder / "report" / "report.html").read_text()
